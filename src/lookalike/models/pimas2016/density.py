"""The paper's document filter: DBSCAN's noise points, found without neighbor lists."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from lookalike.core.parallel import get_thread_count

_NEIGHBOR_BATCH_SIZE = 2_000_000


def find_noise_points(features: np.ndarray, eps: float, min_samples: int) -> np.ndarray:
    """Return whether DBSCAN labels each row as noise, after standardizing the columns.

    A row is a core point if `min_samples` rows, itself included, are within `eps`, and noise if no
    core point is. The `min_samples` nearest neighbors decide both, so memory stays linear.

    Ester, Kriegel, Sander and Xu (1996), KDD.
    """
    points = _compress_columns(features, eps)
    points, point_ids, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    tree = KDTree(points, balanced_tree=False, leafsize=32)
    neighbors = np.empty((len(points), min_samples), dtype=np.int32)
    ranks, radius = np.arange(1, min_samples + 1), np.nextafter(eps, np.inf)
    batch_size = _NEIGHBOR_BATCH_SIZE // min_samples
    for start in range(0, len(points), batch_size):
        batch = slice(start, start + batch_size)
        _, neighbors[batch] = tree.query(
            points[batch], ranks, distance_upper_bound=radius, workers=get_thread_count()
        )
    # KDTree returns the index len(points) for a missing neighbor.
    is_core = np.append(counts, 0)[neighbors].sum(axis=1) >= min_samples
    return np.append(is_core, False)[neighbors[point_ids.ravel()]].sum(axis=1) == 0


def _compress_columns(features: np.ndarray, eps: float) -> np.ndarray:
    """Return the standardized rows in fewer columns, preserving which pairs are within `eps`.

    Rows that differ in a binary column whose values are over `eps` apart are never neighbors, so
    one coordinate, spaced 2 * eps per combination, replaces all such columns.
    """
    columns, flags = [], [pl.repeat(True, len(features), eager=True)]
    for index, column in enumerate(map(_standardize_column, features.T)):
        is_max, is_min = column == column.max(), column == column.min()
        if (is_max | is_min).all() and not 0 < np.ptp(column) <= eps:
            flags.append(pl.Series(str(index), is_max))
        else:
            columns.append(column)
    combinations = pl.DataFrame(flags).to_struct().rank("dense").to_numpy()
    return np.column_stack([2.0 * eps * combinations, *columns])


def _standardize_column(column: np.ndarray) -> np.ndarray:
    """Return the z-scores of `column`; 0 for NaN and for a constant column."""
    known = column[~np.isnan(column)].astype(np.float64)
    if not len(known) or not np.ptp(known):
        return np.zeros(len(column))
    return np.nan_to_num((column - known.mean()) / known.std())
