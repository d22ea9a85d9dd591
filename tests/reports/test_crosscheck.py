from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from corpus import corpus_file
from oracle import net_n, random_cpts
from sklearn.base import is_regressor
from tables import messy

from priorly import learning
from priorly.datasets import example_path, load_table, read_table
from priorly.learning import ID3Classifier, NaiveBayesClassifier, evaluate
from priorly.learning.catalogue import CLASSIFIERS, REGRESSORS
from priorly.learning.neighbours.metrics import METRICS
from priorly.reasoning import CPT, BayesNet, JointTable, MostProbable, read_network, write_network
from priorly.reports import crosscheck

EXAM = load_table("exam_marks")
SLOW_FOR_PGMPY = ("barley", "link", "munin2", "pathfinder", "pigs")
NETWORKS = [
    *("alarm", "andes", "asia", "hepar2", "insurance", "munin1", "win95pts"),
    *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_FOR_PGMPY),
]


def shifted(method, X):
    return np.roll(method(X), 1, 0)


def failed(check):
    assert not check.ok
    assert "DISAGREEMENT" in repr(check)
    return set(check.disagreements["check"])


@pytest.mark.parametrize("name", NETWORKS)
def test_standard_networks_equal_pgmpys_reading(name):
    check = crosscheck(corpus_file(f"networks/{name}.bif.gz"), cases=4)
    assert set(check.comparisons["verdict"]) == {"agrees"}
    assert {
        "table",
        "query",
        "predict_proba",
        "log_likelihood",
        "marginals",
        "most_probable",
    } <= set(check.summary.index)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("penguins", "body_mass_g"),
        ("titanic_train", "Survived"),
        ("penguins", "species"),
        ("bank-additional", "y"),
        ("winequality-red", "quality"),
    ],
)
def test_real_tables_equal_scikit_learn(name, target):
    table = read_table(corpus_file(f"tables/{name}.csv"))
    check = crosscheck(evaluate(table, target, cv=2, tune=False))
    assert set(check.comparisons["verdict"]) == {"agrees"}
    assert check.summary["kind"].to_dict()["tree accuracy"] == "at least"


def test_networks_built_in_python_raise_no_false_alarm():
    assert crosscheck(net_n(), pd.DataFrame({"B": [1.0, None, 0.0]}), "A").ok
    random = np.random.default_rng(0)
    for _ in range(10):
        assert crosscheck(BayesNet(random_cpts(random)), cases=4).ok


def test_awkward_tables_raise_no_false_alarm():
    random = np.random.default_rng(0)
    y = pd.Series(random.choice(list("abc"), 80))
    X = pd.DataFrame(
        {
            "time": pd.to_datetime(1.7e9 + random.integers(0, 50, 80), unit="s"),
            "blank for a": pd.Series(random.normal(size=80)).mask(y == "a"),
            "text": pd.Series(random.choice(["u", "v", ""], 80)).mask(y == "b"),
            "flag": pd.array(random.choice([True, False, None], 80), "boolean"),
            "code": random.integers(0, 4, 80),
            "same": 1,
            "empty": np.nan,
        }
    )
    models = [
        *(entry.make() for entry in CLASSIFIERS.values() if not entry.needs_text),
        ID3Classifier(min_samples_leaf=4, categorical=["code"]),
        ID3Classifier(criterion="gini", binary_splits=True, pruning="reduced_error"),
        NaiveBayesClassifier(alpha=0.5),
        *(learning.KNNClassifier(metric=name, p=3, weights="distance") for name in METRICS),
        learning.KNNClassifier(metric=lambda a, b: np.nansum(abs(a - b)), scale="minmax"),
        learning.MLPClassifier((5, 4), activation="tanh"),
        learning.DeltaRuleClassifier(activation="relu", scale="minmax"),
        *(learning.SVMClassifier(kernel=kernel) for kernel in ("linear", "poly")),
        learning.AdaBoostClassifier(NaiveBayesClassifier()),
        learning.BaggingClassifier(learning.SVMClassifier(), 3, max_features=3),
    ]
    regressors = [entry.make() for entry in REGRESSORS.values()]
    for check in (
        crosscheck(models, X, y),
        crosscheck(regressors, X, 1e6 + random.normal(size=80)),
    ):
        assert set(check.comparisons["verdict"]) == {"agrees"}, check.disagreements.to_string()


@pytest.mark.parametrize(
    "entry", [*CLASSIFIERS.values(), *REGRESSORS.values()], ids=lambda x: x.title
)
def test_each_learners_check_can_fail(entry):
    X, kind, amount = messy()
    X["note"], model = "see the file on " + kind * 2, entry.make()
    y = amount if is_regressor(model) else kind
    assert crosscheck(model.fit(X, y), X, y).ok
    for method in ("predict", "predict_proba", "decision_function", "pairwise_margins"):
        if hasattr(model, method):
            setattr(model, method, partial(shifted, getattr(model, method)))
    assert failed(crosscheck(model, X, y))


def test_an_impossible_row_is_confirmed():
    rows = pd.DataFrame({"lung": ["yes"], "either": ["no"]})
    assert (
        crosscheck(example_path("asia"), rows, "smoke").summary.loc["impossible row", "verdict"]
        == "agrees"
    )


def test_a_network_with_swapped_parents_fails():
    path = example_path("exam_marks.bif")
    net = read_network(path)
    swapped = CPT("Marks", ["high", "low"], net.cpt("Marks").table, ["Studied", "Mood"])
    wrong = BayesNet([net.cpt("Studied"), net.cpt("Mood"), swapped])
    assert failed(crosscheck(wrong, reference=path)) >= {"table", "query", "predict_proba"}


def test_a_file_with_stand_ins_for_its_labels(tmp_path):
    def network(chance):
        root = CPT("heart rate", ["<60", "60+"], [chance, 1 - chance])
        return BayesNet([root, CPT("ill", [True, False], [[0.1, 0.9], [0.3, 0.7]], [root.name])])

    write_network(network(0.2), path := tmp_path / "n.bif")
    check = crosscheck(path, cases=2)
    assert check.ok
    assert "table" in check.summary.index
    assert "table" in failed(crosscheck(network(0.25), reference=path, cases=2))


def test_a_file_that_pgmpy_cannot_read_has_its_inference_checked(tmp_path):
    write_network(net_n(), path := tmp_path / "weka.bif", format="xmlbif")
    check = crosscheck(path, cases=2)
    assert check.ok
    assert any("only the inference is checked" in notice for notice in check.notices)


def test_a_fitted_networks_notice_names_its_shares():
    net = learning.fit_network(load_table("exam_marks"), [("Mood", "Marks")])
    check = crosscheck(net, cases=2)
    assert "share of the rows" in check.summary.index
    assert any("shares of the fitted rows" in notice for notice in check.notices)
    assert not any("only the inference" in notice for notice in check.notices)


@pytest.mark.parametrize("error", [1e-8, np.nan])
def test_a_slightly_wrong_engine_fails(error):
    class Drifting(BayesNet):
        def query(self, *arguments):
            return super().query(*arguments) + error

    assert failed(crosscheck(Drifting(map(net_n().cpt, "AB")))) == {"query"}


def test_wrong_learners_fail():
    X, y = EXAM.iloc[:, :-1], EXAM["Marks"]
    shuffled = y.sample(frac=1, random_state=0).to_numpy()
    assert failed(crosscheck(NaiveBayesClassifier().fit(X, shuffled), X, y)) == {
        "naive Bayes probability"
    }
    assert "split gain" in failed(crosscheck(ID3Classifier().fit(X, shuffled), X, y))

    class Contrary(ID3Classifier):
        def predict_proba(self, X):
            return super().predict_proba(X)[:, ::-1]

        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]

    assert failed(crosscheck(Contrary(), EXAM, "Marks")) == {"tree probability", "tree accuracy"}


def test_wrong_marginals_and_settings_fail():
    class Careless(BayesNet):
        def marginals(self, evidence):
            return super().marginals(evidence) * 0.999

        def most_probable(self, evidence, variables=None):
            best = super().most_probable(evidence, variables)
            return MostProbable(dict.fromkeys(best.assignment, "yes"), best.log_probability)

    asia = read_network(example_path("asia"))
    check = crosscheck(Careless(map(asia.cpt, asia.variables)), pd.DataFrame({"smoke": ["no"]}))
    assert failed(check) == {"marginals", "most_probable"}
    assert check.disagreements["case"].str.contains("changing one variable").any()


def test_joint_tables():
    cells = load_table("dentist")
    assert crosscheck(JointTable(cells), cells).ok
    assert crosscheck(JointTable(EXAM.value_counts()), EXAM.value_counts()).ok
    assert crosscheck(JointTable.from_network(net_n())).ok
    wrong = JointTable(cells.assign(probability=cells["probability"].to_numpy()[::-1]))
    assert "joint table query" in failed(crosscheck(wrong, cells))


def test_a_biased_sampler_fails():
    class Deaf(BayesNet):
        def estimate(self, targets, evidence, method, seed):
            return super().estimate(
                targets, None if method == "rejection" else evidence, method=method, seed=seed
            )

    check = crosscheck(Deaf(map(net_n().cpt, "AB")), pd.DataFrame({"B": [1]}), "A")
    assert failed(check) == {"estimate: rejection"}
    assert set(check.disagreements["peer"]) == {"pgmpy, exact", "pgmpy, sampled"}


def test_fitted_tables_and_scores_equal_pgmpys():
    X, kind, _ = messy(200)
    frame = X.join(kind)
    net = learning.fit_network(
        frame, [("size", "kind"), ("colour", "kind"), ("day", "kind"), ("kind", "flag")]
    )
    check = crosscheck(net, frame)
    assert set(check.comparisons["verdict"]) == {"agrees"}, check.disagreements.to_string()
    assert {"structure score", "fitted table, BDeu"} < set(check.summary.index)
    X, y = EXAM.iloc[:, :-1], EXAM["Marks"]
    wrong = learning.BayesNetClassifier().fit(X[:900], y[:900])
    assert failed(crosscheck(wrong, X, y)) == {"network classifier table, given our prior"}


@pytest.mark.parametrize("y", [np.full(300, 0.1), 1e9 + np.arange(300) % 7 / 1000])
def test_awkward_quantities_raise_no_false_alarm(y):
    X = np.random.default_rng(0).normal(size=(300, 2))
    check = crosscheck([entry.make() for entry in REGRESSORS.values()], X, y)
    assert check.ok, check.disagreements.to_string()


def test_a_wrong_predict_fails():
    model = NaiveBayesClassifier().fit(EXAM.iloc[:, :-1], EXAM["Marks"])
    model.predict = lambda X: np.full(len(X), "high")
    assert failed(crosscheck(model, EXAM, "Marks")) == {"predict follows the scores"}


def test_polars_and_numpy_rows():
    email = pl.from_pandas(load_table("email_reading"))
    assert crosscheck(NaiveBayesClassifier(), email, "UserAction").ok
    assert crosscheck(ID3Classifier(), email.drop("UserAction"), email["UserAction"]).ok
    assert crosscheck(ID3Classifier(), email.to_numpy(), 4).ok
    assert crosscheck(example_path("asia"), pl.DataFrame({"xray": ["yes"]}), "lung").ok
