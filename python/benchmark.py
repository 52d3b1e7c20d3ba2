"""Times canon's call path beside what a user would otherwise pick. A peer that is not installed is left out."""

import argparse
import dataclasses
import functools
import importlib.util
import itertools
import os
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import canon


@dataclasses.dataclass
class Race:
    rounds: int
    round_seconds: float = 0.01

    def report(self, title: str, other_name: str, rounds: list[list[float]]) -> None:
        """The ratio is the median of each round's, since the two halves of a round share the machine's mood."""
        ours, other = (1e6 * statistics.median(times) for times in zip(*rounds))
        ratio = statistics.median(slow / fast for fast, slow in rounds)
        print(f"{title:34} canon {ours:8.3f} us   {other_name:14} {other:8.3f} us   {ratio:5.2f} times", flush=True)

    def compare(self, title: str, other_name: str, call: str, ours: object, theirs: object, /, **names: Any) -> None:
        """Alternates short rounds of `call`, a statement in which `f` is each of the two in turn."""
        timers = [timeit.Timer(call, globals={**names, "f": f}) for f in (ours, theirs)]
        for timer in timers:
            timer.timeit(10)
        counts = [max(1, int(self.round_seconds / (timer.timeit(20) / 20))) for timer in timers]
        rounds = [[timer.timeit(count) / count for timer, count in zip(timers, counts)] for _ in range(self.rounds)]
        self.report(title, other_name, rounds)


def nest_of(make: Callable[[], Any]) -> dict[str, Any]:
    """Twenty tensors."""
    return {f"layer{i}": {"weights": [make(), make(), make()], "bias": (make(),)} for i in range(5)}


def empty(a: Any, b: Any) -> None: ...


def nothing() -> None: ...


def take_any(*tensors: Any) -> None: ...


def trace_emptily(call: canon.Call) -> Any:
    return empty if call.tensors else nothing


def against_lru_cache(race: Race) -> None:
    ours, theirs = canon.traced(trace_emptily)(empty), functools.lru_cache(typed=True)(empty)
    race.compare("two scalars", "lru_cache", "f(3, 0.5)", ours, theirs)


def against_numba(race: Race) -> None:
    import numba

    ours, theirs = canon.traced(trace_emptily)(empty), numba.njit(empty)
    race.compare("two arrays, an empty trace", "Numba", "f(x, y)", ours, theirs, x=np.ones((2, 2)), y=np.ones((2, 2)))


def against_jax(race: Race) -> None:
    import jax

    def compile_with_jax(call: canon.Call) -> Any:
        return jax.jit(call.function).lower(*call.tensors).compile()

    def matmul(a: Any, b: Any) -> Any:
        return a @ b

    x = jax.numpy.ones((2, 2))
    ours, theirs = canon.traced(compile_with_jax)(matmul), jax.jit(matmul)
    race.compare("a compiled executable", "jax.jit", "f(x, y)", ours, theirs, x=x, y=x + 1)


def against_a_dict_for_torch(race: Race) -> None:
    import torch

    traces: dict[object, Callable[..., None]] = {}

    def by_dict(tensors: list[Any]) -> None:
        """What one would write by hand."""
        key = tuple([(type(x), x.dtype, x.shape, x.stride(), x.layout, x.device, x.requires_grad) for x in tensors])
        return traces.setdefault(key, take_any)(*tensors)

    ours = canon.traced(lambda call: take_any)(lambda tensors: None)
    for count in 2, 50:
        tensors = [torch.ones(2, 2) for _ in range(count)]
        race.compare(f"{count} PyTorch tensors", "a dict", "f(tensors)", ours, by_dict, tensors=tensors)


def on_two_threads(race: Race) -> None:
    f, calls = canon.traced(trace_emptily)(empty), 200_000

    def work() -> None:
        x = np.ones((2, 2))
        for _ in itertools.repeat(None, calls):
            f(x, x)

    def seconds_a_call(thread_count: int) -> float:
        threads = [threading.Thread(target=work) for _ in range(thread_count)]
        start = time.perf_counter()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return (time.perf_counter() - start) / (calls * thread_count)

    race.report("two threads", "one thread", [[seconds_a_call(2), seconds_a_call(1)] for _ in range(race.rounds)])


@dataclasses.dataclass(frozen=True)
class Options:
    scale: float


class Settings(dict[str, float]):
    """A subclass, which the adapter leaves to tf.function."""


def against_tensorflow(race: Race) -> None:
    os.environ.update(NO_GCE_CHECK="true", TF_CPP_MIN_LOG_LEVEL="3")
    import tensorflow as tf

    from canon.tensorflow import function

    def compare(title: str, body: Callable[..., Any], *args: Any, **options: Any) -> None:
        ours, theirs = function(body, **options), tf.function(body, **options)
        race.compare(title, "tf.function", "f(*args)", ours, theirs, args=args)

    x = tf.ones((2, 2))
    compare("2x2 matmul", lambda a, b: tf.matmul(a, b), x, x)
    compare("20 nested tensors", lambda nest: tf.add_n(tf.nest.flatten(nest)), nest_of(lambda: tf.ones((2, 2))))
    compare("two variables", lambda a, b: a - b, tf.Variable(x), tf.Variable(x))
    compare("a dataclass", lambda options, x: x * options.scale, Options(2.0), x)
    compare("a sparse tensor", lambda x: x.values + 1, tf.sparse.from_dense(x))
    compare("a ragged tensor", lambda x: x.flat_values + 1, tf.ragged.constant([[1.0], [2.0, 3.0]]))
    compare("an input signature", lambda x: x + 1, [1.0, 2.0], input_signature=[tf.TensorSpec([None])])
    compare("a NumPy array", lambda x: x + 1, np.ones((2, 2)))
    compare("left over: a subclass of dict", lambda settings, x: x * settings["scale"], Settings(scale=2.0), x)
    compare("left over: an array of strings", lambda x: tf.strings.length(x), np.array(["a", "bc"]))

    def train(model: Any, optimizer: Any, x: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(x) ** 2)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        return loss

    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(4), tf.keras.layers.Dense(1)])
    compare("a Keras model and its optimizer", train, model, tf.keras.optimizers.SGD(), x)

    gathers = [decorate(lambda x, index: tf.gather(x, index)) for decorate in (function, tf.function)]
    for gather in gathers:
        try:
            gather(x, tf.constant(9))
        except tf.errors.InvalidArgumentError:
            pass
    race.compare("after a first call that raised", "tf.function", "f(x, index)", *gathers, x=x, index=tf.constant(1))

    relaxed = [decorate(lambda x: x + 1, reduce_retracing=True) for decorate in (function, tf.function)]
    sizes = itertools.cycle([tf.ones(size) for size in range(1, 5000)])
    race.compare("a new shape in each call", "tf.function", "f(next(sizes))", *relaxed, sizes=sizes)

    name = "/job:worker/replica:0/task:1/device:GPU:0"
    classes = canon.DeviceSpec, tf.DeviceSpec
    race.compare("a seen device string", "tf.DeviceSpec", "f.from_string(name)", *classes, name=name)


GROUPS = {
    "functools": against_lru_cache,
    "numba": against_numba,
    "jax": against_jax,
    "torch": against_a_dict_for_torch,
    "tensorflow": against_tensorflow,
    "threading": on_two_threads,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of: {', '.join(GROUPS)}; default: all")
    parser.add_argument("--rounds", type=int, default=41, help="how many times each side is timed; default: 41")
    given = parser.parse_args()
    if given.rounds < 1 or not set(given.groups) <= set(GROUPS):
        parser.error(f"it takes a positive number of rounds, and groups among: {', '.join(GROUPS)}")
    for name in given.groups or GROUPS:
        if name == "threading" and getattr(sys, "_is_gil_enabled", lambda: True)():
            print("this Python has a GIL, so threads are left out")
        elif importlib.util.find_spec(name):
            GROUPS[name](Race(given.rounds))
        else:
            print(f"{name} is not installed, so it is left out")


if __name__ == "__main__":
    main()
