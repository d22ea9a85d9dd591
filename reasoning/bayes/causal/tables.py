"""The mean outcome under each of two treatments, from a network's own tables."""

import math
from typing import Any

import numpy as np

from ..distribution import Distribution
from ..model import Model
from ..structure import intervened
from ..uncertainty import joint_answers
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
    return Means(answers.values, answers.covariance, freedom, answers.pulls), answers.notes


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
