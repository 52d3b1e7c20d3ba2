"""A fast call path for tracing front ends, and TensorFlow's device specs."""

from ._canon import ArgumentError, DeviceSpec, Function
from ._canon import version as __version__
from ._classes import register_type
from ._devices import MergeDevice, merge_device
from ._tracing import Call, RetracingWarning, traced

__all__ = [
    "ArgumentError",
    "Call",
    "DeviceSpec",
    "Function",
    "MergeDevice",
    "RetracingWarning",
    "__version__",
    "merge_device",
    "register_type",
    "traced",
]
