from hypothesis import given
from hypothesis import strategies as st

from simstudy.runner import ranges
from simstudy.runner.plan import Arm, Cell, as_work, share, size, slices

pairs = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 9)), max_size=6).map(
    lambda found: ranges.merge((start, start + length) for start, length in found)
)
works = st.lists(pairs, min_size=4, max_size=4).map(
    lambda found: {series: own for series, own in enumerate(found) if own}
)
CELLS = [
    Cell(None, n, b"", tuple(Arm("", None, b"", series) for series in own))
    for n, own in ((10, (0, 1, 2)), (100, (3,)))
]


def members(found):
    return [member for start, stop in found for member in range(start, stop)]


@given(pairs, pairs)
def test_ranges_behave_as_sets(first, second):
    a, b = set(members(first)), set(members(second))
    assert members(ranges.merge(first + second)) == sorted(a | b)
    assert members(ranges.subtract(first, second)) == sorted(a - b)
    assert ranges.count(first) == len(a)


@given(works)
def test_slices_hold_the_work_and_draw_each_sample_once(work):
    pieces = slices(CELLS, work)
    assert as_work(CELLS, pieces) == work
    draws = [(piece.cell, r) for piece in pieces for r in range(piece.start, piece.stop)]
    assert len(draws) == len(set(draws))


@given(works, st.integers(1, 7))
def test_shares_divide_the_work(work, total):
    shares = [share(CELLS, work, index, total) for index in range(total)]
    assert sum(map(size, shares)) == size(work)
    for series, asked in work.items():
        assert ranges.merge(pair for part in shares for pair in part.get(series, [])) == asked


def test_shares_have_an_equal_part_of_each_sample_size():
    work = dict.fromkeys(range(4), ((0, 1000),))
    for index in range(7):
        assert {ranges.count(own) for own in share(CELLS, work, index, 7).values()} <= {142, 143}
