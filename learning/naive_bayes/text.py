"""Naive Bayes over words, with any other columns beside them. See `event_models.py`."""

import copy
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, sparray, spmatrix
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative, validate_data

from ...datasets._base.errors import InputError, require_between, require_choice
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.conventions import Conventions, States
from ...datasets.encoded import Encoded, locate_columns
from ...datasets.frames import converted, is_dask
from ...datasets.kinds import free_text_columns, is_numeric, positions_of
from ...datasets.labels import Codebook, column_names
from ...datasets.sample_design import unit_weight
from ...reasoning._base.dask_partitions import by_partition, first_rows, paired, reduced
from ...reasoning._jit.compiler import Flags, Floats
from .._base.array_checks import is_array
from .._base.checking import is_checking, unchecked
from .._base.estimators import Classifier, softmax
from .._base.inputs import RowLike, as_target, as_weights, one_row, row_count
from .._base.targets import ClassWeight, class_target, class_weighted
from ..drift.profile import Profile
from ..drift.result import warn_of_drift
from .classifier import NaiveBayesClassifier, contributions, is_empty, log_posteriors, log_prior
from .densities import DENSITIES
from .event_models import bernoulli, multinomial, words_by_class
from .partitions import WordCounts, class_weighted_lazily
from .tokeniser import Tokeniser

Texts: TypeAlias = ColumnLike | TableLike | sparray | spmatrix
"""Texts, a frame with text columns, or a matrix of counts."""

_BARE = "text"  # the column that a plain list of texts is taken to be


class _Documents(NamedTuple):
    counts: Any
    known: Flags
    frame: Any  # None for a matrix of counts
    vocabulary: tuple[str, ...] | None


class TextNaiveBayesClassifier(Classifier):
    """Naive Bayes for texts, a frame with text columns, or a matrix of counts, sparse or not.

    A frame's text columns are read as one text. Its other columns join in as they would in
    `NaiveBayesClassifier`. A word is two or more letters or digits with their marks, in lower case,
    or one Chinese or Japanese character. A blank text, and a word that training lacked, say
    nothing.

    Parameters
    ----------
    event_model : {"multinomial", "bernoulli"}, default="multinomial"
        Count each word, or note which are present and which absent.
    alpha : float, default=1.0
        Added to each word's count in each class. It must be above 0.
    stop_words : "english" or list of str, optional
        Words to ignore. "english" is scikit-learn's list.
    stemmer : str, optional
        The language of a Snowball stemmer, such as "english".
    text : list of column names, optional
        A frame's text columns. By default those that hold sentences, or else all that hold text.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    density : {"robust", "gaussian"}, default="robust"
        Of the numbers in a frame's other columns, as in `NaiveBayesClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_count_ : ndarray of shape (n_classes,)
        The training weight of each class.
    vocabulary_ : list
        The words, or the columns of a matrix of counts.
    feature_count_ : ndarray of shape (n_classes, n_words)
        How often each word is in each class.
    feature_log_prob_ : ndarray of shape (n_classes, n_words)
        log P(word | class).

    References
    ----------
    - McCallum and Nigam, A Comparison of Event Models for Naive Bayes Text Classification, 1998.

    Examples
    --------
    >>> from priorly.learning import TextNaiveBayesClassifier
    >>> model = TextNaiveBayesClassifier().fit(["win a prize", "see you at lunch"], ["spam", "ham"])
    >>> model.predict(["Prize inside!"]).tolist()
    ['spam']
    """

    _texts: Codebook | None  # the text columns; None for counts
    _others: NaiveBayesClassifier | None

    def __init__(
        self,
        event_model: str = "multinomial",
        *,
        alpha: float = 1.0,
        stop_words: str | Collection[str] | None = None,
        stemmer: str | None = None,
        text: Iterable[Hashable] | None = None,
        class_weight: ClassWeight = None,
        density: str = "robust",
    ) -> None:
        self.event_model = event_model
        self.alpha = alpha
        self.stop_words = stop_words
        self.stemmer = stemmer
        self.text = text
        self.class_weight = class_weight
        self.density = density

    def fit(self, X: Texts, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn from texts. With Dask's rows, each partition is counted where it is.

        Parameters
        ----------
        X : list of str, DataFrame or matrix of counts
            The training texts. Dask's rows must hold text, not counts.
        y : array-like of shape (n_rows,)
            Each row's class.
        sample_weight : array-like of shape (n_rows,), optional
            A count for each row. Fractions that total less than the rows of weight above zero are
            shares, and are scaled up to total those.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the texts hold no words, or a setting cannot be used.
        """
        require_choice("event_model", self.event_model, ("multinomial", "bernoulli"))
        require_between("alpha", self.alpha, 0)
        require_choice("density", self.density, DENSITIES)
        with self._all_or_nothing():
            self._is_bernoulli = self.event_model == "bernoulli"
            self._conventions = Conventions.of_training(X)
            self._tokeniser = Tokeniser.of(self.stop_words, self.stemmer)
            if is_dask(X):
                self._texts = self._text_columns(first_rows(X))
                work = partial(_count_part, copy.copy(self).set_params(class_weight=None))
                weights = class_weighted_lazily(y, sample_weight, self.class_weight)
                parts = paired(X, y, "y", sample_weight=weights)
                counted = reduced(work, parts, WordCounts.pooled)
            else:
                self._texts = self._text_columns(X := converted(X))
                counted = self._count(X, y, sample_weight)
            if counted is None or not counted.words.shape[1]:
                raise InputError("The texts hold no words of two or more letters or digits.")
            self.classes_, self._target = counted.classes, counted.target
            self.class_count_, self.feature_count_ = counted.rows, counted.words
            self._tokeniser = replace(self._tokeniser, vocabulary=counted.vocabulary)
            self._others, self._profile = counted.others, counted.profile
            estimate = bernoulli if self._is_bernoulli else multinomial
            alpha = self.alpha * unit_weight(counted.weighted_rows, counted.rows.sum())
            self.feature_log_prob_, self._coefficients, self._intercepts = estimate(counted, alpha)
        return self

    def _count(self, X: Any, y: Any, sample_weight: Any) -> WordCounts:
        counts, known, frame, vocabulary = self._read(X, fitting=True)
        target, others = class_target(as_target(X, y), Codebook([])), None
        target = target._replace(weights=as_weights(X, sample_weight, "sample_weight"))
        target = class_weighted(target, self.class_weight)
        weights = target.row_weights
        if frame is not None and self._texts and frame.shape[1] > len(self._texts):
            rest = frame.drop(columns=list(self._texts.labels))
            others = NaiveBayesClassifier(density=self.density)
            with unchecked():
                others.fit(rest, as_target(X, y).set_axis(rest.index), target.weights)
        return WordCounts(
            classes=target.classes,
            target=target.name,
            vocabulary=vocabulary,
            words=words_by_class(counts, target),
            rows=np.bincount(target.values, weights).astype(np.float64),
            texts=np.bincount(target.values, known * weights).astype(np.float64),
            others=others,
            weighted_rows=int(np.count_nonzero(weights)),
            profile=Profile.with_texts(frame, self._texts)
            if self._texts and is_checking.get()
            else None,
        )

    def _as_profiled(self, X: Any) -> Encoded:
        assert self._profile
        assert self._texts
        return self._profile.read_texts(self._text_frame(X, self._texts))

    def _text_frame(self, X: Any, texts: Codebook) -> pd.DataFrame:
        if (frame := as_text_frame(X, texts.labels[0])) is None:
            raise InputError("The model was fitted on text. Give it texts, or a frame of them.")
        return frame

    def _text_columns(self, X: Any) -> Codebook | None:
        if (frame := as_text_frame(X, _BARE)) is None:
            return None
        if self.text is not None and frame is X:
            names = [frame.columns[position] for position in sorted(positions_of(frame, self.text))]
        else:
            column_names(frame)
            worded = [
                name
                for name, column in frame.items()
                if column.dtype.kind == "O" and not is_numeric(column)
            ]
            names = (len(worded) > 1 and free_text_columns(frame)) or worded
        return Codebook(names, "column", "the table") if names else None

    def _read(self, X: Any, fitting: bool = False) -> _Documents:
        X, tokeniser = converted(X), self._tokeniser
        if self._texts is None:
            counts, frame = self._read_counts(X, fitting), None
            known = np.ones(counts.shape[0], bool)
        else:
            frame = self._text_frame(X, self._texts)
            columns = [frame.iloc[:, place] for place in locate_columns(self._texts, frame)]
            tokeniser, counts, known = self._tokeniser.count(columns)
            if self._profile and not fitting and is_checking.get():
                warn_of_drift(self._profile, self._as_profiled(frame))
        counts = (counts > 0).astype(np.float64) if self._is_bernoulli else counts
        return _Documents(counts, known, frame, tokeniser.vocabulary)

    def _read_counts(self, X: Any, fitting: bool) -> Any:
        if not fitting and isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            places = locate_columns(Codebook(self.feature_names_in_, "column"), X)
            X = X.iloc[:, places].set_axis(self.feature_names_in_, axis=1)
        counts = validate_data(self, X, reset=fitting, accept_sparse="csr", dtype=np.float64)
        check_non_negative(counts, f"{type(self).__name__} (word counts)")
        return csr_array(counts)

    def predict_joint_log_proba(self, X: Texts) -> Floats:
        """log P(row, class), but for a term that is the same in each class.

        Parameters
        ----------
        X : list of str, DataFrame or matrix of counts
            In the form that training had.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        self._require_fitted()
        counts, known, frame, _ = self._read(X)
        others = self._others
        rest = others.predict_joint_log_proba(frame) if others else log_prior(self.class_count_)
        joint: Floats = counts @ self._coefficients + known[:, None] * self._intercepts + rest
        return joint

    @by_partition
    def predict_log_proba(self, X: Texts) -> Floats:
        """log P(class | row).

        Parameters
        ----------
        X : list of str, DataFrame or matrix of counts
            In the form that training had.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return log_posteriors(self.predict_joint_log_proba(X))

    @by_partition
    def predict_proba(self, X: Texts) -> Floats:
        """Predict each row's probability of each class.

        Parameters
        ----------
        X : list of str, DataFrame or matrix of counts
            In the form that training had.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return softmax(self.predict_joint_log_proba(X))

    @by_partition
    def predict(self, X: Texts) -> NDArray[Any]:
        """Predict each row's class.

        Parameters
        ----------
        X : list of str, DataFrame or matrix of counts
            In the form that training had.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`. A tie goes to the earlier.
        """
        choices: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_.take(choices)

    @property
    def all_states(self) -> States:
        """What `read_table` needs as `states`, to read a file as the training table was read."""
        self._require_fitted()
        if self._texts is None:
            return States(dict.fromkeys(self.vocabulary_, "numbers"), self._conventions)
        others = self._others.all_states if self._others else {}
        return States({name: [] for name in self._texts.labels} | others, self._conventions)

    @property
    def vocabulary_(self) -> list[Hashable]:
        """What each column of `feature_count_` counts."""
        self._require_fitted()
        names = getattr(self, "feature_names_in_", range(len(self._coefficients)))
        return list(self._tokeniser.vocabulary or names)

    def explain(self, row: str | RowLike | sparray | spmatrix) -> pd.DataFrame:
        """What each word of one text or row adds to each class's log probability.

        Parameters
        ----------
        row : str, dict, Series or table of one row
            The text or row to explain.

        Returns
        -------
        DataFrame
            Terms that add up to each class's joint log probability, the most telling first.
            `support` is how far each favours the winning class over the runner-up.

        Raises
        ------
        InputError
            If there is more than one row.
        """
        self._require_fitted()
        row = converted(row)
        is_texts = self._texts and not isinstance(row, Mapping | pd.Series)
        row = [row] if isinstance(row, str) else row if is_texts or issparse(row) else one_row(row)
        if row_count(row) != 1:
            raise InputError(f"Give one row, not {row_count(row):,}.")
        counts, known, frame, _ = self._read(row)
        vocabulary = self.vocabulary_
        present = self.feature_log_prob_.T[counts.indices] * counts.data[:, None]
        terms = dict(zip((vocabulary[word] for word in counts.indices), present, strict=True))
        if self._is_bernoulli and known[0]:
            if_absent = present - self._coefficients[counts.indices]
            terms["(absent words)"] = self._intercepts - if_absent.sum(axis=0)
        if self._others:
            terms |= {f"({name})": term for name, term in self._others._terms_of(frame).items()}
        return contributions(log_prior(self.class_count_), terms, self.classes_)

    def _is_sound(self) -> bool:
        words, classes, others = len(self.vocabulary_), len(self.classes_), self._others
        return (
            is_array(self._coefficients, np.float64, words, classes)
            and self.feature_count_.shape == self.feature_log_prob_.shape == (classes, words)
            and len(self.class_count_) == len(self._intercepts) == classes
            and self._tokeniser.is_sound()
            and (self._texts is None) == (self._tokeniser.vocabulary is None)
            and (len(self._texts) > 0 if self._texts is not None else self.n_features_in_ == words)
            and (
                others is None
                or (isinstance(others, NaiveBayesClassifier) and len(others.classes_) == classes)
            )
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # on blobs of real numbers, which are not counts
        return tags


def _count_part(model: TextNaiveBayesClassifier, part: tuple[Any, ...]) -> WordCounts | None:
    if model._texts is None:
        raise InputError("With Dask's rows, give columns of text rather than of counts.")
    return None if is_empty(part) else model._count(*part)


def as_text_frame(X: Any, name: Hashable) -> pd.DataFrame | None:
    """A frame as it is, and texts as a frame of one column. None for a matrix."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, str):
        raise InputError("Give a list of texts, not one bare text.")
    if not isinstance(X, list | tuple | np.ndarray | pd.Series | pd.api.extensions.ExtensionArray):
        return None
    dtype = object if isinstance(X, list | tuple) else None
    cells = X if isinstance(X, pd.Series) else np.asarray(X, dtype)
    if cells.dtype.kind not in "OU" and not (isinstance(X, pd.Series) and X.isna().all()):
        return None
    if cells.ndim != 1 and (
        cells.shape[1:] != (1,) or not any(isinstance(x, str) for x in np.ravel(cells))
    ):
        return None
    return pd.Series(cells if cells.ndim == 1 else np.ravel(cells)).to_frame(name)
