"""How much of EM's expected statistics is no information, since the model filled it in.

The information in incomplete rows is what complete ones would have, less the variance of the score
given what is observed. That is found here for each row of a table and for each regression, and not
between them. It costs a few E-steps.

See Louis 1982, Finding the observed information matrix when using the EM algorithm; and Meng and
Rubin 1991, Using EM to obtain asymptotic variance-covariance matrices.
"""

import numpy as np

from ...reasoning._base.jobs import NEVER_STOP
from ...reasoning._jit.compiler import Floats, Ints
from ...reasoning.bayes.continuous.completions import completions
from ...reasoning.bayes.continuous.workspace import Cells
from ...reasoning.bayes.exact.tables import Tables
from ...reasoning.bayes.model import Model
from ...reasoning.bayes.regression_nodes import LinearGaussian, linear_predictor
from ...reasoning.bayes.uncertainty.fit import RegressionFit
from ...reasoning.bayes.uncertainty.score_function import scores
from .sufficient_statistics import Rows

_PROBES = 8
_MOST_ROWS = 3000
_LEAST_KEPT = 0.02  # of the information, in any direction
_GAUSS_HERMITE = ((-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6))
_STEP = 1e-4  # in posterior sds


def lost_cases(net: Tables, counts: Floats, rows: Rows) -> Floats:
    """Laid out like `counts`, with the cases that each row of a table loses in its first entry.

    Nudge a row, and the expected counts follow it by the share that is missing. All rows are nudged
    at once in random directions, so their effects on each other average out.
    """
    widths = net.cards.repeat(np.diff(net.value_start) // net.cards)
    starts, random = widths.cumsum() - widths, np.random.default_rng(0)

    def by_row(values: Floats) -> Floats:
        return np.add.reduceat(values, starts)

    cases, (missing, squares) = by_row(counts), np.zeros((2, len(starts)))
    expected = rows.expected_counts(net.values)[0]
    for _ in range(_PROBES):
        nudge = random.standard_normal(len(counts))
        nudge -= by_row(nudge * net.values).repeat(widths)
        spread = np.maximum(by_row(nudge**2 * net.values), 1e-6) * (cases + 1)
        nudge /= np.sqrt(spread).repeat(widths)
        moved = rows.expected_counts(net.values * (1 + _STEP * nudge))[0] - expected
        moved = (moved - net.values * by_row(moved).repeat(widths)) / _STEP
        missing += by_row(nudge * moved) / _PROBES
        squares += by_row(moved**2 / net.values.clip(1e-300)) / (cases + 1) / _PROBES
    # Rows can make up for each other, as when a parent is blank. So the variance grows by a
    # geometric series, whose ratio is EM's rate of convergence in that table.
    available, missing = by_row(rows.observed.available), missing.clip(0)
    firsts = np.searchsorted(starts, net.value_start)
    sums, of_squares, shown = (
        np.add.reduceat(x, firsts[:-1]) for x in (missing, squares, available)
    )
    rates = np.where(shown > 0, of_squares / sums.clip(1e-300), 0).repeat(np.diff(firsts))
    growth = 1 + missing / (1 - np.maximum(rates, missing).clip(max=1 - _LEAST_KEPT))
    lost = np.zeros(len(counts))
    lost[starts] = np.minimum((cases + 1) * (1 - 1 / growth), cases - available).clip(0)
    return lost


def lost_in_completions(
    model: Model, cells: Cells, weights: Floats, fits: dict[int, RegressionFit]
) -> tuple[Floats, dict[int, RegressionFit]]:
    """As `lost_cases` for the tables of a network with regressions, and those with wider roots.

    `cells` are the incomplete rows, of which a few thousand stand for all. Each tells the square of
    its mean score, over the E-step's completions of it.
    """
    net, count = model.engine.net, min(len(weights), _MOST_ROWS)
    chosen = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * weights.sum() / count)
    cells = Cells(cells.variables, cells.values.take(chosen, axis=1))
    lost, missing = net._replace(values=np.zeros(len(net.values))), dict[int, Floats]()
    scale, logs = weights.sum() / count, np.empty(count)
    for v, family, shares in completions(
        model.hybrid, cells, np.ones(count), 0, count, logs, NEVER_STOP
    ):
        # A row's completions are consecutive, and their shares add up to 1.
        owners = (shares.cumsum() - shares / 2).astype(np.int64)
        if v in fits:
            found = _missing_information(model, v, fits[v].root, family, shares, owners)
            missing[v] = missing.get(v, 0) + scale * found
        else:
            lost.table(v)[..., 0] += scale * _lost_by_row(net.table(v), family, shares, owners)
    return lost.values, {
        v: _widened(fit, missing[v]) if v in missing else fit for v, fit in fits.items()
    }


def _lost_by_row(table: Floats, family: Floats, shares: Floats, owners: Ints) -> Floats:
    states = table.shape[-1]
    rows, own = np.divmod(np.ravel_multi_index(tuple(family.astype(np.intp)), table.shape), states)
    entries = table.reshape(-1, states)
    residuals = np.eye(states)[own] - entries[rows]
    _, firsts, pairs = np.unique(owners * len(entries) + rows, True, True)
    means = np.zeros((len(firsts), states))
    np.add.at(means, pairs, shares[:, None] * residuals)
    # What a case tells of several rows at once does not tell them apart.
    told = np.square(means).sum(axis=1) * np.bincount(pairs, shares)
    kept = np.bincount(rows[firsts], told, len(entries))
    whole = np.bincount(rows, shares * np.square(residuals).sum(axis=1), len(entries))
    cases = np.bincount(rows, shares, len(entries))
    return np.reshape(cases * (1 - kept / np.maximum(whole, 1e-300)).clip(0), table.shape[:-1])


def _missing_information(
    model: Model, v: int, root: Floats, family: Floats, shares: Floats, owners: Ints
) -> Floats:
    """In the units of a regression's standard normals: Fisher's for complete rows, less theirs."""
    from scipy.sparse import csr_array

    averaging = csr_array((shares, (owners, np.arange(len(shares)))))
    means = (averaging @ scores(model, v, list(family))) @ root
    missing, node = -means.T @ means, model.regressions[v]
    given = [
        x if model.is_continuous(p) else x.astype(np.intp)
        for p, x in zip(model.parents[v], family, strict=False)
    ]
    predicted = linear_predictor(node, given)
    if isinstance(node, LinearGaussian):
        sd = node.sd[tuple(given[: len(node.by)])]
        outcomes = [(predicted + z * sd, p) for z, p in _GAUSS_HERMITE]
    else:
        odds = np.exp(predicted - predicted.max(axis=1, keepdims=True))
        outcomes = list(enumerate(odds.T / odds.sum(axis=1)))
    for outcome, probability in outcomes:
        own = scores(model, v, [*family[:-1], np.broadcast_to(outcome, len(shares))]) @ root
        missing += (own.T * shares * probability) @ own
    return np.asarray(missing)


def _widened(fit: RegressionFit, missing: Floats) -> RegressionFit:
    """Rows cannot take away information, nor what the prior gave."""
    priors = np.diag(fit.prior_shares)
    kept, turn = np.linalg.eigh(np.eye(len(priors)) - missing - priors)
    kept, turn = np.linalg.eigh((turn * kept.clip(_LEAST_KEPT, 1)) @ turn.T + priors)
    turn /= np.sqrt(np.minimum(kept, 1))
    shares = (fit.prior_shares @ np.square(turn)).clip(0, 1)
    freedom = fit.freedom and max(1.0, fit.freedom * float(kept.mean()))
    return RegressionFit(fit.root @ turn, shares, freedom)
