"""The Bayesian network that users hold."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...datasets.errors import counted, listed
from .cpt import CPT
from .evidence import Findings
from .frames import OnImpossible, OnUnknown, score_frame
from .model import Model
from .sampling import sample_rows

if TYPE_CHECKING:
    import networkx as nx


class BayesNet:
    """An immutable network of discrete variables, checked when it is built.

    >>> net = BayesNet([
    ...     CPT("Ill", ["yes", "no"], [0.001, 0.999]),
    ...     CPT("Test", ["+", "-"], [[0.99, 0.01], [0.01, 0.99]], parents=["Ill"]),
    ... ])
    >>> net.query("Ill", {"Test": "+"}).round(4).to_dict()
    {'yes': 0.0902, 'no': 0.9098}
    """

    __slots__ = ("_model",)

    def __init__(self, cpts: Iterable[CPT]) -> None:
        self._model = Model(cpts)

    @property
    def variables(self) -> list[Any]:
        """The variables' names, in the order given."""
        return [self._model.names.labels[v] for v in self._model.given_order]

    def states(self, variable: Hashable) -> list[Any]:
        return list(self._model.states[self._model.names.code(variable)].labels)

    @property
    def all_states(self) -> dict[Any, list[Any]]:
        return {name: self.states(name) for name in self.variables}

    def parents(self, variable: Hashable) -> list[Any]:
        names = self._model.names
        return [names.labels[parent] for parent in self._model.parents[names.code(variable)]]

    def cpt(self, variable: Hashable) -> CPT:
        """A variable's CPT, with its normalised table as an array shaped (*parents, states)."""
        return self._model.cpt(self._model.names.code(variable))

    def table(self, variable: Hashable) -> pd.DataFrame:
        """A variable's table: a row for each setting of its parents, a column for each state."""
        v = self._model.names.code(variable)
        parents, states = self._model.parents[v], self._index([v])
        rows = self._model.cpt(v).table.reshape(-1, len(states))
        return pd.DataFrame(rows, self._index(parents) if parents else None, states, copy=True)

    @property
    def graph(self) -> "nx.DiGraph[Any]":
        """The structure, as a new networkx graph."""
        import networkx as nx

        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from((p, name) for name in self.variables for p in self.parents(name))
        return graph

    def query(self, targets: Any, evidence: Any = None, *, likelihood: Any = None) -> pd.Series:
        """The exact posterior of one variable, or the joint posterior of a list of them.

        Args:
            evidence: for each observed variable, its state or a list of the states it may be in.
            likelihood: for each variable seen through noise, a weight for each state.
        """
        numbers = self._model.variables(targets)
        findings = Findings(self._model)
        findings.add(evidence)
        findings.add_likelihood(likelihood)
        posterior = findings.posterior(numbers)
        return pd.Series(posterior, self._index(numbers), name="probability", copy=False)

    def predict_proba(
        self,
        frame: pd.DataFrame,
        target: Hashable,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.DataFrame:
        """The target's posterior for each row, with a column for each state.

        Blanks and absent variables are summed out. The target's own column is ignored, as are
        columns that are not variables.
        """
        v = self._model.names.code(target)
        posteriors = score_frame(self._model, frame, [v], on_unknown, on_impossible)
        return pd.DataFrame(posteriors, frame.index, self._index([v]), copy=False)

    def predict(
        self,
        frame: pd.DataFrame,
        target: Hashable,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.Series:
        """The target's most probable state for each row. A tie goes to the earlier state."""
        return likeliest_states(
            self.predict_proba(frame, target, on_unknown=on_unknown, on_impossible=on_impossible)
        )

    def log_likelihood(
        self,
        frame: pd.DataFrame,
        *,
        on_unknown: OnUnknown = "raise",
        on_impossible: OnImpossible = "raise",
    ) -> pd.Series:
        """The natural log of the probability of each row's observed cells."""
        log_totals = score_frame(self._model, frame, [], on_unknown, on_impossible)[:, 0]
        return pd.Series(log_totals, frame.index, name="log_likelihood", copy=False)

    def sample(self, rows: int, *, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """Independent rows drawn from the network, as categoricals."""
        return sample_rows(self._model, rows, seed)

    def _index(self, variables: list[int]) -> pd.Index:
        if len(variables) == 1:
            return self._model.states[variables[0]].index(self._model.names.labels[variables[0]])
        levels: list[Any] = [self._index([v]) for v in variables]
        codes = np.indices([len(level) for level in levels], np.int32).reshape(len(levels), -1)
        return pd.MultiIndex(levels, list(codes), names=[level.name for level in levels])

    def __reduce__(self) -> tuple[Any, ...]:
        return BayesNet, ([self.cpt(name) for name in self.variables],)

    def __repr__(self) -> str:
        edges = sum(map(len, self._model.parents))
        size = f"{counted(len(self._model.names), 'variable')}, {counted(edges, 'edge')}"
        return f"<BayesNet of {size}: {listed(self.variables)}>"


def likeliest_states(posteriors: pd.DataFrame) -> pd.Series:
    """Each row's most probable state, blank where the row is NaN."""
    values = posteriors.to_numpy()
    # States that differ only by rounding are tied, whatever plan the row happened to run on.
    is_best = values >= values.max(axis=1, keepdims=True) * (1 - 1e-12)
    codes = np.where(np.isnan(values[:, 0]), -1, is_best.argmax(axis=1))
    states = pd.Categorical.from_codes(codes, categories=posteriors.columns.rename(None))
    return pd.Series(states, posteriors.index, name=posteriors.columns.name)
