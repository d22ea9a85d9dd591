"""Text in a frame's column, read by the rules for a file's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ._base.errors import shown, warn
from .conventions import Conventions, States
from .labels import FILE_LINE, UNKNOWN, Codebook, Codes, factorize

_SAMPLE, _LEAST_FIGURES = 100, 10
_GLANCE = 8
_HAS_YEAR = re.compile(r"\d{4}[-./]\d\d?[-./]\d|\d[-./]\d\d?[-./]\d\d|[ -](19|20)\d\d\b")


def may_hold_numbers(column: pd.Series, labels: Sequence[Any] | None = None) -> bool:
    """Whether a column of text has enough digits to repay `numbers_in_text`."""
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    labels = factorize(column)[1] if labels is None else labels
    some = labels[:: 1 + len(labels) // _SAMPLE] if len(labels) >= _LEAST_FIGURES else ()
    figures = sum(any(map(str.isdigit, str(label).strip()[:4])) for label in some)
    return figures >= _LEAST_FIGURES and any(isinstance(label, str) for label in labels)


def numbers_in_text(column: pd.Series, labels: Sequence[Any] | None = None) -> pd.Series | None:
    """A column of text as numbers or durations, if it spells many. `labels` are its values."""
    if not may_hold_numbers(column, labels):
        return None
    if all(isinstance(label, str) and label.isdecimal() for label in factorize(column)[1]):
        return None  # Whole numbers alone are made text on purpose, as codes.
    from .io.figures import MANY

    found = _inference(column)
    figures = found.figures.get(name := str(column.name))
    if not figures or figures.kind == "dates" or figures.are_labels:
        return None
    if pd.Series(figures.values).nunique() <= MANY or (values := found.values(name)) is None:
        return None
    warn(
        f"Column {shown(column.name)} holds {figures.kind} as text, and is read as {figures.kind}. "
        "Name it in categorical if they are codes."
    )
    found.parser.announce("")
    return pd.Series(values, column.index, name=column.name, copy=False)


def dates_in_text(column: pd.Series) -> tuple[pd.Series, Conventions] | None:
    """A column of text as the dates that it spells, with their order and zone.

    They stay text if nothing shows whether the day comes first.
    """
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if not (some := _glance(column.array) or _glance(column.dropna().array)):
        return None
    if 2 * sum(bool(_HAS_YEAR.search(text[:24])) for text in some) < len(some):
        return None
    found = _inference(column)
    figures = found.figures.get(name := str(column.name))
    if not figures or figures.kind != "dates" or figures.are_labels:
        return None
    if figures.way is not None and figures.shown is None:
        return None
    dates = pd.Series(found.values(name), column.index, name=column.name, copy=False)
    found.parser.announce("")
    order = () if figures.way is None else ((name, figures.way),)
    return dates, Conventions(other_order=order, clocks=found.parser.conventions().clocks)


def _glance(cells: Any) -> list[str]:
    some = np.asarray(cells[:: 1 + len(cells) // _GLANCE], object).tolist()
    return [cell for cell in some if isinstance(cell, str) and cell]


def with_decimal_mark(conventions: Conventions, numeric: Iterable[pd.Series]) -> Conventions:
    """With the mark of any of a model's numeric columns that were text, if its file gave none."""
    for column in numeric:
        if not conventions.decimal and may_hold_numbers(column):
            conventions = replace(
                conventions, decimal=_inference(column).parser.conventions().decimal
            )
    return conventions


def state_codes(column: pd.Series, states: Codebook, conventions: Conventions) -> Codes:
    """A code for each cell, with BLANK and UNKNOWN among them. Text may spell a numeric state."""
    return read_states(column, states, conventions)[1]


def read_states(
    column: pd.Series, states: Codebook, conventions: Conventions
) -> tuple[pd.Series, Codes]:
    """The column as it was understood, and its `state_codes`."""
    codes = states.encode(column := conventions.blanked(column, states.labels))
    if column.dtype.kind not in "OU" or not states or isinstance(states.labels[0], str | bool):
        return column, codes
    is_read = column.index.name == FILE_LINE or (
        conventions.decimal != "," and codes.min(initial=0) != UNKNOWN
    )
    if is_read or not any(isinstance(label, str) for label in factorize(column)[1]):
        return column, codes
    column = read_for_model(column, states.labels, conventions)
    return column, states.encode(column)


def learned_codes(
    column: pd.Series, states: Codebook, conventions: Conventions
) -> tuple[Codebook, Codes]:
    """The states with the column's new labels added, and the column's codes."""
    if not states:
        return states.learn(conventions.blanked(column))
    if (unknown := (codes := state_codes(column, states, conventions)) == UNKNOWN).any():
        states, codes[unknown] = states.learn(column[unknown])
    return states, codes


def read_for_model(column: pd.Series, states: Any, conventions: Conventions) -> pd.Series:
    """The column as a model reads the same cells in a file.

    `states` are those of the model's variable, or "numbers", "dates" or "durations".
    """
    from .io.values.model_columns import ModelColumns

    model = ModelColumns(States({str(column.name): states}, conventions), Conventions())
    (values,) = model.values(_cells(column)).values()
    model.parser.announce("")
    return pd.Series(values, column.index, name=column.name, copy=False)


def _inference(column: pd.Series) -> Any:
    from .io.values.type_inference import TypeInference  # Arrow's kernels are slow to import.

    return TypeInference([_cells(column)].copy, Conventions(), lambda _: False)


def _cells(column: pd.Series) -> Any:
    from .io.cells import TYPED_POINT, Cells
    from .io.strings import text_array

    positions, labels = factorize(column)
    texts = [x if isinstance(x, str) else str(x).replace(".", TYPED_POINT) for x in labels]
    written = text_array([*texts, ""]).take(np.where(positions < 0, len(texts), positions))
    return Cells("", {str(column.name): written}, column.index)
