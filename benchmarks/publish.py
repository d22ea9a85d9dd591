"""Runs the benchmarks that docs/performance.md names, and writes their output into it.

A script's output stands between `<!-- script.py arguments -->` and `<!-- end -->`.
Usage: publish.py [WORDS ...] [--seed N], where words pick the scripts that hold any of them.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from common import arguments

FOLDER = Path(__file__).resolve().parent
PAGE = FOLDER.parent / "docs" / "performance.md"


def output_of(script: str, seed: int) -> str:
    # A forced OpenBLAS kernel would slow the peers, and no bytecode would slow our commands.
    forced = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in forced}
    words = [sys.executable, *script.split(), f"--seed={seed}"]
    return subprocess.check_output(words, cwd=FOLDER, env=environment, text=True).strip()


def main() -> None:
    options, failed = arguments(__doc__, [""]), []
    for script in re.findall(r"<!-- (\w+\.py.*?) -->", PAGE.read_text(encoding="utf-8")):
        if not any(word in script for word in options.names):
            continue
        started = time.monotonic()
        try:
            figures = output_of(script, options.seed)
        except subprocess.CalledProcessError:
            failed.append(script)
            continue
        before, mark, rest = PAGE.read_text(encoding="utf-8").partition(f"<!-- {script} -->\n")
        after = rest[rest.index("<!-- end -->") :]
        PAGE.write_text(f"{before}{mark}\n{figures}\n\n{after}", encoding="utf-8")
        print(f"{script}: {time.monotonic() - started:.0f} s", flush=True)
    if failed:
        sys.exit(f"These failed, and keep their old figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
