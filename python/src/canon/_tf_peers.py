"""tf.function takes equal objects for one, whatever their state. So in its signatures, a peer stands for them all."""

import weakref
from typing import Any


class Peer:
    """Stands for the objects that equal one object. Plans and calls under way hold it, and nothing else does."""

    __slots__ = ("first", "is_weak", "_bucket", "__weakref__")

    def __init__(self, value: object, bucket: "_Bucket") -> None:
        self.is_weak = bool(type(value).__weakrefoffset__)
        self.first: Any = weakref.ref(value) if self.is_weak else lambda: value
        self._bucket = bucket


class _Bucket(frozenset[int]):
    """The peers of one hash, oldest first, which keep it alive. As a set of that hash, it is compared in C.

    A dict of peers would not do: threads can add equal keys to one while it runs an __eq__ that is written in Python.
    """

    __slots__ = ("peers",)
    peers: list[weakref.ref[Peer]]

    def find(self, value: object) -> Peer | None:
        for reference in self.peers.copy():
            peer = reference()
            first = peer.first() if peer else None
            if peer and type(first) is type(value) and (first is value or first == value):
                return peer
        return None


class Peers:
    def __init__(self) -> None:
        self._buckets: dict[weakref.ref[_Bucket], weakref.ref[_Bucket]] = {}
        pop = self._buckets.pop
        self._forget_bucket = lambda reference: pop(reference, None)

    def of(self, value: object) -> Peer:
        fresh = _Bucket((hash(value),))
        fresh.peers = []
        reference, bucket = weakref.ref(fresh, self._forget_bucket), None
        while bucket is None:
            bucket = self._buckets.setdefault(reference, reference)()
        found = bucket.find(value)
        if found:
            return found
        peer = Peer(value, bucket)
        bucket.peers.append(weakref.ref(peer, bucket.peers.remove))
        return bucket.find(value) or peer  # another thread may have added one first
