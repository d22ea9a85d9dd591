"""The design matrix of a regression: dense numbers, then sparse inputs, then the intercept's 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from ...reasoning._jit.compiler import Floats, Ints
from ..vectors.vectors import Vectors
from .kernels.sparse import add_sparse_products

_CELLS_IN_CACHE = 1 << 15


@dataclass(frozen=True)
class Design:
    """Coefficients are by output and input, and scores and residuals by output and row."""

    numbers: Floats  # by row
    sparse: Any  # compressed rows: categories, indicators of blanks and words. None if it has none.

    @classmethod
    def of(cls, vectors: Vectors, words: list[Any]) -> Self:
        """A blank category sets only its indicator."""
        blocks, dense = words, vectors.numbers.shape[1]
        if vectors.n_inputs > dense:
            indices, (rows, width) = vectors.indices.ravel(), vectors.indices.shape
            starts = np.arange(0, indices.size + 1, width, dtype=np.int32)
            if not (is_set := indices >= 0).all():
                indices, starts[1:] = indices[is_set], is_set.cumsum(dtype=np.int32)[starts[1:] - 1]
            ones = np.ones(len(indices)), indices - dense, starts
            blocks = [csr_array(ones, (rows, vectors.n_inputs - dense)), *words]
        return cls(vectors.numbers, hstack(blocks, "csr") if blocks[1:] else (*blocks, None)[0])

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    @cached_property
    def width(self) -> int:
        return int(self.numbers.shape[1] + (0 if self.sparse is None else self.sparse.shape[1]) + 1)

    @property
    def sparse_entries(self) -> int:
        return 0 if self.sparse is None else int(self.sparse.nnz)

    def take(self, rows: Ints | slice) -> Self:
        sparse = None if self.sparse is None else self.sparse[rows]
        return type(self)(self.numbers[rows], sparse)

    def times(self, coefficients: Floats) -> Floats:
        dense = self.numbers.shape[1]
        scores: Floats = coefficients[:, :dense] @ self.numbers.T
        scores += coefficients[:, -1:]
        if self.sparse is not None:
            scores += (self.sparse @ coefficients[:, dense:-1].T).T
        return scores

    def transposed_times(self, residuals: Floats) -> Floats:
        dense, product = self.numbers.shape[1], np.empty((len(residuals), self.width))
        product[:, :dense], product[:, -1] = residuals @ self.numbers, residuals.sum(axis=1)
        if self.sparse is not None:
            product[:, dense:-1] = (self._transposed @ residuals.T).T
        return product

    def gram(self, weights: Floats) -> Floats:
        """X' diag(weights) X, in the lower triangle."""
        dense, gram = self.numbers.shape[1], np.zeros((self.width, self.width))
        if self.sparse is not None:
            add_sparse_products(*compressed(self.sparse), self.numbers, weights, gram)
            gram += np.triu(gram, 1).T
            gram[-1, dense:-1] = self._transposed @ weights
        roots, size = np.sqrt(weights), max(512, _CELLS_IN_CACHE // max(dense, 1))
        for first in range(0, self.n_rows if dense else 0, size):
            block = self.numbers[first : first + size] * roots[first : first + size, None]
            gram[:dense, :dense] += block.T @ block
            gram[-1, :dense] += roots[first : first + size] @ block
        gram[-1, -1] = weights.sum()
        return gram

    def means(self, weights: Floats | None) -> Floats:
        """By input, but for the intercept. The numbers are centred already."""
        means = np.zeros(self.width - 1)
        if self.sparse is not None:
            weights = np.ones(self.n_rows) if weights is None else weights
            means[self.numbers.shape[1] :] = self._transposed @ weights / weights.sum()
        return means

    @cached_property
    def mean_squares(self) -> Floats:
        """By input."""
        sums = [np.einsum("ij,ij->j", self.numbers, self.numbers)]
        if (sparse := self.sparse) is not None:
            sums.append(np.bincount(sparse.indices, sparse.data**2, sparse.shape[1]))
        return np.append(np.concatenate(sums) / self.n_rows, 1.0)

    @cached_property
    def by_column(self) -> Any:
        """The whole matrix, with compressed columns."""
        sparse = [] if self.sparse is None else [self.sparse.tocsc()]
        return hstack([csc_array(self.numbers), *sparse, csc_array(np.ones((self.n_rows, 1)))])

    @cached_property
    def _transposed(self) -> Any:
        return self.sparse.T


def compressed(matrix: Any) -> tuple[Any, Any, Floats]:
    """A sparse matrix as the kernels take it."""
    return np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32), matrix.data
