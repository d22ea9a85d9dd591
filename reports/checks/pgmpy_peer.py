"""pgmpy as the reference for a network."""

import math
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...datasets.errors import FileError
from ...datasets.files import PathLike, read_text
from ...reasoning import BayesNet
from ...reasoning.compute.compiling import Floats
from ...reasoning.formats.files import MOST_BYTES

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy imports its own deprecated names
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFReader


def _read_with_pgmpy(path: PathLike) -> Any:
    """pgmpy's own reading of a BIF file, with its rows normalised as ours are."""
    text = read_text(path, None, MOST_BYTES)
    try:
        model = BIFReader(string="\n".join(text.splitlines()) + "\n").get_model()
        for table in model.get_cpds():
            table.normalize(inplace=True)
        model.check_model()
    except Exception as error:  # pgmpy has no error type of its own
        raise FileError(
            f"pgmpy cannot read {path} ({type(error).__name__}: {error}). "
            "To check the inference alone, pass read_network(path) to crosscheck in Python."
        ) from None
    return model


def _copy_to_pgmpy(net: BayesNet) -> Any:
    """The same tables in pgmpy, with names and states as text."""
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(map(str, net.variables))
    model.add_edges_from((str(parent), str(child)) for parent, child in net.graph.edges)
    for cpt in map(net.cpt, net.variables):
        states = {str(name): list(map(str, net.states(name))) for name in (cpt.name, *cpt.parents)}
        columns = cpt.table.reshape(-1, len(cpt.states)).T
        parents = list(map(str, cpt.parents))
        model.add_cpds(
            TabularCPD(
                str(cpt.name), len(cpt.states), columns, parents, cpt.table.shape[:-1], states
            )
        )
    return model


class Peer:
    """Answers in the order of our network's states, or NaN where pgmpy has none."""

    def __init__(self, net: BayesNet, reference: Any) -> None:
        if isinstance(reference, str | os.PathLike):
            reference = _read_with_pgmpy(reference)
        elif reference is None or isinstance(reference, BayesNet):
            reference = _copy_to_pgmpy(reference or net)
        self._model, self._net = reference, net
        self._engine = VariableElimination(reference)

    def table(self, name: Any) -> Floats | None:
        """A table with our axes, or None if pgmpy's has other parents or states."""
        family = [*self._net.parents(name), name]
        table = self._model.get_cpds(str(name)) if str(name) in self._model else None
        if table is None or sorted(table.variables) != sorted(map(str, family)):
            return None
        return self._in_our_order(table, family)

    def posterior(self, target: Any, findings: Mapping[Any, Any]) -> Floats:
        evidence = {str(name): str(state) for name, state in findings.items()}
        try:
            with np.errstate(all="ignore"):
                answer = self._in_our_order(
                    self._engine.query([str(target)], evidence, show_progress=False), [target]
                )
        except (MemoryError, ValueError, KeyError):
            answer = None
        return np.full(len(self._net.states(target)), np.nan) if answer is None else answer

    def log_probability(self, findings: Mapping[Any, Any]) -> float:
        """By the chain rule, since pgmpy normalises each answer."""
        total = 0.0
        earlier: dict[Any, Any] = {}
        for name, state in findings.items():
            chance = self.posterior(name, earlier)[self._net.states(name).index(state)]
            if chance == 0:
                return -math.inf
            total, earlier[name] = total + math.log(chance), state
        return total

    def _in_our_order(self, factor: Any, names: list[Any]) -> Floats | None:
        values: Floats = factor.values.transpose([factor.variables.index(str(n)) for n in names])
        for axis, name in enumerate(names):
            theirs = list(map(str, factor.state_names[str(name)]))
            ours = list(map(str, self._net.states(name)))
            if sorted(theirs) != sorted(ours):
                return None
            values = values.take([theirs.index(state) for state in ours], axis)
        return values
