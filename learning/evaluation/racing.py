"""Racing: no more folds are spent on a model once it is clearly behind.

The models are compared after 2, 4, 8 and so on folds. Nothing goes by the clock, so the same
models stop on any machine.

See Maron and Moore, Hoeffding Races, 1993.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...reasoning._jit.compiler import Floats
from .cross_validation import Experiment
from .holdout import fit_and_predict
from .metrics import METRICS
from .runner import Name, Runner
from .trials import Trial
from .uncertainty import CorrectedTTest

LEADERS = 3
_CLEARLY = 3.0  # standard errors
_LEAST_ROWS = 200
# Estimated seconds. A runner-up is given longer, since tuning or blending may yet make use of it.
_WORTH_STOPPING, _WORTH_STOPPING_A_LEADER = 0.3, 3.0


def race(
    runner: Runner,
    trials: Mapping[Name, Trial],
    failed: dict[Name, str],
    title: str,
    *,
    stop_early: bool = True,
    leaders: int = LEADERS,
) -> dict[Name, Trial]:
    """The trials carried on, less those that fail. Any that is finished only sets the pace."""
    trials = dict(trials)
    running = [name for name, trial in trials.items() if not trial.is_finished]
    if not running:
        return trials
    experiment, done = trials[running[0]].experiment, 0
    folds = experiment.plan.folds
    for end in [*(_checkpoints(experiment) if stop_early else ()), len(folds)]:
        candidates = {name: trials[name].candidate for name in running}
        runs = runner.run(fit_and_predict, candidates, folds[done:end], failed, title)
        trials = {x: t for x, t in trials.items() if x not in failed}
        trials |= {name: trials[name].extended(new) for name, new in runs.items()}
        done, seconds = end, {x: candidates[x].seconds * (len(folds) - end) for x in runs}
        if done < len(folds) and runs:
            rows = sum(len(fold.test) for fold in folds[:done])
            for name, place in _behind(trials, list(runs), rows):
                if place >= leaders or seconds[name] > _WORTH_STOPPING_A_LEADER:
                    trials[name] = trials[name].given_up()
        running = [x for x in runs if not trials[x].is_behind or seconds[x] < _WORTH_STOPPING]
    return trials


def _checkpoints(experiment: Experiment) -> list[int]:
    """None if the first folds have less to learn from than the last, as in time order."""
    folds = experiment.plan.folds
    trained = [len(fold.train) for fold in folds if fold.train is not None]
    if trained and min(trained) < 0.75 * max(trained):
        return []
    tested = np.cumsum([len(fold.test) for fold in folds])
    ends = (2**power for power in range(1, int(math.log2(len(folds))) + 1))
    return [end for end in ends if end <= 0.6 * len(folds) and tested[end - 1] >= _LEAST_ROWS]


def _behind(
    trials: Mapping[Name, Trial], running: list[Name], rows: int
) -> Iterator[tuple[Name, int]]:
    """Those that are clearly behind on the first rows, each with its place."""
    losses = {x: t.losses[:rows] for x, t in trials.items() if not t.is_behind}
    order = sorted(losses, key=lambda name: np.nan_to_num(losses[name].mean(), nan=np.inf))
    leader = trials[order[0]]
    test = CorrectedTTest.of(leader.experiment.plan, len(leader.experiment.index)).first(rows)
    metric, folds = METRICS[leader.scoring], leader.folds[:rows]

    def standard_errors(gaps: Floats) -> float:
        gap, variance, _ = test.mean(gaps)
        return gap / (math.sqrt(variance) or 1e-300)

    def is_clear(gaps: Floats) -> bool:
        return standard_errors(gaps) > _CLEARLY and np.bincount(folds, gaps).min() > 0

    best_scores = leader.contributions(metric)[:rows]
    for place, name in enumerate(order):
        if place and name in running:
            gaps = metric.sign * (best_scores - trials[name].contributions(metric))
            loss_gaps = losses[name] - losses[order[0]]
            if is_clear(gaps) or (is_clear(loss_gaps) and not standard_errors(gaps) < -1):
                yield name, place
