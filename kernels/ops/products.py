"""Matrix and dot products."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ir.convert import cast
from xplace.kernels.loops.dimensions import simplified
from xplace.kernels.loops.formula import UNCHANGED, Formula
from xplace.kernels.loops.program import FIRST_OPERAND, RESULT, Layout, Operand, Program, array_operand
from xplace.kernels.loops.reducers import Reduction
from xplace.kernels.ops.op import Accuracy, Described, Op, loop_operand, shape_of
from xplace.kernels.ops.reduction import Reduce
from xplace.kernels.ops.statistics import ADDITION, SUMMED, rounded
from xplace.shapes import Shape, broadcast, checked_nbytes, dense_strides, normalize_axis

M, N, K = -3, -2, -1  # a product's last axes: the result's rows, its columns, and the one summed over


class Product(NamedTuple):
    """`c[..., m, n]` is the sum over k of `a[..., m, k] * b[..., k, n]`.

    `shape` and each operand's strides list the batch axes and then M, N and K.
    """

    shape: Shape
    a: Operand
    b: Operand
    c: Operand

    def transposed(self) -> "Product":
        """The same product, read as c' = b' a'."""
        order = [*range(len(self.shape) - 3), N, M, K]
        shape = tuple([self.shape[axis] for axis in order])
        return Product(shape, self.b.along(order), self.a.along(order), self.c.along(order))


def matrix_product(x: Layout, y: Layout, dtype: DType) -> tuple[Layout, Product]:
    """The result of `x @ y`, and its loop. Matrices that share a right factor become one tall matrix."""
    if not (x.shape and y.shape):
        raise ValueError("matmul takes no 0-d array. To scale an array, use *.")
    left, right = x, y
    if len(x.shape) == 1:
        left = x._replace(shape=(1, *x.shape), strides=(0, *x.strides))
    if len(y.shape) == 1:
        right = y._replace(shape=(*y.shape, 1), strides=(*y.strides, 0))
    (m, k), (depth, n) = left.shape[-2:], right.shape[-2:]
    if k != depth:
        raise ValueError(
            f"matmul cannot multiply the shapes {x.shape} and {y.shape}: "
            f"the first has {k} columns and the second {depth} rows."
        )
    batch = broadcast(left.shape[:-2], right.shape[:-2])
    shape = (*batch, *[m] * (len(x.shape) > 1), *[n] * (len(y.shape) > 1))
    checked_nbytes(shape, dtype.itemsize)
    full = Layout(dtype, (*batch, m, n), dense_strides((*batch, m, n), dtype.itemsize))
    slots = (full, RESULT), (left, FIRST_OPERAND), (right, FIRST_OPERAND + 1)
    c, a, b = (array_operand(layout, slot, len(full.shape)) for layout, slot in slots)
    tails = (c.strides[-1], 0), (0, a.strides[-1]), (b.strides[-1], b.strides[-2])
    heads = c.strides[:-1], a.strides[:-1], (*b.strides[:-2], 0)
    sizes, rows = simplified(
        (*batch, m), [x._replace(strides=head) for x, head in zip((c, a, b), heads, strict=True)]
    )
    one_row = (0,) * bool(rows[2].strides[-1])  # the last axis left is a batch axis
    c, a, b = (x._replace(strides=(*x.strides, *one_row, *tail)) for x, tail in zip(rows, tails, strict=True))
    result = Layout(dtype, shape, dense_strides(shape, dtype.itemsize))
    return result, Product((*sizes, *[1] * len(one_row), n, k), a, b, c)


def widened(dtype: DType, x: Any) -> Any:
    """A factor as it is multiplied: promoted to `dtype`, and then in that dtype's arithmetic."""
    return cast(cast(x, dtype), dt.compute_dtype(dtype))


def _conjugate_product(dtype: DType, x: Number, y: Number) -> Any:
    left = widened(dtype, x)
    return (Complex(left.real, -left.imag) if isinstance(left, Complex) else left) * widened(dtype, y)


def summed(dtype: DType) -> Reduction:
    """The sum of terms that are already wide, rounded to `dtype`."""
    return Reduction(UNCHANGED, ADDITION, Formula(rounded, (dtype,)))


class _Dot(Reduce):
    """Two operands, and the axis as the only option."""

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return super().keys(operands, None, None, None)

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (dtype,), (x, y) = self.keys(operands), map(shape_of, operands)
        common = min(len(x), len(y))
        axis = normalize_axis(options[0], common) - common
        if x[axis] != y[axis]:
            raise ValueError(f"vecdot needs equal sizes along axis {axis}, but the shapes are {x} and {y}.")
        shape = broadcast(x, y)
        inputs = [loop_operand(program, n, operand, len(shape), dtype) for n, operand in enumerate(operands)]
        self.plan_after(program, Formula(_conjugate_product, (dtype,)), shape, inputs, axis, False, dtype)


# The order of summation is the library's, and a sum's error can grow with its length.
_BY_BLAS = Accuracy(2, "norm", same_bits=dt.INTEGER)

MATMUL = Op("matmul", dt.NUMERIC, ("matmul",), accuracy=_BY_BLAS)
TENSORDOT = Op("tensordot", dt.NUMERIC, ("matmul",), accuracy=_BY_BLAS)
VECDOT = _Dot(
    "vecdot",
    dt.NUMERIC,
    ("conj", "multiply", "sum"),
    lambda wide, dtype: [summed(wide if dtype is None else dtype)],
    accuracy=SUMMED,
)
