"""Parameter learning: fitting a network's tables to a raw table, and updating them."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, listed, require_between, require_count, shown, warn
from ...datasets._base.types import ByLabel, ColumnLike, Label, TableLike
from ...datasets.conventions import Conventions
from ...datasets.frames import as_pandas, columns_at, is_dask
from ...datasets.intervals import Intervals
from ...datasets.labels import BLANK, Codebook, column_names, one_or_many
from ...datasets.text_columns import with_decimal_mark
from ...reasoning import BayesNet
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats
from ...reasoning.bayes.fitted import FittedNetwork
from ...reasoning.bayes.uncertainty.fit import TableFit
from .continuous_columns import (
    Continuous,
    binned_numbers,
    graph_for_bins,
    is_too_wide_in_bins,
    read_numbers,
)
from .discrete_table import DiscreteTable, TableEncoder, require_few
from .discretisation import Bins, bins_by_column
from .em import EM
from .fitted_network import RowsFactory, fit_tables, local_rows, parents_and_order
from .graphs import Structure, as_graph
from .priors import Prior, Pseudocounts
from .states import known_states, with_earlier_numbers
from .structure import learn_structure


def fit_network(
    frame: TableLike,
    graph: Structure | None = None,
    pseudocount: Pseudocounts = None,
    *,
    continuous: Continuous = None,
    equivalent_sample_size: float | None = None,
    sample_weight: ColumnLike | None = None,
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
    graph : DiGraph, BayesNet or iterable of (parent, child), optional
        The structure. The states that a learned graph or a network carries are used too. By
        default it is that of `start`, or else of `learn_structure`: of its hill climbing on bins,
        if only that one is small enough for exact answers in bins.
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
    sample_weight : array-like, optional
        A count for each row. Weights that total less than the rows are shares, and are scaled up
        to total the rows whose weight is not 0.

        A table of proportions, as from ``value_counts(normalize=True)``, does not tell the size of
        its sample, and counts as a million rows. It is known by unequal weights that sum to 1, on
        distinct rows that hold at least a tenth of the possible configurations (with Dask, up to
        10,000 rows). Give counts if you have them.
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
    rows = _as_frame(frame)
    conventions = Conventions.of_training(rows._meta if is_dask(rows) else rows)
    structure: Structure | None = start if graph is None else graph
    is_unsaid = bins is None and binning == "quantile" and start is None
    if structure is None:
        if hidden:
            raise InputError("A graph is learned from columns. With hidden variables, give one.")
        learn = partial(
            learn_structure,
            rows,
            sample_weight=sample_weight,
            bins=bins,
            binning=binning,
            target=target,
            categorical=categorical,
            keep=keep,
            random_state=random_state,
        )
        structure = (
            graph_for_bins(learn)
            if is_unsaid and (continuous is None or continuous is False)
            else learn()
        )
        rows = rows[list(structure)]
    dag, known = as_graph(structure), known_states(structure) | known_states(start)
    unseen: dict[Label, Any] = dict((hidden or {}).items())
    for name, states in unseen.items():
        labels = list(states) if isinstance(states, Iterable) else None
        count: Any = states if labels is None else len(labels)
        require_count(f"The number of states of {shown(name)}", count, least=1)
        require_few(name, count)
        known[name] = Codebook(labels or range(count))
    encoder = TableEncoder(bins, binning, target, categorical)
    if continuous is None:
        nets = (x for x in (structure, start) if isinstance(x, BayesNet))
        continuous = [name for net in nets for name in net.continuous] or None
    if continuous is None and is_unsaid and not is_dask(rows) and is_too_wide_in_bins(structure):
        continuous = True
        warn(
            "In bins this graph would be too large for exact answers, so its numbers are kept "
            "continuous. Give continuous=False to bin them all the same."
        )
    continuous = bool(continuous) if isinstance(continuous, np.bool_) else continuous
    named = [] if isinstance(continuous, bool | None) else one_or_many(continuous)
    if is_dask(rows) and (named or continuous is True):
        raise InputError("Continuous variables are fitted in memory. Give the rows' `compute()`.")
    kept = [*one_or_many(keep), *named]
    table, make_rows, weights = _encode(rows, sample_weight, dag, known, encoder, kept, unseen)
    if not is_dask(rows):
        found = table.names.locate(rows.columns).items()
        binned = (place for v, place in found if isinstance(table.states[v], Intervals))
        conventions = with_decimal_mark(conventions, columns_at(rows, set(binned)))
    em = EM(max_iter, tol, n_restarts, generator(random_state, "random_state"))
    prior = Prior(pseudocount, equivalent_sample_size)
    chosen = set(map(table.names.code, named))
    for name in encoder.named():
        if name != target and table.names.find(name) in chosen:
            raise InputError(f"{shown(name)} is in continuous, and in bins or categorical too.")
    if continuous is True:
        chosen = set(binned_numbers(table)) - bins_by_column(bins, table.names)[0].keys()
    if not chosen:
        return fit_tables(table, dag, prior, em, make_rows, start)._reading_as(conventions)
    from .continuous_em import ContinuousFit

    numbers = read_numbers(rows, table, chosen, conventions)
    fit = ContinuousFit(table, numbers, weights, *parents_and_order(dag, table.names), prior)
    return fit.fit(em, start)._reading_as(conventions)


def _as_frame(frame: Any) -> Any:
    """A frame of pandas or of Dask."""
    frame = frame if is_dask(frame) else as_pandas(frame)
    if frame.ndim != 2:
        raise InputError(f"The rows must be a DataFrame, not a {type(frame).__name__}.")
    return frame


def _encode(
    frame: Any,
    sample_weight: Any,
    dag: Any,
    known: dict[Any, Codebook],
    encoder: TableEncoder,
    keep: Iterable[Label],
    hidden: Mapping[Label, Any],
    is_whole: bool = True,
) -> tuple[DiscreteTable, RowsFactory, Floats | None]:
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
    make_rows: RowsFactory
    weights = None
    if is_dask(frame):
        from .dask_rows import DaskTable

        distributed = DaskTable(frame, sample_weight)
        if distributed.may_be_distribution:
            frame, sample_weight = frame.compute(), sample_weight.compute().to_numpy()
    if is_dask(frame):
        used, states = distributed.states(encoder, kept, fixed)
        table = TableEncoder().read(pd.DataFrame({name: [None] for name in used}), used, states)
        make_rows = partial(distributed.make_rows, conventions=encoder.conventions)
    elif sample_weight is None:
        table, make_rows = encoder.read(frame, kept, fixed), local_rows
    else:
        table = encoder.read_weighted(frame, sample_weight, kept, fixed, is_whole)
        weights = table.weights
        make_rows = partial(local_rows, weights=weights)
    if lost := [name for name in spelling.values() if table.names.find(name) < 0]:
        raise InputError(
            f"The columns {listed(lost)} are blank throughout. Give their states in hidden."
        )
    if extra := {name: states for name, states in unseen.items() if name not in spelling.values()}:
        codes = np.vstack([table.codes, np.full((len(extra), table.rows), BLANK, np.int16)])
        names = Codebook([*table.names.labels, *extra], "variable")
        table = DiscreteTable(names, (*table.states, *extra.values()), codes)
    return table, make_rows, weights


def update_network(
    net: BayesNet,
    frame: TableLike,
    *,
    prior_rows: float | None = None,
    sample_weight: ColumnLike | None = None,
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
    sample_weight : array-like, optional
        A count for each row. Weights that total less than the rows are scaled up to total them.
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
    nodes, rows = Codebook(net.variables, "variable"), _as_frame(frame)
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
    table, make_rows, _ = _encode(
        used, sample_weight, net.graph, known_states(net), encoder, (), absent, is_whole=False
    )
    table = table.select([table.names.code(name) for name in net.variables])
    table = with_earlier_numbers(table, net, prior_rows)
    em = EM(max_iter, tol, n_restarts=0, random=generator(0))
    updated = fit_tables(table, net.graph, prior, em, make_rows, earlier=earlier)
    return updated._reading_as(conventions)


def _family_joint(net: BayesNet, name: Label) -> Floats:
    family = [*net.parents(name), name]
    shape = [len(net.states(member)) for member in family]
    return np.reshape(net.query(family).to_numpy(np.float64), shape)
