"""Backpropagation.

The forward pass gives each layer's outputs. A layer's deltas are the derivatives of the loss by its
net inputs. The backward pass starts from the output layer's, and at each layer

    gradient of the weights = outputs below' @ deltas
    deltas below = (deltas @ weights') * derivative of the activation

A batch costs O(rows * weights). See Rumelhart, Hinton and Williams, Learning Representations by
Back-Propagating Errors, 1986.

The parameters are one flat array: for each layer, a row of weights for each input, then the biases.
The one-hot inputs of categories are not stored, so the first layer's product has two parts: a dense
one for the numbers, and `one_hot_product`.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...datasets._base.errors import InputError
from ...reasoning._base.jobs import run_job
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.activations import SIGMOID, activate_all
from ...reasoning._jit.arithmetic import dot
from ...reasoning._jit.compiler import Flags, Floats, Ints, bool_, int64, kernel, uint64, writable
from ...reasoning._jit.random import shuffle
from ..vectors.vectors import Vectors
from .layers import (
    Architecture,
    add_biases,
    finish_gradient,
    gather_rows,
    multiply_by_derivatives,
    one_hot_product,
    row_loss,
    softmax,
)
from .optimisers import Optimiser, update

PREDICT, LOSS, GRADIENT, TRAIN = range(4)  # how far a pass goes


class _Buffers(NamedTuple):
    outputs: Floats  # for each layer in turn, by row of a batch; of the inputs, only the numbers
    deltas: Floats  # likewise
    widths: Ints  # by layer: the outputs in a row
    first_output: Ints  # by layer
    first_parameter: Ints  # by layer


def run_network(
    task: int,
    net: Architecture,
    parameters: Floats,
    optimiser: Optimiser,
    vectors: Vectors,
    targets: Floats,
    row_weights: Floats | None,
    batch: int,
    shuffle_key: int,
    epoch: int,
) -> tuple[float, Floats]:
    """One pass over the rows, shuffled unless the key is negative.

    Returns their mean loss, and the outputs for PREDICT or else the last batch's gradient. LOSS
    leaves the penalty out.
    """
    sizes, batch = net.layer_sizes.tolist(), max(1, min(batch, vectors.n_rows))
    if net.is_classifier and targets.max(initial=0) >= max(2, sizes[-1]):
        raise InputError("classes_ no longer fits the network. Fit it again.")
    widths = np.array([vectors.numbers.shape[1], *sizes[1:]])
    first_output = np.append(0, batch * widths.cumsum())
    first_parameter = np.array([0, *accumulate((m + 1) * n for m, n in pairwise(sizes))])
    size = first_output[-1]
    require_memory(16.0 * size, f"A batch of {batch:,} rows", "Use smaller batches or layers.")
    buffers = _Buffers(np.empty(size), np.empty(size), widths, first_output, first_parameter)
    out = np.empty(vectors.n_rows * sizes[-1] if task == PREDICT else len(parameters))
    model = net._replace(layer_sizes=writable(net.layer_sizes)), writable(parameters), optimiser
    by_row: Floats = np.empty(0) if row_weights is None else writable(row_weights)
    arguments = task, *model, vectors, targets, by_row, np.arange(vectors.n_rows), batch
    losses = list[float]()

    def run(stop: Flags) -> None:
        losses.append(_epoch(*arguments, shuffle_key, epoch, buffers, out, stop))

    run_job(run, len(parameters) * vectors.n_rows * (2e-10 + 2e-9 / batch), "Running the network")
    return losses[0], out


@kernel
def _epoch(
    task: int,
    net: Architecture,
    parameters: Floats,
    optimiser: Optimiser,
    vectors: Vectors,
    targets: Floats,
    row_weights: Floats,  # empty if the rows count alike
    order: Ints,
    batch: int,
    shuffle_key: int,
    epoch: int,
    buffers: _Buffers,
    out: Floats,
    stop: Flags,
) -> float:
    """For each batch: forward, loss, backward and update, as far as the task goes."""
    loss, last_layer, width = 0.0, buffers.first_output[-2], net.layer_sizes[-1]
    if shuffle_key >= 0:
        shuffle(order, shuffle_key, epoch)
    for first in range(0, len(order), batch):
        if stop[0]:
            break
        rows = order[first : first + batch]
        outputs = _forward(net, parameters, vectors, rows, buffers)
        if task == PREDICT:
            for i in range(outputs.size):
                out[first * width + i] = buffers.outputs[last_layer + i]
            continue
        deltas, batch_loss = _matrix(buffers.deltas, last_layer, len(rows), width), 0.0
        for r in range(len(rows)):
            weight = row_weights[uint64(rows[r])] if len(row_weights) else 1.0
            batch_loss += weight * row_loss(net, outputs[r], targets[uint64(rows[r])], deltas[r])
            for k in range(width):
                deltas[r, k] *= weight
        loss += batch_loss
        if task != LOSS:
            loss = _backward(net, parameters, vectors, rows, buffers, deltas, loss, out)
        if task == TRAIN:
            update(parameters, out, optimiser)
    return loss / len(order)


@kernel
def _forward(
    net: Architecture, parameters: Floats, vectors: Vectors, rows: Ints, buffers: _Buffers
) -> Floats:
    """Fills in every layer's outputs, and returns the last."""
    sizes, last = net.layer_sizes, len(net.layer_sizes) - 2
    outputs = _matrix(buffers.outputs, int64(0), len(rows), buffers.widths[0])
    gather_rows(vectors.numbers, rows, outputs)
    for layer in range(last + 1):
        width, below, start = sizes[layer + 1], outputs, buffers.first_output[layer + 1]
        weights = _matrix(parameters, buffers.first_parameter[layer], sizes[layer] + 1, width)
        outputs = _matrix(buffers.outputs, start, len(rows), width)
        np.dot(below, weights[: buffers.widths[layer]], outputs)
        if layer == 0:
            one_hot_product(vectors, rows, weights, outputs, bool_(False))
        add_biases(outputs, weights[sizes[layer]])
        if layer < last or (net.is_classifier and width == 1):
            activation = net.activation if layer < last else SIGMOID
            activate_all(activation, buffers.outputs[start : start + outputs.size])
        elif net.is_classifier:
            softmax(outputs)
    return outputs


@kernel
def _backward(
    net: Architecture,
    parameters: Floats,
    vectors: Vectors,
    rows: Ints,
    buffers: _Buffers,
    deltas: Floats,
    loss: float,
    out: Floats,
) -> float:
    """From the last layer's deltas, fills `out` with the gradient. Returns `loss` penalised."""
    sizes = net.layer_sizes
    for layer in range(len(sizes) - 2, -1, -1):
        height, width = buffers.widths[layer], sizes[layer + 1]
        start, below_start = buffers.first_parameter[layer], buffers.first_output[layer]
        below = _matrix(buffers.outputs, below_start, len(rows), height)
        # This layer's gradient, from its deltas.
        gradient = _matrix(out, start, sizes[layer], width)
        np.dot(below.T, deltas, gradient[:height])
        if layer == 0:
            out[height * width : gradient.size] = 0.0
            one_hot_product(vectors, rows, gradient, deltas, bool_(True))
        weights = parameters[start : start + gradient.size]
        finish_gradient(deltas, weights, net.alpha, out[start:])
        loss += net.alpha * dot(weights, weights) / 2
        if layer > 0:  # The deltas of the layer below, by the chain rule.
            above, deltas = deltas, _matrix(buffers.deltas, below_start, len(rows), height)
            np.dot(above, _matrix(parameters, start, height, width).T, deltas)
            span = slice(below_start, below_start + deltas.size)
            multiply_by_derivatives(net.activation, buffers.outputs[span], buffers.deltas[span])
    return loss


@kernel
def _matrix(flat: Floats, start: int, rows: int, columns: int) -> Floats:
    """A view, so that writing to it fills the flat array."""
    return flat[start : start + rows * columns].reshape(rows, columns)
