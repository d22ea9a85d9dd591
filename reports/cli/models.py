"""The command that fits a learner to a table and saves it."""

import ast
import shlex
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from ...datasets import InputError
from ...datasets._base.display import format_probability
from ...datasets._base.errors import counted, listed, shown
from ...datasets.labels import Codebook
from . import options
from .cluster import cluster, spread_table
from .fold_options import DEFAULT_FOLDS, FoldOptions, with_fold_options
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import attributes, check_output, note, show, show_json
from .rule_options import NO_RULE, RuleOptions, with_rule_options

_COUNTED = ("naive-bayes", "multinomial", "bernoulli")
_MOST_GUESSES = 5
_MOST_TRIED = 10_000  # training rows, to see how many a model flags
_FEW_FLAGGED = 0.25  # of a class's rows
_RECALLS = (0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
_RULE_FIGURES = ("positive", "threshold", "recall", "precision", "flagged", "cost", "sentences")
_SPELLINGS = {"true": "True", "yes": "True", "false": "False", "no": "False", "none": "None"}


@with_table_options
@with_fold_options
@with_rule_options
def fit(
    table: options.TableFile,
    target: options.TargetColumn,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    models: options.Models = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", "-s", help="NAME=VALUE, an argument of the model. Repeatable."),
    ] = None,
    task: options.Task = None,
    deciding: RuleOptions = NO_RULE,
    folding: FoldOptions = DEFAULT_FOLDS,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: TableOptions = DEFAULT_TABLE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit the learner that `evaluate` ranks first, or the one named, and save it for `predict`.

    A model that is named alone is fitted at once, unless a rule or an option of the folds asks for
    held-out rows. Only then is it calibrated, or given prediction intervals.

    Nothing is saved if a column looks like a leak, or like an id and yet removes 75% of a blind
    guess's errors, until --keep or --drop names it. A column that is plainly named as a subject,
    such as patient_id, is not asked about.
    """
    check_output(output, table)
    models, keep, drop, how = models or [], keep or [], drop or [], folding.arguments
    if settings and len(models) != 1:
        raise InputError("--set needs one --model, to say whose arguments they are.")
    from ...learning import save_model
    from ...learning.calibration.wrapper import unwrapped
    from ...learning.catalogue import short_name
    from ...learning.evaluation.candidates import choose_learners, make_learner, wanted_models
    from ...learning.evaluation.tasks import prepare_task

    is_chosen = len(models) == 1 and not folding.asks_for_scores and deciding == NO_RULE
    with about(table), cluster(scheduler) as client:
        ids = {}
        if client and is_chosen:
            if short_name(models[0]) not in _COUNTED:
                raise InputError(
                    f"--scheduler fits {', '.join(_COUNTED)}, or finds the best model."
                )
            from ...datasets.kinds import id_like_columns
            from ...learning.networks.dask_rows import collect_rows
            from ...reasoning._base.dask_partitions import first_rows

            spread = spread_table(table, reading, categorical or (), client)
            frame = collect_rows(spread, spread.columns, seed)
            ids = id_like_columns(first_rows(spread)) if len(frame) < len(spread) else {}
        else:
            frame = reading.table(table, categorical=categorical or ())
        roles = {name: how[name] for name in ("groups", "time", "sample_weight")}
        prepared = prepare_task(frame, target, (), keep, drop, task, **roles, known_ids=ids)
        _refuse_guesses(prepared.guesses)
        candidates: Any = models
        if len(models) == 1:
            (entry,), _ = choose_learners(prepared, wanted_models(models), 1)
            learner = _set_up(make_learner(entry, prepared), settings or [], seed)
            candidates = {entry.title: learner} if settings else models
        if is_chosen:
            name, notices = entry.title, list(prepared.notices)
            rows = _fit_at_once(learner, prepared, entry.reads_text, spread if client else None)
            counts = _training_counts(learner, prepared, entry.reads_text)
        else:
            from ...learning import evaluate

            how |= {"task": task, "keep": keep, "drop": drop, "random_state": seed}
            result = evaluate(frame, target, models=candidates, **how, **deciding.arguments)
            name, notices = result.best, [*result.notices, *result.choice, result.finding]
            learner, rows = result.models[name], len(prepared.y)
            counts = None if prepared.regression else result.scores.confusion_matrix(name)
    save_model(learner, output)
    rule = getattr(learner, "rule_", None)
    if rule is None and counts is not None:
        notices += _if_few_flagged(counts, "training" if is_chosen else "held-out")
    for notice in notices:
        note(notice)
    columns = list(learner.all_states)
    if json:
        fitted = {"model": name, "settings": unwrapped(learner).get_params()}
        fitted |= {"target": prepared.y.name, "rows": rows, "columns": columns, "notices": notices}
        show_json(fitted | ({"rule": attributes(rule, *_RULE_FIGURES)} if rule else {}))
        return
    size = f"{counted(rows, 'row')} and {counted(len(columns), 'column')}"
    show(f"Fitted {name} to {size}. Wrote {output}.")
    if rule:
        show("\n".join(rule.sentences))
        show(f"\nOther thresholds, on held-out rows:\n{_some_thresholds(learner.trade_off())}")


def _fit_at_once(learner: Any, task: Any, with_texts: bool, spread: Any) -> int:
    """To the task's rows, or to all those of a table that is `spread` on Dask. Gives how many."""
    X, y, weights = task.inputs(with_texts), task.y, task.weights
    if spread is not None:
        weight = task.columns.index[task.columns["use"] == "weight"].tolist()
        labelled = spread.dropna(subset=[y.name, *weight])
        X, y = labelled[list(X.columns)], labelled[y.name]
        weights = labelled[weight[0]] if weight else None
    learner.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    return len(y)


def _training_counts(learner: Any, task: Any, with_texts: bool) -> Any:
    """Of two classes, the confusion matrix on some training rows. Otherwise None."""
    from ...learning._base.checking import unchecked

    if task.regression or len(learner.classes_) != 2:
        return None
    rows = slice(None, None, -(-len(task.y) // _MOST_TRIED))
    with unchecked():
        predicted = learner.predict(task.inputs(with_texts).iloc[rows])
    return pd.crosstab(task.y.to_numpy()[rows], predicted)


def _if_few_flagged(counts: pd.DataFrame, kind: str) -> list[str]:
    """The likelier of two classes is seldom the rare one, however well the rows are ranked."""
    actual = counts.sum(axis=1)
    rare = actual.idxmin()
    flagged = counts.sum().get(rare, 0)
    if len(counts) != 2 or flagged >= _FEW_FLAGGED * actual.min():
        return []
    return [
        f"This model predicts the class {shown(rare)} for {flagged:,.0f} of {actual.sum():,.0f} "
        f"{kind} rows, though {actual.min():,.0f} are of that class. To find more of them, fit "
        "with a rule, such as --recall 0.8."
    ]


def _some_thresholds(trade_off: pd.DataFrame) -> str:
    places = trade_off["recall"].searchsorted([x - 1e-9 for x in _RECALLS])
    rows = trade_off.iloc[places].drop_duplicates()
    shown_rows = rows.map("{:.1%}".format)
    shown_rows["threshold"] = [format_probability(x, 3) for x in rows["threshold"]]
    return shown_rows.to_string(index=False)


def _refuse_guesses(guesses: dict[Any, str]) -> None:
    """Only the user can tell a leak or an id from an honest column that decides the target."""
    if not guesses:
        return
    said = [f"{shown(name)} {reason}." for name, reason in guesses.items()]
    more = f" So do {listed(list(guesses)[_MOST_GUESSES:])}." * (len(said) > _MOST_GUESSES)
    name = shlex.quote(str(next(iter(guesses))))
    raise InputError(
        f"No model was saved. {' '.join(said[:_MOST_GUESSES])}{more} Give --keep {name} if it "
        f"is a true predictor, known beforehand, or --drop {name} if not"
        f"{', and likewise for the rest' * (len(said) > 1)}."
    )


def _set_up(learner: Any, settings: list[str], seed: int) -> Any:
    names = Codebook(learner.get_params(), "setting", type(learner).__name__)
    values: dict[str, Any] = {"random_state": seed} if "random_state" in names.labels else {}
    for setting in settings:
        name, has_value, text = setting.partition("=")
        if not has_value:
            raise InputError(f"A setting is written NAME=VALUE, not {shown(setting)}.")
        try:
            value = ast.literal_eval(_SPELLINGS.get(text.lower(), text))
        except (ValueError, SyntaxError):
            value = text
        values[names.labels[names.code(name.replace("-", "_"))]] = value
    return learner.set_params(**values)
