"""How a network was made from a table, so that the same can be done with part of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, Self

import pandas as pd

from ...datasets._base.errors import InputError, listed, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.labels import Codebook, one_or_many
from ...datasets.sample_design import SampleDesign
from ...datasets.whole_numbers import WholeNumbers
from ...reasoning import BayesNet
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.provenance import found_arcs
from ..networks.bootstrap import averaged_network
from ..networks.continuous_columns import graph_for_bins
from ..networks.graphs import Structure, as_graph
from ..networks.parameters import fit_network
from ..networks.priors import Prior
from ..networks.structure import learn_structure

Options = dict[str, Any]

_AVERAGING = {"n_resamples", "threshold"}
_SEARCHING = {*signature(learn_structure).parameters, *_AVERAGING}
_FITTING = set(signature(fit_network).parameters)
_CUTTING = {"bins", "binning", "target"}
_READING = {*_CUTTING, "categorical", "keep"}
_PRIOR = {"pseudocount", "equivalent_sample_size"}


@dataclass(frozen=True)
class Recipe:
    """`network` was fitted to all the rows. It gives each fold its variables and their states."""

    network: FittedNetwork
    search: Options | None  # None if the graph stays as it is
    fitting: Options
    is_flattered: bool  # The graph stays, though it was learned.

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        design: SampleDesign,
        structure: Structure | None,
        relearn: bool | None,
        options: Options,
        targets: list[Label],
    ) -> Self:
        for name in options.keys() - _SEARCHING - _FITTING:
            raise InputError(
                f"Neither learn_structure nor fit_network has an argument {shown(name)}."
            )
        graph = None if structure is None else as_graph(structure)
        search = _search_for(graph, relearn, options)
        fitting = {name: x for name, x in options.items() if name in _FITTING}
        for step in (fitting, search or {}):
            step["keep"] = [*one_or_many(step.get("keep", ())), *targets]
            if step.get("method") in ("tan", "naive") or step.get("binning") == "mdl":
                step.setdefault("target", targets[0] if len(targets) == 1 else None)
        if search is not None:
            fitting.pop("n_restarts", None)  # They are the search's, and not EM's.
        if isinstance(structure, BayesNet):
            fitting = _carried_by(structure, rows, fitting) | fitting
        if graph is None:
            assert search is not None
            if fitting.get("hidden"):
                raise InputError(
                    "A graph is learned from columns. With hidden variables, give one."
                )
            graph = _learned(rows, design, search, bool(fitting.get("continuous")))
        is_learned = bool(graph.graph.get("learned"))
        if is_learned or isinstance(structure, BayesNet):
            rows = _columns_of(rows, list(graph))
        given = structure if isinstance(structure, BayesNet) else graph
        network = fit_network(rows, given, **fitting, **design.arguments())
        # Cuts that are chosen to predict the target must not see the held-out rows.
        cutting = next((x for x in (fitting, search or {}) if x.get("binning") == "mdl"), {})
        fitting = {name: x for name, x in fitting.items() if name not in _READING}
        fitting |= {name: x for name, x in cutting.items() if name in _CUTTING}
        fitting["continuous"] = network.continuous or False
        return cls(network, search, fitting, is_learned and search is None)

    def fit(self, rows: pd.DataFrame, design: SampleDesign) -> FittedNetwork:
        edges = self.network.graph.edges
        if self.search is not None:
            search = self.search | {"keep": list(rows.columns)}
            edges = _learned(rows, design, search, bool(self.network.continuous)).edges
        graph = self._without_arcs()
        graph.add_edges_from(edges)
        return fit_network(rows, graph, **self.fitting, **design.arguments())

    def baseline(self, rows: pd.DataFrame, design: SampleDesign) -> FittedNetwork:
        """An expert's counts and a start are for tables that it lacks."""
        graph = self._without_arcs()
        graph.remove_nodes_from([name for name in graph if name not in rows.columns])
        wanted = (*_PRIOR, *_CUTTING, "continuous")
        fitting = {name: x for name, x in self.fitting.items() if name in wanted}
        if isinstance(fitting.get("pseudocount"), Mapping):
            del fitting["pseudocount"]
        return fit_network(rows, graph, **fitting, **design.arguments())

    def columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        return _columns_of(rows, self.network.variables)

    def _without_arcs(self) -> nx.DiGraph[Label]:
        model = self.network._model
        graph: nx.DiGraph[Label] = nx.empty_graph(model.names.labels, nx.DiGraph)
        for v in model.all_categories:
            states = model.states[v]
            graph.nodes[model.names.labels[v]].update(
                states=list(states.labels), categorical=not isinstance(states, WholeNumbers)
            )
        return graph


def _search_for(
    graph: nx.DiGraph[Label] | None, relearn: bool | None, options: Options
) -> Options | None:
    """The arguments with which each fold learns its graph, if it does."""
    marks = {} if graph is None else graph.graph
    asked = {name: x for name, x in options.items() if name in _SEARCHING}
    if asked.get("score") != "bdeu":
        asked.pop("equivalent_sample_size", None)  # It is the prior's.
    for_search_alone = sorted(asked.keys() - _FITTING)
    if relearn is None:
        is_as_found = graph is not None and found_arcs(graph) == frozenset(graph.edges)
        is_known = (is_as_found and marks.get("search")) or for_search_alone
        relearn = graph is None or bool(marks.get("learned") and is_known)
    if relearn:
        return {**(marks.get("search") or {}), **asked}
    if graph is None:
        raise InputError("With relearn=False, give the graph that is to stay as it is.")
    if for_search_alone:
        raise InputError(
            f"{listed(for_search_alone)} would steer a search, but the graph stays as it is. Leave "
            "out the graph, or give relearn=True."
        )
    return None


def _carried_by(net: BayesNet, rows: pd.DataFrame, fitting: Options) -> Options:
    """Its prior, unless another is asked for, and its variables that have no column."""
    found = net._model.names.locate(rows.columns)
    absent = [name for v, name in enumerate(net.variables) if v not in found]
    carried: Options = {"hidden": {x: net.states(x) for x in absent if x not in net.continuous}}
    if isinstance(net, FittedNetwork) and not _PRIOR & fitting.keys():
        carried |= vars(Prior.of(net))
    return carried


def _learned(
    rows: pd.DataFrame, design: SampleDesign, search: Options, keeps_numbers: bool
) -> nx.DiGraph[Label]:
    """As in `fit_network`, a default graph that is too wide in bins gives way to a sparser one."""
    if _AVERAGING & search.keys():
        return averaged_network(rows, **search, **design.arguments())
    learn = partial(learn_structure, rows, **search, **design.arguments())
    usual = {"method": "order_search", "score": None, "bins": None, "binning": "quantile"}
    is_usual = all(search.get(name, x) == x for name, x in usual.items())
    return graph_for_bins(learn) if is_usual and not keeps_numbers else learn()


def _columns_of(rows: pd.DataFrame, variables: list[Label]) -> pd.DataFrame:
    """Those that it has, under the variables' spelling."""
    names = Codebook(variables, "variable")
    found = names.locate(rows.columns)
    if not found:
        raise InputError(
            f"No column is a variable of the network. The variables are {listed(variables)}."
        )
    return rows.iloc[:, list(found.values())].set_axis(names.index()[list(found)], axis=1)
