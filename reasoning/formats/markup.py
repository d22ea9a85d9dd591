"""XML as a tree that knows its lines. No entity is expanded, and nothing outside is opened."""

import re
from typing import Any, NoReturn
from xml.parsers import expat

from ...datasets.errors import FileError, TooLarge, shown
from .limits import MOST_DEPTH, MOST_TAG_BYTES, past_limit, require_few_variables
from .scanner import Span

MARKS = "<="
# What XML 1.0 can hold on one line, and gives back unchanged.
TEXT = re.compile("[ -~\xa0-\ud7ff\ue000-\ufffc\U00010000-\U0010ffff]++")

# The text is already decoded, and JavaBayes's `<?XML VERSION="1.0"?>` is not well-formed.
_DECLARATION = re.compile(r"\s*+<\?xml\s[^>]*+>", re.IGNORECASE)
_BROKEN_COMMENT = re.compile(r"<!- [^<>\n]*+(?<=-)>")  # from some versions of aGrUM
_VARIABLE = re.compile(r"<(?:VARIABLE|variable|cpt|deterministic|noisymax)[\s>]")
_PIECE = 1 << 20
_MOST_ATTRIBUTE_RULES = 100


class Element:
    """`content` is the text of an element that has no children."""

    __slots__ = ("attributes", "children", "content", "line", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag, self.attributes, self.line = tag, attributes, line
        self.children: list[Element] = []
        self.content = ""

    @property
    def text(self) -> str:
        return self.content.strip()

    @property
    def span(self) -> Span:
        return tuple.__new__(Span, (self.content, 0, len(self.content), self.line, 0))

    def attribute(self, name: str, default: str = "") -> str:
        return self.attributes.get(name) or self.attributes.get(name.upper(), default)

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> "Element | None":
        found = None
        for child in self.children:
            if child.tag == tag:
                if found is not None:
                    raise child.span.error(f"<{self.tag}> has a second <{tag}>. Keep one.")
                found = child
        return found

    def one(self, tag: str) -> "Element":
        if (found := self.optional(tag)) is None:
            owner = f" {shown(self.attributes['id'])}" if "id" in self.attributes else ""
            raise self.span.error(f"<{self.tag}>{owner} has no <{tag}>. Add one.")
        return found


def parse_markup(text: str) -> Element:
    """The root. Tags are in lower case, without their namespace prefixes."""
    require_few_variables(text, _VARIABLE)
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    return _Builder().root(_BROKEN_COMMENT.sub("", text).encode(errors="replace"))


class _Builder:
    def __init__(self) -> None:
        self.open = [Element("", {}, 1)]
        self.tags: dict[str, str] = {}
        self.pieces: list[str] = []  # of text, since the last element started
        self.attribute_rules = 0
        self.parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self.pieces.append
        parser.CommentHandler = self._comment
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._entity
        parser.AttlistDeclHandler = self._attribute_rule

    def root(self, data: bytes) -> Element:
        try:
            for start in range(0, len(data), _PIECE):
                self.parser.Parse(data[start : start + _PIECE], False)
                if start - self.parser.CurrentByteIndex > MOST_TAG_BYTES:
                    self._refuse(past_limit(MOST_TAG_BYTES, "bytes in a tag or comment"))
            self.parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise FileError(
                f"line {error.lineno}: this is not well-formed XML "
                f"({expat.ErrorString(error.code)}). Mend the file there."
            ) from None
        finally:
            del self.parser  # Its handlers would keep the tree alive.
        return self.open[0].children[0]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        plain = self.tags.get(tag) or self.tags.setdefault(tag, tag.rpartition(":")[2].lower())
        element, opened = Element(plain, attributes, self.parser.CurrentLineNumber), self.open
        opened[-1].children.append(element)
        opened.append(element)
        self.pieces.clear()
        if len(opened) > MOST_DEPTH:
            self._refuse(past_limit(MOST_DEPTH, "nested elements"))

    def _end(self, _: str) -> None:
        element = self.open.pop()
        if not element.children:
            element.content = "".join(self.pieces)

    def _comment(self, text: str) -> None:
        self.pieces.append("\n" * text.count("\n"))  # so that the numbers after it keep their lines

    def _entity(self, name: str, *_: Any) -> NoReturn:
        raise FileError(
            f"line {self.parser.CurrentLineNumber}: the XML entity {shown(name)} is not expanded, "
            "for safety. Write its text in its place."
        )

    def _attribute_rule(self, *_: Any) -> None:
        self.attribute_rules += 1
        if self.attribute_rules > _MOST_ATTRIBUTE_RULES:
            self._refuse(past_limit(_MOST_ATTRIBUTE_RULES, "attributes in a DTD"))

    def _refuse(self, message: str) -> NoReturn:
        raise TooLarge(f"line {self.parser.CurrentLineNumber}: {message}")
