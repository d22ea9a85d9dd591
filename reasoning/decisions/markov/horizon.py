"""Backward induction, for a fixed number of steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ....datasets.errors import InputError, TooLarge, counted, require_count
from ....datasets.results import Summarised
from ...compute.budget import current_limits, require_memory, seconds_text
from ...compute.progress import progress
from .moves import first_best
from .process import MDP, require_mdp


@dataclass(frozen=True, repr=False, eq=False)
class FiniteHorizon(Summarised):
    """A row for each state, and a column for each step from 0. `values` has one more, the last."""

    mdp: MDP
    values: pd.DataFrame
    policy: pd.DataFrame

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        first = pd.DataFrame({"value": self.values[0], "action": self.policy[0]}).fillna("")
        return [f"The best first action of {counted(self.policy.shape[1], 'step')}."], first


def finite_horizon(mdp: MDP, horizon: int, *, final_values: Any = None) -> FiniteHorizon:
    """The best action at each of `horizon` steps. `final_values` are paid after the last."""
    require_mdp(mdp)
    require_count("horizon", horizon, least=1)
    moves, states = mdp._moves, mdp._options.states
    subject = f"A plan of {horizon:,} steps for {counted(moves.size, 'state')}"
    remedy = "Shorten it, or use value_iteration."
    require_memory(40.0 * horizon * moves.size, subject, remedy)
    if (seconds := horizon * (2e-5 + 4e-9 * len(moves.targets))) > current_limits().seconds:
        raise TooLarge(f"{subject} would take about {seconds_text(seconds)}. {remedy}")
    values = np.tile(mdp._final_values, (horizon + 1, 1))
    if final_values is not None:
        given = states.numbers(final_values, "final_values", absent=0.0)
        if not np.isfinite(given).all():
            raise InputError("final_values must be finite numbers.")
        values[-1, :-1] = np.where(mdp._is_terminal, values[-1, :-1], given)
    codes = np.empty((horizon, moves.size), np.int32)
    with progress("Planning", horizon) as advance:
        for step in reversed(range(horizon)):
            worths = moves.worths(values[step + 1], mdp.discount)
            chosen = first_best(worths, moves.firsts, moves.noise(values[step + 1]))
            values[step, :-1], codes[step] = worths[chosen], mdp._options.codes[chosen]
            advance(1)
    actions = np.asarray(mdp._options.actions.decoded(codes.ravel())).reshape(codes.shape)
    tables = (
        pd.DataFrame(cells.T, states.index.view(), dtype=cells.dtype).rename_axis(columns="step")
        for cells in (values[:, :-1], actions)
    )
    return FiniteHorizon(mdp, *tables)
