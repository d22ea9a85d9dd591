"""A regression's inputs by name, and its coefficients in the columns' own units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Floats, Ints
from ..vectors.vectoriser import Vectoriser
from ..vectors.vectors import NO_INPUT
from .tfidf import TfIdf

INTERCEPT, BLANK = "(intercept)", "(blank)"
_DAY = 86_400.0


@dataclass(frozen=True)
class Inputs:
    """Dates are counted in days from the first day of training, and durations in days."""

    schema: Schema
    vectoriser: Vectoriser
    columns: Ints  # by input: its column's position
    labels: list[str]  # by input: its category or word
    origins: Floats  # by numeric column
    units: Floats  # likewise

    @classmethod
    def of(cls, schema: Schema, vectoriser: Vectoriser, texts: list[TfIdf]) -> Self:
        origins, units = np.zeros(dense := schema.numeric.sum()), np.ones(dense)
        columns, labels = [vectoriser.columns(schema)], []
        for slot, position in enumerate(np.flatnonzero(schema.numeric).tolist()):
            label = ""
            if schema.units[position] != "numbers":
                label, units[slot] = "days", _DAY
            if schema.units[position] == "dates":
                origins[slot] = np.nan_to_num(vectoriser.scaling.minimum[slot]) // _DAY * _DAY
                label += f" since {schema.quantity(position, origins[slot]).partition(' ')[0]}"
            labels.append(label)
        labels += [str(label) for book in schema.categories if book for label in book.labels]
        labels += [BLANK] * (vectoriser.n_inputs - len(labels))
        for words in texts:
            columns.append(np.full(words.n_inputs, schema.names.code(words.column)))
            labels += [*(words.tokeniser.vocabulary or ()), *[BLANK] * words.has_blanks]
        return cls(schema, vectoriser, np.concatenate(columns), labels, origins, units)

    @cached_property
    def order(self) -> Ints:
        """The intercept, and then the inputs column by column."""
        return np.append(len(self.columns), np.argsort(self.columns, kind="stable"))

    @property
    def index(self) -> pd.MultiIndex:
        """In that order."""
        names = self.schema.names.labels
        pairs = [(names[self.columns[place]], self.labels[place]) for place in self.order[1:]]
        return pd.MultiIndex.from_tuples([(INTERCEPT, ""), *pairs], names=["column", "input"])

    @property
    def means(self) -> Floats:
        return self.vectoriser.scaling.mean

    def shown(self, numbers: Floats) -> Floats:
        """A cell of each numeric column, in the unit of its coefficient."""
        return (numbers - self.origins) / self.units

    def in_own_units(self, weights: Floats) -> Floats:
        """Each category is measured from its column's first, or from one whose weight is 0."""
        vectoriser, weights, dense = self.vectoriser, weights.copy(), len(self.units)
        weights[:, :dense] *= vectoriser.scaling.factor * self.units
        weights[:, -1] -= weights[:, :dense] @ self.shown(vectoriser.scaling.origin)
        for slot, indicator in enumerate(vectoriser.indicators[dense:]):
            places = vectoriser.inputs[vectoriser.offsets[slot] : vectoriser.offsets[slot + 1]]
            if len(places):
                reference = weights[:, [places[weights[:, places].any(axis=0).argmin()]]]
                weights[:, places if indicator == NO_INPUT else [*places, indicator]] -= reference
                weights[:, -1:] += reference
        return weights
