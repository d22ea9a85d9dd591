"""Every learner, with the names that it has in evaluations and on the command line."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..datasets.labels import loose_text
from ._base.estimators import TableLearner
from .boosting.estimators import GradientBoostingClassifier, GradientBoostingRegressor
from .ensembles.adaboost import AdaBoostClassifier
from .ensembles.bagging import BaggingClassifier
from .forests.estimators import RandomForestClassifier, RandomForestRegressor
from .linear.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from .linear.perceptron import Perceptron
from .mlp.estimators import MLPClassifier, MLPRegressor
from .naive_bayes.classifier import NaiveBayesClassifier
from .naive_bayes.text import TextNaiveBayesClassifier
from .neighbours.knn import KNNClassifier, KNNRegressor
from .neighbours.nearest_mean import NearestMeanClassifier
from .networks.classifier import BayesNetClassifier
from .regression.estimators import LinearRegression, LogisticRegression
from .svm.classifier import SVMClassifier
from .trees.estimators import C45Classifier, ID3Classifier, TreeRegressor


class Size(NamedTuple):
    rows: float
    distinct: float  # rows
    columns: float
    inputs: float  # with categories one-hot
    classes: float
    words: float = 0  # in a row's sentences


class Variant(NamedTuple):
    """Settings for `evaluate` to try in place of the defaults."""

    settings: dict[str, Any]
    cost: float = 1.0  # beside theirs


class Entry(NamedTuple):
    title: str
    make: Callable[[], Any]
    seconds: Callable[[Size], float]  # to fit on a table and predict a tenth of it, very roughly
    dial: tuple[str, tuple[Any, ...]] | None  # the setting that matters most, and values to try
    needs_text: bool = False
    is_given: bool = False  # the user's own estimator, which is used as it is
    may_read_text: bool = False  # beside the other columns, or alone
    variants: tuple[Variant, ...] = ()  # the most promising first
    patience: float = 120  # the most seconds that all its fits may take, unless it is asked for

    @property
    def reads_text(self) -> bool:
        return self.needs_text or self.may_read_text


_DEPTH = "max_depth", (1, 2, 3, 5, 8, None)
_ALPHA = "alpha", (0.01, 0.1, 1.0, 10.0, 100.0)
_NEIGHBOURS = "n_neighbors", (1, 3, 5, 10, 20, 50)
_EPOCHS = "max_iter", (1, 3, 10, 100, 10_000)
_PENALTY = "alpha", (0.001, 0.01, 0.1, 1.0, 10.0)
_LEAVES = "max_leaf_nodes", (2, 4, 8, 16, 32, 64)
_LEAF = "min_samples_leaf", (1, 2, 5, 10, 30)
_SMOOTHING = Variant({"alpha": 0.1}), Variant({"alpha": 5.0})
_LARGER_LEAVES = Variant({"min_samples_leaf": 10}), Variant({"min_samples_leaf": 40})
_WEIGHT_DECAY = Variant({"alpha": 3.0}), Variant({"alpha": 0.01})
_VOTERS = tuple(Variant({"n_neighbors": k, "weights": "distance"}) for k in (20, 7, 50))
_TREE_SHAPES = (
    Variant({"grow_policy": "symmetric"}, 0.6),
    Variant({"max_leaf_nodes": 8}, 0.7),
    Variant({"grow_policy": "best_first", "max_leaf_nodes": 64}),
)
_SCALE = "scale", (None, "minmax", "standard")


def _tree_cost(size: Size) -> float:
    return 2e-7 * size.rows * size.columns


def _forest_cost(size: Size) -> float:
    tried = size.columns**0.5 if size.classes > 1 else size.columns
    return 0.01 + 4e-6 * size.rows * (tried + 2)


def _knn_cost(size: Size) -> float:
    return 3e-12 * size.distinct**2 * (size.columns + 5)


def _linear_cost(size: Size) -> float:
    return 5e-9 * size.rows * (2 * size.columns + 20) * max(1, size.classes - 1)


def _regression_cost(size: Size) -> float:
    outputs = size.classes if size.classes > 2 else size.classes / 2
    return (
        2e-3 + 2e-8 * size.rows * (size.columns + 10 + 10 * size.words) * outputs + _text_cost(size)
    )


def _text_cost(size: Size) -> float:
    return 3e-7 * size.rows * size.words


def _mlp_cost(size: Size) -> float:
    rows = min(5 * size.rows, 25_000 + size.rows)  # A small table gets more epochs.
    return 2e-7 * rows * (2 * size.columns + size.inputs / 5 + size.classes + 20)


def _pass_cost(size: Size) -> float:
    return 1e-8 * size.rows * (size.inputs + size.classes)


def _boosting_cost(size: Size) -> float:
    # A small table's time goes on its trees' nodes, and quantities get more rounds than classes.
    nodes = 1e-4 * size.rows**0.5 * {1.0: 4.0, 2.0: 1.0}.get(size.classes, 0.8 * size.classes)
    rows = 1.5e-6 * size.rows * max(1, size.classes / 3)
    return float(max(nodes, rows) * (size.columns + 6))


CLASSIFIERS = {
    "id3": Entry("ID3", ID3Classifier, _tree_cost, _DEPTH, variants=_LARGER_LEAVES),
    "c45": Entry("C4.5", C45Classifier, _tree_cost, _DEPTH, variants=_LARGER_LEAVES),
    "naive-bayes": Entry(
        "Naive Bayes", NaiveBayesClassifier, _pass_cost, _ALPHA, variants=_SMOOTHING
    ),
    "bayes-net": Entry(
        "Bayesian network",
        BayesNetClassifier,
        lambda size: (2e-6 + 1e-9 * size.columns) * size.rows * size.columns + 1e-3 * size.columns,
        ("pseudocount", _ALPHA[1]),
    ),
    "knn": Entry("kNN", KNNClassifier, _knn_cost, _NEIGHBOURS, variants=_VOTERS),
    "nearest-mean": Entry("Nearest mean", NearestMeanClassifier, _pass_cost, _SCALE),
    "logistic": Entry(
        "Logistic regression",
        LogisticRegression,
        _regression_cost,
        ("C", _ALPHA[1]),
        may_read_text=True,
        variants=(Variant({"C": 30.0}, 2), Variant({"l1_ratio": 1.0}, 4)),
    ),
    "perceptron": Entry(
        "Perceptron", Perceptron, _linear_cost, ("max_iter", (1, 3, 10, 100, 1000))
    ),
    "delta-rule": Entry("Delta rule", DeltaRuleClassifier, _linear_cost, _EPOCHS),
    "mlp": Entry("MLP", MLPClassifier, _mlp_cost, _PENALTY, variants=_WEIGHT_DECAY),
    "svm": Entry(
        "SVM",
        SVMClassifier,
        lambda size: 1e-10 * size.distinct**2 * (size.inputs + 20) + 2e-4 * size.classes**2,
        ("C", _ALPHA[1]),
        variants=(Variant({"C": 10.0}, 1.5), Variant({"C": 100.0}, 3)),
    ),
    "bagging": Entry(
        "Bagging",
        BaggingClassifier,
        lambda size: 10 * _tree_cost(size),
        ("n_estimators", (1, 3, 10, 30, 60)),
    ),
    "adaboost": Entry(
        "AdaBoost",
        AdaBoostClassifier,
        lambda size: 3 * _tree_cost(size),
        ("n_estimators", (1, 5, 15, 50, 150)),
    ),
    "boosting": Entry(
        "Gradient boosting",
        GradientBoostingClassifier,
        _boosting_cost,
        _LEAVES,
        variants=_TREE_SHAPES,
        patience=1800,
    ),
    "forest": Entry(
        "Random forest",
        RandomForestClassifier,
        _forest_cost,
        _LEAF,
        variants=(
            Variant({"max_features": 0.5}, 1.5),
            Variant({"min_samples_leaf": 5}, 0.7),
            Variant({"min_samples_leaf": 10, "max_features": 0.4}),
        ),
    ),
    "multinomial": Entry(
        "Multinomial naive Bayes",
        TextNaiveBayesClassifier,
        _text_cost,
        _ALPHA,
        True,
        variants=_SMOOTHING,
    ),
    "bernoulli": Entry(
        "Bernoulli naive Bayes",
        partial(TextNaiveBayesClassifier, "bernoulli"),
        _text_cost,
        _ALPHA,
        True,
        variants=_SMOOTHING,
    ),
}
REGRESSORS = {
    "tree": Entry("Regression tree", TreeRegressor, _tree_cost, _DEPTH, variants=_LARGER_LEAVES),
    "forest": Entry(
        "Random forest",
        RandomForestRegressor,
        _forest_cost,
        _LEAF,
        variants=(
            Variant({"max_features": 0.35}, 0.5),
            Variant({"max_features": 0.5, "min_samples_leaf": 5}, 0.3),
        ),
    ),
    "knn": Entry("kNN", KNNRegressor, _knn_cost, _NEIGHBOURS, variants=_VOTERS),
    "linear": Entry(
        "Linear regression",
        LinearRegression,
        _regression_cost,
        _ALPHA,
        may_read_text=True,
        variants=(Variant({"l1_ratio": 1.0}, 4),),
    ),
    "delta-rule": Entry("Delta rule", DeltaRuleRegressor, _linear_cost, _EPOCHS),
    "mlp": Entry("MLP", MLPRegressor, _mlp_cost, _PENALTY, variants=_WEIGHT_DECAY),
    "boosting": Entry(
        "Gradient boosting",
        GradientBoostingRegressor,
        _boosting_cost,
        _LEAVES,
        variants=_TREE_SHAPES,
        patience=1800,
    ),
}
_ENTRIES = [*CLASSIFIERS.items(), *REGRESSORS.items()]
LEARNERS = tuple(dict.fromkeys(type(entry.make()) for _, entry in _ENTRIES))
# In reverse, so that a class with two entries stands for the first.
_SHORT_NAMES = {
    loose_text(spelling): name
    for name, entry in reversed(_ENTRIES)
    for spelling in (name, entry.title, type(entry.make()).__name__)
}


def short_name(name: Any) -> Any:
    """A learner's key in the catalogue, from that, its title or its class. Other names stay.

    >>> short_name("C4.5"), short_name("C45Classifier"), short_name("mine")
    ('c45', 'c45', 'mine')
    """
    return _SHORT_NAMES.get(loose_text(name), name)


def entry_for(title: str, estimator: Any) -> Entry:
    """An entry for an estimator as it stands. Another library's is costed as a small forest."""
    reads_text = not isinstance(estimator, TableLearner)
    unknown = Entry(title, lambda: estimator, lambda size: 10 * _tree_cost(size), None, reads_text)
    like = next((x for _, x in _ENTRIES if type(x.make()) is type(estimator)), unknown)
    return like._replace(title=title, make=unknown.make, is_given=True, variants=())
