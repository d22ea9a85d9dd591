"""The costs of mistakes, from the forms that a user may give them in."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, require_between, shown
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats

Costs: TypeAlias = Mapping[Hashable, float | Mapping[Hashable, float]] | pd.DataFrame | str
"""Of a "miss" and a "false_alarm"; by actual and then predicted class; or "balanced"."""

_MISTAKES = {"miss", "false_alarm"}


def check_costs(costs: Any) -> None:
    if not (len(costs) if isinstance(costs, Mapping | pd.DataFrame) else str(costs) == "balanced"):
        raise InputError(
            "costs must be like {'miss': 10, 'false_alarm': 1}, a table by actual and then "
            f"predicted class, or 'balanced', not {shown(costs)}."
        )


def read_costs(costs: Any, classes: Codebook, shares: Floats, positive: int) -> tuple[str, Floats]:
    """In words, and by actual and predicted class. A table of two is of the rest and `positive`."""
    if isinstance(costs, str):
        weights = 1 / np.where(shares > 0, shares * len(shares), 1)
        goal, table = "balanced accuracy", (1 - np.eye(len(shares))) * weights[:, None]
    elif _are_of_mistakes(costs, classes):
        miss, false_alarm = costs.get("miss", 1), costs.get("false_alarm", 1)
        require_between("The cost of a miss", miss, 0)
        require_between("The cost of a false alarm", false_alarm, 0)
        goal = f"a cost of {miss:g} for a miss and {false_alarm:g} for a false alarm"
        return goal, np.array([[0, false_alarm], [miss, 0]], np.float64)
    else:
        goal, table = "the table of costs", _cost_table(costs, classes)
    return goal, table[::-1, ::-1] if len(table) == 2 and positive == 0 else table


def _are_of_mistakes(costs: Any, classes: Codebook) -> bool:
    """A class may itself be called "miss"."""
    names = set(costs) if isinstance(costs, Mapping) else set()
    return names == _MISTAKES or (names < _MISTAKES and any(x not in classes for x in names))


def _cost_table(costs: Any, classes: Codebook) -> Floats:
    """By actual and predicted class. Unless it is listed, a mistake costs 1 and a hit nothing."""
    table = 1 - np.eye(len(classes))
    rows = costs.to_dict("index") if isinstance(costs, pd.DataFrame) else costs
    if any(name in _MISTAKES and name not in classes for name in rows):
        raise InputError("Give the costs of a 'miss' and a 'false_alarm', or of classes, not both.")
    if not any(name in classes for name in rows):
        raise InputError(
            f"costs are of a 'miss' and a 'false_alarm', or of the classes "
            f"{listed(classes.labels)}, not of {listed(rows)}."
        )
    for actual, row in rows.items():
        code = classes.code(actual)
        others = classes.labels[:code] + classes.labels[code + 1 :]
        cells = row if isinstance(row, Mapping) else dict.fromkeys(others, row)
        for predicted, cost in cells.items():
            if not isinstance(cost, Real) or not math.isfinite(cost):
                raise InputError(
                    f"The cost of taking {shown(actual)} for {shown(predicted)} must be a number, "
                    f"not {shown(cost)}."
                )
            table[code, classes.code(predicted)] = cost
        if table[code, code] > table[code].min() or not np.ptp(table[code]):
            raise InputError(
                f"For a row of the class {shown(actual)}, the right answer must cost the least. "
                "The table's rows are the actual classes, and a gain is a negative cost."
            )
    return table
