"""Hidden Markov models beside hmmlearn, in its faster `scaling` mode. Answers must agree."""

from typing import Any

import numpy as np
from common import arguments, header, row, timed, times
from hmmlearn import hmm

from priorly.reasoning.sequences import HMM, Gaussian

SYMBOLS, ITERATIONS = 12, 5


def peer_of(model: HMM) -> Any:
    settings = {
        "implementation": "scaling",
        "init_params": "",
        "n_iter": ITERATIONS,
        "tol": -np.inf,
    }
    if isinstance(emission := model.emission, Gaussian):
        peer = hmm.GaussianHMM(len(model.states), min_covar=0, covars_prior=0, **settings)
        peer.means_, peer.covars_ = (
            emission.means.to_numpy()[:, None],
            emission.stds.to_numpy()[:, None] ** 2,
        )
    else:
        peer = hmm.CategoricalHMM(len(model.states), n_features=SYMBOLS, **settings)
        peer.emissionprob_ = emission.to_numpy()
    peer.startprob_, peer.transmat_ = model.start.to_numpy(), model.transition.to_numpy()
    return peer


def compare(states: int, is_normal: bool, length: int, random: np.random.Generator) -> None:
    emission = (
        Gaussian(random.normal(0, 3, states), random.uniform(1, 2, states))
        if is_normal
        else random.dirichlet(np.ones(SYMBOLS), states)
    )
    model = HMM(
        random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states), emission
    )
    seen = model.simulate(length, seed=random)["observation"].to_numpy(float if is_normal else int)
    column, peer, parts = seen[:, None], peer_of(model), np.split(seen, length // 100)
    works = (
        (lambda: model.smooth(seen), lambda: peer.predict_proba(column)),
        (lambda: model.viterbi(seen).log_probability, lambda: peer.decode(column)[0]),
        (
            lambda: model.baum_welch(seen, max_iter=ITERATIONS, tol=None).transition,
            lambda: peer_of(model).fit(column).transmat_,
        ),
        (
            lambda: model.baum_welch(parts, max_iter=ITERATIONS, tol=None).transition,
            lambda: peer_of(model).fit(column, [100] * len(parts)).transmat_,
        ),
    )
    cells = []
    for own, other in works:
        (ours, answer), (theirs, expected) = (
            timed(own, 5),
            timed(other, 2 if length > 10_000 else 5),
        )
        np.testing.assert_allclose(answer, expected, rtol=1e-8, atol=1e-9)
        cells.append(f"{times(theirs / ours)} ({ours * 1e3:.3g} ms)")
    row(states, "normal" if is_normal else "symbols", f"{length:,}", *cells)


def main() -> None:
    random = np.random.default_rng(arguments(__doc__).seed)
    header(
        "HMMs: times as fast as hmmlearn",
        "States",
        "Emissions",
        "Steps",
        "Smoothing",
        "Viterbi",
        "Baum-Welch, 5 steps",
        "The same, in sequences of 100",
    )
    for states, length in ((2, 1_000_000), (8, 1_000_000), (32, 100_000), (4, 1000)):
        for is_normal in (False, True):
            compare(states, is_normal, length, random)


if __name__ == "__main__":
    main()
