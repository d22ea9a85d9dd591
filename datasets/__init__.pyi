from ._base.errors import (
    Drift,
    EstimatedAnswer,
    FileError,
    InputError,
    NotConverged,
    PriorlyWarning,
    Stopped,
    TooLarge,
    UnknownLabel,
)
from .examples import example_path, load_table
from .io.read import read_table
from .io.write import write_table
from .kinds import column_kinds, id_like_columns

__all__ = [
    "Drift",
    "EstimatedAnswer",
    "FileError",
    "InputError",
    "NotConverged",
    "PriorlyWarning",
    "Stopped",
    "TooLarge",
    "UnknownLabel",
    "column_kinds",
    "example_path",
    "id_like_columns",
    "load_table",
    "read_table",
    "write_table",
]
