"""The options that make more count, and the one that keeps traces of temporaries."""

import collections
import contextvars

import numpy as np
import pytest
from support import Equal, record, stub, traces_for, vector

import canon


def test_layout():
    def flags_of(array):
        return array.strides, array.flags.writeable, array.flags.aligned

    frozen = np.ones((2, 2))
    frozen.flags.writeable = False
    unaligned = np.zeros(33, np.uint8)[1:].view(np.float64).reshape(2, 2)
    arrays = [np.ones((2, 2)), np.ones((2, 2)).T, np.ones((2, 4))[:, ::2], np.ones((2, 6))[:, ::3], frozen, unaligned]
    for options, count in ({}, 1), ({"layout": True, "ranks_only": True}, 5), ({"layout": True}, 6):
        f = canon.traced(lambda call: lambda x: flags_of(call.tensors[0]), **options)(lambda x: None)
        results = [f(array) for array in 2 * arrays]
        assert f.stats()["traces"] == count
    assert results == [flags_of(array) for array in 2 * arrays]
    f = canon.traced(stub, layout=True)(lambda x: None)
    f(arrays[0])
    assert "read-only" in f.explain(frozen)
    assert f.explain(np.ones((2, 3))) == "argument x, dimension 1: 3, but 2 is cached"


def test_dict_order():
    moved = collections.OrderedDict(b=vector(1), a=vector(2))
    moved.move_to_end("b")
    tables = [{"a": vector(3), "b": vector(4)}, {"b": vector(5), "a": vector(6)}, moved]
    tables.append(collections.OrderedDict(b=vector(7), a=vector(8)))
    assert traces_for(lambda table: (type(table), list(table.items())), *tables, dict_order=True) == 4
    f = canon.traced(record, dict_order=True)(lambda **named: list(named))
    assert (f(a=1, b=2), f(b=2, a=1)) == (["a", "b"], ["b", "a"])


def test_a_setting_outside_the_arguments():
    autocast = contextvars.ContextVar("autocast", default=None)

    class Layer:
        @canon.traced(record, setting=autocast.get)
        def call(self, x):
            return autocast.get(), x

    layer, x = Layer(), vector(1)
    for value in 2 * [None, "half", {"device": np.int32(0)}, {"device": np.int32(1)}]:
        autocast.set(value)
        assert layer.call(x) == (value, x)
    assert Layer.call.stats()["traces"] == 4
    autocast.set("bfloat")
    assert layer.call.explain(x).startswith("argument setting")
    with pytest.raises(ZeroDivisionError):
        canon.traced(stub, setting=lambda: 1 / 0)(lambda: None)()
    with pytest.raises(TypeError, match="setting"):
        canon.traced(stub, setting="half")


@pytest.mark.parametrize("keep_equal, count", [(False, 20), (True, 2)])
def test_keep_equal(keep_equal, count):
    f = canon.traced(record, keep_equal=keep_equal)(lambda policy: policy.value)
    for name in 10 * "ab":
        assert f(Equal(name)) == name
    assert f.stats()["traces"] == count
