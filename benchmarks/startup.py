"""Whole processes: importing each package beside its peer, and the first query ever."""

import json
import os
import sys
import tempfile
from functools import partial

import numpy as np
from cases import PRIORLY, command
from common import arguments, duration, header, plain_bif, row, timed, times

from priorly.datasets import example_path
from priorly.reasoning import read_network

# Packages load their names on first use, so each is asked for one.
IMPORTS = {
    "datasets.read_table": ["pandas.read_csv"],
    "reasoning.BayesNet": ["pgmpy.inference.VariableElimination", "pyagrum.LazyPropagation"],
    "reasoning.sequences.HMM": ["hmmlearn.hmm.CategoricalHMM"],
    "reasoning.search.astar": ["networkx.astar_path"],
    "reasoning.csp.solve": ["constraint.Problem"],
    "reasoning.games.nash_equilibria": ["nashpy.Game"],
    "reasoning.planning.plan": ["pyperplan.planner.search_plan"],
    "reasoning.decisions.value_iteration": ["quantecon.markov.DiscreteDP"],
    "learning.C45Classifier": ["sklearn.tree.DecisionTreeClassifier"],
    "reports.network_report": [],
}
PGMPY_QUERY = """
import json, sys
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader
path, target, evidence = sys.argv[1:]
engine = VariableElimination(BIFReader(path).get_model())
print(engine.query([target], json.loads(evidence), show_progress=False).values.tolist())
"""


def import_seconds(name: str) -> float:
    statement = "from {} import {}".format(*name.rsplit(".", 1))
    return timed(command(sys.executable, "-c", statement), 2)[0]


def imports() -> None:
    header("", "Import from `priorly`", "Time", "Beside its peers")
    for name, peers in IMPORTS.items():
        ours = import_seconds(f"priorly.{name}")
        ratios = (f"{peer.split('.')[0]} {times(import_seconds(peer) / ours)}" for peer in peers)
        row(f"`{name}`", duration(ours), ", ".join(ratios))


def first_query(name: str, seed: int) -> None:
    with plain_bif(name) as path, tempfile.TemporaryDirectory() as empty:
        case = read_network(path).sample(1, seed=seed).iloc[0]
        case = case.sample(len(case) // 5 + 1, random_state=seed)
        target, evidence = case.index[0], case.iloc[1:].to_dict()
        findings = [f"--evidence={variable}={state}" for variable, state in evidence.items()]
        query = partial(timed, command(PRIORLY, "query", path, "--json", "-t", target, *findings))
        os.environ["NUMBA_CACHE_DIR"] = empty
        first, (later, answer) = query(1)[0], query(3)
        script = command(sys.executable, "-c", PGMPY_QUERY, path, target, json.dumps(evidence))
        theirs, expected = timed(script, 2)
    posterior = [entry["probability"] for entry in json.loads(answer)["posterior"]]
    np.testing.assert_allclose(posterior, json.loads(expected), atol=1e-6)
    print(
        f"\n`priorly query` on {name} takes {duration(first)} the first time ever, with compiling. "
        f"After that it takes {duration(later)}: {times(theirs / later)} beside a pgmpy script."
    )


def first_evaluation() -> None:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        run = command(PRIORLY, "evaluate", example_path("exam_marks.csv"), "-t", "Mood")
        first, later = timed(run, 1)[0], timed(run, 2)[0]
    print(f"\n`priorly evaluate` takes {duration(first)} the first time, then {duration(later)}.")


def main() -> None:
    options = arguments(__doc__, ["alarm"])
    imports()
    for name in options.names:
        first_query(name, options.seed)
    first_evaluation()


if __name__ == "__main__":
    main()
