"""Every variable's posterior."""

from ..compute.compiling import Floats
from .engine.questions import Asks, Question
from .findings import Findings


def all_marginals(findings: Findings) -> Floats:
    """The posteriors end to end, in the network's order."""
    return findings.answer(Question(Asks.MARGINALS, tuple(range(len(findings.model.names)))))[0][1:]
