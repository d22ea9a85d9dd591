"""The process behind the `priorly` command."""

import signal

_INTERRUPTED = 130


def run() -> int:
    if hasattr(signal, "SIGPIPE"):  # End quietly when a reader such as `head` has had enough.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        from .main import main  # slow enough to be interrupted

        return main()
    except KeyboardInterrupt:
        return _INTERRUPTED
