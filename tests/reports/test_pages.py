import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from priorly.learning import ID3Classifier
from priorly.reasoning import CPT, BayesNet, NoisyOr
from priorly.reports import draw, evaluation_report, main_report, network_report

AWKWARD = ["<script>alert(1)</script>", "$a$ & \"b\" 'c'", r"back\N\slash", "値段", "{{ 7 }}"]


def texts_in(svg):
    return {element.text.strip() for element in ElementTree.fromstring(svg).iter() if element.text}


def figures_in(page):
    return [base64.b64decode(data) for data in re.findall(r'src="data:[^,]*,([^"]*)"', page)]


def test_the_main_report(tmp_path):
    report = main_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.ok
    for fact in (
        "Email reading",
        "Wine",
        "Dentist",
        "most_probable",
        "estimate: gibbs",
        "pgmpy, sampled",
        "marginals",
        "0.090164",
        "0.515723",
        "0.581977",
        "Majority baseline",
    ):
        assert fact in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert any({"Length", "Thread", "Author"} <= texts_in(svg) for svg in figures_in(page))


def test_labels_stay_text():
    frame = pd.DataFrame({AWKWARD[0]: AWKWARD * 10, AWKWARD[1]: AWKWARD[::-1] * 10})
    net = BayesNet([CPT(AWKWARD[0], AWKWARD, [0.2] * 5)])
    for report in (
        evaluation_report(frame, AWKWARD[1]),
        network_report(net, {AWKWARD[0]: "値段"}, AWKWARD[0]),
    ):
        assert "<script" not in report.html + report._repr_html_()
        assert all(label in html.unescape(report.html) for label in AWKWARD)
        assert set(AWKWARD) <= set().union(*map(texts_in, figures_in(report.html)))


def test_a_large_tree_is_drawn_in_part(tmp_path):
    random = np.random.default_rng(0)
    drawing = draw(ID3Classifier().fit(random.random((500, 3)), random.integers(0, 2, 500)))
    assert drawing.svg.count('class="node"') == 19
    assert "splits further" in texts_in(drawing.svg)
    drawing.save(tmp_path / "tree.png")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_a_part_that_is_too_large_does_not_sink_a_report():
    causes = [CPT(i, [0, 1], [0.9, 0.1]) for i in range(50)]
    net = BayesNet([*causes, NoisyOr("effect", {i: {1: 0.5} for i in range(50)})])
    page = network_report(net, {"effect": True}, 0).html
    assert all(text in page for text in ("What to observe next", "Left out.", "Not checked."))


def test_an_estimates_convergence_is_drawn():
    net = BayesNet([CPT("A", AWKWARD[:3], [0.2, 0.3, 0.5])])
    svg = draw(net.estimate("A", samples=100, seed=0)).svg
    assert "NOT RELIABLE" in svg
    assert "<script" not in ElementTree.tostring(ElementTree.fromstring(svg), "unicode")
