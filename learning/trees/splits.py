"""Scoring the ways to split a node.

Every criterion is a sum over branches of a purity, which is made from a sum of terms, one for
each class. Regression is Gini with one class, to which each row adds its deviation from the mean.
"""

from typing import Any, NamedTuple

import numpy as np

from ...reasoning.compute.arithmetic import shuffle
from ...reasoning.compute.compiling import Floats, Ints, kernel_part, u
from .structures import (
    GAIN,
    GAIN_RATIO,
    IS_BLANK,
    LEAF,
    SPLIT_INFORMATION,
    SQUARED_ERROR,
    THRESHOLD,
    Rows,
    Rules,
    Training,
)

# Gains closer than this are tied, and the earlier column or threshold wins.
_TIE = 1e-11
# Fractions of rows that should add up to a limit may fall short by rounding.
NEARLY = 1 - 1e-12


class Scratch(NamedTuple):
    classes: Any  # of each of the node's rows
    amounts: Floats
    cells: Floats  # by category and class, with blanks first; all zero between uses
    present: Ints  # the categories that the node's rows have
    sizes: Floats  # their weights
    sides: Floats  # by class: the amounts on either side of a threshold, then their terms
    columns: Ints
    table: Floats  # by column: GAIN (NaN if it cannot split), THRESHOLD, SPLIT_INFORMATION


@kernel_part
def _x_log_x(x: float, known: Floats) -> float:
    place = np.int64(x)
    if place == x and u(place) < u(len(known)):
        return known[u(place)]  # type: ignore[no-any-return]
    return x * np.log2(x) if x > 0 else 0.0


@kernel_part
def _term(amount: float, in_bits: bool, known: Floats) -> float:
    return _x_log_x(amount, known) if in_bits else amount * amount


@kernel_part
def _purity(terms: float, weight: float, in_bits: bool, known: Floats) -> float:
    return terms - _x_log_x(weight, known) if in_bits else terms / weight


@kernel_part
def _tally(
    codes: Any, rows: Any, card: int, data: Training, regression: bool, work: Scratch
) -> int:
    """Fills in the node's cells, and returns the number of categories present."""
    cells, width = work.cells, work.sides.shape[1]
    for i in range(len(rows)):
        cells[u((codes[u(rows[i])] + 1) * width + work.classes[i])] += work.amounts[i]
    if regression:  # The second cell takes the weight.
        for row in rows:
            cells[u((codes[u(row)] + 1) * width + 1)] += data.weights[u(row)]
    for k in range(width):
        cells[k] = 0
    present = 0
    # Walk the categories or the rows, whichever are fewer.
    for i in range(min(card, len(rows))):
        code = i if card <= len(rows) else codes[u(rows[i])]
        if code >= 0 and work.sizes[code] == 0:
            for k in range(regression, width):
                work.sizes[code] += cells[u((code + 1) * width + k)]
            work.present[present] = code
            present += work.sizes[code] > 0
    return present


@kernel_part
def _category_split(
    codes: Any,
    rows: Any,
    card: int,
    data: Training,
    rules: Rules,
    least: float,
    tie: float,
    work: Scratch,
) -> Any:
    """The gain times the node's weight or NaN, any category set apart, and two sums for bits."""
    regression, in_bits = rules.criterion == SQUARED_ERROR, rules.criterion <= GAIN_RATIO
    present = work.present[: _tally(codes, rows, card, data, regression, work)]
    width, logs, totals = work.sides.shape[1], data.x_log_x, work.sides[0]
    classes, known, before = width - regression, 0.0, 0.0
    for k in range(classes):
        totals[k] = work.sides[1, k] = 0
        for code in present:
            totals[k] += work.cells[u((code + 1) * width + k)]
        before += _term(totals[k], in_bits, logs)
    for code in present:
        known += work.sizes[code]
    best, chosen, after, spread, large = -np.inf, np.nan, 0.0, 0.0, 0
    for code in present:
        size, inside, outside = work.sizes[code], 0.0, 0.0
        for k in range(classes):
            amount = work.cells[u((code + 1) * width + k)]
            inside += _term(amount, in_bits, logs)
            if rules.binary:
                outside += _term(totals[k] - amount, in_bits, logs)
        for k in range(width):
            work.cells[u((code + 1) * width + k)] = 0
        work.sizes[code] = 0
        if not rules.binary:
            after += _purity(inside, size, in_bits, logs)
            spread += _x_log_x(size, logs)
            large += size >= least
        elif min(size, known - size) >= least and len(present) > 1:
            after = _purity(inside, size, in_bits, logs) + _purity(
                outside, known - size, in_bits, logs
            )
            if after > best + tie or (after > best - tie and code < chosen):
                best, chosen = after, float(code)
                spread = _x_log_x(size, logs) + _x_log_x(known - size, logs)
    if large > 1 and (rules.c45 or large == len(present)):
        best = after
    gain = max(0.0, best - _purity(before, known, in_bits, logs)) if best > -np.inf else np.nan
    return gain, chosen, spread, known


@kernel_part
def _threshold_split(
    numbers: Floats,
    order: Any,
    totals: Floats,
    weight: float,
    data: Training,
    rules: Rules,
    least: float,
    tie: float,
    work: Scratch,
) -> Any:
    """As `_category_split`, for rows in `order` with blanks last."""
    regression, in_bits = rules.criterion == SQUARED_ERROR, rules.criterion <= GAIN_RATIO
    below, above, terms_below, terms_above = (
        work.sides[0],
        work.sides[1],
        work.sides[2],
        work.sides[3],
    )
    count, known, logs = len(order), weight, data.x_log_x
    for k in range(len(totals)):
        below[k], terms_below[k], above[k] = 0, 0, 0.0 if regression else totals[k]
    while count and np.isnan(numbers[order[count - 1]]):
        count -= 1
        above[data.classes[order[count]]] -= data.amounts[order[count]]
        known -= data.weights[order[count]]
    if count < 2 or numbers[order[0]] == numbers[order[count - 1]]:
        return np.nan, np.nan, 0.0, known
    if rules.c45:
        least = max(least, min(25.0, 0.1 * known / len(totals)) * NEARLY)
    left, right = 0.0, 0.0
    for k in range(len(totals)):
        terms_above[k] = _term(above[k], in_bits, logs)
        right += terms_above[k]
    before = _purity(right, known, in_bits, logs)
    best, place, at_most, tries, passed, value = -np.inf, 0, 0.0, 0, 0.0, numbers[order[0]]
    for i in range(1, count):
        row = u(order[u(i - 1)])
        k, amount = u(data.classes[row]), data.amounts[row]
        passed += data.weights[row]
        lower, upper = below[k] + amount, above[k] - amount
        term_below, term_above = _term(lower, in_bits, logs), _term(upper, in_bits, logs)
        left, right = left - terms_below[k] + term_below, right - terms_above[k] + term_above
        below[k], above[k], terms_below[k], terms_above[k] = lower, upper, term_below, term_above
        previous, value = value, numbers[u(order[u(i)])]
        if value > previous and passed >= least and known - passed >= least:
            tries += 1
            after = _purity(left, passed, in_bits, logs) + _purity(
                right, known - passed, in_bits, logs
            )
            if after > best + tie:
                best, place, at_most = after, i, passed
    gain = max(0.0, best - before)
    if (
        rules.c45 and in_bits and tries
    ):  # The choice among thresholds has its price (Quinlan, 1996).
        gain -= np.log2(tries)
    if not tries or gain < 0:
        return np.nan, np.nan, 0.0, known
    lower, upper = numbers[order[place - 1]], numbers[order[place]]
    middle = lower / 2 + upper / 2
    spread = _x_log_x(at_most, logs) + _x_log_x(known - at_most, logs)
    return gain, middle if lower <= middle < upper else lower, spread, known


@kernel_part
def _blank_split(
    rival: Any,
    totals: Floats,
    weight: float,
    data: Training,
    rules: Rules,
    tie: float,
    work: Scratch,
) -> Any:
    """Blank against known, if that beats the `rival`, which left the known totals in `sides`."""
    regression, in_bits = rules.criterion == SQUARED_ERROR, rules.criterion <= GAIN_RATIO
    known, logs, both, filled, blank = rival[3], data.x_log_x, 0.0, 0.0, 0.0
    for k in range(len(totals) - regression):
        total, amount = 0.0 if regression else totals[k], work.sides[0, k] + work.sides[1, k]
        both += _term(total, in_bits, logs)
        filled += _term(amount, in_bits, logs)
        blank += _term(total - amount, in_bits, logs)
    gain = _purity(filled, known, in_bits, logs) + _purity(blank, weight - known, in_bits, logs)
    gain = max(0.0, gain - _purity(both, weight, in_bits, logs))
    if gain <= rival[0] + tie:
        return rival
    return gain, IS_BLANK, _x_log_x(known, logs) + _x_log_x(weight - known, logs), weight


@kernel_part
def best_column(
    table: Rows,
    data: Training,
    rules: Rules,
    orders: Any,
    start: int,
    end: int,
    node: int,
    totals: Floats,
    weight: float,
    work: Scratch,
) -> int:
    """Fills in `work.table` for the rows from `start` to `end`, and chooses from it."""
    rows, logs = orders[0][start:end], data.x_log_x
    for i in range(len(rows)):
        work.classes[i], work.amounts[i] = data.classes[u(rows[i])], data.amounts[u(rows[i])]
    tie = _TIE * (totals[1] if rules.criterion == SQUARED_ERROR else weight)
    least = max(rules.least_in_branch * NEARLY, rules.least_share * weight)
    for column in range(len(table.cards)):
        work.columns[column], work.table[column, GAIN] = column, np.nan
    if rules.columns_tried < len(table.cards):
        shuffle(work.columns, rules.key, node)
    usable = 0
    for column in work.columns:
        first, card = table.starts[column], table.cards[column]
        if card >= 0:
            found = _category_split(table.codes[first], rows, card, data, rules, least, tie, work)
        else:
            order = orders[1 + first // len(data.weights)][start:end]
            found = _threshold_split(
                table.numbers[first:], order, totals, weight, data, rules, least, tie, work
            )
        if (
            rules.binary
            and not rules.c45
            and min(found[3], weight - found[3]) >= max(least, 1e-9 * weight)
        ):
            found = _blank_split(found, totals, weight, data, rules, tie, work)
        gain, work.table[column, THRESHOLD], spread, known = found
        work.table[column, GAIN] = gain / weight
        if gain >= 0:
            bits = _x_log_x(weight, logs) - spread - _x_log_x(weight - known, logs)
            work.table[column, SPLIT_INFORMATION] = bits / weight
            usable += 1
            if usable == rules.columns_tried:
                break
    return _choose(work.table, table.cards, rules, len(data.weights), tie / weight)


@kernel_part
def _choose(table: Floats, cards: Ints, rules: Rules, training_rows: int, tie: float) -> int:
    needed = max(rules.min_gain - tie, tie if rules.c45 else 0.0)
    if rules.criterion == GAIN_RATIO:
        # Only gains of at least the average compete. Id-like columns would inflate the average.
        total, count = 0.0, 0
        for column in range(len(cards)):
            if table[column, GAIN] >= 0 and cards[column] < max(20.0, 0.3 * training_rows):
                total, count = total + table[column, GAIN], count + 1
        needed = max(needed, total / max(count, 1) - tie)
    best, chosen = -1.0, LEAF
    for column in range(len(cards)):
        merit = table[column, GAIN]
        if merit >= needed:
            if rules.criterion == GAIN_RATIO:
                merit /= max(table[column, SPLIT_INFORMATION], _TIE)
            if merit > best + tie or chosen == LEAF:
                best, chosen = merit, column
    return chosen
