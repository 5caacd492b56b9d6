"""Op-by-op comparison. The program runs once, and each of its arrays has a shadow on the CPU.

Every op runs twice more there. On the shadows it gives the reference's own result. On copies of the
program's inputs it shows how much of the error this op made, and how much it was handed.
"""

import math
import weakref
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.core.hook import Call
from xplace.devices.base import Device
from xplace.devices.cpu import CPU
from xplace.devices.naming import default_device
from xplace.dtypes import DType
from xplace.testing.calls import UNSET, is_view, outputs, users_line
from xplace.testing.comparison import NOT_FOLLOWED, Run, Step, broken_promise
from xplace.testing.distance import Difference, difference
from xplace.testing.values import is_inexact, mapped, on_host

# In float64 these would answer another question, so they keep their dtype and their results are widened.
_DEFINED_BY_DTYPE = frozenset({"bitcast", "nextafter", "uniform", "normal"})


class _Shadow(NamedTuple):
    owner: "weakref.ref[Array]"
    array: Array
    checksums: tuple[int, int]  # the owner's and the shadow's


class Shadows:
    """An observer that adds a step to `run` for each array that an op computes. `double` means float64."""

    def __init__(self, run: Run, double: bool) -> None:
        self.run = run
        self.double = double
        self.seen: set[tuple[Device, DType]] = set()
        self._shadows: dict[int, _Shadow] = {}

    def of(self, x: Array) -> Array:
        """x's shadow. An array that no op made, or that was written to unseen, starts afresh."""
        known = self._shadows.get(id(x))
        if known is not None and _checksum(x) == known.checksums[0]:
            return known.array
        in_step = known is not None and _checksum(known.array) != known.checksums[1]
        return self.pair(x, known.array if known and in_step else self.copy(x))

    def pair(self, x: Array, shadow: Array) -> Array:
        key, shadows = id(x), self._shadows
        owner = weakref.ref(x, lambda _: shadows.pop(key, None))
        shadows[key] = _Shadow(owner, shadow, (_checksum(x), _checksum(shadow)))
        return shadow

    def close(self) -> None:
        self._shadows.clear()

    def copy(self, x: Array) -> Array:
        if self.double and x.dtype != _doubled(x.dtype):
            return _in_double(x.to_device(CPU))
        return _with_same_strides(x)

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        own_dtype = self.double and call.op.name in _DEFINED_BY_DTYPE
        shadows = _operands(call, self.of, self.double)
        # Copies are taken as late as can be: a view needs none, but an op in place destroys its input.
        copy = _with_same_strides if own_dtype else self.copy
        copies = _operands(call, copy, self.double and not own_dtype) if call.in_place else None
        result = proceed()
        given = outputs(call, call.args, result)
        if call.op.name in UNSET:
            return result
        computed = {path: x for path, x in given.items() if call.op.kernels and not is_view(call, x)}
        replayed: dict[str, Array] | Exception = {}
        if computed or own_dtype:
            replayed = _attempt(call, *(copies or _operands(call, copy, self.double and not own_dtype)))
        reference = replayed if own_dtype else _attempt(call, *shadows)
        for path, x in given.items():
            if path in computed:
                self._add_step(call, path, x, _part(replayed, path), _part(reference, path))
            shadow = _part(reference, path)
            if isinstance(shadow, Array) and shadow.shape == x.shape:
                self.pair(x, _in_double(shadow) if self.double else shadow)
        return result

    def _add_step(
        self, call: Call, path: str, x: Array, replayed: Array | str, reference: Array | str
    ) -> None:
        total, made = _between(x, reference), _between(x, replayed)
        inherited = made if isinstance(replayed, str) else _between(replayed, reference)
        fault = "" if self.double else broken_promise(call.op.name, call.dtype, made)
        self.seen |= {(call.device, dt.real_of(dtype)) for dtype in (call.dtype, x.dtype)}
        self.run.allowance(call.dtype)
        if not fault and (isinstance(reference, str) or reference.shape != x.shape):
            fault = NOT_FOLLOWED
        number, tolerance = len(self.run.steps) + 1, self.run.allowance(x.dtype)
        step = Step.of(number, call.op.name + path, x, users_line(), total, tolerance)
        detail = (fault and made.detail) or total.detail
        self.run.steps.append(
            step._replace(made=made.error, inherited=inherited.error, fault=fault, detail=detail)
        )


def _doubled(dtype: DType) -> DType:
    return dt.complex128 if dtype in dt.COMPLEX else dt.float64 if is_inexact(dtype) else dtype


def _in_double(x: Array) -> Array:
    return converted(x, _doubled(x.dtype), CPU)


def _with_same_strides(x: Array) -> Array:
    """A copy on the CPU with x's gaps too, as the order of a sum depends on them."""
    strides = x._spec.layout.strides
    reaches = [(size - 1) * stride for size, stride in zip(x.shape, strides, strict=True) if x.size]
    memory = np.empty(sum(map(abs, reaches)) + x.dtype.itemsize, np.uint8)
    copy = np.ndarray(x.shape, x.dtype, memory, -sum(min(reach, 0) for reach in reaches), strides)
    copy[...] = on_host(x)
    return CPU.wrap(copy)


def _checksum(x: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(on_host(x).ravel("K")).view(np.uint8).data)


def _operands(call: Call, stand_in: Callable[[Array], Array], double: bool) -> tuple[Any, Any]:
    """The call's arguments for the CPU."""

    def replaced(item: Any) -> Any:
        if isinstance(item, Array):
            return stand_in(item)
        if isinstance(item, np.dtype) and double:
            return _doubled(item)
        return CPU if isinstance(item, Device) else item

    kwargs = dict(call.kwargs)
    if kwargs.get("device") is not None:
        kwargs["device"] = CPU
    if kwargs.get("dtype") is not None:
        kwargs["dtype"] = dt.as_dtype(kwargs["dtype"])
    return mapped(replaced, call.args), mapped(replaced, kwargs)


def _attempt(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Array] | Exception:
    """Other values may hold a zero divisor, a bad index or a singular matrix where the program's do not."""
    try:
        with default_device(CPU):
            return outputs(call, args, call.function(*args, **kwargs))
    except (ArithmeticError, IndexError, ValueError) as error:
        return error


def _part(outcome: dict[str, Array] | Exception, path: str) -> Array | str:
    if isinstance(outcome, Exception):
        return f"the reference raises {type(outcome).__name__}: {outcome}"
    return outcome.get(path, "the reference gives no such array")


def _between(actual: Array, expected: Array | str) -> Difference:
    if isinstance(expected, str):
        return Difference(math.inf, False, expected)
    return difference(on_host(actual), on_host(expected))
