"""A slow, obvious interpreter of lifted PDDL, and random tasks to run it on."""

import heapq
import itertools
import random
import re
from fractions import Fraction


def tree(text):
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text.lower())):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0][0]


def typed(items):
    """(name, its types) for each name."""
    if "-" not in items:
        return [(name, ["object"]) for name in items]
    at = items.index("-")
    kinds = items[at + 1][1:] if isinstance(items[at + 1], list) else [items[at + 1]]
    return [(name, kinds) for name in items[:at]] + typed(items[at + 2 :])


def filled(atom, binding):
    return tuple(binding.get(term, term) for term in atom)


class World:
    def __init__(self, domain, problem):
        sections = tree(domain)[2:] + tree(problem)[2:]
        part = {own[0]: own[1:] for own in sections}
        self.parents = dict(typed(part.get(":types", [])))
        self.objects = typed(part.get(":constants", [])) + typed(part.get(":objects", []))
        self.actions = {
            own[1]: dict(zip(own[2::2], own[3::2], strict=True))
            for own in sections
            if own[0] == ":action"
        }
        self.values = {tuple(x[1]): Fraction(x[2]) for x in part[":init"] if x[0] == "="}
        self.start = frozenset(tuple(fact) for fact in part[":init"] if fact[0] != "=")
        self.goal, self.priced = part[":goal"][0], ":metric" in part

    def is_a(self, kind, wanted):
        above = self.parents.get(kind, []) if kind != "object" else []
        return kind in wanted or "object" in wanted or any(self.is_a(x, wanted) for x in above)

    def bindings(self, variables, outer):
        variables = typed(variables)
        domains = [[o for o, own in self.objects if self.is_a(own[0], k)] for _, k in variables]
        for values in itertools.product(*domains):
            yield outer | dict(zip([name for name, _ in variables], values, strict=True))

    def holds(self, formula, state, binding):
        match formula:
            case ["and" | "or" as word, *rest]:
                return (all if word == "and" else any)(self.holds(x, state, binding) for x in rest)
            case ["not", inner]:
                return not self.holds(inner, state, binding)
            case ["imply", premise, result]:
                return self.holds(["or", ["not", premise], result], state, binding)
            case ["forall" | "exists" as word, variables, body]:
                cases = (self.holds(body, state, x) for x in self.bindings(variables, binding))
                return all(cases) if word == "forall" else any(cases)
            case ["=", left, right]:
                return binding.get(left, left) == binding.get(right, right)
        return filled(formula, binding) in state

    def changes(self, effect, state, binding):
        match effect:
            case ["and", *rest]:
                return [own for x in rest for own in self.changes(x, state, binding)]
            case ["forall", variables, body]:
                cases = self.bindings(variables, binding)
                return [own for x in cases for own in self.changes(body, state, x)]
            case ["when", condition, body]:
                return self.changes(body, state, binding) * self.holds(condition, state, binding)
            case ["increase", _, list(term)]:
                return [("cost", self.values[filled(term, binding)])]
            case ["increase", _, amount]:
                return [("cost", Fraction(amount))]
            case ["not", atom]:
                return [("delete", filled(atom, binding))]
        return [("add", filled(effect, binding))]

    def after(self, action, binding, state):
        """The next state and the cost, or None if the action does not apply."""
        if not self.holds(action.get(":precondition", ["and"]), state, binding):
            return None
        changes = self.changes(action[":effect"], state, binding)
        deleted, added, costs = (
            [own for kind, own in changes if kind == wanted] for wanted in ("delete", "add", "cost")
        )
        return state.difference(deleted).union(added), sum(costs) if self.priced else 1

    def steps(self):
        for name, action in self.actions.items():
            for binding in self.bindings(action[":parameters"], {}):
                yield f"({' '.join([name, *binding.values()])})", action, binding

    def run(self, steps):
        """The cost and None; or None and the failing step's number, which is 0 for the goal."""
        state, total = self.start, 0
        for number, step in enumerate(steps, 1):
            name, *objects = tree(step)
            parameters, kinds = typed(self.actions[name][":parameters"]), dict(self.objects)
            pairs = list(zip(parameters, objects, strict=True))
            assert all(self.is_a(kinds[value][0], wanted) for (_, wanted), value in pairs)
            binding = {variable: value for (variable, _), value in pairs}
            if (outcome := self.after(self.actions[name], binding, state)) is None:
                return None, number
            state, total = outcome[0], total + outcome[1]
        return (float(total), None) if self.holds(self.goal, state, {}) else (None, 0)

    def cheapest(self, most_states):
        """The least costs of the states nearest to the start, and whether that is all."""
        steps, costs, count = list(self.steps()), {}, itertools.count(1)
        frontier = [(0, 0, self.start)]
        while frontier and len(costs) < most_states:
            cost, _, state = heapq.heappop(frontier)
            if state not in costs:
                costs[state] = cost
                for _, action, binding in steps:
                    if outcome := self.after(action, binding, state):
                        heapq.heappush(frontier, (cost + outcome[1], next(count), outcome[0]))
        return costs, not frontier


def random_task(seed, adl):
    """The texts of a domain and a problem with few states, and the least cost or None."""
    chance = random.Random(seed)
    while True:
        domain, problem = _random_texts(chance, adl)
        costs, complete = World(domain, problem.replace("GOAL", "(and)")).cheapest(150)
        if len(costs) < 6:
            continue
        states = list(costs)
        facts = sorted(frozenset.union(*states) - frozenset.intersection(*states))
        aim = states[-1] if chance.random() < 0.8 else chance.sample(facts, len(facts) // 2)
        goals = [
            f"({' '.join(fact)})" if fact in aim else f"(not ({' '.join(fact)}))"
            for fact in chance.sample(facts, min(len(facts), 5))
            if adl or fact in aim
        ]
        goals += [_condition(chance, [], 2) for _ in range(adl and chance.random() < 0.4)]
        problem = problem.replace("GOAL", f"(and {' '.join(goals)})")
        world = World(domain, problem)
        reached = [float(costs[own]) for own in states if world.holds(world.goal, own, {})]
        if reached or complete:
            return domain, problem, min(reached, default=None)


_ARITIES = {"p": 0, "q": 0, "r": 1, "s": 1, "t": 1, "u": 2, "fixed": 2}
_TYPES = ["big", "small", "thing", "other", "(either small other)", "object"]


def _atom(chance, terms, names=tuple(_ARITIES)):
    name = chance.choice(names)
    return f"({' '.join([name, *chance.choices([*terms, *terms, 'a'], k=_ARITIES[name])])})"


def _condition(chance, terms, depth):
    kinds = ["atom", "atom", "not", "=", "and", "or", "or", "imply", "forall", "exists"]
    kind = chance.choice(kinds) if depth else "atom"
    if kind == "atom":
        return _atom(chance, terms)
    if kind == "=":
        return (
            f"({chance.choice(['not', 'and'])} (= {' '.join(chance.choices([*terms, 'a'], k=2))}))"
        )
    if kind in ("forall", "exists"):
        name = chance.choice(["?x", "?z", "?w"])
        body = _condition(chance, [*terms, name, name], depth - 1)
        return f"({kind} ({name} - {chance.choice(_TYPES)}) {body})"
    inner = [_condition(chance, terms, depth - 1) for _ in range(1 if kind == "not" else 2)]
    return f"({kind} {' '.join(inner)})"


def _effect(chance, terms, depth):
    kind = chance.choice(["plain", "plain", "when", "when", "forall"]) if depth else "plain"
    if kind == "when":
        return f"(when {_condition(chance, terms, 1)} {_effect(chance, terms, depth - 1)})"
    if kind == "forall":
        name = chance.choice(["?x", "?z"])
        body = _effect(chance, [*terms, name, name], depth - 1)
        return f"(forall ({name} - {chance.choice(_TYPES)}) {body})"
    atom = _atom(chance, terms, tuple(_ARITIES)[:-1])
    return atom if chance.random() < 0.55 else f"(not {atom})"


def _random_texts(chance, adl):
    prices = chance.choice([[], [], [1, 2, 5], [0, 1, 3], [0.1, 0.25, 0.7], [900, 1501, 40000]])
    actions = []
    for number in range(chance.randint(3, 5)):
        terms = ["?x", "?y"][: chance.randint(0, 2)]
        needs = [_condition(chance, terms, 2 * adl) for _ in range(chance.randint(0, 2))]
        gives = [_effect(chance, terms, 2 * adl) for _ in range(chance.randint(1, 3))]
        if prices:
            price = "(price ?x)" if terms and chance.random() < 0.5 else chance.choice(prices)
            gives.append(f"(increase (total-cost) {price})")
        parameters = " ".join(f"{term} - {chance.choice(_TYPES)}" for term in terms)
        actions.append(
            f"(:action act{number} :parameters ({parameters})\n"
            f" :precondition (and {' '.join(needs)})\n :effect (and {' '.join(gives)}))\n"
        )
    domain = (
        "(define (domain d) (:types big small - thing other) (:constants a - big)\n"
        "(:predicates (p) (q) (r ?x) (s ?x) (t ?x) (u ?x ?y) (fixed ?x ?y))\n"
        f"(:functions (total-cost) (price ?x))\n{''.join(actions)})"
    )
    facts = [
        f"({' '.join([name, *objects])})"
        for name, arity in _ARITIES.items()
        for objects in itertools.product("abc", repeat=arity)
        if chance.random() < 0.35
    ]
    facts += [f"(= (price {name}) {chance.choice(prices)})" for name in "abc" if prices]
    metric = "(:metric minimize (total-cost))" * bool(prices)
    return domain, (
        "(define (problem t) (:domain d) (:objects b - small c - other)\n"
        f"(:init {' '.join(facts)}) (:goal GOAL) {metric})"
    )
