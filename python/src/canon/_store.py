"""Traces that outlast a process, through libcanon-store."""

import functools
import os
import threading
import warnings
from collections.abc import Callable
from typing import Any

from . import _canon

Trace = Callable[..., Any]

_MOST_OPEN_STORES = 16
_MOST_FRESH_NAMES = 65536


@functools.lru_cache(maxsize=_MOST_OPEN_STORES)
def _handle_of(location: bytes, salt: bytes) -> object:
    """Functions share one, and with it its descriptors."""
    return _canon.store_open(location, salt)


class Store:
    """One traced function's use of a store. Whatever goes wrong is warned of once, and the call goes on."""

    def __init__(
        self,
        *,
        store: "str | os.PathLike[str]",
        salt: str | bytes,
        dump: Callable[[Any], bytes],
        load: Callable[[bytes], Trace],
    ) -> None:
        self._location, self._salt = os.fsencode(store), salt.encode() if isinstance(salt, str) else salt
        _canon.store_open(self._location, self._salt)  # which checks them
        if b":" not in self._location.split(b"/")[0]:  # a path is opened later, perhaps from another folder
            self._location = os.path.join(os.getcwdb(), os.path.expanduser(self._location))
        self._dump, self._load = dump, load
        self._counts = {"loads": 0, "saves": 0, "store_errors": 0}
        self._counting = threading.Lock()
        self._has_warned = False
        self._fresh: set[bytes] | None = None  # after a clear(), the names that have been traced since

    @property
    def loads(self) -> int:
        return self._counts["loads"]

    def note_clear(self) -> None:
        self._fresh = set()

    def _load_or_refuse(self, name: bytes, faults: list[str], data: bytes) -> Trace | None:
        if self._fresh is not None and name not in self._fresh:
            return None
        try:
            trace = self._load(data)
            if not callable(trace):
                raise TypeError(f"it returned {trace!r}, which is not callable")
            return trace
        except Exception as error:
            faults.append(f"`load` failed: {error!r}")
            return None

    def _dump_or_skip(self, faults: list[str], trace: Trace) -> bytes | None:
        try:
            return bytes(memoryview(self._dump(trace)))
        except Exception as error:
            faults.append(f"`dump` failed: {error!r}")
            return None

    def _report(self, faults: list[str], **counts: int) -> None:
        with self._counting:
            for name, count in {**counts, "store_errors": len(faults)}.items():
                self._counts[name] += count
        if faults and not self._has_warned:
            self._has_warned = True
            message = f"canon traces without its store where it must, since {faults[0]}"
            warnings.warn(message, RuntimeWarning, stacklevel=5)

    def load_or_trace(self, name: bytes, run_tracer: Callable[[], Trace], name_holds: Callable[[], bool]) -> Trace:
        """`name_holds` says, after tracing, whether the name still stands for what the tracer read."""
        handle, fresh = _handle_of(self._location, self._salt), self._fresh
        errors_before = _canon.store_stats(handle)[2]
        faults: list[str] = []
        load = functools.partial(self._load_or_refuse, name, faults)
        while not (found := _canon.store_begin(handle, name, b"", load)):
            pass  # each call waits only a moment, so that Ctrl-C ends the wait
        trace, lease = found
        is_loaded, is_saved, data = trace is not None, False, None
        try:
            if trace is None:
                trace = run_tracer()
                data = self._dump_or_skip(faults, trace) if lease and fresh is self._fresh and name_holds() else None
        finally:
            if lease:
                is_saved = _canon.store_end(lease, data)
        if is_saved and fresh is not None and len(fresh) < _MOST_FRESH_NAMES:
            fresh.add(name)
        _, _, errors, last_error = _canon.store_stats(handle)
        if errors > errors_before:
            faults.append(last_error.decode(errors="replace"))
        self._report(faults, loads=is_loaded, saves=is_saved)
        return trace

    def complete_stats(self, stats: dict[str, float]) -> dict[str, float]:
        traces = max(stats["traces"] - self._counts["loads"], 0)  # to the cache, a load is a build too
        return {**stats, **self._counts, "traces": traces}
