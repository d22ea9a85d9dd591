"""Decision rules: which rows to flag, for a recall, a precision or the least expected cost.

A recall is had by a quantile of the class's held-out probabilities. The lowest threshold that
reaches a precision owes some of that to luck, so it must do so with a standard error to spare.
Both leave a margin near a large leaf, which the refitted model may put on either side. Costs need
no search, since the probabilities are calibrated.

See Elkan, The Foundations of Cost-Sensitive Learning, 2001.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.display import Summarised, format_number, format_probability
from ...datasets._base.errors import InputError, counted, listed, shown
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats
from .costs import check_costs, read_costs
from .trade_off import TradeOff
from .weights import effective_rows, wilson

_SPARE = 1.0  # standard errors of a precision
_SPREADS = 2.0  # from model to model, to spare
_FEWEST_FLAGGED = 20  # rows, to show a precision


class HeldOutRows(NamedTuple):
    """Some of them, on which to try a table of costs."""

    probabilities: NDArray[np.float32]
    actual: NDArray[np.int64]
    weights: Floats


@dataclass(frozen=True, repr=False, eq=False)
class DecisionRule(Summarised):
    """How a classifier's `predict` decides, and how that did on held-out rows.

    Attributes
    ----------
    positive : label
        The class to flag.
    threshold : float
        A row is flagged if that class's probability is at least this. Any other row gets the
        likeliest of the other classes. It is NaN if a table of costs chooses among many classes.
    goal : str
        What was asked for, in words.
    cost : float
        The mean cost of a row, or NaN if no costs were given.
    """

    positive: Hashable
    threshold: float
    goal: str
    cost: float
    _figures: Floats  # by row of `figures`
    _code: int
    _costs: Floats | None  # by actual and predicted class, if there is no threshold
    _choice: str  # how the positive class was chosen, if nobody named it

    @property
    def recall(self) -> float:
        """The share of the class's held-out rows that were flagged."""
        return float(self._figures[0, 0])

    @property
    def precision(self) -> float:
        """The share of the flagged held-out rows that were of the class, or NaN if none was."""
        return float(self._figures[1, 0])

    @property
    def flagged(self) -> float:
        """The share of all held-out rows that were flagged."""
        return float(self._figures[2, 0])

    @property
    def figures(self) -> pd.DataFrame:
        """Those three shares as `held_out`, with the `low` and `high` ends of 95% intervals."""
        names = ["recall", "precision", "flagged"]
        return pd.DataFrame(self._figures, names, ["held_out", "low", "high"])

    def _is_sound(self, classes: Codebook) -> bool:
        table = self._costs
        return (
            classes.find(self.positive) == self._code >= 0
            and self._figures.shape == (3, 3)
            and (0 <= self.threshold <= 1 if table is None else table.shape == (len(classes),) * 2)
        )

    def _decide(self, probabilities: Floats) -> NDArray[np.intp]:
        if self._costs is not None:
            return (probabilities @ self._costs).argmin(axis=1)  # type: ignore[no-any-return]
        scores = probabilities.copy()
        scores[:, self._code] = np.where(scores[:, self._code] >= self.threshold, 2, -1)
        return scores.argmax(axis=1)  # type: ignore[no-any-return]

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        name, flagged = f"the class {shown(self.positive)}{self._choice}", f"{self.flagged:.1%}"
        if self._costs is None:
            least = format_probability(self.threshold, 3)
            rule = f"flags {name} where its probability is at least {least}"
        else:
            rule, flagged = "predicts the class of least expected cost", f"{flagged} as {name}"
        said = [f"For {self.goal}, the model {rule}."]
        recall, precision, _ = (
            f"{x:.0%} ({low:.0%} to {high:.0%})" for x, low, high in self._figures
        )
        found = f", and found {recall} of that class. Of those flagged, {precision} were right"
        said.append(f"On held-out rows it flagged {flagged}{found * bool(self.flagged)}.")
        if not math.isnan(self.cost):
            said.append(f"The mean cost of a row was {format_number(self.cost, 3)}.")
        return said, self.figures


def check_request(recall: Any, precision: Any, costs: Any) -> bool:
    """Whether a rule is asked for. It refuses what no rows could make right."""
    asked = {"recall": recall, "precision": precision, "costs": costs}
    if len(given := [name for name, value in asked.items() if value is not None]) > 1:
        raise InputError(f"A rule has one goal. Give {' or '.join(given)}, not both.")
    for name in set(given) - {"costs"}:
        if not isinstance(asked[name], Real) or not 0 < asked[name] <= 1:
            raise InputError(
                f"{name} must be above 0 and at most 1, such as 0.8, not {shown(asked[name])}."
            )
    if costs is not None:
        check_costs(costs)
    return bool(given)


def check_positive(classes: Codebook, positive: Any, costs: Any) -> None:
    """The rarest of many classes may be a misspelling, so a threshold's class is not guessed."""
    if positive is not None:
        classes.code(positive)
    elif len(classes) > 2 and costs is None:
        raise InputError(f"Name the class to flag as positive: one of {listed(classes.labels)}.")


def positive_code(classes: Codebook, trade_offs: list[TradeOff], positive: Any) -> int:
    """As named, or else the rarest class, and in a tie the later."""
    if positive is not None:
        return classes.code(positive)
    return min(range(len(classes)), key=lambda code: (trade_offs[code].share or 1, -code))


def choose_rule(
    classes: Codebook,
    trade_offs: list[TradeOff],
    sample: HeldOutRows | None,
    *,
    recall: float | None,
    precision: float | None,
    costs: Any,
    positive: Any,
) -> DecisionRule:
    code = positive_code(classes, trade_offs, positive)
    curve, label = trade_offs[code], classes.labels[code]
    if not curve.share:
        raise InputError(f"No held-out row is of the class {shown(label)}, so no rule can find it.")
    check_positive(classes, positive, costs)
    table, threshold = None, math.nan
    if recall is not None:
        goal, threshold = f"a recall of {100 * recall:g}%", _for_recall(curve, recall, label)
    elif precision is not None:
        goal = f"a precision of {100 * precision:g}%"
        threshold = _for_precision(curve, precision, label)
    else:
        goal, table = read_costs(costs, classes, np.array([x.share for x in trade_offs]), code)
    if table is not None and len(table) > 2 and sample is not None:
        cost, figures = _by_least_cost(sample, table, code, curve)
    else:
        threshold = threshold if table is None else _for_costs(table)
        cost, figures, table = *_by_threshold(curve, threshold, table), None
    choice = f" (the {'rarer' if len(classes) == 2 else 'rarest'})" * (positive is None)
    return DecisionRule(label, threshold, goal, cost, figures, code, table, choice)


def _by_threshold(curve: TradeOff, threshold: float, table: Floats | None) -> tuple[float, Floats]:
    """The held-out cost, if there is a table, and figures."""
    hits, flagged, spreads = curve.at(threshold)
    missed = curve.share - hits
    outcomes = [[1 - flagged - missed, flagged - hits], [missed, hits]]
    cost = math.nan if table is None else float((table * outcomes).sum())
    return cost, _figures(hits, flagged, curve.share, curve.positives, curve.rows, spreads)


def _by_least_cost(
    sample: HeldOutRows, table: Floats, code: int, curve: TradeOff
) -> tuple[float, Floats]:
    chosen = (sample.probabilities @ table).argmin(axis=1)
    weights = sample.weights / sample.weights.sum()
    own, is_flagged = weights * (sample.actual == code), chosen == code
    sizes = min(curve.positives, effective_rows(own)), min(curve.rows, effective_rows(weights))
    figures = _figures(own @ is_flagged, weights @ is_flagged, own.sum(), *sizes, np.zeros(3))
    return float(weights @ table[sample.actual, chosen]), figures


def _figures(
    hits: Any, flagged: Any, share: float, positives: float, rows: float, spreads: Floats
) -> Floats:
    """The recall, the precision and the share flagged, each with the ends of its interval."""
    shares = np.array([hits / (share or np.nan), hits / (flagged or np.nan), flagged]).clip(max=1)
    sizes = np.array([positives, flagged * rows, rows])
    sizes = sizes / (1 + sizes * spreads**2 / (shares * (1 - shares) + 1e-12))
    return np.column_stack([shares, *wilson(shares, sizes)]).clip(0, 1)


def _for_costs(table: Floats) -> float:
    false_alarm, miss = table[0, 1] - table[0, 0], table[1, 0] - table[1, 1]
    return float(false_alarm / (false_alarm + miss))


def _for_recall(curve: TradeOff, recall: float, label: Any) -> float:
    """A new row of the class is as likely to take any rank among the held-out ones."""
    safe = curve.recall - _SPREADS * curve.spreads[0]
    needed = min(1.0, recall * (1 + 1 / curve.positives))
    if (reached := np.flatnonzero(safe[:-1] >= needed - 1e-9)).size:
        return float(curve.thresholds[reached[0]])
    most = math.floor(100 * safe[:-1].max(initial=0) / (1 + 1 / curve.positives)) / 100
    raise InputError(
        f"A recall of {recall:g} in the class {shown(label)} would flag every row. The most that "
        f"its {counted(round(curve.positives), 'held-out row')} support without that is {most:g}. "
        "Ask for no more, choose another model, or name another class as positive."
    )


def _for_precision(curve: TradeOff, precision: float, label: Any) -> float:
    rows = curve.flagged * curve.rows
    is_enough = rows >= min(_FEWEST_FLAGGED, curve.share * curve.rows / 2)
    safe = np.where(
        is_enough, wilson(curve.precision, rows, _SPARE)[0] - _SPREADS * curve.spreads[1], 0
    )
    if (reached := np.flatnonzero(safe >= precision)).size:
        # Of the thresholds that find as many, the highest has the fewest false alarms.
        return float(curve.thresholds[reached[curve.hits[reached].argmax()]])
    best = safe.argmax()
    digits = 3 if safe[best] > 0.99 else 1 - math.floor(math.log10(max(safe[best], 1e-9)))
    most = math.floor(safe[best] * 10**digits) / 10**digits
    raise InputError(
        f"No threshold can be relied on for a precision of {precision:g} in the class "
        f"{shown(label)}. The most that {counted(round(curve.rows), 'held-out row')} support "
        f"is {most:g}, with a recall of {curve.recall[best]:.2g}. Ask for no more, or for a recall."
    )
