"""Merge-device functions."""

from typing import Protocol

from ._canon import DeviceSpec


class _Placed(Protocol):
    @property
    def device(self) -> str | None: ...


class MergeDevice:
    """Fills the fields that a node's device leaves unset from one scope."""

    __slots__ = ("_scope",)

    def __init__(self, scope: DeviceSpec) -> None:
        self._scope = scope

    def __call__(self, node_def: _Placed) -> DeviceSpec:
        return self._scope.make_merged_spec(DeviceSpec.from_string(node_def.device))

    def shortcut_string_merge(self, node_def: _Placed) -> str:
        return self(node_def).to_string()

    @property
    def is_null_merge(self) -> bool:
        return self._scope == _UNSET

    def __repr__(self) -> str:
        return f"merge_device({self._scope.to_string()!r})"


_UNSET = DeviceSpec()
_mergers: dict[DeviceSpec, MergeDevice] = {}  # no larger than the library's own table of specs


def merge_device(spec: DeviceSpec | MergeDevice | str | None) -> MergeDevice:
    """The merge function of a scope, which may be a tf.DeviceSpec. Equal scopes give the very same function."""
    if isinstance(spec, MergeDevice):
        return spec
    scope = DeviceSpec.from_string(spec) if spec is None or isinstance(spec, str) else _UNSET.make_merged_spec(spec)
    return _mergers.get(scope) or _mergers.setdefault(scope, MergeDevice(scope))
