"""How much each finding, made or yet to be made, tells about a target."""

import numpy as np
import pandas as pd

from .engine.questions import Asks, Question
from .findings import Findings


def of_findings(findings: Findings, target: int) -> pd.DataFrame:
    """`shift` is the total variation distance: the most that any event's probability moves."""
    model, items = findings.model, findings.items
    posterior, question = findings.posterior([target]), Question(Asks.JOINT, (target,))
    others = (items[:place] + items[place + 1 :] for place in range(len(items)))
    without = np.reshape(
        [findings.solve(question, rest)[0] for rest in others], (-1, len(posterior))
    )
    name = model.names.labels[target]
    table = pd.DataFrame(
        without,
        pd.Index(list(map(findings.describe, items)), name="finding"),
        pd.Index([f"P({name}={state}) without it" for state in model.states[target].labels]),
    )
    table.insert(0, "shift", abs(without - posterior).sum(axis=1) / 2)
    return table.iloc[np.argsort(-table["shift"].round(14).to_numpy(), kind="stable")]


def of_observations(findings: Findings, target: int) -> pd.Series:
    """Mutual information, from one pass for all marginals under each state of the target."""
    from scipy.special import rel_entr

    model, observed = findings.model, findings.states()
    posterior = findings.posterior([target])
    possible = np.flatnonzero(posterior)
    given_state = []
    for state in possible:
        case = findings.copy()
        case.observe(target, int(state))
        given_state.append(case.marginals())
    joint = posterior[possible, None] * np.array(given_state)
    independent = np.outer(posterior[possible], joint.sum(axis=0))
    terms = rel_entr(joint, np.maximum(independent, np.finfo(float).tiny)).sum(axis=0)
    starts = np.cumsum([0, *map(len, model.states[:-1])])
    bits = np.add.reduceat(terms, starts) / np.log(2)
    bits[bits < 1e-14] = 0  # Rounding must not rank variables that tell nothing.
    result = pd.Series(bits, model.names.index("variable"), name="bits")
    candidates = [v for v in range(len(bits)) if v != target and v not in observed]
    return result.iloc[candidates].sort_values(ascending=False, kind="stable")
