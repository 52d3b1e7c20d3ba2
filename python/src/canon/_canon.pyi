from collections.abc import Callable
from types import FunctionType
from typing import Any, Generic, TypedDict, TypeVar, final

_Result = TypeVar("_Result")

version: str

def new_token() -> int: ...
def note_collection(phase: str, details: object, /) -> None: ...
def watch(subject: object, callback: Callable[[Any], object], /) -> object:
    """A weak reference whose callback is sure to run, so long as note_collection() is in gc.callbacks."""

def forget_class(classes: dict[int, Any], address: int, reference: object = ..., /) -> None: ...
def forget_object(function: Callable[[], object], token: int, reference: object, /) -> None: ...
def store_open(location: bytes, salt: bytes, /) -> object: ...
def store_begin(
    store: object, function: bytes, signature: bytes, load: Callable[[bytes], object], is_last_try: bool, /
) -> tuple[Callable[..., Any] | None, object] | None:
    """A loaded trace or else a lease, which may be None too. None alone if another process is tracing."""

def store_end(lease: object, data: bytes | None, /) -> None: ...
def store_stats(store: object, /) -> tuple[int, int, int, bytes]:
    """Loads, saves, errors, and the latest error."""

class ArgumentError(TypeError): ...

class _StoreStats(TypedDict, total=False):
    loads: int
    saves: int
    store_errors: int

class _Stats(_StoreStats):
    hits: int
    traces: int
    failures: int
    evictions: int
    entries: int
    tracing_seconds: float

@final
class Function(Generic[_Result]):
    __name__: str
    __wrapped__: Callable[..., _Result]
    def __init__(
        self,
        *,
        front: object,
        encoder: object,
        classes: dict[int, Any],
        dtypes: dict[Any, object],
        title: str,
        names: tuple[str, ...],
        kinds: bytes,
        defaults: FunctionType,
        setting: Callable[[], object] | None,
        max_traces: int,
        ranks_only: bool,
        layout: bool,
        dict_order: bool,
        by_name: bool,
    ) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> _Result: ...
    def __get__(self, instance: object, owner: type | None = ...) -> Function[_Result]: ...
    def explain(self, /, *args: Any, **kwargs: Any) -> str | None: ...
    def stats(self) -> _Stats: ...
    def clear(self) -> None: ...
    def _find(self, /, *args: Any, **kwargs: Any) -> tuple[Any, tuple[Any, ...]] | None: ...
    def _inspect(self, /, *args: Any, **kwargs: Any) -> tuple[bytes, tuple[Any, ...], list[Any], list[Any]]: ...

@final
class Method: ...

@final
class DeviceSpec:
    def __init__(
        self,
        job: str | None = ...,
        replica: int | None = ...,
        task: int | None = ...,
        device_type: str | None = ...,
        device_index: int | None = ...,
    ) -> None: ...
    @property
    def job(self) -> str | None: ...
    @property
    def replica(self) -> int | None: ...
    @property
    def task(self) -> int | None: ...
    @property
    def device_type(self) -> str | None: ...
    @property
    def device_index(self) -> int | None: ...
    @staticmethod
    def from_string(spec: str | None, /) -> DeviceSpec: ...
    def parse_from_string(self, spec: str | None, /) -> DeviceSpec: ...
    def to_string(self) -> str: ...
    def make_merged_spec(self, dev: DeviceSpec, /) -> DeviceSpec: ...
    def replace(
        self,
        *,
        job: str | None = ...,
        replica: int | None = ...,
        task: int | None = ...,
        device_type: str | None = ...,
        device_index: int | None = ...,
    ) -> DeviceSpec: ...
