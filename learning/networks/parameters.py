"""Parameter learning: fitting a network's tables to a raw table, and updating them."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import (
    InputError,
    listed,
    require_between,
    require_count,
    shown,
    warn,
)
from ...datasets._base.types import ByLabel, Label, TableLike
from ...datasets.conventions import Conventions
from ...datasets.frames import columns_at, is_dask
from ...datasets.intervals import Intervals
from ...datasets.labels import BLANK, Codebook, column_names, one_or_many
from ...datasets.sample_design import ByRow, SampleDesign
from ...datasets.text_columns import with_decimal_mark
from ...reasoning import BayesNet
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.exact.tables import Tables
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.provenance import Provenance
from ...reasoning.bayes.uncertainty.fit import TableFit
from .continuous_columns import (
    Continuous,
    continuous_variables,
    graph_for_bins,
    named_in,
    read_numbers,
    resolved,
)
from .directions import settle
from .discrete_table import DiscreteTable, TableEncoder, require_few
from .discretisation import Bins
from .em import EM
from .fitted_network import RowsFactory, fit_tables, local_rows, parents_and_order
from .graphs import Structure, as_graph
from .priors import Prior, Pseudocounts
from .samples import discounted, stating_size
from .states import known_states, with_earlier_numbers
from .structure import learn_structure
from .sufficient_statistics import Rows


def fit_network(
    frame: TableLike,
    graph: Structure | None = None,
    pseudocount: Pseudocounts = None,
    *,
    continuous: Continuous = None,
    equivalent_sample_size: float | None = None,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    hidden: ByLabel[int | Iterable[Label]] | None = None,
    start: BayesNet | None = None,
    max_iter: int = 1000,
    tol: float | None = 1e-7,
    n_restarts: int | None = None,
    bins: Bins = None,
    binning: str = "quantile",
    target: Label = None,
    categorical: Iterable[Label] = (),
    keep: Iterable[Label] = (),
    random_state: Seed = 0,
) -> FittedNetwork:
    """Fit a network's tables to a raw table.

    Every row counts. If any is incomplete, EM runs on the exact engine, which assumes that cells
    are missing at random. Columns become variables as in `learn_structure`.

    Parameters
    ----------
    frame : DataFrame or array
        The rows. Those of a Dask DataFrame stay on its workers. A column that the graph lacks
        becomes an unconnected variable, unless it is id-like.
    graph : DiGraph, BayesNet, iterable of (parent, child), DataFrame or str, optional
        The structure. The states that a learned graph or a network carries are used too. By
        default it is that of `start`, or else of `learn_structure`: of its hill climbing on bins,
        if only that one is small enough for exact answers in bins.

        A table has the columns from and to, parent and child, or source and target, or just two.
        Any `strength`, `direction` and `undecided` are read too. A string is bnlearn's, such as
        ``"[A][B|A][C|A:B]"``. The network remembers which arcs are undecided. Where you have
        settled some in a learned graph, so are those that follow, which may turn them.
    pseudocount : float or dict, optional
        Added to each count: 0 is maximum likelihood, and 1 is Laplace's rule. By default the
        prior is the hierarchical one of the Notes.

        A dict gives some variables their own, and the others 1. Each is a number, an array shaped
        ``(*parents, states)``, None for the default prior, or something labelled: a Series or dict
        by state, a frame like `BayesNet.table` or `pandas.crosstab`, or the `value_counts` of the
        family. Labels are matched, and one that is unknown or missing is an error.
    continuous : bool or list of labels, optional
        The columns to keep as numbers. True means each that would be cut into bins, other than
        dates, durations and those that `bins` names. A short list of whole numbers stays states
        unless it is named. By default numbers are binned, unless `graph` is a network that has
        them continuous, or is a learned one whose bins would be too many for exact answers. That
        gives a warning. False always bins.
    equivalent_sample_size : float, optional
        Use BDeu's prior instead, which spreads so many rows evenly over each table.
    sample_weight : array-like or label, optional
        A count for each row. Weights that total less than the rows are shares, and are scaled up
        to total the rows whose weight is not 0.

        A table of proportions, as from ``value_counts(normalize=True)``, does not tell the size of
        its sample, and counts as a million rows. It is known by unequal weights that sum to 1, on
        distinct rows that hold at least a tenth of the possible configurations (with Dask, up to
        10,000 rows). It gives no intervals, so give counts if you have them.
    survey_weight, groups : array-like or label, optional
        As in `learn_structure`. The `counts` then total the network's `effective_rows`, and a
        variable with a greater design effect gets wider intervals. Groups need rows in memory.
    hidden : dict, optional
        For each variable of the graph that has no column, its states or their number.
    start : BayesNet, optional
        The tables for EM to start from.
    max_iter : int, default 1000
        The most steps in a run of EM. Reaching it gives a `NotConverged` warning.
    tol : float or None, default 1e-7
        EM stops when a step gains less than this for each row. None runs it for `max_iter`.
    n_restarts : int, optional
        Further runs of EM from random tables, of which the best is kept. By default 4 if a
        variable is hidden and there is no `start`, and otherwise none.
    bins, binning, target, categorical, keep : optional
        As in `learn_structure`. They replace any states that the graph carries.
    random_state : int, Generator or None, default 0
        For the search, and for EM's random starts.

    Returns
    -------
    FittedNetwork
        A `BayesNet` that also has its `counts`, `pseudocounts`, `trace` and `converged`.

    Raises
    ------
    InputError
        If a variable of the graph has no column, or a blank one, and is not in `hidden`; if there
        are hidden variables but no graph; if a value is in none of its bins; or if a
        continuous variable has no more rows than coefficients, or the rows are Dask's.
    ImpossibleEvidence
        If an incomplete row has probability zero under `start`.
    TooLarge
        If a column has over 32,000 values, or the tables or EM's inference would pass the limits.

    Notes
    -----
    Under the default prior each row of a table leans on a logit with a shrunken effect for each
    parent's state. With one parent, that is the variable's overall shares. The prior weighs from
    half a case to 32 in each row, by how well the table's counts bear the logit out (their
    marginal likelihood). Plentiful cases outweigh it, so interactions show. Under about 20 rows it
    is nearly Laplace's, unless most of the table's rows are empty. With blanks, rough runs of EM
    choose it, and it is then fixed for the last run.

    A continuous variable gets a `LinearGaussian` node. A categorical parent shifts its mean, and
    also gives it slopes and an sd for each state if BIC prefers that, or the parent is hidden. A
    category with a continuous parent gets a `Logistic` node. Weak priors steady the effects of rare
    states, and the sd allows for the coefficients fitted. A `pseudocount` of 0 turns both off. A
    column that its parents determine gets an sd of 1e-5 of its own. Where a logistic node depends
    on a blank number, EM's E-step is sampled.

    References
    ----------
    Lauritzen, The EM Algorithm for Graphical Association Models with Missing Data, 1995.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import fit_network
    >>> rows = pd.DataFrame({"Y": [0, 0, 1, 1], "M": [0, 1, 0, None]})
    >>> fit_network(rows, [("Y", "M")], pseudocount=0).query("Y").tolist()
    [0.5, 0.5]
    """
    structure: Structure | None = start if graph is None else graph
    encoder = TableEncoder(bins, binning, target, categorical)
    dag = None if structure is None else as_graph(structure)
    continuous = list(continuous) if isinstance(continuous, Iterator) else continuous
    keep = one_or_many(keep)
    named = [*keep, *named_in(continuous), *encoder.named(), *(dag or ())]
    rows, design = SampleDesign.read(frame, sample_weight, survey_weight, groups, named)
    conventions = Conventions.of_training(rows._meta if is_dask(rows) else rows)
    is_unsaid = bins is None and binning == "quantile" and start is None
    if dag is None:
        if hidden:
            raise InputError("A graph is learned from columns. With hidden variables, give one.")
        learn = partial(
            learn_structure,
            rows,
            **design.arguments(),
            bins=bins,
            binning=binning,
            target=target,
            categorical=categorical,
            keep=keep,
            random_state=random_state,
        )
        stays_binned = is_unsaid and (continuous is None or continuous is False)
        structure = dag = graph_for_bins(learn) if stays_binned else learn()
        rows = rows[list(dag)]
    settle(dag)
    unseen = _hidden_states(hidden)
    known = known_states(structure) | known_states(start) | unseen
    continuous = resolved(continuous, (structure, start), is_unsaid, is_dask(rows))
    kept = [*keep, *named_in(continuous)]
    table, make_rows = _encode(rows, design, dag, known, encoder, kept, unseen)
    if not is_dask(rows):
        found = table.names.locate(rows.columns).items()
        binned = (place for v, place in found if isinstance(table.states[v], Intervals))
        conventions = with_decimal_mark(conventions, columns_at(rows, set(binned)))
    em = EM(max_iter, tol, n_restarts, generator(random_state, "random_state"))
    prior = Prior(pseudocount, equivalent_sample_size)
    counted_as = design if design.counts is None else replace(design, counts=table.weights)
    table, effects = discounted(table, design)
    if chosen := continuous_variables(continuous, table, encoder):
        from .continuous_em import ContinuousFit

        numbers = read_numbers(rows, table, chosen, conventions)
        families = parents_and_order(dag, table.names)
        net = ContinuousFit(table, numbers, table.weights, *families, prior).fit(em, start)
    else:
        net = fit_tables(table, dag, prior, em, make_rows, start)
    if not is_dask(rows):  # Renaming copies the rows: lazily, where pandas can.
        net._model.training = rows.rename(columns={}), deepcopy(counted_as)
    provenance = replace(Provenance.of(dag), hidden=_never_seen(rows, table))
    return (
        stating_size(net, table, design, effects)
        ._reading_as(conventions)
        ._with_provenance(provenance)
    )


def _hidden_states(hidden: ByLabel[int | Iterable[Label]] | None) -> dict[Label, Codebook]:
    known = {}
    for name, states in (hidden or {}).items():
        labels = list(states) if isinstance(states, Iterable) else None
        count: Any = states if labels is None else len(labels)
        require_count(f"The number of states of {shown(name)}", count, least=1)
        require_few(name, count)
        known[name] = Codebook(labels or range(count))
    return known


def _never_seen(rows: Any, table: DiscreteTable) -> tuple[Label, ...]:
    """The table of Dask's rows has no cells."""
    if is_dask(rows):
        return tuple(name for name in table.names.labels if name not in column_names(rows))
    return tuple(compress(table.names.labels, table.codes.max(axis=1) < 0))


def _local_rows(table: DiscreteTable, net: Tables) -> Rows:
    return local_rows(table, net, table.weights)


def _encode(
    frame: Any,
    design: SampleDesign,
    dag: Any,
    known: dict[Any, Codebook],
    encoder: TableEncoder,
    keep: Iterable[Label],
    hidden: Mapping[Label, Any],
    is_whole: bool = True,
) -> tuple[DiscreteTable, RowsFactory]:
    """Variables take the graph's spelling. One without a column is hidden if that was asked.

    `is_whole` is false for rows that are added to others.
    """
    nodes, columns = Codebook(dag, "variable", "the graph"), column_names(frame)
    found = nodes.locate(columns.labels)
    unseen = {nodes.labels[nodes.code(name)]: known[name] for name in hidden}
    for v, name in enumerate(nodes.labels):
        if v not in found and name not in unseen:
            raise InputError(
                f"{columns.why_unknown(name)} If it is a hidden variable, give its states in "
                "hidden."
            )
    spelling = {columns.labels[position]: nodes.labels[v] for v, position in found.items()}
    if any(column != name for column, name in spelling.items()):
        frame = frame.rename(columns=spelling)
    kept = [*one_or_many(keep), *spelling.values()]
    fixed = {name: known[name] for name in spelling.values() if name in known}
    make_rows: RowsFactory = _local_rows
    if is_dask(frame):
        from .dask_rows import DaskTable

        distributed = DaskTable(frame, design)
        if distributed.may_be_distribution:
            frame, design = SampleDesign.read(frame.compute(), design.counts.compute().to_numpy())
    if is_dask(frame):
        used, states = distributed.states(encoder, kept, fixed)
        table = TableEncoder().read(pd.DataFrame({name: [None] for name in used}), used, states)
        make_rows = partial(distributed.make_rows, conventions=encoder.conventions)
    else:
        table = encoder.read_weighted(frame, design, kept, fixed, is_whole)
    if lost := [name for name in spelling.values() if table.names.find(name) < 0]:
        raise InputError(
            f"The columns {listed(lost)} are blank throughout. Give their states in hidden."
        )
    if extra := {name: states for name, states in unseen.items() if name not in spelling.values()}:
        codes = np.vstack([table.codes, np.full((len(extra), table.rows), BLANK, np.int16)])
        names = Codebook([*table.names.labels, *extra], "variable")
        table = DiscreteTable(names, (*table.states, *extra.values()), codes, table.weights)
    return table, make_rows


def update_network(
    net: BayesNet,
    frame: TableLike,
    *,
    prior_rows: float | None = None,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    max_iter: int = 1000,
    tol: float | None = 1e-7,
) -> FittedNetwork:
    """The network after more rows, which may bring new states. Its graph and bins stay.

    For complete rows, it equals fitting them all at once.

    Parameters
    ----------
    net : BayesNet
        The network so far, which is not changed.
    frame : DataFrame or array
        The new rows. A variable without a column is taken as blank, and other columns are unused.
    prior_rows : float, optional
        The number of rows that the present tables are worth. A `FittedNetwork` knows its counts
        and needs none, also if it was read from a JSON file.
    sample_weight : array-like or label, optional
        A count for each row. Weights that total less than the rows are scaled up to total them.
    survey_weight, groups : array-like or label, optional
        As in `fit_network`. The new rows are a sample of their own, of new groups, and are added
        at their effective size.
    max_iter : int, default 1000
        The most steps of EM, if any row is incomplete.
    tol : float or None, default 1e-7
        EM stops when a step gains less than this for each row. None runs it for `max_iter`.

    Returns
    -------
    FittedNetwork
        With the counts of the old rows and the new.

    Raises
    ------
    InputError
        If the network has regression nodes, or no counts and no `prior_rows`, if no column is one
        of its variables, or if a value is in none of its bins or is a code such as -999.

    Examples
    --------
    >>> import pandas as pd
    >>> from priorly.learning import fit_network, update_network
    >>> net = fit_network(pd.DataFrame({"coin": list("HT")}), [], pseudocount=0)
    >>> update_network(net, pd.DataFrame({"coin": list("HH")})).query("coin").to_dict()
    {'H': 0.75, 'T': 0.25}
    """
    if net._model.regressions:
        raise InputError(
            "A network with regression nodes cannot be updated. Fit it to all the rows, with "
            "fit_network(rows, net)."
        )
    if prior_rows is not None:
        require_between("prior_rows", prior_rows, 0)
        earlier = {
            x: TableFit(prior_rows * _family_joint(net, x), None, None) for x in net.variables
        }
        prior = Prior(0.0, None)
    elif isinstance(net, FittedNetwork) and net._fit.is_whole:
        earlier, prior = {x: net._table_fit(x) for x in net.variables}, Prior.of(net)
    else:
        raise InputError(
            "This network has no counts. Give prior_rows, the rows that its tables are worth."
        )
    nodes = Codebook(net.variables, "variable")
    rows, design = SampleDesign.read(frame, sample_weight, survey_weight, groups, net.variables)
    found = nodes.locate(rows.columns)
    if not found:
        raise InputError(
            f"No column is a variable of the network. The variables are {listed(net.variables)}."
        )
    absent = {name: None for v, name in enumerate(nodes.labels) if v not in found}
    if absent and len(others := rows.columns.delete(list(found.values()))):
        warn(
            f"No column is named {listed(absent)}, and {listed(others)} went unused. Check the "
            "names."
        )
    used = rows.iloc[:, list(found.values())]
    conventions = net._model.conventions.for_scoring(rows)
    encoder = TableEncoder(conventions=conventions)
    table, make_rows = _encode(
        used, design, net.graph, known_states(net), encoder, (), absent, is_whole=False
    )
    table = table.select([table.names.code(name) for name in net.variables])
    table, effects = discounted(with_earlier_numbers(table, net, prior_rows), design)
    em = EM(max_iter, tol, n_restarts=0, random=generator(0))
    updated = fit_tables(table, net.graph, prior, em, make_rows, earlier=earlier)
    before = net if isinstance(net, FittedNetwork) and prior_rows is None else None
    updated = stating_size(updated, table, design, effects, before)
    return updated._reading_as(conventions)._with_provenance(net._model.provenance)


def _family_joint(net: BayesNet, name: Label) -> Floats:
    family = [*net.parents(name), name]
    shape = [len(net.states(member)) for member in family]
    return np.reshape(net.query(family).to_numpy(np.float64), shape)
