"""Where the table stands among a sheet's rows: its title, header, padding and totals."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError, counted, listed, shown, warn
from ..labels import Codebook
from ..layout import Layout
from .cells import Cells, joined
from .headers import HEADER_HINT, SAMPLE_ROWS, are_names, heads_figures, is_header
from .strings import rows_among
from .totals import MOST_FOOTER_ROWS, without_totals

MOST_TITLE_ROWS = 20
_MOST_TITLE_CELLS = 5
TITLE_HINT = "If a title stands above the header, skip it with skiprows."
LONE_HINT = "If the file has one column, give a sep that it does not hold, such as '|'."


def outlined(blocks: Iterator[Cells], layout: Layout, wanted: Codebook | None) -> Iterator[Cells]:
    """The rows of data, under their columns' names. There is always a block, if only an empty one.

    Args:
        wanted: the names of a model's columns, if the rows are to be scored.
    """
    top = next(blocks)
    while len(top) < SAMPLE_ROWS and (more := next(blocks, None)) is not None:
        top = joined([top, more])
    has_header, start = _find_header(top[:SAMPLE_ROWS], layout, wanted)
    header, top = top[start : start + 1], top[start + has_header :]
    if layout.names is not None:
        names = _given_names(top, layout.names)
    else:
        names = _header_names(header, top) if has_header else {own: own for own in top.names}
    named: Iterator[Cells] = (_named(block, names) for block in chain([top], blocks))
    written = header.renamed(names).row(0) if has_header else []
    if len(written) > 2 or heads_figures(written, top):
        named = _without_repeats(named, written)
    return _without_padding(named, keep_inner=wanted is not None)


def _find_header(top: Cells, layout: Layout, wanted: Codebook | None) -> tuple[bool, int]:
    """Whether there is a header, and the row at which the table starts."""
    if layout.header is False:
        return False, 0
    start = _title_rows(top)
    # One line directly above two columns may as well be the name of one that holds the separator.
    may_be_lone = top.separator in (",", ";", "|") and len(top.names) == top.lines[start] == 2
    has_title = start and is_header(top[start:], wanted, default=not may_be_lone)
    start = start if has_title else 0
    if layout.header == "infer" and _is_wide_title(top[start:], wanted):
        has_title, start = True, start + 1
    if has_title:
        title = ", ".join(filter(None, top.row(0)))
        warn(f"{top.path}: skipped the title above line {top.lines[start]}, {shown(title)}.")
        return True, start
    if layout.header is True:
        return True, 0
    known = wanted if layout.names is None else Codebook(layout.names)
    found = is_header(top, known, default=layout.names is None)
    if found is None:
        raise FileError(
            f"{top.path}, line {top.lines[0]} could hold names or values. {HEADER_HINT}"
        )
    if not found and layout.names is None:
        warn(
            f"{top.path}: line {top.lines[0]} holds values, so the columns are named 'column 1' "
            f"and so on. {HEADER_HINT}"
        )
    return found, 0


def _title_rows(top: Cells) -> int:
    """Rows that fill few columns, above one that fills them all."""
    if not len(top) or all(top.row(0)[1:]):
        return 0
    filled = np.array(list(map(top[: 5 * MOST_TITLE_ROWS].is_filled, top.names)))
    filled = filled[filled.any(axis=1)]
    if len(filled) < 2:
        return 0
    is_full = filled[1:].all(axis=0)  # pandas and R leave their first column unnamed
    start = int(is_full.argmax())
    is_title = filled[:, :start].sum(axis=0) <= len(filled) / 2
    return start if start <= MOST_TITLE_ROWS and is_title.all() and start + 1 < len(top) else 0


def _is_wide_title(top: Cells, wanted: Codebook | None) -> bool:
    """Commas can give a title as many cells as the header below it has, as in "Sales, 2024"."""
    if len(top) < 3 or not 1 < len(top.names) <= _MOST_TITLE_CELLS:
        return False
    first, second, third = top.lines[:3].tolist()
    is_prose = first in top.prose_lines and second not in top.prose_lines
    stands_apart = second - first > 1 == third - second and "\n" not in "".join(top.row(0))
    is_set_off, names = is_prose or stands_apart, top.row(1)
    if names == top.row(0) or not (is_set_off or len(names) == 2):
        return False
    if wanted is not None:
        above, below = (sum(wanted.find(text) >= 0 for text in top.row(row)) for row in (0, 1))
        if above or below:
            return below > above and is_set_off
    if not are_names(names):
        return False
    has_figures = heads_figures(names, top[2:])
    is_odd = is_set_off or (has_figures and not are_names(top.row(0)))
    if not (is_odd and is_header(top[1:], None)):
        return False
    is_placed_so = (is_prose and stands_apart) or (is_set_off and has_figures)
    if is_placed_so and _reads_as_phrase(top.row(0)):
        return True
    warn(
        f"{top.path}: line {first} may be a title above the header. If it is, skip it with "
        "skiprows. If not, say header=True or False (--header or --no-header)."
    )
    return False


def _reads_as_phrase(row: list[str]) -> bool:
    """With a figure among its words, or a capital that the next cell lacks. Names are alike."""
    has_figure = any(word[0].isdigit() for word in " ".join(row).split())
    return has_figure or (row[0][:1].isupper() and row[1][:1].islower())


def _given_names(top: Cells, names: Iterable[str]) -> dict[str, str]:
    given = Codebook(map(str, names), "column", "names").labels
    if len(given) != len(top.names):
        raise FileError(
            f"{top.path} has {counted(len(top.names), 'column')}, but names has {len(given)}."
        )
    return dict(zip(top.names, given, strict=True))


def _header_names(header: Cells, rows: Cells) -> dict[str, str]:
    names: dict[str, str] = {}
    where = f"{header.path}, line {header.lines[0]}"
    for own, name in zip(header.names, header.row(0), strict=True):
        if not name and not rows.is_filled(own).any():
            continue  # a spreadsheet's padding
        if not name and names:
            hints = f"{TITLE_HINT} {LONE_HINT}" if len(names) == 1 else TITLE_HINT
            raise FileError(f"{where}: {own} has values but no name. Name it. {hints}")
        if (name := name or "Unnamed: 0") in names:
            raise FileError(
                f"{where}: two columns are named {shown(name)}. Rename one. {HEADER_HINT}"
            )
        names[name] = own
    return {own: name for name, own in names.items()}


def _named(block: Cells, names: dict[str, str]) -> Cells:
    for own in block.names.keys() - names.keys():
        if (filled := block.is_filled(own)).any():
            raise FileError(f"{block.cell(own, int(filled.argmax()))} is under no name. Add one.")
    return block.renamed(names)


def _without_repeats(blocks: Iterator[Cells], header: list[str]) -> Iterator[Cells]:
    """Files that were joined end to end each bring their header."""
    lines: list[int] = []
    for block in blocks:
        is_repeat = np.ones(len(block), bool)
        for own, name in zip(block.names, header, strict=True):
            is_same = np.zeros(len(block), bool) if name else ~block.is_filled(own)
            is_same[rows_among(block.column(own), (name, f"\ufeff{name}"))] = True
            if not (is_repeat := is_repeat & is_same).any():
                yield block
                break
        else:
            lines += block.lines[is_repeat].tolist()
            yield block[~is_repeat]
    if lines:
        warn(f"{block.path}: left out the header where it is repeated, on line {listed(lines)}.")


def _without_padding(blocks: Iterator[Cells], keep_inner: bool) -> Iterator[Cells]:
    """Rows of bare separators go, except among rows to be scored, whose answers must line up.

    Each block waits for the next, since only the last can end in padding or a total.
    """
    held, empty, is_whole = next(blocks), 0, True
    for block in chain(blocks, [None]):
        if block is not None and block.share_read == 1 and len(block) <= 2 * MOST_FOOTER_ROWS:
            held = joined([held, block])
            continue
        is_data = _is_data(held)
        if keep_inner:
            is_data = np.logical_or.accumulate(is_data[::-1])[::-1]
        rows = held if is_data.all() else held[is_data]
        if block is not None and keep_inner and not is_data.all():
            block = joined([held[~is_data], block])
        else:
            empty += len(held) - len(rows)
        if block is None:
            break
        if len(rows):
            yield rows
            is_whole = False
        held = block
    if len(kept := without_totals(rows, is_whole)) < len(rows):
        rows = kept[np.logical_or.accumulate(_is_data(kept)[::-1])[::-1]]
        empty += len(kept) - len(rows)
    if empty:
        warn(f"{held.path}: left out {counted(empty, 'empty row')}.")
    if is_whole or len(rows):
        yield rows


def _is_data(block: Cells) -> NDArray[np.bool_]:
    is_data = np.full(len(block), len(block.names) == 1)
    for name in block.names:
        if is_data.all():
            break
        is_data |= block.is_filled(name)
    return is_data
