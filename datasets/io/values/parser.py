"""The one step from cells to numbers, dates and durations, for learning and for scoring."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._base.errors import counted, listed, shown, warn
from ..._base.threads import map_columns
from ...blanks import BLANK_TOKENS, NO_VALUE
from ...conventions import DEFAULT_CONVENTIONS, Conventions
from ...time_zones import zone_of
from ..figures import KINDS, MANY, PARSERS, Figures
from ..strings import blanked, flags, matches, trimmed
from .columns import Column, Table

USUAL_MARKS = {",": ".", ";": ","}  # the decimal mark that usually goes with a separator

_SAMPLE = 100
_FEW_WORDS, _MOST_WORDS = 5, 20
# Bounds such as <0.5, and figures written the other way, count as one word however many they are.
_NEARLY_FIGURES = r"^[<>≤≥]|^[-+]?[$€£¥₹]?\d+([.,]\d+|(:\d\d)+)?%?$|^\d\d?[-./]\d\d?[-./]\d{4}"
_DOUBTS = {"numbers": "have decimals or thousands", "dates": "start with the day or the month"}
_ADVICE = {
    "numbers": "Give the decimal mark with decimal=',' or '.' (--decimal).",
    "dates": "Give the order with dayfirst=True or False (--dayfirst or --monthfirst).",
    "frame": "Write as 1234.5 or 2024-12-31.",
}


class Notation:
    """What is known of a file's decimal mark, or of whether its days come first."""

    def __init__(self, given: Any = None, remembered: Any = None, exceptions: Any = ()) -> None:
        self.given, self.remembered, self.exceptions = given, remembered, dict(exceptions)
        self.shown: dict[str, Any] = {}  # by column
        self.used: dict[str, Any] = {}  # by column, once a value has depended on it

    def elsewhere(self, name: str) -> Any:
        """That which the other columns show, if they agree and this one usually follows them."""
        ways = {way for other, way in self.shown.items() if other not in self.exceptions}
        return ways.pop() if len(ways) == 1 and name not in self.exceptions else None

    def learned(self) -> tuple[Any, tuple[tuple[str, Any], ...]]:
        """The table's way, and the columns that go against it."""
        usual = Counter(self.used.values()).most_common(1)
        way = self.given if self.given is not None or not usual else usual[0][0]
        return way, tuple(x for x in (self.shown | self.used).items() if way not in (None, x[1]))


class Parser:
    """How one file is read. What one block of it shows holds for the next.

    An option comes first. Then comes what the column itself shows, what the file's other columns
    show, and what a model remembers of its table. Whatever is still in doubt is a fault.
    """

    def __init__(self, given: Conventions, known: Conventions = DEFAULT_CONVENTIONS) -> None:
        self.named = Conventions(known.updated(given).blanks)
        self.blanks = self.named.blanks or ()
        self.marks = Notation(given.decimal, known.decimal, known.other_decimal)
        self.orders = Notation(given.dayfirst, known.dayfirst, known.other_order)
        self._notations = {"numbers": self.marks, "dates": self.orders, "durations": Notation()}
        self._zones = dict.fromkeys(known.zoned, True)
        self._zoned_times: dict[str, list[Any]] = {}
        self._percentages = dict.fromkeys(known.percentages)
        self._no_values: dict[str, Counter[str]] = defaultdict(Counter)
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)

    def figures(self, table: Table, kinds: Mapping[str, str | None]) -> dict[str, Figures]:
        """Columns as "numbers", "dates" or "durations", or with None as their cells suggest."""
        read = map_columns(lambda x: self._read(table.columns[x], kinds[x]), kinds, table.rows, 2)
        found = {name: parsed for name, parsed in zip(kinds, read, strict=True) if parsed}
        for name, parsed in found.items():
            choice = self._notations[parsed.kind]
            if parsed.shown is not None and (not parsed.are_labels or choice.given is not None):
                choice.shown[name] = parsed.shown
        return {name: self._settled(table.columns[name], parsed) for name, parsed in found.items()}

    def conventions(self) -> Conventions:
        (mark, other_marks), (order, other_orders) = self.marks.learned(), self.orders.learned()
        units = tuple(self._percentages), tuple(filter(self._zones.get, self._zones))
        clocks = tuple(
            (name, zone) for name, x in self._zoned_times.items() if (zone := zone_of(x))
        )
        ways = mark, order, other_marks, other_orders
        return Conventions(self.named.blanks, *ways, *units, clocks=clocks)

    def announce(self, source: object) -> None:
        """What has been assumed, counted over all the blocks."""
        opening = f"{source}: " if source else ""
        for name, words in self._no_values.items():
            cells = counted(words.total(), "cell")
            warn(f"{opening}{listed(words)} in {shown(name)} is read as blank ({cells}).")
        for remark, names in self._remarks.items():
            warn(f"{opening}{remark.format(listed(names))}.")

    def _read(self, column: Column, asked: str | None, way: Any = None) -> Figures | None:
        needs_unit = self._zones.get(column.name) or column.name in self._percentages
        plain = None if needs_unit else column.plain
        if (kind := asked or (plain.kind if plain else _suggested_kind(column))) not in KINDS:
            return None
        choice = self._notations[kind]
        way = choice.used.get(column.name, choice.given) if way is None else way
        if plain and plain.kind == kind and (way is None or plain.way in (None, way)):
            return plain
        texts = blanked(column.figures, (*BLANK_TOKENS, *self.blanks))
        parsed = PARSERS[kind](texts, way)
        is_odd = flags(texts.is_valid()) & ~parsed.fits
        parsed.no_values = is_odd & matches(texts, NO_VALUE) if is_odd.any() else is_odd
        parsed.words = words if (words := is_odd & ~parsed.no_values).any() else None
        parsed.are_labels = not asked and (parsed.are_labels or _are_labels(parsed, texts))
        return parsed

    def _settled(self, column: Column, found: Figures) -> Figures:
        """With a value for each row, once every column has shown what it can."""
        name, choice, sep = column.name, self._notations[found.kind], column.table.tail.separator
        is_open = choice.given is None and not found.are_labels
        advice = _ADVICE.get(found.kind if column.table.tail.path else "frame")
        if is_open and found.way is not None and found.shown is None and name not in choice.used:
            way = self._likelier(choice, name, found.way, sep)
            if way != found.way:  # A plain column was judged at a glance, so its text is read.
                column.plain = None
                found = self._read(column, found.kind) or found
            if way != found.way and found.way is not None and found.shown is None:
                found = self._read(column, found.kind, way) or found
                doubt = f"could {_DOUBTS[found.kind]}. {advice}"
                found.fault = f"{column.cell(found.doubtful)} {doubt}" if way is None else ""
        elif found.words is not None and found.shown not in (None, found.way):
            cause = "earlier rows are" if choice.given is None else "option says"
            found.fault = f"{column.cell(found.words)} is not written as the {cause}. {advice}"
        found.rows = found.values if found.fits is None else found.values.take(column.codes)
        if found.are_labels:
            return found
        if found.way is not None:
            choice.used.setdefault(name, found.way)
        if found.shown == sep == "," and is_open:
            found.remark = "commas in {} are read as decimal marks. For lists, use categorical"
        if found.remark:
            self._remarks[found.remark][name] = None
        if found.kind == "numbers":
            found.rows = self.named.without_numbers(found.rows)
            self._check_percentages(column, found)
        if found.kind == "dates":
            self._check_zones(column, found)
        if found.fits is not None and found.no_values.any():
            counts = np.bincount(column.codes)[found.no_values].tolist()
            for text, count in zip(column.texts.filter(found.no_values), counts, strict=True):
                self._no_values[name][text.as_py()] += count
        return found

    def _likelier(self, choice: Notation, name: str, mark: Any, separator: str) -> Any:
        """For dates like 01/02/2024, or numbers whose `mark` may set off thousands."""
        elsewhere, habit = choice.elsewhere(name), USUAL_MARKS.get(separator)
        remembered = choice.exceptions.get(name, choice.remembered)
        is_date = choice is self.orders
        if elsewhere is not None and (is_date or elsewhere == mark or habit != mark):
            if remembered not in (None, elsewhere):
                self._remarks["{} is read as other columns show, not as in training"][name] = None
            return elsewhere
        if is_date:
            return remembered
        if remembered and habit not in (None, remembered):
            remark = f"{remembered!r} is the decimal mark in {{}}, as in training"
            self._remarks[remark][name] = None
        return remembered or ("." if mark == "." and habit != "," and not elsewhere else None)

    def _check_percentages(self, column: Column, found: Figures) -> None:
        """Where all earlier ones were shares, 20 has lost its sign and is not 2,000%."""
        if found.fits is None or not (found.has_unit.any() or column.name in self._percentages):
            return
        is_large = found.fits & (abs(np.asarray(found.values, float)) > 1)
        if column.name in self._percentages and (is_bare := is_large & ~found.has_unit).any():
            cell = column.cell(is_bare)
            found.fault = f"{cell} has no % sign, unlike earlier rows. Add it, or write a share."
        elif not is_large.any():
            self._percentages[column.name] = None

    def _check_zones(self, column: Column, found: Figures) -> None:
        if found.fits is None:
            self._zones[column.name] = False
        elif found.fits.any():
            self._zoned_times.setdefault(column.name, found.zoned_times)
            usual = self._zones.setdefault(column.name, bool(found.has_unit[found.fits][0]))
            if (is_odd := found.fits & (found.has_unit != usual)).any():
                found.fault = (
                    f"{column.cell(is_odd)} has {'no' if usual else 'a'} time zone, "
                    "unlike the earlier times. Give all of them a zone, or none."
                )


def _are_labels(parsed: Figures, texts: Any) -> bool:
    """Many figures with a few words are still figures. A short list with a word is not."""
    if parsed.words is None or not (parsed.fits.any() or parsed.shown is not None):
        return not parsed.fits.any()
    words = texts.filter(parsed.words).unique()
    near = int(matches(words, _NEARLY_FIGURES).sum())
    figures = int(parsed.fits.sum()) + near
    few = min(_MOST_WORDS, max(_FEW_WORDS, figures // 5))
    return figures <= MANY or len(words) - near + bool(near) > few


def _suggested_kind(column: Column) -> str | None:
    some = column.table.text(column.name)[0] if column.is_varied else column.written
    some = trimmed(some[:: 1 + len(some) // _SAMPLE] if len(some) > _SAMPLE else some)
    texts = [text for text in some.to_pylist() if text and not text.isalpha()]
    counts = {kind: sum(map(bool, map(test, texts))) for kind, test in KINDS.items()}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    return "numbers" if sum(text[0].isdigit() for text in texts) > MANY else None  # with units
