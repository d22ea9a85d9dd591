"""Gathering the warnings of one fit, while other threads run other fits."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...datasets.errors import ColumnsLeftOut, NotConverged, UnseenCategory

# Said once, instead of in every fold.
NOTICES: dict[type[Warning], str] = {
    UnseenCategory: (
        "Categories that a fold's training rows lacked counted as blank in its test rows."
    ),
    NotConverged: "Did not converge in some folds: {}.",
    ColumnsLeftOut: "Left id-like columns out: {}.",
}

# `catch_warnings` changes the whole process, so the threads of a Dask worker share one.
_lock, _shared = threading.Lock(), ExitStack()
_met_by_thread: dict[int, set[type]] = {}


@contextmanager
def noticing() -> Iterator[set[type]]:
    """Yields the kinds of warning in NOTICES that this thread meets. Others are shown as usual."""
    thread = threading.get_ident()
    with _lock:
        if not _met_by_thread:
            _divert()
        outer = _met_by_thread.get(thread)
        met = _met_by_thread[thread] = set()
    try:
        yield met
    finally:
        with _lock:
            del _met_by_thread[thread]
            if outer is not None:
                _met_by_thread[thread] = outer
            if not _met_by_thread:
                _shared.close()


def _divert() -> None:
    show = warnings.showwarning

    def sort(message: Any, category: type[Warning], *more: Any, **named: Any) -> None:
        met = _met_by_thread.get(threading.get_ident())
        if met is not None and category in NOTICES:
            met.add(category)
        else:
            show(message, category, *more, **named)

    _shared.enter_context(warnings.catch_warnings())
    warnings.showwarning = sort
    for kind in NOTICES:
        warnings.simplefilter("always", kind)
