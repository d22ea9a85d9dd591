"""Network files: choosing the format, reading and writing."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ...datasets._base.errors import (
    FileError,
    InputError,
    TooLarge,
    listed,
    require_choice,
    shown,
    warn,
)
from ...datasets._base.files import PathLike, atomic_output, format_suffix
from ...datasets._base.text import read_text
from ...datasets._base.threads import collector_paused
from ...datasets._base.types import Label
from ..bayes.cpt import CPT
from ..bayes.factors import as_observed_child
from ..bayes.fitted import FittedNetwork
from ..bayes.network import BayesNet
from . import bif, hugin, json_format, netica, uai, xdsl, xmlbif
from .draft import Draft
from .limits import MOST_BYTES, MOST_MARKS, past_limit, require_few_marks
from .notes import read_notes, restore
from .outline import Outline
from .scanner import about

_MODULES: dict[str, ModuleType] = {
    "bif": bif,
    "xmlbif": xmlbif,
    "net": hugin,
    "xdsl": xdsl,
    "uai": uai,
    "json": json_format,
    "dne": netica,
    "markov": uai,
}
_READ_ONLY = ("dne", "markov")
_OTHER_SUFFIXES = {".xml": "xmlbif", ".bifxml": "xmlbif", ".dnet": "dne", ".oobn": "net"}
_SUFFIXES = {f".{name}": name for name in _MODULES if name != "markov"} | _OTHER_SUFFIXES
_XML = re.compile(r"\s*+<")
_SMILE = re.compile(r"<smile[\s>]")


def is_network_file(path: PathLike) -> bool:
    """By its suffix alone."""
    return format_suffix(path) in (*_SUFFIXES, ".neta")


def read_network(
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str | None = None,
    reversed_parents: bool | None = None,
) -> BayesNet:
    """Read a network from a file, plain or gzipped.

    Variables go by their identifiers, not their display names. Variables and states keep the file's
    order, and are text unless `write_network` saved other labels. Positions, comments and
    experience counts are not kept. Findings saved in the file are not applied, with a warning.

    Parameters
    ----------
    path : str or path-like
        The file. Its suffix, in any case and with or without .gz, chooses the format. One that
        holds XML is then read as XMLBIF or XDSL, whichever it is.
    format : {"bif", "xmlbif", "net", "xdsl", "uai", "dne", "json", "markov"}, optional
        For a file with another suffix. "markov" reads any UAI file as a product of factors.
    encoding : str, optional
        A byte-order mark comes first. The default is that of an XML declaration, or else UTF-8.
        Bytes that do not fit are an error in a name, and are ignored in a comment or title.
    reversed_parents : bool, optional
        Whether XDSL or UAI tables have the first parent changing fastest, as pyAgrum writes them.
        By default they do only if XDSL's `app` attribute, or the layout of the UAI comments, shows
        that it wrote the file. A warning then says so.

    Returns
    -------
    BayesNet
        For a Markov network, one with the same distribution, whose edges come from an elimination
        order and are not causes. The partition function is not kept.

    Raises
    ------
    FileError
        With the line, for bad syntax, a row that does not sum to 1 within 0.005, a missing or
        repeated row, table or variable, or a node that a `BayesNet` cannot hold, such as a decision
        or a utility. Nothing is dropped or given a default table. In JSON, an error about how nodes
        fit together, such as a missing parent, names the node but not its line.
    TooLarge
        Before its tables are built, if the file is past a limit or needs more memory than is free.
    FileNotFoundError
        If there is no such file.

    Notes
    -----
    What is read beyond each format's plain tables, and what is refused:

    BIF
        `table` applies first, then `default`, then labelled rows, whatever their order. Bare states
        may hold spaces, or be intervals such as ``(0, 1]``. ``property function``, which gives
        only some rows, is refused.
    XMLBIF
        DTDs and namespaces are allowed, and so are version 0.2's ENTRY and DEFAULT. Entities other
        than XML's five are refused, and no file that the XML names is opened.
    Hugin
        Rows may be counts. Rows of fractions that miss 1 are scaled, and an expression's saved
        table is used, each with a warning. A continuous node becomes a `LinearGaussian` with its
        discrete parents as `by`, and so first; the file gives its variance, which may be 0. There
        may be one class. Function nodes, instances, and an expression with no table are refused.
    XDSL
        Deterministic and noisy-MAX nodes and submodels are read. Equation, noisy-adder and dynamic
        nodes are refused. GeNIe lists a noisy node's states from highest to absent, and to keep
        that order the node is read as a table. Past 20,000 entries it stays a `NoisyMax`, with its
        states reversed and a warning. With three or more states its meaning follows the textbook,
        and is not confirmed against GeNIe.
    Netica
        `functable`, inheritance, rows without their last entry, and ``@imposs`` as 0 are read. A
        table older than its equation is used, with a warning. Constant nodes are not variables, and
        one with a table gives a warning. Refused are ``@undef``, an equation with no table,
        continuous nodes without levels, disconnected and time-delayed links, and short rows that
        could be too few whole ones, unless each is in parentheses.
    UAI
        Tables may come in any order, with comments. Variables and states are named "0", "1" and so
        on. BAYES rows that do not sum to 1 are refused, except in two cases that give a warning.
        pgmpy reverses the whole scope, and if the rows sum to 1 only that way they are read so.
        A file with evidence folded into its tables, such as a pedigree with one-state variables,
        is read as MARKOV. In pyAgrum's MARKOV files a table's order is not that of its scope, but
        that of the comment after its length, which is followed with a warning.

    Hugin and Netica states that have no names go by their titles, numbers or intervals. An interval
    includes its lower bound, and a number within it will do as evidence. A bound that is given
    twice is a state of its own, and evidence on such a variable must name the interval.

    Examples
    --------
    >>> from priorly.datasets import example_path
    >>> from priorly.reasoning import read_network
    >>> read_network(example_path("asia")).parents("dysp")
    ['bronc', 'either']
    """
    name = _format_of(path, format)
    may_be_xml = format is None
    net: BayesNet = read_built(path, Draft.network, name, may_be_xml, encoding, reversed_parents)
    return net


def read_built(
    path: PathLike,
    build: Callable[[Draft], Any],
    name: str,
    may_be_xml: bool,
    encoding: str | None,
    reversed_parents: bool | None,
) -> Any:
    """What `build` makes of a file's variables and tables."""
    text = read_text(path, encoding, MOST_BYTES, has_comments=name != "json")
    with about(path), collector_paused():
        # Weka saves XMLBIF as .bif, and either kind of XML may be named .xml.
        if may_be_xml and _XML.match(text):
            name = "xdsl" if _SMILE.search(text) else "xmlbif"
        if reversed_parents and name not in ("xdsl", "uai"):
            raise InputError("reversed_parents is only for XDSL and UAI. Leave it out.")
        module = _MODULES[name]
        require_few_marks(text, module.MARKS)
        if name == "json":
            return module.network_of(text)
        draft = Draft(reversed_parents)
        draft.notes = read_notes(text)
        (module.parse_product if name == "markov" else module.parse)(text, draft)
        built = build(draft)
        if isinstance(built, BayesNet):
            restore(built, text)
    _warn_of_remarks(path, draft)
    return built


def read_evidence(path: PathLike, net: BayesNet) -> dict[Label, Label]:
    """Read the findings in a UAI evidence file.

    Parameters
    ----------
    path : str or path-like
        A .evid file of one case: a count, and then the number of each variable and of its state.
    net : BayesNet
        The network whose variables and states those numbers count, from 0.

    Returns
    -------
    dict
        By variable, its state, to give as evidence.

    Raises
    ------
    FileError
        If a number is out of range, a variable has two states, or there are several cases.
    """
    text, model = read_text(path, None, MOST_BYTES >> 4, has_comments=True), net._model
    with about(path):
        findings = uai.read_findings(text, list(map(len, model.states)))
    return {model.names.labels[v]: model.states[v].labels[x] for v, x in findings.items()}


def read_factors(path: PathLike) -> tuple[BayesNet, dict[Label, Label]]:
    """Read a UAI file as a product of factors, where that is too wide for `read_network`.

    The variables are uniform, and each factor is a child of its scope, named "factor 0" and so on.
    Such a network can be sampled, or solved by cutset conditioning.

    Parameters
    ----------
    path : str or path-like
        A MARKOV or BAYES file, plain or gzipped.

    Returns
    -------
    net : BayesNet
        The variables and the factors.
    factors : dict
        The evidence that switches the factors on. Every query must be given it.

    Raises
    ------
    FileError
        With the line, if the file is malformed or a number is negative.
    TooLarge
        If it is past a limit on network files.
    """
    text, draft = read_text(path, None, MOST_BYTES, has_comments=True), Draft()
    with about(path):
        require_few_marks(text, uai.MARKS)
        factors = uai.read_listing(text, draft).factors
        roots = [
            CPT(name, states, np.full(len(states), 1 / len(states)))
            for name, (states, *_) in draft.variables.items()
        ]
        children = [
            CPT(f"factor {i}", ["on", "off"], as_observed_child(factor), map(str, factor.scope))
            for i, factor in enumerate(factors)
        ]
        net = BayesNet(roots + children)
    _warn_of_remarks(path, draft)
    return net, {child.name: "on" for child in children}


def write_network(net: BayesNet, path: PathLike, *, format: str | None = None) -> None:
    """Save a network, with every number in full. Reading it gives the same labels and tables.

    Parameters
    ----------
    net : BayesNet
        The network.
    path : str or path-like
        Its suffix chooses the format, and a further .gz compresses it. An old file is replaced only
        once the new one is whole.
    format : {"bif", "xmlbif", "net", "xdsl", "uai", "json"}, optional
        For a path with another suffix.

    Raises
    ------
    FileError
        If the suffix is of no format that can be written, a label is of a type that cannot be
        saved, or the format cannot hold a continuous or logistic node. `BayesNet.discretise` makes
        a network that any format can hold.
    TooLarge
        If the file would be past a limit of `read_network`.

    Notes
    -----
    A label that a format or its usual readers cannot take is written as a plain stand-in, which is
    what other programs see. Comments hold the real labels with their types, the summaries of bins,
    how a fitted network's table was read, and which learned arcs are undecided. A program that
    saves the file again will drop them. These labels are written as they are:

    BIF
        ASCII words other than its keywords; whole numbers as states.
    XMLBIF
        Any text on one line, without outer spaces.
    Hugin
        Identifiers as names; ASCII text without quotes or backslashes as states. pgmpy cannot read
        a state with a space, comma or parenthesis.
    XDSL
        ASCII identifiers that start with a letter.
    UAI
        None. The comments follow the last table.

    JSON keeps noisy nodes, and so does XDSL if each parent has a state without effect; pgmpy and
    pyAgrum skip such nodes. Otherwise they are written as full tables, with a warning. Only JSON
    keeps a fitted network's counts and prior, and only if the file is still small enough to read.
    Any other file warns that it lacks them.

    JSON keeps continuous and logistic nodes. Hugin keeps continuous ones, but has a regression for
    each setting of the discrete parents, so additive effects are written out, with a warning.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from priorly.reasoning import CPT, BayesNet, read_network, write_network
    >>> net = BayesNet([CPT("heart rate", ["<60", "normal"], [0.1, 0.9])])
    >>> with TemporaryDirectory() as folder:
    ...     write_network(net, f"{folder}/heart.bif")
    ...     read_network(f"{folder}/heart.bif").states("heart rate")
    ['<60', 'normal']
    """
    if not isinstance(net, BayesNet):
        raise InputError(f"Expected a BayesNet and then a path, not a {type(net).__name__}.")
    name, remarks = format_to_write(path, format), []
    module, keeps_counts = _MODULES[name], name == "json"
    with about(f"Cannot write {path}"):
        if name == "json":
            text = module.to_json(net)
            if keeps_counts and len(text.encode(errors="backslashreplace")) > MOST_BYTES:
                text, keeps_counts = module.to_json(net, keep_fit=False), False
        else:
            _require_holdable(net, name)
            outline = Outline(net, module.SPELLING)
            text, remarks = _joined(module.write(outline)), outline.remarks
        if len(text) > MOST_MARKS:
            require_few_marks(text, module.MARKS)
        data = text.encode(errors="backslashreplace")
        _require_readable(len(data))
    if isinstance(net, FittedNetwork) and not keeps_counts:
        remarks.append(
            "it holds the tables and bins, but not the counts that they were fitted from. "
            f"Intervals and updates need those, which .json keeps up to {MOST_BYTES >> 20} MB."
        )
    for remark in remarks:
        warn(f"{path}: {remark}")
    with atomic_output(path) as file:
        file.write(data)


def format_to_write(path: PathLike, format: str | None = None) -> str:
    """The format's name. Commands ask first, so as to refuse a path before any work is done."""
    name = format or _SUFFIXES.get(format_suffix(path))
    writable = [known for known in _MODULES if known not in _READ_ONLY]
    if format is not None and format not in _READ_ONLY:
        require_choice("format", format, writable)
    if name not in writable or (format is None and format_suffix(path) == ".oobn"):
        raise FileError(
            f"Cannot write {path}: its name must end in .bif, .xml, .net, .xdsl, .uai or .json, "
            "with or without .gz." + (" Netica opens .net files." if name == "dne" else "")
        )
    return str(name)


def _require_holdable(net: BayesNet, format: str) -> None:
    """Hugin has continuous nodes, though none with a discrete child. Others have only tables."""
    model = net._model
    logistic = [v for v in model.regressions if not model.is_continuous(v)]
    for v in logistic if format == "net" else (*model.continuous, *logistic):
        kind = "continuous" if model.is_continuous(v) else "logistic"
        raise FileError(
            f"{shown(model.names.labels[v])} is a {kind} node, which this format cannot hold. "
            f"Write .json{'' if logistic else ' or .net'}, or first make tables of the network, "
            "with `discretise` or `priorly convert --bins 8`."
        )


def _format_of(path: PathLike, format: str | None) -> str:
    if format is not None:
        require_choice("format", format, _MODULES)
        return format
    suffix = format_suffix(path)
    if suffix == ".neta":
        raise FileError(f"{path} is in Netica's binary format. In Netica, save it as a .dne file.")
    if suffix not in _SUFFIXES:
        raise FileError(
            f"{path} is not a network file: its name must end in .bif, .xml, .net, .xdsl, .uai, "
            f".dne or .json, not {shown(Path(path).suffix)}. Rename it, or give its format."
        )
    return _SUFFIXES[suffix]


def _warn_of_remarks(path: PathLike, draft: Draft) -> None:
    for message, names in draft.remarks.items():
        warn(f"{path}: {message.format(listed(names))}")


def _joined(parts: Iterable[str]) -> str:
    """Stops as soon as the text is too long."""
    parts, pieces, length = iter(parts), [], 0
    while some := list(islice(parts, 1000)):
        pieces.append("".join(some))
        _require_readable(length := length + len(pieces[-1]))
    return "".join(pieces)


def _require_readable(length: int) -> None:
    if length > MOST_BYTES:
        raise TooLarge(past_limit(MOST_BYTES >> 20, "MB that can be read back"))
