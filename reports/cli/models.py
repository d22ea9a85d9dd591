"""The command that fits a learner to a table and saves it."""

import ast
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...datasets import InputError
from ...datasets._base.errors import counted, listed, shown
from ...datasets.labels import Codebook
from . import options
from .cluster import cluster, spread_table
from .fold_options import DEFAULT_FOLDS, FoldOptions, with_fold_options
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import check_output, note, show, show_json

_COUNTED = ("naive-bayes", "multinomial", "bernoulli")
_MOST_GUESSES = 5
_SPELLINGS = {"true": "True", "yes": "True", "false": "False", "no": "False", "none": "None"}


@with_table_options
@with_fold_options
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

    A model that is named alone is fitted at once, unless an option of the folds asks for its score.
    Nothing is saved if a column looks like a leak, or like an id and yet removes 75% of a blind
    guess's errors, until --keep or --drop names it. A column that is plainly named as a subject,
    such as patient_id, is not asked about.
    """
    check_output(output, table)
    models, keep, drop, how = models or [], keep or [], drop or [], folding.arguments
    if settings and len(models) != 1:
        raise InputError("--set needs one --model, to say whose arguments they are.")
    from ...learning import save_model
    from ...learning.catalogue import short_name
    from ...learning.evaluation.candidates import choose_learners, make_learner, wanted_models
    from ...learning.evaluation.tasks import prepare_task

    is_chosen = len(models) == 1 and not folding.asks_for_scores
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
        prepared = prepare_task(
            frame, target, (), keep, drop, task, how["groups"], how["time"], known_ids=ids
        )
        _refuse_guesses(prepared.guesses)
        candidates: Any = models
        if len(models) == 1:
            (entry,), _ = choose_learners(prepared, wanted_models(models), 1)
            learner = _set_up(make_learner(entry, prepared), settings or [], seed)
            candidates = {entry.title: learner} if settings else models
        if is_chosen:
            name, notices = entry.title, list(prepared.notices)
            X, y = prepared.inputs(entry.needs_text), prepared.y
            if client:
                labelled = spread.dropna(subset=[y.name])
                X, y = labelled[list(X.columns)], labelled[y.name]
            rows = len(y)
            learner.fit(X, y)
        else:
            from ...learning import evaluate

            how |= {"task": task, "keep": keep, "drop": drop, "random_state": seed}
            result = evaluate(frame, target, models=candidates, **how)
            name, notices = result.best, [*result.notices, result.finding]
            learner, rows = result.models[name], len(prepared.y)
    save_model(learner, output)
    for notice in notices:
        note(notice)
    columns = list(learner.all_states)
    if json:
        fitted = {"model": name, "settings": learner.get_params(), "target": prepared.y.name}
        show_json(fitted | {"rows": rows, "columns": columns, "notices": notices})
    else:
        size = f"{counted(rows, 'row')} and {counted(len(columns), 'column')}"
        show(f"Fitted {name} to {size}. Wrote {output}.")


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
