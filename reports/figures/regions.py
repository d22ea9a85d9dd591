"""What a fitted model predicts across two of its columns."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from ...datasets._base.errors import InputError, TooLarge, counted, listed, shown
from ...datasets.frames import as_pandas, converted
from ...datasets.kinds import as_numbers, is_numeric, unit_of
from ...datasets.labels import Codebook, column_named, one_or_many
from ...learning._base.checking import unchecked
from ...learning._base.inputs import as_target
from ...learning.calibration.wrapper import unwrapped
from ...reasoning._jit.compiler import Floats
from .canvas import Drawing
from .plots import footnote, legend_beside
from .style import LINES, label, labels

_STEPS, _MOST_POINTS, _MOST_CATEGORIES, _MOST_CLASSES = 200, 1000, 30, 30
_MOST_CELLS = 5_000_000
_MARKERS = "os^D"


@dataclass(frozen=True)
class _Axis:
    name: Any
    grid: Any  # values of the column's kind
    edges: Floats  # of the grid's cells, on the plot
    places: Floats  # of the rows, on the plot
    categories: tuple[Any, ...] = ()
    are_dates: bool = False


def regions(model: Any, X: Any, y: Any = None, *, columns: Any = None) -> Drawing:
    frame, random = pd.DataFrame(as_pandas(X)), np.random.default_rng(0)
    if isinstance(y, str):
        y = column_named(frame, y)
        frame = frame.drop(columns=[y.name])
    target = None if y is None else as_target(frame, converted(y))
    wanted = frame.columns if columns is None else one_or_many(columns)
    names = list(dict.fromkeys(column_named(frame, name).name for name in wanted))
    if len(names) != 2:
        raise InputError(
            f"Decision regions need two columns, not {len(names):,}. Give columns=[a, b] from "
            f"{listed(frame.columns)}."
        )
    steps = int(np.clip(np.sqrt(_MOST_CELLS / frame.shape[1]), 30, _STEPS))
    across, up = (_axis(frame[name], steps, random) for name in names)
    j, i = np.indices((len(up.grid), len(across.grid))).reshape(2, -1)
    grid = pd.DataFrame(
        {
            name: across.grid.take(i)
            if name == across.name
            else up.grid.take(j)
            if name == up.name
            else _typical(column).take(0 * i)
            for name, column in frame.items()
        }
    )
    is_array = isinstance(X, np.ndarray) and X.ndim == 2
    with unchecked():
        predicted = np.asarray(model.predict(grid.to_numpy() if is_array else grid)).ravel()
    rows = np.sort(random.permutation(len(frame))[:_MOST_POINTS])
    notes = [f"{_MOST_POINTS:,} of {len(frame):,} rows"] if len(rows) < len(frame) else []
    if others := frame.shape[1] - 2:
        notes.append(f"{counted(others, 'other column')} held at the median or commonest value")
    name = getattr(model, "_target", None) if target is None else target.name
    actual = None if target is None else target.iloc[rows]
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        colour = partial(_shade_numbers, predicted, actual)
    else:
        classes = Codebook([]).learn(pd.Series(getattr(model, "classes_", predicted)))[0]
        classes = classes if actual is None else classes.learn(actual)[0]
        if len(classes) > _MOST_CLASSES:
            raise TooLarge(f"Regions show at most {_MOST_CLASSES} classes, not {len(classes):,}.")
        colour = partial(_shade_classes, classes, predicted, actual)

    def paint(axes: Any) -> None:
        colour(axes, across, up, rows, "" if name is None else labels([name], 56)[0])
        axes.grid(False)
        axes.set(
            xlim=across.edges[[0, -1]],
            ylim=up.edges[[0, -1]],
            title=type(unwrapped(model)).__name__,
        )
        for column, axis in ((across, axes.xaxis), (up, axes.yaxis)):
            axis.set_label_text(
                labels([f"column {column.name}" if is_array else column.name], 56)[0]
            )
            if column.categories:
                axis.set_ticks(range(len(column.categories)), labels(column.categories, 16))
            elif column.are_dates:
                axis.axis_date()
        if across.are_dates or len(across.categories) > 4:
            axes.tick_params("x", labelrotation=90 if across.categories else 30)
        footnote(axes, "; ".join(notes))

    return Drawing.of_plot(paint, (6, 4.4))


def _axis(column: pd.Series, steps: int, random: np.random.Generator) -> _Axis:
    if column.isna().all():
        raise InputError(f"Column {shown(column.name)} is blank throughout. Choose another.")
    if not is_numeric(column):
        book, codes = Codebook([]).learn(column)
        if len(book) > _MOST_CATEGORIES:
            raise TooLarge(
                f"Column {shown(column.name)} has {len(book):,} categories, and an axis holds "
                f"{_MOST_CATEGORIES}. Choose another."
            )
        firsts = np.unique(codes, return_index=True)[1][-len(book) :]
        places = np.where(codes < 0, np.nan, codes + random.uniform(-0.3, 0.3, len(codes)))
        edges: Any = np.arange(len(book) + 1) - 0.5
        return _Axis(column.name, column.array.take(firsts), edges, places, book.labels)
    numbers, unit = as_numbers(column), unit_of(column)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    margin = 0.05 * (high - low) or 0.5
    edges = np.linspace(low - margin, high + margin, steps + 1)
    grid: Any = (edges[1:] + edges[:-1]) / 2
    if unit == "dates":  # Matplotlib counts days.
        dates = pd.to_datetime(grid.round(), unit="s")
        return _Axis(column.name, dates, edges / 86_400, numbers / 86_400, are_dates=True)
    return _Axis(
        column.name, pd.to_timedelta(grid, "s") if unit == "durations" else grid, edges, numbers
    )


def _typical(column: pd.Series) -> Any:
    """The median or commonest cell, as an array of one."""
    known = column.dropna()
    if not len(known):
        return column.array[:1]
    return (
        known.sort_values().iloc[[len(known) // 2]] if is_numeric(known) else known.mode()
    ).array


def _shade(axes: Any, across: _Axis, up: _Axis, values: Any, **look: Any) -> Any:
    cells = values.reshape(len(up.grid), len(across.grid), *values.shape[1:])
    extent = [*across.edges[[0, -1]], *up.edges[[0, -1]]]
    return axes.imshow(
        cells, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **look
    )


def _shade_classes(
    classes: Codebook,
    predicted: Any,
    actual: Any,
    axes: Any,
    across: _Axis,
    up: _Axis,
    rows: Any,
    title: str,
) -> None:
    import seaborn as sns

    colours = np.array(sns.color_palette(LINES if len(classes) <= 8 else "husl", len(classes)))
    _shade(axes, across, up, 0.75 + 0.25 * colours[classes.encode(pd.Series(predicted))])
    codes = np.full(len(rows), -1) if actual is None else classes.encode(actual)
    marks = [
        axes.scatter(
            *(axis.places[rows[codes == code]] for axis in (across, up)),
            s=20,
            color=colour,
            marker=_MARKERS[code % len(_MARKERS)],
            edgecolors="white",
            linewidths=0.4,
        )
        for code, colour in enumerate(colours)
    ]
    legend_beside(axes, marks, classes.labels, title=label(title, 20))


def _shade_numbers(
    predicted: Any, actual: Any, axes: Any, across: _Axis, up: _Axis, rows: Any, title: str
) -> None:
    known = predicted if actual is None else as_numbers(actual)
    look = {"cmap": "viridis", "vmin": np.nanmin(known), "vmax": np.nanmax(known)}
    axes.figure.colorbar(_shade(axes, across, up, predicted, **look), label=title)
    if actual is not None:
        places = across.places[rows], up.places[rows]
        axes.scatter(*places, s=20, c=known, edgecolors="white", linewidths=0.5, **look)
