"""Structure learning: the public calls, and the choice among the searches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from ...datasets._base.errors import InputError, TooLarge, require_choice, require_count, shown
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label, TableLike
from ...datasets.frames import as_pandas, is_dask
from ...datasets.labels import one_or_many
from ...datasets.sample_design import ARGUMENTS, ByRow, SampleDesign
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Flags
from .chow_liu import chow_liu, naive_bayes, tree_augmented
from .counts import MOST_CELLS
from .cpdag import compelled
from .design_effects import DesignEffects
from .directions import mark_learned
from .discrete_table import DiscreteTable, TableEncoder
from .discretisation import Bins
from .graphs import Constraints, Edges, Structure, as_graph, as_matrix, as_pairs
from .hill_climbing import hill_climbing
from .independence import IndependenceTest
from .mixed_score import MixedScore
from .near_ties import Directions, firm_directions
from .order_search import order_search, usual_restarts
from .pc import pc_stable
from .samples import Sample
from .scores import SCORES, DiscreteScore, FamilyScore
from .states import graph_with_states, known_states
from .structural_em import ROUNDS, structural_em

_FIXED_SHAPES = ("chow_liu", "tan", "naive")
_METHODS = ("order_search", "hill_climbing", "pc", *_FIXED_SHAPES)
_MOST_COLUMNS = 1000
_CLIMBING_RESTARTS = 100
_ROWS_FOR_RESTARTS = 50_000


@dataclass
class StructureSearch:
    """The arguments of `learn_structure` that choose the graph."""

    method: str = "order_search"
    score: str | None = None
    equivalent_sample_size: float = 10.0
    tabu: int = 10
    n_restarts: int | None = None
    test: str = "g"
    significance: float = 0.01
    target: Label = None
    required: Edges = ()
    forbidden: Edges = ()
    tiers: Sequence[Iterable[Label]] = ()
    max_parents: int | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, _METHODS)
        if self.score is not None:
            require_choice("score", self.score, SCORES)
        require_count("tabu", self.tabu, least=0)
        if self.n_restarts is not None:
            require_count("n_restarts", self.n_restarts, least=0)

    def require_narrow(self, columns: int) -> None:
        if columns > _MOST_COLUMNS and self.method != "naive":
            raise TooLarge(
                f"A search takes at most {_MOST_COLUMNS:,} columns, not {columns:,}. "
                "Choose some, or use 'naive'."
            )

    def constraints(self, table: DiscreteTable) -> Constraints:
        return Constraints.of(
            table.names, self.required, self.forbidden, self.tiers, self.max_parents
        )

    def run(self, table: DiscreteTable, random: np.random.Generator) -> Flags:
        self.require_narrow(len(table.names))
        constraints = self.constraints(table)
        target = None if self.target is None else table.names.code(self.target)
        if self.method in ("order_search", "hill_climbing"):
            return self._maximise(table, constraints, random)
        if self.method == "pc":
            return pc_stable(IndependenceTest(table, self.test, self.significance), constraints)
        if self.method == "chow_liu":
            return chow_liu(family_score(table, "log_likelihood"), constraints, root=target or 0)
        if target is None:
            raise InputError(f"The method {shown(self.method)} needs a target.")
        if self.method == "tan":
            return tree_augmented(family_score(table, "log_likelihood"), constraints, target)
        return naive_bayes(constraints, target)

    def pruned(self, edges: Flags, table: DiscreteTable, effects: DesignEffects | None) -> Flags:
        """Without the edges that seem to pay only because the rows of a group are alike."""
        if self.method in _FIXED_SHAPES or effects is None or not effects.is_uneven(edges):
            return edges
        score = family_score(table, self.score, self.equivalent_sample_size)
        required = self.constraints(table).required
        return effects.pruned(edges, required, score, family_score(table, "log_likelihood"))

    def compelled(self, edges: Flags, constraints: Constraints) -> Flags:
        """A tree's method never looks for colliders, so only the constraints direct its edges."""
        if self.method in _FIXED_SHAPES:
            return edges & ~constraints.either_way.T
        return compelled(edges, constraints.either_way)

    def directions(
        self, edges: Flags, table: DiscreteTable, effects: DesignEffects | None
    ) -> Directions:
        constraints = self.constraints(table)
        if self.method in _FIXED_SHAPES:
            return Directions(self.compelled(edges, constraints), edges)
        score = family_score(table, self.score, self.equivalent_sample_size)
        effect = effects.of_pair if effects else lambda a, b: 1.0
        return firm_directions(edges, score, constraints, effect)

    def marked(
        self, edges: Flags, table: DiscreteTable, effects: DesignEffects | None
    ) -> nx.DiGraph[Label]:
        """The graph, with the arcs that may point either way marked undecided."""
        graph: nx.DiGraph[Label] = nx.DiGraph(as_pairs(edges, table.names))
        mark_learned(graph, table.names, edges, *self.directions(edges, table, effects))
        return graph

    def _maximise(
        self, table: DiscreteTable, constraints: Constraints, random: np.random.Generator
    ) -> Flags:
        """Categories with blanks get a first search as a start, and then structural EM."""
        size, start, rounds = len(table.names), constraints.required, ROUNDS
        is_climb = self.method == "hill_climbing"
        method: Callable[..., Flags] = order_search
        if is_climb:
            method = partial(hill_climbing, tabu=self.tabu)
        elif len(table.numbers) == size:  # The scores of numbers have fewer local maxima.
            method = partial(order_search, patience=1)
        usual = _CLIMBING_RESTARTS if is_climb else usual_restarts(size)
        restarts = usual if self.n_restarts is None else self.n_restarts

        def search(score: FamilyScore, start: Flags, restarts: int) -> Flags:
            options: dict[str, Any] = {"restarts": restarts, "stop_early": self.n_restarts is None}
            if self.score is None and isinstance(score, DiscreteScore) and not is_climb:
                options["last_score"] = score.with_sparse_prior()
            return method(score, constraints, start, random=random, **options)

        def search_on(filled: DiscreteTable, start: Flags) -> Flags:
            rescored = family_score(filled, self.score, self.equivalent_sample_size)
            return search(rescored, start, -(-restarts // ROUNDS))

        score = family_score(table, self.score, self.equivalent_sample_size)
        if start.any():
            _graph_score(score, table, start)  # It refuses a table that is too large.
        needs_filling = not table.numbers and table.codes.min() < 0
        # A category's family costs a pass over the rows, so the restarts are taken on a sample.
        if not is_climb and len(table.numbers) < size and table.rows > 2 * _ROWS_FOR_RESTARTS:
            rows = np.sort(random.choice(table.rows, _ROWS_FOR_RESTARTS, replace=False))
            start = self._maximise(table.take(rows).without_constant_numbers(), constraints, random)
            restarts, rounds = 0, 1
        elif needs_filling:
            start = search(score, start, 0)
        if needs_filling and isinstance(score, DiscreteScore):
            return structural_em(
                table, start, constraints.required, score, search_on, rounds, random
            )
        return search(score, start, restarts)


def family_score(
    table: DiscreteTable, score: str | None, equivalent_sample_size: float = 1
) -> FamilyScore:
    if (key := (score, equivalent_sample_size)) not in table.scores:
        table.scores[key] = (
            MixedScore(table, score or "ebic")
            if table.numbers
            else DiscreteScore(table, score or "bic", equivalent_sample_size)
        )
    kept: FamilyScore = table.scores[key]
    return kept


def prepared(
    frame: Any, options: Mapping[str, Any], random_state: Seed
) -> tuple[StructureSearch, Sample, dict[str, Any]]:
    """For the options of `learn_structure`. The dict has those that would repeat it on other rows.

    A column that the constraints name is used even if it looks like an id.
    """
    given: dict[str, Any] = {
        x: list(y) if isinstance(y, Iterator) else y for x, y in options.items()
    }
    by_row = {name: given.pop(name, None) for name in ARGUMENTS}
    settings = given | ({"random_state": random_state} if isinstance(random_state, int) else {})
    keep = one_or_many(given.pop("keep", ()))
    reading = {x: given.pop(x) for x in ("bins", "binning", "categorical") if x in given}
    for name in given.keys() - {field.name for field in fields(StructureSearch)}:
        raise InputError(f"learn_structure has no argument {shown(name)}.")
    search = StructureSearch(**given)
    encoder = TableEncoder(target=search.target, **reading)
    in_tiers = [name for tier in search.tiers for name in one_or_many(tier)]
    kept = [*keep, *as_graph(search.required, "required"), *in_tiers, *encoder.named()]
    rows, design = SampleDesign.read(frame, **by_row, variables=kept)
    if is_dask(rows):
        from .dask_rows import collect_with_design

        rows, design = collect_with_design(rows, design, kept, random_state)
    return search, Sample.read(rows, design, encoder, kept, {}, search.score), settings


def learned_graph(
    marked: nx.DiGraph[Label], sample: Sample, settings: Mapping[str, Any]
) -> nx.DiGraph[Label]:
    """With the columns' states and in their order, and with what it was learned from."""
    graph = graph_with_states(sample.table, marked, sample.columns)
    graph.graph.update(search=settings, effective_rows=sample.table.total_weight)
    return graph


def learn_structure(
    frame: TableLike,
    method: str = "order_search",
    *,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    score: str | None = None,
    equivalent_sample_size: float = 10.0,
    tabu: int = 10,
    n_restarts: int | None = None,
    test: str = "g",
    significance: float = 0.01,
    target: Label = None,
    required: Edges = (),
    forbidden: Edges = (),
    tiers: Sequence[Iterable[Label]] = (),
    max_parents: int | None = None,
    bins: Bins = None,
    binning: str = "quantile",
    categorical: Iterable[Label] = (),
    keep: Iterable[Label] = (),
    random_state: Seed = 0,
) -> nx.DiGraph[Label]:
    """Learn which columns of a raw table depend on which.

    The order of the columns makes no difference. Edges show dependence, and need not be causes.

    Parameters
    ----------
    frame : DataFrame or array
        The rows, which may have blanks. The states of text and booleans are their sorted values,
        and those of a categorical are its categories, used or not. Up to 20 whole numbers are
        states as they stand. Other numbers, dates and durations are scored as numbers. A column
        that is id-like or all blank is left out, with a warning.
    method : str, default "order_search"
        "order_search" seeks the graph with the highest `score` among orders of the columns, as BOSS
        and FLOP do, and "hill_climbing" by changing an edge at a time. "pc" gives a graph that
        agrees with tests of independence given up to five other columns (PC-stable). "chow_liu"
        gives the likeliest tree. "tan" and "naive" give naive Bayes for `target`, with and without
        a tree among the other columns.
    sample_weight : array-like or label, optional
        The number of cases that each row stands for. Weights whose mean is under 1 are shares, and
        are read as in `fit_network`. This and the next two each take a value for each row, a
        Series, which is matched by its index, or a column's name. That column is then no variable.
    survey_weight : array-like or label, optional
        How much of the population each row stands for, in any unit. The rows then count as Kish's
        effective size, ``sum(w) ** 2 / sum(w ** 2)``. It cannot be given with `sample_weight`.
    groups : array-like or label, optional
        The person, clinic or household of each row. Rows count as fewer by the design effect that
        is common to the pairs of columns. An edge whose pair has a greater one must pay by that.
    score : {"bic", "ebic", "bdeu", "k2"}, optional
        What a search maximises; see `structure_score`. By default it is "ebic" if numbers are
        scored as numbers. Otherwise it is "bic", but the search over orders then ends on a score
        that charges log(columns) for an edge and log(rows / 2 pi) / 2, at least 1, for a parameter.
        "bdeu" and "k2" score numbers by their bins.
    equivalent_sample_size : float, default 10
        The weight of BDeu's prior, in rows.
    tabu : int, default 10
        The moves that hill climbing goes on for past a local maximum, without undoing them. With
        this and `n_restarts` at 0, it is plain hill climbing.
    n_restarts : int, optional
        The times that a search disturbs the best graph and climbs again. A given number is run in
        full. By default the search over orders takes up to 20 for each column, or fewer past 300
        columns, and hill climbing up to 100. Both stop once many in a row have found nothing. If a
        table with categories has over 100,000 rows, the search over orders takes its restarts on
        50,000 of them, and then climbs on with all.
    test : {"g", "chi_squared"}, default "g"
        PC's test of independence among categories. With a number it tests partial correlations.
    significance : float, default 0.01
        The p-value above which PC removes an edge.
    target : label, optional
        The class for "tan", "naive" and binning by "mdl", and the root for "chow_liu".
    required, forbidden : iterable of (parent, child) or DataFrame, optional
        Edges that the graph must have, and must not. A table is read as in `fit_network`. An
        undecided arc stays undecided if it is required, and is forbidden both ways.
    tiers : sequence of lists of labels, optional
        Groups of columns, earliest first. No edge points to an earlier tier.
    max_parents : int, optional
        The most parents of any variable.
    bins : int or dict, optional
        Asks for every number to be scored by its bin. It is the number of bins for each numeric
        column; or by column, a number or the cuts, with 4 bins for the rest. A column that is named
        here is binned even if it has few values. A bin includes its upper end. Together they cover
        every number, or the data and the years 1700 to 2261.
    binning : {"quantile", "uniform", "mdl"}, default "quantile"
        By quantile, a value common enough to fill a bin gets one to itself, and the other bins are
        shared out on both sides of it. "mdl" cuts where the classes of `target` change (Fayyad and
        Irani), or by quantile if they never do. Any but the default asks for bins to be scored.
    categorical : iterable of labels, optional
        Numeric columns whose values are states, however many.
    keep : iterable of labels, optional
        Columns to use even if they look like ids. Naming one in `required`, `tiers`, `bins`,
        `categorical` or `target` also keeps it.
    random_state : int, Generator or None, default 0
        For the search, and for filling blanks.

    Returns
    -------
    networkx.DiGraph
        Each node has its `states`, and is marked `categorical` if they are whole numbers that are
        only codes. A number's are its bins, by default 4, however it was scored. `fit_network`
        and `BayesNetClassifier` use them.

        An edge is marked `undecided` if the data and the constraints leave its direction open,
        also if a graph that scores nearly as well would. A tree's edges, and those of "tan" and
        "naive", all are, unless a constraint directs them. Its `graph` has "learned", and the size
        that the rows counted as, "effective_rows".

    Raises
    ------
    InputError
        If the constraints contradict each other or name no column, if the method needs a
        `target` and has none, if no column is left, or if a weight is negative or blank, or a
        group is blank.
    TooLarge
        If there are over 1,000 columns, a column has over 32,000 values, or PC's next round of
        tests would pass the time limit.

    Notes
    -----
    A number is scored as linear Gaussian in its parents, with an effect for each state of a
    category. A category is scored by its table given other categories, and by an approximate logit
    in numbers. Skewed, capped and zero-heavy numbers are replaced by the normal scores of their
    ranks if a few rows would decide their correlations, or if that makes the table more nearly
    linear. A number that acts on another column mostly by a curve, such as a U, also acts by its
    bins. A number that acts only on another's spread, or only in a product, is missed: give `bins`.

    A family that has a number takes at most one slope or effect for every four rows. If the table
    has both numbers and categories, no family grows past 1,048,576 cells when binned.

    Blanks earn a column nothing. Among categories, a score predicts a row from the parents that it
    has, and leaves out what their mere presence tells. The search then fills the blanks from their
    posteriors and goes on, four times (structural EM), keeping only edges that also pay on real
    cells. Those four searches share the restarts. If there are numbers, their correlations are
    found by EM instead, and an edge pays more as fewer rows have both of its ends.

    A test of PC uses the rows that have its variables. A conditional test with fewer than five
    rows for each degree of freedom removes no edge. A pair that is forbidden both ways is still
    tested, to find its colliders. Where two columns each explain the other's edge away, as a label
    and its code do, one of them keeps it: the one that it is required of, then the one with fewer
    states, then the one that the constraints leave freer, then the one with fewer blanks, and then
    the first by name.

    References
    ----------
    - Koller and Friedman, Probabilistic Graphical Models, 2009, chapter 18.
    - Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld, Fast Scalable and Accurate Discovery
      of DAGs Using the Best Order Score Search and Grow-Shrink Trees, 2023.
    - Wienöbst, Henckel and Weichwald, Embracing Discrete Search, 2025.
    - Colombo and Maathuis, Order-Independent Constraint-Based Causal Structure Learning, 2014.
    - Chow and Liu, Approximating Discrete Probability Distributions with Dependence Trees, 1968.
    - Friedman, Geiger and Goldszmidt, Bayesian Network Classifiers, 1997.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import learn_structure
    >>> exam = load_table("exam_marks")
    >>> sorted(learn_structure(exam).edges)
    [('Mood', 'Marks'), ('Studied', 'Marks')]
    >>> sorted(learn_structure(exam, "chow_liu", target="Marks").edges)
    [('Marks', 'Mood'), ('Marks', 'Studied')]
    """
    options = {
        "method": method,
        "sample_weight": sample_weight,
        "survey_weight": survey_weight,
        "groups": groups,
        "score": score,
        "equivalent_sample_size": equivalent_sample_size,
        "tabu": tabu,
        "n_restarts": n_restarts,
        "test": test,
        "significance": significance,
        "target": target,
        "required": required,
        "forbidden": forbidden,
        "tiers": tiers,
        "max_parents": max_parents,
        "bins": bins,
        "binning": binning,
        "categorical": categorical,
        "keep": keep,
    }
    search, sample, settings = prepared(frame, options, random_state)
    edges = search.run(sample.table, generator(random_state, "random_state"))
    edges = search.pruned(edges, sample.table, sample.effects)
    return learned_graph(search.marked(edges, sample.table, sample.effects), sample, settings)


def structure_score(
    frame: TableLike,
    structure: Structure,
    score: str = "bic",
    *,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    equivalent_sample_size: float = 10.0,
    bins: Bins = None,
) -> float:
    """How well a graph explains a table.

    Parameters
    ----------
    frame : DataFrame or array
        The rows, read as in `learn_structure`. A column that the graph lacks is unconnected.
    structure : DiGraph, BayesNet, iterable of (parent, child), DataFrame or str
        The graph. Any states that it carries are used, but its bins only if bins are scored.
    score : {"bic", "ebic", "bdeu", "k2", "log_likelihood"}, default "bic"
        BIC is the log likelihood less half the log of the rows for each parameter. The extended
        BIC also takes off the log of the columns for each edge. BDeu and K2 are log marginal
        likelihoods, of numbers' bins.
    sample_weight, survey_weight, groups : array-like or label, optional
        As in `learn_structure`. Groups count by their common design effect alone.
    equivalent_sample_size : float, default 10
        The weight of BDeu's prior, in rows.
    bins : int or dict, optional
        As in `learn_structure`, it asks for numbers to be scored by their bins. An empty dict
        keeps those that the graph carries.

    Returns
    -------
    float
        The score in nats. Higher is better. With numbers it is the one that `learn_structure`
        describes, for comparing graphs of one table, and need not be any network's likelihood.

    Raises
    ------
    InputError
        If the graph has a cycle, or a node that is not a column.
    TooLarge
        If a variable's table would have over 1,048,576 cells.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import structure_score
    >>> rows = pd.DataFrame({"a": list("xxyy"), "b": list("uuvv")})
    >>> [round(structure_score(rows, edges), 2) for edges in ([], [("a", "b")])]
    [-6.93, -4.85]
    """
    graph = as_graph(structure)
    require_choice("score", score, SCORES)
    known = known_states(structure)
    rows, design = SampleDesign.read(as_pandas(frame), sample_weight, survey_weight, groups, graph)
    table = Sample.read(rows, design, TableEncoder(bins), list(graph), known, score).table
    scorer = family_score(table, score, equivalent_sample_size)
    return _graph_score(scorer, table, as_matrix(graph.edges, table.names))


def _graph_score(score: FamilyScore, table: DiscreteTable, edges: Flags) -> float:
    scores = [score.neighbours(v, x.nonzero()[0].tolist(), None)[v] for v, x in enumerate(edges.T)]
    for v in np.flatnonzero(np.isinf(scores)):
        raise TooLarge(
            f"The table of {shown(table.names.labels[v])} would pass {MOST_CELLS:,} cells. Give "
            "it fewer parents."
        )
    return float(sum(scores))
