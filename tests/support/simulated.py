"""Tables on which a learner's true accuracy can be worked out, and a quick such learner."""

import numpy as np
from scipy.special import ndtr

SHIFT = 0.6
DESIGNS = {
    "10-fold": {},
    "5-fold, repeated": {"cv": 5, "n_repeats": 3},
    "leave-one-out": {"cv": "loo"},
    "grouped": {"groups": True},
    "time-ordered": {"time": True},
}


class Centroids:
    def fit(self, X, y):
        low, high = (X[np.asarray(y) == kind].mean(axis=0) for kind in (0, 1))
        self.weights, self.middle, self.classes_ = high - low, (high + low) / 2, np.arange(2)
        return self

    def decision_function(self, X):
        return (X - self.middle) @ self.weights

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

    def true_scores(self):
        """On endless new rows, whose columns are independent with a variance of 1."""
        length = np.linalg.norm(self.weights)
        gap, offset = SHIFT * self.weights[0] / length, self.middle @ self.weights / length
        accuracy = (ndtr(gap - offset) + ndtr(gap + offset)) / 2
        return {"accuracy": accuracy, "roc_auc": ndtr(gap * np.sqrt(2))}


def sample(design, seed, rows=120):
    """X, y and the options of a design. Grouped rows share their class and most of their noise."""
    random, options = np.random.default_rng(seed), dict(DESIGNS[design])
    size = 4 if "groups" in options else 1
    units = np.arange(rows) // size
    y = np.array([random.permutation(2) for _ in range(rows // size // 2)]).ravel()[units]
    X = 0.8 * random.normal(size=(rows // size, 3))[units] + 0.6 * random.normal(size=(rows, 3))
    X[:, 0] += SHIFT * (2 * y - 1)
    return X, y, options | {name: units for name in ("groups", "time") if name in options}
