"""Naive Bayes probabilities beside those of CategoricalNB and GaussianNB."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import StandardScaler

from ...datasets.labels import row_name
from ...learning import NaiveBayesClassifier
from .columns import class_positions, plain_columns
from .results import Comparison

_ROWS_LISTED = 12


def check_naive_bayes(
    model: NaiveBayesClassifier, X: pd.DataFrame, y: pd.Series, seed: int
) -> Iterator[Comparison]:
    """scikit-learn takes no blanks and no mixtures, so it fits each column on its known rows."""
    columns, classes = plain_columns(model, X), class_positions(model, y)
    count = len(model.classes_)
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = np.tile(np.log(np.bincount(classes, minlength=count)), (len(X), 1))
        for _, column in columns.items():
            known = column.notna().to_numpy()
            if column.nunique() > 1:
                joint[known] += _log_likelihoods(model, column[known], classes[known], count)
    ours, reference = model.predict_proba(X), softmax(joint, axis=1)
    errors = np.nan_to_num(abs(ours - reference), nan=np.inf)
    # Every row is compared; the worst and the first few distinct ones are listed.
    listed = [errors.max(axis=1).argmax(), *np.flatnonzero(~columns.duplicated())[:_ROWS_LISTED]]
    for row in dict.fromkeys(listed):
        k = errors[row].argmax() if errors[row].max() > 1e-12 else ours[row].argmax()
        case = f"P({model.classes_[k]} | {row_name(X.index, row)})"
        yield Comparison(
            "naive Bayes probability", case, "scikit-learn", ours[row, k], reference[row, k]
        )


def _log_likelihoods(model: NaiveBayesClassifier, column: pd.Series, y: Any, count: int) -> Any:
    absent = np.bincount(y, minlength=count) == 0
    present = count - absent.sum()
    if column.dtype == "category":
        cells = column.cat.codes.to_numpy(int)[:, None]
        peer = CategoricalNB(alpha=model.alpha, fit_prior=False)
        uninformed = -np.log(column.nunique())
    else:
        # Its variance floor follows the widest column, and ours each column's own.
        cells = StandardScaler().fit_transform((column - column.iloc[0]).to_numpy()[:, None])
        peer = GaussianNB(var_smoothing=model.var_smoothing, priors=np.full(present, 1 / present))
        uninformed = norm.logpdf(cells, scale=np.sqrt(1 + model.var_smoothing))
    logs = np.zeros((len(cells), count)) + uninformed
    logs[:, ~absent] = peer.fit(cells, y).predict_joint_log_proba(cells) + np.log(present)
    return logs
