"""The switch for comparing new rows with those of training."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_checking = ContextVar("is_checking", default=True)


@contextmanager
def unchecked() -> Iterator[None]:
    """For rows that are not the user's new ones, such as a fold or a shuffled copy.

    A model that is fitted in here keeps no profile, so it must not be handed to the user.
    """
    token = is_checking.set(False)
    try:
        yield
    finally:
        is_checking.reset(token)
