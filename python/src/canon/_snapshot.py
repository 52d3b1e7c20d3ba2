"""The containers of a call as they were before its tracer ran, and copies of them with other tensors inside.

The steps from a container to its parts are those of the paths that src/walk.c gives.
"""

import collections
from collections.abc import Sequence
from typing import Any

from ._classes import Kind, classes, container_of
from ._encoder import Path

Step = tuple[bool, Any]
_INTO: Step = (True, None)
_SCALARS = frozenset([type(None), bool, int, float, complex, str, bytes])


def _items_of(value: Any) -> dict[Step, Any]:
    base = container_of(type(value))
    if issubclass(base, dict):
        return {(False, key): item for key, item in list(base.items(value))}
    return {} if base is object else {(False, index): item for index, item in enumerate(base.__iter__(value))}


def _own_dict(value: Any) -> Any:
    return object.__getattribute__(value, "__dict__")


def _parts_of(value: Any) -> dict[Step, Any] | None:
    """None for a leaf."""
    cls = type(value)
    if cls in _SCALARS:
        return None
    if cls in (list, tuple, dict):
        return _items_of(value)
    description = classes.describe(cls)
    if description.kind == Kind.COMPOSITE:
        return {_INTO: description.detail(value)}
    if description.kind not in (Kind.RECORD, Kind.ORDERED_DICT):
        return None
    parts = _items_of(value)
    for name in description.fields:
        try:
            parts[True, name] = object.__getattribute__(value, name)
        except AttributeError:
            pass
    if description.field_set is not None and _own_dict(value) is not value:
        extras = _own_dict(value).copy().items()
        parts.update(((True, name), item) for name, item in extras if name not in description.field_set)
    return parts


class Node:
    """A value, and for a container the nodes of its parts."""

    __slots__ = ("value", "parts", "tensor", "must_be_copied")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.parts: dict[Step, Node] | None = None
        self.tensor: int | None = None  # its place among the call's tensors
        self.must_be_copied = False  # it is, or has inside it, a tensor or a way back to a container around it

    def is_still(self, value: Any) -> bool:
        if self.parts is None:
            return value is self.value
        cls = type(self.value)
        parts = _parts_of(value) if type(value) is cls else None
        if parts is None or list(parts) != list(self.parts):
            return False
        return all(node.is_still(parts[step]) for step, node in self.parts.items())


def _take(value: Any, around: set[int]) -> Node:
    if type(value) is Node:
        return value
    node = Node(value)
    if id(value) in around:
        node.must_be_copied = True
    elif (parts := _parts_of(value)) is not None:
        around.add(id(value))
        node.parts = {step: _take(part, around) for step, part in parts.items()}
        node.must_be_copied = any(part.must_be_copied for part in node.parts.values())
        around.remove(id(value))
    return node


def _fill(copy: Any, node: Node, parts: dict[Step, Any]) -> None:
    """Runs none of the class's own code, which may expect other arguments or refuse a placeholder."""
    base = container_of(type(copy))
    description = None if type(copy) is base and base in (list, tuple, dict) else classes.describe(type(copy))
    if description and description.field_set is not None and _own_dict(node.value) is node.value:
        object.__setattr__(copy, "__dict__", copy)
    for (is_attribute, key), part in parts.items():
        if description and is_attribute and key in description.fields:
            object.__setattr__(copy, key, part)
        elif is_attribute:
            _own_dict(copy)[key] = part
        elif base is list:
            list.append(copy, part)
        elif base is not tuple:
            (base if base is collections.OrderedDict else dict).__setitem__(copy, key, part)


def _build(node: Node, tensors: Sequence[Any], around: dict[int, Any]) -> Any:
    value, cls = node.value, type(node.value)
    if node.tensor is not None:
        return tensors[node.tensor]
    if node.parts is None:
        return around.get(id(value), value)
    if not node.must_be_copied and node.is_still(value):
        return value
    if _INTO in node.parts:
        unflatten = classes.describe(cls).unflatten
        if not unflatten and node.must_be_copied:
            raise TypeError(f"{cls.__name__} was registered without `unflatten`")
        return unflatten(_build(node.parts[_INTO], tensors, around)) if unflatten else value

    base = container_of(cls)
    if base is not tuple:
        around = {**around, id(value): base.__new__(cls)}
    parts = {step: _build(part, tensors, around) for step, part in node.parts.items()}
    if base is not tuple:
        copy = around[id(value)]
    else:
        items = [part for (is_attribute, _), part in parts.items() if not is_attribute]
        copy = cls(items) if hasattr(cls, "n_sequence_fields") else tuple.__new__(cls, items)
    _fill(copy, node, parts)
    return copy


class Snapshot:
    def __init__(self, arguments: dict[str, Any], paths: Sequence[Path]) -> None:
        """An argument that is a Node already is not looked into."""
        self._arguments = {name: _take(value, set()) for name, value in arguments.items()}
        for place, ((_, name), *steps) in enumerate(paths):
            node = self._arguments[name]
            for step in steps:
                node.must_be_copied = True
                if not node.parts or step not in node.parts:
                    raise RuntimeError(f"argument {name} changed while it was being read")
                node = node.parts[step]
            node.tensor = place

    def with_tensors(self, tensors: Sequence[Any]) -> dict[str, Any]:
        """Shares each container that has no tensor inside it and has not changed."""
        return {name: _build(node, tensors, {}) for name, node in self._arguments.items()}
