"""Variables as quantities: comparisons with a number, and the numbers that their states mean."""

import math
from numbers import Real

import numpy as np

from ...datasets._base.errors import InputError, listed, shown, warn
from ...datasets.intervals import Intervals, RealLine
from ...datasets.labels import Codebook, as_number
from .._jit.compiler import Flags, Floats
from .continuous.hybrid_findings import HybridFindings
from .findings import Findings
from .propositions import Proposition
from .raw_numbers import given_numbers, too_fine, value_node
from .within_bins import Pieces


def where_compared(findings: Findings, comparison: Proposition) -> tuple[int, Flags]:
    """A variable, added if need be, and those of its states in which a comparison holds."""
    v = findings.model.names.code(*comparison.variables)
    states, (value,) = findings.model.states[v], comparison.states
    number = states.number(value) if isinstance(states, Intervals) else as_number(value)
    if math.isnan(number):
        kind = states.unit if isinstance(states, Intervals) else "numbers"
        raise InputError(f"{comparison.text} must compare {kind}, and {shown(value)} is not one.")
    # All four are "above the threshold" or its negation.
    threshold = math.nextafter(number, -math.inf) if comparison.operator in ("<", ">=") else number
    node, is_above = _where_above(findings, v, threshold, comparison)
    return node, is_above if comparison.operator in (">", ">=") else ~is_above


def _where_above(
    findings: Findings, v: int, threshold: float, comparison: Proposition
) -> tuple[int, Flags]:
    states = findings.model.states[v]
    if isinstance(findings, HybridFindings) and isinstance(states, RealLine):
        return findings.add_threshold(v, threshold, comparison.text), np.array([False, True])
    if not isinstance(states, Intervals):
        return v, state_values(states, findings.model.names.labels[v]) > threshold
    if len(given := given_numbers(findings, v)):
        if (given > threshold).any() != (given > threshold).all():
            raise too_fine(comparison, states, given)
        return v, np.full(len(states), given[0] > threshold)
    starts, ends = states.bounds()
    # Without a summary nothing is known of single values, so a bin's very end counts for nothing.
    if not states.summary:
        near = np.nextafter(threshold, [-math.inf, math.inf])
        if ((starts < near[0]) & (near[1] < ends)).any():
            raise too_fine(comparison, states, np.array([threshold]))
        return v, ends > near[1]
    if not ((starts <= threshold) & (threshold < ends)).any():
        return v, starts > threshold
    pieces = pieces_of(findings, v)
    finer, table = pieces.split(threshold, findings.next_node())
    if len(finer.lows) > len(pieces.lows):
        findings.add_node([pieces.node], table, f"part of {findings.model.names.labels[v]}")
        pieces = findings.pieces[v] = finer
    return pieces.node, pieces.highs > threshold


def pieces_of(findings: Findings, v: int) -> Pieces:
    """The finest node that the findings have for a discrete variable's value."""
    states, name = findings.model.states[v], findings.model.names.labels[v]
    if not isinstance(states, Intervals):
        return Pieces.of_values(v, state_values(states, name))
    if len(given := given_numbers(findings, v)):
        even = np.full(len(given), 1 / len(given))
        return Pieces.of_values(findings.add_node([], even, f"value of {name}"), given)
    if states.summary:
        node = value_node(findings, v, states, states.summary)
        return findings.pieces.get(v) or Pieces.of_bins(node, states, states.summary)
    starts, ends = states.bounds()
    if not (abs(np.r_[starts, ends]) < 1e300).all():
        raise InputError(
            f"A bin of {shown(name)} has no end, and the network does not know where its values "
            "lie. Give it finite intervals, or fit it to numbers."
        )
    warn(f"The values of {shown(name)} are taken to be spread evenly over each of its bins.")
    return Pieces(v, starts, ends, np.zeros(len(states)))


def state_values(states: Codebook, name: object) -> Floats:
    """A file's states are text, which may spell numbers."""
    values = np.array([float(x) if isinstance(x, Real) else as_number(x) for x in states.labels])
    if not np.isfinite(values).all():
        raise InputError(
            f"{shown(name)} is not a quantity: its states are {listed(states.labels)}. "
            "Ask about those."
        )
    return values
