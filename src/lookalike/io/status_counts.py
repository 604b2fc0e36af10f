"""The summary of the statuses in a profile table."""

from collections import Counter
from collections.abc import Iterable, Iterator

import polars as pl

from lookalike.core.events import format_parameter, log_info, log_warning
from lookalike.core.formatting import format_count, format_truncated_list
from lookalike.io.profile_schema import (
    PREDICTED_STATUSES,
    STATUS_NON_PERSONAL,
    STATUS_OTHER_LANGUAGE,
)


class StatusCounts:
    """Counts authors by status, and those without a model by language."""

    def __init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._other_languages: Counter[str] = Counter()

    @property
    def author_count(self) -> int:
        return self._statuses.total()

    def count_batches(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the profile tables in `batches` unchanged, and count their authors."""
        for profiles in batches:
            statuses = profiles["status"]
            self._statuses.update(
                dict(
                    zip(statuses.unique(maintain_order=True), statuses.unique_counts(), strict=True)
                )
            )
            languages = profiles["language"].filter(statuses == STATUS_OTHER_LANGUAGE)
            self._other_languages.update(languages.drop_nulls().to_list())
            yield profiles

    def log_summary(self) -> None:
        """Log the count of each status; as a warning if most authors have no prediction."""
        predicted_count = sum(self._statuses[status] for status in PREDICTED_STATUSES)
        counts = ", ".join(f"{name} {count:,}" for name, count in self._statuses.most_common())
        message = (
            f"{predicted_count:,} of {format_count(self.author_count, 'author')} got a prediction."
            f" Statuses: {counts}."
        )
        if languages := [language for language, _ in self._other_languages.most_common()]:
            message += (
                f" There is no model for {format_truncated_list(languages)}; if that was detected"
                f" wrongly, set {format_parameter('lang')}."
            )
        if self._statuses[STATUS_NON_PERSONAL]:
            message += (
                f" {STATUS_NON_PERSONAL} is text from a bot, a feed, an organization or a document;"
                f" to profile it anyway, set {format_parameter('include_non_personal', True)}."
            )
        (log_warning if 2 * predicted_count < self.author_count else log_info)(message)
