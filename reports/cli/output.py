"""What commands print and write."""

import json
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typer import Context

from ...datasets._base.errors import FileError
from ...datasets.frames import python_values
from ..pages.plain_values import plain

REPORTS = (".html", ".htm", ".json")
_JSON_ROWS = 1000
# These say where the work is done and where it goes, and change no figure.
_NOT_REPEATED = ("picture", "json", "jobs", "scheduler")


def note(message: object) -> None:
    """One line on standard error, which keeps standard output for the result."""
    sys.stderr.write(" ".join(str(message).splitlines()) + "\n")


def show(result: object) -> None:
    sys.stdout.write(f"{result}\n")


def show_json(result: object) -> None:
    show(json.dumps(plain(result), indent=2))


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def show_json_rows(tables: Iterable[Any]) -> Iterator[Any]:
    """Prints Arrow tables as one list of rows, and passes them on."""
    opening = "[\n"
    for table in tables:
        for batch in table.to_batches(_JSON_ROWS):
            for values in zip(*map(python_values, batch.columns), strict=True):
                row = dict(zip(batch.column_names, values, strict=True))
                sys.stdout.write(opening + json.dumps(plain(row)))
                opening = ",\n"
        yield table
    show("\n]" if opening == ",\n" else "[]")


def check_output(output: Path | None, *inputs: Path, suffixes: tuple[str, ...] = ()) -> None:
    """Refuses, before any work is done, an output that cannot or must not be written."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise FileError(f"Cannot write {output}: there is no folder {output.parent}. Create it.")
    if output.exists() and any(map(output.samefile, inputs)):
        raise FileError(f"{output} is an input and would be lost. Choose another output file.")
    for folder in filter(Path.is_dir, inputs):
        is_part = output.exists() and any(
            x.exists() and output.samefile(x) for x in folder.rglob("*")
        )
        if is_part or output.resolve().is_relative_to(folder.resolve()):
            raise FileError(
                f"{output} is in the input {folder}. Choose a file outside that folder."
            )
    if suffixes and output.suffix.lower() not in suffixes:
        raise FileError(f"Cannot write {output}: its name must end in {suffixes[0]}.")


def repeated_command(context: Context, needs_output: bool = False) -> str:
    """The command as it was given, with its seed, quoted for a POSIX shell."""
    words, arguments = ["priorly", str(context.info_name)], []
    for parameter in context.command.params:
        value, flag = context.params[str(parameter.name)], parameter.opts[0]
        is_default = value in (None, (), [], parameter.default) and parameter.name != "seed"
        is_output = parameter.name == "output" and not needs_output
        if is_default or is_output or parameter.name in _NOT_REPEATED:
            continue
        if parameter.param_type_name == "argument":
            arguments.append(f"./{value}" if str(value).startswith("-") else str(value))
        elif isinstance(value, bool):
            words.append(flag if value else parameter.secondary_opts[0])
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [flag, str(item)]
    return shlex.join([*words[:2], *arguments, *words[2:]])
