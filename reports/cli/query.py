"""The command that puts a question to a network."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
from typer import Option

from ...datasets import InputError
from ...datasets._base.display import format_probability
from ...datasets._base.errors import listed, warn
from ...datasets.intervals import is_fitted_bins
from ...reasoning import BayesNet, Estimate, Proposition, limits, read_network
from ..posteriors import (
    QUANTILES,
    as_record,
    doubts,
    error_text,
    errors_of,
    estimates_unannounced,
    number_text,
    series_of,
    statistic_texts,
    statistics,
    with_errors,
)
from . import options
from .findings import parse_comparison, parse_findings, parse_settings
from .inputs import about
from .intervals import Intervals
from .output import attributes, show, show_json

_COPIES_FOR_A_CELL = 25  # As text and as JSON, it takes the memory of so many floats.
_SAMPLED = "Where there is no exact answer it is estimated, and stderr is its Monte Carlo error."


class Part(NamedTuple):
    """Of an answer: what to print, and its fields for JSON."""

    text: object
    fields: dict[str, Any]
    is_exact: bool = True


class Targets(NamedTuple):
    categories: list[Any] | None  # None for each one's marginal
    quantities: list[Any]
    events: list[Proposition]


def query(
    network: options.NetworkFile,
    target: Annotated[
        list[str] | None,
        Option(
            "--target",
            "-t",
            help="A variable to ask about, or an event such as 'age>60'. Repeat for a joint table "
            "of categories. Default: each variable.",
        ),
    ] = None,
    evidence: options.Evidence = None,
    do: options.Do = None,
    level: Annotated[float, Option(help="The probability of a fitted network's intervals.")] = 0.95,
    quantile: Annotated[
        list[float] | None,
        Option(
            help="A share, for a continuous or binned target. Repeatable. Default: 0.05, 0.5, 0.95."
        ),
    ] = None,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Print the likeliest joint setting instead.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Show the working.")] = False,
    method: Annotated[
        Literal["exact", "auto", "gibbs", "likelihood_weighting", "rejection"],
        Option(help="Exact inference wherever the nodes allow it, or a sampler."),
    ] = "exact",
    samples: Annotated[int | None, Option(help="Samples to draw. Default: 100,000.")] = None,
    tolerance: Annotated[float | None, Option(help="Sample until errors are this small.")] = None,
    time_limit: Annotated[float | None, Option(help="Seconds to sample for.")] = None,
    seed: options.Seed = 0,
    memory: options.Memory = None,
    seconds: options.Seconds = None,
    json: options.Json = False,
) -> None:
    """Print posteriors, exact or sampled, or the most probable setting.

    A continuous variable gives its mean, sd and quantiles. A network that has its counts also gives
    credible intervals, as low and high.
    """
    stopping: Any = {"samples": samples, "tolerance": tolerance, "time_limit": time_limit}
    if method == "exact" and any(value is not None for value in stopping.values()):
        raise InputError(
            "--samples, --tolerance and --time-limit need a sampler: add --method auto."
        )
    if method != "exact" and (most_probable or explain):
        raise InputError("--most-probable and --explain are exact. Leave out --method.")
    if explain and (most_probable or not target):
        raise InputError("--explain needs a --target, and does not go with --most-probable.")
    if quantile and (most_probable or explain):
        raise InputError("--quantile does not go with --most-probable or --explain.")
    net, parts = read_network(network), []
    with limits(memory=memory, seconds=seconds), about(network), estimates_unannounced() as noted:
        settings = parse_settings(net, do or [])
        net = _intervened(net, settings) if settings else net
        given = parse_findings(net, evidence or [])
        intervals = Intervals(net, given.evidence, level)
        categories, quantities, events = _sorted_targets(net, target or [], bool(quantile))
        if explain or most_probable:
            quantities = quantities if target else []
            option = "--explain" if explain else "--most-probable"
            _require_categories([*quantities, *events], option)
        if method != "exact":
            unsampled = events if method == "auto" else [*quantities, *events]
            _require_categories(unsampled, f"--method {method}")
        if tolerance is not None or time_limit is not None:
            _require_categories(quantities, "--tolerance or --time-limit")
        if categories and not most_probable:
            numbers = net._model.variables(categories)
            net._model.require_room(numbers, _COPIES_FOR_A_CELL * (len(numbers) + 5))
        if most_probable:
            best = net.most_probable(given.evidence, categories or None)
            parts = [Part(best, attributes(best, "assignment", "probability", "log_probability"))]
        elif categories != [] and method != "exact":
            run = net.estimate(categories, given.evidence, method=method, seed=seed, **stopping)
            parts = [_sampled(run)]
        elif categories != []:
            parts = [_posterior(net, categories, given.evidence, explain, intervals)]
        if quantities:
            levels, sampling = quantile or QUANTILES, {"samples": samples, "seed": seed}
            parts.append(_quantities(net, quantities, given.evidence, levels, sampling, intervals))
        if events:
            parts.append(_events(net, events, given.evidence, intervals))
    remarks = [*[_SAMPLED] * bool(noted), *doubts(noted), *intervals.remarks()]
    if json:
        fields = {name: value for part in parts for name, value in part.fields.items()}
        fields |= {"exact": all(part.is_exact for part in parts), "evidence": given.values}
        fields |= {"comparisons": list(map(repr, given.comparisons))} if given.comparisons else {}
        fields |= ({"do": settings} if settings else {}) | intervals.fields()
        show_json(fields | ({"reliable": False} if doubts(noted) else {}))
        for remark in remarks:
            warn(remark)
    else:
        show("\n\n".join([*(str(part.text) for part in parts), *remarks]))


def _intervened(net: BayesNet, settings: dict[Any, Any]) -> BayesNet:
    changed, model = net.do(settings), net._model
    causes = (parent for name in settings for parent in model.parents[model.names.code(name)])
    if binned := [model.names.labels[v] for v in causes if is_fitted_bins(model.states[v])]:
        warn(
            f"The bins of {listed(binned)} leave part of their influence unadjusted. For the size "
            "of an effect, use `priorly effect`."
        )
    return changed


def _sorted_targets(net: BayesNet, texts: list[str], are_quantities: bool) -> Targets:
    model = net._model
    if not texts:
        if are_quantities and not model.continuous:
            raise InputError("--quantile needs a --target, whose values are numbers.")
        return Targets(None if model.all_categories else [], net.continuous, [])
    events = {x: parse_comparison(net, x) for x in texts if x not in model.names}
    targets = Targets([], [], [x for x in events.values() if x is not None])
    for v in model.variables([x for x in texts if events.get(x) is None], least=0):
        kind = (
            targets.quantities if are_quantities or model.is_continuous(v) else targets.categories
        )
        assert kind is not None
        kind.append(model.names.labels[v])
    return targets


def _require_categories(others: list[Any], option: str) -> None:
    if others:
        raise InputError(
            f"{option} is for targets that have states, and not for {listed(others)}. "
            "Leave it out, or name other targets."
        )


def _posterior(
    net: BayesNet, targets: list[Any] | None, evidence: Any, explain: bool, intervals: Intervals
) -> Part:
    if targets is None:
        table = with_errors(net.marginals(evidence), "probability")
        table = intervals.added(table, [[x] for x in net.variables if x not in net.continuous])
        return Part(_as_text(table), {"marginals": table.reset_index()}, "stderr" not in table)
    working = net.explain(targets, evidence) if explain else None
    posterior = working.posterior if working else net.query(targets, evidence)
    table = with_errors(posterior, "probability")
    fields = _posterior_fields(table := table if working else intervals.added(table, [targets]))
    if working:
        fields |= {"pruned": working.pruned.reset_index(), "steps": working.steps.reset_index()}
    return Part(working or _as_text(table), fields, "stderr" not in table)


def _sampled(estimate: Estimate) -> Part:
    names = "reliable problems method samples effective_samples acceptance_rate r_hat stopped"
    fields = attributes(estimate, *names.split())
    table = estimate.to_frame()
    text = table.to_string(float_format=partial(format_probability, digits=4))
    return Part(
        "\n".join([*estimate.sentences, "", text]), fields | _posterior_fields(table), False
    )


def _quantities(
    net: BayesNet,
    names: list[Any],
    evidence: Any,
    levels: Sequence[float],
    sampling: Any,
    intervals: Intervals,
) -> Part:
    rows, records, bounds = [], [], []
    for name in names:
        found = statistics(net, name, evidence, levels, **sampling)
        rows.append([name, *statistic_texts(found, share=1e-4)])
        rows += [["(stderr)", *map(error_text, errors)]] if (errors := errors_of(found)) else []
        records.append(as_record(name, found))
        if ends := intervals.of_mean(name):
            records[-1] |= {"mean_low": ends[0], "mean_high": ends[1]}
            low, high = (number_text(x, (ends[1] - ends[0]) / 100) for x in ends)
            bounds.append(f"The interval for the mean of {name} is {low} to {high}.")
    text = pd.DataFrame(rows, columns=["variable", *found.index]).to_string(index=False)
    text = "\n".join([text, *bounds])
    return Part(text, {"quantities": records}, not any("stderr" in x for x in records))


def _events(net: BayesNet, events: list[Proposition], evidence: Any, intervals: Intervals) -> Part:
    found = series_of({repr(event): net.probability(event, evidence) for event in events})
    table = intervals.added(with_errors(found, "probability").rename_axis("event"), events)
    return Part(_as_text(table), {"events": table.reset_index()}, "stderr" not in table)


def _posterior_fields(table: pd.DataFrame) -> dict[str, Any]:
    settings = table.index.to_frame().astype(object).to_numpy().tolist()
    rows = [{"states": x, **row} for x, row in zip(settings, table.to_dict("records"), strict=True)]
    return {"targets": list(table.index.names), "posterior": rows}


def _as_text(table: pd.DataFrame) -> str:
    if "stderr" in table:
        table = table.rename(columns={"probability": "estimate"})
        table["stderr"] = table["stderr"].map(error_text)
    rows = table.reset_index(allow_duplicates=True)
    return rows.to_string(index=False, float_format=format_probability)
