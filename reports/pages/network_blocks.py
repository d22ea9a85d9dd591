"""A network's answers and working, as blocks of a report."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, get_args

import networkx as nx
import pandas as pd

from ...datasets._base.display import format_probability
from ...datasets._base.errors import InputError, TooLarge, counted
from ...learning.evaluation.holdout import or_reason
from ...reasoning import BayesNet
from ...reasoning.bayes.continuous.reduction import NoExactAnswer
from ...reasoning.bayes.continuous.sampler import statistic_of_states
from ...reasoning.bayes.evidence import to_findings
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.quantities import mean_or_sd
from ...reasoning.bayes.sampling.methods import SamplingMethod
from ..figures.dispatch import draw
from ..figures.plots import bars, samplers
from ..posteriors import (
    ABOUT,
    QUANTILES,
    as_record,
    errors_of,
    observed_states,
    posteriors,
    probability_texts,
    statistic_texts,
    with_errors,
)
from . import number_blocks
from .blocks import Block
from .cells import as_written
from .measures import CREDIBLE, FROM_PRIOR, ON_PRIOR, Measure, marked, with_interval

_MOST_TABLES, _MOST_ENTRIES, _MOST_BARS, _MOST_STEPS = 40, 2000, 10, 40
_MOST_DRAWN_WHOLE, _DRAWN_IN_PART = 40, 14  # A part is mostly one tall rank, and must fit a page.
_MOST_STATES = 6
_SAMPLES = 50_000


@dataclass(frozen=True)
class Question:
    """What a report on a network is about."""

    net: BayesNet
    evidence: Any
    target: Hashable
    seed: int

    @property
    def asks_a_number(self) -> bool:
        return self.target in self.net.continuous

    @cached_property
    def answers(self) -> dict[str, pd.Series]:
        """The target's prior and posterior."""
        ask = partial(posteriors, self.net, names=[self.target], levels=QUANTILES, seed=self.seed)
        posterior = ask(self.evidence)[self.target]
        return {"prior": ask(None)[self.target], "posterior": posterior}


def graph(heading: str, case: Question) -> list[Block]:
    net, data = case.net, {"edges": list(case.net.graph.edges)}
    most = _MOST_DRAWN_WHOLE if len(net.variables) <= _MOST_DRAWN_WHOLE else _DRAWN_IN_PART
    try:
        drawing = draw(net, case.evidence, case.target, max_nodes=most)
    except TooLarge as error:
        drawing = draw(net.graph, case.target, max_nodes=_MOST_DRAWN_WHOLE)
        return [Block(heading, f"Without posteriors. {error}", [drawing], data=data)]
    text = "The bars are exact probabilities."
    if net._model.regressions:
        text = f"Every figure is exact unless it is marked {ABOUT}."
    if isinstance(net, FittedNetwork):
        text = "The figures are the fitted network's, without their intervals."
    text += " Observed variables are yellow." if observed_states(net, case.evidence) else ""
    text += "" if case.target is None else f" The target, {case.target}, is blue."
    return [Block(heading, text, [drawing], data=data)]


def marginals(heading: str, case: Question) -> list[Block]:
    each = posteriors(case.net, case.evidence, list(case.net.variables), seed=case.seed)
    continuous, rows = set(case.net.continuous), []
    data: dict[str, list[Any]] = {"marginals": []}
    for name, posterior in each.items():
        if name in continuous:
            brief = "mean {}, sd {}".format(*statistic_texts(posterior))
            data.setdefault("quantities", []).append(as_record(name, posterior))
        else:
            brief, records = _in_brief(posterior), with_errors(posterior, "probability")
            pairs = zip(posterior.index, records.to_dict("records"), strict=True)
            data["marginals"] += [{"variable": name, "state": x} | y for x, y in pairs]
        rows.append({"variable": name, "posterior": brief})
    return [Block(heading, table=pd.DataFrame(rows), folded=True, data=data)]


def _in_brief(posterior: pd.Series) -> str:
    top, texts = posterior.reset_index(drop=True), probability_texts(posterior)
    top = top if len(top) <= _MOST_STATES else top.nlargest(_MOST_STATES)
    rest = f", and {len(posterior) - len(top):,} less likely" if len(top) < len(posterior) else ""
    return ", ".join(f"{posterior.index[i]}: {texts[i]}" for i in top.index) + rest


def answer(heading: str, case: Question) -> list[Block]:
    if case.asks_a_number:
        return [number_blocks.answer(heading, case.target, case.answers)]
    table = number_blocks.side_by_side(case.answers)
    data = {"posterior": table.rename_axis("state").reset_index()}
    if any(map(errors_of, case.answers.values())):
        table = number_blocks.as_texts(case.answers, probability_texts, "%")
    return [Block(heading, table=table, data=data)]


def credible_intervals(heading: str, case: Question) -> list[Block]:
    """Of the target, or without one of the variables that are not observed."""
    net, target = case.net, case.target
    if not isinstance(net, FittedNetwork):
        return []
    if net._fit.is_of_shares:
        return [Block(heading, f"The network rests on {net._fit.size()}, so it has no intervals.")]
    unasked = {*observed_states(net, case.evidence), *net._model.provenance.hidden}
    names = [x for x in (net.variables if target is None else [target]) if x not in unasked]
    texts, tables = [], []
    for name in names[:_MOST_TABLES]:
        states = () if name in net.continuous else tuple(range(len(net.states(name))))
        tables.append(table := Measure(net, name, states).given(case.evidence))
        texts += [marked(not states, answer) for answer in table.itertuples()]
    if not tables:
        return []
    table = pd.concat(tables)
    text = f"The network rests on {net._fit.size()}. {CREDIBLE}"
    text += f" {FROM_PRIOR} {ON_PRIOR}" * bool(table["rests_on_prior"].any())
    text += f" These are the first {_MOST_TABLES} variables." * (len(names) > _MOST_TABLES)
    headline = ""
    if target is not None:
        top = table.iloc[int(table["estimate"].argmax())]
        subject = f"the mean of {target}" if case.asks_a_number else f"the chance of {top.name}"
        figure = with_interval(case.asks_a_number, top, "95% credible interval ")
        headline = f"In this answer, {subject} is {figure}, from {net._fit.size()}."
        headline += f" That {ON_PRIOR}" * bool(top["rests_on_prior"])
    shown = as_written(pd.DataFrame({"posterior": texts}, table.index.rename("chance or mean")))
    data = {"credible_intervals": table.reset_index()}
    return [Block(heading, text, table=shown, headline=headline, data=data)]


def influence(heading: str, case: Question) -> list[Block]:
    net, target = case.net, case.target
    sampling: dict[str, Any] = {
        "v": net._model.names.code(target),
        "samples": None,
        "seed": case.seed,
    }
    if case.asks_a_number:
        mean = partial(mean_or_sd, wants_sd=False, **sampling)
        return number_blocks.influence(heading, net, case.evidence, f"the mean of {target}", mean)
    try:
        table = net.influence(target, case.evidence)
    except NoExactAnswer:
        top = int(case.answers["posterior"].argmax())
        name = f"P({target}={net.states(target)[top]})"
        share = partial(statistic_of_states, statistic=itemgetter(top), **sampling)
        return number_blocks.influence(heading, net, case.evidence, name, share)
    if table.empty:
        return []
    text = (
        f"The posterior with each finding left out in turn. The shift is the most that this moves "
        f"any probability of {target}."
    )
    return [Block(heading, text, table=table, data={"influence": table.reset_index()})]


def next_observations(heading: str, case: Question) -> list[Block]:
    bits = case.net.most_informative(case.target, case.evidence)
    data, useful = {"observe_next": bits.reset_index()}, bits[bits > 0].head(_MOST_BARS)
    if useful.empty:
        other = "categorical variable" if case.net.continuous else "variable"
        return [Block(heading, f"No other {other} can tell more about {case.target}.", data=data)]
    text = (
        f"Observing {useful.index[0]} would tell most about {case.target}: "
        f"{useful.iloc[0]:.3g} bits, on average."
    )
    text += " Continuous variables are not ranked." * bool(case.net.continuous)
    return [Block(heading, text, [bars(useful, None, "bits")], data=data)]


def working(heading: str, case: Question) -> list[Block]:
    explanation = case.net.explain([case.target], case.evidence)
    steps = explanation.steps[["formula", "over", "entries"]]
    text = " ".join(explanation.sentences)
    if len(steps) > _MOST_STEPS:
        text += f" The last {_MOST_STEPS} of {len(steps):,} steps are shown."
    data = {"working": steps.reset_index(), "working_summary": explanation.sentences}
    return [Block(heading, text, table=steps.tail(_MOST_STEPS), folded=len(steps) > 12, data=data)]


def convergence(heading: str, case: Question) -> list[Block]:
    net, target = case.net, case.target
    if target is None:  # Any unobserved category will show how the samplers fare.
        observed = observed_states(net, case.evidence)
        categories = [net.variables[v] for v in net._model.all_categories]
        free = [name for name in categories if name not in observed]
        target = max(free or categories, key=net.graph.degree)

    def estimate(method: SamplingMethod) -> Any:
        return net.estimate(
            [target], case.evidence, method=method, samples=_SAMPLES, seed=case.seed
        )

    methods, posterior = get_args(SamplingMethod), None
    try:
        posterior = to_findings(net._model, case.evidence).posterior(net._model.variables([target]))
    except TooLarge as error:
        if isinstance(error, NoExactAnswer):
            methods = ("auto",)  # No other draws numbers.
    runs = {method: or_reason(estimate, method) for method in methods}
    notes = [f"With {method}: {run}" for method, run in runs.items() if isinstance(run, str)]
    estimates = [run for run in runs.values() if not isinstance(run, str)]
    if not estimates:
        raise InputError(" ".join(notes))
    notes += [f"Do not trust {x.method}: {'; '.join(x.problems)}." for x in estimates if x.problems]
    place = int((estimates[0].probabilities if posterior is None else posterior).argmax())
    exact = None if posterior is None else float(posterior[place])
    name = f"P({target}={net.states(target)[place]})"
    table = pd.DataFrame(
        {
            "sampler": run.method,
            "estimate": run.probabilities.iloc[place],
            **run.interval.iloc[place],
            "effective_samples": round(run.effective_samples),
            "reliable": run.reliable,
        }
        for run in estimates
    )
    traces = {
        run.method: run.trace.iloc[:, place].rename("estimate").reset_index() for run in estimates
    }
    text = f"Each sampler's estimate of {name} from {_SAMPLES:,} samples."
    text += "" if exact is None else f" The exact answer is {format_probability(exact)}."
    text += (
        " This tests the samplers. Their Monte Carlo error shrinks with more samples, and does not "
        "say how far any data support the answer."
    )
    shown = pd.DataFrame(
        {
            "sampler": table["sampler"].str.replace("_", " "),
            "estimate": table["estimate"],
            "Monte Carlo error": [run.stderr.iloc[place] for run in estimates],
            "effective samples": table["effective_samples"],
            "reliable": table["reliable"].map({True: "yes", False: "NO"}),
        }
    )
    data = {"probability": name, "exact": exact, "estimates": table, "traces": traces}
    figures, text = [samplers(estimates, place, name, exact)], " ".join([text, *notes])
    data = {"samplers": data | {"notices": notes}}
    is_aside = isinstance(net, FittedNetwork) and exact is not None
    return [Block(heading, text, figures, shown, folded=is_aside, data=data)]


def setting(heading: str, case: Question) -> list[Block]:
    best = case.net.most_probable(case.evidence)
    states = pd.DataFrame(best.assignment.items(), columns=["variable", "state"], dtype=object)
    text = f"Together these states have probability {best.probability_text}, given the evidence."
    text += " The unobserved numbers are integrated out." * bool(case.net.continuous)
    data = {"most_probable": {"probability": best.probability, "states": states}}
    return [Block(heading, text, table=states, folded=len(states) > 12, data=data)]


def tables(heading: str, case: Question) -> list[Block]:
    """Of a large network, those nearest the target."""
    net, model = case.net, case.net._model

    def entries(v: int) -> int:
        if node := model.regressions.get(v):
            sizes = (len(model.states[x]) for x in model.parents[v][len(getattr(node, "by", ())) :])
            return int(node.intercept.size * (2 + sum(sizes)))
        return math.prod(len(model.states[member]) for member in [*model.parents[v], v])

    small = [name for v, name in enumerate(net.variables) if entries(v) <= _MOST_ENTRIES]
    if len(small) > _MOST_TABLES and case.target is not None:
        steps = nx.shortest_path_length(net.graph.to_undirected(), case.target)
        small.sort(key=lambda name: steps.get(name, math.inf))
    shown = [
        number_blocks.regression(net, name, _formula(net, name))
        if model.names.code(name) in model.regressions
        else _table(net, name)
        for name in small[:_MOST_TABLES]
    ]
    text = "A row for each setting of the parents, and a column for each state."
    if model.regressions:
        text = "Each variable given its parents: a table of probabilities, or a regression."
    if rest := len(net.variables) - len(shown):
        text += f" For length, this omits {counted(rest, 'table')}."
    data = {"tables": [record for _, record in shown]}
    return [Block(heading, text, data=data), *(block for block, _ in shown)]


def _table(net: BayesNet, name: Any) -> tuple[Block, dict[str, Any]]:
    table, parents = net.table(name), net.parents(name)
    record = {
        "variable": name,
        "states": net.states(name),
        "parents": parents,
        "settings": list(table.index.to_frame().itertuples(index=False)) if parents else [()],
        "probabilities": table.to_numpy(),
    }
    return Block(_formula(net, name), table=table, folded=True), record


def _formula(net: BayesNet, name: Any) -> str:
    parents = ", ".join(map(str, net.parents(name)))
    return f"P({name} | {parents})" if parents else f"P({name})"
