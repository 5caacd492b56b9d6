"""Casts and copies."""

from collections.abc import Sequence
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number
from xplace.kernels.ir.convert import cast
from xplace.kernels.loops.formula import UNCHANGED
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Program, array_operand
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Described, Op, PlannedOp


def checked_cast(x: Number, dtype: DType) -> Number:
    if x.dtype in dt.COMPLEX and dtype not in dt.COMPLEX | dt.BOOL:
        raise TypeError(
            f"Converting {x.dtype} to {dtype} would lose the imaginary part. Take real or abs first."
        )
    return cast(x, dtype)


class _RowMajor(PlannedOp):
    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,) = operands
        assert isinstance(x, Layout)
        result = program.allocate_result(x.dtype, x.shape)
        map_elements(program, UNCHANGED, x.shape, [result], [array_operand(x, FIRST_OPERAND, len(x.shape))])


ASTYPE = Elementwise("astype", dt.ALL, ("cast",), checked_cast, widen=False)
BITCAST = Op("bitcast", dt.ALL, ("view_dtype",))

CONVERT = Elementwise("conversion", dt.ALL, (), checked_cast, widen=False)  # a copy, if to the same dtype
ROW_MAJOR = _RowMajor("row-major copy", dt.ALL, ())
ASSIGN = Elementwise("assignment", dt.ALL, (), lambda _old, new: new, widen=False)  # to run in place
