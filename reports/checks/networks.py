"""A network's tables and answers beside pgmpy's."""

import math
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import counted
from ...datasets.labels import UNKNOWN, Codebook, row_name, with_index_as_columns
from ...learning import FittedNetwork
from ...reasoning import BayesNet, ImpossibleEvidence, TooLarge
from .identification import check_identification
from .learned_networks import (
    check_fitting,
    check_shares,
    coded_rows,
    findings_in,
    marginals_by_variable,
)
from .pgmpy_peer import Peer
from .results import (
    Comparison,
    CrossCheck,
    describe_findings,
    each_entry,
    given_text,
    state_cases,
    worst_entry,
)
from .samplers import check_samplers

# pgmpy needs a query for each finding to give their probability.
_LIKELIHOOD_CASES, _LIKELIHOOD_FINDINGS = 3, 10
_MARGINALS_CHECKED = 6
_SETTINGS_SEARCHED = 64
_INFERENCE_ONLY = "pgmpy was given this network's tables, so only the inference is checked."
_SHARES_TOO = (
    "pgmpy was given this network's tables to check the inference. Each variable's distribution "
    "is also checked against its shares of the fitted rows."
)


def check_network(
    net: BayesNet,
    reference: Any,
    frame: pd.DataFrame | None,
    target: Hashable | None,
    cases: int,
    seed: int,
) -> CrossCheck:
    peer, random = Peer(net, reference), np.random.default_rng(seed)
    notices = []
    if frame is None:
        frame = net.sample(cases, seed=random)
        frame = frame.mask(random.random(frame.shape) > max(0.2, min(0.6, 3 / frame.shape[1])))
        notices.append(f"The {counted(cases, 'case')} were drawn from the network.")
    names = Codebook(net.variables, "variable", "the network")
    frame = with_index_as_columns(frame, names)
    comparisons = [] if reference is None else list(_tables(net, peer))
    shares = list(check_shares(net)) if isinstance(net, FittedNetwork) else []
    if reference is None:
        notices.append(_SHARES_TOO if shares else _INFERENCE_ONLY)
    if target is None:
        targets = [names.labels[v] for v in random.permutation(len(names))[:4]]
    else:
        targets = [names.labels[names.code(target)]]
    for number, name in enumerate(targets):
        rows = frame.iloc[number :: len(targets)]
        comparisons += _posteriors(net, peer, rows, name, -(-cases // len(targets)), random)
    if len(frame) > cases:
        notices.append(f"At most {cases} distinct rows of {len(frame):,} were put to pgmpy.")
    if isinstance(net, FittedNetwork):
        comparisons += [*shares, *check_fitting(net, coded_rows(net, frame))]
    findings = findings_in(net, coded_rows(net, frame.head(_LIKELIHOOD_CASES)))
    comparisons += _likelihoods(net, peer, findings)
    for case in findings[:1]:
        try:
            comparisons += _marginals(net, peer, case, random)
            comparisons += _most_probable(net, peer, case, random)
            comparisons += check_samplers(net, peer, targets[0], case, seed, notices)
        except (ImpossibleEvidence, TooLarge) as error:
            notices.append(f"Not every question could be put for the first row. {error}")
    comparisons += check_identification(net, peer, random)
    return CrossCheck.of(comparisons, notices)


def _tables(net: BayesNet, peer: Peer) -> Iterator[Comparison]:
    for name in net.variables:
        if (theirs := peer.table(name)) is None:
            yield Comparison("table", f"{name} has the same parents and states", "pgmpy", 1, 0)
        else:
            yield worst_entry("table", str(name), "pgmpy", net.table(name), theirs)


def _posteriors(
    net: BayesNet, peer: Peer, rows: pd.DataFrame, target: Any, cases: int, random: Any
) -> Iterator[Comparison]:
    batch = net.predict_proba(rows, target, on_impossible="nan").to_numpy()
    positions = Codebook(net.variables, "variable").locate(rows.columns)
    observed = [position for v, position in positions.items() if net.variables[v] != target]
    is_new = ~rows.iloc[:, observed].duplicated() if observed else np.arange(len(rows)) == 0
    chosen = np.sort(random.permutation(np.flatnonzero(is_new))[:cases])
    coded = coded_rows(net, rows.iloc[chosen])
    # pgmpy has no evidence that is between two states.
    is_plain = (coded.drop(columns=f"v{net.variables.index(target)}") != UNKNOWN).all(axis=1)
    chosen, coded = chosen[is_plain], coded[is_plain]
    for row, findings in zip(chosen, findings_in(net, coded), strict=True):
        findings.pop(target, None)
        if np.isnan(batch[row, 0]):
            case, probability = row_name(rows.index, row), math.exp(peer.log_probability(findings))
            yield Comparison("impossible row", case, "pgmpy", 0, probability, tolerance=0)
            continue
        names = state_cases(target, net.states(target), findings)
        reference = peer.posterior([target], findings)
        yield from each_entry("predict_proba", names, batch[row], reference)
        yield from each_entry("query", names, net.query(target, findings), reference)


def _likelihoods(net: BayesNet, peer: Peer, cases: list[dict[Any, Any]]) -> Iterator[Comparison]:
    shortened = {tuple(islice(findings.items(), _LIKELIHOOD_FINDINGS)): None for findings in cases}
    for findings in map(dict, filter(None, shortened)):
        try:
            ours = net.log_likelihood(pd.DataFrame([findings])).iloc[0]
        except ImpossibleEvidence:
            continue
        case = f"log P({describe_findings(findings)})"
        yield Comparison("log_likelihood", case, "pgmpy", ours, peer.log_probability(findings))


def _unobserved(net: BayesNet, findings: dict[Any, Any], random: Any) -> list[Any]:
    names = [name for name in net.variables if name not in findings]
    return [names[place] for place in random.permutation(len(names))]


def _marginals(
    net: BayesNet, peer: Peer, findings: dict[Any, Any], random: Any
) -> Iterator[Comparison]:
    marginals = marginals_by_variable(net, findings)
    for name in _unobserved(net, findings, random)[:_MARGINALS_CHECKED]:
        cases = state_cases(name, net.states(name), findings)
        yield from each_entry("marginals", cases, marginals[name], peer.posterior([name], findings))


def _most_probable(
    net: BayesNet, peer: Peer, findings: dict[Any, Any], random: Any
) -> Iterator[Comparison]:
    """Settings may tie, so it is their probabilities that must be equal."""
    names = _unobserved(net, findings, random)
    settings = np.cumprod([float(len(net.states(name))) for name in names[:20]])
    few = names[: max(1, int((settings <= _SETTINGS_SEARCHED).sum()))]
    if not few:
        return
    best, joint = net.most_probable(findings, few), peer.posterior(few, findings)
    at = tuple(net.states(name).index(best.assignment[name]) for name in few)
    case = f"P({describe_findings(best.assignment)}{given_text(findings)})"
    for name, reference in ((case, joint[at]), (f"{case}, beside the highest", joint.max())):
        yield Comparison("most_probable", name, "pgmpy", best.probability, reference)
    if len(few) < len(names):
        yield _no_better_neighbour(net, peer, findings)


def _no_better_neighbour(net: BayesNet, peer: Peer, findings: dict[Any, Any]) -> Comparison:
    """pgmpy cannot search a large network's settings, but its tables can score the neighbours."""
    setting = findings | net.most_probable(findings).assignment
    codes = {name: net.states(name).index(state) for name, state in setting.items()}
    scores = {name: np.zeros(len(net.states(name))) for name in setting if name not in findings}
    for name in net.variables:
        family, table = [*net.parents(name), name], peer.table(name)
        for free in scores.keys() & set(family):
            at = tuple(slice(None) if member == free else codes[member] for member in family)
            with np.errstate(divide="ignore"):
                scores[free] += np.nan if table is None else np.log(table[at])
    gain = np.max([logs.max() - logs[codes[name]] for name, logs in scores.items()])
    case = "the most that changing one variable adds to the best setting's log probability"
    return Comparison("most_probable", case, "pgmpy", 0.0, gain)
