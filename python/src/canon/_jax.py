"""A short cut past the Python wrapper of a compiled JAX executable, which costs more than finding the trace does.

It is taken only if the wrapper's code uses just the names that are expected. JAX is never imported.
"""

from typing import Any


def direct_call(trace: Any) -> Any:
    """What a compiled executable passes its arguments on to, or else the trace itself."""
    cls = type(trace)
    if (cls.__module__, cls.__name__) != ("jax._src.stages", "Compiled"):
        return trace
    names = getattr(getattr(cls.__call__, "__code__", None), "co_names", None)
    if names != ("_call", "_executable", "create_cpp_call", "_params"):
        return trace
    return trace._call or trace._executable.create_cpp_call(trace._params) or trace
