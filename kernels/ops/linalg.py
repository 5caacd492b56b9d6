"""The ops of `xplace.linalg`. Factorisations are LAPACK's and cuSOLVER's; norms and `cross` are generated."""

from collections.abc import Sequence
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number, parts
from xplace.kernels.ir.convert import cast, cast_real
from xplace.kernels.ir.value import Value, intrinsic, select
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import Operand, Program
from xplace.kernels.loops.reducers import Reducer, Reduction
from xplace.kernels.ops.op import Accuracy, Described, Op, PlannedOp, loop_operand, shape_of
from xplace.kernels.ops.products import widened
from xplace.kernels.ops.reduction import Reduce
from xplace.kernels.ops.statistics import ADDITION, SUMMED
from xplace.shapes import broadcast, normalize_axis


def _cross(dtype: DType, *components: Number) -> list[Number]:
    x1, x2, x3, y1, y2, y3 = (widened(dtype, component) for component in components)
    return [cast(z, dtype) for z in (x2 * y3 - x3 * y2, x3 * y1 - x1 * y3, x1 * y2 - x2 * y1)]


class _Cross(PlannedOp):
    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (dtype,), (x, y) = self.keys(operands), map(shape_of, operands)
        common = min(len(x), len(y))
        axis = normalize_axis(options[0], common) - common
        if not x[axis] == y[axis] == 3:
            raise ValueError(f"cross needs 3 elements along axis {axis}, but the shapes are {x} and {y}.")
        shape = broadcast(x, y)
        others = [other for other in range(-len(shape), 0) if other != axis]

        def components(vectors: Operand) -> list[Operand]:
            return [vectors.along(others)._replace(offset=n * vectors.strides[axis]) for n in range(3)]

        first, second = (loop_operand(program, n, x, len(shape), dtype) for n, x in enumerate(operands))
        outputs, inputs = (
            components(program.allocate_result(dtype, shape)),
            components(first) + components(second),
        )
        map_elements(program, Formula(_cross, (dtype,)), tuple([shape[n] for n in others]), outputs, inputs)


def _square(x: Number) -> Value:
    """The square of a narrower float is exact in float64, and can neither overflow nor underflow."""
    first, *second = [(wide := cast_real(part, dt.float64)) * wide for part in parts(x)]
    return first + second[0] if second else first


def _root(dtype: DType, total: Value, _count: Value) -> Value:
    return cast_real(intrinsic("sqrt", total), dtype)


# float64 has no wider type, so large and small numbers are scaled and summed apart (Blue, 1978).
_LIMIT, _SCALE = 2.0**480, 2.0**600
_THREE_SUMS = Reducer(lambda a, b, c, d, e, f: (a + d, b + e, c + f), lambda *_: (0, 0, 0))


def _squares_by_size(x: Number) -> list[Number]:
    states = []
    for part in parts(x):
        large, small = abs(part) > _LIMIT, abs(part) < 1 / _LIMIT
        scaled = part * select(large, 1 / _SCALE, select(small, _SCALE, part.like(1)))
        states.append([select(kind, scaled * scaled, 0) for kind in (large, ~(large | small), small)])
    return _THREE_SUMS.merge(*states) if len(states) == 2 else [*states[0]]


def _root_by_size(large: Value, middle: Value, small: Value, _count: Value) -> Value:
    def root(total: Value, lesser: Value) -> Value:
        return intrinsic("sqrt", total + lesser / _SCALE / _SCALE)

    below = select(middle == 0, intrinsic("sqrt", small) / _SCALE, root(middle, small))
    return select(large == 0, below, root(large, middle) * _SCALE)


def _length(given: DType, dtype: DType | None) -> list[Reduction]:
    if dt.real_of(given) == dt.float64:
        return [Reduction(Formula(_squares_by_size), _THREE_SUMS, Formula(_root_by_size))]
    return [Reduction(Formula(_square), ADDITION, Formula(_root, (dt.real_of(given),)))]


# These bounds are for well-conditioned input: the error of a solution grows with the condition number.
# Signs of vectors, and the order of `eig`'s values, are each library's own.
_BY_LAPACK = Accuracy(16, "norm", same_bits=frozenset())
_NORM = Accuracy(32, "terms", same_bits=frozenset())


def _factoring(name: str, *kernels: str) -> Op:
    return Op(name, dt.COMPUTABLE, kernels or (name,), accuracy=_BY_LAPACK)


CHOLESKY = _factoring("cholesky")
DET = _factoring("det", "determinant")
EIG = _factoring("eig")
EIGH = _factoring("eigh")
EIGVALS = _factoring("eigvals")
EIGVALSH = _factoring("eigvalsh")
INV = _factoring("inv", "inverse")
MATRIX_POWER = Op(
    "matrix_power", dt.NUMERIC, ("matrix_power",), accuracy=_BY_LAPACK._replace(same_bits=dt.INTEGER)
)
MATRIX_RANK = _factoring("matrix_rank")
PINV = _factoring("pinv", "svd", "max", "multiply", "divide", "where", "matmul")
QR = _factoring("qr")
SLOGDET = _factoring("slogdet")
SOLVE = _factoring("solve")
SVD = _factoring("svd")
SVDVALS = _factoring("svdvals")

CROSS = _Cross("cross", dt.NUMERIC, ("cross",), accuracy=Accuracy(4, "terms"))
DIAGONAL = Op("diagonal", dt.ALL, ("diagonal",))
OUTER = Op("outer", dt.NUMERIC, ("multiply",), accuracy=Accuracy(2))  # real products are rounded correctly
TRACE = Op("trace", dt.COMPUTABLE, ("trace",), accuracy=SUMMED)
MATRIX_NORM = _factoring("matrix_norm", "frobenius_norm")  # the kernel of the default order
VECTOR_NORM = Op("vector_norm", dt.COMPUTABLE, ("p_norm",), complex_kernels=("abs",), accuracy=_NORM)

LENGTH = Reduce("Euclidean length", dt.INEXACT, (), _length)
