"""The process behind the `priorly` command."""

import gc
import signal
import sys

_INTERRUPTED = 130


def run() -> int:
    if hasattr(signal, "SIGPIPE"):  # End quietly when a reader such as `head` has had enough.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _leave)
    _spare_libraries_from_collection()
    try:
        from .main import main  # slow enough to be interrupted

        return main()
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        gc.freeze()  # There is one more collection at exit.


def _spare_libraries_from_collection() -> None:
    """Importing makes many lasting objects. Searching them would be a quarter of a short command.

    So what is there when a collection starts is set aside for good, if modules have been added.
    """
    modules = 0

    def set_aside(*_: object) -> None:
        nonlocal modules
        if modules != (modules := len(sys.modules)):
            gc.freeze()

    gc.callbacks.append(set_aside)
    gc.set_threshold(20_000)


def _leave(number: int, _: object) -> None:
    """By an exception, so that a half-written file is removed."""
    raise SystemExit(128 + number)
