import numpy as np
import pytest
from matplotlib.figure import Figure
from pages import AWKWARD, texts_in

from priorly.datasets import InputError
from priorly.learning.bandits import BernoulliArms, BernoulliThompson, EpsilonGreedy, simulate
from priorly.reports import draw

ARMS = BernoulliArms([0.2, 0.6])
POLICIES = {"learns": BernoulliThompson([0, 1]), "guesses": EpsilonGreedy([0, 1], 1)}


@pytest.fixture
def axes_of(monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (figures.append(f), save(f, *a, **k)))
    return lambda drawing: drawing.svg and figures[-1].axes[0]


@pytest.mark.parametrize("average", [False, True])
def test_curves_and_bands_are_the_runs_means_and_quantiles(axes_of, average):
    result = simulate(POLICIES, ARMS, 500, 40, seed=0)
    drawing = draw(result, level=0.5, average=average)
    axes = axes_of(drawing)
    for name, line, band in zip(POLICIES, axes.lines, axes.collections, strict=True):
        finals = result.runs.loc[name, "regret"] / (500 if average else 1)
        assert np.allclose(line.get_xydata()[-1], [500, finals.mean()])
        steps, heights = band.get_paths()[0].vertices.T
        assert np.allclose(np.unique(heights[steps == 500]), finals.quantile([0.25, 0.75]))
    legend = axes.get_legend()
    assert [text.get_text() for text in legend.texts] == ["guesses", "learns"]
    assert legend.get_lines()[0].get_color() == axes.lines[1].get_color()
    assert "The mean of 40 runs. Each band holds 50% of them." in texts_in(drawing.svg)


def test_bands_can_be_left_out_and_one_run_has_none(axes_of):
    assert not axes_of(draw(simulate(POLICIES, ARMS, 50, 5), level=None)).collections
    assert not axes_of(draw(simulate(POLICIES, ARMS, 1, 1))).collections


def test_names_stay_text_and_many_curves_stay_apart(axes_of):
    names = [*AWKWARD, *"abc"]
    drawing = draw(simulate(dict.fromkeys(names, POLICIES["learns"]), ARMS, 30, 3))
    looks = {(line.get_color(), line.get_linestyle()) for line in axes_of(drawing).lines}
    assert len(looks) == len(names)
    assert set(names) <= texts_in(drawing.svg)


def test_what_cannot_be_drawn_says_why():
    with pytest.raises(InputError, match="simulate"):
        draw(POLICIES["learns"])
    with pytest.raises(InputError, match="level"):
        draw(simulate(POLICIES, ARMS, 5, 2), level=95)
