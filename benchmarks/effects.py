"""How often the 95% intervals of `effect` cover the truth, and how wide they are.

Each cell has the coverage, and then the mean width over that of the estimates' own spread. All the
settings are the defaults, and the graph is the true one unless it says otherwise. A generated table
is drawn 200 times, so a coverage is within about 3 points. Its truth is the mean difference over a
million cases that were given both treatments.

On a standard network, each of 200 samples is asked about one of 20 pairs of a variable and an event
that it affects by 0.02 or more. The spread is then the root mean square of errors over half widths.
"""

import warnings
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row
from scipy.special import expit

from priorly.learning import fit_network, learn_structure
from priorly.reasoning import read_network

SIZES, REPEATS = (200, 1000, 10_000), 200
CONFOUNDED = [*((z, x) for z in ("age", "income", "site") for x in "ty"), ("t", "y")]
FRONT_DOOR = [("u", "t"), ("u", "y"), ("t", "m"), ("m", "y")]


def generate(kind: str, rows: int, random: Any, forced: Any = None) -> pd.DataFrame:
    age, income = random.normal(size=rows), random.lognormal(size=rows)
    site, noise, chance = random.integers(4, size=rows), *random.normal(size=(2, rows))
    logs, by_site = np.log(income), np.array([-1, 0, 0.3, 0.7])[site]
    person = np.arange(rows) // (5 if kind == "groups" else 1)
    if kind == "groups":
        age, chance, noise = age[person], chance[person], noise / 2 + noise[::-1][person]
    risk = age + 0.1 * income + by_site
    if kind == "curves and steps":
        risk = 0.6 * (age**2 - 1) + 0.6 * logs + (age > 1) + by_site * age / 2
    if kind == "front door":
        risk = age
    t = 0.5 * risk + chance if kind == "dose" else 1 * (0.5 * risk + chance > 0.3)
    t = t if forced is None else np.full(rows, forced)
    y = 2 * t + 2 * risk + 2 * noise
    columns = {"age": age, "income": income, "site": np.array(list("abcd"))[site], "t": t}
    if kind in ("varying effect", "survey weights"):
        y += t * (1.5 * age + 2 * by_site) + 2 * t * noise
    if kind == "dose":
        y = 2 * np.tanh(t) + 2 * risk + 2 * noise
    if kind == "event":
        y = 1 * (random.random(rows) < expit(0.8 * t + risk - 2))
    if kind == "front door":
        m = 1.5 * t + logs
        return pd.DataFrame({"t": t, "m": m, "y": m + 2 * risk + noise})
    frame = pd.DataFrame(columns | {"y": y})
    if kind == "blanks" and forced is None:
        frame["y"] = frame["y"].mask(random.random(rows) < expit(age + t - 2))
        frame["income"] = frame["income"].mask(random.random(rows) < 0.1)
    return frame.assign(person=person) if kind == "groups" else frame


def estimate(kind: str, rows: int, random: Any) -> Any:
    frame = generate(kind, 3 * rows if kind == "survey weights" else rows, random)
    graph: Any = CONFOUNDED
    options: dict[str, Any] = {"groups": "person"} if kind == "groups" else {}
    if kind == "survey weights":
        chances = np.where(frame["age"] > 0.5, 0.7, 0.17)
        frame = frame.assign(weight=1 / chances)[random.random(len(frame)) < chances]
        options = {"survey_weight": "weight"}
    if kind == "front door":
        graph, options = FRONT_DOOR, {"hidden": {"u": 2}, "n_restarts": 0, "max_iter": 2}
    if kind == "learned graph":
        graph = learn_structure(frame, tiers=[["age", "income", "site"], ["t"], ["y"]])
    return fit_network(frame, graph, **options).effect("t", "y", (0, 1))


def generated(kind: str, rows: int, seed: int) -> str:
    first, second = (generate(kind, 10**6, np.random.default_rng(0), t)["y"].mean() for t in (0, 1))
    random, truth = np.random.default_rng([seed, rows]), second - first
    effects = [estimate(kind, rows, random) for _ in range(REPEATS)]
    values, lows, highs = np.transpose([(x.estimate, x.low, x.high) for x in effects])
    width = np.mean(highs - lows) / (3.92 * np.nanstd(values))
    return f"{np.mean((lows <= truth) & (truth <= highs)):.0%} / {width:.2f}"


def questions(net: Any, random: Any) -> list[tuple[Any, ...]]:
    found, graph = [], net.graph
    pairs = [(a, b) for a in graph for b in graph if a != b and nx.has_path(graph, a, b)]
    for treatment, outcome in (pairs[i] for i in random.permutation(len(pairs))):
        values, event = net.states(treatment)[:2], {outcome: net.states(outcome)[0]}
        exact = net.effect(treatment, event, values)
        if abs(exact.estimate) >= 0.02 and exact.means.between(0.01, 0.99).all():
            found.append((exact.estimate, treatment, event, values))
        if len(found) == 20:
            break
    return found


def standard(name: str, rows: int, seed: int) -> str:
    net, random = read_network(CORPUS / "networks" / f"{name}.bif.gz"), np.random.default_rng(seed)
    asked, covered, errors = questions(net, random), [], []
    for i in range(REPEATS):
        truth, *question = asked[i % len(asked)]
        effect = fit_network(net.sample(rows, seed=random), net).effect(*question)
        covered.append(effect.low <= truth <= effect.high)
        reach = effect.high if truth > effect.estimate else effect.low
        errors.append((truth - effect.estimate) / (reach - effect.estimate))
    return f"{np.mean(covered):.0%} / {1 / (1.96 * np.sqrt(np.mean(np.square(errors)))):.2f}"


KINDS = ("lines", "curves and steps", "varying effect", "event", "dose", "blanks", "survey weights")
KINDS += ("groups", "learned graph", "front door")
CASES = dict.fromkeys(KINDS, generated) | dict.fromkeys(("alarm", "hepar2", "win95pts"), standard)


def main() -> None:
    options = arguments(__doc__, list(CASES))
    warnings.simplefilter("ignore")
    header("", "Table", *(f"{size:,} rows" for size in SIZES))
    for name in options.names:
        row(name, *(CASES[name](name, size, options.seed) for size in SIZES))


if __name__ == "__main__":
    main()
