"""Shapley values of any model, estimated from sampled orders of the columns.

A walk starts at a background row, and takes the row's own cells one column at a time. Each column
is credited with the change that it makes, so every walk adds up exactly. Each order is also walked
backwards, which makes interactions of two columns exact. All rows take the same walks, and a row
costs O(walks * columns) predictions.

See Štrumbelj and Kononenko, Explaining Prediction Models and Individual Predictions with Feature
Contributions, 2014; and Mitchell, Cooper, Frank and Holmes, Sampling Permutations for Shapley Value
Estimation, 2022.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...datasets._base.errors import collected_warnings
from ...datasets.encoded import Encoded
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Floats, Ints
from .additive import Additive, require_affordable

_FIRST_CELLS, _MOST_CELLS = 1 << 15, 1 << 19  # in one call of the model


def sampled(
    predict: Callable[[Encoded], Floats],
    table: Encoded,
    background: Encoded,
    scale: str,
    random: np.random.Generator,
) -> Additive:
    """`predict` gives scores by row. A date and its calendar parts are one player."""
    players, n_players, scores = (
        table.schema.sources,
        len(table.schema.inputs.names),
        predict(table),
    )
    with collected_warnings():
        at_start = predict(background)
    orders = random.permuted(np.tile(np.arange(n_players), (len(background), 1)), axis=1)
    # By walk and player: the step at which it joins.
    turns = np.vstack([orders, n_players - 1 - orders])
    starts = np.tile(np.arange(len(background)), 2)

    def walked(rows: Ints, walks: Ints, direction: Floats) -> Any:
        """The terms of each of these pairs of a row and a walk."""
        has_joined = turns[walks].T[players][..., None] <= np.arange(n_players - 1)
        mixed = _mixed(table.take(rows), background.take(starts[walks]), has_joined)
        values = np.empty((len(rows), n_players + 1, scores.shape[1]))
        values[:, 0], values[:, -1] = at_start[starts[walks]], scores[rows]
        if len(mixed):
            values[:, 1:-1] = predict(mixed).reshape(len(rows), n_players - 1, -1)
        changes = np.diff(np.einsum("isk,ik->is", values, direction[rows]))
        return np.take_along_axis(changes, turns[walks], axis=1)

    def terms(direction: Floats) -> Floats:
        sums, total = np.zeros((len(table), n_players)), len(table) * len(turns)
        done, cells = 0, _FIRST_CELLS
        with progress("Explaining", total) as advance, collected_warnings():
            while done < total:
                size = min(total - done, 1 + cells // (n_players * len(players)))
                rows, walks = np.divmod(np.arange(done, done + size), len(turns))
                started = time.perf_counter()
                np.add.at(sums, rows, walked(rows, walks, direction))
                if not done:  # Only a trial can tell what any model costs.
                    seconds_each = (time.perf_counter() - started) / size * len(turns)
                    require_affordable(len(table), seconds_each)
                done, cells = done + size, min(2 * cells, _MOST_CELLS)
                advance(size)
        return sums / len(turns)

    return Additive(at_start.mean(axis=0), scores, terms, scale, is_exact=False)


def _mixed(rows: Encoded, background: Encoded, has_joined: Any) -> Encoded:
    """A row for each pair and step. `has_joined` is by column, pair and step."""
    numeric, count = rows.schema.numeric, has_joined[0].size
    numbers = np.where(has_joined[numeric], rows.numbers[..., None], background.numbers[..., None])
    codes = np.where(has_joined[~numeric], rows.codes[..., None], background.codes[..., None])
    return Encoded(
        rows.schema, numbers.reshape(len(numbers), count), codes.reshape(len(codes), count)
    )
