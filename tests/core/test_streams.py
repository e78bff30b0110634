import os
import subprocess
import sys

import numpy as np
from scipy import stats

from simstudy.core.streams import array_key, generator, make_key, swap_global


def test_a_key_gives_the_same_stream_in_another_process():
    code = "from simstudy.core.streams import *; print(generator(make_key('a', 1, 0.5)).random())"
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert float(printed) == generator(make_key("a", 1, 0.5)).random()


def test_neighbouring_keys_give_unrelated_streams():
    draws = np.array([generator(make_key(1, number)).random(3) for number in range(4000)])
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    lagged = np.corrcoef(draws[:-1].T, draws[1:].T)[:3, 3:]
    assert np.abs(lagged).max() < 4 / np.sqrt(4000)


def test_parts_do_not_run_together():
    assert len({make_key(1, 23), make_key(12, 3), make_key("1", 23), make_key((1, 23))}) == 4


def test_spawned_streams_differ_and_repeat():
    def children():
        parent = generator(b"key")
        return [child.random() for child in (*parent.spawn(2), *parent.spawn(2), parent)]

    assert children() == children()
    assert len(set(children())) == 5


def test_an_arrays_key_follows_its_contents_shape_and_type():
    values = np.arange(6.0).reshape(2, 3)
    assert array_key(values) == array_key(np.asfortranarray(values))
    text = [np.array([a, "".join(["b", "c"])], dtype=object) for a in ("a", "a", "z")]
    assert array_key(text[0]) == array_key(text[1])
    others = [
        values,
        values + 1,
        values.reshape(3, 2),
        values.view(np.int64),
        values[:0],
        *text[1:],
    ]
    assert len(set(map(array_key, others))) == len(others)


def test_numpys_global_functions_draw_from_the_swapped_source():
    outer = swap_global(generator(b"key").bit_generator)
    drawn = np.random.random()
    swap_global(outer)
    assert drawn == generator(b"key").random()
