"""What `survey.py` measures. Each module here registers the cases of one family."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

PRIORLY = str(Path(sys.executable).with_name("priorly"))


@dataclass(frozen=True)
class Pair:
    """The same work done twice. `check(ours, theirs)` raises if the answers differ.

    A slow peer may do only a `share` of work that is linear, and its time is scaled up.
    `usual` does the same as `theirs` with the library that most users have now, where the fastest
    peer is another and wins.
    """

    ours: Callable[[], Any]
    theirs: Callable[[], Any] | None = None
    check: Callable[[Any, Any], object] | None = None
    share: float = 1.0
    usual: Callable[[], Any] | None = None


Builder = Callable[[int, str, np.random.Generator], Pair]


@dataclass(frozen=True)
class Case:
    work: str
    sizes: tuple[int, int, int]
    unit: str
    peer: str
    forms: tuple[str, ...]
    usual: str
    build: Builder


CASES: list[Case] = []


def case(
    work: str,
    sizes: tuple[int, int, int],
    unit: str,
    peer: str = "",
    forms: tuple[str, ...] = ("",),
    usual: str = "",
) -> Callable[[Builder], Builder]:
    """Registers `build(size, form, random)`, for a tiny size, a usual one and ten times that."""

    def register(build: Builder) -> Builder:
        CASES.append(Case(work, sizes, unit, peer, forms, usual, build))
        return build

    return register


def command(*arguments: object) -> Callable[[], str]:
    """A whole process, which gives its output."""
    words = list(map(str, arguments))
    return lambda: subprocess.run(words, capture_output=True, text=True, check=True).stdout
