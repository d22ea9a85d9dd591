"""What every classifier of raw tables shares."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..datasets.errors import InputError
from ..datasets.labels import Codebook, Codes, in_order
from ..datasets.schema import Column, Schema
from .inputs import as_frame, as_target, encode_classes, label_array


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Labels at the edge, arrays inside: subclasses see only encoded columns and class codes."""

    categorical: Iterable[Hashable] | None
    schema_: Schema
    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability for each class, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable class. A tie goes to the earlier of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        predictions: NDArray[Any] = self.classes_[best]
        return predictions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(super().score(X, as_target(as_frame(X), y), sample_weight))

    def _read_training(
        self, X: Any, y: Any, resume: bool = False, classes: Iterable[Any] = ()
    ) -> tuple[Schema, list[Column], NDArray[Any], Codes]:
        """The schema, columns, sorted classes and class codes. It changes nothing in the model."""
        frame = self._aligned(X) if resume else as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"Learning needs at least one row and one column, not {frame.shape}.")
        known = Codebook(dict.fromkeys([*(self.classes_.tolist() if resume else ()), *classes]))
        found, codes = encode_classes(as_target(frame, y), known)
        ordered = Codebook(in_order(found.labels))
        codes = np.array([ordered.code(label) for label in found.labels], np.int32)[codes]
        schema = self.schema_ if resume else Schema.unfitted(frame)
        return *schema.learn(frame, self.categorical), label_array(ordered.labels), codes

    def _remember(self, schema: Schema, classes: NDArray[Any]) -> None:
        self.schema_, self.classes_, self.n_features_in_ = schema, classes, len(schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in schema.names.labels):
            self.feature_names_in_ = np.array(schema.names.labels, object)

    def _read_rows(self, X: Any) -> list[Column]:
        check_is_fitted(self)
        return self.schema_.encode(self._aligned(X))

    def _aligned(self, X: Any) -> pd.DataFrame:
        """Columns match by name. An array has none, so its columns are taken in training order."""
        frame: pd.DataFrame = as_frame(X)
        names = self.schema_.names
        fitted_on_array = names.labels == tuple(range(len(names)))
        if frame is not X or (fitted_on_array and not names.locate(frame.columns)):
            validate_data(self, X, reset=False, skip_check_array=True)
            frame = frame.set_axis(names.index(), axis=1)
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
