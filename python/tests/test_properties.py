"""For drawn nests, programs and orders of calls, a traced function gives what the plain one gives, and traces no more
often than it must."""

import decimal
import os
import random

import nests
import numpy as np
import programs
import pytest
from support import Colliding, Slot, output_of, record

import canon

LEAVES = {
    "number": nests.constants(0, 1, True, 1.0, 0.0, -0.0, 2**70, 1j, decimal.Decimal("1"), decimal.Decimal("1.0")),
    "other": nests.constants(None, "1", b"1", *nests.Mode, int, range(1), nests.Frozen(1), nests.Frozen(True)),
    "set": [lambda number, item=item: frozenset([item]) for item in (1, True, "1", (1,), np.int8(1))],
    "mutable": [lambda number, value=value: Colliding([value]) for value in (1, True, 2)],
    "array": [
        lambda number: np.full(2, number),
        lambda number: np.full((2, 1), number),
        lambda number: np.full(2, number, np.float32),
        lambda number: np.ma.masked_array([number, 0], [False, True]),
        lambda number: np.array([str(number)], "U2"),
        np.int64,
    ],
}
CONTAINERS = {
    **nests.CONTAINERS,
    "dataclass": nests.Fields,
    "noted list": lambda a, b: nests.noted(nests.Noted([a]), b),
    "noted dict": lambda a, b: nests.noted(nests.NotedDict(z=a), b),
    "noted dataclass": lambda a, b: nests.noted(nests.Fields(a, 0), b),
}


def body(a, b=0, *rest, named=0, **extra):
    def leaf(value):
        return value if isinstance(value, (Slot, np.ndarray, np.generic)) else repr(value)

    return nests.observe([a, b, rest, named, extra], leaf)


def spoil(value):
    """Changes an argument after its call."""
    if isinstance(value, Colliding):
        value.value[0] = 2
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            spoil(item)
        if not isinstance(value, tuple):
            value.clear()


@pytest.mark.parametrize("options", [{}, {"max_traces": 2}, {"layout": False}])
def test_drawn_calls(options):
    for seed in range(30):
        f, recipes, kept = canon.traced(record, **options)(body), set(), []
        is_spoilt = seed % 2
        for recipe, args, kwargs in nests.Drawer(random.Random(seed), LEAVES, CONTAINERS).calls(40, depth=3):
            found, expected = f(*args, **kwargs), body(*args, **kwargs)
            assert list(map(repr, found)) == list(map(repr, expected)), f"seed {seed}"
            recipes.add(recipe)
            kept.append((args, kwargs))
            if is_spoilt:
                spoil([args, kwargs])
        assert is_spoilt or "max_traces" in options or f.stats()["traces"] <= len(recipes), f"seed {seed}"


def test_drawn_changes_between_calls():
    runs = [programs.run(seed, seed) for seed in range(60)]
    assert all(sum(stats[name] for stats in runs) > 50 for name in ("traces", "hits", "refusals"))


def test_drawn_changes_between_processes(tmp_path):
    def run(edit, hash_seed):
        program = f"import runpy, sys; sys.argv[1:] = {str(tmp_path)!r}, 10, {edit}"
        program += f"; runpy.run_path({programs.__file__!r}, run_name='__main__')"
        return [*map(int, output_of(program, env={**os.environ, "PYTHONHASHSEED": hash_seed}).split())]

    saves, loads = run(0, "1")
    assert saves > 40 and run(0, "2") == [0, saves + loads]
    assert all(count > 0 for edit in (1, 2) for count in run(edit, "3"))
