"""Comments that hold the labels which a format cannot, so that they come back unchanged."""

import json
import re
from typing import Any, NamedTuple

from ...datasets.errors import InputError
from ...datasets.label_json import label_from_json, label_to_json
from .limits import require_few_marks
from .scanner import span_of

_DECODER = json.JSONDecoder()
_TAG = "priorly labels: "
_NOTE = re.compile(rf"\n[ \t]*+(?://|%|#|<!--) {_TAG}([^\n]*+)")  # far quicker than with ^
# These would end an XML comment, or be taken for syntax by readers that search comments too.
_RISKY = re.compile(r"[-=(/ ](?:(?<=--)|(?<=node )|(?<=[=(/]))")


class Note(NamedTuple):
    """A variable's own name and states, by those in the file."""

    name: Any
    states: dict[str, Any]
    is_reversed: bool = False  # The file lists the states from last to first.


def note_text(written_name: str, note: Note) -> str:
    fields = {"id": written_name, "name": label_to_json(note.name)}
    if note.states:
        fields["states"] = {key: label_to_json(label) for key, label in note.states.items()}
    if note.is_reversed:
        fields["reversed"] = True
    return _TAG + _RISKY.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(fields))


def read_notes(text: str) -> dict[str, Note]:
    """By the name in the file, in the order of the notes."""
    notes: dict[str, Note] = {}
    if _TAG not in text:
        return notes
    for match in _NOTE.finditer("\n" + text):
        try:
            require_few_marks(match[1], ",[{")
            fields = _DECODER.raw_decode(match[1])[0]
            states = {key: label_from_json(x) for key, x in fields.get("states", {}).items()}
            note = Note(label_from_json(fields["name"]), states, bool(fields.get("reversed")))
            for label in (note.name, *states.values()):
                label_to_json(label)  # refuses what is no label
            notes[fields["id"]] = note
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            RecursionError,
        ):
            raise _damaged(match) from None
    return notes


def _damaged(match: re.Match[str]) -> InputError:
    return (
        span_of(match)
        ._replace(first_line=0)
        .error(
            "the comment that holds a variable's labels is damaged. "
            "Delete it to use the names in the file."
        )
    )
