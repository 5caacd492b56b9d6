"""What the gate checks, for ops of more than one operand and for those that change the dtype first."""

from typing import Any

from xplace import dtypes as dt
from xplace.core.dispatch import as_operand, common_device
from xplace.core.gate import Key, not_an_array
from xplace.devices.base import Device, Storage
from xplace.dtypes import DType
from xplace.kernels.ops.op import Op


def _dtypes_of(op: Op, arrays: tuple[Any, ...]) -> list[DType]:
    """Each dtype once."""
    for x in arrays:
        if not isinstance(x, Storage):
            raise not_an_array(op, x)
    return [*dict.fromkeys([x._spec.dtype for x in arrays])]


def promoted(op: Op, *arrays: Any) -> tuple[Device, DType]:
    dtypes = _dtypes_of(op, arrays)
    return common_device(op, *arrays), dt.promote(*dtypes)


def each_array(op: Op) -> Key:
    """The key of a function of any number of arrays, which keep their own dtypes."""

    def key(*arrays: Any, **_: Any) -> tuple[Any, ...]:
        dtypes = _dtypes_of(op, arrays)
        return common_device(op, *arrays), *dtypes

    return key


def with_numbers(op: Op) -> Key:
    """The key of a function whose positional arguments are arrays and Python numbers."""

    def key(*args: Any, **_: Any) -> tuple[Device, DType]:
        if (
            len(args) == 2
            and isinstance(x := args[0], Storage)
            and isinstance(y := args[1], Storage)
            and x._spec.device is y._spec.device
        ):
            return x._spec.device, dt.promote(x._spec.dtype, y._spec.dtype)
        operands = [as_operand(op, x) for x in args]
        kinds: list[Any] = [x._spec.dtype if isinstance(x, Storage) else type(x) for x in operands]
        return common_device(op, *operands), dt.promote(*kinds)

    return key


def as_promoted(op: Op, count: int = 1) -> Key:
    """The key of a function whose first `count` arguments are the arrays."""
    return lambda *args, **_: promoted(op, *args[:count])


def as_inexact(op: Op, count: int = 1) -> Key:
    """`as_promoted`, where bool and integers count as float32."""

    def key(*args: Any, **_: Any) -> tuple[Device, DType]:
        device, dtype = promoted(op, *args[:count])
        return device, dt.inexact(dtype)

    return key


def as_complex(op: Op) -> Key:
    def key(*args: Any, **_: Any) -> tuple[Device, DType]:
        device, dtype = promoted(op, *args[:1])
        return device, dt.complex_of(dtype) if dtype in op.dtypes else dtype

    return key
