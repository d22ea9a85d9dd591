"""The posterior of a fitted network's tables.

Each row is Dirichlet, given the centre that its prior leans on. Under the default prior the centres
follow a logit that was fitted to the same counts, and its error moves all of a table's rows at
once. The logit's effects are taken to be normal, and independent from one state to another.

See Kass and Steffey 1989, Approximate Bayesian inference in conditionally independent hierarchical
models.
"""

import copy
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ....datasets._base.errors import InputError, listed
from ..._jit.compiler import Floats, Ints
from ..continuous.hybrid_findings import HybridFindings
from ..cpt import CPT
from ..exact.engine import Engine
from ..exact.tables import Tables
from ..findings import Findings
from ..hybrid import PICKS_ROW
from ..model import Model, Node
from .fit import Fit, RegressionFit, TableFit

NUDGE = 1e-7  # in sds. It is too small to change what a sampler draws.
_LEAST_CASES = 1e-3  # in an entry. One that no row had is not thereby known to be impossible.
_EFFECT_STRENGTH = 2.0  # the cases that the prior on one of the logit's effects is worth
_MOST_COVARIANCES = 4_000_000  # of one logit. A larger one keeps only the variances.
_STRENGTHS = 2.0 ** np.arange(-1, 8)  # that a table's rows may have, all equally likely
_NO_LOGIT = np.empty((0, 0))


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
        if fit.is_of_shares:
            raise InputError(
                "This network was fitted to shares, which do not say how many cases there were, so "
                "it cannot tell how uncertain its answers are. Fit it to counts."
            )
        net, self.fit = model.engine.net, fit
        totals, leans, centres, smoothed = (
            net._replace(values=np.full(len(net.values), x)) for x in (np.inf, 0.0, 0.0, net.values)
        )
        covariances = [_NO_LOGIT] * len(net.cards)
        self.regressions: dict[int, RegressionFit] = {}
        for v, node in enumerate(fit.nodes):
            effect = fit.design_effects.get(v, 1.0)
            if isinstance(node, RegressionFit):
                self.regressions[v] = node._replace(root=node.root * np.sqrt(effect))
            elif isinstance(node, TableFit):
                table = net.table(v)
                *parts, covariances[v] = _of_table(node, table, effect)
                totals.table(v)[:], leans.table(v)[:], centres.table(v)[:] = parts
                if not table.all():
                    raised = np.where(table > 0, table, _LEAST_CASES / (totals.table(v) + 1))
                    smoothed.table(v)[:] = raised / raised.sum(axis=-1, keepdims=True)
        levels = np.array([x.shape[1] for x in covariances], np.int64)
        starts = np.cumsum([0, *(x.size for x in covariances)])
        flat = np.concatenate([x.ravel() for x in covariances])
        self.tables = TablePosterior(
            totals.values, leans.values, centres.values, levels, starts, flat
        )
        is_same = np.array_equal(smoothed.values, net.values)
        self.model = model if is_same else Model(_nodes(model, smoothed))
        self.plans: dict[tuple[object, ...], object] = {}
        self.size = fit.size()
        self.hidden, self.is_learned = model.provenance.hidden, model.provenance.is_learned
        self._ancestors: dict[int, set[int]] = {}

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """With the variables themselves."""
        found = set[int]()
        for v in variables:
            if v not in self._ancestors:
                own, last = {v}, {v}
                while last := {p for x in last for p in self.model.parents[x]} - own:
                    own |= last
                self._ancestors[v] = own
            found |= self._ancestors[v]
        return found

    def require_seen(self, findings: Findings, asked: Iterable[int]) -> None:
        """Rows fix the states of a hidden variable only loosely, or not at all."""
        if self.hidden:
            added = (v for family, _, _ in findings.added for v in family)
            certain = (v for v, node in enumerate(self.fit.nodes) if node is None)
            named = {*asked, *findings.states(), *added, *certain}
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
        return np.append(leans, np.ones(leans.shape[-1] * self.tables.levels[v]))

    def nudged(self, normals: dict[int, Floats]) -> Model:
        """With some nodes moved by `NUDGE` times these values of their standard normals."""
        model = copy.copy(self.model)
        net, hybrid = model.engine.net, model.hybrid
        net, values = net._replace(values=net.values.copy()), hybrid.values.copy()
        for v, own in normals.items():
            change = NUDGE * self._change(v, own)
            offsets = hybrid.offsets[hybrid.family_start[v] : hybrid.family_start[v + 1]]
            start = offsets[offsets != PICKS_ROW][0]
            values[start : start + change.size] += change.ravel()
            if v not in model.regressions:
                net.table(v)[:] += change
        model.engine, model.hybrid = Engine(net), hybrid._replace(values=values)
        return model

    def _change(self, v: int, normals: Floats) -> Floats:
        """In a node's parameters, to first order."""
        if v in self.regressions:
            return self.regressions[v].root @ normals
        table = self.model.table(v)
        change = normals[: table.size].reshape(table.shape)
        change = change * np.sqrt(table / (self._table(self.tables.totals, v) + 1))
        change -= table * change.sum(axis=-1, keepdims=True)
        if self.tables.levels[v]:
            of_logit = normals[table.size :].reshape(table.shape[-1], -1, 1)
            rows = np.arange(table[..., 0].size)
            change += self.shared_changes(v, rows, of_logit).reshape(table.shape)
        return change

    def shared_changes(self, v: int, rows: Ints, normals: Floats) -> Floats:
        """What the logit's error does to some rows of a table, by draw, row and state.

        `normals` are by state, level and draw.
        """
        states, levels, _ = normals.shape
        start, end = self.tables.covariance_start[v : v + 2]
        covariances = self.tables.covariances[start:end].reshape(states, levels, -1)
        is_full = covariances.shape[2] == levels
        effects = (
            np.linalg.cholesky(covariances) @ normals if is_full else covariances**0.5 * normals
        )
        scores = effects[:, logit_levels(self.model.table(v).shape[:-1], rows)].sum(axis=1).T
        leans, centres = (self._table(x, v).reshape(-1, states)[rows] for x in self.tables[1:3])
        return np.asarray(leans * centres * (scores - (centres * scores).sum(-1, keepdims=True)))

    def _table(self, values: Floats, v: int) -> Floats:
        return self.model.engine.net._replace(values=values).table(v)


def variables_of(findings: Findings, nodes: Iterable[int]) -> set[int]:
    """The network's variables that these nodes are, or that they were added beneath."""
    found, cuts = set(nodes), findings.thresholds if isinstance(findings, HybridFindings) else {}
    for family, _, _ in reversed(findings.added):
        if (node := family[-1]) in found:
            found.update(cuts[node].family if node in cuts else family)
    return {v for v in found if v < len(findings.model.states)}


def _of_table(fit: TableFit, table: Floats, design_effect: float) -> tuple[Floats, ...]:
    """Its totals, leans and centres, and its logit's covariances."""
    prior, lost = fit.pseudocounts(table), 0 if fit.lost is None else fit.lost
    cases = np.maximum(fit.counts.sum(axis=-1) - lost, 0)[..., None] / design_effect
    strengths = prior.sum(axis=-1, keepdims=True)
    totals, centres = cases + strengths, prior / np.maximum(strengths, 1e-300)
    leans = np.divide(strengths, totals, np.ones_like(totals), where=totals > 0)
    shares, effects = leans, 1.0 if fit.row_effects is None else fit.row_effects[..., None]
    if fit.row_effects is not None:  # The estimate went by the counts, but their noise differs.
        noise = np.maximum(cases * effects + strengths, 1e-300)
        totals, shares, cases = totals**2 / noise, strengths / noise, cases / effects
    if fit.given is not None or table.ndim == 1:
        return totals, leans, centres, _NO_LOGIT
    # The fitted strengths are cautious where rows are few, which suits the estimates but would
    # overstate how far rows lie from the logit. EM's fractions of cases cannot show that.
    counts = (fit.counts if fit.lost is None else np.floor(fit.counts + 1e-6)) / design_effect
    excess = np.maximum(1 - _dispersion(counts / effects, centres) * (1 + strengths), 0)
    weights = cases * (1 + strengths) / (np.maximum(cases, 1) + strengths)
    return (
        (totals + 1) / (1 - shares * excess) - 1,
        leans,
        centres,
        _logit_covariances(weights, centres),
    )


def _dispersion(counts: Floats, centres: Floats) -> float:
    """The posterior mean of 1 / (1 + strength), if all of a table's rows have one strength."""
    from scipy.special import gammaln, softmax

    cases = counts.sum(axis=-1, keepdims=True)
    cells, strengths = (counts > 0) & (cases > 1), _STRENGTHS[:, None]
    priors, cases = strengths * centres[cells].clip(1e-300), cases[cases > 1]
    logs = (gammaln(priors + counts[cells]) - gammaln(priors)).sum(axis=1)
    logs -= (gammaln(strengths + cases) - gammaln(strengths)).sum(axis=1)
    return float(softmax(logs) @ (1 / (1 + _STRENGTHS)))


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
        return np.asarray(1 / priors)
    precisions = priors[:, :, None] * np.eye(size)
    pairs = (levels[:, None] * size + levels).ravel()
    for precision, of_state in zip(precisions, information.T, strict=True):
        precision += np.bincount(pairs, np.tile(of_state, len(levels) ** 2), size**2).reshape(
            size, -1
        )
    return np.linalg.inv(precisions)
