"""What `cross_validate_network` gives: held-out scores beside a baseline's, with intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import pandas as pd

from ...datasets._base.display import Summarised
from ...datasets._base.errors import InputError, listed, shown
from ...datasets._base.types import Label
from ...datasets.intervals import Intervals
from ...reasoning import BayesNet
from ...reasoning._jit.compiler import Flags, Floats
from ...reasoning.bayes.fitted import FittedNetwork
from ..evaluation.calibration import (
    calibration_bins,
    calibration_error,
    calibration_sums,
    clopper_pearson,
    reliability,
)
from ..evaluation.metrics import METRICS
from ..evaluation.uncertainty import CorrectedTTest
from .forecasts import HAPPENED, STATED

Key = tuple[Label, str]
"""A variable and a metric."""

LIKELIHOOD: Key = None, "log_likelihood"
_CALIBRATION = "calibration_error"
_MOST_TARGETS_IN_WORDS = 3
_POOR_CALIBRATION = 0.02


class Interval(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each held-out row's contribution to each score, one fold after another."""

    contributions: dict[Key, Floats]  # the network's and the baseline's, with NaN for a blank
    test: CorrectedTTest
    repeats: int
    cells: dict[Label, int]  # a hash of each column
    states: dict[Label, tuple[Label, ...]]

    @classmethod
    def of(
        cls,
        folds: list[dict[Key, Floats]],
        test: CorrectedTTest,
        repeats: int,
        net: BayesNet,
        rows: pd.DataFrame,
    ) -> Self:
        keys = [key for key in folds[0] if all(key in fold for fold in folds)]
        joined = {key: np.hstack([fold.pop(key) for fold in folds]) for key in keys}
        hashes = (pd.util.hash_pandas_object(x, index=False).to_numpy() for _, x in rows.items())
        cells = {name: crc32(x.tobytes()) for name, x in zip(rows, hashes, strict=True)}
        states = {name: net._model.states[net._model.names.code(name)].labels for name in cells}
        return cls(joined, test, repeats, cells, states)

    def cases(self, rows: Flags) -> float:
        return float(self.test.units.weights[rows].sum() / self.repeats)

    def known(self, key: Key) -> tuple[Floats, CorrectedTTest]:
        """Without the rows in which the variable is blank."""
        is_known = ~np.isnan(self.contributions[key][0])
        return self.contributions[key][:, is_known], self.test.take(is_known)

    def scores(self) -> pd.DataFrame:
        records = []
        for key in self.contributions:
            (variable, metric), ((ours, baseline), test) = key, self.known(key)
            if metric == HAPPENED or not len(ours):
                continue
            if metric == STATED:
                pairs = zip((ours, baseline), self.known((variable, HAPPENED))[0], strict=True)
                score, guess = (_calibration(*pair, test, self.repeats) for pair in pairs)
                metric, gain = _CALIBRATION, Interval(math.nan)
            else:
                score, guess = (_score(x, metric, test) for x in (ours, baseline))
                gain = _gain(ours, baseline, metric, test)[0]
            rows = test.units.weights.sum() / self.repeats
            records.append((variable, metric, *score, guess.value, *gain, rows))
        return _table(records, "value low high baseline gain gain_low gain_high rows")


def _table(records: list[tuple[Any, ...]], figures: str) -> pd.DataFrame:
    """The variables' labels stay as they are, beside None."""
    table = pd.DataFrame(records, columns=["variable", "metric", *figures.split()], dtype=object)
    return table.astype({"metric": str} | dict.fromkeys(figures.split(), float))


def _score(values: Floats, metric: str, test: CorrectedTTest) -> Interval:
    mean = test.units.mean(values)
    if metric in METRICS:
        return Interval(mean ** METRICS[metric].power, *test.interval(values, METRICS[metric]))
    margin = test.margin(values) if math.isfinite(mean) else math.nan
    return Interval(mean, mean - margin, mean + margin)


def _gain(
    ours: Floats, theirs: Floats, metric: str, test: CorrectedTTest
) -> tuple[Interval, float]:
    """How much better ours is, by rows in pairs, and the two-sided p-value of that."""
    means = test.units.mean(ours), test.units.mean(theirs)
    if not np.isfinite(means).all():
        return Interval(means[0] - means[1]), math.nan
    lead = (METRICS[metric].sign if metric in METRICS else 1) * (ours - theirs)
    lead[abs(lead) < 1e-9 * abs(ours)] = 0  # Rounding must not pass for a gain.
    if metric == "rmse":  # a - b = (a * a - b * b) / (a + b)
        lead /= np.sqrt(means).sum() or 1
    gain, margin, one_sided = test.units.mean(lead), test.margin(lead), test.p_value(lead)
    return Interval(gain, gain - margin, gain + margin), 2 * min(one_sided, 1 - one_sided)


def _calibration(stated: Floats, happened: Floats, test: CorrectedTTest, repeats: int) -> Interval:
    """Noise only ever adds to the error, so the interval's low end allows for that too."""
    sums = calibration_sums(stated, happened, test.units.weights)
    misses = np.sign(sums[1] - sums[2])[calibration_bins(stated)] * (happened - stated)
    error, margin = calibration_error(sums)[0], test.margin(misses)
    by_chance = calibration_error(sums / repeats / _design_effect(stated, happened, test, repeats))[
        1
    ]
    return Interval(error, max(0.0, error - by_chance - margin), min(1.0, error + margin))


def _design_effect(stated: Floats, happened: Floats, test: CorrectedTTest, repeats: int) -> float:
    """How many rows are worth one that is independent, which is 1 without groups."""
    misses = happened - stated - test.units.mean(happened - stated)
    if_independent = test.units.mean(misses**2) * repeats / test.units.weights.sum()
    return max(1.0, test.units.variance(misses) / if_independent) if if_independent else 1.0


@dataclass(frozen=True, repr=False, eq=False)
class NetworkValidation(Summarised):
    """How a network did on rows that it was not made from, as `cross_validate_network` gives.

    The baseline is a network with no arcs, fitted in the same folds.

    Attributes
    ----------
    scores : pandas.DataFrame
        A row for each `variable` and `metric`, with its `value`, a 95% interval from `low` to
        `high`, and the `baseline`'s value. `gain`, from `gain_low` to `gain_high`, is positive
        where the network is better. `rows` counts the cases that were scored.

        The first is the "log_likelihood" of a row, in nats, and has no variable. A variable with
        states has "accuracy", "log_loss" and "calibration_error". A quantity has the "rmse" and
        "mae" of its posterior mean, in its own units, also if it is in bins.
    network : FittedNetwork
        The network of all the rows.
    method : str
        How the rows were split, and what was done anew in each fold.
    notices : tuple of str
        What the reader should know of the scores.

    Notes
    -----
    The calibration error is the mean gap between stated probabilities and observed shares, in ten
    bins. With two states it is of the second, and otherwise of the likeliest. Chance alone makes
    it more than 0, so go by `low`. The other intervals are as in `CrossValidation.leaderboard`.
    """

    scores: pd.DataFrame
    network: FittedNetwork
    method: str
    notices: tuple[str, ...]
    _held_out: HeldOut

    @property
    def log_likelihood(self) -> pd.Series:
        """The figures in the first row of `scores`."""
        return self.scores.iloc[0, 2:].astype(float).rename(LIKELIHOOD[1])

    @property
    def summary(self) -> pd.DataFrame:
        """By target: its accuracy or RMSE, and a category's log loss and calibration."""
        records = {}
        for name, scores in self._by_target().items():
            metric = self._headline(name, scores)
            record = {"metric": metric, **scores.loc[metric, ["value", "low", "high", "baseline"]]}
            if metric == "accuracy":
                record["log_loss"] = scores["value"]["log_loss"]
                record["baseline_log_loss"] = scores["baseline"]["log_loss"]
                record[_CALIBRATION] = scores["value"][_CALIBRATION]
            records[name] = record
        index = pd.Index(list(records), name="variable", tupleize_cols=False)
        return pd.DataFrame(list(records.values()), index)

    def calibration_curve(self, variable: Label) -> pd.DataFrame:
        """How often a held-out event happened, by the probability that it was given.

        Parameters
        ----------
        variable : label
            A target that has states. The event is the second of two, or else the likeliest.

        Returns
        -------
        pandas.DataFrame
            A row for each of ten equal bins that has `rows`: the mean `predicted` probability, and
            the `observed` share with its 95% interval from `low` to `high`.

        Raises
        ------
        InputError
            If it was not a target, or is continuous.
        """
        names, held_out = self.network._model.names, self._held_out
        if ((name := names.labels[names.code(variable)]), STATED) not in held_out.contributions:
            raise InputError(f"{shown(name)} is not a target that has states.")
        ((stated, _), test), happened = (
            held_out.known((name, STATED)),
            held_out.known((name, HAPPENED))[0][0],
        )
        sums = calibration_sums(stated, happened, test.units.weights / held_out.repeats)
        rows, hits, _ = sums[:, sums[0] > 0] / _design_effect(
            stated, happened, test, held_out.repeats
        )
        low, high = clopper_pearson(hits, rows)
        return reliability(sums).assign(low=low, high=high)

    def compare(self, other: "NetworkValidation") -> pd.DataFrame:
        """This result beside another on the same rows and folds, by paired tests.

        Log likelihoods are compared only if the variables and their bins are the same, and
        accuracy and log loss only if the target's are. Errors in a quantity's units always are.

        Parameters
        ----------
        other : NetworkValidation
            Of another graph, prior or way to treat numbers.

        Returns
        -------
        pandas.DataFrame
            A row for each `variable` and `metric`, with this `value` and the `other`. `gain`, from
            `low` to `high`, is positive where this one is better. `p_value` is two-sided, and is
            not adjusted for the number of rows.

        Raises
        ------
        InputError
            If the rows, weights or folds differ, or no score can be compared.

        Examples
        --------
        >>> from priorly.datasets import load_table
        >>> from priorly.learning import cross_validate_network
        >>> exam, arcs = load_table("exam_marks"), [("Studied", "Marks"), ("Mood", "Marks")]
        >>> both, one = (cross_validate_network(exam, x, target=[]) for x in (arcs, arcs[:1]))
        >>> both.compare(one).columns.tolist()
        ['variable', 'metric', 'value', 'other', 'gain', 'low', 'high', 'p_value']
        """
        ours, theirs = self._held_out, other._held_out
        splits = ((*x.test.folds, *x.test.units) for x in (ours, theirs))
        if not all(map(np.array_equal, *splits)) or any(
            theirs.cells.get(name, cells) != cells for name, cells in ours.cells.items()
        ):
            raise InputError(
                "These results are of different rows or folds. Give both the same table, weights, "
                "groups, cv and random_state."
            )
        records = []
        for key in filter(theirs.contributions.__contains__, ours.contributions):
            name, metric = key
            if key == LIKELIHOOD:
                is_alike = ours.states == theirs.states
            else:
                is_alike = metric in ("rmse", "mae") or ours.states[name] == theirs.states[name]
            pair = np.array([x.contributions[key][0] for x in (ours, theirs)])
            is_known = ~np.isnan(pair).any(axis=0)
            if is_alike and metric not in (STATED, HAPPENED) and is_known.any():
                pair, test = pair[:, is_known], ours.test.take(is_known)
                gain, p_value = _gain(pair[0], pair[1], metric, test)
                records.append(
                    (*key, *(_score(x, metric, test).value for x in pair), *gain, p_value)
                )
        if not records:
            raise InputError(
                "These results share no target, and their variables or bins differ, so their "
                "likelihoods are of different things. Give both the same target."
            )
        return _table(records, "value other gain low high p_value")

    def _by_target(self) -> dict[Label, pd.DataFrame]:
        places: dict[Label, list[int]] = {}
        for place, name in enumerate(self.scores["variable"][1:], 1):
            places.setdefault(name, []).append(place)
        return {name: self.scores.iloc[x].set_index("metric") for name, x in places.items()}

    def _headline(self, name: Label, scores: pd.DataFrame) -> str:
        states = self.network._model.states[self.network._model.names.code(name)]
        return "rmse" if isinstance(states, Intervals) and "rmse" in scores.index else "accuracy"

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        opening = f"Cross-validation of the network, {self.method}. Intervals are 95%."
        return [
            opening,
            *self.notices,
            *self._likelihood_in_words(),
            *self._targets_in_words(),
        ], self.summary

    def _likelihood_in_words(self) -> Iterator[str]:
        score = self.log_likelihood
        value, low, high, baseline = (f"{x:,.3f}" for x in score.iloc[:4])
        if not score[["gain_low", "gain_high"]].any(skipna=False):
            yield f"A held-out row's log likelihood is {value} ({low} to {high}), as with no arcs."
        elif math.isfinite(score["gain"]):
            gain, least, most = (f"{x:z,.3f}" for x in score.iloc[4:7])
            verdict = ""
            if score["gain_low"] <= 0:
                verdict = (
                    ", so they do harm" if score["gain_high"] < 0 else ", so they may not help"
                )
            yield (
                f"A held-out row's log likelihood is {value} ({low} to {high}), and {baseline} "
                f"with no arcs. The arcs gain {gain} ({least} to {most}){verdict}."
            )

    def _targets_in_words(self) -> Iterator[str]:
        targets = self._by_target()
        no_better, worse, miscalibrated = list[Label](), list[Label](), list[Label]()
        for name, scores in targets.items():
            metric = self._headline(name, scores)
            if len(targets) <= _MOST_TARGETS_IN_WORDS:
                figures = scores.loc[metric].to_numpy()[1:5]
                value, low, high, baseline = map(METRICS[metric].text, figures)
                yield (
                    f"{name} is predicted with an {METRICS[metric].title} of {value} ({low} to "
                    f"{high}), and {baseline} with no arcs."
                )
            judged = scores.loc["log_loss" if metric == "accuracy" else metric]
            if judged["gain_low"] <= 0:
                (worse if judged["gain_high"] < 0 else no_better).append(name)
            if metric == "accuracy" and scores["low"][_CALIBRATION] > _POOR_CALIBRATION:
                miscalibrated.append(name)
        if worse:
            yield f"Predicted worse than with no arcs: {listed(worse)}."
        if no_better:
            yield f"Not shown to be predicted better than with no arcs: {listed(no_better)}."
        if miscalibrated:
            yield (
                "The stated probabilities are off by more than "
                f"{100 * _POOR_CALIBRATION:g} points on average for {listed(miscalibrated)}."
            )
