import numpy as np
import pandas as pd
import pytest
from corpus import corpus_file
from oracle import net_n, random_cpts

from priorly.datasets import example_path, load_table, read_table
from priorly.learning import ID3Classifier, NaiveBayesClassifier, evaluate
from priorly.reasoning import CPT, BayesNet, JointTable, MostProbable, read_network
from priorly.reports import crosscheck

EXAM = load_table("exam_marks")
NETWORKS = [
    "alarm",
    "andes",
    "asia",
    "barley",
    "hepar2",
    "insurance",
    "link",
    "munin1",
    "munin2",
    "pathfinder",
    "pigs",
    "win95pts",
]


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
        ("titanic_train", "Survived"),
        ("penguins", "species"),
        ("bank-additional", "y"),
        ("winequality-red", "quality"),
    ],
)
def test_real_tables_equal_scikit_learn(name, target):
    check = crosscheck(evaluate(read_table(corpus_file(f"tables/{name}.csv")), target, cv=2))
    assert set(check.comparisons["verdict"]) == {"agrees"}
    assert check.summary["kind"].to_dict()["tree accuracy"] == "statistical"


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
        ID3Classifier(),
        ID3Classifier(min_samples_leaf=4, categorical=["code"]),
        NaiveBayesClassifier(alpha=0.5),
    ]
    assert set(crosscheck(models, X, y).comparisons["verdict"]) == {"agrees"}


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
