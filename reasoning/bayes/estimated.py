"""A number that was sampled, and says so."""

from typing import Self

import pandas as pd

from .._jit.compiler import Floats


class Estimated(float):
    """A float that was estimated by sampling, where no exact answer could be had.

    Parameters
    ----------
    value : float
        The estimate.
    stderr : float
        Its standard error. It covers sampling alone, and not the uncertainty of the network.

    Examples
    --------
    >>> from priorly.reasoning import Estimated
    >>> Estimated(0.19512, 0.0004)
    0.19512 ± 0.0004 (estimated; Monte Carlo error)
    """

    __slots__ = ("stderr",)
    stderr: float

    def __new__(cls, value: float, stderr: float = 0.0) -> Self:
        number = super().__new__(cls, value)
        number.stderr = float(stderr)
        return number

    def __repr__(self) -> str:
        return f"{self:.6g} ± {float(f'{self.stderr:.1g}'):g} (estimated; Monte Carlo error)"

    def __str__(self) -> str:  # Files and formats still get a plain number.
        return float.__repr__(self)


def probability_series(values: Floats, errors: Floats | None, index: pd.Index) -> pd.Series:
    """Its name and `attrs` tell an estimate from an exact answer."""
    name = "probability" if errors is None else "estimate"
    series = pd.Series(values, index, name=name, copy=False)
    if errors is not None:
        series.attrs["stderr"] = errors.tolist()
    return series
