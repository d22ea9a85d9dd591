"""Fitting a network that has continuous variables, by EM if any cell is blank.

A continuous variable gets a linear Gaussian node, a category with a continuous parent a logistic
one, and any other a table. Each is fitted to the rows that show its whole family, together with
the E-step's weighted completions of the other rows. The first completions are drawn at random.

See Lauritzen 1995, The EM Algorithm for Graphical Association Models with Missing Data.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...datasets._base.errors import ImpossibleEvidence, InputError, listed, shown, warn
from ...datasets.histograms import value_counts
from ...datasets.labels import BLANK
from ...reasoning import CPT, BayesNet
from ...reasoning._base.jobs import Job, run_jobs
from ...reasoning._base.limits import require_memory
from ...reasoning._base.progress import progress
from ...reasoning._jit.compiler import Flags, Floats
from ...reasoning.bayes.continuous.completions import completions
from ...reasoning.bayes.continuous.workspace import Cells
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.model import Model, Node
from ...reasoning.bayes.regression_nodes import LinearGaussian, linear_predictor
from ...reasoning.bayes.uncertainty.fit import Fit, NodeFit
from .continuous_columns import real_line
from .design import Columns, Design, Variables
from .discrete_table import DiscreteTable
from .em import EM, log_likelihood_of, normalised, unfitted_tables
from .linear_gaussian import choose_by, fit_gaussian, gaussian_uncertainty
from .logistic import Optimum, fit_logistic, logistic_uncertainty
from .missing_information import lost_in_completions
from .priors import Prior

_CELLS_IN_A_JOB = 1 << 19
_LEAST_ROWS_TO_CHECK, _ROWS_TO_CHECK, _CURVED_SHARE, _NEGLIGIBLE = 100, 2000, 0.25, 1e-3

Sums = dict[int, list[Any]]
"""By node, parts that add up to its sufficient statistics. A logistic node's are its rows."""


class Step(NamedTuple):
    nodes: list[Node]
    counts: Floats
    pseudocounts: Floats
    optima: dict[int, Optimum]  # of each logistic node, to start its next fit from
    grams: dict[int, Floats]  # of each Gaussian
    log_likelihood: float  # of the rows as they were completed
    settled: Collection[int]  # the nodes that were fitted to complete rows alone


class ContinuousFit:
    """`numbers` has the columns of the continuous variables, whose bins in `table` are unused."""

    def __init__(
        self,
        table: DiscreteTable,
        numbers: Mapping[int, Floats],
        weights: Floats | None,
        parents: list[list[int]],
        order: list[int],
        prior: Prior,
    ) -> None:
        require_memory(10.0 * table.codes.size, "Fitting these rows", "Give fewer of them.")
        self._weights = np.ones(table.rows) if weights is None else weights[weights > 0]
        kept: Any = slice(None) if weights is None else weights > 0
        self._values = np.empty((len(parents), len(self._weights)))
        for v, codes in enumerate(table.codes):
            self._values[v] = numbers.get(v, np.where(codes == BLANK, np.nan, codes))[kept]
        self._is_blank = np.isnan(self._values)
        self._is_hidden = np.asarray(self._is_blank.all(axis=1))
        self._variables = variables = self._describe(table, numbers)
        self._table, self._parents = replace(table, states=tuple(variables.states)), parents
        self._designs = {
            v: Design(variables, v, of_v, prior.is_plain_for(table.names, v))
            for v, of_v in enumerate(parents)
            if any(member in numbers for member in (v, *of_v))
        }
        of_tables = [[] if v in self._designs else of_v for v, of_v in enumerate(parents)]
        self._net, self._prior = unfitted_tables(self._table.cards, of_tables, order), prior
        self._by: dict[int, list[int]] = {}
        self._complete = {v: self._of_complete_rows(v) for v in range(len(parents))}

    def _describe(self, table: DiscreteTable, numbers: Mapping[int, Floats]) -> Variables:
        states, count = list(table.states), len(table.states)
        centres, scales = np.zeros(count), np.ones(count)
        for v in numbers:
            weights = None if (self._weights == 1).all() else self._weights
            values, frequencies = value_counts(self._values[v], weights)
            if not len(values):
                raise InputError(
                    f"{shown(table.names.labels[v])} has no number in a row that counts."
                )
            states[v] = real_line(table.names.labels[v], values, frequencies)
            centres[v] = np.average(values, weights=frequencies)
            sd = np.sqrt(np.average((values - centres[v]) ** 2, weights=frequencies))
            scales[v] = sd if len(values) > 1 else abs(values[0]) or 1.0
        return Variables(table.names, states, [v in numbers for v in range(count)], centres, scales)

    def _family(self, v: int) -> list[int]:
        return [*self._parents[v], v]

    def _of_complete_rows(self, v: int) -> Any:
        """It also settles a Gaussian's `by`. A hidden parent is always in it, as in a mixture."""
        is_complete = ~self._is_blank[self._family(v)].any(axis=0)
        rows: Any = slice(None) if is_complete.all() else is_complete
        columns, weights = {x: self._values[x][rows] for x in self._family(v)}, self._weights[rows]
        if self._variables.is_continuous[v]:
            hidden = [parent for parent in self._parents[v] if self._is_hidden[parent]]
            self._by[v] = hidden or choose_by(self._designs[v], columns, weights)
        return self._statistics(v, columns, weights)

    def _statistics(self, v: int, columns: Columns, weights: Floats) -> Any:
        if v in self._by:
            return self._designs[v].grams(columns, weights, self._by[v])
        if v in self._designs:
            return np.array([*map(columns.__getitem__, self._family(v)), weights])
        codes, shape = (
            [columns[x].astype(np.intp) for x in self._family(v)],
            self._net.table(v).shape,
        )
        counts = np.bincount(np.ravel_multi_index(codes, shape), weights, self._net.table(v).size)
        return counts.reshape(shape)

    def fit(self, em: EM, start: BayesNet | None) -> FittedNetwork:
        runs = []
        for attempt in range(1 + em.restarts(start is None and bool(self._is_hidden.any()))):
            fit = self._maximise(self._random_completions(em.random), None)
            if start is not None and not attempt and self._is_blank.any():
                fit = fit._replace(nodes=list(self._nodes_of(start)), settled=())
            runs.append(self._iterate(em, fit))
        fit, trace, converged = max(runs, key=lambda run: run[1][-1])
        em.warn_unless(converged)
        self._announce_curves(fit.nodes)
        size, prior_size = float(self._weights.sum()), self._prior.equivalent_sample_size
        kept = Fit(self._node_fits(fit), size, tuple(trace), converged, prior_size)
        return FittedNetwork(fit.nodes, kept)

    def _node_fits(self, fit: Step) -> tuple[NodeFit, ...]:
        regressions = {
            v: gaussian_uncertainty(design, self._by[v], fit.grams[v])
            if v in self._by
            else logistic_uncertainty(design, fit.optima[v])
            for v, design in self._designs.items()
        }
        lost = np.zeros(len(fit.counts))
        if len(rows := np.flatnonzero(self._is_blank.any(axis=0))):
            cells = Cells(np.arange(len(self._values), dtype=np.int64), self._values[:, rows])
            model, weights = Model(fit.nodes), self._weights[rows]
            lost, regressions = lost_in_completions(model, cells, weights, regressions)
        tables = self._prior.table_fits(self._net, self._table, fit.counts, fit.pseudocounts, lost)
        return tuple(
            regressions[v].compact() if v in regressions else x for v, x in enumerate(tables)
        )

    def _announce_curves(self, nodes: list[Node]) -> None:
        """Where a parent's quartiles explain much of what a line leaves."""
        curves, is_number = [], self._variables.is_continuous
        for v in self._by:
            rows = np.flatnonzero(~self._is_blank[self._family(v)].any(axis=0))
            rows = rows[:: 1 + len(rows) // _ROWS_TO_CHECK]
            node, parents = nodes[v], list(map(self._table.names.code, nodes[v].parents))
            if len(rows) < _LEAST_ROWS_TO_CHECK or not isinstance(node, LinearGaussian):
                continue
            given = [self._values[x, rows].astype(float if is_number[x] else int) for x in parents]
            residuals = self._values[v, rows] - linear_predictor(node, given)
            if residuals.std() < _NEGLIGIBLE * self._variables.scales[v]:
                continue
            for parent, x in zip(node.parents, given, strict=True):
                if x.dtype == float and _share_by_quartile(x, residuals) > _CURVED_SHARE:
                    curves.append(f"{parent} -> {node.name}")
        if curves:
            warn(
                f"A straight line suits {listed(curves)} badly, so means will be off in places. "
                "Transform those columns, or leave the parent in bins."
            )

    def _iterate(self, em: EM, fit: Step) -> tuple[Step, list[float], bool]:
        """A step that loses, as the priors or the sampling can make it near the top, is undone."""
        if not self._is_blank.any():
            return fit, [fit.log_likelihood], True
        least_gain = -np.inf if em.tol is None else em.tol * self._weights.sum()
        sums, log_likelihood = self._expect(fit)
        trace = [log_likelihood]
        with progress("EM", em.max_iter) as advance:
            for _ in range(em.max_iter):
                sums, log_likelihood = self._expect(better := self._maximise(sums, fit))
                if (gain := log_likelihood - trace[-1]) >= 0 or em.tol is None:
                    fit, trace = better, [*trace, log_likelihood]
                if gain <= least_gain:
                    return fit, trace, True
                advance(1)
        return fit, trace, False

    def _expect(self, fit: Step) -> tuple[Sums, float]:
        """The E-step. The jobs are cut the same way for any number of threads."""
        net, rows = Model(fit.nodes).hybrid, len(self._weights)
        cells, logs = (
            Cells(np.arange(len(self._values), dtype=np.int64), self._values),
            np.empty(rows),
        )
        size = max(64, min(_CELLS_IN_A_JOB // len(self._values), -(-rows // 8)))
        parts: dict[int, Sums] = {first: defaultdict(list) for first in range(0, rows, size)}

        def run(first: int, stop: Flags) -> None:
            last = min(first + size, rows)
            for v, values, weights in completions(
                net, cells, self._weights, first, last, logs, stop
            ):
                columns = dict(zip(net.members(v).tolist(), values, strict=True))
                parts[first][v].append(self._statistics(v, columns, weights))

        seconds = 2e-7 * size * len(self._values)
        run_jobs([Job(partial(run, first), seconds, 0, 1) for first in parts], "EM", len(parts))
        if not np.isfinite(log_likelihood := float((logs * self._weights).sum())):
            raise ImpossibleEvidence(
                "A row has probability zero under the start. Give a start without zeros."
            )
        sums = {v: [x for part in parts.values() for x in part.get(v, ())] for v in self._complete}
        return sums, log_likelihood

    def _maximise(self, sums: Sums, last: Step | None) -> Step:
        """The M-step."""
        names, states = self._table.names.labels, self._table.states
        counts = self._net._replace(values=np.zeros(len(self._net.values)))
        regressions: dict[int, Node] = {}
        optima, grams = (dict(last.optima), dict(last.grams)) if last else ({}, {})
        logs = np.zeros(len(names))
        for v, complete in self._complete.items():
            if v not in self._designs:
                counts.table(v)[:] = sum(sums[v], complete)
            elif last and v in last.settled and not sums[v]:
                regressions[v] = last.nodes[v]
            elif v in self._by:
                grams[v] = sum(sums[v], complete)
                regressions[v], logs[v] = fit_gaussian(self._designs[v], self._by[v], grams[v])
            else:
                *values, weights = np.concatenate([complete, *sums[v]], axis=1)
                columns = dict(zip(self._family(v), values, strict=True))
                found = fit_logistic(self._designs[v], columns, weights, optima.get(v))
                regressions[v], logs[v], optima[v] = found
        prior = self._prior.pseudocounts(self._net, self._table, counts.values)
        tables = self._net._replace(values=normalised(self._net, counts.values + prior))
        nodes = [
            regressions.get(v)
            or CPT(names[v], states[v], tables.table(v), [names[p] for p in of_v])
            for v, of_v in enumerate(self._parents)
        ]
        total = logs.sum() + log_likelihood_of(counts.values, tables.values)
        settled = {v for v, parts in sums.items() if not parts}
        return Step(nodes, counts.values, prior, optima, grams, float(total), settled)

    def _random_completions(self, random: np.random.Generator) -> Sums:
        """A blank gets another row's value, and a hidden variable clusters of its children."""
        rows = np.flatnonzero(self._is_blank.any(axis=0))
        filled = self._values[:, rows]
        for v in np.flatnonzero(self._is_blank.any(axis=1) & ~self._is_hidden).tolist():
            blank = np.isnan(filled[v])
            filled[v, blank] = random.choice(self._values[v, ~self._is_blank[v]], blank.sum())
        for v in np.flatnonzero(self._is_hidden).tolist():
            children = [x for x, of_x in enumerate(self._parents) if v in of_x]
            filled[v] = _clusters(filled[children], len(self._table.states[v]), random)
        sums: Sums = {}
        for v in self._complete:
            chosen = np.flatnonzero(self._is_blank[self._family(v)][:, rows].any(axis=0))
            columns = {x: filled[x, chosen] for x in self._family(v)}
            weights = self._weights[rows[chosen]]
            sums[v] = [self._statistics(v, columns, weights)] if len(chosen) else []
        return sums

    def _nodes_of(self, start: BayesNet) -> Iterator[Node]:
        names, model = self._table.names.labels, start._model
        for v, name in enumerate(names):
            place = model.names.find(name)
            if (
                place < 0
                or set(start.parents(name)) != {names[parent] for parent in self._parents[v]}
                or model.states[place].labels != self._table.states[v].labels
            ):
                raise InputError(
                    f"start must give {shown(name)} the same parents and states as the graph and "
                    "the rows do."
                )
            yield model.node(place)


def _share_by_quartile(x: Floats, residuals: Floats) -> float:
    """Of the residuals' variance."""
    quartiles = np.searchsorted(np.quantile(x, [0.25, 0.5, 0.75]), x)
    sums, counts = np.bincount(quartiles, residuals - residuals.mean()), np.bincount(quartiles)
    return float((sums**2 / counts.clip(1)).sum() / (len(x) * residuals.var()))


def _clusters(columns: Iterable[Floats], count: int, random: np.random.Generator) -> Any:
    """Each row's nearest of some random rows. A tenth go anywhere, so that no table has a zero."""
    values = np.nan_to_num(np.array(columns))
    values /= np.maximum(values.std(axis=1, keepdims=True), 1e-300)
    rows = values.shape[1]
    distances = [np.square(values.T - values[:, x]).sum(axis=1) for x in random.choice(rows, count)]
    anywhere = random.integers(count, size=rows)
    return np.where(random.random(rows) < 0.1, anywhere, np.argmin(distances, axis=0))
