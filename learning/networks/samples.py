"""What a table's rows are worth: as a search takes them, and as a fitted network states it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from ...datasets.sample_design import SampleDesign
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.uncertainty.fit import NodeFit, TableFit
from .design_effects import DesignEffects
from .discrete_table import DiscreteTable, TableEncoder
from .scores import BAYESIAN

_SURVEY = "survey weights"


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
        table, effects = discounted(table, design)
        return cls(table, columns, design, effects)


def discounted(
    table: DiscreteTable, design: SampleDesign
) -> tuple[DiscreteTable, DesignEffects | None]:
    """With its weights divided by the common design effect of any groups."""
    if design.groups is None:
        return table, None
    effects = DesignEffects(table, design.groups)
    return effects.discounted(table), effects


def stating_size(
    net: FittedNetwork,
    table: DiscreteTable,
    design: SampleDesign,
    effects: DesignEffects | None,
    before: FittedNetwork | None = None,
) -> FittedNetwork:
    """It states what its rows are worth. `before` had some of them, with effects of its own."""
    if before._fit.is_of_shares if before else _are_shares(table, design):
        net._fit = replace(net._fit, is_of_shares=True)
    worth = before.effective_rows if before else 0.0
    earlier_rows, earlier_reason = (before and before._fit.design) or (worth, "")
    reasons = [_SURVEY] if design.survey is not None or _SURVEY in earlier_reason else []
    if design.groups is not None or "groups" in earlier_reason:
        reasons.append("groups" if before else f"{design.groups.max() + 1:,} groups")
    if not reasons:
        return net
    if _SURVEY in reasons:
        nodes = (_with_row_effects(net, v, table, design, before) for v in range(len(table.names)))
        net._fit = replace(net._fit, nodes=tuple(nodes))
    share, by_name = worth / net.effective_rows, {}
    for v, (name, parents) in enumerate(zip(net.variables, net._model.parents, strict=True)):
        old = before._fit.design_effects.get(v, 1.0) if before else 1.0
        new = effects.of_node(v, list(parents)) if effects else 1.0
        if max(old, new) > 1:
            by_name[name] = share * old + (1 - share) * new
    reason = " and ".join(reasons)
    if by_name:
        least = net.effective_rows / max(by_name.values())
        reason += f" (as few as {least:,.0f} for some variables)"
    return net._with_design(round(earlier_rows + design.cases), reason, by_name)


def _are_shares(table: DiscreteTable, design: SampleDesign) -> bool:
    """Whether `read_weighted` made up the table's size."""
    if design.counts is None or table.weights is None:
        return False
    return table.is_distribution(np.asarray(design.counts)) and table.total_weight > table.rows + 1


def _with_row_effects(
    net: FittedNetwork,
    v: int,
    table: DiscreteTable,
    design: SampleDesign,
    before: FittedNetwork | None,
) -> NodeFit | None:
    """A node's fit, in which each row of a table is worth the Kish size of its own cases."""
    if not isinstance(fit := net._fit.nodes[v], TableFit):
        return fit
    counts = fit.counts.sum(axis=-1)
    effects = np.ones(counts.shape)
    if isinstance(design.survey, np.ndarray) and design.weights is not None:  # Dask's are not here.
        codes = table.codes[[*net._model.parents[v], v]]
        is_seen = codes.min(axis=0) >= 0
        rows = np.ravel_multi_index(tuple(codes[:, is_seen]), fit.counts.shape) // table.cards[v]
        sums, squares = (
            np.bincount(rows, design.weights[is_seen] ** k, counts.size) for k in (1, 2)
        )
        np.divide(squares, sums, effects.reshape(-1), where=sums > 0)
    if before and isinstance(old := before._fit.nodes[v], TableFit):
        place = tuple(map(slice, old.counts.shape[:-1]))
        share = old.counts.sum(axis=-1) / np.maximum(counts[place], 1e-300)
        effects[place] += share * (
            (1 if old.row_effects is None else old.row_effects) - effects[place]
        )
    return fit._replace(row_effects=np.asarray(effects.round(6).clip(1e-6)))
