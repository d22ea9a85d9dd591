import gzip
import random

import numpy as np
import pytest
from memory import peak_memory
from oracle import random_cpts

from priorly.datasets import FileError, TooLarge
from priorly.reasoning import BayesNet, read_network, write_network

NAMES = [f"v{i}" for i in range(40)]
STATES = '<state id="a"/><state id="b"/>'
ROOTS = "".join(f'<cpt id="{x}">{STATES}<probabilities>1 0</probabilities></cpt>' for x in NAMES)


def many_defaults():
    """Each table is within the limit, but together they are not."""
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in NAMES)
    families = [NAMES[max(v - 22, 0) : v + 1][::-1] for v in range(40)]
    return text + "".join(f"probability ({' '.join(own)}) {{ default 1 0; }}" for own in families)


def xdsl(tag, states, parents, rest):
    node = f'<{tag} id="x">{states}<parents>{" ".join(parents)}</parents>{rest}</{tag}>'
    return f"<smile><nodes>{ROOTS}{node}</nodes></smile>"


HUGE = {
    "defaults.bif": (many_defaults, "table entries"),
    "states.bif": (lambda: "variable a { type discrete [999999999] { a }; }", "states of a"),
    "name.bif": (lambda: f"variable {'a' * 2000} {{ type discrete [1] {{ a }}; }}", "characters"),
    "statements.bif": (lambda: "network a {" + ";" * 5_000_001, "occurrences of ';'"),
    "variables.net": (lambda: 'node a { states = ("b"); }' * 200_000, "variables"),
    "variables.xdsl": (lambda: "<smile><nodes>" + '<cpt id="a"/>' * 200_000, "variables"),
    "nested.net": (lambda: "net {" * 100_000, "nested blocks"),
    "nested.dne": (lambda: "bnet a {" + "a = b {" * 100_000, "nested blocks"),
    "states.dne": (lambda: "bnet a { node A { numstates = 99999999999; }; };", "states of a"),
    "nested.xml": (lambda: "<BIF>" * 100_000, "nested elements"),
    "runaway.xml": (lambda: "<PROBABILITY>" * 300_000, "nested elements"),
    "comment.xml": (lambda: "<BIF><!--" + "a" * 7_000_000, "bytes in a tag"),
    "rules.xml": (lambda: "<!DOCTYPE a [" + '<!ATTLIST a b CDATA "c">' * 999, "attributes"),
    "certain.xdsl": (
        lambda: xdsl("deterministic", STATES, NAMES, "<resultingstates/>"),
        "table entries",
    ),
    "noisy.xdsl": (
        lambda: xdsl(
            "noisymax",
            "".join(f'<state id="s{i}"/>' for i in range(2000)),
            ["v0"],
            "<strengths/><parameters/>",
        ),
        "table entries",
    ),
    "variables.uai": (lambda: "BAYES 1000000000", "variables"),
    "states.uai": (lambda: "BAYES 1 1000000000", "states of a"),
    "tables.uai": (lambda: "MARKOV 1 2 1000000000", "tables"),
    "entries.uai": (lambda: "MARKOV 3 1000 1000 1000 1 3 0 1 2 1000000000", "table entries"),
}


@pytest.mark.parametrize("name", HUGE)
def test_too_much_is_refused_in_little_memory(name, write):
    make, things = HUGE[name]
    path = write(make(), name)

    def refuse():
        with pytest.raises(TooLarge, match=f"past the limit of [0-9,]+ {things}"):
            read_network(path)

    assert peak_memory(refuse) < 50e6


def test_decompression_stops_at_the_limit(write):
    path = write(gzip.compress(bytes(10 << 20), 1) * 100, "n.net.gz")

    def refuse():
        with pytest.raises(TooLarge, match="200 MB"):
            read_network(path)

    assert peak_memory(refuse) < 320e6


def test_xml_expands_no_entity_and_opens_no_other_file(write):
    other = write('<!ENTITY e "from outside">', "other.dtd").as_uri()
    laughs = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    body = """<BIF><NETWORK><VARIABLE><NAME>A</NAME><OUTCOME>a&e;</OUTCOME></VARIABLE>
    <DEFINITION><FOR>A</FOR><TABLE>1</TABLE></DEFINITION></NETWORK></BIF>"""
    for doctype in (
        f'[<!ENTITY e0 "ha">{laughs}<!ENTITY e "&e9;">]',
        f'[<!ENTITY e SYSTEM "{other}">]',
        f'[<!ENTITY % p SYSTEM "{other}"> %p;]',
        f'SYSTEM "{other}"',
    ):
        with pytest.raises(FileError, match=r"line 1: the XML entity '\w+' is not expanded"):
            read_network(write(f"<!DOCTYPE BIF {doctype}>{body}", "n.xml"))
    harmless = f'<!DOCTYPE BIF SYSTEM "{other}">{body.replace("&e;", "")}'
    assert read_network(write(harmless, "n.xml")).states("A") == ["a"]


@pytest.mark.filterwarnings("ignore::priorly.datasets.PriorlyWarning")
@pytest.mark.parametrize("suffix", ["bif", "xml", "net", "xdsl", "uai"])
def test_damage_gives_a_network_or_a_file_error(suffix, tmp_path):
    chooser, path = random.Random(0), tmp_path / f"n.{suffix}"
    write_network(BayesNet(random_cpts(np.random.default_rng(2))), path)
    text, refused = path.read_text(), 0
    for _ in range(300):
        start, other = chooser.randrange(len(text)), chooser.randrange(len(text))
        patch = chooser.choice(["", text[other : other + 20], *'"(){};<>%#-9'])
        path.write_text(text[:start] + patch + text[start + chooser.randrange(8) :])
        try:
            read_network(path)
        except (FileError, TooLarge) as error:
            refused += str(path) in str(error)
    assert refused > 100
