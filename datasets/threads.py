"""Column-by-column work spread over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# On shorter columns, handing over the GIL costs more than a second thread saves.
_ROWS_WORTH_THREADS = 50_000


@cache
def core_count() -> int:
    """The cores that this process may use, within container and affinity limits."""
    from joblib import cpu_count

    return int(cpu_count())


def map_columns(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    if rows < _ROWS_WORTH_THREADS or len(items) < 4:
        return [work(item) for item in items]
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, items))
