"""The user's files and findings, as commands receive them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets import FileError, InputError, read_table
from ...datasets.errors import shown
from ...datasets.labels import Codebook
from ...reasoning import BayesNet


def open_table(path: Path, sep: str | None, **options: Any) -> pd.DataFrame:
    frame = read_table(path, sep="\t" if sep in ("tab", r"\t") else sep, **options)
    if not len(frame):
        raise FileError(f"{path} has a header but no rows.")
    return frame


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Puts a file's name on the errors that concern its contents."""
    try:
        yield
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from None


def parse_findings(net: BayesNet, texts: list[str]) -> dict[Any, Any]:
    """Findings written NAME=STATE, or NAME=STATE|STATE for either."""
    names = Codebook(net.variables, "variable", "the network")
    findings: dict[Any, Any] = {}
    for text in texts:
        given, _, state = text.partition("=")
        if not state.strip():
            raise InputError(f"A finding is written NAME=STATE, not {shown(text)}.")
        name = names.labels[names.code(given)]
        if name in findings:
            raise InputError(f"{shown(name)} is given twice. For either of two states, write A|B.")
        is_several = "|" in state and Codebook(net.states(name)).find(state) < 0
        findings[name] = state.split("|") if is_several else state
    return findings
