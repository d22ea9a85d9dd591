"""The command that sets a network beside a table."""

from typing import Annotated, Any

from typer import Exit, Option

from ...reasoning import read_network
from . import options
from .inputs import DEFAULT_TABLE, TableOptions, about, with_table_options
from .output import attributes, show, show_json

_DISAGREEMENT = 1
_CHECKED = ("passed", "sentences", "marginals", "independences", "unsupported")


@with_table_options
def validate(
    network: options.NetworkFile,
    table: options.TableFile,
    target: Annotated[
        list[str] | None,
        Option("--target", "-t", help="A column to predict. Repeatable. Default: all."),
    ] = None,
    folds: Annotated[
        int | None, Option(min=0, help="Default: 10. With 0 it only checks the network.")
    ] = None,
    relearn: Annotated[
        bool, Option("--relearn", help="Learn the graph in each fold, by the default search.")
    ] = False,
    count: options.Count = None,
    weight: options.Weight = None,
    group: options.Group = None,
    seed: options.Seed = 0,
    reading: TableOptions = DEFAULT_TABLE,
    json: options.Json = False,
) -> None:
    """Check a network against a table, and cross-validate its graph on that table.

    The exit code is 1 if the table contradicts the network.
    """
    from ...learning import check_network, cross_validate_network

    net = read_network(network)
    shared: Any = {"sample_weight": count, "survey_weight": weight, "groups": group}
    with about(table):
        frame = reading.table_for(net, table, count, weight)
        check = check_network(net, frame, random_state=seed, **shared)
        found = attributes(check, *_CHECKED) | {"impossible": check.impossible.reset_index()}
        results = {"check": found}
        if not json:
            show(check)
        if folds != 0:
            scores = cross_validate_network(
                frame, net, target=target, cv=folds, relearn=relearn, random_state=seed, **shared
            )
            results["cross_validation"] = attributes(scores, "sentences", "scores")
            if not json:
                show(f"\n{scores}")
    if json:
        show_json(results)
    if not check.passed:
        raise Exit(_DISAGREEMENT)
