"""XMLBIF 0.2 and 0.3, as JavaBayes, Weka, AIspace, pgmpy and aGrUM write it."""

from collections.abc import Iterator
from html import escape

from ...datasets.errors import shown
from .draft import Draft, Kind
from .markup import MARKS, TEXT, Element, parse_markup
from .outline import Outline, Spelling
from .tables import Labelled, Listed, Table

__all__ = ["MARKS", "SPELLING", "parse", "write"]

_KINDS: dict[str, Kind] = {
    "nature": "chance",
    "chance": "chance",
    "discrete": "chance",
    "decision": "decision",
    "utility": "utility",
}


def _is_plain(text: str) -> bool:
    return bool(TEXT.fullmatch(text)) and text == text.strip()


SPELLING = Spelling(_is_plain, _is_plain)


def parse(text: str, draft: Draft) -> None:
    root = parse_markup(text)
    if root.tag not in ("bif", "network"):
        raise root.span.error(
            f"this XML starts with {shown(root.tag)}, so it is neither XMLBIF nor XDSL. "
            "Export the network as one of those."
        )
    for element in (root if root.tag == "network" else root.one("network")).children:
        if element.tag == "variable":
            _variable(element, draft)
        elif element.tag in ("definition", "probability"):
            parents = [given.text for given in element.all("given")]
            draft.define(element.one("for").text, parents, element.span, _table(element))


def _variable(element: Element, draft: Draft) -> None:
    name, inner = element.one("name").text, element.optional("type")
    kind = (inner.text if inner else element.attribute("type", "nature")).lower()
    if kind not in _KINDS:
        raise element.span.error(
            f"{shown(name)} is of the type {shown(kind)}, which cannot be read. Make it discrete."
        )
    states = [state.text for state in element.all("outcome", "value")]
    draft.declare(name, states, element.span, _KINDS[kind])
    if any(own.text.startswith("observed ") for own in element.all("property")):
        draft.has_finding(name)


def _table(element: Element) -> Table | None:
    """Version 0.3's <DEFINITION> lists rows. Version 0.2's <PROBABILITY> is like BIF's."""
    whole, default = element.optional("table"), element.optional("default")
    entries = element.all("entry")
    if element.tag == "definition":
        if default or entries:
            raise element.span.error("a <definition> must give its numbers in one <table>.")
        return Listed(whole.span) if whole else None
    rows = [entry.one("table").span for entry in entries]
    return Labelled(
        element.span,
        labels=lambda key, _: key,
        locate=rows.__getitem__,
        keys=[tuple(value.text for value in entry.all("value")) for entry in entries],
        texts=[row.text for row in rows],
        whole=whole.span if whole else None,
        default=default.one("table").span if default else None,
    )


def write(outline: Outline) -> Iterator[str]:
    outline.keep_noisy()
    names = [escape(name, quote=False) for name in outline.names]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield from outline.notes("<!--", " -->")
    yield '<BIF VERSION="0.3">\n<NETWORK>\n<NAME>unknown</NAME>\n'
    for v, name in enumerate(names):
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{name}</NAME>\n'
        for state in outline.states[v]:
            yield f"  <OUTCOME>{escape(state, quote=False)}</OUTCOME>\n"
        yield "  <PROPERTY>position = ({}, {})</PROPERTY>\n".format(*outline.positions[v])
        yield "</VARIABLE>\n"
    for v, rows in outline.tables():
        yield f"<DEFINITION>\n  <FOR>{names[v]}</FOR>\n"
        for parent in outline.parents[v]:
            yield f"  <GIVEN>{names[parent]}</GIVEN>\n"
        yield "  <TABLE>"
        yield from map("\n    ".__add__, rows)
        yield "\n  </TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"
