"""Growing classification and regression trees (CART) on ranked features.

Every threshold between two values of a node is tried, as in scikit-learn. Ranks make that several
times as fast: they sort in linear time, and the rows with a feature's minimum need no sorting. In a
node with more rows than ranks, a histogram replaces the sorting.

Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.
"""

from typing import NamedTuple

import numpy as np

from lookalike.core.arrays import compute_offsets
from lookalike.core.jit import JitKernel
from lookalike.models.forest import LEAF
from lookalike.models.ranked_features import RankedFeatures

# The fields of a node. Its rows are `rows[START:END]`, and its right child follows its left one.
# A row goes left up to LOW_RANK and right from HIGH_RANK; the node has no rank between those.
START, END, FEATURE, LOW_RANK, HIGH_RANK, MISSING_GOES_RIGHT, LEFT_CHILD = range(7)
# The fields of a sample. Its AMOUNT is added to the sum of its COLUMN: for classification its
# weight to that of its class, and for regression its weight times its label to column 0.
# Within a node, a row count replaces the label, since a histogram's bin is a sample of many rows.
_WEIGHT, _AMOUNT, _COLUMN, _LABEL, _ROW_COUNT = 0, 1, 2, 3, 3
# A key is `rank << 32 | index`, for the index of a sample within its node.
_ROW_MASK = 0xFFFFFFFF  # Masking any index also spares Numba a sign check.
_MAX_INSERTION_COUNT, _MAX_DIGIT_BITS = 24, 11
_RANDOM_MULTIPLIER, _RANDOM_MODULUS = 48_271, 2**31 - 1  # the generator of Park and Miller


class GrowthLimits(NamedTuple):
    """The number of features that a split tries, and the size limits of `fit_forest`."""

    try_count: int
    min_leaf_size: int
    node_size: int


class GrownTrees(NamedTuple):
    """Consecutive trees.

    Attributes:
        roots: The index of each tree's first node.
        nodes: (node_count, 7), with the fields above.
        gains: Each node's decrease in impurity times its weight.
        rows: The rows of each tree's sample, grouped by leaf.
    """

    roots: np.ndarray
    nodes: np.ndarray
    gains: np.ndarray
    rows: np.ndarray


def grow_trees(
    features: RankedFeatures,
    labels: np.ndarray,
    is_nominal: bool,
    weights: np.ndarray,
    limits: GrowthLimits,
    seed: int,
) -> GrownTrees:
    """Return a tree for each row of the (tree_count, row_count) integer `weights`.

    Splits minimize the Gini impurity if `is_nominal`, and otherwise the squared error.
    """
    row_count, column_count = weights.shape[1], int(labels.max()) + 1 if is_nominal else 1
    # Standardized labels keep their precision in float32.
    scale = 1.0 if is_nominal else float(labels.std()) or 1.0
    labels = (
        labels.astype(np.float64, copy=False) if is_nominal else (labels - labels.mean()) / scale
    )
    rows = (np.flatnonzero(weights > 0) % row_count).astype(np.uint32)
    tree_offsets = compute_offsets(np.count_nonzero(weights, axis=1)).astype(np.int64)
    roots, gains = np.empty(len(weights), np.int32), np.zeros(2 * len(rows))
    nodes = np.zeros((len(gains), LEFT_CHILD + 1), np.int32)
    node_count = _grow_trees(
        *(features.words, features.word_offsets, features.bit_widths, features.level_counts),
        *(features.missing_ranks, labels, is_nominal, weights, tree_offsets),
        *(*limits, seed % (_RANDOM_MODULUS - 1) + 1),
        *(np.arange(len(features.level_counts)), np.empty((row_count, 4), np.float32)),
        *(np.empty((row_count, 4)), np.empty((row_count, 4))),
        *(np.empty(row_count, np.int64), np.empty(row_count, np.int64)),
        *(np.empty(1 << _MAX_DIGIT_BITS, np.uint32), np.empty(row_count + 1, np.int64)),
        *(np.zeros(column_count), np.zeros(column_count)),
        *(rows, roots, nodes, gains),
    )
    return GrownTrees(roots, nodes[:node_count], gains[:node_count] * scale**2, rows)


@JitKernel
def _grow_trees(
    words: np.ndarray,
    word_offsets: np.ndarray,
    bit_widths: np.ndarray,
    level_counts: np.ndarray,
    missing_ranks: np.ndarray,
    labels: np.ndarray,
    is_nominal: int,
    weights: np.ndarray,
    tree_offsets: np.ndarray,
    try_count: int,
    min_leaf_size: int,
    node_size: int,
    random_state: int,
    feature_order: np.ndarray,
    samples: np.ndarray,
    own_samples: np.ndarray,
    bins: np.ndarray,
    keys: np.ndarray,
    spare_keys: np.ndarray,
    digit_counts: np.ndarray,
    stack: np.ndarray,
    sums: np.ndarray,
    right_sums: np.ndarray,
    rows: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Fill the last four arrays, and return the node count. The ten before those are buffers."""
    node_count, feature_count = 0, len(feature_order)
    for tree in range(len(roots)):
        roots[tree] = stack[0] = node_count
        nodes[node_count, START], nodes[node_count, END] = (
            tree_offsets[tree],
            tree_offsets[tree + 1],
        )
        node_count, stack_size = node_count + 1, 1
        for row in rows[tree_offsets[tree] : tree_offsets[tree + 1]]:
            samples[row, _WEIGHT], samples[row, _LABEL] = weights[tree, row], labels[row]
            samples[row, _AMOUNT] = weights[tree, row] * (1.0 if is_nominal else labels[row])
            samples[row, _COLUMN] = labels[row] if is_nominal else 0.0
        while stack_size:
            stack_size -= 1
            node = stack[stack_size]
            own_rows, nodes[node, FEATURE] = rows[nodes[node, START] : nodes[node, END]], LEAF
            if len(own_rows) < 2 * min_leaf_size:
                continue
            weight, is_pure = _copy_samples(own_rows, samples, own_samples, sums)
            if is_pure or weight <= node_size:
                continue
            # As in scikit-learn, constant features count, but do not suffice.
            tried_count, has_varied, gains[node] = 0, False, -1.0
            while tried_count < feature_count and (tried_count < try_count or not has_varied):
                random_state = random_state * _RANDOM_MULTIPLIER % _RANDOM_MODULUS
                drawn = tried_count + (random_state * (feature_count - tried_count) >> 31)
                feature = feature_order[drawn]
                feature_order[drawn], feature_order[tried_count] = (
                    feature_order[tried_count],
                    feature,
                )
                tried_count += 1
                column, width = words[word_offsets[feature] :], bit_widths[feature]
                bin_count = level_counts[feature] * len(sums)
                is_binned = width > 1 and bin_count <= len(own_rows)
                if is_binned:
                    key_count = _fill_bins(
                        column, width, own_rows, own_samples, len(sums), bins[:bin_count], keys
                    )
                elif width == 1:
                    key_count = _gather_flag_keys(column, own_rows, keys)
                else:
                    key_count = _gather_keys(column, width, own_rows, keys)
                if not key_count:
                    continue
                ordered, omits_rows = keys[:key_count], not is_binned and key_count < len(own_rows)
                needs_sorting = width > 1 and not is_binned
                if needs_sorting and _sort_keys(ordered, spare_keys[:key_count], digit_counts):
                    ordered = spare_keys[:key_count]
                if not omits_rows and ordered[0] >> 32 == ordered[key_count - 1] >> 32:
                    continue
                has_varied, missing_rank = True, missing_ranks[feature]
                has_missing = ordered[key_count - 1] >> 32 == missing_rank
                for missing_goes_left in range(1 + has_missing):
                    skipped_rank = missing_rank if missing_goes_left else -1
                    gain, low_rank, high_rank, right_count = _find_best_split(
                        ordered, omits_rows, skipped_rank, len(own_rows), min_leaf_size,
                        weight, bins if is_binned else own_samples, sums, right_sums,
                    )  # fmt: skip
                    if gain > gains[node]:
                        gains[node], nodes[node, FEATURE] = gain, feature
                        nodes[node, LOW_RANK], nodes[node, HIGH_RANK] = low_rank, high_rank
                        # In a node without NaN, it goes to the larger child.
                        is_right = (
                            not missing_goes_left
                            if has_missing
                            else 2 * right_count >= len(own_rows)
                        )
                        nodes[node, MISSING_GOES_RIGHT] = is_right
            feature = nodes[node, FEATURE]
            if feature == LEAF:
                gains[node] = 0.0
                continue
            column, high_rank = words[word_offsets[feature] :], nodes[node, HIGH_RANK]
            left_rank = -1 if nodes[node, MISSING_GOES_RIGHT] else missing_ranks[feature]
            size = _partition_rows(
                column, bit_widths[feature], high_rank, left_rank, own_rows, keys
            )
            left, right = node_count, node_count + 1
            nodes[node, LEFT_CHILD], node_count = left, node_count + 2
            nodes[left, START], nodes[right, END] = nodes[node, START], nodes[node, END]
            nodes[left, END] = nodes[right, START] = nodes[node, START] + size
            stack[stack_size], stack[stack_size + 1] = right, left
            stack_size += 2
    return node_count


def _copy_samples(
    rows: np.ndarray, samples: np.ndarray, own_samples: np.ndarray, sums: np.ndarray
) -> tuple[float, bool]:
    """Fill `own_samples`, which fit in the CPU cache for most nodes, and their `sums` by column.

    Returns their total weight, and whether all labels are equal.
    """
    for column in range(len(sums)):
        sums[column] = 0.0
    weight, is_pure, label = 0.0, True, samples[rows[0], _LABEL]
    for index in range(len(rows)):
        row = rows[index]
        own_weight, amount = samples[row, _WEIGHT], samples[row, _AMOUNT]
        column_index, is_same = samples[row, _COLUMN], samples[row, _LABEL] == label
        own_samples[index, _WEIGHT], own_samples[index, _AMOUNT] = own_weight, amount
        own_samples[index, _COLUMN], own_samples[index, _ROW_COUNT] = column_index, 1.0
        sums[int(column_index) & _ROW_MASK] += amount
        weight, is_pure = weight + own_weight, is_pure & is_same
    return weight, is_pure


def _gather_keys(words: np.ndarray, width: int, rows: np.ndarray, keys: np.ndarray) -> int:
    """Write the keys of the `rows` whose rank is not 0, and return their count."""
    count, mask = 0, (1 << width) - 1
    for index in range(len(rows)):
        bit = rows[index] * width
        rank = words[bit >> 5 & _ROW_MASK] >> (bit & 31) & mask
        keys[count & _ROW_MASK] = rank << 32 | index
        count += rank != 0
    return count


def _gather_flag_keys(words: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> int:
    """Return `_gather_keys` for a width of 1. Flags are mostly 0, so the branch is predictable."""
    count = 0
    for index in range(len(rows)):
        if words[rows[index] >> 5] >> (rows[index] & 31) & 1:
            keys[count & _ROW_MASK] = 1 << 32 | index
            count += 1
    return count


def _fill_bins(
    words: np.ndarray,
    width: int,
    rows: np.ndarray,
    samples: np.ndarray,
    column_count: int,
    bins: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Sum `samples` by rank and column, write the sorted keys of those bins, and count them."""
    for index in range(len(bins)):
        bins[index, _WEIGHT] = bins[index, _AMOUNT] = bins[index, _ROW_COUNT] = 0.0
    for index in range(len(rows)):
        bit = rows[index] * width
        rank = words[bit >> 5 & _ROW_MASK] >> (bit & 31) & (1 << width) - 1
        slot = (rank * column_count + int(samples[index, _COLUMN])) & _ROW_MASK
        bins[slot, _WEIGHT] += samples[index, _WEIGHT]
        bins[slot, _AMOUNT] += samples[index, _AMOUNT]
        bins[slot, _ROW_COUNT] += 1.0
    count = 0
    for rank in range(len(bins) // column_count):
        for column in range(column_count):
            slot = (rank * column_count + column) & _ROW_MASK
            bins[slot, _COLUMN], keys[count & _ROW_MASK] = column, rank << 32 | slot
            count += bins[slot, _ROW_COUNT] > 0
    return count


def _sort_keys(keys: np.ndarray, spare: np.ndarray, counts: np.ndarray) -> bool:
    """Sort `keys` by rank, by insertion or by radix. Return whether the result is in `spare`."""
    if len(keys) <= _MAX_INSERTION_COUNT:
        for index in range(1, len(keys)):
            key, slot = keys[index], index
            while slot and keys[slot - 1] > key:
                keys[slot] = keys[slot - 1]
                slot -= 1
            keys[slot] = key
        return False
    low = high = keys[0] >> 32
    for key in keys:
        low, high = min(low, key >> 32), max(high, key >> 32)
    rank_bits = digit_bits = 1
    while high - low >> rank_bits:
        rank_bits += 1
    while digit_bits < _MAX_DIGIT_BITS and len(keys) >> digit_bits:
        digit_bits += 1
    pass_count = -(-rank_bits // digit_bits)
    digit_bits = -(-rank_bits // pass_count)
    mask = (1 << digit_bits) - 1 & _ROW_MASK
    for shift in range(0, pass_count * digit_bits, digit_bits):
        for digit in range(mask + 1):
            counts[digit] = 0
        for key in keys:
            counts[(key >> 32) - low >> shift & mask] += 1
        total = 0
        for digit in range(mask + 1):
            counts[digit], total = total, total + counts[digit]
        for key in keys:
            digit = (key >> 32) - low >> shift & mask
            spare[counts[digit]] = key
            counts[digit] += 1
        keys, spare = spare, keys
    return pass_count % 2 == 1


def _find_best_split(
    keys: np.ndarray,
    omits_rows: bool,
    skipped_rank: int,
    row_count: int,
    min_leaf_size: int,
    weight: float,
    samples: np.ndarray,
    sums: np.ndarray,
    right_sums: np.ndarray,
) -> tuple[float, int, int, int]:
    """Return the gain (-1 if no split is allowed), LOW_RANK, HIGH_RANK and the right row count.

    The sorted `keys` move to the right one by one, except those with `skipped_rank`. Both
    impurities fall as the sum, over the children, of their squared `sums` per weight rises.
    With `omits_rows`, the node also has rows of rank 0 that are not among the `keys`.
    """
    squares = 0.0
    for column in range(len(sums)):
        right_sums[column] = 0.0
        squares += sums[column] * sums[column]
    left_squares, right_squares, right_weight, right_count = squares, 0.0, 0.0, 0
    best_score, best_low, best_high, best_count = -1.0, 0, 0, 0
    for index in range(len(keys) - 1, -1, -1):
        rank = keys[index] >> 32
        if rank == skipped_rank:
            continue
        sample = keys[index] & _ROW_MASK
        right_count += int(samples[sample, _ROW_COUNT])
        if row_count - right_count < min_leaf_size:
            break
        column, amount = int(samples[sample, _COLUMN]) & _ROW_MASK, samples[sample, _AMOUNT]
        right_squares += amount * (2 * right_sums[column] + amount)
        left_squares -= amount * (2 * (sums[column] - right_sums[column]) - amount)
        right_sums[column] += amount
        right_weight += samples[sample, _WEIGHT]
        next_rank = keys[index - 1] >> 32 if index else (0 if omits_rows else rank)
        if next_rank != rank and right_count >= min_leaf_size:
            score = left_squares / (weight - right_weight) + right_squares / right_weight
            if score > best_score:
                best_score, best_low, best_high, best_count = score, next_rank, rank, right_count
    gain = max(best_score - squares / weight, 0.0) if best_count else -1.0
    return gain, best_low, best_high, best_count


def _partition_rows(
    words: np.ndarray,
    width: int,
    high_rank: int,
    left_rank: int,
    rows: np.ndarray,
    spare: np.ndarray,
) -> int:
    """Move the rows below `high_rank` or at `left_rank` to the front, and return their count.

    Both parts stay sorted, so that the ranks are read in the order of memory.
    """
    left_count = right_count = 0
    for row in rows:
        bit = row * width
        rank = words[bit >> 5 & _ROW_MASK] >> (bit & 31) & (1 << width) - 1
        is_left = (rank < high_rank) | (rank == left_rank)
        rows[left_count & _ROW_MASK] = spare[right_count & _ROW_MASK] = row
        left_count, right_count = left_count + is_left, right_count + (not is_left)
    for index in range(right_count):
        rows[left_count + index] = spare[index]
    return left_count
