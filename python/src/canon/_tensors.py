"""What counts in a tensor: all that is not its content. No framework is imported, since its arrays bring it along."""

import functools
import hashlib
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

from . import _code
from ._canon import know_dtypes
from ._descriptions import Description, Kind, slots_of
from ._layouts import is_native, method_of

_USUAL_NAMES = ("dtype", "layout", "device", "requires_grad", "weak_type", "writeable")


def described(describe: Callable[[Any], Any] | None) -> Description:
    return Description(Kind.TENSOR, read=describe, fact_names=("dtype",))


def _with_facts(shape: object, strides: object, /, **facts: object) -> Description:
    return Description(Kind.TENSOR, facts=(shape, strides, *facts.values()), fact_names=tuple(facts))


def _with_attributes(description: Description, cls: type) -> Description:
    slots = slots_of(base for base in cls.__mro__ if not is_native(base))
    return description._replace(slots=slots, has_dict=bool(cls.__dictoffset__))


def _attributes_set_by(cls: type) -> set[str]:
    names = {name for base in cls.__mro__ for name in vars(base)}
    names.update(getattr(cls, "__dataclass_fields__", ()))
    for base in cls.__mro__:
        for member in vars(base).values():
            function = getattr(member, "fset", None) or getattr(member, "fget", member)
            function = getattr(function, "__func__", function)
            if isinstance(function, types.FunctionType):
                names |= _code.uses_of(function.__code__).assigned
    return names


def _other_attributes(known: set[str], tensor: object) -> dict[str, object]:
    return {name: value for name, value in getattr(tensor, "__dict__", {}).items() if name not in known}


def _is_writeable(tensor: object) -> object:
    return getattr(getattr(tensor, "flags", None), "writeable", None)


def by_usual_names(cls: type, registered: type) -> Description:
    """The registered class's own attributes hold the content, so only those that a subclass adds count."""
    facts: dict[str, object] = {name: name for name in _USUAL_NAMES}
    facts["flags.writeable"] = _is_writeable
    if cls is not registered:
        facts[""] = functools.partial(_other_attributes, _attributes_set_by(registered) | {"shape", *_USUAL_NAMES})
    description = _with_facts("shape", "stride" if hasattr(cls, "stride") else "strides", **facts)
    return description._replace(slots=slots_of(base for base in cls.__mro__ if base not in registered.__mro__))


def _spell_dtype(dtype: Any) -> object:
    """NumPy's own instance for a plain number, and otherwise values that tell the dtype from all others."""
    if dtype.names is None and dtype.subdtype is None and dtype.metadata is None:
        if dtype.kind in "biufc" and dtype.isnative and dtype.isbuiltin != 2:
            return sys.modules["numpy"].dtype(dtype.char)
        if dtype.isbuiltin == 2:  # another package's, such as bfloat16
            return dtype.str, dtype.type
        if dtype.kind in "biufcmMOSU":
            return dtype.str
    fields = [(name, *dtype.fields[name]) for name in dtype.names or ()]
    metadata = None if dtype.metadata is None else dict(dtype.metadata)
    return repr(dtype), dtype.type, fields, dtype.subdtype, metadata


def _content_of_array(array: Any) -> object:
    plain = sys.modules["numpy"].asarray(array)
    return plain.tolist() if plain.dtype.hasobject else plain.tobytes()


def _stored_content_of_array(array: Any) -> object:
    content = _content_of_array(array)
    return hashlib.sha256(content).digest() if isinstance(content, bytes) else content


@functools.cache
def _has_known_layout(numpy: Any) -> bool:
    """Whether src/tensors.c can read this version's arrays and dtypes."""
    if not numpy.__version__.startswith(("1.", "2.")):
        return False
    know_dtypes(*map(numpy.dtype, "?bBhHiIlLqQefdgFDG"))
    return True


def numpy_class(cls: type) -> Description | None:
    numpy = sys.modules.get("numpy")
    if not numpy or not hasattr(numpy, "generic") or issubclass(cls, (str, bytes)):
        return None
    if issubclass(cls, numpy.dtype):
        return Description(Kind.DTYPE, read=_spell_dtype) if _has_known_layout(numpy) else None
    if issubclass(cls, numpy.generic):
        description = _with_facts(lambda scalar: (), None, dtype="dtype")._replace(is_scalar=True)
    elif not issubclass(cls, numpy.ndarray):
        return None
    elif _has_known_layout(numpy):
        description = Description(Kind.ARRAY, read=_spell_dtype, fact_names=("dtype",))
    else:
        description = _with_facts("shape", "strides", dtype="dtype", writeable=_is_writeable)
    return _with_attributes(description, cls)._replace(
        content=_content_of_array, stored_content=_stored_content_of_array
    )


def _interned(name_of: Callable[[Any], object] = repr) -> Description:
    return Description(Kind.INTERNED, read={}, stored_content=name_of)


def _stored_content_of_torch(tensor: Any) -> object:
    torch = sys.modules["torch"]
    flat = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().reshape(-1)
    return _stored_content_of_array(flat.view(torch.uint8).numpy())


def _getter(cls: type, name: str) -> object:
    """What reads an attribute. If it is written in C, that saves looking it up for each tensor."""
    found = method_of(cls, name)
    if isinstance(found, property) and not isinstance(found.fget, types.FunctionType):
        return found.fget
    return found if isinstance(found, types.GetSetDescriptorType) else operator.attrgetter(name)


def _torch_class(cls: type) -> Description | None:
    torch = sys.modules.get("torch")
    if not torch or not hasattr(torch, "Tensor"):
        return None
    if cls in (torch.dtype, torch.layout, torch.device, torch.memory_format):
        return _interned()
    if not issubclass(cls, torch.Tensor):
        return None
    attributes = {name: _getter(cls, name) for name in ("dtype", "layout", "requires_grad")}
    # Asking for these two lets the GIL go, so it is done only for a complex tensor or a part of one.
    complex_dtypes = frozenset(
        each for each in list(vars(torch).values()) if type(each) is torch.dtype and each.is_complex
    )
    signs = {"is_conj() or is_neg()": (lambda tensor: (tensor.is_conj(), tensor.is_neg()), complex_dtypes)}
    description = _with_facts(
        _getter(cls, "shape"), torch.Tensor.stride, **attributes, **signs, device=_getter(cls, "device")
    )
    return _with_attributes(description, cls)._replace(stored_content=_stored_content_of_torch)


def _name_sharding(sharding: Any) -> object:
    mesh = getattr(sharding, "mesh", None)
    return repr(sharding), repr(getattr(mesh, "device_ids", None))


def _jax_class(cls: type) -> Description | None:
    jax = sys.modules.get("jax")
    if not jax or not all(hasattr(jax, name) for name in ("Array", "core", "sharding")):
        return None
    if issubclass(cls, jax.sharding.Sharding):
        return _interned(_name_sharding)
    is_tracer = issubclass(cls, jax.core.Tracer)
    if not is_tracer and jax.Array not in cls.__mro__:
        return None
    if is_tracer:
        return _with_facts("shape", None, dtype="dtype", weak_type="weak_type")._replace(read=_getter(cls, "aval"))
    committed = "_committed" if hasattr(cls, "_committed") else "committed"  # the second is a slower wrapper
    placement = {"sharding": _getter(cls, "sharding"), "committed": _getter(cls, committed)}
    description = _with_facts("shape", None, dtype="dtype", weak_type="weak_type", **placement)
    return description._replace(read=_getter(cls, "aval"), stored_content=_stored_content_of_array)


def known(cls: type) -> Description | None:
    """For the tensors of NumPy, PyTorch and JAX, and for their dtypes and devices."""
    return numpy_class(cls) or _torch_class(cls) or _jax_class(cls)
