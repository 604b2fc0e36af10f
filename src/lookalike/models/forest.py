"""A random forest stored as NumPy arrays: prediction and per-feature contributions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self, TypeAlias

import numpy as np

from lookalike.core import sparse
from lookalike.core.arrays import compute_offsets
from lookalike.core.jit import JitKernel, view_as_unsigned
from lookalike.core.parallel import map_in_threads
from lookalike.core.sparse_rows import SparseRows
from lookalike.models.base import State

Matrix: TypeAlias = "np.ndarray | sparse.csr_array"

LEAF = -1
# A batch should fit in the CPU cache, yet have enough rows to amortize reading each tree.
_MAX_BATCH_CELLS, _MIN_BATCH_SIZE = 1_500_000, 400
_LEVELS_PER_COMPACTION = 3
_TOP_FEATURE_COUNT = 20
# The state keys of the arrays, in the order of the fields of Forest.
_ARRAY_DTYPES = {
    "importances": np.float64,
    "roots": np.int32,
    "split_features": np.int32,
    "thresholds": np.float32,
    "missing_goes_right": np.bool_,
    "children": np.int32,
    "leaf_sizes": np.int32,
    "leaf_entry_counts": np.int16,
    "leaf_columns": np.int16,
    "leaf_sums": np.float64,
}


@JitKernel
def _pack_nodes(
    children: np.ndarray,
    split_features: np.ndarray,
    missing_goes_right: np.ndarray,
    threshold_bits: np.ndarray,
    records: np.ndarray,
) -> int:
    """Fill `records` for `Forest._node_records`."""
    for node in range(len(records)):
        is_leaf = split_features[node] == LEAF
        records[node, 0] = node if is_leaf else children[node, 0]
        records[node, 1] = node if is_leaf else children[node, 1]
        records[node, 2] = 2 * max(split_features[node], 0) + missing_goes_right[node]
        records[node, 3] = threshold_bits[node]
    return 0


@JitKernel
def _traverse_trees(
    cells: np.ndarray,
    row_count: int,
    roots: np.ndarray,
    records: np.ndarray,
    thresholds: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    leaf_nodes: np.ndarray,
) -> int:
    """Fill `leaf_nodes`, a (tree_count, row_count) array, from the flat, column-major `cells`.

    `records` is `Forest._node_records`, and `thresholds` is its float32 view. All rows descend one
    level per round, without branches, so that their cache misses overlap. `rows` and `nodes` are
    buffers for those that have not reached a leaf.
    """
    column_size = row_count & 0x7FFFFFFF
    for tree in range(len(roots)):
        for row in range(row_count):
            rows[row], nodes[row] = row, roots[tree]
        pending_count = row_count
        while pending_count:
            for _ in range(_LEVELS_PER_COMPACTION):
                for index in range(pending_count):
                    node = nodes[index]
                    split = records[node, 2]
                    value = cells[(split >> 1 & 0x7FFFFFFF) * column_size + rows[index]]
                    side = (value > thresholds[node, 3]) | (value != value) & split
                    nodes[index] = records[node, side & 1]
            round_size, pending_count = pending_count, 0
            for index in range(round_size):
                row, node, slot = rows[index], nodes[index], pending_count & 0xFFFFFFFF
                pending_count += records[node, 0] != node
                rows[slot], nodes[slot], leaf_nodes[tree, row] = row, node, node
    return 0


@JitKernel
def _sum_leaf_means(
    leaf_nodes: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    means: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Add each row's leaves to `sums`. The CSR arrays of the leaf means have a row per node.

    `bounds` is a buffer, filled in a loop of its own so that the cache misses overlap.
    """
    for tree in range(leaf_nodes.shape[0]):
        for row in range(leaf_nodes.shape[1]):
            node = leaf_nodes[tree, row]
            bounds[row, 0], bounds[row, 1] = offsets[node], offsets[node + 1]
        for row in range(leaf_nodes.shape[1]):
            for entry in range(bounds[row, 0], bounds[row, 1]):
                sums[row, columns[entry]] += means[entry]
    return 0


@dataclass(frozen=True)
class Forest:
    """Classification or regression trees. Nodes are numbered across trees, parents first.

    Attributes:
        output_count: The class count, or 1 for regression.
        importances: (feature_count,) mean impurity decrease per tree.
        split_features, thresholds: (node_count,) a row goes right if the feature exceeds the
            threshold, or is NaN and `missing_goes_right`. The feature of a leaf is `LEAF`.
        children: (node_count, 2) left and right child; undefined for a leaf.
        leaf_sizes: (leaf_count,) training rows per leaf.
        leaf_entry_counts, leaf_columns, leaf_sums: Row lengths, column indices and values of a
            sparse (leaf_count, output_count) matrix of class counts or label sums.
    """

    kind: ClassVar[str] = "forest"
    output_count: int
    importances: np.ndarray
    roots: np.ndarray
    split_features: np.ndarray
    thresholds: np.ndarray
    missing_goes_right: np.ndarray
    children: np.ndarray
    leaf_sizes: np.ndarray
    leaf_entry_counts: np.ndarray
    leaf_columns: np.ndarray
    leaf_sums: np.ndarray

    def predict(self, features: Matrix) -> np.ndarray:
        """Return (row_count, class_count) probabilities, or (row_count,) values."""
        means = np.zeros((features.shape[0], self.output_count))
        entries = self._entry_offsets, view_as_unsigned(self.leaf_columns), self._leaf_means.data

        def predict_rows(rows: slice) -> None:
            nodes = self._find_leaf_nodes(features[rows])
            outputs = np.empty((nodes.shape[1], 2), dtype=np.uint32), means[rows]
            _sum_leaf_means(view_as_unsigned(nodes), *entries, *outputs)

        list(map_in_threads(predict_rows, self._split_rows(features)))
        means /= len(self.roots)
        return means[:, 0] if self.output_count == 1 else means

    def compute_contributions(
        self, features: Matrix, class_indices: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return intercepts and (row_count, feature_count) contributions that sum to `predict`.

        Each split on a row's path credits its feature with the change in the node mean (Saabas
        2014). `class_indices` selects the probability to explain in each row.
        """
        means, parents, width = self._node_means, self._parents, features.shape[1]
        outputs = np.zeros(features.shape[0], np.int64) if class_indices is None else class_indices
        totals = np.zeros(features.shape)
        for batch in self._split_rows(features):
            leaves = self._find_leaf_nodes(features[batch]).T
            nodes, rows = leaves.ravel(), np.repeat(np.arange(len(leaves)), len(self.roots))
            while (has_parent := parents[nodes] >= 0).any():
                nodes, rows = nodes[has_parent], rows[has_parent]
                parent_nodes, columns = parents[nodes], outputs[batch][rows]
                changes = means[nodes, columns] - means[parent_nodes, columns]
                cells = rows * width + self.split_features[parent_nodes]
                totals[batch] += np.bincount(cells, changes, len(leaves) * width).reshape(-1, width)
                nodes = parent_nodes
        return means[self.roots].mean(axis=0)[outputs], totals / len(self.roots)

    def _split_rows(self, features: Matrix) -> list[slice]:
        """Return the batches of rows in which to process `features`."""
        row_count, width = features.shape
        if width != len(self.importances):
            raise ValueError(f"features must have {len(self.importances)} columns, got {width}")
        batch_size = max(_MAX_BATCH_CELLS // max(len(self.roots), width), _MIN_BATCH_SIZE)
        return [slice(start, start + batch_size) for start in range(0, row_count, batch_size)]

    def _find_leaf_nodes(self, features: Matrix) -> np.ndarray:
        """Return each row's leaf nodes, shape (tree_count, row_count)."""
        dense = features if isinstance(features, np.ndarray) else features.toarray(order="F")
        cells = np.ascontiguousarray(dense.T, dtype=np.float32).ravel()
        trees = self.roots, self._node_records, self._node_records.view(np.float32)
        nodes = np.empty((len(self.roots), len(dense)), dtype=np.int32)
        outputs = *np.empty((2, len(dense)), dtype=np.uint32), nodes
        _traverse_trees(cells, len(dense), *trees, *outputs)
        return nodes

    @cached_property
    def _node_records(self) -> np.ndarray:
        """Per node, 4 uint32: its children, 2 * feature + `missing_goes_right`, its threshold.

        A leaf is its own child, so that a row may stay there for some rounds.
        """
        records = np.empty((len(self.children), 4), dtype=np.uint32)
        splits = self.split_features, self.missing_goes_right, self.thresholds.view(np.uint32)
        _pack_nodes(self.children, *splits, records)
        return records

    @cached_property
    def _entry_offsets(self) -> np.ndarray:
        """The (node_count + 1,) start of each node's entries in `leaf_columns`."""
        counts = np.zeros(len(self.split_features) + 1, dtype=np.uint32)
        counts[1:][self.split_features == LEAF] = self.leaf_entry_counts
        return counts.cumsum(dtype=np.uint32)

    @cached_property
    def _leaf_means(self) -> SparseRows:
        means = self.leaf_sums / self.leaf_sizes.astype(np.float64).repeat(self.leaf_entry_counts)
        offsets = compute_offsets(self.leaf_entry_counts).astype(np.int32)
        return SparseRows(means, self.leaf_columns, offsets, self.output_count)

    @cached_property
    def _parents(self) -> np.ndarray:
        splits = np.flatnonzero(self.split_features != LEAF)
        parents = np.full(len(self.split_features), -1, dtype=np.int32)
        parents[self.children[splits]] = splits[:, None]
        return parents

    @cached_property
    def _node_means(self) -> np.ndarray:
        """The (node_count, output_count) mean label of the training rows in each node."""
        is_leaf = self.split_features == LEAF
        sizes, means = np.zeros((len(is_leaf), 1)), np.zeros((len(is_leaf), self.output_count))
        sizes[is_leaf, 0], means[is_leaf] = self.leaf_sizes, self._leaf_means.to_csr().toarray()
        levels, nodes = [], self.roots
        while len(nodes := nodes[~is_leaf[nodes]]):
            levels.append(nodes)
            nodes = self.children[nodes].ravel()
        for nodes in reversed(levels):
            children = self.children[nodes]
            sizes[nodes] = sizes[children].sum(axis=1)
            means[nodes] = (sizes[children] * means[children]).sum(axis=1) / sizes[nodes]
        return means

    def get_state(self) -> State:
        """Return the serializable state."""
        return {
            "output_count": self.output_count,
            "importances": self.importances,
            "roots": self.roots,
            "split_features": self.split_features,
            "thresholds": self.thresholds,
            "missing_goes_right": self.missing_goes_right,
            "children": self.children,
            "leaf_sizes": self.leaf_sizes,
            "leaf_entry_counts": self.leaf_entry_counts,
            "leaf_columns": self.leaf_columns,
            "leaf_sums": self.leaf_sums,
        }

    @classmethod
    def from_state(cls, state: State, feature_count: int, class_count: int) -> Self:
        """Restore a forest, validating every index: the compiled traversal checks no bounds."""
        arrays = (
            state[key].astype(dtype, casting="equiv", copy=False)
            for key, dtype in _ARRAY_DTYPES.items()
        )
        forest = cls(state["output_count"], *arrays)
        if forest.output_count != max(class_count, 1):
            raise ValueError(f"output_count={forest.output_count} does not match {class_count=}")
        node_shape = (forest.split_features.size,)
        leaf_shape = (int((forest.split_features == LEAF).sum()),)
        shapes = {
            "importances": (feature_count,),
            "roots": (forest.roots.size,),
            "children": (*node_shape, 2),
            "leaf_sums": (int(forest.leaf_entry_counts.sum(dtype=np.int64)),),
            **dict.fromkeys(["split_features", "thresholds", "missing_goes_right"], node_shape),
            **dict.fromkeys(["leaf_sizes", "leaf_entry_counts"], leaf_shape),
        }
        validate_shapes(state, shapes)
        forest._validate_values()
        return forest

    def _validate_values(self) -> None:
        """Raise ValueError unless the nodes form trees and all values are in range."""
        if self.split_features.min() < LEAF or self.split_features.max() >= len(self.importances):
            raise ValueError(f"split_features must be in [{LEAF}, {len(self.importances)})")
        splits = np.flatnonzero(self.split_features != LEAF)
        children = self.children.take(splits, axis=0)
        referenced = np.sort(np.concatenate([self.roots, children.ravel()]))
        has_back_edge = (children <= splits[:, None]).any()
        if has_back_edge or not np.array_equal(referenced, np.arange(len(self.children))):
            raise ValueError("roots and children must list each node once, after its parent")
        if self.leaf_sizes.min() < 1 or self.leaf_entry_counts.min() < 0:
            raise ValueError("leaf_sizes must be positive and leaf_entry_counts non-negative")
        columns = self.leaf_columns
        if (
            columns.shape != self.leaf_sums.shape
            or ((columns < 0) | (columns >= self.output_count)).any()
        ):
            raise ValueError(f"leaf_columns must have a value in [0, {self.output_count}) per sum")
        if not np.isfinite(self.leaf_sums).all():
            raise ValueError("leaf_sums must be finite")


def validate_shapes(state: State, expected_shapes: dict[str, tuple[int, ...]]) -> None:
    """Raise ValueError unless each listed array of `state` has its expected shape."""
    for key, shape in expected_shapes.items():
        if state[key].shape != shape:
            raise ValueError(f"{key} must have shape {shape}, got {state[key].shape}")


def list_top_features(names: Sequence[str], importances: np.ndarray) -> list[list[str | float]]:
    """Return `[name, importance]` for the most important features, in descending order."""
    order = np.argsort(-importances, kind="stable")[:_TOP_FEATURE_COUNT]
    return [[names[index], float(importances[index])] for index in order if importances[index] > 0]
