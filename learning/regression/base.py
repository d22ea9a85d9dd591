"""What logistic and linear regression share: their inputs, their fitting and their terms."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...datasets._base.errors import (
    InputError,
    NotConverged,
    checked_share,
    listed,
    require_between,
    require_count,
    warn,
)
from ...datasets.encoded import Encoded, locate_columns
from ...datasets.frames import converted
from ...datasets.kinds import free_text_columns, positions_of
from ...datasets.labels import Codebook, column_names, is_blank
from ...reasoning._base.limits import require_memory
from ...reasoning._jit.compiler import Floats
from .._base.array_checks import is_array
from .._base.blas import one_blas_thread
from .._base.checking import is_checking, unchecked
from .._base.estimators import GroupedLearner
from .._base.inputs import RowLike, as_cases, as_frame, as_target, one_row
from .._base.targets import Target
from ..drift.profile import Profile
from ..drift.result import warn_of_drift
from ..naive_bayes.text import as_text_frame
from ..naive_bayes.tokeniser import Tokeniser
from ..vectors.vectoriser import Vectoriser
from ..vectors.vectors import NO_INPUT
from ..vectors.weight_learner import output_count
from .coefficients import Inputs
from .design import Design
from .newton import Newton
from .strength import chosen_strength
from .tfidf import EncodedWithTexts, TfIdf


class PenalisedRegression(GroupedLearner):
    """The base of `LogisticRegression` and `LinearRegression`."""

    l1_ratio: float
    scale: str | None
    text: Iterable[Hashable] | None
    stop_words: str | Collection[str] | None
    stemmer: str | None
    max_iter: int
    tol: float

    n_iter_: int
    converged_: bool
    _strength: float  # of the penalty
    _vectoriser: Vectoriser
    _words: list[TfIdf]
    _weights: Floats  # by output and scaled input, with the intercept last
    _means: Floats  # of the scaled inputs, in training

    def _given_strength(self) -> float | None:
        """None for "auto"."""
        raise NotImplementedError

    def _read_training(self, X: Any, y: Any, *others: Any, **named: Any) -> tuple[Encoded, Target]:
        frame, names = self._text_columns(X := converted(X))
        if names and isinstance(y, pd.Series) and not isinstance(X, pd.DataFrame | pd.Series):
            y = as_target(X, y).reset_index(drop=True)  # A list pairs with it by position.
        X, texts = _without_texts(frame, names) if names else (X, {})
        table, target = super()._read_training(X, y, *others, **named)
        return EncodedWithTexts.of(table, texts) if texts else table, target

    def _text_columns(self, X: Any) -> tuple[Any, list[Hashable]]:
        """Training rows as a frame, if they may hold sentences, and the columns that do."""
        name = getattr(X, "name", None) if isinstance(X, pd.Series) else None
        if (frame := _bare_texts(X, "text" if name is None else name)) is not None:
            return frame, list(frame)
        if isinstance(X, Encoded) or (
            self.text is None and getattr(X, "dtype", None) == np.float64
        ):
            return X, []
        names = column_names(frame := as_frame(X))
        if self.text is not None:
            return frame, [names.labels[place] for place in sorted(positions_of(frame, self.text))]
        categories = positions_of(frame, self.categorical)
        return frame, [x for x in free_text_columns(frame) if names.code(x) not in categories]

    def _read_rows(self, X: Any) -> Encoded:
        self._require_fitted()
        if not self._words or isinstance(X, EncodedWithTexts):
            return super()._read_rows(X)
        frame = self._text_frame(converted(X))
        rest, texts = _without_texts(frame, [words.column for words in self._words])
        with unchecked():
            table = super()._read_rows(rest)
        if self._profile and is_checking.get():
            warn_of_drift(self._profile, self._as_profiled(frame))
        return EncodedWithTexts.of(table, texts)

    def _text_frame(self, X: Any) -> pd.DataFrame:
        frame = _bare_texts(X, self._words[0].column)
        return self._aligned(X) if frame is None else frame

    def _new_profile(self, X: Any, table: Encoded) -> Profile:
        if not self._words:
            return Profile.of(table)
        texts = Codebook((words.column for words in self._words), "column")
        return Profile.with_texts(self._text_frame(X), texts, self.categorical)

    def _as_profiled(self, X: Any) -> Encoded:
        if self._words and self._profile:
            return self._profile.read_texts(self._text_frame(X))
        return self._read_rows(X)

    def _learn(self, table: Encoded, target: Target) -> None:
        strength, l1_ratio = self._given_strength(), checked_share("l1_ratio", self.l1_ratio)
        require_count("max_iter", self.max_iter, least=1)
        require_between("tol", self.tol, 0, 1)
        table, target = as_cases(table, target)
        design = self._learn_inputs(table, target.weights, is_penalised=strength != 0)
        require_memory(
            8.0 * output_count(target.class_count) * (2 * design.n_rows + 30 * design.width),
            f"A regression on {design.width:,} inputs",
            "Check that the target is not an id.",
        )
        with one_blas_thread():
            self._solve(design, target, strength, l1_ratio)

    def _learn_inputs(self, table: Encoded, weights: Floats | None, is_penalised: bool) -> Design:
        learned = Vectoriser.learn(
            table, self.scale, damped=is_penalised, pooled=False, weights=weights
        )
        # In a column that has had blanks, they are a category of their own and not a mixture.
        is_mixture = learned.indicators[len(table.numbers) :] == NO_INPUT
        self._vectoriser = replace(
            learned,
            scaling=learned.scaling._replace(origin=learned.scaling.mean),
            frequencies=learned.frequencies * is_mixture.repeat(np.diff(learned.offsets)),
        )
        tokeniser, texts = Tokeniser.of(self.stop_words, self.stemmer), getattr(table, "texts", {})
        columns = [TfIdf.learn(name, texts[name], tokeniser, weights) for name in texts]
        self._words = [words for words, _ in columns]
        if texts and not any(len(words.idf) for words in self._words) and not learned.n_inputs:
            raise InputError("The texts hold no words of two or more letters or digits.")
        vectors = self._vectoriser(table)
        if not is_penalised:  # The intercept stands for each column's first category.
            for slot, codes in enumerate(table.codes):
                first = codes.min(where=codes >= 0, initial=2**31 - 1)
                vectors.indices[codes == first, slot] = NO_INPUT
        design = Design.of(vectors, [matrix for _, matrix in columns])
        self._means = design.means(weights)
        return design

    def _solve(
        self, design: Design, target: Target, strength: float | None, l1_ratio: float
    ) -> None:
        solver = Newton(design, target, self.max_iter)
        solver.start_from_a_sample(1.0 if strength is None else strength, l1_ratio)
        if strength is None:
            strength = chosen_strength(solver, l1_ratio, bool(self._words))
        self._strength = strength
        self.converged_ = solver.minimise(strength, l1_ratio, self.tol)
        self._weights = solver.coefficients + solver.step * self.converged_
        if len(self._weights) > 1:
            self._weights[:, -1] -= self._weights[:, -1].mean()
        self.n_iter_ = self.max_iter - solver.steps_left + self.converged_
        if not self.converged_:
            advice = "Raise tol" if solver.steps_left else f"Raise max_iter from {self.max_iter}"
            name = type(self).__name__
            warn(f"{name} did not converge. {advice}, or use a stronger penalty.", NotConverged)
        elif strength == 0:
            self._warn_if_undetermined(solver)

    def _warn_if_undetermined(self, solver: Newton) -> None:
        if solver.is_separated():
            self.converged_ = False
            warn(
                "Some classes can be separated perfectly, so with no penalty the coefficients grow "
                "without limit, and their sizes mean nothing. Use a penalty.",
                NotConverged,
            )
        elif len(places := solver.collinear_inputs()):
            columns = self._inputs().columns
            named = np.unique(columns[np.minimum(places, len(columns) - 1)])
            names = listed([self.schema_.names.labels[position] for position in named])
            warn(
                f"Some inputs follow from others, among them those of {names}. With no penalty, "
                "other coefficients fit as well as these. Leave columns out, or use a penalty."
            )

    def _word_vectors(self, table: Any) -> list[Any]:
        return [words(table.texts[words.column]) for words in self._words]

    def _raw_scores(self, table: Encoded) -> Floats:
        """By row and output: the prediction, the second class's log odds, or each class's score."""
        first = self._vectoriser.n_inputs
        scores = self._vectoriser(table).dot(self._weights[:, :first].T) + self._weights[:, -1]
        for matrix in self._word_vectors(table):
            scores += matrix @ self._weights[:, first : (first := first + matrix.shape[1])].T
        return scores

    def _column_terms(self, table: Encoded) -> tuple[Floats, Floats]:
        """The mean raw score in training, and by row, output and column what is added to it."""
        first, weights, names = (
            self._vectoriser.n_inputs,
            self._weights[:, :-1].T,
            self.schema_.names,
        )
        terms = self._vectoriser.column_terms(table, weights[:first])
        for words, matrix in zip(self._words, self._word_vectors(table), strict=True):
            block = weights[first : (first := first + words.n_inputs)]
            terms[:, :, names.code(words.column)] = matrix @ block
        means = np.zeros((len(names), weights.shape[1]))
        np.add.at(means, self._inputs().columns, self._means[:, None] * weights)
        return self._weights[:, -1] + means.sum(axis=0), terms - means.T

    def _inputs(self) -> Inputs:
        self._require_fitted()
        return Inputs.of(self.schema_, self._vectoriser, self._words)

    def _output_names(self) -> list[Any]:
        return list(self.classes_) if len(self._weights) > 1 else []

    def _coefficients(self) -> Floats:
        """By output and row of `coefficients`."""
        inputs = self._inputs()
        return inputs.in_own_units(self._weights)[:, inputs.order]

    def explain(self, row: str | RowLike) -> pd.DataFrame:
        """Work out one row's prediction, as a sum of inputs times their coefficients.

        Parameters
        ----------
        row : dict, Series, str or table of one row
            The row, or for a model of one text column its text.

        Returns
        -------
        DataFrame
            For the intercept and each input that the row has, its `value`, its `coefficient`, and
            their product, the `term`. The terms add up to the prediction, or for classes to
            `decision_function`. With more than two classes there are only terms, by class.

        Raises
        ------
        InputError
            If there is more than one row.
        """
        inputs = self._inputs()
        table = self._read_rows([row] if isinstance(row, str) and self._words else one_row(row))
        words = [matrix.toarray() for matrix in self._word_vectors(table)]
        values = np.hstack([self._vectoriser(table).dense(), *words, [[1.0]]])[0]
        dense = slice(len(table.numbers))
        numbers = np.where(np.isnan(table.numbers[:, 0]), inputs.means, table.numbers[:, 0])
        bounds = self._vectoriser.bounds
        values[dense] = inputs.shown(numbers if bounds is None else numbers.clip(*bounds))
        is_shown = values != 0
        is_shown[dense] = True
        values, coefficients = values[inputs.order], self._coefficients()
        terms = pd.DataFrame(
            (values * coefficients).T, inputs.index, self._output_names() or ["term"]
        )
        if len(coefficients) == 1:
            terms.insert(0, "coefficient", coefficients[0])
        terms.insert(0, "value", values, allow_duplicates=True)
        return terms.iloc[np.flatnonzero(is_shown[inputs.order])]

    def _is_sound(self) -> bool:
        schema, outputs = self.schema_, output_count(len(getattr(self, "classes_", ())))
        width = self._vectoriser.n_inputs + sum(words.n_inputs for words in self._words)
        return (
            self._vectoriser.is_sound(schema)
            and all(words.is_sound() and words.column in schema.names for words in self._words)
            and is_array(self._weights, np.float64, outputs, width + 1)
            and is_array(self._means, np.float64, width)
        )


def _bare_texts(X: Any, name: Hashable) -> pd.DataFrame | None:
    """A Series or a flat list of texts, as a frame."""
    if isinstance(X, list | tuple):
        is_flat = any(isinstance(cell, str) for cell in X) or all(map(is_blank, X))
    else:
        is_flat = isinstance(X, str) or getattr(X, "ndim", 0) == 1
    return as_text_frame(X, name) if is_flat else None


def _without_texts(X: Any, names: list[Hashable]) -> tuple[Any, dict[Hashable, pd.Series]]:
    """The frame with those columns blank, and their cells."""
    places = locate_columns(Codebook(names, "column", "the table"), X)
    rest = X.copy(deep=False)
    for place in places:
        rest.isetitem(place, np.full(len(X), np.nan))
    return rest, {name: X.iloc[:, place] for name, place in zip(names, places, strict=True)}
