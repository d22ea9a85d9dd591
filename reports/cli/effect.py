"""The command that estimates what a treatment does to an outcome."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...datasets import InputError
from ...datasets._base.errors import shown
from ...reasoning import read_network
from . import options
from .findings import parse_findings, parse_settings
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import attributes, show, show_json

_FIELDS = (
    *("estimate", "low", "high", "ratio", "ratio_low", "ratio_high", "level", "method"),
    *("adjustment_set", "mediators", "overlap", "undecided", "notes"),
)


@with_table_options
def effect(
    network: options.NetworkFile,
    treatment: Annotated[str, Argument(help="The variable to set.")],
    outcome: Annotated[str, Argument(help="A quantity, or an event such as death=1 or 'gain>10'.")],
    values: Annotated[
        tuple[str, str] | None,
        Option(help="The effect is of the second, against the first. Default: its two states."),
    ] = None,
    given: Annotated[
        list[str] | None, Option(help="A condition, such as sex=f or 'age>60'. Repeatable.")
    ] = None,
    unobserved: Annotated[
        list[str] | None, Option(help="A variable that may not be adjusted for. Repeatable.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="The table to estimate it from. Binned numbers need it.")
    ] = None,
    count: options.Count = None,
    weight: options.Weight = None,
    group: options.Group = None,
    level: Annotated[float, Option(help="The probability of the intervals.")] = 0.95,
    reading: TableOptions = DEFAULT_TABLE,
    json: options.Json = False,
) -> None:
    """Estimate what setting a treatment does to an outcome, with an interval."""
    net, frame = read_network(network), None
    if data:
        with about(data):
            frame = reading.table_for(net, data, count, weight)
    with about(network):
        compared = values and [
            parse_settings(net, [f"{treatment}={text}"]).popitem()[1] for text in values
        ]
        asked: Any = outcome
        if outcome not in net._model.names and any(sign in outcome for sign in "=<>"):
            asked = parse_findings(net, [outcome]).evidence
        if data is None and (named := count or weight or group):
            raise InputError(f"{shown(named)} is a column of a table. Give it with --data.")
        result = net.effect(
            treatment,
            asked,
            compared,
            given=parse_findings(net, given or []).evidence,
            level=level,
            unobserved=unobserved or [],
            data=frame,
            sample_weight=count,
            survey_weight=weight,
            groups=group,
        )
    if not json:
        show(result)
        return
    ways: Any = [] if result.alternatives is None else result.alternatives.reset_index()
    means = {"values": list(result.means.index), "means": result.means.to_numpy()}
    show_json(attributes(result, *_FIELDS) | means | {"alternatives": ways})
