"""The Python side of a canon.Function: its parameters, and what happens on a miss and in an explanation."""

import inspect
import re
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _dtypes, _jax
from ._canon import Function
from ._encoder import Encoder, Path, Pin, keepers_of

_UNLIMITED = 2**64 - 1
_WRAPPER = re.compile(r", field (0(?=, (dimension \d+|rank|dtype):)|\d+(?=, key ))")


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # an annotation may name what is not defined yet
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def _defaults_in(signature: inspect.Signature) -> tuple[tuple[Any, ...], dict[str, Any]]:
    optional = [given for given in signature.parameters.values() if given.default is not given.empty]
    positional = tuple(given.default for given in optional if given.kind != given.KEYWORD_ONLY)
    return positional, {given.name: given.default for given in optional if given.kind == given.KEYWORD_ONLY}


def holder_of_defaults(function: object, signature: inspect.Signature) -> types.FunctionType:
    """The plain function that `signature` was read from, whose defaults can change, or else a stand-in for one."""
    while function is not None and not hasattr(function, "__signature__"):
        inner = function.__func__ if inspect.ismethod(function) else getattr(function, "__wrapped__", None)
        if inner is None and isinstance(function, types.FunctionType):
            return function
        function = inner
    holder = types.FunctionType((lambda: None).__code__, {})
    holder.__defaults__, holder.__kwdefaults__ = _defaults_in(signature)
    return holder


class Miss(NamedTuple):
    """A call that has no trace in memory, and what a walk of it found."""

    values: tuple[Any, ...]  # the positional arguments, and then those with keywords
    keywords: tuple[str, ...] | None
    has_instance: bool
    signature: bytes
    tensors: tuple[Any, ...]
    paths: Sequence[Path]
    pins: Sequence[Pin]


class Front:
    """The extension calls make_record(), complete_stats() and explain()."""

    def __init__(self, signature: inspect.Signature, defaults: types.FunctionType) -> None:
        self.signature, self.defaults = signature, defaults
        self._argument_names = [*signature.parameters, "self"]

    def make_function(
        self,
        title: str,
        encoder: Encoder,
        *,
        max_traces: int | None,
        setting: Callable[[], object] | None = None,
        **options: Any,
    ) -> Function[Any]:
        if setting:
            self._argument_names.insert(-1, "setting")
        return Function(
            front=self,
            encoder=encoder,
            classes=encoder.classes,
            dtypes=_dtypes.stand_ins,
            title=title,
            names=tuple(self.signature.parameters),
            kinds=bytes(given.kind for given in self.signature.parameters.values()),
            defaults=self.defaults,
            setting=setting,
            max_traces=max_traces or _UNLIMITED,
            **{"ranks_only": False, "layout": False, "dict_order": False, "by_name": False, **options},
        )

    def make_trace(self, miss: Miss) -> object:
        raise NotImplementedError

    def make_record(self, function: Function[Any], *parts: Any) -> tuple[object, ...]:
        """What to call, and then what must live as long as it does."""
        miss = Miss(*parts)
        trace = self.make_trace(miss)
        return _jax.direct_call(trace), trace, keepers_of(function, miss.pins)

    def complete_stats(self, stats: dict[str, float]) -> dict[str, float]:
        return stats

    def explain(self, reason: bytes | None, pins: Sequence[Pin]) -> str | None:
        """The library numbers the arguments, and shows the records that some tensors and dicts are written in."""
        if reason is None:
            return None
        text = _WRAPPER.sub("", reason.decode(errors="replace"))
        return re.sub(r"^argument (\d+)", lambda found: f"argument {self._argument_names[int(found[1])]}", text)
