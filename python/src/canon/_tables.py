"""From objects to tokens, for one function. src/walk.c reads the dicts, and calls the rest on a miss."""

import re
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from . import _classes
from ._canon import Function, new_token

Path = tuple[tuple[bool, Any], ...]  # (is_attribute, key) for each step; a key of None enters a composite

_FEWEST_BEFORE_A_SWEEP = 64


class Tables:
    classes = _classes.descriptions
    dtypes = _classes.dtype_numbers
    add_class = staticmethod(_classes.describe_class)
    add_dtype = staticmethod(_classes.number_dtype)

    def __init__(self, parameter_names: Sequence[str]) -> None:
        self.parameter_names = parameter_names
        self.function: Callable[[], Function[Any] | None] = lambda: None
        self.traces: dict[int, tuple[Any, list[int]]] = {}
        # Each entry is a token, and what holds or watches its object.
        self.by_equality: dict[Any, tuple[int, object]] = {}
        self.by_identity: dict[int, tuple[int, object]] = {}
        self._newest_at_last_sweep = 0
        self._sweep_at = _FEWEST_BEFORE_A_SWEEP

    def add_by_equality(self, value: object) -> tuple[int, object]:
        return self._add(self.by_equality, weakref.ref(value) if type(value).__weakrefoffset__ else value, value)

    def add_by_identity(self, value: object) -> tuple[int, object]:
        return self._add(self.by_identity, id(value), value)

    def _add(self, table: dict[Any, tuple[int, object]], key: Any, value: object) -> tuple[int, object]:
        if len(self.by_equality) + len(self.by_identity) >= self._sweep_at:
            self._sweep()
        token, tables = new_token(), weakref.ref(self)
        by_identity = table is self.by_identity

        def on_death(_: object) -> None:
            owner = tables()
            if owner:
                (owner.by_identity if by_identity else owner.by_equality).pop(key, None)
                function = owner.function()
                if function:
                    function._invalidate(token)

        holder = weakref.ref(value, on_death) if type(value).__weakrefoffset__ else value
        return table.setdefault(key, (token, holder))

    def _forget_unused(self, newest: float) -> int:
        """Drops the tokens up to `newest` that no trace has, and returns how many tokens traces have."""
        used = {token for _, tokens in self.traces.copy().values() for token in tokens}
        for table in self.by_equality, self.by_identity:
            for key, (token, _) in table.copy().items():
                if token <= newest and token not in used:
                    table.pop(key, None)
        return len(used)

    def _sweep(self) -> None:
        """Spares the recent tokens, since a call that has one may not have its trace yet."""
        used = self._forget_unused(self._newest_at_last_sweep)
        self._newest_at_last_sweep = new_token()
        left = len(self.by_equality) + len(self.by_identity)
        self._sweep_at = left + max(used, left // 2, _FEWEST_BEFORE_A_SWEEP)

    def forget_unused(self) -> None:
        self._forget_unused(float("inf"))

    def name_arguments(self, explanation: str) -> str:
        """The library numbers the arguments."""
        names = [*self.parameter_names, "self"]
        return re.sub(r"^argument (\d+)", lambda found: f"argument {names[int(found[1])]}", explanation)

    @staticmethod
    def place_of(path: Path) -> str:
        steps = ["" if key is None else f".{key}" for _, key in path]
        return str(path[0][1]) + "".join(
            step if is_attribute else f"[{key!r}]" for step, (is_attribute, key) in zip(steps[1:], path[1:])
        )

    @staticmethod
    def bytes_of(number: int) -> bytes:
        return number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)
