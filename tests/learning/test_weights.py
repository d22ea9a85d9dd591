"""sample_weight and class_weight, in every learner that takes them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_sample_weight

from priorly.datasets import InputError
from priorly.datasets.labels import Codebook
from priorly.learning._base.targets import class_target, class_weighted

LABELS = pd.Series(list("aaaaabbc"))


def weights_of(class_weight, weights=None):
    target = class_target(LABELS, Codebook([]))._replace(weights=weights)
    return class_weighted(target, class_weight).weights


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 3}, {"a": 0, "b": 1, "c": 2.5}])
def test_class_weights_are_scikit_learns(class_weight):
    assert np.allclose(weights_of(class_weight), compute_sample_weight(class_weight, LABELS))


def test_balancing_counts_the_rows_weights_and_keeps_their_total():
    weights = weights_of("balanced", np.array([1.0, 2, 3, 4, 5, 6, 7, 0]))
    assert pd.Series(weights).groupby(LABELS).sum().tolist() == pytest.approx([14, 14, 0])


def test_a_class_that_a_fold_lacks_may_be_named_if_all_are():
    assert weights_of({"a": 1, "b": 2, "c": 3, "d": 4})[-1] == 3


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("even", "None, 'balanced' or a dict"),
        ([1, 2, 3], "None, 'balanced' or a dict"),
        ({"z": 2}, "names 'z', but the classes are 'a', 'b', 'c'"),
        ({"a": -1}, "class_weight of 'a' must be a number of 0 or more"),
        ({"a": np.nan}, "class_weight of 'a'"),
        (dict.fromkeys("abc", 0), "every row with a weight of zero"),
    ],
)
def test_bad_class_weights_are_refused(class_weight, message):
    with pytest.raises(InputError, match=message):
        weights_of(class_weight)
