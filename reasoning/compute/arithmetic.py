"""Arithmetic that the compiler can spread over vector lanes, for kernels in any folder."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .compiling import Floats, in_both_forms, kernel_part, summing_part, u, whole

_MAGNITUDE = 2**63 - 1
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in a float's low bits
_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@summing_part
def sum_of(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@summing_part
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@summing_part
def sum_of_known(numbers: Floats, origin: float) -> tuple[int, float, float]:
    """The count of the numbers that are not NaN, their offsets' sum, and its squares'."""
    count, total, squares = 0, 0.0, 0.0
    for i in range(len(numbers)):
        known = numbers[i] == numbers[i]
        offset = minus(numbers[i], origin) if known else 0.0
        count, total, squares = count + known, total + offset, squares + offset * offset
    return count, total, squares


@kernel_part
def minus(left: float, right: float) -> float:
    """A subtraction that a reordered sum may not take apart."""
    return left - right


@kernel_part
def ordered_bits(bits: Any) -> Any:
    """A float's bits as an integer of the same order, and back. Integer maxima vectorise."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@kernel_part
def extremes(numbers: Floats) -> tuple[float, float]:
    """The least and the greatest that are not NaN."""
    low, high = _MAGNITUDE, -_MAGNITUDE
    for i in range(len(numbers)):
        rank, known = ordered_bits(np.float64(numbers[i]).view(np.int64)), numbers[i] == numbers[i]
        low, high = (
            min(low, rank if known else _MAGNITUDE),
            max(high, rank if known else -_MAGNITUDE),
        )
    return whole(ordered_bits(low)).view(np.float64), whole(ordered_bits(high)).view(np.float64)


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(typing: Any, rounded: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(numba.int64))
        exponent = builder.shl(builder.add(bits, bits.type(1023)), bits.type(52))
        return builder.bitcast(exponent, arguments[0].type)

    return numba.float64(numba.float64), generate


@kernel_part
def decay(x: float) -> float:
    """exp(-x) for x >= 0, to an ulp or two. A call to the C library would be one lane at a time."""
    rounded = _ROUNDER - min(x, 700.0) * _LOG2_E
    halvings = _ROUNDER - rounded
    rest = (halvings * _LN2_HIGH - x) + halvings * _LN2_LOW
    total = 0.0
    for coefficient in _SERIES:
        total = total * rest + coefficient
    return 0.0 if x > 700 else total * _power_of_two(rounded)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch_at(typing: Any, address: Any) -> Any:
    """Only a hint, so any address will do."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        cell = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [cell, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return numba.void(numba.int64), generate


@kernel_part
def prefetch(row: Floats) -> None:
    """Starts a row on its way from memory, which rows in a random order would each wait for."""
    for place in range(0, min(len(row) + 7, 64), 8):
        prefetch_at(whole(row.ctypes.data) + place * row.itemsize)


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(typing: Any, bits: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@in_both_forms
def scattered(key: int, bits: int) -> int:
    """Fibonacci hashing, to a number of so many bits."""
    return int(whole(u(key) * u(0x9E3779B97F4A7C15) >> u(64 - bits)))


@kernel_part
def scrambled(key: int, counter: int) -> Any:
    """64 random bits that depend on nothing else (SplitMix64)."""
    z = u(key) + u(counter) * u(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
    return z ^ (z >> u(31))


@kernel_part
def shuffle(items: Any, key: int, stream: int) -> None:
    """Fisher and Yates's shuffle, for fewer than 2**32 items."""
    own = scrambled(key, stream) >> u(1)
    for i in range(len(items) - 1, 0, -1):
        j = ((scrambled(whole(own), i) >> u(32)) * u(i + 1)) >> u(32)
        items[u(i)], items[j] = items[j], items[u(i)]
