"""Fitted tables, structure scores and a network classifier beside pgmpy's."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ...datasets.intervals import state_codebook
from ...datasets.labels import Codebook
from ...learning import FittedNetwork, fit_network, structure_score
from ...learning.networks.priors import Prior
from ...learning.validation.marginals import LEAST_EFFECT, NetworkShares, shift_of
from ...reasoning import BayesNet
from .columns import raw_columns
from .fitted_learner import FittedLearner
from .pgmpy_peer import Peer, models, parameter_estimator, scores
from .results import Comparison, state_cases, worst_entry

_PEER = "pgmpy"
_MOST_ROWS = 20_000
_CASES = 10
_PRIORS: dict[str, Any] = {
    "maximum likelihood": {"pseudocount": 0},
    "Laplace": {"pseudocount": 1},
    "BDeu": {"equivalent_sample_size": 10},
}
_SCORES: dict[Any, Any] = {"bic": scores.BIC, "bdeu": scores.BDeu, "k2": scores.K2}
_STANDARD_ERRORS = 4  # by which a share may be off, beyond what `check_network` would let pass


def coded_rows(net: BayesNet, frame: pd.DataFrame) -> pd.DataFrame:
    """A column of states' places for each variable, named by its place. Blanks are -1."""
    columns = {f"v{v}": np.full(len(frame), -1) for v in range(len(net.variables))}
    for v, position in Codebook(net.variables, "variable").locate(frame.columns).items():
        states = state_codebook(net.states(net.variables[v]), "")
        columns[f"v{v}"] = states.encode(frame.iloc[:, position])
    return pd.DataFrame(columns)


def findings_in(net: BayesNet, coded: pd.DataFrame) -> list[dict[Any, Any]]:
    """The observed states in each of the `coded_rows`, under the network's names."""
    states = net.all_states.items()
    return [
        {
            name: labels[code]
            for (name, labels), code in zip(states, codes, strict=True)
            if code >= 0
        }
        for codes in coded.to_numpy().tolist()
    ]


def marginals_by_variable(net: BayesNet, findings: Any = None) -> dict[Any, Any]:
    sizes = [len(states) for states in net.all_states.values()]
    parts = np.split(net.marginals(findings).to_numpy(), np.cumsum(sizes)[:-1])
    return dict(zip(net.variables, parts, strict=True))


def check_shares(net: FittedNetwork) -> Iterator[Comparison]:
    """Each variable's distribution in the network, beside that in the rows it was fitted to.

    They part if the tables are mostly a poor prior, or if the graph lacks a strong dependence.
    """
    if isinstance(Prior.of(net).pseudocount, Mapping) or not net._fit.is_whole:
        # An expert's prior is meant to move them, and so is an intervention.
        return
    shares = NetworkShares(net, np.random.default_rng(0))
    for v, name in enumerate(net.variables):
        counts = net.counts(name).to_numpy().sum(axis=0)
        if rows := counts.sum():
            ours, theirs = shares.marginal(v), counts / rows
            allowed = shift_of(theirs, ours, LEAST_EFFECT + _STANDARD_ERRORS / math.sqrt(rows))
            cases = state_cases(name, net.states(name), {})
            yield worst_entry("share of the rows", cases, "the rows", ours, theirs, allowed)


def check_fitting(net: BayesNet, coded: pd.DataFrame) -> Iterator[Comparison]:
    """Fits and scores the network's graph anew, on the complete rows."""
    coded = coded[(coded >= 0).all(axis=1)][:_MOST_ROWS]
    if coded.empty:
        return
    graph, states = _numbered(net)
    rows = coded.astype({name: pd.CategoricalDtype(codes) for name, codes in states.items()})
    for title, prior in _PRIORS.items():
        ours = fit_network(rows, graph, **prior)
        theirs = _fit_with_pgmpy(graph, states, coded, **prior)
        yield from _tables(f"fitted table, {title}", ours, net, theirs)
    for title, peer in _SCORES.items():
        scorer = peer(coded, state_names=states)
        reference = sum(scorer.local_score(v, tuple(graph.predecessors(v))) for v in graph)
        if title == "k2":
            reference -= sum(_k2_constant(coded, states, v, list(graph.pred[v])) for v in graph)
        if title == "bdeu" and any(coded[v].nunique() < len(states[v]) for v in graph):
            continue  # pgmpy's drops a term for a state that no row has.
        figures = structure_score(rows, graph, title) / len(rows), reference / len(rows)
        yield Comparison("structure score", f"{title}, for each row", _PEER, *figures)


def _k2_constant(coded: pd.DataFrame, states: dict[str, Any], child: str, parents: Any) -> float:
    """What pgmpy's K2 score adds for the parent settings that never occur."""
    seen = len(coded[parents].drop_duplicates()) if parents else 1
    return (math.prod(len(states[p]) for p in parents) - seen) * math.lgamma(len(states[child]))


def _numbered(net: BayesNet) -> tuple[Any, dict[str, Any]]:
    """The graph and the states, under the names of `coded_rows`."""
    names = {name: f"v{v}" for v, name in enumerate(net.variables)}
    graph: nx.DiGraph[Any] = nx.empty_graph(names.values(), nx.DiGraph)
    graph.add_edges_from((names[p], names[child]) for child in names for p in net.parents(child))
    return graph, {key: list(range(len(net.states(name)))) for name, key in names.items()}


def _fit_with_pgmpy(
    graph: Any,
    states: dict[str, Any],
    coded: pd.DataFrame,
    pseudocount: Any = 0,
    equivalent_sample_size: float = 0,
) -> Any:
    bayesian = parameter_estimator.DiscreteBayesianEstimator
    model = models.DiscreteBayesianNetwork()
    model.add_nodes_from(graph)
    model.add_edges_from(list(graph.edges))
    if equivalent_sample_size:
        estimator = bayesian(states, "BDeu", equivalent_sample_size)
    elif pseudocount:
        estimator = bayesian(states, "dirichlet", pseudo_counts=pseudocount)
    else:
        estimator = parameter_estimator.DiscreteMLE(states)
    return {table.variable: table for table in estimator.fit(model, coded).parameters_}


def _tables(check: str, ours: BayesNet, named: BayesNet, theirs: Any) -> Iterator[Comparison]:
    """`ours` has the variables of `named` in the same order, under either's names."""
    for v, name in enumerate(ours.variables):
        family = [f"v{ours.variables.index(member)}" for member in (*ours.parents(name), name)]
        table = theirs[f"v{v}"]
        reference = table.values.transpose(list(map(table.variables.index, family)))
        yield worst_entry(check, str(named.variables[v]), _PEER, ours.table(name), reference)


def _refitted_tables(net: BayesNet, coded: pd.DataFrame, pseudocount: Any) -> Iterator[Comparison]:
    """pgmpy cannot fit our default prior, so it is given that, and counts the rows itself."""
    check, (graph, states) = "network classifier table", _numbered(net)
    if pseudocount is None or isinstance(pseudocount, Mapping):
        if not isinstance(net, FittedNetwork):  # A model file of version 1 has no prior.
            return
        check, pseudocount = f"{check}, given our prior", {}
        for key, name in zip(states, net.variables, strict=True):
            parents = list(graph.predecessors(key))
            shape = [len(states[member]) for member in (*parents, key)]
            prior = net.pseudocounts(name).to_numpy().reshape(shape)
            # pgmpy has a row for each state, and sorts the parents.
            prior = prior.transpose([len(parents), *map(parents.index, sorted(parents))])
            pseudocount[key] = prior.reshape(len(prior), -1)
    yield from _tables(check, net, net, _fit_with_pgmpy(graph, states, coded, pseudocount))


def check_network_classifier(case: FittedLearner) -> Iterator[Comparison]:
    model, net = case.model, case.model.network_
    target, rows, peer = net.variables[-1], case.sample(_CASES), Peer(net, None)
    X = pd.concat(raw_columns(model, case.X), axis=1).set_axis(model.schema_.names.index(), axis=1)
    coded, last = coded_rows(net, X), f"v{len(net.variables) - 1}"
    findings = findings_in(net, coded.iloc[rows].assign(**{last: -1}))
    coded[last] = case.target
    if (coded >= 0).all(axis=None):
        yield from _refitted_tables(net, coded, model.pseudocount)
    reference = np.array([peer.posterior([target], evidence) for evidence in findings])
    if len(answered := np.flatnonzero(np.isfinite(reference).all(axis=1))):
        ours = model.predict_proba(case.X.iloc[rows])[answered]
        check = "network classifier posterior"
        yield case.worst(check, ours, reference[answered], rows[answered], peer=_PEER)
