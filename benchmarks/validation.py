"""Validating a network: times beside bnlearn's `bn.cv`, and how often the checks are right.

Times: ten given folds of 10,000 rows, with BDeu's prior on both sides. "Tables" is the log
likelihood with the true graph, and the two must agree. "One target" also predicts the last
variable from the others, which bnlearn does by likelihood weighting with 500 samples for each row.
"Graph" learns the graph in each fold, by our default search and by bnlearn's `tabu`. bnlearn's
times leave out starting R and reading the rows. It needs `Rscript` with bnlearn on the path.

Checks: each figure is of 20 samples. A false alarm is any flag on the network that drew the rows.
For power, a random arc is removed and the rest is refitted. It is "found" if any pair is flagged,
and "named" if the worst pair is the arc's. Some arcs are too weak to find with any rows.

Intervals: how often, in 100 samples, the 95% interval of the cross-validated log likelihood holds
the mean on 20,000 new rows of the network that was fitted to all the rows.
"""

import warnings
from functools import partial

import numpy as np
from common import CORPUS, arguments, duration, header, row, timed, times
from structure import with_bnlearn

from priorly.learning import check_network, cross_validate_network, fit_network
from priorly.reasoning import BayesNet, read_network

NETWORKS = ["asia", "alarm", "insurance", "hepar2"]
SIZES = (200, 1000, 10_000)
SAMPLES = 20

BN_CV = """
graph <- empty.graph(names(rows))
arcs(graph) <- matrix(c({arcs}), ncol = 2, byrow = TRUE)
folds <- split(seq_len(nrow(rows)), (seq_len(nrow(rows)) - 1) %% 10)
run <- function(bn, ...) {{
  seconds <- system.time(result <- bn.cv(rows, bn, method = "custom-folds", folds = folds,
    fit = "bayes", fit.args = list(iss = 10), ...))[["elapsed"]]
  c(seconds = seconds, loss = loss(result))
}}
invisible(run(graph))
target <- list(target = tail(names(rows), 1), predict = "bayes-lw")
answer <- rbind(run(graph), run(graph, loss = "pred", loss.args = target), run("tabu"))
write.csv(answer, "answer.csv", row.names = FALSE)
"""


def speed(name: str, net: BayesNet, seed: int) -> None:
    rows = net.sample(10_000, seed=seed).apply(lambda x: x.cat.remove_unused_categories())
    edges, last, places = list(net.graph.edges), rows.columns[-1], np.arange(len(rows))
    folds = [(places[places % 10 != k], places[k::10]) for k in range(10)]
    arcs = ", ".join(f'"c{rows.columns.get_loc(end)}"' for edge in edges for end in edge)
    theirs = with_bnlearn(BN_CV.format(arcs=arcs), rows)[0]
    run = partial(cross_validate_network, rows, cv=folds, equivalent_sample_size=10)
    jobs = {"Tables": (edges, []), "One target": (edges, last), "Graph": (None, [])}
    for (job, (graph, target)), peer in zip(jobs.items(), theirs.itertuples(), strict=True):
        seconds, result = timed(partial(run, graph, target=target), 2)
        loss = 1 - result.summary["value"].item() if target else -result.log_likelihood["value"]
        figures = duration(seconds), duration(peer.seconds), times(peer.seconds / seconds)
        row(name, job, *figures, f"{loss:.6f}", f"{peer.loss:.6f}")


def checks(net: BayesNet, size: int, random: np.random.Generator) -> str:
    outcomes = np.zeros(3, int)
    for _ in range(SAMPLES):
        rows, graph = net.sample(size, seed=random), net.graph
        graph.remove_edge(*(arc := list(graph.edges)[random.integers(len(graph.edges))]))
        pairs = check_network(fit_network(rows, graph), rows).independences.query("flagged")
        worst = set(pairs[["first", "second"]][:1].to_numpy().ravel())
        outcomes += not check_network(net, rows).passed, bool(worst), worst == set(arc)
    return ", ".join(map(str, outcomes))


def coverage(net: BayesNet, size: int, random: np.random.Generator) -> str:
    new, scores = net.sample(20_000, seed=random), []
    for _ in range(100):
        result = cross_validate_network(net.sample(size, seed=random), net, target=[])
        scores.append([*result.log_likelihood[:3], result.network.log_likelihood(new).mean()])
    _, low, high, truth = np.transpose(scores)
    return f"{((low <= truth) & (truth <= high)).mean():.0%}"


def main() -> None:
    options = arguments(__doc__, NETWORKS)
    warnings.simplefilter("ignore")
    nets = {x: read_network(CORPUS / "networks" / f"{x}.bif.gz") for x in options.names}
    random = np.random.default_rng(options.seed)
    header("Times.", "Network", "Job", "priorly", "bnlearn", "Ratio", "Our loss", "bnlearn's")
    for name, net in nets.items():
        speed(name, net, options.seed)
    title = f"Checks, of {SAMPLES}: false alarms, arcs found, arcs named."
    header(title, "Network", *(f"{size:,} rows" for size in SIZES))
    for name, net in nets.items():
        row(name, *(checks(net, size, random) for size in SIZES))
    name = options.names[0]
    header("Intervals.", "Network", *(f"{size:,} rows" for size in SIZES[:2]))
    row(name, *(coverage(nets[name], size, random) for size in SIZES[:2]))


if __name__ == "__main__":
    main()
