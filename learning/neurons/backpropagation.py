"""A multi-layer perceptron's forward pass, gradient and updates.

The parameters are one flat array: for each layer, a row of weights for each input, then the biases.
"""

from typing import Any, NamedTuple

import numpy as np

from ...reasoning.compute.arithmetic import decay, dot, prefetch, shuffle
from ...reasoning.compute.compiling import Flags, Floats, Ints, kernel, kernel_part, u, whole
from .activations import SIGMOID, activate_all, apply_slopes, slope

PREDICT, MEASURE, DIFFERENTIATE, DESCEND = range(4)
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
# Smaller numbers would soon be subnormal, which some processors take a hundred times as long over.
_NEGLIGIBLE = 1e-150


class Network(NamedTuple):
    sizes: Ints  # from the inputs to the outputs
    activation: int
    is_classifier: bool  # Its outputs are a softmax, or a sigmoid if there is one.
    is_cross_entropy: bool
    alpha: float


class Optimiser(NamedTuple):
    is_adam: bool
    rate: float
    momentum: float
    moments: Floats  # two rows as long as the parameters
    steps: Ints  # one number


@kernel_part
def _softmax(nets: Floats) -> None:
    for row in nets:
        largest = row[0]
        for value in row:
            largest = max(largest, value)
        for k in range(len(row)):
            row[k] = decay(largest - row[k])
        total = 0.0
        for value in row:
            total += value
        for k in range(len(row)):
            row[k] /= total


@kernel_part
def _loss(net: Network, outputs: Floats, goal: float, errors: Floats) -> float:
    """One row's loss. `errors` gets its derivative by the output neurons' net inputs."""
    if len(outputs) == 1:
        errors[0] = error = outputs[0] - goal
        if net.is_cross_entropy:
            return -np.log(max(outputs[0] if goal else 1 - outputs[0], 1e-300))  # type: ignore[no-any-return]
        if net.is_classifier:
            errors[0] *= slope(whole(SIGMOID), outputs[0])
        return error * error / 2  # type: ignore[no-any-return]
    for k in range(len(outputs)):
        errors[k] = outputs[k] - (k == goal)
    if net.is_cross_entropy:
        return -np.log(max(outputs[whole(goal)], 1e-300))  # type: ignore[no-any-return]
    loss, shared = dot(errors, errors) / 2, dot(errors, outputs)
    for k in range(len(outputs)):
        errors[k] = outputs[k] * (errors[k] - shared)
    return loss


@kernel_part
def _kept(value: float) -> float:
    return 0.0 if abs(value) < _NEGLIGIBLE else value


@kernel_part
def _update(parameters: Floats, gradient: Floats, optimiser: Optimiser) -> None:
    first, second, rate = optimiser.moments[0], optimiser.moments[1], optimiser.rate
    optimiser.steps[0] += 1
    if optimiser.is_adam:  # Kingma and Ba, 2015
        steps = float(optimiser.steps[0])
        rate *= np.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps)
        for i in range(len(parameters)):
            first[i] = _kept(_BETA_1 * first[i] + (1 - _BETA_1) * gradient[i])
            second[i] = _kept(_BETA_2 * second[i] + (1 - _BETA_2) * gradient[i] * gradient[i])
            parameters[i] = _kept(parameters[i] - rate * first[i] / (np.sqrt(second[i]) + _EPSILON))
    else:
        for i in range(len(parameters)):
            first[i] = _kept(optimiser.momentum * first[i] - rate * gradient[i])
            parameters[i] = _kept(parameters[i] + first[i])


@kernel_part
def _gather(inputs: Floats, order: Ints, out: Floats) -> None:
    for r in range(len(out)):
        prefetch(inputs[u(order[u(min(r + 12, len(order) - 1))])])
        source, row = inputs[u(order[r])], out[r]
        for i in range(len(source)):
            row[i] = source[i]


@kernel_part
def _add_biases(nets: Floats, biases: Floats) -> None:
    for r in range(len(nets)):
        row = nets[r]
        for j in range(len(biases)):
            row[j] += biases[j]


@kernel_part
def _losses(net: Network, outputs: Floats, goals: Floats, order: Ints, errors: Floats) -> float:
    total = 0.0
    for r in range(len(outputs)):
        total += _loss(net, outputs[r], goals[u(order[r])], errors[r])
    return total


@kernel_part
def _finish_gradient(errors: Floats, weights: Floats, alpha: float, gradient: Floats) -> None:
    """Adds the penalty's part and the biases', and takes the mean over the rows."""
    biases, share = gradient[len(weights) :], 1 / len(errors)
    for i in range(len(weights)):
        gradient[i] = (gradient[i] + alpha * weights[i]) * share
    for j in range(errors.shape[1]):
        biases[j] = 0
    for r in range(len(errors)):
        row = errors[r]
        for j in range(len(row)):
            biases[j] += row[j] * share


@kernel
def _matrix(flat: Floats, start: int, rows: int, columns: int) -> Any:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def run_batches(
    job: int,
    net: Network,
    parameters: Floats,
    optimiser: Optimiser,
    inputs: Floats,
    goals: Floats,
    batch: int,
    key: int,
    epoch: int,
    out: Floats,
    stop: Flags,
) -> float:
    """One pass over the rows, shuffled unless `key` is negative. Returns their mean loss.

    `out` gets the outputs for PREDICT, and otherwise the last batch's gradient. MEASURE leaves the
    penalty out.
    """
    sizes, layers = net.sizes, len(net.sizes) - 1
    at, offset = np.zeros(layers + 2, np.int64), np.zeros(layers + 1, np.int64)
    for layer in range(layers + 1):
        at[layer + 1] = at[layer] + batch * sizes[layer]
        if layer:
            offset[layer] = offset[layer - 1] + (sizes[layer - 1] + 1) * sizes[layer]
    signals, errors = np.zeros(at[layers + 1], np.float64), np.zeros(at[layers + 1], np.float64)
    order, total = np.arange(len(inputs)), 0.0
    if key >= 0:
        shuffle(order, key, epoch)
    for first in range(0, len(inputs), batch):
        if stop[0]:
            break
        rows = min(batch, len(inputs) - first)
        outputs = _matrix(signals, whole(0), rows, sizes[0])
        _gather(inputs, order[first:], outputs)
        for layer in range(layers):
            width, below = sizes[layer + 1], outputs
            weights = _matrix(parameters, offset[layer], sizes[layer] + 1, width)
            outputs, biases = _matrix(signals, at[layer + 1], rows, width), weights[sizes[layer]]
            np.dot(below, weights[: sizes[layer]], outputs)
            _add_biases(outputs, biases)
            if layer + 1 < layers or (net.is_classifier and width == 1):
                kind = net.activation if layer + 1 < layers else SIGMOID
                activate_all(kind, signals[at[layer + 1] : at[layer + 1] + rows * width])
            elif net.is_classifier:
                _softmax(outputs)
        if job == PREDICT:
            for i in range(outputs.size):
                out[first * sizes[layers] + i] = signals[at[layers] + i]
            continue
        deltas = _matrix(errors, at[layers], rows, sizes[layers])
        total += _losses(net, outputs, goals, order[first:], deltas)
        if job == MEASURE:
            continue
        for layer in range(layers - 1, -1, -1):
            height, width, start = sizes[layer], sizes[layer + 1], offset[layer]
            below, own = (
                _matrix(signals, at[layer], rows, height),
                parameters[start : start + height * width],
            )
            np.dot(below.T, deltas, _matrix(out, start, height, width))
            _finish_gradient(deltas, own, net.alpha, out[start:])
            total += net.alpha * dot(own, own) / 2
            if layer:
                above, deltas = deltas, _matrix(errors, at[layer], rows, height)
                np.dot(above, _matrix(parameters, start, height, width).T, deltas)
                apply_slopes(
                    net.activation,
                    signals[at[layer] :],
                    errors[at[layer] : at[layer] + rows * height],
                )
        if job == DESCEND:
            _update(parameters, out, optimiser)
    return total / len(inputs)
