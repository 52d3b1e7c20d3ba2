"""The adapter gives what tf.function gives. Skipped without TensorFlow."""

import collections
import copy
import dataclasses
import functools
import inspect
import logging
import os
import pickle
import random
import runpy
import types
from unittest import mock

import nests
import numpy as np
import pytest
from support import output_of, samples_in_the_manual

os.environ["NO_GCE_CHECK"] = "true"
tf = pytest.importorskip("tensorflow")

import canon  # noqa: E402
from canon.tensorflow import function  # noqa: E402

Pair = collections.namedtuple("Pair", "low high")
PLAIN = type(tf.function(lambda: None))


def assert_same(found, expected):
    tf.nest.assert_same_structure(found, expected, expand_composites=True)
    for a, b in zip(*(tf.nest.flatten(side, expand_composites=True) for side in (found, expected))):
        assert type(a) is type(b) and getattr(a, "dtype", None) == getattr(b, "dtype", None)
        np.testing.assert_array_equal(a, b)


def same_program(program):
    """`program` takes the decorator, and returns its results."""
    assert_same(program(function), program(tf.function))


def attribute(value):
    """The value in the wrapper that a tf.Module gives it."""
    module = tf.Module()
    module.value = value
    return module.value


def check(body, calls, direct, **options):
    """`direct` says whether a repeated call goes past tf.function."""
    ours, theirs = function(body, **options), tf.function(body, **options)
    for args in calls:
        assert_same(ours(*args), theirs(*args))
    for args in calls:
        expected = theirs(*args)
        with mock.patch.object(PLAIN, "_call", autospec=True, side_effect=PLAIN._call) as slow:
            assert_same(ours(*args), expected)
        assert slow.called != direct and (ours.explain(*args) is None) == direct
    assert ours.experimental_get_tracing_count() == theirs.experimental_get_tracing_count()


def test_the_sample_in_the_manual(tmp_path):
    (sample,) = samples_in_the_manual(with_tensorflow=True)
    (tmp_path / "sample.py").write_text(sample)
    assert runpy.run_path(str(tmp_path / "sample.py"))["step"].experimental_get_tracing_count() == 1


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
    check(lambda x: x + 1, [([1.0, 2.0],), (np.ones(2),)], direct=True, input_signature=[tf.TensorSpec([None])])


def test_what_the_fast_path_cannot_serve_falls_back():
    class Scaled(dict):
        scale = 1

        def __getitem__(self, key):
            return self.scale * super().__getitem__(key)

    class Prefix(list):
        length = 3

        def __iter__(self):
            return iter(self[: self.length])

    class AnyLength(np.ndarray):
        def __tf_tracing_type__(self, context):
            return tf.TensorSpec([None], tf.float64)

    scaled, prefix = Scaled(rate=2), Prefix([1, 2, 3])
    scaled.scale, prefix.length = 10, 2
    check(lambda options: tf.constant(options["rate"]), [(Scaled(rate=2),), (scaled,)], direct=False)
    check(lambda sizes: tf.constant(sum(sizes)), [(Prefix([1, 2, 3]),), (prefix,)], direct=False)
    check(lambda x: tf.constant(x.shape[0] or -1), [(np.ones(3).view(AnyLength),)], direct=False)
    check(lambda x: x + 1, [(np.ma.masked_array([1, 2], [True, False]),)], direct=False)
    check(lambda data: data.cardinality(), [(tf.data.Dataset.range(size),) for size in (1, 2)], direct=False)
    check(lambda handle: handle.dtype.name, [(tf.Variable(1).handle,)], direct=False)
    proxies = [(tf.Module(),), (tf.Module(),)]
    for number, (proxy,) in enumerate(proxies):
        proxy.__wrapped__ = number
    check(lambda number: tf.constant(number), proxies, direct=False)
    check(lambda x: tf.strings.length(x), [(np.array(["a", "bc"]),)], direct=False)


def test_variables_as_arguments():
    u, v, w, fixed = tf.Variable(1.0), tf.Variable(2.0), tf.Variable(4.0), tf.Variable(8.0, trainable=False)
    calls = [(u, u, v), (u, v, u), (u, v, w), (w, v, u), (v, v, v), (fixed, u, v), (tf.constant(3.0), u, u)]
    check(lambda a, b, c: (a - 10 * b + 100 * c, a is b, getattr(a, "trainable", None)), calls, direct=True)
    check(lambda table: table["a"] - table["b"], [({"a": u, "b": v},), ({"b": u, "a": w},)], direct=True)
    check(lambda x: x + 1, [(tf.keras.Variable([value]),) for value in (1.0, 2.0)], direct=True)

    def program(decorate):
        f, results = decorate(lambda a, b: a.assign_add(1.0) * b), []
        for value in 1.0, 2.0, 3.0:
            a, b = tf.Variable(value), tf.Variable(2 * value)
            with tf.GradientTape() as tape:
                y = f(a, b)
            results += [y, a.read_value(), tape.gradient(y, b)]
        return results

    same_program(program)


def test_a_variable_argument_gets_its_gradient_through_recompute_grad():
    def program(decorate):
        f, weight, results = decorate(lambda weight, x: weight * x), tf.Variable(2.0), []
        for x in map(tf.constant, (3.0, 4.0, 5.0)):
            with tf.GradientTape() as tape:
                y = tf.recompute_grad(lambda x: f(weight, x))(x)
            results.append(tape.gradient(y, weight))
        return results

    same_program(program)


def test_keys_that_have_no_order():
    a, b, one, ten = frozenset("a"), frozenset("b"), np.float32(1), np.float32(10)
    check(lambda table: table[a] - table[b], [({a: one, b: ten},), ({b: ten, a: one},)], direct=False)


def test_objects_as_arguments():
    @dataclasses.dataclass(eq=False)
    class Options:
        scale: int
        cache: object = dataclasses.field(init=False)

    modules, x = [tf.Module(), tf.Module()], tf.constant(3)
    modules[0].scale, modules[1].scale = tf.Variable(5), tf.Variable(7)
    check(lambda options, x: x * options.scale, [(each, x) for each in (*modules, Options(2), Options(3))], direct=True)
    check(lambda frozen: x * frozen.number, [(nests.Frozen(number),) for number in (1, 2, 1)], direct=True)
    check(lambda options: tf.constant(len(options)), [(frozenset([1]),), (range(2),)], direct=True)
    keyed = [({np.int64(key): tf.constant(value)},) for key, value in [(2, 10), (3, 10), (3, 20)]]
    check(lambda table: tf.add_n([int(key) * value for key, value in table.items()]), keyed, direct=True)


def test_a_trace_goes_when_the_equal_object_that_it_was_made_for_dies():
    def program(decorate):
        f, first, second = decorate(lambda frozen: tf.constant(repr(frozen))), nests.Frozen(1), nests.Frozen(True)
        f.get_concrete_function(first)
        results = [f(second), f(second)]
        del first
        return results + [f(second)]

    same_program(program)


def test_the_attributes_of_a_module():
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    check(lambda axes: tf.reduce_sum(x, axes), [(attribute(axes),) for axes in ([0], [1], (0,), (1,))], direct=True)
    check(lambda terms: tf.add_n([x, *terms]), [(attribute([]),), (attribute([x]),)], direct=True)
    check(lambda table: tf.ones(table["shape"]), [(attribute({"shape": [size]}),) for size in (1, 2)], direct=True)


def test_sparse_and_ragged_tensors():
    dense = [[[0, 1], [2, 0]], [[0, 0], [0, 3]], [[1, 0, 0]], [[0.5, 0.0], [0.0, 0.0]]]
    check(lambda x: (x * 2, tuple(x.shape)), [(tf.sparse.from_dense(rows),) for rows in dense], direct=True)
    ragged = [tf.ragged.constant(rows) for rows in ([[1], [2, 3]], [[], [4]], [[1]], [[[1], []], [[2, 3]]])]
    ragged += [ragged[0].with_row_splits_dtype(tf.int32), tf.ragged.constant([[[1, 2]], []], ragged_rank=1)]
    ragged += [tf.RaggedTensor.from_uniform_row_length(tf.range(2 * length), length) for length in (1, 2)]
    check(lambda x: (x.flat_values, x.nested_row_splits, str(x.shape)), [(x,) for x in ragged], direct=True)


def test_an_input_signature_converts_and_refuses_as_tensorflow_does():
    specs = [tf.TensorSpec([None, 2]), tf.TensorSpec(None, tf.int32)]
    calls = [([[1, 2]], 3), (np.ones((2, 2)), [4]), (tf.Variable([[1.0, 2.0]]), tf.constant([[5]]))]
    check(lambda x, y, scale=2: (x * scale, y), calls, direct=True, input_signature=specs)
    check(lambda x, y: (x, y), calls, direct=True, input_signature=specs)
    nested = [{"x": specs[0], "rows": tf.RaggedTensorSpec([None, None], tf.int32)}]
    calls = [({"x": [[size, 0]], "rows": tf.ragged.constant([[1] * size])},) for size in (1, 2)]
    check(lambda batch: (batch["x"], batch["rows"].values), calls, direct=True, input_signature=nested)

    def program(decorate):
        f, errors = decorate(lambda x, y: x, input_signature=specs), []
        f([[1, 2]], y=0)
        for args in ([1, 2], 0), ([[1, 2, 3]], 0), (tf.ones((1, 2), tf.int32), 0), ([[1, 2]], "text"), ([[1, 2]],):
            with pytest.raises(TypeError) as caught:
                f(*args)
            errors.append(str(caught.value)[:80])
        return errors

    same_program(program)


OPTIONS = {
    "input_signature": [tf.TensorSpec([None])],
    "autograph": False,
    "jit_compile": True,
    "reduce_retracing": True,
    "experimental_implements": "example.increment",
    "experimental_autograph_options": tf.autograph.experimental.Feature.EQUALITY_OPERATORS,
    "experimental_attributes": {"api_implements": "increment"},
    "experimental_relax_shapes": True,
    "experimental_compile": True,
    "experimental_follow_type_hints": True,
}


@pytest.mark.parametrize("name", list(inspect.signature(tf.function).parameters)[1:])
def test_each_option_of_tf_function(name):
    def program(decorate):
        f, results = decorate(**{name: OPTIONS[name]})(lambda x: x * x), []
        for x in [*map(tf.ones, (1, 2, 3, 3)), tf.Variable([2.0]), tf.Variable([3.0]), np.float32([4])]:
            with tf.GradientTape() as tape:
                results.append(f(x))
            results += tape.gradient(results[-1], tape.watched_variables())
        return results, f.experimental_get_tracing_count()

    same_program(program)


def test_a_closer_trace_takes_over_from_a_general_one():
    def program(decorate):
        f, x = decorate(lambda x: tf.constant(str(x.shape))), tf.ones((2, 3))
        f.get_concrete_function(tf.TensorSpec([None, None]))
        results = [f(x), f(x)]
        f.get_concrete_function(tf.TensorSpec([None, 4]))
        f.get_concrete_function(tf.TensorSpec([2, 4]))
        f._function_cache.delete(*reversed(next(iter(f._function_cache._primary))))
        return results + [f(x), f(x)]

    same_program(program)


def test_an_argument_that_the_first_call_changes():
    def program(decorate):
        history = [1]
        count = decorate(lambda items: history.append(1) or tf.constant(len(items)))
        return [count(history), count([1]), count([1]), count(history)]

    same_program(program)


def test_a_capture_that_is_deferred_later():
    def program(decorate):
        offset, x, current = tf.constant(10.0), tf.constant(1.0), [20.0]
        f = decorate(lambda x: x + offset)
        results, concrete = [f(x), f(x)], f.get_concrete_function(x)
        concrete.replace_capture_with_deferred_capture(
            offset, lambda: tf.constant(current.pop()), tf.TensorSpec([]), placeholder=concrete.inputs[-1]
        )
        return results + [f(x)]

    same_program(program)


def test_a_first_call_that_raised_does_not_close_the_fast_route():
    f, x = function(lambda x, index: tf.gather(x, index)), tf.constant([1, 2])
    with pytest.raises(tf.errors.InvalidArgumentError):
        f(x, tf.constant(9))
    with mock.patch.object(PLAIN, "_call", side_effect=AssertionError):
        assert f(x, tf.constant(1)) == 2


def test_only_frequent_tracing_is_warned_of():
    def warnings_of(f, repeats):
        messages, handler = [], logging.Handler()
        handler.emit = lambda record: messages.append(record.getMessage())
        with mock.patch.object(tf.get_logger(), "handlers", [handler]):
            for size in range(8):
                for _ in range(repeats):
                    f(tf.ones(size))
        return [message for message in messages if "retracing" in message]

    assert not warnings_of(function(lambda x: x + 1), repeats=20)
    assert warnings_of(function(lambda y: y + 1), repeats=1)


def test_calls_show_in_the_profiler(tmp_path):
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    @function
    def profiled_step(x):
        return x + 1

    profiled_step(tf.constant(1))
    with tf.profiler.experimental.Profile(str(tmp_path)):
        for value in range(3):
            profiled_step(tf.constant(value))
    space = xplane_pb2.XSpace.FromString(next(tmp_path.rglob("*.xplane.pb")).read_bytes())
    events = [
        plane.event_metadata[event.metadata_id].name
        for plane in space.planes
        for line in plane.lines
        for event in line.events
    ]
    assert events.count("profiled_step") == 3


def test_explain_names_the_argument_that_misses_the_fast_route():
    f, x = function(lambda batch, scale=1: scale), tf.ones((8, 128))
    assert f.explain({"x": x}) == "the call misses the fast route: there is no trace for it yet"
    f({"x": x})
    assert f.explain({"x": x}) is None
    for args, words in [
        (({"x": tf.ones((8, 129))},), "argument batch['x'], dimension 1: 129, but 128 is cached"),
        (({"x": np.ma.ones(1)},), "argument batch['x'] is of the class MaskedArray"),
        ((x, [np.array(["a"])]), "argument scale[0] has the dtype str32"),
        ((), "argument 'batch' is missing"),
    ]:
        assert words in f.explain(*args)
    with tf.Graph().as_default():
        assert "a graph is being built" in f.explain({"x": x})
    assert f.experimental_get_tracing_count() == 1


def double(x):
    return 2 * x


def test_copies_and_wrappers_have_plans_of_their_own():
    f, x = function(double), tf.constant(1)
    restored = pickle.loads(pickle.dumps(copy.deepcopy(f)))
    assert [f(x), f(x), restored(x), restored(x)] == [2, 2, 2, 2]
    outer = function(functools.wraps(f)(lambda x: f(x) + 1))
    assert [outer(x), outer(x), copy.copy(f)(x), f(x)] == [3, 3, 2, 2]


def test_specs_and_merge_functions_place_operations():
    def place_in_graph(outer, inner):
        with tf.Graph().as_default() as graph, graph.device(outer), graph.device(inner):
            return tf.constant(1.0).device

    def place_in_function(spec):
        def body():
            with tf.device(spec):
                return tf.constant(1.0).device

        return body(), tf.function(body)()

    ours, theirs = (cls(device_type="GPU", device_index=1) for cls in (canon.DeviceSpec, tf.DeviceSpec))
    assert ours == theirs == ours and hash(ours) == hash(theirs) and pickle.loads(pickle.dumps(ours)) == ours
    assert place_in_graph("/job:ps", ours) == place_in_graph("/job:ps", theirs) == "/job:ps/device:GPU:1"
    assert place_in_graph(canon.merge_device("/job:ps/cpu:0"), "/gpu:1") == "/job:ps/device:GPU:1"
    assert place_in_graph("/job:ps/cpu:0", canon.merge_device(theirs)) == "/job:ps/device:GPU:1"
    assert place_in_function(canon.DeviceSpec.from_string("cpu:0")) == place_in_function("/device:CPU:0")
    assert canon.DeviceSpec(task=2).make_merged_spec(theirs).to_string() == "/task:2/device:GPU:1"
    assert canon.merge_device(theirs)(types.SimpleNamespace(device="/task:2")).task == 2


def test_it_goes_by_the_internals_and_not_by_the_version():
    program = """
        import importlib, warnings, tensorflow as tf
        from tensorflow.python.eager import record
        from tensorflow.python.eager.polymorphic_function import function_context
        from unittest import mock
        tf.__version__ = "2.21.0"
        import canon.tensorflow

        class Model(tf.Module):
            pass

        def report(change):
            with warnings.catch_warnings(record=True) as caught, change:
                warnings.simplefilter("always")
                function = importlib.reload(canon.tensorflow).function
            Model.step = function(lambda self, x: -x, autograph=False)
            step = (model := Model()).step
            print([int(step(tf.constant(-n))) for n in (1, 2)], len(caught), step.explain(tf.constant(1)))

        report(mock.patch.object(record, "unrelated", 1, create=True))
        report(mock.patch.object(function_context, "make_function_context", lambda scope_type, more: None))
        report(mock.patch.dict(vars(record), clear=True, __name__=record.__name__, __spec__=record.__spec__))
    """
    same, changed, missing = output_of(program).splitlines()
    assert same == "[1, 2] 0 None"
    assert changed.startswith("[1, 2] 1 the call misses") and changed.endswith("function_context.make_function_context")
    assert missing.startswith("[1, 2] 1 the call misses") and missing.endswith("record.could_possibly_record")


def test_it_can_be_assigned_to_tf_function():
    with mock.patch.object(tf, "function", function):
        functions = [tf.function(lambda x: x + 1), tf.function(jit_compile=False)(lambda x: x + 1)]
    for f in functions:
        assert [int(f(tf.constant(n))) for n in range(3)] == [1, 2, 3] and f.explain(tf.constant(1)) is None


@pytest.mark.parametrize("is_filtered", [True, False])
@pytest.mark.parametrize("earlier_calls", [0, 2])
@pytest.mark.parametrize("argument, error", [(-1, tf.errors.InvalidArgumentError), ([1, 2], ValueError)])
def test_a_traceback_is_no_longer(argument, error, earlier_calls, is_filtered):
    def body(x):
        tf.debugging.assert_positive(tf.ensure_shape(x, []))

    def frames(decorate):
        f = decorate(body)
        for _ in range(earlier_calls):
            f(tf.constant(1))
        with pytest.raises(error) as caught:
            f(tf.constant(argument))
        return len(caught.traceback)

    if not is_filtered:
        tf.debugging.disable_traceback_filtering()
    try:
        ours, theirs = frames(function), frames(tf.function)
    finally:
        tf.debugging.enable_traceback_filtering()
    assert ours <= theirs


def test_a_tensor_twice_and_a_shared_list_count_as_for_tensorflow():
    x, y = tf.constant(1), tf.constant(10)
    shared = [x, y]
    check(lambda a, b: a[0] - 2 * b[1], [(shared, shared), ([x, x], [x, x]), ([y, x], [x, y])], direct=True)


def test_a_keras_training_loop_gives_the_same_weights():
    def step(model, optimizer, x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        return loss

    def train(decorate):
        tf.keras.utils.set_random_seed(1)
        layers = tf.keras.layers
        hidden = [layers.Dense(8, "relu"), layers.BatchNormalization(), layers.Dropout(0.1)]
        model = tf.keras.Sequential([tf.keras.Input([4]), *hidden, layers.Dense(1)])
        f, optimizer, numbers = decorate(step), tf.keras.optimizers.Adam(), np.random.default_rng(1)
        with mock.patch.object(PLAIN, "_call", autospec=True, side_effect=PLAIN._call) as slow:
            for number in range(200):
                x = numbers.normal(size=(16 if number % 50 else 7, 4)).astype(np.float32)
                f(model, optimizer, tf.constant(x), x.sum(axis=1, keepdims=True))
        assert int(optimizer.iterations) == 200
        return model.get_weights(), sum(call.args[0] is f for call in slow.call_args_list)

    (ours, our_slow_calls), (theirs, their_slow_calls) = train(function), train(tf.function)
    assert_same(ours, theirs)
    assert (our_slow_calls, their_slow_calls) == (2, 200)


def observed(a, b=0, *rest, named=0, **extra):
    def leaf(value):
        if isinstance(value, (tf.SparseTensor, tf.RaggedTensor)):
            return tf.convert_to_tensor(value.values)
        is_tensor = isinstance(value, (tf.Tensor, tf.Variable, np.ndarray, np.generic))
        return tf.convert_to_tensor(value if is_tensor else repr(value))

    return nests.observe([a, b, rest, named, extra], leaf)


@pytest.mark.parametrize("options", [{}, {"reduce_retracing": True}])
def test_drawn_calls(options):
    """It leaves out 1.0 and True, which tf.function takes for 1, and so cannot agree with the plain function on."""
    variables = [tf.Variable(1.0), tf.Variable(2.0), tf.Variable(3.0), tf.Variable([4, 5])]
    leaves = {
        "constant": nests.constants(0, 1, 2.5, None, "1", b"1", *nests.Mode, tf.int32, *map(nests.Frozen, (1, 2))),
        "tensor": [tf.constant, lambda n: tf.fill([2], n), lambda n: tf.fill([3], n), lambda n: tf.constant(str(n))],
        "array": [np.int64, np.float32, lambda n: np.full(2, n), lambda n: np.ma.masked_array([n, n], [False, True])],
        "variable": [*nests.constants(*variables), lambda n: variables[n % 3], lambda n: tf.Variable(float(n))],
        "composite": [
            lambda n: tf.SparseTensor([[i] for i in range(1 + n % 2)], [n] * (1 + n % 2), [2]),
            lambda n: tf.ragged.constant([[n] * (n % 3), [n]]),
        ],
    }
    containers = {
        **nests.CONTAINERS,
        "wrapped list": lambda a, b: attribute([a, b]),
        "wrapped dict": lambda a, b: attribute({"z": a, "long": b}),
        "subclass": lambda a, b: type("Items", (list,), {})([a, b]),
    }
    fast_calls = 0
    for seed in range(10):
        ours, theirs = (decorate(observed, autograph=False, **options) for decorate in (function, tf.function))
        for _, args, kwargs in nests.Drawer(random.Random(seed), leaves, containers).calls(24, depth=2):
            with mock.patch.object(PLAIN, "_call", autospec=True, side_effect=PLAIN._call) as slow:
                found = ours(*args, **kwargs)
            fast_calls += not slow.called
            assert_same(found, theirs(*args, **kwargs))
            assert_same(found, observed(*args, **kwargs))
        assert ours.experimental_get_tracing_count() == theirs.experimental_get_tracing_count(), f"seed {seed}"
    assert fast_calls > 60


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

    same_program(run)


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


def test_a_tensor_in_an_attribute_is_not_passed():
    f, table = function(lambda table: table["x"] + 1), collections.OrderedDict(x=tf.constant(1))
    table.spare = [tf.constant(5)]
    assert [int(f(table)) for _ in range(3)] == [2, 2, 2]
    assert f.explain(table) is None
