"""Tunes the leaders' main settings on an evaluation's folds, without flattering their scores.

Each variant is raced against the defaults. The best on all the folds is the one to ship. But a
fold's own predictions are those of the variant that the other folds prefer, so no row helps to
choose the model that it is scored by. That costs no more fits.

See Tibshirani and Tibshirani, A Bias Correction for the Minimum Error Rate in Cross-Validation,
2009.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ...reasoning._jit.compiler import Floats
from ..catalogue import Variant
from .folds import FoldPlan
from .racing import LEADERS, race
from .runner import Candidate, Runner
from .trials import Trial

LEAST_ROWS = 100  # Fewer cannot tell settings apart.
_WITHIN_REACH = 1.3  # times the least loss
_OVERHEAD = 0.003  # seconds of any fold


class Tuned(NamedTuple):
    trial: Trial  # whose candidate has the settings
    settings: dict[str, Any]  # those that differ from the defaults
    tried: int  # beside the defaults


def tune_leaders(
    runner: Runner,
    trials: Mapping[str, Trial],
    variants: Mapping[str, tuple[Variant, ...]],
    seconds: float,
) -> dict[str, Tuned]:
    """Those of the leaders for which the budget allowed a variant."""
    order = sorted((x for x, t in trials.items() if not t.is_behind), key=lambda x: trials[x].loss)
    first = trials[order[0]]
    if len(first.experiment.index) < LEAST_ROWS or len(first.runs) < 2 or not first.loss:
        return {}
    leaders = [x for x in order[:LEADERS] if trials[x].loss <= _WITHIN_REACH * first.loss]
    queues = ([(name, variant) for variant in variants[name]] for name in leaders)
    afforded: dict[str, list[Variant]] = {}
    for name, variant in (x for turn in zip_longest(*queues) for x in turn if x):
        cost = (trials[name].candidate.seconds * variant.cost + _OVERHEAD) * len(first.runs)
        if cost <= seconds:
            seconds -= cost
            afforded.setdefault(name, []).append(variant)
    return {name: _tuned(runner, trials[name], chosen) for name, chosen in afforded.items()}


def _tuned(runner: Runner, default: Trial, variants: list[Variant]) -> Tuned:
    entered = [replace(default, candidate=_varied(default.candidate, x), runs=()) for x in variants]
    raced = race(runner, dict(enumerate([default, *entered])), {}, "Tuning", leaders=0)
    places = [place for place, trial in raced.items() if not trial.is_behind]
    gaps = np.array([raced[place].losses - default.losses for place in places])
    parts = np.ones_like(gaps), gaps, gaps**2
    sums = np.array([[np.bincount(default.folds, row) for row in part] for part in parts])
    by_fold = _preferred(_sums_elsewhere(sums, default.experiment.plan))
    runs = tuple(raced[places[x]].runs[fold] for fold, x in enumerate(by_fold))
    best = places[_preferred(sums.sum(axis=-1) / (default.experiment.plan.folds[-1].repeat + 1))]
    settings = dict(variants[best - 1].settings) if best else {}
    return Tuned(replace(raced[best], runs=runs), settings, len(variants))


def _varied(candidate: Candidate, variant: Variant) -> Candidate:
    estimator = clone(candidate.estimator).set_params(**variant.settings)
    return candidate._replace(estimator=estimator, seconds=candidate.seconds * variant.cost)


def _sums_elsewhere(by_fold: Floats, plan: FoldPlan) -> Floats:
    """For each fold on the last axis, the sum over its repeat's others, or the earlier ones."""
    if plan.times is not None:
        return np.asarray(by_fold.cumsum(axis=-1) - by_fold)
    repeats = np.array([fold.repeat for fold in plan.folds])
    totals = np.add.reduceat(by_fold, np.unique(repeats, return_index=True)[1], axis=-1)
    elsewhere: Floats = totals[..., repeats] - by_fold
    return elsewhere


def _preferred(sums: Floats) -> Any:
    """The defaults come first, and stand unless a variant gains more than its standard error."""
    rows, gaps, squares = sums
    return (gaps + np.sqrt((squares - gaps**2 / rows.clip(min=1)).clip(min=0))).argmin(axis=0)
