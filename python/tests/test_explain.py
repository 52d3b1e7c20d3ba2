"""Explanations name the place and both values, and a function that keeps being traced says why."""

import collections
import dataclasses
import warnings

import numpy as np
import pytest
from support import Plain, stub, vector

import canon

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Config:
    rate: object
    sizes: object = ()


class Slotted:
    __slots__ = ("first", "second")
    __eq__ = None

    def __init__(self, second):
        self.second = second


x = vector(1)
RATE = 0


@pytest.mark.parametrize(
    "cached, asked, words",
    [
        (Config(0.1), Config(0.2), "value.rate: 0.2, but 0.1 is cached"),
        (Config(1, [Point(1, "a")]), Config(1, [Point(1, "b")]), "value.sizes[0].y: 'b', but 'a' is cached"),
        (Slotted(None), Slotted(True), "value.second: True, but None is cached"),
        ({"k": [x]}, {"k": [vector(1, 2)]}, "value['k'][0], dimension 0: 2, but 1 is cached"),
        ({"a": 1, "b": 1}, {"b": 1, "a": 1}, "value.keys()[0]: 'b', but 'a' is cached"),
        (x, x.astype("i1"), "value, dtype: int8, but float32 is cached"),
        (x, x[None], "value, rank: 2, but 1 is cached"),
        (np.ones((2, 2)), np.ones((2, 2)).T, "value, strides: (8, 16), but (16, 8) is cached"),
        (np.empty(1, "M8[s]"), np.empty(1, "M8[D]"), "value.dtype: '<M8[D]', but '<M8[s]' is cached"),
        ([x, x], [x, vector(2)], "value[1]: an instance of ndarray, but the same object as value[0] is cached"),
        ([1], (1, 2), "value: a tuple of 2 items, but a list of 1 item is cached"),
        (Config(1), Point(1, 2), "value: an instance of Point, but an instance of Config is cached"),
        ([Plain()], [Plain()], "value[0]: it counts by identity, and another Plain was traced"),
        (range(2), range(3), "value.stop: 3, but 2 is cached"),
        (1j, b"1", "value: b'1', but 1j is cached"),
    ],
)
def test_a_difference(cached, asked, words):
    f = canon.traced(stub)(lambda mode, value: None)
    assert f.explain("train", asked) == "there is no trace yet"
    f("test", 0)
    f("train", cached)
    assert f.explain("train", asked) == f"argument {words}" and f.explain("train", cached) is None


def messages_of(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run()
    assert all(each.category is canon.RetracingWarning and each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught]


def rebinding(step):
    global RATE
    RATE = step


@pytest.mark.parametrize(
    "make, cause",
    [
        (Config, "argument value.rate: 31, but"),
        (lambda step: Plain(), "argument value: it counts by identity, and another Plain was traced"),
        (lambda step: lambda: None, "argument value: it counts by identity, and another function was traced"),
        (rebinding, "RATE has changed"),
    ],
)
def test_a_function_that_keeps_being_traced_warns_once(make, cause):
    f = canon.traced(stub)(lambda value: RATE)
    (message,) = messages_of(lambda: [f(make(step)) for step in range(100)])
    assert "was traced in 32 of its last 32 calls" in message and cause in message


def test_traces_that_are_used_give_no_warning():
    f = canon.traced(stub)(lambda value: None)
    assert not messages_of(lambda: [f(step // 10) for step in range(1000)])
