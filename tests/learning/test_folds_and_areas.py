"""ROC AUC within folds, and folds of groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin

from priorly.datasets import InputError
from priorly.learning import NaiveBayesClassifier, cross_validate, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::priorly.datasets.PriorlyWarning")


class Shifted(ClassifierMixin, BaseEstimator):
    """It ranks by the first column, on a scale that depends on its training rows."""

    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.classes_, self.offset_ = np.unique(y), self.shift * X[:, 1].sum()
        return self

    def decision_function(self, X):
        return X[:, 0] + self.offset_

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("options", [{"cv": 7}, {"cv": 30}, {"cv": 5, "n_repeats": 3}])
def test_areas_and_curves_never_depend_on_a_folds_scale(seed, options):
    random = np.random.default_rng(seed)
    y = (random.random(150) < 0.15).astype(int)
    X = (random.normal(size=(150, 2)) + y[:, None]).round(seed % 3)
    models = {"plain": Shifted(), "shifted": Shifted(64)}
    result = cross_validate(models, X, y, stratify=False, **options)
    expected = []
    for _, repeat in result.predictions.query("model == 'plain'").groupby("repeat"):
        folds = [fold.index for _, fold in repeat.groupby("fold") if fold["actual"].nunique() > 1]
        areas = [metrics.roc_auc_score(y[fold], X[fold, 0]) for fold in folds]
        expected.append(np.average(areas, weights=list(map(len, folds))))
    for name in models:
        curve = result.roc_curve(name)
        under = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
        areas = under, result.summary["roc_auc"][name], result.class_scores(name)["roc_auc"][1]
        assert areas == pytest.approx([np.mean(expected)] * 3)
    plain, shifted = (result.precision_recall_curve(name).iloc[:, 1:3] for name in models)
    np.testing.assert_allclose(plain, shifted)


@pytest.mark.parametrize("options", [{"cv": "loo"}, {"cv": model_selection.LeaveOneOut()}])
def test_leave_one_out_has_no_area_and_says_why(options):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=40), "y": np.arange(40) % 2})
    result = evaluate(frame, "y", models="naive-bayes", **options)
    assert result.leaderboard["roc_auc"].isna().all()
    assert any("no fold holds out rows of two classes" in notice for notice in result.notices)
    assert result.scores.calibration_curve()["rows"].sum() == 40
    for ask in (
        result.scores.roc_curve,
        lambda: evaluate(frame, "y", scoring="roc_auc", **options),
    ):
        with pytest.raises(InputError, match="cannot be compared"):
            ask()


@pytest.mark.parametrize("seed", range(5))
def test_grouped_folds_are_as_even_as_scikit_learns(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(80), random.integers(1, 30, 80))
    y = random.choice(3, len(groups), p=[0.8, 0.17, 0.03])
    y = np.where(groups % 4 == 0, 0, y)
    X = np.zeros((len(y), 1))
    result = cross_validate(NaiveBayesClassifier(), X, y, groups=groups, n_repeats=2)
    assert result.method.startswith("stratified 10-fold over 80 groups")
    theirs = np.zeros(len(y), int)
    for fold, (_, test) in enumerate(model_selection.StratifiedGroupKFold(10).split(X, y, groups)):
        theirs[test] = fold

    def unevenness(folds):
        return pd.crosstab(folds, y, normalize="columns").std().max()

    first, second = (own["fold"].to_numpy() for _, own in result.predictions.groupby("repeat"))
    assert pd.crosstab(first, second).astype(bool).sum().sum() > 20
    for folds in (first, second):
        assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
        assert unevenness(folds) <= unevenness(theirs) + 0.02


def test_a_splitter_may_not_part_the_groups():
    X, y, groups = np.zeros((40, 1)), np.arange(40) % 2, np.arange(40) % 5
    with pytest.raises(InputError, match="both sides"):
        cross_validate(NaiveBayesClassifier(), X, y, groups=groups, cv=[(range(30), range(30, 40))])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (model_selection.GroupKFold(), "GroupKFold needs groups"),
        (model_selection.StratifiedGroupKFold(), "StratifiedGroupKFold needs groups"),
        (model_selection.LeaveOneGroupOut(), "LeaveOneGroupOut needs groups"),
        (model_selection.KFold(50), "KFold cannot split these rows.*n_splits=50"),
    ],
)
def test_a_splitter_that_fails_is_named(cv, message):
    frame = pd.DataFrame({"x": np.sqrt(np.arange(40)), "y": list("ab") * 20})
    with pytest.raises(InputError, match=message):
        evaluate(frame, "y", models="naive-bayes", cv=cv)


def test_noise_has_the_precision_of_a_blind_guess():
    y, found = (np.arange(400) % 20 == 0).astype(int), []
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(400, 2))
        found.append(cross_validate(Shifted(), X, y).class_scores()["average_precision"][1])
    assert np.mean(found) == pytest.approx(0.05, abs=0.02)
    perfect = cross_validate(Shifted(), np.column_stack([y, y]), y).class_scores()
    assert perfect["average_precision"][1] == pytest.approx(1)


def test_a_weight_counts_as_so_many_rows_in_the_curves():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.integers(0, 9, 300)})
    y, weights = X["x"] + random.normal(0, 3, 300) > 6, random.integers(1, 6, 300)

    def scored(rows, **options):
        folds = model_selection.PredefinedSplit(rows % 3)
        return cross_validate(NaiveBayesClassifier(), X.iloc[rows], y[rows], cv=folds, **options)

    weights[:] = weights.reshape(-1, 3)[:, :1].repeat(3)  # The folds weigh the same.
    weighted = scored(np.arange(300), sample_weight=weights)
    repeated = scored(np.arange(300).repeat(weights))
    for curve in ("roc_curve", "precision_recall_curve"):
        pd.testing.assert_frame_equal(getattr(weighted, curve)(), getattr(repeated, curve)())
    ours, copies = weighted.calibration_curve(), repeated.calibration_curve()
    assert ours["observed"].tolist() == pytest.approx(copies["observed"].tolist())
    assert 200 < ours["rows"].sum() < 300
