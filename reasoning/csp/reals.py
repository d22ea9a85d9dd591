"""Real variables, through SciPy's linear programming."""

import math
from typing import Any, cast

import numpy as np

from ...datasets.errors import InputError, TooLarge, shown
from .constraints import Linear
from .effort import Effort, LimitReached
from .problem import CSP, is_for_lp
from .values import Real

_OPTIMAL, _LIMIT, _INFEASIBLE = 0, 1, 2
# The LP solver reads larger numbers as infinite, and smaller weights as zero.
_LARGEST_NUMBER, _SMALLEST_WEIGHT = 1e15, 1e-9
_OUT_OF_RANGE = "The numbers differ too much in size for an LP. Change the units."


class Unbounded(InputError):
    """The constraints can be met, but the objective has no best value."""


def split_reals(problem: CSP) -> tuple[CSP, CSP | None]:
    """The components without a real variable, and those with one."""
    if not problem._has_reals:
        return problem, None
    parts = problem.components()
    finite, linear = (
        problem._part(
            [x for part in parts if part._has_reals == is_real for x in part._domains],
            [c for part in parts if part._has_reals == is_real for c in part._constraints],
        )
        for is_real in (False, True)
    )
    for constraint in linear._constraints:
        if not is_for_lp(constraint):
            raise InputError(
                f"{constraint.name} is linked to a real variable, so it must be a hard linear "
                "constraint with ==, <= or >=."
            )
    for variable, domain in linear._domains.items():
        if not isinstance(domain, Real) and domain.table:
            raise InputError(
                f"{shown(variable)} is linked to a real variable, so its values must be evenly "
                "spaced, as in a range."
            )
    return finite, linear


def solve_linear(problem: CSP, effort: Effort) -> dict[Any, Any] | None:
    try:
        return _solve_in_floats(problem, effort)
    except (OverflowError, ZeroDivisionError):
        raise TooLarge(_OUT_OF_RANGE) from None


def _solve_in_floats(problem: CSP, effort: Effort) -> dict[Any, Any] | None:
    """A finite variable takes part as its place in its domain, which must be whole."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    domains = problem._domains
    index = {variable: x for x, variable in enumerate(domains)}
    real = [isinstance(domain, Real) for domain in domains.values()]
    line = {x: (0, 1) if isinstance(d, Real) else (d.start, d.step) for x, d in domains.items()}
    ends = [(d.low, d.high) if isinstance(d, Real) else (0, d.size - 1) for d in domains.values()]
    if any(low > high for low, high in ends):
        return None
    cells, lows, highs = [], [], []
    for r, constraint in enumerate(cast(list[Linear], problem._constraints)):
        pairs = list(zip(constraint.scope, constraint.weights, strict=True))
        # Scaled so that the solver's fixed tolerances suit a row in any units.
        sizes = [abs(float(weight * line[x][1])) for x, weight in pairs]
        scale = math.sqrt(min(sizes) * max(sizes))
        cells += [(r, index[x], float(weight * line[x][1]) / scale) for x, weight in pairs]
        bound = float(constraint.bound - sum(weight * line[x][0] for x, weight in pairs)) / scale
        lows.append(-math.inf if constraint.relation == "<=" else bound)
        highs.append(math.inf if constraint.relation == ">=" else bound)
    rows, columns, weights = np.array(cells, float).reshape(-1, 3).T
    limits = np.abs(np.concatenate([lows, highs, np.array(ends, float).ravel()]))
    if ((limits > _LARGEST_NUMBER) & (limits < math.inf)).any() or (
        np.abs(weights) <= _SMALLEST_WEIGHT
    ).any():
        raise TooLarge(_OUT_OF_RANGE)
    matrix = coo_array((weights, (rows.astype(int), columns.astype(int))), (len(lows), len(index)))

    def run(costs: Any) -> Any:
        effort.check_time()
        solved = milp(
            costs,
            integrality=np.logical_not(real).astype(int),
            bounds=Bounds(*np.array(ends, float).T),
            constraints=LinearConstraint(matrix, lows, highs) if lows else (),
            options={"time_limit": max(effort.seconds_left, 1e-6), "mip_rel_gap": 0},
        )
        if solved.status == _LIMIT:
            raise LimitReached
        return solved

    costs = np.array([float(problem._objective.get(x, 0) * line[x][1]) for x in domains])
    solved = run(costs / (np.abs(costs).max() or 1))
    if solved.status != _OPTIMAL:
        # The solver may say only "infeasible or unbounded". Without an objective it must choose.
        bare = run(np.zeros(len(index))) if costs.any() else solved
        if bare.status == _INFEASIBLE:
            return None
        if bare.status == _OPTIMAL and any(
            w in solved.message for w in ("unbounded", "infeasible")
        ):
            raise Unbounded(
                "The constraints can be met, but the objective improves without end. "
                "Bound its variables."
            )
        raise InputError(f"The LP could not be solved: {solved.message} Try other units.")
    return {
        variable: value + 0.0 if isinstance(domain, Real) else domain.labels[round(value)]
        for (variable, domain), value in zip(domains.items(), solved.x.tolist(), strict=True)
    }
