"""A whole fit: trial runs that choose the number of rounds, and then the boosting of every row."""

import math
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.errors import counted
from ...datasets.encoded import Encoded
from ...reasoning._base.jobs import free_threads, raise_if_stopped
from ...reasoning._base.limits import require_memory
from ...reasoning._base.progress import progress
from ...reasoning._base.seeds import new_key
from ...reasoning._jit.compiler import Flags, Floats
from .._base.groups import Groups, copies_of, target_ranks
from .._base.targets import Target
from ..trees.sums.tree_sum import TreeSum
from .assembly import assemble
from .booster import Booster, round_seconds, working_bytes
from .crew import Crew
from .features import FeatureSet
from .kernels.structures import Trees
from .problem import Problem
from .settings import Settings
from .wild_targets import capped_target

_SECONDS_A_STRIDE = 0.1  # between looks at Ctrl-C
_ENOUGH_HELD_OUT = 3000  # rows, over all the trials
_MOST_TRIALS = 5
_MOST_ROWS_TO_LEARN_BY_HEART = 1_000_000  # In more, copies do less harm than finding them costs.
_FASTEST_PACE, _FASTEST_RATE = 3, 0.3  # A trial's rounds each stand for several of the fit's.
_STRETCH = 1.25  # All the rows, and smaller steps, repay more rounds than the trials'.


class Fitted(NamedTuple):
    trees: TreeSum
    rounds: int
    importances: Floats  # by column
    losses: Floats  # a row for each look at the trials: the rounds, and the mean held-out loss


def fit_boosting(
    table: Encoded, target: Target, settings: Settings, random: np.random.Generator
) -> Fitted:
    """Every row must have some weight."""
    # These keys come first, so that the trials change nothing but the number of rounds.
    order_key, *keys = (new_key(random) for _ in range(1 + len(settings.symmetries)))
    fit = _Fit(table, target, settings, order_key)
    rounds, losses = settings.max_iter, np.empty((0, 2))
    if settings.early_stopping:
        rounds, losses = fit.run_trials(random)
        if capped := capped_target(target, learned=losses[0, 1] - losses[:, 1].min()):
            del fit  # for its memory
            return fit_boosting(table, capped, settings, random)
    grown = fit.run(rounds, keys)
    trees, importances = assemble(grown, rounds, fit.features, table.schema, fit.problem)
    return Fitted(trees, rounds, importances, losses)


class _Fit:
    """What the trials and the last run share."""

    def __init__(self, table: Encoded, target: Target, settings: Settings, key: int) -> None:
        self.problem, self.settings, self.rows = Problem.of(target), settings, len(table)
        self._groups = cache(partial(_groups_of, table, target))  # Few fits without trials ask.
        self.features = FeatureSet(table, self.problem, settings.max_bins, key, self._groups)
        size = self.rows, self.features.sizes, len(self.problem.baseline), settings
        self._bytes, self._seconds = working_bytes(*size), round_seconds(*size)

    def run(self, rounds: int, keys: list[int]) -> list[list[Trees]]:
        """Each booster's trees, fitted to every row."""
        boosters = self._boosters(self.settings, [np.zeros(self.rows, bool)] * len(keys), keys)
        stride, strides = self._stride(boosters), []
        with self._crew(boosters) as crew, progress("Boosting", rounds) as advance:
            for done in range(0, rounds, stride):
                strides.append(_advance(boosters, min(stride, rounds - done), crew))
                advance(min(stride, rounds - done))
        return [list(grown) for grown in zip(*strides, strict=True)]

    def run_trials(self, random: np.random.Generator) -> tuple[int, Floats]:
        """The best number of rounds, by quicker boosters that hold rows out; and their losses."""
        settings, masks = self.settings, self._held_out_rows(random)
        weight = sum(self.problem.weights[mask].sum(dtype=float) for mask in masks)
        pace = max(int(min(_FASTEST_RATE / settings.learning_rate + 1e-9, _FASTEST_PACE)), 1)
        quicker = replace(settings, learning_rate=pace * settings.learning_rate)
        boosters = self._boosters(quicker, masks, [new_key(random) for _ in masks])
        most, patience = math.ceil(settings.max_iter / pace / _STRETCH), settings.n_iter_no_change
        done, best, losses = 0, 0, {0: sum(booster.held_out_loss() for booster in boosters)}
        with self._crew(boosters) as crew, progress("Choosing the rounds", most) as advance:
            while done < most and done - best < patience:
                rounds = min(self._stride(boosters), most - done, 1 + min(done, patience) // 4)
                _advance(boosters, rounds, crew)
                losses[done := done + rounds] = sum(x.held_out_loss() for x in boosters)
                best = done if losses[done] < losses[best] else best
                advance(rounds)
        chosen = min(max(math.ceil(best * pace * _STRETCH), 1), settings.max_iter)
        return chosen, np.array(list(losses.items())) * [pace, 1 / weight]

    def _held_out_rows(self, random: np.random.Generator) -> list[Flags]:
        """For each trial. They are spread over the target's values, and seldom overlap."""
        share = self.settings.validation_fraction
        ranks = target_ranks(self.problem.target, self._groups(), random)
        units = int(ranks.max()) + 1  # rows or groups
        evidence = self.problem.evidence * (units / self.rows)
        wanted = math.ceil(min(_ENOUGH_HELD_OUT / share / evidence, _MOST_TRIALS))
        trials = range(max(wanted, len(self.settings.symmetries)))
        is_step = np.zeros(units + len(trials), bool)  # Places before the first read its end.
        is_step[np.arange(0, units, 1 / share).astype(int)] = True
        return [is_step[ranks - trial] for trial in trials]

    def _boosters(self, settings: Settings, masks: list[Flags], keys: list[int]) -> list[Booster]:
        require_memory(
            len(masks) * self._bytes,
            f"Boosting {counted(self.rows, 'row')}",
            "Use fewer rows, classes, leaves or bins.",
        )
        each = zip(cycle(self.features.variants), masks, cycle(settings.symmetries), keys)
        return [
            Booster(features, self.problem, mask, settings, is_symmetric, key)
            for features, mask, is_symmetric, key in each
        ]

    def _stride(self, boosters: list[Booster]) -> int:
        return max(1, int(_SECONDS_A_STRIDE / self._seconds / len(boosters)))

    def _crew(self, boosters: list[Booster]) -> Crew:
        return Crew(min(free_threads(), max(len(boosters), boosters[0].most_threads)))


def _groups_of(table: Encoded, target: Target) -> Groups | None:
    """Those given, or else the copies."""
    if target.groups is not None or len(table) > _MOST_ROWS_TO_LEARN_BY_HEART:
        return target.groups
    columns = dict(enumerate([*table.numbers, *table.codes]))
    return copies_of(pd.DataFrame(columns, copy=False), target.values)


def _advance(boosters: list[Booster], rounds: int, crew: Crew) -> list[Trees]:
    """Threads take whole boosters if there are enough. Otherwise they share each one's rows."""
    raise_if_stopped()
    if len(boosters) < crew.size:
        return [booster.run(rounds, crew) for booster in boosters]
    grown: dict[int, Trees] = {}

    def run_share(thread: int) -> None:
        for number in range(thread, len(boosters), crew.size):
            grown[number] = boosters[number].run(rounds, Crew(1))

    crew.run(run_share)
    return [grown[number] for number in range(len(boosters))]
