"""Rows that belong together, which a learner's own held-out rows must not part."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...datasets._base.errors import InputError
from ...datasets.frames import converted
from ...datasets.kinds import copied_rows
from .inputs import check_pairing

Groups = NDArray[np.intp]  # by row

_CHANCE_PAIRS_A_ROW = 0.01
_LEAST_DISTINCT, _MOST_COPIES_A_ROW = 20, 20
_MOST_DISAGREEING = 0.1  # of the equal rows


def as_groups(X: Any, labels: Any) -> Groups | None:
    if labels is None:
        return None
    if np.ndim(labels := converted(labels)) != 1:
        raise InputError("groups must hold a label for each row.")
    check_pairing(X, labels, "group")
    groups = pd.factorize(pd.Series(labels))[0]
    if (groups < 0).any():
        raise InputError("The group is blank in some rows. Fill in or drop those rows.")
    return groups


def copies_of(inputs: pd.DataFrame, target: Any, has_text: Any = None) -> Groups | None:
    """A number for each distinct row, if some are copies, as after a join or oversampling.

    Equal rows that differ in the target, or are of a few kinds, are cases that will recur.
    """
    copies = copied_rows(inputs, has_text, _CHANCE_PAIRS_A_ROW * len(inputs))
    if copies is None:
        return None
    sizes = np.bincount(copies)
    if len(sizes) < max(_LEAST_DISTINCT, len(copies) / _MOST_COPIES_A_ROW):
        return None
    disagree = pd.Series(np.asarray(target)).groupby(copies).nunique().to_numpy() > 1
    return copies if sizes[disagree].sum() <= _MOST_DISAGREEING * sizes[sizes > 1].sum() else None


def target_ranks(values: Any, groups: Groups | None, random: np.random.Generator) -> Groups:
    """Each row's place in the order of the targets, so that every nth place makes an even fold.

    A group's rows share the place of their mean target, unless it is the only group.
    """
    members: Any = slice(None)
    if groups is not None and groups.min() < groups.max():
        members = pd.factorize(groups)[0]
        values = np.bincount(members, values) / np.bincount(members)
    order, ranks = random.permutation(len(values)), np.empty(len(values), np.intp)
    ranks[order[np.argsort(values[order], kind="stable")]] = np.arange(len(values))
    return np.asarray(ranks[members])
