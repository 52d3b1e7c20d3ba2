"""Copies of a call's arguments as its tape has them, with other tensors inside.

None of a class's own code runs, apart from `unflatten`: it may expect other arguments or refuse a placeholder.
"""

import collections
import copy
from collections.abc import Sequence
from typing import Any

from ._canon import ABSENT
from ._descriptions import Copying
from ._layouts import container_of
from ._tape import Region, Tag, Tape


class Snapshot:
    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        # The tape does not have these by their parts, so they are copied before the tracer can change them.
        self.frozen = {
            node: copy.copy(tape.values[node])
            for node, description in tape.instances.items()
            if description.copying is Copying.SHALLOW and tape.regions[node] == Region.PASSED
        }

    def with_tensors(self, tensors: Sequence[Any]) -> dict[str, Any]:
        return _Copy(self, tensors).finish()


class _Copy:
    """Containers that can change are made empty at first, so that their parts can lead back to them.

    Tuples and composites are made once their parts are, the innermost first. A node that lacks a part waits for it.
    """

    def __init__(self, snapshot: Snapshot, tensors: Sequence[Any]) -> None:
        self._tape = tape = snapshot.tape
        places = list(zip(tape.tensor_nodes(), tensors))
        self._made: dict[int, Any] = dict(reversed(places))  # a repeated tensor gets the first of its stand-ins
        self._made.update((node, copy.copy(frozen)) for node, frozen in snapshot.frozen.items())
        self._with_tensors = {node for node, _ in places}
        self._without_tensors: set[int] = set()
        self._owned: set[int] = set()  # dicts that are made as the __dict__ of a copy, since some cannot be given one
        self._parts: dict[int, list[int]] = {}  # of the nodes that are not finished
        self._progress: dict[int, int] = {}  # how many of them are ready
        self._waiting: dict[int, list[int]] = collections.defaultdict(list)  # for a node to be made
        self._waiting_for_end: dict[int, list[int]] = collections.defaultdict(list)
        node = 0
        while node < len(tape.values):
            node = node + 1 if self._begin(node) else tape.ends[node]

    def _origin(self, node: int) -> int:
        tag = self._tape.tag_of(node)
        if tag == Tag.REFERENCE:
            return self._tape.word_of(node)
        return node + 1 if tag == Tag.ALIAS else node

    def _begin(self, node: int) -> bool:
        """Whether the nodes inside it have to be begun too."""
        tape = self._tape
        value, tag, description = tape.values[node], tape.tag_of(node), tape.instances.get(node)
        if tag == Tag.ALIAS:
            return True
        if tag == Tag.REFERENCE:
            if self._origin(node) not in self._parts:  # it may lie inside what is not copied
                self._made.setdefault(self._origin(node), value)
            return False
        is_container = tag in (Tag.LIST, Tag.TUPLE, Tag.DICT)
        copying = description.copying if description else Copying.BY_PARTS if is_container else Copying.NEVER
        if tape.regions[node] != Region.PASSED or copying in (Copying.NEVER, Copying.SHALLOW):
            self._made.setdefault(node, value)
            return False
        parts = tape.parts_of(node)
        self._parts[node], self._progress[node] = list(map(self._origin, parts)), 0
        if copying is Copying.BY_PARTS and not isinstance(value, tuple) and node not in self._made:
            self._made[node] = container_of(type(value)).__new__(type(value))
            attributes = self._parts[node][-1] if description and description.has_dict else node
            if attributes != node and tape.tag_of(attributes) == Tag.DICT and attributes not in self._owned:
                self._owned.add(attributes)
                self._made[attributes] = object.__getattribute__(self._made[node], "__dict__")
        return True

    def _holds_tensor(self, start: int) -> bool:
        pending, found = [start], {start}
        for node in pending:
            if node in self._with_tensors:
                return True
            parts = set(map(self._origin, self._tape.parts_of(node))) - found - self._without_tensors
            found |= parts
            pending += parts
        self._without_tensors |= found
        return False

    def _attribute_count(self, node: int) -> int:
        description = self._tape.instances.get(node)
        return len(description.slots) + description.has_dict if description else 0

    def _make(self, node: int, parts: list[Any]) -> Any:
        value, description = self._tape.values[node], self._tape.instances.get(node)
        if not description or description.copying is Copying.BY_PARTS:
            return tuple.__new__(type(value), parts)
        if description.unflatten:
            return description.unflatten(parts[0])
        if self._holds_tensor(node):
            place = self._tape.place_of(node)
            raise TypeError(
                f"argument {place} holds tensors, and {description.name} was registered without `unflatten`"
            )
        return value

    def _put(self, node: int, place: int) -> None:
        parts, target = self._parts[node], self._made[node]
        part, attribute = self._made[parts[place]], place - len(parts) + self._attribute_count(node)
        if attribute >= 0:
            slots = self._tape.instances[node].slots
            if attribute < len(slots) and part is not ABSENT:
                owner, name = slots[attribute]
                vars(owner())[name].__set__(target, part)
            elif attribute == len(slots) and object.__getattribute__(target, "__dict__") is not part:
                object.__setattr__(target, "__dict__", part)
        elif isinstance(target, list):
            list.append(target, part)
        elif place % 2:
            base: Any = collections.OrderedDict if isinstance(target, collections.OrderedDict) else dict
            base.__setitem__(target, self._made[parts[place - 1]], part)

    def _unfinished_in(self, composite: int) -> int | None:
        """A list or dict that `flatten` returned, and that lacks a part which leads back to something around it."""
        tape, node = self._tape, composite + 1
        while node < tape.ends[composite]:
            container = self._origin(node) if node == composite + 1 else node
            if container in self._parts and container not in tape.instances:
                return container
            node = tape.ends[node] if node in tape.instances else node + 1
        return None

    def _advance(self, node: int) -> list[int]:
        """Goes on until a part is missing. Returns the nodes that need no longer wait for this one."""
        parts, woken = self._parts[node], []
        item_count = len(parts) - self._attribute_count(node)
        for place in range(self._progress[node], len(parts) + 1):
            if place == item_count and node not in self._made:
                is_composite = node in self._tape.instances and self._tape.instances[node].unflatten
                unfinished = self._unfinished_in(node) if is_composite else None
                if unfinished is not None:
                    self._waiting_for_end[unfinished].append(node)
                    break
                self._made[node] = self._make(node, [self._made[part] for part in parts[:place]])
                woken = self._waiting.pop(node, [])
            if place == len(parts):
                del self._parts[node]
                woken += self._waiting_for_end.pop(node, [])
            elif parts[place] not in self._made:
                self._progress[node] = place
                self._waiting[parts[place]].append(node)
                break
            elif node in self._made:
                self._put(node, place)
        return woken

    def finish(self) -> dict[str, Any]:
        tape = self._tape
        empty = [node for node in self._parts if node in self._made]
        unmade = sorted(self._parts.keys() - self._made.keys(), key=lambda node: (tape.ends[node], -node))
        for node in empty + unmade:
            pending = [node]
            while pending:
                pending += self._advance(pending.pop())
        if self._parts:
            raise TypeError("a composite contains itself, so `unflatten` cannot make it")
        return {name: self._made[self._origin(root)] for name, root in zip(tape.names, tape.roots)}
