"""Which kind of record each of a problem's constraints becomes."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...datasets.errors import InputError, TooLarge, shown
from .constraints import AllDifferent, Constraint, Linear, Table
from .effort import Effort
from .kernels.layout import CALL, DIFFERENT, LARGEST, MATRIX, NOT_SUM, NOTHING, ROWS, SUM, Store
from .problem import CSP
from .records import Records
from .sums import WholeSum, whole_sum
from .tabulating import allowed_rows, distinct, listed_rows, table_key, tabulate
from .values import Domain, Exact, Real, exact

# Calls to predicates that are made before the search: for one table, and for all.
_CALLS_EACH, _CALLS_IN_ALL = 20_000, 300_000
_LARGEST_MATRIX = 2**22
_GUARD = Domain(range(2))


class Encoding:
    """A soft constraint gets a 0/1 variable, after the user's, that says whether it is broken.

    The last record bounds the cost. The one before holds the `relaxation`, if there is one.
    """

    def __init__(self, problem: CSP, effort: Effort, relaxation: Linear | None = None) -> None:
        if problem._has_reals:
            real = next(x for x, domain in problem._domains.items() if isinstance(domain, Real))
            raise InputError(
                f"This needs finite domains, but {shown(real)} is real. "
                "Only solve and minimal_conflict take real variables."
            )
        self.names = list(problem._domains)
        self.domains: list[Domain] = list(problem._domains.values())
        self.index = dict(zip(self.names, range(len(self.names)), strict=True))
        self.sources: list[Constraint | None] = []  # of each record; the cost bound has none
        self.guards: dict[Constraint, int] = {}
        self.cost: WholeSum | None = None
        self._problem, self._effort = problem, effort
        self._is_uniform = len(set(self.domains)) == 1
        self.records, self._calls_left = Records(), _CALLS_IN_ALL
        self._stored: dict[Hashable, Any] = {}
        self.relaxation = relaxation
        self.relaxed: WholeSum | None = None
        self._encode()

    def _encode(self) -> None:
        for count, constraint in enumerate(self._set_plain_aside()):
            if count % 1024 == 1023:
                self._effort.check_time()
            if constraint.penalty == 0:
                continue
            if constraint.penalty is not None:
                self.guards[constraint] = len(self.domains)
                self.domains.append(_GUARD)
            scope = list(map(self.index.__getitem__, constraint.scope))
            if isinstance(constraint, AllDifferent):
                self._all_different(constraint, scope)
            elif isinstance(constraint, Linear):
                self._linear(constraint, scope)
            else:
                self._table(constraint)
        if self.relaxation is not None:
            scope = list(map(self.index.__getitem__, self.relaxation.scope))
            with suppress(TooLarge):  # It only speeds the search.
                total = whole_sum(self.relaxation.weights, [self.domains[x] for x in scope])
                self._sum(None, SUM, scope, total, total.least - 1, total.most)
                self.relaxed = total
        costs = {self.index[x]: weight for x, weight in self._problem._objective.items()}
        costs |= {guard: constraint.penalty or 0 for constraint, guard in self.guards.items()}
        if costs:
            self.cost = whole_sum(list(costs.values()), [self.domains[x] for x in costs])
            self._sum(None, SUM, list(costs), self.cost, self.cost.least - 1, self.cost.most)

    def _set_plain_aside(self) -> list[Constraint]:
        """Returns the rest. A colouring has an all-different for each edge, so those go in bulk."""
        if not self._is_uniform:
            return self._problem._constraints
        rest, scopes = [], []
        for constraint in self._problem._constraints:
            scope = constraint.scope
            if (
                type(constraint) is AllDifferent
                and constraint.offsets is None
                and constraint.penalty is None
                and 1 < len(scope) == len(set(scope))
            ):
                scopes.append(scope)
                self.sources.append(constraint)
            else:
                rest.append(constraint)
        members = map(self.index.__getitem__, chain.from_iterable(scopes))
        self.records.begin_with(list(map(len, scopes)), list(members))
        return rest

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether swapping any two values, everywhere, turns each solution into another."""
        others = self.sources[self.records.plain :]
        return (
            self._is_uniform
            and not self.domains[0].is_wide
            and all(isinstance(c, AllDifferent) and c.offsets is None for c in others)
        )

    @cached_property
    def calls(self) -> list[tuple[int, Any]]:
        """The predicates left in Python, each with the index of its record."""
        return [(c, self.sources[c]) for c in self.records.of_kind(CALL)]

    def store(self, spare_numbers: int = 0) -> Store:
        return self.records.store([domain.size for domain in self.domains], spare_numbers)

    def decode(self, places: Sequence[int]) -> dict[Any, Any]:
        rows = zip(self.names, self.domains, places, strict=False)
        return {name: domain.labels[place] for name, domain, place in rows}

    def _add(self, source: Constraint | None, kind: int, scope: list[int], *rest: Any) -> None:
        guard = NOTHING if source is None or source.penalty is None else self.guards[source]
        self.records.add(kind, scope, guard, *rest)
        self.sources.append(source)

    def _all_different(self, constraint: AllDifferent, scope: list[int]) -> None:
        offsets = constraint.offsets
        if len(set(scope)) < len(scope) and (
            offsets is None or len(set(zip(scope, offsets, strict=True))) < len(scope)
        ):
            return self._add(constraint, ROWS, [])  # It has no row, so it never holds.
        if len(scope) < 2:
            return None
        if offsets is None and self._is_uniform:
            return self._add(constraint, DIFFERENT, scope)
        domains = [self.domains[x] for x in scope]
        if _are_machine_sized(domains, offsets):
            bases = [domain.start for domain in domains]
            bases = (
                bases if offsets is None else [a + b for a, b in zip(bases, offsets, strict=True)]
            )
            tables = [self.records.keep_once(d.table) if d.table else NOTHING for d in domains]
            worth = bases, [domain.step for domain in domains], tables
            return self._add(constraint, DIFFERENT, scope, worth)
        if any(domain.is_wide for domain in domains):
            return self._table(constraint)
        ranks = [self._ranks[pair] for pair in _shifted(domains, offsets)]
        tables = [self.records.keep_once(own.table) for own in ranks]
        worth = [own.start for own in ranks], [own.step for own in ranks], tables
        return self._add(constraint, DIFFERENT, scope, worth)

    @cached_property
    def _ranks(self) -> dict[tuple[Domain, Exact], Domain]:
        """Whole numbers that stand for labels and fractions in an all-different."""
        pairs: dict[tuple[Domain, Exact], None] = {}
        for constraint in self._problem._constraints:
            if isinstance(constraint, AllDifferent):
                domains = [self._problem._domains[variable] for variable in constraint.scope]
                if not _are_machine_sized(domains, constraint.offsets):
                    pairs |= dict.fromkeys(_shifted(domains, constraint.offsets))
        rank = self._problem._maker.rank
        keys = {
            (domain, offset): [
                rank((exact(x) or 0) + offset if offset else x) for x in domain.labels
            ]
            for domain, offset in pairs
            if not domain.is_wide
        }
        places = {key: k for k, key in enumerate(sorted(set().union(*keys.values())))}
        return {pair: Domain(tuple(places[key] for key in own)) for pair, own in keys.items()}

    def _linear(self, constraint: Linear, scope: list[int]) -> None:
        domains = tuple(map(self.domains.__getitem__, scope))
        if (
            key := (constraint.weights, domains, constraint.relation, constraint.bound)
        ) not in self._stored:
            total = whole_sum(*key[:2])
            self._stored[key] = total, total.bounds(*key[2:])
        total, bounds = self._stored[key]
        kind = NOT_SUM if constraint.relation == "!=" else SUM
        if not total.error or (kind == SUM and constraint.penalty is None):
            self._sum(constraint, kind, scope, total, *bounds)
        if total.error:  # The rounded sum prunes, and exact arithmetic has the last word.
            self._table(constraint)

    def _sum(
        self, source: Linear | None, kind: int, scope: list[int], total: WholeSum, *bounds: int
    ) -> None:
        worth = [0] * len(scope), total.steps, list(map(self.records.keep_once, total.tables))
        self._add(source, kind, scope, worth, (bounds[0], bounds[1], 0, 0))

    def _table(self, constraint: Constraint) -> None:
        scope = [self.index[variable] for variable in distinct(constraint)]
        domains = [self.domains[x] for x in scope]
        key = table_key(constraint, domains)
        if key not in self._stored:
            self._stored[key] = self._tabulated(constraint, domains)
        kind, table, rows = self._stored[key]
        self._add(constraint, kind, scope, None, (0, 0, table, rows))

    def _tabulated(self, constraint: Constraint, domains: list[Domain]) -> tuple[int, int, int]:
        """The kind of record, where its table starts, and its rows."""
        sizes = [domain.size for domain in domains]
        cells, is_narrow = math.prod(sizes), not any(domain.is_wide for domain in domains)
        is_matrix = len(sizes) == 2 and is_narrow and cells <= _LARGEST_MATRIX
        if isinstance(constraint, Table) and (constraint.allows or is_matrix):
            rows = listed_rows(constraint, domains)
            if not is_matrix or (constraint.allows and cells > 64 * len(rows) + 4096):
                return ROWS, self.records.keep(rows), len(rows)
            allowed = np.full(sizes, not constraint.allows)
            allowed[rows[:, 0], rows[:, 1]] = constraint.allows
        elif cells <= 1 or (is_narrow and cells <= min(_CALLS_EACH, self._calls_left)):
            self._calls_left -= cells
            values = [domain.labels if cells else () for domain in domains]
            allowed = tabulate(constraint, values, self._effort)
        else:
            return CALL, 0, 0
        if is_matrix:
            allowed = allowed.reshape(sizes)
            return MATRIX, self.records.keep(np.append(_packed(allowed), _packed(allowed.T))), 0
        rows = allowed_rows(allowed, sizes)
        return ROWS, self.records.keep(rows), len(rows)


def _are_machine_sized(domains: list[Domain], offsets: Sequence[Any] | None) -> bool:
    return all(domain.is_machine_sized for domain in set(domains)) and (
        not offsets or (set(map(type, offsets)) == {int} and max(map(abs, offsets)) <= LARGEST // 2)
    )


def _shifted(domains: list[Domain], offsets: Sequence[Exact] | None) -> list[tuple[Domain, Exact]]:
    return list(zip(domains, offsets or [0] * len(domains), strict=True))


def _packed(allowed: Any) -> Any:
    padded = np.zeros((len(allowed), -(-allowed.shape[1] // 64) * 64), np.bool_)
    padded[:, : allowed.shape[1]] = allowed
    return np.packbits(padded.ravel(), bitorder="little").view("<i8")
