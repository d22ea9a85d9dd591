"""The bootstrap of a graph: how often each edge is learned from resampled rows, and their average.

It costs a search for each resample. See Friedman, Goldszmidt and Wyner, Data Analysis with Bayesian
Networks: A Bootstrap Approach, 1999, and Scutari and Nagarajan, Identifying Significant Edges in
Graphical Models of Molecular Networks, 2013.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, checked_share, require_count
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label, TableLike
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from .edge_tables import FIRM, edge_graph
from .graphs import oriented, shares_of
from .resampling import resampled_graphs
from .samples import Sample
from .structure import StructureSearch, learned_graph, prepared


def edge_confidence(
    frame: TableLike, n_resamples: int = 100, *, random_state: Seed = 0, **options: object
) -> pd.DataFrame:
    """How often each edge is learned from rows drawn with replacement (the bootstrap).

    Parameters
    ----------
    frame : DataFrame or array
        The rows. Any bins are cut once, before resampling.
    n_resamples : int, default 100
        The number of graphs to learn.
    random_state : int, Generator or None, default 0
        For the resampling and the searches.
    **options
        Any other arguments of `learn_structure`. Here `n_restarts` is by default one for each
        column, or 10 for hill climbing. With `groups`, whole groups are drawn. Otherwise, with
        `sample_weight` the cases that the rows count as are drawn, and with `survey_weight` the
        rows, each with its weight.

    Returns
    -------
    pandas.DataFrame
        A row for each pair that was ever joined, strongest first, with its `parent` and `child`.
        `strength` is the share of graphs that join the pair. `direction` is the share of those
        that point this way, where one that could point either way counts half. Any of its rows
        serve as a graph, in which an arc whose `direction` is under 0.9 is undecided.

    Raises
    ------
    InputError
        If an option is unknown, or `learn_structure` would refuse it.

    References
    ----------
    Friedman, Goldszmidt and Wyner, Data Analysis with Bayesian Networks: A Bootstrap Approach,
    1999.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import edge_confidence
    >>> rows = pd.DataFrame({"a": list("xy") * 20, "b": list("uv") * 20})
    >>> edge_confidence(rows, 10)
      parent child  strength  direction
    0      a     b       1.0        0.5
    """
    require_count("n_resamples", n_resamples, least=1)
    search, sample, _ = prepared(frame, options, random_state)
    return _confidence(search, sample, n_resamples, random_state)


def averaged_network(
    frame: TableLike,
    n_resamples: int = 100,
    threshold: float | None = None,
    *,
    confidence: pd.DataFrame | None = None,
    random_state: Seed = 0,
    **options: object,
) -> nx.DiGraph[Label]:
    """The graph of the edges that are learned again and again from resampled rows.

    Parameters
    ----------
    frame : DataFrame or array
        The rows.
    n_resamples : int, default 100
        The number of graphs to learn.
    threshold : float, optional
        An edge is kept if its strength is above this, or is 1. By default it is Scutari and
        Nagarajan's estimate, which keeps the edges that most of the graphs have. Resampling favours
        false edges, so by default one under 0.9 must also be in the graph of the rows themselves.
        The undecided arcs point as in that graph.
    confidence : DataFrame, optional
        The result of `edge_confidence` for the same rows and options, in place of a new bootstrap.
    random_state : int, Generator or None, default 0
        For the resampling and the searches.
    **options
        Any other arguments of `learn_structure`, as in `edge_confidence`.

    Returns
    -------
    networkx.DiGraph
        A graph like `learn_structure`'s, which has no cycle and obeys the constraints. Each edge
        has its `strength`. It is `undecided` unless a constraint directs it, or its `direction` is
        at least 0.9 and `learn_structure` decides it too. Stronger arcs are placed first. One that
        would close a cycle or pass `max_parents` is turned and left undecided, or else left out.
        Its `graph` also has the "threshold", "n_resamples", and the table of `edge_confidence` as
        "confidence".

    Raises
    ------
    InputError
        If an option is unknown, or `learn_structure` would refuse it; if the threshold is not from
        0 to 1; or if `confidence` lacks a strength or a direction.

    References
    ----------
    Scutari and Nagarajan, Identifying Significant Edges in Graphical Models of Molecular Networks,
    2013.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import averaged_network
    >>> graph = averaged_network(load_table("exam_marks"), 20)
    >>> sorted(graph.edges(data="strength"))
    [('Mood', 'Marks', 1.0), ('Studied', 'Marks', 1.0)]
    """
    require_count("n_resamples", n_resamples, least=1)
    given = None if threshold is None else checked_share("threshold", threshold)
    search, sample, settings = prepared(frame, options, random_state)
    counted = {"n_resamples": n_resamples} if confidence is None else {}
    if confidence is None:
        confidence = _confidence(search, sample, n_resamples, random_state)
    votes = edge_graph(confidence, "confidence")
    if any(not marks.keys() >= {"strength", "direction"} for *_, marks in votes.edges(data=True)):
        raise InputError("confidence needs a strength and a direction, from 0 to 1, in each row.")
    table = sample.table
    strengths, directions = shares_of(votes, table.names)
    least = _inclusion_threshold(strengths) if given is None else given
    skeleton = (strengths > least) | (strengths == 1)
    single = search.run(table, generator(random_state, "random_state"))
    single = search.pruned(single, table, sample.effects)
    if given is None:  # Repeated rows make a resample's chance patterns look real.
        skeleton &= single | single.T | (strengths >= FIRM)
    constraints = search.constraints(table)
    firm = search.directions(single, table, sample.effects).firm
    averaged = oriented(skeleton, strengths, directions, table.names, constraints, single, firm)
    settings |= {"n_resamples": n_resamples, "threshold": threshold}
    averaged.graph.update(counted, threshold=least, confidence=confidence)
    return learned_graph(averaged, sample, settings)


def _inclusion_threshold(strengths: Floats) -> float:
    """The ideal strengths are 0 for a share t of the pairs, and 1 for the rest.

    The t whose distribution is nearest in L1 to that of the strengths, F, is the median of F over
    [0, 1], which is F(1/2). The threshold is that quantile.
    """
    return float(strengths[strengths <= 0.5].max())


def _confidence(
    search: StructureSearch, sample: Sample, n_resamples: int, random_state: Seed
) -> pd.DataFrame:
    table, constraints = sample.table, search.constraints(sample.table)
    if search.n_restarts is None:
        restarts = 10 if search.method == "hill_climbing" else len(table.names)
        search = replace(search, n_restarts=restarts)
    seeds = generator(random_state, "random_state").integers(2**62, size=n_resamples).tolist()
    draw = partial(sample.design.resample, table.weights)
    votes = np.zeros(constraints.allowed.shape)
    for seed, edges in zip(seeds, resampled_graphs(table, search, draw, seeds), strict=True):
        if sample.effects:
            resample = table.reweighted(draw(np.random.default_rng(seed)))
            edges = search.pruned(edges, resample, sample.effects)
        firm = search.compelled(edges, constraints)
        votes += firm + ((edges | edges.T) & ~(firm | firm.T)) / 2
    parents, children = np.nonzero((votes > votes.T) | np.triu((votes == votes.T) & (votes > 0)))
    joined, names = (votes + votes.T)[parents, children], table.names.index()
    result = pd.DataFrame({"parent": names[parents], "child": names[children]})
    result["strength"] = joined / n_resamples
    result["direction"] = votes[parents, children] / joined
    return result.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
