"""How tf.function's arguments are walked.

Calls that tf.function tells apart must have different signatures, so this follows the order of its
trace_type.from_value(). A class that is not understood in full is refused, and tf.function takes the call.
"""

import collections
import collections.abc
import contextlib
import enum
import functools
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

from . import _tensors
from ._classes import register_type
from ._descriptions import BY_IDENTITY, Classes, Description, composite, refusal
from ._layouts import inherits
from ._tf_peers import Peer, Peers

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

_BY_ITEMS = Description(has_items=True)  # tf.function does not look at the attributes
_IN_A_KEY = refusal("is a tensor in a key, which only tf.function handles")


def _leaf(describe: Callable[[Any], tuple[Any, Any]]) -> Description:
    return _tensors.described(describe)._replace(content=_IN_A_KEY)


def _refused(cls: type) -> Description:
    return Description(read=refusal(f"is of the class {cls.__name__}, which only tf.function handles"))


_EXACT = {
    EagerTensor: _leaf(_describe_tensor),
    tf.SparseTensor: _leaf(_describe_sparse),
    tf.RaggedTensor: _leaf(_describe_ragged),
    **dict.fromkeys([tf.DType, Peer, float, complex], BY_IDENTITY),  # a number comes here as a NaN in a key
    collections.OrderedDict: _BY_ITEMS,
    collections.defaultdict: _BY_ITEMS,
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


def _classify(peers: Peers, cls: type, instance: object) -> Description:
    if cls in _EXACT:
        return _EXACT[cls]
    if cls is np.ndarray or (cls.__module__ == "numpy" and issubclass(cls, (np.number, np.bool_))):
        return _tensors.numpy_class(cls) or _refused(cls)
    if issubclass(cls, np.dtype):
        return _tensors.numpy_class(cls) or _refused(cls)
    if cls.__name__ == "Variable" and cls.__module__ in ("keras.src.backend", "keras.src.backend.tensorflow.core"):
        return _leaf(_describe_keras_variable)
    if issubclass(cls, weakref.ref) or any(hasattr(cls, name) for name in ("__tf_tracing_type__", "__wrapped__")):
        return _refused(cls)
    if issubclass(cls, (list, tuple, collections.abc.Mapping)):
        return _BY_ITEMS if issubclass(cls, tuple) and _is_plain_named_tuple(cls) else _refused(cls)
    if hasattr(cls, "__attrs_attrs__"):
        names = [field.name for field in cls.__attrs_attrs__]
        return composite(lambda value: [getattr(value, name) for name in names])._replace(content=peers.of)
    if hasattr(cls, "__array__") or hasattr(cls, "__tf_flatten__"):
        return _refused(cls)
    if issubclass(cls, enum.Enum):
        return BY_IDENTITY
    if not inherits(cls, object, "__eq__"):
        return Description(read=peers.of)
    return BY_IDENTITY if inherits(cls, object, "__hash__") else BY_IDENTITY._replace(read=hash)  # it may change


def make_classes() -> Classes:
    """For one function, since which of two equal objects came first matters to tf.function."""
    return Classes(functools.partial(_classify, Peers()))


def _describe_placed_tensor(tensor: Any) -> tuple[Any, Any]:
    return (tensor._datatype_enum(), tensor.device), tensor._shape_tuple()


with contextlib.suppress(ValueError):  # for canon.traced, unless the program has registered it in its own way
    register_type(EagerTensor, describe=_describe_placed_tensor)
