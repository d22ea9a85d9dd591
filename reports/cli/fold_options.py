"""The options by which `evaluate` and `fit` cut the folds and rank the models."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

from typer import Option

from ...datasets._base.errors import InputError, shown
from .inputs import with_options


@dataclass(frozen=True)
class FoldOptions:
    scoring: Annotated[
        Literal["accuracy", "balanced_accuracy", "roc_auc", "log_loss", "rmse", "mae"] | None,
        Option(help="What to rank by. Default: rmse or accuracy, or roc_auc for a rare class."),
    ] = None
    folds: Annotated[
        str | None, Option(help="A number, or 'loo' to leave one out. Default: up to 10.")
    ] = None
    repeats: Annotated[int, Option(min=1, help="Times to repeat with other folds.")] = 1
    group: Annotated[
        str | None,
        Option(
            help="A column whose rows stay in one fold if they share a value. Default: one that "
            "names a subject and repeats."
        ),
    ] = None
    no_group: Annotated[
        bool, Option("--no-group", help="Do not cut the folds by a column of subjects.")
    ] = False
    time: Annotated[
        str | None, Option(help="A column of dates or numbers. Only earlier rows are trained on.")
    ] = None
    no_time: Annotated[
        bool, Option("--no-time", help="Do not also score a table in the time order that it is in.")
    ] = False
    weight: Annotated[
        str | None, Option(help="A column with each row's weight, in fitting and in the scores.")
    ] = None
    tune: Annotated[
        float | None,
        Option(min=0, help="A budget in seconds for tuning the leading models' settings."),
    ] = None
    no_tune: Annotated[bool, Option("--no-tune", help="Keep every model's default settings.")] = (
        False
    )
    no_stop_early: Annotated[
        bool, Option("--no-stop-early", help="Run every fold of a model that is clearly behind.")
    ] = False
    jobs: Annotated[int | None, Option(help="Processes to fit in; -1 for every core.")] = None

    def __post_init__(self) -> None:
        folds = self.folds
        if folds not in (None, "loo") and not (folds and folds.isdecimal() and int(folds) > 1):
            raise InputError(f"--folds takes a number of 2 or more, or loo, not {shown(folds)}.")
        for name in ("group", "time", "tune"):
            if getattr(self, name) is not None and getattr(self, f"no_{name}"):
                raise InputError(f"Give --{name} or --no-{name}, not both.")

    @property
    def arguments(self) -> dict[str, Any]:
        """As `learning.evaluate` takes them."""
        return {
            "scoring": self.scoring,
            "groups": False if self.no_group else self.group,
            "time": False if self.no_time else self.time,
            "cv": int(self.folds) if self.folds and self.folds != "loo" else self.folds,
            "n_repeats": self.repeats,
            "sample_weight": self.weight,
            "tune": not self.no_tune if self.tune is None else self.tune,
            "stop_early": not self.no_stop_early,
            "n_jobs": self.jobs,
        }

    @property
    def asks_for_scores(self) -> bool:
        """Whether an option would mean nothing without a cross-validation."""
        refusals: Any = dict.fromkeys(("no_group", "no_time", "no_tune", "no_stop_early"), False)
        return replace(self, **refusals, weight=None, jobs=None) != DEFAULT_FOLDS


DEFAULT_FOLDS = FoldOptions()
with_fold_options = partial(with_options, FoldOptions, "folding")
