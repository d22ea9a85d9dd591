"""The report on the user's network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import as_percent, as_percents
from ...datasets._base.errors import InputError, TooLarge, counted, recorded_warnings, require_count
from ...datasets._base.files import PathLike
from ...datasets._base.types import Label
from ...datasets.labels import Codebook
from ...reasoning import BayesNet
from ...reasoning.bayes.evidence import to_findings
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.types import Evidence
from ..checks.dispatch import crosscheck
from ..posteriors import (
    doubts,
    errors_of,
    estimates_unannounced,
    observed_states,
    posteriors,
    probability_texts,
)
from . import network_blocks, number_blocks
from .blocks import Block, Section, agree, attempt, attempt_sections, check_blocks, within_time
from .network_blocks import Question
from .plain_values import as_code
from .report import Report, repeat_block

_MOST_NAMED = 6
_RARE = 0.01
_NO_COUNTS = (
    "The network's tables are taken as exact. It has no counts, so nothing here says how far any "
    "data support an answer."
)


def network_report(
    net: BayesNet,
    evidence: Evidence | None = None,
    target: Label = None,
    *,
    path: PathLike | None = None,
    seed: int = 0,
    command: str | None = None,
) -> Report:
    """Report on a network, with the working for a target if there is one.

    Parameters
    ----------
    net : BayesNet
        The network.
    evidence : mapping, Series or Proposition, optional
        The findings, as `BayesNet.query` takes them.
    target : label, optional
        The variable to explain.
    path : str or path-like, optional
        A file to write: the page, or its data if the name ends in ``.json``.
    seed : int, default 0
        For the samplers and the cross-check.
    command : str, optional
        What the report gives as the way to repeat it. By default it is this call, in which
        `frame`, `net`, `folds` and `evidence` stand for the caller's objects.

    Returns
    -------
    Report
        The page and its data.

    Raises
    ------
    InputError
        If `net` is not a network, or a variable or state is unknown.
    ImpossibleEvidence
        If the findings cannot hold together.

    Notes
    -----
    These are the keys of the report's `data`, where they apply.

    - The network: ``finding``, ``evidence``, ``variables``, ``free_parameters``, ``edges`` and
      ``marginals``. Of over 40 variables, 14 are drawn.
    - The continuous variables' means and sds: ``quantities``.
    - The ``target``, its ``posterior``, and its ``working`` and ``working_summary``. A continuous
      target's posterior is its mean, sd and quantiles, and it has only ``influence`` besides.
    - Of a fitted network, the ``credible_intervals`` of the target, or else of up to 40 variables.
    - What moved the answer, and what to observe next: ``influence`` and ``observe_next``.
    - Each sampler's convergence over 50,000 samples: ``samplers``.
    - The most probable setting: ``most_probable``.
    - Up to 40 tables of up to 2,000 entries, nearest the target first: ``tables``.
    - Independent answers given the observed states, or else on drawn cases: ``crosscheck``.

    A figure that had to be sampled has a ``stderr`` beside it, and on the page is marked ≈.

    Examples
    --------
    >>> from priorly.datasets import example_path
    >>> from priorly.reasoning import read_network
    >>> from priorly.reports import network_report
    >>> asia = read_network(example_path("asia"))
    >>> network_report(asia, {"xray": "yes"}, "lung").data["observe_next"][0]["variable"]
    'either'
    """
    if not isinstance(net, BayesNet):
        raise InputError(f"Give a BayesNet, as from read_network, not a {type(net).__name__}.")
    require_count("seed", seed, least=0)
    # Each part reads the evidence anew, and marks its own estimates.
    with recorded_warnings() as notices, estimates_unannounced() as estimates:
        names = Codebook(net.variables, "variable", "the network")
        findings = to_findings(net._model, evidence)
        target = None if target is None else names.labels[names.code(target)]
        case = Question(net, evidence, target, seed)
        observed = list(map(findings.describe, findings.items))
        with within_time():
            finding = _finding(case, observed)
        peer = "independent answers" if net._model.regressions else "pgmpy"
        sections, checks = network_sections(case), attempt(f"Beside {peer}", _check, case)
    command = command or f"network_report(net, {_source(evidence)}, {as_code(target)}, seed={seed})"
    size = f"{counted(len(names), 'variable')}, {counted(len(net.graph.edges), 'edge')}"
    support = [block.headline for section in sections for block in section.blocks]
    finding = " ".join(filter(None, [finding, *support]))
    notes = [
        *[_NO_COUNTS] * (not isinstance(net, FittedNetwork)),
        *[number_blocks.SAMPLED] * bool(estimates),
        *dict.fromkeys(map(str, notices)),
        f"The network has {size} and {counted(net.parameter_count, 'free parameter')}.",
        *([f"Observed: {', '.join(observed)}."] if len(observed) > _MOST_NAMED else []),
    ]
    sections = [
        Section("", [], finding, doubts(estimates), notes),
        *sections,
        Section("Checks", [*checks, repeat_block(command, seed)]),
    ]
    title = "Bayesian network" if target is None else f"Reasoning about {target}"
    head: dict[str, Any] = {"finding": finding, "target": target, "evidence": observed}
    head |= {"variables": len(names), "free_parameters": net.parameter_count}
    return Report(title, agree(checks), sections, head)._saved(path)


def network_sections(case: Question) -> list[Section]:
    outline = {
        "The answer": {
            "The posterior": network_blocks.answer,
            "How far the data support it": network_blocks.credible_intervals,
            "What moved the answer": network_blocks.influence,
            "What to observe next": network_blocks.next_observations,
            "How it was worked out": network_blocks.working,
        },
        "The network": {"The network": network_blocks.graph},
        "Other methods": {
            "Sampler convergence": network_blocks.convergence,
            "The most probable setting": network_blocks.setting,
        },
        "The tables": {
            "The tables": network_blocks.tables,
            "Every posterior": network_blocks.marginals,
        },
    }
    if case.target is None:
        del outline["The answer"]
        outline["The network"]["How far the data support it"] = network_blocks.credible_intervals
    if case.asks_a_number:  # The other parts are about states.
        del outline["The answer"]["What to observe next"]
        del outline["The answer"]["How it was worked out"]
    if case.asks_a_number or not case.net._model.all_categories:
        del outline["Other methods"]
    return attempt_sections(outline, case)


def _source(evidence: Any) -> str:
    if evidence is None or isinstance(evidence, Mapping | pd.Series):
        return as_code(None if evidence is None else dict(evidence.items()))
    return "evidence"


def _finding(case: Question, observed: list[str]) -> str:
    """Impossible evidence raises here, before any part is tried."""
    net, target = case.net, case.target
    given = ", ".join(observed) if len(observed) <= _MOST_NAMED else f"{len(observed)} findings"
    try:
        if target is None:
            if not observed:
                return "Nothing is observed, so each variable shows its prior."
            posteriors(net, case.evidence, net.variables[:1])
            return f"Each variable shows its posterior, given {given}."
        prior, posterior = case.answers.values()
    except TooLarge:
        return "An exact answer would take too long. The samplers below estimate one."
    if case.asks_a_number:
        return number_blocks.finding(target, prior, posterior, given)
    if errors_of(prior) or errors_of(posterior):
        return _estimated_finding(target, prior, posterior, given)
    top, before, after = int(posterior.argmax()), prior.to_numpy(), posterior.to_numpy()
    text = f"{target} is most likely {posterior.index[top]}, at {as_percents(after)[top]}"
    others = np.flatnonzero(np.arange(len(after)) != top)
    if not observed:
        text += ", with nothing observed."
        if 0 < after[others].sum() < _RARE:
            risk = others[after[others].argmax()]
            text += f" The chance of {posterior.index[risk]} is {as_percent(after[risk])}."
        return text
    text += f", given {given}."
    moved = _moved(before, after, others)
    if not moved or as_percents(before)[top] != as_percents(after)[top]:
        text += f" With nothing observed, that was {as_percents(before)[top]}."
    for state in moved:
        way = "rose" if after[state] > before[state] else "fell"
        pairs = ([as_percent(x[state], digits=n) for x in (before, after)] for n in range(3, 13))
        old, new = next(pair for pair in pairs if pair[0] != pair[1])
        text += f" The chance of {posterior.index[state]} {way} from {old} to {new}."
    return text


def _estimated_finding(target: Any, prior: pd.Series, posterior: pd.Series, given: str) -> str:
    """It claims no rise or fall, which could be the sampler's."""
    top = int(posterior.argmax())
    text = f"{target} is most likely {posterior.index[top]}, at {probability_texts(posterior)[top]}"
    if not given:
        return f"{text}, with nothing observed."
    return (
        f"{text}, given {given}. With nothing observed, that was {probability_texts(prior)[top]}."
    )


def _moved(before: Any, after: Any, states: Any) -> list[int]:
    """Of some states, the one that rose most, and the rare one whose ratio is furthest from 1."""
    moved = states[abs(after - before)[states] > 1e-9 * before[states]]
    risen = moved[after[moved] > before[moved]]
    rare = moved[(np.minimum(before, after)[moved] < _RARE) & (after[moved] > 0)]
    named = [risen[(after - before)[risen].argmax()]] if len(risen) else []
    named += [rare[abs(np.log(after[rare] / before[rare])).argmax()]] if len(rare) else []
    return list(dict.fromkeys(named))


def _check(heading: str, case: Question) -> list[Block]:
    """On the states that were observed, if any were."""
    observed = observed_states(case.net, case.evidence)
    rows = pd.DataFrame({name: [state] for name, state in observed.items()}) if observed else None
    return check_blocks(heading, crosscheck(case.net, rows, case.target, cases=8, seed=case.seed))
