"""The settings of a fit, with those left to "auto" chosen for the table."""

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


@dataclass(frozen=True)
class Settings:
    max_iter: int = 100
    learning_rate: float = 0.1
    max_leaf_nodes: int = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    subsample: float = 1.0
    max_thresholds: int = 256
    max_bins: int = 255
    noise: float = 0.0
    smoothing: float = 0.0
    category_penalty: float = 0.5
    category_smoothing: float = 10.0
    shared_trees: bool = False
    n_members: int = 1
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 50
    stretch: float = 1.0


def chosen_settings(given: dict[str, Any], rows: int, classes: int) -> Settings:
    """Checks the settings that are given, and chooses those that are "auto"."""
    given = {name: x for name, x in given.items() if not (isinstance(x, str) and x == "auto")}
    for name, value in given.items():
        _check(name, value)
    if not given.get("early_stopping", True):
        return Settings(**given)
    rate = given.get("learning_rate", 0.05 if rows < 10_000 else 0.1)
    is_small = rows < 10_000
    automatic = {
        "early_stopping": True,
        "max_iter": 1000,
        "learning_rate": rate,
        "max_leaf_nodes": 16 if is_small else 31,
        "min_samples_leaf": 5 if rows > 100 else 1,
        "l2_regularization": 1.0,
        "max_features": 0.4,
        "subsample": 0.8,
        "max_thresholds": 8 if is_small else MAX_BINS,
        "shared_trees": classes > 2,
        "n_members": 5 if is_small else 1,
        "validation_fraction": 0.2 if is_small else 0.1,
        "n_iter_no_change": math.ceil(2 / rate),
    }
    return Settings(**automatic | given)


def _check(name: str, value: Any) -> None:
    if name in ("max_leaf_nodes", "max_depth") and value is None:
        return
    if name in ("early_stopping", "shared_trees"):
        require_choice(name, value, ("auto", False, True))
    elif name == "learning_rate":
        require_between(name, value, 0)
    elif name == "validation_fraction":
        require_between(name, value, 0, 1)
    elif name == "l2_regularization":
        require_number(name, value, least=0)
    elif name in ("max_features", "subsample"):
        require_between(name, checked_share(name, value), 0)
    else:
        require_count(name, value, least=2 if name in ("max_leaf_nodes", "max_bins") else 1)
        if name == "max_bins" and value > MAX_BINS:
            raise InputError(f"max_bins must be at most {MAX_BINS}, not {value}.")
