"""Planning beside pyperplan and Fast Downward, with the same search and heuristic.

Times are of the processor. Every plan is validated, and optimal costs must agree with the peer's.
"""

import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from common import CORPUS, arguments, header, row, summary, times
from pyperplan import planner as pyperplan

from priorly.reasoning.planning import ground, plan, read_pddl, validate

PATIENCE = 8  # seconds. A run that is cut off counts as that long, for either side.
# Our search and heuristic; pyperplan's; Fast Downward's.
SETTINGS = {
    "A*, LM-cut": ("astar", "lmcut", "astar", "lmcut", "astar(lmcut())"),
    "A*, h-max": ("astar", "hmax", "astar", "hmax", "astar(hmax())"),
    "A*, blind": ("astar", "blind", "astar", "blind", "astar(blind())"),
    "greedy, h-add": ("greedy", "hadd", "gbf", "hadd", "eager_greedy([add()])"),
    "greedy, FF": ("greedy", "ff", "gbf", "hff", "eager_greedy([ff()])"),
    "lazy, FF, preferred": ("lazy", "ff", "", "", "let(h,ff(),lazy_greedy([h],preferred=[h]))"),
}
SMALL = [
    "blocks/probBLOCKS-6-0",
    "gripper/prob03",
    "logistics00/probLOGISTICS-6-0",
    "depot/p02",
    "satellite/p04-pfile4",
    "rovers/p03",
]
LARGE = [
    "blocks/probBLOCKS-17-0",
    "gripper/prob20",
    "logistics00/probLOGISTICS-15-0",
    "depot/p13",
    "rovers/p15",
]
BLOCKS, ELEVATORS = "blocks/probBLOCKS-9-0", "elevators-opt08-strips/p02"
ADL = ["miconic-simpleadl/s5-0", "miconic-fulladl/f4-0"]


def files(name: str) -> list[str]:
    problem = CORPUS / "pddl" / f"{name}.pddl"
    return [str(problem.with_name("domain.pddl")), str(problem)]


def processor_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least of up to five runs, within about a second."""
    spent: list[float] = []
    while len(spent) < 5 and sum(spent) < 1:
        started = time.process_time()
        result = work()
        spent.append(time.process_time() - started)
    return min(spent), result


def ours(name: str, setting: str) -> tuple[float, float, Any]:
    """The seconds from the files to the plan, those of the search alone, and the plan."""
    search, heuristic = SETTINGS[setting][:2]
    options = {"search": search, "heuristic": heuristic, "preferred": "preferred" in setting}
    preparing, task = processor_time(lambda: ground(read_pddl(*files(name))))
    searching, found = processor_time(lambda: plan(task, **options, time_limit=PATIENCE))
    assert not found or validate(read_pddl(*files(name)), found).cost == found.cost
    return preparing + searching, searching, found


def by_pyperplan(name: str, setting: str) -> tuple[float, Any]:
    def give_up(*_: object) -> None:
        raise TimeoutError

    def solve() -> Any:
        search, heuristic = SETTINGS[setting][2:4]
        chosen = pyperplan.SEARCHES[search], pyperplan.HEURISTICS[heuristic]
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
        try:
            return pyperplan.search_plan(*files(name), *chosen)
        except TimeoutError:
            return None
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    signal.signal(signal.SIGVTALRM, give_up)
    return processor_time(solve)


def by_fast_downward(name: str, setting: str) -> list[float]:
    """The seconds that it reports for translating and for searching; its expansions and cost."""
    driver = Path(find_spec("up_fast_downward").origin).parent / "downward" / "fast-downward.py"
    command = [sys.executable, driver, *files(name), "--search", SETTINGS[setting][4]]
    with tempfile.TemporaryDirectory() as folder:
        log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    figures = r"Done! \[(\S+)s CPU", r"Search time: (\S+)s", r"Expanded (\d+) state", r"cost: (\d+)"
    return [float(re.findall(figure, log)[-1]) for figure in figures]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"


def beside_pyperplan() -> None:
    header("From the files to the plan", "Task", "Search", "priorly", "pyperplan", "Ratio")
    cases = [(name, "A*, LM-cut") for name in SMALL]
    cases += [(name, "A*, h-max") for name in SMALL if "satellite" not in name]
    cases += [(name, own) for own in ("greedy, FF", "greedy, h-add") for name in LARGE]
    ratios = []
    for name, setting in cases:
        (whole, _, found), (theirs, steps) = ours(name, setting), by_pyperplan(name, setting)
        assert steps is None or not found.optimal or len(steps) == found.cost
        ratios.append(theirs / whole)
        spent = milliseconds(whole) if found else "cut off"
        row(name, setting, spent, milliseconds(theirs) if steps else "cut off", times(ratios[-1]))
    summary(ratios)


def beside_fast_downward() -> None:
    columns = "Search time", "Fast Downward's", "Ratio", "Expanded", "Its", "Ratio with grounding"
    header("Beside Fast Downward", "Task", "Search", *columns)
    cases = [(name, "A*, LM-cut") for name in [*SMALL, BLOCKS, ELEVATORS]]
    cases += [(name, "A*, h-max") for name in [*SMALL[1:4], ELEVATORS, *ADL]]
    cases += [(name, "A*, blind") for name in [*SMALL[1:4], ELEVATORS]]
    cases += [(name, own) for own in ("greedy, FF", "lazy, FF, preferred") for name in LARGE]
    ratios = []
    for name, setting in cases:
        whole, searching, found = ours(name, setting)
        translating, theirs, expanded, cost = by_fast_downward(name, setting)
        assert not found.optimal or found.cost == cost
        ratios.append(theirs / searching)
        row(
            *(name, setting, milliseconds(searching), milliseconds(theirs), times(ratios[-1])),
            *(f"{found.expanded:,}", f"{expanded:,.0f}", times((translating + theirs) / whole)),
        )
    summary(ratios)


PARTS = {"pyperplan": beside_pyperplan, "downward": beside_fast_downward}

if __name__ == "__main__":
    plan(read_pddl(*files(SMALL[0])))
    for part in arguments(__doc__, list(PARTS)).names:
        PARTS[part]()
