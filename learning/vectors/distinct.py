"""Finding the rows of a matrix that are equal, so that each is worked on once."""

from typing import Any

import numpy as np

from ...reasoning.compute.arithmetic import scrambled
from ...reasoning.compute.compiling import Floats, Ints, kernel, read_only, u, whole


def distinct_rows(matrix: Floats) -> tuple[Ints, Ints]:
    """The first row of each kind, and each row's kind. Rows are equal if their bits are."""
    firsts, kinds = np.empty((2, len(matrix)), np.int64)
    table = np.full(4 << len(matrix).bit_length(), -1, np.int32)
    return firsts[: _number(read_only(matrix).view(np.int64), table, firsts, kinds)], kinds


@kernel
def _number(bits: Ints, table: Any, firsts: Ints, kinds: Ints) -> int:
    count = 0
    for row in range(len(bits)):
        digest = u(0)
        for column in range(bits.shape[1]):
            digest += scrambled(bits[row, column], column)
        place = whole(digest & u(len(table) - 1))
        while table[place] >= 0:
            rival, differences = firsts[table[place]], 0
            for column in range(bits.shape[1]):
                differences |= bits[row, column] ^ bits[rival, column]
            if not differences:
                break
            place = (place + 1) & (len(table) - 1)
        if table[place] < 0:
            table[place], firsts[count] = count, row
            count += 1
        kinds[row] = table[place]
    return count
