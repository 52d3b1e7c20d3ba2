"""`function`: tf.function, with canon finding the trace.

If TensorFlow lacks an internal that this needs, importing it warns, and every call goes through tf.function.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from ._tf_internals import first_difference

__all__ = ["function"]

_tf_function = tf.function  # as it is now, since `function` may be assigned in its place


def _plain_class(cause: str) -> type:
    """Of functions that never take the fast route."""

    def explain(self: object, /, *args: Any, **kwargs: Any) -> str:
        return f"the call misses the fast route: {cause}"

    return type("_Function", (type(_tf_function(lambda: None)),), {"explain": explain, "__module__": __name__})


def _choose_class() -> type:
    difference = first_difference()
    if difference is None:
        try:
            from ._tf_function import Function

            return Function
        except (ImportError, AttributeError) as error:
            difference = f"that {error}"
    cause = f"TensorFlow {tf.__version__} differs from what canon knows, in {difference}"
    warnings.warn(f"{cause}, so canon.tensorflow.function is no faster than tf.function", RuntimeWarning, stacklevel=2)
    return _plain_class(cause)


_Function = _choose_class()


def _adapt(made: Any) -> Any:
    """Takes what tf.function has just made, so that its options and their checks are TensorFlow's own."""
    made.__class__ = _Function
    made._planner = None  # or a wrapper of another function would have that one's, with the rest of its attributes
    return made


@functools.wraps(_tf_function, assigned=(), updated=())
def function(func: Callable[..., Any] | None = None, *args: Any, **options: Any) -> Any:
    """Use it as tf.function, with or without options. The result is a tf.function in every other way."""
    made = _tf_function(func, *args, **options)
    return _adapt(made) if func is not None else lambda func: _adapt(made(func))
