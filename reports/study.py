"""From a table to a network with its arcs' strengths: what `priorly learn` and its report share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import signature
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..datasets._base.errors import (
    ColumnsLeftOut,
    InputError,
    listed,
    recorded_warnings,
    require_count,
    shown,
    warn,
)
from ..datasets._base.lazy_imports import nx
from ..datasets._base.types import Label
from ..datasets.labels import Codebook, column_names, one_or_many
from ..datasets.sample_design import ARGUMENTS, SampleDesign
from ..learning import FittedNetwork, fit_network, learn_structure
from ..learning.networks.bootstrap import averaged_network, edge_confidence
from ..learning.networks.continuous_columns import graph_for_bins, named_in
from ..learning.networks.edge_tables import FIRM
from ..learning.networks.graphs import as_graph
from ..reasoning import BayesNet
from ..reasoning.bayes.provenance import Provenance

if TYPE_CHECKING:
    from ..learning import NetworkCheck

_READING = {"bins", "binning", "categorical", "keep", "target"}
_FITTING = {"continuous", "pseudocount"}
# By the most work, as rows times pairs of columns: the default resamples and folds.
_EFFORTS = {5e5: (200, 10), 1e6: (100, 10), 3e6: (50, 5), float("inf"): (20, 3)}
_WORK_WITH_GROUPS = 4  # Each resample's arcs are also tested against their design effects.


@dataclass(frozen=True)
class Study:
    """A network, and how it was made from a table."""

    net: FittedNetwork
    rows: Any  # the columns that are variables
    design: SampleDesign
    columns: dict[Label, str]  # each of the table's, with its use if it is no variable
    target: Label
    is_given: bool
    confidence: pd.DataFrame | None  # from `edge_confidence`
    n_resamples: int
    consensus: nx.DiGraph[Label] | None  # the average of those resamples
    is_averaged: bool
    seed: int
    notices: tuple[str, ...]

    @cached_property
    def check(self) -> NetworkCheck:
        from ..learning import check_network  # It is slow to import, and only a report needs it.

        sampling = self.design.arguments()
        return check_network(self.net, self.rows, random_state=self.seed, **sampling)


def usual_effort(rows: Any, design: SampleDesign) -> tuple[int, int]:
    """Resamples and folds. They go by the size and not the clock, so that a run can be repeated."""
    work = max(len(rows), 2000) * math.comb(len(rows.columns), 2)
    work *= 1 if design.groups is None else _WORK_WITH_GROUPS
    return next(effort for most, effort in _EFFORTS.items() if work <= most)


def run_study(
    frame: Any,
    graph: Any,
    *,
    averaged: bool,
    n_resamples: int | None,
    drop: Iterable[Label],
    seed: int,
    **options: Any,
) -> Study:
    """The arguments are `study_report`'s."""
    _check(graph, averaged, n_resamples, options)
    by_row = {name: options.pop(name, None) for name in ARGUMENTS}
    fitting = {name: options.pop(name, None) for name in _FITTING}
    target = options.get("target")
    options["keep"] = kept = [
        *one_or_many(options.get("keep", ())),
        *named_in(fitting["continuous"]),
    ]
    needed = [*kept, *[target] * (target is not None)]
    with recorded_warnings() as notices:
        dag = None if graph is None else as_graph(graph)
        graph = graph if isinstance(graph, BayesNet) else dag  # A network brings its bins too.
        rows, design = SampleDesign.read(frame, **by_row, variables=[*needed, *(dag or ())])
        uses = _uses(frame, rows, by_row) | _unwanted(rows, dag, one_or_many(drop), needed)
        rows = rows.drop(columns=[name for name in rows.columns if name in uses])
        sampling = design.arguments()
        search: dict[str, Any] = options | {"random_state": seed}
        if fitting["continuous"] and isinstance(options.get("bins"), Mapping):
            del search["bins"]  # They would have every other number scored in bins too.
        if dag is None:
            learn = partial(learn_structure, rows, **search, **sampling)
            is_usual = search.keys().isdisjoint({"method", "score", "bins", "binning"})
            dag = graph_for_bins(learn) if is_usual and not fitting["continuous"] else learn()
            rows, search = rows[list(dag)], dag.graph["search"]
        else:
            search["keep"] = list(rows.columns)
        if n_resamples is None:
            n_resamples = usual_effort(rows, design)[0]
        confidence = consensus = None
        if n_resamples:
            confidence = edge_confidence(rows, n_resamples, **search, **sampling)
            consensus = averaged_network(
                rows, n_resamples, confidence=confidence, **search, **sampling
            )
        structure = graph if graph is not None else consensus if averaged else dag
        reading = {name: options[name] for name in _READING & options.keys()}
        if graph is None:  # A learned graph carries its bins, unless its search went without.
            reading = {"bins": reading["bins"]} if "bins" in reading.keys() - search.keys() else {}
        net = fit_network(rows, structure, **fitting, **reading, **sampling, random_state=seed)
    if net._fit.is_of_shares and not averaged:  # Their resamples would be of a made-up size.
        confidence, consensus, n_resamples = None, None, 0
    if confidence is not None:
        net._with_provenance(
            _resampled(net.graph, net._model.provenance, confidence, graph is None)
        )
    variables = net._model.names
    columns = {name: uses.get(name, "left out" * (name not in variables)) for name in frame.columns}
    return Study(
        net=net,
        rows=rows,
        design=design,
        columns=columns,
        target=None if target is None else variables.labels[variables.code(target)],
        is_given=graph is not None,
        confidence=confidence,
        n_resamples=n_resamples,
        consensus=consensus,
        is_averaged=averaged,
        seed=seed,
        notices=tuple(dict.fromkeys(map(str, notices))),
    )


def _check(graph: Any, averaged: bool, n_resamples: int | None, options: dict[str, Any]) -> None:
    if "random_state" in options:
        raise InputError("A report's random choices all come from its seed. Give that.")
    if n_resamples is not None:
        require_count("The number of resamples", n_resamples, least=int(averaged))
    for name in options.keys() - signature(learn_structure).parameters.keys() - _FITTING:
        raise InputError(f"Neither a study nor learn_structure has an argument {shown(name)}.")
    searching = sorted(options.keys() - _READING - _FITTING - set(ARGUMENTS))
    if graph is not None and (searching := [*searching, *["averaged"] * averaged]):
        raise InputError(
            f"The graph is given, so there is no search for {listed(searching)} to steer. Leave "
            "out one or the other."
        )


def _uses(frame: Any, rows: Any, by_row: Mapping[str, Any]) -> dict[Label, str]:
    """Of the columns that hold weights or groups."""
    taken = Codebook(name for name in frame.columns if name not in rows.columns)
    names = (x if pd.api.types.is_scalar(x) else getattr(x, "name", None) for x in by_row.values())
    roles = zip(names, ("counts", "survey weights", "groups"), strict=True)
    return {taken.labels[v]: role for name, role in roles if (v := taken.find(name)) >= 0}


def _unwanted(
    rows: Any, graph: nx.DiGraph[Label] | None, drop: list[Label], needed: list[Label]
) -> dict[Label, str]:
    """The columns to leave out, and why. It refuses a name that is no column."""
    names = column_names(rows)
    unwanted = {names.code(name): "left out, as asked" for name in drop}
    if graph is not None:
        nodes = set(map(names.code, graph))
        if both := [names.labels[v] for v in nodes & unwanted.keys()]:
            raise InputError(f"The graph has {listed(both)}, which cannot be dropped.")
        others = [v for v in range(len(names)) if v not in nodes and v not in unwanted]
        unwanted |= dict.fromkeys(others, "left out: not in the graph")
    for name in needed:
        if (v := names.code(name)) in unwanted:
            raise InputError(f"{shown(name)} is asked for, but is {unwanted[v]}.")
    if graph is not None and others:
        left = listed([names.labels[v] for v in others])
        warn(f"Left out of the network, since the graph lacks them: {left}.", ColumnsLeftOut)
    return {names.labels[v]: why for v, why in unwanted.items()}


def _resampled(
    graph: nx.DiGraph[Label], marks: Provenance, confidence: pd.DataFrame, is_searched: bool
) -> Provenance:
    """With strengths. A learned arc that the resamples often turn is undecided too."""
    support = support_for(graph, confidence)
    turned = [
        arc
        for arc, (_, direction) in support.items()
        if is_searched and direction < FIRM and arc not in marks.undecided
    ]
    return replace(
        marks,
        strengths={arc: strength for arc, (strength, _) in support.items()},
        undecided=(*marks.undecided, *turned),
        doubtful=(*marks.doubtful, *turned),
    )


def support_for(
    graph: nx.DiGraph[Label], confidence: pd.DataFrame
) -> dict[tuple[Label, Label], tuple[float, float]]:
    """Each arc's strength, and the share of that which points its way."""
    names, votes = Codebook(graph, "variable"), {}
    for parent, child, strength, direction in confidence.itertuples(index=False):
        a, b = (names.labels[names.code(x)] for x in (parent, child))
        votes[a, b], votes[b, a] = (strength, direction), (strength, 1 - direction)
    return {arc: votes.get(arc, (0.0, float("nan"))) for arc in graph.edges}
