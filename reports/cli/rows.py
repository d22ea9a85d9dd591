"""Commands that write a row for each case: scoring and sampling."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from typer import Option

from ...datasets import InputError, write_table
from ...datasets._base.errors import (
    collected_warnings,
    counted,
    listed,
    require_between,
    shown,
    warn,
)
from ...datasets.io.csv.writer import write_delimited
from ...datasets.io.write import in_arrow
from ...datasets.labels import Codebook
from ...reasoning import BayesNet, limits, read_network
from ...reasoning._base.progress import progress
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.network import likeliest_states
from ..posteriors import doubts, estimates_unannounced
from . import options
from .cluster import cluster
from .findings import parse_settings
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import check_output, note, show_json

_CHUNK_CELLS = 5_000_000
_ERROR = "Monte Carlo error of {}"


@with_table_options
def score(
    network: options.NetworkFile,
    table: options.TableFile,
    target: Annotated[
        list[str],
        Option("--target", "-t", help="A variable to predict. Repeatable; none is evidence."),
    ],
    output: options.TableOutput = None,
    interval: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Add each answer's credible interval, such as 0.95."),
    ] = None,
    on_unknown: Annotated[
        Literal["raise", "missing"], Option(help="For a cell that is not a state.")
    ] = "raise",
    on_impossible: Annotated[
        Literal["raise", "nan"], Option(help="For a row of probability zero.")
    ] = "raise",
    reading: TableOptions = DEFAULT_TABLE,
    memory: options.Memory = None,
    seconds: options.Seconds = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Add each target's posterior and likeliest state to each row of a table of any length.

    A continuous target gets its posterior mean. A network of both numbers and categories also adds
    the Monte Carlo error of each answer, which is blank where that is exact.

    If the table has a target's column, a note says how good the answers were.
    """
    from .answers import answered, write_answered

    check_output(output, network, table)
    net = read_network(network)
    names = Codebook(net.variables, "variable", str(network))
    targets = list(dict.fromkeys(names.labels[names.code(name)] for name in target))
    states = net.all_states
    width = sum(len(states[name]) for name in targets)
    if interval is not None:
        require_between("--interval", interval, 0, 1)
        if not isinstance(net, FittedNetwork):
            raise InputError(
                f"{network} has no counts, so it gives no intervals. Use the .json file that "
                "`priorly learn` writes."
            )
        width *= 3
    rules: Any = {"on_unknown": on_unknown, "on_impossible": on_impossible}
    limited, cards = {"memory": memory, "seconds": seconds}, dict[Any, Any]()
    answer = partial(_posteriors, net, targets, interval, limited, **rules)
    with cluster(scheduler) as client:
        blocks = answered(table, reading, states, answer, width, client, output)
        blocks = _keeping_score(_noting_estimates(blocks, targets), net, targets, cards)
        tally = write_answered(blocks, table, output, json)
    rows, impossible, columns = tally.rows, tally.unanswered, tally.columns
    used = {column for v, column in names.locate(columns).items() if names.labels[v] not in targets}
    ignored = [name for column, name in enumerate(columns) if column not in used]
    note(
        f"Scored {counted(rows, 'row')} on {counted(len(used), 'column')}."
        + (f" Not used as evidence: {listed(ignored)}." if ignored else "")
        + (f" Left blank as impossible: {counted(impossible, 'row')}." if impossible else "")
    )
    for sentences in filter(None, (card.sentences() for card in cards.values())):
        note(" ".join(sentences))


def _posteriors(
    net: BayesNet,
    targets: list[Any],
    level: float | None,
    limited: dict[str, Any],
    frame: pd.DataFrame,
    **rules: Any,
) -> pd.DataFrame:
    """No target's column is evidence for another, as it would not be there for new cases."""
    names = Codebook(net.variables, "variable")
    added: list[Any] = []
    for target in targets:
        located = names.locate(frame.columns).items()
        others = {column for v, column in located if names.labels[v] in set(targets) - {target}}
        evidence = frame.iloc[:, [c for c in range(frame.shape[1]) if c not in others]]
        with limits(**limited), estimates_unannounced() as noted:
            if target in net.continuous:
                predicted = net.predict(evidence, target, **rules)
            else:
                posteriors = net.predict_proba(evidence, target, **rules)
                added.append(posteriors.set_axis(_answer_names(net, target), axis=1))
                predicted = likeliest_states(posteriors)
        added.append(predicted.rename(f"predicted {target}"))
        if level is not None:
            with limits(**limited), collected_warnings():  # The columns say it for each row.
                added.append(_intervals(net, evidence, target, level, rules))
        if net._model.regressions and net._model.all_categories:  # Others are always exact.
            errors = getattr(noted[0], "errors", np.nan) if noted else np.nan
            added.append(pd.Series(errors, frame.index, name=_ERROR.format(target)))
        for doubt in doubts(noted):
            warn(doubt)
    answers: pd.DataFrame = pd.concat(added, axis=1)
    return answers


def _answer_names(net: BayesNet, target: Any) -> list[str]:
    if target in net.continuous:
        return [f"predicted {target}"]
    return [f"P({target}={state})" for state in net.states(target)]


def _intervals(net: Any, rows: pd.DataFrame, target: Any, level: float, rules: Any) -> pd.DataFrame:
    """A continuous target's is of its mean, and not of where one case may fall."""
    found = net.predict_interval(rows, target, level=level, **rules)
    names = [f"mean of {target}"] if target in net.continuous else _answer_names(net, target)
    parts = {x: found[x].to_numpy().reshape(len(rows), -1) for x in ("low", "high", "prior_share")}
    columns = {
        f"{end} {name}": parts[end][:, i] for i, name in enumerate(names) for end in ("low", "high")
    }
    columns[f"prior share of {target}"] = parts["prior_share"].max(axis=1)
    return pd.DataFrame(columns, rows.index)


def _keeping_score(
    blocks: Iterator[Any], net: BayesNet, targets: list[Any], cards: dict[Any, Any]
) -> Iterator[Any]:
    """Fills `cards` with a scorecard for each target that has a column."""
    from ...learning.validation.scorecard import Scorecard

    for batch, added in blocks:
        found = {net.variables[v] for v in net._model.names.locate(batch.frame.columns)}
        for target in filter(found.__contains__, targets):
            card = cards.setdefault(target, Scorecard(net, target))
            card.add(batch.frame, added[_answer_names(net, target)].to_numpy(np.float64))
        yield batch, added


def _noting_estimates(blocks: Iterator[Any], targets: list[Any]) -> Iterator[Any]:
    """One note for each target, when the last block has passed."""
    rows = Counter[Any]()
    for batch, added in blocks:
        rows.update(
            {x: added[name].count() for x in targets if (name := _ERROR.format(x)) in added}
        )
        yield batch, added
    for target, count in (+rows).items():
        warn(
            f"For {counted(count, 'row')} there is no exact answer about {shown(target)}. Those "
            f"are estimates, and have a value in {shown(_ERROR.format(target))}."
        )


def sample(
    network: options.NetworkFile,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="The number of rows.")] = 1000,
    output: options.TableOutput = None,
    do: options.Do = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Draw rows from a network. Any number can be written in the same memory."""
    check_output(output, network)
    if json and output:
        raise InputError("--json prints the rows, so it does not go with --output.")
    net = read_network(network)
    with about(network):
        net = net.do(parse_settings(net, do or []))

    def chunks() -> Iterator[pd.DataFrame]:
        with progress("Sampling", rows) as advance:
            for chunk in net.sample_chunks(rows, _CHUNK_CELLS // len(net.variables), seed=seed):
                yield chunk
                advance(len(chunk))

    if json:
        show_json(net.sample(rows, seed=seed))
    elif output:
        write_table(chunks(), output)
    else:
        write_delimited(map(in_arrow, chunks()), sys.stdout.buffer)
