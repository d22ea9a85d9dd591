"""How much of EM's expected statistics is no information, since the model filled it in.

The information in incomplete rows is what complete ones would have, less the variance of the score
given what is observed. That is found here for each row of a table and for each regression, and not
between them. It costs a few E-steps.

See Louis 1982, Finding the observed information matrix when using the EM algorithm; and Meng and
Rubin 1991, Using EM to obtain asymptotic variance-covariance matrices.
"""

import numpy as np

from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.tables import Tables
from .sufficient_statistics import Rows

_PROBES = 8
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

    cases, missing = by_row(counts), np.zeros(len(starts))
    expected = rows.expected_counts(net.values)[0]
    for _ in range(_PROBES):
        nudge = random.standard_normal(len(counts))
        nudge -= by_row(nudge * net.values).repeat(widths)
        spread = np.maximum(by_row(nudge**2 * net.values), 1e-6) * (cases + 1)
        nudge /= np.sqrt(spread).repeat(widths)
        moved = rows.expected_counts(net.values * (1 + _STEP * nudge))[0] - expected
        missing += by_row(nudge * moved) / (_STEP * _PROBES)
    lost, filled_in = np.zeros(len(counts)), cases - by_row(rows.observed.available)
    lost[starts] = np.minimum(missing * (cases + 1), filled_in).clip(0)
    return lost
