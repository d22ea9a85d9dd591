"""The counting kernels, and the scores and tests built on them, beside plain pandas counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import gammaln

from priorly.learning.networks.counts import bitmap_index, complete_case_counts, count_tables
from priorly.learning.networks.discrete_table import TableEncoder
from priorly.learning.networks.independence import IndependenceTest
from priorly.learning.networks.scores import DiscreteScore

# Around a word, a block of rows and a block of words.
SIZES = [1, 63, 64, pytest.param(65, marks=pytest.mark.quick), 128, 129, 4095, 4097, 8192, 8193]


def codes_and_table(rows, seed, cards=(1, 2, 2, 3, 4, 16, 17, 31, 32, 33, 70), columns=9):
    """Skewed and related codes, with -1 for blanks, and the same as the kernels take it."""
    random = np.random.default_rng([rows, seed])
    common, codes, frame = random.integers(0, 99, rows), {}, {}
    for v, card in enumerate(random.choice(cards, columns)):
        own = np.where(random.random(rows) < 0.4, common, random.geometric(2 / (card + 2), rows))
        is_blank = random.random(rows) < random.choice([0, 0, 0.02, 0.6])
        codes[v] = np.where(is_blank & (np.arange(rows) > 0), -1, own % card)
        frame[v] = pd.Categorical.from_codes(codes[v], range(card))
    return pd.DataFrame(codes), TableEncoder().read(pd.DataFrame(frame), list(frame), {}), random


def counted(codes, levels, family):
    table, counts = np.zeros(levels[family], int), codes[family].value_counts()
    table[tuple(counts.index.to_frame().to_numpy().T)] = counts
    return table


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("seed", range(2))
def test_counts(rows, seed):
    codes, table, random = codes_and_table(rows, seed)
    columns = bitmap_index(table)
    for size in (1, 2, 3):
        family, first = random.permutation(9)[:size].tolist(), int(random.integers(5))
        extras = [v for v in range(first, 9) if v not in family and random.random() < 0.7]
        extras = extras if columns.levels[family].prod() < 40_000 else []
        tables = [
            counted(codes, columns.levels, own) for own in (family, *([v, *family] for v in extras))
        ]
        known = tables[0][tuple(map(slice, table.cards[family]))]
        np.testing.assert_array_equal(complete_case_counts(columns, np.array(family)), known)
        cells = [columns.levels[v] * (v in extras) for v in range(first, 9)]
        starts = np.cumsum([1, *cells]) * tables[0].size
        np.testing.assert_array_equal(
            count_tables(columns, np.array(family), first, starts),
            np.concatenate(tables, axis=None),
        )


@pytest.mark.parametrize("scale", [1, 1000, 2**45, 0.25])
@pytest.mark.parametrize("rows", [300, 12_000])
def test_counts_of_weighted_and_repeated_rows(rows, scale):
    codes, table, random = codes_and_table(rows, 0, (2, 3, 5), 7)
    weights = (random.geometric(0.4, rows) - 1.0) * scale
    index = bitmap_index(replace(table, weights=weights))
    expected = np.zeros(index.levels[:3])
    np.add.at(expected, tuple(codes[[0, 1, 2]].to_numpy().T), weights)
    found = count_tables(
        index, np.array([1, 2]), 0, np.array([0, expected.size]) + expected[0].size
    )
    np.testing.assert_allclose(found, np.append(expected.sum(axis=0), expected), rtol=1e-13)


def plain_score(codes, cards, child, parents, score):
    """A row is predicted from the parents that it has, less what their presence tells."""

    def logs(rows, given):
        alike = rows.assign(all=0).groupby(["all", *given])[child].transform("size")
        return np.log(rows.groupby([*given, child])[child].transform("size") / alike)

    def evidence(rows, given):
        """Of rows that share their parents' states."""
        prior = 1 if score == "k2" else 10 / cards[[*given, child]].prod()
        cells = (gammaln(rows[child].value_counts() + prior) - gammaln(prior)).sum()
        return cells + gammaln(prior * cards[child]) - gammaln(prior * cards[child] + len(rows))

    known, total = codes.loc[codes[child] >= 0, [*parents, child]], 0.0
    patterns = (known[parents] >= 0) @ (2 ** np.arange(len(parents)))
    for _, rows in known.groupby(patterns):
        given = [v for v in parents if rows[v].iloc[0] >= 0]
        pool = known[(known[given] >= 0).all(axis=1)]
        total += logs(pool, given)[rows.index].sum()
        total += (logs(known, [])[rows.index] - logs(pool, [])[rows.index]).sum()
        for _, part in pool.assign(all=0).groupby(["all", *given]) if score != "bic" else ():
            if share := part.index.isin(rows.index).mean():
                total += share * (evidence(part, given) - logs(part, given).sum())
    price = np.log(len(codes)) / 2 * cards[parents].prod() * (cards[child] - 1)
    return total - price * (score == "bic")


@pytest.mark.parametrize(
    ("rows", "score"),
    [pytest.param(65, "bdeu", marks=pytest.mark.quick), (128, "k2"), (8193, "bic")],
)
@pytest.mark.parametrize("seed", range(2))
def test_every_change_of_one_parent(rows, score, seed):
    cards = (1, 2, 3, 31, 32, 33) if score == "bic" else (2, 2, 3)
    codes, table, random = codes_and_table(rows, seed, cards, 5)
    child, *parents = random.permutation(5)[: 2 + (score == "bic")].tolist()
    expected = [
        plain_score(
            codes, table.cards, child, list({v}.symmetric_difference(parents) - {child}), score
        )
        for v in range(5)
    ]
    found = DiscreteScore(table, score, 10).neighbours(child, parents, np.ones(5, bool))
    is_small = np.isfinite(found)
    assert is_small.sum() >= 3
    np.testing.assert_allclose(found[is_small], np.array(expected)[is_small], rtol=1e-10, atol=1e-8)


@pytest.mark.parametrize("rows", [4097, 8192])
@pytest.mark.parametrize("seed", range(2))
def test_independence_with_many_states(rows, seed):
    codes, table, _ = codes_and_table(rows, seed, (2, 3, 33), 6)
    x, y, z = np.argsort(table.cards, kind="stable")[[0, 5, 1]].tolist()
    known = codes[(codes[[x, y, z]] >= 0).all(axis=1)]
    parts = [
        stats.chi2_contingency(pd.crosstab(part[x], part[y]), False, "log-likelihood")
        for _, part in known.groupby(z)
    ]
    expected = stats.chi2.sf(sum(part.statistic for part in parts), sum(part.dof for part in parts))
    assert IndependenceTest(table, "g", 0.01).p_values([(z, x, y)])[0] == pytest.approx(
        expected, rel=1e-7, abs=0
    )
