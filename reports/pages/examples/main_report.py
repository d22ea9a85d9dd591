"""The main report: the bundled examples and two real tables, each cross-checked."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_wine
from sklearn.dummy import DummyClassifier

from ....datasets import example_path, load_table, read_table
from ....datasets._base.files import PathLike
from ....learning import BayesNetClassifier, Evaluation, cross_validate, evaluate, fit_network
from ....reasoning import BayesNet, JointTable, Var, read_network
from ...checks.dispatch import crosscheck
from ...checks.results import CrossCheck, describe_findings, given_text
from ..blocks import Block, Section, check_blocks
from ..evaluations import evaluation_sections
from ..network_blocks import Question
from ..networks import network_sections
from ..report import Report, repeat_block
from .decisions import decisions_section
from .games import games_section
from .search import search_section

_EXAMPLE_ROWS = 6
# A table of a few distinct rows makes curves of a few points.
_FOR_REAL_TABLES = (
    "Where to set the threshold",
    "Calibration",
    "Ranking the rows",
    "Learning curve",
    "Validation curve",
    "Which columns matter",
    "The direction of effects",
    "The learned network",
)
# With one test to go by, an ensemble has nothing to add, and is slow on so many rows.
_FOR_ONE_COLUMN = ("id3", "c45", "naive-bayes", "bayes-net", "knn", "nearest-mean", "logistic",
                   "perceptron", "delta-rule", "mlp", "svm")  # fmt: skip
_UNFOLDED = (
    "Leaderboard",
    "All the scores",
    "A short tree",
    "Telling words",
    "The network",
    "The posterior",
    "What moved the answer",
    "Naive Bayes posteriors",
    "Beside scikit-learn",
    "Beside pgmpy",
)


@dataclass(frozen=True)
class _Example:
    title: str
    origin: str
    table: pd.DataFrame  # with the target last
    network: str = ""
    asked: str = ""
    evidence: dict[str, str] = field(default_factory=dict)
    is_real: bool = False
    options: dict[str, Any] = field(default_factory=lambda: {"tune": False})


def _examples() -> list[_Example]:
    wine = load_wine(as_frame=True)
    return [
        _Example(
            "Email reading",
            "Eighteen messages from Poole and Mackworth, Artificial Intelligence: Foundations of "
            "Computational Agents.",
            load_table("email_reading"),
        ),
        _Example(
            "HIV test",
            "A constructed table: 100,000 people at exactly a prevalence of 0.001, and a "
            "sensitivity and specificity of 0.99. Always answering no is nearly always right, so "
            "accuracy alone misleads; see the log loss and the posterior.",
            load_table("hiv_test"),
            network="hiv_test.bif",
            asked="Infected",
            evidence={"Test": "positive"},
            options={"models": _FOR_ONE_COLUMN, "tune": False},
        ),
        _Example(
            "Exam marks",
            "A constructed table: 1,000 students at exactly the rates of the network below.",
            load_table("exam_marks"),
            network="exam_marks.bif",
            asked="Mood",
            evidence={"Marks": "high"},
        ),
        _Example(
            "Wine",
            "Chemical analyses of 178 Italian wines (Forina and others; UCI Machine Learning "
            "Repository), as shipped with scikit-learn. The cultivars are easy to tell apart, so "
            "here a near-perfect score is no leak.",
            wine.data.assign(cultivar=wine.target_names[wine.target]),
            is_real=True,
        ),
        _Example(
            "Diabetes",
            "The progress of the disease in 442 patients (Efron, Hastie, Johnstone and Tibshirani, "
            "2004), as shipped with scikit-learn.",
            load_diabetes(as_frame=True, scaled=False).frame.rename(
                columns={"target": "progression"}
            ),
            is_real=True,
            options={},
        ),
        _Example(
            "Messages",
            "A constructed table: 26 short messages, written and labelled by a language model. "
            "They are easy to tell apart, so here a near-perfect score is no leak.",
            load_table("messages"),
        ),
    ]


def main_report(path: PathLike | None = None) -> Report:
    """Report on the bundled examples, as ``priorly report`` does.

    It also takes scikit-learn's wine and diabetes tables, and small problems of search, planning,
    games and decisions. Each is worked again by a peer, brute force or simulation.

    Parameters
    ----------
    path : str or path-like, optional
        A file to write: the page, or its data if the name ends in ``.json``.

    Returns
    -------
    Report
        The page, and its data by section.
    """
    others = _joint_table_section, search_section, games_section, decisions_section
    worked = *map(_section, _examples()), *(section() for section in others)
    sections, checks = zip(*worked, strict=True)
    overall = CrossCheck(pd.concat([check.comparisons for check in checks]))
    overview = pd.DataFrame(
        {
            "example": section.title,
            "comparisons": len(check.comparisons),
            "disagreements": len(check.disagreements),
            "largest exact difference": check.comparisons.query("kind == 'exact'").difference.max(),
        }
        for section, check in zip(sections, checks, strict=True)
    )
    opening = Section(
        "Summary",
        [
            Block("Cross-checks", table=overview, data={"crosschecks": overview}),
            repeat_block("priorly report", 0),
        ],
        overall.finding,
        notes=[
            "Each example is worked by priorly, and again by scikit-learn, pgmpy, networkx, "
            "brute force or simulation."
        ],
    )
    return Report("priorly report", overall.ok, [opening, *sections], {}, True)._saved(path)


def _section(example: _Example) -> tuple[Section, CrossCheck]:
    evaluation = evaluate(example.table, example.table.columns[-1], **example.options)
    checks = [crosscheck(evaluation)]
    finding = evaluation.finding
    sections = evaluation_sections(evaluation, () if example.is_real else _FOR_REAL_TABLES)
    blocks = [block for section in sections for block in section.blocks]
    blocks += [_naive_bayes_posteriors(evaluation)] if "Naive Bayes" in evaluation.models else []
    blocks += check_blocks("Beside scikit-learn", checks[0])
    if example.network:
        path = example_path(example.network)
        net = read_network(path)
        posterior = net.query(example.asked, example.evidence)
        given = describe_findings(example.evidence)
        finding += f" P({example.asked}={posterior.index[0]} | {given}) = {posterior.iloc[0]:.6f}."
        cases = pd.concat(
            [pd.DataFrame([example.evidence]), example.table.drop_duplicates()], ignore_index=True
        )
        checks.append(crosscheck(path, cases, example.asked))
        checks.append(crosscheck(fit_network(example.table, net), example.table, example.asked))
        sections = network_sections(Question(net, example.evidence, example.asked, 0))
        answer, *others = (block for section in sections for block in section.blocks)
        blocks += [
            replace(answer, text=f"From the network, given {given}."),
            *others,
            *_recovery_blocks(net, example),
            *check_blocks("Beside pgmpy", checks[1], "network_crosscheck"),
            _sampler_block(checks[1]),
            *check_blocks("The fitted network beside pgmpy", checks[2], "fitting_crosscheck"),
        ]
    if not example.is_real:
        blocks = [replace(x, folded=x.heading not in _UNFOLDED) for x in blocks]
    section = Section(example.title, blocks, finding, notes=[example.origin, *evaluation.notices])
    return section, CrossCheck(pd.concat([check.comparisons for check in checks]))


def _naive_bayes_posteriors(evaluation: Evaluation) -> Block:
    """This quotes rows, so it is no part of a report on the user's table."""
    X, y, model = evaluation.task.X, evaluation.task.y, evaluation.models["Naive Bayes"]
    distinct = X.drop_duplicates()
    rows = distinct.iloc[:: -(-len(distinct) // _EXAMPLE_ROWS)]
    names = [f"P({y.name}={label})" for label in model.classes_]
    posteriors = pd.DataFrame(model.predict_proba(rows), rows.index, pd.Index(names))
    text = "For a few of the table's rows" + (
        ", with their first four columns." if X.shape[1] > 4 else "."
    )
    table = pd.concat([rows.iloc[:, :4], posteriors], axis=1).reset_index(drop=True)
    return Block("Naive Bayes posteriors", text, table=table, data={"naive_bayes": table})


def _sampler_block(check: CrossCheck) -> Block:
    rows = check.comparisons[check.comparisons["check"].str.startswith("estimate")]
    text = "Each sampler beside pgmpy's exact answer, and beside its own sampler where it has one."
    table = rows[["check", "case", "peer", "ours", "reference", "tolerance", "verdict"]]
    return Block("The samplers beside pgmpy", text, table=table, data={"sampler_checks": table})


def _recovery_blocks(net: BayesNet, example: _Example) -> list[Block]:
    fitted, rows = fit_network(example.table, net, pseudocount=0), []
    for name in net.variables:
        stated, found = net.table(name).iloc[:, 0], fitted.table(name).iloc[:, 0]
        for setting, *entries in zip(stated.index, stated, found, strict=True):
            given = dict(zip(net.parents(name), np.atleast_1d(setting), strict=False))
            rows.append((f"P({name}={stated.name}{given_text(given)})", *entries))
    models = {
        "Given structure": BayesNetClassifier(net),
        "Learned structure": BayesNetClassifier("hill_climbing"),
        "Majority baseline": DummyClassifier(),
    }
    scores = cross_validate(
        models, example.table.drop(columns=example.asked), example.table[example.asked]
    )
    recovered = pd.DataFrame(rows, columns=["entry", "stated", "recovered"])
    summary = scores.summary[["accuracy", "balanced_accuracy", "log_loss"]]
    return [
        Block(
            "The tables, recovered from the rows",
            "By maximum likelihood, on the network's graph.",
            table=recovered,
            data={"recovered": recovered},
        ),
        Block(
            f"The network as a classifier of {example.asked}",
            f"Cross-validation, {scores.method}.",
            table=summary.round(4).rename(columns=lambda name: name.replace("_", " ")),
            data={"as_classifier": summary.reset_index()},
        ),
    ]


def _joint_table_section() -> tuple[Section, CrossCheck]:
    cells = read_table(example_path("dentist"))
    table = JointTable(cells)
    check = crosscheck(table, cells)
    cavity, toothache = Var("Cavity") == "yes", Var("Toothache") == "yes"
    questions = {
        "P(cavity)": table.probability(cavity),
        "P(cavity | toothache)": table.probability(cavity, toothache),
        "P(cavity or toothache)": table.probability(cavity | toothache),
    }
    relation = "independent" if table.independent("Catch", "Toothache", "Cavity") else "dependent"
    finding = (
        f"A toothache takes the chance of a cavity from {table.probability(cavity):.0%} to "
        f"{table.probability(cavity, toothache):.0%}. "
        f"Catch and Toothache are {relation}, given Cavity."
    )
    answers = pd.DataFrame(questions.items(), columns=["question", "answer"])
    blocks = [
        Block("The joint table", table=cells, data={"table": cells}),
        Block("Questions", table=answers, data={"questions": answers}),
        *check_blocks("Beside pgmpy", check),
    ]
    origin = "Figures from Russell and Norvig, Artificial Intelligence: A Modern Approach."
    return Section("Dentist", blocks, finding, notes=[origin]), check
