"""Training one neuron, by the perceptron rule or the delta rule."""

from typing import NamedTuple

import numpy as np

from ...reasoning.compute.arithmetic import dot, prefetch, shuffle
from ...reasoning.compute.compiling import Flags, Floats, kernel, kernel_part, u
from .activations import IDENTITY, RELU, activate, slope

AT_LIMIT, SETTLED, FLAWLESS, DIVERGED = range(4)
# The rows of a neuron's state, each with the bias last. The second gives the mean of past weights.
WEIGHTS, DATED_CHANGES = range(2)
_RATE_CUTS = 4
_LOOK_AHEAD = 12


class Schedule(NamedTuple):
    is_perceptron: bool
    rate: float
    tolerance: float  # the share of (loss + floor) that counts as an improvement
    patience: int  # the epochs without one that make a stall
    allowance: float = 0.0  # and the mistakes, of which 40 rows count as one more
    floor: float = 0.0
    activation: int = IDENTITY
    adapts: bool = False  # whether the rate falls after a stall
    in_batch: bool = False
    key: int = -1  # for shuffling
    epochs_before: int = 0
    rows_before: int = 0


@kernel_part
def _add(weights: Floats, step: float, inputs: Floats) -> None:
    for i in range(len(inputs)):
        weights[i] += step * inputs[i]
    weights[len(inputs)] += step


@kernel
def train_neuron(
    inputs: Floats, wanted: Floats, plan: Schedule, state: Floats, losses: Floats, stop: Flags
) -> tuple[int, int]:
    """Runs an epoch for each of `losses` at most. Returns their number, and why it ended."""
    count, width = inputs.shape
    weights, dated, changes = state[WEIGHTS], state[DATED_CHANGES], np.zeros(width + 1, np.float64)
    order = np.arange(count)
    rate, mark, stalled, wasted, cuts = plan.rate, np.inf, 0, 0.0, 0
    for epoch in range(len(losses)):
        if plan.key >= 0:
            shuffle(order, plan.key, plan.epochs_before + epoch)
        loss = 0.0
        for turn in range(count):
            prefetch(inputs[u(order[u(min(turn + _LOOK_AHEAD, count - 1))])])
            row, goal = inputs[u(order[turn])], wanted[u(order[turn])]
            net = dot(row, weights) + weights[width]
            if plan.is_perceptron:
                if goal * net <= 0:
                    loss += 1
                    _add(weights, rate * goal, row)
                    _add(dated, rate * goal * (plan.rows_before + epoch * count + turn), row)
                continue
            output = activate(plan.activation, net)
            loss += (goal - output) ** 2 / 2
            # A rectifier that is silent when it should fire would otherwise never learn.
            step = (goal - output) * (
                1.0 if plan.activation == RELU else slope(plan.activation, output)
            )
            if plan.in_batch:
                _add(changes, step, row)
            elif plan.adapts and plan.activation in (
                IDENTITY,
                RELU,
            ):  # An outlier must not overshoot.
                _add(weights, step * min(rate, 1 / (1 + dot(row, row))), row)
            else:
                _add(weights, step * rate, row)
        for i in range(width + 1 if plan.in_batch else 0):
            weights[i], changes[i] = weights[i] + rate * changes[i] / count, 0
        losses[epoch] = loss = loss / count
        if not np.isfinite(loss + dot(weights, weights)) or loss > 1e6 * (losses[0] + 1e-3):
            return epoch + 1, DIVERGED
        if loss < 1e-24 or stop[0]:
            return epoch + 1, FLAWLESS
        stalled, wasted = stalled + 1, wasted + (loss + 0.025) * count
        if loss < mark - plan.tolerance * (loss + plan.floor):
            mark, stalled, wasted = loss, 0, 0.0
        if stalled >= plan.patience and wasted >= plan.allowance:
            if not plan.adapts or cuts == _RATE_CUTS:
                return epoch + 1, SETTLED
            rate, cuts, stalled = rate / 4, cuts + 1, 0
    return len(losses), AT_LIMIT
