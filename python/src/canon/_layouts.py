"""Where a class keeps the state of its instances: in items and attributes, or where only pickle can read it."""

import collections
import copyreg
import struct
import types
from typing import Any

from ._descriptions import slots_of

_CONTAINERS = (collections.OrderedDict, collections.defaultdict, dict, list, tuple, types.SimpleNamespace, object)
_WORD = struct.calcsize("P")
_MANAGED_DICT = 1 << 4  # in __flags__: the __dict__ lies outside __basicsize__
_HEAP_TYPE = 1 << 9


def container_of(cls: type) -> Any:
    """The built-in class that holds an instance's items and makes an empty one."""
    return next(base for base in _CONTAINERS if issubclass(cls, base))


def is_native(cls: type) -> bool:
    """Whether the class itself is written in C."""
    return not cls.__flags__ & _HEAP_TYPE or isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)


def has_hidden_state(cls: type) -> bool:
    """Whether an instance has more to it than its items and attributes, as one of a class written in C has."""
    base = container_of(cls)
    added = [parent for parent in cls.__mro__ if parent not in base.__mro__]
    words = len(slots_of(added))
    words += bool(cls.__dictoffset__) and not base.__dictoffset__ and not cls.__flags__ & _MANAGED_DICT
    words += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    is_larger = cls.__basicsize__ > base.__basicsize__ + words * _WORD or cls.__itemsize__ != base.__itemsize__
    return is_larger or any(is_native(parent) and parent.__module__ != "typing" for parent in added)


def method_of(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def inherits(cls: type, base: type, *names: str) -> bool:
    """Whether it has these methods just as `base` does."""
    return all(method_of(cls, name) is method_of(base, name) for name in names)


def pickler_of(cls: type) -> type:
    """The class that says how an instance is pickled. It knows nothing of what a subclass adds."""
    if cls in copyreg.dispatch_table:
        return cls
    return next(base for base in cls.__mro__ if "__reduce_ex__" in vars(base) or "__reduce__" in vars(base))


def reduction_of(value: Any) -> object:
    """What pickle would save, which is a str for a global; or None if it cannot."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except (MemoryError, RecursionError):
        raise
    except Exception:  # classes refuse with errors of every kind
        return None
    if isinstance(reduced, str):
        return reduced
    maker, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    return getattr(maker, "__qualname__", maker), arguments, state, list(items or ()), list(pairs or ())
