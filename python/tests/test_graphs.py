"""What is met a second time is a reference to the first, so an argument may be any graph."""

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
from support import Equal, Plain, Slot, agrees, interpret, record, stub, traces_for, vector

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
def test_a_graph_in_a_key_is_not_read_along_every_path(make):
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
        model.log.debug("which it remembers")
    assert f.stats()["traces"] == 1
    assert canon.traced(record)(lambda model: (model.lock, model.log))(model) == (model.lock, model.log)


def test_drawn_graphs():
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
        assert traces_for(lambda nest: see(nest, 5), draw(seed, 0), draw(seed, 10)) == 1, seed


@pytest.mark.parametrize("equality", [{}, {"__eq__": lambda a, b: a is b}])
def test_an_attribute_whose_hash_raises(equality):
    def refuse(self):
        raise NotImplementedError

    holders = Fields(1), Equal(1)
    for holder in holders:
        holder.note = type("Symbol", (), {"__hash__": refuse, **equality})()
    assert traces_for(lambda holder: type(holder.note), *holders) == 2


@pytest.mark.parametrize("make", MAKERS)
def test_new_instances_that_hold_their_own_methods(make):
    def holding(x):
        node = make(x)
        node.read = types.MethodType(read_x, node)
        return node

    def read_x(self):
        return self.x

    assert traces_for(lambda node: node.read(), *map(holding, [vector(1), vector(2), 1, 1, 2])) == 3


def test_a_function_counts_by_identity():
    def read(table):
        return table.default_factory()

    assert traces_for(read, *(collections.defaultdict(int) for _ in range(3))) == 1
    assert traces_for(read, *map(lambda n: collections.defaultdict(lambda: n), range(3))) == 3


@pytest.mark.parametrize("helper, count", [(Equal(0), 1), (types.SimpleNamespace(), 1), (Plain(), 2)])
def test_a_tensor_that_a_helper_leads_back_to(helper, count):
    nodes = Fields(vector(1)), Fields(vector(2))
    for node in nodes:
        node.helper = copy.copy(helper)
        node.helper.owner = node
    assert traces_for(lambda node: (node.x, node.helper.owner.x), *nodes) == count


def test_a_composite_without_unflatten_can_be_substituted_only_if_it_has_no_tensor():
    class Sealed(types.SimpleNamespace):
        pass

    canon.register_type(Sealed, flatten=lambda sealed: sealed.parts)
    assert (
        traces_for(lambda nest: (nest[0], nest[1].parts), *([vector(n), Sealed(parts=[n // 2])] for n in range(4))) == 2
    )
    with pytest.raises(TypeError, match=r"argument nest\[1\] holds tensors.*`unflatten`"):
        canon.traced(record)(lambda nest: None)([0, Sealed(parts=[[vector(1)]])])


def test_a_composite_that_is_its_own_part_cannot_be_made():
    class Loop:
        pass

    canon.register_type(Loop, flatten=lambda loop: (loop,), unflatten=lambda parts: Loop())
    with pytest.raises(TypeError, match="contains itself"):
        canon.traced(record)(lambda loop: None)(Loop())


def by_example(call):
    """Knows each input by the object that the first call passed, as a tracer that runs on real tensors does."""
    places = {id(tensor): place for place, tensor in enumerate(call.tensors)}
    result = call.function(*call.args)
    return lambda *tensors: [tensors[places[id(each)]] if id(each) in places else each for each in result]


@pytest.mark.parametrize("tracer", [record, by_example])
def test_one_tensor_twice_and_then_two(tracer):
    f, x, y = canon.traced(tracer)(lambda a, b, c: [a, b, c, a is b, b is c]), vector(1), vector(2)
    for args in 2 * [(x, x, x), (x, x, y), (x, y, y), (x, y, x), (x, y, vector(3)), (y, y, x)]:
        assert agrees(f, *args)
    assert f.stats()["traces"] == 5


def test_a_repeated_tensor_is_passed_each_time_and_a_shared_container_once():
    f, x = canon.traced(stub)(lambda a, b: None), vector(1)
    shared = [x]
    assert (len(f(x, x)), len(f([x], [x])), len(f(shared, shared))) == (2, 2, 1)


def test_a_tensor_that_is_passed_and_is_held_by_an_object_too():
    f, layer = canon.traced(by_example)(lambda x, layer: [x, layer.weight]), Plain(weight=vector(1))
    assert agrees(f, layer.weight, layer) and agrees(f, vector(2), layer)
    g = canon.traced(record)(lambda layer, x: [x, layer.weight, isinstance(layer.weight, Slot)])
    assert agrees(g, layer, layer.weight) and agrees(g, layer, vector(2))


def test_shared_and_cyclic_containers_are_so_in_the_copy():
    def body(nest):
        nest[0].append(1)
        return len(nest[1]), nest[2][0][0] is nest[2], nest[3]

    def make(is_shared, number):
        first, inner = [], []
        inner.append((inner,))
        return [first, first if is_shared else [], inner[0], vector(number)]

    f = canon.traced(record)(body)
    for is_shared, number in (True, 1), (False, 2), (True, 3), (False, 4):
        assert repr(f(make(is_shared, number))) == repr(body(make(is_shared, number)))
    assert f.stats()["traces"] == 2


def test_an_object_and_its_dict_of_attributes():
    def body(pair):
        return vars(pair[1]) is pair[0], pair[1].x

    spaces = [types.SimpleNamespace(x=vector(number)) for number in range(2)]
    assert traces_for(body, *((vars(space), space) for space in spaces)) == 1


def test_whether_equal_scalars_and_shapes_are_one_object_does_not_count():
    shape, word = (2, 3), "word"
    assert traces_for(repr, [shape, shape, word, word], [shape, tuple([2, 3]), word, "".join("word")]) == 1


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
