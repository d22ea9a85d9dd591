"""A study's target, overall and by each related variable, beside what the rows themselves show."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ....datasets._base.errors import counted, listed
from ....datasets._base.types import Label
from ....learning import NetworkCheck
from ....learning.evaluation.holdout import or_reason
from ....learning.validation.forecasts import read_columns
from ....reasoning._base.progress import progress
from ...figures.plots import forest
from ...study import Study
from ..blocks import Block, attempt
from ..cells import as_written
from ..measures import (
    CREDIBLE,
    FROM_PRIOR,
    ON_PRIOR,
    Measure,
    figure_text,
    marked,
    with_interval,
)
from .comparison import MOST_LEVELS, Comparison

_MOST_RELATED, _MOST_PLOTTED, _MOST_IN_WORDS, _MOST_OVERALL = 10, 50, 3, 30
_LINKS = ("direct", "missed", "indirect")
_ROWS_TO_QUOTE = 20
_HALF_PAGE = 46  # characters
_DIFFERS = "‡"
_ON_DIFFERING = (
    f"{_DIFFERS} differs from the rows by more than chance. The graph may lack an arc, or its bins "
    "or lines may be too coarse, or blanks may bias the rows."
)
_ASSOCIATIONS = "These are associations. They are adjusted for nothing, and are not effects."


def overall(heading: str, study: Study) -> list[Block]:
    """The target, or without one each variable."""
    net, columns = study.net, read_columns(study.net, study.rows)
    names = net.variables[:_MOST_OVERALL] if study.target is None else [study.target]
    parts, answers = [], []
    for name in names:
        measure = Measure.of(net, name)
        table = Comparison(study, measure, columns).given(None).reset_index()
        answers.append(table)
        parts.append(_written(table, measure.is_mean, "of").rename_axis("share or mean"))
    table = pd.concat(answers, ignore_index=True)
    text = " ".join([CREDIBLE, *_key(table)])
    if study.target is None and len(net.variables) > len(names):
        text += f" These are the first {len(names)} of {len(net.variables):,} variables."
    headline = ""
    if study.target is not None:
        answers_of_target: list[Any] = list(table.itertuples())
        first, *others = answers_of_target
        figures = [with_interval(measure.is_mean, first, "95% interval ")]
        figures += [with_interval(False, x) for x in others]
        if measure.is_mean:
            headline = f"The mean of {study.target} is {figures[0]}."
        else:
            shares = ", ".join(map("{} in {}".format, measure.labels, figures))
            headline = f"Overall, {study.target} is {shares}."
        headline += f" That {ON_PRIOR}" * bool(first.rests_on_prior and first.rows < _ROWS_TO_QUOTE)
        if table["differs"].any():
            headline += " That differs from the rows by more than chance: see Answers."
    shown = as_written(pd.concat(parts))
    return [Block(heading, text, table=shown, headline=headline, data={"overall": table})]


def related(heading: str, study: Study, asked: list[Label]) -> list[Block]:
    """Those `asked` for, the target's neighbours, any that it should have, and the rest."""
    net, target = study.net, study.target
    if target is None:
        return []
    steps = nx.shortest_path_length(undirected := net.graph.to_undirected(), target)
    others = [name for name in net.variables if name != target]
    linked = [name for name in others if not net.d_separated([name], [target])]
    links = dict.fromkeys(asked, "indirect") | dict.fromkeys(linked, "indirect")
    check = or_reason(lambda: study.check)  # If it cannot be made, the validation says why.
    links |= dict.fromkeys(() if isinstance(check, str) else _missed(check, target), "missed")
    links |= {name: "direct" for name in linked if steps[name] == 1}
    strengths = {x: marks.get("strength", 0) for x, marks in undirected[target].items()}
    names = sorted(links, key=lambda x: (steps.get(x, 0), -strengths.get(x, 0)))
    names.sort(key=lambda x: (x not in asked, _LINKS.index(links[x])))
    measure, blocks = Measure.of(net, target), []
    comparison = Comparison(study, measure, read_columns(net, study.rows))
    with progress("Answering", min(len(names), _MOST_RELATED)) as advance:
        for name in names[:_MOST_RELATED]:
            blocks += attempt(f"By {name}", _by, comparison, name, links[name])
            advance(1)
    blocks.sort(key=lambda block: block.folded)
    tables = [block.data.pop("by") for block in blocks if not block.left_out]
    direct = [table for table in tables if table["link"][0] == "direct"]
    points, headlines = [], _spreads(direct, measure)
    if missed := [name for name in names if links[name] == "missed"]:
        headlines.append(
            f"The rows relate {target} to {listed(missed)} in ways that the graph lacks."
        )
    if (
        measure.is_mean
        and target not in net.continuous
        and isinstance(net.states(target)[0], pd.Interval)
    ):
        points.append(
            f"{target} is in {counted(len(net.states(target)), 'bin')}, which pulls extreme means "
            "towards the middle. More bins, or keeping it continuous, would lessen that."
        )
    if not isinstance(check, str) and not check.passed:
        points.append(
            "The graph fails some of its checks, so the network may be somewhat off even where "
            "that is not marked. What is observed does not depend on the graph."
        )
    if rest := names[_MOST_RELATED:]:
        points.append(f"Also related, but not shown: {listed(rest, 12)}.")
    if unrelated := [name for name in others if name not in linked and name not in missed]:
        points.append(
            f"The graph does not relate {target} to {listed(unrelated, 12)}. That is no proof that "
            "they are unrelated."
        )
    if not tables:
        return [Block(heading, points=points, headline=" ".join(points), data={"by": []}), *blocks]
    every = pd.concat(tables, ignore_index=True)
    text = (
        f"The network's answer where only that one variable is known, beside the rows that have "
        f"both it and {target}, and what is observed in those. {CREDIBLE} {' '.join(_key(every))}"
    )
    opening = Block(
        heading,
        text,
        _plot(direct, measure),
        points=[_ASSOCIATIONS, *points],
        headline="\n".join(headlines),
        data={"by": every},
    )
    return [opening, *blocks]


def _missed(check: NetworkCheck, target: Label) -> list[Label]:
    """The variables that the graph wrongly holds independent of the target, given some or none."""
    pairs = check.independences.loc[check.independences["flagged"], ["first", "second"]].to_numpy()
    return [b if a == target else a for a, b in pairs if target in (a, b)]


def _by(heading: str, comparison: Comparison, name: Label, link: str) -> list[Block]:
    measure, table = comparison.measure, comparison.by(name).assign(link=link)
    remarks = []
    if link == "missed":
        remarks.append(
            f"The rows relate it to {measure.variable} in a way that the graph lacks. Go by what "
            "is observed, and not by the network."
        )
    elif link == "indirect":
        heading += ", by way of other variables"
        remarks.append(
            f"No arc joins it to {measure.variable}. So these answers are borrowed from other "
            "variables' rows, and if an arc is missing their intervals are too narrow."
        )
    if name in measure.net.continuous:
        remarks.append("The network is asked at each quarter's mean. In brackets is its range.")
    elif (count := len(measure.net.states(name))) > MOST_LEVELS:
        remarks.append(f"These are the commonest {MOST_LEVELS} of its {count:,} states.")
    if is_single := len(measure.names) == 1:
        shown = _written(table, measure.is_mean, "level")
        shown = shown.rename(columns={"network": measure.names[0]})
    else:
        remarks.append("After each interval is the share that is observed.")
        written, count = _written(table, False, "level"), len(measure.names)
        cells = (written["network"] + " " + written["observed"]).to_numpy().reshape(-1, count)
        shown = pd.DataFrame(cells, written.index[::count], measure.names)
        shown.insert(0, "rows", written["rows"].to_numpy()[::count])
    shown = as_written(shown.rename_axis(str(name)))
    widths = (max(map(len, map(str, x))) for x in (shown.index, shown.iloc[:, 0]))
    is_narrow = is_single and sum(widths) + len("rows observed") <= _HALF_PAGE
    text, data = " ".join(remarks), {"by": table}
    return [Block(heading, text, table=shown, half=is_narrow, folded=link == "indirect", data=data)]


def _written(table: pd.DataFrame, is_mean: bool, index: str) -> pd.DataFrame:
    answers: list[Any] = list(table.itertuples())
    width = (table["high"] - table["low"]).median()
    columns = {
        "network": [marked(is_mean, x, width) + _DIFFERS * bool(x.differs) for x in answers],
        "rows": [f"{x.rows:,}" for x in answers],
        "observed": [figure_text(is_mean, x.observed, width) if x.rows else "" for x in answers],
    }
    return pd.DataFrame(columns, pd.Index(table[index]))


def _key(table: pd.DataFrame) -> list[str]:
    marks = {f"{FROM_PRIOR} {ON_PRIOR}": table["rests_on_prior"], _ON_DIFFERING: table["differs"]}
    return [meaning for meaning, is_marked in marks.items() if is_marked.any()]


def _plot(tables: list[pd.DataFrame], measure: Measure) -> list[Any]:
    if len(measure.names) > 1 or not tables:
        return []
    fits = np.cumsum([len(table) + 1 for table in tables]) <= _MOST_PLOTTED
    panels = {x["variable"][0]: x.set_index("level") for x in tables[: fits.sum()]}
    centre = measure.given()["estimate"].item()
    return [forest(panels, centre, measure.names[0], not measure.is_mean)]


def _spreads(tables: list[pd.DataFrame], measure: Measure) -> list[str]:
    """For the variables that matter most, the two levels whose rows differ most."""
    gaps: list[Any] = []
    for table in tables:
        sound: Any = table[table["rows"] >= _ROWS_TO_QUOTE]
        ends = [
            (x.loc[x["observed"].idxmin()], x.loc[x["observed"].idxmax()])
            for _, x in sound.groupby("of")
        ]
        gaps += sorted(((a, b) for a, b in ends if a["high"] < b["low"]), key=_widest)[:1]
    sentences = [_spread(measure, *ends) for ends in sorted(gaps, key=_widest)[:_MOST_IN_WORDS]]
    if sentences:
        sentences[-1] += " An association is adjusted for nothing, and is not an effect."
    return sentences


def _widest(ends: tuple[Any, Any]) -> float:
    return float(ends[0]["observed"] - ends[1]["observed"])


def _spread(measure: Measure, low: Any, high: Any) -> str:
    """Where the network and the rows differ, it gives the rows' figures."""
    name, subject = high["variable"], f"{'' if measure.is_mean else 'share with '}{high['of']}"
    width = max(x["high"] - x["low"] for x in (low, high))
    if low["differs"] or high["differs"]:
        most, least = (figure_text(measure.is_mean, x["observed"], width) for x in (high, low))
        subject, remark = f"In the rows, the {subject}", " The network does not match that."
    else:
        most, least = (with_interval(measure.is_mean, x, width=width) for x in (high, low))
        subject, remark = f"The {subject}", ""
    return (
        f"{measure.variable} is associated with {name}. {subject} is {most} where {name} is "
        f"{high['level']}, and {least} where it is {low['level']}.{remark}"
    )
