"""Attributes beside fields or items may link an argument into a graph."""

import collections
import copy
import dataclasses
import functools
import logging
import random
import threading
import types

import attr
import pytest
from support import Equal, interpret, record, stub, traces_for, vector

import canon


@dataclasses.dataclass
class Fields:
    x: object


@attr.s
class Attrs:
    x = attr.ib()


@dataclasses.dataclass(frozen=True)
class Key:
    x: object


class Named(collections.namedtuple("Named", "x")):
    pass


class Listed(list):
    x = property(lambda self: self[0])


class Keyed(dict):
    x = property(lambda self: self["x"])


class Box:
    def __init__(self, value):
        self.value = value


class Probe:
    """Counts how often it is read, and ends a walk that would never end."""

    reads = 0

    def flatten(self):
        self.reads += 1
        assert self.reads < 100_000
        return 0


canon.register_type(Box, flatten=lambda box: [box.value], unflatten=lambda parts: Box(*parts))
canon.register_type(Probe, flatten=Probe.flatten)
MAKERS = [Fields, Attrs, Named, lambda x: Listed([x]), lambda x: Keyed(x=x)]


def clique(make, values):
    nodes = [make(value) for value in values]
    for node in nodes:
        vars(node)["neighbours"] = [other for other in nodes if other is not node]
    return nodes


@pytest.mark.parametrize("make", MAKERS)
def test_each_node_of_a_graph_is_read_once(make):
    probes = [Probe() for _ in range(30)]
    f, nodes = canon.traced(stub)(lambda node: None), clique(make, probes)
    f(nodes[0])
    before = [probe.reads for probe in probes]
    f(nodes[0])
    assert [probe.reads - 1 for probe in probes] == before and f.stats()["traces"] == 1


@pytest.mark.parametrize("make", MAKERS)
def test_a_graphs_tensors_are_passed_and_its_values_count(make):
    def body(node):
        near = node.neighbours
        return node.x, near[-1].x, near[3].neighbours[9].x, near[0].neighbours[0] is node

    graphs = [clique(make, [*map(vector, range(start, start + 29)), last]) for start, last in [(0, 1), (50, 1), (0, 2)]]
    assert traces_for(body, *(nodes[0] for nodes in graphs)) == 2
    assert traces_for(lambda nodes: [body(nodes[0]), nodes[20].neighbours[5].x], *graphs) == 2


@pytest.mark.parametrize("make", [*MAKERS, None])
def test_the_end_of_a_long_chain_counts(make):
    def link(rest, _):
        node = make(0) if make else (rest,)
        if make:
            node.rest = rest
        return node

    def end_of(node):
        for _ in range(1500):
            node = node.rest if make else node[0]
        return node

    heads = [Fields(0) for _ in range(4)]
    for head, end in zip(heads, [1, 2, vector(1), vector(2)]):
        head.chain = functools.reduce(link, range(1500), end)
    assert traces_for(lambda head: end_of(head.chain), *heads) == 3


@pytest.mark.parametrize("make", [Key, Equal])
def test_a_graph_in_a_key_is_state_and_is_not_read_along_every_path(make):
    f = canon.traced(record)(lambda table: next(iter(table)).neighbours[-1].note)
    nodes, probe = clique(make, range(30)), Probe()
    for node in nodes:
        vars(node)["probe"] = probe
    for note in 1, 2, 2:
        vars(nodes[-1])["note"], probe.reads = note, 0
        assert f({nodes[0]: 0}) == note
    assert f.stats()["traces"] == 2 and probe.reads < 300


def test_a_logger_a_lock_and_a_cached_property():
    @dataclasses.dataclass
    class Model:
        size: int

        def __post_init__(self):
            self.log, self.lock, self.itself = logging.getLogger("model"), threading.Lock(), [self]

        @functools.cached_property
        def table(self):
            return [self.size] * 2

    f, model = canon.traced(interpret)(lambda model, x: (model, model.table)), Model(3)
    for number in range(5):
        assert f(model, vector(number)) == (model, [3, 3])
    assert f.stats()["traces"] == 2
    assert canon.traced(record)(lambda model: model)(model) is model


@pytest.mark.parametrize("dict_order", [False, True])
def test_drawn_graphs(dict_order):
    def draw(seed, start):
        chance = random.Random(seed)
        nodes = [chance.choice(MAKERS)(vector(start + place)) for place in range(6)]
        ordered = collections.OrderedDict(a=nodes[0], b=nodes[1])
        ordered.move_to_end("a")
        pool = [*nodes, ordered]
        for _ in range(5):
            a, b = chance.sample(pool, 2)
            pool.append(chance.choice([[a, b], (a, b), {"b": a, "a": b}, Box(a), Named(a), Fields(a)]))
        for node in nodes:
            node.links = chance.sample(pool, 2)
        return chance.sample(pool, 3)

    def see(value, depth):
        if isinstance(value, (Fields, Attrs, Named, Listed, Keyed)):
            parts = [value.x, *getattr(value, "links", ())]
        elif isinstance(value, (list, tuple, dict, Box)):
            parts = [value.value] if type(value) is Box else value.values() if isinstance(value, dict) else value
        else:
            return value
        return [type(value).__name__, *(see(part, depth - 1) for part in parts if depth)]

    for seed in range(60):
        assert traces_for(lambda nest: see(nest, 5), draw(seed, 0), draw(seed, 10), dict_order=dict_order) == 1, seed


@pytest.mark.parametrize("equality", [{}, {"__eq__": lambda a, b: a is b}])
def test_an_attribute_whose_hash_raises(equality):
    def refuse(self):
        raise NotImplementedError

    holders = Fields(1), Equal(1)
    for holder in holders:
        holder.note = type("Symbol", (), {"__hash__": refuse, **equality})()
    assert traces_for(lambda holder: holder.note, *holders) == 2


@pytest.mark.parametrize("make", MAKERS)
def test_new_instances_that_hold_their_own_methods(make):
    def holding(x):
        node = make(x)
        node.read = types.MethodType(read_x, node)
        return node

    def read_x(self):
        return self.x

    assert traces_for(lambda node: node.read(), *map(holding, [vector(1), vector(2), 1, 1, 2])) == 3


def test_new_lambdas_in_attributes():
    def read(table):
        return table.default_factory()

    assert traces_for(read, *(collections.defaultdict(lambda: 0) for _ in range(3))) == 1
    assert traces_for(read, *(collections.defaultdict(lambda n=n: n) for n in range(3))) == 3
    assert traces_for(read, *map(lambda n: collections.defaultdict(lambda: n), range(3))) == 3
    code = compile("lambda: n", "", "eval")
    assert traces_for(read, *(collections.defaultdict(eval(code, {"n": n})) for n in range(3))) == 3


@pytest.mark.parametrize("helper", [Equal(0), types.SimpleNamespace()])
def test_a_tensor_that_state_leads_back_to_counts_by_its_content(helper):
    nodes = Fields(vector(1)), Fields(vector(2))
    for node in nodes:
        node.helper = copy.copy(helper)
        node.helper.owner = node
    assert traces_for(lambda node: node.helper.owner.x, *nodes) == 2


def test_a_composite_without_unflatten_in_an_attribute_is_state():
    class Sealed(types.SimpleNamespace):
        pass

    def holding(x, constant):
        node = Fields(vector(x))
        node.sealed, node.later = Sealed(parts=[[vector(constant)]]), [[vector(-x)]]
        return node

    canon.register_type(Sealed, flatten=lambda sealed: sealed.parts)
    nodes = holding(1, 7), holding(2, 7), holding(3, 8)
    assert traces_for(lambda node: (node.x, node.sealed.parts, node.later), *nodes) == 2


@pytest.mark.parametrize("unknown", [{}, {"shape": ("batch", 2)}])
def test_a_tensor_without_a_shape_in_an_attribute_counts_by_identity(unknown):
    class Lazy(types.SimpleNamespace):
        dtype = "float32"

    canon.register_type(Lazy)
    nodes = Fields(vector(1)), Fields(vector(2))
    for number, node in enumerate(nodes):
        node.weights = [Lazy(number=number, **unknown)]
    assert traces_for(lambda node: (node.x, node.weights), *nodes) == 2
    for node in nodes:
        node.weights[0].shape = (2,)
    assert traces_for(lambda node: (node.x, node.weights), *nodes) == 1
    with pytest.raises((AttributeError, TypeError)):
        canon.traced(stub)(lambda node: None)(Fields(Lazy(**unknown)))


def test_a_function_in_an_attribute_that_was_given_a_name():
    nodes = Fields(0), Fields(0)
    for node, name in zip(nodes, ["loss", "accuracy"]):
        node.metric = lambda: 0
        node.metric.__name__ = name
    assert traces_for(lambda node: node.metric.__name__, *nodes) == 2


@pytest.mark.parametrize("make", MAKERS)
def test_a_composite_that_leads_back_to_its_owner_is_made_after_the_owners_fields(make):
    class View:
        def __init__(self, owner):
            self.owner, self.first = owner, getattr(owner, "x", Box(None)).value[0]

    canon.register_type(View, flatten=lambda view: (view.owner,), unflatten=lambda parts: View(*parts))
    nodes = [make(Box([vector(number)])) for number in range(2)]
    for node in nodes:
        node.view = View(node)
    assert traces_for(lambda node: (node.view.first, node.view.owner is node), *nodes) == 1
