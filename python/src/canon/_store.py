"""Traces that outlast a process, through libcanon-store."""

import functools
import inspect
import os
import time
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from . import _canon
from ._classes import classes
from ._encoder import Encoder, Pin
from ._front import Front, Miss, holder_of_defaults, signature_of
from ._state import module_name

Trace = Callable[..., Any]

_MOST_WAIT_SECONDS = 60  # for another process's tracer
_POLL_SECONDS = 0.02


def _describe_constant(constant: object) -> object:
    if isinstance(constant, frozenset):  # its order differs between processes
        return sorted(map(repr, constant))
    return _describe_code(constant) if isinstance(constant, types.CodeType) else constant


def _describe_code(code: types.CodeType) -> object:
    """Not its file or its lines, which change nothing."""
    constants = list(map(_describe_constant, code.co_consts))
    tables = code.co_code, getattr(code, "co_exceptiontable", None), code.co_names, code.co_varnames
    return tables, (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags), constants


def _content_of(cell: types.CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:  # it is not assigned yet
        return []


def _describe(function: Any, holder: object, around: tuple[int, ...] = ()) -> object:
    """All that tells a callable from another of its name, such as two lambdas or two closures, but for its globals.

    The defaults of `holder` are in each call's signature.
    """
    if id(function) in around:
        return "itself", around.index(id(function))

    def describe(inner: object) -> object:
        return _describe(inner, holder, (*around, id(function)))

    if isinstance(function, _canon.Function):
        return "traced", describe(function.__wrapped__)
    if inspect.ismethod(function):
        return {"function": describe(function.__func__), "self": function.__self__}
    if isinstance(function, functools.partial):
        return {"function": describe(function.func), "args": function.args, "keywords": function.keywords}
    if not isinstance(function, types.FunctionType):
        call = type(function).__call__ if callable(function) and not isinstance(function, type) else None
        return {"function": describe(call), "self": function} if isinstance(call, types.FunctionType) else function
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {
        "name": (module_name(function.__module__ or ""), function.__qualname__),
        "code": _describe_code(function.__code__),
        "closure": {name: [describe(value) for value in _content_of(cell)] for name, cell in cells},
        "defaults": None if function is holder and not around else (function.__defaults__, function.__kwdefaults__),
    }


def _cause_of(pin: Pin) -> str:
    anchor, subject, _ = pin
    if anchor is None and subject is not None:
        return f"is of the class {subject.__name__}, which has no global name and counts by identity"
    return "counts by identity" if anchor is subject else "cannot be pickled, and so counts by an equal one's identity"


class Store:
    """One traced function's use of a store. Whatever goes wrong is warned of once, and the call goes on."""

    def __init__(
        self,
        function: Callable[..., Any],
        rules: dict[str, bool],
        *,
        store: "str | os.PathLike[str]",
        salt: str | bytes,
        dump: Callable[[Any], bytes],
        load: Callable[[bytes], Trace],
    ) -> None:
        self._handle = _canon.store_open(os.fsencode(store), salt.encode() if isinstance(salt, str) else salt)
        self._dump, self._load = dump, load
        self._faults = 0
        self._has_warned = False
        # A function without parameters, whose setting is all of its signature.
        no_parameters, holder = inspect.Signature(), holder_of_defaults(function, signature_of(function))
        self._identity = Front(no_parameters, holder_of_defaults(None, no_parameters)).make_function(
            "identity",
            Encoder(classes),
            max_traces=1,
            by_name=True,
            dict_order=rules["dict_order"],
            setting=lambda: (rules, _describe(function, holder)),
        )

    def obstacle(self, pins: Sequence[Pin]) -> str | None:
        """Why the trace of a call with these pins cannot be stored."""
        if pins:
            return f"argument {Encoder.place_of(pins[0][2])} {_cause_of(pins[0])}, so its trace stays in memory"
        name = self._name_function()
        return f"the function holds {name}, so its traces stay in memory" if isinstance(name, str) else None

    def _name_function(self) -> bytes | str:
        """The bytes that stand for the function in the store, or else the words for what prevents that."""
        try:
            name, _, _, pins = self._identity._inspect()
        except _canon.ArgumentError:
            return "a value that cannot be part of a signature"
        for anchor, subject, _ in pins:
            return f"an object of the class {(type(subject) if anchor is not None else subject).__name__} by identity"
        return name

    def _load_or_refuse(self, faults: list[str], data: bytes) -> Trace | None:
        try:
            trace = self._load(data)
            if not callable(trace):
                raise TypeError(f"it returned {trace!r}, which is not callable")
            return trace
        except Exception as error:
            faults.append(f"`load` failed: {error!r}")
            return None

    def _dump_or_skip(self, faults: list[str], trace: Trace) -> bytes | None:
        try:
            return bytes(memoryview(self._dump(trace)))
        except Exception as error:
            faults.append(f"`dump` failed: {error!r}")
            return None

    def _report(self, faults: list[str]) -> None:
        self._faults += len(faults)
        _, _, errors, last_error = _canon.store_stats(self._handle)
        if (faults or errors) and not self._has_warned:
            self._has_warned = True
            fault = faults[0] if faults else last_error.decode(errors="replace")
            warnings.warn(f"canon traces without its store where it must, since {fault}", RuntimeWarning, stacklevel=5)

    def load_or_trace(self, miss: Miss, run_tracer: Callable[[Miss], Trace]) -> Trace:
        function = None if miss.pins else self._name_function()
        if not isinstance(function, bytes):
            return run_tracer(miss)

        faults: list[str] = []
        load, deadline = functools.partial(self._load_or_refuse, faults), time.monotonic() + _MOST_WAIT_SECONDS
        begin = functools.partial(_canon.store_begin, self._handle, function, miss.signature, load)
        while not (found := begin(time.monotonic() > deadline)):
            time.sleep(_POLL_SECONDS)  # here, and not in the library, so that Ctrl-C ends the wait
        trace, lease = found
        data = None
        try:
            if trace is None:
                trace = run_tracer(miss)
                data = self._dump_or_skip(faults, trace) if lease else None
        finally:
            if lease:
                _canon.store_end(lease, data)
        self._report(faults)
        return trace

    def complete_stats(self, stats: dict[str, float]) -> dict[str, float]:
        loads, saves, errors, _ = _canon.store_stats(self._handle)
        traces = max(stats["traces"] - loads, 0)  # to the cache, a load is a build too
        return {**stats, "traces": traces, "loads": loads, "saves": saves, "store_errors": errors + self._faults}
