"""What counts in a signature: a traced function gives what the plain one gives."""

import array
import collections
import contextvars
import dataclasses
import datetime
import decimal
import fractions
import functools
import gc
import pathlib
import pickle
import random
import re
import threading
import time
import tracemalloc
import types
import weakref
from unittest import mock

import numpy as np
import pytest
from support import Colliding, Plain, agrees, interpret, record, stub, traces_for, vector

import canon


class Settings:
    """Its hash does not change with its rate, and its equality ignores its note."""

    def __init__(self, rate, note=None):
        self.rate, self.note = rate, note

    def __eq__(self, other):
        return type(other) is Settings and self.rate == other.rate

    def __hash__(self):
        return 0


class Bag(float):
    """Only its reduction shows all of it."""

    def __new__(cls, nest):
        return having(super().__new__(cls), nest=nest)


def having(value, **attributes):
    for name, attribute in attributes.items():
        object.__setattr__(value, name, attribute)
    return value


def test_numpy_keys_count_by_value_and_are_not_tensors():
    assert traces_for(lambda table: list(table), {np.int64(1): 0}, {np.int64(2): 0}, {np.int32(2): 0}, {2: 0}) == 4
    assert traces_for(lambda table: list(table), {(np.float32(0.0),): 0}, {(np.float32(-0.0),): 0}) == 2
    value = vector(1, 2)
    (passed,) = canon.traced(stub)(lambda table: None)({np.int64(7): value})
    assert passed is value


def test_a_dict_whose_items_are_its_attributes():
    class Shared(dict):
        def __init__(self, **items):
            super().__init__(items)
            self.__dict__ = self

    class Repeated(dict):
        def __init__(self, **items):
            super().__init__(items)
            vars(self).update(items)

    for cls in Shared, Repeated:
        assert traces_for(lambda batch: (batch.x, batch["x"]), cls(x=vector(1)), cls(x=vector(2))) == 1


@pytest.mark.parametrize("slots", [{}, {"__slots__": ("mode",)}])
@pytest.mark.parametrize("base", [list, dict, collections.OrderedDict, collections.defaultdict, collections.Counter])
def test_state_beside_a_containers_items(base, slots):
    cls, key = type("Inputs", (base,), slots), 0 if base is list else "x"

    def make(value, mode):
        made = cls()
        made.append(value) if base is list else made.__setitem__(key, value)
        return having(made, mode=mode)

    modes = "train", "train", "test", {1}, vector(3), vector(4)
    arguments = [make(vector(place), mode) for place, mode in enumerate(modes)]
    assert traces_for(lambda inputs: (inputs[key], inputs.mode), *arguments) == 4


def test_state_beside_the_items_of_a_tuple_or_a_built_in_dict():
    class Point(collections.namedtuple("Point", "x")):
        pass

    assert traces_for(lambda p: (p.x, p.unit), *(having(Point(vector(1)), unit=unit) for unit in "mk")) == 2
    ordered = [having(collections.OrderedDict(x=vector(1)), version=version) for version in (1, 2)]
    assert traces_for(lambda table: (table["x"], table.version), *ordered) == 2
    tables = [collections.defaultdict(factory, x=vector(1)) for factory in (int, float)]
    assert traces_for(lambda table: (table["x"], table.default_factory()), *tables) == 2
    assert traces_for(lambda moment: moment.tm_year, time.gmtime(0), time.gmtime(10**9)) == 2


def test_a_dataclass_counts_by_more_than_its_fields():
    @dataclasses.dataclass
    class Batch:
        x: object
        weight: int = dataclasses.field(init=False)

    batches = [Batch(vector(1)), having(Batch(vector(2)), weight=5)]
    assert traces_for(lambda batch: (batch.x, getattr(batch, "weight", "unset")), *batches) == 2
    batches = [having(Batch(0), derived=derived) for derived in (vector(1), vector(2), types.SimpleNamespace(a=1))]
    assert traces_for(lambda batch: batch.derived, *batches, having(Batch(0), derived=types.SimpleNamespace(a=2))) == 3


def test_an_attribute_may_lead_back_to_its_container():
    class Tree(dict):
        pass

    def make(value):
        root = Tree(x=vector(value), child=Tree())
        root["child"].parent = root
        return root

    assert traces_for(lambda root: root["child"].parent["x"], make(1), make(2)) == 1


def test_a_subclass_of_an_array_counts_by_its_class():
    class Tagged(np.ndarray):
        pass

    class Tensor:
        dtype, shape = np.dtype("float32"), (1, 1)

    class Parameter(Tensor):
        pass

    canon.register_type(Tensor)
    f, plain = canon.traced(lambda call: lambda x: type(call.tensors[0]))(lambda x: None), np.ones((1, 1), np.float32)
    for x in 2 * [plain, plain.view(Tagged), np.ma.masked_array(plain), plain.view(np.recarray), Tensor(), Parameter()]:
        assert f(x) is type(x)
    assert f.stats()["traces"] == 6
    f.clear()
    f(np.ma.ones((8, 128)))
    assert f.explain(np.ma.ones((8, 129))) == "argument x, dimension 1: 129, but 128 is cached"


def test_a_dtype_may_be_any_hashable_value():
    class Tensor:
        shape = ()

    canon.register_type(Tensor)
    f, half = canon.traced(lambda call: lambda x: call.tensors[0].dtype)(lambda x: None), np.dtype("f2")
    dtypes = [7, -1, 2**70, "half", half, (half, "cpu"), (half, "gpu"), (19, "cpu"), object(), Settings(1), Settings(2)]
    for dtype in 2 * dtypes:
        assert f(having(Tensor(), dtype=dtype)) is dtype
    assert f.stats()["traces"] == len(dtypes)


@pytest.mark.parametrize("code", [*np.typecodes["All"], ">i4", "U3", "M8[s]", "f4,i2"])
def test_each_dtype_of_an_array_and_of_a_scalar(code):
    f = canon.traced(lambda call: lambda x: (type(call.tensors[0]), call.tensors[0].dtype))(lambda x: None)
    for other in "bhilBHILefdgFDG?":
        f(np.zeros((), other))
    x = np.zeros((), code)
    assert f(x) == (np.ndarray, x.dtype)
    if isinstance(x[()], np.generic) and x.dtype.kind not in "SU":
        assert f(x[()]) == (type(x[()]), x[()].dtype)


def test_an_array_that_was_unpickled_shares_a_trace():
    assert traces_for(lambda x: x, vector(1), pickle.loads(pickle.dumps(vector(2)))) == 1


def test_the_attributes_of_an_array_subclass():
    class Length(np.ndarray):
        pass

    f = canon.traced(lambda call: lambda x: repr(vars(call.tensors[0])))(lambda x: None)
    lengths = [having(vector(number).view(Length), unit=unit) for number, unit in enumerate(["m", "km", "m"])]
    masked = [np.ma.masked_array([number, 2], [hidden, False]) for number, hidden in enumerate([True, False, True])]
    for x in *lengths, *masked:
        assert f(x) == repr(vars(x))
    assert f.stats()["traces"] == 4


@pytest.mark.parametrize("name", ["dtype", "layout", "device", "requires_grad", "weak_type", "writeable", "strides"])
def test_a_registered_tensor_counts_by_what_it_has_under_the_usual_names(name):
    class Tensor:
        def __init__(self, data):
            self.data = data

    class Quantized(Tensor):
        pass

    canon.register_type(Tensor)
    for cls, attribute in (Tensor, name), (Quantized, name), (Quantized, "scale"):
        f = canon.traced(lambda call: lambda x: getattr(call.tensors[0], attribute, None))(lambda x: None)
        for number, value in enumerate([(1,), (2,), (1,)]):
            assert f(having(cls([number]), **{attribute: value})) == value
        assert f(cls([3])) is None and f.stats()["traces"] == 3


def test_values_that_are_equal_but_can_be_told_apart():
    class Metres(float):
        pass

    noon = datetime.datetime(2000, 1, 1, 12, tzinfo=datetime.timezone.utc)
    for pair in [
        (frozenset({1}), frozenset({True})),
        (Metres(0.0), Metres(-0.0)),
        (decimal.Decimal("1.0"), decimal.Decimal("1.00")),
        (range(0), range(1, 1)),
        (noon, noon.astimezone(datetime.timezone(datetime.timedelta(hours=1)))),
    ]:
        assert pair[0] == pair[1] and traces_for(repr, *pair) == 2
    settings = Settings(1), Settings(True), Settings(1, "note"), Settings(1, vector(1)), Settings(1, vector(2))
    assert traces_for(lambda settings: (settings.rate, settings.note), *settings) == 4


@pytest.mark.parametrize("slots", [{}, {"__slots__": ("unit",)}])
@pytest.mark.parametrize(
    "base, parts",
    [
        (decimal.Decimal, [1]),
        (fractions.Fraction, [1, 2]),
        (datetime.date, [2000, 1, 1]),
        (pathlib.PurePosixPath, ["a"]),
        (np.float32, [1]),
        (np.str_, ["a"]),
        (float, [1]),
    ],
)
def test_an_attribute_that_an_inherited_reduction_leaves_out(base, parts, slots):
    class Tensor:
        shape = ()

    cls = type("Measure", (base,), slots)
    measures = [having(cls(*parts), unit=unit) for unit in ("m", "km", "m")]
    assert traces_for(lambda table: next(iter(table)).unit, *({measure: 0} for measure in measures)) == 2

    canon.register_type(Tensor)
    cls.__eq__, cls.__hash__ = lambda a, b: type(b) is cls and a.unit == b.unit, lambda a: 0
    assert traces_for(lambda x: 0, *(having(Tensor(), dtype=measure) for measure in measures)) == 2


def test_order_counts():
    moved = collections.OrderedDict(b=vector(1), a=vector(2))
    moved.move_to_end("b")
    tables = [{"a": vector(3), "b": vector(4)}, {"b": vector(5), "a": vector(6)}, moved]
    tables += [collections.OrderedDict(b=vector(7), a=vector(8)), collections.OrderedDict(a=vector(9), b=vector(0))]
    assert traces_for(lambda table: (type(table), list(table.items())), *tables) == 4
    assert (
        traces_for(lambda value: list(vars(value)), types.SimpleNamespace(a=1, b=1), types.SimpleNamespace(b=1, a=1))
        == 2
    )
    assert traces_for(list, frozenset([0, 8]), frozenset([8, 0])) == 2
    f = canon.traced(record)(lambda **named: list(named))
    assert (f(a=1, b=2), f(b=2, a=1)) == (["a", "b"], ["b", "a"])


def test_the_order_of_an_ordered_dict_counts_in_an_objects_state():
    f = canon.traced(record)(lambda pipeline: list(pipeline.value))
    pipeline = Colliding(collections.OrderedDict(a=1, b=2))
    assert f(pipeline) == ["a", "b"]
    pipeline.value.move_to_end("a")
    assert f(pipeline) == ["b", "a"]


@pytest.mark.parametrize("hash_of", [object.__hash__, lambda self: id(self)])
def test_keys_that_differ_only_in_identity(hash_of):
    cls = type("Symbol", (), {"__eq__": lambda a, b: a is b, "__hash__": hash_of})
    first, second = cls(), cls()
    tables = Colliding({first: 1, second: 2}), Colliding({first: 2, second: 1})
    assert traces_for(lambda table: table.value[first], *tables) == 2


@pytest.mark.parametrize("hold", [lambda nest: nest, Colliding, lambda nest: Plain(nest=nest), Bag])
def test_nothing_is_too_deep_or_too_far_in_to_count(hold):
    f, leaf = canon.traced(record)(lambda crowd, holder: None), [0]
    crowd, holder = (
        [Colliding(n) for n in range(12_000)],
        hold(functools.reduce(lambda inner, _: [inner], range(20_000), leaf)),
    )
    f(crowd, holder)
    assert f.explain(crowd, holder) is None
    leaf.append(1)
    assert "a list of 2 items, but a list of 1 item is cached" in f.explain(crowd, holder)


def test_an_object_without_an_equality_counts_by_identity_and_state_and_is_not_copied():
    f, layer = canon.traced(record)(lambda layer, x: (layer, layer.modes[0], layer.weight, x)), Plain(modes=["train"])
    layer.weight = vector(1)
    changes = [
        lambda: None,
        lambda: layer.modes.insert(0, "test"),
        lambda: setattr(layer, "weight", vector(2)),
        lambda: layer.weight.setflags(write=False),
    ]
    for count, change in enumerate(changes, 1):
        change()
        assert agrees(f, layer, vector(count)) and agrees(f, layer, vector(0)) and f.stats()["traces"] == count
    assert agrees(f, Plain(**vars(layer)), vector(1))


def test_self_is_an_argument_like_the_rest():
    @dataclasses.dataclass
    class Dense:
        weight: object
        training: bool = True

        @canon.traced(record)
        def apply(self):
            return self.weight, self.training

    layer = Dense(vector(2))
    for layer.weight, layer.training in (vector(2), True), (vector(3), True), (vector(3), False):
        assert layer.apply() == Dense.apply(layer) == (layer.weight, layer.training)
    assert Dense.apply.stats()["traces"] == 2


def test_a_class_that_is_registered_to_count_by_identity_alone():
    class Session(types.SimpleNamespace):
        pass

    canon.register_type(Session, identity=True)
    f, session = canon.traced(record)(lambda session: id(session)), Session(rows=(n for n in range(3)))
    for session.calls in range(3):
        assert f(session) == id(session)
    assert f.stats()["traces"] == 1 and agrees(f, Session(**vars(session)))
    with pytest.raises(ValueError, match="already"):
        canon.register_type(Session, identity=True)
    with pytest.raises(TypeError):
        canon.register_type(Plain, identity=True, flatten=vars)


def test_an_object_with_a_finalizer_is_not_copied():
    closed = []
    owner = type("Owner", (Settings,), {"__del__": lambda self: closed.append(1)})(1)
    assert canon.traced(record)(lambda owner: owner.rate)(owner) == 1
    gc.collect()
    assert not closed


@pytest.mark.parametrize(
    "make, change",
    [
        (lambda: collections.deque([1, vector(1)], 5), lambda queue: queue.appendleft(0)),
        (lambda: {1}, lambda items: items.add(2)),
        (lambda: bytearray(b"a"), lambda data: data.append(0)),
        (lambda: array.array("i", [1]), lambda numbers: numbers.append(0)),
        (lambda: collections.ChainMap({"a": 1}), lambda chain: chain.update(a=2)),
        (lambda: collections.Counter("a"), lambda counts: counts.update("a")),
        (lambda: collections.UserList([1]), lambda items: items.append(2)),
    ],
)
def test_the_other_containers_of_the_standard_library(make, change):
    f, first = canon.traced(interpret)(repr), make()
    assert agrees(f, first)
    change(first)
    assert agrees(f, first) and agrees(f, make()) and f.stats()["traces"] == 2


def test_views_and_references_count_by_what_they_lead_to():
    table, target, variable, local = {"a": 1}, Plain(a=1), contextvars.ContextVar("a"), threading.local()
    numbers = random.Random(1)
    readers = [
        (types.MappingProxyType(table), dict), (table.values(), list), (table.get, lambda get: get("a")),
        (weakref.ref(target), lambda reference: reference().a), (functools.partial(dict, table), lambda make: make()),
        (variable, lambda variable: variable.get()), (local, lambda local: local.a), (numbers, random.Random.getstate),
    ]  # fmt: skip
    functions = [(canon.traced(record)(read), value) for value, read in readers]
    for table["a"] in 1, 2:
        target.a = local.a = table["a"]
        variable.set(table["a"])
        numbers.random()
        assert all(agrees(f, value) for f, value in 2 * functions)
    assert [f.stats()["traces"] for f, _ in functions] == [2] * len(functions)


def test_dtypes_as_arguments():
    dtypes = [np.dtype(code) for code in ("<f4", ">f4", "i4", "m8[s]", "m8[ms]", "U1", "U2", "f4,f4", ("i2", "i1,i1"))]
    assert traces_for(lambda dtype: repr(dtype), *dtypes, np.dtype("i2"), np.float32) == 11
    noted = [np.dtype("i1", metadata={"unit": unit}) for unit in ("m", "km")]
    assert traces_for(lambda dtype: str(dtype.metadata), np.dtype("i1"), *noted) == 3


def test_what_an_object_merely_remembers_does_not_count():
    makers = [lambda: pathlib.PurePath("a/b"), lambda: fractions.Fraction(1, 3), lambda: np.dtype("f4,i4")]
    for make in [*makers, lambda: re.compile("a"), lambda: canon.DeviceSpec(job="ps")]:
        assert traces_for(lambda value: str(value), make(), make()) == 1


def test_an_object_that_the_tracer_changes():
    @canon.traced(record)
    def decay(settings):
        settings.rate //= 2
        return settings.rate * 2

    first = Settings(8)
    assert (decay(first), decay(Settings(4))) == (8, 4)


def test_an_object_that_changes_between_calls():
    f, settings = canon.traced(record)(lambda settings: sum(settings.rate)), Settings([8])
    assert f(settings) == 8
    settings.rate.append(1)
    assert f(settings) == 9


def test_substitute_gives_containers_as_they_were():
    @dataclasses.dataclass
    class Batch:
        sizes: list

    f = canon.traced(interpret)(lambda batch, nest: (batch.sizes.pop(), nest["x"], nest["k"]))
    batch, nest = Batch([1, 2]), {"x": vector(1), "k": 3}
    f(batch, nest)
    nest.clear()
    x = vector(5)
    assert f(Batch([1, 2]), {"x": x, "k": 3}) == (2, x, 3) and f.stats()["traces"] == 1


def test_substitute_copies_a_container_that_has_no_tensor_too():
    f, places = canon.traced(lambda call: (lambda args, _: lambda: args[0])(*call.substitute([])))(lambda x: x), [[0]]
    assert f(places) == [[0]]
    places[0][0] = 1
    assert f([[0]]) == [[0]] and f.stats()["traces"] == 1


def test_state_may_be_a_graph_or_have_no_description():
    nodes = [Settings(place) for place in range(30)]
    for node in nodes:
        node.note = nodes, threading.Lock()
    chain = functools.reduce(lambda inner, place: Settings(place, inner), range(500), None)
    deep = Settings(0, functools.reduce(lambda inner, place: [place, inner], range(500), None))
    assert traces_for(lambda settings: 0, nodes[0], chain, deep, memoryview(b"a"), memoryview(b"b")) == 5
    assert canon.traced(record)(lambda value: 1)(mock.MagicMock()) == 1


def test_equal_temporaries_hit():
    class Activation:
        def apply(self):
            return id(self)

        @canon.traced(stub)
        def traced(self): ...

    first, second, table = Activation(), Activation(), {}
    f = canon.traced(record)(lambda value: repr(value))
    for _ in range(50):
        for value in first.apply, second.apply, first.traced, table.get, table.pop, table.__len__, frozenset("ab"):
            assert f(value) == repr(value)
    assert f.stats()["traces"] == 7
    del first
    assert f.stats()["entries"] == 5


def test_a_new_object_at_an_old_address_is_another_object():
    class Plain:
        pass

    class Slotted:
        __slots__ = ("number",)

    f = canon.traced(record, max_traces=4)(lambda value: value.number)
    for number in range(200):
        for cls in Plain, Slotted:
            assert f(having(cls(), number=number)) == number
        assert f(type("Fresh", (list,), {"number": number})()) == number
        if number % 20 == 0:
            gc.collect()


def test_an_object_and_a_class_that_a_finalizer_passes_are_forgotten_too():
    functions = {base: canon.traced(record)(lambda value: value.number) for base in (object, list)}
    for number in range(20):
        for base, f in functions.items():
            value = type("Fresh", (base,), {"number": number, "__del__": lambda self, f=f: f(self)})()
            type(value).instance = value  # so that the collector frees the two together
            assert f(value) == number
            del value
            gc.collect()
    gc.collect()
    assert functions[object].stats()["entries"] == 0


def test_an_object_that_cannot_be_held_weakly_is_let_go_with_its_last_trace():
    f, inner = canon.traced(stub)(lambda x: None), Plain()
    f(
        type("Slotted", (), {"__slots__": ("inner",), "__init__": lambda self, inner: setattr(self, "inner", inner)})(
            inner
        )
    )
    watcher = weakref.ref(inner)
    del inner
    assert watcher()
    f.clear()
    assert watcher() is None


@pytest.mark.parametrize("make_dtype", ["U{}".format, lambda number: [(f"column{number}", "f4")]])
def test_dtypes_do_not_pile_up(make_dtype):
    f = canon.traced(lambda call: lambda x: call.tensors[0].dtype, max_traces=8)(lambda x: None)

    def bytes_after(numbers):
        for number in numbers:
            assert f(np.empty(0, make_dtype(number))) == np.dtype(make_dtype(number))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = bytes_after(range(1, 513))
        assert bytes_after(range(513, 3073)) - before < 200_000
    finally:
        tracemalloc.stop()


class Sealed(float):
    def __reduce_ex__(self, protocol):
        raise TypeError("no")


@pytest.mark.parametrize("make", [Sealed, lambda: (n for n in range(3)), lambda: weakref.proxy(Plain)])
@pytest.mark.parametrize("hold, place", [(lambda x: [0, x], r"x\[1\]"), (lambda x: Plain(a={"k": x}), r"x\.a\['k'\]")])
def test_what_cannot_be_read_is_refused_with_its_place_and_the_remedy(make, hold, place):
    with pytest.raises(
        canon.ArgumentError, match=rf"argument {place} is of the class .*register_type\(.*identity=True"
    ):
        canon.traced(stub)(lambda x: None)(hold(make()))


def test_registering_a_class_changes_how_it_counts_from_then_on():
    class Box:
        def __init__(self, value):
            self.value = value

    f, box = canon.traced(record)(lambda box: box.value), Box(1)
    assert f(box) == 1
    canon.register_type(Box, flatten=lambda box: box.value, unflatten=Box)
    box.value = 2
    assert (f(box), f(Box(2)), f.stats()["traces"]) == (2, 2, 2)


def test_a_key_without_an_equality_counts_by_its_fields_too():
    @dataclasses.dataclass(eq=False)
    class Layer:
        rate: int

    f, layer = canon.traced(record)(lambda table: [key.rate for key in table]), Layer(1)
    for layer.rate in 1, 2, 2:
        assert f({layer: 0}) == [layer.rate]
    assert f.stats()["traces"] == 2


@dataclasses.dataclass
class Vertex:
    colour: str = "red"

    def __hash__(self):
        return id(self)


class Part:
    pass


canon.register_type(Part, flatten=lambda part: ())


@pytest.mark.parametrize("make", [lambda: float("nan"), lambda: complex("nanj"), lambda: (float("nan"),), Vertex, Part])
@pytest.mark.parametrize("collect", [frozenset, dict.fromkeys])
def test_keys_that_look_alike_and_are_found_by_their_addresses(make, collect):
    first, second = make(), make()
    tables = [collect(keys) for keys in ([first], [second], [first, second])]
    assert traces_for(lambda table: first in table, *tables) == 3
    assert traces_for(lambda holder: first in holder.value, *map(Colliding, tables)) == 3
