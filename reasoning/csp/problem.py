"""A constraint satisfaction problem, as its user states it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...datasets.errors import InputError, UnknownLabel, counted, require_choice, shown
from ...datasets.labels import Codebook, column_names
from ..compute.budget import require_memory
from .closures import LoopWatch
from .constraints import (
    RELATIONS,
    AllDifferent,
    Constraint,
    Linear,
    Predicate,
    RealLinear,
    Table,
    weighted_sum,
)
from .values import Domain, Domains, Exact, Real, number, ordered, plain, require_value

if TYPE_CHECKING:
    import networkx as nx


class CSP:
    """Variables, each with a domain, and constraints on them.

    A domain is any collection of hashable values, a `range` of any length, or a `Real`.
    Every constraint takes a `name`, for messages, and a `penalty`, which makes it soft: it may
    then be broken at that cost.

    >>> problem = CSP({"x": [-4, 2, 5], "y": [-2, 1, 7]})
    >>> problem.linear(["x", "y"], "==", 3)
    >>> problem.broken({"x": 2, "y": 7})
    [<x + y == 3>]
    """

    def __init__(self, domains: Mapping[Any, Any] | None = None) -> None:
        self._maker, self._loops = Domains(), LoopWatch()
        self._domains: dict[Any, Any] = {}
        self._constraints: list[Constraint] = []
        self._objective: dict[Any, Exact] = {}  # to be minimised
        self._sign = 0  # 1 once the user has an objective to minimise, and -1 to maximise
        self._has_reals = self._has_soft = False
        if domains is not None and not hasattr(domains, "items"):
            raise InputError(
                f"CSP takes a dict from each variable to its values, not {shown(domains)}."
            )
        for variable, values in () if domains is None else domains.items():
            self.add_variable(variable, values)

    def add_variable(self, variable: Hashable, values: Any) -> None:
        self.add_variables([variable], values)

    def add_variables(self, variables: Iterable[Any], values: Any) -> None:
        """Several, with the same domain."""
        domain, names = self._maker.make(values), _listed(variables)
        try:
            new = dict.fromkeys(names, domain)
        except TypeError:
            raise InputError(
                "A variable's name must be hashable: text, a number, a tuple."
            ) from None
        if len(new) < len(names) or not self._domains.keys().isdisjoint(new.keys()):
            Codebook([*self._domains, *names], "variable", "the problem")  # names the repeat
        self._domains |= new
        self._has_reals |= isinstance(domain, Real) and bool(new)

    def require(
        self,
        variables: Iterable[Any],
        predicate: Callable[..., Any],
        *,
        name: str | None = None,
        penalty: float | None = None,
    ) -> None:
        """`predicate` is given these variables' values, and says if they may go together."""
        if not callable(predicate):
            raise InputError(
                f"require takes the variables and then a function, not {shown(predicate)}."
            )
        self._loops.check(predicate)
        self._add(Predicate(self._scope(_in_order(variables)), name, _penalty(penalty), predicate))

    def allow(
        self, variables: Any, rows: Any, *, name: str | None = None, penalty: float | None = None
    ) -> None:
        """Only these rows of values. For one variable, the rows may be bare values."""
        scope = self._scope(_in_order(variables))
        self._add(Table(scope, name, _penalty(penalty), self._rows(scope, rows), True))

    def forbid(
        self, variables: Any, rows: Any, *, name: str | None = None, penalty: float | None = None
    ) -> None:
        """None of these rows of values."""
        scope = self._scope(_in_order(variables))
        self._add(Table(scope, name, _penalty(penalty), self._rows(scope, rows), False))

    def all_different(
        self,
        variables: Iterable[Any],
        offsets: Iterable[Any] | None = None,
        *,
        name: str | None = None,
        penalty: float | None = None,
    ) -> None:
        """No two values are equal, once each variable's offset is added."""
        scope = self._scope(variables)
        shifts: Sequence[Exact] | None = None
        if offsets is not None:
            offsets = _matched(offsets, variables, scope)
            is_range = isinstance(offsets, range)
            shifts = offsets if is_range else [number(x, "An offset") for x in offsets]
            if len(shifts or ()) != len(scope):
                raise InputError(f"Give one offset for each of {counted(len(scope), 'variable')}.")
            self._require_numbers(scope, "An offset")
        self._add(AllDifferent(scope, name, _penalty(penalty), shifts))

    def linear(
        self,
        terms: Any,
        relation: str,
        bound: float,
        *,
        name: str | None = None,
        penalty: float | None = None,
    ) -> None:
        """A sum against a number. `terms` maps variables to weights, or lists those to add up."""
        require_choice("relation", relation, RELATIONS)
        weights, limit = self._weights(terms), number(bound, "The bound of a sum")
        parts = tuple(weights), name, _penalty(penalty), tuple(weights.values()), relation, limit
        reals = (
            [x for x in weights if isinstance(self._domains[x], Real)] if self._has_reals else []
        )
        steps = tuple(weights[x] * self._domains[x]._unit for x in reals)
        self._add(RealLinear(*parts, steps) if steps else Linear(*parts))

    def compare(
        self,
        left: Hashable,
        relation: str,
        right: Hashable,
        *,
        name: str | None = None,
        penalty: float | None = None,
    ) -> None:
        """Two variables, as in `compare("x", "<", "y")`."""
        require_choice("relation", relation, RELATIONS)
        scope = self._scope([left, right])
        if relation == "!=":
            self.all_different(scope, name=name, penalty=penalty)
        elif all(_is_numeric(self._domains[variable]) for variable in scope):
            terms = {left: 0} if left == right else {left: 1, right: -1}
            name = name or (f"{left} {relation} {right}" if left == right else None)
            self.linear(terms, relation, 0, name=name, penalty=penalty)
        elif relation != "==" and any(getattr(self._domains[x], "has_text", False) for x in scope):
            raise InputError(
                f"{left} {relation} {right} would compare text alphabetically, with 'Fri' before "
                "'Mon'. Use numbers or dates, or give the order that you mean to require."
            )
        else:
            name = name or f"{left} {relation} {right}"
            self.require(scope, RELATIONS[relation], name=name, penalty=penalty)

    def minimize(self, terms: Any) -> None:
        """Sets the objective: a sum, as in `linear`. Penalties are added to it."""
        self._objective, self._sign = self._weights(terms), 1

    def maximize(self, terms: Any) -> None:
        """Sets the objective: a sum, as in `linear`. Penalties are taken from it."""
        self._objective = {variable: -weight for variable, weight in self._weights(terms).items()}
        self._sign = -1

    @property
    def variables(self) -> list[Any]:
        return list(self._domains)

    @property
    def domains(self) -> dict[Any, Any]:
        """Each variable's values, in the order that they are tried."""
        return {x: d if isinstance(d, Real) else d.labels for x, d in self._domains.items()}

    @property
    def constraints(self) -> list[Constraint]:
        return list(self._constraints)

    @property
    def graph(self) -> "nx.Graph[Any]":
        """Variables that share a constraint are joined. An edge lists its `constraints` by name."""
        import networkx as nx

        pairs = sum(len(constraint.scope) ** 2 / 2 for constraint in self._constraints)
        require_memory(400 * pairs, "The constraint graph", "Look at `constraints` instead.")
        graph: nx.Graph[Any] = nx.Graph()
        graph.add_nodes_from(self._domains)
        for constraint in self._constraints:
            name = constraint.name
            for a, b in combinations(dict.fromkeys(constraint.scope), 2):
                graph.add_edge(a, b)
                graph[a][b].setdefault("constraints", []).append(name)
        return graph

    def components(self) -> list["CSP"]:
        """The parts that share no constraint, as problems of their own."""
        from networkx.utils import UnionFind

        leaders = UnionFind(self._domains)
        for constraint in self._constraints:
            leaders.union(*constraint.scope)
        parts: dict[Any, tuple[list[Any], list[Constraint]]] = {}
        for variable in self._domains:
            parts.setdefault((leaders[variable],), ([], []))[0].append(variable)
        for constraint in self._constraints:
            key = tuple(leaders[variable] for variable in constraint.scope[:1])
            parts.setdefault(key, ([], []))[1].append(constraint)
        return [self._part(*part) for part in parts.values()]

    def broken(self, assignment: Mapping[Any, Any]) -> list[Constraint]:
        """The constraints, hard or soft, that a value for every variable breaks."""
        if not hasattr(assignment, "items"):
            raise InputError(f"Give a dict from variables to values, not {shown(assignment)}.")
        for variable, domain in self._domains.items():
            if variable not in assignment:
                raise InputError(f"The assignment has no value for {shown(variable)}.")
            require_value(domain, variable, assignment[variable])
        return [constraint for constraint in self._constraints if not constraint.holds(assignment)]

    def _cost(self, assignment: Mapping[Any, Any]) -> tuple[float | None, list[Constraint]]:
        """The user's objective with its penalties, if it has either; and the soft ones broken."""
        if not (self._sign or self._has_soft):
            return None, []
        broken = [c for c in self._constraints if c.penalty is not None and not c.holds(assignment)]
        total = weighted_sum(self._objective.values(), map(assignment.get, self._objective))
        return plain((self._sign or 1) * (total + sum(c.penalty or 0 for c in broken))), broken

    def _has_costs(self) -> bool:
        return bool(self._objective) or self._has_soft

    def _part(self, variables: Iterable[Any], constraints: Iterable[Constraint]) -> "CSP":
        part = CSP()
        part._maker, part._sign, part._constraints = self._maker, self._sign, list(constraints)
        part._domains = {variable: self._domains[variable] for variable in variables}
        part._objective = {x: self._objective[x] for x in part._domains if x in self._objective}
        part._has_soft = self._has_soft and any(c.penalty is not None for c in part._constraints)
        part._has_reals = self._has_reals and Real in map(type, part._domains.values())
        return part

    def _hard(self) -> "CSP":
        """Without costs. It shares this problem's variables, and is only to be read."""
        if not self._has_costs():
            return self
        hard = self._part((), (c for c in self._constraints if c.penalty is None))
        hard._domains, hard._has_reals = self._domains, self._has_reals
        return hard

    def _add(self, constraint: Constraint) -> None:
        for variable in constraint.scope if self._has_reals else ():
            if isinstance(self._domains[variable], Real) and not is_for_lp(constraint):
                raise InputError(
                    f"{shown(variable)} is real, so it can only be in hard linear constraints with "
                    f"==, <= or >=, unlike {constraint.name}."
                )
        self._constraints.append(constraint)
        self._has_soft |= constraint.penalty is not None

    def _scope(self, variables: Iterable[Any]) -> tuple[Any, ...]:
        scope = _listed(variables)
        try:
            if all(map(self._domains.__contains__, scope)):
                return scope
            if type(variables) is tuple and variables in self._domains:
                return (variables,)
            unknown = next(variable for variable in scope if variable not in self._domains)
        except TypeError:
            unknown = scope
        raise UnknownLabel(Codebook(self._domains, "variable", "the problem").why_unknown(unknown))

    def _rows(self, scope: tuple[Any, ...], rows: Any) -> frozenset[tuple[Any, ...]]:
        if isinstance(rows, pd.DataFrame):
            columns = column_names(rows)
            if any(columns.find(variable) >= 0 for variable in scope):
                rows = rows.iloc[:, list(map(columns.code, scope))]
            rows = rows.itertuples(index=False, name=None)
        found = []
        for row in _listed(rows):
            is_row = isinstance(row, Iterable) and not isinstance(row, str)
            if len(scope) == 1 and is_row and isinstance(row, tuple):
                domain = self._domains[scope[0]]
                is_row = len(row) == 1 and (isinstance(domain, Real) or domain.place(row) is None)
            found.append(tuple(row) if is_row else (row,))
            if len(found[-1]) != len(scope):
                raise InputError(f"Each row needs {counted(len(scope), 'value')}: {shown(row)}.")
        try:
            meanings = [
                {
                    label: self._maker.meant(label, x, self._domains[x])
                    for label in dict.fromkeys(own)
                }
                for x, own in zip(scope, zip(*found, strict=True), strict=False)
            ]
        except TypeError:
            raise InputError(
                "The values in a row must be hashable. Write lists as tuples."
            ) from None
        return frozenset(tuple(map(dict.__getitem__, meanings, row)) for row in found)

    def _weights(self, terms: Any) -> dict[Any, Exact]:
        if isinstance(terms, pd.Series) and all(isinstance(x, str) for x in terms):
            terms = list(terms)  # a column of names
        pairs = terms.items() if hasattr(terms, "items") else ((x, 1) for x in self._scope(terms))
        weights: dict[Any, Exact] = {}
        for variable, weight in pairs:
            weights[variable] = weights.get(variable, 0) + number(weight, "A weight")
        self._require_numbers(self._scope(weights), "A sum")
        return {variable: weight for variable, weight in weights.items() if weight}

    def _require_numbers(self, scope: tuple[Any, ...], user: str) -> None:
        if not all(map(_is_numeric, set(map(self._domains.get, scope)))):
            variable = next(x for x in scope if not _is_numeric(self._domains[x]))
            raise InputError(f"{user} needs numbers, but {shown(variable)} has other values.")

    def __repr__(self) -> str:
        variables, constraints = len(self._domains), len(self._constraints)
        return f"<CSP of {counted(variables, 'variable')} and {counted(constraints, 'constraint')}>"


def require_problem(problem: object) -> None:
    if not isinstance(problem, CSP):
        raise InputError(f"The problem must be a CSP, not {shown(problem)}.")


def is_for_lp(constraint: Constraint) -> bool:
    is_closed = isinstance(constraint, Linear) and constraint.relation in ("==", "<=", ">=")
    return is_closed and constraint.penalty is None


def _is_numeric(domain: Any) -> bool:
    return not isinstance(domain, Domain) or domain.is_numeric


def _listed(items: Any) -> tuple[Any, ...]:
    """Where one may be given bare."""
    if type(items) in (tuple, list):
        return tuple(items)
    return (items,) if isinstance(items, str) or not isinstance(items, Iterable) else ordered(items)


def _in_order(variables: Any) -> Any:
    if isinstance(variables, set | frozenset) and len(variables) > 1:
        raise InputError("The order of these variables matters, so give a list and not a set.")
    return variables


def _matched(offsets: Any, variables: Any, scope: tuple[Any, ...]) -> Any:
    """Offsets with names, in the order of the variables. Two columns of a frame go row by row."""
    is_column = isinstance(offsets, pd.Series) and (
        (isinstance(variables, pd.Series) and variables.index.equals(offsets.index))
        or set(offsets.index).isdisjoint(scope)
    )
    if is_column or not hasattr(offsets, "items"):
        _in_order(variables)
        return offsets
    named = dict(offsets.items())
    for variable in scope:
        if variable not in named:
            raise InputError(f"The offsets are matched by name, and none is for {shown(variable)}.")
    return [named[variable] for variable in scope]


def _penalty(penalty: float | None) -> Exact | None:
    if penalty is not None and number(penalty, "A penalty") < 0:
        raise InputError(f"A penalty must be 0 or more, not {shown(penalty)}.")
    return None if penalty is None else number(penalty, "A penalty")
