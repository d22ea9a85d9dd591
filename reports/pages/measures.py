"""What a page reports of a variable, its mean or its states' probabilities, with intervals."""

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
FROM_PRIOR = "†"  # A star would be read as significance.
ON_PRIOR = (
    "rests mostly on the prior. The cells of the tables behind it have few rows each, so they lean "
    "on a simpler model."
)
CREDIBLE = (
    "In brackets are 95% credible intervals. They allow for the number of rows, and take the graph "
    "as right."
)


def is_quantity(net: BayesNet, name: Label) -> bool:
    """A few whole numbers may well be codes."""
    states = net._model.states[net._model.names.code(name)]
    if isinstance(states, Intervals):
        return states.unit == "numbers"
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
    """A mean has the digits that an interval so wide allows."""
    if is_mean:
        return number_text(value, width / 10)
    return as_percent(value, digits=2 if 0 < value < 0.01 else 3)


def with_interval(is_mean: bool, answer: Any, words: str = "", width: float | None = None) -> str:
    """The answers of one table share a `width`, so that they have the same decimals."""
    width = answer.high - answer.low if width is None else width
    values = answer.estimate, answer.low, answer.high
    estimate, low, high = (figure_text(is_mean, x, width) for x in values)
    return f"{estimate} ({words}{low} to {high})"


def marked(is_mean: bool, answer: Any, width: float | None = None) -> str:
    return with_interval(is_mean, answer, width=width) + FROM_PRIOR * bool(answer.rests_on_prior)
