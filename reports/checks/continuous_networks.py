"""A network with continuous or logistic nodes, beside the closed form and numerical integration."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ...datasets._base.errors import collected_warnings, counted
from ...learning import FittedNetwork
from ...reasoning import BayesNet, NoSamples, Var, from_pgmpy, read_network
from ...reasoning.bayes.frames import encode_frame
from ..posteriors import errors_of
from .fitted_regressions import check_regressions
from .identification import check_identification
from .integration import Integral, Integrator, Mixture, OutOfReach
from .pgmpy_peer import GaussianPeer
from .results import EXACT_TOLERANCE, Comparison, CrossCheck, describe_findings, given_text

_LEVEL, _CUT = 0.83, 0.7  # of the quantile, and in sds above the mean. Neither is a likely plateau.
_ERRORS_ALLOWED = 6  # A standard error from 16 replicates has the tails of Student's t.
_LEAST_SAMPLED = 1e-4  # Replicates that all miss one thin tail do not differ by it.
_ROUNDING = 1e-14  # for each unit of a condition number
_MOST_GRID_ERROR = 0.01
_COMPLETE_ROWS = 3
_RELATIVE = "A quantity's tolerance is in proportion to its size."
_INFERENCE_ONLY = "The references were given this network's nodes, to check the inference."


def check_continuous(
    net: BayesNet,
    reference: Any,
    frame: pd.DataFrame | None,
    target: Hashable | None,
    cases: int,
    seed: int,
) -> CrossCheck:
    if isinstance(reference, str | os.PathLike):
        reference = read_network(reference)
    elif not isinstance(reference, BayesNet | None):
        reference = from_pgmpy(reference)
    if reference is not None and (unlike := list(_unlike(net, reference))):
        return CrossCheck.of(unlike)
    names, random = net._model.names, np.random.default_rng(seed)
    notices = [_RELATIVE, *[_INFERENCE_ONLY] * (reference is None)]
    targets = [names.code(target)] if target is not None else random.permutation(len(names))[:4]
    if frame is None:
        drawn = net.sample(cases, seed=random)
        rows = drawn.mask(random.random(drawn.shape) > random.uniform(0.2, 0.9, (cases, 1)))
        notices.append(f"It drew {counted(cases, 'case')} from the network.")
    else:
        rows = frame = _understood(net, frame)
        rows = rows.drop_duplicates() if rows.shape[1] else rows.head(1)
        if len(rows) > cases:
            notices.append(f"It checked {counted(cases, 'distinct row')} of {len(frame):,}.")
        rows = rows.iloc[np.sort(random.permutation(len(rows))[:cases])]
    check = _Check(net, reference or net)
    comparisons: list[Comparison] = []
    with collected_warnings():  # They are about questions that the user did not ask.
        for number, findings in enumerate(_findings(rows)):
            comparisons += check.case(names.labels[targets[number % len(targets)]], findings)
        for findings in _findings(net.sample(_COMPLETE_ROWS, seed=random)):
            comparisons += check.complete_row(findings)
        if isinstance(net, FittedNetwork):
            comparisons += check_regressions(net, frame, random, notices)
    comparisons += check_identification(net, None, random)
    notices += [f"In {counted(n, 'case')}, {what}." for what, n in check.omissions.items()]
    return CrossCheck.of(comparisons, notices)


def _unlike(net: BayesNet, reference: BayesNet) -> Iterator[Comparison]:
    """Their nodes may be of other forms, so the rest is left to their answers."""
    ours, theirs = net.all_states, reference.all_states
    for name in ours | theirs:
        if ours.get(name) != theirs.get(name):
            yield Comparison("variables", f"{name} has the same states", "the reference", 1, 0)


def _understood(net: BayesNet, frame: pd.DataFrame) -> pd.DataFrame:
    """Each variable's numbers or states. A number between two states is left blank."""
    model, rows = net._model, encode_frame(net._model, frame, (), "raise")
    columns = {
        model.names.labels[v]: rows.numbers[v]
        if v in rows.numbers
        else model.states[v].decode(codes)
        for v, codes in zip(rows.variables.tolist(), rows.codes, strict=True)
    }
    return pd.DataFrame(columns, pd.RangeIndex(len(frame)))


def _findings(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    cells = rows.astype(object).to_numpy().tolist()
    return [{x: y for x, y in zip(rows, row, strict=True) if not pd.isna(y)} for row in cells]


class _Check:
    def __init__(self, net: BayesNet, reference: BayesNet) -> None:
        self.net, self.integrator, self.omissions = net, Integrator(reference), Counter[str]()
        self.links = reference.graph.to_undirected()
        self.pgmpy = GaussianPeer(reference) if net.continuous == net.variables else None

    def case(self, target: Any, findings: dict[Any, Any]) -> list[Comparison]:
        """If it is out of reach, the findings that are furthest from the target are dropped."""
        steps = nx.single_source_shortest_path_length(self.links, target)
        names = sorted(findings.keys() - {target}, key=self.net.variables.index)
        names.sort(key=lambda name: steps.get(name, np.inf))
        reasons: list[OutOfReach] = []
        for count in dict.fromkeys(len(names) >> k for k in range(len(names).bit_length() + 1)):
            kept = {name: findings[name] for name in names[:count]}
            try:
                comparisons = list(self._answers(target, kept))
            except OutOfReach as reason:
                reasons.append(reason)
            except NoSamples:
                self.omissions["no sample agreed with the findings, so nothing was checked"] += 1
                return []
            else:
                for first in reasons[:1]:
                    self.omissions[f"some findings were left out, as {first}"] += 1
                return comparisons
        self.omissions[f"nothing was checked, as {reasons[-1]}"] += 1
        return []

    def complete_row(self, findings: dict[Any, Any]) -> list[Comparison]:
        """Every node has a part in its density."""
        try:
            integral = self.integrator.posterior(self.net.variables[0], findings)
        except OutOfReach as reason:
            self.omissions[f"a whole row's density was not checked, as {reason}"] += 1
            return []
        comparisons = [self._density(findings, integral)]
        if self.pgmpy:
            theirs = self.pgmpy.log_density(findings)
            comparisons.append(_beside_pgmpy(comparisons[0], theirs))
        return comparisons

    def _answers(self, target: Any, findings: dict[Any, Any]) -> Iterator[Comparison]:
        net, integral = self.net, self.integrator.posterior(target, findings)
        given, row = given_text(findings), pd.DataFrame([findings])
        if findings:
            yield self._density(findings, integral)
        if target not in net.continuous:
            yield from self._probabilities(target, findings, integral)
            return
        mean, sd = integral.fine.mean(), integral.fine.sd()
        unit, cut = sd + abs(mean) * 1e-3 or 1.0, mean + _CUT * sd
        questions: dict[str, tuple[Any, Callable[[Mixture], float]]] = {
            "mean": (net.mean(target, findings), Mixture.mean),
            "sd": (net.sd(target, findings), Mixture.sd),
            "quantile": (net.quantile(target, _LEVEL, findings), lambda x: x.quantile(_LEVEL)),
        }
        theirs = self.pgmpy.moments(target, findings) if self.pgmpy else {}
        for check, (ours, statistic) in questions.items():
            case, error = f"{check} of {target}{given}", getattr(ours, "stderr", None)
            yield (found := _compared(check, case, ours, error, integral, statistic, unit))
            if check in theirs:
                yield _beside_pgmpy(found, theirs[check])
        if sd > 1e-6 * unit:
            ours = net.probability(Var(target) > cut, findings)
            case, error = f"P({target} > {cut:.6g}{given})", getattr(ours, "stderr", None)
            yield _compared(
                "probability", case, ours, error, integral, lambda x: x.above(cut), unit / sd
            )
        if findings:
            means, case = net.predict(row, target), f"mean of {target}{given}"
            error = means.attrs.get("stderr")
            yield _compared("predict", case, means.iloc[0], error, integral, Mixture.mean, unit)

    def _probabilities(
        self, target: Any, findings: dict[Any, Any], integral: Integral
    ) -> Iterator[Comparison]:
        posterior, states = self.net.query([target], findings), self.net.states(target)
        exact = [None] * len(states)
        answers: dict[str, Any] = {"query": (posterior.to_numpy(), errors_of(posterior) or exact)}
        if findings:
            scored = self.net.predict_proba(pd.DataFrame([findings]), target)
            errors = [scored.attrs.get("stderr")] * len(states)
            answers["predict_proba"] = scored.to_numpy()[0], errors
        for check, (ours, stderr) in answers.items():
            for code, state in enumerate(states):
                case = f"P({target}={state}{given_text(findings)})"
                share = partial(Mixture.probability, code=code)
                yield _compared(check, case, ours[code], stderr[code], integral, share)

    def _density(self, findings: dict[Any, Any], integral: Integral) -> Comparison:
        ours = self.net.log_likelihood(pd.DataFrame([findings]), on_impossible="nan")
        case, error = f"log p({describe_findings(findings)})", ours.attrs.get("stderr")
        unit = max(1.0, abs(integral.fine.log_density))
        return _compared(
            "log_likelihood", case, ours.iloc[0], error, integral, lambda x: x.log_density, unit
        )


def _compared(
    check: str,
    case: str,
    ours: float,
    stderr: float | None,
    integral: Integral,
    statistic: Callable[[Mixture], float],
    unit: float = 1.0,
) -> Comparison:
    """The tolerance has the rounding, the grid's own error, and any of ours from sampling."""
    reference, is_integral = statistic(integral.fine), integral.coarse is not integral.fine
    grid_error = abs(reference - statistic(integral.coarse)) if is_integral else 0.0
    if grid_error > _MOST_GRID_ERROR * unit:
        raise OutOfReach("the grid is too coarse")
    tolerance = unit * max(EXACT_TOLERANCE, _ROUNDING * integral.condition) + 2 * grid_error
    peer = "numerical integration" if is_integral else "the closed form"
    kind = "iterative" if is_integral else "exact"
    if stderr is not None:
        check, kind = f"{check}, estimated", "statistical"
        tolerance += _ERRORS_ALLOWED * stderr + _LEAST_SAMPLED * unit
    return Comparison(check, case, peer, float(ours), reference, kind, tolerance)


def _beside_pgmpy(comparison: Comparison, theirs: float) -> Comparison:
    return comparison._replace(
        check=f"{comparison.check}, by pgmpy", peer="pgmpy", reference=theirs
    )
