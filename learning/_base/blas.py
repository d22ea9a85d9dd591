"""Holding BLAS to one thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

_thread_pools = cache(ThreadpoolController)
_lock, _limit, _holders = Lock(), ExitStack(), list[None]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our products are small, and on a busy machine BLAS's threads slow them many times over.

    The setting is the whole process's, so the last thread to leave puts it back.
    """
    with _lock:
        if not _holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()
