"""The largest contributions to each answer, in words."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.display import format_number
from ...datasets._base.errors import collected_warnings, require_count
from ...datasets.frames import converted
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats
from .._base.checking import unchecked
from .._base.inputs import as_frame
from ..naive_bayes.text import as_text_frame
from .contributions import Explanation, classes_of, explain_rows, explained_class, quantity_name
from .models import answer_scale

_LEAST_SHARE = 1e-3  # of all a row's terms; anything smaller is no reason
_ROUNDING = 1e-13
_WORDS_OF_A_COLUMN = 3
_LONGEST_CELL = 60


def reasons(model: Any, X: Any, n: int, label: Hashable) -> pd.DataFrame:
    require_count("n", n, least=1)
    place = explained_class(model, classes := classes_of(model), label)
    found = explain_rows(model, X := converted(X), place, raw=False, n_samples=None, random_state=0)
    terms = found.sums.terms(found.direction)
    signs = _signs(model, X, place if label is None else None, len(terms))
    candidates = _candidates(found, terms, signs, n)
    chosen = _strongest(candidates, signs, ["row"], n)
    least = _LEAST_SHARE * abs(terms).sum(axis=1) + _ROUNDING * abs(found.baselines)
    chosen = chosen[abs(chosen["term"]) > least[chosen["row"]]]

    hedge = "" if found.sums.is_exact else "about "
    amounts = [f" ({hedge}{_signed(term)})" for term in chosen["term"].tolist()]
    cells = np.full((len(terms), min(n, chosen["rank"].to_numpy().max(initial=0) + 1)), None)
    facts = _facts(model, X, found.names, chosen)
    cells[chosen["row"], chosen["rank"]] = facts + np.array(amounts, object)
    for row in np.flatnonzero(pd.isna(cells[:, 0])).tolist():
        verb = {1: "raises", -1: "lowers", 0: "moves"}[signs[row]]
        usual = format_number(found.direction[row] @ found.sums.baseline, 3)
        cells[row, 0] = f"nothing {verb} it from the baseline of {usual}"
    table = pd.DataFrame(cells, found.rows).reindex(columns=range(n)).astype("string")
    heading = quantity_name(model._target, classes, place, found.sums.scale)
    return table.set_axis(pd.Index([f"reason {k + 1}" for k in range(n)], name=heading), axis=1)


def meaning(model: Any) -> str:
    """What the reasons of this model's rows are, in a sentence."""
    place = explained_class(model, classes := classes_of(model), None)
    quantity = quantity_name(model._target, classes, place, answer_scale(model))
    if not classes:
        what = f"moved the {quantity} most"
    elif place is None:
        what = f"raised {quantity} most"
    else:
        what = (
            f"raised {quantity} most in a row predicted {classes[place]}, and lowered it "
            "most in any other"
        )
    return f"The reasons are what {what}. They show what the model goes by, and not causes."


def _signs(model: Any, X: Any, place: int | None, rows: int) -> Any:
    """By row: 1 if its reasons are what raised the answer, -1 if what lowered it, 0 if either."""
    if place is None:
        return np.full(rows, int(hasattr(model, "classes_")))
    with collected_warnings(), unchecked():  # They have been given.
        predicted = Codebook(model.classes_).encode(pd.Series(model.predict(X)))
    return np.where(predicted == place, 1, -1)


def _candidates(found: Explanation, terms: Floats, signs: Any, n: int) -> pd.DataFrame:
    """The `row`, `column`, `term` and any `word` of each. A lone text's words stand alone."""
    strengths = np.where(signs[:, None], signs[:, None] * terms, abs(terms))
    columns = np.argsort(-strengths, axis=1, kind="stable")[:, :n]
    rows = np.arange(len(terms)).repeat(columns.shape[1])
    table = pd.DataFrame(
        {"row": rows, "column": columns.ravel(), "term": terms[rows, columns.ravel()]}
    )
    if found.sums.words is None:
        return table.assign(word=None)
    words = found.sums.words(found.direction)
    if len(found.names) == 1:
        words = words[words["term"] * signs[words["row"]] >= 0]
        wordless = table[~table["row"].isin(words["row"])]
        return pd.concat([words.assign(word='"' + words["word"] + '"'), wordless])
    by_column = np.sign(terms)[words["row"], words["column"]] == np.sign(words["term"])
    words = _strongest(words[by_column], 0 * signs, ["row", "column"], _WORDS_OF_A_COLUMN)
    listed = (('"' + words["word"] + '", ').groupby([words["row"], words["column"]])).sum()
    return table.join(listed.str[:-2].rename("word"), on=["row", "column"])


def _strongest(table: pd.DataFrame, signs: Any, within: list[str], most: int) -> Any:
    """The first few of each group that push the way of their row's sign, with their `rank`."""
    terms, wanted = table["term"].to_numpy(), signs[table["row"]]
    order = np.argsort(-abs(terms), kind="stable")
    table = table.iloc[order[(terms * wanted >= 0)[order]]]
    table = table.assign(rank=table.groupby(within).cumcount())
    return table.take(np.flatnonzero(table["rank"] < most))


def _facts(model: Any, X: Any, names: list[Hashable], chosen: pd.DataFrame) -> Any:
    """Such as "age = 81", for each reason."""
    facts, rows = np.empty(len(chosen), object), chosen["row"].to_numpy()
    words, states = chosen["word"].to_numpy(object), model.all_states
    by_column: dict[Any, Any] = chosen.groupby("column").indices
    cells_of = _column_reader(X, names)
    for column, places in by_column.items():
        name, known = _name_text(names[column]), states[names[column]]
        is_worded = pd.notna(words[places])
        facts[places[is_worded]] = f"{name} has " + words[places[is_worded]]
        if len(places := places[~is_worded]):
            codes, values = cells_of(column).take(rows[places]).factorize()
            book = Codebook(known) if isinstance(known, list) and known else None
            stated = [_fact(name, value, book) for value in values]
            facts[places] = np.array([*stated, f"{name} is blank"], object)[codes]
    return facts


def _column_reader(X: Any, names: list[Hashable]) -> Callable[[int], pd.Series]:
    """Gives the user's own cells of each of the model's columns."""
    if hasattr(X, "tocsc"):
        return lambda column: pd.Series(X.tocsc()[:, [column]].toarray().ravel())
    frame = as_text_frame(X, names[0]) if len(names) == 1 else None
    frame = as_frame(X) if frame is None else frame
    places = Codebook(names).locate(frame.columns)
    by_name = len(places) == len(names)
    return lambda column: frame.iloc[:, places[column] if by_name else column]


def _name_text(name: Hashable) -> str:
    """A sheet would take a sign at the start for a formula, and a bare number says little."""
    text = _as_text(name)
    return text if isinstance(name, str) and text[:1] not in "=+-@" else f"column {text}"


def _fact(name: str, value: Any, known: Codebook | None) -> str:
    if not (text := _as_text(value)):
        return f"{name} is blank"
    return f"{name} = {text}" + ", taken as blank" * (known is not None and value not in known)


def _as_text(value: Any) -> str:
    """On one line, and short."""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e15 else f"{value:.6g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%a %Y-%m-%d %H:%M}".removesuffix(" 00:00")
    text = " ".join(str(value).split())
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _signed(term: float) -> str:
    """Two significant digits, but all of the whole part.

    >>> [_signed(x) for x in (0.1234, -0.00456, 0.2, 12345.6)]
    ['+0.12', '-0.0046', '+0.20', '+12,346']
    """
    if not 1e-6 <= abs(term) < 1e15:
        return f"{term:+.1e}"
    return f"{term:+,.{max(0, 1 - math.floor(math.log10(abs(term)) + 1e-3))}f}"
