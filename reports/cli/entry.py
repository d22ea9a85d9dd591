"""The process behind the `priorly` command."""

import gc
import signal

_INTERRUPTED = 130


def run() -> int:
    if hasattr(signal, "SIGPIPE"):  # End quietly when a reader such as `head` has had enough.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _leave)
    # Loading the libraries makes many lasting objects. Full collections, the one at exit too,
    # would spend a quarter of a short command's time on going through them.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    try:
        from .main import main  # slow enough to be interrupted

        return main()
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        gc.freeze()


def _leave(number: int, _: object) -> None:
    """By an exception, so that a half-written file is removed."""
    raise SystemExit(128 + number)
