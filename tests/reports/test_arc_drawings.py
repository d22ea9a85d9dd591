"""Strengths, undecided arcs and differences of graphs, read back from the pictures."""

import re

import networkx as nx
import pandas as pd
import pytest
from pages import texts_in

from priorly.datasets import InputError, load_table
from priorly.learning import averaged_network, equivalence_class, fit_network
from priorly.reasoning import read_network, write_network
from priorly.reports import draw


def arcs_in(drawing):
    """By the names at its ends: whether it has an arrow, its width, any dashes and its label."""
    groups = re.findall(r'class="(node|edge)">\s*<title>(.*?)</title>(.*?)</g>', drawing.svg, re.S)
    texts = {title: re.findall(r">([^<]*)</text>", body) for _, title, body in groups}
    return {
        "".join(texts[end][0] for end in title.split("&#45;&gt;")): {
            "arrow": "<polygon" in body,
            "width": float([*re.findall(r'stroke-width="([\d.]+)"', body), 1][0]),
            "dashed": "dasharray" in body,
            "label": "".join(texts[title]).replace("&#160;", "").strip(),
        }
        for kind, title, body in groups
        if kind == "edge"
    }


def legend(drawing):
    return " ".join(texts_in(drawing.svg))


def test_a_network_keeps_its_strengths_and_undecided_arcs_when_saved(tmp_path):
    graph = nx.DiGraph(learned=True)
    graph.add_edge("Mood", "Marks", strength=0.55, undecided=True)
    graph.add_edge("Marks", "Studied", strength=1.0)
    write_network(fit_network(load_table("exam_marks"), graph), tmp_path / "net.json")
    for subject in graph, read_network(tmp_path / "net.json"):
        arcs = arcs_in(drawing := draw(subject))
        weak, firm = arcs["MoodMarks"], arcs["MarksStudied"]
        assert (weak["arrow"], weak["label"]) == (False, "0.55")
        assert (firm["arrow"], firm["label"]) == (True, "1.00")
        assert weak["width"] < firm["width"] / 2
        assert "undecided" in legend(drawing)
        assert "need not be causes" in legend(drawing)


def test_a_direction_that_no_data_can_tell_has_no_arrow():
    rows = pd.DataFrame({"a": list("xy") * 20, "b": list("uv") * 20})
    averaged = averaged_network(rows, 5)
    for subject in fit_network(rows), averaged, averaged.graph["confidence"]:
        assert [x["arrow"] for x in arcs_in(draw(subject)).values()] == [False]
    arcs = arcs_in(draw(equivalence_class([("a", "c"), ("b", "c"), ("x", "y")])))
    assert {x: y["arrow"] for x, y in arcs.items()} == {"ac": True, "bc": True, "xy": False}


def test_plain_pairs_have_arrows_and_no_legend():
    assert arcs_in(drawing := draw([("a", "b")]))["ab"]["arrow"]
    assert drawing.svg.count("</text>") == 2
    assert arcs_in(draw(nx.DiGraph([("a", "b", {"strength": "high"})])))["ab"]["label"] == ""


@pytest.mark.parametrize(
    "form", [list, nx.DiGraph, lambda pairs: pd.DataFrame(pairs, columns=["from", "to"])]
)
def test_a_difference_can_be_read_without_colour(form):
    ours = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "d"), ("f", "g")])
    ours.add_edge("d", "e", undecided=True)
    theirs = form([("a", "b"), ("d", "c"), ("e", "d"), ("a", "z"), ("g", "f"), ("f", "g")])
    arcs = arcs_in(drawing := draw(ours, against=theirs))
    signs = {"ab": "", "bc": "+", "cd": "R", "de": "", "fg": "", "az": ""}
    assert {x: y["label"] for x, y in arcs.items()} == signs
    assert [x for x, y in arcs.items() if y["dashed"]] == ["az"]
    for count in "3 shared", "1 added", "1 missing", "1 reversed":
        assert count in legend(drawing)
    assert "1 reversed" in legend(draw(theirs, against=ours))


def test_networks_are_compared_by_their_graphs():
    net = fit_network(load_table("exam_marks"), [("Mood", "Marks")])
    assert arcs_in(draw(net, against=[("Marks", "Mood")]))["MoodMarks"]["label"] == "R"
    assert arcs_in(draw([], against=net))["MoodMarks"]["dashed"]
    with pytest.raises(InputError, match="Leave out the evidence"):
        draw(net, {"Mood": "good"}, against=net)
    with pytest.raises(InputError, match="from and to"):
        draw(load_table("exam_marks"))
