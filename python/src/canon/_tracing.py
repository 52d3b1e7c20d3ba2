"""The decorator, and what its tracer is given."""

import copy
import functools
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._canon import Function
from ._classes import classes
from ._encoder import Encoder, Pin
from ._front import Front, Miss, holder_of_defaults, signature_of
from ._snapshot import Node, Snapshot
from ._state import find_global
from ._store import Store

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Call:
    """A call whose signature has no trace yet."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: tuple[Any, ...]
    """In the order in which the trace gets them, on this call and on every later one."""
    _snapshot: Snapshot = field(repr=False)
    _signature: inspect.Signature = field(repr=False)

    def substitute(self, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The args and kwargs, defaults included, with these in the places of `self.tensors`.

        Containers are as they were when the call was made, whatever has happened to them since.
        """
        if len(tensors) != len(self.tensors):
            raise ValueError(f"the call has {len(self.tensors)} tensors, not {len(tensors)}")
        arguments: Any = self._snapshot.with_tensors(tensors)
        bound = inspect.BoundArguments(self._signature, arguments)
        return bound.args, bound.kwargs


Tracer = Callable[[Call], Callable[..., Any]]


class _Traced(Front):
    def __init__(
        self, function: Callable[..., Any], tracer: Tracer, options: dict[str, Any], store: Store | None
    ) -> None:
        signature = signature_of(function)
        super().__init__(signature, holder_of_defaults(function, signature))
        self.function, self.tracer, self.options, self.store = function, tracer, options, store

    def _arguments_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The call is known to fit. Its defaults are today's, and not those of the signature."""
        parameters = self.signature.parameters.values()
        positional = [given.name for given in parameters if given.kind <= given.POSITIONAL_OR_KEYWORD]
        found = dict(zip(reversed(positional), reversed(self.defaults.__defaults__ or ())))
        found.update(self.defaults.__kwdefaults__ or {})
        found.update(zip(positional, args))
        extras = dict(kwargs)
        for given in parameters:
            if given.kind == given.VAR_POSITIONAL:
                found[given.name] = args[len(positional) :]
            elif given.kind == given.VAR_KEYWORD:
                found[given.name] = extras
            elif given.kind != given.POSITIONAL_ONLY and given.name in extras:
                found[given.name] = extras.pop(given.name)
        return {given.name: found[given.name] for given in parameters}

    def _run_tracer(self, miss: Miss) -> Callable[..., Any]:
        count = len(miss.values) - len(miss.keywords or ())
        args, kwargs = miss.values[:count], dict(zip(miss.keywords or (), miss.values[count:]))
        walked = (Node(args[0]), *args[1:]) if miss.has_instance else args
        snapshot = Snapshot(self._arguments_of(walked, kwargs), miss.paths, self.options["dict_order"])
        trace = self.tracer(Call(self.function, args, kwargs, miss.tensors, snapshot, self.signature))
        if not callable(trace):
            raise TypeError(f"the tracer returned {trace!r}, which is not callable")
        return trace

    def make_trace(self, miss: Miss) -> Callable[..., Any]:
        return self.store.load_or_trace(miss, self._run_tracer) if self.store else self._run_tracer(miss)

    def complete_stats(self, stats: dict[str, float]) -> dict[str, float]:
        return self.store.complete_stats(stats) if self.store else stats

    def explain(self, reason: bytes | None, pins: Sequence[Pin]) -> str | None:
        parts = super().explain(reason, pins), self.store.obstacle(pins) if self.store else None
        return "; ".join(filter(None, parts)) or None

    def reduce(self, wrapper: Function[Any]) -> object:
        """By name, as a plain function is pickled, if the name leads to the wrapper. Otherwise it is made again."""
        name = getattr(wrapper, "__qualname__", "")
        if find_global(getattr(wrapper, "__module__", ""), name) is wrapper:
            return name
        return _wrap, (self.function, self.tracer, self.options), _own_attributes(wrapper)

    def copy_deeply(self, wrapper: Function[Any], memo: dict[int, Any]) -> Function[Any]:
        """A plain function is its own copy, but a method's copy belongs to a copy of its instance."""
        function = copy.deepcopy(self.function, memo)
        if function is self.function:
            return wrapper
        if id(wrapper) not in memo:  # the instance may hold the wrapper, and have had it copied just now
            memo[id(wrapper)] = _wrap(function, self.tracer, self.options)
            vars(memo[id(wrapper)]).update(copy.deepcopy(_own_attributes(wrapper), memo))
        result: Function[Any] = memo[id(wrapper)]
        return result


def _own_attributes(wrapper: Function[Any]) -> dict[str, Any]:
    borrowed = {"__wrapped__", *functools.WRAPPER_ASSIGNMENTS, *getattr(wrapper.__wrapped__, "__dict__", ())}
    return {name: value for name, value in vars(wrapper).items() if name not in borrowed}


def _wrap(function: Callable[..., _Result], tracer: Tracer, options: dict[str, Any]) -> Function[_Result]:
    rules = {name: bool(options[name]) for name in ("ranks_only", "layout", "dict_order")}
    store = Store(function, rules, **options["storing"]) if options["storing"] else None
    title = getattr(function, "__qualname__", type(function).__qualname__)
    wrapper = _Traced(function, tracer, options, store).make_function(
        title,
        Encoder(classes, options["keep_equal"]),
        max_traces=options["max_traces"],
        setting=options["setting"],
        by_name=store is not None,
        **rules,
    )
    functools.update_wrapper(wrapper, function)
    return wrapper


def _check_storing(store: object, salt: object, dump: object, load: object) -> None:
    if not isinstance(store, (str, bytes, os.PathLike)) or not os.fspath(store):
        raise TypeError(f"`store` is the path of a folder, not {store!r}")
    if not isinstance(salt, (str, bytes)) or not salt:
        raise TypeError(f"a store needs a `salt`, some text that changes whenever the tracer does, and not {salt!r}")
    if not callable(dump) or not callable(load):
        raise TypeError("a store needs `dump`, from a trace to bytes, and `load`, from those bytes to a trace")


def traced(
    tracer: Tracer,
    *,
    max_traces: int | None = 1024,
    ranks_only: bool = False,
    layout: bool = False,
    dict_order: bool = False,
    setting: Callable[[], object] | None = None,
    keep_equal: bool = False,
    store: "str | os.PathLike[str] | None" = None,
    salt: str | bytes | None = None,
    dump: Callable[[Any], bytes] | None = None,
    load: Callable[[bytes], Callable[..., Any]] | None = None,
) -> Callable[[Callable[..., _Result]], Function[_Result]]:
    """A decorator. `tracer` runs once for each signature, and returns a trace that takes the call's tensors.

    At most `max_traces` are kept; None keeps all. With `ranks_only`, shapes of one rank share a trace.
    With `layout`, a NumPy array's order, strides, alignment and writeability count, and with `dict_order`, the
    order of a dict. `setting` is called at each call, and what it returns counts as one more argument.
    With `keep_equal`, a trace keeps alive the arguments that count by equality, and so outlasts them.

    `store` is a folder in which processes share traces. It needs `dump` and `load`, which turn a trace into bytes
    and back, and a `salt`: text that changes whenever the same call would be traced differently.
    """
    if not callable(tracer):
        raise TypeError(f"the tracer is not callable: {tracer!r}")
    if max_traces is not None and not 0 < max_traces < 2**63:
        raise ValueError(f"max_traces is a positive number or None, not {max_traces}")
    if setting is not None and not callable(setting):
        raise TypeError(f"`setting` is a function that returns the current value, not {setting!r}")
    storing = {"store": store, "salt": salt, "dump": dump, "load": load}
    is_stored = any(given is not None for given in storing.values())
    if is_stored:
        _check_storing(**storing)
    options = {
        "max_traces": max_traces,
        "ranks_only": ranks_only,
        "layout": layout,
        "dict_order": dict_order,
        "setting": setting,
        "keep_equal": keep_equal,
        "storing": storing if is_stored else None,
    }
    return lambda function: _wrap(function, tracer, options)
