from collections.abc import Callable
from typing import Any, Generic, TypedDict, TypeVar, final

_Result = TypeVar("_Result")

version: str

def new_token() -> int: ...

class ArgumentError(TypeError): ...

class _Stats(TypedDict):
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
        name: str,
        parameters: tuple[tuple[Any, ...], ...],
        make_trace: Callable[..., Any],
        tables: object,
        traces: dict[int, Any],
        max_traces: int,
        ranks_only: bool,
        /,
    ) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> _Result: ...
    def __get__(self, instance: object, owner: type | None = ...) -> Function[_Result]: ...
    def explain(self, /, *args: Any, **kwargs: Any) -> str | None: ...
    def stats(self) -> _Stats: ...
    def clear(self) -> None: ...
    def _invalidate(self, token: int, /) -> None: ...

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
