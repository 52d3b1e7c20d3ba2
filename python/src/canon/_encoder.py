"""What a walk of the arguments asks of Python, for one function, and what keeps a signature's tokens true."""

import collections
import functools
import weakref
from collections.abc import Iterable
from typing import Any

from . import _dtypes
from ._canon import Function, forget_object, watch
from ._classes import Classes

Path = tuple[tuple[bool, Any], ...]  # (is_attribute, key) for each step; an attribute may be None, or a link's number
Pin = tuple[Any, Any, Path]  # the address of the first is a token, which stands for the second


class _Peer:
    """Stands for the objects that equal one object. Traces and calls under way hold it, and nothing else does."""

    __slots__ = ("first", "is_weak", "_bucket", "__weakref__")

    def __init__(self, value: object, keep: bool, bucket: "_Bucket") -> None:
        self.is_weak = not keep and bool(type(value).__weakrefoffset__)
        self.first: Any = weakref.ref(value) if self.is_weak else lambda: value
        self._bucket = bucket


class _Bucket(frozenset[int]):
    """The peers of one hash, oldest first, which keep it alive. As a set of that hash, it is compared in C.

    A dict of peers would not do: threads can add equal keys to one while it runs an __eq__ that is written in Python.
    """

    __slots__ = ("peers",)
    peers: list[weakref.ref[_Peer]]

    def find(self, value: object) -> tuple[_Peer, object] | None:
        for reference in self.peers.copy():
            peer = reference()
            first = peer.first() if peer else None
            if peer and type(first) is type(value) and (first is value or first == value):
                return peer, first
        return None


class Encoder:
    add_dtype = staticmethod(_dtypes.add)

    def __init__(self, classes: Classes, keep_equal: bool = False) -> None:
        self.add_class, self.fault_of = classes.describe, classes.fault_of
        self.classes = classes.descriptions
        self._keep_equal = keep_equal
        self._buckets: dict[weakref.ref[_Bucket], weakref.ref[_Bucket]] = {}
        pop = self._buckets.pop
        self._forget_bucket = lambda reference: pop(reference, None)

    def peer_of(self, value: object) -> tuple[_Peer, object]:
        """Also returns the first of the equal objects, so that it cannot die before its death is watched."""
        fresh = _Bucket((hash(value),))
        fresh.peers = []
        reference, bucket = weakref.ref(fresh, self._forget_bucket), None
        while bucket is None:
            bucket = self._buckets.setdefault(reference, reference)()
        found = bucket.find(value)
        if found:
            return found
        peer = _Peer(value, self._keep_equal, bucket)
        bucket.peers.append(weakref.ref(peer, bucket.peers.remove))
        return bucket.find(value) or (peer, value)  # another thread may have added one first

    @staticmethod
    def in_order(ordered: Any) -> dict[Any, Any]:
        return dict(collections.OrderedDict.items(ordered))

    @staticmethod
    def place_of(path: Path) -> str:
        def spell(is_attribute: bool, key: object) -> str:
            if not is_attribute:
                return f"[{key!r}]"
            return "" if key is None else ".<linked>" if isinstance(key, int) else f".{key}"

        return str(path[0][1]) + "".join(spell(*step) for step in path[1:])

    @staticmethod
    def bytes_of(number: int) -> bytes:
        return number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)


def keepers_of(function: Function[Any], pins: Iterable[Pin]) -> list[object]:
    """What a trace holds so that each address in its signature goes on meaning one object.

    That is the object itself or, if it can be, a weak reference that drops the trace when the object dies.
    """
    keepers: list[object] = []
    for anchor, subject in {id(anchor): (anchor, subject) for anchor, subject, _ in pins}.values():
        is_weak = bool(type(subject).__weakrefoffset__) if anchor is subject else anchor and anchor.is_weak
        if is_weak:
            keepers.append(watch(subject, functools.partial(forget_object, weakref.ref(function), id(anchor))))
        if not is_weak or anchor is not subject:
            keepers.append(anchor)
    return keepers
