"""A small jit on Numba, with no options, agrees with the plain function. Skipped without Numba."""

import numpy as np
import pytest

import canon

numba = pytest.importorskip("numba")
OFFSET = 1.0


def tracer(call):
    """The compiled entry point checks nothing, as a kernel does not."""
    return numba.njit(call.function).compile(tuple(map(numba.typeof, call.tensors)))


jit = canon.traced(tracer)


def test_strides_and_a_global(monkeypatch):
    @jit
    def corner(x):
        return x[0, 1] + OFFSET

    square = np.arange(16.0).reshape(4, 4)
    for x in 2 * [square[:2, :2].copy(), square[:2, :2].copy().T, square[::2, ::2]]:
        assert corner(x) == corner.__wrapped__(x)
    monkeypatch.setitem(globals(), "OFFSET", 5.0)
    assert corner(x) == corner.__wrapped__(x) and corner.stats()["traces"] == 4


def test_an_array_twice_and_one_that_is_read_only():
    @jit
    def add_to(total, x):
        total[0] += x[0]

    total, frozen = np.ones(1), np.ones(1)
    frozen.flags.writeable = False
    add_to(total, total)
    add_to(total, np.full(1, 5.0))
    with pytest.raises(numba.TypingError):
        add_to(frozen, total)
    assert (total[0], frozen[0]) == (7, 1)
