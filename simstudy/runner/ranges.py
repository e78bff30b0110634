"""Sets of replications, as sorted, disjoint [start, stop) pairs."""

from collections.abc import Iterable, Sequence

Ranges = list[tuple[int, int]]


def merge(pairs: Iterable[Sequence[int]]) -> Ranges:
    merged: Ranges = []
    for start, stop in sorted(map(tuple, pairs)):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif start < stop:
            merged.append((start, stop))
    return merged


def subtract(ranges: Ranges, removed: Ranges) -> Ranges:
    left: Ranges = []
    position = 0
    for start, stop in ranges:
        while position < len(removed) and removed[position][0] < stop:
            first, last = removed[position]
            if first > start:
                left.append((start, first))
            start = max(start, last)
            if last > stop:
                break
            position += 1
        if start < stop:
            left.append((start, stop))
    return left


def count(ranges: Ranges) -> int:
    return sum(stop - start for start, stop in ranges)
