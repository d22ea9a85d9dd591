"""Targets so far from all the others that the squared error sees nothing else."""

import numpy as np

from ...datasets._base.display import format_number
from ...datasets._base.errors import counted, warn
from .._base.targets import Target

_LEAST_LEARNED = 0.25  # of the variance
_LEAST_ROWS, _MOST_WILD = 30, 0.01
_GAP = 8  # times as far from the median as the next


def capped_target(target: Target, learned: float) -> Target | None:
    """With its wild values brought into the others' range, if it has any that cannot be predicted.

    `learned` is what the trials took off the mean squared error.
    """
    values = target.values
    if target.classes is not None or len(values) < _LEAST_ROWS:
        return None
    errors = values - np.average(values, weights=target.weights)
    if learned > _LEAST_LEARNED * np.average(errors**2, weights=target.weights):
        return None
    distances = abs(values - np.median(values))
    farthest = np.sort(distances)[-2 - int(_MOST_WILD * len(values)) :]
    gaps = np.flatnonzero((farthest[1:] > _GAP * farthest[:-1]) & (farthest[:-1] > 0))
    if not len(gaps):
        return None
    usual = values[distances <= farthest[gaps[0]]]
    low, high, wildest = map(format_number, (usual.min(), usual.max(), values[distances.argmax()]))
    warn(
        f"The target is far outside the others' range of {low} to {high} in "
        f"{counted(len(values) - len(usual), 'row')}, as far as {wildest}. Boosting could not "
        "predict that, and took the end of the range instead. Correct the target, or if it is "
        "right, take its logarithm or give early_stopping=False."
    )
    return target._replace(values=values.clip(usual.min(), usual.max()))
