"""The mean outcome under each of two treatments, from a network's own tables."""

import math
from typing import Any

import numpy as np

from ..._jit.compiler import Floats
from ..distribution import Distribution
from ..model import Model
from ..structure import intervened
from ..uncertainty import joint_answers
from ..uncertainty.fit import TableFit
from .question import Question
from .standardisation import Means

_DIFFERENCE = (-1, 1)


def fitted_means(net: Any, question: Question) -> tuple[Means, tuple[str, ...]]:
    """With what their uncertainty rests on."""
    asked = [
        joint_answers.Question(question.asked, question.conditions, {question.name: value})
        for value in question.values
    ]
    answers = joint_answers.joint_answers(net, asked)
    freedom = answers.freedom(_DIFFERENCE)
    covariance = answers.covariance + np.diag(_are_unseen(net, question) * question.is_event)
    return Means(answers.values, covariance, freedom, answers.pulls), answers.notes


def _are_unseen(net: Any, question: Question) -> Floats:
    """1 for a value that no row had, of which the default prior can tell nothing."""
    fit, states = net._fit.nodes[question.treatment], question.model.states[question.treatment]
    codes = np.array([states.find(value) for value in question.values])
    if not isinstance(fit, TableFit) or fit.given is not None or codes.min() < 0:
        return np.zeros(2)
    return np.asarray(fit.counts.reshape(-1, len(states)).sum(axis=0)[codes] < 0.5, float)


def given_means(question: Question) -> tuple[Means, tuple[str, ...]]:
    def mean(value: object) -> float:
        net = Distribution()
        net._model = Model(intervened(question.model, {question.name: value}))
        ask = net.probability if question.is_event else net.mean
        return ask(question.asked, question.conditions)

    means = list(map(mean, question.values))
    notes = ["The network has no counts, so there is no interval."]
    if error := math.hypot(*(getattr(x, "stderr", 0) for x in means)):
        notes.append(f"It is an estimate from samples, whose own error is about {error:.1g}.")
    return Means(np.array(means), np.full((2, 2), np.nan)), tuple(notes)
