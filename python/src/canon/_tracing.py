"""The decorator, and what its tracer is given."""

import copy
import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _classes
from ._canon import Function
from ._tables import Path, Tables

_Result = TypeVar("_Result")
_UNLIMITED = 2**64 - 1


def _replaced(value: Any, changes: list[tuple[Path, Any]]) -> Any:
    """A copy of `value` with another value at the end of each path. It shares what does not change."""
    if not changes[0][0]:
        return changes[0][1]
    by_key: dict[Any, list[tuple[Path, Any]]] = {}
    for path, new in changes:
        by_key.setdefault(path[0][1], []).append((path[1:], new))

    description = _classes.describe_class(type(value))
    if description.kind == _classes.COMPOSITE:
        if not description.unflatten:
            raise TypeError(f"{description.name} was registered without `unflatten`")
        return description.unflatten(_replaced(description.detail(value), by_key[None]))
    result = list(value) if isinstance(value, tuple) else copy.copy(value)
    for key, inner in by_key.items():
        if description.kind == _classes.FIELDS:
            object.__setattr__(result, key, _replaced(getattr(value, key), inner))
        else:
            result[key] = _replaced(value[key], inner)
    return tuple.__new__(type(value), result) if isinstance(value, tuple) else result


@dataclass(frozen=True)
class Call:
    """A call whose signature has no trace yet."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    tensors: tuple[Any, ...]
    """In the order in which the trace gets them, on this call and on every later one."""
    _paths: Sequence[Path] = field(repr=False)
    _signature: inspect.Signature = field(repr=False)

    def substitute(self, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The args and kwargs, defaults included, with these in the places of `self.tensors`."""
        if len(tensors) != len(self._paths):
            raise ValueError(f"the call has {len(self._paths)} tensors, not {len(tensors)}")
        bound = self._signature.bind(*self.args, **self.kwargs)
        bound.apply_defaults()
        if self._paths:
            bound.arguments = _replaced(bound.arguments, list(zip(self._paths, tensors)))
        return bound.args, bound.kwargs


def traced(
    tracer: Callable[[Call], Callable[..., Any]], *, max_traces: int | None = 1024, ranks_only: bool = False
) -> Callable[[Callable[..., _Result]], Function[_Result]]:
    """A decorator. `tracer` runs once for each signature, and returns a trace that takes the call's tensors.

    At most `max_traces` are kept; None keeps all. With `ranks_only`, shapes of one rank share a trace.
    """
    if not callable(tracer):
        raise TypeError(f"the tracer is not callable: {tracer!r}")
    if max_traces is not None and not 0 < max_traces < 2**63:
        raise ValueError(f"max_traces is a positive number or None, not {max_traces}")

    def decorate(function: Callable[..., _Result]) -> Function[_Result]:
        signature = inspect.signature(function)

        def make_trace(values: tuple[Any, ...], keywords: Any, tensors: list[Any], paths: list[Path]) -> Any:
            count = len(values) - len(keywords or ())
            kwargs = dict(zip(keywords or (), values[count:]))
            trace = tracer(Call(function, values[:count], kwargs, tuple(tensors), paths, signature))
            if not callable(trace):
                raise TypeError(f"the tracer returned {trace!r}, which is not callable")
            return trace

        parameters = tuple(
            (name, int(given.kind)) + (() if given.default is given.empty else (given.default,))
            for name, given in signature.parameters.items()
        )
        tables = Tables(list(signature.parameters))
        name = getattr(function, "__qualname__", type(function).__qualname__)
        result: Function[_Result] = Function(
            name, parameters, make_trace, tables, tables.traces, max_traces or _UNLIMITED, ranks_only
        )
        tables.function = weakref.ref(result)
        functools.update_wrapper(result, function)
        return result

    return decorate
