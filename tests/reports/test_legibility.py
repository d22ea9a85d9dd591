"""Long labels, many categories and large numbers can still be read."""

import random
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pages import figures_in, texts_in

from priorly.learning import ID3Classifier
from priorly.reasoning import CPT, BayesNet
from priorly.reports import draw, evaluation_report
from priorly.reports.cli.main import main
from priorly.reports.figures import performance, plots
from priorly.reports.figures.style import labels

ALIKE = [f"Customer complaint about the late delivery of {x}" for x in ("sofas", "lamps")]


def test_shortened_labels_are_never_alike():
    rng = random.Random(0)
    words = ["How satisfied were you", "with", "price", "prices", "値段", "x" * 30]
    for _ in range(300):
        names = {" ".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(8)}
        assert len(set(labels(sorted(names), 16))) == len(names)
    assert max(map(len, labels(ALIKE, 16))) == 16
    assert labels(["値段" * 9, ""], 16) == ["値段値段値段値…", ""]


@pytest.mark.parametrize(
    "drawing",
    [
        lambda: performance.confusion(pd.DataFrame([[3, 1], [0, 2]], ALIKE, ALIKE)),
        lambda: plots.bars(pd.Series([2.0, 1.0], ALIKE), None, "bits"),
        lambda: draw(nx.Graph([ALIKE])),
        lambda: draw(BayesNet([CPT("a", ALIKE, [0.5, 0.5])])),
        lambda: draw(BayesNet([CPT("a", ALIKE, [0.5, 0.5])]).estimate("a", samples=999, seed=0)),
        lambda: draw(ID3Classifier().fit([[0], [1]], ALIKE)),
    ],
)
def test_labels_that_start_alike_keep_their_difference(drawing):
    written = " ".join(texts_in(drawing().svg))
    assert "sofas" in written
    assert "lamps" in written


def test_millions_have_no_exponent():
    area = np.random.default_rng(0).uniform(30, 200, 60)
    houses = pd.DataFrame({"area": area, "price": 6e5 * area + 2e7 * np.sin(area)})
    page = evaluation_report(houses, "price", models=["tree"], cv=3, keep=["area"]).html
    written = {text for svg in figures_in(page) for text in texts_in(svg)}
    assert "100M" in written
    assert not [text for text in written if re.fullmatch(r"[\d.]+e\+?\d+", text)]
    assert not re.search(r",\d{3},\d{3}\.\d", page)


def test_a_column_of_many_categories_does_not_flood_a_tree(tmp_path, capsys):
    store = np.arange(400) % 40
    shops = pd.DataFrame({"store": [f"s{x}" for x in store], "open": store % 3 == 0})
    texts = texts_in(draw(ID3Classifier().fit(shops[["store"]], shops["open"])).svg)
    assert "30 smaller branches not drawn" in texts
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    assert main(["evaluate", str(path), "-t", "open", "-m", "id3", "--keep", "store"]) == 0
    assert capsys.readouterr().out.endswith("\n  and 16 more\n")


def test_a_setting_that_changes_nothing_is_not_plotted():
    x = np.random.default_rng(0).normal(size=60)
    table = pd.DataFrame({"x": x, "y": np.where(x + np.sin(40 * x) > 0, "a", "b")})
    page = evaluation_report(table, "y", models=["naive-bayes"], cv=3).html
    assert "with every alpha that was tried" in page
    assert 'alt="Validation curve"' not in page
