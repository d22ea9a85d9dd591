"""Naive Bayes probabilities beside those of scikit-learn's models, for tables and for text.

scikit-learn lacks the robust density, so that is worked out again from the manual with SciPy.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import snowballstemmer
from scipy.special import softmax
from scipy.stats import chi2_contingency, norm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from sklearn.preprocessing import StandardScaler

from ...datasets.labels import column_named, row_name
from ...learning import NaiveBayesClassifier
from ...learning._base.calendar import SIGNIFICANCE
from ...learning.naive_bayes.text import as_text_frame
from ...learning.naive_bayes.tokeniser import word_pattern
from .fitted_learner import PEER, FittedLearner
from .results import Comparison
from .robust_density import robust_logs

_ROWS_LISTED = 12


def _peer_of(case: FittedLearner) -> str:
    """Whose answer `_reference_joint` gives."""
    has_numbers = any(c.dtype != "category" and c.nunique() > 1 for _, c in case.columns.items())
    return "the formula in SciPy" if has_numbers and case.model.density == "robust" else PEER


def _reference_joint(case: FittedLearner) -> Any:
    """scikit-learn takes no blanks and no mixtures, so it fits each column on its known rows."""
    count, y = len(case.model.classes_), case.target
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = np.tile(np.log(np.bincount(y, minlength=count)), (len(y), 1))
        for position, (_, column) in enumerate(case.columns.items()):
            known, is_part = column.notna().to_numpy(), position >= case.model.n_features_in_
            if is_part and chi2_contingency(pd.crosstab(column, y), False).pvalue >= SIGNIFICANCE:
                continue
            if column.nunique() > 1:
                joint[known] += _log_likelihoods(case.model, column[known], y[known], count)
    return joint


def check_naive_bayes(case: FittedLearner) -> Iterator[Comparison]:
    model, X, columns, peer = case.model, case.X, case.columns, _peer_of(case)
    ours, reference = model.predict_proba(X), softmax(_reference_joint(case), axis=1)
    errors = np.nan_to_num(abs(ours - reference), nan=np.inf)
    # Every row is compared; the worst and the first few distinct ones are listed.
    listed = [errors.max(axis=1).argmax(), *np.flatnonzero(~columns.duplicated())[:_ROWS_LISTED]]
    for row in dict.fromkeys(listed):
        k = errors[row].argmax() if errors[row].max() > 1e-12 else ours[row].argmax()
        name = f"P({model.classes_[k]} | {row_name(X.index, row)})"
        yield Comparison("naive Bayes probability", name, peer, ours[row, k], reference[row, k])
    if peer != PEER:
        case = case.refitted(density="gaussian")
        reference = softmax(_reference_joint(case), axis=1)
        yield case.worst("naive Bayes refitted as Gaussian", case.model.predict_proba(X), reference)


def _log_likelihoods(model: NaiveBayesClassifier, column: pd.Series, y: Any, count: int) -> Any:
    absent = np.bincount(y, minlength=count) == 0
    present = count - absent.sum()
    if column.dtype == "category":
        cells = column.cat.codes.to_numpy(int)[:, None]
        peer = CategoricalNB(alpha=model.alpha, fit_prior=False)
        uninformed = -np.log(column.nunique())
    elif model.density == "robust":
        return robust_logs(column - column.iloc[0], y, count, model.var_smoothing)
    else:
        # Its variance floor follows the widest column, and ours follows each column.
        cells = StandardScaler().fit_transform((column - column.iloc[0]).to_numpy()[:, None])
        peer = GaussianNB(var_smoothing=model.var_smoothing, priors=np.full(present, 1 / present))
        uninformed = norm.logpdf(cells, scale=np.sqrt(1 + model.var_smoothing))
    logs = np.zeros((len(cells), count)) + uninformed
    logs[:, ~absent] = peer.fit(cells, y).predict_joint_log_proba(cells) + np.log(present)
    return logs


def check_text(case: FittedLearner) -> Iterator[Comparison]:
    model, known, counts = case.model, np.ones(len(case.y), bool), case.X
    if model._texts:
        frame = as_text_frame(case.X, model._texts.labels[0])
        assert frame is not None
        columns = (column_named(frame, name) for name in model._texts.labels)
        rows = zip(*(column.astype("string").fillna("") for column in columns), strict=True)
        texts = np.array([unicodedata.normalize("NFC", " ".join(x)).strip() for x in rows], object)
        analyzer, known = word_analyzer(model, word_pattern(" ".join(texts).lower())), texts != ""
        counts = CountVectorizer(analyzer=analyzer).fit_transform(texts[known])
    classes, y = range(len(model.classes_)), case.target
    kind = BernoulliNB if model.event_model == "bernoulli" else MultinomialNB
    peer = kind(alpha=model.alpha, fit_prior=False)
    peers = [PEER]
    if model._others:
        others = FittedLearner(model._others, case.X, case.y, case.seed)
        joint, peers = _reference_joint(others), [PEER, _peer_of(others)]
    else:
        joint = np.tile(np.log(np.bincount(y, minlength=len(classes))), (len(y), 1))
    joint[known] += peer.partial_fit(counts, y[known], classes).predict_joint_log_proba(counts)
    check, names = f"{model.event_model} probability", " and ".join(dict.fromkeys(peers))
    yield case.worst(check, model.predict_proba(case.X), softmax(joint, axis=1), peer=names)


def word_analyzer(model: Any, pattern: str) -> Any:
    if not isinstance(stop_words := model.stop_words, str | None):
        stop_words = [str(word).lower() for word in stop_words]
    words = CountVectorizer(stop_words=stop_words, token_pattern=pattern).build_analyzer()
    if not model.stemmer:
        return words
    stemmer = snowballstemmer.stemmer(model.stemmer)
    return lambda text: stemmer.stemWords(words(text))
