"""Random networks, and slow, obvious answers for them."""

import itertools

import numpy as np
import pandas as pd

from priorly.reasoning import CPT, BayesNet, NoisyMax, Var


def random_cpts(random, most_variables=9, extreme=False):
    """With zeros, one-state variables and noisy nodes, shuffled. States are s0, s1, ..."""
    count = random.integers(1, most_variables + 1)
    cards = random.choice([1, 2, 2, 2, 3, 4], count)
    cpts = []
    for v in range(count):
        parents = random.permutation(v)[: random.integers(0, 4)]
        table = random.random((*cards[parents], cards[v]))
        if extreme:
            table *= 10.0 ** -random.choice([0, 0, 40, 130, 290], table.shape)
        if random.random() < 0.4:
            table *= random.random(table.shape) < 0.6
        table[table.sum(axis=-1) == 0, random.integers(cards[v])] = 1
        table /= table.sum(axis=-1, keepdims=True)
        states = [f"s{state}" for state in range(cards[v])]
        if len(parents) and not extreme and random.random() < 0.3:
            rows = table.reshape(-1, cards[v])
            causes = {
                f"v{p}": {
                    f"s{x}": random.choice(rows) for x in range(cards[p]) if random.random() < 0.7
                }
                for p in parents
            }
            cpts.append(
                NoisyMax(f"v{v}", states, causes, rows[0] if random.random() < 0.6 else None)
            )
        else:
            cpts.append(CPT(f"v{v}", states, table, [f"v{parent}" for parent in parents]))
    return [cpts[v] for v in random.permutation(count)]


def random_rows(random, cpts, count):
    """Uniform states, so some rows are impossible. Columns are whole, gappy, blank or absent."""
    columns = {}
    for cpt in cpts:
        if random.random() < 0.7:
            cells = random.choice(np.array(cpt.states, object), count)
            cells[random.random(count) < random.choice([0, 0, 0.3, 0.3, 1])] = None
            columns[cpt.name] = cells
    return pd.DataFrame(columns, index=random.permutation(count))


def plain_table(node, states):
    """A noisy node's table from its definition: every way in which its causes can turn out."""
    if isinstance(node, CPT):
        return node.table
    table = np.zeros([len(states[name]) for name in (*node.parents, node.name)])
    for at in np.ndindex(table.shape[:-1]):
        effects = (node.causes[p].get(states[p][x]) for p, x in zip(node.parents, at, strict=True))
        for outcome in itertools.product(*map(enumerate, [node.leak, *filter(None, effects)])):
            levels, chances = zip(*outcome, strict=True)
            table[*at, max(levels)] += np.prod(chances)
    return table


class BruteForce:
    """The whole joint table, in logarithms."""

    def __init__(self, cpts):
        self.names = [cpt.name for cpt in cpts]
        self.states = {cpt.name: list(cpt.states) for cpt in cpts}
        grid = np.indices([len(cpt.states) for cpt in cpts])
        self.codes = dict(zip(self.names, grid, strict=True))
        with np.errstate(divide="ignore"):
            self.log_joint = sum(
                np.log(plain_table(cpt, self.states))[
                    tuple(self.codes[name] for name in (*cpt.parents, cpt.name))
                ]
                for cpt in cpts
            )

    def given(self, evidence, likelihood=None):
        log_joint = self.log_joint
        for name, allowed in evidence.items():
            allowed = allowed if isinstance(allowed, list) else [allowed]
            holds = np.isin(self.states[name], allowed)[self.codes[name]]
            log_joint = np.where(holds, log_joint, -np.inf)
        for name, weights in (likelihood or {}).items():
            with np.errstate(divide="ignore"):
                log_joint = log_joint + np.log(weights)[self.codes[name]]
        return log_joint

    def random_proposition(self, random, depth=3):
        """A proposition, and the cells of the joint table in which it holds."""
        kind = random.integers(8 if depth else 4)
        a, b = random.choice(self.names, 2).tolist()
        states, cells = (
            random.choice(self.states[a], 2).tolist(),
            np.array(self.states[a])[self.codes[a]],
        )
        if kind < 4:
            return [
                (Var(a) == states[0], cells == states[0]),
                (Var(a) != states[0], cells != states[0]),
                (Var(a).isin(states), np.isin(cells, states)),
                (Var(a) == Var(b), self.codes[a] == self.codes[b]),
            ][kind]
        (p, p_holds), (q, q_holds) = (self.random_proposition(random, depth - 1) for _ in "pq")
        if kind == 4:
            return ~p, ~p_holds
        return (p & q, p_holds & q_holds) if kind == 5 else (p | q, p_holds | q_holds)

    def log_marginal(self, log_joint, targets):
        axes = [self.names.index(name) for name in targets]
        moved = np.moveaxis(log_joint, axes, range(len(axes)))
        return np.logaddexp.reduce(moved.reshape(*moved.shape[: len(axes)], -1), axis=-1)

    def posterior(self, targets, evidence, likelihood=None):
        """The flat joint posterior, and the log probability of the evidence."""
        marginal = self.log_marginal(self.given(evidence, likelihood), targets).ravel()
        total = np.logaddexp.reduce(marginal)
        with np.errstate(invalid="ignore"):
            return np.exp(marginal - total), total


def net_n():
    return BayesNet(
        [CPT("A", [0, 1], [0.7, 0.3]), CPT("B", [0, 1], [[0.9, 0.1], [0.2, 0.8]], parents=["A"])]
    )


def star(children):
    """A fair root, and children that copy it nine times in ten."""
    copies = [CPT(f"c{i}", [0, 1], [[0.9, 0.1], [0.1, 0.9]], ["root"]) for i in range(children)]
    return BayesNet([CPT("root", [0, 1], [0.5, 0.5]), *copies])


def grid_cpts(side, seed=0):
    """Each cell depends on those above and to the left, so elimination needs 2**side entries."""
    random = np.random.default_rng(seed)
    cpts = []
    for row, column in np.ndindex(side, side):
        parents = [f"{r},{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        table = random.dirichlet([0.5, 0.5], [2] * len(parents))
        cpts.append(CPT(f"{row},{column}", ["s0", "s1"], table, parents))
    return cpts
