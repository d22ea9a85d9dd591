"""The Bayesian network that users hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ...datasets._base.errors import counted, listed, require_count
from ...datasets._base.types import ByLabel, Label
from ...datasets.conventions import Conventions
from .._base.dask_partitions import by_partition
from .._base.seeds import Seed
from .._jit.compiler import Floats
from . import influence, structure
from .causal.interventions import require_identified
from .causal.methods import CausalDistribution
from .continuous import frames as continuous_frames
from .continuous.discretisation import BinsByVariable, discretised
from .continuous.hybrid_findings import HybridFindings
from .continuous.sampler import any_sampler
from .evidence import to_findings
from .exact.queries import LIKELIHOOD, Query, QueryKind
from .explanation import Explanation, Method, explain
from .findings import Findings
from .frames import OnImpossible, OnUnknown, impute_frame, likeliest, named_rows, score_frame
from .model import Model, Node
from .provenance import Provenance
from .raw_numbers import whole_state
from .regression_nodes import LinearGaussian, coefficient_table
from .sampling.estimates import Estimate, estimate
from .sampling.frames import Draw, sample_chunks, table_draw, weighted_sample
from .sampling.methods import SamplingMethod
from .sensitivity import sensitivities
from .types import ByVariable, Evidence, FrameLike, Variables

if TYPE_CHECKING:
    import networkx as nx


class BayesNet(CausalDistribution):
    """A Bayesian network of categorical and continuous variables.

    It is checked when it is built, and never changes afterwards, so threads can share it.

    Parameters
    ----------
    nodes : iterable of CPT, NoisyOr, NoisyMax, LinearGaussian or Logistic
        One for each variable, in any order. Answers list the variables in this order.

    Raises
    ------
    InputError
        For a repeated name, a parent without a node, a cycle, a table of the wrong shape, a missing
        row, or a row that does not sum to 1 within 0.005. The message names it.

    See Also
    --------
    read_network : A network from a file.
    priorly.learning.fit_network : A network from data.

    References
    ----------
    Pearl 1988, Probabilistic Reasoning in Intelligent Systems.

    Examples
    --------
    >>> from priorly.reasoning import CPT, BayesNet
    >>> ill = CPT("Ill", ["yes", "no"], [0.001, 0.999])
    >>> test = CPT("Test", ["+", "-"], [[0.99, 0.01], [0.01, 0.99]], parents=["Ill"])
    >>> BayesNet([ill, test]).query("Ill", {"Test": "+"}).round(4).to_dict()
    {'yes': 0.0902, 'no': 0.9098}
    """

    __slots__ = ()

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._model = Model(nodes)

    @property
    def continuous(self) -> list[Label]:
        """The names of the variables that are numbers, and so have no states."""
        return [self._model.names.labels[v] for v in self._model.continuous]

    def parents(self, variable: Label) -> list[Label]:
        """A variable's parents.

        Parameters
        ----------
        variable : label
            Its name.

        Returns
        -------
        list
            Their names, in the order of its table's axes.

        Raises
        ------
        UnknownLabel
            If there is no such variable.
        """
        names = self._model.names
        return [names.labels[parent] for parent in self._model.parents[names.code(variable)]]

    def cpt(self, variable: Label) -> Node:
        """A variable's node, from which another network can be built.

        Parameters
        ----------
        variable : label
            Its name.

        Returns
        -------
        CPT, NoisyMax, LinearGaussian or Logistic
            A noisy node as it was given. The others have read-only arrays, and a CPT's is
            normalised.

        Raises
        ------
        UnknownLabel
            If there is no such variable.
        """
        return self._model.node(self._model.names.code(variable))

    def table(self, variable: Label) -> pd.DataFrame:
        """A variable's conditional probability table. A noisy node's is worked out in full.

        Parameters
        ----------
        variable : label
            Its name.

        Returns
        -------
        pandas.DataFrame
            A copy, with a row for each setting of the parents and a column for each state. A
            regression has a column for each coefficient, and a row for each setting of `by`, or
            if it is logistic for each of its states.

        Raises
        ------
        UnknownLabel
            If there is no such variable.
        TooLarge
            If a noisy node's full table would not fit in memory.
        """
        model = self._model
        v = model.names.code(variable)
        if node := model.regressions.get(v):
            axes = model.parents[v][: len(node.by)] if isinstance(node, LinearGaussian) else [v]
            index = model.index(axes) if axes else None
            return coefficient_table(node, model.parent_states(v), index)
        rows = model.table(v).reshape(-1, len(model.states[v]))
        settings = model.index(model.parents[v]) if model.parents[v] else None
        return pd.DataFrame(rows, settings, model.index([v]), copy=True)

    @property
    def graph(self) -> nx.DiGraph[Any]:
        """The structure, as a new networkx graph with an edge from each parent to its child.

        A learned one is marked "learned", and its edges may have "undecided" and "strength".
        """
        import networkx as nx

        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from((p, name) for name in self.variables for p in self.parents(name))
        self._model.provenance.mark(graph)
        return graph

    @property
    def parameter_count(self) -> int:
        """The number of free parameters. A noisy node counts its causes and its leak."""
        return structure.parameter_count(self._model)

    def d_separated(self, first: Variables, second: Variables, given: Variables = ()) -> bool:
        """Whether the graph alone makes some variables independent of others.

        Parameters
        ----------
        first, second : label or list of labels
            The two sides.
        given : label or list of labels, default ()
            The variables that are observed.

        Returns
        -------
        bool
            True if `given` blocks every path between the two sides.

        Raises
        ------
        InputError
            If a variable is unknown, or is named twice.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> net.d_separated("Burglary", "Earthquake")
        True
        >>> net.d_separated("Burglary", "Earthquake", given="JohnCalls")
        False
        """
        return structure.d_separated(self._model, first, second, given)

    def markov_blanket(self, variable: Label) -> list[Label]:
        """The variables which, once observed, make a variable independent of all the others.

        Parameters
        ----------
        variable : label
            Its name.

        Returns
        -------
        list
            Its parents, its children and their other parents, in the network's order.

        Raises
        ------
        UnknownLabel
            If there is no such variable.
        """
        return structure.markov_blanket(self._model, variable)

    def reorder(self, order: Iterable[Label]) -> BayesNet:
        """The same distribution, with each variable's parents among those before it in an order.

        The parents are the earlier variables that the other earlier ones do not d-separate from it.

        Parameters
        ----------
        order : iterable of labels
            Every variable, once.

        Returns
        -------
        BayesNet
            With its variables in that order. Effects before their causes make larger tables.

        Raises
        ------
        InputError
            If the order lacks or repeats a variable.
        TooLarge
            Past 100 variables, or 10 million table entries.
        """
        nodes = structure.reordered(self._model, order)
        return BayesNet(nodes)._reading_as(self._model.conventions)

    def do(self, interventions: ByLabel[object]) -> BayesNet:
        """The network after an intervention: variables are set, and cut off from their causes.

        Its answers are causal only if the edges are.

        Parameters
        ----------
        interventions : dict
            By variable, one of these:

            - the state to set it to, or if it is continuous or was fitted to numbers, a number;
            - a dict or Series of probabilities by state, to set it at random;
            - a node of its name, such as a `LinearGaussian` for a number set at random, or a `CPT`
              with parents for a policy that depends on them.

        Returns
        -------
        BayesNet
            A new network, in which those variables have lost their parents.

        Raises
        ------
        UnknownLabel
            If a variable or a state does not exist.
        NotIdentified
            If the graph was learned, and an arc of such a variable could as well point the other
            way; or if it shares a cause with a child that the fitted rows did not show. To take
            a learned graph's directions as they stand, fit to ``list(graph.edges)``.

        See Also
        --------
        effect : The difference between two interventions, with its interval.

        References
        ----------
        Pearl 2009, Causality, section 3.2.

        Examples
        --------
        Setting off the alarm, unlike hearing it, says nothing about burglars.

        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> net.do({"Alarm": "yes"}).query("Burglary").round(3).to_dict()
        {'yes': 0.001, 'no': 0.999}
        """
        model = self._model
        net = BayesNet(structure.intervened(model, interventions))._reading_as(model.conventions)
        names = [model.names.labels[model.names.code(name)] for name, _ in interventions.items()]
        if model.provenance.undecided or model.provenance.hidden:
            require_identified(self.graph, names, model.provenance.hidden)
        return net._with_provenance(model.provenance.without_parents(names))

    def discretise(self, bins: BinsByVariable = 8, *, seed: Seed = 0) -> BayesNet:
        """A network of tables alone that approximates this one, for export or for exact answers.

        Continuous variables are cut into intervals. Each table averages its regression over where
        its parents lie within their bins, as a large sample shows it.

        Parameters
        ----------
        bins : int or dict, default 8
            The number of equally likely bins for each continuous variable; or by variable, a number
            or the cuts, with 8 for the others.
        seed : int, numpy.random.Generator or None, default 0
            For the sample.

        Returns
        -------
        BayesNet
            With the same graph. It still takes numbers as evidence, and answers `mean`.

        Raises
        ------
        InputError
            If `bins` names a variable that is not continuous, or its cuts do not rise.
        TooLarge
            If a table would have over two million entries.

        Examples
        --------
        >>> from priorly.reasoning import BayesNet, LinearGaussian
        >>> net = BayesNet([LinearGaussian("iq", 100, 15)]).discretise({"iq": [85, 115]})
        >>> net.query("iq").round(3).tolist()
        [0.159, 0.683, 0.159]
        """
        net = BayesNet(discretised(self._model, bins, seed))._reading_as(self._model.conventions)
        return net._with_provenance(self._model.provenance)

    def explain(
        self,
        targets: Variables,
        evidence: Evidence | None = None,
        *,
        likelihood: ByVariable | None = None,
        fixed_marginals: ByVariable | None = None,
        method: Method = "elimination",
    ) -> Explanation:
        """Answer a query and show the working, as read from the run that gave the answer.

        Parameters
        ----------
        targets : label or list of labels
            What to ask about, as in `query`.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        likelihood, fixed_marginals : dict, optional
            Virtual and soft evidence, as in `query`.
        method : {"elimination", "enumeration"}, default "elimination"
            "enumeration" makes the whole joint of the unobserved variables, as its last factor.

        Returns
        -------
        Explanation
            The posterior, what was pruned, each step with its factor, and the operations.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence
            As for `query`.
        TooLarge
            If all the factors do not fit in memory together, or enumeration passes a million terms.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> working = net.explain("Burglary", {"Alarm": "yes"})
        >>> working.pruned.to_dict()
        {'JohnCalls': 'barren', 'MaryCalls': 'barren'}
        >>> working.steps.loc["f3", "formula"]
        'sum over Earthquake of f1 * f2'
        """
        findings = to_findings(self._model, evidence, likelihood, fixed_marginals)
        return explain(findings, self._model.categories(targets), method)

    def influence(
        self, target: Label, evidence: Evidence | None, *, likelihood: ByVariable | None = None
    ) -> pd.DataFrame:
        """How far each finding moves a posterior, found by leaving it out.

        Parameters
        ----------
        target : label
            The variable to ask about.
        evidence : dict, pandas.Series or Proposition
            The findings, as in `query`. Each side of a conjunction is a separate one.
        likelihood : dict, optional
            Virtual evidence, as in `query`.

        Returns
        -------
        pandas.DataFrame
            A row for each finding, largest first. `shift` is the total variation distance between
            the posteriors with and without it. The other columns are the posterior without it.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `query`.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> calls = {"JohnCalls": "yes", "MaryCalls": "yes"}
        >>> net.influence("Burglary", calls)["shift"].round(3).to_dict()
        {"MaryCalls='yes'": 0.268, "JohnCalls='yes'": 0.228}
        """
        findings = to_findings(self._model, evidence, likelihood)
        return influence.of_findings(findings, self._model.category(target))

    def most_informative(
        self,
        target: Label,
        evidence: Evidence | None = None,
        *,
        likelihood: ByVariable | None = None,
    ) -> pd.Series:
        """What observing each other variable would tell about a target.

        Parameters
        ----------
        target : label
            The variable to learn about.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        likelihood : dict, optional
            Virtual evidence, as in `query`.

        Returns
        -------
        pandas.Series
            Each unobserved variable's mutual information with the target, in bits, most first. It
            keeps its digits however rare the target is, and is exactly 0 if it tells nothing.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `query`.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> calls = {"JohnCalls": "yes", "MaryCalls": "yes"}
        >>> net.most_informative("Burglary", calls).round(3).to_dict()
        {'Alarm': 0.136, 'Earthquake': 0.09}
        """
        findings = to_findings(self._model, evidence, likelihood)
        return influence.of_observations(findings, self._model.category(target))

    def sensitivity(
        self,
        target: Label,
        state: Label,
        evidence: Evidence | None = None,
        *,
        likelihood: ByVariable | None = None,
    ) -> pd.DataFrame:
        """The derivative of P(target = state | evidence) by each table entry.

        As an entry grows, the rest of its row shrinks in proportion. A noisy node is listed by its
        causes and its leak. Barren tables have no effect, and are left out.

        Parameters
        ----------
        target : label
            The variable to ask about.
        state : label
            One of its states. A bin must be named as an interval, not by a number in it.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        likelihood : dict, optional
            Virtual evidence, as in `query`.

        Returns
        -------
        pandas.DataFrame
            A row for each entry, with its `variable`, the parents' setting that it is `given`, its
            `state`, its `value` and the `derivative`. The largest in magnitude come first.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence
            As for `query`.
        TooLarge
            If it would pass the `limits`. It does not condition on a cutset to save memory.

        References
        ----------
        Darwiche 2003, A differential approach to inference in Bayesian networks.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("burglary"))
        >>> calls = {"JohnCalls": "yes", "MaryCalls": "yes"}
        >>> entries = net.sensitivity("Burglary", "yes", calls).query("state == 'yes'")
        >>> entries[["variable", "value", "derivative"]].iloc[:1].round(3).to_dict("records")
        [{'variable': 'Burglary', 'value': 0.001, 'derivative': 203.622}]
        """
        v = self._model.category(target)
        findings = to_findings(self._model, evidence, likelihood)
        return sensitivities(findings, v, whole_state(self._model.states[v], state))

    @by_partition
    def predict_proba(
        self,
        frame: FrameLike,
        target: Label,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.DataFrame:
        """The target's posterior for each row of a frame.

        Parameters
        ----------
        frame : pandas.DataFrame or numpy.ndarray
            A row for each case. Blanks, and variables without a column, are summed out. An index
            level named after a variable counts as its column. The target's column is ignored, and
            so are those that are not variables, with a warning if one looks misspelt. An array
            has the variables in order, with or without the target. A Dask frame is answered lazily.
        target : label
            The variable to ask about.
        on_unknown : {"raise", "missing"}, default "raise"
            Whether a cell that is no state is an error, or counts as blank. A number that `query`
            takes as evidence is not unknown.
        on_impossible : {"raise", "nan"}, default "raise"
            Whether a row of probability zero is an error, or gets NaN.

        Returns
        -------
        pandas.DataFrame
            With the frame's index, and a column for each of the target's states. It is exact
            where `query` is. Other rows are sampled to about 2% of their posterior's spread, with
            a warning, and `attrs` has the number of `estimated_rows` and the largest `stderr`.

        Raises
        ------
        UnknownLabel
            If the target does not exist, or a cell is no state. The message names its row.
        ImpossibleEvidence
            If a row has probability zero. The message names the row and the cells that conflict.
        TooLarge
            If one row would take longer than `limits` allows.
        InputError
            If no column is a variable.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> rows = pd.DataFrame({"xray": ["yes", "yes", "no"], "smoke": ["yes", None, "no"]})
        >>> net.predict_proba(rows, "lung")["yes"].round(3).tolist()
        [0.646, 0.489, 0.0]
        """
        v = self._model.category(target)
        frame, query = named_rows(self._model, frame, v), Query(QueryKind.JOINT, (v,))
        posteriors, attrs = self._score(frame, query, on_unknown, on_impossible)
        answer = pd.DataFrame(posteriors, frame.index, self._model.index([v]), copy=False)
        answer.attrs = attrs
        return answer

    def _score(
        self, frame: pd.DataFrame, query: Query, on_unknown: OnUnknown, on_impossible: OnImpossible
    ) -> tuple[Floats, dict[Label, Any]]:
        """With the `attrs` that mark estimates."""
        if self._model.regressions:
            return continuous_frames.score_frame(
                self._model, frame, query, on_unknown, on_impossible
            )
        return score_frame(self._model, frame, query, on_unknown, on_impossible), {}

    @by_partition
    def predict(
        self,
        frame: FrameLike,
        target: Label,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.Series:
        """The target's most probable state for each row, or if it is continuous its mean.

        A tie goes to the earlier state.

        Parameters
        ----------
        frame : pandas.DataFrame or numpy.ndarray
            A row for each case, as in `predict_proba`.
        target : label
            The variable to predict.
        on_unknown : {"raise", "missing"}, default "raise"
            Whether a cell that is no state is an error, or counts as blank.
        on_impossible : {"raise", "nan"}, default "raise"
            Whether a row of probability zero is an error, or gets a blank.

        Returns
        -------
        pandas.Series
            A categorical of the target's states, or numbers, with the frame's index. Estimates
            are marked as in `predict_proba`.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `predict_proba`.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> net.predict(pd.DataFrame({"xray": "yes", "smoke": ["yes", "no"]}), "lung").tolist()
        ['yes', 'no']
        """
        if not self._model.is_continuous(v := self._model.names.code(target)):
            return likeliest_states(
                self.predict_proba(
                    frame, target, on_unknown=on_unknown, on_impossible=on_impossible
                )
            )
        frame, query = named_rows(self._model, frame, v), Query(QueryKind.JOINT, (v,))
        means, attrs = self._score(frame, query, on_unknown, on_impossible)
        return _with_attrs(pd.Series(means[:, 0], frame.index, name=self.variables[v]), attrs)

    @by_partition
    def log_likelihood(
        self,
        frame: FrameLike,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.Series:
        """The natural log of the probability of each row's observed cells, or of their bins.

        Parameters
        ----------
        frame : pandas.DataFrame or numpy.ndarray
            A row for each case, as in `predict_proba`.
        on_unknown : {"raise", "missing"}, default "raise"
            Whether a cell that is no state is an error, or counts as blank.
        on_impossible : {"raise", "nan"}, default "raise"
            Whether a row of probability zero is an error, or gets NaN.

        Returns
        -------
        pandas.Series
            With the frame's index. A row that is all blank has 0. A continuous cell counts by its
            density. Estimates are marked as in `predict_proba`.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `predict_proba`.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> net.log_likelihood(pd.DataFrame({"smoke": ["yes"]})).round(3).tolist()
        [-0.693]
        """
        frame = named_rows(self._model, frame)
        logs, attrs = self._score(frame, LIKELIHOOD, on_unknown, on_impossible)
        answer = pd.Series(logs[:, 0], frame.index, name="log_likelihood", copy=False)
        return _with_attrs(answer, attrs)

    def impute(
        self,
        frame: FrameLike,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.DataFrame:
        """A copy of a frame, with each row's blanks set to their most probable joint setting.

        In a network with regression nodes, each blank gets its own likeliest state, or its
        posterior mean, kept within the range of the column that it was fitted to.

        Parameters
        ----------
        frame : pandas.DataFrame or numpy.ndarray
            A row for each case. Variables without a column are summed out.
        on_unknown : {"raise", "missing"}, default "raise"
            Whether a cell that is no state is an error, or counts as blank.
        on_impossible : {"raise", "nan"}, default "raise"
            Whether a row of probability zero is an error, or keeps its blanks.

        Returns
        -------
        pandas.DataFrame
            A fitted column of numbers, dates or durations stays one, and a blank in it gets the
            mean of its bin. Other columns that had blanks become categoricals.

        Raises
        ------
        UnknownLabel, ImpossibleEvidence, TooLarge
            As for `predict_proba`.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> rows = pd.DataFrame({"lung": ["yes", "no"], "xray": [None, None]})
        >>> net.impute(rows)["xray"].tolist()
        ['yes', 'no']
        """
        frame = named_rows(self._model, frame, keep_blank_columns=True)
        impute = continuous_frames.impute_frame if self._model.regressions else impute_frame
        return impute(self._model, frame, on_unknown, on_impossible)

    def sample(
        self, rows: int, *, seed: Seed = None, do: ByLabel[object] | None = None
    ) -> pd.DataFrame:
        """Independent rows drawn from the network, by forward sampling.

        Parameters
        ----------
        rows : int
            How many, from 0.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same rows on any number of threads. By default, a fresh one.
        do : dict, optional
            Interventions to make first, as in `do`.

        Returns
        -------
        pandas.DataFrame
            A column for each variable, which is categorical unless that is continuous.

        Raises
        ------
        InputError
            If `rows` is not a whole number of 0 or more.
        TooLarge
            If the rows would not fit in memory. `sample_chunks` can draw them.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> rows = net.sample(1000, seed=0, do={"smoke": "no"})
        >>> rows.shape, set(rows["smoke"])
        ((1000, 8), {'no'})
        """
        require_count("rows", rows, least=0)
        return next(self.sample_chunks(rows, max(rows, 1), seed=seed, do=do))

    def sample_chunks(
        self,
        rows: int,
        chunk_rows: int = 100_000,
        *,
        seed: Seed = None,
        do: ByLabel[object] | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The rows that `sample` would give, a frame at a time.

        Parameters
        ----------
        rows : int
            How many in all, from 0.
        chunk_rows : int, default 100,000
            The most in one frame.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same rows however they are cut. By default, a fresh one.
        do : dict, optional
            Interventions to make first, as in `do`.

        Returns
        -------
        iterator of pandas.DataFrame
            Each is drawn when it is asked for, and their index runs on. `write_table` takes them.

        Raises
        ------
        InputError
            If `rows` is negative, or `chunk_rows` is not positive.
        """
        findings = to_findings((self if do is None else self.do(do))._model, None)
        return sample_chunks(_draw(findings), rows, chunk_rows, seed)

    def weighted_sample(
        self,
        rows: int,
        evidence: Evidence | None,
        *,
        likelihood: ByVariable | None = None,
        seed: Seed = None,
    ) -> pd.DataFrame:
        """Rows as likelihood weighting draws them: from the prior, with the evidence held fixed.

        Parameters
        ----------
        rows : int
            How many, from 0.
        evidence : dict, pandas.Series or Proposition
            What is known, as in `query`.
        likelihood : dict, optional
            Virtual evidence, as in `query`.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same rows on any number of threads. By default, a fresh one.

        Returns
        -------
        pandas.DataFrame
            The columns of `sample`, and then `log_weight`: the natural log of the
            probability of the findings, given their parents in that row.

        Raises
        ------
        ImpossibleEvidence, NoSamples
            If every weight is zero, as for `estimate`.
        InputError
            If a variable is named "log_weight".

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> net.weighted_sample(2, {"smoke": "yes"}, seed=0)["log_weight"].round(3).tolist()
        [-0.693, -0.693]
        """
        findings = to_findings(self._model, evidence, likelihood)
        return weighted_sample(findings, _draw(findings), rows, seed)

    def estimate(
        self,
        targets: Variables | None = None,
        evidence: Evidence | None = None,
        *,
        likelihood: ByVariable | None = None,
        fixed_marginals: ByVariable | None = None,
        method: SamplingMethod = "auto",
        samples: int | None = None,
        tolerance: float | None = None,
        time_limit: float | None = None,
        chains: int = 64,
        burn_in: int = 200,
        seed: Seed = None,
    ) -> Estimate:
        """Estimate a posterior by sampling, with error bars. Use it where `query` is too large.

        It stops at the first of `samples`, `tolerance` and `time_limit` that it reaches. With none
        of them it draws 100,000 samples. Its memory does not grow with the samples.

        Parameters
        ----------
        targets : label or list of labels, optional
            What to ask about, as in `query`. By default, every variable's marginal.
        evidence : dict, pandas.Series or Proposition, optional
            What is known, as in `query`.
        likelihood, fixed_marginals : dict, optional
            Virtual and soft evidence, as in `query`. Fixed marginals need the exact joint posterior
            of their variables, and are refused where that is.
        method : {"auto", "likelihood_weighting", "rejection", "gibbs"}, default "auto"
            The sampler.

            - "auto" is importance sampling from mini-buckets, which take the evidence into account.
              If elimination fits, it draws from the posterior itself. The mini-buckets keep to the
              memory of `limits`, down to a floor of a few times the network's tables.
            - "likelihood_weighting" draws from the prior, and weighs each sample by the evidence.
            - "rejection" draws from the prior, and keeps the samples that agree with the evidence.
            - "gibbs" redraws each variable given its Markov blanket, in chains that start at
              samples which agree with the evidence. Every eighth sweep offers a jump to a fresh
              sample from "auto", so that deterministic tables cannot trap them.
        samples : int, optional
            How many to draw. Gibbs rounds up to a whole sweep of its chains.
        tolerance : float, optional
            The largest standard error to accept, in a reliable estimate.
        time_limit : float, optional
            In seconds. By default, the `seconds` of `limits`.
        chains : int, default 64
            For Gibbs, the number of independent chains: at least 2, and 16 to be reliable.
        burn_in : int, default 200
            For Gibbs, the sweeps that each chain discards.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same estimate on any number of threads, unless time ends the
            run. By default, a fresh one.

        Returns
        -------
        Estimate
            The `probabilities`, their `stderr` and `interval`, and whether these are `reliable`.

        Raises
        ------
        ImpossibleEvidence
            If the evidence has probability zero, and the exact engine can show it within a second.
        NoSamples
            Otherwise, if no sample agrees with the evidence. It gives the evidence's probability,
            if that is known.
        TooLarge
            If the samples or the tolerance are far out of reach in the time that `limits` allows.
        InputError
            If a name is unknown, or an option is out of its range.

        References
        ----------
        - Koller and Friedman 2009, Probabilistic Graphical Models, chapter 12.
        - Dechter and Rish 2003, Mini-buckets: a general scheme for bounded inference.

        Examples
        --------
        >>> from priorly.datasets import example_path
        >>> from priorly.reasoning import read_network
        >>> net = read_network(example_path("asia"))
        >>> result = net.estimate("lung", {"xray": "yes"}, tolerance=0.002, seed=0)
        >>> result.probabilities.round(2).to_dict(), result.reliable
        ({'yes': 0.49, 'no': 0.51}, True)
        """
        numbers = None if targets is None else self._model.categories(targets)
        return estimate(
            to_findings(self._model, evidence, likelihood, fixed_marginals),
            numbers,
            any_sampler,
            method=method,
            samples=samples,
            tolerance=tolerance,
            time_limit=time_limit,
            chains=chains,
            burn_in=burn_in,
            seed=seed,
        )

    def _reading_as(self, conventions: Conventions) -> Self:
        """For a network that has just been made."""
        self._model.conventions = conventions
        return self

    def _with_provenance(self, provenance: Provenance) -> Self:
        """For a network that has just been made."""
        self._model.provenance = provenance
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._model.conventions, self._model.provenance
        return BayesNet, ([self.cpt(name) for name in self.variables],), state

    def __setstate__(self, state: tuple[Conventions, Provenance]) -> None:
        self._reading_as(state[0])._with_provenance(state[1])

    def __repr__(self) -> str:
        edges = sum(map(len, self._model.parents))
        size = f"{counted(len(self._model.names), 'variable')}, {counted(edges, 'edge')}"
        return f"<BayesNet of {size}: {listed(self.variables)}>"


def likeliest_states(posteriors: pd.DataFrame) -> pd.Series:
    """Each row's most probable state, blank where the row is NaN."""
    codes = likeliest(posteriors.to_numpy(np.float64))
    states = pd.Categorical.from_codes(codes, categories=posteriors.columns.rename(None))
    answer = pd.Series(states, posteriors.index, name=posteriors.columns.name)
    return _with_attrs(answer, posteriors.attrs)


def _with_attrs(answer: pd.Series, attrs: dict[Label, Any]) -> pd.Series:
    answer.attrs = attrs
    return answer


def _draw(findings: Findings) -> Draw:
    if isinstance(findings, HybridFindings):
        return partial(continuous_frames.sample_frame, findings)
    return table_draw(findings)
