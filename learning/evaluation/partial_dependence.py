"""Partial dependence: a model's mean answer with one column set to each of some values.

The rest of each row stays as it is. A date is moved by its hour, its weekday, its month or whole
weeks, and a text has a word added. A curve costs a prediction for each value and sampled row.

See Friedman, Greedy Function Approximation: A Gradient Boosting Machine, 2001.
"""

import calendar
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.display import Summarised
from ...datasets._base.errors import collected_warnings
from ...datasets.kinds import is_numeric, unit_of
from ...datasets.labels import Codebook, one_or_many, sorted_labels
from ...reasoning._jit.compiler import Floats
from .._base.checking import unchecked
from ..attribution.additive import PROBABILITY, QUANTITY, SCORE
from ..attribution.contributions import classes_of, explained_class, quantity_name
from ..calibration.scaling import by_class
from ..naive_bayes.tokeniser import Tokeniser
from .directions import direction_of_labels, direction_of_numbers
from .folds import Rows
from .tasks import Task

MAIN_COLUMNS, POINTS = 6, 20
_MOST_LABELS, _WORDS_EACH_WAY = 12, 5
_LEAST_SHARE = 0.005  # of the rows, for a category or a blank to be shown
_TEXTS_FOR_WORDS = 2000
_BLANK = "(blank)"
_WEEK = pd.Timedelta(weeks=1)


@dataclass(frozen=True, repr=False, eq=False)
class Effects(Summarised):
    """How a model's answers go with its main columns, as `Evaluation.effects` gives.

    Attributes
    ----------
    model : str
        The model's name.
    quantity : str
        What the curves are of, such as "P(stroke=1)".
    curves : dict
        By column, a frame with a row for each value, and any blank. It has the mean answer, under
        the name of its quantity, and then the `share` of the rows at or nearest that value. Of many
        classes it follows the one that moves most, and of a date the part that does.
    directions : pandas.DataFrame
        By column: the `direction` in words, and the curve's `low` and `high`. With many classes,
        its `quantity` too.
    """

    model: str
    quantity: str
    curves: dict[Hashable, pd.DataFrame]
    directions: pd.DataFrame

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        return [
            f"How {self.quantity} from {self.model} goes with each column, on average, when the "
            "rest of a row is held as it is.",
            "These are the model's associations, and not what changing a column would cause.",
        ], self.directions


class _Sweep(NamedTuple):
    """Some values of a column."""

    shares: pd.Series  # by value
    cells: pd.Series  # for each value in turn, the cell of each sampled row
    wording: str | None  # of a label; None if the values are in order


@dataclass(frozen=True)
class PartialDependence:
    """A fitted model, and a sample of the rows that it learned from."""

    model: Any
    task: Task
    X: pd.DataFrame
    n_rows: int
    seed: int

    def effects(
        self,
        title: str,
        columns: Iterable[Hashable] | None,
        promising: Callable[[], list[int]],
        label: Hashable,
    ) -> Effects:
        place = explained_class(self.model, self._classes, label)
        if columns is None:
            places = self._main_columns(promising())
        else:
            names = Codebook(self.X.columns, "column", title)
            places = list(dict.fromkeys(map(names.code, one_or_many(columns))))
        curves: dict[Hashable, pd.DataFrame] = {}
        rows = []
        for column in places:
            found = [(x, self._curve(column, x, place)) for x in self._sweeps(column)]
            sweep, curve = max(found, key=lambda pair: pair[1].std(ddof=0))
            if sweep.wording is None:
                words = direction_of_numbers(curve)
            else:
                words = direction_of_labels(curve, sweep.wording)
            curves[self.X.columns[column]] = pd.concat(
                [curve, sweep.shares.rename("share")], axis=1
            )
            rows.append((curve.name, words, curve.min(), curve.max()))
        index = self.X.columns[places].rename("column")
        table = pd.DataFrame(rows, index, ["quantity", "direction", "low", "high"])
        if place is None and self._classes:
            return Effects(title, f"each class's {self._scale}", curves, table)
        return Effects(title, self._quantity(place), curves, table.drop(columns="quantity"))

    @cached_property
    def _classes(self) -> list[Any]:
        if self.task.regression:
            return []
        return classes_of(self.model) or sorted_labels(self.task.y.unique())

    @cached_property
    def _scale(self) -> str:
        has_scores = hasattr(self.model, "decision_function")
        is_score = has_scores and not hasattr(self.model, "predict_proba")
        return QUANTITY if self.task.regression else SCORE if is_score else PROBABILITY

    def _quantity(self, place: int | None) -> str:
        return quantity_name(self.task.y.name, self._classes, place, self._scale)

    @cached_property
    def _weights(self) -> Floats:
        weights = np.ones(len(self.X)) if self.task.weights is None else self.task.weights
        return np.asarray(weights / weights.sum())

    def _drawn(self, count: int) -> Rows:
        """By weight, at even steps through the rows in a random order."""
        order = np.random.default_rng(self.seed).permutation(len(self.X))
        count = min(count, len(order)) if self.task.weights is None else count
        return order[self._weights[order].cumsum().searchsorted((np.arange(count) + 0.5) / count)]

    @cached_property
    def _sample(self) -> pd.DataFrame:
        return self.X.take(self._drawn(self.n_rows)).reset_index(drop=True)

    def _answers(self, rows: pd.DataFrame) -> Any:
        """By row and class, or with one column for a quantity."""
        with collected_warnings(), unchecked():
            if self._scale == SCORE:
                return by_class(np.asarray(self.model.decision_function(rows)))
            if self._classes and hasattr(self.model, "predict_proba"):
                return np.asarray(self.model.predict_proba(rows))
            predicted = np.asarray(self.model.predict(rows)).reshape(len(rows), 1)
        return 1.0 * (predicted == np.array(self._classes, object) if self._classes else predicted)

    def _answers_with(self, column: int, cells: pd.Series) -> Floats:
        """By value, sampled row and class."""
        count = len(self._sample)
        rows = self._sample.take(np.arange(len(cells)) % count).reset_index(drop=True)
        rows.isetitem(column, cells.array)
        return np.reshape(self._answers(rows), (len(cells) // count, count, -1))

    def _main_columns(self, promising: list[int]) -> list[int]:
        """Those that move the answers most when each row takes another's cell."""
        whole, others = self._answers(self._sample), np.roll(np.arange(len(self._sample)), 1)
        moves = np.array(
            [
                abs(self._answers_with(x, self._sample.iloc[others, x]) - whole).mean()
                for x in promising
            ]
        )
        best = np.argsort(-moves, kind="stable")[:MAIN_COLUMNS]
        return [promising[x] for x in best if moves[x] > 1e-9 * abs(whole).mean()]

    def _curve(self, column: int, sweep: _Sweep, place: int | None) -> pd.Series:
        means = self._answers_with(column, sweep.cells).mean(axis=1)
        place = int(means.std(axis=0).argmax()) if place is None else place
        return pd.Series(means[:, place], sweep.shares.index, name=self._quantity(place))

    def _sweeps(self, column: int) -> Iterator[_Sweep]:
        cells, sampled = self.X.iloc[:, column], self._sample.iloc[:, column]
        if cells.name in self.task.texts.columns:
            yield self._words(cells, sampled)
        elif is_numeric(cells) and unit_of(cells) == "dates" and cells.notna().any():
            dates = _plain_dates(cells)
            yield from _moved_dates(dates, dates.take(self._drawn(self.n_rows)), self._weights)
        else:
            is_ordered = cells.dtype.kind in "iufm" and cells.notna().any()
            shares, rows = (_quantiles if is_ordered else _commonest)(cells, self._weights)
            yield _Sweep(
                shares, cells.take(rows.repeat(len(sampled))), None if is_ordered else "for {}"
            )

    def _words(self, cells: pd.Series, sampled: pd.Series) -> _Sweep:
        """Those whose texts get the most clearly different answers."""
        rows = self._drawn(_TEXTS_FOR_WORDS)
        tokeniser, counts, _ = Tokeniser((), None).count([cells.take(rows)])
        answers, has_word = self._answers(self.X.take(rows)), (counts > 0).astype(np.float64)
        texts = has_word.sum(axis=0)
        gaps = has_word.T @ (answers - answers.mean(axis=0)) / np.sqrt(texts + 10)[:, None]
        order = np.argsort(-gaps[:, abs(gaps).max(axis=0).argmax()], kind="stable")
        chosen = pd.unique(np.r_[order[:_WORDS_EACH_WAY], order[-_WORDS_EACH_WAY:]])
        words = pd.Index(
            list(tokeniser.vocabulary or ()), dtype=object, name=f"{cells.name} (word added)"
        )[chosen]
        plain = sampled.astype("string").fillna("")
        added = pd.concat([plain + f" {word}" for word in words])
        return _Sweep(pd.Series(texts[chosen] / len(rows), words), added, 'with "{}"')


def _tally(cells: pd.Series, weights: Floats) -> tuple[Any, Floats, Rows]:
    """The distinct values and then the blank: the values, their shares, and a row of each."""
    codes, values = cells.factorize(sort=cells.dtype.kind != "O" or hasattr(cells, "cat"))
    codes, rows = codes % (len(values) + 1), np.zeros(len(values) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return values, np.bincount(codes, weights, len(rows)).astype(np.float64), rows


def _quantiles(cells: pd.Series, weights: Floats) -> tuple[pd.Series, Rows]:
    """Values across the range, with a row of each. One that fills most rows takes few of them."""
    values, shares, rows = _tally(cells, weights)
    places = np.arange(len(values))
    if len(values) > POINTS:
        below = np.minimum(shares[:-1], 1 / POINTS).cumsum()
        places = np.unique(below.searchsorted(below[-1] * (np.arange(POINTS) + 0.5) / POINTS))
    nearest = np.add.reduceat(shares[:-1], np.r_[0, (places[:-1] + places[1:]) // 2 + 1])
    if shares[-1] >= _LEAST_SHARE:
        places, nearest = np.append(places, -1), np.append(nearest, shares[-1])
    index = pd.Index(cells.take(rows[places]))
    return pd.Series(
        nearest, index.astype(float) if index.hasnans and index.dtype.kind in "iuf" else index
    ), rows[places]


def _commonest(cells: pd.Series, weights: Floats) -> tuple[pd.Series, Rows]:
    values, shares, rows = _tally(cells, weights)
    places = np.argsort(-shares, kind="stable")[:_MOST_LABELS]
    places = places[shares[places] >= min(_LEAST_SHARE, shares[places[1 % len(places)]] or 1)]
    if hasattr(cells, "cat") and cells.cat.ordered:
        places.sort()
    labels = pd.Index([*values, _BLANK], dtype=object, name=cells.name, tupleize_cols=False)
    return pd.Series(shares[places], labels[places]), rows[places]


def _plain_dates(cells: pd.Series) -> pd.Series:
    """From periods, Arrow's dates or Python's."""
    dates = cells.dt.start_time if isinstance(cells.dtype, pd.PeriodDtype) else cells
    return pd.Series(pd.DatetimeIndex(dates), name=cells.name)


def _moved_dates(cells: pd.Series, sampled: pd.Series, weights: Floats) -> Iterator[_Sweep]:
    """Each way of moving them keeps their other parts, as far as it can."""

    def near(wanted: Any) -> Any:
        return sampled + ((wanted - sampled) / _WEEK).round() * _WEEK

    shares = _quantiles(cells, weights)[0]
    shares = shares[shares.index.notna()]
    if np.ptp(shares.index) < 8 * _WEEK:
        yield _Sweep(shares, pd.Series(shares.index.repeat(len(sampled))), None)
    else:
        yield _Sweep(shares, pd.concat(map(near, shares.index)), None)

    def to_hour(hour: int) -> Any:
        return sampled + pd.to_timedelta(hour - sampled.dt.hour, "h")

    def to_weekday(day: int) -> Any:
        return sampled + pd.to_timedelta(day - sampled.dt.day_of_week, "D")

    def to_month(month: int) -> Any:
        middle = 30.44 * month - 15
        return near(sampled + pd.to_timedelta(middle - sampled.dt.day_of_year, "D"))

    names: Any
    for part, own, names, wording, moved in [
        ("hour", cells.dt.hour, range(24), "at {:02}:00", to_hour),
        ("weekday", cells.dt.day_of_week, calendar.day_name, "on {}", to_weekday),
        ("month", cells.dt.month, calendar.month_name, "in {}", to_month),
    ]:
        shares = pd.Series(weights).groupby(own.to_numpy()).sum()
        if len(values := shares.index.astype(int).tolist()) > 1:
            index = pd.Index([names[x] for x in values], name=f"{cells.name} ({part})")
            yield _Sweep(shares.set_axis(index), pd.concat(map(moved, values)), wording)
