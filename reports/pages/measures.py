"""What a page reports of a variable, its mean or its states' probabilities, with intervals."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ...datasets._base.display import as_percent
from ...datasets._base.types import Label
from ...datasets.intervals import Intervals
from ...datasets.whole_numbers import WholeNumbers
from ...reasoning import BayesNet
from ..posteriors import number_text

MOST_STATES = 6
_MOST_DECIMALS = 5
FROM_PRIOR = "†"  # A star would be read as significance.
ON_PRIOR = (
    "rests mostly on the simpler model behind the prior, as the table cells in use have few rows "
    "each."
)
CREDIBLE = (
    "In brackets are 95% credible intervals. They allow for the number of rows, and take the graph "
    "as right."
)


def is_quantity(net: BayesNet, name: Label) -> bool:
    """A few whole numbers may well be codes, and intervals that were given hold no numbers."""
    states = net._model.states[net._model.names.code(name)]
    if isinstance(states, Intervals):
        return states.unit == "numbers" and (name in net.continuous or bool(states.summary))
    return isinstance(states, WholeNumbers) and len(states) > MOST_STATES


@dataclass(frozen=True)
class Measure:
    net: BayesNet
    variable: Label
    states: tuple[int, ...]  # their codes, or none for the mean

    @classmethod
    def of(cls, net: BayesNet, variable: Label) -> Self:
        """Of two states it takes the second, as an effect does, and of many the likeliest."""
        if is_quantity(net, variable):
            return cls(net, variable, ())
        count = len(net.states(variable))
        states = [1] if count == 2 else list(range(count))
        if count > MOST_STATES:
            states = np.argsort(-net.query([variable]).to_numpy(), kind="stable").tolist()
        return cls(net, variable, tuple(sorted(states[:MOST_STATES])))

    @property
    def is_mean(self) -> bool:
        return not self.states

    @property
    def labels(self) -> list[Label]:
        return [self.net.states(self.variable)[code] for code in self.states]

    @property
    def names(self) -> list[str]:
        return [f"{self.variable} = {x}" for x in self.labels] or [f"mean {self.variable}"]

    def given(self, evidence: Any = None) -> pd.DataFrame:
        """By name: the `estimate`, `low`, `high` and whether it `rests_on_prior`."""
        if self.is_mean:
            found = self.net.mean_interval(self.variable, evidence)
        else:
            found = self.net.credible_interval([self.variable], evidence)
        values = found.to_numpy()[list(self.states) or [0]]
        table = pd.DataFrame(values, pd.Index(self.names, name="of"), ["estimate", "low", "high"])
        return table.assign(rests_on_prior=bool(found.attrs["rests_on_prior"]))


def figure_text(is_mean: bool, value: float, width: float) -> str:
    """With the digits that an interval so wide allows. Nothing looks certain that is not.

    >>> [figure_text(False, x, 0.1) for x in (0.5, 2e-4, 0, 0.9999)], figure_text(False, 2e-4, 3e-4)
    (['50.0%', '<0.1%', '0.0%', '>99.9%'], '0.020%')
    """
    if is_mean:
        return number_text(value, width / 10)
    decimals = max(1, -math.floor(math.log10(10 * width))) if width > 0 else 1
    step = 10.0 ** -(decimals + 2)
    if decimals > _MOST_DECIMALS:
        return as_percent(value)
    if 0 < value < step / 2:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1e-12 < 1 - value < step / 2 else f"{value:.{decimals}%}"


def with_interval(is_mean: bool, answer: Any, words: str = "", width: float | None = None) -> str:
    """The answers of one table share a `width`, so that they have the same decimals."""
    width = answer.high - answer.low if width is None else width
    values = answer.estimate, answer.low, answer.high
    estimate, low, high = (figure_text(is_mean, x, width) for x in values)
    return f"{estimate} ({words}{low} to {high})"


def marked(is_mean: bool, answer: Any, width: float | None = None) -> str:
    return with_interval(is_mean, answer, width=width) + FROM_PRIOR * bool(answer.rests_on_prior)
