"""The `priorly` command, and how it reports what goes wrong."""

import io
import sys
import warnings
from collections.abc import Sequence

import typer

from ...datasets import InputError
from . import analyses, convert, learning_networks, models, planning, queries, rows
from .output import note

_BAD_INPUT = 2

app = typer.Typer(
    help="Probabilities and predictions from your tables and networks.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    analyses.report,
    queries.query,
    rows.score,
    rows.sample,
    analyses.evaluate,
    models.fit,
    models.predict,
    learning_networks.learn,
    convert.convert,
    analyses.crosscheck,
    planning.plan,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
        try:
            return int(
                app(arguments or ["--help"], prog_name="priorly", standalone_mode=False) or 0
            )
        except InputError as error:
            note(f"Error: {error}")
        except OSError as error:
            note(f"Error: {error.filename or 'output'}: {error.strerror or error}. Check the path.")
        except MemoryError:
            note("Error: out of memory. Close other programs, or work on fewer rows.")
        except typer.TyperException as error:
            note(f"Error: {error.format_message()} See --help.")
    return _BAD_INPUT
