"""Models with a term for each column, whose Shapley values are those terms less their baselines.

A linear model's column is measured from its mean in training. In naive Bayes a column that is not
observed adds nothing, so the baseline is the prior.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets.encoded import Encoded, locate_columns
from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Floats
from .._base.estimators import softmax
from ..linear.base import LinearUnits
from ..naive_bayes.classifier import NaiveBayesClassifier, log_prior, require_possible
from ..naive_bayes.text import TextNaiveBayesClassifier
from ..regression.base import PenalisedRegression
from ..vectors.vectors import NO_INPUT
from .additive import LOG_ODDS, SCORE, Additive, centred
from .background import blank_rows, blank_shares

_IMPOSSIBLE = 1000.0  # log-odds so far behind give a probability of exactly 0


class _Text(NamedTuple):
    column: int
    inputs: Any  # sparse, by row and word
    weights: Floats  # by word and score
    vocabulary: Sequence[Any]


def linear_units(model: LinearUnits, table: Encoded, offset: float = 0.0) -> Additive:
    """Of their net inputs, less an offset."""
    vectoriser, schema, weights = model._vectoriser, table.schema, model._weights[:, :-1].T
    # A blank takes its column's mean, and sets any indicator, which most rows did not.
    means = vectoriser.column_terms(blank_rows(schema, 1), weights)[0]
    has_indicator = vectoriser.indicators != NO_INPUT
    indicated = np.argsort(~schema.numeric, kind="stable")[has_indicator]
    known = 1 - blank_shares(model)[indicated]
    means[:, indicated] -= known * weights[vectoriser.indicators[has_indicator]].T
    baseline = model._weights[:, -1] - offset + means.sum(axis=1)
    return _of_terms(baseline, vectoriser.column_terms(table, weights) - means, schema, SCORE)


def regression(model: PenalisedRegression, table: Encoded, scale: str) -> Additive:
    sums = _of_terms(*model._column_terms(table), table.schema, scale)
    first, texts = model._vectoriser.n_inputs, []
    for words, vectors in zip(model._words, model._word_vectors(table), strict=True):
        column, count = table.schema.names.code(words.column), len(words.idf)
        weights = model._weights[:, first : first + count].T
        texts.append(_Text(column, vectors[:, :count], weights, words.tokeniser.vocabulary or ()))
        first += words.n_inputs
    return replace(sums, words=partial(_word_terms, texts)) if texts else sums


def _of_terms(baseline: Floats, by_score: Floats, schema: Schema, scale: str) -> Additive:
    """`by_score` has the terms by row, score and column."""

    def terms(direction: Floats) -> Floats:
        return schema.by_input(np.einsum("ik,ikj->ij", direction, by_score))

    return Additive(baseline, baseline + by_score.sum(axis=2), terms, scale)


def naive_bayes(model: NaiveBayesClassifier, table: Encoded) -> Additive:
    schema, by_category = table.schema, model._category_logs()
    require_possible(model._joint_log_probabilities(table))

    def logs(column: int) -> Any:
        """By row and class: log P(cell | class), less its largest."""
        slot = schema.slots[column]
        if schema.numeric[column]:
            found = model._log_densities(table, range(slot, slot + 1)).T
        else:
            found = by_category[slot][table.codes[slot]]
        return found - found.max(axis=1, keepdims=True)

    # A class that is ruled out is put further behind than all the other columns can make up.
    columns, prior = range(len(schema.names)), _log_prior(model.class_count_)
    floor = sum(np.nan_to_num(logs(x), neginf=0).min(axis=1, keepdims=True) for x in columns)

    def term(column: int) -> Any:
        return centred(np.maximum(logs(column), floor - _IMPOSSIBLE))

    def terms(direction: Floats) -> Floats:
        return schema.by_input(
            np.column_stack([(term(x) * direction).sum(axis=1) for x in columns])
        )

    return Additive(prior, prior + sum(map(term, columns)), terms, LOG_ODDS, softmax)


def text_naive_bayes(model: TextNaiveBayesClassifier, X: Any) -> Additive:
    counts, known, frame, _ = model._read(X)
    weights, if_known = centred(model._coefficients), centred(model._intercepts)
    if model._others:
        rest = naive_bayes(model._others, model._others._read_rows(frame))
    else:
        prior = _log_prior(model.class_count_)
        no_terms = np.empty((len(known), 0))
        rest = Additive(
            prior, np.tile(prior, (len(known), 1)), lambda _: no_terms, LOG_ODDS, softmax
        )
    scores = rest.scores + counts @ weights + known[:, None] * if_known
    if model._texts is None:  # Each word is a column, and has a term if it is absent too.
        if_absent = centred(model.feature_log_prob_.T - model._coefficients)
        return replace(
            rest,
            scores=scores,
            terms=lambda d: counts.toarray() * (d @ weights.T) + d @ if_absent.T,
        )
    places = locate_columns(model._texts, frame)
    by_text = [model._tokeniser.count([frame.iloc[:, place]])[1:] for place in places]
    filled = np.column_stack([is_known for _, is_known in by_text])
    shares = filled / np.maximum(filled.sum(axis=1, keepdims=True), 1)
    # The columns are read as one text, so a word's input is shared among them by its counts.
    per_count = counts.multiply(reduce(add, (own for own, _ in by_text)).power(-1.0))
    texts = [
        _Text(column, per_count.multiply(own), weights, model.vocabulary_)
        for column, (own, _) in enumerate(by_text)
    ]

    def terms(direction: Floats) -> Floats:
        of_words = np.column_stack([(x.inputs @ weights * direction).sum(axis=1) for x in texts])
        of_texts = of_words + shares * (direction @ if_known)[:, None]
        return np.hstack([of_texts, rest.terms(direction)])

    return replace(rest, scores=scores, terms=terms, words=partial(_word_terms, texts))


def _word_terms(texts: list[_Text], direction: Floats) -> pd.DataFrame:
    tables = []
    for column, inputs, weights, vocabulary in texts:
        rows, words = (cells := inputs.tocoo()).coords
        each = sum(weights[words, k] * direction[rows, k] for k in range(weights.shape[1]))
        named = {
            "row": rows,
            "column": column,
            "word": pd.array(list(vocabulary), "string").take(words),
        }
        tables.append(pd.DataFrame(named | {"term": cells.data * each}))
    return pd.concat(tables, ignore_index=True)


def _log_prior(class_count: Floats) -> Any:
    return centred(np.maximum(log_prior(class_count), -_IMPOSSIBLE))
