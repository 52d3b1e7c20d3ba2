"""`function`: tf.function, with canon finding the trace. Written against the internals of TensorFlow 2.19.

The first call of each signature is an ordinary tf.function call, so tracing, the creation of variables and errors
are TensorFlow's own. Later ones call that trace directly, if its inputs turn out to be just the call's tensors.
"""

import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, record
from tensorflow.python.eager.polymorphic_function import atomic_function, eager_function_run, polymorphic_function
from tensorflow.python.framework import ops
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import tf_decorator

from . import ArgumentError, Call, register_type, traced

__all__ = ["function"]

_EagerTensor = ops.EagerTensor
_ONLY_EAGER = frozenset([_EagerTensor])
register_type(_EagerTensor, describe=lambda tensor: (tensor._datatype_enum(), tensor._shape_tuple()))


def _is_served_exactly(value: Any) -> bool:
    """Whether all that TensorFlow tells calls apart by is in canon's signature too."""
    if hasattr(value, "__tf_tracing_type__") and type(value) not in (_EagerTensor, tf.DType):
        return False
    if type(value) is _EagerTensor:
        return value.dtype not in (tf.resource, tf.variant)
    if isinstance(value, (np.ndarray, np.generic)):
        return type(value).__module__ == "numpy" and value.dtype.kind in "biufc"
    if isinstance(value, dict):
        return all(map(_is_served_exactly, value.items()))
    if isinstance(value, (list, tuple)):
        return all(map(_is_served_exactly, value))
    return value is None or type(value) in (bool, int, float, str, bytes) or isinstance(value, (enum.Enum, tf.DType))


class _Trace:
    """Until it has learnt the way, and for good if there is none, it returns itself: "call tf.function"."""

    def __init__(self, call: Call) -> None:
        self.first_call: Call | None = call
        self.concrete: Any = None
        self.order: list[int] = []
        self.plain_outputs: int | None = None  # how many, if nothing but a tape needs more than running it

    def learn(self, function: Any, call: Call) -> None:
        if not _is_served_exactly(call.substitute(call.tensors)):
            return
        # Objects of their own, so that a tensor which is passed twice shows in both its places.
        markers = [tf.identity(tensor) for tensor in call.tensors]
        args, kwargs = call.substitute(markers)
        try:
            concrete = function.get_concrete_function(*args, **kwargs)
            inputs = concrete.function_type.unpack_inputs(concrete.function_type.bind(*args, **kwargs))
        except (TypeError, ValueError):  # an input signature has converted an argument
            return
        places = {id(marker): place for place, marker in enumerate(markers)}
        if all(id(tensor) in places for tensor in inputs) and not any(map(callable, concrete._captured_inputs)):
            self.order = [places[id(tensor)] for tensor in inputs]
            outputs = concrete.function_type.flat_outputs
            if not concrete._inference_function._call_options.control_captures and not any(
                output.dtype._handle_data for output in outputs
            ):
                self.plain_outputs = len(outputs)
            self.concrete = concrete

    def __call__(self, *tensors: Any) -> Any:
        concrete = self.concrete
        if concrete is None:
            return self
        inputs = [tensors[place] for place in self.order]
        if not _ONLY_EAGER.issuperset(map(type, inputs)):
            inputs = list(map(tf.convert_to_tensor, inputs))
        if self.plain_outputs is None or record.could_possibly_record():
            return concrete._call_flat(inputs, concrete._captured_inputs)
        atomic = concrete._inference_function
        try:
            outputs = atomic._bound_context.call_function(
                atomic.name, inputs + concrete._captured_inputs, self.plain_outputs
            )
        except tf.errors.OpError:
            with atomic_function.InterpolateRuntimeError(atomic):  # adds where the failing op was made
                raise
        return concrete.function_type.pack_output(outputs)


class _Function(polymorphic_function.Function):  # type: ignore[misc]
    """TensorFlow makes one of these for each instance too, when it decorates a method."""

    autograph_info__ = None  # AutoGraph then calls it as it calls a tf.function, without converting it

    @functools.cached_property
    def _dispatch(self) -> Callable[..., Any]:
        def stand_in() -> None: ...

        defaults, empty = self._default_values, inspect.Parameter.empty
        parameters = [
            inspect.Parameter(name, parameter.kind, default=defaults.get(name, empty))
            for name, parameter in self._function_type.parameters.items()
        ]
        setattr(stand_in, "__signature__", inspect.Signature(parameters))
        return traced(_Trace)(stand_in)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if (
            not context.executing_eagerly()
            or eager_function_run.RUN_FUNCTIONS_EAGERLY
            or ops.get_default_graph()._distribution_strategy_stack
            or save_context.in_save_context()
        ):
            return super().__call__(*args, **kwargs)
        try:
            trace = self._dispatch(*args, **kwargs)
        except ArgumentError:
            trace = None
        else:
            if type(trace) is not _Trace:
                return trace

        call = None
        if trace:
            call, trace.first_call = trace.first_call, None
        result = super().__call__(*args, **kwargs)
        if trace and call:
            trace.learn(self, call)
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_dispatch"}


def function(func: Callable[..., Any] | None = None, input_signature: Any = None, **options: Any) -> Any:
    """Use it as tf.function, with or without options. The result is a tf.function in every other way."""
    if func is None:
        return functools.partial(function, input_signature=input_signature, **options)
    name = getattr(func, "__name__", "function")
    decorated = _Function(func, name, input_signature=input_signature, **options)
    return tf_decorator.make_decorator(target=func, decorator_name="tf.function", decorator_func=decorated)
