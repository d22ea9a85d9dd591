"""The settings of a fit, with those left at "auto" chosen for the table."""

import math
from dataclasses import dataclass
from typing import Any

from ...datasets._base.errors import (
    InputError,
    checked_share,
    require_between,
    require_choice,
    require_count,
    require_number,
)
from ..binning.bins import MAX_BINS

_MANY_CLASSES = 10


@dataclass(frozen=True)
class Settings:
    """The defaults are those of a fit without early stopping."""

    max_iter: int = 100
    learning_rate: float = 0.1
    grow_policy: str = "best_first"
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    path_smooth: float = 0.0
    max_features: float = 1.0
    subsample: float = 1.0
    max_thresholds: int = MAX_BINS + 1
    max_bins: int = MAX_BINS
    shared_trees: bool = False
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 20

    @property
    def symmetries(self) -> list[bool]:
        """For each sequence of trees: whether they are symmetric."""
        return {"best_first": [False], "symmetric": [True], "both": [False, True]}[self.grow_policy]

    def tree_limits(self, is_symmetric: bool, rows: int) -> tuple[int, int]:
        """The most leaves and levels."""
        leaves = min(self.max_leaf_nodes or rows, 2 ** min(self.max_depth or 32, 32))
        if self.grow_policy == "both" and not is_symmetric:
            leaves //= 2
        leaves = max(2, min(int(leaves), rows // self.min_samples_leaf))
        if is_symmetric:
            return 1 << (levels := leaves.bit_length() - 1), levels
        return leaves, min(self.max_depth or leaves, leaves)


def chosen_settings(given: dict[str, Any], rows: int, columns: int, classes: int) -> Settings:
    """Checks the settings that are given, and chooses those that are "auto"."""
    given = {name: x for name, x in given.items() if not (isinstance(x, str) and x == "auto")}
    for name, value in given.items():
        _check(name, value)
    if not given.get("early_stopping", True):
        return Settings(**given)
    # Random choices and shrinking slow the learning, so they wait on early stopping's extra rounds.
    rate = min(max(0.06 * (rows / 3000) ** 0.2, 0.05), 0.2) * (1.5 if classes > 2 else 1)
    policy = given.get("grow_policy", "both" if classes <= _MANY_CLASSES else "best_first")
    automatic = {
        "early_stopping": True,
        "max_iter": 1000,
        "learning_rate": round(rate, 3),
        "grow_policy": policy,
        "max_leaf_nodes": 32 if policy == "best_first" else 64,
        "min_samples_leaf": 1,
        "l2_regularization": 1.0,
        "path_smooth": min(15.0, math.ceil(rows / 10)),
        "max_features": 0.6,
        "subsample": 0.9,
        "max_thresholds": 8 if rows < 10_000 else 32,
        "max_bins": min(max(10 * rows // columns, 32), MAX_BINS),  # They cost a wide table most.
        "shared_trees": classes > 2,
        "validation_fraction": min(0.2, round(50_000 / rows, 6)),
    }
    return Settings(**automatic | given)


def _check(name: str, value: Any) -> None:
    if name in ("max_leaf_nodes", "max_depth") and value is None:
        return
    if name in ("early_stopping", "shared_trees"):
        require_choice(name, value, ("auto", False, True))
    elif name == "grow_policy":
        require_choice(name, value, ("auto", "best_first", "symmetric", "both"))
    elif name in ("learning_rate", "validation_fraction"):
        require_between(name, value, 0, 1 if name == "validation_fraction" else 2)
    elif name in ("l2_regularization", "path_smooth"):
        require_number(name, value, least=0)
    elif name in ("max_features", "subsample"):
        require_between(name, checked_share(name, value), 0)
    else:
        require_count(name, value, least=2 if name in ("max_leaf_nodes", "max_bins") else 1)
        if name == "max_bins" and value > MAX_BINS:
            raise InputError(f"max_bins must be at most {MAX_BINS}, not {value}.")
