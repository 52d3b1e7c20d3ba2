"""Draws nests of arguments, near copies of them, and orders of calls, for the property tests.

A recipe is a tuple of a maker's name and either a choice or the recipes of its parts. Making it again gives an
argument that must get the same result, but for the numbers in its tensors.
"""

import collections
import dataclasses
import enum

import attr
import numpy as np

Pair = collections.namedtuple("Pair", "first second")
Mode = enum.Enum("Mode", "TRAIN TEST")


@dataclasses.dataclass
class Fields:
    first: object
    second: object


@attr.s
class Attrs:
    first = attr.ib()
    second = attr.ib()


@dataclasses.dataclass(frozen=True)
class Frozen:
    number: int


class Noted(list):
    note = None


class NotedDict(dict):
    note = None


def noted(container, note):
    container.note = note
    return container


CONTAINERS = {
    "list": lambda a, b: [a, b],
    "short list": lambda a, b: [a],
    "tuple": lambda a, b: (a, b),
    "dict": lambda a, b: {"long": a, "z": b},
    "reversed dict": lambda a, b: {"z": b, "long": a},
    "numbered dict": lambda a, b: {-1: a, 256: b},
    "numpy keys": lambda a, b: {np.int64(1): a, np.int64(2): b},
    "other numpy keys": lambda a, b: {np.int64(3): a, np.int64(2): b},
    "default dict": lambda a, b: collections.defaultdict(int, long=a, z=b),
    "named tuple": Pair,
    "attrs": Attrs,
}


class Drawer:
    """`leaves` gives each kind of leaf a list of makers, which take a number that must not affect the trace."""

    def __init__(self, random, leaves, containers):
        self.random, self.leaves, self.containers = random, leaves, containers

    def draw(self, depth):
        if depth and self.random.random() < 0.75:
            return self.random.choice(list(self.containers)), self.draw(depth - 1), self.draw(depth - 1)
        name = self.random.choice(list(self.leaves))
        return name, self.random.randrange(len(self.leaves[name]))

    def vary(self, recipe):
        """One small change, since it is near copies that a faulty signature confuses."""
        if len(recipe) == 2:
            return recipe[0], self.random.randrange(len(self.leaves[recipe[0]]))
        name, first, second = recipe
        changes = [(name, self.vary(first), second), (name, first, self.vary(second)), (name, second, first)]
        return self.random.choice([*changes, (self.random.choice(list(self.containers)), first, second)])

    def make(self, recipe):
        if len(recipe) == 2:
            return self.leaves[recipe[0]][recipe[1]](self.random.randrange(1, 100))
        return self.containers[recipe[0]](self.make(recipe[1]), self.make(recipe[2]))

    def calls(self, count, depth):
        """Yields a recipe with args and kwargs for (a, b=0, *rest, named=0, **extra), spelled in many ways."""
        recipes = [(self.draw(depth), self.draw(depth - 1))]
        for _ in range(count // 4):
            a, b = self.random.choice(recipes)
            recipes.append(self.random.choice([(self.vary(a), b), (a, self.vary(b))]))
        ways = self.random.sample(range(6), 2)
        for _ in range(count):
            recipe, way = self.random.choice(recipes), self.random.choice(ways)
            a, b = map(self.make, recipe)
            spellings = [
                ((a, b), {}), ((), {"b": b, "a": a}), ((a,), {"named": b}), ((0, 1, a, b), {}),
                ((0,), {"other": a, "named": b}), ((0,), {"zz": a, "aaa": b}),
            ]  # fmt: skip
            yield (recipe, way), *spellings[way]


def constants(*values):
    return [lambda number, value=value: value for value in values]


def observe(value, leaf):
    """A flat list of all that a function could read from a nest. A dict is read in the order of its keys."""
    if isinstance(value, dict):
        parts = [part for key in sorted(value) for part in (repr(key), value[key])]
    elif isinstance(value, (list, tuple)):
        parts = list(value)
    elif isinstance(value, (Fields, Attrs)):
        parts = [value.first, value.second]
    else:
        return [leaf(value)]
    parts += [value.note] if hasattr(value, "note") else []
    kind = next(cls.__name__ for cls in (dict, list, tuple, object) if isinstance(value, cls))
    return [leaf(f"{kind} of {len(parts)}"), *(seen for part in parts for seen in observe(part, leaf))]
