"""An effect, from a network's tables or from the rows that it was fitted to.

The tables answer where they hold all that the rows could tell: for categories, on a graph that was
given. Otherwise the rows do. Bins would leave part of a confounder behind, a straight line may miss
a curve, and a learned graph may lack a weak arc.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from ....datasets._base.display import format_number
from ....datasets._base.errors import InputError, collected_warnings, listed, shown, warn
from ....datasets._base.lazy_imports import nx
from ....datasets._base.types import Label
from ....datasets.intervals import Intervals, is_fitted_bins
from ....datasets.sample_design import SampleDesign
from ..._base.progress import progress
from ..provenance import Arc
from .identification import Identification, identify
from .orientations import (
    SETTLE,
    arcs_text,
    open_arcs,
    orientations,
    possible_descendants,
    unsettled,
)
from .overlap import overlap
from .question import Question
from .result import NO_DIFFERENCE, Contrast, Effect, contrast, spanning
from .rows import Rows, Weighting
from .selection import NoOverlap, Selection, select
from .standardisation import Means, back_door, front_door
from .tables import fitted_means, given_means

_ENOUGH_OVERLAP = 0.95
_GIVE_ROWS = "A saved or updated network keeps no rows: give them as data (--data)."
_SHARES = "It rests on shares, which do not say how many cases there were, so it has no interval."
_BY_LINES = (
    "It takes the network's straight lines as right. A curved confounder would bias it, unless "
    "you give the rows as data (--data)."
)
_UNKNOWN = Means(np.full(2, np.nan), np.full((2, 2), np.nan))
_ROWS_TO_DRAW = 200_000
_CASES_FOR_A_STATE, _MOST_STATES, _MOST_AUXILIARIES = 5, 300, 20
_DISAGREEMENT, _LEAST_FREEDOM = 3.0, 20  # standard errors, and the rows' degrees of freedom


class Answer(NamedTuple):
    identification: Identification
    means: Means
    notes: tuple[str, ...] = ()
    overlap: float = math.nan


@dataclass
class Inquiry:
    """One question, with all that might answer it."""

    net: Any  # a BayesNet
    question: Question
    unobserved: set[Label]
    level: float
    rows: Rows | None
    size: float | None  # of the sample that the network was fitted to
    is_of_shares: bool  # That size is then made up, and gives no interval.

    @cached_property
    def graph(self) -> nx.DiGraph[Any]:
        return cast("nx.DiGraph[Any]", self.net.graph)

    def effect(self) -> Effect:
        question = self.question
        arcs = open_arcs(self.graph, question.name, question.outcomes | question.conditioned)
        ways = {}
        for directed, graph in orientations(self.graph, question.name, arcs) if arcs else ():
            try:
                ways[arcs_text(directed, "->")] = self._identify(graph)
            except InputError as error:
                raise unsettled("Whether this can be answered", arcs) from error
        if len(set(ways.values())) > 1 and any(x.method != "no path" for x in ways.values()):
            return self._range(arcs, ways)
        found = self._identify(self.graph)
        if found.method == "no path":
            return self._no_path(found)
        answer = self._answer(found)
        first, second = map(_figure, self._by_value(answer.means))
        result = self._contrast(answer)
        finding = (
            f"{self._setting()} changes {question.outcome_text} by {self._with_interval(result)}, "
            f"from {first} to {second}."
        )
        return self._result(result, answer, [finding, *self._reasons(answer)])

    def _identify(self, graph: nx.DiGraph[Any]) -> Identification:
        asked = self.question
        found = identify(graph, asked.name, asked.outcomes, asked.conditioned, self.unobserved)
        if not self._is_learned or self.unobserved:
            return found
        # The treatment's parents will do however the other arcs point. A cause of the outcome is
        # safe only if it is known to come first: the search may have missed an arc into it.
        parents, ends = set(graph.pred[asked.name]), asked.outcomes | asked.conditioned
        reached = possible_descendants(self.graph, asked.name, parents)
        method = found.method if reached.isdisjoint(asked.outcomes) else "back-door"
        guards = (parents | self._earlier()) - {*found.adjustment_set} - ends
        return Identification(
            method, found.adjustment_set, (), tuple(x for x in graph if x in guards)
        )

    def _earlier(self) -> set[Label]:
        """Of the tiers before the treatment's: as many as the rows afford, the nearest first."""
        model, asked = self.question.model, self.question
        tiers = [{*map(model.names.find, tier)} for tier in model.provenance.tiers]
        place = next((i for i, tier in enumerate(tiers) if asked.treatment in tier), 0)
        earlier = sorted(v for tier in tiers[:place] for v in tier if v >= 0)
        links = self.graph.to_undirected(as_view=True)
        steps = nx.multi_source_dijkstra_path_length(links, asked.outcomes)
        earlier.sort(key=lambda v: steps.get(model.names.labels[v], math.inf))
        widths = np.cumsum([len(model.states[v]) for v in earlier])
        most = min((self.size or 0) / _CASES_FOR_A_STATE, _MOST_STATES)
        return {model.names.labels[v] for v in earlier[: np.searchsorted(widths, most, "right")]}

    def _answer(self, found: Identification) -> Answer:
        question, model = self.question, self.question.model
        cut = nx.restricted_view(self.graph, [], list(self.graph.in_edges(question.name)))
        ends = question.outcomes | question.conditioned
        causes = ends.union(*(nx.ancestors(cut, name) for name in ends))
        is_hidden = self.size is not None and not causes.isdisjoint(self.unobserved)
        if self.rows is None:
            if is_hidden:
                return self._from_rows(found)
            self._require_unbinned(causes)
            return self._from_tables(found)
        has_numbers = any(isinstance(model.states[model.names.code(x)], Intervals) for x in causes)
        if has_numbers or is_hidden or self._is_learned or not self.rows.are_in_tables:
            return self._from_rows(found)
        by_tables = self._from_tables(found)
        try:
            by_rows = self._from_rows(found)
        except NoOverlap:
            return by_tables._replace(overlap=0.0)
        if _disagree(by_tables.means, by_rows.means):
            note = (
                f"The network's own tables give {_figure(self._contrast(by_tables).estimate)}, "
                "which the rows do not bear out. Its graph may lack an arc: see check_network."
            )
            return by_rows._replace(notes=(*by_rows.notes, note))
        return by_tables._replace(overlap=by_rows.overlap)

    def _from_tables(self, found: Identification) -> Answer:
        if self.size is None or self.is_of_shares:
            means, notes = given_means(self.question)
            return Answer(replace(found, covariates=()), means, (_SHARES,) if self.size else notes)
        means, notes = fitted_means(self.net, self.question)
        share = math.nan
        if self.rows is None:
            notes += (_BY_LINES,) * bool(self.question.model.regressions)
            try:
                share = overlap(self._sample(found.adjustment_set)[0])
            except NoOverlap:
                share = 0.0
        return Answer(replace(found, covariates=()), means, notes, share)

    def _from_rows(self, found: Identification) -> Answer:
        question, held = self.question, (*found.adjustment_set, *found.mediators)
        if self.rows is None:
            self._require_unbinned(
                {question.name, *held, *question.outcomes, *question.conditioned}
            )
        frame, _, basis, _ = self.rows or self._drawn_rows
        # What only sharpens the estimate is not worth the loss of a row.
        columns = question.model.names.locate(frame.columns)
        places = {x: columns.get(question.model.names.code(x)) for x in found.covariates}
        whole = [x for x, i in places.items() if i is not None and not frame.iloc[:, i].hasnans]
        found = replace(found, covariates=tuple(whole))
        sample, notes, unweighted = self._sample((*held, *whole))
        mediators, sharpening = (
            list(map(question.model.names.code, x)) for x in (found.mediators, whole)
        )
        estimate = partial(front_door, mediators=mediators) if mediators else back_door
        means = estimate(sample)
        if unweighted:
            other = _figure(np.diff(estimate(unweighted).values).item())
            notes.append(f"If a blank depends instead on its own value, {other} may be nearer.")
        if self.rows is None:  # These rows stand for fewer, and add a little noise of their own.
            scale = 1 + len(frame) / self.size if self.size else math.nan
            means = means._replace(covariance=means.covariance * scale)
        share = overlap(sample.without(sharpening))
        if self.is_of_shares:
            return Answer(found, Means(means.values, _UNKNOWN.covariance), (_SHARES,), share)
        return Answer(found, means, (" ".join([f"It rests on {basis}.", *notes]),), share)

    def _sample(self, covariates: Iterable[Label]) -> Selection:
        if self.rows is None:
            with collected_warnings():  # Drawn rows may lie far out, which is no news to the user.
                return select(self.question, self._drawn_rows, covariates, ())
        names, outcomes = self.question.model.names, self.question.outcomes
        columns = {names.labels[v] for v in names.locate(self.rows.frame.columns)} - self.unobserved
        near = [x for y in outcomes for x in nx.all_neighbors(self.graph, y) if x in columns]
        return select(self.question, self.rows, covariates, near[:_MOST_AUXILIARIES])

    @cached_property
    def _drawn_rows(self) -> Rows:
        count = min(_ROWS_TO_DRAW, 20_000_000 // len(self.graph))
        basis = f"{count:,} rows drawn from the network, which stand for those it was fitted to"
        return Rows(self.net.sample(count, seed=0), Weighting.of(SampleDesign(count)), basis)

    def _require_unbinned(self, names: Collection[Label]) -> None:
        model = self.question.model
        binned = [
            name
            for name, states in zip(model.names.labels, model.states, strict=True)
            if name in names and is_fitted_bins(states)
        ]
        if binned:
            raise InputError(
                f"The bins of {listed(binned)} would bias this effect, so it needs the raw "
                f"numbers. {_GIVE_ROWS} One fitted with continuous=True (--continuous) needs none."
            )

    def _range(self, arcs: list[Arc], ways: dict[str, Identification]) -> Effect:
        answers, results, distinct = {}, {}, dict.fromkeys(ways.values())
        with progress("Trying directions", len(distinct)) as advance:
            for found in distinct:
                if found.method == "no path":
                    results[found] = NO_DIFFERENCE
                else:
                    answers[found] = self._from_rows(found)
                    results[found] = self._contrast(answers[found])
                advance(1)
        table = pd.DataFrame([results[x] for x in ways.values()], pd.Index(ways, name="if"))
        sets: list[Any] = [x.adjustment_set if x in answers else () for x in ways.values()]
        span = spanning(results.values())
        alternatives = table.iloc[:, :3].assign(adjustment_set=sets).sort_values(["estimate", "if"])
        least, most = map(_figure, table["estimate"].agg(["min", "max"]))
        worst = min(answers.values(), key=lambda answer: answer.overlap)
        notes = (
            f"The data do not settle this effect. {self._setting()} changes "
            f"{self.question.outcome_text} by anything from {least} to {most}"
            f"{self._interval(span.low, span.high)}, as these arcs point: {arcs_text(arcs)}.",
            SETTLE,
            *self._on_overlap(worst),
            *worst.notes,
        )
        return Effect(
            *span,
            self.level,
            self._by_value(_UNKNOWN),
            "undecided",
            notes,
            tuple(name for name in self.graph if any(name in x for x in sets)),
            overlap=worst.overlap,
            undecided=tuple(arcs),
            alternatives=alternatives,
        )

    def _no_path(self, found: Identification) -> Effect:
        question = self.question
        lacks = f"has no path from {shown(question.name)} to {listed(question.outcomes)}"
        if not self._is_learned:
            note = f"The graph {lacks}, so it says that there is no effect. No data were asked."
            return self._result(NO_DIFFERENCE, Answer(Identification("no path"), _UNKNOWN), [note])
        finding = f"No effect found: the learned graph {lacks}. There may yet be an effect."
        if self.rows is None:
            unbounded = Contrast(math.nan, -math.inf, math.inf, math.nan, 0.0, math.inf)
            note = f"Only the rows can tell how large an effect they allow. {_GIVE_ROWS}"
            return self._result(unbounded, Answer(found, _UNKNOWN), [finding, note])
        result = self._contrast(answer := self._from_rows(found))
        allowed = (
            f"{self._setting()} would change {question.outcome_text} by "
            f"{self._with_interval(result)}"
        )
        if question.outcomes.isdisjoint(self.graph.predecessors(question.name)):
            note = f"If the search missed an arc, the data allow this: {allowed}."
            if result.low * result.high > 0:
                finding = "No effect found by the search, but the rows show one."
        else:
            finding = "No effect found: the search has the arc the other way. That may be wrong."
            note = f"If it is, the data allow this: {allowed}. {SETTLE}"
            result = spanning([result, NO_DIFFERENCE])
        return self._result(result, answer, [finding, note, *self._reasons(answer)])

    @property
    def _is_learned(self) -> bool:
        return bool(self.graph.graph.get("learned"))

    def _contrast(self, answer: Answer) -> Contrast:
        return contrast(answer.means, self.question.is_event, self.level)

    def _result(self, result: Contrast, answer: Answer, notes: list[str]) -> Effect:
        found = answer.identification
        return Effect(
            *result,
            self.level,
            self._by_value(answer.means),
            found.method,
            tuple(notes),
            found.adjustment_set,
            found.mediators,
            answer.overlap,
        )

    def _by_value(self, means: Means) -> pd.Series:
        index = pd.Index(self.question.values, name=self.question.name, tupleize_cols=False)
        return pd.Series(
            means.unpulled(self.question.is_event), index, name=self.question.outcome_text
        )

    def _setting(self) -> str:
        question = self.question
        first, second = map(shown, question.values)
        where = "" if question.conditions is None else f", where {question.conditions},"
        return f"Setting {question.name} to {second} and not {first}{where}"

    def _with_interval(self, result: Contrast) -> str:
        return _figure(result.estimate) + self._interval(result.low, result.high)

    def _interval(self, low: float, high: float) -> str:
        text = f" ({100 * self.level:g}% interval {_figure(low)} to {_figure(high)})"
        return "" if math.isnan(low) else text

    def _reasons(self, answer: Answer) -> list[str]:
        found = answer.identification
        adjusted = f"Adjusted for {listed(found.adjustment_set, 30)}."
        how = adjusted if found.adjustment_set else "The graph asks for no adjustment."
        if found.mediators:
            how = f"Identified by the front door, through {listed(found.mediators)}. " + (
                adjusted * bool(found.adjustment_set)
            )
        if found.covariates:
            how += f" Also allowed for, to sharpen or guard it: {listed(found.covariates, 30)}."
        source = "learned arcs are causes" if self._is_learned else "graph is right"
        caveat = f"It holds if the {source}, and no common cause was left out."
        return [*self._on_overlap(answer), how.strip(), *answer.notes, caveat]

    def _on_overlap(self, answer: Answer) -> list[str]:
        if not answer.overlap < _ENOUGH_OVERLAP:
            return []
        first, second = map(shown, self.question.values)
        note = (
            f"Treated and untreated rows do not overlap: {1 - answer.overlap:.0%} of the rows have "
            f"hardly any like them with {self.question.name} at {first}, or else at {second}. For "
            "those the effect is extrapolated, and the interval may be too narrow."
        )
        warn(note)
        return [note]


def _disagree(tables: Means, rows: Means) -> bool:
    """Hausman's test. If the graph is right, its tables give the sharper estimate."""
    sign = np.array([-1, 1])
    sharp, rough = (sign @ means.covariance @ sign for means in (tables, rows))
    gap = sign @ (tables.values + tables.pulls - rows.values)
    is_large = gap**2 > _DISAGREEMENT**2 * max(rough - sharp, rough / 4)
    return bool(is_large and rows.freedom >= _LEAST_FREEDOM)


def _figure(value: float) -> str:
    return format_number(value, 3)
