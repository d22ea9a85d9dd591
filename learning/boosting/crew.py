"""Threads that work in step, thousands of times a second, where a pool's futures are too slow."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Self

Work = Callable[[int], object]


class Crew:
    """The calling thread, and `size - 1` others that last as long as a ``with`` block."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._orders: list[SimpleQueue[Work | None]] = [SimpleQueue() for _ in range(size - 1)]
        self._errors: SimpleQueue[Exception | None] = SimpleQueue()

    def __enter__(self) -> Self:
        for number in range(1, self.size):
            Thread(target=self._serve, args=(number,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        for orders in self._orders:
            orders.put(None)

    def run(self, work: Work) -> None:
        """Calls `work` on each thread with its number, and waits for all."""
        for orders in self._orders:
            orders.put(work)
        work(0)
        for _ in self._orders:
            if error := self._errors.get():
                raise error

    def _serve(self, number: int) -> None:
        while work := self._orders[number - 1].get():
            try:
                work(number)
                self._errors.put(None)
            except Exception as error:
                self._errors.put(error)
