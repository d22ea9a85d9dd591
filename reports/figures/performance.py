"""Plots of how well a model predicts."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from ...datasets._base.display import format_number
from ...learning.evaluation.metrics import METRICS, Metric
from .canvas import Drawing
from .plots import count_axis, footnote, legend_below
from .style import ACCENT, INK, LINES, MUTED, label, labels

_UNIT = (-0.02, 1.02)
_ROWS_IN_A_BIN, _LEAST_RECALL = 5, 0.02
_GUIDE: Any = {"color": MUTED, "linestyle": "--", "linewidth": 1}


def leaderboard(
    board: pd.DataFrame, baseline: str, stopped: Collection[str], title: str
) -> Drawing:
    score = METRICS[board.columns[0]]
    stopped = [name for name in board.iloc[:, 0].dropna().index if name in stopped]

    def paint(axes: Any) -> None:
        values = board.iloc[:, 0]
        for place, (name, value) in enumerate(values.items()):
            colour = MUTED if name == baseline else ACCENT
            axes.plot(board[["low", "high"]].iloc[place], [place] * 2, color=colour, linewidth=2)
            axes.plot(value, place, "o", color=colour, mfc="w" if name in stopped else colour)
        axes.axvline(values[baseline], **_GUIDE)
        axes.set_yticks(range(len(board)), labels(board.index, 30))
        axes.set_title(title)
        axes.set(ylim=(len(board) - 0.5, -0.5), xlabel=f"{score.title}, with 95% interval")
        _in_units(axes.xaxis, score)
        footnote(axes, "A hollow dot was stopped early." * bool(stopped))

    return Drawing.of_plot(paint, (4.6, 0.7 + 0.25 * (len(board) + bool(stopped))))


def confusion(counts: pd.DataFrame) -> Drawing:
    """Each row is shaded by its own total, so that a rare class shows as clearly as any."""
    names, is_small = labels(counts.index, 20), len(counts) <= 8
    longest = max(map(cell_len, names))
    is_crowded = longest * len(names) > 32 and longest > 2

    def paint(axes: Any) -> None:
        import seaborn as sns

        sns.heatmap(
            counts.div(counts.sum(axis=1).replace(0, 1), axis=0).to_numpy(),
            annot=counts.map(lambda n: format_number(n, 3) if n or is_small else "").to_numpy(),
            annot_kws={"size": 10 if is_small else 7},
            fmt="",
            cmap="Blues",
            vmin=0,
            vmax=1,
            cbar=False,
            linewidths=1,
            xticklabels=names,
            yticklabels=names,
            ax=axes,
        )
        axes.tick_params("x", labelrotation=90 if is_crowded else 0)
        axes.tick_params("y", labelrotation=0)
        axes.set(xlabel="predicted", ylabel="actual")

    side = 1.3 + len(counts) * (0.45 if is_small else 0.25)
    margin = 0.07 * max(0, longest - 10)  # for long names, which would squeeze the cells
    return Drawing.of_plot(paint, (max(side + 0.4 + margin, 4), max(side + margin * is_crowded, 3)))


def roc(curves: pd.DataFrame) -> Drawing:
    def paint(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], **_GUIDE)
        _by_class(axes, curves, "false_positive_rate", "true_positive_rate")
        axes.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")

    return Drawing.of_plot(paint)


def precision_recall(curves: pd.DataFrame, shares: pd.Series) -> Drawing:
    def paint(axes: Any) -> None:
        if len(shares) == 1:
            axes.axhline(shares.iloc[0], **_GUIDE)
        # Each precision holds from the recall before it, and the first from zero.
        starts = curves.groupby("class", sort=False).head(1).assign(recall=0.0)
        _by_class(axes, pd.concat([starts, curves]), "recall", "precision", drawstyle="steps-pre")
        axes.set(title="Precision and recall", xlabel="recall", ylabel="precision")

    return Drawing.of_plot(paint)


def calibration(curves: pd.DataFrame) -> Drawing:
    def paint(axes: Any) -> None:
        axes.plot([0, 1], [0, 1], **_GUIDE)
        if curves["class"].nunique() == 1:
            axes.vlines(curves["predicted"], curves["low"], curves["high"], ACCENT, alpha=0.45)
        is_thin = (curves["rows"] < _ROWS_IN_A_BIN) & (curves["rows"].max() >= _ROWS_IN_A_BIN)
        axes.plot(curves["predicted"][is_thin], curves["observed"][is_thin], ".", color="#b9c1ca")
        _by_class(axes, curves[~is_thin], "predicted", "observed", marker="o", markersize=4)
        axes.set(xlabel="predicted probability", ylabel="share that occurred")

    return Drawing.of_plot(paint)


def _by_class(axes: Any, curves: pd.DataFrame, x: str, y: str, **look: Any) -> None:
    groups = dict(list(curves.groupby("class", sort=False)))
    if len(groups) > len(LINES):  # too many to tell apart by colour
        look |= {"color": ACCENT, "alpha": 0.35, "linewidth": 1, "marker": ""}
    lines = [axes.plot(curve[x], curve[y], **look)[0] for curve in groups.values()]
    if 1 < len(groups) <= len(LINES):
        legend_below(axes, lines, groups)
    axes.set(xlim=_UNIT, ylim=_UNIT)


def trade_off(table: pd.DataFrame, event: str, rule: Any) -> Drawing:
    """Each row of the table holds from its threshold up to the one before it."""
    names = {"recall": "recall", "precision": "precision", "flagged": "share flagged"}
    # The precision of the very first rows is noise.
    table = table[table["recall"] >= min(_LEAST_RECALL, getattr(rule, "recall", 1))]

    def paint(axes: Any) -> None:
        lines = [axes.plot(table["threshold"], table[x], drawstyle="steps-pre")[0] for x in names]
        if rule is not None:
            for line, name in zip(lines, names, strict=True):
                axes.plot(rule.threshold, getattr(rule, name), "o", color=line.get_color())
            lines.append(axes.axvline(rule.threshold, color=INK, linestyle=":", linewidth=1.2))
        legend_below(axes, lines, [*names.values(), "the rule"][: len(lines)])
        axes.set(ylim=_UNIT, xlabel=f"threshold on P({label(event)})")
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.locator_params("x", nbins=6)

    return Drawing.of_plot(paint)


def coverage(table: pd.DataFrame, level: float) -> Drawing:
    """All the rows, and below them each range of predictions."""
    write = METRICS["rmse"].text
    ranges = [" to ".join(map(write, ends)) for ends in table[["least", "most"]].to_numpy()[1:]]

    def paint(axes: Any) -> None:
        places = np.arange(len(table))
        axes.axvline(level, **_GUIDE)
        axes.hlines(places, table["low"], table["high"], ACCENT, linewidth=2)
        axes.plot(table["covered"], places, "o")
        axes.set_yticks(places, ["all predictions", *ranges])
        axes.set(ylim=(len(table) - 0.5, -0.5), xlabel=f"share inside their {level:.0%} intervals")
        _in_units(axes.xaxis, METRICS["accuracy"])

    return Drawing.of_plot(paint, (4.3, 0.7 + 0.3 * len(table)))


def predicted_against_actual(points: pd.DataFrame, band: Any, level: float) -> Drawing:
    """The band, if any, is some predictions with their intervals' low and high ends."""

    def paint(axes: Any) -> None:
        if band is not None:
            look = {"color": LINES[1], "alpha": 0.18, "linewidth": 0}
            shaded = axes.fill_between(*band, **look)
            axes.legend([shaded], [f"{level:.0%} interval"], loc="upper left")
        axes.axline((points["actual"].mean(),) * 2, slope=1, **_GUIDE)
        axes.scatter(points["predicted"], points["actual"], 12, ACCENT, alpha=0.4, linewidths=0)
        axes.set(title="Actual against predicted", xlabel="predicted", ylabel="actual")
        axes.locator_params(nbins=6)

    return Drawing.of_plot(paint)


def residuals(points: pd.DataFrame) -> Drawing:
    def paint(axes: Any) -> None:
        axes.axhline(0, **_GUIDE)
        errors = points["actual"] - points["predicted"]
        axes.scatter(points["predicted"], errors, s=12, alpha=0.4, linewidths=0)
        axes.set(title="Residuals", xlabel="predicted", ylabel="actual less predicted")
        axes.locator_params(nbins=6)

    return Drawing.of_plot(paint)


def learning_curve(table: pd.DataFrame, score: Metric) -> Drawing:
    def paint(axes: Any) -> None:
        _both_scores(axes, table["rows"], table, score)
        count_axis(axes, "training rows")

    return Drawing.of_plot(paint)


def validation_curve(table: pd.DataFrame, score: Metric, used: Any) -> Drawing:
    def paint(axes: Any) -> None:
        values = table.iloc[:, 0].tolist()
        if used in values:
            axes.axvline(values.index(used), color=INK, linestyle=":", linewidth=1)
        points = table.reset_index(drop=True)
        if isinstance(values[0], Real) and not isinstance(values[-1], Real):
            # It is not the next number, so no line leads to it.
            points = points.reindex(np.insert(np.arange(len(values), dtype=float), -1, np.nan))
        _both_scores(axes, points.index, points, score)
        axes.set_xticks(range(len(table)), list(map(label, values)))
        axes.set(xlabel=table.columns[0])

    return Drawing.of_plot(paint)


def _both_scores(axes: Any, x: Any, table: pd.DataFrame, score: Metric) -> None:
    held_out, spread = table["held_out"], table["held_out_std"]
    top = 1 if score.is_share else None
    band = ((held_out + sign * spread).clip(0, top) for sign in (-1, 1))
    axes.fill_between(x, *band, alpha=0.15, linewidth=0)
    axes.plot(x, held_out, marker="o", markersize=4, label="held-out rows")
    axes.plot(x, table["training"], marker="s", markersize=4, ls="--", label="training rows")
    axes.legend()
    axes.set(ylabel=score.title)
    _in_units(axes.yaxis, score)


def _in_units(axis: Any, score: Metric) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if score.is_percent:
        axis.set_major_formatter(lambda x, _: f"{100 * x:g}%" if x < 1 + 1e-9 else "")
