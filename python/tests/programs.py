"""Draws a small program and changes to it, for the property test. Run as a script, it is one process of that test.

The function reads its arguments, their attributes and classes, globals, a closure and helpers, and folds them into one
number, so that any stale part shows.
"""

import functools
import pickle
import random
import sys
import types
import warnings

import canon

# A statement is in the program with some number for N, and may be run again with another.
STATEMENTS = [
    "RATE = N",
    "TABLE = {'a': N, 'b': [1, 2]}",
    "TABLE['a'] = N",
    "WEIGHTS = np.full(3, N)",
    "def inner(x): return x + N",
    "def inner(x): return x * RATE + N",
    "def outer(x, shift=N): return inner(x) * 3 + shift",
    "outer.__defaults__ = (N,)",
    "OPS = [lambda x: x - N, lambda x: x * RATE]",
    "closure = (lambda gain: lambda x: x * gain)(N)",
    "closure.__closure__[0].cell_contents = N",
    "other.BIAS = N",
    "other.helper = lambda x: x + other.BIAS * N",
    "Layer.gain = N",
    "Layer.apply = lambda self, x: x * self.gain + self.size + N",
    "Config.scaled = property(lambda self: self.size * RATE + N)",
    "config = Config(N)",
    "config.size = N",
    "config.extras = {'k': [N], 'j': 0}",
    "config.extras = dict(reversed(config.extras.items()))",
    "layer = Layer(); layer.size = N",
    "layer.size = N",
    "x = np.arange(4.0).reshape(2, 2) + N",
    "x = x.T",
    "y = x if N % 2 else x + 1",
    "argument = [config, (N, True), [config, config], layer, [Layer.apply], (n for n in [N])][N % 6]",
]
START = """
import dataclasses
import numpy as np

class Layer:
    pass

@dataclasses.dataclass
class Config:
    size: int
    extras: dict = dataclasses.field(default_factory=dict)

def see(value):
    if isinstance(value, Config):
        return value.scaled, list(value.extras.items())
    if isinstance(value, (list, tuple)):
        return [*map(see, value), value[0] is value[-1]]
    return value.apply(1) if isinstance(value, Layer) else callable(value) or value

def f(argument, x, y):
    constants = outer(RATE), TABLE['a'], int(WEIGHTS.sum()), [op(2) for op in OPS], closure(3), other.helper(1)
    return repr([see(argument), constants, x is y, x.strides])
"""


def give(text, *tensors):
    return text


def tracer(call):
    args, _ = call.substitute([tensor.copy("K") for tensor in call.tensors])
    return functools.partial(give, call.function(*args))


def run(seed, edit_seed, store=None):
    """Returns the function's statistics, and how many calls were refused. Another `edit_seed` edits the program."""
    chance, editor = random.Random(seed), random.Random(edit_seed)
    names = {"__name__": "program", "other": types.ModuleType("other")}
    numbers = [chance.randrange(6) for _ in STATEMENTS]
    numbers[editor.randrange(len(numbers))] = editor.randrange(6)
    exec(START + "\n".join(text.replace("N", str(number)) for text, number in zip(STATEMENTS, numbers)), names)
    options = {"store": store, "salt": "1", "dump": pickle.dumps, "load": pickle.loads} if store else {}
    f, refusals = canon.traced(tracer, **options)(names["f"]), 0
    for step in range(24):
        arguments = names["argument"], names["x"], names["y"]
        try:
            assert f(*arguments) == names["f"](*arguments), f"seed {seed}, edit {edit_seed}, step {step}"
        except canon.ArgumentError:
            assert isinstance(arguments[0], types.GeneratorType)
            refusals += 1
        for _ in range(chance.choice([0, 1, 1, 2])):
            exec(chance.choice(STATEMENTS).replace("N", str(chance.randrange(6))), names)
    return {**f.stats(), "refusals": refusals}


if __name__ == "__main__":
    warnings.simplefilter("ignore", canon.RetracingWarning)
    folder, seed_count, edit = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    runs = [run(seed, 1000 * edit + seed, folder) for seed in range(seed_count)]
    print(*(sum(stats[name] for stats in runs) for name in ("saves", "loads")))
