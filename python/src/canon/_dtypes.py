"""What stands for a dtype in a signature: a number that the library knows, or else a constant.

It depends on the dtype alone, so it is the same in every process, and the table is only a memo.
"""

import sys
from typing import Any

from . import _classes, _state

# TensorFlow's numbers, which the library can name in an explanation. src/tensors.c has the same for arrays.
_NUMPY_NUMBERS = {
    "float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "complex64": 8, "int64": 9,
    "bool": 10, "uint16": 17, "complex128": 18, "float16": 19, "uint32": 22, "uint64": 23,
}  # fmt: skip
_FIRST_HOST_NUMBER = 65536
_MOST_REMEMBERED = 256

stand_ins: dict[Any, object] = {}


def _stand_in_for_numpy(dtype: Any) -> object:
    if dtype.isbuiltin == 2:  # another package's, such as bfloat16
        return dtype.str, dtype.type
    if dtype.kind in "biufcmMOSU" and dtype.names is None:
        return _NUMPY_NUMBERS.get(str(dtype), dtype.str)
    return (dtype,)


def _stand_in_for(dtype: Any) -> object:
    cls, numpy = type(dtype), sys.modules.get("numpy")
    if cls is int and 0 <= dtype < _FIRST_HOST_NUMBER:
        return dtype
    if numpy and isinstance(dtype, numpy.dtype):
        return _stand_in_for_numpy(dtype)
    if cls is tuple:  # such as a dtype and a device
        return [part if type(part) in (bool, int, str) else [_stand_in_for(part)] for part in dtype]
    pickler = _state.pickler_of(cls)
    if pickler is not object and not _state.naming_of(cls):
        is_singleton = _classes.compares_by_identity(cls)  # for which only a global name will do
        read = _state.of_reduction if is_singleton else _classes.reduction_of(cls, pickler)
        state = read(dtype)  # once, and not at each call
        if state and (isinstance(state, str) or not is_singleton):
            return cls, state
    return (dtype,)


def add(dtype: Any) -> object:
    if len(stand_ins) >= _MOST_REMEMBERED:
        stand_ins.clear()
    return stand_ins.setdefault(dtype, _stand_in_for(dtype))
