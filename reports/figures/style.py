"""The colours of every figure, and users' labels as they appear in one."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from rich.cells import cell_len

INK, MUTED, ACCENT, FAINT = "#1d2733", "#5c6875", "#2b6cb0", "#e3e8ee"
OBSERVED, ASKED, BROKEN = "#fdf0cf", "#e6f0fb", "#c2384d"
# Each line colour has the fill of the same hue.
LINES = ("#2b6cb0", "#d9730d", "#2f8f5b", "#c2384d", "#7a55b3", "#8f8412", "#1b8f94", "#666666")
FILLS = ("#d6e6f7", "#fde3c8", "#d5efdc", "#f6d7dc", "#e5dcf3", "#f3efc6", "#d2eeee", "#e6e6e6")
ON_PATH: dict[str, Any] = {"fillcolor": ASKED, "color": ACCENT, "penwidth": 2}
ALONG_PATH: dict[str, Any] = {"color": ACCENT, "penwidth": 2.4}
_JOINERS = "\u200c\u200d"  # They shape Persian and Indic words.
_LONGEST = 300


def shade(depth: float) -> str:
    """From white at 0 to an orange at 1 on which text can still be read.

    >>> shade(0), shade(1)
    ('#ffffff', '#f5b270')
    """
    return "#" + "".join(f"{round(255 - depth * (255 - part)):02x}" for part in (245, 178, 112))


def label(value: object, most: int = 40) -> str:
    r"""On one line and short, without the control characters that XML cannot hold.

    >>> label("a\x00b"), label("abcdef", 4)
    ('a b', 'abc…')
    """
    plain = "".join(c if c.isprintable() or c in _JOINERS else " " for c in str(value))
    return plain if len(plain) <= most else plain[: most - 1] + "…"


def fitting(text: str, width: int) -> int:
    """How many such characters are as wide as `width` letters.

    >>> fitting("price", 16), fitting("値段", 16)
    (16, 8)
    """
    return min(width, width * len(text) // cell_len(text)) if cell_len(text) else width


def labels(values: Iterable[object], most: int) -> list[str]:
    """Short, but still unlike: those that start alike lose what they share, or else grow.

    >>> labels(["Complaint about the bill", "Complaint about the food", "Praise for the staff"], 16)
    ['Comp…ut the bill', 'Comp…ut the food', 'Praise for the …']
    """
    whole = [label(value, _LONGEST) for value in values]
    while True:
        short = [_telling_part(name, whole, most) for name in whole]
        if len(set(short)) == len(set(whole)):
            return short
        most += 4


def _telling_part(name: str, others: list[str], most: int) -> str:
    starts = (takewhile(bool, map(str.__eq__, name, x)) for x in others if x != name)
    shared = max(map(sum, starts), default=0)
    most = fitting(name, most)
    if len(name) <= most or shared < most - 4:
        return label(name, most)
    head = name[: most // 4] + "…"
    room = most - len(head)
    word = max(name.rfind(" ", 0, shared) + 1, shared - room // 2)
    return head + label(name[min(word, len(name) - room) :], room)
