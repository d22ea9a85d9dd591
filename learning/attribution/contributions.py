"""Each column's contribution to what a user sees: a number, or the probability of a class."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...datasets._base.errors import InputError, require_choice, require_count
from ...datasets.frames import converted
from ...datasets.labels import Codebook
from ...reasoning._base.limits import require_memory
from ...reasoning._base.seeds import Seed, generator
from ...reasoning._jit.compiler import Floats, Ints
from .additive import PROBABILITY, QUANTITY, Additive
from .models import Sampling, additive, answer_scale

_PREDICTIONS_A_ROW, _LEAST_ORDERS, _MOST_ORDERS = 2048, 32, 256


class Explanation(NamedTuple):
    sums: Additive  # on the scale that is explained
    direction: Floats  # by row and score: it picks out what is explained
    rows: pd.Index
    names: list[Hashable]  # of the input columns

    @property
    def baselines(self) -> Floats:
        return self.direction @ self.sums.baseline


def classes_of(model: Any) -> list[Any]:
    """Empty for a quantity."""
    return list(pd.Index(getattr(model, "classes_", [])))


def explained_class(model: Any, classes: list[Any], label: Hashable) -> int | None:
    """Its place among the classes. None for a quantity, and if no one class stands out."""
    if not classes:
        if label is not None:
            raise InputError(f"{type(model).__name__} predicts a number, so it takes no label.")
        return None
    rule = getattr(model, "rule_", None)
    if label is None and rule is not None and rule._costs is None:  # A table favours no one class.
        label = rule.positive
    if label is not None:
        return Codebook(classes, "class", "the model").code(label)
    return len(classes) - 1 if len(classes) <= 2 else None


def quantity_name(target: Hashable, classes: list[Any], place: int | None, scale: str) -> str:
    """Such as "P(stroke=1)", as `priorly predict` heads that column."""
    target = "target" if target is None else target
    subject = (
        f"{target}={classes[place]}" if classes and place is not None else f"predicted {target}"
    )
    return {QUANTITY: subject, PROBABILITY: f"P({subject})"}.get(scale, f"{scale} of {subject}")


def explain_rows(
    model: Any, X: Any, place: int | None, raw: bool, n_samples: int | None, random_state: Seed
) -> Explanation:
    require_choice("raw", raw, (False, True))
    X, names = converted(X), list(model.all_states)
    if n_samples is None:
        n_samples = int(np.clip(_PREDICTIONS_A_ROW / len(names), _LEAST_ORDERS, _MOST_ORDERS))
    require_count("n_samples", n_samples, least=1)
    sampling = Sampling((n_samples + 1) // 2, generator(random_state, "random_state"))
    own = additive(model, X, sampling)
    rows, size = len(own.scores), len(names) + 1
    require_memory(24.0 * rows * size, f"A table of {rows:,} by {size:,}", "Take fewer rows.")
    sums = own if raw else own.linked(answer_scale(model))
    places: Ints = np.full(rows, place or 0)
    if place is None and hasattr(model, "classes_"):
        answers = own.answers(own.scores)
        has_rule = getattr(model, "rule_", None) is not None
        places = model._decide(answers) if has_rule else answers.argmax(axis=1)
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(rows)
    classes = len(getattr(model, "classes_", "1"))
    return Explanation(sums, _contrasts(sums, classes)[places], index, names)


def _contrasts(sums: Additive, classes: int) -> Floats:
    """By class and score. Between two classes, a score or log-odds is one against the other."""
    if classes != 2 or sums.scale == PROBABILITY:
        return np.eye(classes)
    return np.array([[-1.0], [1.0]]) if len(sums.baseline) == 1 else 2 * np.eye(2) - 1


def contributions(
    model: Any, X: Any, label: Hashable, raw: bool, n_samples: int | None, random_state: Seed
) -> pd.DataFrame:
    place = explained_class(model, classes := classes_of(model), label)
    found = explain_rows(model, X, place, raw, n_samples, random_state)
    sums, baseline = found.sums, "baseline"
    while baseline in found.names:
        baseline = f"({baseline})"
    quantity = quantity_name(model._target, classes, place, sums.scale)
    heading = quantity if sums.is_exact else f"{quantity}, estimated"
    columns = pd.Index([*found.names, baseline], name=heading, tupleize_cols=False)
    values = np.column_stack([sums.terms(found.direction), found.baselines]) + 0.0  # no -0.0
    table = pd.DataFrame(values, found.rows, columns, copy=False)
    named = None if place is None else classes[place]
    table.attrs = {"label": named, "scale": sums.scale, "exact": sums.is_exact}
    return table
