"""`function`: tf.function, with canon finding the trace.

On a version of TensorFlow whose internals are not known here, it warns on import and is tf.function itself.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import tensorflow as tf

__all__ = ["function"]

_KNOWN_RELEASE = "2.19"


def _load_adapter() -> Callable[[Any], Any] | None:
    if tf.__version__.startswith(_KNOWN_RELEASE + "."):
        try:
            from ._tf_function import adapt

            return adapt
        except (ImportError, AttributeError) as error:
            detail = f"this build of it differs ({error})"
    else:
        detail = f"this is {tf.__version__}"
    warnings.warn(
        f"canon knows the internals of TensorFlow {_KNOWN_RELEASE}, and {detail}, "
        "so canon.tensorflow.function is plain tf.function",
        RuntimeWarning,
        stacklevel=2,
    )
    return None


def _function_through(adapt: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(tf.function, assigned=("__name__", "__qualname__"), updated=())
    def function(func: Callable[..., Any] | None = None, *args: Any, **options: Any) -> Any:
        """Use it as tf.function, with or without options. The result is a tf.function in every other way."""
        made = tf.function(func, *args, **options)
        return adapt(made) if func is not None else lambda func: adapt(made(func))

    return function


_adapt = _load_adapter()
function: Callable[..., Any] = _function_through(_adapt) if _adapt else tf.function
