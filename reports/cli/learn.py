"""The command that learns a network from a table, and reports on it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from ...datasets import InputError, read_table
from ...datasets._base.errors import collected_warnings, counted, recorded_warnings, shown, warn
from ...datasets.frames import is_dask
from ...datasets.intervals import Intervals
from ...datasets.labels import as_number, column_names
from ...reasoning import BayesNet, read_network, write_network
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.formats.files import format_to_write, is_network_file
from ..pages.measures import is_quantity
from . import options
from .cluster import cluster, spread_table
from .findings import parse_findings
from .inputs import DEFAULT_TABLE, TableOptions, about, parse_cuts, with_table_options
from .output import REPORTS, check_output, repeated_command, show, show_json

Edges = Annotated[list[str] | None, Option(help="An edge, as 'PARENT->CHILD'. Repeatable.")]


@with_table_options
def learn(
    context: Context,
    table: options.TableFile,
    output: Annotated[
        Path, Option("--output", "-o", help="A .json, .bif, .xml, .net, .xdsl or .uai file.")
    ],
    report: Annotated[
        Path | None, Option(help="Also write the study: an .html page, or its data as .json.")
    ] = None,
    target: Annotated[
        str | None,
        Option("--target", "-t", help="The report's outcome; the class, for tan, naive and mdl."),
    ] = None,
    treatment: Annotated[
        list[str] | None,
        Option(help="Report its effect on the target. 'NAME=A|B' goes from A to B. Repeatable."),
    ] = None,
    graph: Annotated[
        Path | None,
        Option(help="Fit this graph, and learn none: a from/to table, or a network file."),
    ] = None,
    count: options.Count = None,
    weight: options.Weight = None,
    group: options.Group = None,
    averaged: Annotated[
        bool, Option("--averaged", help="Keep the arcs that most resamples have.")
    ] = False,
    resamples: Annotated[
        int | None,
        Option(min=0, help="For arcs' strengths. With --report or --averaged: 20 to 200, by size."),
    ] = None,
    folds: Annotated[
        int | None, Option(min=0, help="For the report, or 0 for none. Default: 3 to 10, by size.")
    ] = None,
    method: Annotated[
        Literal["order_search", "hill_climbing", "pc", "chow_liu", "tan", "naive"],
        Option(help="How to find the graph."),
    ] = "order_search",
    score: Annotated[
        Literal["bic", "ebic", "bdeu", "k2"] | None,
        Option(help="What a search maximises. Default: ebic with numbers, and otherwise bic."),
    ] = None,
    require: Edges = None,
    forbid: Edges = None,
    tier: Annotated[
        list[str] | None, Option(help="Columns, as A,B. Repeat it, earliest first.")
    ] = None,
    max_parents: Annotated[int | None, Option(min=0, help="For each variable.")] = None,
    bins: Annotated[
        int | None, Option(min=1, help="Score each number in so many bins, not as a number.")
    ] = None,
    cuts: Annotated[
        list[str] | None,
        Option(help="Likewise, but cut this column here, as in 'age=18 40 65'. Repeatable."),
    ] = None,
    binning: Annotated[
        Literal["quantile", "uniform", "mdl"], Option(help="Where to cut.")
    ] = "quantile",
    continuous: Annotated[
        bool | None,
        Option(
            help="Keep the numeric columns as numbers. Default: bins, unless they are too many."
        ),
    ] = None,
    continuous_column: Annotated[
        list[str] | None, Option(help="Keep just this column as numbers. Repeatable.")
    ] = None,
    pseudocount: Annotated[
        float | None,
        Option(min=0, help="Added to each count. Default: a prior fitted to the rows."),
    ] = None,
    picture: Annotated[Path | None, Option("--draw", help="Also write an .svg or .png.")] = None,
    seed: options.Seed = 0,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    reading: TableOptions = DEFAULT_TABLE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Learn a network from a table, for `query` and `score`.

    With --report, a page shows the data, the graph with each arc's strength, its validation, and
    answers with their intervals.
    """
    inputs = [table, *([graph] if graph else [])]
    _check_outputs(inputs, output, report, picture)
    numbers = _kept_as_numbers(continuous, continuous_column, output)
    if count and weight:
        raise InputError("Give --count for counts of cases, or --weight for a survey. Not both.")
    if not report and (treatment or folds is not None):
        raise InputError("--treatment and --folds are for the report. Add --report study.html.")
    if report and scheduler:
        raise InputError("A report needs its rows in memory. Leave out --scheduler.")
    searching: dict[str, Any] = {
        "method": None if method == "order_search" else method,
        "score": score,
        "required": list(map(_edge, require or [])) or None,
        "forbidden": list(map(_edge, forbid or [])) or None,
        "tiers": [names.split(",") for names in tier or []] or None,
        "max_parents": max_parents,
        "binning": None if binning == "quantile" else binning,
    }
    structure, asked_cuts = graph and _read_graph(graph), parse_cuts(cuts or [])
    from ..study import run_study

    if report:
        from ..pages.studies.study_report import report_on, require_questions

        require_questions(target, treatment or [], folds)
    with about(table), cluster(scheduler) as client:
        with recorded_warnings() as assumed:  # The report repeats what reading had to assume.
            if client:
                frame = spread_table(table, reading, categorical or (), client)
            else:
                frame = reading.table(table, categorical=categorical or ())
        treated = {
            x: x if x in column_names(frame) else x.partition("=")[0] for x in treatment or []
        }
        unused = [*(drop or ()), *filter(None, (count, weight, group))]
        searching["bins"] = _bins(frame, bins, asked_cuts, [*unused, *(continuous_column or ())])
        study = run_study(
            frame,
            structure,
            averaged=averaged,
            n_resamples=0 if resamples is None and not (report or averaged) else resamples,
            drop=drop or (),
            seed=seed,
            target=target,
            keep=[*(keep or ()), *treated.values()],
            continuous=numbers,
            pseudocount=pseudocount,
            sample_weight=count,
            survey_weight=weight,
            groups=group,
            **{name: value for name, value in searching.items() if value is not None},
        )
        net, rows = study.net, len(frame)
        counts = None if client or net._fit.is_of_shares else study.design.counts
        if counts is not None and (counts % 1).any():
            warn(
                f"The counts in {shown(count)} are not whole. For a survey's weights, use --weight."
            )
        if report:
            said = (str(notice).replace(str(table), table.name) for notice in assumed)
            study = replace(study, notices=(*said, *study.notices))
            treatments: Any = {name: _values(net, name, text) for text, name in treated.items()}
            page = report_on(study, treatments, folds, repeated_command(context, needs_output=True))
    write_network(net, output)
    if report:
        page.save(report)
    if picture:
        from ..figures.dispatch import draw

        draw(net).save(picture)
    findings = page.findings if report else ()
    if json:
        show_json(_shape(net, rows) | ({"findings": findings} if report else {}))
        return
    size = f"{counted(len(net.variables), 'variable')} and {counted(len(net.graph.edges), 'edge')}"
    made = f"Fitted {size} to" if graph else f"Learned {size} from"
    written = " and ".join(map(str, filter(None, (output, report))))
    show("\n".join([f"{made} {net._fit.size()}. Wrote {written}.", *_families(net)]))
    if findings:
        show("\n".join(["", *findings]))


def _check_outputs(
    inputs: list[Path], output: Path, report: Path | None, picture: Path | None
) -> None:
    check_output(output, *inputs)
    check_output(report, *inputs, suffixes=REPORTS)
    check_output(picture, *inputs, suffixes=(".svg", ".png"))
    if report and report.resolve() == output.resolve():
        raise InputError(f"{output} cannot hold both the network and the report. Name two files.")


def _read_graph(path: Path) -> Any:
    if is_network_file(path):
        return read_network(path)
    from ...learning.networks.graphs import as_graph

    # Its cells are names, even such as NA.
    edges = read_table(path, header=True, blanks=[])
    with about(path):
        return as_graph(edges, "A graph")


def _bins(frame: Any, count: int | None, cuts: dict[str, list[str]], unused: list[str]) -> Any:
    """`learn_structure`'s, in which a dict leaves the other columns the usual number."""
    if not (count and cuts):
        return cuts or count
    if is_dask(frame):
        raise InputError("On a cluster, give --bins or --cuts, but not both.")
    from ...learning.networks.discrete_table import TableEncoder

    names = column_names(frame)
    named = set(map(names.code, [*cuts, *unused]))
    with collected_warnings():
        table = TableEncoder().read(frame, (), {})
    pairs = zip(table.names.labels, table.states, strict=True)
    binned = [
        name for name, x in pairs if isinstance(x, Intervals) and names.code(name) not in named
    ]
    return dict.fromkeys(binned, count) | cuts


def _values(net: BayesNet, name: str, text: str) -> tuple[Any, Any] | None:
    if text == name:
        return None
    (values,) = parse_findings(net, [text]).values.values()
    if not isinstance(values, list) or len(values) != 2:
        raise InputError(f"A treatment is NAME, or with two values 'NAME=A|B', not {shown(text)}.")
    if is_quantity(net, name):  # As a finding, a number's text may stand for its bin.
        values = [as_number(x) if isinstance(x, str) and x[:1] not in "([" else x for x in values]
    return values[0], values[1]


def _shape(net: FittedNetwork, rows: int) -> dict[str, Any]:
    provenance = net._model.provenance
    states = {name: x for name, x in net.all_states.items() if name not in net.continuous}
    shape = {"rows": rows, "effective_rows": net.effective_rows, "states": states}
    shape |= {"edges": list(net.graph.edges), "undecided": provenance.undecided}
    shape |= {"continuous": net.continuous} if net.continuous else {}
    if provenance.strengths:
        shape["strengths"] = [[*arc, x] for arc, x in provenance.strengths.items()]
    return shape | {"converged": net.converged}


def _families(net: FittedNetwork) -> Iterator[str]:
    undecided, strengths = net._model.provenance.undecided, net._model.provenance.strengths
    for name in net.variables:
        parents = (
            f"{parent}{'?' * ((parent, name) in undecided)}"
            + (f" ({strengths[parent, name]:.2f})" if (parent, name) in strengths else "")
            for parent in net.parents(name)
        )
        kind = " (continuous)" * (name in net.continuous)
        yield f"  {name}{kind} <- {', '.join(parents) or 'nothing'}"
    if undecided:
        yield "? marks an arc that the data allow either way."
    if strengths:
        yield "In brackets is the share of resamples in which a search finds the arc."


def _kept_as_numbers(every: bool | None, named: list[str] | None, output: Path) -> Any:
    """`fit_network`'s `continuous`, if the file can hold such a network."""
    if every is not None and named:
        raise InputError("--continuous-column goes without --continuous or --no-continuous.")
    if format_to_write(output) == "json":
        return named or every
    if (every or named) and format_to_write(output) != "net":
        raise InputError(f"{output} cannot hold continuous variables. Write a .json file.")
    return named or bool(every)


def _edge(text: str) -> tuple[str, str]:
    parent, arrow, child = text.partition("->")
    if not arrow:
        raise InputError(f"An edge is written 'PARENT->CHILD', in quotes, not {shown(text)}.")
    return parent, child
