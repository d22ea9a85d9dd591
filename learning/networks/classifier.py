"""A Bayesian network as a classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import (
    ColumnsLeftOut,
    ImpossibleEvidence,
    InputError,
    UnseenCategory,
    listed,
    warn,
)
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import Label
from ...datasets.encoded import Encoded
from ...datasets.intervals import Intervals
from ...datasets.kinds import why_id_like_labels
from ...datasets.labels import BLANK, UNKNOWN, Codebook
from ...reasoning import BayesNet
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.queries import Query, QueryKind
from ...reasoning.bayes.provenance import Provenance
from .._base.estimators import ProbabilityClassifier
from .._base.inputs import as_cases
from .._base.targets import ClassWeight, Target
from .directions import settle
from .discrete_table import DiscreteTable
from .discretisation import Binning, Bins, bins_by_column
from .em import EM
from .fitted_network import fit_tables, local_rows
from .graphs import Structure, as_graph
from .priors import Prior
from .states import carried_bins, graph_with_states, in_carried_bins
from .structure import StructureSearch


class BayesNetClassifier(ProbabilityClassifier):
    """The class's exact posterior, in a Bayesian network over it and the columns.

    Numbers are binned on the training rows, and the bins are kept in the network. Blanks are
    summed out, and count in training by EM. A code such as -999 that lies far outside a column's
    range counts as blank, with a warning. Id-like columns of labels are left out, with a warning,
    unless a graph names them.

    Parameters
    ----------
    structure : str, DiGraph, BayesNet or iterable of (parent, child), default "tan"
        A method of `learn_structure`, by default tree-augmented naive Bayes. Or a graph, in which
        the one node that is not a column is the class. Columns that it lacks are not used. Bins
        that it carries are kept, unless `bins` or `binning` is given. A method scores the bins.
    pseudocount : float, optional
        Added to each count. By default the prior is that of `fit_network`.
    binning : {"mdl", "quantile", "uniform"}, default "mdl"
        "mdl" cuts where the classes change, and by quantile where they never do. The others make
        `bins` bins.
    bins : int or dict, optional
        The number of bins, by default 4, or by column a number or the cuts.
    max_parents : int, optional
        The most parents of any variable, in a structure that is searched for.
    random_state : int, Generator or None, default 0
        For the restarts of a search.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : iterable of labels, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    network_ : BayesNet
        The fitted network, whose last variable is the class.
    classes_ : ndarray
        The classes, sorted.

    References
    ----------
    Friedman, Geiger and Goldszmidt, Bayesian Network Classifiers, 1997.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import BayesNetClassifier
    >>> exam = load_table("exam_marks")
    >>> model = BayesNetClassifier().fit(exam[["Studied", "Marks"]], exam["Mood"])
    >>> sorted(model.network_.graph.edges)
    [('Marks', 'Studied'), ('Mood', 'Marks'), ('Mood', 'Studied')]
    """

    network_: BayesNet

    def __init__(
        self,
        structure: str | Structure = "tan",
        *,
        pseudocount: float | None = None,
        binning: str = "mdl",
        bins: Bins = None,
        max_parents: int | None = None,
        random_state: Seed = 0,
        class_weight: ClassWeight = None,
        categorical: Iterable[Label] | None = None,
    ) -> None:
        self.structure = structure
        self.pseudocount = pseudocount
        self.binning = binning
        self.bins = bins
        self.max_parents = max_parents
        self.random_state = random_state
        self.class_weight = class_weight
        self.categorical = categorical

    def _learn(self, table: Encoded, target: Target) -> None:
        random, search = generator(self.random_state, "random_state"), None
        graph: Any = None
        table, target = as_cases(table, target)
        if isinstance(self.structure, str):
            name = self._free_name(table)
            restarts = 10 if self.structure == "hill_climbing" else None
            search = StructureSearch(
                self.structure, target=name, max_parents=self.max_parents, n_restarts=restarts
            )
            search.require_narrow(len(table.numbers))  # before binning them all
        else:
            graph, name = self._given_graph(self.structure, table)
        columns = self._variables(table, target, graph)
        columns[name] = Codebook(pd.Index(self.classes_, tupleize_cols=False)), target.values
        variables = replace(DiscreteTable.of(columns, len(table)), weights=target.weights)
        if search:
            ordered = variables.by_name()
            marked = search.marked(search.run(ordered, random), ordered, None)
            graph = graph_with_states(ordered, marked, columns)
        em = EM(max_iter=1000, tol=1e-6, n_restarts=0, random=random)
        rows = partial(local_rows, weights=target.weights)
        net = fit_tables(variables, graph, Prior(self.pseudocount, None), em, rows)
        self.network_ = net._with_provenance(Provenance.of(graph))

    def _free_name(self, table: Encoded) -> Label:
        name = "class" if self._target is None else self._target
        while table.schema.names.find(name) >= 0:
            name = f"{name}*"
        return name

    def _given_graph(self, structure: Structure, table: Encoded) -> tuple[Any, Label]:
        """In the columns' spelling, and the class's node."""
        graph, names = as_graph(structure), table.schema.names
        others = [node for node in graph if names.find(node) < 0]
        if len(others) != 1:
            found = f"has {listed(others)}" if others else "has none"
            raise InputError(
                "The structure needs exactly one node that is not a column, for the class, but "
                f"{found}."
            )
        settle(graph)
        spelling = {x: names.labels[names.code(x)] for x in graph if x != others[0]}
        return nx.relabel_nodes(graph, spelling), others[0]

    def _variables(self, table: Encoded, target: Target, graph: Any) -> dict[Any, Any]:
        schema, columns, unused = table.schema, {}, []
        asked, default = bins_by_column(self.bins, schema.names)
        bins_anew = not isinstance(self.bins, Mapping | None) or self.binning != "mdl"
        carried = {} if bins_anew else carried_bins(self.structure, schema.names)
        for position, (name, book, slot) in enumerate(
            zip(schema.names.labels, schema.categories, schema.slots, strict=True)
        ):
            if graph is not None and name not in graph:
                continue
            if book is None and position in carried and position not in asked:
                columns[name] = in_carried_bins(
                    carried[position], name, table.numbers[slot], schema.units[position]
                )
            elif book is None:
                bins = asked.get(position, default)
                binning = Binning(bins, self.binning, target.values, target.weights)
                columns[name] = binning.apply(table.numbers[slot], schema.units[position])
            elif graph is None and (
                reason := why_id_like_labels(
                    len(book), round(target.row_weights @ (table.codes[slot] != BLANK))
                )
            ):
                unused.append(f"{name} ({reason})")
            else:
                columns[name] = book or Codebook(["unknown"]), table.codes[slot]
        if unused:
            message = f"Left out of the network as id-like: {', '.join(unused)}."
            warn(f"{message} Give a structure to use them.", ColumnsLeftOut)
        return columns

    def _scores(self, table: Encoded) -> Floats:
        model, schema, outside = self.network_._model, table.schema, {}
        codes = np.empty((len(model.names) - 1, len(table)), np.int32)
        for row, name, states in zip(codes, model.names.labels, model.states, strict=False):
            position = schema.names.code(name)
            slot = schema.slots[position]
            if schema.numeric[position] and isinstance(states, Intervals):
                row[:] = states.locate_values(table.numbers[slot])
                if row.min(initial=0) == UNKNOWN:  # Given bins need not cover everything.
                    beyond = np.unique(table.numbers[slot][row == UNKNOWN])
                    outside[name] = states.as_values(beyond[:4]).tolist()
            else:
                row[:] = table.codes[slot]
        if outside:
            cells = dict(
                zip(model.names.labels, (codes == UNKNOWN).sum(axis=1).tolist(), strict=False)
            )
            warn(UnseenCategory.of(int((codes == UNKNOWN).any(axis=0).sum()), outside, cells))
        if (codes.max(axis=1, initial=BLANK) >= model.engine.net.cards[: len(codes)]).any():
            raise InputError("network_ lacks some of the columns' states. Fit the model again.")
        query = Query(QueryKind.JOINT, (len(codes),))
        posteriors = model.engine.solve_rows(query, np.arange(len(codes)), np.maximum(codes, BLANK))
        if np.isnan(posteriors).any():
            raise ImpossibleEvidence(
                f"The row at position {np.isnan(posteriors[:, 0]).argmax()} has probability zero "
                "in every class. Use a pseudocount above 0."
            )
        return posteriors

    def _is_sound(self) -> bool:
        model, schema = self.network_._model, self.schema_
        cards = schema.cards[[schema.names.code(name) for name in model.names.labels[:-1]]]
        return len(model.states[-1]) == len(self.classes_) and all(
            isinstance(states, Intervals) if card < 0 else card <= len(states)
            for card, states in zip(cards, model.states, strict=False)
        )
