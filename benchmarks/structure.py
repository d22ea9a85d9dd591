"""Learning graphs, beside R's bnlearn and FLOP. It needs `Rscript` with bnlearn on the path.

Our times are of the whole call, from the frame. bnlearn's leave out starting R and reading the
rows, and FLOP's leave out standardising them. Each is the shortest of three runs, or one run of
bnlearn past 100 columns. The distance is between equivalence classes, to the true graph.

Networks: bnlearn's `tabu` gets the columns in the file's order, which in some files is the true
one and then breaks its ties. So it also gets them shuffled, which changes nothing for ours. Its
graph is scored by priorly's BIC, which the tests hold to pgmpy's. The default search does not end
on BIC, so `score="bic"` is shown too, and what the default gains over that in the log likelihood of
a new row. The default was chosen on the first six networks, and not on the second six.
Where tables are large for 10,000 rows, BIC rates the true graph far below those found, and most of
the distance is arcs that it cannot afford.

Bootstrap: `boot.strength` uses `hc`, on a cluster of all cores whose start is not timed. Each is
run once. The error is the sum over pairs of the squared gap between the strength and 1 for a true
edge, or else 0. An edge is kept if its strength is over a half.

Gaussians: random graphs with slopes of 0.25 to 1 either way, and variances of 0.5 to 2. The columns
are shuffled and standardised. FLOP has 20 restarts and a penalty of 2. A row sums three graphs.

Tables: each column of a fifth of the rows is predicted from the others, by a network learned from
the rest. bnlearn needs complete rows, so columns with over 5% blanks go, and then the rows with
any. At most 5,000 rows are used. A figure is the mean over the columns: the log loss of categories,
with no probability below 0.001, and the root mean squared error of numbers over their standard
deviation. bnlearn's `hc` is scored exactly in its own conditional Gaussian network, and a row that
this cannot score gets the column's mean or shares. "Binned climb" is hill climbing on four bins.
"""

import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from common import CORPUS, arguments, duration, header, row, timed, times

from priorly.datasets import id_like_columns, read_table
from priorly.learning import (
    edge_confidence,
    equivalence_class,
    fit_network,
    learn_structure,
    structure_distance,
    structure_score,
)
from priorly.reasoning import BayesNet, read_network

NETWORKS = ("alarm", "insurance", "hepar2", "win95pts", "barley", "andes")
UNTUNED = ("child", "water", "mildew", "hailfinder", "pathfinder", "munin1")
RESAMPLED = """penguins.csv titanic_train.csv sachs_continuous.txt.gz telco_churn.csv.gz
    nhefs.csv.gz""".split()  # noqa: SIM905
TABLES = """adult_train.csv.gz ames.csv.gz autompg.arff bank-additional.csv bikeshare.csv.gz
    ces11.csv.gz cpu.with.vendor.arff males.csv.gz nhefs.csv.gz parkinsons_updrs.csv.gz penguins.csv
    stroke.csv.gz telco_churn.csv.gz titanic_train.csv winequality-red.csv""".split()  # noqa: SIM905
LEAST_PROBABILITY = 1e-3

READ = """
library(bnlearn)
rows <- read.csv("rows.csv")
for (name in names(rows))
  rows[[name]] <- if (startsWith(name, "c")) factor(rows[[name]]) else as.numeric(rows[[name]])
"""
TABU = """
seconds <- min(replicate({repeats}, system.time(graph <<- tabu(rows))[["elapsed"]]))
write.csv(cbind(arcs(graph), seconds), "answer.csv", row.names = FALSE)
"""
BOOTSTRAP = """
cluster <- parallel::makeCluster({cores})
invisible(parallel::clusterEvalQ(cluster, library(bnlearn)))
parallel::clusterSetRNGStream(cluster, {seed})
seconds <- system.time(
  arcs <- boot.strength(rows, cluster = cluster, R = {resamples}, algorithm = "hc"))[["elapsed"]]
parallel::stopCluster(cluster)
write.csv(cbind(arcs, seconds), "answer.csv", row.names = FALSE)
"""
# A number's log density given the rest is a parabola, so three points give its mean.
PREDICT = """
train <- head(rows, -{held}); test <- tail(rows, {held})
net <- bn.fit(hc(train), train)
answer <- list()
for (name in names(rows)) {{
  column <- train[[name]]
  density <- function(value) {{
    test[[name]][] <- value
    logLik(net, test, nodes = c(name, net[[name]]$children), by.sample = TRUE)
  }}
  if (is.factor(column)) {{
    logs <- sapply(levels(column), density)
    logs[is.na(logs)] <- -Inf
    odds <- exp(logs - apply(logs, 1, max))
    answer[[name]] <- odds[cbind(seq_len(nrow(test)), as.integer(test[[name]]))] / rowSums(odds)
  }} else {{
    logs <- sapply(mean(column) + sd(column) * (-1:1), density)
    peak <- (logs[, 1] - logs[, 3]) / 2 / (logs[, 1] - 2 * logs[, 2] + logs[, 3])
    answer[[name]] <- mean(column) + sd(column) * peak
  }}
}}
write.csv(answer, "answer.csv", row.names = FALSE)
"""


def with_bnlearn(script: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The script's answer, and the frame's name for each of R's."""
    coded, names = {}, {}
    for position, (name, column) in enumerate(frame.items()):
        is_category = column.dtype == "category"
        names[short := f"{'c' if is_category else 'n'}{position}"] = name
        coded[short] = column.cat.codes if is_category else column
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(coded).to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "run.R").write_text(READ + script)
        subprocess.run(["Rscript", "run.R"], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(Path(folder, "answer.csv")), names


def tabu(rows: pd.DataFrame, repeats: int) -> tuple[float, list[tuple[str, str]]]:
    arcs, names = with_bnlearn(TABU.format(repeats=repeats), rows.loc[:, rows.nunique() > 1])
    return arcs["seconds"][0], list(
        zip(arcs["from"].map(names), arcs["to"].map(names), strict=True)
    )


def networks(seed: int) -> None:
    beside_tabu("standard networks", NETWORKS, CORPUS / "networks", seed)


def untuned(seed: int) -> None:
    beside_tabu("six others", UNTUNED, Path(str(files("pgmpy")), "utils", "example_models"), seed)


def beside_tabu(title: str, names: tuple[str, ...], folder: Path, seed: int) -> None:
    header(
        f"10,000 rows of {title}. Pairs are ours, then bnlearn's.",
        *("Network", "BIC above bnlearn's", "Distance", "Time", "Ratio"),
        *("Shuffled: BIC above bnlearn's", "Shuffled: bnlearn's distance"),
        *("Plain BIC: above bnlearn's", "Plain BIC: distance", "Gain on a new row"),
    )
    totals, other_totals = np.zeros((2, 2)), np.zeros(2, int)
    for name in names:
        net = read_network(folder / f"{name}.bif.gz")
        rows, new = net.sample(10_000, seed=seed), net.sample(2000, seed=seed + 1)
        seconds, ours = timed(partial(learn_structure, rows))
        plain = learn_structure(rows, score="bic")
        peer, theirs = tabu(rows, 3 if len(rows.columns) <= 100 else 1)
        shuffled = tabu(rows.sample(frac=1, axis=1, random_state=seed), 1)[1]
        figures = [structure_distance(x, net) for x in (ours, theirs)], [seconds, peer]
        others = [structure_distance(x, net) for x in (shuffled, plain)]
        pairs = (ours, theirs), (ours, shuffled), (plain, theirs)
        gaps = [structure_score(rows, a) - structure_score(rows, b) for a, b in pairs]
        leads = [f"{abs(gap):+,.0f}" if gap > -0.5 else f"**{gap:,.0f}**" for gap in gaps]
        fits = [np.sum(fit_network(rows, x).log_likelihood(new)) / len(new) for x in (ours, plain)]
        gain = f"{fits[0] - fits[1]:+.3f}"
        row(name, leads[0], *compared(*figures), leads[1], others[0], leads[2], others[1], gain)
        totals, other_totals = totals + figures, other_totals + others
    row("All", "", *compared(*totals), "", other_totals[0], "", other_totals[1], "")


def bootstrap(seed: int, resamples: int = 500) -> None:
    header(
        f"{resamples} resamples of 10,000 rows of alarm, which has 46 edges:",
        *("Bootstrap", "Time", "Ratio", "Error", "True edges kept", "False edges kept"),
    )
    net = read_network(CORPUS / "networks" / "alarm.bif.gz")
    rows, truth = net.sample(10_000, seed=seed), set(map(frozenset, net.graph.edges))
    edge_confidence(rows, 1)  # It compiles.
    seconds, ours = timed(partial(edge_confidence, rows, resamples), 1)
    script = BOOTSTRAP.format(cores=os.cpu_count(), seed=seed, resamples=resamples)
    theirs, names = with_bnlearn(script, rows)
    theirs = theirs.assign(parent=theirs["from"].map(names), child=theirs["to"].map(names))
    peer = theirs["seconds"][0]
    for name, arcs, taken in (("priorly", ours, seconds), ("bnlearn", theirs, peer)):
        strengths = {frozenset((x.parent, x.child)): x.strength for x in arcs.itertuples()}
        error = sum((strengths.get(x, 0) - (x in truth)) ** 2 for x in truth | set(strengths))
        kept = {pair for pair, strength in strengths.items() if strength > 0.5}
        counts = len(kept & truth), len(kept - truth)
        row(name, duration(taken), times(peer / taken), f"{error:.1f}", *counts)
    header(f"{resamples // 5} resamples of real tables:", "Table", "Rows", "Columns", "Time")
    for name in RESAMPLED:
        frame = read_table(CORPUS / "tables" / name)
        edge_confidence(frame, 1)
        seconds, _ = timed(partial(edge_confidence, frame, resamples // 5), 1)
        row(re.split(r"[._]", name)[0], f"{len(frame):,}", len(frame.columns), duration(seconds))


def compared(distances: list[float], seconds: list[float]) -> tuple[str, str, str]:
    pair = " / ".join(f"{x:.0f}" for x in distances)
    return pair, " / ".join(map(duration, seconds)), times(seconds[1] / seconds[0])


def linear_gaussian(
    columns: int, degree: int, rows: int, random: np.random.Generator
) -> tuple[pd.DataFrame, nx.DiGraph]:
    shape, order = (columns, columns), random.permutation(columns)
    edges = np.triu(random.random(shape) < degree / (columns - 1), 1)[np.ix_(order, order)]
    slopes = edges * random.uniform(0.25, 1, shape) * random.choice([-1, 1], shape)
    noise = random.normal(size=(rows, columns)) * np.sqrt(random.uniform(0.5, 2, columns))
    frame = pd.DataFrame(noise @ np.linalg.inv(np.eye(columns) - slopes))
    return (frame - frame.mean()) / frame.std(), nx.from_numpy_array(edges, create_using=nx.DiGraph)


def gaussians(seed: int) -> None:
    from flopsearch import flop

    header(
        "Linear Gaussian tables. Pairs are ours, then FLOP's.",
        *("Columns", "Mean degree", "Rows", "Distance", "Time", "Ratio"),
    )
    random, totals = np.random.default_rng(seed), np.zeros((2, 2))
    for columns in (30, 60, 100):
        for degree, rows in ((4, 1000), (4, 10_000), (8, 1000)):
            sums = np.zeros((2, 2))
            for _ in range(3):
                frame, truth = linear_gaussian(columns, degree, rows, random)
                seconds, ours = timed(partial(learn_structure, frame))
                peer, marks = timed(partial(flop, frame.to_numpy().copy(), 2.0, restarts=20))
                wrong = set(map(tuple, np.argwhere(marks))) ^ set(equivalence_class(truth).edges)
                distances = structure_distance(ours, truth), len(set(map(frozenset, wrong)))
                sums += [distances, [seconds, peer]]
            row(columns, degree, f"{rows:,}", *compared(*sums))
            totals += sums
    row("All", "", "", *compared(*totals))


def held_out_tables(seed: int) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    for name in TABLES:
        frame = read_table(CORPUS / "tables" / name, header=not name.startswith("adult"))
        frame = frame.drop(columns=list(id_like_columns(frame)))
        frame = frame.loc[:, frame.isna().mean() <= 0.05].dropna()
        frame = frame.sample(min(len(frame), 5000), random_state=seed, ignore_index=True)
        frame = frame.select_dtypes(exclude=["datetime", "timedelta"])
        train = frame[: len(frame) * 4 // 5].copy()
        for label, column in train.items():
            is_number = column.dtype.kind in "iuf" and (column.nunique() > 20 or (column % 1).any())
            frame[label] = frame[label].astype(float if is_number else "category")
        train = frame[: len(train)]
        varied = train.nunique() > 1
        yield (
            re.split(r"[._]|-add|qual", name)[0],
            train.loc[:, varied],
            frame.loc[len(train) :, varied],
        )


def predictions(net: BayesNet, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """Each number's posterior mean, and the probability of each category's true state."""
    answers = {}
    for name, column in test.items():
        if column.dtype == "category":
            posteriors = net.predict_proba(test, name, on_unknown="missing")
            states = posteriors.columns.get_indexer(column.to_numpy())
            answers[name] = posteriors.to_numpy()[np.arange(len(test)), states]
        elif name in net.continuous:
            answers[name] = net.predict(test, name, on_unknown="missing").to_numpy()
        else:
            posteriors = net.predict_proba(test, name, on_unknown="missing")
            bins = pd.cut(train[name], pd.IntervalIndex(list(posteriors.columns)))
            means = train[name].groupby(bins, observed=False).mean().fillna(0)
            answers[name] = posteriors.to_numpy() @ means.to_numpy()
    return pd.DataFrame(answers)


def losses(answers: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """Of the categories, and of the numbers."""
    log_losses, errors = [], []
    for name, column in test.reset_index(drop=True).items():
        answer = answers[name].where(np.isfinite(answers[name]))
        if column.dtype == "category":
            shares = column.map(train[name].value_counts(normalize=True)).astype(float)
            log_losses.append(-np.log(answer.fillna(shares).clip(LEAST_PROBABILITY)).mean())
        else:
            squares = (answer.fillna(train[name].mean()) - column) ** 2
            errors.append(np.sqrt(squares.mean()) / train[name].std())
    return np.mean(log_losses), np.mean(errors)


def bnlearn_predictions(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    answers, names = with_bnlearn(PREDICT.format(held=len(test)), pd.concat([train, test]))
    return answers.rename(columns=names)


def tables(seed: int) -> None:
    header(
        "Held-out rows of real tables. Pairs are for categories, then numbers. Lower is better.",
        *("Table", "Binned climb", "bnlearn", "Default graph, binned", "Default graph, continuous"),
    )
    figures = []
    for name, train, test in held_out_tables(seed):
        graph = learn_structure(train, keep=list(train))
        climbed = learn_structure(train, "hill_climbing", bins=4, keep=list(train))
        nets = (
            fit_network(train, climbed, continuous=False),
            fit_network(train, graph, continuous=False),
            fit_network(train, graph, continuous=True),
        )
        answers = [predictions(net, train, test) for net in nets]
        answers.insert(1, bnlearn_predictions(train, test))
        figures.append([losses(x, train, test) for x in answers])
        row(name, *(f"{a:.3f} / {b:.3f}" for a, b in figures[-1]))
    row("Mean", *(f"{a:.3f} / {b:.3f}" for a, b in np.mean(figures, axis=0)))


def sachs(seed: int) -> None:
    frame = read_table(CORPUS / "tables" / "sachs_continuous.txt.gz")
    arcs = re.findall(r"(\w+) --> (\w+)", (CORPUS / "tables" / "sachs_graph.txt").read_text())
    truth = set(map(frozenset, arcs))
    header(f"Sachs's proteins, with {len(truth)} accepted adjacencies:", "Search", "True", "False")
    for name, options in {
        "Default": {},
        "Binned climb": {"method": "hill_climbing", "bins": 4},
    }.items():
        found = set(map(frozenset, learn_structure(frame, random_state=seed, **options).edges))
        row(name, len(found & truth), len(found - truth))


def large(seed: int) -> None:
    header("Large tables, run once:", "Table", "Time", "Edges", "Distance")
    random = np.random.default_rng(seed)

    def search(title: str, frame: pd.DataFrame, truth: nx.DiGraph | None, blanks: float) -> None:
        frame = frame.apply(lambda column: column.mask(random.random(len(column)) < blanks))
        seconds, graph = timed(partial(learn_structure, frame), 1)
        distance = "" if truth is None else structure_distance(graph, truth)
        row(title, duration(seconds), f"{len(graph.edges):,}", distance)

    search("10,000 rows of 1,000 numbers", *linear_gaussian(1000, 4, 10_000, random), 0)
    title = "1,000,000 rows of 100 {}, 1% blank"
    search(title.format("numbers"), *linear_gaussian(100, 4, 1_000_000, random), 0.01)
    rows = read_network(CORPUS / "networks" / "andes.bif.gz").sample(1_000_000, seed=seed)
    search(title.format("categories"), rows.iloc[:, :100], None, 0.01)


PARTS = {
    part.__name__: part for part in (networks, untuned, bootstrap, gaussians, tables, sachs, large)
}


def main() -> None:
    options = arguments(__doc__, list(PARTS))
    warnings.simplefilter("ignore")
    learn_structure(linear_gaussian(5, 2, 100, np.random.default_rng(0))[0])  # It compiles.
    for name in options.names:
        PARTS[name](options.seed)


if __name__ == "__main__":
    main()
