"""Many threads at once. These matter most on a Python without a GIL."""

import concurrent.futures
import dataclasses
import gc
import os
import sys
import sysconfig
import threading

import numpy as np
import pytest
from support import Colliding, Equal, output_of, record, stub

import canon

THREADS = 4


def on_threads(work):
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_importing_it_leaves_the_gil_off():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    assert output_of("import sys, canon; print(sys._is_gil_enabled())", env=environment) == "False"


def test_each_call_gets_its_own_trace_while_traces_classes_and_objects_come_and_go():
    f = canon.traced(record, max_traces=16)(lambda holder, x, nest: (holder.value, x, nest["k"][0]))
    shared = dataclasses.make_dataclass("Shared", ["value"])

    def work(thread):
        for i in range(1500):
            number, x = i % 23, np.empty(i % 3, f"U{i % 300 + 1}" if i % 2 else "f4")
            cls = type("Fresh", (), {"value": number}) if i % 50 == 0 else None
            holder = cls() if cls else (Equal, shared, Colliding, shared)[i % 4](number)
            found = f(holder, x, {"k": [i % 5], "a": None})
            assert found[0] == number and found[1] is x and found[2] == i % 5
            if i % 400 == 100 * thread:
                f.explain(holder, x, {})
                f.clear()
                gc.collect()

    on_threads(work)


@pytest.mark.parametrize("cls", [Equal, Colliding])
def test_equal_objects_on_many_threads_are_traced_once(cls):
    f = canon.traced(stub)(lambda value: None)
    on_threads(lambda thread: [f(cls(number)) for number in range(100)])
    assert f.stats()["traces"] == 100 and f.stats()["entries"] == 100


def test_a_container_that_another_thread_changes_does_no_harm():
    f, nest = canon.traced(stub, max_traces=8)(lambda nest: None), {"items": []}

    def work(thread):
        for i in range(2000):
            if thread % 2:
                nest["items"][:] = [np.ones(1) for _ in range(i % 7)]
                nest[i % 5] = [str(i % 3)]
                nest.pop((i + 2) % 5, None)
                continue
            assert all(tensor.shape == (1,) for tensor in f(nest))

    on_threads(work)
