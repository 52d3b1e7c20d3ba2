"""A small jit on JAX, with no options, agrees with the plain function. Skipped without JAX."""

import dataclasses
import functools
import os
import pickle

import numpy as np
import pytest
from support import Plain

import canon
from canon import _jax

os.environ["JAX_NUM_CPU_DEVICES"] = "2"
jax = pytest.importorskip("jax")
jnp = jax.numpy


def tracer(call):
    def flat(*tensors):
        args, kwargs = call.substitute(tensors)
        return call.function(*args, **kwargs)

    is_transformed = any(isinstance(tensor, jax.core.Tracer) for tensor in call.tensors)
    return jax.jit(flat) if is_transformed else jax.jit(flat).lower(*call.tensors).compile()


jit = canon.traced(tracer)


def check(f, *args):
    for found, expected in zip(*(jax.tree.leaves(g(*args)) for g in (f, f.__wrapped__)), strict=True):
        assert (found.dtype, found.weak_type, found.devices()) == (
            expected.dtype,
            expected.weak_type,
            expected.devices(),
        )
        np.testing.assert_allclose(found.astype("float32"), expected.astype("float32"), rtol=1e-6)


def test_dtypes_shapes_weak_types_and_devices():
    f, half = jit(lambda a, b: {"difference": a - b}), jnp.ones((), "bfloat16")
    pairs = [(jnp.full(2, 5, dtype), jnp.ones(2, dtype)) for dtype in ("float32", "int32", "bfloat16")]
    pairs += [(jnp.ones(3), jnp.zeros(3)), (jnp.asarray(2.0), half), (jnp.asarray(2.0, "float32"), half), (half, half)]
    pairs += [[jax.device_put(x, device) for x in pairs[0]] for device in jax.devices()]
    for pair in 2 * pairs:
        check(f, *pair)
    assert f.stats()["traces"] == len(pairs) == 9
    assert "a.weak_type: True, but False" in f.explain(jnp.broadcast_to(2.0, (3,)), jnp.zeros(3))


@dataclasses.dataclass
class Dense:
    weight: object
    activation: object = jnp.tanh


def test_gradients_keys_and_state():
    scale, mode = 2.0, Plain(training=True)

    @jit
    def loss(layer, x, mode, key):
        y = layer.activation(x @ layer.weight) * scale
        return jnp.sum(y * jax.random.bernoulli(key, 0.5, y.shape) if mode.training else y)

    for seed, (scale, mode.training) in enumerate(2 * [(2.0, True), (2.0, False), (3.0, False)]):
        weight, rest = jnp.full((2, 3), 0.1 * seed), (np.ones((4, 2), "float32").T.copy().T, mode, jax.random.key(seed))
        check(loss, Dense(weight), *rest)
        ours, theirs = (jax.grad(lambda w: f(Dense(w), *rest))(weight) for f in (loss, loss.__wrapped__))
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    assert loss.stats()["traces"] == 6


def constant(value, *tensors):
    return value


def test_in_a_store_a_constant_counts_by_its_content(tmp_path):
    def fold(call):
        return functools.partial(constant, float(call.function(*call.args)))

    stored = canon.traced(fold, store=tmp_path, salt="1", dump=pickle.dumps, load=pickle.loads)
    for number, loads in (2.0, 0), (3.0, 0), (2.0, 1):
        weight = jnp.full(2, number, "bfloat16")
        f = stored(lambda x, dtype, activation: activation(jnp.dot(x, weight)).astype(dtype))
        args = jnp.ones(2), jnp.float32, jnp.abs
        assert (f(*args), f.stats()["loads"], f.explain(*args)) == (2 * number, loads, None)


def test_a_compiled_executable_is_called_past_its_wrapper():
    compiled = jax.jit(jnp.negative).lower(jnp.ones(1)).compile()
    assert _jax.direct_call(compiled) is not compiled and _jax.direct_call(compiled)(jnp.ones(1)) == -1
