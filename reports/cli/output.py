"""What commands print and write."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.errors import FileError


def note(message: object) -> None:
    """One line on standard error, which keeps standard output for the result."""
    sys.stderr.write(" ".join(str(message).splitlines()) + "\n")


def show(result: object) -> None:
    sys.stdout.write(f"{result}\n")


def show_json(result: object) -> None:
    show(json.dumps(result, indent=2, default=_plain, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        usable = value.notna() & ~value.isin([float("inf"), float("-inf")])
        return value.astype(object).where(usable, None).to_dict("records")
    return value.item() if hasattr(value, "item") else str(value)


def check_output(output: Path | None, *inputs: Path) -> None:
    """Refuses, before any work is done, an output that cannot or must not be written."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise FileError(f"Cannot write {output}: there is no folder {output.parent}. Create it.")
    if output.exists() and any(map(output.samefile, inputs)):
        raise FileError(f"{output} is an input and would be lost. Choose another output file.")
