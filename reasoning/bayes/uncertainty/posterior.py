"""The posterior of a fitted network's tables.

Each row is Dirichlet, given the centre that its prior leans on. Under the default prior the centres
follow a logit that was fitted to the same counts, and its error moves all of a table's rows at
once. The logit's effects are taken to be normal, and independent from one state to another.

See Kass and Steffey 1989, Approximate Bayesian inference in conditionally independent hierarchical
models.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ....datasets._base.errors import InputError, listed
from ..._jit.compiler import Floats, Ints
from ..cpt import CPT
from ..exact.tables import Tables
from ..findings import Findings
from ..model import Model, Node
from .fit import Fit, RegressionFit, TableFit

_LEAST_CASES = 1e-3  # in an entry. One that no row had is not thereby known to be impossible.
_EFFECT_STRENGTH = 2.0  # the cases that the prior on one of the logit's effects is worth
_MOST_COVARIANCES = 4_000_000  # of one logit. A larger one keeps only the variances.


class TablePosterior(NamedTuple):
    """The first three are laid out like `Tables.values`. A certain row has an infinite total."""

    totals: Floats  # of the entry's row: its effective cases and its prior's strength
    leans: Floats  # the prior's share of that
    centres: Floats  # the prior's mean
    levels: Ints  # by table: its logit's intercept, if any, and its effects for one state
    covariance_start: Ints
    covariances: Floats  # by state, level and level; or by state and level, if just variances


class Posterior:
    """Of a network, or what an intervention leaves of one. `model` has no fitted zero."""

    def __init__(self, model: Model, fit: Fit) -> None:
        net, self.fit = model.engine.net, fit
        totals, leans, centres, smoothed = (
            net._replace(values=np.full(len(net.values), x)) for x in (np.inf, 0.0, 0.0, net.values)
        )
        levels, covariances = np.zeros(len(net.cards), np.int64), [np.empty(0)] * len(net.cards)
        self.regressions: dict[int, RegressionFit] = {}
        for v, node in enumerate(fit.nodes):
            effect = fit.design_effects.get(v, 1.0)
            if isinstance(node, RegressionFit):
                self.regressions[v] = node._replace(root=node.root * np.sqrt(effect))
            elif isinstance(node, TableFit):
                table, lost = net.table(v), 0 if node.lost is None else node.lost
                prior = node.pseudocounts(table)
                cases = np.maximum(node.counts.sum(axis=-1) - lost, 0)[..., None] / effect
                strengths = prior.sum(axis=-1, keepdims=True)
                totals.table(v)[:] = total = cases + strengths
                leans.table(v)[:] = np.divide(
                    strengths, total, np.ones_like(total), where=total > 0
                )
                centres.table(v)[:] = prior / np.maximum(strengths, 1e-300)
                if not table.all():
                    raised = np.where(table > 0, table, _LEAST_CASES / (total + 1))
                    smoothed.table(v)[:] = raised / raised.sum(axis=-1, keepdims=True)
                if node.given is None and table.ndim > 1:
                    weights = cases * (1 + strengths) / (np.maximum(cases, 1) + strengths)
                    covariances[v] = _logit_covariances(weights, centres.table(v))
                    levels[v] = covariances[v].shape[1]
        starts = np.cumsum([0, *(x.size for x in covariances)])
        flat = np.concatenate([x.ravel() for x in covariances])
        self.tables = TablePosterior(
            totals.values, leans.values, centres.values, levels, starts, flat
        )
        is_same = np.array_equal(smoothed.values, net.values)
        self.model = model if is_same else Model(_nodes(model, smoothed))
        self.plans: dict[tuple[object, ...], object] = {}
        self.size = fit.size()
        self.hidden = model.provenance.hidden

    def require_seen(self, findings: Findings, asked: Iterable[int]) -> None:
        """Rows fix the states of a hidden variable only loosely, or not at all."""
        if self.hidden:
            added = (v for family, _, _ in findings.added for v in family)
            named = {*asked, *findings.states(), *added}
            if names := [x for x in self.hidden if self.model.names.code(x) in named]:
                raise InputError(
                    f"No row shows {listed(names)}, and other meanings of its states may fit the "
                    "rows as well. So a question that names it has no interval. Ask about columns."
                )

    def prior_shares(self, v: int) -> Floats:
        """For each of the independent standard normals that a node's posterior is made of."""
        if v in self.regressions:
            return self.regressions[v].prior_shares
        if self.fit.nodes[v] is None:
            return np.empty(0)
        leans = self._table(self.tables.leans, v)
        return np.r_[leans.ravel(), np.ones(leans.shape[-1] * self.tables.levels[v])]

    def change(self, v: int, normals: Floats) -> Floats:
        """In a node's parameters, to first order."""
        if v in self.regressions:
            return self.regressions[v].root @ normals
        table, (totals, leans, centres) = (
            self.model.table(v),
            (self._table(x, v) for x in self.tables[:3]),
        )
        change = normals[: table.size].reshape(table.shape) * np.sqrt(table / (totals + 1))
        change -= table * change.sum(axis=-1, keepdims=True)
        if self.tables.levels[v]:
            covariances = self._logit_covariances(v)
            own = normals[table.size :].reshape(*covariances.shape[:2], 1)
            is_full = covariances.shape[1] == covariances.shape[2]
            effects = np.linalg.cholesky(covariances) @ own if is_full else covariances**0.5 * own
            levels = logit_levels(table.shape[:-1], np.arange(table[..., 0].size))
            scores = effects[:, levels, 0].sum(axis=1).T.reshape(table.shape)
            change += leans * centres * (scores - (centres * scores).sum(axis=-1, keepdims=True))
        return change

    def _table(self, values: Floats, v: int) -> Floats:
        return self.model.engine.net._replace(values=values).table(v)

    def _logit_covariances(self, v: int) -> Floats:
        """Shaped (states, levels, levels), with a last axis of 1 if it has just the variances."""
        start, end = self.tables.covariance_start[v : v + 2]
        shape = len(self.model.states[v]), self.tables.levels[v], -1
        return self.tables.covariances[start:end].reshape(shape)


def _nodes(model: Model, tables: Tables) -> Iterator[Node]:
    for v, states in enumerate(model.states):
        node = model.node(v)
        yield (
            CPT(node.name, states, tables.table(v), node.parents) if isinstance(node, CPT) else node
        )


def logit_levels(shape: tuple[int, ...], rows: Ints) -> Ints:
    """By term and row, its level in the logit of a table whose parents have this shape.

    The logit must be simpler than the table, so with one parent it is just an intercept.
    """
    if np.count_nonzero(np.array(shape) > 1) < 2:
        return np.zeros((1, len(rows)), np.int64)
    firsts = np.cumsum([1, *shape[:-1]])
    return np.vstack([0 * rows, np.array(np.unravel_index(rows, shape)) + firsts[:, None]])


def _logit_covariances(weights: Floats, centres: Floats) -> Floats:
    """`weights` are the rows' cases, less what the spread of rows about the logit costs.

    The states are decoupled in a way that is exact for two of them, or for equal centres.
    """
    shape, states = centres.shape[:-1], centres.shape[-1]
    rows = np.flatnonzero(weights > 1e-4)
    levels = logit_levels(shape, rows)
    size = 1 + sum(shape) * (len(levels) > 1)
    weights, centres = weights.reshape(-1, 1)[rows], centres.reshape(-1, states)[rows]
    shares = ((weights * centres).sum(axis=0) + 1 / states) / (weights.sum() + 1)
    information = weights * centres * (1 - centres) / np.maximum(1 - shares, 1e-300)
    priors = np.outer(shares, np.r_[0, np.full(size - 1, _EFFECT_STRENGTH)])
    priors[:, 0] = 1
    if states * size**2 > _MOST_COVARIANCES:
        for term in levels:
            np.add.at(priors.T, term, information)
        return 1 / priors
    precisions = priors[:, :, None] * np.eye(size)
    pairs = (levels[:, None] * size + levels).ravel()
    for precision, of_state in zip(precisions, information.T, strict=True):
        precision += np.bincount(pairs, np.tile(of_state, len(levels) ** 2), size**2).reshape(
            size, -1
        )
    return np.linalg.inv(precisions)
