"""The ops behind + - * / // % and the signs."""

import operator
from collections.abc import Sequence
from typing import Any

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Complex
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.program import Operand, Program
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Described, shape_of
from xplace.kernels.scalar import division
from xplace.shapes import Shape


def _add(x: Any, y: Any) -> Any:
    return x | y if x.dtype == dt.bool_ else x + y


def _divide(x: Any, y: Any) -> Any:
    return division.complex_quotient(x, y) if isinstance(x, Complex) else x / y


def _divide_raw(x: Any, y: Any) -> Any:
    if isinstance(x, Complex):
        return division.paddle_complex_quotient(x, y)
    return x / y if x.is_float else division.truncated_quotient(x, y)


class _AtAxis(Elementwise):
    """Paddle's broadcasting: the operand with fewer dimensions starts at `axis` of the other."""

    def bind(
        self, program: Program, operands: Sequence[Described], *options: Any
    ) -> tuple[Formula, Shape, list[Operand]]:
        (axis,) = options
        x, y = map(shape_of, operands)
        rank, gap = max(len(x), len(y)), abs(len(x) - len(y))
        if x == y or axis == -1:
            return super().bind(program, operands)
        if not 0 <= axis <= min(gap, rank - 1):
            raise ValueError(
                f"axis {axis} does not place one of the shapes {x} and {y} inside the other. "
                f"Give 0 to {min(gap, rank - 1)}, or -1 to align their last axes."
            )
        ones = (1,) * (gap - axis)
        padded = [
            item._replace(shape=item.shape + ones, strides=item.strides + ones)
            if not isinstance(item, type) and len(item.shape) < rank
            else item
            for item in operands
        ]
        try:
            return super().bind(program, padded)
        except ValueError:
            raise ValueError(
                f"The shapes {x} and {y} do not broadcast with axis {axis}: counted from that axis of the "
                "one with more dimensions, sizes must be equal or 1."
            ) from None


ADD = Elementwise("add", dt.COMPUTABLE, ("add",), _add)
SUBTRACT = Elementwise("subtract", dt.NUMERIC, ("subtract",), operator.sub)
MULTIPLY = Elementwise("multiply", dt.COMPUTABLE, ("multiply",), operator.mul)
DIVIDE = Elementwise("divide", dt.COMPUTABLE, ("divide",), _divide, operand=dt.inexact)
DIVIDE_RAW = _AtAxis("divide_raw", dt.COMPUTABLE, ("divide_raw",), _divide_raw, row="elementwise_div")
FLOOR_DIVIDE = Elementwise("floor_divide", dt.REAL, ("floor_divide",), division.floor_quotient)
REMAINDER = Elementwise("remainder", dt.REAL, ("remainder",), division.remainder)
NEGATIVE = Elementwise("negative", dt.NUMERIC, ("scale",), operator.neg)
POSITIVE = Elementwise("positive", dt.NUMERIC, ("assign",), lambda x: x, widen=False)
