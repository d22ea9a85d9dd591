"""Model criticism: where a network, as it stands, disagrees with a table.

It tests each marginal, and each independence of the graph's local Markov property, and adjusts all
those tests together by Holm's method. It costs a pass over the rows for each pair of variables.

See Cowell, Dawid, Lauritzen and Spiegelhalter, Probabilistic Networks and Expert Systems, 1999,
chapter 10, and Ankan, Wortel and Textor, Testing Graphical Causal Models Using the R Package
"dagitty", 2021.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import Summarised, as_percent, format_number
from ...datasets._base.errors import (
    InputError,
    TooLarge,
    collected_warnings,
    counted,
    listed,
    require_between,
    require_number,
    warn,
)
from ...datasets._base.types import Label, TableLike
from ...datasets.labels import row_name
from ...datasets.sample_design import ByRow
from ...reasoning import BayesNet
from ...reasoning._base.seeds import Seed, generator
from ...reasoning.bayes.frames import OnUnknown, encode_frame
from ..evaluation.uncertainty import SIGNIFICANCE, holm
from .forecasts import read_columns
from .independences import MOST_ROWS, examine_independences
from .marginals import LEAST_EFFECT, MEAN, NetworkShares, compare_marginals
from .splits import design_left_out, read_rows, rows_in_words, units_of
from .support import impossible_rows, unsupported_settings

_MOST_SENTENCES = 3  # of each kind
_NOTABLE_PROBABILITY = 0.01
_ADVICE = "Such a pair may need an arc. Cross-validation tells whether that would predict better."


@dataclass(frozen=True, repr=False, eq=False)
class NetworkCheck(Summarised):
    """Where a network and a table disagree, as `check_network` gives. Tables are worst first.

    Attributes
    ----------
    marginals : pandas.DataFrame
        For each `variable` and `state`, its probability in the `network` and its share of the
        `rows`. A continuous variable has its mean, and the shares up to five cuts. The `effect` is
        the gap in standard deviations. The `p_value` is adjusted for all the tests. A gap that is
        both significant and large enough is `flagged`.
    independences : pandas.DataFrame
        The pairs that drew a second look. The graph says that `first` and `second` are independent
        `given` some others. The `effect` is their partial correlation in so many `cases`, or for
        categories its equal in information. `p_value` and `flagged` are as above.
    unsupported : pandas.DataFrame
        The rows of tables that no case fills, up to 100 for each `variable`: the parents' setting
        that it is `given`, the `probability` of that in the network, and the `table_total` of all
        such settings. Answers there rest on the prior or the expert. It is no disagreement.
    impossible : pandas.DataFrame
        The table's rows that have probability zero, by their index. The first 20 have the cells
        that are in `conflict`.
    tested : int
        The number of independences that were tested.
    size : str
        The rows that it was checked on, in words.
    notices : tuple of str
        What was sampled, or was left unchecked.
    """

    marginals: pd.DataFrame
    independences: pd.DataFrame
    unsupported: pd.DataFrame
    impossible: pd.DataFrame
    tested: int
    size: str
    notices: tuple[str, ...]
    _continuous: list[Label]

    @property
    def passed(self) -> bool:
        """Whether nothing is flagged, and no row is impossible."""
        flags = self.marginals["flagged"].any(), self.independences["flagged"].any()
        return not (any(flags) or len(self.impossible))

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        marginals = self.marginals[self.marginals["flagged"]].drop_duplicates("variable")
        pairs = self.independences[self.independences["flagged"]]
        looked_at = (
            f"{counted(self.marginals['variable'].nunique(), 'marginal')} and "
            f"{counted(self.tested, 'independence')}"
        )
        opening = f"Checked on {self.size}, the network passes the tests of {looked_at}."
        if not self.passed:
            faults = [
                f"{counted(len(table), noun)} {verb}"
                for table, noun, verb in (
                    (self.impossible, "row", "ruled out"),
                    (marginals, "marginal", "off"),
                    (pairs, "pair", "wrongly held independent"),
                )
                if len(table)
            ]
            opening = (
                f"Checked on {self.size}, the network disagrees with them: {', '.join(faults)}."
            )
        found = [
            *(
                (x.effect, self._marginal_in_words(x))
                for x in marginals[:_MOST_SENTENCES].itertuples()
            ),
            *((x.effect, _pair_in_words(x)) for x in pairs[:_MOST_SENTENCES].itertuples()),
        ]
        worst_first = [text for _, text in sorted(found, reverse=True)]
        return [
            opening,
            *self._impossible_in_words(),
            *worst_first,
            *[_ADVICE] * bool(len(pairs)),
            *self._support_in_words(),
            *self.notices,
        ], pd.DataFrame()

    def _marginal_in_words(self, gap: Any) -> str:
        if gap.variable in self._continuous and gap.state == MEAN:
            return (
                f"The mean of {gap.variable} is {format_number(gap.network, 4)} in the network, "
                f"and {format_number(gap.rows, 4)} in the rows."
            )
        advice = " A normal curve may suit it badly." * (gap.variable in self._continuous)
        return (
            f"{gap.variable} is {'in ' * isinstance(gap.state, pd.Interval)}{gap.state} with "
            f"probability {as_percent(gap.network)} in the network, and in {as_percent(gap.rows)} "
            f"of the rows.{advice}"
        )

    def _impossible_in_words(self) -> Iterator[str]:
        for conflict in self.impossible["conflict"][:1]:
            where = row_name(self.impossible.index, 0)
            why = f", which has {conflict}" if isinstance(conflict, str) else ""
            yield f"The first that it rules out is {where}{why}."

    def _support_in_words(self) -> Iterator[str]:
        tables = self.unsupported.drop_duplicates("variable")
        tables = tables[tables["table_total"] >= _NOTABLE_PROBABILITY]
        for x in tables[:1].to_dict("records"):
            others = tables["variable"][1:].tolist()
            yield (
                f"The table of {x['variable']} has rows that no case fills, and the network puts "
                f"{as_percent(x['table_total'])} of its probability there, most on {x['given']}."
                + f" It puts over 1% on such rows of {listed(others)}."
                * bool(others)
            )


def _pair_in_words(pair: Any) -> str:
    given = f" given {', '.join(map(str, pair.given))}" * bool(pair.given)
    return (
        f"The graph has {pair.first} and {pair.second} independent{given}, but the rows relate "
        f"them, as strongly as a correlation of {pair.effect:.2f}."
    )


def check_network(
    net: BayesNet,
    frame: TableLike,
    *,
    sample_weight: ByRow = None,
    survey_weight: ByRow = None,
    groups: ByRow = None,
    significance: float = SIGNIFICANCE,
    least_effect: float = LEAST_EFFECT,
    on_unknown: OnUnknown = "raise",
    random_state: Seed = 0,
) -> NetworkCheck:
    """Find where a network disagrees with a table. Nothing is refitted.

    It looks for marginals that are off, independences of the graph that the rows contradict, rows
    that the network rules out, and rows of its tables that no case fills.

    Parameters
    ----------
    net : BayesNet
        Fitted, read from a file, or written by hand.
    frame : DataFrame
        The rows, read as in `BayesNet.predict_proba`. They may have blanks, and lack variables.
    sample_weight : array-like or label, optional
        The number of cases that each row stands for.
    survey_weight : array-like or label, optional
        A sampling weight for each row.
    groups : array-like or label, optional
        A label for each row. Rows that share one are not taken to be independent.
    significance : float, default 0.05
        The probability of flagging anything at all in a network that is true.
    least_effect : float, default 0.05
        The smallest gap to flag, in standard deviations or as a correlation. With enough rows
        every trifle is significant.
    on_unknown : {"raise", "missing"}, default "raise"
        Whether a cell that is no state is an error, or counts as blank.
    random_state : int, Generator or None, default 0
        For the tests of sparse tables, and for any sampling.

    Returns
    -------
    NetworkCheck
        Four tables, and the worst of them in words.

    Raises
    ------
    InputError
        If no column holds a variable, or a cell is no state.
    TooLarge
        If the tests would pass the time limit.

    See Also
    --------
    cross_validate_network : How well it predicts rows that it has not seen.

    Notes
    -----
    In a marginal, a blank counts by what the rest of its row says, so cells that are missing at
    random raise no alarm. A test of independence uses the rows that have all of its variables, out
    of at most 100,000. It takes numbers as numbers, also where the network has bins, since a bin
    hides part of its number and would make a true chain seem to need a shortcut.

    The tests do not look at the tables' entries. A wrong entry shows only if it moves a marginal.

    Examples
    --------
    >>> from priorly.datasets import example_path
    >>> from priorly.learning import check_network, fit_network
    >>> from priorly.reasoning import read_network
    >>> net = read_network(example_path("asia"))
    >>> rows = net.sample(2000, seed=0)
    >>> check_network(net, rows).passed
    True
    >>> lacking = fit_network(rows, set(net.graph.edges) - {("smoke", "bronc")})
    >>> sorted(check_network(lacking, rows).independences.loc[0, ["first", "second"]])
    ['bronc', 'smoke']
    """
    if not isinstance(net, BayesNet):
        raise InputError("Give a network, and then the rows. For a graph, use fit_network first.")
    require_between("significance", significance, 0, 1)
    require_number("least_effect", least_effect, least=0)
    rows, design = read_rows(frame, sample_weight, survey_weight, groups, net.variables)
    if design.weights is not None:
        rows, design = rows.take(kept := np.flatnonzero(design.weights)), design.take(kept)
    encode_frame(net._model, rows, (), on_unknown)  # It refuses, or warns of, what is misspelt.
    random = generator(random_state, "random_state")
    shares, notices = NetworkShares(net, random), []
    if advice := design_left_out(net, design):
        notices.append(f"{advice} Otherwise it may be flagged though it is right.")
        warn(notices[0])
    with collected_warnings():
        columns = {v: x for v, x in read_columns(net, rows).items() if x.codes.max() >= 0}
        if not columns:
            raise InputError("Every column of the network's variables is blank.")
        marginals = compare_marginals(shares, rows, columns, units_of(design, len(rows)))
        unsupported = unsupported_settings(shares, columns)
        try:
            impossible = impossible_rows(net, rows)
        except TooLarge as error:
            impossible = pd.DataFrame({"conflict": []})
            notices.append(f"Impossible rows were not looked for. {error}")
    pairs, cleared, untested = examine_independences(
        net._model, columns, design, significance, random
    )
    tested = cleared + len(pairs)
    adjusted = holm(np.r_[marginals["p_value"], pairs["p_value"]], others=cleared)
    marginals, pairs = (
        _judged(table, p_values, significance, least_effect)
        for table, p_values in zip(
            (marginals, pairs), np.split(adjusted, [len(marginals)]), strict=True
        )
    )
    is_repeat = pd.Series(
        map(frozenset, zip(pairs["first"], pairs["second"], strict=True))
    ).duplicated()
    if absent := [name for v, name in enumerate(net.variables) if v not in columns]:
        notices.append(f"Not checked, for want of a column: {listed(absent)}.")
    if untested:
        notices.append(
            f"Not tested, as too many or too sparse: {counted(untested, 'independence')}."
        )
    if len(rows) > MOST_ROWS:
        notices.append(f"Independences were tested on {MOST_ROWS:,} of the rows, drawn at random.")
    if shares.samples:
        notices.append(
            f"The network's probabilities are estimates, from {shares.samples:,} samples."
        )
    return NetworkCheck(
        marginals=marginals,
        independences=pairs[~is_repeat].reset_index(drop=True),
        unsupported=unsupported,
        impossible=impossible,
        tested=tested,
        size=rows_in_words(design, len(rows)),
        notices=tuple(notices),
        _continuous=net.continuous,
    )


def _judged(
    tests: pd.DataFrame, p_values: Any, significance: float, least_effect: float
) -> pd.DataFrame:
    flagged = (p_values < significance) & (tests["effect"] >= least_effect)
    return tests.assign(p_value=p_values, flagged=flagged).sort_values(
        ["flagged", "effect"], ascending=False, kind="stable", ignore_index=True
    )
