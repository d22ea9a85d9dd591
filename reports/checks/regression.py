"""Logistic and linear regression beside scikit-learn's."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array, hstack
from sklearn.base import is_regressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

from ...datasets.labels import column_named
from ...learning.naive_bayes.text import as_text_frame
from ...learning.naive_bayes.tokeniser import word_pattern
from .columns import scaled
from .fitted_learner import FittedLearner, answers, size_of
from .naive_bayes import word_analyzer
from .results import Comparison

_ROWS, _ROWS_WITH_L1 = 2000, 300
_DAY = 86_400


def check_regression(case: FittedLearner) -> Iterator[Comparison]:
    model, regression = case.model, is_regressor(case.model)
    if not regression and len(model.classes_) < 2:
        return
    if model._words:
        case = replace(case, X=as_text_frame(case.X, model._words[0].column))
    name, inputs = "linear" if regression else "logistic", _inputs(case, in_own_units=True)
    ours = model.predict(case.X) if regression else model.decision_function(case.X)
    if inputs.shape[1] != model.coef_.shape[-1]:  # These are not the training rows.
        yield Comparison(
            f"{name} inputs", "number", "pandas", model.coef_.shape[-1], inputs.shape[1]
        )
        return
    unit = size_of(abs(inputs) @ abs(model.coef_.T) + abs(model.intercept_))
    sums = inputs @ model.coef_.T + model.intercept_
    yield case.worst(f"{name} coefficients", ours, sums, peer="NumPy", unit=unit)

    if len(case.y) > (most := _ROWS_WITH_L1 if model.l1_ratio else _ROWS):
        case = case.refitted(case.with_every_class(case.sample(most)))
    model, inputs, y = case.model, _inputs(case, in_own_units=False), case.target
    if not model.converged_ or not inputs.shape[1]:
        return
    origin, unit = (y.mean(), y.std() or 1.0) if regression else (0, 1)
    peer = _peer(model, len(y), case.seed).fit(inputs, (y - origin) / unit if regression else y)
    reference = answers(peer, inputs) * unit + origin
    worst = case.worst(f"{name} fit", answers(model, case.X), reference, unit=unit)
    yield worst._replace(kind="iterative", tolerance=0.01)


def _peer(model: Any, rows: int, seed: int) -> Any:
    if not is_regressor(model):
        peer = LogisticRegression(C=model.C_, l1_ratio=model.l1_ratio, tol=1e-8, max_iter=5000)
        return peer.set_params(solver="saga" if model.l1_ratio else "newton-cg", random_state=seed)
    if model.l1_ratio and model.alpha_:
        return ElasticNet(model.alpha_ / rows, l1_ratio=model.l1_ratio, tol=1e-8, max_iter=50_000)
    return Ridge(model.alpha_, solver="lsqr", tol=1e-10, max_iter=10_000)


def _inputs(case: FittedLearner, in_own_units: bool) -> Any:
    """The matrix that the manual describes, column by column."""
    model, blocks = case.model, [csr_array((len(case.y), 0))]
    texts = [words.column for words in model._words]
    for (name, column), unit in zip(case.columns.items(), model.schema_.units, strict=True):
        is_blank = column.isna().to_numpy()
        if name in texts:
            block, is_blank = _tf_idf(model, column_named(case.X, name))
        elif column.dtype == "category":
            width = len(column.cat.categories)  # A blank's code of -1 takes the last, empty row.
            block = eye_array(width + 1, width, format="csr")[column.cat.codes.to_numpy()]
        elif in_own_units:
            start = column.min() // _DAY * _DAY if unit == "dates" else 0
            cells = (column - start) / (1 if unit == "numbers" else _DAY)
            block = cells.fillna(cells.mean()).fillna(0).to_numpy()[:, None]
        else:
            cells = scaled(column, model.scale, filled=True)
            block = (cells - cells.mean())[:, None]
        blocks.append(csr_array(block))
        if is_blank.any() and (name in texts or not is_blank.all()):
            blocks.append(csr_array(1.0 * is_blank[:, None]))
    return hstack(blocks, "csr")


def _tf_idf(model: Any, column: pd.Series) -> tuple[Any, Any]:
    texts = [unicodedata.normalize("NFC", x).strip() for x in column.astype("string").fillna("")]
    analyzer = word_analyzer(model, word_pattern(" ".join(texts).lower()))
    is_blank = np.array([not text for text in texts])
    if not any(map(analyzer, texts)):
        return np.empty((len(texts), 0)), is_blank
    return TfidfVectorizer(analyzer=analyzer, sublinear_tf=True).fit_transform(texts), is_blank
