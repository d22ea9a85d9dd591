"""What each learner stores.

The names to the left of a `Field`, and those in a `choice`, are the file format. The attributes and
classes are not, and may be renamed. A new field needs a default, which older files take.
"""

from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from ...datasets._base.errors import InputError
from ...datasets.calendar_parts import CYCLES, are_sound_parts
from ...datasets.conventions import DEFAULT_CONVENTIONS, Conventions
from ...datasets.schema import Part, Schema
from ...datasets.time_zones import zone_named
from ...reasoning._jit import activations
from .._base.estimators import Learner
from ..boosting.estimators import GradientBoostingClassifier, GradientBoostingRegressor
from ..calibration.classifier import CalibratedClassifier
from ..calibration.regressor import ConformalRegressor
from ..drift.profile import Profile, Quantiles
from ..ensembles.adaboost import AdaBoostClassifier
from ..ensembles.bagging import BaggingClassifier
from ..forests.estimators import RandomForestClassifier, RandomForestRegressor
from ..linear.delta_rule import DeltaRuleClassifier, DeltaRuleRegressor
from ..linear.perceptron import Perceptron
from ..mlp.estimators import MLPClassifier, MLPRegressor
from ..mlp.layers import Architecture
from ..mlp.optimisers import Optimiser
from ..naive_bayes.classifier import NaiveBayesClassifier
from ..naive_bayes.statistics import Counts, Extremes, Moments
from ..naive_bayes.text import TextNaiveBayesClassifier
from ..naive_bayes.tokeniser import Tokeniser
from ..neighbours.knn import KNNClassifier, KNNRegressor
from ..neighbours.metrics import Metric
from ..neighbours.minkowski import Minkowski
from ..neighbours.nearest_mean import NearestMeanClassifier
from ..neighbours.training_set import TrainingSet
from ..networks.classifier import BayesNetClassifier
from ..regression.estimators import LinearRegression, LogisticRegression
from ..regression.tfidf import TfIdf
from ..svm.classifier import SVMClassifier
from ..svm.kernels import LINEAR, POLYNOMIAL, RBF, Kernel
from ..trees.estimators import C45Classifier, ID3Classifier, TreeRegressor
from ..trees.structures import Nodes
from ..trees.tree import Tree
from ..vectors.scaling import Scaling
from ..vectors.vectoriser import Vectoriser
from .archive import Reader, Writer
from .forms import (
    ABSENT,
    BOOL,
    BOOLS,
    FLOAT,
    FLOATS,
    INT,
    INTS,
    MATRIX,
    TEXT,
    WORDS,
    Field,
    Fields,
    Form,
    Unknown,
    array,
    choice,
    codebook,
    nullable,
    read_fields,
    record,
    sequence,
    shared,
    write_fields,
)
from .tree_sums import TREE_SUM
from .values import VALUE
from .wrappers import CALIBRATED, CONFORMAL


def write_learner(model: Any, writer: Writer) -> dict[str, Any]:
    """Its public name, its parameters and, unless it is only a template, its fitted fields."""
    kind: type = type(model)
    if kind not in FITTED:
        name = type(getattr(model, "estimator", None) or model).__name__
        raise InputError(
            f"This model cannot be saved: it holds a {name}, which is not one of priorly's "
            "learners."
        )
    parameters = write_fields(_parameters(kind), model, writer)
    written = {"learner": kind.__name__, "parameters": parameters}
    if model.__sklearn_is_fitted__():
        written["fitted"] = write_fields({**COMMON, **FITTED[kind]}, model, writer)
    return written


def read_learner(written: dict[str, Any], reader: Reader) -> Learner:
    if (kind := _BY_NAME.get(written["learner"])) is None:
        raise Unknown("learner", written["learner"])
    model: Learner = kind(**read_fields(_parameters(kind), written["parameters"], reader))
    if "fitted" in written:
        model.__dict__.update(read_fields({**COMMON, **FITTED[kind]}, written["fitted"], reader))
        model._restore()
        if not (model._is_sound() and _fits_profile(model)):
            raise ValueError(f"the parts of its {kind.__name__} do not fit together")
    return model


def _fits_profile(model: Learner) -> bool:
    if (profile := vars(model).get("_profile")) is None:
        return True
    return profile.is_sound() and bool(
        profile.texts or profile.schema is vars(model).get("schema_")
    )


@cache
def _parameters(kind: type) -> Fields:
    """One that a file lacks takes the constructor's default."""
    return {
        name: Field(name, nullable(_LEARNER) if name == "estimator" else VALUE, ABSENT)
        for name in signature(kind).parameters
    }


def _checked_schema(
    names: Any, categories: Any, units: Any, conventions: Any, parts: Any
) -> Schema:
    if not 0 < len(names) == len(categories) == len(units):
        raise ValueError("the columns do not each have their categories and unit")
    if not are_sound_parts(schema := Schema(names, categories, units, conventions, parts)):
        raise ValueError("the calendar parts are not those of its dates")
    for _, zone in conventions.clocks:
        zone_named(zone)
    return schema


def _read_classes(written: Any, reader: Reader) -> Any:
    classes = VALUE.read(written, reader)
    if not (isinstance(classes, np.ndarray) and classes.ndim == 1 and set(classes.tolist())):
        raise ValueError("the classes are not a list of labels")
    return classes


# Every learner has these.
COMMON: Fields = {
    "target": Field("_target", VALUE),
}

_LEARNER = shared(Form(write_learner, read_learner))
_CONVENTIONS = Form(
    lambda value, _: value.to_json(), lambda written, _: Conventions.from_json(written)
)
_COLUMN_NAMES = codebook("column", "the table")
_CLASSES = {"classes": Field("classes_", shared(Form(VALUE.write, _read_classes)))}
_PART = record(
    Part, date=Field("source", INT), part=Field("cycle", choice(**{x: x for x in CYCLES}))
)
_SCHEMA = record(
    _checked_schema,
    names=Field("names", _COLUMN_NAMES),
    categories=Field("categories", sequence(nullable(shared(codebook())), tuple)),
    units=Field("units", WORDS),
    reading=Field("conventions", _CONVENTIONS, DEFAULT_CONVENTIONS),
    calendar_parts=Field("parts", sequence(_PART, tuple), ()),
)
_QUANTILES = record(
    Quantiles,
    values=Field("values", MATRIX),
    under=Field("under", MATRIX),
    up_to=Field("up_to", MATRIX),
)
_PROFILE = record(
    Profile,
    columns=Field("schema", shared(_SCHEMA)),
    n_rows=Field("rows", INT),
    n_known=Field("known", INTS),
    quantiles=Field("quantiles", _QUANTILES),
    label_counts=Field("label_counts", INTS),
    text_columns=Field("texts", sequence(INT, tuple), ()),
    group_size=Field("group_size", FLOAT, 1.0),
)
_PROFILED = {"profile": Field("_profile", _PROFILE, None)}
_TABLE = {"columns": Field("schema_", shared(_SCHEMA))} | _PROFILED
_SCALING = record(
    Scaling,
    origin=Field("origin", FLOATS),
    factor=Field("factor", FLOATS),
    mean=Field("mean", FLOATS),
    sum_of_squares=Field("sum_of_squares", FLOATS),
    count=Field("n_known", FLOATS),
    minimum=Field("minimum", FLOATS),
    maximum=Field("maximum", FLOATS),
    modes=Field("modes", MATRIX, None),
)
_ENCODER = record(
    Vectoriser,
    scaling=Field("scaling", _SCALING),
    category_offsets=Field("offsets", INTS),
    category_inputs=Field("inputs", INTS),
    category_frequencies=Field("frequencies", FLOATS),
    missing_indicators=Field("indicators", INTS),
    n_inputs=Field("n_inputs", INT),
    bounds=Field("bounds", MATRIX, None),
)
_VECTORS = _TABLE | {"encoder": Field("_vectoriser", _ENCODER)}

_NODES = record(
    Nodes,
    column=Field("column", INTS),  # -1 in a leaf
    first_child=Field("first_child", INTS),
    n_children=Field("n_children", INTS),
    branch=Field("branch", INTS),  # 2**31 for all other categories
    depth=Field("depth", INTS),
    gain_table=Field("gain_table", INTS),  # -1 if there is none
    threshold=Field("threshold", FLOATS),  # NaN for a branch to each category; inf for "is blank"
    gain=Field("gain", FLOATS),
    weight=Field("weight", FLOATS),
    statistics=Field("totals", MATRIX),  # by class, or the mean and the sum of squares
)
_TREE = record(
    Tree,
    nodes=Field("nodes", _NODES),
    gain_tables=Field("gain_tables", array(np.float64, 3)),
    regression=Field("regression", BOOL),
)
_DECISION_TREE = _TABLE | {"tree": Field("_tree", _TREE)}
_TREE_SUM = _TABLE | {"trees": Field("_trees", TREE_SUM)}

_EXTREMES = record(
    Extremes, values=Field("values", MATRIX), count=Field("counts", array(np.float64, 3))
)
_GAUSSIANS = record(
    Moments,
    origin=Field("origin", FLOATS),
    count=Field("count", MATRIX),
    mean=Field("mean", MATRIX),
    sum_of_squares=Field("squares", MATRIX),
    extremes=Field("extremes", _EXTREMES, None),  # for the robust density
)
_NAIVE_BAYES = _TABLE | {
    "class_counts": Field("class_count_", FLOATS),
    "categorical": Field("_counts", sequence(record(Counts, counts=Field("table", MATRIX)))),
    "gaussian": Field("_moments", _GAUSSIANS),
    "rows_and_weight": Field("_rows_and_weight", FLOATS, None),
}
_TOKENISER = record(
    Tokeniser,
    stop_words=Field("stop_words", WORDS),
    stemmer=Field("stemmer", nullable(TEXT)),
    vocabulary=Field("vocabulary", nullable(WORDS)),
)
_TEXT_NAIVE_BAYES = _PROFILED | {
    "event_model": Field("_is_bernoulli", choice(multinomial=False, bernoulli=True)),
    "reading": Field("_conventions", _CONVENTIONS, DEFAULT_CONVENTIONS),
    "tokeniser": Field("_tokeniser", _TOKENISER),
    "text_columns": Field("_texts", nullable(_COLUMN_NAMES)),
    "other_columns": Field("_others", nullable(_LEARNER)),
    "class_counts": Field("class_count_", FLOATS),
    "word_counts": Field("feature_count_", MATRIX),
    "word_log_probabilities": Field("feature_log_prob_", MATRIX),
    "coefficients": Field("_coefficients", MATRIX),
    "intercepts": Field("_intercepts", FLOATS),
    "n_features": Field("n_features_in_", INT, ABSENT),  # of a matrix of counts
    "feature_names": Field("feature_names_in_", VALUE, ABSENT),
}

_MINKOWSKI = record(
    Minkowski,
    p=Field("p", FLOAT),
    averaged=Field("averaged", BOOL),
    factor=Field("factors", FLOATS),
    categorical=Field("is_categorical", BOOLS),
    mean=Field("means", FLOATS),
    spread=Field("spreads", FLOATS),
)
_DISTANCE = record(
    Metric,
    metric=Field("name", VALUE),
    scale=Field("scale", nullable(TEXT)),
    minkowski=Field("minkowski", _MINKOWSKI),
    origin=Field("origin", FLOATS),
    encoder=Field("vectoriser", nullable(_ENCODER)),
    bounds=Field("bounds", MATRIX, None),
)
_TRAINING_SET = record(
    TrainingSet,
    distance=Field("metric", _DISTANCE),
    points=Field("points", MATRIX),
    row_positions=Field("rows", INTS),
    row_points=Field("point_of", INTS),
    row_weights=Field("importance", FLOATS),
    row_targets=Field("targets", INTS),
    target_values=Field("values", FLOATS),
    predicts_mean=Field("predicts_mean", BOOL),
)
_KNN = _TABLE | {
    "training_set": Field("_training", _TRAINING_SET),
    "n_neighbors": Field("n_neighbors_", INT),
    "leave_one_out_scores": Field("_loo_scores", nullable(FLOATS)),
}
_NEAREST_MEAN = _VECTORS | {
    "class_counts": Field("class_count_", INTS),
    "centre": Field("_centre", FLOATS),
    "means": Field("_means", MATRIX),
    "variance": Field("_variance", FLOAT),
}

_TRAINED = _VECTORS | {
    "target_scaling": Field("_target_scaling", _SCALING),
    "shuffle_seed": Field("_shuffle_key", INT),
    "loss_curve": Field("loss_curve_", sequence(FLOAT)),
    "converged": Field("converged_", BOOL),
}
_SINGLE_LAYER = _TRAINED | {
    "weights": Field("_weights", MATRIX),
    # By unit: its latest weights, and the sums that give their average.
    "running_weights": Field("_running_weights", array(np.float64, 3)),
    "n_rows_seen": Field("_rows_seen", sequence(INT)),
}
_ACTIVATION = choice(
    identity=activations.IDENTITY,
    piecewise_linear=activations.PIECEWISE_LINEAR,
    sigmoid=activations.SIGMOID,
    tanh=activations.TANH,
    relu=activations.RELU,
)
_ARCHITECTURE = record(
    Architecture,
    layer_sizes=Field("layer_sizes", INTS),
    activation=Field("activation", _ACTIVATION),
    classifier=Field("is_classifier", BOOL),
    loss=Field("is_cross_entropy", choice(squared_error=False, cross_entropy=True)),
    l2_penalty=Field("alpha", FLOAT),
)
_OPTIMISER = record(
    Optimiser,
    solver=Field("is_adam", choice(sgd=False, adam=True)),
    learning_rate=Field("learning_rate", FLOAT),
    momentum=Field("momentum", FLOAT),
    moments=Field("moments", MATRIX),
    n_steps=Field("n_steps", INTS),
)
_MLP = _TRAINED | {
    "architecture": Field("_architecture", _ARCHITECTURE),
    "weights": Field("_parameters", FLOATS),
    "optimiser": Field("_optimiser", _OPTIMISER),
    "validation_loss_curve": Field("validation_loss_curve_", sequence(FLOAT)),
}

_TF_IDF = record(
    TfIdf,
    column=Field("column", VALUE),
    tokeniser=Field("tokeniser", _TOKENISER),
    idf=Field("idf", FLOATS),
    has_blanks=Field("has_blanks", BOOL),
)
_REGRESSION = _VECTORS | {
    "texts": Field("_words", sequence(_TF_IDF)),
    "weights": Field("_weights", MATRIX),  # of the scaled inputs, the words, and the intercept
    "input_means": Field("_means", FLOATS),
    "penalty": Field("_strength", FLOAT),
    "n_iter": Field("n_iter_", INT),
    "converged": Field("converged_", BOOL),
}

_KERNEL = record(
    Kernel,
    name=Field("kind", choice(linear=LINEAR, polynomial=POLYNOMIAL, rbf=RBF)),
    gamma=Field("gamma", FLOAT),
    coef0=Field("coef0", FLOAT),
    degree=Field("degree", INT),
)
_SVM = _VECTORS | {
    "kernel": Field("_kernel", _KERNEL),
    "centre": Field("_centre", FLOATS),
    "classes_seen": Field("_classes_seen", INTS),
    "class_offsets": Field("_class_starts", INTS),
    "support_rows": Field("support_", INTS),
    # A column each, zero-padded to a multiple of 4.
    "support_vectors": Field("_support_vectors", MATRIX),
    "dual_coefficients": Field("_coefficients", MATRIX),
    "intercepts": Field("intercept_", FLOATS),
    "n_iter": Field("n_iter_", INT),
    "converged": Field("converged_", BOOL),
}

_ENSEMBLE = _TABLE | {"members": Field("estimators_", sequence(_LEARNER))}
_BAGGING = _ENSEMBLE | {
    "member_columns": Field("estimators_features_", sequence(INTS)),
    "out_of_bag_score": Field("oob_score_", FLOAT, ABSENT),
    "out_of_bag_probabilities": Field("oob_decision_function_", MATRIX, ABSENT),
}
_ADABOOST = _ENSEMBLE | {
    "member_errors": Field("estimator_errors_", FLOATS),
    "member_weights": Field("estimator_weights_", FLOATS),
}
_BOOSTING = _TREE_SUM | {
    "n_iter": Field("n_iter_", INT),
    "settings": Field("settings_", VALUE),
    "validation_losses": Field("_losses", MATRIX),  # a row for each look: the round, and the loss
    "importances": Field("feature_importances_", FLOATS),
}
_FOREST = _TREE_SUM | {
    "importances": Field("feature_importances_", FLOATS),
    "out_of_bag_score": Field("oob_score_", FLOAT, ABSENT),
    "out_of_bag_probabilities": Field("oob_decision_function_", MATRIX, ABSENT),
    "out_of_bag_predictions": Field("oob_prediction_", FLOATS, ABSENT),
}

# The only learners that a file can make, with the fields that each has beside the common ones.
FITTED: dict[type, Fields] = {
    ID3Classifier: _CLASSES | _DECISION_TREE,
    C45Classifier: _CLASSES | _DECISION_TREE,
    TreeRegressor: _DECISION_TREE,
    NaiveBayesClassifier: _CLASSES | _NAIVE_BAYES,
    TextNaiveBayesClassifier: _CLASSES | _TEXT_NAIVE_BAYES,
    BayesNetClassifier: _CLASSES | _TABLE | {"network": Field("network_", VALUE)},
    KNNClassifier: _CLASSES | _KNN,
    KNNRegressor: _KNN,
    NearestMeanClassifier: _CLASSES | _NEAREST_MEAN,
    LogisticRegression: _CLASSES | _REGRESSION,
    LinearRegression: _REGRESSION,
    Perceptron: _CLASSES | _SINGLE_LAYER,
    DeltaRuleClassifier: _CLASSES | _SINGLE_LAYER,
    DeltaRuleRegressor: _SINGLE_LAYER,
    MLPClassifier: _CLASSES | _MLP,
    MLPRegressor: _MLP,
    SVMClassifier: _CLASSES | _SVM,
    BaggingClassifier: _CLASSES | _BAGGING,
    RandomForestClassifier: _CLASSES | _FOREST,
    RandomForestRegressor: _FOREST,
    AdaBoostClassifier: _CLASSES | _ADABOOST,
    GradientBoostingClassifier: _CLASSES | _BOOSTING,
    GradientBoostingRegressor: _BOOSTING,
    CalibratedClassifier: {"estimator": Field("estimator_", _LEARNER), **CALIBRATED},
    ConformalRegressor: {"estimator": Field("estimator_", _LEARNER), **CONFORMAL},
}
_BY_NAME = {kind.__name__: kind for kind in FITTED}
