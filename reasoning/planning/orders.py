"""Plans whose steps are only partly ordered."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...datasets.deferred import pd
from ...datasets.errors import InputError, TooLarge, counted
from ..search.results import Run, SearchResult
from .conditions import Condition, opposite, support
from .grounding import GroundTask
from .steps import Step, plain

if TYPE_CHECKING:
    import networkx as nx

# The earlier step, the later step and a literal. The start is step 0, and the finish the last.
Link = tuple[int, int, int]

_MOST_PREFIXES, _MOST_GUARDS = 200_000, 3_000_000


@dataclass(frozen=True, repr=False, eq=False)
class PartialOrderPlan(Run):
    """Steps that reach the goal in every order that `graph` allows.

    The answers are None if there is no plan, and raise `Stopped` after a limit.
    """

    optimal: bool
    _search: SearchResult
    _task: GroundTask | None = None
    _operators: Sequence[int] = ()  # in one of the allowed orders
    _links: Sequence[Link] = ()
    _guards: Sequence[Link] = ()  # orderings that keep a threat away from a link

    @property
    def actions(self) -> Any:
        """One of the linearisations. Step n of the graph is `actions[n - 1]`."""
        return self._answer(self._task and list(map(self._task._step, self._operators)))

    @property
    def cost(self) -> Any:
        operators = self._task._operators if self._task else []
        return self._answer(plain(sum(operators[own].cost for own in self._operators)))

    @property
    def graph(self) -> Any:
        """A networkx DAG of numbered steps, from 0 for the start to the finish.

        A node has its `action`. An edge has the facts that it `supplies` as a causal link, and
        those that it `protects` by keeping a threat out of the way.
        """
        import networkx as nx

        if self.actions is None or self._task is None:
            return None
        graph: nx.DiGraph[int] = nx.DiGraph(method=self.method)
        for number, action in enumerate(["start", *self.actions, "finish"]):
            graph.add_node(number, action=action)
        for role, links in (("supplies", self._links), ("protects", self._guards)):
            for early, late, literal in sorted(set(links)):
                if not graph.has_edge(early, late):
                    graph.add_edge(early, late, supplies=(), protects=())
                graph.edges[early, late][role] += (self._task._text(literal),)
        finish = len(graph) - 1
        for step in range(finish + 1):
            if step and not graph.in_degree(step):
                graph.add_edge(0, step, supplies=(), protects=())
            if 0 < step < finish and not graph.out_degree(step):
                graph.add_edge(step, finish, supplies=(), protects=())
        return graph

    @property
    def links(self) -> Any:
        """A row for each causal link: the `producer`'s number, the `fact` and the `consumer`'s."""
        if (graph := self.graph) is None:
            return None
        rows = [(a, fact, b) for a, b, facts in graph.edges(data="supplies") for fact in facts]
        return pd.DataFrame(rows, columns=["producer", "fact", "consumer"])

    @property
    def trace(self) -> pd.DataFrame:
        """A row for each expansion of the search that found it."""
        return self._search.trace

    def _solved_graph(self) -> nx.DiGraph[int]:
        if (graph := self.graph) is None:
            raise InputError(self._failure())
        return graph  # type: ignore[no-any-return]

    def linearisations(self) -> Iterator[list[Step]]:
        """Every allowed order of the steps, one at a time."""
        import networkx as nx

        graph, actions = self._solved_graph(), self.actions
        return ([actions[n - 1] for n in order[1:-1]] for order in nx.all_topological_sorts(graph))

    def count_linearisations(self) -> int:
        """It counts the ways to reach each set of steps that could be done first."""
        graph = self._solved_graph()
        needs = [sum(1 << early for early in graph.pred[step]) for step in graph]
        ways, seen = Counter({0: 1}), 0
        ready = {0: [0]}
        for _ in graph:
            longer: Counter[int] = Counter()
            for done, count in ways.items():
                steps = ready.pop(done)
                for step in steps:
                    if (after := done | 1 << step) not in longer:
                        freed = [own for own in graph[step] if not needs[own] & ~after]
                        ready[after] = [own for own in steps if own != step] + freed
                    longer[after] += count
                if seen + len(longer) > _MOST_PREFIXES:
                    raise TooLarge(
                        f"The steps are too loosely ordered to count: over {_MOST_PREFIXES:,} "
                        "sets of them could come first. Take some from linearisations()."
                    )
            ways, seen = longer, seen + len(longer)
        return sum(ways.values())

    def _failure(self) -> str:
        return self._search._failure() if self.status == "unsolvable" else super()._failure()

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        if not self.solved:
            return [self._failure()], pd.DataFrame()
        graph = self.graph
        sentence = (
            f"{self.method} found a plan of {counted(len(self._operators), 'step')} and cost "
            f"{self.cost:.10g}, with {counted(len(set(self._links)), 'causal link')}."
        )
        rows = [
            (str(action), ", ".join(str(own) for own in sorted(graph.pred[step]) if own))
            for step, action in enumerate(self.actions, 1)
        ]
        return [sentence], pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), ["action", "after"])


def unimplied(links: Iterable[Link], guards: Iterable[Link], size: int) -> list[Link]:
    """The guards whose order does not follow from other edges. Every edge must run upwards."""
    guards = list(guards)
    edges: list[set[int]] = [set() for _ in range(size)]
    for early, late, _ in (*links, *guards):
        edges[early].add(late)
    later, indirect = [0] * size, [0] * size
    for step in reversed(range(size)):
        for late in edges[step]:
            indirect[step] |= later[late]
            later[step] |= later[late] | 1 << late
    return [guard for guard in guards if not indirect[guard[0]] >> guard[1] & 1]


def loosened(task: GroundTask, operators: Sequence[int], run: SearchResult) -> PartialOrderPlan:
    """Links each need of a sequence to the step since which it has held, and guards the links."""
    outcomes = [{}, *(task._operators[own].outcomes() for own in operators)]
    finish, before = len(outcomes), [task._initial] * 2  # the state before each step
    causes: defaultdict[int, list[int]] = defaultdict(list)
    for step, made in enumerate(outcomes[1:], 1):
        fired = [own for own in made if support(made[own], before[-1]) is not None]
        gone, new = ({own >> 1 for own in fired if own & 1 == sign} for sign in (1, 0))
        before.append(before[-1] - gone | new)
        for literal in made:
            causes[literal].append(step)
    needs: list[tuple[int, Condition]] = [(finish, task._goal)]
    needs += [(step, task._operators[own].precondition) for step, own in enumerate(operators, 1)]
    links: dict[tuple[int, int], Link] = {}
    guards: set[Link] = set()
    for consumer, condition in needs:
        for literal in support(condition, before[consumer]) or ():
            if (consumer, literal) in links:
                continue
            changes = (own for own in reversed(causes[literal]) if own < consumer)
            producer = next((own for own in changes if support((literal,), before[own]) is None), 0)
            links[consumer, literal] = producer, consumer, literal
            if producer:
                needs.append((producer, outcomes[producer][literal]))
            for threat in causes[literal ^ 1]:
                if threat < producer:
                    guards.add((threat, producer, literal))
                elif threat > consumer:
                    guards.add((consumer, threat, literal))
                elif producer < threat < consumer:
                    needs.append((threat, opposite(outcomes[threat][literal ^ 1])))
        if len(guards) > _MOST_GUARDS:
            raise TooLarge(f"The plan is too long to loosen: it has over {_MOST_GUARDS:,} threats.")
    found = list(links.values())
    method = f"{run.method} (loosened)"
    figures = method, run.status, run.limit, run.expanded, run.seconds, run.optimal
    return PartialOrderPlan(
        *figures, run, task, operators, found, unimplied(found, guards, finish + 1)
    )
