"""Compiled work on a thread pool, within the memory limit, stoppable by Ctrl-C."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from .budget import current_limits
from .compiling import Flags
from .progress import progress

# Shorter work is over before another thread has woken.
SECONDS_WORTH_A_THREAD = 3e-4
NEVER_STOP = np.zeros(1, np.bool_)


@dataclass(frozen=True, slots=True)
class Job:
    """`run` takes a flag that it should poll, and return early once it is set."""

    run: Callable[[Flags], object]
    seconds: float
    memory: float
    amount: float


def run_jobs(jobs: Iterable[Job], description: str, total: float) -> None:
    """Run every job. Their `amount`s add up to `total`, for the progress bar."""
    limits = current_limits()
    stop = np.zeros(1, np.bool_)
    waiting: dict[Future[object], Job] = {}
    pool: ThreadPoolExecutor | None = None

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
                pool = pool or ThreadPoolExecutor(limits.thread_count())
                waiting[pool.submit(job.run, stop)] = job
            while waiting:
                finish_some()
        finally:
            stop[0] = True
            if pool:
                pool.shutdown(cancel_futures=True)
