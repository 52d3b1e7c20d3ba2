"""How TensorFlow 2.19's arguments are walked.

Calls that tf.function tells apart must have different signatures, so this follows the order of its
trace_type.from_value(). A class that is not understood in full is refused, and tf.function takes the call.
"""

import collections
import collections.abc
import contextlib
import enum
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import polymorphic_function
from tensorflow.python.framework import ops
from tensorflow.python.ops import resource_variable_ops
from tensorflow.python.trackable import data_structures

from ._classes import Classes, Description, Kind, compares_by_identity, composite, record, register_type
from ._state import inherits

EagerTensor = ops.EagerTensor
VARIABLES = frozenset(
    [
        resource_variable_ops.ResourceVariable,
        resource_variable_ops.UninitializedVariable,
        polymorphic_function.UnliftedInitializerVariable,
    ]
)


def _describe_tensor(tensor: Any) -> tuple[Any, Any]:
    return tensor._datatype_enum(), tensor._shape_tuple()


def _describe_variable(variable: Any) -> tuple[Any, Any]:
    return (variable._dtype._type_enum, variable._trainable), variable._shape._dims


def _describe_keras_variable(variable: Any) -> tuple[Any, Any]:
    value = variable.value  # tf.function reads it, as it would an array
    return value.dtype._type_enum, value.shape.as_list()


def _describe_sparse(sparse: Any) -> tuple[Any, Any]:
    """How many values there are does not count, here or for a ragged tensor."""
    return sparse._values._datatype_enum(), sparse._dense_shape_default._dims


def _describe_ragged(ragged: Any) -> tuple[Any, Any]:
    splits = ragged._row_partition._row_splits
    shape = [splits._shape_tuple()[0] - 1]
    while type(ragged) is tf.RaggedTensor:
        shape.append(ragged._row_partition.static_uniform_row_length)
        ragged = ragged._values
    dtype = ragged._datatype_enum(), splits._datatype_enum(), len(shape) - 1
    return dtype, (*shape, *ragged._shape_tuple()[1:])


def _split_ragged(ragged: Any) -> list[Any]:
    splits = []
    while type(ragged) is tf.RaggedTensor:
        splits.append(ragged._row_partition._row_splits)
        ragged = ragged._values
    return [ragged, *splits]


# The eager tensors that each leaf gives a graph. Any other leaf is converted to one.
COMPONENTS: dict[type, Callable[[Any], Sequence[Any]]] = {
    EagerTensor: lambda tensor: (tensor,),
    tf.SparseTensor: operator.attrgetter("_indices", "_values", "_dense_shape"),
    tf.RaggedTensor: _split_ragged,
    **dict.fromkeys(VARIABLES, lambda variable: (variable._handle,)),
}

_REFUSED = Description(Kind.REFUSED, Kind.REFUSED)
_BY_IDENTITY = Description(Kind.IDENTITY, Kind.IDENTITY)
_SINGLETON = _BY_IDENTITY._replace(state=repr)  # its hash cannot change, so it is not asked for


def _leaf(describe: Callable[[Any], tuple[Any, Any]] | None) -> Description:
    return Description(Kind.TENSOR, Kind.REFUSED, detail=describe)


_EXACT = {
    EagerTensor: _leaf(_describe_tensor)._replace(is_plain=True),
    np.ndarray: Description(Kind.ARRAY, Kind.REFUSED) if np.__version__.startswith(("1.", "2.")) else _leaf(None),
    tf.SparseTensor: _leaf(_describe_sparse),
    tf.RaggedTensor: _leaf(_describe_ragged),
    tf.DType: _SINGLETON,
    collections.OrderedDict: record(collections.OrderedDict),
    collections.defaultdict: record(collections.defaultdict),
    # What a tf.Module makes of a list, a dict or a tuple that is assigned to it.
    data_structures.ListWrapper: composite(list),
    data_structures._DictWrapper: composite(operator.attrgetter("__wrapped__")),
    data_structures._TupleWrapper: composite(operator.attrgetter("__wrapped__")),
    **dict.fromkeys(VARIABLES, _leaf(_describe_variable)),
}


def _is_plain_named_tuple(cls: type) -> bool:
    """tf.function reads one by iteration for its type, and by name for its tensors."""
    made = next((base for base in cls.__mro__ if "_fields" in vars(base)), None)
    if not made or not inherits(cls, tuple, "__iter__", "__getattribute__"):
        return False
    getter = type(collections.namedtuple("Sample", "field").field)  # type: ignore[attr-defined]
    fields = vars(made)["_fields"]
    return all(type(vars(made).get(name)) is getter and getattr(cls, name) is vars(made)[name] for name in fields)


def _classify(cls: type) -> Description:
    if cls in _EXACT:
        return _EXACT[cls]
    if cls.__module__ == "numpy" and issubclass(cls, (np.number, np.bool_)):
        return _leaf(None)._replace(constant_kind=Kind.EQUALITY)
    if cls.__name__ == "Variable" and cls.__module__ in ("keras.src.backend", "keras.src.backend.tensorflow.core"):
        return _leaf(_describe_keras_variable)
    if issubclass(cls, weakref.ref) or any(hasattr(cls, name) for name in ("__tf_tracing_type__", "__wrapped__")):
        return _REFUSED
    if issubclass(cls, (list, tuple, collections.abc.Mapping)):
        return record(cls) if issubclass(cls, tuple) and _is_plain_named_tuple(cls) else _REFUSED
    if hasattr(cls, "__attrs_attrs__"):
        names = [field.name for field in cls.__attrs_attrs__]
        return composite(lambda value: [getattr(value, name) for name in names])._replace(constant_kind=Kind.EQUALITY)
    if hasattr(cls, "__array__") or hasattr(cls, "__tf_flatten__"):
        return _REFUSED
    if issubclass(cls, enum.Enum):
        return _SINGLETON
    return _BY_IDENTITY if compares_by_identity(cls) else Description(Kind.EQUALITY, Kind.EQUALITY)


classes = Classes(_classify, lambda cls: f"is of the class {cls.__name__}, which only tf.function handles")

with contextlib.suppress(ValueError):  # for canon.traced, unless the program has registered it in its own way
    register_type(EagerTensor, describe=_describe_tensor)
