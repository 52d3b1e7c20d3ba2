"""The internals of TensorFlow that the adapter uses, and whether this TensorFlow has them.

Nothing is run to find out, since a first operation would fix the devices before the program has set them up. What
cannot be seen from outside is checked for each plan, which must give a graph the very inputs that TensorFlow would.
"""

import functools
import importlib
import inspect
from typing import Any

_POLYMORPHIC = "python.eager.polymorphic_function"

# By module. After a function's name come its first parameters, which the adapter passes by position.
_NAMES = {
    "core.function.trace_type": ["from_value value"],
    "core.function.trace_type.default_types": ["Weakref", "Literal", "Tuple", "Dict"],
    "core.function.polymorphism.function_cache": ["FunctionCache.lookup self function_type context"],
    "core.function.polymorphism.function_type": [
        "FunctionType.unpack_inputs self bound_parameters",
        "FunctionType.pack_output self flat_values",
        "FunctionType.flat_outputs",
    ],
    "python.pywrap_tfe": ["TFE_Py_VariableWatcherVariableAccessed"],
    "python.eager.context": ["executing_eagerly", "Context.call_function self name tensor_inputs num_outputs"],
    "python.eager.record": ["could_possibly_record"],
    f"{_POLYMORPHIC}.atomic_function": ["InterpolateRuntimeError top_level_func", "CallOptions"],
    f"{_POLYMORPHIC}.concrete_function": ["ConcreteFunction._call_flat self tensor_inputs captured_inputs"],
    f"{_POLYMORPHIC}.eager_function_run": ["RUN_FUNCTIONS_EAGERLY"],
    f"{_POLYMORPHIC}.function_context": ["make_function_context scope_type"],
    f"{_POLYMORPHIC}.function_type_utils": [
        "canonicalize_function_inputs args kwargs function_type default_values is_pure",
        "make_canonicalized_monomorphic_type args kwargs capture_types polymorphic_type",
    ],
    f"{_POLYMORPHIC}.polymorphic_function": [
        "Function.__call__.__wrapped__",
        "Function._decorate self decorator",
        "OptionalXlaContext is_compiled",
        "UnliftedInitializerVariable",
        "_frequent_tracing_detector_manager.called_without_tracing key",
    ],
    "python.framework.ops": [
        "EagerTensor._datatype_enum",
        "EagerTensor._shape_tuple",
        "Graph._distribution_strategy_stack",
        "get_default_graph",
    ],
    "python.framework.tensor_conversion_registry": ["convert value dtype"],
    "python.ops.resource_variable_ops": ["ResourceVariable", "UninitializedVariable", "variable_accessed variable"],
    "python.profiler.trace": ["enabled", "Trace name"],
    "python.saved_model.save_context": ["in_save_context"],
    "python.trackable.data_structures": ["ListWrapper", "_DictWrapper", "_TupleWrapper"],
    "python.util.traceback_utils": ["include_frame fname", "is_traceback_filtering_enabled"],
}

# The attributes that each class's own methods must be seen to use.
_ATTRIBUTES = {
    (f"{_POLYMORPHIC}.polymorphic_function", "Function"): """
        _created_variables _default_values _function_cache _function_captures _function_type _is_pure _jit_compile
        _key_for_call_stats _lock _name _no_variable_creation_config _variable_creation_config
    """,
    (f"{_POLYMORPHIC}.concrete_function", "ConcreteFunction"): "_captured_inputs _inference_function",
    (f"{_POLYMORPHIC}.atomic_function", "AtomicFunction"): "_bound_context _call_options control_captures",
    ("core.function.polymorphism.function_cache", "FunctionCache"): "_primary",
}


def _find(module: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), importlib.import_module(f"tensorflow.{module}"))


def _fits(function: Any, parameters: list[str]) -> bool:
    signature = inspect.signature(function)
    signature.bind(*parameters)
    return list(signature.parameters)[: len(parameters)] == parameters


def _has_name(module: str, name: str, *parameters: str) -> bool:
    try:
        found = _find(module, name)
        return not parameters or _fits(found, list(parameters))
    except (ImportError, AttributeError, TypeError, ValueError):
        return False


def _names_used_by(cls: type) -> set[str]:
    methods = [inspect.unwrap(member) for member in vars(cls).values() if inspect.isfunction(member)]
    return {name for method in methods for name in method.__code__.co_names}


def first_difference() -> str | None:
    """The name of an internal that is missing or takes other parameters, or None."""
    for module, entries in _NAMES.items():
        for name, *parameters in map(str.split, entries):
            if not _has_name(module, name, *parameters):
                return f"tensorflow.{module}.{name}"
    for (module, cls), attributes in _ATTRIBUTES.items():
        used = _names_used_by(_find(module, cls)) if _has_name(module, cls) else set()
        for name in attributes.split():
            if name not in used:
                return f"tensorflow.{module}.{cls}.{name}"
    return None
