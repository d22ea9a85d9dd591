"""The settings of a fit, with those left to "auto" chosen for the table."""

from dataclasses import dataclass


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
