"""Each kind of model as sums: exactly where its form allows, and otherwise by sampling."""

from dataclasses import replace
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_expit

from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Floats, Ints
from .._base.estimators import TableLearner, decision_values, softmax
from ..boosting.estimators import GradientBoostingClassifier
from ..calibration.classifier import CalibratedClassifier
from ..calibration.regressor import ConformalRegressor
from ..ensembles.adaboost import _LEAST_ERROR, AdaBoostClassifier
from ..ensembles.bagging import BaggingClassifier
from ..linear.base import LinearClassifier
from ..linear.delta_rule import DeltaRuleRegressor
from ..naive_bayes.classifier import NaiveBayesClassifier
from ..naive_bayes.text import TextNaiveBayesClassifier
from ..neighbours.knn import KNNClassifier
from ..regression.estimators import LinearRegression, LogisticRegression
from ..trees.base import DecisionTree
from ..trees.sums.base import SumOfTrees
from .additive import LOG_ODDS, PROBABILITY, QUANTITY, SCORE, Additive, centred
from .background import background_rows
from .linear_terms import linear_units, naive_bayes, regression, text_naive_bayes
from .sampled_shapley import sampled
from .tree_terms import expected_value, plain_cells, splits_of_sum, splits_of_tree, tree_terms

_LEAST_PROBABILITY = 1e-15


class Sampling(NamedTuple):
    """For a model that has no exact method."""

    pairs: int  # of walks
    random: np.random.Generator


def _sampled(model: TableLearner, X: Any, sampling: Sampling) -> Additive:
    """Probabilities that are not votes are nearer to additive in logs, so estimates are closer."""
    scale = answer_scale(model)
    if scale == PROBABILITY and not isinstance(model, KNNClassifier | BaggingClassifier):
        scale = LOG_ODDS

    def predict(table: Encoded) -> Any:
        if scale == QUANTITY:
            return model._predictions(table)[:, None]
        scores = model._scores(table)
        if scale == LOG_ODDS:
            return centred(np.log(np.maximum(scores, _LEAST_PROBABILITY)))
        if scale == SCORE and scores.shape[1] == 2:
            return np.nan_to_num(decision_values(scores), neginf=-1.0, posinf=1.0)[:, None]
        return np.nan_to_num(scores, neginf=-1.0)  # for a class that had no rows

    table, background = model._read_rows(X), background_rows(model, *sampling)
    sums = sampled(predict, table, background, scale, sampling.random)
    return sums.then(softmax) if scale == LOG_ODDS else sums


@singledispatch
def additive(model: Any, X: Any, sampling: Sampling) -> Additive:
    """A classifier's answers are by class; but two classes without probabilities have one score."""
    return _sampled(model, X, sampling)


def answer_scale(model: Any) -> str:
    if not hasattr(model, "classes_"):
        return QUANTITY
    return PROBABILITY if hasattr(model, "predict_proba") else SCORE


def _single_trees(
    members: list[tuple[DecisionTree, Floats, Ints]], table: Encoded, scores: Floats, scale: str
) -> Additive:
    """Each member comes with its values by node, and with the table's columns that it reads."""
    cards = table.schema.cards
    parts = [splits_of_tree(x._tree, values, columns, cards) for x, values, columns in members]
    baseline = np.sum([expected_value(part, scores.shape[1]) for part in parts], axis=0)
    terms = partial(tree_terms, parts, partial(plain_cells, table), table.schema.sources)
    return Additive(baseline, scores, terms, scale)


@additive.register
def _conformal(model: ConformalRegressor, X: Any, sampling: Sampling) -> Additive:
    sums = additive(model.estimator_, X, sampling)
    return sums.then(model._floored) if (sums.scores < model._errors.floor).any() else sums


@additive.register
def _calibrated(model: CalibratedClassifier, X: Any, sampling: Sampling) -> Additive:
    def calibrated(answers: Floats) -> Floats:
        is_decision = answers.shape[1] < len(model.classes_)
        return model._calibration(answers[:, 0] if is_decision else answers)

    return additive(model.estimator_, X, sampling).then(calibrated)


@additive.register
def _tree(model: DecisionTree, X: Any, sampling: Sampling) -> Additive:
    table, tree = model._read_rows(X), model._tree
    member = model, tree.values, np.arange(len(table.schema.names))
    return _single_trees([member], table, tree.predict(table), answer_scale(model))


@additive.register
def _bagging(model: BaggingClassifier, X: Any, sampling: Sampling) -> Additive:
    trees = model.estimators_
    if not all(isinstance(member, DecisionTree) for member in trees):
        return _sampled(model, X, sampling)
    table = model._read_rows(X)
    members = [
        (tree, tree._tree.values / len(trees), table.schema.with_parts_of(columns))
        for tree, columns in zip(trees, model.estimators_features_, strict=True)
    ]
    return _single_trees(members, table, model._scores(table), PROBABILITY)


@additive.register
def _adaboost(model: AdaBoostClassifier, X: Any, sampling: Sampling) -> Additive:
    trees = [member for member in model.estimators_ if isinstance(member, DecisionTree)]
    if len(trees) < len(model.estimators_):
        return _sampled(model, X, sampling)
    table = model._read_rows(X)
    every = np.arange(len(table.schema.names))
    if model.estimator_errors_[0] < _LEAST_ERROR:  # It answers alone.
        tree = trees[0]._tree
        alone = _single_trees(
            [(trees[0], tree.values, every)], table, tree.predict(table), PROBABILITY
        )
        return alone.then(lambda shares: softmax(np.log(np.maximum(shares, _LEAST_ERROR))))
    votes = zip(trees, model.estimator_weights_, strict=True)
    members = [(tree, weight * tree._tree._votes[0], every) for tree, weight in votes]
    return _single_trees(members, table, model._votes(table), LOG_ODDS).then(softmax)


@additive.register
def _sum_of_trees(model: SumOfTrees, X: Any, sampling: Sampling) -> Additive:
    table, trees = model._read_rows(X), model._trees
    splits = splits_of_sum(trees.nodes)
    return Additive(
        trees.baseline + expected_value(splits, len(trees.baseline)),
        trees.predict(table),
        partial(tree_terms, [splits], partial(trees.cells, table), table.schema.sources),
        answer_scale(model),
    )


@additive.register
def _boosting(model: GradientBoostingClassifier, X: Any, sampling: Sampling) -> Additive:
    return replace(_sum_of_trees(model, X, sampling), scale=LOG_ODDS).then(model._link)


@additive.register
def _logistic_regression(model: LogisticRegression, X: Any, sampling: Sampling) -> Additive:
    return regression(model, model._read_rows(X), LOG_ODDS).then(model._link)


@additive.register
def _linear_regression(model: LinearRegression, X: Any, sampling: Sampling) -> Additive:
    return regression(model, model._read_rows(X), QUANTITY)


@additive.register
def _linear_classifier(model: LinearClassifier, X: Any, sampling: Sampling) -> Additive:
    nets = linear_units(model, model._read_rows(X), model._midpoint())
    if not hasattr(model, "predict_proba"):
        return nets
    if len(nets.baseline) > 1:
        return nets.then(lambda scores: softmax(log_expit(scores)))
    return replace(nets, scale=LOG_ODDS).then(partial(_logistic, len(model.classes_)))


@additive.register
def _delta_rule_regressor(model: DeltaRuleRegressor, X: Any, sampling: Sampling) -> Additive:
    nets = linear_units(model, model._read_rows(X))
    answers = nets.then(lambda x: model._unscaled(model._activated(x.flatten()))[:, None])
    return answers.linked(QUANTITY) if model.activation == "identity" else answers


@additive.register
def _naive_bayes(model: NaiveBayesClassifier, X: Any, sampling: Sampling) -> Additive:
    return naive_bayes(model, model._read_rows(X))


@additive.register
def _text_naive_bayes(model: TextNaiveBayesClassifier, X: Any, sampling: Sampling) -> Additive:
    return text_naive_bayes(model, X)


def _logistic(classes: int, log_odds: Floats) -> Floats:
    return softmax(np.hstack([np.zeros_like(log_odds), log_odds])[:, :classes])
