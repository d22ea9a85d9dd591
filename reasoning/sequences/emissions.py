"""Observed steps and their likelihoods, and hidden states that show symbols."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...datasets.labels import Codebook, Codes
from ..compute.compiling import Floats, Ints
from .chain import shares
from .inputs import (
    checked_matrix,
    codes_of,
    column_labels,
    joined_columns,
    rows_of,
)
from .recursions import LEAST_EMISSION
from .walks import draw_from_rows


class Steps(NamedTuple):
    """Sequences end to end."""

    values: Any  # symbols' codes, or numbers by column and step
    starts: Ints
    labels: pd.Index


class Likelihoods(NamedTuple):
    """Step t has the row `rows[t]` of `table`, times a constant whose logs add up to `offset`."""

    table: Floats
    rows: Codes
    offset: float


@dataclass(frozen=True, eq=False)
class Symbols:
    symbols: Codebook
    matrix: Floats

    @classmethod
    def of(cls, emission: Any, states: Codebook, symbols: Iterable[Any] | None) -> Self:
        rows = rows_of(emission)
        book = Codebook(
            column_labels(rows)
            if symbols is None and len(rows)
            else symbols
            if symbols is not None
            else (),
            "symbol",
            "the model",
        )
        return cls(book, checked_matrix(rows, states, book, "emission"))

    def read(self, sequences: list[Any]) -> Steps:
        column, starts = joined_columns(sequences)
        return Steps(codes_of(column, self.symbols), starts, column.index)

    def likelihoods(self, steps: Steps, logs: bool) -> Likelihoods:
        table = np.vstack([self.matrix.T, np.ones(len(self.matrix))])  # A gap's code is -1.
        with np.errstate(divide="ignore"):
            table = (
                np.log(table) if logs else np.where(table > 0, np.maximum(table, LEAST_EMISSION), 0)
            )
        return Likelihoods(np.ascontiguousarray(table), steps.values, 0.0)

    def refitted(
        self, steps: Steps, posteriors: Floats, by_symbol: Floats, pseudocount: float
    ) -> Self:
        return replace(self, matrix=shares(by_symbol[:-1].T + pseudocount))

    def log_prior(self) -> Any:
        return np.log(self.matrix).sum()

    def draw(self, states: Codes, random: np.random.Generator) -> dict[Any, Any]:
        return {
            "observation": self.symbols.decode(
                draw_from_rows(self.matrix, states, random.random(len(states)))
            )
        }

    def forecast(self, chances: Floats) -> pd.DataFrame:
        return pd.DataFrame(chances @ self.matrix, columns=self.symbols.index("symbol"))

    def shown(self, states: pd.Index) -> Any:
        return pd.DataFrame(self.matrix, states, self.symbols.index("symbol"), copy=True)
