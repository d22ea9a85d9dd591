"""What commands print and write."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import FileError, InputError, listed
from ...datasets.writing import write_delimited, write_table


def note(message: object) -> None:
    """One line on standard error, which keeps standard output for the result."""
    sys.stderr.write(" ".join(str(message).splitlines()) + "\n")


def show(result: object) -> None:
    sys.stdout.write(f"{result}\n")


def show_json(result: object) -> None:
    show(json.dumps(_plain(result), indent=2))


def _plain(value: Any) -> Any:
    """In JSON's own types. It has no NaN or infinity, so they become null."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    if pd.isna(value) or value in (math.inf, -math.inf):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def write_with_added(
    frame: pd.DataFrame, added: pd.DataFrame, source: Path, output: Path | None, as_json: bool
) -> None:
    if len(taken := frame.columns.intersection(added.columns)):
        raise InputError(
            f"{source} already has the columns {listed(taken)}. Rename or remove them."
        )
    both = pd.concat([frame, added], axis=1)
    if output:
        write_table(both, output)
    if as_json:
        show_json(both)
    elif not output:
        write_delimited([both], sys.stdout.buffer)


def check_output(output: Path | None, *inputs: Path, suffixes: tuple[str, ...] = ()) -> None:
    """Refuses, before any work is done, an output that cannot or must not be written."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise FileError(f"Cannot write {output}: there is no folder {output.parent}. Create it.")
    if output.exists() and any(map(output.samefile, inputs)):
        raise FileError(f"{output} is an input and would be lost. Choose another output file.")
    if suffixes and output.suffix.lower() not in suffixes:
        raise FileError(f"Cannot write {output}: its name must end in {suffixes[0]}.")
