"""The first place where a call differs from the closest one that has been traced, in words."""

import bisect
import reprlib
import struct
from collections.abc import Callable, Iterable

from ._descriptions import Classes
from ._tape import HAS_ADDRESS, HEAD, Tag, Tape

_DTYPES = {
    "?": "bool", "b": "int8", "B": "uint8", "h": "int16", "H": "uint16", "i": "int32", "I": "uint32", "l": "int64",
    "L": "uint64", "q": "longlong", "Q": "ulonglong", "e": "float16", "f": "float32", "d": "float64",
    "g": "longdouble", "F": "complex64", "D": "complex128", "G": "clongdouble",
}  # fmt: skip
_ORDERS = ("strided", "C order", "Fortran order")
_ALIGNED, _WRITEABLE = 0x100, 0x400


def _longest(limit: int, holds_for: Callable[[int], bool]) -> int:
    return bisect.bisect_left(range(1, limit + 1), True, key=lambda size: not holds_for(size))


def _common_start(first: bytes, second: bytes) -> int:
    return _longest(min(len(first), len(second)), lambda size: first[:size] == second[:size])


def _likeness(first: bytes, second: bytes) -> int:
    start = _common_start(first, second)
    return start + _longest(min(len(first), len(second)) - start, lambda size: first[-size:] == second[-size:])


def _words(signature: bytes, offset: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"={count}q", signature, offset)


def _dtype(letter: int) -> str:
    return _DTYPES.get(chr(letter), "another dtype")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def another(class_name: str) -> str:
    return f": it counts by identity, and another {class_name} was traced"


class _Comparison:
    """The two signatures are the same up to one node, so that node begins at the same offset in both."""

    def __init__(self, classes: Classes, tape: Tape, cached: bytes, ranks_only: bool) -> None:
        self._classes, self._tape, self._cached, self._ranks_only = classes, tape, cached, ranks_only
        self._node = bisect.bisect_right(tape.offsets, _common_start(tape.signature, cached)) - 1
        self._offset = tape.offsets[self._node]

    def _show(self, signature: bytes) -> str:
        """The value at the offset."""
        tag, word = HEAD.unpack_from(signature, self._offset)
        tag, rest = tag & ~HAS_ADDRESS, self._offset + HEAD.size
        if tag in (Tag.TEXT, Tag.BYTES, Tag.BIG_INT):
            data = signature[rest : rest + word]
            text = data.decode(errors="surrogatepass") if tag != Tag.BYTES else ""
            return text[:40] if tag == Tag.BIG_INT else reprlib.repr(data if tag == Tag.BYTES else text)
        if tag in (Tag.INT, Tag.FLOAT):
            return repr(struct.unpack_from("=q" if tag == Tag.INT else "=d", signature, self._offset + 1)[0])
        if tag == Tag.COMPLEX:
            return repr(complex(*struct.unpack_from("=2d", signature, self._offset + 1)))
        if tag in (Tag.LIST, Tag.TUPLE, Tag.DICT):
            return f"a {Tag(tag).name.lower()} of {_count(word // 2 if tag == Tag.DICT else word, 'item')}"
        if tag in (Tag.OBJECT, Tag.TENSOR):
            return f"an instance of {self._classes.name_of(word) or 'a class that is gone'}"
        if tag in (Tag.REFERENCE, Tag.ALIAS):
            return f"the same object as {self._tape.place_of(word)}"
        if tag == Tag.DTYPE:
            return _dtype(word)
        return "None" if tag == Tag.NONE else "nothing" if tag == Tag.ABSENT else repr(bool(word))

    def _facts_of_tensor(self, signature: bytes, offset: int) -> dict[str, object]:
        flags, rank = _words(signature, offset, 2)
        dims = _words(signature, offset + 16, 0 if self._ranks_only else max(rank, 0))
        offset += 16 + 8 * len(dims)
        layout = _words(signature, offset + 8, _words(signature, offset, 1)[0])
        return {
            "dtype": _dtype(flags >> 16),
            "rank": "unknown" if rank < 0 else rank,
            **{f"dimension {place}": "unknown" if size == -1 else size for place, size in enumerate(dims)},
            "writeability": "writeable" if flags & _WRITEABLE else "read-only",
            "alignment": "aligned" if flags & _ALIGNED else "unaligned",
            "layout": _ORDERS[layout[0] % 3 if self._ranks_only and layout else flags & 3],
            "strides": layout,
        }

    def _difference_in_instance(self) -> str:
        ours, theirs, offset = self._tape.signature, self._cached, self._offset + HEAD.size
        if self._tape.has_address(self._node):
            if _words(ours, offset, 1) != _words(theirs, offset, 1):
                description, value = self._tape.instances[self._node], self._tape.values[self._node]
                if isinstance(description.read, dict):
                    known = {id(each): repr(each) for each in list(description.read)}
                    return f": {value!r}, but {known.get(_words(theirs, offset, 1)[0], 'another')} is cached"
                return another(description.name)
            offset += 8
        if self._tape.tag_of(self._node) == Tag.OBJECT:
            return ": it has another number of items than the one that is cached"
        facts = zip(self._facts_of_tensor(ours, offset).items(), self._facts_of_tensor(theirs, offset).values())
        return next(f", {name}: {fact}, but {cached} is cached" for (name, fact), cached in facts if fact != cached)

    def text(self) -> str:
        place = f"argument {self._tape.place_of(self._node)}"
        heads = {
            signature[self._offset : self._offset + HEAD.size] for signature in (self._tape.signature, self._cached)
        }
        if len(heads) == 1 and self._node in self._tape.instances:
            return place + self._difference_in_instance()
        ours, theirs = self._show(self._tape.signature), self._show(self._cached)
        return f"{place}: {ours}, but {'another' if ours == theirs else theirs} is cached"


def difference(classes: Classes, tape: Tape, signatures: Iterable[bytes], ranks_only: bool) -> str | None:
    """None if no signature is another call's."""
    others = [signature for signature in signatures if not signature.startswith(tape.signature)]
    if not others:
        return None
    closest = max(others, key=lambda signature: _likeness(tape.signature, signature))
    return _Comparison(classes, tape, closest, ranks_only).text()
