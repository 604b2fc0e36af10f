"""Fitting a random forest: bootstrap samples, and the conversion of their trees to a `Forest`."""

import math

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.events import track_progress
from lookalike.core.parallel import map_in_threads
from lookalike.models import tree_growing
from lookalike.models.forest import LEAF, Forest
from lookalike.models.ranked_features import RankedFeatures
from lookalike.models.tree_growing import GrownTrees, GrowthLimits, grow_trees

# Small trees are grown in batches, up to a total number of rows.
_MAX_BATCH_SIZE, _BATCH_ROW_COUNT = 25, 50_000


def fit_forest(
    features: np.ndarray | RankedFeatures,
    labels: np.ndarray,
    class_count: int,
    *,
    tree_count: int,
    seed: int,
    min_leaf_size: int = 1,
    node_size: int = 1,
    sample_weight: np.ndarray | None = None,
    is_ordinal: bool = False,
) -> Forest:
    """Fit a random forest (Breiman 2001) to the rows whose label is not NaN.

    To hold rows out, set their labels to NaN, so that the same ranked `features` serve every fit.
    Those may contain NaN. A split tries sqrt(feature_count) features, or a third of them for
    regression (`class_count` 0). `sample_weight` scales each row's bootstrap probability.

    A leaf has at least `min_leaf_size` distinct rows. `node_size` is `nodesize` in R's
    randomForest: a node with at most that many bootstrap draws is not split.

    If `is_ordinal`, the trees regress on the class index, and their leaves keep the class counts:
    a quantile regression forest (Meinshausen 2006).
    """
    ranked = RankedFeatures.from_matrix(features) if isinstance(features, np.ndarray) else features
    is_labeled, feature_count = ~np.isnan(labels), len(ranked.level_counts)
    labels = np.where(is_labeled, labels, labels[is_labeled][0])
    is_nominal = class_count > 0 and not is_ordinal
    try_count = math.isqrt(feature_count) if is_nominal else max(feature_count // 3, 1)
    limits = GrowthLimits(try_count, min_leaf_size, node_size)
    cumulative_weights = np.cumsum(is_labeled * (1.0 if sample_weight is None else sample_weight))
    batch_size = min(max(_BATCH_ROW_COUNT // len(labels), 1), _MAX_BATCH_SIZE)

    def fit_batch(start: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([seed, start])
        shape = min(batch_size, tree_count - start), np.count_nonzero(is_labeled)
        # Sorted draws make the search several times as fast as `rng.choice`.
        draws = np.sort(rng.random(shape)) * cumulative_weights[-1]
        samples = np.searchsorted(cumulative_weights, draws, side="right")
        weights = np.array([np.bincount(rows, minlength=len(labels)) for rows in samples], np.int32)
        trees = grow_trees(ranked, labels, is_nominal, weights, limits, int(rng.integers(2**31)))
        return build_tree_arrays(trees, ranked, labels, class_count, weights)

    batches = []
    with track_progress("Fitting trees", tree_count) as advance:
        for batch in map_in_threads(fit_batch, range(0, tree_count, batch_size)):
            batches.append(batch)
            advance(len(batch["roots"]))
    return concatenate_trees(batches, class_count)


def build_tree_arrays(
    trees: GrownTrees,
    features: RankedFeatures,
    labels: np.ndarray,
    class_count: int,
    weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the arrays of trees that were grown with these `weights`, keyed by `Forest` field."""
    nodes = trees.nodes.T
    is_leaf = nodes[tree_growing.FEATURE] == LEAF
    splits, leaves = nodes[:, ~is_leaf], nodes[:, is_leaf]
    thresholds = np.zeros(len(is_leaf), np.float32)
    fields = [tree_growing.FEATURE, tree_growing.LOW_RANK, tree_growing.HIGH_RANK]
    thresholds[~is_leaf] = features.compute_thresholds(*splits[fields])
    children = np.where(is_leaf[:, None], LEAF, nodes[tree_growing.LEFT_CHILD, :, None] + [0, 1])

    order = np.argsort(leaves[tree_growing.START])
    row_leaves = order.repeat((leaves[tree_growing.END] - leaves[tree_growing.START])[order])
    row_trees = np.arange(len(weights)).repeat(np.count_nonzero(weights, axis=1))
    row_weights, row_labels = weights[row_trees, trees.rows], labels[trees.rows]
    column_count = max(class_count, 1)
    cells = row_leaves * column_count + (row_labels.astype(np.int64) if class_count else 0)
    sums = np.bincount(cells, row_weights if class_count else row_weights * row_labels)
    leaf_indices, columns = np.divmod(entries := np.flatnonzero(sums), column_count)
    feature_count = len(features.level_counts)
    return {
        "importances": np.bincount(
            splits[tree_growing.FEATURE], trees.gains[~is_leaf], feature_count
        ),
        "roots": trees.roots,
        "split_features": nodes[tree_growing.FEATURE].copy(),
        "thresholds": thresholds,
        "missing_goes_right": nodes[tree_growing.MISSING_GOES_RIGHT].astype(bool),
        "children": children.astype(np.int32),
        "leaf_sizes": np.bincount(row_leaves, row_weights).astype(np.int32),
        "leaf_entry_counts": np.bincount(leaf_indices, minlength=len(order)).astype(np.int16),
        "leaf_columns": columns.astype(np.int16),
        "leaf_sums": sums[entries],
    }


def concatenate_trees(batches: list[dict[str, np.ndarray]], class_count: int) -> Forest:
    """Return the forest of `build_tree_arrays` results, emptying each to release its memory."""
    offsets = compute_offsets(np.array([len(batch["children"]) for batch in batches]))
    for batch, offset in zip(batches, offsets[:-1].tolist(), strict=True):
        batch["children"][batch["split_features"] != LEAF] += offset
        batch["roots"] = batch["roots"] + offset
    tree_count = sum(len(batch["roots"]) for batch in batches)
    importances = np.sum([batch.pop("importances") for batch in batches], axis=0) / tree_count
    arrays = {name: np.concatenate([b.pop(name) for b in batches]) for name in list(batches[0])}
    return Forest(max(class_count, 1), importances, **arrays)
