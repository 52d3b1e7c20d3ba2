"""A traced function behaves as a plain one does."""

import copy
import functools
import gc
import inspect
import pickle
import sys
import typing
import weakref

import pytest
from support import output_of, record, samples_in_the_manual, stub

import canon


def label(x):
    return "label", x


traced_label = canon.traced(record, max_traces=1)(label)


class Model:
    def __init__(self, name):
        self.name = name
        self.step = canon.traced(record)(self.plain_step)

    def plain_step(self):
        return self.name

    @canon.traced(record)
    def method(self):
        return self.name


def test_the_samples_in_the_manual():
    outputs = [output_of(sample) for sample in samples_in_the_manual(with_tensorflow=False)]
    assert outputs == ["argument batch, dimension 1: 129, but 128 is cached", "", ""]


def test_it_follows_changed_defaults():
    def body(x, scale=2, *, mode="train"):
        return x, scale, mode

    f = canon.traced(record)(body)
    assert f(1) == (1, 2, "train")
    body.__defaults__ = (0, 3)
    assert (f(), f(x=1)) == ((0, 3, "train"), (1, 3, "train"))
    body.__kwdefaults__["mode"] = "test"
    assert f(1) == (1, 3, "test")
    f.__kwdefaults__, f.__defaults__ = {"mode": "tune"}, None
    assert f(1, 4) == (1, 4, "tune")
    with pytest.raises(TypeError, match="'scale' is missing"):
        f(1)


def test_arguments_bind_to_a_wrappers_own_signature():
    def layer(scale, x, *, shift=0):
        return scale, x, shift

    @functools.wraps(layer)
    def with_keyword(*args, **kwargs):
        return layer(*args, **{"shift": 10, **kwargs})

    with_keyword.__signature__ = inspect.signature(layer)
    with_first = functools.wraps(layer)(lambda x: layer(3, x))
    f = canon.traced(record)(with_keyword)
    assert f(1, 2) == (1, 2, 10) and canon.traced(record)(with_first)(2) == (3, 2, 0)
    assert canon.traced(record)(f)(1, 2) == canon.traced(record)(functools.cache(with_keyword))(1, 2) == (1, 2, 10)
    assert canon.traced(record)(max)(1, 2) == 2


def test_the_state_of_a_callable_counts():
    model, table = Model("first"), [1]
    by_partial = canon.traced(record)(functools.partial(lambda table: table[0], table))
    assert (model.step(), model.method(), by_partial()) == ("first", "first", 1)
    model.name, table[0] = "second", 2
    assert (model.step(), model.method(), by_partial()) == ("second", "second", 2)


def test_other_callables_keep_their_defaults():
    class Scale:
        def __call__(self, x, /, by=2, **named):
            return x * by, named

    assert canon.traced(record)(Scale())(3, x=1) == (6, {"x": 1})
    assert canon.traced(record)(functools.partial(Scale(), by=5))(3) == (15, {})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_model_calls_its_own_methods(duplicate):
    original = Model("original")
    original.step.note = ["mine"]
    original.bound = original.method
    assert original.step() == original.bound() == "original"
    for clone in duplicate(original), duplicate(original.step).__wrapped__.__self__:
        clone.name = "clone"
        assert (clone.step(), clone.bound(), clone.step.note) == ("clone", "clone", ["mine"])
    assert original.step() == "original"


def test_a_function_is_its_own_copy():
    f = canon.traced(stub)(lambda: None)
    assert copy.copy(f) is f and copy.deepcopy(f) is f
    method = Model("name").method
    assert copy.copy(method) == method


def test_a_function_under_another_name_is_pickled_with_its_options():
    restored = pickle.loads(pickle.dumps(traced_label))
    assert isinstance(restored, canon.Function) and [restored(1), restored(2)] == [label(1), label(2)]
    assert restored.stats()["entries"] == 1


def test_a_weak_method():
    class Layer:
        @canon.traced(record)
        def call(self, x):
            return x

    layer = Layer()
    method = weakref.WeakMethod(layer.call)
    assert method()(1) == 1
    del layer
    gc.collect()
    assert method() is None


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_an_annotation_may_name_what_is_defined_later():
    names = {"canon": canon, "record": record}
    exec("@canon.traced(record)\ndef f(x: Later) -> Later: return x\nclass Later: ...", names)
    assert names["f"](1) == 1
    assert inspect.signature(names["f"]).return_annotation is typing.get_type_hints(names["f"])["x"] is names["Later"]


@pytest.mark.parametrize("limit", [1000, 5000, 10**6])
@pytest.mark.parametrize("tracer", ["f", "lambda: f()", "f(sum(call.args) + 1)"])
def test_endless_recursion_is_a_recursion_error(tracer, limit):
    program = f"""
        import sys, threading, canon
        sys.setrecursionlimit({limit})

        @canon.traced(lambda call: {tracer})
        def f(depth=0): ...

        def run():
            try:
                f()
            except RecursionError:
                print("RecursionError")

        run()
        threading.stack_size(512 * 1024)
        threading.Thread(target=run).start()
    """
    assert output_of(program).split() == 2 * ["RecursionError"]


def test_a_sub_interpreter_is_refused_at_import():
    program = """
        import sys
        attempt = "try:\\n import canon\\nexcept ImportError as error:\\n print('sub' in str(error), flush=True)"
        if sys.version_info >= (3, 13):
            import _interpreters as interpreters
            configs = [["isolated"], ["legacy"]]
        else:
            import _xxsubinterpreters as interpreters
            configs = [[], []]
        for config in configs:  # before and after the main interpreter has imported it
            interpreter = interpreters.create(*config)
            interpreters.run_string(interpreter, attempt)
            interpreters.destroy(interpreter)
            import canon
        print(canon.traced(lambda call: lambda: "works")(lambda: None)())
    """
    assert output_of(program).split() == ["True", "True", "works"]
