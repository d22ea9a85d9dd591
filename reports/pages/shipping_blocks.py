"""What is needed to ship an evaluation's winner, as blocks of a report."""

from typing import Any

import numpy as np

from ...datasets._base.display import format_probability
from ...learning import Evaluation
from ...learning._base.estimators import Learner
from ...learning.evaluation.coverage import coverage_in_time_order
from ...learning.evaluation.metrics import METRICS, percent
from ..figures import evaluations as figures
from .blocks import Block
from .cells import as_written

_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_EVALUATE = "priorly evaluate "


def choice(heading: str, evaluation: Evaluation) -> list[Block]:
    data = {
        "choice": evaluation.choice,
        "tuned": evaluation.tuned,
        "stopped": evaluation.stopped,
        "calibrated": getattr(figures.winner(evaluation), "calibrated_", False),
    }
    title = METRICS[evaluation.scoring].title
    if evaluation.task.regression:
        method = f"The winner is the model with the least held-out {title}."
    else:
        method = (
            f"Of the models that the folds cannot tell from the one with the best {title}, the "
            "winner has the least log loss once it is calibrated."
        )
    folds = len(evaluation._experiment.plan.folds)
    runs = evaluation.stopped
    stopped = [
        f"Stopped as clearly behind, after {count} of the {folds:,} folds: "
        f"{', '.join(name for name in runs if runs[name] == count)}."
        for count in sorted(set(runs.values()))
    ]
    if len(evaluation.models) == 1:
        method = f"{evaluation.best} was the only model."
    return [Block(heading, method, points=[*evaluation.choice, *stopped], data=data)]


def trade_off(heading: str, evaluation: Evaluation) -> list[Block]:
    rule = figures.rule_of(evaluation)
    said, data = ((), {"rule": None}) if rule is None else (rule.sentences, {"rule": _rule(rule)})
    if not figures.has(evaluation, "trade_off"):  # A table of costs has no one threshold.
        return [Block(heading, points=said, headline=" ".join(said), data=data)] if rule else []
    figure, curve = figures.trade_off(evaluation)
    text = (
        f"{evaluation.best} on the {_rows(evaluation)}, if it flags {evaluation.task.y.name} = "
        f"{curve.attrs['positive']} wherever its probability reaches a threshold."
    )
    if rule is None:
        text += (
            " No rule was asked for, so it predicts the likelier class. Ask for a recall, a "
            "precision or costs to set one."
        )
    places = np.unique(np.searchsorted(curve["recall"], np.array(_RECALLS) - 1e-9))
    table = curve.iloc[places[places < len(curve)]].rename(columns={"flagged": "share flagged"})
    written = table.map(percent).assign(
        threshold=[format_probability(x, 3) for x in table["threshold"]]
    )
    written = written.drop_duplicates("threshold", keep="last")
    points = {"trade_off": {"positive": curve.attrs["positive"], "points": curve}}
    meaning = (
        "Recall is the share of that class's rows that were flagged, and precision the share of "
        "the flagged rows that were of it."
    )
    headline = " ".join(said)
    return [
        Block(heading, text, [figure], points=said, headline=headline, data=data, half=True),
        Block("Some thresholds", meaning, table=as_written(written), data=points, half=True),
    ]


def _rows(evaluation: Evaluation) -> str:
    return "held-out rows" if evaluation._recent is None else "latest held-out rows"


def _rule(rule: Any) -> dict[str, Any]:
    fields = {name: getattr(rule, name) for name in ("goal", "positive", "threshold", "cost")}
    return fields | {"held_out": rule.figures.rename_axis("share").reset_index()}


def intervals(heading: str, evaluation: Evaluation) -> list[Block]:
    if not figures.has(evaluation, "coverage"):
        return []
    figure, table = figures.coverage(evaluation)
    whole, write = table.iloc[0], METRICS["rmse"].text
    found = (
        f"{evaluation.best}'s {figures.LEVEL:.0%} prediction intervals held "
        f"{percent(whole['covered'])} of held-out targets (95% interval {percent(whole['low'])} to "
        f"{percent(whole['high'])}). Their median width was {write(whole['width'])}."
    )
    data = {"level": figures.LEVEL, "all": whole.to_dict(), "ranges": table[1:]}
    if (later := coverage_in_time_order(evaluation, figures.LEVEL)) is not None:
        found += f" Where later rows were predicted from earlier ones, they held {percent(later)}."
        data["in_time_order"] = later
    is_in_time = evaluation._recent is not None or evaluation._experiment.plan.times is not None
    text = (
        f"Of the {_rows(evaluation)}, each fold's were tried against intervals from the "
        f"{'earlier' if is_in_time else 'other'} folds' errors."
    )
    drawn = [figure] * (len(table) > 1)
    text += " Sound intervals hold as often at low predictions as at high ones." * len(drawn)
    return [Block(heading, text, drawn, points=[found], headline=found, data={"coverage": data})]


def usage(heading: str, evaluation: Evaluation, command: str, arguments: str) -> list[Block]:
    """In the shell if the report was made there, and otherwise in Python."""
    lines = ["from priorly.learning import evaluate", f"result = evaluate({arguments})"]
    lines.append("result.predict(new_rows)")
    if not isinstance(figures.winner(evaluation), Learner):
        text = f"{evaluation.best} is not priorly's, so it cannot be saved as a model file."
        return [Block(heading, text, lines="\n".join(lines), data={"usage": lines})]
    lines.append('result.save("model.priorly")')
    if command.startswith(_EVALUATE):
        # Without an option of the folds, a model that is named alone would not be calibrated.
        is_alone = len(evaluation.models) == 1 and "scoring" not in evaluation.arguments
        options = command.removeprefix(_EVALUATE) + f" --scoring {evaluation.scoring}" * is_alone
        lines = [f"priorly fit {options} -o model.priorly"]
    scoring = "priorly predict model.priorly new.csv -o scored.csv --reasons 2"
    lines.append(scoring if len(lines) == 1 else f"# Then, in a shell: {scoring}")
    text = (
        f"This saves {evaluation.best}, fitted to all the rows, and scores a new file with it. "
        "Scoring names each column that has moved since training, and prints the score if the "
        "file holds the answers."
    )
    return [Block(heading, text, lines="\n".join(lines), data={"usage": lines})]
