"""The command that rewrites a network in another format."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...datasets import InputError
from ...datasets._base.errors import counted
from ...reasoning import BayesNet, read_network, write_network
from ...reasoning.formats.files import format_to_write
from . import options
from .inputs import about, parse_cuts
from .output import check_output, note, show, show_json

_OUTPUT = "A .bif, .xml, .net, .xdsl, .uai or .json file, with or without .gz."


def convert(
    network: options.NetworkFile,
    destination: Annotated[Path | None, Argument(help=_OUTPUT)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The same as DESTINATION.")
    ] = None,
    from_format: Annotated[
        str | None,
        Option("--from", help="bif, xmlbif, net, xdsl, uai, markov, dne or json, if unclear."),
    ] = None,
    to_format: Annotated[
        str | None, Option("--to", help="bif, xmlbif, net, xdsl, uai or json, if unclear.")
    ] = None,
    encoding: Annotated[str | None, Option(help="The input's encoding, such as cp1252.")] = None,
    reversed_parents: Annotated[
        bool | None,
        Option(help="Whether XDSL or UAI tables are in aGrUM's order. Default: if it wrote them."),
    ] = None,
    bins: Annotated[
        int | None,
        Option(min=1, help="Make tables of it, with so many bins for each continuous variable."),
    ] = None,
    cuts: Annotated[
        list[str] | None,
        Option(help="Likewise, but cut this one here, as in 'age=18 40 65'. Repeatable."),
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write a network's variables and tables in another format. Layout and comments stay behind.

    Only JSON holds logistic nodes, and only JSON and Hugin hold continuous ones. For the other
    formats, --bins or --cuts makes a network of tables that approximates it.
    """
    target = destination or output
    if target is None or (destination and output):
        raise InputError("Name the file to write once, as in: priorly convert in.net out.bif")
    check_output(target, network)
    written = format_to_write(target, to_format)
    net = read_network(
        network, format=from_format, encoding=encoding, reversed_parents=reversed_parents
    )
    if is_approximate := bool(bins or cuts):
        with about(network):
            net = _discretised(net, bins, cuts or [], seed)
    write_network(net, target, format=written)
    if is_approximate:
        note("Its regressions are now tables over bins, so its answers are approximate.")
    variables, edges = len(net.variables), sum(len(net.parents(name)) for name in net.variables)
    if json:
        show_json({"output": target, "format": written, "variables": variables, "edges": edges})
    else:
        show(f"Wrote {counted(variables, 'variable')} and {counted(edges, 'edge')} to {target}.")


def _discretised(net: BayesNet, bins: int | None, cuts: list[str], seed: int) -> BayesNet:
    names = net._model.names
    if not net._model.regressions:
        raise InputError("It has only tables already. Leave out --bins and --cuts.")
    asked: dict[Any, Any] = dict.fromkeys(net.continuous, bins) if bins else {}
    asked |= {names.labels[names.code(name)]: x for name, x in parse_cuts(cuts).items()}
    return net.discretise(asked or 1, seed=seed)
