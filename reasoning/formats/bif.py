"""The Bayesian Interchange Format, as bnlearn, JavaBayes, pgmpy and aGrUM write it."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from ...datasets.errors import FileError, InputError, counted, shown
from ...datasets.labels import Codebook
from ..bayes.cpt import CPT, MOST_PARENTS, BadRow
from ..bayes.network import BayesNet
from .scanner import Scanner

MOST_ENTRIES = 50_000_000

_COMMENT = re.compile(r'"[^"\n]*+"|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_WORD = re.compile(r'"([^"]*+)"|([^\s,|"]++)')
_NETWORK = re.compile(r'\s*+network\b(?:"[^"]*+"|[^{}"])*+\{')
_VARIABLE = re.compile(r'\s*+variable\b\s*+(?:"([^"]*+)"\s*+|([^{}"\n]++)\s*+)\{')
_TYPE = re.compile(
    r'\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{((?:"[^"]*+"|[^}"]++)*+)\}\s*+;?'
)
_LABELS = r'\(((?:"[^"]*+"|[^)"]++)*+)\)'
_PROBABILITY = re.compile(rf"\s*+probability\s*+{_LABELS}\s*+\{{")
_ROW = re.compile(rf"\s*+(?:{_LABELS}|(table|default)\b)([^;(){{}}]*+);")
_PROPERTY = re.compile(r'\s*+property\b((?:"[^"]*+"|\{[^{}\n]*+\}|[^;\n}])*+);?')
_CLOSE = re.compile(r"\s*+\};?")
_END = re.compile(r"\s*+\Z")


@dataclass
class _Block:
    """A `probability` block, before the states that it refers to are known."""

    position: int
    parents: list[str]
    rows: list[re.Match[str]] = field(default_factory=list)


def parse_bif(text: str, source: str) -> BayesNet:
    text = _COMMENT.sub(_without_comment, text.replace("\r\n", "\n").replace("\r", "\n"))
    return _Reader(text, source).network()


def _without_comment(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")


def _words(text: str, count: int) -> list[str]:
    """Names in a list. Commas are optional, unless bare names hold spaces."""
    if '"' in text:
        return [quoted or bare for quoted, bare in _WORD.findall(text)]
    words = text.replace(",", " ").split()
    return words if len(words) <= count else [word.strip() for word in text.split(",")]


class _Reader(Scanner):
    def __init__(self, text: str, source: str) -> None:
        super().__init__(text, source)
        self.states: dict[str, Codebook] = {}
        self.declared_at: dict[str, int] = {}
        self.blocks: dict[str, _Block] = {}
        self.entries = 0

    def network(self) -> BayesNet:
        if self.accept(_NETWORK):
            self._properties()
            self.expect(_CLOSE, "'}'")
        while not (self.states and self.accept(_END)):
            if variable := self.accept(_VARIABLE):
                self._variable((variable[1] or variable[2] or "").strip())
            else:
                self._probability(self.expect(_PROBABILITY, "a variable or probability block")[1])
        for name, block in self.blocks.items():
            for member in (name, *block.parents):
                if member not in self.states:
                    message = f"{shown(member)} has no variable block. Declare it."
                    raise self.error(message, block.position)
        cpts = [self._cpt(name) for name in self.states]
        try:
            return BayesNet(cpts)
        except BadRow as error:
            raise self.error(str(error), self._row_position(error)) from None
        except InputError as error:
            raise FileError(f"{self.source}: {error}") from None

    def _properties(self) -> list[str]:
        found = []
        while match := self.accept(_PROPERTY):
            found.append(match[1].strip())
        return found

    def _variable(self, name: str) -> None:
        if name in self.states:
            raise self.error(f"the variable {shown(name)} is declared twice. Keep one.")
        self.declared_at[name] = self.position
        self._properties()
        count, text = self.expect(_TYPE, "'type discrete [ n ] { states }'").groups()
        states = _words(text, int(count))
        if len(states) != int(count) or not states or not all(map(str.strip, states)):
            raise self.error(
                f"{shown(name)} declares {counted(int(count), 'state')} but lists "
                f"{shown(text.strip())}. Make them agree."
            )
        try:
            self.states[name] = Codebook(states, "state", shown(name))
        except InputError as error:
            raise self.error(str(error)) from None
        self._properties()
        self.expect(_CLOSE, "'}'")

    def _probability(self, header: str) -> None:
        family = [quoted or bare for quoted, bare in _WORD.findall(header)]
        spaced = [word.strip() for word in re.split("[|,]", header)]
        name, *parents = spaced if all(word in self.states for word in spaced) else family or [""]
        if name in self.blocks:
            raise self.error(f"{shown(name)} has two probability blocks. Keep one.")
        block = self.blocks[name] = _Block(self.position, parents)
        while True:
            while row := self.accept(_ROW):
                block.rows.append(row)
            properties = self._properties()
            if any(text.split()[:1] == ["function"] for text in properties):
                raise self.error(
                    f"{shown(name)} has the property 'function', under which only some rows are "
                    "given. Export the network with full tables."
                )
            if not properties:
                break
        self.expect(_CLOSE, "a row of numbers ending in ';', or '}'")

    def _cpt(self, name: str) -> CPT:
        if name not in self.blocks:
            message = f"{shown(name)} has no probability block. Add one."
            raise self.error(message, self.declared_at[name])
        block, width = self.blocks[name], len(self.states[name])
        shape = [len(self.states[parent]) for parent in block.parents]
        settings = math.prod(shape)
        self.entries += settings * width
        if self.entries > MOST_ENTRIES or len(shape) > MOST_PARENTS:
            raise self.error(
                f"with {shown(name)}, the network is past the limit of {MOST_ENTRIES:,} table "
                f"entries or {MOST_PARENTS} parents.",
                block.position,
            )
        labelled = self._labelled_rows(name)
        table = np.empty((settings, width))
        # `table` applies first, then `default`, then labelled rows, whatever their order.
        whole = sorted((row for row in block.rows if row[2]), key=lambda row: row[2] == "default")
        if len({row[2] for row in whole}) < len(whole):
            raise self.error(
                f"{shown(name)} repeats 'table' or 'default'. Keep one.", block.position
            )
        for row in whole:
            count = table.size if row[2] == "table" else width
            table[:] = np.reshape(self._numbers(name, row, count), (width, -1)).T
        if labelled:
            table[list(labelled)] = [self._numbers(name, row, width) for row in labelled.values()]
        if not whole and len(labelled) < settings:
            at = np.unravel_index(next(i for i in range(settings) if i not in labelled), shape)
            setting = (
                self.states[p].labels[code] for p, code in zip(block.parents, at, strict=True)
            )
            message = f"the row ({', '.join(setting)}) of {shown(name)} is missing. Add it."
            raise self.error(message, block.position)
        try:
            return CPT(name, self.states[name].labels, table.reshape(*shape, width), block.parents)
        except InputError as error:
            raise self.error(str(error), block.position) from None

    def _labelled_rows(self, name: str) -> dict[int, re.Match[str]]:
        """The rows that name their parents' states, by their place in the table."""
        block = self.blocks[name]
        parents = [(self.states[parent].code, len(self.states[parent])) for parent in block.parents]
        rows: dict[int, re.Match[str]] = {}
        for row in block.rows:
            if row[2]:
                continue
            labels, place = _words(row[1], len(parents)), 0
            if len(labels) != len(parents):
                message = f"a row of {shown(name)} must name one state for each of {block.parents}."
                raise self.error(message, row.start(3))
            try:
                for (code, size), label in zip(parents, labels, strict=True):
                    place = place * size + code(label)
            except InputError as error:
                raise self.error(str(error), row.start(3)) from None
            if place in rows:
                message = f"the row ({row[1]}) of {shown(name)} is given twice. Keep one."
                raise self.error(message, row.start(3))
            rows[place] = row
        return rows

    def _numbers(self, name: str, row: re.Match[str], count: int) -> list[float]:
        words = row[3].replace(",", " ").split()
        try:
            numbers = list(map(float, words))
        except ValueError:
            message = f"{shown(row[3].strip())} is not a list of numbers. Is a ';' missing?"
            raise self.error(message, row.start(3)) from None
        if len(numbers) != count:
            message = f"{shown(name)} needs {counted(count, 'number')} here, not {len(numbers)}."
            raise self.error(message, row.start(3))
        return numbers

    def _row_position(self, error: BadRow) -> int:
        name = str(error.variable)
        row = self._labelled_rows(name).get(error.place)
        return row.start(3) if row else self.blocks[name].position
