"""The figures that the manual and the README quote, read from `results/` so that none drifts."""

import re
from pathlib import Path
from typing import NamedTuple

from common import RESULTS

ROOT = Path(__file__).resolve().parents[1]
MEAN, FASTEST = "Geometric mean", "Fastest peer"
TREES, OTHERS = r"ID3|C4\.5|Regression tree|Bagging|AdaBoost", "Naive Bayes|kNN|Perceptron|MLP|SVM"


class Figure(NamedTuple):
    """The ratios in a `column` of a `page` of results, in the rows that `rows` matches."""

    work: str
    peer: str
    page: str
    rows: str
    column: str
    size: int = 1  # Which of a survey's three: tiny, usual or large.
    in_readme: bool = False


# fmt: off
HEADLINES = [
    Figure("Scoring distinct rows, a fifth of the variables observed", "pyAgrum",
           "scoring", MEAN, "A fifth observed", in_readme=True),
    Figure("Scoring distinct rows, half observed", "pyAgrum",
           "scoring", MEAN, "Half observed", in_readme=True),
    Figure("Scoring distinct rows, every column with 30% blanks", "pyAgrum",
           "scoring", MEAN, "Every column, 30% blank", in_readme=True),
    Figure("Scoring distinct rows of 50 Gaussian variables, with 10% or 30% blanks", "pgmpy",
           "continuous", "Scoring 100,000 rows, [13]0%", "Ratio"),
    Figure("One query", "the faster of pgmpy and pyAgrum",
           "queries", MEAN, "One `query`", in_readme=True),
    Figure("All marginals", "pyAgrum", "queries", MEAN, "`marginals`"),
    Figure("The most probable explanation", "toulbar2", "queries", MEAN, "`most_probable`"),
    Figure("Likelihood weighting", "the faster of pgmpy and pyAgrum",
           "sampling", MEAN, "Likelihood weighting", in_readme=True),
    Figure("EM with blanks, setting up included", "pyAgrum",
           "networks", "", "Ratio to pyAgrum", in_readme=True),
    Figure("One hill climb, 5,000 rows", "pyAgrum",
           "survey-network_learning", "One climb", FASTEST),
    Figure("Forward-backward, Viterbi and Baum-Welch, 100,000 steps", "hmmlearn",
           "survey-sequences", "(`smooth`|`viterbi`|5 Baum-Welch steps), 4 states", FASTEST),
    Figure("Fitting boosted trees", "LightGBM",
           "boosting", "", "Fit against LightGBM", in_readme=True),
    Figure("Predicting with them", "LightGBM", "boosting", "", "Predict against LightGBM"),
    Figure("Fitting random forests", "scikit-learn",
           "forests", "", "Fit against scikit-learn", in_readme=True),
    Figure("Logistic and linear regression", "scikit-learn", "regression", "", "scikit-learn"),
    Figure("A whole `evaluate` on adult", "one fit of CatBoost", "winners", "adult", "Ratio"),
    Figure("Fitting single trees, bagging and AdaBoost", "scikit-learn",
           "survey-learners", f"({TREES}),", FASTEST, in_readme=True),
    Figure("Fitting naive Bayes, kNN, perceptrons, MLPs and SVMs", "scikit-learn",
           "survey-learners", f"({OTHERS}),", FASTEST, in_readme=True),
    Figure("Five nearest neighbours", "faiss", "neighbours", "", "faiss"),
    Figure("`evaluate` with three learners, 500 rows", "scikit-learn",
           "survey-evaluation", "`evaluate`, 3 learners,", FASTEST),
    Figure("A* on a prepared graph, with the same Python heuristic", "networkx",
           "search", ".*, prepared, Python", "networkx", in_readme=True),
    Figure("A* on a prepared graph, with the same Python heuristic", "rustworkx",
           "search", ".*, prepared, Python", "rustworkx A*", in_readme=True),
    Figure("Solving constraints, 200 variables", "the faster of python-constraint2 and CP-SAT",
           "survey-constraints", "`solve`, (6|tables|predicates|sums)", FASTEST),
    Figure("Planning, the search alone", "Fast Downward", "planning", "", "Search alone"),
    Figure("Alpha-beta on Python rules", "easyAI", "games", "", "Ratios"),
    Figure("Solving an MDP, each side's fastest method", "QuantEcon",
           "mdps", "", "Fastest against fastest", in_readme=True),
]
LOSSES = [
    Figure("Reading a million rows of CSV", "pandas", "survey-files", "Read CSV,", FASTEST, 2),
    Figure("Reading a hundred rows of CSV", "pandas", "survey-files", "Read CSV,", FASTEST, 0),
    Figure("`priorly query` on 500 variables", "a pyAgrum script",
           "survey-inference", "`query`, command", FASTEST),
    Figure("`priorly learn` on 5,000 rows", "a pyAgrum script's one climb",
           "survey-network_learning", "`priorly learn`", FASTEST),
    Figure("Scoring the link network, every column with 30% blanks", "pyAgrum",
           "scoring", "link", "Every column, 30% blank"),
    Figure("One query on eight variables", "pyAgrum", "queries", "asia", "One `query`"),
    Figure("A* on an unprepared graph of 10,000 nodes", "networkx",
           "survey-search", r"3 paths, unprepared, A\*", FASTEST),
    Figure("A near goal on that graph", "networkx",
           "survey-search", "A goal 5 roads away, unprepared", FASTEST),
    Figure("Breadth-first and depth-first paths", "SciPy",
           "survey-search", r"8 paths, \w+-first", FASTEST),
    Figure("Solving constraints, up to ten variables", "python-constraint2",
           "survey-constraints", "`solve`, (6|queens|tables|predicates|sums)", FASTEST, 0),
]
# fmt: on


def ratios(figure: Figure) -> list[str]:
    found = []
    page = (RESULTS / f"{figure.page}.md").read_text(encoding="utf-8")
    for table in re.findall(r"(?:^\|.*\n)+", page, re.M):
        names, _, *rows = (line.strip("|").split("|") for line in table.splitlines())
        for cells in rows:
            row = dict(zip(map(str.strip, names), map(str.strip, cells), strict=True))
            if figure.column in row and re.match(figure.rows, cells[0].strip()):
                in_cell = re.findall(r"\d[\d,.]*(?=x)", row[figure.column])
                found += [in_cell[figure.size]] if figure.column == FASTEST else in_cell
    return sorted(found, key=lambda ratio: float(ratio.replace(",", "")))


def table(figures: list[Figure], folder: str) -> str:
    lines = ["| Work | Times as fast | Beside |", "|---|---|---|"]
    for figure in figures:
        found = ratios(figure)
        span = " to ".join(dict.fromkeys([found[0], found[-1]]))
        lines.append(f"| {figure.work} | [{span}]({folder}/{figure.page}.md) | {figure.peer} |")
    return "\n".join(lines)


def write_headlines() -> None:
    """Each table replaces what stands between its comment and `<!-- end -->`."""
    for name, mark, figures, folder in (
        ("README.md", "headlines", [x for x in HEADLINES if x.in_readme], "benchmarks/results"),
        ("docs/performance.md", "headlines", HEADLINES, "../benchmarks/results"),
        ("docs/performance.md", "losses", LOSSES, "../benchmarks/results"),
    ):
        before, start, rest = (ROOT / name).read_text("utf-8").partition(f"<!-- {mark} -->\n")
        after = rest[rest.index("<!-- end -->") :]
        (ROOT / name).write_text(f"{before}{start}\n{table(figures, folder)}\n\n{after}", "utf-8")


if __name__ == "__main__":
    write_headlines()
