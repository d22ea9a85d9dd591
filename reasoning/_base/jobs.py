"""Compiled work on a thread pool, within the memory limit, stoppable by Ctrl-C."""

import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from .._jit.compiler import Flags
from .limits import current_limits
from .progress import progress

# Shorter work is over before another thread has woken.
SECONDS_WORTH_A_THREAD = 3e-4
_SECONDS_WORTH_STOPPING = 0.05
_SECONDS_PER_SPAN = 0.03
NEVER_STOP = np.zeros(1, np.bool_)
_worker = threading.local()  # on a pool's threads, holds their job's stop flag


@dataclass(frozen=True, slots=True)
class Job:
    """`run` takes a flag that it should poll, and return early once it is set."""

    run: Callable[[Flags], object]
    seconds: float
    memory: float
    amount: float


def run_jobs(jobs: Iterable[Job], description: str, total: float) -> None:
    """Run every job. Their `amount`s add up to `total`, for the progress bar."""
    if hasattr(_worker, "stop"):  # The cores are taken already.
        for job in jobs:
            job.run(_worker.stop)
            raise_if_stopped()
        return
    if isinstance(jobs, list) and sum(job.seconds for job in jobs) < SECONDS_WORTH_A_THREAD:
        for job in jobs:
            job.run(NEVER_STOP)
        return
    limits = current_limits()
    stop = np.zeros(1, np.bool_)
    waiting: dict[Future[None], Job] = {}

    def finish_some() -> None:
        done, _ = wait(waiting, timeout=0.25, return_when=FIRST_COMPLETED)
        for future in done:
            future.result()
        advance(sum(waiting.pop(future).amount for future in done))

    def has_room(job: Job) -> bool:
        memory = job.memory + sum(other.memory for other in waiting.values())
        return len(waiting) < 4 * limits.thread_count() and memory <= limits.memory_for(memory)

    with progress(description, total) as advance:
        try:
            for job in jobs:
                while waiting and not has_room(job):
                    finish_some()
                if job.seconds < SECONDS_WORTH_A_THREAD:
                    job.run(stop)
                    advance(job.amount)
                    continue
                waiting[_pool(limits.thread_count()).submit(_work, job, stop)] = job
            while waiting:
                finish_some()
        finally:
            stop[0] = True
            wait([future for future in waiting if not future.cancel()])


def raise_if_stopped() -> None:
    """For a loop in Python that may be part of a job, where Ctrl-C does not reach it."""
    if getattr(_worker, "stop", NEVER_STOP)[0]:
        raise CancelledError


def free_threads() -> int:
    """How many threads some work may use: one if it is part of a job, when the cores are taken."""
    return 1 if hasattr(_worker, "stop") else current_limits().thread_count()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """Kept, since starting threads costs as much as a small job."""
    return ThreadPoolExecutor(threads)


if hasattr(os, "register_at_fork"):  # A forked process has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _work(job: Job, stop: Flags) -> None:
    _worker.stop = stop
    job.run(stop)


def run_job(run: Callable[[Flags], object], seconds: float, description: str) -> None:
    """One piece of work that Ctrl-C can stop."""
    if seconds < _SECONDS_WORTH_STOPPING:
        run(NEVER_STOP)
    else:
        run_jobs([Job(run, seconds, 0, 1)], description, 1)


def run_spans(
    run: Callable[[int, int, Flags], object],
    count: int,
    seconds_each: float,
    description: str,
    least: int = 1,
) -> None:
    """Calls `run(first, last, stop)` on spans that cover `count` independent items."""
    if count * seconds_each < 2 * SECONDS_WORTH_A_THREAD:
        run(0, count, NEVER_STOP)
        return
    threads = current_limits().thread_count()
    spans = threads * math.ceil(count * seconds_each / threads / _SECONDS_PER_SPAN)
    size = max(least, math.ceil(count / spans))
    bounds = ((first, min(first + size, count)) for first in range(0, count, size))
    jobs = (Job(partial(run, a, b), (b - a) * seconds_each, 0, b - a) for a, b in bounds)
    run_jobs(jobs, description, count)
