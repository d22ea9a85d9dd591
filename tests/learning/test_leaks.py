import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file

from priorly.datasets import load_table, read_table
from priorly.learning import evaluate
from priorly.learning.evaluation.tasks import prepare_task

RANDOM = np.random.default_rng(0)
ROWS = 600
HONEST = pd.DataFrame({"age": RANDOM.normal(size=ROWS), "town": RANDOM.choice(list("abc"), ROWS)})
AMOUNT = 50 + 10 * HONEST["age"] + 8 * RANDOM.normal(size=ROWS)
SAVED = AMOUNT > 53
LUCK = RANDOM.random(ROWS)


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        (SAVED, SAVED.map({True: "yes", False: "no"})),
        (SAVED, AMOUNT),
        (SAVED, SAVED.astype(float).mask(LUCK < 0.4)),
        (SAVED, HONEST["town"].where(SAVED ^ (np.arange(ROWS) < 14))),
        (SAVED, HONEST["town"].where(SAVED & (LUCK < 0.3))),
        (pd.qcut(AMOUNT, 4, labels=False) * 3 % 4, AMOUNT),
        (AMOUNT, AMOUNT),
        (AMOUNT, 235 / AMOUNT),
        (AMOUNT, (AMOUNT * 1.2).round()),
        (AMOUNT, AMOUNT.mask(LUCK < 0.5)),
    ],
)
def test_a_leak_is_left_out_unless_kept(target, leak):
    frame = HONEST.assign(leak=leak, y=target)
    task = prepare_task(frame, "y")
    assert (list(task.X), list(task.leaks)) == (list(HONEST), ["leak"])
    assert task.notices[0].startswith("Left out leak as a leak")
    assert "leak" in prepare_task(frame, "y", keep=["leak"]).X


def test_the_finding_names_a_leak():
    frame = HONEST.assign(alive=SAVED, y=SAVED)
    result = evaluate(frame, "y", models="id3")
    assert result.scores.summary["accuracy"]["ID3"] < 0.85
    assert "This is without alive" in result.finding
    for result in (
        evaluate(frame, "y", models="id3", keep="alive"),
        evaluate(frame[["alive", "y"]], "y", models="id3"),
    ):
        assert result.scores.summary["accuracy"]["ID3"] == 1
        assert "But this uses alive" in result.finding


@pytest.mark.parametrize(
    ("target", "column"),
    [
        (SAVED, SAVED ^ (LUCK < 0.02)),
        (SAVED, HONEST["town"].mask(SAVED & (LUCK < 0.3))),
        (AMOUNT, AMOUNT + 4 * LUCK),
        (SAVED[:24], SAVED[:24]),
    ],
)
def test_a_strong_column_is_flagged_and_used(target, column):
    task = prepare_task(HONEST.assign(strong=column, y=target), "y")
    assert "strong" in task.X
    assert task.warnings[0].startswith("Check strong, which is used")


def test_chance_flags_nothing():
    for rows in (12, 60, 400):
        noise = pd.DataFrame(RANDOM.normal(size=(rows, 150)))
        noise = noise.mask(RANDOM.random(noise.shape) < np.linspace(0, 0.98, 150))
        for y in (np.arange(rows) % 2, np.arange(rows) % 10 == 0, RANDOM.normal(size=rows)):
            assert not prepare_task(noise.assign(y=y), "y").leaks
    assert not prepare_task(load_table("email_reading"), "UserAction").leaks


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("agaricus-lepiota.data", "column 1"),
        ("vote.arff", "Class"),
        ("penguins.csv", "species"),
        ("titanic_train.csv", "Survived"),
        ("bank-additional.csv", "y"),
        ("autompg.arff", "class"),
        ("labor.arff", "class"),
    ],
)
def test_real_tables_keep_their_honest_columns(name, target):
    frame = read_table(corpus_file(f"tables/{name}"), header=target != "column 1")
    assert not prepare_task(frame, target).leaks_left_out


def test_a_value_that_only_names_a_group_is_no_leak_across_groups():
    who = np.arange(ROWS) // 10
    for y in (LUCK[who] > 0.5, LUCK[who]):
        frame = HONEST.assign(height=AMOUNT.to_numpy()[who], who=who, copy=y, y=y)
        assert prepare_task(frame, "y", groups="who").leaks_left_out == ["copy"]
        assert "height" in prepare_task(frame, "y", groups=False).leaks_left_out
