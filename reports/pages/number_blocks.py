"""What a network's report says of continuous variables, and of answers that had to be sampled."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from ...reasoning import BayesNet, Estimated, LinearGaussian
from ...reasoning.bayes.evidence import to_findings
from ...reasoning.bayes.findings import Findings
from ..figures.plots import intervals
from ..posteriors import ABOUT, error_text, errors_of, number_text, statistic_texts, with_errors
from .blocks import Block
from .cells import MOST_COLUMNS, as_written

SAMPLED = (
    f"{ABOUT} marks an estimate from samples, where there is no exact answer. Its Monte Carlo "
    "error is the sampler's alone, and says nothing of how far any data support the answer."
)


def finding(target: Any, prior: pd.Series, posterior: pd.Series, given: str) -> str:
    """Each is the target's mean, sd and `QUANTILES`. `given` is empty if nothing is observed."""
    mean, sd, low, _, high = statistic_texts(posterior)
    condition = f"given {given}" if given else "with nothing observed"
    if not posterior["sd"]:
        return f"{target} is {mean}, {condition}."
    text = f"{target} has a mean of {mean} and an sd of {sd}, {condition}. "
    text += f"The network puts 90% of such cases between {low} and {high}."
    if given:
        mean, sd, *_ = statistic_texts(prior)
        text += f" With nothing observed, its mean was {mean} and its sd {sd}."
    return text


def answer(heading: str, target: Any, columns: dict[str, pd.Series]) -> Block:
    """`columns` has the prior and the posterior."""
    text = (
        f"The dot is the mean of {target}, and the line runs from its 5% to its 95% quantile. That "
        "is how far cases vary, and not the uncertainty of the mean."
    )
    data = {"posterior": side_by_side(columns).rename_axis("statistic").reset_index()}
    table = as_texts(columns, statistic_texts).rename_axis("statistic")
    return Block(heading, text, [intervals(columns, str(target))], table, data=data)


def side_by_side(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """An estimate is followed by its standard errors."""
    parts = (
        with_errors(values, name).rename(columns={"stderr": f"{name}_stderr"})
        for name, values in columns.items()
    )
    return pd.concat(parts, axis=1)


def as_texts(
    columns: dict[str, pd.Series], texts: Callable[[pd.Series], list[str]], unit: str = ""
) -> pd.DataFrame:
    """Likewise, written out. The errors of percentages have the `unit` %."""
    written = {}
    for name, values in columns.items():
        written[name] = texts(values)
        if errors := [x * (100 if unit else 1) for x in errors_of(values)]:
            written[f"{name}'s Monte Carlo error"] = [error_text(x) + unit for x in errors]
    return as_written(pd.DataFrame(written, values.index))


def influence(
    heading: str, net: BayesNet, evidence: Any, name: str, measure: Callable[[Findings], float]
) -> list[Block]:
    """What a `measure` of the target, which may be an estimate, is without each finding."""
    findings, rows = to_findings(net._model, evidence), []
    whole, column = measure(findings), f"{name} without it"
    for item in findings.items:
        rest = findings.copy()
        rest.items.remove(item)
        getattr(rest, "numbers", {}).pop(item.variable, None)
        without = measure(rest)
        # The runs share a seed, so their errors add as if they were not independent.
        errors = [x.stderr for x in (whole, without) if isinstance(x, Estimated)]
        error = sum(errors) if errors else math.nan
        rows.append((findings.describe(item), whole - without, float(without), error))
    if not rows:
        return []
    rows.sort(key=lambda row: -abs(row[1]))
    step = max(1e-3 * abs(rows[0][1]), 1e-6 * abs(whole), 1e-12)
    table = pd.DataFrame(rows, columns=["finding", "shift", column, "stderr"])
    written = pd.DataFrame(
        [[number_text(x, step, e), number_text(y, step, e), error_text(e)] for _, x, y, e in rows],
        pd.Index(table["finding"]),
        ["shift", column, "Monte Carlo error"],
    )
    if table["stderr"].isna().all():
        table, written = table.iloc[:, :-1], written.iloc[:, :-1]
    text = f"Each finding is left out in turn. The shift is what it adds to {name}, given the rest."
    return [Block(heading, text, table=as_written(written), data={"influence": table})]


def regression(net: BayesNet, name: Any, formula: str) -> tuple[Block, dict[str, Any]]:
    """A node's coefficients, and their record."""
    table, is_gaussian = net.table(name), isinstance(node := net.cpt(name), LinearGaussian)
    by = list(getattr(node, "by", ()))
    settings: Any = list(table.index.to_frame().itertuples(index=False)) if by else [[]]
    record = {"variable": name, "kind": "linear-gaussian" if is_gaussian else "logistic"}
    record |= {"parents": net.parents(name), "terms": list(table.columns)}
    record |= {"by": by, "settings": settings} if is_gaussian else {"states": net.states(name)}
    record["coefficients"] = table.to_numpy()
    text = (
        "It is normal. Its mean is the intercept, plus each number times its slope, plus the "
        "effect of each state that holds. The sd is the spread around it."
        if is_gaussian
        else "It is logistic. A state's score is its intercept, plus each number times its slope, "
        "plus the effect of each state that holds. The difference of two scores is their log odds."
    )
    written = table.map(lambda x: f"{x:,.0f}" if abs(x) >= 1e5 else f"{x + 0.0:,.5g}")
    if len(table) <= min(MOST_COLUMNS, 4) or MOST_COLUMNS < table.shape[1] > len(table):
        heads = (", ".join(map("{}={}".format, by, x)) or "coefficient" for x in settings)
        written = written.T.set_axis(list(heads if is_gaussian else table.index), axis=1)
        written = written.rename_axis("term")
    return Block(formula, text, table=as_written(written), folded=True), record
