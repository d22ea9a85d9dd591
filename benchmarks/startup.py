"""Whole processes: `priorly query` beside the same query as a pgmpy script."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import arguments, header, plain_bif, row, timed, times

from priorly.reasoning import read_network

PRIORLY = str(Path(sys.executable).with_name("priorly"))
PGMPY_QUERY = """
import json, sys
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader
path, target, evidence = sys.argv[1:]
engine = VariableElimination(BIFReader(path).get_model())
print(engine.query([target], json.loads(evidence), show_progress=False).values.tolist())
"""


def output_of(command: list[str], **environment: str) -> str:
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    ).stdout


def main() -> None:
    options = arguments(__doc__, ["alarm", "hepar2", "pathfinder", "munin2"])
    header("priorly query, whole process", "Network", "priorly s", "pgmpy script s", "Ratio")
    for name in options.names:
        with plain_bif(name) as path, tempfile.TemporaryDirectory() as empty:
            case = read_network(path).sample(1, seed=options.seed).iloc[0]
            case = case.sample(len(case) // 5 + 1, random_state=options.seed)
            target, evidence = case.index[0], case.iloc[1:].to_dict()
            command = [PRIORLY, "query", path, "--json", "-t", target]
            command += [f"--evidence={variable}={state}" for variable, state in evidence.items()]
            script = [sys.executable, "-c", PGMPY_QUERY, path, target, json.dumps(evidence)]
            ours, answer = timed(partial(output_of, command), 7)
            theirs, expected = timed(partial(output_of, script), 7)
            posterior = [entry["probability"] for entry in json.loads(answer)["posterior"]]
            np.testing.assert_allclose(posterior, json.loads(expected), atol=1e-6)
            row(name, f"{ours:.2f}", f"{theirs:.2f}", times(theirs / ours))
            if name == options.names[-1]:
                first, _ = timed(partial(output_of, command, NUMBA_CACHE_DIR=empty), 1)
                print(f"\nThe first query ever, on {name} with compilation: {first:.1f} s.")


if __name__ == "__main__":
    main()
