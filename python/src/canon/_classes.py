"""How the instances of each class are walked. Nothing here keeps a class alive."""

import collections
import dataclasses
import itertools
import sys
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ._canon import new_token

# As in src/walk.c.
OBJECT, TENSOR, ARRAY, COMPOSITE, FIELDS, SEQUENCE, MAPPING, PLAIN_MAPPING = range(8)


class Description(NamedTuple):
    kind: int
    token: int
    name: str
    detail: Any
    unflatten: Callable[[Any], Any] | None
    watcher: object


descriptions: dict[int, Description] = {}  # by the id of the class
_registered: "weakref.WeakKeyDictionary[type, tuple[int, Any, Any]]" = weakref.WeakKeyDictionary()
_BUILT_IN = (object, type(None), bool, int, float, complex, str, bytes, list, tuple, dict)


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
    if cls in _registered:
        raise ValueError(f"{cls.__qualname__} is registered already")
    _registered[cls] = (COMPOSITE, flatten, unflatten) if flatten else (TENSOR, describe, None)
    affected = [cls]
    for known in affected:
        descriptions.pop(id(known), None)
        affected += type.__subclasses__(known)


def _classify_record(cls: type, marker: str, fields: Iterable[Any]) -> tuple[int, Any, Any]:
    if issubclass(cls, (list, tuple, dict)):
        return OBJECT, None, None  # neither its fields nor its items are the whole of it
    names = tuple(field.name for field in fields)
    if marker in vars(cls):
        return FIELDS, names, None
    # A plain subclass may have state of its own.
    slots = [name for name in dir(cls) if isinstance(getattr(cls, name, None), types.MemberDescriptorType)]
    return FIELDS, (*slots, *(["__dict__"] if cls.__dictoffset__ else [])), None


def _classify(cls: type) -> tuple[int, Any, Any]:
    for base in cls.__mro__:
        if base in _registered:
            return _registered[base]
    numpy = sys.modules.get("numpy")
    if numpy and cls is numpy.ndarray and numpy.__version__.startswith(("1.", "2.")):
        return ARRAY, None, None
    if numpy and issubclass(cls, (numpy.ndarray, numpy.generic)) and not issubclass(cls, (str, bytes)):
        return TENSOR, None, None
    if dataclasses.is_dataclass(cls):
        return _classify_record(cls, "__dataclass_fields__", dataclasses.fields(cls))
    if hasattr(cls, "__attrs_attrs__"):
        return _classify_record(cls, "__attrs_attrs__", cls.__attrs_attrs__)
    if issubclass(cls, (list, tuple)):
        return SEQUENCE, None, None
    if issubclass(cls, dict):
        return PLAIN_MAPPING if cls is collections.OrderedDict else MAPPING, None, None
    return OBJECT, None, None


def describe_class(cls: type) -> Description:
    key, forget = id(cls), descriptions.pop
    kind, detail, unflatten = _classify(cls)
    watcher = weakref.ref(cls, lambda _: forget(key, None))
    return descriptions.setdefault(key, Description(kind, new_token(), cls.__name__, detail, unflatten, watcher))


# TensorFlow's numbers, which the library can name in an explanation.
_NUMPY_NUMBERS = {
    "float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "complex64": 8, "int64": 9,
    "bool": 10, "uint16": 17, "complex128": 18, "float16": 19, "uint32": 22, "uint64": 23,
}  # fmt: skip
_FIRST_HOST_NUMBER = 65536
_host_numbers = itertools.count(_FIRST_HOST_NUMBER)
dtype_numbers: dict[Any, int] = {}


def number_dtype(dtype: Any) -> int:
    numpy = sys.modules.get("numpy")
    if type(dtype) is int and 0 <= dtype < _FIRST_HOST_NUMBER:
        number = dtype
    elif numpy and isinstance(dtype, numpy.dtype) and str(dtype) in _NUMPY_NUMBERS:
        number = _NUMPY_NUMBERS[str(dtype)]
    else:
        number = next(_host_numbers)
    return dtype_numbers.setdefault(dtype, number)
