"""Detection of undeclared missing-value codes and outliers in a parsed label column."""

import numpy as np
import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.core.errors import ParameterError
from lookalike.core.events import format_parameter
from lookalike.core.formatting import format_count, format_truncated_list

_CODE_PATTERN = defer_pattern(r"-[1789]|9|-?(?:9+[789]|7{2,4}|8{2,4})|-66")
_MIN_LONG_CODE = 777
_MAX_SCALE_SIZE = 10
_MAX_AGE = 120
# An outlier is separated from the other values by this many times their range.
_MIN_GAP_TO_RANGE = 3
# Above positive values, it also exceeds their maximum by this factor, and a Pareto tail fitted to
# them has such a gap with less than this probability.
_MIN_RATIO_TO_MAXIMUM, _MAX_GAP_PROBABILITY = 5, 0.001
_TAIL_PROPORTION, _MIN_TAIL_SIZE = 0.2, 5
_MAX_OUTLIER_PROPORTION = 1 / 3
_MIN_DISTINCT_INLIER_COUNT = 4


def validate_label_values(labels: pl.Series, location: str) -> None:
    """Raise ParameterError if parsed `labels` have a probable missing-value code or an outlier."""
    known = labels.drop_nulls()
    numbers = (
        known.cast(pl.String).cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
    )
    if known.dtype.is_numeric():
        is_suspect = find_outliers(numbers, is_age=labels.name.lower() == "age")
    elif 2 * len(numbers) > len(known):
        is_suspect = _find_codes(numbers)
    else:  # among classes that are words
        is_suspect = _match_codes(numbers) & ((numbers < 0) | (numbers >= 99))
    if not is_suspect.any():
        return
    values, counts = np.unique(numbers[is_suspect], return_counts=True)
    names = [f"{value:.12g}" for value in values]
    sizes = (f"{n} ({format_count(c, 'author')})" for n, c in zip(names, counts, strict=True))
    others = "its other values"
    if len(inliers := numbers[~is_suspect]) and known.dtype.is_numeric():
        others += f" ({inliers.min():.12g} to {inliers.max():.12g})"
    raise ParameterError(
        f"{location}: {labels.name!r} has {format_truncated_list(sizes, 10)}, outside {others}."
        f" Mark each code for unknown as such, as in {format_parameter('missing', names[0])}, and"
        " correct typing errors. If the values are true, confirm them with"
        f" {format_parameter('allow_outliers', labels.name)}.",
        parameter="missing",
        value=names[0],
    )


def find_outliers(numbers: np.ndarray, is_age: bool = False) -> np.ndarray:
    """Return a mask of the `numbers` that are usual codes or far from the rest."""
    is_outlier = _find_codes(numbers)
    if is_age and (is_possible := (numbers >= 0) & (numbers <= _MAX_AGE)).sum() > len(numbers) / 2:
        is_outlier |= ~is_possible
    for sign in (1, -1):
        is_outlier |= sign * numbers > _find_upper_limit(sign * numbers[~is_outlier])
    return is_outlier


def _match_codes(numbers: np.ndarray) -> np.ndarray:
    """Return a mask of the `numbers` that surveys commonly use for a missing answer."""
    integers = np.unique(numbers[numbers == numbers.round()])
    return np.isin(numbers, [n for n in integers if _CODE_PATTERN.fullmatch(f"{n:.0f}")])


def _find_codes(numbers: np.ndarray) -> np.ndarray:
    """Return a mask of the usual codes that lie outside the range of the other `numbers`."""
    is_code = _match_codes(numbers)
    others = np.unique(numbers[~is_code])
    if len(others) < 2:
        return is_code & (numbers < -1)
    low, high, largest_step = others[0], others[-1], np.diff(others).max()
    for code, count in zip(*np.unique(numbers[is_code], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        # -1 is an ordinary point of a short scale such as -1, 0, 1.
        is_only_negative = code < 0 <= low and (code < -1 or len(others) > _MAX_SCALE_SIZE)
        is_repeated_long_code = abs(code) >= _MIN_LONG_CODE and count > 1 and gap > 0
        is_separate = gap > max(1.5 * largest_step, (high - low) * (0.2 if count > 1 else 0.9))
        if not (is_only_negative or is_repeated_long_code or is_separate):
            is_code &= numbers != code
    return is_code


def _find_upper_limit(numbers: np.ndarray) -> float:
    """Return the largest of `numbers` below the first gap that marks outliers, or infinity."""
    ordered = np.sort(numbers)
    if len(ordered) <= _MIN_TAIL_SIZE:
        return np.inf
    # From the first decile, so that outliers at the other end do not widen the range.
    ranges = ordered[:-1] - ordered[len(ordered) // 10]
    for index in np.flatnonzero(np.diff(ordered) > _MIN_GAP_TO_RANGE * ranges):
        inliers, candidate = ordered[: index + 1], ordered[index + 1]
        if (
            len(inliers) >= (1 - _MAX_OUTLIER_PROPORTION) * len(ordered)
            and len(np.unique(inliers)) >= _MIN_DISTINCT_INLIER_COUNT
            and not _is_in_heavy_tail(candidate, inliers)
        ):
            return float(inliers[-1])
    return np.inf


def _is_in_heavy_tail(candidate: float, inliers: np.ndarray) -> bool:
    """Return whether a Pareto tail, fitted to the sorted `inliers`, could produce `candidate`.

    The mean log excess is the estimator of Hill (1975, The Annals of Statistics 3).
    """
    positive = inliers[inliers > 0]
    if len(positive) < 2:
        return False
    tail_size = max(_MIN_TAIL_SIZE, int(_TAIL_PROPORTION * len(positive)))
    log_tail = np.log(positive[-tail_size - 1 :])
    mean_excess = (log_tail[1:] - log_tail[0]).mean()
    # Log excesses are exponential, so P(gap > t * mean_excess) = (1 + t / size) ** -size.
    size = len(log_tail) - 1
    threshold = size * (_MAX_GAP_PROBABILITY ** (-1 / size) - 1) * mean_excess
    max_gap = max(np.log(_MIN_RATIO_TO_MAXIMUM), threshold)
    return bool(np.log(candidate) - log_tail[-1] < max_gap)
