"""However a messy file is cut into blocks, and with or without the short cut, it reads the same.

A model of it then reads it as it was learned.
"""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from priorly.datasets import FileError, PriorlyWarning, read_table
from priorly.datasets.encoded import encode_table, learn_table
from priorly.datasets.schema import Schema

CELLS = [
    lambda random: str(random.integers(5)),
    lambda random: f"{random.normal() * 50:.2f}",
    lambda random: f"{random.random() * 9 + 1:.3f}",
    lambda random: f"{random.random() * 90:.1f}".replace(".", ","),
    lambda random: f"{random.integers(1, 99)}%",
    lambda random: f"${random.integers(1, 9999):,}",
    lambda random: f"2024-0{random.integers(1, 9)}-1{random.integers(9)}",
    lambda random: f"{random.integers(1, 14)}/{random.integers(1, 9)}/2024",
    lambda random: f"{random.integers(30)}:10:00",
    lambda random: str(random.choice(["low", "high"])),
    lambda random: str(random.choice(["EU", "AS", "NA"])),
    lambda random: str(random.choice(["True", "False"])),
]
ODD = ["", "NA", "..", "007", "1e5", " 5 ", "Low", "-999", "1.000", "x\ny", "0x1", "+3", "true"]
OPTIONS = [{}, {}, {"blanks": [-999]}, {"dayfirst": True}]


def read_or_refuse(path, **options):
    try:
        return read_table(path, **options)
    except FileError:
        return None


@pytest.mark.filterwarnings("ignore::priorly.datasets.PriorlyWarning")
@pytest.mark.parametrize("seed", range(150))
def test_messy_files_read_one_way(seed, tmp_path, monkeypatch):
    random, path, columns = np.random.default_rng(seed), tmp_path / "t.csv", {"row": range(60)}
    for name in "abc"[: random.integers(1, 4)]:
        draw, start = CELLS[random.integers(len(CELLS))], random.integers(3, 45)
        columns[name] = [draw(random) for _ in range(60)]
        count = random.choice([0, 1, 15])
        columns[name][start : start + count] = [str(random.choice(ODD))] * count
    pd.DataFrame(columns).to_csv(path, sep=str(random.choice(list(",;\t"))), index=False)
    options = OPTIONS[random.integers(len(OPTIONS))]
    whole = read_or_refuse(path, **options)
    with monkeypatch.context() as patch:
        patch.setattr("priorly.datasets.io.values.columns._plain_figures", lambda *_: None)
        slow = read_or_refuse(path, **options)
    monkeypatch.setattr("priorly.datasets.io.cells.BLOCK_BYTES", 20)
    monkeypatch.setattr("priorly.datasets.io.csv.reader._BLOCK_BYTES_A_COLUMN", 1)
    monkeypatch.setattr("priorly.datasets.io.outline.SAMPLE_ROWS", 20)
    in_blocks = read_or_refuse(path, **options)
    if whole is None:
        assert (slow, in_blocks) == (None, None)
        return
    for other in (slow, in_blocks):
        assert_frame_equal(other, whole, check_exact=True)
        assert other.attrs == whole.attrs
    learned = learn_table(Schema.unfitted(whole), whole, None)
    scored = encode_table(learned.schema, read_table(path, states=learned.schema.all_states))
    np.testing.assert_array_equal(scored.numbers, learned.numbers)
    np.testing.assert_array_equal(scored.codes, learned.codes)


def test_plain_truths_are_encoded_as_any_other_labels():
    old = pd.DataFrame({"a": [True, False, True], "n": 1.5, "never": False, "always": True})
    new = pd.DataFrame({"always": [False, True], "never": [False, True], "a": False, "n": 2.5})
    found = []
    for dtype in bool, "boolean":
        kinds = dict.fromkeys(["a", "never", "always"], dtype)
        first = learn_table(Schema.unfitted(old), old.astype(kinds), None)
        with pytest.warns(PriorlyWarning, match="never"):
            scored = encode_table(first.schema, new.astype(kinds))
        extended = learn_table(first.schema, new.astype(kinds), None)
        found.append(
            [
                (x.codes.tolist(), x.schema.units, [y and y.labels for y in x.schema.categories])
                for x in (first, scored, extended)
            ]
        )
    assert found[0] == found[1]
    assert found[0][1][0] == [[0, 0], [0, -1], [-1, 0]]
