"""The class whose mean is nearest."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from ...datasets.encoded import Encoded
from ...reasoning.compute.compiling import Floats
from ..base import ProbabilityClassifier, normalised_exp
from ..soundness import has_form
from ..targets import Target
from ..vectors.vectoriser import Vectoriser


class NearestMeanClassifier(ProbabilityClassifier):
    """Each class is its mean, in Euclidean distance over scaled, one-hot inputs.

    The probabilities are those of equally likely normal classes that share one variance.

    Args:
        scale: "standard", "minmax" or None.
        categorical: numeric columns to treat as categories.
    """

    scale: str | None

    def __init__(
        self, *, scale: str | None = "standard", categorical: Iterable[Hashable] | None = None
    ) -> None:
        self._keep(locals())

    def _learn(self, table: Encoded, target: Target) -> None:
        self._vectoriser = Vectoriser.learn(table, self.scale)
        inputs, rows = self._vectoriser(table), len(table)
        self._centre = inputs.mean(axis=0)  # Measuring from here keeps large numbers' digits.
        inputs -= self._centre
        self.class_count_ = np.bincount(target.values, minlength=target.class_count)
        members = csc_array(
            (np.ones(rows), target.values, np.arange(rows + 1)), (target.class_count, rows)
        )
        self._means = members @ inputs / np.maximum(self.class_count_, 1)[:, None]
        total = float(np.einsum("ij,ij->", inputs, inputs))
        within = total - self.class_count_ @ (self._means**2).sum(axis=1)
        self._variance = float(max(within, 1e-9 * total) / max(inputs.size, 1)) or 1.0

    def _scores(self, table: Encoded) -> Floats:
        inputs = self._vectoriser(table)
        inputs -= self._centre
        half_norms = np.where(self.class_count_ > 0, (self._means**2).sum(axis=1) / 2, np.inf)
        return normalised_exp((inputs @ self._means.T - half_norms) / self._variance)

    def means(self) -> pd.DataFrame:
        """Each class's mean of each input, with numbers in their own units."""
        self._require_fitted()
        means, scaling = self._means + self._centre, self._vectoriser.scaling
        numbers = means[:, : len(scaling.origin)]
        numbers[:] = numbers / np.where(scaling.factor > 0, scaling.factor, 1) + scaling.origin
        return pd.DataFrame(
            means, pd.Index(self.classes_, name="class"), self._vectoriser.names(self.schema_)
        )

    def _is_sound(self) -> bool:
        shape = len(self.classes_), self._vectoriser.width
        return self._vectoriser.is_sound(self.schema_) and has_form(self._means, np.float64, *shape)
