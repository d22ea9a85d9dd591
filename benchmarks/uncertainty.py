"""How often 95% credible intervals hold the true answer, how wide they are, and what they cost.

Each network is fitted on its true graph, with the default prior, to 20 samples of each size. The
same 40 questions go to every fit: a random target, given up to eight other cells of a drawn row.
Only true probabilities from 1% to 99% count. A cell has the coverage, and then the median width as
a multiple of the real spread, which is 3.92 times the root mean squared error of that answer.

"Many parents" is a table of 4,096 rows, whose log odds are additive but for noise with an sd of
0.3. "Gaussian" and "mixed" are random networks of 10 variables, all or half of them numbers, whose
answers are means. They get 20 and 10 questions. The method was tuned on alarm, insurance and other
tables of many parents. Times are warm: the mean of 30 questions, and then one target for each of
100,000 rows.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from common import CORPUS, arguments, duration, header, row, timed
from scipy.special import softmax

from priorly.datasets import read_table
from priorly.learning import fit_network
from priorly.reasoning import CPT, BayesNet, LinearGaussian, Logistic, read_network

SIZES = (200, 1000, 10_000)
SAMPLES, QUESTIONS = 20, 40
MADE = ("many parents", "Gaussian", "mixed")
COVERED = ("alarm", "insurance", "asia", "hepar2", "win95pts", "andes", *MADE)
WITH_BLANKS = ("alarm", "asia", "hepar2", *MADE)
TIMED = ("alarm", "hepar2", "win95pts", "telco_churn")


def many_parents(random: np.random.Generator) -> BayesNet:
    scores = random.normal(0, 0.3, (4,) * 6) - 1
    for axis in range(6):
        scores += random.normal(0, 0.5, 4).reshape(-1, *[1] * axis)
    table = softmax(np.stack([0 * scores, scores], axis=-1), axis=-1)
    roots = [CPT(name, list("wxyz"), random.dirichlet([8] * 4)) for name in "abcdef"]
    return BayesNet([*roots, CPT("target", ["no", "yes"], table, list("abcdef"))])


def regressions(random: np.random.Generator, is_mixed: bool) -> BayesNet:
    nodes: list[Any] = []
    for v in range(10):
        parents = [nodes[p] for p in random.permutation(v)[: random.integers(1, 4)]]
        is_number = not is_mixed or v % 2 == 0
        own = () if is_number else (3,)
        terms = {
            x.name: random.normal(0, 0.6, own if isinstance(x, LinearGaussian) else (3, *own))
            for x in parents
        }
        if is_number:
            nodes.append(LinearGaussian(f"v{v}", random.normal(), random.uniform(0.5, 1.5), terms))
        elif any(isinstance(x, LinearGaussian) for x in parents):
            nodes.append(Logistic(f"v{v}", list("abc"), random.normal(0, 0.5, 3), terms))
        else:
            table = random.dirichlet([2] * 3, (3,) * len(parents))
            nodes.append(CPT(f"v{v}", list("abc"), table, list(terms)))
    return BayesNet(nodes)


def network(name: str, random: np.random.Generator) -> BayesNet:
    if name == "many parents":
        return many_parents(random)
    if name in MADE:
        return regressions(random, name == "mixed")
    return read_network(CORPUS / "networks" / f"{name}.bif.gz")


def questions(net: BayesNet, count: int, random: np.random.Generator) -> Iterator[tuple[Any, Any]]:
    for case in net.sample(count, seed=random).to_dict("records"):
        names = [net.variables[v] for v in random.permutation(len(case))]
        target = "target" if "target" in names else names[0]
        names.remove(target)
        yield target, {name: case[name] for name in names[: random.integers(9)]}


def simulate(
    net: BayesNet, size: int, blanks: float, random: np.random.Generator, samples: int = SAMPLES
) -> tuple[Any, Any]:
    """The true answers; and by sample and answer, the estimate and the ends of its interval."""
    is_mixed = 0 < len(net.continuous) < len(net.variables)  # Its answers are sampled, and slow.
    asked = list(
        questions(net, QUESTIONS // (4 if is_mixed else 2 if net.continuous else 1), random)
    )
    truths, counts = [], []
    for target, evidence in asked:
        is_number = target in net.continuous
        truths += (
            [net.mean(target, evidence)] if is_number else net.query(target, evidence).tolist()
        )
        counts += [is_number or 0.01 < p < 0.99 for p in truths[len(counts) :]]
    found = []
    for _ in range(samples):
        rows = net.sample(size, seed=random)
        fitted = fit_network(rows.mask(random.random(rows.shape) < blanks), net, tol=1e-5)
        found.append(np.vstack([fitted.credible_interval(*question) for question in asked]))
    return np.array(truths)[counts], np.array(found)[:, counts]


def coverage(truths: Any, found: Any) -> str:
    estimates, lows, highs = np.moveaxis(found, -1, 0)
    covered = ((lows <= truths) & (truths <= highs)).mean()
    spreads = 3.92 * np.sqrt(np.square(estimates - truths).mean(axis=0))
    width = np.median((highs - lows).mean(axis=0) / spreads)
    cell = f"{covered:.1%}, {width:.2f}"
    return cell if 0.915 <= covered < 0.985 and width <= 1.3 else f"**{cell}**"


def times(name: str, random: np.random.Generator) -> list[str]:
    if name == "telco_churn":
        net = fit_network(read_table(CORPUS / "tables" / f"{name}.csv.gz"))
    else:
        true = network(name, random)
        net = fit_network(true.sample(5000, seed=random), true)
    asked, rows = list(questions(net, 30, random)), net.sample(100_000, seed=random)

    def each(method: Any) -> float:
        return sum(timed(partial(method, *question), 5)[0] for question in asked) / len(asked)

    target = max(net.variables, key=lambda x: (len(net.parents(x)), x))
    pairs = [
        [each(method) for method in (net.query, net.credible_interval)],
        [timed(partial(x, rows, target), 2)[0] for x in (net.predict_proba, net.predict_interval)],
    ]
    return [cell for a, b in pairs for cell in (duration(a), duration(b), f"{b / a:.1f}")]


def main() -> None:
    options = arguments(__doc__, [*COVERED, *TIMED])
    warnings.simplefilter("ignore")
    for title, names, blanks in ("Complete rows", COVERED, 0), ("20% blanks", WITH_BLANKS, 0.2):
        sizes = SIZES[: 2 if blanks else 3]
        header(title, "Network", *(f"{size:,} rows" for size in sizes))
        for name in filter(options.names.__contains__, names):
            net = network(name, random := np.random.default_rng(options.seed))
            row(name, *(coverage(*simulate(net, size, blanks, random)) for size in sizes))
    header("Times", "Network", "Query", "Interval", "Ratio", "100,000 rows", "Intervals", "Ratio")
    for name in filter(options.names.__contains__, TIMED):
        row(name, *times(name, np.random.default_rng(options.seed)))


if __name__ == "__main__":
    main()
