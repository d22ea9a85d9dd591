import datetime
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import net_n, random_cpts

from priorly.datasets import FileError, InputError
from priorly.reasoning import (
    CPT,
    BayesNet,
    NoisyMax,
    from_pgmpy,
    read_network,
    to_pgmpy,
    write_network,
)

SAMPLE = Path(__file__).parents[1] / "samples" / "network-v1.json"
LABELS = {
    "whole": [1, 2, 10**20],
    7: ["1", "two words", "値", 'a"b\\'],
    "truth": [True, False],
    "real": [0.1, 1.0, float("inf")],
    ("band", 1): [pd.Interval(-np.inf, 2.5), pd.Interval(3, 4, "both")],
    "when": [pd.Timestamp("2024-05-01 12:00"), datetime.date(2024, 5, 2), pd.Timedelta(days=1)],
    "zoned": [pd.Timestamp("2024-05-01", tz="Europe/Oslo"), pd.Timestamp("2024-05-01", tz="UTC")],
    "other": [(1, ("a", 2.0)), Decimal("1.50")],
}


def assert_same(first, second):
    assert repr(first.all_states) == repr(second.all_states)  # repr tells 1 from 1.0 and True
    for name in first.variables:
        assert first.parents(name) == second.parents(name)
        assert isinstance(first.cpt(name), NoisyMax) == isinstance(second.cpt(name), NoisyMax)
        assert_array_equal(first.table(name), second.table(name))


@pytest.mark.parametrize("name", ["net.json", "net.json.gz"])
def test_labels_keep_their_types(name, tmp_path):
    net = BayesNet(
        CPT(key, states, np.full(len(states), 1 / len(states))) for key, states in LABELS.items()
    )
    write_network(net, tmp_path / name)
    assert_same(read_network(tmp_path / name), net)


def test_random_networks_come_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(20):
        net = BayesNet(random_cpts(random))
        write_network(net, tmp_path / "net.json")
        assert_same(read_network(tmp_path / "net.json"), net)
        assert_same(pickle.loads(pickle.dumps(net)), net)
        assert to_pgmpy(net).check_model()
        assert_allclose(from_pgmpy(to_pgmpy(net)).marginals(), net.marginals())


def test_version_1_still_opens():
    net = read_network(SAMPLE)
    assert {key: net.states(key) for key in LABELS} == LABELS
    assert net.query("effect", {"truth": True, "whole": 2})[True] == pytest.approx(
        1 - 0.9 * 0.2 * 0.5
    )
    assert net.query("child", {"truth": False})["y"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "Upgrade priorly"),
        ('"nodes"', '"reading": {"decimal": ";"}, "nodes"', "how its table was read is damaged"),
        ("priorly network", "other", "not a network"),
        ('"leak"', '"leek"', "'leak' is missing"),
        ('"noisy-max"', '"gaussian"', "unknown kind 'gaussian'"),
        ("0.75", "0.5", "sums to 0.75"),
        ('"nodes": [', '"nodes": [[', r"line \d+: not valid JSON"),
        ('"nodes": [', '"nodes": [5, ', "malformed"),
    ],
)
def test_damaged_files(old, new, message, write):
    with pytest.raises(FileError, match=r"n\.json.*" + message):
        read_network(write(SAMPLE.read_text(encoding="utf-8").replace(old, new), "n.json"))


def test_a_label_that_cannot_be_saved_leaves_the_old_file(write):
    path = write("old", "n.json")
    with pytest.raises(InputError, match="frozenset"):
        write_network(BayesNet([CPT("A", [frozenset([1])], [1])]), path)
    assert path.read_text() == "old"


def test_pgmpy_tables_may_list_a_parents_states_in_another_order():
    from pgmpy.factors.discrete import TabularCPD

    model = to_pgmpy(net_n())
    model.remove_cpds(model.get_cpds("B"))
    with pytest.raises(InputError, match="no discrete table for 'B'"):
        from_pgmpy(model)
    model.add_cpds(
        TabularCPD("B", 2, [[0.2, 0.9], [0.8, 0.1]], ["A"], [2], {"A": [1, 0], "B": [0, 1]})
    )
    assert_same(from_pgmpy(model), net_n())
