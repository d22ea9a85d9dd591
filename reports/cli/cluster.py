"""Working on the user's Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...datasets.errors import InputError

_SECONDS_TO_CONNECT = 10


@contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    """Inside it, Dask and joblib send their work to the scheduler. Yields its client, or None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install priorly's extra 'distributed'.") from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from None
        with parallel_config(backend="dask", n_jobs=-1):
            yield client
