"""Comments that hold what a format cannot: labels, how a table was read, and undecided arcs."""

import json
import re
from typing import Any, NamedTuple

from ...datasets._base.errors import InputError
from ...datasets.conventions import Conventions
from ...datasets.intervals import summary_from_json, summary_to_json
from ...datasets.label_json import label_from_json, label_to_json
from ..bayes.model import Model
from ..bayes.network import BayesNet
from ..bayes.provenance import Provenance
from .limits import require_few_marks
from .scanner import span_of

_DECODER = json.JSONDecoder()
_TAGS = _TAG, _READING_TAG, _ARCS_TAG = "priorly labels: ", "priorly reading: ", "priorly arcs: "
_NOTE, _READING, _ARCS = (  # far quicker than with ^
    re.compile(rf"\n[ \t]*+(?://|%|#|<!--) {tag}([^\n]*+)") for tag in _TAGS
)
_SUBJECTS = {
    _READING_TAG: ("how its table was read", "read tables as usual"),
    _ARCS_TAG: ("what was learned of its arcs", "take their directions as they stand"),
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
# These would end an XML comment, or be taken for syntax by readers that search comments too.
_RISKY = re.compile(r"[-=(/ ](?:(?<=--)|(?<=node )|(?<=[=(/]))")


class Note(NamedTuple):
    """A variable's real name and states, by those in the file."""

    name: Any
    states: dict[str, Any]
    is_reversed: bool = False  # The file lists the states from last to first.
    summary: Any = None


def note_text(written_name: str, note: Note) -> str:
    fields = {"id": written_name, "name": label_to_json(note.name)}
    if note.states:
        fields["states"] = {key: label_to_json(label) for key, label in note.states.items()}
    if note.is_reversed:
        fields["reversed"] = True
    if note.summary is not None:
        fields["summary"] = summary_to_json(note.summary)
    return _TAG + _in_a_comment(fields)


def network_notes(model: Model) -> list[str]:
    notes = {_READING_TAG: model.conventions.to_json(), _ARCS_TAG: model.provenance.to_json()}
    return [tag + _in_a_comment(fields) for tag, fields in notes.items() if fields]


def _in_a_comment(fields: dict[str, Any]) -> str:
    return _RISKY.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(fields))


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
            summary = summary_from_json(fields.get("summary"))
            note = Note(
                label_from_json(fields["name"]), states, bool(fields.get("reversed")), summary
            )
            for label in (note.name, *states.values()):
                label_to_json(label)  # refuses what is no label
            notes[fields["id"]] = note
        except _MALFORMED:
            raise _damaged(match, "a variable's labels", "use the names in the file") from None
    return notes


def restore(net: BayesNet, text: str) -> None:
    """Gives a network that has just been read what the `network_notes` say."""
    for tag, pattern in ((_READING_TAG, _READING), (_ARCS_TAG, _ARCS)):
        if tag not in text or not (match := pattern.search("\n" + text)):
            continue
        try:
            require_few_marks(match[1], ",[{")
            fields = _DECODER.raw_decode(match[1])[0]
            if tag == _READING_TAG:
                net._reading_as(Conventions.from_json(fields))
            else:
                net._with_provenance(Provenance.from_json(fields, net.graph.edges))
        except _MALFORMED:
            raise _damaged(match, *_SUBJECTS[tag]) from None


def _damaged(match: re.Match[str], subject: str, effect: str) -> InputError:
    span = span_of(match)._replace(first_line=0)
    return span.error(f"the comment that holds {subject} is damaged. Delete it to {effect}.")
