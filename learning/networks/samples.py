"""A raw table as a search takes it: encoded, and weighted by what each row is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from ...datasets.sample_design import SampleDesign
from .design_effects import DesignEffects
from .discrete_table import DiscreteTable, TableEncoder
from .scores import BAYESIAN


@dataclass(frozen=True)
class Sample:
    table: DiscreteTable  # in the order of the names, and without rows of no weight
    columns: tuple[Label, ...]  # the names in the frame's order
    design: SampleDesign
    effects: DesignEffects | None  # if there are groups

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        design: SampleDesign,
        encoder: TableEncoder,
        kept: list[Label],
        known: Mapping[Any, Codebook],
        score: str | None,
    ) -> Self:
        """With its numbers, unless the score or the encoder asks for bins."""
        if score not in BAYESIAN and encoder.bins is None and encoder.binning == "quantile":
            encoder = replace(encoder, keeps_numbers=True)
        table = encoder.read_weighted(frame, design, kept, known)
        if table.weights is not None and not table.weights.all():
            rows = np.flatnonzero(table.weights)
            table, design = table.take(rows), design.take(rows)
        columns, table = table.names.labels, table.without_constant_numbers().by_name()
        if design.groups is None:
            return cls(table, columns, design, None)
        effects = DesignEffects(table, design.groups)
        return cls(effects.discounted(table), columns, design, effects)
