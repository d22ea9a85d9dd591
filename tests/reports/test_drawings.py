import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.image import imread
from pages import AWKWARD, awkward_network, awkward_table, texts_in
from sklearn.linear_model import LinearRegression
from tables import messy

from priorly.datasets import InputError, TooLarge
from priorly.learning import BayesNetClassifier, ID3Classifier, KNNRegressor, equivalence_class
from priorly.reasoning import CPT, BayesNet
from priorly.reasoning.sequences import HMM, Gaussian, MarkovChain
from priorly.reports import Drawing, draw
from priorly.reports.figures import regions


def test_labels_stay_text_in_every_kind_of_drawing():
    X = awkward_table()
    y = X.pop(AWKWARD[1])
    tree, net = ID3Classifier().fit(X, y), awkward_network()
    for drawing in (
        draw(net),
        draw(net.graph),
        draw(tree),
        draw(tree, X, y, columns=X.columns[1:]),
        draw(BayesNetClassifier().fit(X, y)),
        draw(MarkovChain(np.eye(len(AWKWARD)), states=AWKWARD)),
        draw(net.estimate(AWKWARD[0], samples=100, seed=0)),
    ):
        assert set(AWKWARD) <= texts_in(drawing.svg)
        assert "<script" not in drawing.svg
    assert "NOT RELIABLE" in drawing.svg


def test_a_large_tree_is_drawn_in_part(tmp_path):
    random = np.random.default_rng(0)
    drawing = draw(ID3Classifier().fit(random.random((500, 3)), random.integers(0, 2, 500)))
    assert drawing.svg.count('class="node"') == 19
    assert "splits further" in texts_in(drawing.svg)
    drawing.save(tmp_path / "tree.png")
    assert imread(tmp_path / "tree.png").std() > 0.05


def test_the_splits_that_tell_most_are_opened_first():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"side": np.arange(1000) < 200, "clue": random.random(1000)})
    y = np.where(X["side"], X["clue"] > 0.2, random.random(1000) < 0.05)
    svg = draw(ID3Classifier().fit(X, y), max_leaves=3).svg
    assert f"{(~y[200:]).sum()} of 800" in texts_in(svg)


def test_a_large_network_is_drawn_around_its_target():
    links = [
        CPT(f"v{i}", ["a", "b"], [[0.9, 0.1], [0.2, 0.8]], parents=[f"v{i - 1}"])
        for i in range(1, 300)
    ]
    net = BayesNet([CPT("v0", ["a", "b"], [0.5, 0.5]), *links])
    texts = texts_in(draw(net, {"v149": "b", "v0": "a"}, "V150", max_nodes=5).svg)
    assert {text for text in texts if text.startswith("v")} == {f"v{i}" for i in range(148, 153)}
    assert {
        "80.0%",
        "1 link not drawn",
        "5 of 300 variables, around v150. 1 finding not drawn.",
    } <= texts
    assert draw(net, max_nodes=300).svg.count('class="node"') == 300
    with pytest.raises(TooLarge, match="Lower max_nodes"):
        draw(nx.complete_graph(100))


def test_an_edge_of_unknown_direction_has_no_arrow():
    svg = draw(equivalence_class([("a", "c"), ("b", "c"), ("x", "y")])).svg
    assert svg.count('class="edge"') == 3
    assert svg.count("<polygon") == 3  # two arrows and the background


def test_chains():
    weather = MarkovChain({"sun": {"sun": 0.9, "rain": 0.1}, "rain": {"sun": 0.5, "rain": 0.5}})
    assert {"0.9", "0.1", "0.5", "83.3% of the long run"} <= texts_in(draw(weather).svg)
    for emission, text in (([[0.7, 0.3], [0, 1]], "70.0%"), (Gaussian([1, 5], [2, 3]), "5 ± 3")):
        assert text in texts_in(draw(HMM([1, 0], weather.transition.to_numpy(), emission)).svg)
    large = MarkovChain(np.random.default_rng(0).dirichlet(np.ones(200), 200))
    texts = texts_in(draw(large).svg)
    assert {"The 20 most visited of 200 states.", "The likeliest 40 of 40,000 moves."} <= texts
    assert str(large.stationary().idxmax()) in texts


def test_regions_show_the_predictions_where_they_are_made(monkeypatch):
    shaded, shade = [], regions._shade
    monkeypatch.setattr(regions, "_shade", lambda *x, **k: shaded.append(x) or shade(*x, **k))
    X = np.random.default_rng(0).random((51, 3)) * [1, 100, 10]
    model = LinearRegression().fit(X, X @ [3, 2, 1])
    assert "1 other column held" in draw(model, X, columns=[1, 0]).svg
    _, across, up, values = shaded[0]
    expected = 2 * across.grid + 3 * up.grid[:, None] + np.median(X[:, 2])
    np.testing.assert_allclose(values, expected.ravel())


@pytest.mark.parametrize("columns", [["size", "day"], ["colour", "count"], ["flag", "shape"]])
def test_regions_take_every_kind_of_column(columns, tmp_path):
    X, kind, amount = messy()
    draw(KNNRegressor().fit(X, amount), X, amount, columns=columns).save(tmp_path / "plot.png")
    tree = ID3Classifier().fit(X[columns], kind)
    svg = draw(tree, pl.from_pandas(X[columns].assign(kind=kind)), "kind").svg
    assert {*columns, "a", "b", "c", "kind"} <= texts_in(svg)


def test_what_cannot_be_drawn():
    X, kind, _ = messy()
    model = KNNRegressor().fit(X, np.arange(len(X)))
    for arguments, cause in (
        ([pd.DataFrame()], "not a DataFrame"),
        ([model], r"draw\(model, X, y\)"),
        ([model, X, kind], "two columns, not 6"),
    ):
        with pytest.raises(InputError, match=cause):
            draw(*arguments)


def test_a_new_family_registers_its_drawing():
    class Route(list):
        pass

    @draw.register
    def _(route: Route, title="") -> Drawing:
        return Drawing.of_plot(lambda axes: (axes.plot(route), axes.set_title(title)))

    assert "$a$" in texts_in(draw(Route([1, 2]), title="$a$")._repr_svg_())


def test_drawing_prints_nothing():
    program = (
        "from priorly.reports import Drawing; import pygraphviz;"
        "Drawing.of_graph(pygraphviz.AGraph({'a': ['b']})).svg"
    )
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
        == b""
    )


def test_a_network_is_drawn_without_scikit_learn():
    program = (
        "import sys; from priorly.reasoning import CPT, BayesNet; from priorly.reports import draw;"
        "assert '25.0%' in draw(BayesNet([CPT('a', [0, 1], [0.25, 0.75])])).svg;"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
