"""Statistical plots."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...learning import CrossValidation
from ...reasoning import Estimate
from .graphviz_labels import ACCENT, INK

_STYLE: Any = {"svg.hashsalt": "priorly", "text.parse_math": False, "font.size": 9}


_MOST_LINES = 8


def fold_scores(scores: CrossValidation) -> bytes:
    """A dot for each fold and a bar for the pooled score."""
    with _styled(7, 0.7 + 0.27 * len(scores.summary)) as figure:
        are_shares = "accuracy" in scores.summary
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, score in zip(
            panels,
            ("accuracy", "balanced_accuracy") if are_shares else ("rmse", "mae"),
            strict=True,
        ):
            sns.stripplot(
                scores.folds, x=score, y="model", ax=axes, color=ACCENT, alpha=0.35, jitter=False
            )
            pooled = scores.summary[score]
            axes.plot(
                pooled,
                range(len(pooled)),
                "|",
                color=INK,
                markersize=16,
                markeredgewidth=2,
                zorder=5,
            )
            axes.set(
                xlabel=score.replace("_", " ") if are_shares else score.upper(),
                ylabel=None,
                ylim=(len(pooled) - 0.5, -0.5),
            )
            if are_shares:
                axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        return _saved(figure, "svg")


def convergence(estimate: Estimate, kind: str) -> bytes:
    """The likeliest states' estimates as the samples grew, each with its final interval."""
    with _styled(7, 3) as figure:
        axes = figure.subplots()
        places = np.argsort(-estimate.probabilities.to_numpy(), kind="stable")[:_MOST_LINES]
        lines = [axes.plot(estimate.trace.iloc[:, place], marker=".")[0] for place in places]
        for line, place in zip(lines, places, strict=True):
            axes.axhspan(
                *estimate.interval.iloc[place], color=line.get_color(), alpha=0.2, linewidth=0
            )
        axes.legend(
            lines,
            map(str, estimate.trace.columns[places]),
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )
        title = estimate.method + ("" if estimate.reliable else ": NOT RELIABLE")
        axes.set(xscale="log", xlabel="samples", ylabel="probability", title=title)
        return _saved(figure, kind)


@contextmanager
def _styled(width: float, height: float) -> Iterator[Figure]:
    with rc_context(dict(sns.axes_style("whitegrid")) | _STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def _saved(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return picture.getvalue()
