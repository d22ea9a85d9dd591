"""Columns of sentences as TF-IDF vectors.

A word that a text has c times, and that d of the n training texts have, counts for
(1 + log c) (1 + log((1 + n) / (1 + d))). Each text's vector then has its length made 1.

See Salton and Buckley, Term-Weighting Approaches in Automatic Text Retrieval, 1988.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Flags, Floats
from .._base.array_checks import is_array
from ..naive_bayes.tokeniser import Tokeniser


@dataclass(frozen=True)
class EncodedWithTexts(Encoded):
    """To the schema a column of sentences is blank throughout. Its cells are kept here."""

    texts: Mapping[Hashable, pd.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Encoded, texts: Mapping[Hashable, pd.Series]) -> Self:
        return cls(table.schema, table.numbers, table.codes, texts)

    def take(self, rows: NDArray[np.integer]) -> Self:
        texts = {name: column.iloc[rows] for name, column in self.texts.items()}
        return replace(super().take(rows), texts=texts)


class TfIdf(NamedTuple):
    """One column's inputs: its words, and then an indicator if training had blanks."""

    column: Hashable
    tokeniser: Tokeniser
    idf: Floats  # by word
    has_blanks: bool

    @classmethod
    def learn(
        cls, name: Hashable, cells: pd.Series, tokeniser: Tokeniser, weights: Floats | None
    ) -> tuple[Self, Any]:
        """With the vectors of the training texts."""
        tokeniser, counts, known = tokeniser.count([cells])
        repeats = None if weights is None else weights.repeat(np.diff(counts.indptr))
        texts = len(cells) if weights is None else weights.sum()
        idf = 1 + np.log((1 + texts) / (1 + np.bincount(counts.indices, repeats, counts.shape[1])))
        learned = cls(name, tokeniser, idf, not known.all())
        return learned, learned._weighted(counts, known)

    def __call__(self, cells: pd.Series) -> Any:
        return self._weighted(*self.tokeniser.count([cells])[1:])

    @property
    def n_inputs(self) -> int:
        return len(self.idf) + self.has_blanks

    def is_sound(self) -> bool:
        words = self.tokeniser.vocabulary
        tokeniser = replace(self.tokeniser, vocabulary=None)  # A column may have no words.
        return (
            words is not None
            and is_array(self.idf, np.float64, len(words))
            and tokeniser.is_sound()
        )

    def _weighted(self, counts: Any, known: Flags) -> Any:
        values = (1 + np.log(counts.data)) * self.idf.take(counts.indices)
        counts.data = values**2
        counts.data = values / np.sqrt(counts.sum(axis=1)).repeat(np.diff(counts.indptr))
        return (
            hstack([counts, csr_array(1.0 * ~known[:, None])], "csr") if self.has_blanks else counts
        )
