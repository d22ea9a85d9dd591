"""The base classes of every learner: labels at the edge, arrays inside."""

import copy
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial, reduce
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ...datasets._base.errors import InputError, collected_warnings, require_choice
from ...datasets._base.types import ColumnLike, TableLike
from ...datasets.calendar_parts import encode_parts, learn_parts
from ...datasets.conventions import States
from ...datasets.encoded import Encoded, encode_array, encode_table, learn_table
from ...datasets.frames import converted, is_dask
from ...datasets.labels import Codebook
from ...datasets.schema import Part, Schema
from ...reasoning._base.dask_partitions import by_partition, reduced
from ...reasoning._base.seeds import Seed
from ...reasoning._jit.compiler import Floats
from ..drift.findings import allowing_for_weights
from ..drift.profile import Profile
from ..drift.result import DriftCheck, warn_of_drift
from ..drift.tally import Tally
from .calendar import possible_parts, telling_parts
from .checking import is_checking, unchecked
from .groups import as_groups
from .inputs import as_frame, as_target, as_weights
from .targets import ClassWeight, Target, class_codes, class_target, class_weighted, number_target


class Learner(BaseEstimator):  # type: ignore[misc]
    """Any of priorly's classifiers and regressors. All follow scikit-learn's protocol."""

    _target: Hashable  # its name; set by fitting
    class_weight: ClassWeight = None  # a parameter of the classifiers in which it has a meaning
    _profile: Profile | None = None  # of the training columns

    def check(self, X: TableLike | ColumnLike) -> DriftCheck:
        """Compare new rows with those of training, and name each column that has moved.

        A column has moved if it has values far out of range, new or more blanks, unseen labels, or
        a clearly shifted distribution. Later dates are expected. `predict` warns of the same.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows or texts, as `predict` takes them. Dask's rows are counted where they are.

        Returns
        -------
        DriftCheck
            The columns that have `moved`, and the `findings` with their counts.

        Raises
        ------
        InputError
            If the model kept no profile: it is from an earlier release, or of word counts.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import KNNRegressor
        >>> X = pd.DataFrame({"built": range(1950, 2010)})
        >>> model = KNNRegressor().fit(X, X["built"] * 100)
        >>> model.check(pd.DataFrame({"built": [1984, 2011, 0]}))
        In 3 rows, 1 column has moved since training.
        'built': 1 row far below training's range of 1950 to 2009, down to 0.
        """
        self._require_fitted()
        if self._profile is None:
            raise InputError(
                "This model kept no profile of its training columns, as it is from an earlier "
                "release or was fitted on a matrix of word counts. Fit it again, on a table."
            )
        if is_dask(rows := X):
            parts: Any = rows
            tally = reduced(self._tally, parts.to_delayed(), partial(reduce, Tally.plus))
        else:
            tally = self._tally(rows)
        return DriftCheck._of(self._profile, tally)

    def _tally(self, X: Any) -> Tally:
        assert self._profile
        with collected_warnings(), unchecked():
            return Tally.of(self._profile, self._as_profiled(converted(X)))

    def _as_profiled(self, X: Any) -> Encoded:
        """New rows under the profile's schema."""
        raise NotImplementedError

    @by_partition
    def contributions(
        self,
        X: TableLike | ColumnLike,
        *,
        label: Hashable = None,
        raw: bool = False,
        n_samples: int | None = None,
        random_state: Seed = 0,
    ) -> pd.DataFrame:
        """What each column adds to each row's answer: its Shapley value.

        They are exact for trees and their ensembles, linear models and naive Bayes, and are
        otherwise estimated. Either way a row adds up, and does not depend on the other rows.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows or texts, as `predict` takes them.
        label : class label, optional
            The class whose probability is explained. By default the positive class of a decision
            rule, the second of two classes, or with more, the class that each row is predicted.
        raw : bool, default=False
            Add up to the model's own score, such as its log-odds, before any calibration.
        n_samples : int, optional
            For an estimate, how many orders of the columns are tried. By default 32 to 256, so
            that a row costs about 2,000 predictions.
        random_state : int, Generator or None, default=0
            For those orders.

        Returns
        -------
        DataFrame
            With the rows' index, a column for each input column, and last the `baseline`, in
            brackets if that name is taken. A row adds up to its prediction or probability, or in a
            classifier that has none, to its decision value. ``columns.name`` says which, and so do
            ``attrs["label"]``, ``attrs["scale"]`` and ``attrs["exact"]``.

        Raises
        ------
        InputError
            If `label` is not a class.
        TooLarge
            If the work would pass the time limit.

        References
        ----------
        Lundberg and Lee, A Unified Approach to Interpreting Model Predictions, 2017.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import TreeRegressor
        >>> X = pd.DataFrame({"rooms": [2, 2, 4, 4], "garden": ["no", "yes", "no", "yes"]})
        >>> model = TreeRegressor().fit(X, pd.Series([100, 120, 200, 260], name="price"))
        >>> model.contributions(X[2:])
        predicted price  rooms  garden  baseline
        2                 55.0   -25.0     170.0
        3                 65.0    25.0     170.0
        """
        from ..attribution.contributions import contributions  # It imports every learner.

        self._require_fitted()
        return contributions(self, X, label, raw, n_samples, random_state)

    @by_partition
    def reasons(
        self, X: TableLike | ColumnLike, n: int = 3, *, label: Hashable = None
    ) -> pd.DataFrame:
        """Each row's main reasons, in words: the largest of its `contributions` that support it.

        A row that is predicted the explained class gets what raised its probability, and any other
        row what lowered it. For a quantity, they are the largest either way.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows or texts, as `predict` takes them.
        n : int, default=3
            The most reasons for a row.
        label : class label, optional
            Give what raised this class's probability, whatever the row is predicted.

        Returns
        -------
        DataFrame
            With the rows' index, `n` columns of text. They are blank where a row has no more.

        Raises
        ------
        InputError
            If `n` is under 1, or `label` is not a class.
        TooLarge
            If the work would pass the time limit.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import TreeRegressor
        >>> X = pd.DataFrame({"rooms": [2, 2, 4, 4], "garden": ["no", "yes", "no", "yes"]})
        >>> model = TreeRegressor().fit(X, [100, 120, 200, 260])
        >>> model.reasons(X, 2).loc[2].tolist()
        ['rooms = 4 (+55)', 'garden = no (-25)']
        """
        from ..attribution.reasons import reasons

        self._require_fitted()
        return reasons(self, X, n, label)

    def _restore(self) -> None:
        """Sets the attributes that a file leaves out, since they follow from the others."""

    def _is_sound(self) -> bool:
        """Whether what was learned fits together, so that kernels may trust a loaded file."""
        raise NotImplementedError

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """An error or Ctrl-C leaves the model as it was."""
        before = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_target")


class TableLearner(Learner):
    """A learner of raw tables. Its subclasses, and an ensemble's members, see them encoded."""

    categorical: Iterable[Hashable] | None
    schema_: Schema
    classes_: NDArray[Any]

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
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
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: TableLike) -> NDArray[Any]:
        raise NotImplementedError

    @property
    def all_states(self) -> States:
        """For each column that the model reads: its categories, "numbers", "dates" or "durations".

        `read_table(path, states=model.all_states)` reads a file as the training table was read.
        """
        self._require_fitted()
        return self.schema_.all_states

    def _learn(self, table: Encoded, target: Target) -> None:
        """Sets what is learned. It replaces attributes, and never changes their values in place."""
        raise NotImplementedError

    def _read_target(self, y: pd.Series, known: Iterable[Any]) -> Target:
        raise NotImplementedError

    def _fit(
        self,
        X: Any,
        y: Any,
        weights: Any = None,
        weights_name: str = "sample_weight",
        groups: Any = None,
    ) -> Self:
        table, target = self._read_training(X := converted(X), y)
        target = target._replace(
            weights=as_weights(X, weights, weights_name), groups=as_groups(X, groups)
        )
        with self._all_or_nothing():
            self._fit_encoded(table, target)
            if is_checking.get() and not isinstance(X, Encoded):  # A fold needs none.
                self._profile = self._new_profile(X, table)
                if target.weights is not None:
                    rows = self._as_profiled(X) if self._profile.texts else table
                    self._profile = allowing_for_weights(self._profile, rows, target.weights)
        return self

    def _new_profile(self, X: Any, table: Encoded) -> Profile:
        return Profile.of(table)

    def _fit_encoded(self, table: Encoded, target: Target) -> Self:
        self._set_labels(table.schema, target)
        self._learn(table, class_weighted(target, self.class_weight))
        return self

    def _partial_fit(
        self, X: Any, y: Any, classes: Iterable[Any] | None = None, weights: Any = None
    ) -> Self:
        if isinstance(self.class_weight, str):
            raise InputError("partial_fit cannot balance classes. Give class_weight as a dict.")
        resume = self.__sklearn_is_fitted__()
        named = [] if classes is None else pd.Series(list(classes)).tolist()
        table, target = self._read_training(X := converted(X), y, resume, named, is_stream=True)
        target = target._replace(weights=as_weights(X, weights, "sample_weight"))
        with self._all_or_nothing():
            earlier = copy.copy(self) if resume else None
            self._set_labels(table.schema, target)
            self._learn_more(table, class_weighted(target, self.class_weight), earlier)
            self._profile = Profile.of(table)
            if earlier:
                self._profile = Profile.pooled([earlier._profile, self._profile], table.schema)
        return self

    def _learn_more(self, table: Encoded, target: Target, earlier: Self | None) -> None:
        raise NotImplementedError

    def _read_training(
        self,
        X: Any,
        y: Any,
        resume: bool = False,
        classes: Iterable[Any] = (),
        is_stream: bool = False,
    ) -> tuple[Encoded, Target]:
        table, target = self._read_inputs(X, y, resume, classes)
        if table.schema.parts or not table.schema.dates:
            return table, target
        earlier = self.schema_ if resume else None
        parts = self._calendar_parts(table, None if is_stream else target, earlier)
        return learn_parts(table, parts, earlier), target

    def _calendar_parts(
        self, table: Encoded, target: Target | None, earlier: Schema | None
    ) -> Iterable[Part]:
        """Those to learn from. A stream's first rows are too few to test on, and have no target."""
        if earlier:
            return earlier.parts
        return possible_parts(table) if target is None else telling_parts(table, target)

    def _read_inputs(
        self, X: Any, y: Any, resume: bool, classes: Iterable[Any]
    ) -> tuple[Encoded, Target]:
        kind: type = type(self)
        X = converted(X)
        for name in _boolean_parameters(kind):
            require_choice(name, getattr(self, name), (False, True))
        if isinstance(X, Encoded):
            return X, self._read_target(as_target(X, y), classes)
        is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size
        if is_matrix and not resume and self.categorical is None:
            names = Codebook(range(X.shape[1]), "column", "the table")
            if table := encode_array(Schema.of_numbers(names), X):
                return table, self._read_target(as_target(X, y), classes)
        frame = self._aligned(X) if resume else as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"Learning needs at least one row and one column, not {frame.shape}.")
        known = self.classes_.tolist() if resume and hasattr(self, "classes_") else []
        target = self._read_target(
            as_target(X if hasattr(X, "shape") else frame, y), [*known, *classes]
        )
        schema = self.schema_ if resume else Schema.unfitted(frame)
        return learn_table(schema, frame, self.categorical), target

    def _set_labels(self, schema: Schema, target: Target) -> None:
        self.schema_, self._target, self._profile = schema, target.name, None
        if target.classes is not None:
            self.classes_ = target.classes
        self._restore()

    def _restore(self) -> None:
        names = self.schema_.inputs.names.labels
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)

    def _read_rows(self, X: Any) -> Encoded:
        self._require_fitted()
        if isinstance(X, Encoded) and X.schema is self.schema_:
            return X
        if isinstance(X, Encoded) and X.schema.categories == self.schema_.inputs.categories:
            return encode_parts(X, self.schema_)
        X = converted(X)
        if hasattr(self, "feature_names_in_") or (table := encode_array(self.schema_, X)) is None:
            table = encode_parts(encode_table(self.schema_, self._aligned(X)), self.schema_)
        if self._profile and is_checking.get():
            warn_of_drift(self._profile, table)
        return table

    def _as_profiled(self, X: Any) -> Encoded:
        return self._read_rows(X)

    def _aligned(self, X: Any) -> pd.DataFrame:
        """Columns match by name. An array has none, so its columns are taken in training order."""
        frame: pd.DataFrame = as_frame(X)
        names = self.schema_.inputs.names
        fitted_on_array = names.labels == tuple(range(len(names)))
        if fitted_on_array and frame is not X and frame.shape[1] == len(names):
            return frame
        if frame is not X or (fitted_on_array and not names.locate(frame.columns)):
            validate_data(self, X, reset=False, skip_check_array=True)
            frame = frame.set_axis(names.index(), axis=1)
        return frame

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class GroupedLearner(TableLearner):
    """A learner that holds rows out to choose its own settings."""

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
    ) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows, with their text, dates and blanks as they are.
        y : array-like of shape (n_rows,)
            Each row's target, paired by position. None may be blank.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight, of 0 or more. To a regression it is a count. To boosting only the
            ratios matter, but in a table of counts.
        groups : array-like of shape (n_rows,), optional
            A label for each row, such as its subject. A group's rows are held out together, so the
            rounds or the penalty suit new groups. By default boosting keeps copied rows together.

        Returns
        -------
        self
            The fitted learner.

        Raises
        ------
        InputError
            If the rows, the target or a setting cannot be used. The learner stays as it was.
        TooLarge
            If the fit would need more memory than is free.
        """
        return self._fit(X, y, sample_weight, groups=groups)


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    classes_: NDArray[Any]

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """The accuracy on some rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.
        y : array-like of shape (n_rows,)
            The true targets, read as `fit` reads them. A class that is new counts as wrong.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight, of 0 or more.

        Returns
        -------
        float
            The weighted share of rows that are predicted rightly.
        """
        self._require_fitted()
        X, classes = converted(X), Codebook(self.classes_)
        actual = class_codes(as_target(X, y), classes)
        is_right = classes.encode(pd.Series(self.predict(X))) == actual
        return float(np.average(is_right, weights=as_weights(X, sample_weight, "sample_weight")))


class TableClassifier(Classifier, TableLearner):
    def _scores(self, table: Encoded) -> Floats:
        """By row and class. The largest wins."""
        raise NotImplementedError

    def _class_codes(self, table: Encoded) -> Any:
        scores = self._scores(table)
        if scores.shape[1] == 2:  # NumPy is slow along a short last axis
            return (scores[:, 1] > scores[:, 0]).view(np.int8)
        return scores.argmax(axis=1)

    @by_partition
    def predict(self, X: TableLike) -> NDArray[Any]:
        """Predict each row's class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`. A tie goes to the earlier. Dask's rows give a lazy Series.
        """
        codes: NDArray[np.integer] = self._class_codes(self._read_rows(X))
        return self.classes_.take(codes)

    def _read_target(self, y: pd.Series, known: Iterable[Any]) -> Target:
        return class_target(y, Codebook(dict.fromkeys(known)))


class ProbabilityClassifier(TableClassifier):
    """A classifier whose scores are probabilities."""

    @by_partition
    def predict_proba(self, X: TableLike) -> Floats:
        """Predict each row's probability of each class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. Dask's rows give a lazy DataFrame.
        """
        return self._scores(self._read_rows(X))


class TableRegressor(RegressorMixin, TableLearner):  # type: ignore[misc]
    def _predictions(self, table: Encoded) -> Floats:
        raise NotImplementedError

    @by_partition
    def predict(self, X: TableLike) -> Floats:
        """Predict each row's number.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,)
            In the target's units. Dask's rows give a lazy Series.
        """
        return self._predictions(self._read_rows(X))

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """The coefficient of determination, R², on some rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.
        y : array-like of shape (n_rows,)
            The true targets, read as `fit` reads them.
        sample_weight : array-like of shape (n_rows,), optional
            Each row's weight, of 0 or more.

        Returns
        -------
        float
            1 if every prediction is exact, and 0 if they are no better than the mean.
        """
        actual = number_target(as_target(X := converted(X), y)).values
        return float(super().score(X, actual, as_weights(X, sample_weight, "sample_weight")))

    def _read_target(self, y: pd.Series, known: Iterable[Any]) -> Target:
        return number_target(y)


@cache
def _boolean_parameters(kind: type) -> list[str]:
    """The arguments that are on or off, where any text would otherwise mean on."""
    return [name for name, x in signature(kind).parameters.items() if x.annotation is bool]


def decision_values(scores: Floats) -> Floats:
    """As scikit-learn gives them: for two classes, one number that is positive for the second."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def softmax(logs: Floats) -> Floats:
    """Of each row. It is several times as fast as SciPy's on few classes."""
    by_class = np.ascontiguousarray(logs.T)  # NumPy is slow along a short last axis
    probabilities: Floats = np.exp(by_class - by_class.max(axis=0))
    probabilities /= probabilities.sum(axis=0)
    return probabilities.T
