"""The gradients of an answer on a network with regression nodes.

The derivative of a posterior mean is its covariance with the score of the whole case. That is taken
over the case's weighted particles, which are exact if no number is hidden and few categories are.
Otherwise they add about 1% to an interval's width.

See Cappe, Moulines and Ryden 2005, Inference in Hidden Markov Models, section 10.1, for Fisher's
identity.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._jit.compiler import Floats, Ints
from ..continuous.particles import sampled
from ..continuous.reduction import Problem
from ..hybrid import TABLE
from ..model import Model
from ..regression_nodes import LinearGaussian, Regression, linear_predictor

_PAIRS, _MOST_ROUNDS, _MOST_SETTINGS = 4096, 16, 2048
_ENOUGH_EFFECTIVE, _LEAST_EFFECTIVE = 2000, 100


class Particles(NamedTuple):
    values: dict[int, Floats]  # by hidden variable
    weights: Floats  # which sum to 1. There are none if no particle agreed with the evidence.
    is_scarce: bool


def particles(problem: Problem, nodes: Ints) -> Particles:
    """Of some nodes' hidden variables. The same problem always gives the same ones."""
    categories, numbers = problem.hidden_members(nodes)
    hidden, settings = categories + numbers, math.prod(problem.net.cards[categories].tolist())
    is_exact = not numbers and settings <= _MOST_SETTINGS
    pairs, points, logs = 1 if is_exact else _PAIRS, [], []
    room = 2 * (pairs + min(settings, _MOST_SETTINGS))
    for key in range(1 if is_exact else _MOST_ROUNDS):
        work = problem.workspace(nodes, categories, numbers, room, False)
        count = sampled(problem.net, work, pairs, _MOST_SETTINGS, key)
        points.append(work.particles.points[: count * len(hidden)].reshape(count, len(hidden)))
        logs.append(work.particles.log_weights[:count])
        kept = (all_logs := np.concatenate(logs)) > -np.inf
        weights = np.exp(all_logs[kept] - all_logs.max(initial=-np.inf))
        weights /= weights.sum()
        if kept.any() and weights @ weights < 1 / _ENOUGH_EFFECTIVE:
            break
    values = dict(zip(hidden, np.concatenate(points)[kept].T, strict=True))
    is_scarce = not kept.any() or (not is_exact and weights @ weights > 1 / _LEAST_EFFECTIVE)
    return Particles(values, weights, bool(is_scarce))


def summed_scores(
    model: Model, problem: Problem, nodes: Ints, values: dict[int, Floats], weights: Floats
) -> dict[int, Floats]:
    """By node: for a regression's parameters, or the logs of a table's entries."""
    net, sums = problem.net, dict[int, Any]()
    for v in nodes.tolist():
        members = net.members(v).tolist()
        family = [np.broadcast_to(values.get(x, problem.values[x]), len(weights)) for x in members]
        if net.kinds[v] == TABLE:
            shape = net.cards[members].tolist()
            cells = np.ravel_multi_index([x.astype(np.intp) for x in family], shape)
            sums[v] = np.bincount(cells, weights, math.prod(shape))
        elif v in model.regressions and v not in model.constants:
            sums[v] = scores(model, v, family).T @ weights
    return sums


def scores(model: Model, v: int, family: Sequence[Floats]) -> Any:
    """For each case of a regression's family, the gradient of its log density, as a sparse row.

    The parameters are in the order of `Hybrid.values`.
    """
    from scipy.sparse import csr_array

    node: Regression = model.regressions[v]
    setting: Any
    *given, own = (
        x if model.is_continuous(member) else x.astype(np.intp)
        for member, x in zip([*model.parents[v], v], family, strict=True)
    )
    predicted, by = linear_predictor(node, given), len(given) - len(node.coefficients)
    if isinstance(node, LinearGaussian):
        setting = np.zeros(len(own), int)
        for codes, size in zip(given, node.sd.shape, strict=False):
            setting = setting * size + codes
        sd = node.sd.ravel()[setting]
        residuals, states = ((own - predicted) / sd**2)[:, None], np.zeros(1, int)
        last = np.c_[residuals, (residuals[:, 0] ** 2 * sd**2 - 1) / sd]
    else:
        odds = np.exp(predicted - predicted.max(axis=1, keepdims=True))
        setting, states = np.zeros(len(own), int), np.arange(len(node.states))
        last = residuals = (own[:, None] == states) - odds / odds.sum(axis=1, keepdims=True)
    places, parts, start = [], [], 0
    for coefficient, x in zip(node.coefficients.values(), given[by:], strict=True):
        is_number = x.dtype.kind == "f"
        places.append(start + (setting if is_number else x)[:, None] * len(states) + states)
        parts.append(x[:, None] * residuals if is_number else residuals)
        start += coefficient.size
    width = last.shape[1]
    columns = np.hstack([*places, start + setting[:, None] * width + np.arange(width)])
    ends = np.arange(len(own) + 1) * columns.shape[1]
    size = start + node.intercept.size * (2 if isinstance(node, LinearGaussian) else 1)
    return csr_array((np.hstack([*parts, last]).ravel(), columns.ravel(), ends), (len(own), size))
