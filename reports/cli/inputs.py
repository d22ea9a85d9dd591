"""The user's files and findings, as commands receive them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial, wraps
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from ...datasets import FileError, InputError, read_table
from ...datasets._base.errors import shown
from ...datasets.conventions import States


@dataclass(frozen=True)
class TableOptions:
    """The options of every command that reads a table. They are `read_table`'s."""

    sep: Annotated[str | None, Option(help="The separator, if unclear; also 'tab' or 'space'.")] = (
        None
    )
    quotes: Annotated[bool | None, Option(help="Whether quotes enclose fields.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, ',' or '.', if unclear.")] = None
    dayfirst: Annotated[
        bool | None, Option("--dayfirst/--monthfirst", help="For dates like 01/02/2024.")
    ] = None
    encoding: Annotated[str | None, Option(help="The table's encoding, such as cp1252.")] = None
    skiprows: Annotated[int, Option(min=0, help="The number of lines to skip at the top.")] = 0
    header: Annotated[
        bool | None, Option(help="Whether the first row names the columns, if unclear.")
    ] = None
    names: Annotated[str | None, Option(help="The columns' names, as A,B,C.")] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet. Default: its first table.")] = (
        None
    )
    blanks: Annotated[
        list[str] | None,
        Option("--blank", help="A token for a blank, in place of NA, ? and so on. Repeatable."),
    ] = None

    @property
    def arguments(self) -> dict[str, Any]:
        return asdict(self) | {
            "sep": {"tab": "\t", r"\t": "\t", "space": " "}.get(self.sep or "", self.sep),
            "header": "infer" if self.header is None else self.header,
            "names": self.names and [name.strip() for name in self.names.split(",")],
        }

    def table(self, path: Path, **more: Any) -> pd.DataFrame:
        frame = read_table(path, **self.arguments, **more)
        if not len(frame):
            raise FileError(f"{path} has a header but no rows.")
        return frame

    def table_for(self, net: Any, path: Path, *weights: str | None) -> pd.DataFrame:
        """Read as the network's own table was. `weights` name any columns of them."""
        numbers: Any = dict.fromkeys(filter(None, weights), "numbers")
        return self.table(path, states=States(net.all_states | numbers, net._model.conventions))


DEFAULT_TABLE = TableOptions()


def with_options(kind: type, group: str, command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer an option for each field of `kind`, in place of the command's `group`."""
    shared, declared = signature(kind).parameters, signature(command)

    @wraps(command)
    def run(**given: Any) -> None:
        options = kind(**{name: given.pop(name) for name in shared})
        command(**given, **{group: options})

    expanded = [
        parameter
        for name, original in declared.parameters.items()
        for parameter in (shared.values() if name == group else [original])
    ]
    run.__signature__ = declared.replace(parameters=expanded)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return run


with_table_options = partial(with_options, TableOptions, "reading")


def parse_cuts(texts: list[str]) -> dict[str, list[str]]:
    cuts = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        if not (name and numbers.split()) or "," in numbers:  # It could be a decimal mark.
            raise InputError(
                f"Cuts are written with spaces, as in 'age=18 40.5 65', not {shown(text)}."
            )
        if name in cuts:
            raise InputError(f"{shown(name)} is given cuts twice. Give them all at once.")
        cuts[name] = numbers.split()
    return cuts


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Puts a file's name on the errors that concern its contents."""
    try:
        yield
    except InputError as error:
        raise error if str(path) in str(error) else InputError(f"{path}: {error}") from None
