"""Batched ridge regression on one sparse matrix, for any L2 penalty.

Lanczos iteration solves the dual problems together, so one pass over the matrix serves them all,
and its basis is independent of the penalty. Time and memory are linear in the matrix size.
"""

import numpy as np
from scipy import sparse

from lookalike.core.arrays import split_row_ranges
from lookalike.core.jit import JitKernel, view_as_unsigned
from lookalike.core.parallel import map_in_threads

LANCZOS_STEP_COUNT = 16
# Independent of the core count, so that the order of floating-point sums is reproducible.
_BLOCK_COUNT, _MIN_BLOCK_SIZE = 2, 200_000
# The number of problems that `_multiply_columns` keeps in registers: one per fold.
_GROUP_SIZE = 5


class ColumnBlockMatrix:
    """A sparse matrix split into column blocks, for multithreaded products with dense matrices."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.shape, columns = matrix.shape, matrix.tocsc()
        self._offsets = columns.indptr.astype(np.int64)
        self._rows, self._values = view_as_unsigned(columns.indices), columns.data
        block_size = max(matrix.nnz // _BLOCK_COUNT + 1, _MIN_BLOCK_SIZE)
        self._blocks = list(split_row_ranges(columns.indptr, block_size))

    def compute_squared_column_norms(self) -> np.ndarray:
        """Return each column's sum of squares, as float32."""
        sums, is_used = np.zeros(self.shape[1], np.float32), np.diff(self._offsets) > 0
        sums[is_used] = np.add.reduceat(self._values**2, self._offsets[:-1][is_used])
        return sums

    def multiply_transposed(self, dense: np.ndarray) -> np.ndarray:
        """Return `matrix.T @ dense`, as float32."""
        groups = self._compute_products(dense, np.ones((1, 1), np.float32), needs_gram=False)
        return np.hstack(groups)[:, : dense.shape[1]]

    def multiply_gram(self, dense: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return `matrix @ (variances * (matrix.T @ dense))`, in one pass over the matrix."""
        return np.hstack(self._compute_products(dense, variances, needs_gram=True))[
            :, : dense.shape[1]
        ]

    def _compute_products(
        self, dense: np.ndarray, variances: np.ndarray, needs_gram: bool
    ) -> list[np.ndarray]:
        """Return either product, in groups of _GROUP_SIZE problems. The last group is padded."""
        problem_count = dense.shape[1]
        variances = np.broadcast_to(variances, (self.shape[1], problem_count))
        padded = np.pad(dense.astype(np.float32), [(0, 0), (0, -problem_count % _GROUP_SIZE)])
        groups = [
            np.ascontiguousarray(g) for g in np.hsplit(padded, padded.shape[1] // _GROUP_SIZE)
        ]

        def multiply_block(block: tuple[int, int]) -> list[np.ndarray]:
            start, stop = block
            shape = (self.shape[0] if needs_gram else stop - start, _GROUP_SIZE)
            products = [np.zeros(shape, np.float32) for _ in groups]
            for index, (group, product) in enumerate(zip(groups, products, strict=True)):
                _multiply_columns(
                    *(self._offsets[start : stop + 1], self._rows, self._values, group),
                    variances[start:stop, index * _GROUP_SIZE :][:, :_GROUP_SIZE],
                    *(needs_gram, product),
                )
            return products

        by_group = zip(*map_in_threads(multiply_block, self._blocks), strict=True)
        return [np.sum(parts, axis=0) if needs_gram else np.vstack(parts) for parts in by_group]


@JitKernel
def _multiply_columns(
    offsets: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    variances: np.ndarray,
    needs_gram: int,
    product: np.ndarray,
) -> int:
    """Write each column's product with `dense`, or add the column, scaled by it and a variance.

    A column is still in the CPU cache for its second use, and the products with all columns, which
    would not fit there, are never stored.
    """
    last = variances.shape[1] - 1
    for column in range(len(offsets) - 1):
        own_rows = rows[offsets[column] : offsets[column + 1]]
        own_values = values[offsets[column] : offsets[column + 1]]
        a = b = c = d = e = np.float32(0)
        for index in range(len(own_rows)):
            row, value = own_rows[index], own_values[index]
            a, b, c = (
                a + value * dense[row, 0],
                b + value * dense[row, 1],
                c + value * dense[row, 2],
            )
            d, e = d + value * dense[row, 3], e + value * dense[row, 4]
        if not needs_gram:
            product[column, 0], product[column, 1], product[column, 2] = a, b, c
            product[column, 3], product[column, 4] = d, e
            continue
        a, b = a * variances[column, 0], b * variances[column, min(1, last)]
        c, d = c * variances[column, min(2, last)], d * variances[column, min(3, last)]
        e *= variances[column, last]
        for index in range(len(own_rows)):
            row, value = own_rows[index], own_values[index]
            product[row, 0] += value * a
            product[row, 1] += value * b
            product[row, 2] += value * c
            product[row, 3] += value * d
            product[row, 4] += value * e
    return 0


class RidgePath:
    """The regularization paths of several weighted ridge regressions with intercepts.

    Args:
        features: (rows, columns), float32.
        labels, weights: (rows, problems). A problem ignores its rows of weight 0.
        variances: (columns, problems) prior variance of each coefficient.
        step_count: The number of Lanczos steps, each of which is one pass over `features`.
    """

    def __init__(
        self,
        features: ColumnBlockMatrix,
        labels: np.ndarray,
        weights: np.ndarray,
        variances: np.ndarray,
        step_count: int = LANCZOS_STEP_COUNT,
    ) -> None:
        self._features, self._variances = features, variances
        sqrt_weights, total_weights = np.sqrt(weights), np.maximum(weights.sum(axis=0), 1e-12)
        proportions = weights / total_weights
        self._means = (proportions * labels).sum(axis=0)
        self._duals = np.empty((step_count, *labels.shape), dtype=np.float32)
        self._fitted = np.empty_like(self._duals)
        self._offsets = np.empty((step_count, 1, labels.shape[1]))
        self._tridiagonal = np.zeros((labels.shape[1], len(self._duals) + 1, len(self._duals) + 1))
        basis, self._label_norms = _normalize_columns(sqrt_weights * (labels - self._means))
        previous, beta = np.zeros_like(basis), np.zeros(labels.shape[1])
        for step in range(step_count):
            self._duals[step] = sqrt_weights * basis
            fitted = features.multiply_gram(self._duals[step], variances)
            # Centering on a problem's own rows gives it an unpenalized intercept.
            self._offsets[step] = (proportions * fitted).sum(axis=0)
            self._fitted[step] = fitted = fitted - self._offsets[step]
            residual = sqrt_weights * fitted
            self._tridiagonal[:, step, step] = alpha = (residual * basis).sum(axis=0)
            residual -= alpha * basis + beta * previous
            residual -= sqrt_weights * (sqrt_weights * residual).sum(axis=0) / total_weights
            previous, (basis, beta) = basis, _normalize_columns(residual)
            self._tridiagonal[:, step, step + 1] = self._tridiagonal[:, step + 1, step] = beta

    def _combine_steps(self, by_step: np.ndarray, penalties: float | np.ndarray) -> np.ndarray:
        """Sum (steps, rows, problems) `by_step`, weighted by the solution in the Lanczos basis."""
        ridge = np.multiply.outer(penalties, np.eye(len(by_step)))
        solution = np.linalg.inv(self._tridiagonal[:, :-1, :-1] + ridge)[:, :, 0]
        step_weights = (solution * self._label_norms[:, None]).astype(np.float32)
        return np.einsum("srp,ps->rp", by_step, step_weights)

    def predict(self, penalties: float | np.ndarray) -> np.ndarray:
        """Return the (rows, problems) predictions, rows of weight 0 included."""
        return self._combine_steps(self._fitted, penalties) + self._means

    def compute_coefficients(self, penalties: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (columns, problems) coefficients and the (problems,) intercepts."""
        duals = self._combine_steps(self._duals, penalties)
        coefficients = self._features.multiply_transposed(duals) * self._variances
        return coefficients, self._means - self._combine_steps(self._offsets, penalties)[0]


def _normalize_columns(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns at unit L2 norm, and their norms. A norm below 1e-6 gives zeros."""
    norms = np.linalg.norm(vectors, axis=0)
    norms[norms < 1e-6] = 0
    return np.divide(vectors, norms, out=np.zeros_like(vectors), where=norms > 0), norms
