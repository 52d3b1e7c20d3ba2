"""Traces that another process made."""

import dataclasses
import functools
import os
import pickle
import shutil
import subprocess
import threading

import numpy as np
import pytest
from support import output_of, vector

import canon

PROGRAM = """
    import collections, dataclasses, decimal, enum, functools, pickle, sys
    import numpy as np
    import canon
    from support import Equal

    Mode = enum.Enum("Mode", "A B C D")
    Point = collections.namedtuple("Point", "x y")

    @dataclasses.dataclass
    class Batch:
        x: object

    class Tensor:
        shape = (2,)
        def __init__(self, dtype):
            self.dtype = dtype

    canon.register_type(Tensor)

    def run(text, places, *tensors):
        return text, [tensors[place].tolist() for place in places]

    def tracer(call):
        (value,), _ = call.substitute(range(len(call.tensors)))
        places = [value[mode] for mode in Mode] if type(value) is dict else []
        content = value if isinstance(value, (Mode, Equal)) else None
        text = repr([type(value), [tensor.dtype for tensor in call.tensors], content])
        return functools.partial(run, text, places)

    @canon.traced(tracer, store={store!r}, salt={salt!r}, dump=pickle.dumps, load=pickle.loads)
    def f(value): ...

    values = [
        np.empty(2, "U1"), np.empty(2, "U2"), np.empty(2, "f4,i1"), np.empty(2, "i1,f4"), np.ma.ones(2), np.ones(2),
        Tensor("half"), Tensor("full"), Tensor(Mode.A), Tensor(Mode.B), Batch(np.ones(1)), Point(np.ones(1), 2),
        Mode.A, Mode.B, np.float32, Point, Equal("a"), Equal("b"), frozenset([1, 2]), decimal.Decimal(1),
        {{mode: np.array([mode.value]) for mode in Mode}},
    ]
    results = [f(value) for value in values[::{step}]][::{step}]
    print(f.stats()["traces"], f.stats()["loads"], results)
"""


def test_another_process_loads_each_trace_whatever_it_met_first(tmp_path):
    def run(salt, step, seed):
        program = PROGRAM.format(store=str(tmp_path / "traces"), salt=salt, step=step)
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        return output_of(program, "-B", "-W", "error", env=environment, cwd=os.path.dirname(__file__)).split(" ", 2)

    *counts, results = run("one", 1, "1")
    assert counts == ["21", "0"] and "[[1], [2], [3], [4]]" in results
    assert run("one", -1, "2") == ["0", "21", results]
    assert run("two", -1, "2") == ["21", "0", results]


def test_a_class_that_has_been_edited_does_not_meet_its_old_traces(tmp_path):
    program = """
        import collections, dataclasses, enum, functools, pickle, canon
        Point = collections.namedtuple("Point", {fields})
        Record = dataclasses.make_dataclass("Record", {fields})
        Record.__module__ = "__main__"
        Axis = enum.Enum("Axis", {fields})
        Shape = enum.Enum("Shape", {{"x": (Axis.x.value, None)}})

        def tracer(call):
            return functools.partial(int, call.function(*call.args))

        @canon.traced(tracer, store={store!r}, salt="1", dump=pickle.dumps, load=pickle.loads)
        def f(value):
            if type(value) is Shape:
                return value.value[0]
            return value.value if type(value) is Axis else value.x

        print(f(Point(1, 2)), f(Record(1, 2)), f(Axis.x), f(Shape.x), f.stats()["saves"])
    """
    outputs = [output_of(program.format(fields=list(fields), store=str(tmp_path))) for fields in ("xy", "yx", "xy")]
    assert outputs == ["1 1 1 1 4", "2 2 2 2 4", "1 1 1 1 0"]


def constant(value, *tensors):
    return value


def fold(call):
    return functools.partial(constant, call.function(*call.args, **call.kwargs))


@pytest.fixture
def stored(tmp_path):
    defaults = {"store": tmp_path / "traces", "salt": "1", "dump": pickle.dumps, "load": pickle.loads}
    return lambda function, tracer=fold, **options: canon.traced(tracer, **{**defaults, **options})(function)


def counts_of(f):
    return [f.stats()[name] for name in ("traces", "loads", "saves", "store_errors")]


def length(x):
    return len(x)


def test_a_folder_is_named_as_in_c(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    functions = [stored(length, store="~/traces"), stored(length, store="relative")]
    with pytest.raises(ValueError, match="URL"):
        stored(length, store="localhost:6379")
    monkeypatch.chdir(tmp_path.parent)
    assert [f("abc") for f in functions] == [3, 3]
    assert sorted(os.listdir(tmp_path)) == ["home", "relative"] and os.listdir(tmp_path / "home") == ["traces"]


def test_functions_of_one_name_and_other_options_do_not_share(stored):
    def scaler(factor):
        return lambda x: factor * x

    functions = [lambda x: x + 1, lambda x: x + 2, scaler(5), scaler(6), functools.partial(lambda k, x: k, 7)]
    for expected in [1, 0, 1, 0], [0, 1, 0, 0]:
        for function in functions:
            f = stored(function)
            assert f(1) == function(1) and counts_of(f) == expected
    assert stored(length, setting=lambda: 1)("a") == 1
    for options in {"setting": lambda: 2}, {"setting": lambda: 1, "ranks_only": True}:
        f = stored(length, **options)
        assert f("a") == 1 and counts_of(f) == [1, 0, 1, 0]


@dataclasses.dataclass
class Step:
    def __call__(self, x):
        return x + 1


def test_a_wrappers_defaults_a_closures_order_and_a_callable_objects_code_count(stored, monkeypatch):
    def wrapper(factor):
        return functools.wraps(length)(lambda x, factor=factor: factor * length(x))

    def lister(table):
        return lambda x: list(table)

    assert [stored(wrapper(factor))("a") for factor in (2, 3)] == [2, 3]
    assert [stored(lister(dict.fromkeys(keys)))(0)[0] for keys in ("ab", "ba")] == ["a", "b"]
    assert stored(Step())(1) == 2
    again = stored(Step())
    assert again(1) == 2 and counts_of(again) == [0, 1, 0, 0]
    monkeypatch.setattr(Step.__call__, "__code__", (lambda self, x: x + 2).__code__)
    assert stored(Step())(1) == 3


def test_a_closure_that_has_no_name_stays_in_memory(stored):
    nest = [threading.Lock()]
    f = stored(lambda x: len(nest))
    assert f(0) == 1 and counts_of(f) == [1, 0, 0, 0] and "function's nest[0] counts by identity" in f.explain(0)


class Symbol:
    __hash__ = object.__hash__

    def __eq__(self, other):
        return self is other


def test_objects_whose_equality_is_their_identity_do_not_share(stored):
    f, symbols = stored(lambda x: id(x)), [Symbol(), Symbol()]
    assert list(map(f, symbols)) == list(map(id, symbols)) and "counts by identity" in f.explain(symbols[0])


def test_what_counts_by_identity_stays_in_memory_and_explain_says_so(stored):
    class Layer:
        def plain(self, x):
            return 1

        call = stored(plain)

    layer = Layer()
    f = stored(length)
    for g, argument, words in [
        (f, [0, object()], "argument x[1] counts by identity, so its trace stays in memory"),
        (layer.call, 0, "argument self counts by identity"),
        (stored(layer.plain), 0, "argument self.__self__ counts by identity"),
    ]:
        assert words in g.explain(argument)
        assert g(argument) == g(argument) and words in g.explain(argument)
        assert g.stats()["hits"] == g.stats()["traces"] and g.stats()["saves"] == 0
    assert f(vector(1)) == 1 and f.explain(vector(2)) is None


def test_clear_does_not_load_what_it_cleared(stored):
    table = {"rate": 1}
    first, f = (stored(length, lambda call: functools.partial(constant, table["rate"]), max_traces=1) for _ in range(2))
    assert (first("a"), f("a")) == (1, 1) and counts_of(f) == [0, 1, 0, 0]
    table["rate"] = 2
    f.clear()
    assert f("a") == 2 and counts_of(f) == [1, 1, 1, 0] and stored(length)("a") == 2
    for word in 20 * ["b", "a"]:
        f(word)
    assert f.stats()["traces"] == 2 and f.stats()["loads"] > 1


def test_functions_share_their_stores_descriptors(stored):
    before = len(os.listdir("/proc/self/fd"))
    for salt_of in str, lambda gain: "one":
        kernels = [stored(functools.partial(constant, gain), salt=salt_of(gain)) for gain in range(100)]
        assert [kernel() for kernel in kernels] == list(range(100))
        assert all(counts_of(kernel) == [1, 0, 1, 0] for kernel in kernels)
        assert len(os.listdir("/proc/self/fd")) < before + 50


def test_a_damaged_or_refused_entry_is_traced_again_and_replaced(stored, tmp_path):
    stored(length)(np.ones(3))
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file() and b"constant" in path.read_bytes())
    entry.write_bytes(entry.read_bytes().replace(b"constant", b"constanT"))
    f = stored(length)
    assert f(np.ones(3)) == 3 and counts_of(f)[:3] == [1, 0, 1]
    for load in (lambda data: 1 / 0), (lambda data: "not a trace"):
        f = stored(length, load=load)
        with pytest.warns(RuntimeWarning, match="`load` failed"):
            assert f(np.ones(3)) == 3 and counts_of(f)[:3] == [1, 0, 1]
    f = stored(length)
    assert f(np.ones(3)) == 3 and counts_of(f) == [0, 1, 0, 0]


def test_a_store_or_a_dump_that_fails_is_warned_of_once(stored, tmp_path):
    (tmp_path / "file").touch()
    for options in {"store": tmp_path / "file" / "traces"}, {"dump": lambda trace: 1 / 0}, {"dump": repr}:
        f = stored(length, **options)
        with pytest.warns(RuntimeWarning) as caught:
            assert [f("a"), f("ab"), f("a")] == [1, 2, 1]
        assert len(caught) == 1 and counts_of(f)[:3] == [2, 0, 0] and f.stats()["store_errors"]
        assert caught[0].filename == __file__


def test_a_tracer_that_raises_and_ctrl_c_in_load_give_the_lease_back(stored):
    def interrupt(data):
        raise KeyboardInterrupt

    with pytest.raises(ZeroDivisionError):
        stored(length, lambda call: 1 / 0)("a")
    assert stored(length)("a") == 1
    with pytest.raises(KeyboardInterrupt):
        stored(length, load=interrupt)("a")
    f = stored(length)
    assert f("a") == 1 and counts_of(f) == [0, 1, 0, 0]


def test_a_call_waits_for_anothers_tracer(stored, monkeypatch):
    entered, proceed = threading.Event(), threading.Event()

    def held(call):
        entered.set()
        proceed.wait()
        return fold(call)

    other = threading.Thread(target=stored(length, held), args=["a"])
    other.start()
    entered.wait()
    begin = canon._canon.store_begin

    def begin_and_release(*arguments):
        found = begin(*arguments)
        proceed.set()
        return found

    monkeypatch.setattr("canon._canon.store_begin", begin_and_release)
    f = stored(length)
    result = f("a")
    other.join()
    assert result == 1 and counts_of(f)[:2] == [0, 1]


def test_a_server_is_tried_and_its_password_is_in_no_warning(stored, tmp_path):
    f = stored(length, store=f"unix://:secret@{tmp_path}/socket")
    with pytest.warns(RuntimeWarning, match="socket: cannot connect") as caught:
        assert f("a") == 1
    assert "secret" not in str(caught[0].message)


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_traces_are_shared_through_a_server(stored, tmp_path):
    socket = tmp_path / "socket"
    command = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("ready to accept" in line.lower() for line in server.stdout)
            first, second = (stored(length, store=f"unix://{socket}") for _ in range(2))
            assert first("a") == second("a") == 1
            assert counts_of(first)[:2] == [1, 0] and counts_of(second)[:2] == [0, 1]
        finally:
            server.kill()


def test_incomplete_options_are_refused(stored):
    for name in "store", "salt", "dump", "load":
        with pytest.raises(TypeError, match=f"`{name}`"):
            stored(length, **{name: None})
    with pytest.raises(ValueError):
        stored(length, store="ftp://localhost/traces")
