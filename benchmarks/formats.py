"""Reading network files, beside pyAgrum and pgmpy, and how the time grows with the file."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pyagrum as gum
from common import NETWORKS, arguments, header, plain_bif, row, summary, timed, times
from pgmpy import readwrite

from priorly.reasoning import CPT, BayesNet, read_network, write_network

EVERY_NETWORK = ["asia", *NETWORKS, "munin1", "barley"]
SUFFIXES = ["bif", "bifxml", "net", "xdsl", "uai"]
PGMPY_READERS = {"bif": "BIF", "bifxml": "XMLBIF", "net": "NET", "xdsl": "XDSL"}
# pgmpy's NET reader takes time quadratic in the nodes: minutes on the larger networks.
MOST_NODES_FOR_PGMPY_NET = 40


def best(work: Callable[[], Any]) -> float:
    """The shortest of as many runs as fit in about a quarter of a second."""
    first = timed(work, 1)[0]
    return first if first > 1 else min(first, timed(work, min(int(0.25 / first) + 1, 200))[0])


def read_with_pgmpy(path: str) -> Any:
    return getattr(readwrite, f"{PGMPY_READERS[Path(path).suffix[1:]]}Reader")(path).get_model()


def bif(names: list[str]) -> dict[str, BayesNet]:
    header("Reading BIF", "Network", "kB", "priorly, ms", "vs pyAgrum", "vs pgmpy")
    nets, ratios = {}, []
    for name in names:
        with plain_bif(name) as path:
            nets[name] = read_network(path)
            ours, *peers = (
                best(partial(read, path)) for read in (read_network, gum.loadBN, read_with_pgmpy)
            )
            ratios.append([peer / ours for peer in peers])
            size = f"{Path(path).stat().st_size / 1000:,.0f}"
        row(name, size, f"{ours * 1000:.3g}", *map(times, ratios[-1]))
    for peer in zip(*ratios, strict=True):
        summary(list(peer))
    return nets


def other_formats(nets: dict[str, BayesNet], folder: Path) -> None:
    header(
        "The same networks in each format: geometric mean (least to most)",
        *("Format", "Read all, ms", "vs pyAgrum", "vs pgmpy", "Write all, ms"),
    )
    for suffix in SUFFIXES[1:]:
        path, reading, writing = str(folder / f"net.{suffix}"), 0.0, 0.0
        against_agrum, against_pgmpy = [], []
        for net in nets.values():
            writing += timed(partial(write_network, net, path))[0]
            reading += (ours := best(partial(read_network, path)))
            against_agrum.append(best(partial(gum.loadBN, path)) / ours)
            is_slow = suffix == "net" and len(net.variables) > MOST_NODES_FOR_PGMPY_NET
            if suffix in PGMPY_READERS and not is_slow:
                against_pgmpy.append(best(partial(read_with_pgmpy, path)) / ours)
        spreads = map(spread, (against_agrum, against_pgmpy))
        row(suffix, f"{reading * 1000:.0f}", *spreads, f"{writing * 1000:.0f}")
    print(f"\npgmpy reads NET only up to {MOST_NODES_FOR_PGMPY_NET} nodes here, and fails on UAI.")


def spread(ratios: list[float]) -> str:
    if not ratios:
        return "-"
    return f"{times(geometric_mean(ratios))} ({times(min(ratios))} to {times(max(ratios))})"


def long_chain(nodes: int, random: np.random.Generator) -> BayesNet:
    parents = [[f"v{p}" for p in range(max(v - 2, 0), v)] for v in range(nodes)]
    return BayesNet(
        CPT(f"v{v}", ["a", "b"], random.dirichlet([1, 1], [2] * len(own)), own)
        for v, own in enumerate(parents)
    )


def one_table(parents: int, random: np.random.Generator) -> BayesNet:
    roots = [CPT(f"v{v}", list("abcd"), [0.25] * 4) for v in range(parents)]
    table = random.dirichlet([1] * 4, [4] * parents)
    return BayesNet([*roots, CPT("child", list("abcd"), table, [root.name for root in roots])])


def as_netica(net: BayesNet, path: Path) -> None:
    nodes = (
        f"node {name} {{ states = ({', '.join(net.states(name))}); "
        f"parents = ({', '.join(net.parents(name))});\n"
        f"probs = ({', '.join(map(repr, net.cpt(name).table.ravel().tolist()))}); }};\n"
        for name in net.variables
    )
    path.write_text(f"bnet net {{\n{''.join(nodes)}}};\n")


def growth(folder: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    header(
        "Time for 16 times the input, as a multiple: 16 is linear",
        *("Format", "Read 1,000 to 16,000 nodes", "Write", "Read 65,536 to 1,048,576 entries"),
        "Write",
    )
    pairs = [
        [long_chain(1000, random), long_chain(16_000, random)],
        [one_table(7, random), one_table(9, random)],
    ]
    for suffix in [*SUFFIXES, "json", "dne"]:
        path, cells = folder / f"net.{suffix}", []
        for pair in pairs:
            writing, reading = [], []
            for net in pair:
                write = as_netica if suffix == "dne" else write_network
                writing.append(timed(partial(write, net, path), 2)[0])
                reading.append(timed(partial(read_network, path), 2)[0])
            cells.append(f"{reading[1] / reading[0]:.0f}")
            cells.append("-" if suffix == "dne" else f"{writing[1] / writing[0]:.0f}")
        row(suffix, *cells)


def main() -> None:
    given = arguments(__doc__, EVERY_NETWORK)
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        other_formats(bif(given.names), Path(folder))
        growth(Path(folder), given.seed)


if __name__ == "__main__":
    main()
