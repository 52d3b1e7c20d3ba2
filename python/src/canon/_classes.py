"""How the instances of each class are walked, by src/objects.c. Nothing here keeps a class alive.

A class is walked by its parts only if they are all there is to an instance. Otherwise it counts by equality and
state, or by identity, or is refused.
"""

import collections
import dataclasses
import enum
import functools
import gc
import operator
import struct
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import _jax, _state
from ._canon import Method, forget_class, new_token, note_collection, watch

if sys.version_info >= (3, 13):  # earlier ones never skip a weak reference's callback
    gc.callbacks.append(note_collection)


class Kind(enum.IntEnum):
    """As in src/walk.h."""

    REFUSED = 0
    IDENTITY = 1
    EQUALITY = 2
    BOUND = 3
    SET = 4
    TENSOR = 5
    ARRAY = 6
    COMPOSITE = 7
    RECORD = 8
    ORDERED_DICT = 9


class Description(NamedTuple):
    """src/walk.h numbers these fields."""

    kind: Kind
    constant_kind: Kind  # where nothing goes to the trace, as in a dict's key
    name: str = ""
    token: int = 0
    global_name: str | None = None
    # A tensor's `describe`, or the attribute that has its dtype and shape; a composite's `flatten`; what splits a
    # method; how many fields a record declares; or True for a function, which may count by its code.
    detail: Any = None
    # For equality, True if the attributes are the state, or what returns it. For identity, what returns a name.
    state: Any = None
    fields: tuple[str, ...] = ()  # the declared ones, and then the other slots
    field_set: frozenset[str] | None = None  # None if instances have no __dict__
    is_plain: bool = False  # a tensor whose class does not count
    unflatten: Callable[[Any], Any] | None = None
    watcher: object = None


class Classes:
    """The descriptions that one way of classifying has given, by the id of the class."""

    def __init__(self, classify: Callable[[type], Description], fault_of: Callable[[type], str]) -> None:
        self.descriptions: dict[int, Description] = {}
        self.fault_of = fault_of
        self._classify = classify
        self._outdated: list[Description] = []  # a walk on another thread may be reading one

    def describe(self, cls: type) -> Description:
        known = self.descriptions.get(id(cls))
        if known:
            return known
        watcher = watch(cls, functools.partial(forget_class, self.descriptions, id(cls)))
        made, global_name = self._classify(cls), _state.global_name(cls)
        fields = (*getattr(cls, "_fields", ()), *made.fields) if issubclass(cls, tuple) else made.fields
        if global_name and fields:  # they are written by position, and another run may have them in another order
            global_name += repr(fields)
        made = made._replace(name=cls.__name__, token=new_token(), global_name=global_name, watcher=watcher)
        return self.descriptions.setdefault(id(cls), made)

    def forget(self, cls: type) -> None:
        if id(cls) in self.descriptions:
            self._outdated.append(self.descriptions[id(cls)])
            forget_class(self.descriptions, id(cls))


_registered: "weakref.WeakKeyDictionary[type, Description]" = weakref.WeakKeyDictionary()
_BUILT_IN = (object, type(None), bool, int, float, complex, str, bytes, list, tuple, dict)
_CONTAINERS = (collections.OrderedDict, collections.defaultdict, dict, list, tuple, object)
_WORD = struct.calcsize("P")
_MANAGED_DICT = 1 << 4  # in __flags__: the __dict__ lies outside __basicsize__


def register_type(
    cls: type,
    *,
    describe: Callable[[Any], tuple[Any, Iterable[int | None] | None]] | None = None,
    flatten: Callable[[Any], Any] | None = None,
    unflatten: Callable[[Any], Any] | None = None,
) -> None:
    """Teaches every traced function a framework's tensor or composite class, with its subclasses.

    A tensor counts by its `dtype` and `shape`, or by the pair that `describe` returns. A composite counts by
    what `flatten` returns: any nest of tensors and other values. `unflatten` makes a composite from such a
    nest, and only Call.substitute() needs it.
    """
    if not isinstance(cls, type) or cls in _BUILT_IN or (cls.__module__, cls.__name__) == ("numpy", "ndarray"):
        raise TypeError(f"expected a framework's own class, not {cls!r}")
    if describe if flatten else unflatten:
        raise TypeError("a tensor takes `describe`, and a composite `flatten` and `unflatten`")
    if not all(callable(given) for given in (describe, flatten, unflatten) if given is not None):
        raise TypeError("`describe`, `flatten` and `unflatten` are functions")
    tensor = Description(Kind.TENSOR, Kind.IDENTITY, detail=describe)
    description = composite(flatten, unflatten) if flatten else tensor
    if _registered.setdefault(cls, description) is not description:
        raise ValueError(f"{cls.__qualname__} is registered already")
    affected = [cls]
    for known in affected:
        classes.forget(known)
        affected += type.__subclasses__(known)


def composite(flatten: Callable[[Any], Any], unflatten: Callable[[Any], Any] | None = None) -> Description:
    return Description(Kind.COMPOSITE, Kind.COMPOSITE, detail=flatten, unflatten=unflatten)


def container_of(cls: type) -> Any:
    """The built-in class that holds an instance's items, or `object`."""
    return next(base for base in _CONTAINERS if issubclass(cls, base))


def _slots_of(bases: Iterable[type]) -> list[str]:
    return [
        name
        for base in bases
        for name, member in list(vars(base).items())
        if isinstance(member, types.MemberDescriptorType) and member.__objclass__ is base and name != "__dict__"
    ]


def _has_hidden_state(cls: type) -> bool:
    """Whether an instance has room for more than its items and attributes, as one of a class written in C has."""
    base = container_of(cls)
    words = len(_slots_of(parent for parent in cls.__mro__ if not issubclass(base, parent)))
    words += bool(cls.__dictoffset__) and not base.__dictoffset__ and not cls.__flags__ & _MANAGED_DICT
    words += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    return bool(cls.__basicsize__ > base.__basicsize__ + words * _WORD or cls.__itemsize__ != base.__itemsize__)


def _with_attributes(description: Description, cls: type, declared: Iterable[str] = ()) -> Description:
    fields = tuple(dict.fromkeys([*declared, *_slots_of(reversed(cls.__mro__))]))
    return description._replace(fields=fields, field_set=frozenset(fields) if cls.__dictoffset__ else None)


def reduction_of(cls: type, pickler: type) -> Callable[[Any], object]:
    """What reads an instance's state: all that `pickler` saves, and the attributes that `cls` may have added."""
    slots = _slots_of(base for base in cls.__mro__ if not issubclass(pickler, base))
    if slots or (cls is not pickler and cls.__dictoffset__):
        return functools.partial(_state.of_reduction_and_attributes, slots)
    return _state.of_reduction


def compares_by_identity(cls: type) -> bool:
    return _state.inherits(cls, object, "__eq__")


def record(cls: type, declared: tuple[str, ...] = ()) -> Description:
    kind = Kind.ORDERED_DICT if cls is collections.OrderedDict else Kind.RECORD
    constant_kind = Kind.IDENTITY if compares_by_identity(cls) else kind
    return _with_attributes(Description(kind, constant_kind, detail=len(declared)), cls, declared)


def _declared_fields(cls: type) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return tuple(field.name for field in cls.__attrs_attrs__) if hasattr(cls, "__attrs_attrs__") else None


def _split_method(method: Any) -> tuple[object, object]:
    return method.__self__, method.__func__


def _split_built_in(method: Any) -> tuple[object, object]:
    """The hash is made from the addresses of the owner and of the C function."""
    return method.__self__, (method.__name__, hash(method))


def _is_numpys_number(numpy: Any, dtype_class: Any) -> bool:
    scalar = dtype_class.type
    return scalar.__module__ == "numpy" and issubclass(scalar, (numpy.number, numpy.bool_))


def _spell_dtype(dtype: Any) -> object:
    spelling = dtype.str if dtype.names is None else (dtype.str, str(dtype.descr))
    return spelling if dtype.metadata is None else (spelling, dict(dtype.metadata))


def _classify_numpy(numpy: Any, cls: type) -> Description:
    is_plain = cls is numpy.ndarray or (cls.__module__ == "numpy" and issubclass(cls, numpy.generic))
    state = reduction_of(cls, numpy.ndarray if issubclass(cls, numpy.ndarray) else numpy.generic)
    description = Description(Kind.TENSOR, Kind.EQUALITY, state=state, is_plain=is_plain)
    if not issubclass(cls, numpy.ndarray):
        return description
    if numpy.__version__.startswith(("1.", "2.")):
        return description._replace(kind=Kind.ARRAY)
    return description._replace(detail=lambda array: ((array.dtype, array.flags.num, array.strides), array.shape))


def _classify_object(cls: type) -> Description:
    if cls in (types.MethodType, Method):
        return Description(Kind.BOUND, Kind.BOUND, detail=_split_method)
    if cls in (types.BuiltinMethodType, types.MethodWrapperType):
        return Description(Kind.BOUND, Kind.BOUND, detail=_split_built_in)
    if cls in (set, frozenset):
        return Description(Kind.SET, Kind.SET)
    if issubclass(cls, types.FunctionType):
        return Description(Kind.IDENTITY, Kind.IDENTITY, detail=True)
    if cls is range:
        return composite(operator.attrgetter("start", "stop", "step"))
    naming = _state.naming_of(cls)
    if naming or compares_by_identity(cls):
        return Description(Kind.IDENTITY, Kind.IDENTITY, state=naming)
    pickler = _state.pickler_of(cls)
    if pickler is not object or container_of(cls) is not object or _has_hidden_state(cls):
        return Description(Kind.EQUALITY, Kind.EQUALITY, state=reduction_of(cls, pickler))
    return _with_attributes(Description(Kind.EQUALITY, Kind.EQUALITY, state=True), cls)


def _classify(cls: type) -> Description:
    for base in cls.__mro__:
        if base in _registered:
            description = _registered[base]
            return description if description.detail else description._replace(detail=_jax.holder_of_shape(cls))
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(cls, (numpy.ndarray, numpy.generic)) and not issubclass(cls, (str, bytes)):
        return _classify_numpy(numpy, cls)
    if numpy and issubclass(cls, numpy.dtype) and _is_numpys_number(numpy, cls):
        return composite(_spell_dtype)  # a common argument, and far quicker this way
    declared, has_items = _declared_fields(cls), container_of(cls) is not object
    if issubclass(cls, enum.Enum) or has_items == (declared is not None):
        return _classify_object(cls)  # with both fields and items, the two may be one thing or two
    if hasattr(cls, "n_sequence_fields"):  # a named tuple that is written in C
        is_whole = getattr(cls, "n_fields", None) == cls.n_sequence_fields
        return Description(Kind.RECORD, Kind.RECORD, detail=0) if is_whole else _classify_object(cls)
    return _classify_object(cls) if _has_hidden_state(cls) else record(cls, declared or ())


def _fault_of(cls: type) -> str:
    return (
        f"is unhashable, and its class is not registered: {cls.__name__}. "
        f"Say what counts with canon.register_type({cls.__name__}, flatten=..., unflatten=...)"
    )


classes = Classes(_classify, _fault_of)
