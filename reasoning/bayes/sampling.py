"""Rows drawn from a network, each variable after its parents."""

import numpy as np
import pandas as pd

from ...datasets.errors import require_count
from ..compute.budget import require_memory
from .model import Model


def sample_rows(model: Model, rows: int, seed: int | np.random.Generator | None) -> pd.DataFrame:
    require_count("rows", rows, least=0)
    net = model.engine.net
    require_memory(rows * (5.0 * len(net.cards) + 40), f"A sample of {rows:,} rows", "Draw fewer.")
    random = np.random.default_rng(seed)
    codes = np.zeros((len(net.cards), rows), np.int32)
    for v in net.order:
        parents, bounds = net.members(v)[:-1], net.table(v).cumsum(axis=-1)
        bounds /= bounds[..., -1:]
        setting = np.ravel_multi_index(codes[parents], bounds.shape[:-1]) if len(parents) else 0
        draws = random.random(rows)
        for bound in bounds.reshape(-1, bounds.shape[-1]).T[:-1]:
            codes[v] += draws >= bound[setting]
    return pd.DataFrame(
        {name: model.states[v].decode(codes[v]) for v, name in enumerate(model.names.labels)}
    )
