"""The credible intervals that `query` prints beside a fitted network's answers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...datasets import InputError
from ...datasets._base.errors import listed, require_between
from ...datasets.labels import one_or_many
from ...reasoning import BayesNet
from ...reasoning.bayes.fitted import FittedNetwork

_MOST_TARGETS = 200


class Intervals:
    """It adds nothing for a network without counts. An answer stands even if it has no interval."""

    def __init__(self, net: BayesNet, evidence: Any, level: float) -> None:
        require_between("--level", level, 0, 1)
        self._net, self._evidence, self._level = net, evidence, level
        self._attrs: dict[str, Any] = {}  # by target
        self._refusals: list[str] = []

    def added(self, table: pd.DataFrame, targets: Sequence[Any]) -> pd.DataFrame:
        """The table has the rows of each target in turn."""
        if not isinstance(self._net, FittedNetwork):
            return table
        if len(targets) > _MOST_TARGETS:
            self._refusals.append("For intervals, name a --target.")
            return table
        bounds = np.concatenate([self._bounds(self._net.credible_interval, x) for x in targets])
        return (
            table.assign(low=bounds[:, 0], high=bounds[:, 1])
            if len(bounds) == len(table)
            else table
        )

    def of_mean(self, name: Any) -> list[float]:
        is_fitted = isinstance(self._net, FittedNetwork)
        return self._bounds(self._net.mean_interval, name).ravel().tolist() if is_fitted else []

    def _bounds(self, ask: Callable[..., pd.DataFrame], target: Any) -> Any:
        try:
            found = ask(target, self._evidence, self._level)
        except InputError as error:
            self._refusals.append(f"No interval is given. {error}")
            return np.empty((0, 2))
        self._attrs[", ".join(map(str, one_or_many(target)))] = found.attrs
        return found[["low", "high"]].to_numpy()

    def remarks(self) -> list[str]:
        """A note that holds for only some of the targets names them."""
        targets: dict[str, list[str]] = {}
        for name, attrs in self._attrs.items():
            for note in attrs["notes"]:
                targets.setdefault(note, []).append(name)
        notes = [
            note if len(names) == len(self._attrs) else f"For {listed(names)}: {note}"
            for note, names in targets.items()
        ]
        return ["\n".join(lines)] if (lines := [*notes, *dict.fromkeys(self._refusals)]) else []

    def fields(self) -> dict[str, Any]:
        leans = any(attrs["rests_on_prior"] for attrs in self._attrs.values())
        return {"level": self._level, "rests_on_prior": leans} if self._attrs else {}
