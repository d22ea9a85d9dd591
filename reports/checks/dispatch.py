"""Choosing the cross-check for a model."""

import os
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from ...datasets.errors import InputError, listed, require_count
from ...datasets.files import format_suffix
from ...datasets.labels import column_named
from ...learning import Evaluation, ID3Classifier, NaiveBayesClassifier
from ...learning.inputs import as_frame, as_target
from ...reasoning import BayesNet, JointTable, read_network
from .columns import class_positions
from .naive_bayes import check_naive_bayes
from .results import Comparison, CrossCheck
from .trees import check_tree

_LEARNER_CHECKS: dict[type, Callable[[Any, pd.DataFrame, pd.Series, int], Iterable[Comparison]]] = {
    ID3Classifier: check_tree,
    NaiveBayesClassifier: check_naive_bayes,
}


def crosscheck(
    model: Any,
    data: Any = None,
    target: Any = None,
    *,
    reference: Any = None,
    cases: int = 20,
    seed: int = 0,
) -> CrossCheck:
    """Compare a model's answers with those of pgmpy or scikit-learn.

    Args:
        model: a network or its path, a joint table, a learner, a list of them, or an `Evaluation`.
            A fitted learner is checked as it stands; another is copied and fitted first.
        data: for a learner, its training rows. For a network, rows of evidence; by default
            they are drawn from it. For a joint table, the frame or Series it was made from.
        target: for a learner, the class column or its name. For a network, the variable to ask
            about; by default a few at random.
        reference: the BIF file or pgmpy model that a network should equal. By default the file
            that `model` names, or else the network's own tables.
        cases: the most rows to put to pgmpy.
    """
    require_count("cases", cases, least=1)
    if isinstance(model, str | os.PathLike):
        own_file = model if format_suffix(model) == ".bif" else None  # which pgmpy can read too
        model, reference = read_network(model), own_file if reference is None else reference
    if isinstance(model, JointTable):
        from .joint_tables import check_joint_table

        return check_joint_table(model, data, cases, seed)
    if isinstance(model, BayesNet):
        from .networks import check_network

        return check_network(model, reference, data, target, cases, seed)
    if isinstance(model, Evaluation):
        model, data, target = list(model.models.values()), model.task.X, model.task.y
    if data is None or target is None or reference is not None:
        raise InputError("A learner is checked on its training rows: crosscheck(model, X, y).")
    X = as_frame(data)
    if isinstance(target, Hashable) and not isinstance(target, tuple):
        target = column_named(X, target)
        X = X.drop(columns=[target.name])
    y = as_target(X, target)
    learners = model if isinstance(model, list) else [model]
    check = CrossCheck.of(row for own in learners for row in _check_learner(own, X, y, seed))
    hint = "A fitted learner agrees only on the rows that it was fitted on. Are these they?"
    return check if check.ok else replace(check, notices=(hint,))


def _check_learner(model: Any, X: pd.DataFrame, y: pd.Series, seed: int) -> Iterable[Comparison]:
    check = next(
        (check for kind, check in _LEARNER_CHECKS.items() if isinstance(model, kind)), None
    )
    if check is None:
        known = listed([kind.__name__ for kind in (BayesNet, JointTable, *_LEARNER_CHECKS)])
        raise InputError(f"There is no cross-check for a {type(model).__name__}, only for {known}.")
    if len(X) < 2:
        raise InputError("A cross-check needs at least two rows.")
    if not hasattr(model, "classes_"):
        model = clone(model).fit(X, y)
    if class_positions(model, y).min() < 0:
        raise InputError("The target has classes that the model lacks. Give its training rows.")
    return check(model, X, y, seed)
