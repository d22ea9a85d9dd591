"""What plots share, and how a sampler converged."""

from collections.abc import Iterable, Mapping
from textwrap import fill
from typing import Any

import numpy as np
from rich.cells import cell_len

from ...reasoning import Estimate
from .canvas import Drawing
from .style import ACCENT, INK, LINES, MUTED, fitting, label, labels


def legend_beside(axes: Any, marks: list[Any], names: Iterable[Any], **more: Any) -> None:
    """With the names given outright, since Matplotlib hides a mark whose label begins with _."""
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    texts = labels(names, 28)
    axes.legend(marks, texts, ncols=1 + len(texts) // 17, handlelength=1.4, **place, **more)


def legend_below(axes: Any, marks: list[Any], names: Iterable[Any]) -> None:
    """For a narrow figure, which grows to hold it."""
    texts, figure = labels(names, 44), axes.figure
    across = min(4, max(1, 48 // (6 + max(map(cell_len, texts)))))
    figure.legend(marks, texts, loc="outside lower center", ncols=across, handlelength=1.4)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(texts) // across))


def footnote(axes: Any, *notes: str) -> None:
    if any(notes):
        axes.figure.supxlabel(" ".join(filter(None, notes)), fontsize=8.5, color=MUTED, wrap=True)


def step_axis(axes: Any, name: str) -> None:
    """A linear scale across, in whole numbers."""
    axes.set(xlabel=name)
    axes.locator_params("x", integer=True, nbins=5, min_n_ticks=1)
    axes.xaxis.set_major_formatter("{x:,.0f}")


def count_axis(axes: Any, name: str) -> None:
    """A log scale across, in plain digits."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set(xscale="log", xlabel=name)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(lambda x, _: f"{x / 1000:,g}k" if x >= 1000 else f"{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def convergence(estimate: Estimate) -> Drawing:
    """The likeliest states' estimates as the samples grew, each with its final interval."""

    def paint(axes: Any) -> None:
        places = np.argsort(-estimate.probabilities.to_numpy(), kind="stable")[: len(LINES)]
        lines = [axes.plot(estimate.trace.iloc[:, place], marker=".")[0] for place in places]
        for line, place in zip(lines, places, strict=True):
            axes.axhspan(
                *estimate.interval.iloc[place], color=line.get_color(), alpha=0.2, linewidth=0
            )
        legend_beside(axes, lines, estimate.trace.columns[places])
        count_axis(axes, "samples")
        axes.set(ylabel="probability", title=f"Estimated by {_title(estimate)}")
        footnote(axes, "Bands show Monte Carlo error, and not the uncertainty of any data.")

    return Drawing.of_plot(paint, (6, 3.2))


def samplers(estimates: list[Estimate], place: int, name: str, exact: float | None) -> Drawing:
    """Several samplers' estimates of one probability, beside the exact answer."""

    def paint(axes: Any) -> None:
        lines = [axes.plot(run.trace.iloc[:, place], marker=".")[0] for run in estimates]
        names = list(map(_title, estimates))
        if exact is not None:
            lines.append(axes.axhline(exact, color=INK, linestyle="--", linewidth=1))
        axes.legend(lines, [*names, "exact"][: len(lines)])
        count_axis(axes, "samples")
        axes.set(title=fill(label(name, 120), fitting(name, 44)), ylabel="estimate")

    return Drawing.of_plot(paint, (4.6, 3.2))


def _title(estimate: Estimate) -> str:
    return estimate.method.replace("_", " ") + ("" if estimate.reliable else ": NOT RELIABLE")


def bars(values: Any, errors: Any, measure: str) -> Drawing:
    """A bar for each label of a Series, from the top down."""

    def paint(axes: Any) -> None:
        places = np.arange(len(values))
        axes.barh(places, values, 0.65, xerr=errors, ecolor=INK, error_kw={"linewidth": 0.9})
        axes.set_yticks(places, labels(values.index, 30))
        axes.set(ylim=(len(values) - 0.4, -0.6))
        axes.set_xlabel(label(measure), loc="right")  # Long names leave no room to centre it.
        axes.locator_params("x", nbins=5)
        if 0 < values.abs().max() < 1e-4:  # A shared power of ten would lie under the label.
            axes.xaxis.set_major_formatter("{x:.3g}")
        axes.grid(False, axis="y")

    return Drawing.of_plot(paint, (4.6, 0.65 + 0.24 * len(values)))


def forest(panels: Mapping[str, Any], overall: float, measure: str, in_percent: bool) -> Drawing:
    """Estimates on their intervals, and beside them what the rows show, under each heading.

    Each frame has `estimate`, `low`, `high`, `observed` and `rests_on_prior`, by label.
    """
    height = sum(len(table) + 1 for table in panels.values())

    def paint(axes: Any) -> None:
        names: list[str] = []
        headings, marks = [], {}
        for heading, table in panels.items():
            headings.append(len(names))
            places = len(names) + 1 + np.arange(len(table))
            names += [label(heading, 24), *labels(table.index, 24)]
            axes.hlines(places, table["low"], table["high"], ACCENT, linewidth=1.8)
            for name, is_prior, fill_colour in (("network", 0, ACCENT), ("from the prior", 1, "w")):
                if (chosen := table["rests_on_prior"].to_numpy() == is_prior).any():
                    dots = table["estimate"][chosen], places[chosen]
                    marks[name] = axes.plot(*dots, "o", color=ACCENT, markerfacecolor=fill_colour)
            crosses = axes.plot(table["observed"], places, "x", color=INK, markersize=5)
        marks |= {"rows": crosses, "overall": [axes.axvline(overall, color=MUTED, ls=":", lw=1)]}
        for place, text in enumerate(axes.set_yticks(range(height), names)):
            text.label1.set_fontweight("bold" if place in headings else "normal")
        axes.set(ylim=(height - 0.4, -0.6))
        axes.set_xlabel(label(measure), loc="right")
        axes.locator_params("x", nbins=5)
        if in_percent:
            axes.xaxis.set_major_formatter(lambda x, _: f"{100 * x:.4g}%")
        axes.grid(False, axis="y")
        legend_below(axes, [mark for (mark,) in marks.values()], marks)

    return Drawing.of_plot(paint, (5, 0.7 + 0.2 * height))


def intervals(statistics: Mapping[str, Any], measure: str) -> Drawing:
    """For each Series, from the top down, its mean on a line between its outer quantiles."""

    def paint(axes: Any) -> None:
        for place, values in enumerate(statistics.values()):
            colour = LINES[0] if place == len(statistics) - 1 else MUTED
            axes.plot(values.iloc[[2, -1]], [place, place], color=colour, linewidth=2.5)
            axes.plot(values["mean"], place, "o", color=colour, markersize=8)
        axes.set_yticks(range(len(statistics)), list(statistics))
        axes.set(ylim=(len(statistics) - 0.4, -0.6), xlabel=label(measure))
        axes.locator_params("x", nbins=5)
        axes.grid(False, axis="y")

    return Drawing.of_plot(paint, (4.6, 0.65 + 0.35 * len(statistics)))
