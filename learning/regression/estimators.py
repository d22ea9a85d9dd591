"""Logistic regression and linear regression. `newton.py` fits them."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...datasets._base.errors import require_between, require_number
from ...datasets._base.types import Label, TableLike
from ...datasets.encoded import Encoded
from ...datasets.labels import Codebook
from ...reasoning._jit.compiler import Floats
from .._base.estimators import ProbabilityClassifier, TableRegressor, softmax
from .._base.targets import ClassWeight, Target
from ..vectors.scaling import freed_trends, scaling_of
from .base import PenalisedRegression
from .design import Design


class LogisticRegression(ProbabilityClassifier, PenalisedRegression):
    """Penalised logistic regression, for two classes or many, on raw tables and on words.

    It minimises C times the sum of the rows' log losses, plus (1 - l1_ratio) / 2 times the sum of
    the squared coefficients of the scaled inputs, plus l1_ratio times the sum of their sizes.

    Parameters
    ----------
    C : float or "auto", default="auto"
        The inverse of the penalty's strength. "auto" takes it from the training rows, and
        `numpy.inf` gives maximum likelihood.
    l1_ratio : float, default=0.0
        0 for an L2 penalty, 1 for an L1 penalty, which sets coefficients to zero, or between them
        for the elastic net.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled before the penalty applies. A nearly constant column is damped.
    text : list of column names, optional
        The columns to read as words, by TF-IDF. By default those that hold sentences. A Series or a
        list of texts, given in place of a table, is always read as words.
    stop_words : "english" or list of str, optional
        Words to ignore.
    stemmer : str, optional
        The language of a Snowball stemmer, such as "english".
    max_iter : int, default=1000
        The most steps. Reaching it gives a `NotConverged` warning.
    tol : float, default=0.0001
        It stops once a step would gain less than the square of this share of the objective.
    categorical : list of column names, optional
        Numeric columns, or columns of sentences, to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coef_ : ndarray of shape (1, n_inputs) or (n_classes, n_inputs)
        The `coefficients`, without the intercept.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    C_ : float
        The `C` that was used.
    n_iter_ : int
        The number of steps.
    converged_ : bool
        Whether the optimum was reached. If not, a warning was given.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Cox, The Regression Analysis of Binary Sequences, 1958.
    - MacKay, The Evidence Framework Applied to Classification Networks, 1992.

    Examples
    --------
    >>> from priorly.learning import LogisticRegression
    >>> model = LogisticRegression().fit(["win a prize", "see you at lunch"], ["spam", "ham"])
    >>> model.predict(["Prize inside!"]).tolist()
    ['spam']
    """

    def __init__(
        self,
        *,
        C: float | str = "auto",
        l1_ratio: float = 0.0,
        class_weight: ClassWeight = None,
        scale: str | None = "standard",
        text: Iterable[Hashable] | None = None,
        stop_words: str | Collection[str] | None = None,
        stemmer: str | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.class_weight = class_weight
        self.scale = scale
        self.text = text
        self.stop_words = stop_words
        self.stemmer = stemmer
        self.max_iter = max_iter
        self.tol = tol
        self.categorical = categorical

    def _given_strength(self) -> float | None:
        if self.C == "auto":
            return None
        if np.inf != self.C:
            require_between("C, unless it is 'auto',", self.C, 0)
        return 1 / float(self.C)

    def _link(self, scores: Floats) -> Floats:
        """The probabilities of the classes, from raw scores."""
        if len(self._weights) > 1 or len(self.classes_) == 1:
            return softmax(scores)
        both = np.empty((2, len(scores)))  # With one exponential, and few copies.
        odds = np.exp(np.minimum(scores[:, 0], 700, out=both[1]), out=both[1])
        odds *= np.reciprocal(np.add(odds, 1, out=both[0]), out=both[0])
        return both.T

    def _scores(self, table: Encoded) -> Floats:
        return self._link(self._raw_scores(table))

    def decision_function(self, X: TableLike) -> Floats:
        """The sum of each row's inputs times their coefficients.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, the log odds of the second. For more, the difference between two
            columns is the log odds of one class against the other.
        """
        scores = self._raw_scores(self._read_rows(X))
        return scores if len(self._weights) > 1 else scores[:, 0]

    def coefficients(self, against: Label = None) -> pd.DataFrame:
        """The coefficients by column and category or word, in the columns' own units.

        A number's is for one more unit, and a date's for one more day. A category's is measured
        from the one whose coefficient is 0, as a rule the first. A word's is for its TF-IDF.

        Parameters
        ----------
        against : label, optional
            The class that the odds are against. By default it is the first of two classes, or the
            geometric mean of more.

        Returns
        -------
        DataFrame
            `coefficient`, which is added to the log odds, and `odds_ratio`, which multiplies the
            odds. With more than two classes, each of those has a column for each class.

        Examples
        --------
        >>> import pandas as pd
        >>> from priorly.learning import LogisticRegression
        >>> X = pd.DataFrame({"smokes": ["no"] * 4 + ["yes"] * 4})
        >>> model = LogisticRegression(C=float("inf")).fit(X, [0, 0, 0, 1, 0, 0, 1, 1])
        >>> model.coefficients()["odds_ratio"].round(2).tolist()
        [0.33, 1.0, 3.0]
        """
        index, logs = self._inputs().index, self._coefficients()
        if against is not None:
            base = Codebook(self.classes_.tolist(), "class", "the model").code(against)
            logs = logs - logs[base] if len(logs) > 1 else 0.0 + logs * (-1) ** base
        frame = pd.DataFrame(logs.T, index, self._output_names() or None)
        with np.errstate(over="ignore"):
            both = pd.concat({"coefficient": frame, "odds_ratio": frame.apply(np.exp)}, axis=1)
        return both if len(logs) > 1 else both.droplevel(1, axis=1)

    @property
    def coef_(self) -> Floats:
        """The `coefficients` without the intercept, by class and input."""
        return self._coefficients()[:, 1:]

    @property
    def intercept_(self) -> Floats:
        """The log odds when every input is 0."""
        return self._coefficients()[:, 0]

    @property
    def C_(self) -> float:
        """The `C` that was used."""
        self._require_fitted()
        return 1 / self._strength if self._strength else np.inf


class LinearRegression(TableRegressor, PenalisedRegression):
    """Ridge regression, the lasso, the elastic net or least squares, on raw tables and on words.

    With the target standardised, it minimises half the sum of the squared errors, plus alpha times
    the penalty: (1 - l1_ratio) / 2 times the sum of the squared coefficients of the scaled inputs,
    plus l1_ratio times the sum of their sizes.

    A date's slope is carried on beyond the dates of training only if the rows show it clearly: by
    an F-test, at p < 0.001.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The penalty's strength. "auto" takes it from the training rows, and 0 gives least squares.
    l1_ratio : float, default=0.0
        0 for ridge regression, 1 for the lasso, which sets coefficients to zero, or between them
        for the elastic net.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled before the penalty applies. A nearly constant column is damped.
    text : list of column names, optional
        The columns to read as words, by TF-IDF. By default those that hold sentences. A Series or a
        list of texts, given in place of a table, is always read as words.
    stop_words : "english" or list of str, optional
        Words to ignore.
    stemmer : str, optional
        The language of a Snowball stemmer, such as "english".
    max_iter : int, default=1000
        The most steps. Reaching it gives a `NotConverged` warning.
    tol : float, default=0.0001
        It stops once a step would gain less than the square of this share of the objective.
    categorical : list of column names, optional
        Numeric columns, or columns of sentences, to treat as categories.

    Attributes
    ----------
    coef_ : ndarray of shape (n_inputs,)
        The `coefficients`, without the intercept.
    intercept_ : float
        The intercept.
    alpha_ : float
        The `alpha` that was used.
    n_iter_ : int
        The number of steps.
    converged_ : bool
        Whether the optimum was reached. If not, a warning was given.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Hoerl and Kennard, Ridge Regression: Biased Estimation for Nonorthogonal Problems, 1970.
    - Zou and Hastie, Regularization and Variable Selection via the Elastic Net, 2005.

    Examples
    --------
    >>> from priorly.learning import LinearRegression
    >>> line = LinearRegression(alpha=0).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> line.coefficients()["coefficient"].round(3).tolist()
    [1.0, 2.0]
    """

    def __init__(
        self,
        *,
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        scale: str | None = "standard",
        text: Iterable[Hashable] | None = None,
        stop_words: str | Collection[str] | None = None,
        stemmer: str | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.scale = scale
        self.text = text
        self.stop_words = stop_words
        self.stemmer = stemmer
        self.max_iter = max_iter
        self.tol = tol
        self.categorical = categorical

    def _given_strength(self) -> float | None:
        if self.alpha == "auto":
            return None
        require_number("alpha, unless it is 'auto',", self.alpha, least=0)
        return float(self.alpha)

    def _solve(
        self, design: Design, target: Target, strength: float | None, l1_ratio: float
    ) -> None:
        scaling = scaling_of(target.values[None], "standard", weights=target.weights)
        values = (target.values - scaling.origin) * scaling.factor
        super()._solve(design, target._replace(values=values), strength, l1_ratio)
        if (bounds := self._vectoriser.bounds) is not None:
            nets = design.times(self._weights)[0]
            bounds = freed_trends(
                bounds,
                design.numbers,
                self._weights[0],
                nets,
                lambda nets: float(np.average((values - nets) ** 2, weights=target.weights)),
            )
            self._vectoriser = replace(self._vectoriser, bounds=bounds)
        self._weights = self._weights * scaling.std
        self._weights[:, -1] += scaling.origin

    def _link(self, scores: Floats) -> Floats:
        return scores[:, 0]

    def _predictions(self, table: Encoded) -> Floats:
        return self._link(self._raw_scores(table))

    def coefficients(self) -> pd.DataFrame:
        """The coefficients by column and category or word, in the columns' own units.

        A number's is for one more unit, and a date's for one more day. A category's is measured
        from the one whose coefficient is 0, as a rule the first. A word's is for its TF-IDF.

        Returns
        -------
        DataFrame
            One column, `coefficient`, in the target's units.
        """
        return pd.DataFrame({"coefficient": self._coefficients()[0]}, self._inputs().index)

    @property
    def coef_(self) -> Floats:
        """The `coefficients`, without the intercept."""
        return self._coefficients()[0, 1:]

    @property
    def intercept_(self) -> float:
        """The prediction when every input is 0."""
        return float(self._coefficients()[0, 0])

    @property
    def alpha_(self) -> float:
        """The `alpha` that was used."""
        self._require_fitted()
        return self._strength
