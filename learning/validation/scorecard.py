"""Running scores of a network's answers for one target, over a table of any length."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from ...datasets._base.errors import counted, shown
from ...datasets._base.types import Label
from ...datasets.labels import UNKNOWN
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Floats
from ..evaluation.calibration import calibration_error, calibration_sums, clopper_pearson
from ..evaluation.metrics import METRICS, percent, three_places
from .forecasts import HAPPENED, STATED, contributions, quantities_in, read_columns


class Scorecard:
    """The baseline knows the column's own shares or mean, and nothing of the rest of a row."""

    def __init__(self, net: BayesNet, target: Label) -> None:
        self._net, self._target, self._v = net, target, net._model.names.code(target)
        self._states = net._model.states[self._v]
        self._counts, self._unknown = np.zeros(len(self._states)), 0
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(1))
        self._origin = math.nan  # Squares about it keep their digits.

    def add(self, frame: pd.DataFrame, expected: Floats) -> None:
        """With each row's `forecast`."""
        column = read_columns(self._net, frame, [self._v])[self._v]
        self._unknown += int((column.codes == UNKNOWN).sum())
        if not (rows := (column.codes >= 0) & ~np.isnan(expected[:, 0])).any():
            return
        self._counts += np.bincount(column.codes[rows], minlength=len(self._counts))
        scores = {x: y[rows] for x, y in contributions(self._states, column, expected).items()}
        if STATED in scores:
            sums = calibration_sums(scores.pop(STATED), scores.pop(HAPPENED))
            self._sums["calibration"] = self._sums["calibration"] + sums
        if (numbers := quantities_in(self._states, column)) is not None:
            self._origin = numbers[rows][0] if math.isnan(self._origin) else self._origin
            offsets = numbers[rows] - self._origin
            scores |= {"numbers": np.ones(len(offsets)), "offsets": offsets, "squares": offsets**2}
        for name, values in scores.items():
            self._sums[name] += values.sum()

    def sentences(self) -> list[str]:
        """There are none if the column was blank."""
        name, rows = shown(self._target), int(self._counts.sum())
        said = [*self._of_states(rows), *self._of_numbers()]
        if said:
            said.insert(0, f"Against the {counted(rows, 'known value')} of {name}:")
        if self._unknown:
            said.append(f"Not compared, as no value of {name}: {counted(self._unknown, 'cell')}.")
        return said

    def _of_states(self, rows: int) -> list[str]:
        if "accuracy" not in self._sums:
            return []
        right, shares = self._sums["accuracy"], self._counts[self._counts > 0] / rows
        low, high = (percent(x.item()) for x in clopper_pearson(right, np.array(rows)))
        log_loss, entropy = self._sums["log_loss"].item() / rows, float(-shares @ np.log(shares))
        error, by_chance = map(three_places, calibration_error(self._sums["calibration"]))
        commonest = shown(self._states.labels[self._counts.argmax()])
        return [
            f"accuracy {percent(right.item() / rows)} (95% interval {low} to {high}; always "
            f"{commonest} gets {percent(shares.max())}).",
            f"Log loss {three_places(log_loss)} (their shares alone get {three_places(entropy)}).",
            f"Calibration error {error} (chance alone gives about {by_chance}).",
        ]

    def _of_numbers(self) -> list[str]:
        if "numbers" not in self._sums:
            return []
        squared, absolute, offset, square = (
            (self._sums[x] / self._sums["numbers"]).item()
            for x in ("rmse", "mae", "offsets", "squares")
        )
        figures = math.sqrt(squared), math.sqrt(max(square - offset**2, 0)), absolute
        rmse, sd, mae = map(METRICS["rmse"].text, figures)
        return [f"RMSE {rmse} (their mean alone gets {sd}), and mean absolute error {mae}."]
