"""Work and memory follow the size of an argument."""

import ctypes
import functools
import sys

import pytest
from support import Plain, output_of, record, stub, vector

import canon


def signature_size(value):
    return len(canon.traced(stub)(lambda value: None)._inspect(value)[0])


def sharing(count, shared):
    return [(vector(1), shared) for _ in range(count)]


SHAPES = {
    "a shared table": lambda count: sharing(count, {f"option{n}": n for n in range(count)}),
    "a shared text": lambda count: sharing(count, "word" * 10 * count),
    "a shared tuple": lambda count: sharing(count, tuple(range(count))),
    "a tree of shared tuples": lambda count: functools.reduce(lambda tree, _: (tree, tree), range(count), 1),
    "a chain of objects": lambda count: functools.reduce(lambda rest, _: Plain(rest=rest), range(count), None),
}


def lines_run_by(run):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += 1
        return note

    previous = sys.gettrace()
    sys.settrace(note)
    try:
        run()
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_argument_is_ten_times_the_work(shape):
    small, large = SHAPES[shape](70), SHAPES[shape](700)
    assert signature_size(large) < 11 * signature_size(small)
    f = canon.traced(record)(lambda value: None)
    assert lines_run_by(lambda: f(large)) < 11 * lines_run_by(lambda: f(small))
    assert lines_run_by(lambda: f(large)) < 30, "a hit runs no Python but the trace"


def test_an_object_that_dies_takes_its_own_traces_at_once():
    layers, f = [Plain() for _ in range(100)], canon.traced(stub, max_traces=None)(lambda layer, mode: None)
    for mode in range(2):
        list(map(f, layers, [mode] * 100))
    del layers[30:]
    assert f.stats()["entries"] == 60 and all(f.explain(layer, 1) is None for layer in layers)


class Endless:
    pass


canon.register_type(Endless, flatten=lambda endless: Endless())


@pytest.mark.parametrize("make", [lambda: [0] * 2_000_000, lambda: Plain(text="a" * 2**24), Endless])
def test_an_argument_past_the_limit_is_refused(make):
    f = canon.traced(stub)(lambda x, batch: None)
    with pytest.raises(
        canon.ArgumentError, match="argument batch takes the signature past its limit of 16 MiB.*register"
    ):
        f(0, make())
    assert f(0, [0] * 1_000_000) == ()


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="this malloc does not say what it holds")
def test_a_refused_or_huge_argument_leaves_no_memory_behind():
    program = '''
        import ctypes, gc, sys, canon

        class Usage(ctypes.Structure):
            _fields_ = [("sizes", ctypes.c_size_t * 10)]

        def megabytes():
            """What malloc has handed out, and a guess at Python's own blocks."""
            gc.collect()
            usage = ctypes.CFUNCTYPE(Usage)(("mallinfo2", ctypes.CDLL(None)))().sizes
            return (usage[4] + usage[7] + 64 * sys.getallocatedblocks()) >> 20

        f, rows = canon.traced(lambda call: lambda: None)(lambda x: None), [[n] for n in range(300_000)]
        refused, before = [rows, [0] * 1_500_000], megabytes()
        try:
            f(refused)
        except canon.ArgumentError:
            print(megabytes() - before)
        f(rows), f(rows), f.clear()
        print(megabytes() - before)
    '''
    after_refusal, after_use = map(int, output_of(program).split())
    assert after_refusal < 3 and after_use < 3
