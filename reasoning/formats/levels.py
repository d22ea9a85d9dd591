"""States that Hugin and Netica define by numbers."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import TooLarge, shown
from .limits import MOST_STATES, past_limit
from .scanner import Span


def numeric_states(span: Span, name: str, *, are_bounds: bool) -> list[Any]:
    """Each state's value, or else its interval, which includes the lower bound."""
    count = len(span.words(MOST_STATES + 1))
    if count > MOST_STATES + 1:
        raise span.error(f"with {shown(name)}, {past_limit(MOST_STATES, 'states')}", TooLarge)
    numbers = span.numbers(name, count)
    if np.isnan(numbers).any():
        raise span.error(f"the states of {shown(name)} must have numbers, not NaN.")
    if not are_bounds:
        return [int(x) if x.is_integer() else x for x in numbers.tolist()]
    pairs = map(sorted, pairwise(numbers.tolist()))
    return [pd.Interval(low, high, "left" if low < high else "both") for low, high in pairs]
