"""The command that uses a saved learner on a table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Argument, Option

from ...datasets import FileError, InputError
from ...datasets._base.errors import counted, require_between, warn
from . import options
from .cluster import cluster
from .inputs import DEFAULT_TABLE, TableOptions, with_table_options
from .output import check_output, note
from .reasons import Reasons, reasons_notice, with_reasons

_USUAL_LEVEL = 0.9
_WIDTH_OF_REASONS = 512  # They are as slow as so many answers, and progress shows between blocks.


@with_table_options
def predict(
    model: Annotated[Path, Argument(help="A model file from `fit` or save_model.")],
    table: options.TableFile,
    output: options.TableOutput = None,
    level: Annotated[
        float | None,
        Option(
            help="The share of a quantity's values that its intervals are to hold. [default: 0.9]"
        ),
    ] = None,
    reasons: Reasons = 0,
    reading: TableOptions = DEFAULT_TABLE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add a saved learner's prediction, and any probabilities or interval, to each row of a table.

    A class follows the model's decision rule, if it has one. A note names each column that has
    moved since training. If the table has the target's column, a note gives the score.
    """
    check_output(output, model, table)
    from ...datasets.io.layout import Layout
    from ...learning.calibration.wrapper import unwrapped
    from .answers import answered, write_answered
    from .scorecard import Scorecard

    learner = _loaded(model)
    level, states = _interval_level(learner, level, model), learner.all_states
    target = "target" if learner._target is None else learner._target
    answer = partial(_predictions, learner, target, level, reasons)
    width = max(len(getattr(learner, "classes_", "1")), _WIDTH_OF_REASONS * bool(reasons))
    given = Layout(**reading.arguments).conventions
    card = Scorecard(learner, states.conventions.updated(given), level)
    with cluster(scheduler) as client:
        blocks = answered(table, reading, states, answer, width, client, output)
        rows = write_answered(_checked(blocks, learner, card), table, output, json).rows
    kind, rule = type(unwrapped(learner)).__name__, getattr(learner, "rule_", None)
    said = [f"Predicted {target} for {counted(rows, 'row')} with {kind}."]
    said += rule.sentences[:1] if rule else []
    said += [f"The low and high columns are {100 * level:g}% intervals."] if level else []
    note(" ".join(said))
    if reasons:
        note(reasons_notice(learner))
    if sentences := card.sentences():
        note(" ".join(sentences))


def _loaded(path: Path) -> Any:
    from ...learning import load_model
    from ...reasoning.formats.files import is_network_file

    try:
        return load_model(path)
    except FileError as error:
        hint = " For a network, use `priorly score`." * is_network_file(path)
        raise FileError(f"{error}{hint}") from None


def _interval_level(learner: Any, asked: float | None, path: Path) -> float | None:
    """None if there are to be no intervals. Only a level that was asked for can be an error."""
    if asked is not None:
        require_between("--level", asked, 0, 1)
    if not hasattr(learner, "predict_interval"):
        if asked is None:
            return None
        raise InputError(
            f"--level needs a model of a quantity with its held-out errors, and {path} is not one. "
            "`priorly fit` saves those when it chooses the model, or is given --folds."
        )
    try:
        learner._errors.interval(np.zeros(1), asked or _USUAL_LEVEL)
    except InputError as error:
        if asked:
            raise
        warn(f"There are no intervals. {error} Give that with --level.")
        return None
    return asked or _USUAL_LEVEL


def _predictions(
    learner: Any, target: Any, level: float | None, reasons: int, frame: pd.DataFrame
) -> pd.DataFrame:
    from ...learning._base.checking import unchecked

    predicted = f"predicted {target}"
    with unchecked():  # A block is no fair sample of its file.
        if level:
            added = learner.predict_interval(frame, level).reset_index(drop=True)
            added.columns = [predicted, f"low {target}", f"high {target}"]
        elif hasattr(learner, "predict_proba"):
            shares = learner.predict_proba(frame)
            names = pd.Index(f"P({target}={label})" for label in learner.classes_)
            codes = (
                learner._decide(shares) if hasattr(learner, "_decide") else shares.argmax(axis=1)
            )
            added = pd.DataFrame(shares, columns=names, copy=False)
            added[predicted] = pd.Index(learner.classes_).take(codes)
        else:
            added = pd.DataFrame({predicted: learner.predict(frame)})
    return with_reasons(learner, frame, added, reasons)


def _checked(blocks: Iterator[Any], learner: Any, card: Any) -> Iterator[Any]:
    """Fills the scorecard, and when the last block has passed says what has moved."""
    from ...learning.drift.result import drift_warning

    tally, unlike, errors = None, 0, getattr(learner, "_errors", None)
    for batch, added in blocks:
        card.add(batch, added)
        unlike += errors.count_unlike(added.iloc[:, 0].to_numpy(float)) if errors else 0
        if learner._profile:
            part = learner._tally(
                batch.frame if batch.is_data.all() else batch.frame[batch.is_data]
            )
            tally = tally.plus(part) if tally else part
        yield batch, added
    if errors and unlike:
        note(f"Note: {errors.unlike_notice(unlike)}")
    if tally is None:
        warn("The model kept no profile of its training columns, so the rows were not checked.")
    elif drift := drift_warning(learner._profile, tally):
        for line in f"Note: {drift}".splitlines():
            note(line)
