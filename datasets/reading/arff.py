"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..decoding import utf8_blocks
from ..errors import FileError, counted, listed, shown, warn
from ..files import PathLike
from ..layout import Layout
from ..strings import text_array, with_byte
from . import cells
from .cells import OWN_POINT, Cells
from .java_dates import JavaDates
from .times import SHORT_YEARS

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*+|['"]""")
_NOT_PLAIN = re.compile(r"""[\s{}%'"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class _Attribute:
    kind: Any  # as in `Cells.declared`
    dates: JavaDates | None = None  # with none, they are in ISO order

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
        for record in text.decode().replace("\r\n", "\n").split("\n")[: None if is_last else -1]:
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
    if short := [
        name for name, own in attributes.items() if own.dates and own.dates.had_short_year
    ]:
        warn(f"{path}: {SHORT_YEARS.format(listed(short))}.")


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
    # A weight in braces may follow the type. No learner here takes one for a column.
    if rest[-3:-2] == ["{"] and rest[-1] == "}":
        rest = rest[:-3]
    if kind == "{":
        if len(rest) < 2 or rest[-1] != "}":
            raise ValueError(f"the values of {shown(name)} must close with }} on this line.")
        return _Attribute(tuple(dict.fromkeys(filter(None, map(_text, rest[:-1])))) or "text")
    if kind in ("numeric", "real", "integer", "string"):
        return _Attribute("text" if kind == "string" else "numbers")
    if kind != "date":
        raise ValueError(f"{shown(name)} is of type {kind}, which a flat table cannot hold.")
    return _Attribute("dates", JavaDates(" ".join(map(_text, rest))) if rest else None)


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
    columns = {}
    for place, (name, attribute) in enumerate(attributes.items()):
        own, stray = texts[place :: len(attributes)], None
        if isinstance(attribute.kind, tuple):
            stray = min(set(own) - {"", *attribute.kind}, key=own.index, default=None)
            wanted = f"one of {listed(attribute.kind)}"
        elif attribute.dates:
            dates = {text: text and attribute.dates.in_iso(text) for text in dict.fromkeys(own)}
            stray = next((text for text, date in dates.items() if date is None), None)
            wanted = "a date of its format"
            own = own if stray else list(map(str, map(dates.get, own)))
        if stray is not None:
            raise FileError(
                f"{path}, line {lines[own.index(stray)]}, column {shown(name)}: {shown(stray)} is "
                f"not {wanted}, as its attribute says."
            )
        column = text_array(own)
        columns[name] = with_byte(column, ".", OWN_POINT) if attribute.kind == "numbers" else column
    declared = {name: attribute.kind for name, attribute in attributes.items()}
    return Cells(
        path, columns, np.array(lines, np.int64), share_read, "", declared, {}, (*columns,)
    )
