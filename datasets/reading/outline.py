"""Where the table stands among a sheet's rows: its title, header, units and padding."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ..errors import FileError, counted, listed, shown, warn
from ..labels import Codebook
from ..layout import Layout
from ..strings import rows_among, text_bytes, trimmed
from .cells import Cells, joined
from .headers import Rows, heads_figures, is_header, lone_labels, may_be_names, remark_count

MOST_TITLE_ROWS = 20
SAMPLE_ROWS = 300
TITLE_HINT = "If a title stands above the header, skip it with skiprows."
LONE_HINT = "If the file has one column, give a sep that it does not hold, such as '|'."

_MOST_TITLE_CELLS = 5
_ENOUGH_ROWS, _LONG_ODDS = 8, 20  # for labels to show that a row is out of place
_HEADER_HINT = "Say which it is with header=True or False (--header or --no-header)."


def outlined(
    blocks: Iterator[Cells], layout: Layout, wanted: Codebook | None, aside: list[int] | None
) -> Iterator[Cells]:
    """The rows of data, under their columns' names. There is always a block, if only an empty one.

    Args:
        wanted: the names of a model's columns, if the rows are to be scored.
        aside: if given, every row is kept, and the lines of those that are not data go here.
    """
    top = next(blocks)
    while len(top) < SAMPLE_ROWS and (more := next(blocks, None)) is not None:
        top = joined(top, more)
    own, sample = list(top.columns), top.narrowed()[:SAMPLE_ROWS]
    rows = sample.rows()
    is_written = bool(top.declared)  # by write_table, which says what each column holds
    has_header, start = (True, 0) if is_written else _find_header(sample, rows, layout, wanted)
    header = top.rows(slice(start, start + 1))[0] if has_header else own
    first = start + has_header
    count = remark_count(rows[first:]) if has_header and not is_written else 0
    if remarks := top.lines[first : first + count].tolist():
        warn(
            f"{top.path}, line {listed(remarks)}: units or questions are not taken for data "
            f"({listed(list(filter(None, rows[first])), 3)}). If that is the header, use skiprows."
        )
    if aside is not None:
        aside += remarks
    body = top[first if aside is not None else first + count :]
    if layout.names is None:
        names = _header_names(header, int(top.lines[start]), body)
    elif len(given := Codebook(map(str, layout.names), "column", "names").labels) == len(own):
        names = dict(zip(own, given, strict=True))
    else:
        columns = counted(len(own), "column")
        raise FileError(f"{top.path} has {columns}, but names has {len(given)}.")
    written = {place: text for place, text in enumerate(header) if own[place] in names}
    as_written = written if layout.names is None else dict(enumerate(names.values()))
    named = (_named(block, names, as_written) for block in chain(iter([body]), blocks))
    may_repeat = has_header and (len(written) > 2 or heads_figures(rows[start:]))
    repeated = list(written.values()) if may_repeat else []
    return named if is_written else _without_padding(named, repeated, aside is not None)


def _find_header(
    top: Cells, rows: Rows, layout: Layout, wanted: Codebook | None
) -> tuple[bool, int]:
    """Whether there is a header, and the row at which the table starts."""
    if layout.header is False:
        return False, 0
    known = wanted if layout.names is None else Codebook(layout.names, "column")
    start, lines = _title_rows(top, rows, known), top.lines.tolist()
    if start:
        title = ", ".join(filter(None, rows[0]))
        warn(f"{top.path}: skipped the title above line {lines[start]}, {shown(title)}.")
    if layout.header is True:
        return True, start
    found = bool(start) or is_header(rows, known, default=layout.names is None)
    if doubt := _title_doubt(rows[start:], lines[start:], top.odd_lines, found is not False):
        above, below = (sum(x in (known or ()) for x in row) for row in rows[start : start + 2])
        if below > above:
            warn(f"{top.path}: skipped the title on line {lines[start]}.")
        elif above == below:
            message = (
                f"{top.path}, line {lines[start]} could be a title or the header, and line "
                f"{lines[start + 1]} the header or not. Skip a title with skiprows, or keep the "
                "first as the header with header=True (--header)."
            )
            if doubt == "grave":
                raise FileError(message)
            warn(message)
        return True, start + (below > above)
    if found is None:
        raise FileError(f"{top.path}, line {lines[0]} could hold names or values. {_HEADER_HINT}")
    if not found and layout.names is None:
        warn(
            f"{top.path}: line {lines[0]} holds values, so the columns are named 'column 1' "
            f"and so on. {_HEADER_HINT}"
        )
    return found, start


def _title_rows(top: Cells, rows: Rows, known: Codebook | None) -> int:
    """Comments, and rows that fill at most half of the columns, if a header follows them."""
    if not rows or (all(rows[0][1:]) and not top.odd_lines):
        return 0
    width = sum(map(any, zip(*rows, strict=True)))
    start, is_sure = 0, True
    for row, line in zip(rows[: MOST_TITLE_ROWS + 1], top.lines.tolist(), strict=False):
        kind, filled = top.odd_lines.get(line), sum(map(bool, row))
        is_unnamed = not row[0] and all(row[1:])  # pandas and R leave their first column so
        if kind not in ("comment", "hash") and (filled > width / 2 or is_unnamed):
            break
        # One line directly above two columns may as well name one that holds the separator.
        is_sure &= not (kind == "short" and width == 2 and top.lines[1:2].tolist() == [2])
        is_sure &= kind in ("comment", "short") or (filled < 2 and kind != "hash")
        start += 1
    else:
        return 0
    if start and any(text in (known or ()) for text in rows[start - 1][1:]):
        return start - 1
    return start if 0 < start < len(rows) - 1 and is_header(rows[start:], known, is_sure) else 0


def _title_doubt(rows: Rows, lines: list[int], odd_lines: dict[int, str], is_top: bool) -> str:
    """Commas can give a title as many cells as a header has, as in "Sales, 2024".

    The doubt is "grave", or "slight" if a real row could well stand out as the second line does.
    Labels raise it only if the first line `is_top`, and is not taken for values.
    """
    if len(rows) < 3 or not 1 < len(rows[0]) <= _MOST_TITLE_CELLS or rows[0] == rows[1]:
        return ""
    if not may_be_names(rest := rows[1:]):
        return ""
    first, second = map("".join, rows[:2])
    is_spaced = odd_lines.get(lines[0]) == "spaced" and lines[1] not in odd_lines
    if is_spaced or (lines[1] - lines[0] > 1 == lines[2] - lines[1] and "\n" not in first):
        return "grave"
    # Units stand above figures, and questions ask or say more than their columns' names do.
    is_plain_remark = heads_figures(rest) or "?" in second or len(second) >= len(first)
    if is_plain_remark and remark_count(rest) and not any(map(str.isdecimal, rows[0])):
        return ""
    lone = lone_labels(rest) if is_top else 0
    if heads_figures(rest, len(rows[2:15]) // 2) or (lone > 1 and len(rest) >= _ENOUGH_ROWS):
        return "grave"
    return "slight" if len(rest) ** lone >= _LONG_ODDS else ""


def _header_names(header: list[str], line: int, rows: Cells) -> dict[str, str]:
    """A repeated or missing name is made as pandas makes it. An empty column needs none."""
    names: dict[str, str] = {}
    taken, made = set(header), []
    is_short, is_lone = rows.odd_lines.get(line) == "short", not any(header[1:])
    for place, (own, name) in enumerate(zip(rows.columns, header, strict=True)):
        if not name and not rows.is_filled(own).any():
            continue
        if not name and names and (is_short or (is_lone and len(names) > 1)):
            hint = f"{TITLE_HINT} {LONE_HINT}" if len(names) == 1 else TITLE_HINT
            where = f"{rows.path}, line {line}"
            raise FileError(f"{where}: {own} has values but no name. Name it. {hint}")
        if not name or name in names:
            stem, number = name or f"Unnamed: {place if names else 0}", 0
            while (name := f"{stem}.{number}" if number else stem) in taken:
                number += 1
            taken.add(name)
            if names:  # Row names usually have none.
                made.append(name)
        names[name] = own
    if made:
        warn(f"{rows.path}: columns whose name is repeated or missing are called {listed(made)}.")
    return {own: name for name, own in names.items()}


def _named(block: Cells, names: dict[str, str], header: dict[int, str]) -> Cells:
    for own in block.columns.keys() - names.keys():
        if (filled := block.is_filled(own)).any():
            line = block.lines[filled.argmax()]
            raise FileError(f"{block.path}, line {line}: {own} has a value but no name. Add one.")
    return replace(block.renamed(names), header=header)


def _without_padding(blocks: Iterator[Cells], header: list[str], keep: bool) -> Iterator[Cells]:
    """Without the `header` that joined files each bring, or empty rows unless it is to `keep` them.

    In a lone column, an empty cell is a blank.
    """
    repeats, empty = list[int](), 0
    for block in blocks:
        rows: Any = np.arange(len(block) if header else 0)
        for own, name in zip(block.columns.values(), header, strict=False):
            if name and len(rows):
                own = own if len(rows) == len(block) else own.take(rows)
                may_hold = text_bytes(own).max(initial=0) >= max(name.encode())  # unlike numbers
                rows = rows[rows_among(trimmed(own), (name, f"\ufeff{name}")) if may_hold else []]
        is_data = np.full(len(block), len(block.columns) == 1)
        for name in block.columns:
            if (is_data := is_data | block.is_filled(name)).all():
                break
        repeats += block.lines[rows].tolist()
        empty += len(block) - int(np.count_nonzero(is_data))
        is_data |= keep
        is_data[rows] = False
        yield block[is_data]
    if repeats:
        warn(f"{block.path}: left out the header where it is repeated, on line {listed(repeats)}.")
    if empty:
        fate = "nothing is observed in" if keep else "left out"
        warn(f"{block.path}: {fate} {counted(empty, 'empty row')}.")
