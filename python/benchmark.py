"""Times canon's call path beside the same dispatcher in plain Python and, if it is installed, TensorFlow."""

import importlib.util
import inspect
import os
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import canon

ROUNDS = 41
ROUND_SECONDS = 0.02


def compare(title: str, ours: str, other_name: str, other: str, /, **names: Any) -> None:
    """Alternates short rounds of two statements, and prints their medians."""
    timers = [timeit.Timer(statement, globals=names) for statement in (ours, other)]
    for timer in timers:
        timer.timeit(10)
    counts = [max(1, int(ROUND_SECONDS / (timer.timeit(100) / 100))) for timer in timers]
    rounds = [[timer.timeit(count) / count for timer, count in zip(timers, counts)] for _ in range(ROUNDS)]
    fast, slow = (1e6 * statistics.median(times) for times in zip(*rounds))
    print(f"{title:22} canon {fast:7.3f} us   {other_name:14} {slow:8.3f} us   {slow / fast:5.2f} times")


def plain_dispatcher(function: Callable[..., Any], trace: Callable[..., Any]) -> Callable[..., Any]:
    """Binds, encodes and looks up as canon does, for the kinds of argument that are timed here."""
    signature = inspect.signature(function)
    traces: dict[Any, Callable[..., Any]] = {}

    def encode(value: Any, tensors: list[Any]) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            tensors.append(value)
            return value.dtype, value.shape
        if kind is list or kind is tuple:
            return kind, *[encode(item, tensors) for item in value]
        if kind is dict:
            return kind, *[(key, encode(value[key], tensors)) for key in sorted(value)]
        return kind, value

    def dispatch(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        tensors: list[Any] = []
        key = tuple([encode(value, tensors) for value in bound.arguments.values()])
        return (traces.get(key) or traces.setdefault(key, trace))(*tensors)

    return dispatch


def nest_of(make: Callable[[], Any]) -> dict[str, Any]:
    """Twenty tensors."""
    return {f"layer{i}": {"weights": [make(), make(), make()], "bias": (make(),)} for i in range(5)}


def compare_with_plain_python() -> None:
    def function(a: Any, b: Any = None, transpose: bool = False) -> None: ...

    def trace(*tensors: Any) -> None: ...

    ours, plain = canon.traced(lambda call: trace)(function), plain_dispatcher(function, trace)
    names = dict(ours=ours, plain=plain, x=np.ones((2, 2)), nest=nest_of(lambda: np.ones((2, 2))))
    compare("two arrays", "ours(x, x)", "plain Python", "plain(x, x)", **names)
    compare("20 nested arrays", "ours(nest)", "plain Python", "plain(nest)", **names)


def compare_with_tensorflow() -> None:
    os.environ.update(NO_GCE_CHECK="true", TF_CPP_MIN_LOG_LEVEL="3")
    import tensorflow as tf

    from canon.tensorflow import function

    def matmul(a: Any, b: Any) -> Any:
        return tf.matmul(a, b)

    def total(nest: Any) -> Any:
        return tf.add_n(tf.nest.flatten(nest))

    names = dict(x=tf.ones((2, 2)), nest=nest_of(lambda: tf.ones((2, 2))))
    cases: list[Any] = [("2x2 matmul", matmul, "x, x"), ("20 nested tensors", total, "nest")]
    for title, body, arguments in cases:
        names.update(ours=function(body), theirs=tf.function(body))
        compare(title, f"ours({arguments})", "tf.function", f"theirs({arguments})", **names)
    names.update(ours=canon.DeviceSpec, theirs=tf.DeviceSpec, name="/job:worker/replica:0/task:1/device:GPU:0")
    compare("a seen device string", "ours.from_string(name)", "tf.DeviceSpec", "theirs.from_string(name)", **names)


if __name__ == "__main__":
    compare_with_plain_python()
    if importlib.util.find_spec("tensorflow"):
        compare_with_tensorflow()
    else:
        print("TensorFlow is not installed, so it is left out")
