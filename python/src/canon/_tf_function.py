"""A tf.function that runs a call by its plan where there is one. _tf_internals.py lists what it relies on.

Every other call is an ordinary one, so tracing, the creation of variables and errors are TensorFlow's own.
"""

import inspect
import itertools
import os
import traceback
import types
from collections.abc import Sequence
from typing import Any

from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function import eager_function_run, polymorphic_function
from tensorflow.python.framework import ops
from tensorflow.python.profiler import trace as profiler
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import traceback_utils

from ._canon import ArgumentError
from ._front import Front, Made, Miss, holder_of_defaults
from ._tf_classes import VARIABLES, make_classes
from ._tf_peers import Peer
from ._tf_plans import NoPlan, Plan, Runner, SignaturePlan, bind, check_leaves, find_concrete, peers_in

_MOST_SIGNATURES = 1024
_count_call = polymorphic_function._frequent_tracing_detector_manager.called_without_tracing
_call_unfiltered = polymorphic_function.Function.__call__.__wrapped__
_OWN_FILES = os.path.join(os.path.dirname(__file__), "")

_Run = tuple[Runner, list[Any]]  # with its inputs


def _obstacle() -> str | None:
    """What, apart from the arguments, leaves a call to tf.function."""
    graph = ops.get_default_graph()
    if graph.building_function or not context.executing_eagerly():
        return "a graph is being built"
    if eager_function_run.RUN_FUNCTIONS_EAGERLY:
        return "functions are set to run eagerly"
    if graph._distribution_strategy_stack:
        return "a distribution strategy is in use"
    return "a model is being saved" if save_context.in_save_context() else None


def _users_part_of(whole: types.TracebackType | None) -> types.TracebackType | None:
    """As tf.function shows it: the user's frames, or else the last one."""
    frames, part = list(traceback.walk_tb(whole)), None
    files = [frame.f_code.co_filename for frame, _ in frames]
    shown = [traceback_utils.include_frame(file) and not file.startswith(_OWN_FILES) for file in files]
    for frame, line in reversed(list(itertools.compress(frames, shown)) or frames[-1:]):
        part = types.TracebackType(part, frame, frame.f_lasti, line)
    return part


class _Signature:
    """The plans of one signature, by the places in which a variable is repeated. None leaves it to tf.function."""

    __slots__ = ("variables", "trace_count", "plans")

    def __init__(self, leaves: Sequence[Any]) -> None:
        self.variables = [place for place, leaf in enumerate(leaves) if type(leaf) in VARIABLES]
        self.trace_count = 0
        self.plans: dict[tuple[int, ...], Plan | None] = {}

    def repeats_in(self, leaves: Sequence[Any]) -> tuple[int, ...]:
        firsts: dict[int, int] = {}
        return tuple([firsts.setdefault(leaves[place]._handle._id, place) for place in self.variables])


class _Signatures(Front):
    def make_trace(self, miss: Miss) -> Made:
        firsts = [peer.first() for peer in peers_in(miss.tape) if peer.is_weak]
        return Made(_Signature(miss.tape.tensors), watched=firsts)

    def holds_weakly(self, value: object) -> bool:
        return type(value) is not Peer and super().holds_weakly(value)


class _BySignature:
    """Finds plans by the signature of each call."""

    def __init__(self, function: Any) -> None:
        defaults, empty = function._default_values, inspect.Parameter.empty
        self._signature = inspect.Signature(
            [
                inspect.Parameter(name, given.kind, default=defaults.get(name, empty))
                for name, given in function._function_type.parameters.items()
            ]
        )
        self._front = _Signatures(make_classes(), self._signature, holder_of_defaults(None, self._signature))
        self._finder = self._front.make_function(function._name, max_traces=_MOST_SIGNATURES, is_tree=True)

    def _make_plan(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Plan | None:
        """None if there is no trace yet."""
        tape = self._front.tape_from(self._finder._inspect(*args, **kwargs))
        check_leaves(tape)
        bound = bind(function, args, kwargs)
        concrete = find_concrete(function, bound)
        return None if concrete is None else Plan(function, concrete, bound, self._signature, tape)

    def prepare(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> _Run | None:
        found = self._finder._find(*args, **kwargs)
        if found is None:
            return None
        known, leaves = found
        repeats = known.repeats_in(leaves) if known.variables else ()
        trace_count = len(function._function_cache._primary)
        if known.trace_count != trace_count:  # a new trace may fit these calls more closely than the old one
            known.plans, known.trace_count = {}, trace_count
        plans = known.plans
        plan = plans.get(repeats)
        if plan is None and repeats in plans:
            return None
        if plan is None or (plan.originals and any(original() is None for original in plan.originals)):
            try:
                plan = self._make_plan(function, args, kwargs)
            except NoPlan:
                plan = plans[repeats] = None
            if plan is None:
                return None
            plans[repeats] = plan
        return plan, plan.inputs_from(leaves)

    def explain_call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> str | None:
        if self._make_plan(function, args, kwargs):
            return None
        difference = self._finder.explain(*args, **kwargs) or ""
        return "there is no trace for it yet" + (f": {difference}" if difference.startswith("argument") else "")


class _ByInputSignature:
    """Has the one plan of a function with an input signature."""

    def __init__(self) -> None:
        self._known: tuple[int, SignaturePlan | None] = 0, None

    def prepare(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> _Run | None:
        known_count, plan = self._known
        trace_count = len(function._function_cache._primary)
        if plan is None or known_count != trace_count:
            concrete = find_concrete(function, bind(function, args, kwargs))
            if concrete is None:
                return None
            plan = SignaturePlan(function, concrete)
            self._known = trace_count, plan
        return plan, plan.inputs_from(function, args, kwargs)

    def explain_call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> str | None:
        return None if self.prepare(function, args, kwargs) else "there is no trace for it yet"


class Function(polymorphic_function.Function):  # type: ignore[misc]
    """TensorFlow makes one of these for each instance too, when it decorates a method."""

    autograph_info__ = None  # AutoGraph then calls it as it calls a tf.function, without converting it
    _planner: _BySignature | _ByInputSignature | None = None

    def _make_planner(self) -> _BySignature | _ByInputSignature:
        self._planner = _ByInputSignature() if SignaturePlan.suits(self) else _BySignature(self)
        return self._planner

    def _run_profiled(self, runner: Runner, inputs: list[Any]) -> Any:
        call = "notTraced-xla" if self._jit_compile else "notTraced-nonXla"
        with profiler.Trace(self._name, tf_function_call=call, tracing_count=self.experimental_get_tracing_count()):
            return runner.run(inputs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """In a traceback, this frame takes the place of the one in which tf.function filters it."""
        try:
            run = None if _obstacle() else (self._planner or self._make_planner()).prepare(self, args, kwargs)
        except Exception:  # nothing has run, and tf.function has its own words for a call that does not fit
            run = None
        try:
            if run is None:
                return _call_unfiltered(self, *args, **kwargs)
            runner, inputs = run
            result = self._run_profiled(runner, inputs) if profiler.enabled else runner.run(inputs)
        except Exception as error:
            if not traceback_utils.is_traceback_filtering_enabled():
                raise
            raise error.with_traceback(_users_part_of(error.__traceback__)) from None
        _count_call(self._key_for_call_stats)  # or TensorFlow would see only the calls that trace, and warn
        return result

    def explain(self, /, *args: Any, **kwargs: Any) -> str | None:
        """Why such a call would go through tf.function, or None if it would take the fast route. Nothing is run."""
        try:
            reason = _obstacle() or (self._planner or self._make_planner()).explain_call(self, args, kwargs)
        except (ArgumentError, NoPlan) as refusal:
            reason = str(refusal)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        return reason and f"the call misses the fast route: {reason}"

    def _decorate(self, decorator: Any) -> None:
        super()._decorate(decorator)
        self._planner = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_planner": None}
