"""Plans: how to run one of tf.function's traces on a call's leaves, without asking TensorFlow again.

Which trace serves a call is always TensorFlow's answer. A plan is made from the very call that it was asked
about, and only if it gives the graph the same inputs as TensorFlow would.
"""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.function import trace_type
from tensorflow.core.function.trace_type import default_types
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import record
from tensorflow.python.eager.polymorphic_function import (
    atomic_function,
    function_context,
    function_type_utils,
    polymorphic_function,
)
from tensorflow.python.framework import tensor_conversion_registry
from tensorflow.python.ops import resource_variable_ops

from ._tape import Tape
from ._tf_classes import COMPONENTS, VARIABLES, EagerTensor
from ._tf_peers import Peer

_ONLY_EAGER = frozenset([EagerTensor])
_convert = tensor_conversion_registry.convert
_tell_watchers = pywrap_tfe.TFE_Py_VariableWatcherVariableAccessed


class NoPlan(Exception):
    """Says why calls of some signature are left to tf.function."""


def bind(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Adds the defaults, and converts to the input signature."""
    return function_type_utils.canonicalize_function_inputs(
        args, kwargs, function._function_type, function._default_values, function._is_pure
    )


def find_concrete(function: Any, bound: Any) -> Any:
    """The trace that tf.function would run, or None if it would make one."""
    with function._lock:
        config = (
            function._no_variable_creation_config if function._created_variables else function._variable_creation_config
        )
        if config is None:
            return None
        specs = config.input_signature or ()
        request, _ = function_type_utils.make_canonicalized_monomorphic_type(
            (*specs, *bound.args[len(specs) :]),
            bound.kwargs,
            function._function_captures.capture_types,
            config.polymorphic_type,
        )
        return function._function_cache.lookup(request, function_context.make_function_context(config.scope_type))


def inputs_of(concrete: Any, bound: Any) -> list[Any]:
    inputs: list[Any] = concrete.function_type.unpack_inputs(concrete.function_type.bind(*bound.args, **bound.kwargs))
    return inputs


class Runner:
    """Runs a trace on its inputs, eagerly."""

    def __init__(self, function: Any, concrete: Any) -> None:
        self.concrete = concrete
        self._is_compiled = function._jit_compile
        outputs = concrete.function_type.flat_outputs
        self._output_count = len(outputs)
        self._is_plain = not concrete._inference_function._call_options.control_captures and not any(
            output.dtype._handle_data for output in outputs
        )

    def run(self, inputs: list[Any]) -> Any:
        concrete = self.concrete
        captured = concrete._captured_inputs
        if captured and not _ONLY_EAGER.issuperset(map(type, captured)):
            captured = concrete.captured_inputs  # some are made at each call
        if not self._is_plain or record.could_possibly_record():
            with polymorphic_function.OptionalXlaContext(self._is_compiled):
                return concrete._call_flat(inputs, captured)
        atomic = concrete._inference_function
        try:
            outputs = atomic._bound_context.call_function(atomic.name, inputs + captured, self._output_count)
        except tf.errors.OpError:
            with atomic_function.InterpolateRuntimeError(atomic):  # adds where the failing op was made
                raise
        return concrete.function_type.pack_output(outputs)


def _convert_leaf(dtype: Any, leaf: Any) -> tuple[Any]:
    return (_convert(leaf, dtype),)


def _weak_references_in(constraint: Any) -> Iterator[Callable[[], object]]:
    if isinstance(constraint, default_types.Weakref):
        yield constraint._ref
    elif isinstance(constraint, (default_types.Tuple, default_types.Dict)):
        for part in constraint.mapping.values() if hasattr(constraint, "mapping") else constraint.components:
            yield from _weak_references_in(part)
    else:
        for name in "components_tuple", "attributes", "named_attributes":  # of a list, a named tuple and attrs
            if hasattr(constraint, name):
                yield from _weak_references_in(getattr(constraint, name))


def peers_in(tape: Tape) -> list[Peer]:
    return [tape.values[node] for node in tape.addressed() if type(tape.values[node]) is Peer]


def check_leaves(tape: Tape) -> None:
    """Refuses what a class alone does not show."""
    for place, leaf in enumerate(tape.tensors):
        is_handle = type(leaf) is EagerTensor and leaf.dtype in (tf.resource, tf.variant)
        if is_handle or (type(leaf) is np.ndarray and leaf.dtype.kind not in "biufc"):
            raise NoPlan(f"argument {tape.place_of(tape.tensor_nodes()[place])} has the dtype {leaf.dtype.name}")
    for node in tape.addressed():
        subject = tape.values[node - 1 if type(tape.values[node]) is Peer else node]
        if hasattr(type(subject), "__attrs_attrs__"):  # a dict's key
            continue
        is_proxy = hasattr(subject, "__wrapped__") and not inspect.isfunction(subject)
        kinds = default_types.Weakref, default_types.Literal, tf.DType
        if is_proxy or not isinstance(trace_type.from_value(subject), kinds):
            raise NoPlan(f"argument {tape.place_of(node)} stands for another value")


def _rank_of(signature: inspect.Signature, tape: Tape, node: int) -> tuple[Any, ...]:
    """A graph takes the positional arguments, and then the others by name. Within each, dicts are sorted."""
    name, keys = tape.keys_to(node)
    kind = signature.parameters[name].kind
    if kind == inspect.Parameter.VAR_KEYWORD:
        return 1, *keys
    if kind == inspect.Parameter.KEYWORD_ONLY:
        return 1, name, *keys
    return 0, list(signature.parameters).index(name), *keys


def _in_graph_order(signature: inspect.Signature, tape: Tape, nodes: Sequence[int]) -> list[int]:
    if len(nodes) < 2:
        return list(range(len(nodes)))
    ranks = [_rank_of(signature, tape, node) for node in nodes]
    places = sorted(range(len(nodes)), key=ranks.__getitem__)
    for first, second in itertools.pairwise(places):
        if not ranks[first] < ranks[second]:  # as with sets for keys: the graph's order is then its first call's
            raise NoPlan(f"argument {tape.place_of(nodes[second])} is in a dict whose keys have no order")
    return places


class Plan(Runner):
    """For calls of one signature, whose variables repeat in the same places."""

    def __init__(self, function: Any, concrete: Any, bound: Any, signature: inspect.Signature, tape: Tape) -> None:
        super().__init__(function, concrete)
        if not all(name.isidentifier() and name[0].isalpha() for name in bound.kwargs):
            raise NoPlan("tf.function renames a keyword")
        expected, leaves, nodes = inputs_of(concrete, bound), tape.tensors, tape.tensor_nodes()
        self._steps: list[tuple[int, Callable[[Any], Sequence[Any]]]] = []
        self._trainable: list[int] = []
        handles, position = set(), 0
        for place in _in_graph_order(signature, tape, nodes):
            leaf = leaves[place]
            if type(leaf) in VARIABLES:
                self._trainable += [place] if leaf.trainable else []
                if leaf._handle._id in handles:  # a graph takes each variable once
                    continue
                handles.add(leaf._handle._id)
            split = COMPONENTS.get(type(leaf))
            if split:
                parts = list(map(id, split(leaf)))
                agrees = parts == list(map(id, expected[position : position + len(parts)]))
            else:
                parts, dtype = [0], tf.as_dtype(leaf.dtype)
                split = functools.partial(_convert_leaf, dtype)
                theirs = expected[position : position + 1]
                agrees = [(tensor.dtype, tensor.shape) for tensor in theirs] == [(dtype, leaf.shape)]
            if not agrees:
                raise NoPlan(f"tf.function converts argument {tape.place_of(nodes[place])}")
            self._steps.append((place, split))
            position += len(parts)
        if position != len(expected):
            raise NoPlan("tf.function converts an argument to a tensor")

        self._order = [place for place, _ in self._steps] if _ONLY_EAGER.issuperset(map(type, leaves)) else None
        # The trace may have been made for an equal object, and TensorFlow gives it up when that one dies.
        constraints = [given.type_constraint for given in concrete.function_type.parameters.values()]
        has_equals = bool(peers_in(tape))
        self.originals = [ref for each in constraints for ref in _weak_references_in(each)] if has_equals else []

    def inputs_from(self, leaves: Sequence[Any]) -> list[Any]:
        if self._order is not None:
            return [leaves[place] for place in self._order]
        if self._trainable:
            # tf.custom_gradient watches for variables even where no tape is recording.
            tell = resource_variable_ops.variable_accessed if record.could_possibly_record() else _tell_watchers
            for place in self._trainable:
                tell(leaves[place])
        return [tensor for place, split in self._steps for tensor in split(leaves[place])]


class SignaturePlan(Runner):
    """For every call of a function with an input signature, which has one trace."""

    def __init__(self, function: Any, concrete: Any) -> None:
        super().__init__(function, concrete)
        parameters = function._function_type.parameters.values()
        is_flat = not function._is_pure and all(
            type(given.type_constraint) is tf.TensorSpec and given.kind != given.KEYWORD_ONLY for given in parameters
        )
        specs = [given.type_constraint for given in parameters]
        self._specs = [(spec.dtype, spec.dtype._type_enum, spec.shape._dims) for spec in specs] if is_flat else None

    @staticmethod
    def suits(function: Any) -> bool:
        """Parameters beyond the signature are held to their defaults, which only for constants means one trace."""
        specs = function.input_signature
        rest = list(function._function_type.parameters.values())[len(specs or ()) :]
        return specs is not None and all(type(given.type_constraint) is default_types.Literal for given in rest)

    def _flat_inputs(self, specs: list[tuple[Any, int, Any]], args: Sequence[Any]) -> list[Any] | None:
        inputs = []
        for (dtype, number, dims), value in zip(specs, args):
            tensor = value if type(value) is EagerTensor else _convert(value, dtype)
            if type(tensor) is not EagerTensor or tensor._datatype_enum() != number:
                return None
            shape = tensor._shape_tuple()
            if dims is not None and dims != shape:
                if len(dims) != len(shape) or any(dim not in (None, size) for dim, size in zip(dims, shape)):
                    return None
            inputs.append(tensor)
        return inputs

    def inputs_from(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """Raises if the call does not fit."""
        if self._specs is not None and not kwargs and len(args) == len(self._specs):
            inputs = self._flat_inputs(self._specs, args)
            if inputs is not None:
                return inputs
        return inputs_of(self.concrete, bind(function, args, kwargs))
