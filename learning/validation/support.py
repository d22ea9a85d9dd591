"""Where a network and a table do not meet: settings that no row has, and rows that it rules out."""

import math

import numpy as np
import pandas as pd

from ...datasets._base.errors import ImpossibleEvidence
from ...reasoning import BayesNet
from .forecasts import Column
from .marginals import NetworkShares

_MOST_SETTINGS = 100  # of one table
_MOST_REASONS = 20


def unsupported_settings(shares: NetworkShares, columns: dict[int, Column]) -> pd.DataFrame:
    """The rows of tables that no case fills, though the network gives them some probability."""
    model, records = shares.net._model, []
    for v, column in columns.items():
        parents = model.parents[v]
        if node := model.regressions.get(v):
            parents = parents[: len(getattr(node, "by", ()))]
        if not parents or v in model.noisy or not columns.keys() >= set(parents):
            continue
        codes = np.array([columns[parent].codes for parent in parents])
        is_shown = (codes.min(axis=0) >= 0) & (column.codes >= 0)
        shape = [len(model.states[parent]) for parent in parents]
        is_empty = np.ones(math.prod(shape), bool)
        is_empty[np.ravel_multi_index(tuple(codes[:, is_shown]), shape)] = False
        if not is_empty.any():
            continue
        lost = shares.joint(parents) * is_empty
        for setting in np.argsort(-lost, kind="stable")[: min(_MOST_SETTINGS, (lost > 0).sum())]:
            states = zip(parents, np.unravel_index(setting, shape), strict=True)
            given = (f"{model.names.labels[p]}={model.states[p].labels[x]}" for p, x in states)
            records.append((model.names.labels[v], ", ".join(given), lost[setting], lost.sum()))
    table = pd.DataFrame(records, columns=["variable", "given", "probability", "table_total"])
    return table.sort_values(
        ["table_total", "probability"], ascending=False, kind="stable", ignore_index=True
    )


def impossible_rows(net: BayesNet, frame: pd.DataFrame) -> pd.DataFrame:
    """With the frame's index. The first few have the cells that conflict."""
    positions = np.empty(0, np.intp)
    if net._model.hybrid.has_zero.any():
        logs = net.log_likelihood(frame, on_unknown="missing", on_impossible="nan")
        positions = np.flatnonzero(logs.isna())
    conflicts = np.full(len(positions), None)
    for place, position in enumerate(positions[:_MOST_REASONS]):
        try:
            net.log_likelihood(frame.iloc[[position]], on_unknown="missing")
        except ImpossibleEvidence as error:
            conflicts[place] = ", ".join(error.findings) or None
    return pd.DataFrame({"conflict": conflicts}, frame.index[positions])
