"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FileError, counted, listed, shown
from ..files import PathLike, utf8_blocks
from ..layout import Layout
from . import cells
from .cells import Cells
from .numerals import Numerals, first_misfit
from .plain import plain_numbers
from .strings import blanked

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*+|['"]""")
_NOT_PLAIN = re.compile(r"""[\s{}%'"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z"},
}
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class _Attribute:
    kind: Any  # as in `Cells.declared`
    date_format: str = ""

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out."""
        return str(self.kind[0]) if isinstance(self.kind, tuple) else "0" * (self.kind == "numbers")


def arff_blocks(path: PathLike, layout: Layout) -> Iterator[Cells]:
    attributes: dict[str, _Attribute] = {}
    zeros: list[str] | None = None  # until the data begin
    texts: list[str] = []  # row after row
    lines, line, is_first = [], 0, True
    for text, share_read, is_last in utf8_blocks(path, layout.encoding, cells.BLOCK_BYTES):
        for record in text.decode().split("\n")[: None if is_last else -1]:
            line += 1
            try:
                if zeros is None:
                    zeros = _declare(attributes, _tokens(record))
                elif row := _row(record, zeros):
                    texts += row
                    lines.append(line)
            except ValueError as error:
                raise FileError(f"{path}, line {line}: {error}") from None
            if len(texts) > _BLOCK_CELLS:
                yield _block(path, attributes, texts, lines, share_read)
                texts, lines, is_first = [], [], False
    if zeros is None:
        raise FileError(f"{path} has no @data line, so it is not a whole ARFF file.")
    if texts or is_first:
        yield _block(path, attributes, texts, lines, 1.0)


def _tokens(record: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(record) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is never closed.")
    return tokens


def _text(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _declare(attributes: dict[str, _Attribute], tokens: list[str]) -> list[str] | None:
    """Takes in a line of the header. At its last, gives each attribute's zero."""
    keyword = tokens[0].lower() if tokens else ""
    if keyword == "@data" and attributes:
        return [attribute.zero for attribute in attributes.values()]
    if keyword == "@attribute" and len(tokens) > 2:
        if (name := _text(tokens[1])) in attributes:
            raise ValueError(f"two attributes are named {shown(name)}. Rename one.")
        attributes[name] = _attribute(name, tokens[2].lower(), tokens[3:])
    elif keyword not in ("", "@relation"):
        raise ValueError(
            f"expected @attribute with a name and a type, not {shown(' '.join(tokens))}."
        )
    return None


def _attribute(name: str, kind: str, rest: list[str]) -> _Attribute:
    if kind == "{":
        if len(rest) < 2 or rest[-1] != "}":
            raise ValueError(f"the values of {shown(name)} must close with }} on this line.")
        return _Attribute(tuple(dict.fromkeys(filter(None, map(_text, rest[:-1])))) or "text")
    if kind in ("numeric", "real", "integer", "string"):
        return _Attribute("text" if kind == "string" else "numbers")
    if kind != "date":
        raise ValueError(f"{shown(name)} is of type {kind}, which a flat table cannot hold.")

    def in_python(field: re.Match[str]) -> str:
        if field[1] is None and field[0] not in _JAVA_FIELDS:
            raise ValueError(
                f"the date format of {shown(name)} has {field[0]}, which is not known."
            )
        return _JAVA_FIELDS[field[0]] if field[1] is None else field[1]

    java = " ".join(map(_text, rest))
    return _Attribute("dates", re.sub(r"'([^']*)'|([A-Za-z])\2*", in_python, java) or "ISO8601")


def _row(record: str, zeros: list[str]) -> list[str]:
    """Nothing for a line without data. Only a bare ? is a blank."""
    if (
        not _NOT_PLAIN.search(record)
        and len(tokens := record.split(",")) == len(zeros)
        and all(tokens)
    ):
        return ["" if token == "?" else token for token in tokens] if "?" in record else tokens
    tokens = _tokens(record)
    if not tokens:
        return []
    if "{" in tokens[1:]:
        raise ValueError("the row has a weight in braces. Make the weights an attribute.")
    if tokens[0] != "{":
        if len(tokens) != len(zeros):
            raise ValueError(
                f"{counted(len(tokens), 'value')} for {len(zeros):,} attributes. "
                "Write a blank as ?, and put quotes around a value that holds a space."
            )
        return ["" if token == "?" else _text(token) for token in tokens]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row is written {position value, position value}.")
    row = zeros.copy()
    for position, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not position.isdecimal() or int(position) >= len(row):
            raise ValueError(f"{shown(position)} is not a position from 0 to {len(row) - 1}.")
        row[int(position)] = "" if token == "?" else _text(token)
    return row


def _block(
    path: PathLike,
    attributes: dict[str, _Attribute],
    texts: list[str],
    lines: list[int],
    share_read: float,
) -> Cells:
    columns = {
        name: pa.array(texts[place :: len(attributes)], pa.string())
        for place, name in enumerate(attributes)
    }
    declared = {name: attribute.kind for name, attribute in attributes.items()}
    block = partial(Cells.of, path, columns, np.array(lines, np.int64), declared, share_read)
    numeric = [name for name, kind in declared.items() if kind == "numbers"]
    plains = (
        plain_numbers(pa.concat_arrays([columns[name] for name in numeric]), len(numeric), ["NaN"])
        if numeric
        else []
    )
    vouched_for = set(compress(numeric, plains))
    for name, attribute in attributes.items():
        if name in vouched_for:
            continue
        own, row, wanted = columns[name], -1, ""
        if isinstance(attribute.kind, tuple):
            known = {"", *attribute.kind}
            stray = next((text for text in own.unique().to_pylist() if text not in known), None)
            row = -1 if stray is None else own.index(stray).as_py()
            wanted = f"one of {listed(attribute.kind)}"
        elif attribute.kind == "numbers" and not Numerals.of(figures := blanked(own, ["NaN"]), "."):
            row, wanted = first_misfit(figures, "."), "a number"
        elif attribute.kind == "dates":
            form = attribute.date_format
            dates = pd.to_datetime(own.to_pandas(), format=form, errors="coerce", utc="%z" in form)
            row = pc.index(pc.and_(pc.not_equal(own, ""), dates.isna().to_numpy()), True).as_py()
            wanted = "a date of its format"
            if row < 0:
                columns[name] = pa.array(dates.astype(str).where(dates.notna(), ""), pa.string())
        if row >= 0:
            raise FileError(f"{block().cell(name, row)} is not {wanted}, as its attribute says.")
    return block()
