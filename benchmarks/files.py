"""The time and peak memory of commands that stream 20 million rows, as whole processes."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cases import PRIORLY
from cases.files import churn_model, customers
from common import CORPUS, arguments, duration, header, row

from priorly.datasets import write_table
from priorly.reasoning import read_network

ROWS, BLOCK = 20_000_000, 500_000
# A small go-between keeps this process's size out of the figure.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(kind: str, name: str, model: object, *options: str) -> None:
    source, output = Path(f"in.{kind.lower()}"), Path(f"out.{kind.lower()}")
    words = map(str, (PRIORLY, name, model, source, "-o", output, *options))
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURE, *words], check=True, capture_output=True)
    seconds = time.perf_counter() - started
    row(f"`{name}`", kind, duration(seconds), f"{int(done.stdout) / 1000:,.0f}")
    source.unlink()
    output.unlink()


def main(seed: int) -> None:
    header("", f"{ROWS:,} rows", "File", "Time", "Peak MB")
    random = np.random.default_rng(seed)
    churn_model(random)
    net = read_network(network := CORPUS / "networks" / "alarm.bif.gz")
    target, *observed = random.permutation(net.variables)[:9].tolist()
    for kind in ("CSV", "Parquet"):
        source = f"in.{kind.lower()}"
        write_table((customers(BLOCK, random, first) for first in range(0, ROWS, BLOCK)), source)
        measure(kind, "predict", "ours.priorly")
        write_table((own[observed] for own in net.sample_chunks(ROWS, BLOCK, seed=seed)), source)
        measure(kind, "score", network, "-t", target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(arguments(__doc__, []).seed)
