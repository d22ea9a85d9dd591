"""Real variables, through SciPy's linear programming."""

import math
import sys
from functools import partial
from typing import Any, cast

import numpy as np

from ...datasets.errors import InputError, TooLarge, shown
from ..programs import interruptibly
from .constraints import Linear, RealLinear, middle_size
from .effort import Effort, LimitReached
from .problem import CSP, is_for_lp
from .values import Real

_OPTIMAL, _LIMIT, _INFEASIBLE = 0, 1, 2
# The LP solver reads larger numbers as infinite, and smaller weights as zero.
_LARGEST_NUMBER, _SMALLEST_WEIGHT = 1e15, 1e-9
# Beside larger weights its presolve, and then the solver itself, can miss the best whole numbers.
_LARGEST_PRESOLVED, _LARGEST_WEIGHT = 1e4, 1e10
_MOST_NODES = 2**31 - 1
_OUT_OF_RANGE = "The numbers differ too much in size for an LP. Change the units."


class Unbounded(InputError):
    """The constraints can be met, but the objective has no best value."""


class Unfinished(LimitReached):
    """A limit was reached. `values` are the best that had been found."""

    def __init__(self, values: dict[Any, Any] | None) -> None:
        self.values = values


def split_reals(problem: CSP) -> tuple[CSP, CSP | None]:
    """The components without a real variable, and those with one."""
    if not problem._has_reals:
        return problem, None
    if all(isinstance(domain, Real) for domain in problem._domains.values()) and all(
        constraint.scope for constraint in problem._constraints
    ):
        return problem._part((), ()), problem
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
        return _best(problem, _Program(problem, effort))
    except (OverflowError, ZeroDivisionError):
        raise TooLarge(_OUT_OF_RANGE) from None


def _best(problem: CSP, program: "_Program") -> dict[Any, Any] | None:
    """The solver takes 0.000001 for a whole number, which a large weight turns into a wrong answer.

    So each answer is checked. If it fails, a variable to blame is fixed, or kept from that value.
    """
    best, least, waiting = None, math.inf, [program.ends]
    while waiting:
        try:
            solved = program.solve(ends := waiting.pop())
        except LimitReached as stop:
            raise Unfinished(best or getattr(stop, "values", None)) from None
        if solved is None or solved.fun >= least:
            continue
        values = program.values(solved.x)
        if (broken := program.first_broken(values)) is None:
            best, least = values, solved.fun
            continue
        free = [
            (abs(weight), x)
            for weight, x in zip(broken.weights, map(program.index.get, broken.scope), strict=True)
            if program.is_whole[x] and ends[x, 0] < ends[x, 1]
        ]
        if free:
            (low, high), at = ends[x := max(free)[1]], round(solved.x[x])
            for part in ((low, at - 1), (at + 1, high), (at, at)):
                waiting.append(ends.copy())
                waiting[-1][x] = part
        elif isinstance(broken, RealLinear):
            raise TooLarge(_OUT_OF_RANGE)
    return best


class _Program:
    """A finite variable takes part as its place in its domain, which must be whole."""

    def __init__(self, problem: CSP, effort: Effort) -> None:
        from scipy.optimize import LinearConstraint
        from scipy.sparse import coo_array

        domains = self._domains = problem._domains
        self._effort, self.rows = effort, cast(list[Linear], problem._constraints)
        self.index: dict[Any, Any] = {variable: x for x, variable in enumerate(domains)}
        self.is_whole = np.array([not isinstance(d, Real) for d in domains.values()], int)
        line = {
            x: (0, d._unit) if isinstance(d, Real) else (d.start, d.step)
            for x, d in domains.items()
        }
        ends = [
            (float(d.low) / d._unit, float(d.high) / d._unit)
            if isinstance(d, Real)
            else (0, d.size - 1)
            for d in domains.values()
        ]
        self.ends: Any = np.array(ends, float)
        cells, lows, highs = [], [], []
        for r, row in enumerate(self.rows):
            pairs = list(zip(row.scope, row.weights, strict=True))
            steps = [weight * line[x][1] for x, weight in pairs]
            # Scaled so that the solver's fixed tolerances suit a row in any units.
            scale = row.scale if isinstance(row, RealLinear) else middle_size(steps)
            cells += [(r, self.index[x], s / scale) for x, s in zip(row.scope, steps, strict=True)]
            bound = float(row.bound - sum(weight * line[x][0] for x, weight in pairs)) / scale
            lows.append(-math.inf if row.relation == "<=" else bound)
            highs.append(math.inf if row.relation == ">=" else bound)
        rows, columns, weights = np.array(cells, float).reshape(-1, 3).T
        sizes = np.abs(np.concatenate([lows, highs, self.ends.ravel()]))
        heaviest = np.abs(weights).max(initial=0)
        if (
            ((sizes > _LARGEST_NUMBER) & (sizes < math.inf)).any()
            or (np.abs(weights) <= _SMALLEST_WEIGHT).any()
            or heaviest > _LARGEST_WEIGHT
        ):
            raise TooLarge(_OUT_OF_RANGE)
        self._presolves = bool(heaviest <= _LARGEST_PRESOLVED or not self.is_whole.any())
        places = rows.astype(int), columns.astype(int)
        matrix = coo_array((weights, places), (len(lows), len(domains)))
        self._matrix = LinearConstraint(matrix, lows, highs) if lows else ()
        costs = np.array([float(problem._objective.get(x, 0) * line[x][1]) for x in domains])
        sizes = np.abs(costs[costs != 0]) if costs.any() else np.ones(1)
        self._costs = costs / max(sizes.min(), sizes.max() * _SMALLEST_WEIGHT)

    def _run(self, costs: Any, ends: Any) -> Any:
        from scipy.optimize import Bounds, milp

        effort = self._effort
        effort.check_time()
        if (nodes := min(effort.most - effort.nodes, _MOST_NODES)) <= 0:
            raise LimitReached
        work = partial(
            milp,
            costs,
            integrality=self.is_whole,
            bounds=Bounds(*ends.T),
            constraints=self._matrix,
            options={
                "time_limit": max(effort.seconds_left, 1e-6),
                "node_limit": nodes,
                "mip_rel_gap": 0,
                "presolve": self._presolves,
            },
        )
        # Even a few whole numbers can take hours.
        solved = interruptibly(work, sys.maxsize if self.is_whole.any() else len(costs))
        # SciPy has no status of its own for the limit on nodes, nor a count without a solution.
        is_spent = solved.status != _LIMIT and "limit reached" in solved.message
        effort.nodes += nodes if is_spent else getattr(solved, "mip_node_count", 0) or 0
        if is_spent or solved.status == _LIMIT:
            values = None if solved.x is None else self.values(solved.x)
            raise Unfinished(None if values is None or self.first_broken(values) else values)
        return solved

    def solve(self, ends: Any) -> Any:
        """SciPy's result within these ends, or None if there is no solution."""
        if (ends[:, 0] > ends[:, 1]).any():
            return None
        if (solved := self._run(self._costs, ends)).status == _OPTIMAL:
            return solved
        # The solver may say only "infeasible or unbounded". Without an objective it must choose.
        bare = self._run(np.zeros(len(ends)), ends) if self._costs.any() else solved
        if bare.status == _INFEASIBLE:
            return None
        is_open = bare.status == _OPTIMAL and np.isinf(ends).any()
        if is_open and any(word in solved.message for word in ("unbounded", "infeasible")):
            raise Unbounded(
                "The constraints can be met, but the objective improves without end. "
                "Bound its variables."
            )
        raise InputError(f"The LP could not be solved: {solved.message} Try other units.")

    def first_broken(self, values: dict[Any, Any]) -> Linear | None:
        return next((row for row in self.rows if not row.holds(values)), None)

    def values(self, point: Any) -> dict[Any, Any]:
        within = np.clip(point, *self.ends.T).tolist()
        return {
            x: value * d._unit + 0.0 if isinstance(d, Real) else d.labels[round(value)]
            for (x, d), value in zip(self._domains.items(), within, strict=True)
        }
