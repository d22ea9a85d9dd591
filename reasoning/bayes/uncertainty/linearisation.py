"""Answers to one question, and how they move with everything that was estimated."""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ....datasets._base.errors import InputError, shown
from ....datasets.intervals import Intervals
from ..._base.jobs import NEVER_STOP, Job, run_jobs
from ..._jit.compiler import Floats, Ints
from ..comparisons import pieces_of
from ..continuous.hybrid_findings import HybridFindings
from ..continuous.sampler import posterior_and_errors
from ..exact.queries import Query, QueryKind
from ..exact.tables import PARTLY_OBSERVED
from ..findings import Findings
from ..quantities import mean_or_sd, require_numbers
from .bounds import Spread
from .delta_method import table_variances
from .posterior import NUDGE, Posterior
from .score_function import particles, summed_scores
from .table_gradients import BackwardPass, Gradients, backward_pass, derivatives_plan

_PLANS_KEPT = 64


class Loadings(NamedTuple):
    """On independent standard normals, which are shared by all answers that have the same key."""

    values: Floats  # by answer and normal
    prior_shares: Floats | float = 0.0  # by normal
    freedom: float | None = None  # of their scale, if that was estimated


class Linearised(NamedTuple):
    """`values` are those of `Posterior.model`."""

    values: Floats
    gradients: Gradients  # of one case
    loadings: dict[Hashable, Loadings]

    def combined(self, weights: Floats) -> "Linearised":
        """An answer for each row of weights."""
        gradients = self.gradients._replace(values=weights @ self.gradients.values)
        loadings = {k: x._replace(values=weights @ x.values) for k, x in self.loadings.items()}
        return Linearised(weights @ self.values, gradients, loadings)

    def spread(self, posterior: Posterior) -> Spread:
        found = table_variances(posterior.model.engine.net, posterior.tables, self.gradients)
        variances, prior_parts, compounded = found[:, 0]
        if not self.loadings:
            return Spread(variances, prior_parts, compounded)
        parts = []
        for key, (values, shares, freedom) in self.loadings.items():
            variances += (own := np.square(values).sum(axis=1))
            prior_parts += (np.square(values) * shares).sum(axis=1)
            compounded += own * (key in posterior.regressions)
            parts.append(own / math.sqrt(freedom or math.inf))
        doubt = np.square(np.array(parts) / np.maximum(variances, 1e-300)).sum(axis=0)
        return Spread(variances, prior_parts, compounded, 1 / np.maximum(doubt, 1e-9))


def of_states(
    posterior: Posterior, findings: Findings, targets: Sequence[int], fixed: Sequence[int] = ()
) -> Linearised:
    """The targets' joint posterior. The marginals of the `fixed` variables do not move."""
    if not fixed:
        solve = _by_particles if isinstance(findings, HybridFindings) else _by_backward_pass
        return _with_bins(solve(posterior, findings.on(posterior.model), tuple(targets)), findings)
    # Refitting the weights of Jeffrey's rule takes away what is additive in those variables.
    both = list(dict.fromkeys([*targets, *fixed]))
    joint, cards = of_states(posterior, findings, both), findings.engine.net.cards
    codes = dict(zip(both, np.indices(cards[both].tolist()).reshape(len(both), -1), strict=True))
    shape = cards[list(targets)].tolist()
    asked = np.eye(math.prod(shape))[np.ravel_multi_index([codes[v] for v in targets], shape)]
    design, root = (
        np.hstack([np.eye(cards[v])[codes[v]] for v in fixed]),
        joint.values[:, None] ** 0.5,
    )
    left = asked - design @ np.linalg.lstsq(design * root, asked * root)[0]
    return joint.combined(left.T.round(14))._replace(values=joint.values @ asked)


def of_mean(
    posterior: Posterior, findings: Findings, v: int, fixed: Sequence[int] = ()
) -> tuple[Linearised, tuple[float, float]]:
    """With the range that it must lie in."""
    if isinstance(findings, HybridFindings) and findings.model.is_continuous(v):
        if fixed:
            raise InputError(
                f"The mean of {shown(findings.model.names.labels[v])} has no interval under fixed "
                "marginals. Give them as evidence or as likelihoods."
            )
        return _with_bins(_of_number(posterior, findings, v), findings), (-math.inf, math.inf)
    require_numbers(findings, v)
    pieces = pieces_of(findings, v)
    by_piece, (means, variances) = (
        of_states(posterior, findings, [pieces.node], fixed),
        pieces.each(),
    )
    answer = by_piece.combined(means[None])
    if (cases := cases_within_bins(findings).get(pieces.node)) is not None:
        errors = by_piece.values * np.sqrt(variances / np.maximum(cases, 1))
        answer.loadings["means", v, means.tobytes()] = Loadings(errors[None])
    return answer, (float(pieces.lows.min()), float(pieces.highs.max()))


def _by_backward_pass(
    posterior: Posterior, findings: Findings, targets: tuple[int, ...]
) -> Linearised:
    engine = findings.engine
    states, roles = engine.observe(Query(QueryKind.DERIVATIVES), findings.states())
    for v in targets:
        roles[v] = PARTLY_OBSERVED
    plans, key = {} if findings.added else posterior.plans, (targets, roles.tobytes())
    if not isinstance(found := plans.get(key), BackwardPass):
        if len(plans) >= _PLANS_KEPT:
            plans.clear()
        found = plans[key] = backward_pass(derivatives_plan(engine.net, targets, roles, 1))
    run, results = partial(found.run, np.arange(len(states)), states[:, None]), []
    if (seconds := found.plan.seconds(found.settings.shape[1])) < 0.02:
        results.append(run(NEVER_STOP))
    else:
        run_jobs([Job(lambda stop: results.append(run(stop)), seconds, 0, 1)], "Solving", 1)
    ((probabilities, gradients),) = results
    if math.isnan(probabilities[0, 0]):
        raise findings.impossibility()
    return Linearised(probabilities[0], gradients, {})


def _by_particles(posterior: Posterior, findings: Findings, targets: tuple[int, ...]) -> Linearised:
    """Each state has particles of its own, so that a rare one is as well known as the others."""
    assert isinstance(findings, HybridFindings)
    probabilities, errors = posterior_and_errors(findings, Query(QueryKind.JOINT, targets))
    problem, is_scarce = findings.problem(targets), np.zeros(len(probabilities), bool)
    nodes = problem.nodes(problem.bearing_on_targets() & (problem.labels >= 0))
    sums: dict[int, dict[int, Floats]] = {}
    for k in np.argsort(-probabilities)[: np.count_nonzero(probabilities)]:
        values = problem.values.copy()
        values[list(targets)] = np.unravel_index(k, problem.net.cards[list(targets)].tolist())
        case = problem._replace(values=values, is_hidden=np.isnan(values))
        is_scarce[k] = (found := particles(case, nodes)).is_scarce
        if not (is_scarce[k] and sums):
            sums[k] = summed_scores(findings.model, case, nodes, found.values, found.weights)
    gradients, likeliest = {}, next(iter(sums.values()))
    for v, base in likeliest.items():
        differences = np.array([sums.get(k, likeliest)[v] - base for k in range(len(is_scarce))])
        gradients[v] = probabilities[:, None] * (differences - probabilities @ differences)
    answer = _assembled(posterior, findings, probabilities, gradients)
    if is_scarce.any() and errors is None:  # Particles miss a far tail, but it has a closed form.
        for v in posterior.regressions.keys() & gradients.keys():
            models = (posterior.nudged({v: z}) for z in np.eye(len(posterior.prior_shares(v))))
            moved = np.array([findings.on(x).posterior(targets) for x in models]) - probabilities
            moved[:, (top := probabilities.argmax())] = 0  # It has no digits to move.
            moved[:, top] = -moved.sum(axis=1)
            answer.loadings[v].values[:] = moved.T / NUDGE
    elif is_scarce.any():  # Such a state gets the doubt of a share of the rows.
        sds = np.sqrt(probabilities / posterior.fit.effective_rows) * is_scarce
        answer.loadings[object()] = Loadings(np.diag(sds) - np.outer(probabilities, sds))
    return answer


def _of_number(posterior: Posterior, findings: HybridFindings, v: int) -> Linearised:
    case = findings.on(posterior.model)
    mean, problem, sums = mean_or_sd(case, v, False, None, 0), case.problem([v]), {}
    if problem.is_hidden[v]:
        nodes = problem.nodes(problem.bearing_on_targets())
        values, weights, _ = particles(problem, nodes)
        if not len(weights):
            raise findings.unsupported(1 << 17)
        centred = weights * (values[v] - weights @ values[v])
        sums = summed_scores(case.model, problem, nodes, values, centred)
    return _assembled(posterior, case, np.array([mean]), {x: y[None] for x, y in sums.items()})


def _assembled(
    posterior: Posterior, findings: Findings, values: Floats, gradients: dict[int, Floats]
) -> Linearised:
    """From each node's gradients, by answer and parameter."""
    loadings: dict[Hashable, Loadings] = {
        v: Loadings(gradients[v] @ root, shares, freedom)
        for v, (root, shares, freedom) in posterior.regressions.items()
        if v in gradients
    }
    tables = {v: x for v, x in gradients.items() if v not in findings.model.regressions}
    starts = findings.engine.net.value_start
    return Linearised(values, whole_tables(starts, tables, len(values)), loadings)


def whole_tables(value_start: Ints, tables: dict[int, Floats], answers: int) -> Gradients:
    """From each table's gradients, by answer and entry."""
    entries = [np.arange(value_start[v], value_start[v + 1]) for v in tables]
    return Gradients(
        np.array(list(tables), np.int64),
        np.cumsum([0, *map(len, entries)]),
        np.concatenate([np.empty(0, np.int64), *entries])[None],
        np.ascontiguousarray(np.hstack([np.empty((answers, 0)), *tables.values()])[None]),
    )


def gradients_by_table(answer: Linearised, value_start: Ints) -> dict[int, Floats]:
    """The reverse of `whole_tables`."""
    tables, starts, entries, values = answer.gradients
    found = {}
    for v, first, last in zip(tables.tolist(), starts, starts[1:], strict=False):
        found[v] = np.zeros((len(answer.values), value_start[v + 1] - value_start[v]))
        found[v][:, entries[0, first:last] - value_start[v]] = values[0, :, first:last]
    return found


def cases_within_bins(findings: Findings) -> dict[int, Floats]:
    """The rows in each state of a binned variable, and of the nodes that cut its bins finer."""
    cases, net = {}, findings.engine.net
    for v, last in findings.value_nodes.items():
        states = findings.model.states[v]
        assert isinstance(states, Intervals)
        assert states.summary
        chain = [findings.pieces[v].node if v in findings.pieces else last]
        while chain[-1] != v:
            chain.append(int(net.members(chain[-1])[0]))
        cases[v] = states.summary.counts.astype(np.float64)
        for parent, node in zip(chain[::-1], chain[-2::-1], strict=False):
            cases[node] = cases[parent] @ net.table(node)
    return cases


def _with_bins(answer: Linearised, findings: Findings) -> Linearised:
    """Where values lie within a bin is also estimated, from the rows in that bin."""
    if not findings.value_nodes:
        return answer
    net, cases = findings.engine.net, cases_within_bins(findings)
    for node, gradient in gradients_by_table(answer, net.value_start).items():
        if node in cases and node not in findings.value_nodes:
            table, totals = net.table(node), cases[net.members(node)[0]][:, None]
            gradient = gradient.reshape(-1, *table.shape)
            moved = gradient - table * gradient.sum(axis=2, keepdims=True)
            values = moved[:, table > 0] / np.sqrt((table * (totals + 1))[table > 0])
            answer.loadings[table.tobytes(), totals.tobytes()] = Loadings(values)
    return answer
