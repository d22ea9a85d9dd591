"""Models with a term for each column, whose Shapley values are those terms less their baselines.

A linear model's column is measured from its mean in training. In naive Bayes a column that is not
observed adds nothing, so the baseline is the prior.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...datasets.encoded import Encoded, locate_columns
from ...reasoning._jit.compiler import Floats
from .._base.estimators import softmax
from ..naive_bayes.classifier import NaiveBayesClassifier, log_prior, require_possible
from ..naive_bayes.text import TextNaiveBayesClassifier
from ..vectors.vectors import NO_INPUT
from .additive import LOG_ODDS, Additive
from .background import blank_rows, blank_shares

_IMPOSSIBLE = 1000.0  # log-odds so far behind give a probability of exactly 0


def linear(model: Any, table: Encoded, weights: Floats, bias: Floats, scale: str) -> Additive:
    """Of a model on its vectoriser's inputs. `weights` is by input and score."""
    vectoriser, schema = model._vectoriser, table.schema
    vectors, usual = vectoriser(table), vectoriser(blank_rows(schema, 1))  # Blanks take the means.
    numeric, categorical = np.flatnonzero(schema.numeric), np.flatnonzero(~schema.numeric)
    has_indicator = vectoriser.indicators != NO_INPUT
    indicated, indicators = (
        np.r_[numeric, categorical][has_indicator],
        vectoriser.indicators[has_indicator],
    )
    shares = blank_shares(model)[indicated]
    means = np.array([usual.means[a:b] @ weights[a:b] for a, b in usual.spans.tolist()])

    def terms(direction: Floats) -> Floats:
        found = np.zeros((len(table), len(schema.names)))
        found[:, numeric] = (vectors.numbers - usual.numbers) * (
            direction @ weights[: len(numeric)].T
        )
        for slot, column in enumerate(categorical):
            inputs = vectors.indices[:, slot]
            steps = weights[np.maximum(inputs, 0)] - means[slot] if len(weights) else 0.0
            found[:, column] = (inputs >= 0) * (steps * direction).sum(axis=1)
        is_blank = vectors.indices[:, len(categorical) :] != NO_INPUT
        found[:, indicated] += (is_blank - shares) * (direction @ weights[indicators].T)
        return schema.by_input(found)

    baseline = bias + usual.dot(weights)[0] + (shares - 1) @ weights[indicators]
    return Additive(baseline, vectors.dot(weights) + bias, terms, scale)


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

    def term(column: int) -> Floats:
        return _centred(np.maximum(logs(column), floor - _IMPOSSIBLE))

    def terms(direction: Floats) -> Floats:
        return schema.by_input(
            np.column_stack([(term(x) * direction).sum(axis=1) for x in columns])
        )

    return Additive(prior, prior + sum(map(term, columns)), terms, LOG_ODDS, softmax)


def text_naive_bayes(model: TextNaiveBayesClassifier, X: Any) -> Additive:
    counts, known, frame, _ = model._read(X)
    weights, if_known = _centred(model._coefficients), _centred(model._intercepts)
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
        if_absent = _centred(model.feature_log_prob_.T - model._coefficients)
        return replace(
            rest,
            scores=scores,
            terms=lambda d: counts.toarray() * (d @ weights.T) + d @ if_absent.T,
        )
    texts = [frame.iloc[:, place] for place in locate_columns(model._texts, frame)]
    by_text = [model._tokeniser.count([text])[1:] for text in texts]
    filled = np.column_stack([is_known for _, is_known in by_text])
    shares = filled / np.maximum(filled.sum(axis=1, keepdims=True), 1)
    words = word_terms(counts, [x for x, _ in by_text], weights, model.vocabulary_)

    def terms(direction: Floats) -> Floats:
        of_texts = sum_of_words(words(direction), filled.shape)
        return np.hstack(
            [of_texts + shares * (direction @ if_known)[:, None], rest.terms(direction)]
        )

    return replace(rest, scores=scores, terms=terms, words=words)


def word_terms(
    inputs: Any, counts: Sequence[Any], weights: Floats, vocabulary: Sequence[Any]
) -> Callable[[Floats], pd.DataFrame]:
    """Text columns are read as one. So each word's input is shared among them by their `counts`."""
    by_count = csr_array(inputs.multiply(sum(counts[1:], counts[0]).power(-1.0)))
    parts = [by_count.multiply(part).tocoo() for part in counts]
    rows, words, amounts = map(
        np.concatenate, zip(*((x.row, x.col, x.data) for x in parts), strict=True)
    )
    named = {
        "row": rows,
        "column": np.arange(len(parts)).repeat([part.nnz for part in parts]),
        "word": pd.Index(vocabulary).take(words),
    }

    def terms(direction: Floats) -> pd.DataFrame:
        each = sum(weights[words, k] * direction[rows, k] for k in range(weights.shape[1]))
        return pd.DataFrame(named | {"term": amounts * each})

    return terms


def sum_of_words(words: pd.DataFrame, shape: tuple[int, ...]) -> Floats:
    """By row and column."""
    sums = np.zeros(shape)
    np.add.at(sums, (words["row"].to_numpy(), words["column"].to_numpy()), words["term"].to_numpy())
    return sums


def _log_prior(class_count: Floats) -> Floats:
    return _centred(np.maximum(log_prior(class_count), -_IMPOSSIBLE))


def _centred(logs: Floats) -> Any:
    """Only differences between the classes count."""
    return logs - logs.mean(axis=-1, keepdims=True)
