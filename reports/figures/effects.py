"""Partial dependence, in a small panel for each column."""

from typing import Any

import numpy as np
import pandas as pd

from ...learning import Effects
from .canvas import Drawing
from .graphviz_labels import new_graph
from .style import ACCENT, LINES, MUTED, label, labels


def partial_dependence(found: Effects) -> Drawing:
    """Every panel has the same scale, so that the effects' sizes can be compared."""
    curves = list(found.curves.values())
    if not curves:
        return Drawing.of_graph(new_graph(f"No column moves the answers of {found.model}."))
    values = pd.concat([curve.iloc[:, 0] for curve in curves])
    margin = 0.08 * (np.ptp(values) or abs(values.iloc[0]) or 1)
    limits = values.min() - margin, values.max() + margin
    across = min(2, len(curves))
    lines = [len(curve) if _is_labelled(curve) else 6 for curve in curves]
    heights = [0.9 + 0.16 * max(3, *lines[i : i + across]) for i in range(0, len(curves), across)]

    def paint(whole: Any) -> None:
        figure = whole.figure
        whole.remove()
        # A panel of its own keeps one column's long labels from squeezing the others.
        panels = figure.subfigures(len(heights), across, False, height_ratios=heights)
        for panel, curve in zip(panels.flat, curves, strict=False):
            axes = panel.subplots()
            (_dots if _is_labelled(curve) else _line)(axes, curve, limits)
            axes.tick_params(labelsize=8.5, pad=1)
            panel.suptitle(label(curve.index.name, 30), fontsize=10, fontweight="bold")

    return Drawing.of_plot(paint, (5.6 if across == 2 else 4.3, sum(heights)))


def _is_labelled(curve: pd.DataFrame) -> bool:
    return curve.index.dtype.kind not in "iufmM" or bool(curve.index.isna().all())


def _dots(axes: Any, curve: pd.DataFrame, limits: tuple[float, float]) -> None:
    places = np.arange(len(curve))
    axes.plot(curve.iloc[:, 0], places, "o", color=ACCENT, markersize=5)
    axes.set_yticks(places, labels(curve.index, 16))
    axes.set(xlim=limits, ylim=(len(curve) - 0.5, -0.5))
    axes.set_xlabel(label(curve.columns[0], 30), fontsize=8.5, loc="right")
    axes.locator_params("x", nbins=3)


def _line(axes: Any, curve: pd.DataFrame, limits: tuple[float, float]) -> None:
    import matplotlib.dates

    dates: Any = matplotlib.dates
    answers = curve.iloc[:, 0]
    known, blank = answers[answers.index.notna()], answers[answers.index.isna()]
    places: Any = known.index
    if places.dtype.kind == "m":
        places = places / pd.Timedelta(days=1)
        axes.set_xlabel("days", fontsize=8.5)
    is_date = places.dtype.kind == "M"
    axes.plot(places.tz_localize(None) if is_date else places.astype(float), known, marker=".")
    if is_date:
        axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
    else:
        axes.locator_params("x", nbins=4, integer=bool((places % 1 == 0).all()))
    if len(blank):
        line = axes.axhline(blank.iloc[0], color=LINES[1], linestyle="--", linewidth=1)
        axes.legend([line], ["blank"], fontsize=8.5, labelcolor=MUTED, handlelength=1.4)
    axes.set(ylim=limits)
    axes.set_ylabel(label(curve.columns[0], 22), fontsize=8.5)
    axes.locator_params("y", nbins=4)
