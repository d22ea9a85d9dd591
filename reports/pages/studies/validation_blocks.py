"""A study's cross-validation, and its checks against the rows."""

import math
from typing import Any

import pandas as pd

from ....datasets._base.display import format_number
from ....datasets._base.errors import collected_warnings
from ....learning import NetworkValidation, cross_validate_network
from ...figures.performance import calibration
from ...posteriors import number_text
from ...study import Study
from ..blocks import Block
from ..cells import as_written
from ..measures import Measure

_MOST_TARGETS = 20  # Without a target, every column of a table this narrow is predicted.
_LEAST_RESAMPLES = 10
_TITLES = {
    "log_likelihood": "log likelihood of a row",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
    "rmse": "RMSE",
    "mae": "mean absolute error",
}
_BASELINE = (
    "The baseline is a network with no arcs, which always gives the overall shares or mean. A "
    "gain above 0 means that the network is better."
)


def cross_validation(heading: str, study: Study, cv: Any) -> list[Block]:
    net, target = study.net, study.target
    targets = (
        [target] if target is not None else None if len(net.variables) <= _MOST_TARGETS else []
    )
    options: dict[str, Any] = study.design.arguments()
    remarks = []
    if study.is_averaged:
        options["n_resamples"] = fewer = max(_LEAST_RESAMPLES, study.n_resamples // 10)
        remarks.append(f"To save time, each fold's graph is the average of {fewer} resamples.")
    with collected_warnings():  # They are among its sentences.
        result = cross_validate_network(
            study.rows, net, target=targets, cv=cv, random_state=study.seed, **options
        )
    scores, drawings = result.scores, []
    if target is None:
        is_main = scores["metric"].isin(["log_likelihood", "rmse"])
        has_rmse = scores["variable"].isin(scores["variable"][scores["metric"] == "rmse"])
        shown = scores[is_main | ((scores["metric"] == "log_loss") & ~has_rmse)]
    elif (measure := Measure.of(net, target)).is_mean:
        shown = scores[scores["metric"].isin(["log_likelihood", "rmse", "mae"])]
    else:
        shown = scores[~scores["metric"].isin(["rmse", "mae"])]
        event = measure.names[0] if len(measure.states) == 1 else "the likeliest state"
        text = f"Of the held-out rows that were given each probability of {event}, the share that "
        curve = result.calibration_curve(target).assign(**{"class": event})
        drawings = [Block("Calibration", f"{text}had it.", [calibration(curve)], folded=True)]
    block = Block(
        heading,
        _BASELINE,
        table=_written(shown),
        points=[*result.sentences, *remarks],
        headline=_in_brief(result, shown, target),
        data={"scores": scores, "validation": result.sentences},
    )
    return [block, *drawings]


def _text(score: Any, value: float) -> str:
    """To the digits that the score's interval allows."""
    if score.metric in ("accuracy", "calibration_error"):
        return f"{value:z.1%}"
    width = score.high - score.low
    return number_text(value, width / 10) if 0 < width < math.inf else format_number(value, 4)


def _written(scores: pd.DataFrame) -> pd.DataFrame:
    def with_interval(score: Any, value: float, low: float, high: float) -> str:
        interval = f" ({_text(score, low)} to {_text(score, high)})" if low < high else ""
        return "" if pd.isna(value) else _text(score, value) + interval

    rows = {
        _TITLES[x.metric] + ("" if x.metric == "log_likelihood" else f" of {x.variable}"): (
            with_interval(x, x.value, x.low, x.high),
            _text(x, x.baseline),
            with_interval(x, x.gain, x.gain_low, x.gain_high),
        )
        for x in _records(scores)
    }
    index = pd.Index(list(rows), name="on held-out rows")
    return as_written(pd.DataFrame(list(rows.values()), index, ["network", "baseline", "gain"]))


def _records(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())


def _in_brief(result: NetworkValidation, scores: pd.DataFrame, target: Any) -> str:
    by_metric = {x.metric: x for x in _records(scores)}
    judged = by_metric["log_likelihood"]
    if target is not None:
        judged = by_metric.get("log_loss") or by_metric["rmse"]
    verdict = "better" if judged.gain_low > 0 else "not clearly better"
    verdict = "worse" if judged.gain_high < 0 else verdict
    if target is None:
        text = f"The network fits rows that it has not seen {verdict} than one with no arcs"
    else:
        figures = (
            f"{_TITLES[x.metric]} {_text(x, x.value)} against {_text(x, x.baseline)}"
            for x in filter(None, (judged, by_metric.get("accuracy")))
        )
        text = (
            f"On rows that it has not seen, the network predicts {target} from the other columns "
            f"{verdict} than a guess without them: {', and '.join(figures)}"
        )
    return " ".join([f"{text}.", *result.notices])


def checks(heading: str, study: Study) -> list[Block]:
    check = study.check
    marginals, pairs = (x[x["flagged"]] for x in (check.marginals, check.independences))
    figures = {"passed": check.passed, "findings": check.sentences}
    figures |= {"marginals": marginals, "independences": pairs, "unsupported": check.unsupported}
    headline = check.sentences[0]
    if not check.passed:
        headline += " An answer below that is clearly off is marked."
    blocks = [Block(heading, points=check.sentences, headline=headline, data={"check": figures})]
    if len(marginals):
        shown = marginals[["variable", "state", "network", "rows"]].round(3)
        blocks.append(Block("The marginals that are off", table=shown, folded=True))
    if len(pairs):
        shown = pairs[["first", "second"]].assign(
            given=[", ".join(map(str, x)) for x in pairs["given"]],
            correlation=pairs["effect"].round(2),
        )
        text = "Each may need an arc. The correlation is partial, or for categories its equal."
        blocks.append(Block("The pairs wrongly held independent", text, table=shown, folded=True))
    return blocks
