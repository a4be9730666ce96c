"""Sets of rows as packed bits: row `i` is bit `i % 64` of word `i // 64`, and spare bits are 0."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from patients.data import Integers, Mask

Bits = NDArray[np.uint64]


@numba.njit(cache=True, nogil=True, boundscheck=True)  # type: ignore[untyped-decorator, unused-ignore]
def scatter(line: Integers, row: Integers, lines: int, rows: int) -> Bits:
    """A matrix of so many sets, in which set `line[i]` holds `row[i]`."""
    bits = np.zeros((lines, (rows + 63) // 64), dtype=np.uint64)
    for at in range(len(row)):
        bits[line[at], row[at] >> 6] |= np.uint64(1) << np.uint64(row[at] & 63)
    return bits


def pack(mask: Mask) -> Bits:
    padded = np.concatenate([mask, np.zeros(-len(mask) % 64, dtype=bool)])
    return np.packbits(padded, bitorder="little").view("<u8")


def unpack(bits: Bits, rows: int) -> Mask:
    """One set as a mask, or a matrix of sets as a matrix of masks."""
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=rows, bitorder="little").view(bool)


def _popcount(typing_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


# The number of bits set in one word. For kernels only.
popcount: Any = intrinsic(_popcount)


# A signature makes numba compile at import, which keeps compilation out of a fit's time.
@numba.njit("int64(uint64[::1], uint64[::1])", cache=True, nogil=True)  # type: ignore[untyped-decorator, unused-ignore]
def count_both(one: Bits, other: Bits) -> int:
    """The number of rows that are in both sets. `one` may have fewer words than `other`."""
    total = 0
    for word in range(len(one)):
        total += popcount(one[word] & other[word])
    return total
