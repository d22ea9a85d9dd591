"""The peers' ways of answering the questions that are put to a network."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyagrum

from priorly.reasoning import BayesNet

Evidence = dict[str, str]


def afresh(net: BayesNet) -> BayesNet:
    """With no plans remembered, so that a repeated question costs what a new one does."""
    net._model.engine._plans.clear()
    return net


def to_pyagrum(nodes: list[Any]) -> Any:
    """From CPTs, parents first."""
    net = pyagrum.BayesNet()
    for number, node in enumerate(nodes):  # Without a number, it searches for a free one.
        net.add(pyagrum.LabelizedVariable(node.name, "", list(node.states)), number)
        for parent in reversed(node.parents):
            net.addArc(parent, node.name)
        net.cpt(node.name).fillWith(node.table.ravel().tolist())
    return net


def engine_of(net: Any, threads: int = 1, kind: Any = pyagrum.LazyPropagation) -> Any:
    engine = kind(net)
    engine.setNumberOfThreads(threads)
    return engine


def posterior(engine: Any, target: str, evidence: Evidence) -> Any:
    engine.setTargets({target})
    engine.setEvidence(evidence)
    return engine.posterior(target).toarray()


def marginals(engine: Any, names: list[str], evidence: Evidence) -> Any:
    engine.setEvidence(evidence)
    engine.makeInference()
    return np.concatenate([engine.posterior(name).toarray() for name in names])


def ready_rows(frame: pd.DataFrame) -> list[dict[str, int]]:
    """Categoricals as the evidence that pyAgrum takes fastest."""
    codes = np.array([column.cat.codes for _, column in frame.items()]).T.tolist()
    names = frame.columns.tolist()
    return [{v: code for v, code in zip(names, own, strict=True) if code >= 0} for own in codes]


def row_scorer(engine: Any, target: str, has_blanks: bool) -> Callable[[dict[str, int]], Any]:
    engine.setTargets({target})
    # Updating in place lets it keep its junction tree, when the observed set stays the same.
    enter = engine.setEvidence if has_blanks else engine.updateEvidence

    def score(row: dict[str, int]) -> Any:
        enter(row)
        engine.makeInference()
        return engine.posterior(target).toarray()

    return score


def best_setting(net: BayesNet, evidence: Evidence, limit: int) -> tuple[float, Evidence | None]:
    """toulbar2's seconds and proven best setting, or None at its limit of seconds.

    It is given the tables already sliced on the evidence, and only its search is timed.
    """
    import pytoulbar2

    problem = pytoulbar2.CFN(resolution=7)
    free = [name for name in net.variables if name not in evidence]
    for name in free:
        problem.AddVariable(name, range(len(net.states(name))))
    for node in map(net.cpt, net.variables):
        family = (*node.parents, node.name)
        at = (net.states(v).index(evidence[v]) if v in evidence else slice(None) for v in family)
        if scope := [v for v in family if v not in evidence]:
            with np.errstate(divide="ignore"):
                problem.AddFunction(scope, (-np.log(node.table[*at])).ravel().tolist())
    output = os.dup(1)
    os.dup2(2, 1)  # It announces its time limit on the standard output, among our figures.
    started = time.perf_counter()
    found = problem.Solve(timeLimit=limit)
    seconds = time.perf_counter() - started
    os.dup2(output, 1)
    os.close(output)
    if problem.Limit is not None or found is None:
        return seconds, None
    return seconds, {v: net.states(v)[code] for v, code in zip(free, found[0], strict=True)}
