"""How far an answer might move if evidence also told where a value lies within its bin.

A network takes a bin's values to be spread as in all the rows, whatever else is known. But evidence
that favours higher bins also favours the top of each. Its log likelihood ratio across neighbouring
bins gives a slope, by which each bin is tilted. Slopes are by normal scores, so skew does no harm.
It costs two queries for each variable whose bins the question looks into.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....datasets._base.errors import collected_warnings
from ..._jit.compiler import Floats
from ..comparisons import pieces_of
from ..continuous.sampler import posterior_and_errors
from ..exact.queries import Query, QueryKind
from ..findings import Findings
from ..raw_numbers import given_numbers
from ..within_bins import Pieces
from .linearisation import cases_within_bins
from .posterior import Posterior, variables_of

_MARGIN = 1.6  # The slopes are rough, so they are overdone.
_SLACK = 0.4  # a slope, for an outer bin's shape. It moves a cut's share, but not the known mean.
_STEEPEST = 10.0
_MOST_SETTINGS = 256  # of the other variables in a question, that each get their own slopes
_RANKS = (np.arange(64) + 0.5) / 64  # within a piece


def with_tilted_probabilities(
    ends: Floats, posterior: Posterior, findings: Findings, targets: list[int], weights: Any
) -> Floats:
    """The ends, of the posterior or of `weights` times it, moved out as its log odds move."""
    from scipy.special import expit, logit

    for answers, _ in _tilted(posterior, findings, targets, _SLACK):
        odds = logit((answers if weights is None else answers @ weights.T).clip(1e-300, 1 - 1e-15))
        moves = odds - odds[0]
        ends = expit(logit(ends) + np.array([moves.min(axis=0), moves.max(axis=0)]))
    return ends


def with_tilted_mean(ends: Floats, posterior: Posterior, findings: Findings, v: int) -> Floats:
    """The ends of a mean's interval, moved out."""
    if findings.value_nodes and not findings.model.is_continuous(v):
        pieces = pieces_of(findings, v)
        for answers, within in _tilted(
            posterior, findings, [pieces.node], _SLACK * any(x != v for x in findings.pieces)
        ):
            moves = (answers - answers[0]) @ pieces.each()[0] + within
            ends = ends + np.array([[moves.min()], [moves.max()]])
            ends = ends.clip(pieces.lows.min(), pieces.highs.max())
    return ends


def _tilted(
    posterior: Posterior, findings: Findings, targets: list[int], slack: float
) -> Iterator[tuple[Floats, Floats]]:
    """By tilt, of which the first is none: the posterior, and a mean's move within its pieces."""
    model = findings.model
    for v in findings.value_nodes:
        # What is said of the variable itself tells nothing of its slopes.
        rest, named = findings.copy(), variables_of(findings, targets)
        rest.items = [x for x in findings.items if v not in variables_of(findings, [x.variable])]
        named |= variables_of(findings, [x.variable for x in findings.items if x not in rest.items])
        others = [x for x in sorted(named - {v}) if not model.is_continuous(x)]
        known = variables_of(findings, [*others, *rest.states()])
        causes = posterior.ancestors([v])
        is_set = any(posterior.fit.nodes[x] is None for x in causes)
        is_moved = is_set or not causes.isdisjoint(posterior.ancestors(known))
        if not is_moved or posterior.fit.nodes[v] is None or len(given_numbers(findings, v)):
            continue
        cards, pieces = findings.engine.net.cards, pieces_of(findings, v)
        others = others if math.prod(cards[others].tolist()) <= _MOST_SETTINGS else []
        by_bin = _joint(rest, [*others, v]).reshape(-1, cards[v])
        factors, moves = _tilts(findings, v, pieces, by_bin, slack)
        nodes = list(dict.fromkeys([*others, pieces.node, *targets]))
        joint = factors[..., None] * _joint(findings, nodes).reshape(*factors.shape[1:], -1)
        joint /= joint.sum(axis=(1, 2, 3), keepdims=True)
        within = (joint.sum(axis=3) * moves).sum(axis=(1, 2)) * (targets == [pieces.node])
        by_node: Any = joint.reshape(-1, *cards[nodes]), range(len(nodes) + 1)
        answers = np.einsum(*by_node, [0, *(nodes.index(x) + 1 for x in targets)])
        yield answers.reshape(len(joint), -1), within


def _joint(findings: Findings, nodes: Sequence[int]) -> Floats:
    with collected_warnings():  # The answer itself says if it was sampled.
        return posterior_and_errors(findings, Query(QueryKind.JOINT, tuple(nodes)))[0]


def _tilts(
    findings: Findings, v: int, pieces: Pieces, by_bin: Floats, slack: float
) -> tuple[Floats, Floats]:
    """By tilt, setting and piece: the factor on its probability, and the move in its mean."""
    from scipy.special import ndtri

    cases, means = cases_within_bins(findings)[pieces.node], pieces.each()[0]
    states: Any = findings.model.states[v]
    order, shares, below = np.argsort(means), cases / cases.sum(), np.empty(len(cases))
    below[order] = shares[order].cumsum() - shares[order]
    scores = ndtri((below[:, None] + shares[:, None] * _RANKS).clip(1e-9, 1 - 1e-9))
    bins = states.locate_numbers(means)
    filled = np.unique(bins[(shares > 0) & (bins >= 0)])
    is_in = bins == filled[:, None]
    sizes = is_in @ shares
    by_bin = by_bin[:, filled] / by_bin.sum(axis=1, keepdims=True).clip(1e-300)
    ratios = np.log((by_bin + 0.5 / cases.sum()) / (sizes + 0.5 / cases.sum()))
    centres = is_in @ (shares * scores.mean(axis=1)) / sizes
    # An outer bin has one neighbour, so the ratio is carried on both as a line and as a curve.
    edges: Any = range(1, min(len(filled), 3))
    slopes = [_MARGIN * np.gradient(ratios, centres, axis=1, edge_order=x) @ is_in for x in edges]
    loose = slack * (is_in[0] | is_in[-1]) * (pieces.highs > pieces.lows)
    slopes = [0 * ratios @ is_in, *(x + sign * loose for x in slopes for sign in (-1, 1))]
    scores -= (centres @ is_in)[:, None]
    weights = np.exp(np.clip(slopes, -_STEEPEST, _STEEPEST)[..., None] * scores)
    factors, values = weights.mean(axis=-1), pieces.at_ranks(_RANKS)
    moves = (weights * (values - values.mean(axis=1, keepdims=True))).mean(axis=-1) / factors
    totals = (factors * shares) @ is_in.T / sizes @ is_in
    return factors / np.where(totals > 0, totals, 1), moves
