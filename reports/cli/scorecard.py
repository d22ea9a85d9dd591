"""Running scores of a learner's answers against those that a file holds, of any length."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, collected_warnings, counted, listed, shown
from ...datasets.conventions import Conventions
from ...datasets.frames import from_arrow
from ...datasets.io.batches import Batch
from ...datasets.labels import BLANK, UNKNOWN, Codebook
from ...datasets.text_columns import read_for_model
from ...learning.evaluation.metrics import METRICS, MOST_RANKED_CLASSES, percent, three_places
from ...reasoning._jit.compiler import Floats

# Rows are ranked in steps of their log odds, which are too fine to change the AUC's three places.
_RANKS, _MOST_LOG_ODDS = 1 << 16, 750.0
_LEAST_PROBABILITY = np.finfo(np.float64).eps
_MOST_STRAYS = 4


class Scorecard:
    """`added` has any probabilities first, then the prediction, then any interval."""

    def __init__(self, learner: Any, conventions: Conventions, level: float | None) -> None:
        self._learner, self._conventions, self._level = learner, conventions, level
        self._classes = Codebook(pd.Index(getattr(learner, "classes_", ()), tupleize_cols=False))
        self._sums: Counter[str] = Counter()
        self._strays: dict[Any, None] = {}
        self._fault = ""
        self._origin = math.nan  # Squares about it keep their digits.
        count = len(self._classes) * hasattr(learner, "predict_proba")
        self._ranked = [1] if count == 2 else list(range(count * (count <= MOST_RANKED_CLASSES)))
        self._ranks = np.zeros((len(self._ranked), 2, _RANKS))  # by class, rest or it, and step

    def add(self, batch: Batch, added: pd.DataFrame) -> None:
        """Answers that cannot be read never stop the predictions."""
        try:
            found = Codebook([self._learner._target], "column").locate(batch.written.column_names)
            if not found or self._fault:
                return
            column = self._read(batch, found[0])[batch.is_data]
        except InputError as error:
            self._fault = str(error)
            return
        if self._classes:
            actual = self._classes.encode(column)
            is_blank, is_stray = actual == BLANK, actual == UNKNOWN
        else:
            numbers = column if column.dtype.kind in "iuf" else column.astype(object)
            actual = pd.to_numeric(numbers, errors="coerce").to_numpy(float, na_value=np.nan)
            is_blank = column.isna().to_numpy()
            is_stray = ~np.isfinite(actual) & ~is_blank
        is_known = ~(is_blank | is_stray)
        self._count(rows=is_known, blanks=is_blank, strays=is_stray)
        self._strays |= dict.fromkeys(column[is_stray].unique()[:_MOST_STRAYS])
        if is_known.any():
            add = self._add_classes if self._classes else self._add_numbers
            add(actual[is_known], added[batch.is_data][is_known])

    def _read(self, batch: Batch, place: int) -> pd.Series:
        cells = from_arrow(batch.written.column(place)).set_axis(batch.frame.index)
        cells, conventions = cells.rename(self._learner._target), self._conventions
        if batch.dialect:
            conventions = replace(conventions, decimal=batch.dialect.decimal or conventions.decimal)
        elif cells.dtype.kind != "O":
            return conventions.blanked(cells, self._classes.labels)
        with collected_warnings():  # The blanks are counted. With a state, a word is no error.
            return read_for_model(cells, self._classes.labels or [0.0], conventions)

    def _count(self, **by_row: Any) -> None:
        self._sums.update({name: values.sum() for name, values in by_row.items()})

    def _add_classes(self, actual: Any, added: pd.DataFrame) -> None:
        width = len(self._classes) * hasattr(self._learner, "predict_proba")
        predicted = self._classes.encode(added.iloc[:, width])
        self._count(right=predicted == actual)
        if rule := getattr(self._learner, "rule_", None):
            is_positive, is_flagged = (
                x == self._classes.code(rule.positive) for x in (actual, predicted)
            )
            self._count(positives=is_positive, flagged=is_flagged, found=is_positive & is_flagged)
        if width:
            probabilities = added.iloc[:, :width].to_numpy(np.float64)
            given = probabilities[np.arange(len(actual)), actual]
            self._count(log_loss=-np.log(np.maximum(given, _LEAST_PROBABILITY)))
            for ranks, code in zip(self._ranks, self._ranked, strict=True):
                cells = _rank_steps(probabilities[:, code]) + _RANKS * (actual == code)
                ranks += np.bincount(cells, minlength=ranks.size).reshape(ranks.shape)

    def _add_numbers(self, actual: Floats, added: pd.DataFrame) -> None:
        self._origin = actual[0] if math.isnan(self._origin) else self._origin
        errors, offsets = actual - added.iloc[:, 0].to_numpy(), actual - self._origin
        self._count(squared=errors**2, absolute=abs(errors), offsets=offsets, squares=offsets**2)
        if self._level:
            self._count(covered=(added.iloc[:, 1] <= actual) & (actual <= added.iloc[:, 2]))

    def sentences(self) -> list[str]:
        """There are none if the file has no answers."""
        sums, name, said = self._sums, shown(self._learner._target), []
        if self._fault:
            return [f"The answers in {name} could not be read, so there is no score. {self._fault}"]
        if not sums["rows"] and not sums["strays"]:
            return []
        if rows := int(sums["rows"]):
            scores = self._class_scores(rows) if self._classes else self._number_scores(rows)
            said.append(f"Against the {counted(rows, 'known value')} of {name}: {scores}.")
        if sums["blanks"]:
            said.append(f"Not scored, as {name} is blank: {counted(sums['blanks'], 'row')}.")
        if sums["strays"]:
            kind = "one of the model's classes" if self._classes else "a number"
            some = listed(list(self._strays)[:_MOST_STRAYS])
            said.append(
                f"Not scored, as {name} is not {kind}: {counted(sums['strays'], 'row')} ({some})."
            )
        return said

    def _class_scores(self, rows: int) -> str:
        sums, rule = self._sums, getattr(self._learner, "rule_", None)
        # The held-out accuracy is that of the likeliest class, which a rule does not predict.
        said = [self._score("accuracy", sums["right"] / rows, is_compared=not rule)]
        if "log_loss" in sums:
            said.append(self._score("log_loss", sums["log_loss"] / rows))
        if areas := [_area(*ranks) for ranks in self._ranks if ranks.any(axis=1).all()]:
            said.append(self._score("roc_auc", float(np.mean(areas))))
        if not rule:
            return ", ".join(said)
        shares = [
            f"{title} {percent(sums['found'] / total)} ({sums['found']:,} of {total:,}"
            + (f"; held out {percent(before)})" if before == before else ")")
            for title, total, before in (
                ("recall", sums["positives"], rule.recall),
                ("precision", sums["flagged"], rule.precision),
            )
            if total
        ]
        flagged = f"The rule flags {counted(sums['flagged'], 'row')} as {shown(rule.positive)}"
        return f"{', '.join(said)}. {', '.join([flagged, *shares])}"

    def _number_scores(self, rows: int) -> str:
        sums = self._sums
        said = [
            self._score("rmse", math.sqrt(sums["squared"] / rows)),
            self._score("mae", sums["absolute"] / rows),
        ]
        if (spread := sums["squares"] - sums["offsets"] ** 2 / rows) > 0:
            said.append(self._score("r2", 1 - sums["squared"] / spread))
        if self._level:
            covered = percent(sums["covered"] / rows)
            return f"{', '.join(said)}. The {100 * self._level:g}% intervals cover {covered}"
        return ", ".join(said)

    def _score(self, name: str, value: float, is_compared: bool = True) -> str:
        title, text = (
            (METRICS[name].title, METRICS[name].text) if name in METRICS else ("R²", three_places)
        )
        before = getattr(self._learner, "held_out_scores_", {}).get(name) if is_compared else None
        return f"{title} {text(value)}" + ("" if before is None else f" (held out {text(before)})")


def _rank_steps(probabilities: Floats) -> Any:
    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities) - np.log1p(-probabilities.clip(max=1))
    places = np.arcsinh(log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)) / np.arcsinh(_MOST_LOG_ODDS)
    return ((places + 1) / 2 * (_RANKS - 1)).astype(np.intp)


def _area(negatives: Floats, positives: Floats) -> float:
    """The probability that a positive row is ranked above a negative one. A tie counts half."""
    below = negatives.cumsum() - negatives / 2
    return float(positives @ below / (positives.sum() * negatives.sum()))
