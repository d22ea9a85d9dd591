"""The effects that a study was asked for, each with what it rests on, or why it has no answer."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....datasets._base.display import format_number
from ....datasets._base.errors import InputError, collected_warnings, shown
from ....datasets._base.types import Label
from ....datasets.intervals import Intervals
from ....learning.validation.forecasts import quantities_in, read_columns
from ....reasoning import Effect
from ....reasoning._base.progress import progress
from ....reasoning.bayes.causal.question import Question
from ...study import Study
from ..blocks import Block
from ..measures import MOST_STATES, Measure, is_quantity
from .comparison import Comparison

Contrast = tuple[Label, tuple[Any, Any], Any, str]
"""A treatment, its two values, the outcome, and a heading."""

_MOST_IN_WORDS, _MOST_UNFOLDED = 3, 4
_FIGURES = "estimate low high ratio ratio_low ratio_high method adjustment_set overlap undecided"


def contrasts(study: Study, treatments: Mapping[Label, Any]) -> list[Contrast]:
    """A misspelt name or value raises here, where one that the graph cannot answer does not."""
    if not treatments:
        return []
    model, measure, asked = study.net._model, Measure.of(study.net, study.target), []
    events: list[Any] = [{study.target: state} for state in measure.labels]
    outcomes = events or [study.target]
    for given, values in treatments.items():
        name = model.names.labels[model.names.code(given)]
        for pair in _usual_values(study, name) if values is None else [values]:
            for outcome, text in zip(outcomes, measure.names, strict=True):
                first, second = pair = Question.of(model, name, outcome, pair, None).values
                asked.append((name, pair, outcome, f"{name} {second} against {first}, on {text}"))
    return asked


def _usual_values(study: Study, name: Label) -> Iterator[tuple[Any, Any]]:
    """A number's quartiles, two states in their order, or others against the commonest."""
    model = study.net._model
    states = model.states[v := model.names.code(name)]
    column = read_columns(study.net, study.rows, [v])[v]
    is_known = column.codes >= 0
    if is_quantity(study.net, name) and (numbers := quantities_in(states, column)) is not None:
        low, high = np.quantile(numbers[is_known], [0.25, 0.75], method="nearest").tolist()
        if low == high:
            raise InputError(
                f"Most rows have {shown(name)} at {low:g}. Give two values to compare."
            )
        yield (int(low), int(high)) if low.is_integer() and high.is_integer() else (low, high)
    elif len(states) == 2:
        yield states.labels[0], states.labels[1]
    else:
        counts = np.bincount(column.codes[is_known])
        usual, *others = np.argsort(-counts, kind="stable")[
            : min(MOST_STATES, np.count_nonzero(counts))
        ]
        if not others:
            raise InputError(f"{shown(name)} never varies, so it has no effect to find.")
        yield from ((states.labels[usual], states.labels[code]) for code in sorted(others))


def effects(heading: str, study: Study, asked: list[Contrast]) -> list[Block]:
    if not asked:
        return []
    results: list[Effect | str] = []
    with progress("Finding effects", len(asked)) as advance, collected_warnings():
        for name, values, outcome, _ in asked:
            try:
                results.append(study.net.effect(name, outcome, values=values))
            except InputError as error:
                results.append(f"The effect of {name} on {study.target} was refused. {error}")
            advance(1)
    crude = [_unadjusted(study, *question[:3]) for question in asked]
    records = [
        {"treatment": name, "values": values, "outcome": outcome, "unadjusted": gap} | _figures(x)
        for (name, values, outcome, _), x, gap in zip(asked, results, crude, strict=True)
    ]
    is_learned = study.net._model.provenance.is_learned
    premise = (
        f"if the {'learned arcs are causes' if is_learned else 'given graph is right'}, and no "
        "common cause is missing from it"
    )
    points = [
        "An effect is what would change if a variable were set, for everyone, to one value and "
        f"not another. These hold only {premise}. The data cannot show that."
    ]
    if is_learned:
        points.append(
            "A search is weak ground for a cause. It can take a consequence for a confounder. If "
            "you know what came first, give that as tiers, or give the graph."
        )
    else:
        points.append(
            "The validation may find arcs missing. One between two variables that are both "
            "adjusted for changes nothing here. One that points at the treatment or target may."
        )
    titles = [title for *_, title in asked]
    is_many = len(asked) > _MOST_IN_WORDS
    findings = list(dict.fromkeys(_finding(x, premise) for x in results))
    if len(findings) > _MOST_IN_WORDS:
        findings[1:] = [f"That is the first of {len(asked)} comparisons, under Effects."]
    opening = Block(
        heading,
        table=_summary(titles, results, crude, Measure.of(study.net, study.target).is_mean),
        points=points,
        headline="\n".join(findings),
        data={"effects": records},
    )
    pairs = zip(titles, results, strict=True)
    return [opening, *(block for pair in pairs for block in _details(*pair, is_many))]


def _unadjusted(study: Study, name: Label, values: tuple[Any, Any], outcome: Any) -> float:
    """The plain difference between the rows of two states. A number has no such rows."""
    net, model = study.net, study.net._model
    states = model.states[v := model.names.code(name)]
    if isinstance(states, Intervals) and is_quantity(net, name):
        return np.nan
    events = outcome.values() if isinstance(outcome, dict) else ()
    measure = Measure(net, study.target, tuple(net.states(study.target).index(x) for x in events))
    comparison = Comparison(study, measure, read_columns(net, study.rows))
    first, second = (
        comparison.observed(comparison.columns[v].codes == states.find(x)) for x in values
    )
    return float((second - first)[0])


def _finding(result: Effect | str, premise: str) -> str:
    if isinstance(result, str):
        return result
    doubts = [x for x in result.notes[1:] if "overlap" in x]
    finding = " ".join([*result.notes[: 1 if result.found else 2], f"This holds only {premise}."])
    return "\n".join([finding, *doubts])


def _figures(result: Effect | str) -> dict[str, Any]:
    if isinstance(result, str):
        return {"refused": result}
    figures = {name: getattr(result, name) for name in _FIGURES.split()}
    return figures | {"means": result.means.tolist(), "notes": result.notes}


def _interval(value: float, low: float, high: float) -> str:
    ends = f"{format_number(low, 3)} to {format_number(high, 3)}" if low < high else ""
    if pd.isna(value):
        return ends
    return format_number(value, 3) + f" ({ends})" * bool(ends)


def _summary(
    titles: list[str], results: list[Effect | str], crude: list[float], is_mean: bool
) -> pd.DataFrame:
    rows = []
    for x, gap in zip(results, crude, strict=True):
        if isinstance(x, str):
            rows.append(("", "", "", "refused"))
            continue
        status = {"undecided": "depends on directions", "no path": "no effect found"}.get(x.method)
        difference = _interval(x.estimate, x.low, x.high)
        ratio = "" if is_mean else _interval(x.ratio, x.ratio_low, x.ratio_high)
        rows.append(
            (difference, ratio, "" if np.isnan(gap) else format_number(gap, 3), status or "")
        )
    names = ["difference (95% interval)", "ratio (95% interval)", "unadjusted difference", "note"]
    table = pd.DataFrame(rows, pd.Index(titles, name="comparison"), names)
    return table.loc[:, (table != "").any()]


def _details(title: str, result: Effect | str, folded: bool) -> list[Block]:
    if isinstance(result, str):
        return [Block(title, points=[result], folded=folded)]
    if (ways := result.alternatives) is None:
        return [Block(title, points=result.notes, folded=folded)]
    figures = (_interval(*x[:3]) for x in ways.itertuples(index=False))
    columns = {
        "difference (95% interval)": ["0: no path" if x == "0" else x for x in figures],
        "adjusted for": [", ".join(map(str, x)) for x in ways["adjustment_set"]],
    }
    table = pd.DataFrame(columns, ways.index)
    if folded or len(ways) <= _MOST_UNFOLDED:
        return [Block(title, table=table, points=result.notes, folded=folded)]
    return [Block(title, points=result.notes), Block("By direction", table=table, folded=True)]
