"""Plain values that stand for an object in a signature: its state, or a name that another process would give it."""

import contextlib
import copyreg
import enum
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any

_HEAP_TYPE = 1 << 9  # in __flags__
_named: dict[str, "weakref.ref[type]"] = {}  # one entry for each name that a module defines


def module_name(name: str) -> str:
    return "__main__" if name == "__mp_main__" else name  # as multiprocessing calls it in a child


def find_global(module: str, qualified_name: str) -> object:
    found = sys.modules.get(module)
    for part in qualified_name.split("."):
        found = getattr(found, part, None)
    return found


def global_name(cls: type) -> str | None:
    """None for a class that its module does not have by name, or that has taken the name of an earlier one."""
    if cls.__flags__ & _HEAP_TYPE and find_global(cls.__module__, cls.__qualname__) is not cls:
        return None
    name = f"{module_name(cls.__module__)}:{cls.__qualname__}"
    return name if _named.setdefault(name, weakref.ref(cls))() is cls else None


def _is_simple(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_simple, value))
    return type(value) in (type(None), bool, int, float, complex, str, bytes)


def _name_member(member: enum.Enum) -> tuple[object, ...]:
    """With a simple value too, which may differ in another run. A set of flags may have no name."""
    return member._name_, member._value_ if _is_simple(member._value_) else None


def _name_module(module: types.ModuleType) -> str | None:
    name = getattr(module, "__name__", "")
    return module_name(name) if sys.modules.get(name) is module else None


def naming_of(cls: type) -> Callable[[Any], object] | None:
    """What names an instance, for the classes whose instances are one of a kind."""
    if issubclass(cls, enum.Enum):
        return _name_member
    if issubclass(cls, type):
        return global_name
    if issubclass(cls, types.ModuleType):
        return _name_module
    return repr if issubclass(cls, types.EllipsisType) else None


def _method_of(cls: type, name: str) -> object:
    return next(vars(base)[name] for base in cls.__mro__ if name in vars(base))


def inherits(cls: type, base: type, *names: str) -> bool:
    """Whether it has these methods just as `base` does."""
    return all(_method_of(cls, name) is _method_of(base, name) for name in names)


def pickler_of(cls: type) -> type:
    """The class that says how an instance is pickled. It knows nothing of what a subclass adds."""
    if cls in copyreg.dispatch_table:
        return cls
    return next(base for base in cls.__mro__ if "__reduce_ex__" in vars(base) or "__reduce__" in vars(base))


def of_reduction(value: Any) -> object:
    """What pickle would save, or None if it cannot. That leaves out what a class merely remembers, such as its hash."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # classes refuse with errors of every kind
        return None
    if isinstance(reduced, str):
        return reduced
    maker, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    return getattr(maker, "__qualname__", maker), arguments, state, list(items or ()), list(pairs or ())


def of_reduction_and_attributes(slots: Iterable[str], value: Any) -> object:
    """An attribute that the reduction has already is left out, or the work would double at each level of a nest."""
    state = of_reduction(value)
    if state is None:
        return None
    attributes = dict(object.__getattribute__(value, "__dict__")) if type(value).__dictoffset__ else {}
    for name in slots:
        with contextlib.suppress(AttributeError):
            attributes[name] = object.__getattribute__(value, name)
    saved = state[2] if isinstance(state, tuple) and type(state[2]) is dict else {}
    return state, {name: item for name, item in attributes.items() if name not in saved or saved[name] is not item}
