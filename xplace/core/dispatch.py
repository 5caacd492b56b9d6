"""From a call of a planned op to its executable.

A plan depends on the op, its options, and each operand's spec or Python type, so those are its key. A call
whose key has a shortcut is one look-up and one native call. Any other goes through `dispatch`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from xplace import dtypes as dt
from xplace.core.gate import not_an_array, through_gate, verdict
from xplace.core.hook import MAX_SHORTCUTS, SHORTCUTS, Call, add_shortcut
from xplace.devices.base import Device, Executable, Spec, Storage
from xplace.devices.tables import Verdict
from xplace.dtypes import DType
from xplace.errors import FuseError
from xplace.kernels.loops.program import FIRST_OPERAND, MAX_OPERANDS, Program
from xplace.kernels.ops.conversion import ASSIGN, CONVERT
from xplace.kernels.ops.creation import FILL, FROM_PARTS
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.logic import COMPARISONS
from xplace.kernels.ops.op import Described, Op, PlannedOp
from xplace.shapes import broadcast

if TYPE_CHECKING:
    from xplace.core.array import Array

_find: Any = SHORTCUTS.get
_IN_PLACE = object()  # in a key, in place of the device
_NUMBERS: tuple[type, ...] = (bool, int, float, complex)


# While ops are being put off, the operands that they have yet to read.
UNREAD: ContextVar[list[Any] | None] = ContextVar("xplace.unread", default=None)


class Deferred(Spec):
    """The spec of a stand-in for an array. It plans the calls in which it takes part."""

    __slots__ = ()

    def plan(
        self,
        program: Program,
        op: PlannedOp,
        writes: bool,
        kinds: Sequence[Spec | type],
        options: tuple[Any, ...],
    ) -> Executable:
        """`program` is left with no launch, but with the dtypes of the Python numbers."""
        raise NotImplementedError


def unary(op: PlannedOp, x: Any, *options: Any) -> Array:
    plan: Executable | None = _find((op, None, getattr(x, "_spec", None), options))
    return dispatch(op, None, (x,), options) if plan is None else plan(x)


def binary(op: PlannedOp, x: Any, y: Any, options: tuple[Any, ...] = ()) -> Array:
    key = (op, None, getattr(x, "_spec", None) or type(x), getattr(y, "_spec", None) or type(y), options)
    plan: Executable | None = _find(key)
    return dispatch(op, None, (x, y), options) if plan is None else plan(x, y)


def run(op: PlannedOp, operands: Sequence[Any], *options: Any, device: Device | None = None) -> Array:
    """Run an op on any number of arrays and Python numbers. With no array among them, name the device."""
    plan: Executable | None = _find(
        (op, device, *[getattr(x, "_spec", None) or type(x) for x in operands], options)
    )
    return dispatch(op, device, operands, options) if plan is None else plan(*operands)


def in_place(op: Elementwise, x: Array, y: Any) -> Array:
    """`op(x, y)`, written into x. If it raises, x is unchanged."""
    plan: Executable | None = _find((op, _IN_PLACE, x._spec, getattr(y, "_spec", None) or type(y), ()))
    return dispatch(op, _IN_PLACE, (x, y), ()) if plan is None else plan(x, y)


def common_device(op: Op, *operands: object) -> Device:
    """The device of the arrays among the operands."""
    devices = dict.fromkeys([x._spec.device for x in operands if isinstance(x, Storage)])
    if not devices:
        raise not_an_array(op, operands[0] if operands else None)
    if len(devices) > 1:
        raise ValueError(
            f"{op.name} is given arrays on {' and '.join(map(str, devices))}. "
            "Move them to one device with to_device."
        )
    return next(iter(devices))


def as_operand(op: Op, x: Any) -> Any:
    """An array as it is, and a number as Python's own type: NumPy's scalars are weak too."""
    if isinstance(x, Storage) or type(x) in _NUMBERS:
        return x
    if isinstance(x, np.generic) and x.dtype in dt.ALL:
        return x.item()
    for kind in _NUMBERS:
        if isinstance(x, kind):
            return kind(x)
    raise not_an_array(op, x)


def describe(x: Any) -> Described:
    return x._spec.layout if isinstance(x, Storage) else type(x)


def describe_kind(kind: Spec | type) -> Described:
    return kind if isinstance(kind, type) else kind.layout


def dispatch(op: PlannedOp, where: Any, operands: Sequence[Any], options: tuple[Any, ...]) -> Array:
    """`where` is the device that the call names, None, or `_IN_PLACE`."""
    operands = [as_operand(op, x) for x in operands]
    writes = where is _IN_PLACE
    device = where if isinstance(where, Device) else common_device(op, *operands)
    dtypes = op.keys([describe(x) for x in operands], *options)
    function = partial(_execute, op, len(operands), writes)
    result: Array = through_gate(Call(op, dtypes, device, function, (*operands, *options, where), {}, writes))
    return result


def _execute(op: PlannedOp, count: int, writes: bool, *args: Any) -> Array:
    operands, options, where = args[:count], args[count:-1], args[-1]
    device = where if isinstance(where, Device) else common_device(op, *operands)
    if complex in map(type, operands):
        dtype = dt.complex_of(op.keys([describe(x) for x in operands], *options)[0])
        operands = tuple(_complex_array(x, dtype, device) if type(x) is complex else x for x in operands)
    kinds: Any = tuple([x._spec if isinstance(x, Storage) else type(x) for x in operands])
    plan, native = _plan(op, device, writes, kinds, options)
    if native:
        add_shortcut((op, where, *kinds, options), plan)
    return plan(*operands)


def _complex_array(number: complex, dtype: DType, device: Device) -> Array:
    """A Python number fills one slot of a call, and a complex one would need two."""
    return run(FROM_PARTS, (number.real, number.imag), (), dtype, device=device)


@lru_cache(maxsize=MAX_SHORTCUTS)
def _plan(
    op: PlannedOp, device: Device, writes: bool, kinds: tuple[Spec | type, ...], options: tuple[Any, ...]
) -> tuple[Executable, bool]:
    """The executable, with the checks that each call needs around it, and whether the device has the op."""
    if len(kinds) > MAX_OPERANDS:
        raise ValueError(f"{op.name} takes at most {MAX_OPERANDS} operands, not {len(kinds)}.")
    operands = [describe_kind(kind) for kind in kinds]
    dtypes = op.keys(operands, *options)
    native = not op.kernels or verdict(op, device, dtypes) == Verdict.NATIVE
    program = Program(device.target)
    for kind in kinds:
        if isinstance(kind, Deferred):
            plan = kind.plan(program, op, writes, kinds, options)
            return _ranges_checked(op, plan, program, kinds, dtypes[0]), native
    if isinstance(op, Elementwise) and dtypes[0] not in op.generated:
        plan = partial(_by_library, op, device, dtypes[0], options)
        return (partial(_through_copy, plan) if writes else plan), native
    if writes:
        assert isinstance(op, Elementwise)
        op.plan_in_place(program, operands, *options)
    else:
        op.plan(program, operands, *options)
    if writes and program.fallible:
        return partial(_through_copy, _plan(op, device, False, kinds, options)[0]), native
    plan = _ranges_checked(op, device.load(program, len(kinds)), program, kinds, dtypes[0])
    return (_write_checked(op, plan, device) if writes else plan), native


def _ranges_checked(
    op: PlannedOp, plan: Executable, program: Program, kinds: Sequence[Spec | type], dtype: DType
) -> Executable:
    for number, kind in enumerate(kinds):
        if kind is int and program.scalars.get(FIRST_OPERAND + number) != dt.float64:
            plan = _range_checked(op, plan, number, op.integer_dtype(number, dtype))
    return plan


def _range_checked(op: PlannedOp, plan: Executable, number: int, dtype: DType) -> Executable:
    low, high = dt.INTEGER_RANGES[dtype]

    def checked(*operands: Any) -> Array:
        value = operands[number]
        if low <= value <= high:
            return plan(*operands)
        if op in COMPARISONS:  # every element is on the same side of it, as of an infinity
            beyond = [*operands[:number], math.inf if value > high else -math.inf, *operands[number + 1 :]]
            return _execute(op, len(beyond), False, *beyond, None)
        shown = value if value.bit_length() < 256 else "given"
        raise OverflowError(f"The Python integer {shown} does not fit {dtype}, which holds {low} to {high}.")

    return checked


def _write_checked(op: PlannedOp, plan: Executable, device: Device) -> Executable:
    may_overlap, is_writeable, address = device.module.may_share_memory, device.is_writeable, device.address

    def checked(x: Array, y: Any) -> Array:
        data = x._data
        if not is_writeable(data):
            raise ValueError("The array is read-only. Write to a copy: xplace.asarray(x, copy=True).")
        if UNREAD.get():
            check_not_unread(x)
        if y is x or not isinstance(y, Storage) or not may_overlap(data, y._data):
            return plan(x, y)
        if y._spec is x._spec and address(data) == address(y._data):  # each element meets only itself
            return plan(x, y)
        return _execute(op, 2, True, x, unary(CONVERT, y, y._spec.dtype), _IN_PLACE)

    return checked


def check_not_unread(x: Array) -> None:
    """Refuse a write that an op which was put off would see, though it came first."""
    for other in UNREAD.get() or ():
        beside = isinstance(other, Storage) and other._spec.device is x.device
        if beside and x.device.module.may_share_memory(x._data, other._data):
            raise FuseError("A fused function cannot write to an array that it also reads. Write to a copy.")


def _through_copy(plan: Executable, x: Array, y: Any) -> Array:
    """In place, for a plan that cannot write there or may stop halfway."""
    return in_place(ASSIGN, x, plan(x, y))


def _by_library(
    op: Elementwise, device: Device, dtype: DType, options: tuple[Any, ...], *operands: Any
) -> Array:
    assert op.library is not None, f"{op.name} has neither a body nor a library function for {dtype}"
    broadcast(*[x._spec.shape for x in operands if isinstance(x, Storage)])
    wide = dt.compute_dtype(dtype)
    arrays = [converted(converted(x, dtype, device), wide, device)._data for x in operands]
    with device.library():
        result = device.wrap(op.library(device.module, *arrays, *options))
    return converted(result, dtype, device) if result.dtype == wide else result


def converted(x: Any, dtype: DType, device: Device) -> Array:
    """An array or a Python number as an array of `dtype`, with no copy if it is one, and with no gate."""
    if not isinstance(x, Storage):
        return run(FILL, (x,), (), dtype, device=device)
    return cast("Array", x) if x._spec.dtype == dtype else unary(CONVERT, x, dtype)
