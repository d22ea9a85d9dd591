"""k-fold cross-validation of a Bayesian network, beside one that has no arcs.

Each fold is scored by a network that was made from the other folds in the same way as the user's:
its tables are fitted anew, and if its graph was learned, so is that. It costs k such fits, and for
each target an exact query for each row.

See Kohavi, A Study of Cross-Validation and Bootstrap for Accuracy Estimation and Model Selection,
1995, and Koller and Friedman, Probabilistic Graphical Models, 2009, section 16.3.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.errors import (
    EstimatedAnswer,
    InputError,
    NotConverged,
    collected_warnings,
    counted,
    warn,
)
from ...datasets._base.types import Label, TableLike
from ...datasets.labels import Codebook, column_names, one_or_many, with_index_as_columns
from ...datasets.sample_design import ByRow
from ...reasoning import BayesNet
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.compiler import Floats
from ..evaluation.folds import Folds
from ..evaluation.holdout import run_all
from ..networks.graphs import Structure, as_graph
from .cross_validation_result import LIKELIHOOD, HeldOut, Key, NetworkValidation
from .forecasts import Column, contributions, forecast, read_columns
from .recipe import Recipe
from .splits import Split, Splits, design_left_out, read_rows, rows_in_words

_BYTES_FOR_A_FORECAST = 200
_FLATTERED = (
    "These scores are too good if the graph was learned from these rows, since only its tables "
    "were fitted anew in each fold. To learn the graph anew too, give relearn=True (--relearn), "
    "with any options that it was learned with."
)
_NOTICES = {
    NotConverged: "EM did not converge in some folds.",
    EstimatedAnswer: "Some held-out rows had no exact answer, and were scored by sampling.",
}


def cross_validate_network(
    frame: TableLike,
    graph: Structure | None = None,
    *,
    target: Label | Iterable[Label] = None,
    cv: Folds = None,
    n_repeats: int = 1,
    relearn: bool | None = None,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **options: object,
) -> NetworkValidation:
    """How well a network predicts rows that it was not made from, beside one with no arcs.

    It gives the log likelihood of whole rows, and how well each target is predicted from the rest
    of its row. The states and bins are those of all the rows, so each fold is asked the same.

    Parameters
    ----------
    frame : DataFrame or array
        The rows, which may have blanks.
    graph : DiGraph, BayesNet or iterable of (parent, child), optional
        As in `fit_network`. A network also brings its prior and its continuous variables, and any
        variable without a column is hidden. Its own tables are not used: `check_network` tests
        those. By default a graph is learned inside each fold.
    target : label or list of labels, optional
        The columns to predict. By default all, and with an empty list none.
    cv : int, "loo", splitter or iterable, optional
        As in `cross_validate`. By default ten folds. They are not stratified, so that they are the
        same for any graph and target.
    n_repeats : int, default 1
        The times to shuffle and split anew.
    relearn : bool, optional
        Whether to learn the graph inside each fold. A graph that has seen the held-out rows
        flatters itself. So by default a learned one, or the network fitted to it, is learned again
        with the options that it remembers. If it was edited or read from a file, and no option of
        a search is given, it stays as it is, with a warning.
    sample_weight : array-like or label, optional
        The number of cases that each row stands for. It is the cases that are split among folds.
    survey_weight : array-like or label, optional
        A sampling weight for each row. Fits, scores and intervals are all weighted.
    groups : array-like or label, optional
        A label for each row. A group stays in one fold, and counts as one case in the intervals.
    random_state : int or None, default 0
        For the folds, the searches and EM.
    n_jobs : int, optional
        The number of processes, as in `cross_validate`. The answers are the same.
    **options
        Any other arguments of `learn_structure`, `averaged_network` or `fit_network`. With
        ``binning="mdl"`` the cuts depend on the target, so each fold makes its own.

    Returns
    -------
    NetworkValidation
        The scores with their 95% intervals, and what they come to in words.

    Raises
    ------
    InputError
        If a target has no column, an option is unknown or is for a search that will not run, the
        rows cannot be split as asked, a fold's network cannot be fitted, or the survey weights or
        groups that a network was fitted with are not given.

    See Also
    --------
    check_network : Where a network and a table disagree.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import cross_validate_network
    >>> result = cross_validate_network(load_table("exam_marks"), [("Studied", "Marks")], cv=5)
    >>> result.summary.index.tolist(), bool(result.log_likelihood["gain_low"] > 0)
    (['Mood', 'Studied', 'Marks'], True)
    """
    if graph is None and isinstance(start := options.get("start"), BayesNet):
        graph = start
    elif graph is not None and not isinstance(graph, BayesNet):
        graph = as_graph(graph)
    nodes = [] if graph is None else list(as_graph(graph))
    rows, design = read_rows(frame, sample_weight, survey_weight, groups, nodes)
    if advice := design_left_out(graph, design):
        raise InputError(f"{advice} If they have none, cross-validate its `graph`.")
    names = column_names(rows := with_index_as_columns(rows, Codebook(nodes)))
    asked: list[Any] = (
        [] if target is None else [target] if target in names else one_or_many(target)
    )
    asked = [names.labels[code] for code in dict.fromkeys(map(names.code, asked))]
    splits = Splits.of(rows, design, cv, n_repeats, random_state)
    options = {name: list(x) if isinstance(x, Iterator) else x for name, x in options.items()}
    recipe = Recipe.of(
        rows, design, graph, relearn, {"random_state": random_state} | options, asked
    )
    rows, variables = (
        recipe.columns(rows),
        Codebook(recipe.network.variables, "variable", "the network"),
    )
    targets = [variables.labels[variables.code(x)] for x in asked]
    if target is None:
        targets = [name for name in rows.columns if rows[name].notna().any()]
    needed = _BYTES_FOR_A_FORECAST * len(targets) * sum(len(x.held_out) for x in splits.splits)
    require_memory(needed, "Predicting every target in every row", "Name fewer in target.")
    calls = ((_score_fold, recipe, rows, splits, split, targets) for split in splits.splits)
    folds = list(run_all(calls, len(splits.splits), "Cross-validating", n_jobs))
    held_out = HeldOut.of(
        [fold.scores for fold in folds], splits.t_test(), n_repeats, recipe.network, rows
    )
    notices = (*splits.plan.notices, *_notices(recipe, folds, held_out))
    # Sampling error is far below the width of the intervals, so the result alone tells of it.
    if grave := [notice for notice in notices if notice != _NOTICES[EstimatedAnswer]]:
        warn(" ".join(grave))
    method = _method(splits, recipe, len(rows))
    return NetworkValidation(held_out.scores(), recipe.network, method, notices, held_out)


class _Fold(NamedTuple):
    scores: dict[Key, Floats]  # each held-out row's contribution, and below it the baseline's
    warnings: set[type]


def _score_fold(
    recipe: Recipe, rows: pd.DataFrame, splits: Splits, split: Split, targets: list[Label]
) -> _Fold:
    positions, design = splits.training(split)
    train, test = rows.take(positions), rows.take(split.fold.test)
    with collected_warnings() as met:
        try:
            nets = recipe.fit(train, design), recipe.baseline(train, design)
        except InputError as error:
            raise type(error)(f"Without fold {split.fold.number + 1}: {error}") from error
        logs = [x.log_likelihood(test, on_unknown="missing", on_impossible="nan") for x in nets]
        scores = {LIKELIHOOD: np.where(np.isnan(logs), -np.inf, logs)}
        model, columns = nets[0]._model, read_columns(nets[0], test) if targets else {}
        for name in targets:
            v = model.names.code(name)
            guess = _without_evidence(nets[1], name, len(test))
            expected = _with_evidence(nets[0], test, columns, name)
            expected = np.where(np.isnan(expected), guess, expected)
            ours, theirs = (
                contributions(model.states[v], columns[v], x) for x in (expected, guess)
            )
            scores |= {(name, metric): np.array([ours[metric], theirs[metric]]) for metric in ours}
    return _Fold(scores, set(map(type, met)))


def _without_evidence(net: BayesNet, name: Label, rows: int) -> Floats:
    """The `forecast` of a variable that has no parents."""
    v = net._model.names.code(name)
    node = net._model.regressions.get(v)
    return np.tile(node.intercept if node else net._model.table(v), (rows, 1))


def _with_evidence(
    net: BayesNet, test: pd.DataFrame, columns: dict[int, Column], name: Label
) -> Floats:
    """Only the Markov blanket need be read, if it has no blanks."""
    blanket = net.markov_blanket(name)
    if not blanket:
        return _without_evidence(net, name, len(test))
    members = map(net._model.names.code, blanket)
    is_shown = all(v in columns and columns[v].codes.min() >= 0 for v in members)
    return forecast(net, test[blanket] if is_shown else test, name)


def _notices(recipe: Recipe, folds: list[_Fold], held_out: HeldOut) -> Iterator[str]:
    if recipe.is_flattered:
        yield _FLATTERED
    if impossible := held_out.cases(held_out.contributions[LIKELIHOOD][0] == -np.inf):
        yield (
            f"Its fold's network ruled out {counted(max(1, round(impossible)), 'held-out row')}, "
            "so the log likelihood is minus infinity. Where the evidence was ruled out, the "
            "baseline's prediction stands in. Give a pseudocount above 0, or the default prior."
        )
    yield from (text for kind, text in _NOTICES.items() if any(kind in x.warnings for x in folds))


def _method(splits: Splits, recipe: Recipe, rows: int) -> str:
    size = rows_in_words(splits.design, rows)
    made = "its tables fitted" if recipe.search is None else "its graph and tables learned"
    return f"{splits.plan.method}, on {size}, with {made} anew in each fold"
