"""Commands that ask a network."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from typer import Option

from ...datasets import InputError, write_table
from ...datasets.errors import counted, listed
from ...datasets.labels import Codebook
from ...datasets.writing import write_delimited
from ...reasoning import BayesNet, limits, read_network
from ...reasoning.bayes.network import likeliest_states
from . import options
from .output import check_output, note, show, show_json
from .reading import about, open_table, parse_findings


def query(
    network: options.NetworkFile,
    target: Annotated[
        list[str] | None,
        Option(
            "--target",
            "-t",
            help="A variable to ask about. Repeat for a joint table. Default: each one.",
        ),
    ] = None,
    evidence: Annotated[
        list[str] | None,
        Option("--evidence", "-e", help="NAME=STATE, or 'NAME=A|B' for either. Repeatable."),
    ] = None,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Print the likeliest joint setting instead.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Show the working.")] = False,
    memory: options.Memory = None,
    seconds: options.Seconds = None,
    json: options.Json = False,
) -> None:
    """Print exact posteriors, or the most probable setting."""
    if explain and (most_probable or not target):
        raise InputError("--explain needs a --target, and does not go with --most-probable.")
    net = read_network(network)
    with limits(memory=memory, seconds=seconds), about(network):
        findings = parse_findings(net, evidence or [])
        text, fields = _answer(net, target, findings, most_probable, explain)
    if json:
        show_json({"evidence": findings, **fields})
    else:
        show(text)


def _answer(
    net: BayesNet,
    targets: list[str] | None,
    findings: dict[Any, Any],
    most_probable: bool,
    explain: bool,
) -> tuple[object, dict[str, Any]]:
    """The answer to print, and its fields for JSON."""
    if most_probable:
        best = net.most_probable(findings, targets or None)
        return best, {
            "assignment": best.assignment,
            "probability": best.probability,
            "log_probability": best.log_probability,
        }
    if not targets:
        marginals = net.marginals(findings)
        return _as_text(marginals), {"marginals": marginals.reset_index()}
    working = net.explain(targets, findings) if explain else None
    posterior = working.posterior if working else net.query(targets, findings)
    settings = posterior.index.to_frame().astype(object).to_numpy().tolist()
    rows = [{"states": x, "probability": p} for x, p in zip(settings, posterior, strict=True)]
    fields: dict[str, Any] = {"targets": list(posterior.index.names), "posterior": rows}
    if working:
        fields |= {"pruned": working.pruned.reset_index(), "steps": working.steps.reset_index()}
    return working or _as_text(posterior), fields


def _as_text(probabilities: pd.Series) -> str:
    table = probabilities.reset_index(allow_duplicates=True)
    return table.to_string(index=False, float_format="{:.6g}".format)


def score(
    network: options.NetworkFile,
    table: options.TableFile,
    target: Annotated[str, Option("--target", "-t", help="The variable to predict.")],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .csv, .tsv or .parquet file. Default: CSV on standard output."
        ),
    ] = None,
    on_unknown: Annotated[
        Literal["raise", "missing"], Option(help="For a cell that is not a state.")
    ] = "raise",
    on_impossible: Annotated[
        Literal["raise", "nan"], Option(help="For a row of probability zero.")
    ] = "raise",
    sep: options.Sep = None,
    encoding: options.Encoding = None,
    skiprows: options.SkipRows = 0,
    blanks: options.Blanks = None,
    memory: options.Memory = None,
    seconds: options.Seconds = None,
    json: options.Json = False,
) -> None:
    """Add the target's posterior and likeliest state to each row of a table."""
    check_output(output, network, table)
    net = read_network(network)
    names = Codebook(net.variables, "variable", str(network))
    target = names.labels[names.code(target)]
    frame = open_table(
        table, sep, states=net.all_states, encoding=encoding, skiprows=skiprows, blanks=blanks
    )
    with limits(memory=memory, seconds=seconds), about(table):
        posteriors = net.predict_proba(
            frame, target, on_unknown=on_unknown, on_impossible=on_impossible
        )
    added = posteriors.rename(columns=lambda state: f"P({target}={state})")
    added[f"predicted {target}"] = likeliest_states(posteriors)
    if len(taken := frame.columns.intersection(added.columns)):
        raise InputError(f"{table} already has the columns {listed(taken)}. Rename or remove them.")
    scored = pd.concat([frame, added], axis=1)
    if output:
        write_table(scored, output)
    if json:
        show_json(scored)
    elif not output:
        write_delimited(scored, sys.stdout.buffer)

    used = [
        column for v, column in names.locate(frame.columns).items() if names.labels[v] != target
    ]
    ignored, impossible = frame.columns.delete(used), int(posteriors.iloc[:, 0].isna().sum())
    note(
        f"Scored {counted(len(frame), 'row')} on {counted(len(used), 'column')}."
        + (f" Not used as evidence: {listed(ignored)}." if len(ignored) else "")
        + (f" Left blank as impossible: {counted(impossible, 'row')}." if impossible else "")
    )
