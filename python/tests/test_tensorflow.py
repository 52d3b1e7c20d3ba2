"""The adapter gives what tf.function gives. Skipped without TensorFlow."""

import collections
import copy
import os
from unittest import mock

import numpy as np
import pytest

os.environ["NO_GCE_CHECK"] = "true"
tf = pytest.importorskip("tensorflow")

from canon.tensorflow import function  # noqa: E402

Pair = collections.namedtuple("Pair", "low high")
PLAIN = type(tf.function(lambda: None))


def assert_same(found, expected):
    tf.nest.assert_same_structure(found, expected, expand_composites=True)
    for a, b in zip(*(tf.nest.flatten(side, expand_composites=True) for side in (found, expected))):
        assert type(a) is type(b) and getattr(a, "dtype", None) == getattr(b, "dtype", None)
        np.testing.assert_array_equal(a, b)


def check(body, calls, direct, **options):
    """`direct` says whether a repeated call goes past tf.function."""
    ours, theirs = function(body, **options), tf.function(body, **options)
    for args in calls:
        assert_same(ours(*args), theirs(*args))
    for args in calls:
        expected = theirs(*args)
        with mock.patch.object(PLAIN, "_call", autospec=True, side_effect=PLAIN._call) as slow:
            assert_same(ours(*args), expected)
        assert slow.called != direct
    assert ours.experimental_get_tracing_count() == theirs.experimental_get_tracing_count()


def test_structured_inputs_and_outputs():
    def body(nest, scale=2, *, shift=tf.constant(1.0)):
        return {"pair": Pair(nest["zz"] - nest["b"][0], None), "list": [scale * nest["b"][1] + shift, 3]}

    x, y, z = (tf.constant([value]) for value in (1.0, 10.0, 100.0))
    array = np.float32([7])
    nests = [{"zz": x, "b": [x, x]}, {"b": [y, z], "zz": x}, {"zz": array, "b": [y, array]}]
    check(body, [(nest,) for nest in nests] + [(nests[1], 3), (nests[1], 3.0)], direct=True)
    check(lambda: None, [()], direct=True)
    check(lambda x, dtype: tf.cast(x, dtype), [(x, tf.int32), (y, tf.half)], direct=True)


def test_options():
    calls = [(tf.ones(size),) for size in (2, 3, 4)]
    check(lambda x: x + 1, calls, direct=True, input_signature=[tf.TensorSpec([None])])
    check(lambda x: x + 1, calls, direct=True, reduce_retracing=True)
    check(lambda x: x + 1, [([1.0, 2.0],), (np.ones(2),)], direct=False, input_signature=[tf.TensorSpec([None])])


def test_what_the_fast_path_cannot_serve_falls_back():
    u, v = tf.Variable(1.0), tf.Variable(2.0)
    check(lambda a, b: a - b, [(u, u), (u, v)], direct=False)
    check(lambda x: x * 2, [(tf.ragged.constant([[1], [2, 3]]),)], direct=False)
    check(lambda x: tf.strings.length(x), [(np.array(["a", "bc"]),)], direct=False)
    check(lambda options: tf.constant(len(options)), [(frozenset([1]),)], direct=False)


def test_variables_methods_and_gradients(tmp_path):
    def run(decorate):
        class Model(tf.Module):
            weight = None

            @decorate
            def step(self, x):
                if self.weight is None:
                    self.weight, self.calls = tf.Variable(x + 1), tf.Variable(0)
                self.calls.assign_add(1)
                return self.weight * x**3

        results = []
        for model in Model(), Model():
            for value in 2.0, 3.0, 4.0:
                x = tf.constant(value)
                with tf.GradientTape() as outer:
                    outer.watch(x)
                    with tf.GradientTape() as tape:
                        tape.watch(x)
                        y = model.step(x)
                    gradients = tape.gradient(y, [x, model.weight])
                results += [y, gradients, outer.gradient(gradients[0], x), model.calls.read_value()]
                model.weight.assign_add(1)
                results += [model.step(x), model.calls.read_value()]
        with tf.autodiff.ForwardAccumulator(x, tf.constant(1.0)) as accumulator:
            results.append(accumulator.jvp(model.step(x)))
        results.append(tf.function(lambda x: model.step(x))(x))
        tf.saved_model.save(model, str(tmp_path))
        loaded = tf.saved_model.load(str(tmp_path))
        return results + [loaded.step(x)]

    assert_same(run(function), run(tf.function))


def test_errors_and_eager_mode_are_tensorflows():
    runs = []

    @function
    def f(x):
        runs.append(1)
        tf.debugging.assert_positive(x)

    for _ in range(2):
        f(tf.constant(1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="Detected at node"):
        f(tf.constant(-1))
    with pytest.raises(TypeError, match="missing"):
        f()
    tf.config.run_functions_eagerly(True)
    f(tf.constant(1))
    tf.config.run_functions_eagerly(False)
    assert len(runs) == 2 and f.__name__ == copy.copy(f).__name__ == "f"
