"""The short cuts for JAX change no result. Skipped without JAX."""

import numpy as np
import pytest

import canon
from canon import _jax

jax = pytest.importorskip("jax")


def test_a_compiled_executable_as_a_trace():
    compiled = []

    def tracer(call):
        compiled.append(jax.jit(call.function).lower(*call.tensors).compile())
        return compiled[-1]

    cls = type(jax.numpy.ones(1))
    canon.register_type(cls)
    f = canon.traced(tracer)(lambda a, b: {"difference": a - b})
    for shape, dtype in 2 * [((2,), "float32"), ((3,), "float32"), ((2,), "int32"), ((2,), "bfloat16")]:
        found = f(jax.numpy.full(shape, 5, dtype), jax.numpy.ones(shape, dtype))["difference"]
        assert found.dtype == dtype and np.array_equal(found, np.full(shape, 4))
    assert len(compiled) == 4
    assert _jax.holder_of_shape(cls) == "aval" and _jax.direct_call(compiled[0]) is not compiled[0]
