"""The options that change what counts."""

import contextvars

import numpy as np
import pytest
from support import record, stub, vector

import canon


def test_layout():
    def flags_of(array):
        return array.strides, array.flags.writeable, array.flags.aligned

    frozen = np.ones((2, 2))
    frozen.flags.writeable = False
    unaligned = np.zeros(33, np.uint8)[1:].view(np.float64).reshape(2, 2)
    arrays = [np.ones((2, 2)), np.ones((2, 2)).T, np.ones((2, 4))[:, ::2], np.ones((2, 6))[:, ::3], frozen, unaligned]
    for options, count in ({"layout": False}, 2), ({"ranks_only": True}, 5), ({}, 6):
        f = canon.traced(lambda call: lambda x: flags_of(call.tensors[0]), **options)(lambda x: None)
        results = [f(array) for array in 2 * arrays]
        assert f.stats()["traces"] == count
    assert results == [flags_of(array) for array in 2 * arrays]
    f = canon.traced(stub)(lambda x: None)
    f(arrays[0])
    assert "read-only" in f.explain(frozen)
    assert f.explain(np.ones((2, 3))) == "argument x, dimension 1: 3, but 2 is cached"


def test_with_ranks_only_a_registered_tensor_counts_by_the_order_of_its_strides():
    class Tensor:
        def __init__(self, shape, strides):
            self.shape, self.strides = shape, strides

    canon.register_type(Tensor)
    f = canon.traced(lambda call: lambda x: call.tensors[0].strides, ranks_only=True)(lambda x: None)
    rows, columns, gaps = [((2, 3), (3, 1)), ((5, 7), (7, 1))], [((2, 3), (1, 2)), ((5, 7), (1, 5))], [((2, 3), (9, 1))]
    for forms in rows, columns, gaps, [((2, 3), (6, 2))]:
        assert [f(Tensor(*form)) for form in forms] == [forms[0][1]] * len(forms)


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
