"""The soft-margin support vector machine. `smo.py` trains it."""

from collections.abc import Hashable, Iterable
from functools import partial

import numpy as np

from ...datasets._base.errors import (
    NotConverged,
    require_between,
    require_choice,
    require_count,
    require_number,
    warn,
)
from ...datasets._base.types import TableLike
from ...datasets.encoded import Encoded
from ...reasoning._base.jobs import run_spans
from ...reasoning._jit.compiler import Floats, writable
from ...reasoning._jit.hash_table import distinct_rows
from .._base.array_checks import all_within, is_array
from .._base.estimators import TableClassifier, decision_values
from .._base.inputs import as_cases
from .._base.targets import ClassWeight, Target
from ..vectors.vectoriser import Vectoriser
from .kernels import LINEAR, POLYNOMIAL, RBF, Kernel, pad_to_four
from .one_vs_one import Machines, require_solvable, solve_pairs, vote
from .smo import Problem

_KERNELS = {"linear": LINEAR, "poly": POLYNOMIAL, "polynomial": POLYNOMIAL, "rbf": RBF}


class SVMClassifier(TableClassifier):
    """A support vector machine for each pair of classes, which then vote.

    It gives no probabilities. Its time grows at least with the square of the distinct rows, and it
    builds the whole one-hot matrix of inputs, so a table that is too large is refused.

    Parameters
    ----------
    C : float, default=1.0
        The penalty for a row inside the margin. The row's weight multiplies it.
    kernel : {"rbf", "linear", "poly"}, default="rbf"
        exp(-gamma * squared distance), the dot product, or (gamma * dot product + coef0) ** degree.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (inputs * their variance), and "auto" is 1 / inputs.
    coef0 : float, default=0.0
        The polynomial kernel's constant.
    tol : float, default=0.001
        How far from optimal a pair of rows may be left.
    max_iter : int, default=10000000
        The most steps for a pair of classes. Reaching it gives a `NotConverged` warning.
    scale : {"standard", "minmax"} or None, default="standard"
        How numbers are scaled. A constant column is then ignored, and a nearly constant one is
        damped, so that a rare flag does not outweigh the other columns.
    class_weight : "balanced" or dict, optional
        A weight for each class, by label, which multiplies its rows' weights. "balanced" gives each
        class the same total.
    categorical : list of column names, optional
        Numeric columns to treat as categories.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    support_ : ndarray of int
        The positions of the support vectors in training. Equal rows count once.
    intercept_ : ndarray of shape (n_pairs,)
        The constant of each pair's decision function.
    n_iter_ : int
        The most steps that any pair took.
    converged_ : bool
        Whether every pair met `tol`.
    n_features_in_ : int
        The number of training columns.
    feature_names_in_ : ndarray of str
        Their names, if all are text.

    References
    ----------
    - Cortes and Vapnik, Support-Vector Networks, 1995.
    - Platt, Sequential Minimal Optimization, 1998.
    - Fan, Chen and Lin, Working Set Selection Using Second Order Information for Training Support
      Vector Machines, 2005.

    Examples
    --------
    >>> from priorly.learning import SVMClassifier
    >>> model = SVMClassifier(kernel="linear", C=100).fit([[0], [1], [4], [5]], list("aabb"))
    >>> model.support_.tolist(), model.predict([[2], [3]]).tolist()
    ([1, 2], ['a', 'b'])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = 10_000_000,
        scale: str | None = "standard",
        class_weight: ClassWeight = None,
        categorical: Iterable[Hashable] | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.scale = scale
        self.class_weight = class_weight
        self.categorical = categorical

    def _kernel_for(self, inputs: Floats, weights: Floats | None) -> Kernel:
        require_choice("kernel", self.kernel, _KERNELS)
        require_count("degree", self.degree, least=1)
        require_number("coef0", self.coef0, least=-1e300)
        if self.gamma in ("scale", "auto"):
            variance = 1.0
            if self.gamma == "scale" and inputs.size:
                mean = np.average(inputs.mean(axis=1), weights=weights)
                variance = np.average(((inputs - mean) ** 2).mean(axis=1), weights=weights)
            gamma = 1 / (inputs.shape[1] * variance or 1.0)
        else:
            require_between("gamma, unless it is 'scale' or 'auto',", self.gamma, 0)
            gamma = self.gamma
        return Kernel(_KERNELS[self.kernel], float(gamma), float(self.coef0), int(self.degree))

    def _learn(self, table: Encoded, target: Target) -> None:
        require_between("C", self.C, 0)
        require_between("tol", self.tol, 0)
        require_count("max_iter", self.max_iter, least=1)
        positions = np.flatnonzero(target.row_weights)
        table, target = as_cases(table, target)
        self._vectoriser = Vectoriser.learn(table, self.scale, weights=target.weights)
        vectors = self._vectoriser(table)
        rows, kinds = distinct_rows(
            np.column_stack([vectors.numbers, vectors.indices, target.values])
        )
        order = np.argsort(target.values[rows], kind="stable")
        rows, bounds = (
            rows[order],
            self.C * np.bincount(kinds, target.weights)[order].astype(np.float64),
        )
        sizes = np.bincount(target.values[rows])
        self._classes_seen = np.flatnonzero(sizes)
        require_solvable(sizes[self._classes_seen], vectors.n_inputs)
        inputs, starts = vectors.dense(), np.append(0, sizes[self._classes_seen].cumsum())
        self._kernel = self._kernel_for(inputs, target.weights)
        # Moving the origin changes only a polynomial's answers, and it keeps products small.
        self._centre = inputs.mean(axis=0) * (self._kernel.kind != POLYNOMIAL)
        points, limit = pad_to_four(inputs[rows] - self._centre), min(int(self.max_iter), 2**62)
        coefficients, self.intercept_, steps = solve_pairs(
            Problem(self._kernel, points, starts, bounds, float(self.tol), limit)
        )
        support = np.flatnonzero(coefficients.any(axis=0))
        self.support_, self._support_vectors = positions[rows[support]], points[support].T.copy()
        self._coefficients = np.ascontiguousarray(coefficients[:, support])
        self._class_starts = np.searchsorted(support, starts)
        self.n_iter_, self.converged_ = int(steps.max(initial=1)), bool((steps < limit).all())
        if not self.converged_:
            warn(
                f"SVMClassifier stopped at max_iter={self.max_iter} steps. Raise it, or lower C.",
                NotConverged,
            )

    def _votes(self, table: Encoded, with_margins: bool) -> tuple[Floats, Floats]:
        """By row: the score of each class that had rows, and each pair's margin if asked for."""
        count = len(self._classes_seen)
        intercepts = np.array(self.intercept_, np.float64).reshape(count * (count - 1) // 2)
        arrays = map(writable, (self._support_vectors, self._coefficients, self._class_starts))
        machines = Machines._make([self._kernel, *arrays, intercepts])
        scores = np.zeros((len(table), count))
        margins = np.empty((len(table), len(intercepts) * with_margins))
        seconds = self._support_vectors.shape[1] * (len(self._support_vectors) + count + 10) * 1e-10
        for rows, inputs in self._vectoriser(table).blocks():
            run = partial(
                vote, machines, pad_to_four(inputs - self._centre), scores[rows], margins[rows]
            )
            run_spans(run, len(inputs), seconds + 1e-8 * len(intercepts), "Predicting")
        return scores, margins

    def _scores(self, table: Encoded) -> Floats:
        scores = np.full((len(table), len(self.classes_)), -np.inf)
        scores[:, self._classes_seen] = self._votes(table, with_margins=False)[0]
        return scores

    def decision_function(self, X: TableLike) -> Floats:
        """Each row's decision values.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, one number that is positive for the second. For more, each class's
            votes, with a fraction from its decision values that settles ties.
        """
        return decision_values(self._scores(self._read_rows(X)))

    def pairwise_margins(self, X: TableLike) -> Floats:
        """The decision value of each pair's machine.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A frame's columns are matched by name, and an array's are taken in training order.

        Returns
        -------
        ndarray of shape (n_rows, n_pairs)
            For the classes (0, 1), (0, 2) and so on. Each is positive for the later class.
        """
        return self._votes(self._read_rows(X), with_margins=True)[1]

    def _is_sound(self) -> bool:
        count, support = len(self._classes_seen), len(self.support_)
        return (
            self._vectoriser.is_sound(self.schema_)
            and is_array(
                self._support_vectors, np.float64, -(-self._vectoriser.n_inputs // 4) * 4, support
            )
            and all_within(self._classes_seen, 0, len(self.classes_))
            and is_array(self.intercept_, np.float64, count * (count - 1) // 2)
            and is_array(self._centre, np.float64, self._vectoriser.n_inputs)
            and is_array(self._coefficients, np.float64, count - 1, support)
            and is_array(self._class_starts, np.int64, count + 1)
            and (self._class_starts[0], self._class_starts[-1]) == (0, support)
            and bool((np.diff(self._class_starts) >= 0).all())
        )
