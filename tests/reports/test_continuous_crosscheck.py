"""The cross-check of networks with continuous variables: its references, and that it can fail."""

import numpy as np
import pandas as pd
import pytest
from mixed_networks import conditional_gaussian_network, gaussian_network, logistic_network
from scipy import integrate, special, stats

from priorly.datasets import UnknownLabel
from priorly.learning import fit_network
from priorly.reasoning import CPT, BayesNet, Estimated, LinearGaussian, Logistic, to_pgmpy
from priorly.reports import crosscheck
from priorly.reports.checks import fitted_regressions
from priorly.reports.checks.integration import Integrator


def failed(check):
    return set(check.disagreements["check"])


def replaced(net, node):
    return BayesNet(node if name == node.name else net.cpt(name) for name in net.variables)


def test_the_integration_equals_scipys_of_the_density_written_out():
    def density(age):
        smoker = np.array([0, 1])
        ill = special.expit(-6 + 0.1 * age + smoker)
        costs = stats.norm.pdf(500, [100 + 2 * age, 900 + 5 * age], [40, 200])
        ages = stats.norm.pdf(age, 50 - 4 * smoker, 12)
        return ([0.7, 0.3] * ages) @ ((1 - ill) * costs[0] + ill * costs[1])

    total, moment, above = (
        integrate.quad(f, low, 200, epsabs=0)[0]
        for f, low in ((density, -100), (lambda x: x * density(x), -100), (density, 60))
    )
    found = Integrator(logistic_network()).posterior("age", {"cost": 500}).fine
    assert (found.log_density, found.mean()) == pytest.approx((np.log(total), moment / total))
    assert found.above(60) == pytest.approx(above / total, abs=1e-5)
    assert found.quantile(1 - above / total) == pytest.approx(60, abs=1e-3)


def test_each_kind_of_network_meets_its_references():
    peers = []
    for net in (gaussian_network(), conditional_gaussian_network(), logistic_network()):
        table = crosscheck(net, cases=8).comparisons
        assert set(table["verdict"]) == {"agrees"}
        peers.append(set(table["peer"]) - {"the closed form", "networkx"})
        is_estimate = table["check"].str.endswith("estimated")
        assert ((table["kind"] == "statistical") == is_estimate).all()
    assert peers == [{"pgmpy"}, set(), {"numerical integration"}]


def test_pgmpys_rounding_does_not_matter_in_small_units():
    net = BayesNet([LinearGaussian("a", 1e-7, 1e-8), LinearGaussian("b", 0, 1e3, {"a": 1e11})])
    assert set(crosscheck(net, cases=6).comparisons["verdict"]) == {"agrees"}


def test_variables_without_noise_raise_no_false_alarm():
    nodes = [
        LinearGaussian("set", -0.0065, 0),
        LinearGaussian("a", 1, 100, {"set": -40085.3}),
        LinearGaussian("b", 2, 3, {"a": 0.7, "set": 7.85}),
        LinearGaussian("sum", 0, 0, {"a": 1.1, "b": 0.3}),
    ]
    rows = pd.DataFrame({"set": [-0.0065, None], "a": 250.0, "b": 170.0})
    check = crosscheck(BayesNet(nodes), rows, "sum")
    assert check.ok
    assert {"no variance.", "the target."} <= {" ".join(x.split()[-2:]) for x in check.notices}


ESTIMATED = logistic_network, pd.DataFrame({"cost": [500.0]})
EXACT = conditional_gaussian_network, pd.DataFrame({"weight": [70.0]})


@pytest.mark.parametrize(
    ("method", "case", "target", "change"),
    [
        *((x, EXACT, "height", 1e-6) for x in ("mean", "sd", "quantile", "probability", "predict")),
        *((x, EXACT, "sex", 1e-6) for x in ("query", "predict_proba", "log_likelihood")),
        ("mean", ESTIMATED, "age", 0.01),
        ("query", ESTIMATED, "smoker", 0.01),
        ("predict", ESTIMATED, "age", 0.05),
    ],
)
def test_a_wrong_answer_is_found(method, case, target, change, monkeypatch):
    right = getattr(BayesNet, method)

    def wrong(*arguments, **options):
        answer = right(*arguments, **options)
        changed = answer * (1 + change)
        return Estimated(changed, answer.stderr) if isinstance(answer, Estimated) else changed

    monkeypatch.setattr(BayesNet, method, wrong)
    name = method + ", estimated" * (case is ESTIMATED)
    assert failed(crosscheck(case[0](), case[1], target)) == {name}


def test_an_estimate_passed_off_as_exact_is_found(monkeypatch):
    mean = BayesNet.mean
    monkeypatch.setattr(BayesNet, "mean", lambda *arguments: float(mean(*arguments)))
    assert failed(crosscheck(logistic_network(), ESTIMATED[1], "age")) == {"mean"}


def test_a_reference_is_compared_by_its_answers():
    net = gaussian_network()
    assert crosscheck(net, reference=to_pgmpy(net), cases=2).ok
    other = replaced(net, LinearGaussian("price", 30, 0.5001, {"crop": -1.2}))
    by_pgmpy = {f"{name}, by pgmpy" for name in ("mean", "sd", "log_likelihood")}
    assert by_pgmpy <= failed(
        crosscheck(net, pd.DataFrame({"price": [9.0]}), "sun", reference=other)
    )
    # A node that no case asks about is still in a whole row's density.
    unasked = crosscheck(net, pd.DataFrame({"sun": [9.0]}), "rain", reference=other)
    assert failed(unasked) == {"log_likelihood", "log_likelihood, by pgmpy"}
    assert failed(crosscheck(net, reference=logistic_network())) == {"variables"}


def test_it_says_what_was_out_of_reach():
    coins = [CPT(i, [0, 1], [0.5, 0.5]) for i in range(13)]
    total = LinearGaussian("total", 0, 1, dict.fromkeys(range(13), 1))
    net, rows = BayesNet([*coins, total]), pd.DataFrame({1: [0], "total": [4.0]})
    reason = "the unobserved categories have over 4,096 settings."
    assert f"In 1 case, some findings were left out, as {reason}" in (
        crosscheck(net, rows[["total"]], 0).notices
    )
    check = crosscheck(net, rows[["total"]], "total")
    assert f"In 1 case, nothing was checked, as {reason}" in check.notices
    assert "mean" not in check.summary.index
    assert "mean" in crosscheck(net, rows, "total").summary.index
    with pytest.raises(UnknownLabel, match="'total' is continuous"):
        crosscheck(net, pd.DataFrame({"total": ["many"]}))


@pytest.mark.parametrize(
    ("name", "field", "check"),
    [
        (None, None, None),
        ("cost", "intercept", "fitted Gaussian"),
        ("age", "sd", "fitted Gaussian"),
        ("ill", "intercept", "fitted logistic"),
    ],
)
def test_fitted_nodes_beside_scikit_learns(name, field, check, monkeypatch):
    rows = (truth := logistic_network()).sample(400, seed=0)
    net = fit_network(rows, truth.graph, continuous=True)
    assert net.cpt("cost").by == ("ill",)

    def misfit(*arguments, **options):
        node = (fitted := fit_network(*arguments, **options)).cpt(name)
        fields = {"intercept": node.intercept, "coefficients": node.coefficients}
        own = {"states": node.states} if name == "ill" else {"sd": node.sd, "by": node.by}
        fields |= own | {field: 1.02 * getattr(node, field)}
        return replaced(fitted, (Logistic if name == "ill" else LinearGaussian)(name, **fields))

    if name:
        monkeypatch.setattr(fitted_regressions, "fit_network", misfit)
    result = crosscheck(net, rows, "smoker", cases=1)
    assert {"fitted Gaussian", "fitted logistic"} <= set(result.summary.index)
    assert failed(result) == {check} - {None}
