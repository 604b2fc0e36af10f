"""The default estimator, on natural groups and on groups that are drawn by label."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.audience.holdout import (
    CORPORA,
    SPLIT_SEEDS,
    Holdout,
    print_row,
    summarize_estimates,
    train_on_half,
)
from benchmarks.inputs import InputStore
from lookalike.models.model import ModelRouter

MIN_GROUP_SIZE, DRAWN_GROUP_SIZE = 25, 500
_FORMAT_2_KEYS = ("group_effects", "word_profile", "fingerprint")


def print_results(inputs: InputStore) -> None:
    """Print each corpus's errors, coverage and width, and their means over the corpora."""
    print_row(["groups", "target", "corpus", "count", "raw error", "error", "coverage", "width"])
    summaries = defaultdict(list)
    for name, (_, targets, column) in CORPORA.items():
        estimates = defaultdict(list)
        for seed, target in product(SPLIT_SEEDS, targets):
            holdout = train_on_half(inputs.corpora_directory, name, seed)
            natural = _list_natural_groups(holdout, target, column)
            for kind, source, groups in [
                ("natural", holdout, natural),
                ("natural, format 1", _reduce_to_format_1(holdout), natural),
                ("drawn by label", holdout, holdout.draw_groups(target, DRAWN_GROUP_SIZE, 5)),
            ]:
                estimates[kind, target] += list(source.estimate_groups(target, groups))
        for key, rows in estimates.items():
            summaries[key].append(summarize_estimates(np.array(rows)))
            print_row([*key, name, len(rows)], summaries[key][-1])
    for key, rows in summaries.items():
        print_row([*key, "mean", ""], np.mean(rows, axis=0))


def _list_natural_groups(holdout: Holdout, target: str, column: str) -> list[np.ndarray]:
    """Return the labeled authors' indices for each frequent value of `column`."""
    is_labeled, values = ~np.isnan(holdout.get_columns(target)[0]), holdout.labels[column]
    groups = (
        np.flatnonzero(values.eq_missing(value).to_numpy() & is_labeled)
        for value in values.drop_nulls().unique().sort()
    )
    return [rows for rows in groups if len(rows) >= MIN_GROUP_SIZE]


def _reduce_to_format_1(holdout: Holdout) -> Holdout:
    """Return `holdout` with only the error records that a format 1 model has."""
    model = next(iter(holdout.router.load_models().values()))
    errors = {name: state | dict.fromkeys(_FORMAT_2_KEYS) for name, state in model.errors.items()}
    return replace(holdout, router=ModelRouter.from_model(replace(model, errors=errors)))
