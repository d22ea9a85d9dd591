"""Which of a tally's counts an ordinary sample would not have given, and those in words.

A change must be both large and beyond chance. Two shares are compared by Cohen's h for the first,
and for the second by the likelihood ratio, which bounds the p-value (Chernoff).
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from ...datasets._base.display import as_percent, format_number
from ...datasets._base.errors import counted, listed, shown
from ...datasets.encoded import Encoded
from ...reasoning._jit.compiler import Floats
from .profile import COMPARED, IS_STRICT, SAMPLED_ROWS, Profile
from .tally import Tally

LEAST_ROWS = 20  # to show a distribution

_SIGNIFICANCE = 1e-3  # for the whole table, in each kind of test
_FIRST_OF_THEIR_KIND = 0.02  # that of one column's first blanks or new labels
_WEIGHTED_ROWS = 5000
_NO_TEST = 1e18  # a group size at which no share is beyond chance
_RARE = 4  # rows of a label
_CLEAR_SHIFT = 0.5  # Cohen's h: as from 50% to 74%, or from 1% to 12%


class Finding(NamedTuple):
    column: Hashable
    change: str  # "out of range", "blank", "unseen" or "shifted"
    rows: int
    words: str


@dataclass(frozen=True)
class Comparison:
    """New rows beside those of training."""

    profile: Profile
    tally: Tally

    def findings(self) -> list[Finding]:
        """In the order of the columns."""
        found = [*self._out_of_range(), *self._blanks(), *self._unseen()]
        if self.tally.rows >= LEAST_ROWS:
            found += [*self._shifted_numbers(), *self._shifted_labels()]
        names = self.profile.schema.names
        return sorted(found, key=lambda finding: names.code(finding.column))

    def _beyond_chance(self, rows: Any, of: Any, before: Any, of_before: Any, tests: int) -> Any:
        limit = math.log(tests * len(self.profile.schema.names) / _SIGNIFICANCE)
        return _log_likelihood_ratio(rows, of, before, of_before) > limit * self.profile.group_size

    def _are_more(self, rows: Any, of: Any, before: Any, of_before: Any) -> Any:
        """Of blanks or new labels. Few are enough if training had nothing like them."""
        if before:
            return self._beyond_chance(rows, of, before, of_before, 1)
        return _log_likelihood_ratio(rows, of, 0, of_before) > -math.log(_FIRST_OF_THEIR_KIND)

    def _out_of_range(self) -> Iterator[Finding]:
        """Any cell beyond a fence, or more cells beyond the range than chance would put there."""
        profile, tally, numeric = self.profile, self.tally, self.profile.schema.numeric
        near, known = tally.outside - tally.far, tally.known[numeric]
        are_many = self._beyond_chance(near, known, 0, profile.known[numeric], 2)
        are_many[:, profile.schema.slots[profile.schema.dates]] = False
        counts = np.where(are_many, tally.outside, tally.far)
        for slot in np.flatnonzero(counts.any(axis=0)):
            position, low_and_high = profile.numeric_positions[slot], counts[:, slot].tolist()
            least, greatest = (self._value(position, x) for x in profile.range[:, slot])
            bounds, said = f"training's range of {least} to {greatest}", []
            for side, (where, way) in enumerate((("below", "down"), ("above", "up"))):
                if rows := low_and_high[side]:
                    far = "far " if rows == tally.far[side, slot] else ""
                    end = self._value(position, tally.ends[side, slot])
                    said.append(f"{counted(rows, 'row')} {far}{where} {bounds}, {way} to {end}")
                    bounds = "it"
            name = profile.schema.names.labels[position]
            yield Finding(name, "out of range", sum(low_and_high), ", and ".join(said))

    def _blanks(self) -> Iterator[Finding]:
        profile, tally = self.profile, self.tally
        blanks = tally.blanks(profile)
        are_more = blanks / max(tally.rows, 1) > profile.blank_shares
        for position in np.flatnonzero(are_more[: len(profile.schema.inputs.names)]):
            rows, before = int(blanks[position]), profile.rows - profile.known[position]
            counts = rows, tally.rows, before, profile.rows
            now, then = rows / tally.rows, before / profile.rows
            is_large = not before or now >= min(2 * then + 0.02, then + 0.2, (1 + then) / 2)
            if is_large and self._are_more(*counts):
                usual = f"against {_percent(then)}" if before else "and never"
                words = f"blank in {counted(rows, 'row')} ({_percent(now)}), {usual} in training"
                yield Finding(profile.schema.names.labels[position], "blank", rows, words)

    def _unseen(self) -> Iterator[Finding]:
        """Where training has rare labels, about as many rows again will have new ones."""
        profile, tally, unseen = self.profile, self.tally, self.tally.unseen
        if unseen is None:
            return
        for name, rows in unseen.cells.items():
            rare = np.count_nonzero(profile.counts(profile.schema.names.code(name)) <= _RARE)
            counts = rows, tally.rows, rare, profile.rows
            if rows / tally.rows > 2 * rare / profile.rows and self._are_more(*counts):
                labels = unseen.examples[name]
                some = f"{listed(labels[:3])}{' and others' * (len(labels) > 3)}"
                words = f"unseen labels in {counted(rows, 'row')} ({some})"
                yield Finding(name, "unseen", rows, words)

    def _shifted_numbers(self) -> Iterator[Finding]:
        profile, tally, schema = self.profile, self.tally, self.profile.schema
        known, before = tally.known[schema.numeric], profile.shares_below
        sizes = _effect_sizes(tally.below / np.maximum(known, 1)[:, None], before)
        for slot in np.flatnonzero((sizes.max(axis=1) >= _CLEAR_SHIFT) & (known >= LEAST_ROWS)):
            position, level = profile.numeric_positions[slot], sizes[slot].argmax()
            rows, then = tally.below[slot, level], before[slot, level]
            sampled = profile.known[position] * min(1, SAMPLED_ROWS / profile.rows)
            counts = rows, known[slot], then * sampled, sampled
            if schema.units[position] != "dates" and self._beyond_chance(*counts, sizes.shape[1]):
                now = rows / known[slot]
                edge = self._value(position, profile.quantiles.values[slot, COMPARED][level])
                low, high = ("under", "at least") if IS_STRICT[level] else ("at most", "over")
                if now > then:
                    yield self._shift(position, f"{low} {edge}", now, then)
                else:
                    yield self._shift(position, f"{high} {edge}", 1 - now, 1 - then)

    def _shifted_labels(self) -> Iterator[Finding]:
        profile, tally, schema = self.profile, self.tally, self.profile.schema
        columns, inputs = profile.label_columns, len(schema.inputs.names)
        now = tally.label_counts / np.maximum(tally.known, 1)[columns]
        then = profile.label_counts / np.maximum(profile.known, 1)[columns]
        sizes = _effect_sizes(now, then) + 1e-9 * (now > then)  # Of two, the one that grew.
        # A later file has other months and may have other weekdays, but should keep its hours.
        is_judged = np.array([True] * inputs + [part.cycle == "hour" for part in schema.parts])
        for position in dict.fromkeys(
            columns[(sizes >= _CLEAR_SHIFT) & is_judged[columns]].tolist()
        ):
            first, last = profile.label_starts[position : position + 2]
            label, book = first + sizes[first:last].argmax(), schema.categories[position]
            new = tally.label_counts[label], (known := tally.known[position])
            old = profile.label_counts[label], profile.known[position]
            if book and known >= LEAST_ROWS and self._beyond_chance(*new, *old, last - first):
                value = "hour " * (position >= inputs) + shown(book.labels[label - first])
                yield self._shift(position, value, now[label], then[label])

    def _shift(self, position: int, value: str, now: float, then: float) -> Finding:
        schema, known = self.profile.schema, int(self.tally.known[position])
        name = schema.names.labels[schema.sources[position]]
        shares = f"{_percent(now)} of {counted(known, 'row')}, against {_percent(then)}"
        return Finding(name, "shifted", round(now * known), f"{value} in {shares} in training")

    def _value(self, position: int, number: float) -> str:
        unit = self.profile.schema.units[position]
        if unit in ("dates", "durations"):
            return self.profile.schema.quantity(position, round(number)).removesuffix(" 00:00:00")
        written = f"{number:.6g}" if abs(number) < 1e4 else format_number(number)
        return written if position not in self.profile.texts else f"{written} characters"


def allowing_for_weights(profile: Profile, table: Encoded, weights: Floats) -> Profile:
    """With no test of shares, if the rows that the weights stand for would themselves fail one.

    New rows may be like a table of counts' cases, or like a survey's rows, and neither has moved.
    """
    totals, levels = weights.cumsum(), (np.arange(_WEIGHTED_ROWS) + 0.5) / _WEIGHTED_ROWS
    cases = table.take(totals.searchsorted(levels * totals[-1]))
    if Comparison(profile, Tally.of(profile, cases)).findings():
        return replace(profile, group_size=_NO_TEST)
    return profile


def _effect_sizes(now: Any, then: Any) -> Any:
    return 2 * abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then.clip(0, 1))))


def _log_likelihood_ratio(rows: Any, of: Any, before: Any, of_before: Any) -> Any:
    """For two samples' having their own shares, against their having one."""

    def best(count: Any, total: Any) -> Any:
        return entr(total) - entr(count) - entr(np.maximum(total - count, 0))

    return best(rows, of) + best(before, of_before) - best(rows + before, of + of_before)


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.02 <= share <= 0.99 or share in (0, 1) else as_percent(share)
