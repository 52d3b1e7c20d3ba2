import collections
import dataclasses
import enum
import gc
import inspect
import os
import pickle
import signal
import sys
import threading
import weakref

import attr
import numpy as np
import pytest
from support import Colliding, Plain, interpret, stub

import canon


@canon.traced(stub)
def documented(a, b=2, *, c=3):
    """Its doc."""


Point = collections.namedtuple("Point", "x y")
Other = collections.namedtuple("Point", "x y")
Colour = enum.IntEnum("Colour", "RED")


@dataclasses.dataclass(frozen=True)
class Data:
    value: object


@attr.s(slots=True)
class Attrs:
    value = attr.ib()


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def distinct_values():
    return [
        None, 0, 1, 1.0, True, 1 + 0j, 0.0, -0.0, float("nan"), 2**64, -(2**64), "a", b"a", "\ud800", Colour.RED,
        [], (), {}, [1], [[1]], (1, 2), Point(1, 2), Other(1, 2), Data(1), Data(2), Attrs(1), range(3), len,
        {"a": {"b": 1}, "c": 2}, {"a": {"b": 1, "c": 2}}, {1: 0, "a": 0}, collections.defaultdict(int),
        ones(), ones(1), ones(1, 12), ones(11, 2), ones(1, dtype=np.int32), ones(1, dtype=">f4"), ones(*[1] * 20),
    ]  # fmt: skip


def test_distinct_values_have_a_trace_each_and_equal_ones_share_it():
    f = canon.traced(stub)(lambda x: None)
    for value in distinct_values() + distinct_values():
        f(value)
    assert f.stats()["traces"] == f.stats()["hits"] == len(distinct_values())


def test_every_spelling_of_a_call_is_one_signature():
    f = canon.traced(stub)(lambda a, b=2, *rest, **extra: None)
    for args, kwargs in ((1,), {}), ((1, 2), {}), ((), {"b": 2, "a": 1}):
        f(*args, **kwargs)
    many = {f"k{i}": i for i in range(40)}
    f({"x": 1, "y": ones(2)}, 2, 3, **many)
    f({"x": 1, "y": np.zeros(2, np.float32)}, 2, 3, **many)
    assert f.stats()["traces"] == 2


def test_a_trace_gets_each_tensor_in_its_place():
    @canon.traced(interpret)
    def f(nest, *rest, scale=np.float32(2), **extra):
        return scale * (nest["b"].x - nest["a"][0].value.value) + rest[0] * extra["k"]

    a, b, c, d = np.ones(4, np.float32)
    assert f({"a": [Data(Attrs(a))], "b": Point(b, 0)}, c, k=d) == 1
    a, b, c, d = np.float32([3, 10, 5, 7])
    assert f({"a": [Data(Attrs(a))], "b": Point(b, 0)}, c, k=d) == 49
    assert f.stats()["traces"] == 1


def test_it_keeps_the_name_doc_and_signature():
    assert (documented.__name__, documented.__doc__) == ("documented", "Its doc.")
    assert str(inspect.signature(documented)) == "(a, b=2, *, c=3)"
    assert pickle.loads(pickle.dumps(documented)) is documented


def test_a_method_has_traces_for_each_instance_until_it_dies():
    class Layer:
        __hash__ = None

        @canon.traced(stub)
        def call(self, x):
            """Its doc."""

    first, second = Layer(), Layer()
    for layer in first, second, first, second:
        layer.call(x=1)
    assert Layer.call.stats()["traces"] == first.call.stats()["hits"] == 2
    assert first.call.explain(1) is None and "argument x" in first.call.explain(2)
    assert (first.call.__doc__, str(inspect.signature(first.call))) == ("Its doc.", "(x)")
    assert first.call == first.call != second.call
    del first
    assert Layer.call.stats()["entries"] == 1


def test_bounds_clear_and_explanations():
    f = canon.traced(stub, max_traces=2)(lambda batch, mode: None)
    f(ones(8, 128), "train")
    assert f.explain(ones(8, 129), "train") == "argument batch, dimension 1: 129, but 128 is cached"
    for mode in range(1000):
        f(None, range(mode))
    assert f.stats()["entries"] == 2 and f.stats()["evictions"] == 999
    f(None, 0)
    f.clear()
    assert f.stats()["entries"] == 0 and "invalidated" in f.explain(None, 0)
    with pytest.raises(ValueError):
        canon.traced(stub, max_traces=0)


def test_the_ranks_only_mode():
    f = canon.traced(stub, ranks_only=True)(lambda x: None)
    for shape in (2, 3), (4, 5), (6,):
        assert f(ones(*shape))[0].shape == shape
    assert f.stats()["traces"] == 2


def test_equal_objects_share_a_trace_and_neither_they_nor_classes_are_kept_alive():
    f = canon.traced(stub)(lambda x: None)
    value, cls = Colliding(1), dataclasses.make_dataclass("Temporary", ["x"])
    for argument in value, Colliding(1), cls(1):
        f(argument)
    assert f.stats()["traces"] == 2
    watchers = [weakref.ref(value), weakref.ref(cls)]
    del value, cls, argument
    gc.collect()
    assert [watcher() for watcher in watchers] == [None, None]
    f(Colliding(1))
    assert f.stats()["traces"] == 2


def test_state_that_fields_or_equality_would_hide():
    class Extended(Data):
        def __init__(self, extra):
            super().__init__(0)
            self.extra = extra

    class Mutable:
        def __hash__(self):
            return self.value

    f, mutable = canon.traced(interpret)(lambda x: x), Mutable()
    for mutable.value in 1, 2:
        f(mutable)
        assert f(Extended([mutable.value, ones(1) * 5])).extra[1] == 5
    assert f.stats()["traces"] == 4
    both = dataclasses.make_dataclass("Both", ["field"], bases=(dict,))(1)
    both["item"] = ones(1)
    assert (f(both).field, f(both)["item"]) == (1, 1)


def test_registered_tensors_and_composites():
    class Tensor:
        def __init__(self, *dims):
            self.dims = dims

    class Ragged:
        def __init__(self, parts):
            self.parts = parts

    f = canon.traced(interpret)(lambda x: x.parts[0])
    canon.register_type(Tensor, describe=lambda tensor: ("own dtype", tensor.dims))
    canon.register_type(Ragged, flatten=lambda ragged: ragged.parts, unflatten=Ragged)
    for tensor in Tensor(2, None), Tensor(2, None), Tensor(3):
        assert f(Ragged([tensor, "static"])) is tensor
    assert f.stats()["traces"] == 2
    with pytest.raises(ValueError, match="already"):
        canon.register_type(Tensor)
    with pytest.raises(canon.ArgumentError, match=r"x\[0\] has a size of 'batch'.*describe"):
        f(Ragged([Tensor("batch")]))


def test_a_call_that_does_not_fit_is_named():
    f = canon.traced(stub)(lambda x, y=0: None)
    with pytest.raises(canon.ArgumentError, match="argument 'x' is missing"):
        f()


def test_a_tracers_exception_arrives_intact_and_is_not_cached():
    errors = [KeyError("mine")]

    def tracer(call):
        if errors:
            raise errors[0]
        return lambda: "traced"

    f = canon.traced(tracer)(lambda: None)
    with pytest.raises(KeyError) as caught:
        f()
    assert caught.value is errors.pop() and caught.traceback[-1].name == "tracer"
    assert f() == "traced"


def test_a_trace_that_needs_itself_is_an_error_at_once():
    traced = []

    def tracer(call):
        traced.append(call.args[0])
        return f(max(call.args[0] - 1, 1))

    f = canon.traced(tracer)(lambda n: None)
    with pytest.raises(RecursionError, match="needs the trace that is being made"):
        f(3)
    assert traced == [3, 2, 1]


def test_traces_that_need_each_other_on_two_threads_are_an_error():
    both_are_tracing, met, errors = threading.Barrier(2), threading.local(), []

    def tracer(call):
        if not vars(met):
            met.done = both_are_tracing.wait()
        return f(1 - call.args[0])

    def run(n):
        with pytest.raises(RecursionError) as caught:
            f(n)
        errors.append(caught.value)

    f = canon.traced(tracer)(lambda n: None)
    threads = [threading.Thread(target=run, args=[n], daemon=True) for n in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert len(errors) == 2


def test_a_traces_finalizer_may_call_its_function_whenever_it_runs():
    finalized = []

    class Trace:
        def __call__(self, *tensors):
            return tensors

        def __del__(self):
            finalized.append(f(x, y))

    f, x, y = (
        canon.traced(lambda call: Trace() if call.args[1] is not y else lambda *tensors: tensors)(max),
        ones(1),
        ones(2),
    )
    layers = [Plain() for _ in range(20)]
    for layer in layers:
        f(x, layer)
    del layer
    while layers:
        layers.pop()
        assert all(f(x, y)[1] is y for _ in range(3000))
    f.clear()
    assert len(finalized) == 20 and all(found[1] is y for found in finalized)


class HeldTracer:
    """Holds the first trace until it is let go."""

    def __init__(self, fails=False):
        self.entered, self.proceed, self.fails, self.runs = threading.Event(), threading.Event(), fails, 0

    def __call__(self, call):
        self.runs += 1
        if self.runs == 1:
            self.entered.set()
            self.proceed.wait()
            if self.fails:
                raise ZeroDivisionError
        return lambda: "traced"


def start_call(f, results):
    def run():
        try:
            results.append(f())
        except ZeroDivisionError:
            results.append("failed")

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def is_inside_call(thread):
    """With no switching by time, another thread runs only while this one has given the GIL up."""
    return sys._current_frames()[thread.ident].f_code.co_name == "run"


@pytest.fixture
def no_timed_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("fails", [False, True])
def test_threads_that_miss_together_trace_once_and_wait_without_the_gil(fails, no_timed_switching):
    tracer, results = HeldTracer(fails), []
    f = canon.traced(tracer)(lambda: None)
    threads = [start_call(f, results)]
    tracer.entered.wait()
    threads += [start_call(f, results) for _ in range(8)]
    assert all(map(is_inside_call, threads[1:]))
    tracer.proceed.set()
    for thread in threads:
        thread.join()
    assert sorted(results) == ["failed" if fails else "traced"] + 8 * ["traced"]
    assert tracer.runs == 1 + fails


def test_ctrl_c_interrupts_a_wait(no_timed_switching):
    tracer, waiting = HeldTracer(), threading.Event()
    f = canon.traced(tracer)(lambda: None)
    builder = start_call(f, [])
    tracer.entered.wait()
    threading.Thread(target=lambda: waiting.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        waiting.set()
        f()
    signal.signal(signal.SIGINT, handler)
    tracer.proceed.set()
    builder.join()
    assert f() == "traced"


def test_a_cycle_through_a_trace_is_collected():
    class Model:
        def __init__(self):
            self.step = canon.traced(lambda call: lambda: self)(lambda other: None)

    model = Model()
    assert model.step(model) is model
    watcher = weakref.ref(model)
    del model
    gc.collect()
    assert watcher() is None


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_million_calls_leak_nothing():
    f = canon.traced(stub, max_traces=8)(lambda *args, **kwargs: None)
    x, kept, token = ones(2), Colliding(1), 2**70

    def run(first, count):
        for i in range(first, first + count):
            f({"b": x, "a": Data(x)}, kept, k=token)
            if i % 50 == 0:
                f(range(i), Colliding(-i))
                with pytest.raises(canon.ArgumentError):
                    f([x, (item for item in ())])
        # The interpreter's own caches take thousands of calls to fill. Free-threaded, they are freed a round later.
        for _ in range(2):
            (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
            gc.collect()
        return sys.getallocatedblocks(), resident_bytes(), list(map(sys.getrefcount, (x, kept, token, Data)))

    # In equal rounds, so that the garbage of each takes as much room.
    rounds = [run(first, 50_000) for first in range(0, 1_300_000, 50_000)]
    blocks, resident, counts = rounds[-21]
    later_blocks, later_resident, later_counts = rounds[-1]
    assert later_counts == counts
    assert later_blocks < blocks + 2000 and later_resident < resident + 2**20
