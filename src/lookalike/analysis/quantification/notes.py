"""The sentences that explain an audience result and state its limits."""

from collections.abc import Iterator, Sequence

from lookalike.analysis.quantification.options import LABEL_SHIFT, TOPIC_SHIFT
from lookalike.analysis.quantification.prediction_powered import MIN_LABEL_COUNT
from lookalike.analysis.quantification.records import LABELED_SAMPLE, UNCORRECTED, Group
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_count, format_group_name, format_truncated_list
from lookalike.io.profile_schema import (
    STATUS_EMPTY,
    STATUS_NON_PERSONAL,
    STATUS_OTHER_LANGUAGE,
    UNPREDICTED_STATUSES,
)

_STATUS_DESCRIPTIONS = {
    STATUS_EMPTY: "no text",
    STATUS_OTHER_LANGUAGE: "another language",
    STATUS_NON_PERSONAL: "non-personal text",
}
_METHOD_DESCRIPTIONS = {
    TOPIC_SHIFT: "come from the model alone, and allow for groups with topics of their own",
    LABEL_SHIFT: "come from the model alone, and assume that each class writes as in training",
    LABELED_SAMPLE: "combine the labeled sample with the predictions, and hold for any model",
    UNCORRECTED: "equal the raw values",
}
TRAINING_SET_NOTE = (
    "This input is, in large part, the model's own training set. Predictions for those authors are"
    " too accurate for the usual adjustment, so none is applied. Their labels give exact figures."
)


def describe_estimates(groups: Sequence[Group]) -> str:
    """Return the legend: what the estimates of each method in use are, and what `raw` is."""
    used = {method for group in groups for method in group["methods"].values()}
    sentences = [
        f"Estimates {f'marked {method} ' * (len(used) > 1)}{description}."
        for method, description in _METHOD_DESCRIPTIONS.items()
        if method in used
    ]
    sentences += ["Each has a 95% interval for the population that its authors are drawn from."]
    return " ".join([*sentences, "The raw value is the plain share or mean of the predictions."])


def describe_unpredicted_authors(groups: Sequence[Group]) -> Iterator[str]:
    """Yield a sentence that counts the authors without predictions, if there are any."""
    counts = ", ".join(
        f"{count:,} with {_STATUS_DESCRIPTIONS.get(status, f'the status {status}')}"
        for status in UNPREDICTED_STATUSES
        if (count := sum(group["unanswered"][status] for group in groups))
    )
    if counts:
        scope = ", counted in each of their groups" if groups[0]["keys"] else ""
        yield f"Authors who have no prediction and are in no estimate{scope}: {counts}."


def describe_target_limits(groups: Sequence[Group], target_name: str) -> Iterator[str]:
    """Yield a sentence on the groups with too few labels, and one on uninformative estimates."""
    if scope := _format_scope([g for g in groups if has_too_few_labels(g, target_name)]):
        yield (
            f"Too few labels for {target_name} in {scope}: with fewer than {MIN_LABEL_COUNT},"
            " the estimate comes from the model alone."
        )
    if scope := _format_scope([g for g in groups if target_name in g["uninformative"]]):
        yield (
            f"The model cannot tell {target_name} in {scope}: the interval spans most of the"
            " range. For a useful estimate, label a random sample of the authors and give it as"
            f" {format_parameter('labeled_sample')}."
        )


def describe_further_labels(groups: Sequence[Group], target_name: str) -> Iterator[str]:
    """Yield sentences on the labels that would halve the intervals from a labeled sample."""
    powered = [
        (g, g["labels_to_halve"][target_name])
        for g in groups
        if target_name in g["labels_to_halve"]
    ]
    counts = (
        f"about {count:,} more authors"
        + f" in {format_group_name(group['group'])}" * bool(group["keys"])
        for group, count in powered
        if count is not None
    )
    if listed := format_truncated_list(counts, 6):
        yield f"To halve the interval of {target_name}, label {listed}."
    if scope := _format_scope([group for group, count in powered if count is None]):
        yield f"Labeling all authors would not halve the interval of {target_name} in {scope}."


def has_too_few_labels(group: Group, target_name: str) -> bool:
    """Return whether the labeled sample has the target, but too rarely in `group`."""
    return target_name in group["labeled"] and group["methods"][target_name] != LABELED_SAMPLE


def _format_scope(groups: Sequence[Group]) -> str:
    """Return a phrase that names `groups`; an empty string if there are none."""
    if not groups or not groups[0]["keys"]:
        return "this input" if groups else ""
    names = format_truncated_list(format_group_name(group["group"]) for group in groups)
    return f"{format_count(len(groups), 'group')} ({names})"
