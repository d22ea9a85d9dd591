"""Reading tables beside pandas, and scoring long files beside a pandas and scikit-learn script.

Commands are timed as whole processes, and their memory is the peak resident size.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row, timed, times
from scipy.io import arff
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from startup import PRIORLY

from priorly.datasets import read_table, write_table
from priorly.learning import NaiveBayesClassifier, save_model
from priorly.reasoning import read_network

ROWS, BLOCK = 20_000_000, 500_000
PEER = """
import sys, joblib, pandas as pd, pyarrow as pa, pyarrow.csv, pyarrow.parquet
model, source, output = joblib.load(sys.argv[1]), *sys.argv[2:]
if source.endswith("csv"):
    blocks, make = pa.csv.open_csv(source, pa.csv.ReadOptions(block_size=8 << 20)), pa.csv.CSVWriter
else:
    blocks, make = pa.parquet.ParquetFile(source).iter_batches(200_000), pa.parquet.ParquetWriter
writer = None
for block in blocks:
    shares = model.predict_proba(block.to_pandas())
    table = pa.table(block)
    for name, column in zip(model.classes_, shares.T):
        table = table.append_column(name, [column])
    table = table.append_column("predicted", pa.array(model.classes_).take(shares.argmax(1)))
    writer = writer or make(output, table.schema)
    writer.write_table(table)
writer.close()
"""


def customers(rows: int, seed: int, first: int = 0) -> pd.DataFrame:
    random = np.random.default_rng([seed, first])
    leaves = random.random(rows) < 0.3
    regions = pd.array(["north", "south", "east", "west", "abroad"], "str")
    return pd.DataFrame(
        {
            "id": np.arange(first, first + rows),
            "region": regions.take(random.binomial(4, 0.4 + 0.2 * leaves)),
            "plan": pd.array(["free", "basic", "full"], "str").take(random.integers(0, 3, rows)),
            "spend": random.gamma(2 + leaves, 40).round(2),
            "score": random.normal(leaves).round(4),
            "visits": random.poisson(5 - 2 * leaves),
            "churn": pd.array(["no", "yes"], "str").take(leaves.astype(int)),
        }
    )


def process(*command: object) -> tuple[float, float]:
    """Seconds and peak megabytes. A small go-between keeps this process's size out of them."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.perf_counter()
    line = [sys.executable, "-c", measure, *map(str, command)]
    done = subprocess.run(line, check=True, capture_output=True)
    return time.perf_counter() - started, int(done.stdout) / 1000


def reading(folder: Path, seed: int) -> None:
    header("Reading", "File", "Ours s", "Peer", "Peer s", "Ratio")
    write_table(customers(2_000_000, seed), folder / "2,000,000 rows.csv")
    write_table(customers(50_000, seed), folder / "50,000 rows.xlsx")
    csv_peers = {"pandas": pd.read_csv, "pandas, Arrow": partial(pd.read_csv, engine="pyarrow")}
    for path, peers in {
        CORPUS / "tables" / "titanic_train.csv": csv_peers,
        folder / "2,000,000 rows.csv": csv_peers,
        folder / "50,000 rows.xlsx": {
            "pandas": pd.read_excel,
            "pandas, calamine": partial(pd.read_excel, engine="calamine"),
        },
        CORPUS / "tables" / "letter.arff": {"SciPy": arff.loadarff},
    }.items():
        ours = timed(partial(read_table, path))[0]
        for name, peer in peers.items():
            theirs = timed(partial(peer, path))[0]
            row(path.name, f"{ours:.3f}", name, f"{theirs:.3f}", times(theirs / ours))


def streaming(folder: Path, seed: int) -> None:
    header(f"{ROWS:,} rows", "Command", "File", "Ours s", "MB", "Peer s", "MB", "Ratio")
    train = customers(50_000, seed + 1).drop(columns="id")
    y = train.pop("churn")
    save_model(NaiveBayesClassifier().fit(train, y), folder / "ours")
    coding = (OrdinalEncoder(), ["region", "plan"]), ("passthrough", ["spend", "score", "visits"])
    peer = make_pipeline(make_column_transformer(*coding), GaussianNB()).fit(train, y)
    joblib.dump(peer, folder / "peer")
    network = CORPUS / "networks" / "alarm.bif.gz"
    net = read_network(network)
    target, *observed = np.random.default_rng(seed).permutation(net.variables)[:9].tolist()

    def cases() -> Iterator[pd.DataFrame]:
        return (chunk[observed] for chunk in net.sample_chunks(ROWS, BLOCK, seed=seed))

    for kind in ("csv", "parquet"):
        source, output = folder / f"in.{kind}", folder / f"out.{kind}"
        write_table((customers(BLOCK, seed, first) for first in range(0, ROWS, BLOCK)), source)
        ours = process(PRIORLY, "predict", folder / "ours", source, "-o", output)
        theirs = process(sys.executable, "-c", PEER, folder / "peer", source, output)
        figures = (f"{figure:,.0f}" for figure in (*ours, *theirs))
        row("`predict`", kind, *figures, times(theirs[0] / ours[0]))
        write_table(cases(), source)
        ours = process(PRIORLY, "score", network, source, "-t", target, "-o", output)
        row("`score`", kind, *(f"{figure:,.0f}" for figure in ours), "", "", "")
        os.remove(source)
        os.remove(output)


if __name__ == "__main__":
    options = arguments(__doc__, ["reading", "streaming"])
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.names:
            {"reading": reading, "streaming": streaming}[part](Path(scratch), options.seed)
