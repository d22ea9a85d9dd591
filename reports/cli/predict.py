"""The command that uses a saved learner on a table."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument

from ...datasets import FileError
from ...datasets._base.errors import counted
from . import options
from .cluster import cluster
from .inputs import DEFAULT_TABLE, TableOptions, with_table_options
from .output import check_output, note


@with_table_options
def predict(
    model: Annotated[Path, Argument(help="A model file from `fit` or save_model.")],
    table: options.TableFile,
    output: options.TableOutput = None,
    reading: TableOptions = DEFAULT_TABLE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add a saved learner's prediction, and any probabilities, to each row of a table."""
    check_output(output, model, table)
    from ...learning import load_model
    from ...reasoning.formats.files import is_network_file
    from .answers import answered, write_answered

    try:
        learner = load_model(model)
    except FileError as error:
        hint = " For a network, use `priorly score`." * is_network_file(model)
        raise FileError(f"{error}{hint}") from None
    target = "target" if learner._target is None else learner._target
    answer, width = partial(_predictions, learner, target), len(getattr(learner, "classes_", "1"))
    with cluster(scheduler) as client:
        blocks = answered(table, reading, learner.all_states, answer, width, client, output)
        rows = write_answered(blocks, table, output, json).rows
    note(f"Predicted {target} for {counted(rows, 'row')} with {type(learner).__name__}.")


def _predictions(learner: Any, target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    if hasattr(learner, "predict_proba"):
        shares = learner.predict_proba(frame)
        names = pd.Index(f"P({target}={label})" for label in learner.classes_)
        added = pd.DataFrame(shares, columns=names, copy=False)
        predicted = pd.Index(learner.classes_).take(shares.argmax(axis=1))
    else:
        added, predicted = pd.DataFrame(), learner.predict(frame)
    added[f"predicted {target}"] = predicted
    return added
