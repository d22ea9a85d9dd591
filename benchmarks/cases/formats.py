"""Networks in and out of files."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum as gum

from priorly.reasoning import CPT, BayesNet, read_network, write_network

from . import PRIORLY, Pair, case, command

SUFFIXES = {"BIF": "bif", "XMLBIF": "bifxml", "NET": "net", "XDSL": "xdsl", "UAI": "uai"}
NODES = (10, 100, 1000)


def network(nodes, random):
    cards, cpts = random.integers(2, 6, nodes), []
    for v, card in enumerate(cards):
        near = np.arange(max(0, v - 20), v)
        parents = random.permutation(near)[: random.integers(0, 4)]
        table = random.dirichlet(np.ones(card), tuple(cards[parents]))
        states = [f"s{state}" for state in range(card)]
        cpts.append(CPT(f"v{v}", states, table, [f"v{parent}" for parent in parents]))
    return BayesNet(cpts)


def same_tables(ours, theirs):
    """In any order of the parents, since pyAgrum reverses them in XDSL and UAI."""
    for v, name in enumerate(ours.variables[:20]):
        table = theirs.cpt(name if name in theirs.names() else v).toarray()
        entries = np.sort(table, None), np.sort(ours.cpt(name).table, None)
        np.testing.assert_allclose(*entries, atol=1e-4)


@case("Read a network", NODES, "nodes", "pyAgrum", tuple(SUFFIXES))
def read_net(nodes, form, random):
    write_network(network(nodes, random), path := f"n.{SUFFIXES[form]}")
    return Pair(partial(read_network, path), partial(gum.loadBN, path), same_tables)


@case("Read a network", NODES, "nodes", forms=("JSON", "DNE"))
def read_other_net(nodes, form, random):
    net, path = network(nodes, random), Path(f"n.{form.lower()}")
    if form == "JSON":
        write_network(net, path)
    else:
        blocks = (
            f"node {name} {{ states = ({', '.join(net.states(name))}); "
            f"parents = ({', '.join(net.parents(name))});\n"
            f"probs = ({', '.join(map(repr, net.cpt(name).table.ravel().tolist()))}); }};\n"
            for name in net.variables
        )
        path.write_text(f"bnet net {{\n{''.join(blocks)}}};\n")
    return Pair(partial(read_network, path))


@case("Write a network", NODES, "nodes", "pyAgrum", tuple(SUFFIXES))
def write_net(nodes, form, random):
    net, suffix = network(nodes, random), SUFFIXES[form]
    write_network(net, "n.bif")
    return Pair(
        partial(write_network, net, f"ours.{suffix}"),
        partial(gum.saveBN, gum.loadBN("n.bif"), f"theirs.{suffix}"),
        lambda *_: same_tables(read_network(f"ours.{suffix}"), gum.loadBN(f"theirs.{suffix}")),
    )


@case("`priorly convert`", NODES, "nodes", "pyAgrum script")
def convert(nodes, _, random):
    write_network(network(nodes, random), "n.bif")
    script = "import pyagrum as gum; gum.saveBN(gum.loadBN('n.bif'), 'theirs.net')"
    return Pair(
        command(PRIORLY, "convert", "n.bif", "ours.net"),
        command(sys.executable, "-c", script),
        lambda *_: same_tables(read_network("ours.net"), gum.loadBN("theirs.net")),
    )
