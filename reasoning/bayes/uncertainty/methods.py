"""The calls of a network that give credible intervals."""

from __future__ import annotations

import pandas as pd

from ....datasets._base.errors import InputError, require_between
from ....datasets._base.types import Label
from ..._base.dask_partitions import by_partition
from ..distribution import Distribution
from ..evidence import by_variable, to_findings
from ..frames import OnImpossible, OnUnknown, named_rows
from ..types import ByVariable, Evidence, FrameLike, Variables
from .posterior import Posterior
from .questions import event_interval, is_event, mean_interval, state_intervals
from .row_intervals import row_intervals


class UncertainDistribution(Distribution):
    """A distribution that may know how uncertain its own numbers are."""

    __slots__ = ()

    def credible_interval(
        self,
        target: Variables | Evidence,
        evidence: Evidence | None = None,
        level: float = 0.95,
        *,
        likelihood: ByVariable | None = None,
        fixed_marginals: ByVariable | None = None,
    ) -> pd.DataFrame:
        """A posterior, with how far the rows that the network was fitted to pin it down.

        The interval allows for the uncertainty of every table and regression, for that of the
        simpler model which the default prior leans on, and for blanks. It takes the graph and the
        bins as right.

        Parameters
        ----------
        target : label, list of labels, dict or Proposition
            Variables as in `query`, or an event as in `probability`. A continuous variable gives
            its `mean_interval`.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        level : float, default 0.95
            The probability that the interval holds the true answer. Its two tails are equal.
        likelihood, fixed_marginals : dict, optional
            Virtual and soft evidence, as in `query`. They are taken as exact.

        Returns
        -------
        pandas.DataFrame
            A row for each state, or one for an event, with `probability`, `low` and `high`. Its
            `attrs` have the `prior_share` of the variance, `rests_on_prior` if that is over half,
            and the `notes` that are printed beneath it.

        Raises
        ------
        InputError
            If the network has no counts, or the question names a hidden variable.
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `query`.

        References
        ----------
        Van Allen, Singh, Greiner and Hooper 2008, Quantifying the uncertainty of a belief net
        response: Bayesian error-bars for belief net inference.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import fit_network
        >>> net = fit_network(pd.DataFrame({"death": ["no", "yes"] * 72}), [])
        >>> net.credible_interval("death").loc["yes"].round(2).to_dict()
        {'probability': 0.5, 'low': 0.42, 'high': 0.58}
        """
        require_between("level", level, 0, 1)
        model, posterior = self._model, self._posterior()
        findings = to_findings(model, evidence, likelihood, fixed_marginals)
        fixed = list(by_variable(model, fixed_marginals, "A fixed marginal"))
        if is_event(target):
            return event_interval(posterior, findings, target, fixed, level)
        if (
            model.continuous
            and len(named := model.variables(target)) == 1
            and model.is_continuous(*named)
        ):
            return mean_interval(posterior, findings, named[0], fixed, level)
        return state_intervals(posterior, findings, model.categories(target), fixed, level)

    def mean_interval(
        self,
        variable: Label,
        evidence: Evidence | None = None,
        level: float = 0.95,
        *,
        likelihood: ByVariable | None = None,
        fixed_marginals: ByVariable | None = None,
    ) -> pd.DataFrame:
        """A quantity's `mean`, with its credible interval.

        It says how well the mean is known. For the range that a single case falls in, use
        `quantile`.

        Parameters
        ----------
        variable : label
            A continuous or binned variable, or one whose states are numbers.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        level : float, default 0.95
            The probability that the interval holds the true mean.
        likelihood, fixed_marginals : dict, optional
            Virtual and soft evidence, as in `query`. A continuous variable takes no soft evidence.

        Returns
        -------
        pandas.DataFrame
            One row with `mean`, `low` and `high`, and the `attrs` of `credible_interval`.

        Raises
        ------
        InputError
            As for `credible_interval` and `mean`.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import fit_network
        >>> rows = pd.DataFrame({"kg": [61.5, 70.2, 74.9, 80.1, 88.3]})
        >>> net = fit_network(rows, [], continuous=["kg"])
        >>> net.mean_interval("kg").loc["kg"].round(1).to_dict()
        {'mean': 75.0, 'low': 62.5, 'high': 87.5}
        """
        require_between("level", level, 0, 1)
        model, posterior = self._model, self._posterior()
        findings = to_findings(model, evidence, likelihood, fixed_marginals)
        fixed = list(by_variable(model, fixed_marginals, "A fixed marginal"))
        return mean_interval(posterior, findings, model.names.code(variable), fixed, level)

    @by_partition
    def predict_interval(
        self,
        frame: FrameLike,
        target: Label,
        level: float = 0.95,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.DataFrame:
        """The target's `credible_interval` for each row of a frame.

        Parameters
        ----------
        frame : DataFrame or array
            The rows, as in `predict_proba`. The target's column is ignored.
        target : label
            The variable to ask about. If it is continuous, the interval is that of its mean.
        level : float, default 0.95
            The probability that an interval holds the true answer.
        on_unknown : {"raise", "missing"}, default "raise"
            As in `predict_proba`.
        on_impossible : {"raise", "nan"}, default "raise"
            As in `predict_proba`.

        Returns
        -------
        pandas.DataFrame
            With the frame's index, and under each of `probability`, `low`, `high` and
            `prior_share` a column for each state. A continuous target has just `mean` and the other
            three. An answer whose `prior_share` is over half rests on the prior, and not on rows.

        Raises
        ------
        InputError
            As for `credible_interval` and `predict_proba`.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import fit_network
        >>> rows = pd.DataFrame({"ward": list("aaab") * 40, "death": [0, 0, 1, 0, 1] * 32})
        >>> net = fit_network(rows, [("ward", "death")])
        >>> found = net.predict_interval(pd.DataFrame({"ward": ["a", "b"]}), "death")
        >>> found["low"][1].round(2).tolist(), found["high"][1].round(2).tolist()
        ([0.32, 0.28], [0.49, 0.54])
        """
        require_between("level", level, 0, 1)
        model, posterior = self._model, self._posterior()
        frame = named_rows(model, frame, v := model.names.code(target))
        return row_intervals(posterior, model, frame, v, level, on_unknown, on_impossible)

    def _posterior(self) -> Posterior:
        raise InputError(
            "This network has no counts, so it cannot tell how uncertain its answers are. Use one "
            "from fit_network, which keeps them if it is saved as .json. If its tables are worth "
            "some number of rows, give that to update_network as prior_rows."
        )
