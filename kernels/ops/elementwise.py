"""The family of ops that compute each element from the same element of their operands."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number
from xplace.kernels.ir.convert import cast
from xplace.kernels.loops.dimensions import memory_order
from xplace.kernels.loops.formula import Formula, traits
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import Layout, Operand, Program
from xplace.kernels.ops.op import Described, PlannedOp, dtype_of, loop_operand, shape_of
from xplace.shapes import Shape, broadcast


@dataclass(frozen=True, eq=False, repr=False)
class Elementwise(PlannedOp):
    """`body(*operands, *options)` is the op for one element, and the dtype that it returns is the result's.

    The body sees operands of one dtype. Half precision arrives as float32, and such a result is rounded back.
    """

    body: Callable[..., Number]
    _: KW_ONLY
    operand: Callable[[DType], DType] = dt.as_dtype  # from the promoted dtype to the operands' own
    widen: bool = True  # False for a body that only moves bits
    conditions: int = 0  # how many leading operands are truth values, outside the promotion
    generated: frozenset[DType] = dt.ALL  # the dtypes that `body` serves
    library: Callable[..., Any] | None = None  # (NumPy or CuPy, *arrays, *options), for the others

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (self.operand(dt.promote(*map(dtype_of, operands[self.conditions :]))),)

    def formula(self, dtype: DType, *options: Any) -> Formula:
        return Formula(_apply, (self, dtype, options))

    def bind(
        self, program: Program, operands: Sequence[Described], *options: Any
    ) -> tuple[Formula, Shape, list[Operand]]:
        (dtype,) = self.keys(operands, *options)
        shape = broadcast(*map(shape_of, operands))
        inputs = [loop_operand(program, n, operand, len(shape), dtype) for n, operand in enumerate(operands)]
        return self.formula(dtype, *options), shape, inputs

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        map_to_result(program, *self.bind(program, operands, *options))

    def plan_in_place(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        """Write the result into the first operand."""
        formula, shape, inputs = self.bind(program, operands, *options)
        assert isinstance(operands[0], Layout)
        self.check_in_place(operands[0], result_dtype(formula, inputs), shape)
        map_elements(program, Formula(_rounded, (formula, operands[0].dtype)), shape, inputs[:1], inputs)

    def check_in_place(self, target: Layout, dtype: DType, shape: Shape) -> None:
        if shape != target.shape:
            raise ValueError(f"Values of shape {shape} do not fit an array of shape {target.shape}.")
        # As in NumPy and PyTorch, a wider float is rounded into the target.
        if dtype != target.dtype and not any(
            {dtype, target.dtype} <= kind for kind in (dt.FLOAT, dt.COMPLEX)
        ):
            raise TypeError(
                f"{self.name} gives {dtype} here, which cannot be written into an array of {target.dtype}. "
                "Make a new array, or convert with astype first."
            )
        if 0 not in shape and any(
            size > 1 and not step for size, step in zip(shape, target.strides, strict=True)
        ):
            raise ValueError(
                "A broadcast array cannot be written to, as its elements share memory. Copy it first."
            )


def result_dtype(formula: Formula, inputs: Sequence[Operand]) -> DType:
    return traits(formula, tuple([operand.dtype for operand in inputs])).results[0]


def map_to_result(program: Program, formula: Formula, shape: Shape, inputs: Sequence[Operand]) -> None:
    """The result's axes lie in memory as the inputs' do, so that one loop walks them all in order."""
    result = program.allocate_result(result_dtype(formula, inputs), shape, memory_order(shape, inputs))
    map_elements(program, formula, shape, [result], inputs)


def _rounded(formula: Formula, dtype: DType, *inputs: Number) -> Number:
    return cast(formula(*inputs), dtype)


def _apply(op: Elementwise, dtype: DType, options: tuple[Any, ...], *inputs: Number) -> Number:
    wide = dt.compute_dtype(dtype) if op.widen else dtype
    conditions = [cast(x, dt.bool_) for x in inputs[: op.conditions]]
    result = op.body(*conditions, *[cast(cast(x, dtype), wide) for x in inputs[op.conditions :]], *options)
    return cast(result, dtype) if result.dtype == wide else result
