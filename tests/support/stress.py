"""What every engine must stand: threads, a fork, Ctrl-C, and too much input under a memory cap."""

import _thread
import multiprocessing
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import psutil
import pytest

from priorly.datasets import TooLarge

# Processor time, so that a busy machine does not fail a test. It adds up over threads.
_SECONDS_TO_STOP = 1.5
_SECONDS_TO_REFUSE = 3.0
_SPARE_BYTES = 1_500_000_000


def assert_shareable(ask, cases=range(6)):
    """`ask(case)` gives the same numbers, labels or arrays on racing threads, alone, and in a fork.

    The threads go first, so a model that is new also has its caches filled in a race.
    """
    cases = list(cases)
    with ThreadPoolExecutor(4) as pool:
        raced = list(pool.map(ask, [case for case in cases for _ in range(4)]))
    alone = [ask(case) for case in cases]
    np.testing.assert_equal(raced, [answer for answer in alone for _ in range(4)])
    np.testing.assert_equal(in_a_fork(lambda: [ask(case) for case in cases]), alone)


def assert_stops_on_ctrl_c(work, after=0.3):
    """`work` must be compiled already, and take far longer than it is given to stop."""
    pressed = []

    def press():
        pressed.append((time.monotonic(), time.process_time()))
        _thread.interrupt_main()

    def press_again(lost):  # Python drops an interrupt that lands in a finaliser.
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.02, _thread.interrupt_main).start()

    started = time.process_time()
    timer = threading.Timer(after, press)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with mock.patch("sys.unraisablehook", press_again), pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    waited = time.monotonic() - pressed[0][0]
    assert min(waited, time.process_time() - pressed[0][1]) < _SECONDS_TO_STOP
    # A kernel that holds the GIL would delay the key itself.
    assert pressed[0][1] - started < after * psutil.cpu_count() + _SECONDS_TO_STOP


def assert_refused_quickly(work, match, error=TooLarge):
    """`work` must be compiled already. It runs in a fork that cannot grow by much."""

    def capped():
        cap = psutil.Process().memory_info().vms + _SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        started = time.process_time()
        try:
            work()
        except error as refusal:
            return str(refusal), time.process_time() - started
        return "It was not refused.", 0

    message, seconds = in_a_fork(capped)
    assert match in message
    assert seconds < _SECONDS_TO_REFUSE


def in_a_fork(work, seconds=120):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        assert receiver.poll(seconds), "The forked process hangs."
        return receiver.recv()  # EOFError if it failed: its traceback is in the captured output
    finally:
        child.kill()
        child.join()
