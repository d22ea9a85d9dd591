"""How far a learned graph can be trusted, against the graph that its rows were drawn from.

A row sums two tables. A pair such as "3 of 47" is the arcs called decided that point against a
true arc, and all that are called decided. "CPDAG" takes every collider of the single search as
certain. The average is of 50 resamples, and "majority" keeps every edge that most of them have.

Gaussians have 16 columns, and slopes of 0.1 to 0.9 either way, so that some edges are too weak to
find. Noise is 20 independent columns of three states.
"""

import warnings
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row

from priorly.learning import averaged_network, equivalence_class, learn_structure
from priorly.reasoning import read_network


def gaussian(degree: int, rows: int, random: np.random.Generator) -> tuple[pd.DataFrame, set]:
    is_arc = np.triu(random.random((16, 16)) < degree / 15, 1)
    slopes = is_arc * random.uniform(0.1, 0.9, is_arc.shape) * random.choice([-1, 1], is_arc.shape)
    values, names = np.zeros((rows, 16)), random.permutation(16).tolist()
    for v in range(16):
        column = values @ slopes[:, v] + random.normal(size=rows)
        values[:, v] = column / column.std()
    return pd.DataFrame(values, columns=names), {
        (names[a], names[b]) for a, b in np.argwhere(is_arc)
    }


def tables(name: str, rows: int, random: np.random.Generator) -> Iterator[tuple[pd.DataFrame, set]]:
    for _ in range(2):
        if name == "noise":
            yield pd.DataFrame(random.integers(3, size=(rows // 5, 20))), set()
        elif name.startswith("gaussian"):
            yield gaussian(int(name[-1]), rows, random)
        else:
            net = read_network(CORPUS / "networks" / f"{name}.bif.gz")
            yield net.sample(rows, seed=random), set(net.graph.edges)


def wrong_and_decided(arcs: list, truth: set) -> tuple[int, int]:
    return sum(arc[::-1] in truth for arc in arcs), len(arcs)


def false_and_missed(graph: nx.DiGraph, truth: set) -> tuple[int, int]:
    found, true = set(map(frozenset, graph.edges)), set(map(frozenset, truth))
    return len(found - true), len(true - found)


def measured(frame: pd.DataFrame, truth: set) -> list[tuple[int, int]]:
    single, average = learn_structure(frame), averaged_network(frame, 50)
    majority = averaged_network(frame, threshold=0.5, confidence=average.graph["confidence"])
    completed = equivalence_class(single)
    decided = [[arc for arc in completed.edges if arc[::-1] not in completed.edges]]
    for graph in (single, average):
        decided.append([(a, b) for a, b, is_open in graph.edges(data="undecided") if not is_open])
    edges = [false_and_missed(graph, truth) for graph in (single, majority, average)]
    return [wrong_and_decided(arcs, truth) for arcs in decided] + edges


def show(name: str, rows: str, figures: np.ndarray) -> None:
    arcs, edges = figures[:3], figures[3:]
    row(name, rows, *(f"{x} of {y}" for x, y in arcs), *(f"{x}, {y}" for x, y in edges))


def main() -> None:
    names = ["alarm", "insurance", "gaussian2", "gaussian4", "gaussian7", "noise"]
    options, total = arguments(__doc__, names), np.zeros((6, 2), int)
    warnings.simplefilter("ignore")
    random = np.random.default_rng(options.seed)
    arcs = ("Wrong arcs: CPDAG", "Single search", "Average")
    edges = ("False, missed edges: single search", "Majority", "Average")
    header("The figure after a Gaussian is its mean degree.", "Truth", "Rows", *arcs, *edges)
    for name in options.names:
        for rows in (500, 5000):
            figures = np.sum([measured(*x) for x in tables(name, rows, random)], axis=0)
            show(name, f"{rows // 5 if name == 'noise' else rows:,}", figures)
            total += figures
    show("All", "", total)


if __name__ == "__main__":
    main()
