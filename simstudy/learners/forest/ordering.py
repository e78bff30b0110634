"""Lists of a node's rows in the order of a feature.

An entry holds the rank of the row's value in its high 32 bits and the row in its low 32, so that
one load serves a scan both to find the row and to see a tie.
"""

import numpy as np

from simstudy.core.compiled import kernel

RADIX_BITS = 11
_INSERTION_ROWS = 24


@kernel(allocates=False)
def rank_of(entry: int) -> int:
    return entry >> 32


@kernel(allocates=False)
def row_of(entry: int) -> np.uint32:
    return np.uint32(entry)  # an unsigned index needs no check for negative values


@kernel(allocates=False)
def sort_by_rank(entries: np.ndarray, bits: int, spare: np.ndarray, counts: np.ndarray) -> None:
    """Sort in place, stably, by ranks of so many `bits`."""
    size = len(entries)
    if size <= _INSERTION_ROWS and bits > 3:
        for i in range(1, size):
            entry, j = entries[i], i
            while j > 0 and rank_of(entries[j - 1]) > rank_of(entry):
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry
        return
    widest = RADIX_BITS if size > 300 else 8 if size > 80 else 6
    passes = (bits + widest - 1) // widest
    for step in range(passes):
        width = (bits + passes - 1) // passes
        shift, mask = 32 + step * width, (1 << width) - 1
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(size):
            spare[i] = entries[i]
            counts[np.uint32(entries[i] >> shift & mask)] += 1
        total = 0
        for digit in range(mask + 1):
            counts[digit], total = total, total + counts[digit]
        for i in range(size):
            bucket = np.uint32(spare[i] >> shift & mask)
            entries[counts[bucket]] = spare[i]
            counts[bucket] += 1


@kernel(allocates=False)
def partition(source: np.ndarray, target: np.ndarray, goes_right: np.ndarray, lefts: int) -> None:
    """Copy the left child's entries and then the right's, each in order, without a branch."""
    left, right = np.int64(0), np.int64(lefts)
    for i in range(len(source)):
        entry = source[i]
        side = np.int64(goes_right[row_of(entry)])
        target[np.uint64(right if side else left)] = entry
        right += side
        left += 1 - side


@kernel(allocates=False)
def is_constant(entries: np.ndarray) -> bool:
    return rank_of(entries[0]) == rank_of(entries[len(entries) - 1])


@kernel(allocates=False)
def mark_constant(target: np.ndarray, lefts: int) -> None:
    """Nothing but the ends of a constant feature's list is ever read, so only they are written."""
    target[0] = target[lefts - 1] = target[lefts] = target[len(target) - 1] = 0
