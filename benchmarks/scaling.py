"""How scoring's time and working memory grow with the rows, with 10% blanks.

Working memory is the peak that NumPy allocates, less the codes and the output.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import CORPUS, arguments, header, row, timed
from startup import PRIORLY, output_of

from priorly.datasets import write_table
from priorly.reasoning import read_network


def main() -> None:
    options = arguments(__doc__, ["alarm", "hepar2"])
    header(
        "Scaling",
        "Network",
        "Rows",
        "Categoricals s",
        "Strings s",
        "Working MB",
        "`priorly score` s",
    )
    for name in options.names:
        path = CORPUS / "networks" / f"{name}.bif.gz"
        net, random = read_network(path), np.random.default_rng(options.seed)
        target, *observed = random.permutation(net.variables)[
            : len(net.variables) // 5 + 1
        ].tolist()
        block = net.sample(100_000, seed=options.seed)[observed]
        block = block.mask(random.random(block.shape) < 0.1)
        for copies in (1, 10, 100):
            frame = pd.concat([block] * copies, ignore_index=True)
            categoricals, answers = timed(partial(net.predict_proba, frame, target))
            strings, _ = timed(partial(net.predict_proba, frame.astype("str"), target))
            tracemalloc.start()
            net.predict_proba(frame, target)
            working = tracemalloc.get_traced_memory()[1] - 4 * frame.size - 8 * answers.size
            tracemalloc.stop()
            with tempfile.TemporaryDirectory() as folder:
                cases = str(Path(folder, "cases.csv"))
                write_table(frame, cases)
                command = [
                    PRIORLY,
                    "score",
                    str(path),
                    cases,
                    "-t",
                    target,
                    "-o",
                    f"{folder}/out.csv",
                ]
                process, _ = timed(partial(output_of, command), 1)
            row(
                name,
                f"{len(frame):,}",
                f"{categoricals:.3f}",
                f"{strings:.3f}",
                f"{working / 1e6:.0f}",
                f"{process:.1f}",
            )


if __name__ == "__main__":
    main()
