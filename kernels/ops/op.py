"""What every op declares, and the registry of them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Operand, Program, array_operand

Described: TypeAlias = Layout | type  # an array by its layout, a Python number by its type


class Accuracy(NamedTuple):
    """How far a float32 or float64 result may be from the exact one, and where all devices agree on it.

    `ulp` counts units in the last place of: the "element" itself; the "terms" of a sum, with their
    magnitudes added up; or the result's "norm", times the size of the problem.
    """

    ulp: float
    of: Literal["element", "terms", "norm"] = "element"
    same_bits: frozenset[DType] = dt.ALL


EXACT = Accuracy(0.5)  # exact, or rounded correctly
OPS: dict[str, "Op"] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """A public op. One that names no Paddle kernel is an inner primitive, which is never gated or shown."""

    name: str
    dtypes: frozenset[DType]  # those in which it makes sense; a device's table may allow fewer
    kernels: tuple[str, ...]
    _: KW_ONLY
    accuracy: Accuracy = EXACT
    row: str | None = None  # the row of the XPU list to read, if Paddle reaches the kernel by a legacy op
    complex_kernels: tuple[str, ...] = ()  # those that Paddle launches for complex input, if they differ

    def __post_init__(self) -> None:
        if self.kernels:
            assert self.name not in OPS, f"{self.name} is declared twice"
            OPS[self.name] = self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def kernels_for(self, dtype: DType) -> tuple[str, ...]:
        return self.complex_kernels if self.complex_kernels and dtype in dt.COMPLEX else self.kernels


class PlannedOp(Op):
    """An op that runs as generated kernels. Its options are hashable, and are part of the plan's key."""

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        """The dtypes that the gate checks. The first is the one that Python numbers become."""
        return (dt.promote(*map(dtype_of, operands)),)

    def integer_dtype(self, number: int, dtype: DType) -> DType:
        """What a Python integer must fit as operand `number`, if the kernel takes it as an integer."""
        return dtype if dtype in dt.INTEGER else dt.int64

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        """Allocate the result in `program`, and add the launches that compute it."""
        raise NotImplementedError


def find_op(name: str) -> Op:
    """The op of this name, with or without its namespace: "softmax", "nn.softmax", "xp.nn.softmax"."""
    short = str(name).strip().lower().rpartition(".")[2]
    by_lower_name = {key.lower(): op for key, op in OPS.items()}
    if short not in by_lower_name:
        import difflib

        close = difflib.get_close_matches(short, OPS)
        hint = f"Did you mean {' or '.join(close)}?" if close else "`xplace support` lists them."
        raise ValueError(f"There is no op named {name!r}. {hint}")
    return by_lower_name[short]


def dtype_of(operand: Described) -> DType | type:
    return operand if isinstance(operand, type) else operand.dtype


def shape_of(operand: Described) -> tuple[int, ...]:
    return () if isinstance(operand, type) else operand.shape


def loop_operand(program: Program, number: int, operand: Described, ndim: int, dtype: DType) -> Operand:
    """A call's operand as a loop of `ndim` dimensions reads it. A Python number is on its way to `dtype`."""
    slot = FIRST_OPERAND + number
    if not isinstance(operand, type):
        return array_operand(operand, slot, ndim)
    if operand is float or (operand is int and dtype not in dt.INTEGER):
        return program.scalar(slot, dt.float64, ndim)
    return program.scalar(slot, dt.uint64 if dtype == dt.uint64 else dt.int64, ndim)
