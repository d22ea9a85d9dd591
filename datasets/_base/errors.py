"""The errors and the warning that priorly raises, and helpers to word them."""

import inspect
import warnings
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

import numpy as np
from numpy.typing import NDArray

_OUR_FRAMES = ("priorly.", "contextlib")  # It wraps the calls that pause the collector.
_MOST_NAMED = 12  # columns with unseen categories
_REAL = (int, float, np.integer, np.floating)
_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and what to do."""


class UnknownLabel(InputError):
    """A variable, column or state that does not exist."""


class FileError(InputError):
    """A file that cannot be read or written as asked."""


class TooLarge(InputError):
    """Work that was refused before it began, because of its size."""


class ImpossibleEvidence(InputError):
    """Findings that have probability zero together.

    Attributes
    ----------
    findings : tuple of str
        Those that conflict, where they are known.
    """

    findings: tuple[str, ...] = ()


class NoSamples(InputError):
    """No sample agreed with evidence that is not known to be impossible."""


class NotIdentified(InputError):
    """A causal question that the graph cannot answer. The message names the path or the arcs."""


class Stopped(RuntimeError):
    """An answer was asked of a run that reached a limit before it had one."""


class PriorlyWarning(UserWarning):
    """Something was assumed or left out, and the result may not be what was meant."""


class UnseenCategory(PriorlyWarning):
    """A fitted learner met categories that its training rows lacked, and took them for blanks.

    Attributes
    ----------
    rows : int
        The number of rows that had any.
    examples : mapping
        By column, up to four of those categories.
    cells : mapping
        By column, the number of rows that had one.
    """

    rows: int = 0
    examples: Mapping[Hashable, list[object]] = {}
    cells: Mapping[Hashable, int] = {}

    @classmethod
    def of(
        cls, rows: int, examples: Mapping[Hashable, list[object]], cells: Mapping[Hashable, int]
    ) -> "UnseenCategory":
        """Word the warning.

        Parameters
        ----------
        rows : int
            The number of rows that had an unseen category.
        examples : mapping
            By column, a list of such categories.
        cells : mapping
            By column, the number of rows that had one.

        Returns
        -------
        UnseenCategory
            The warning, not yet given.
        """
        most = sorted(examples, key=cells.__getitem__, reverse=True)[:_MOST_NAMED]
        named = [
            f"{', '.join(map(shown, some[:3]))}{' and others' * (len(some) > 3)} in {shown(name)}"
            + f" ({counted(cells[name], 'row')})" * (len(examples) > 1)
            for name, some in examples.items()
            if name in most
        ]
        rest = len(examples) - len(most)
        more = f"; and others in {counted(rest, 'more column')}" * bool(rest)
        notice = cls(
            f"Categories not seen in training count as blank, in {counted(rows, 'row')}: "
            f"{'; '.join(named)}{more}."
        )
        notice.rows, notice.examples = rows, {name: some[:4] for name, some in examples.items()}
        notice.cells = cells
        return notice

    def joined(self, earlier: object) -> "UnseenCategory":
        """Add an earlier warning about other rows to this one.

        Parameters
        ----------
        earlier : object
            Anything but an `UnseenCategory` is ignored.

        Returns
        -------
        UnseenCategory
            One warning that counts the rows of both.
        """
        if not isinstance(earlier, UnseenCategory):
            return self
        examples = dict(earlier.examples)
        for name, labels in self.examples.items():
            examples[name] = list(dict.fromkeys([*examples.get(name, ()), *labels]))
        cells = {x: earlier.cells.get(x, 0) + self.cells.get(x, 0) for x in examples}
        return self.of(earlier.rows + self.rows, examples, cells)


class Drift(PriorlyWarning):
    """The rows given to a fitted learner are unlike those of training. See its `check`."""


class ColumnsLeftOut(PriorlyWarning):
    """A network was learned without some id-like or empty columns."""


class EstimatedAnswer(PriorlyWarning):
    """A question had no exact answer, and was answered by sampling. The message gives the error.

    Attributes
    ----------
    errors : numpy.ndarray
        If a frame was scored, each row's largest standard error, with NaN where it is exact.
    """

    errors: NDArray[np.float64] = np.empty(0)


class NotConverged(PriorlyWarning):
    """Training stopped at its limit while it was still improving."""


def warn(message: str | Warning, category: type[PriorlyWarning] = PriorlyWarning) -> None:
    """Warn at the user's line: Python shows a warning only once for each line."""
    message = category(message) if isinstance(message, str) else message
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith(_OUR_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[Warning]]:
    """Holds back this thread's warnings, as Python's filters cannot."""
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def recorded_warnings() -> Iterator[list[Warning]]:
    """As `collected_warnings`, but each different one is given at the end."""
    try:
        with collected_warnings() as collected:
            yield collected
    finally:
        for notice in {str(notice): notice for notice in collected}.values():
            warn(notice)


def shown(value: object) -> str:
    """A user's value for a message: on one line, short, and without NumPy's type names."""
    is_bin = hasattr(value, "closed_left")  # a pandas Interval, whose label is like (18, 65]
    text = str(value) if is_bin else repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else text[:77] + "..."


def listed(values: Collection[object], most: int = 8) -> str:
    """The first few values, for a message."""
    text = ", ".join(map(shown, islice(values, most)))
    return text if len(values) <= most else f"{text} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise InputError(f"{name} must be one of {listed(choices)}, not {shown(value)}.")


def require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {shown(value)}.")


def require_number(name: str, value: object, least: float) -> None:
    if not isinstance(value, _REAL) or not least <= value < np.inf:
        raise InputError(f"{name} must be a number of {least} or more, not {shown(value)}.")


def require_between(name: str, value: object, low: float, high: float = np.inf) -> None:
    if not isinstance(value, _REAL) or not low < value < high:
        bounds = f"above {low}" + (f" and below {high}" if high < np.inf else "")
        raise InputError(f"{name} must be a number {bounds}, not {shown(value)}.")


def checked_share(name: str, value: object) -> float:
    if not isinstance(value, _REAL) or not 0 <= value <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {shown(value)}.")
    return float(value)


def require_hashable(subject: str, value: object) -> None:
    try:
        hash(value)
    except TypeError:
        raise InputError(
            f"{subject} must be hashable, as tuples are, unlike {shown(value)}."
        ) from None
