import warnings

import numpy as np
import pytest

from simstudy.core.cache import FitCache


def test_a_key_is_computed_once_until_cleared_and_is_read_only():
    cache = FitCache()
    first = cache.get("key", lambda: np.zeros(2))
    assert cache.get("key", lambda: np.ones(2)) is first
    assert not first.flags.writeable
    cache.clear()
    assert cache.get("key", lambda: 5) == 5


def test_every_caller_gets_the_warnings_and_the_failure_of_nested_work():
    cache, calls = FitCache(), []

    def inner():
        calls.append("inner")
        warnings.warn("did not converge", stacklevel=1)

    def outer():
        calls.append("outer")
        cache.get("inner", inner)
        raise ArithmeticError("singular")

    for _ in range(2):
        with pytest.warns(UserWarning, match="converge") as shown, pytest.raises(ArithmeticError):
            cache.get("outer", outer)
        assert len(shown) == 1
    with pytest.warns(UserWarning, match="converge"):
        cache.get("inner", inner)
    assert calls == ["outer", "inner"]


def test_an_interrupt_is_not_remembered():
    def interrupted():
        raise KeyboardInterrupt

    cache, show = FitCache(), warnings.showwarning
    with pytest.raises(KeyboardInterrupt):
        cache.get("key", interrupted)
    assert cache.get("key", lambda: 1) == 1
    assert warnings.showwarning is show
