"""scikit-learn's nearest equivalent of each learner, and the preparation that it needs."""

from typing import Any

import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ... import learning
from ...datasets import column_kinds
from ...learning.boosting.estimators import GradientBoosting

_TREE = "max_depth min_samples_split min_samples_leaf max_features"
_BAGGING = "n_estimators max_samples bootstrap"
_FOREST = f"{_TREE} {_BAGGING}"
_BOOSTING = "max_iter learning_rate max_leaf_nodes max_depth min_samples_leaf early_stopping"
_MLP = (
    "hidden_layer_sizes solver alpha batch_size learning_rate_init momentum max_iter tol "
    "n_iter_no_change early_stopping"
)
# Each learner's peer, and the settings that mean the same in both.
_PEERS: dict[type, tuple[Any, str]] = {
    learning.ID3Classifier: (tree.DecisionTreeClassifier(criterion="entropy"), _TREE),
    learning.TreeRegressor: (tree.DecisionTreeRegressor(), _TREE),
    learning.KNNClassifier: (neighbors.KNeighborsClassifier(), "n_neighbors"),
    learning.KNNRegressor: (neighbors.KNeighborsRegressor(), "n_neighbors"),
    learning.NearestMeanClassifier: (neighbors.NearestCentroid(), ""),
    learning.Perceptron: (linear_model.Perceptron(), "max_iter"),
    learning.DeltaRuleClassifier: (linear_model.SGDClassifier("log_loss"), "max_iter"),
    learning.DeltaRuleRegressor: (linear_model.SGDRegressor(), "max_iter"),
    learning.MLPClassifier: (neural_network.MLPClassifier(nesterovs_momentum=False), _MLP),
    learning.MLPRegressor: (neural_network.MLPRegressor(nesterovs_momentum=False), _MLP),
    learning.SVMClassifier: (svm.SVC(), "C kernel degree gamma coef0 tol"),
    learning.BaggingClassifier: (ensemble.BaggingClassifier(), _BAGGING),
    learning.RandomForestClassifier: (ensemble.RandomForestClassifier(), _FOREST),
    learning.RandomForestRegressor: (ensemble.RandomForestRegressor(), _FOREST),
    learning.GradientBoostingClassifier: (ensemble.HistGradientBoostingClassifier(), _BOOSTING),
    learning.GradientBoostingRegressor: (ensemble.HistGradientBoostingRegressor(), _BOOSTING),
    learning.AdaBoostClassifier: (ensemble.AdaBoostClassifier(), "n_estimators learning_rate"),
}


def counterpart(model: Any, seed: int = 0, alike: bool = True) -> Any:
    """With our model's settings if `alike`, and otherwise with its defaults."""
    peer, shared = next(pair for kind, pair in _PEERS.items() if isinstance(model, kind))
    given = {name: getattr(model, name) for name in shared.split() if alike}
    settings = {name: value for name, value in given.items() if value is not None}
    if isinstance(model, GradientBoosting):
        settings = {name: value for name, value in settings.items() if value != "auto"}
    if alike and getattr(model, "criterion", None) == "gini":
        settings["criterion"] = "gini"
    if "random_state" in peer.get_params():
        settings["random_state"] = seed
    peer = clone(peer).set_params(**settings)
    if isinstance(model, learning.MLPRegressor | learning.DeltaRuleRegressor):
        return TransformedTargetRegressor(peer, transformer=StandardScaler(), check_inverse=False)
    return peer


def preparation(X: pd.DataFrame, scaled: bool = True, most_categories: int | None = None) -> Any:
    """Only the steps that this table needs: one-hot categories, and mean-filled, scaled numbers."""
    numeric = (column_kinds(X) == "numeric").to_numpy()
    has_blanks = X.loc[:, numeric].isna().any(axis=None)
    steps = [SimpleImputer(keep_empty_features=True)] if has_blanks else []
    steps += [StandardScaler()] if scaled else []
    for_numbers = make_pipeline(*steps) if len(steps) > 1 else steps[0] if steps else "passthrough"
    if numeric.all():
        return for_numbers
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=most_categories
    )
    if not numeric.any():
        return one_hot
    return make_column_transformer((one_hot, ~numeric), remainder=for_numbers)
