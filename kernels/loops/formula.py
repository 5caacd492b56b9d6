"""Formulas: what a loop computes for one element."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

from xplace.dtypes import COMPLEX, DType, real_of
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value


class Formula(NamedTuple):
    """`function(*static, *inputs)`. Equal formulas share their compiled code, which closures could not."""

    function: Callable[..., Any]
    static: tuple[Hashable, ...] = ()

    def __call__(self, *inputs: Any) -> Any:
        return self.function(*self.static, *inputs)

    def results(self, *inputs: Number) -> list[Number]:
        result = self(*inputs)
        return list(result) if isinstance(result, Sequence) else [result]


class Traits(NamedTuple):
    results: tuple[DType, ...]
    cost: int  # in instructions


@cache
def traits(formula: Formula, inputs: tuple[DType, ...]) -> Traits:
    """Found by writing the formula's code and discarding it, so that nothing is declared twice."""
    builder = Builder(Target("any", "any", frozenset({"f16c"})))
    values = [Value(builder, "%x", real_of(dtype), 2) for dtype in inputs]
    numbers = [Complex(x, x) if dtype in COMPLEX else x for x, dtype in zip(values, inputs, strict=True)]
    return Traits(tuple(result.dtype for result in formula.results(*numbers)), builder.size)


UNCHANGED = Formula(lambda *inputs: inputs)
