"""The `priorly` command, and how it reports what goes wrong."""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from .options import PASSED_THROUGH

_BAD_INPUT = 2

# Each command's module, which is loaded only to run it, and its line in the list of commands.
_COMMANDS = {
    "report": ("analyses", "Write an HTML report on a network or the bundled examples."),
    "query": ("query", "Print posteriors, or the most probable setting."),
    "effect": ("effect", "Estimate what a treatment does to an outcome."),
    "score": ("rows", "Add a network's posterior to each row of a table."),
    "sample": ("rows", "Draw rows from a network."),
    "evaluate": ("analyses", "Cross-validate the learners on a table."),
    "fit": ("models", "Fit a learner to a table, and save it."),
    "predict": ("predict", "Add a saved learner's prediction to each row of a table."),
    "learn": ("learn", "Learn a network from a table, and report on it."),
    "validate": ("validate", "Check a network against a table, and cross-validate it."),
    "convert": ("convert", "Write a network in another format."),
    "crosscheck": ("analyses", "Compare our answers with pgmpy's or scikit-learn's."),
    "plan": ("plan", "Find a plan for a PDDL task."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = _app(next((word for word in arguments if word in _COMMANDS), None))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _note(f"Note: {message}")
        try:
            return int(app(arguments, prog_name="priorly", standalone_mode=False) or 0)
        except Exception as error:
            if (explanation := _explained(error)) is None:
                raise
            _note(f"Error: {explanation}")
    return _BAD_INPUT


def _app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        help="Probabilities and predictions from your tables and networks.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, (module, summary) in _COMMANDS.items():
        is_run = name == chosen
        command = getattr(import_module(f".{module}", __package__), name) if is_run else _listed
        epilog = PASSED_THROUGH if name in ("score", "predict") else None
        app.command(name, short_help=summary, epilog=epilog, cls=_Command)(command)
    return app


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one. It would replace the first unseen."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            takes_one = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if takes_one and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} takes one value here, and was given several.")
        return super().parse_args(ctx, args)


def _listed() -> None:
    """Stands for a command that is only listed."""


def _explained(error: Exception) -> str | None:
    """None for an error that is not the user's."""
    from ...datasets import InputError

    match error:
        case InputError():
            return str(error)
        case OSError():
            return f"{error.filename or 'output'}: {error.strerror or error}. Check the path."
        case MemoryError():
            return "out of memory. Close other programs, or work on fewer rows."
        case typer.TyperException():
            return f"{error.format_message()} See --help."
    return None


def _note(message: str) -> None:
    from .output import note  # It brings NumPy, which the list of commands does without.

    note(message)
