"""The errors and the warning that priorly raises, and helpers to word them."""

import warnings
from collections.abc import Collection
from itertools import islice

import numpy as np


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and what to do."""


class UnknownLabel(InputError):
    """A variable, column or state that does not exist."""


class FileError(InputError):
    """A file that cannot be read or written as asked."""


class TooLarge(InputError):
    """Work that was refused before it began, because of its size."""


class ImpossibleEvidence(InputError):
    """Findings that have probability zero together."""


class PriorlyWarning(UserWarning):
    """Something was assumed or left out, and the result may not be what was meant."""


def warn(message: str) -> None:
    warnings.warn(message, PriorlyWarning, stacklevel=3)


def shown(value: object) -> str:
    """A user's value for a message: on one line, short, and without NumPy's type names."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Collection[object], most: int = 8) -> str:
    """The first few values, for a message."""
    text = ", ".join(map(shown, islice(values, most)))
    return text if len(values) <= most else f"{text} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {listed(choices)}, not {shown(value)}.")


def require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {shown(value)}.")
