"""A table of ballots as each voter's rank for each candidate."""

from collections.abc import Hashable, Iterable
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ....datasets.errors import InputError, require_choice, shown
from ....datasets.frames import as_pandas
from ....datasets.labels import (
    BLANK,
    UNKNOWN,
    Codebook,
    column_names,
    factorize,
    in_order,
    is_blank,
    loose_text,
    one_or_many,
    row_name,
    whole_if_possible,
)
from ...compute.budget import require_memory
from ...compute.compiling import Floats


class Ballots:
    """A row for each ballot. Candidates that it leaves out are tied below all the others.

    Args:
        layout: "choices" if the columns are first choice, second choice and so on; "ranks" if they
            are candidates, with 1 for the best. By default, ranks if every cell is a number.
        count: a column that says how many voters cast each row.
        candidates: all of them, in the order that breaks ties.
    """

    def __init__(
        self,
        table: Any,
        *,
        layout: str | None = None,
        count: Hashable = None,
        candidates: Iterable[Hashable] | None = None,
    ) -> None:
        require_choice("layout", layout, (None, "choices", "ranks"))
        if isinstance(table, list | tuple):  # Rankings may differ in length.
            table = pd.DataFrame(list(zip_longest(*map(one_or_many, table)))).T.infer_objects()
        frame = pd.DataFrame(as_pandas(table))
        weights = np.ones(len(frame))
        if count is not None:
            names = column_names(frame)
            column = frame.iloc[:, names.code(count)]
            frame, weights = frame.drop(columns=[column.name]), _numbers(column)
            _require(column, (weights >= 0) & (weights < np.inf), "a number of voters")
        filled = [column for _, column in frame.items() if column.notna().any()]
        if layout is None:
            is_numbers = all(column.dtype.kind in "iuf" for column in filled)
            layout = "ranks" if is_numbers else "choices"
            if is_numbers and filled and frame.columns.dtype.kind in "iu":
                raise InputError("These numbers could be 'ranks' or 'choices'. Give layout.")
        if candidates is None:
            candidates = frame.columns if layout == "ranks" else _named(filled)
        self.candidates = Codebook(candidates, "candidate", "the election")
        size = len(self.candidates)
        require_memory(24.0 * size * (len(frame) + size), "The election", "Drop any id columns.")
        ranks = self._ranks(frame) if layout == "ranks" else self._choices(frame)
        is_cast = (ranks < np.inf).any(axis=0) & (weights > 0)
        if not is_cast.any():
            raise InputError("No ballot names a candidate.")
        self.abstained = float(weights[~is_cast].sum())
        # A row for each candidate, so that sums over the ballots run along memory.
        self.ranks: Floats = ranks if is_cast.all() else ranks.compress(is_cast, axis=1)
        self.weights: Floats = weights[is_cast]

    def _ranks(self, frame: pd.DataFrame) -> Floats:
        size = len(self.candidates)
        ranks = np.full((size, len(frame)), np.inf)
        wanted = f"a rank from 1 to {size}. If the column counts voters, name it in count"
        for name in column_names(frame).labels:
            own = _numbers(frame[name])
            _require(frame[name], frame[name].isna() | ((own >= 1) & (own <= size)), wanted)
            ranks[self.candidates.code(name)] = np.where(np.isnan(own), np.inf, own)
        return ranks

    def _choices(self, frame: pd.DataFrame) -> Floats:
        ranks = np.full((len(self.candidates) + 1, len(frame)), np.inf)  # the last takes blanks
        ballots = np.arange(len(frame))
        for rank, (_, column) in enumerate(frame.items(), 1):
            codes = self.candidates.encode(column)
            _require(column, codes != UNKNOWN, "a candidate")
            is_new = (ranks[codes, ballots] == np.inf) | (codes == BLANK)
            _require(column, is_new, "a new choice on that ballot")
            ranks[codes, ballots] = rank
        return ranks[:-1]

    def firsts(self, standing: Any) -> Floats:
        """Votes for the best of those standing. A ballot is shared among equals."""
        ranks = self.ranks[standing]
        best = ranks.min(axis=0)
        is_first = (ranks == best) & (best < np.inf)
        return np.asarray(is_first @ (self.weights / np.maximum(is_first.sum(axis=0), 1)))

    def preferences(self) -> Floats:
        """How many voters put each candidate above each other one."""
        return np.array([(own < self.ranks) @ self.weights for own in self.ranks])


def _numbers(column: pd.Series) -> Floats:
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _require(column: pd.Series, is_sound: Any, wanted: str) -> None:
    if not is_sound.all():
        row = int(np.argmin(is_sound))
        raise InputError(
            f"Column {shown(column.name)}, {row_name(column.index, row)}: "
            f"{shown(column.iloc[row])} is not {wanted}."
        )


def _named(columns: list[pd.Series]) -> list[Any]:
    """A column of voters' names or counts would pass for everyone's first choice."""
    kinds = [column.dtype.kind in "iuf" for column in columns]
    if len(set(kinds)) > 1:
        raise InputError(
            f"Column {shown(columns[kinds.index(True)].name)} holds numbers, and "
            f"{shown(columns[kinds.index(False)].name)} does not. Name a column that counts voters "
            "in count, and drop any that is no part of the ballot."
        )
    labels = [{x for x in factorize(column)[1] if not is_blank(x)} for column in columns]
    for place, (column, own) in enumerate(zip(columns, labels, strict=True)):
        others = set().union(*labels[:place], *labels[place + 1 :])
        if others and len(own) == len(column) > 2 and not own & others:
            raise InputError(
                f"Column {shown(column.name)} seems to name the voters. Drop it or give candidates."
            )
    names, spelt = list(whole_if_possible(in_order(set().union(*labels)))), dict[str, Any]()
    for name in names:
        if (other := spelt.setdefault(loose_text(name), name)) != name:
            raise InputError(
                f"{shown(other)} and {shown(name)} may be one candidate. List them in candidates."
            )
    return names
