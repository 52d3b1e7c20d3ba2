"""Two short cuts past Python wrappers in JAX, which would otherwise cost more than finding the trace does.

Each is taken only if the wrapper's code uses just the names that are expected. JAX is never imported.
"""

from typing import Any


def _names_in(function: object) -> object:
    return getattr(getattr(function, "__code__", None), "co_names", None)


def holder_of_shape(cls: type) -> str | None:
    """The attribute that an array's `dtype` and `shape` are both read from."""
    if not cls.__module__.startswith("jaxlib."):
        return None
    getters = {name: getattr(getattr(cls, name, None), "fget", None) for name in ("dtype", "shape")}
    return "aval" if all(_names_in(getter) == ("aval", name) for name, getter in getters.items()) else None


def direct_call(trace: Any) -> Any:
    """What a compiled executable passes its arguments on to, or else the trace itself."""
    cls = type(trace)
    if (cls.__module__, cls.__name__) != ("jax._src.stages", "Compiled"):
        return trace
    if _names_in(cls.__call__) != ("_call", "_executable", "create_cpp_call", "_params"):
        return trace
    return trace._call or trace._executable.create_cpp_call(trace._params) or trace
