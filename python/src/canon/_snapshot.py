"""The containers of a call as they were before its tracer ran, and copies of them with other tensors inside.

The steps from a container to its parts are those of the paths that src/walk.c gives.
"""

import collections
import types
from collections.abc import Iterable, Sequence
from typing import Any

from ._classes import Kind, classes, container_of
from ._encoder import Path

Step = tuple[bool, Any]
_INTO: Step = (True, None)
_OWNER: Step = (True, "__self__")
_SCALARS = frozenset([type(None), bool, int, float, complex, str, bytes])


def _items_of(value: Any) -> dict[Step, Any]:
    base = container_of(type(value))
    if issubclass(base, dict):
        return {(False, key): item for key, item in list(base.items(value))}
    return {} if base is object else {(False, index): item for index, item in enumerate(base.__iter__(value))}


def _is_method(value: Any) -> bool:
    return issubclass(type(value), types.MethodType)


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
    """A value, and for a container the nodes of its parts. Links and cycles make these a graph."""

    __slots__ = ("value", "parts", "tensor")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.parts: dict[Step, Node] | None = None
        self.tensor: int | None = None  # its place among the call's tensors

    def has_changed(self) -> bool:
        """Whether it has other parts now. A composite's may be made anew each time, so those are looked into."""
        if _is_method(self.value):
            return False
        pending, seen = [(self, self.value)], {self}
        for node, value in pending:
            cls = type(node.value)
            parts = _parts_of(value) if type(value) is cls else None
            if parts is None or node.parts is None or list(parts) != list(node.parts):
                return True
            for step, part in node.parts.items():
                if parts[step] is not part.value:
                    if _INTO not in (self.parts or ()) or part in seen:
                        return True
                    seen.add(part)
                    pending.append((part, parts[step]))
        return False


class _Reader:
    """Meets the containers in the order of src/walk.c, and so gives each link the same number."""

    def __init__(self, dict_order: bool) -> None:
        self.links: list[Node] = []
        self._dict_order = dict_order
        self._linked: dict[int, Node] = {}
        self._around: dict[int, Node] = {}
        self._unread: collections.deque[tuple[Node, dict[Step, Any]]] = collections.deque()

    def take(self, value: Any, is_extra: bool = False) -> Node:
        if type(value) is Node:
            return value
        known = self._around.get(id(value)) or (self._linked.get(id(value)) if is_extra else None)
        if known:
            return known
        node, parts = Node(value), _parts_of(value)
        if is_extra and _is_method(value) and classes.describe(type(value.__self__)).kind == Kind.RECORD:
            node.parts = {_OWNER: self.take(value.__self__, True)}
        elif parts is not None and is_extra:
            self._linked[id(value)] = node
            self.links.append(node)
            self._unread.append((node, parts))
        elif parts is not None:
            self._around[id(value)] = node
            self._read(node, parts, False)
            while self._unread:
                self._read(*self._unread.popleft(), True)
            del self._around[id(value)]
        return node

    def _read(self, node: Node, parts: dict[Step, Any], is_link: bool) -> None:
        value, steps = node.value, list(parts)
        if issubclass(type(value), collections.OrderedDict) and not self._dict_order:  # it is walked as a plain dict
            places = {(False, key): place for place, key in enumerate(list(dict.keys(value)))}
            steps.sort(key=lambda step: places.get(step, len(places)))
        description = classes.describe(type(value))
        if is_link and description.kind == Kind.COMPOSITE and not description.unflatten:  # it is walked as state
            return
        declared = description.fields[: description.detail] if description.kind == Kind.RECORD else ()
        own = {_INTO, *((True, name) for name in declared)}
        nodes = {step: self.take(parts[step], is_link or (step[0] and step not in own)) for step in steps}
        node.parts = {step: nodes[step] for step in parts}


def _innermost_first(roots: Iterable[Node]) -> dict[Node, list[Node]]:
    """Each node with those that hold it. It comes after its parts, unless they lead back to it."""
    holders: dict[Node, list[Node]] = {root: [] for root in roots}
    ordered, stack = {}, [(root, iter((root.parts or {}).values())) for root in holders]
    while stack:
        node, parts = stack[-1]
        part = next(parts, None)
        if part is None:
            ordered[node] = holders[node]
            stack.pop()
        elif part in holders:
            holders[part].append(node)
        else:
            holders[part] = [node]
            stack.append((part, iter((part.parts or {}).values())))
    return ordered


def _fill(node: Node, made: dict[Node, Any], missing: collections.deque[tuple[Step, Node]]) -> None:
    """Adds parts in order, as far as they are made: an `unflatten` that leads back to the copy may read them.

    Runs none of the class's own code, which may expect other arguments or refuse a placeholder.
    """
    copy = made[node]
    base = container_of(type(copy))
    description = None if type(copy) is base and base in (list, tuple, dict) else classes.describe(type(copy))
    if description and description.field_set is not None and _own_dict(node.value) is node.value:
        object.__setattr__(copy, "__dict__", copy)
    while missing and missing[0][1] in made:
        (is_attribute, key), inner = missing.popleft()
        part = made[inner]
        if description and is_attribute and key in description.fields:
            object.__setattr__(copy, key, part)
        elif is_attribute:
            _own_dict(copy)[key] = part
        elif base is list:
            list.append(copy, part)
        elif base is not tuple:
            (base if base is collections.OrderedDict else dict).__setitem__(copy, key, part)


def _make(node: Node, made: dict[Node, Any], unfinished: set[Node]) -> bool:
    """Makes the node's copy, without filling it. False if that must wait for a part."""
    cls, nodes = type(node.value), node.parts or {}
    if _is_method(node.value):
        if nodes[_OWNER] in made:
            made[node] = cls(node.value.__func__, made[nodes[_OWNER]])
        return node in made
    if _INTO in nodes:
        unflatten = classes.describe(cls).unflatten
        if unflatten and nodes[_INTO] not in unfinished:
            made[node] = unflatten(made[nodes[_INTO]])
        return node in made
    if node not in made:
        items = [part for (is_attribute, _), part in nodes.items() if not is_attribute]
        if not all(item in made for item in items):
            return False
        values = [made[item] for item in items]
        made[node] = cls(values) if hasattr(cls, "n_sequence_fields") else tuple.__new__(cls, values)
    return True


class Snapshot:
    def __init__(self, arguments: dict[str, Any], paths: Sequence[Path], dict_order: bool) -> None:
        """An argument that is a Node already is not looked into."""
        reader = _Reader(dict_order)
        self._arguments = {name: reader.take(value) for name, value in arguments.items()}
        links = {(True, number): node for number, node in enumerate(reader.links)}
        for place, ((_, name), *steps) in enumerate(paths):
            node = self._arguments[name]
            for step in steps:
                part = links.get(step) or (node.parts or {}).get(step)
                if not part:
                    raise RuntimeError(f"argument {name} changed while it was being read")
                node = part
            node.tensor = place
        self._holders = _innermost_first(self._arguments.values())

    def _with_holders(self, nodes: Iterable[Node]) -> set[Node]:
        pending = list(nodes)
        found = set(pending)
        while pending:
            holders = set(self._holders[pending.pop()]) - found
            found |= holders
            pending += holders
        return found

    def with_tensors(self, tensors: Sequence[Any]) -> dict[str, Any]:
        """Shares each container that leads to no tensor and to nothing that has changed."""
        made = {node: tensors[node.tensor] for node in self._holders if node.tensor is not None}
        with_tensor = self._with_holders(made)
        others = (node for node in self._holders if node.parts is not None and node not in with_tensor)
        copied = (with_tensor | self._with_holders(filter(Node.has_changed, others))) - made.keys()
        missing = {}
        for node in self._holders:
            cls = type(node.value)
            if node not in copied:
                made.setdefault(node, node.value)
            elif _is_method(node.value):
                continue
            elif node.parts is not None and _INTO not in node.parts:
                missing[node] = collections.deque(node.parts.items())
                if not issubclass(cls, tuple):  # empty at first, so that parts can lead back to it
                    made[node] = container_of(cls).__new__(cls)
            elif not classes.describe(cls).unflatten:
                if node in with_tensor:
                    raise TypeError(f"{cls.__name__} was registered without `unflatten`")
                made[node] = node.value
        while copied:
            progress = len(copied), len(made)
            for node, holders in self._holders.items():
                is_made = node not in copied or _make(node, made, copied)
                for each in node, *holders:
                    if each in made and each in missing:
                        _fill(each, made, missing[each])
                if is_made and not missing.get(node):
                    copied.discard(node)
            if (len(copied), len(made)) == progress:
                raise TypeError("a composite contains itself, so `unflatten` cannot make it")
        return {name: made[node] for name, node in self._arguments.items()}
