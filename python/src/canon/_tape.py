"""What a walk of src/walk.h has read: a node for each value, numbered in the order in which they were met.

A node's parts follow it. Its bytes in the signature begin with a tag and a word.
"""

import enum
import functools
import reprlib
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._descriptions import Description

Step = tuple[bool, Any]  # (is_attribute, key)
HEAD = struct.Struct("=BQ")
HAS_ADDRESS = 0x80  # in a tag: the instance counts by identity, and its address follows the head
_MOST_STEPS_SHOWN = 24


class Region(enum.IntEnum):
    """What becomes of the tensors in a part of an argument, as in src/walk.h."""

    PASSED = 0
    HELD = 1
    CONTENT = 2
    KEY = 3


class Tag(enum.IntEnum):
    NONE = 0
    BOOL = 1
    INT = 2
    BIG_INT = 3  # as TEXT, in hexadecimal
    FLOAT = 4
    COMPLEX = 5  # the imaginary part follows
    TEXT = 6  # the word is the size of the bytes that follow
    BYTES = 7
    LIST = 8  # the word is the number of parts
    TUPLE = 9
    DICT = 10  # its parts are keys and values in turn
    DTYPE = 11  # the word is NumPy's letter, or 0 if a part spells it
    OBJECT = 12  # the word is the class's token, and the number of parts follows, unless it is interned
    TENSOR = 13  # likewise; src/tensors.c says what follows
    REFERENCE = 14  # the word is an earlier node
    ALIAS = 15  # likewise, but that was in another region, so the value is read again as the one part
    ABSENT = 16


class Tape:
    def __init__(
        self,
        names: Sequence[str],
        signature: bytes,
        values: list[Any],
        instances: "dict[int, Description]",
        rows: bytes,
        tensors: tuple[Any, ...],
    ) -> None:
        """`names` are those of the arguments, which are the nodes that have no parent."""
        self.names, self.signature, self.values = names, signature, values
        self.instances, self.tensors = instances, tensors
        numbers = memoryview(rows).cast("I")
        self.offsets, self.part_counts, self.regions = numbers[0::3], numbers[1::3], numbers[2::3]

    def tag_of(self, node: int) -> int:
        return self.signature[self.offsets[node]] & ~HAS_ADDRESS

    def word_of(self, node: int) -> int:
        word: int = HEAD.unpack_from(self.signature, self.offsets[node])[1]
        return word

    def has_address(self, node: int) -> bool:
        return bool(self.signature[self.offsets[node]] & HAS_ADDRESS)

    def addressed(self) -> list[int]:
        """The nodes that count by identity."""
        return [node for node in self.instances if self.signature[self.offsets[node]] & HAS_ADDRESS]

    @functools.cached_property
    def ends(self) -> list[int]:
        """For each node, the first one after all that is inside it."""
        count = len(self.values)
        ends = list(range(1, count + 1))
        for node, part_count in zip(reversed(range(count)), self.part_counts[::-1]):
            end = node + 1
            while part_count and end < count:  # a tape that a refusal cut short lacks some parts
                end, part_count = ends[end], part_count - 1
            ends[node] = end
        return ends

    def _between(self, node: int, end: int) -> list[int]:
        found, ends = [], self.ends
        while node < end:
            found.append(node)
            node = ends[node]
        return found

    def parts_of(self, node: int) -> list[int]:
        return self._between(node + 1, self.ends[node])

    @functools.cached_property
    def roots(self) -> list[int]:
        return self._between(0, len(self.values))

    @functools.cached_property
    def _parents(self) -> dict[int, tuple[int, int, int]]:
        """For each part: its parent, its place there, and the part before it."""
        found = {}
        for node, part_count in enumerate(self.part_counts):
            if part_count:
                parts = self.parts_of(node)
                found.update({part: (node, place, parts[place - 1]) for place, part in enumerate(parts)})
        return found

    def tensor_nodes(self) -> list[int]:
        """The node of each of `self.tensors`. A tensor that is repeated has its first node each time."""
        found = [node for node in self.instances if self.tag_of(node) == Tag.TENSOR and not self.regions[node]]
        if len(found) == len(self.tensors):
            return found
        found = []
        for node, region in enumerate(self.regions):
            first = self.word_of(node) if self.tag_of(node) == Tag.REFERENCE else node
            if region == Region.PASSED and self.tag_of(first) == Tag.TENSOR:
                found.append(first)
        return found

    def _step_in_items(self, parent: int, place: int, before: int) -> Step | None:
        container = self.values[parent]
        if not isinstance(container, dict):
            fields = getattr(type(container), "_fields", ()) if isinstance(container, tuple) else ()
            return (True, fields[place]) if place < len(fields) else (False, place)
        if place % 2 == 0:
            return True, f"keys()[{place // 2}]"
        return self._is_dict_of_attributes(parent), self.values[before]

    def _is_dict_of_attributes(self, node: int) -> bool:
        parent, place, _ = self._parents.get(node, (-1, 0, 0))
        if parent >= 0 and self.tag_of(parent) == Tag.ALIAS:
            return self._is_dict_of_attributes(parent)
        return parent in self.instances and self._attribute_at(parent, place) == "__dict__"

    def _attribute_at(self, node: int, place: int) -> str | None:
        """The name of an instance's part, if that is one of its slots or its __dict__."""
        description = self.instances[node]
        names = [name for _, name in description.slots] + ["__dict__"] * description.has_dict
        has_content = self.tag_of(node) == Tag.TENSOR and self.regions[node] and not self.has_address(node)
        place -= self.part_counts[node] - len(names) - bool(has_content)
        return names[place] if 0 <= place < len(names) else None

    def _step_to(self, node: int) -> Step | None:
        """None for a step that has no name, as into what `flatten` returns."""
        parent, place, before = self._parents[node]
        if self.tag_of(parent) in (Tag.ALIAS, Tag.DTYPE):
            return None
        if parent not in self.instances:
            owner, place_in_owner, _ = self._parents.get(parent, (-1, 0, 0))
            names = self.instances[owner].read_names if owner in self.instances and place_in_owner == 0 else ()
            return (True, names[place]) if place < len(names) else self._step_in_items(parent, place, before)
        description, attribute = self.instances[parent], self._attribute_at(parent, place)
        if attribute:
            return None if attribute == "__dict__" else (True, attribute)
        if self.tag_of(parent) == Tag.TENSOR:
            names = description.fact_names
            return (True, names[place]) if place < len(names) and names[place] else None
        place -= description.read is not None
        return self._step_in_items(parent, place, before) if place >= 0 else None

    def _path_of(self, node: int) -> tuple[str, list[Step]]:
        """The argument's name, and the steps from there to the node."""
        steps = []
        while node in self._parents:
            steps.append(self._step_to(node))
            node = self._parents[node][0]
        return self.names[self.roots.index(node)], [step for step in reversed(steps) if step]

    def keys_to(self, node: int) -> tuple[str, list[Any]]:
        """The same by keys and positions alone, which can be compared."""
        keys = []
        while node in self._parents:
            node, place, before = self._parents[node]
            keys.append(self.values[before] if isinstance(self.values[node], dict) and place % 2 else place)
        return self.names[self.roots.index(node)], keys[::-1]

    def place_of(self, node: int) -> str:
        name, steps = self._path_of(node)
        words = [f".{key}" if is_attribute else f"[{reprlib.repr(key)}]" for is_attribute, key in steps]
        if len(words) > _MOST_STEPS_SHOWN:
            words[_MOST_STEPS_SHOWN // 2 : -_MOST_STEPS_SHOWN // 2] = [" ... "]
        return name + "".join(words)
