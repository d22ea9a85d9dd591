"""The options by which `evaluate` and `fit` ask for a decision rule."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from typer import Option

from ...datasets._base.errors import InputError, shown
from .inputs import with_options


@dataclass(frozen=True)
class RuleOptions:
    recall: Annotated[
        float | None, Option(help="Flag enough rows to find this share of the class, such as 0.8.")
    ] = None
    precision: Annotated[
        float | None, Option(help="Flag as many as can be, with this share of them right.")
    ] = None
    cost: Annotated[
        list[str] | None,
        Option(
            help="Decide by least cost: miss=COST, false-alarm=COST, CLASS=COST for missing that "
            "class, or 'ACTUAL->PREDICTED=COST'. Other mistakes cost 1. Repeatable."
        ),
    ] = None
    positive: Annotated[
        str | None, Option(help="The class that the rule flags. Default: the rarest.")
    ] = None

    def __post_init__(self) -> None:
        if len(goals := [f"--{x}" for x in self.arguments if x != "positive"]) > 1:
            raise InputError(f"A rule has one goal. Give only one of {', '.join(goals)}.")
        if self.positive is not None and not goals:
            raise InputError("--positive needs a rule: --recall, --precision or --cost.")

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that are given, as `learning.evaluate` takes them."""
        costs = _parse_costs(self.cost) if self.cost else None
        asked = {"recall": self.recall, "precision": self.precision, "costs": costs}
        asked |= {"positive": self.positive}  # type: ignore[dict-item]
        return {name: value for name, value in asked.items() if value is not None}


def _parse_costs(texts: list[str]) -> dict[str, Any]:
    costs: dict[str, Any] = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        try:
            cost = float(number)
        except ValueError:
            cost = math.nan
        if not name or not math.isfinite(cost):
            raise InputError(f"A cost is written NAME=NUMBER, as in miss=10, not {shown(text)}.")
        actual, is_cell, predicted = name.partition("->")
        actual = "false_alarm" if actual in ("false-alarm", "false alarm") else actual
        earlier = costs.get(actual, {})
        if actual in costs and not (
            is_cell and isinstance(earlier, dict) and predicted not in earlier
        ):
            raise InputError(f"A cost of {shown(actual)} is given twice.")
        costs[actual] = earlier | {predicted: cost} if is_cell else cost
    return costs


NO_RULE = RuleOptions()
with_rule_options = partial(with_options, RuleOptions, "deciding")
