"""A network under names that a format can hold. Every format's writer starts from one."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...datasets._base.errors import TooLarge, listed, shown
from .._jit.compiler import Floats
from ..bayes.cpt import MOST_PARENTS
from ..bayes.network import BayesNet
from ..bayes.regression_nodes import LinearGaussian
from . import limits
from .notes import Note, network_notes, note_text

_IN_WORDS = str.maketrans({"<": "lt_", ">": "gt_", "=": "eq_", "+": "_plus", "%": "_pct"})
_MINUS = re.compile(r"(?<![A-Za-z0-9])-(?=[0-9]|inf)")
_LONGEST_STAND_IN = 40
_NUMBERS_AT_A_TIME = 1 << 15


class Spelling(NamedTuple):
    """What a format, and the other programs that read it, accept as a name and as a state."""

    name: Callable[[str], object]
    state: Callable[[str], object]
    ignores_case: bool = False  # of names


class Outline:
    """Variables go by their numbers. `spelling` is None for a format that has only numbers."""

    def __init__(self, net: BayesNet, spelling: Spelling | None) -> None:
        self.model = model = net._model
        self.parents, self.labels = model.parents, model.names.labels
        self.variables = range(len(self.labels))
        self._starts = model.engine.net.value_start.tolist()
        self.remarks: list[str] = []
        self.reversed: set[int] = set()
        sizes = list(map(len, model.states))
        if limit := limits.excess(len(sizes), max(sizes), sum(sizes)):
            raise TooLarge(limit)
        self.shapes = [(*map(sizes.__getitem__, self.parents[v]), sizes[v]) for v in self.variables]
        self.names = list(map(str, self.variables))
        if spelling is not None:
            fold = str.casefold if spelling.ignores_case else str
            self.names = _spelt(self.labels, spelling.name, "v", fold)

        @cache  # Most variables share their states with others.
        def spelt(texts: tuple[str, ...]) -> tuple[str, ...]:
            if spelling is None:
                return tuple(map(str, range(len(texts))))
            return tuple(_spelt(texts, spelling.state, "s", str))

        self.states, self._note_states = [], []
        for v, book in enumerate(model.states):
            labels = () if model.is_continuous(v) else book.labels
            texts = spelt(tuple(map(str, labels)))
            pairs = () if texts == labels else zip(texts, labels, strict=True)
            self.states.append(list(texts))
            self._note_states.append({text: x for text, x in pairs if not _is_same(text, x)})

    def keep_noisy(self, kept: Collection[int] = ()) -> None:
        """Checks that the other noisy nodes can be full tables. Those kept run highest first."""
        self.reversed = set(kept)
        for v in kept:
            self.states[v].reverse()
        expanded = [v for v in self.model.noisy if v not in self.reversed]
        entries = sum(map(self.entries, self.variables))
        self._require_room_for_regressions(entries)
        if expanded:
            largest = max(expanded, key=self.entries)
            if entries > limits.MOST_ENTRIES or any(
                len(self.parents[v]) > MOST_PARENTS for v in expanded
            ):
                raise TooLarge(
                    f"as a full table, the noisy node {shown(self.labels[largest])} takes the "
                    f"network past the limit of {limits.MOST_ENTRIES:,} entries or {MOST_PARENTS} "
                    "parents. Write .json or .xdsl, which keep such nodes."
                )
            self.remarks.append(
                f"the noisy nodes {listed([self.labels[v] for v in expanded])} are written as "
                "full tables, which give the same answers. A .json file keeps them as they are."
            )
        limits.require_few_entries(entries)

    def _require_room_for_regressions(self, entries: int) -> None:
        """A format has one for each setting of the discrete parents, and no additive effects."""
        discrete = {v: len(self._discrete_parents(v)) for v in self.model.continuous}
        expanded = [v for v, count in discrete.items() if count > len(self._gaussian(v).by)]
        if not expanded:
            return
        largest = max(expanded, key=self.entries)
        if entries > limits.MOST_ENTRIES or max(discrete.values()) > MOST_PARENTS:
            raise TooLarge(
                f"with a regression for each setting of its discrete parents, "
                f"{shown(self.labels[largest])} takes the network past the limit of "
                f"{limits.MOST_ENTRIES:,} entries or {MOST_PARENTS} parents. Write .json."
            )
        self.remarks.append(
            f"the additive effects on {listed([self.labels[v] for v in expanded])} are written as "
            "a regression for each setting of the parents, which gives the same answers. "
            "A .json file keeps them as they are."
        )

    def _discrete_parents(self, v: int) -> list[int]:
        return [parent for parent in self.parents[v] if not self.model.is_continuous(parent)]

    def _gaussian(self, v: int) -> LinearGaussian:
        return cast(LinearGaussian, self.model.regressions[v])

    def regressions(self, v: int) -> Floats:
        """With an axis for each discrete parent, and then the intercept, the sd and the slopes."""
        node, discrete = self._gaussian(v), self._discrete_parents(v)
        terms = dict(zip(self.parents[v][len(node.by) :], node.coefficients.values(), strict=True))
        additive = discrete[len(node.by) :]
        slopes = [values for parent, values in terms.items() if parent not in additive]
        own = np.stack([node.intercept, node.sd, *slopes], axis=-1)
        table = np.empty([*(len(self.states[parent]) for parent in discrete), own.shape[-1]])
        table[...] = own.reshape(*own.shape[:-1], *[1] * len(additive), -1)
        table[..., 0] += sum(np.ix_(*map(terms.__getitem__, additive)))
        return table

    def entries(self, v: int) -> int:
        shape = self.shapes[v]
        if self.model.is_continuous(v):
            return math.prod(shape) * (2 + sum(map(self.model.is_continuous, self.parents[v])))
        if v in self.reversed:
            return limits.noisy_entries(shape[-1], sum(shape[:-1]))
        return math.prod(shape)

    @cached_property
    def parents_first(self) -> list[int]:
        return [v for v in self.model.engine.net.order.tolist() if v < len(self.names)]

    @cached_property
    def positions(self) -> list[tuple[int, int]]:
        """A row for each generation, so that an editor does not pile the nodes on one spot."""
        depths, taken = [0] * len(self.names), Counter[int]()
        positions = [(0, 0)] * len(self.names)
        for v in self.parents_first:
            depth = depths[v] = 1 + max([-1, *map(depths.__getitem__, self.parents[v])])
            positions[v] = 40 + 120 * taken[depth], 40 + 90 * depth
            taken[depth] += 1
        return positions

    def parent_names(self, v: int) -> list[str]:
        return [self.names[parent] for parent in self.parents[v]]

    def tables(
        self, order: Sequence[int] | None = None, separator: str = " "
    ) -> Iterator[tuple[int, Iterator[str]]]:
        """Each variable's rows as text, the last parent changing fastest. Use them up in turn."""
        order = self.variables if order is None else order
        rows = rows_text(map(self._table, order), separator)
        return ((v, islice(rows, math.prod(self.shapes[v][:-1]))) for v in order)

    def _table(self, v: int) -> Floats:
        if v in self.model.noisy:
            table = self.model.table(v)
        else:  # A slice is several times as quick as the table in its shape.
            table = self.model.engine.net.values[self._starts[v] : self._starts[v + 1]]
        if self.reversed and not self.reversed.isdisjoint(self.parents[v]):
            axes = (i for i, parent in enumerate(self.parents[v]) if parent in self.reversed)
            table = np.flip(table.reshape(self.shapes[v]), tuple(axes))
        return table.reshape(-1, self.shapes[v][-1])

    def notes(self, opening: str, closing: str = "", *, keep_order: bool = False) -> Iterator[str]:
        """Comment lines for the labels that differ. With one for each, they keep the order too."""
        for text in network_notes(self.model):
            yield f"{opening} {text}{closing}\n"
        for v, name in enumerate(self.names):
            label, states = self.labels[v], self._note_states[v]
            summary = self.model.states[v].summary
            if keep_order or states or summary or v in self.reversed or not _is_same(name, label):
                note = Note(label, states, v in self.reversed, summary)
                line = f"{opening} {note_text(name, note)}{closing}\n"
                if closing and len(line) > limits.MOST_TAG_BYTES:
                    limit = limits.past_limit(limits.MOST_TAG_BYTES, "bytes in a tag or comment")
                    raise TooLarge(f"with the labels of {shown(note.name)}, {limit}")
                yield line


def rows_text(tables: Iterable[Floats], separator: str = " ") -> Iterator[str]:
    """Each number has the fewest digits that give it back exactly."""

    def spelt(pieces: list[Floats]) -> Any:
        pool = pa.system_memory_pool()  # Arrow's own reserves more than a memory cap may allow.
        numbers = pa.array(np.concatenate(pieces, axis=None) + 0.0)  # not -0.0
        lengths, widths = zip(*(piece.shape for piece in pieces), strict=True)
        ends = np.repeat([0, *widths], [1, *lengths]).cumsum(dtype=np.int32)
        rows = pa.ListArray.from_arrays(ends, pc.cast(numbers, pa.string(), memory_pool=pool))
        gap = pa.scalar(separator, pa.string(), memory_pool=pool)
        return pc.binary_join(rows, gap, memory_pool=pool).to_pylist()

    return chain.from_iterable(map(spelt, _batches(tables)))


def _batches(tables: Iterable[Floats]) -> Iterator[list[Floats]]:
    """Small tables go together, and large ones in parts."""
    batch, size = [], 0
    for table in tables:
        step = _NUMBERS_AT_A_TIME // table.shape[1] + 1
        for start in range(0, len(table), step):
            batch.append(table[start : start + step])
            if (size := size + batch[-1].size) >= _NUMBERS_AT_A_TIME:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _is_same(text: str, label: Any) -> bool:
    return isinstance(label, str) and label == text


def _spelt(
    labels: Sequence[Any],
    is_valid: Callable[[str], object],
    prefix: str,
    fold: Callable[[str], str],
) -> list[str]:
    """A distinct, valid text for each label: the same if possible, or else one that recalls it."""
    texts, taken, awkward = list(map(str, labels)), set(), []
    for place, text in enumerate(texts):
        if len(text) <= limits.MOST_NAME_LENGTH and is_valid(text) and fold(text) not in taken:
            taken.add(fold(text))
        else:
            awkward.append(place)
    number = 0
    for place in awkward:
        stem = _stand_in(texts[place])
        choices = (stem, f"{prefix}_{stem}") if stem else ()
        text = next((x for x in choices if x[0].isalpha() and is_valid(x)), "")
        stem = text or prefix
        while not text or fold(text) in taken:
            number += 1
            text = f"{stem}_{number}"
        taken.add(fold(text))
        texts[place] = text
    return texts


def _stand_in(text: str) -> str:
    """
    >>> _stand_in("Größe >= -1.5"), _stand_in("(1.5, 2.0]")
    ('Grosse_gt_eq_minus_1_5', '1_5_2_0')
    """
    text = _MINUS.sub("minus_", text[:200]).translate(_IN_WORDS).replace("ß", "ss")
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", plain))[:_LONGEST_STAND_IN]
