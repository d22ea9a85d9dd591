"""Statistical plots, as SVG."""

import io
from typing import Any

import seaborn as sns
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...learning import CrossValidation
from .graphviz_labels import ACCENT, INK

_STYLE: Any = {"svg.hashsalt": "priorly", "text.parse_math": False, "font.size": 9}


def fold_scores(scores: CrossValidation) -> str:
    """A dot for each fold and a bar for the pooled score."""
    with rc_context(dict(sns.axes_style("whitegrid")) | _STYLE):
        figure = Figure(figsize=(7, 0.7 + 0.35 * len(scores.summary)), layout="constrained")
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, score in zip(panels, ("accuracy", "balanced_accuracy"), strict=True):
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
            axes.set(xlabel=score.replace("_", " "), ylabel=None, ylim=(len(pooled) - 0.5, -0.5))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        picture = io.StringIO()
        figure.savefig(
            picture, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return picture.getvalue()[picture.getvalue().index("<svg") :]
