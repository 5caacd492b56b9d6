"""Any library's arrays as NumPy's, and the nests of tuples, lists and dicts that hold them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.core.array import Array
from xplace.devices.base import HostArray


def on_host(x: Any) -> HostArray:
    """An xplace, NumPy, CuPy, PyTorch or Paddle array, or Python numbers, with the same dtype and values."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(x).__mro__}
    if libraries & {"torch", "paddle"} and hasattr(x, "numpy"):
        dtype = dt.BY_NAME.get(str(x.dtype).rpartition(".")[2].lower())
        if "torch" in libraries:
            x = x.detach().cpu().resolve_conj().resolve_neg()
            if dtype is not None and dtype in dt.FLOAT8 | {dt.bfloat16}:
                x = x.view(getattr(__import__("torch"), f"int{8 * dtype.itemsize}"))
        host: HostArray = x.numpy()  # both give the bits of a dtype that NumPy lacks as integers
        return host if dtype is None else host.view(dtype)
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("A masked array cannot be compared. Fill it first, with its method `filled`.")
    placed = transfer.from_cupy(x)
    host = np.asarray(x if placed is None else placed)
    host = host.astype(host.dtype.newbyteorder("="), copy=False)
    if host.dtype not in dt.ALL and host.dtype.char not in "gG":
        kind = host.dtype if hasattr(x, "dtype") else type(x).__name__
        raise TypeError(f"Only numbers can be compared, and this is {kind}.")
    return host


def leaves(nest: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """What a nest holds, each with its path as Python spells it: `[0]`, `['loss']`, `.values`."""
    if isinstance(nest, Mapping):
        items = [(f"[{key!r}]", item) for key, item in nest.items()]
    elif isinstance(nest, tuple) and hasattr(nest, "_fields"):
        items = [(f".{name}", item) for name, item in zip(nest._fields, nest, strict=True)]
    elif isinstance(nest, tuple | list):
        items = [(f"[{index}]", item) for index, item in enumerate(nest)]
    else:
        yield path, nest
        return
    for step, item in items:
        yield from leaves(item, path + step)


def arrays_in(nest: Any) -> dict[str, Array]:
    return {path: leaf for path, leaf in leaves(nest) if isinstance(leaf, Array)}


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    """The same nest, with `function` applied to all that it holds."""
    if isinstance(nest, Mapping):
        return {key: mapped(function, item) for key, item in nest.items()}
    if isinstance(nest, tuple | list):
        items = [mapped(function, item) for item in nest]
        return getattr(nest, "_make", tuple if isinstance(nest, tuple) else list)(items)
    return function(nest)


def is_inexact(dtype: dt.DType) -> bool:
    return dtype.kind not in "biu"


def canonical_bytes(x: HostArray) -> HostArray:
    """The elements' bytes in row-major order, with all NaNs alike."""
    flat = np.ascontiguousarray(x).reshape(-1)
    if is_inexact(flat.dtype):
        flat = flat.view(flat.real.dtype)
        with np.errstate(invalid="ignore"):
            missing = np.isnan(flat)
        if missing.any():
            flat = flat.copy()
            flat.view(f"u{flat.itemsize}")[missing] = 2 ** (8 * flat.itemsize) - 1
    return flat.view(np.uint8)


def digest(arrays: Iterable[HostArray]) -> str:
    """A fingerprint of dtypes, shapes and bits. It is stored in files, so it must never change."""
    state = hashlib.sha256()
    for x in arrays:
        state.update(f"{x.dtype.name}{list(x.shape)}".encode())
        state.update(canonical_bytes(x).data)
    return state.hexdigest()[:12]
