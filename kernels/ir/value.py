"""Typed values and their operators.

Each operator is one IEEE or two's-complement instruction with no fast-math or no-wrap flag, so LLVM may not
change a result. Python numbers take the other operand's dtype. Floats narrower than float32 are only bits
here: `convert.cast` widens them.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from xplace.dtypes import SIGNED, DType, bool_, float32, float64, unsigned

if TYPE_CHECKING:
    from xplace.kernels.ir.builder import Builder

Term: TypeAlias = "Value | float"


@cache
def llvm_type(dtype: DType, lanes: int = 0) -> str:
    element = {bool_: "i1", float32: "float", float64: "double"}.get(dtype, f"i{8 * dtype.itemsize}")
    return f"<{lanes} x {element}>" if lanes else element


def literal(number: float, dtype: DType) -> str:
    if dtype not in (float32, float64):
        return str(int(number))
    with np.errstate(over="ignore"):
        rounded = float(dtype.type(number))
    return "0x" + struct.pack(">d", rounded).hex()  # LLVM spells both widths as a double's bits


class Value:
    """One number if `lanes` is 0, else a vector. A number beside a vector is repeated in every lane."""

    __slots__ = ("builder", "dtype", "lanes", "name")

    def __init__(self, builder: Builder, name: str, dtype: DType, lanes: int = 0) -> None:
        self.builder = builder
        self.name = name
        self.dtype = dtype
        self.lanes = lanes

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("A kernel's value is unknown while its code is written. Use select, & and |.")

    @property
    def type(self) -> str:
        return llvm_type(self.dtype, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.dtype in (float32, float64)

    @property
    def is_signed(self) -> bool:
        return self.dtype in SIGNED

    def like(self, number: float) -> Value:
        return self.builder.constant(number, self.dtype)

    def splat(self, lanes: int) -> Value:
        if self.lanes == lanes:
            return self
        assert not self.lanes, f"{self} cannot become {lanes} lanes"
        if not self.name.startswith("%"):
            return Value(self.builder, f"splat ({self})", self.dtype, lanes)
        one = f"insertelement {llvm_type(self.dtype, 1)} poison, {self}, i32 0"
        return self.builder.emit(one, self.dtype, 1).shuffle([0] * lanes)

    def shuffle(self, picks: Sequence[int], second: Value | None = None) -> Value:
        """The lanes `picks` of this vector followed by `second`."""
        order = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        other = f"{self.type} poison" if second is None else second
        return self.builder.emit(f"shufflevector {self}, {other}, {order}", self.dtype, len(picks))

    def lane(self, index: int) -> Value:
        return self.builder.emit(f"extractelement {self}, i32 {index}", self.dtype)

    def view(self, dtype: DType) -> Value:
        """The same bits as another dtype of the same size."""
        if llvm_type(dtype) == llvm_type(self.dtype):
            return Value(self.builder, self.name, dtype, self.lanes)
        return self._converted("bitcast", dtype)

    def to(self, dtype: DType) -> Value:
        """The machine's own conversion. A float must fit the integer; `convert.cast` has no such limit."""
        if dtype == bool_:
            return self if self.dtype == bool_ else self != 0
        if llvm_type(dtype) == llvm_type(self.dtype):
            return self.view(dtype)
        wider = dtype.itemsize > self.dtype.itemsize or self.dtype == bool_
        if dtype in (float32, float64):
            integer = "sitofp" if self.is_signed else "uitofp"
            return self._converted(("fpext" if wider else "fptrunc") if self.is_float else integer, dtype)
        if self.is_float:
            return self._converted("fptosi" if dtype in SIGNED else "fptoui", dtype)
        return self._converted(("sext" if self.is_signed else "zext") if wider else "trunc", dtype)

    def _converted(self, instruction: str, dtype: DType) -> Value:
        text = f"{instruction} {self} to {llvm_type(dtype, self.lanes)}"
        return self.builder.emit(text, dtype, self.lanes)

    def _binary(self, other: Term, choices: str, result: DType | None = None) -> Value:
        """Apply the first of `choices` to floats, the second to signed and the last to unsigned numbers."""
        left, right = aligned(self, other)
        instruction = choices.split(",")[0 if self.is_float else 1 if self.is_signed else -1]
        dtype = self.dtype if result is None else result
        return self.builder.emit(f"{instruction} {left}, {right.name}", dtype, left.lanes)

    def __add__(self, other: Term) -> Value:
        return self._binary(other, "fadd,add")

    def __sub__(self, other: Term) -> Value:
        return self._binary(other, "fsub,sub")

    def __mul__(self, other: Term) -> Value:
        return self._binary(other, "fmul,mul")

    def __truediv__(self, other: Term) -> Value:
        """Integers truncate, and trap on a zero divisor: op bodies use `scalar.division`."""
        return self._binary(other, "fdiv,sdiv,udiv")

    def __and__(self, other: Term) -> Value:
        return self._binary(other, ",and")

    def __or__(self, other: Term) -> Value:
        return self._binary(other, ",or")

    def __xor__(self, other: Term) -> Value:
        return self._binary(other, ",xor")

    def __lshift__(self, other: Term) -> Value:
        """The count must be below the width, here and in `>>`, unless a select discards the result."""
        return self._binary(other, ",shl")

    def __rshift__(self, other: Term) -> Value:
        return self._binary(other, ",ashr,lshr")

    def __lt__(self, other: Term) -> Value:
        return self._binary(other, "fcmp olt,icmp slt,icmp ult", bool_)

    def __le__(self, other: Term) -> Value:
        return self._binary(other, "fcmp ole,icmp sle,icmp ule", bool_)

    def __gt__(self, other: Term) -> Value:
        return self._binary(other, "fcmp ogt,icmp sgt,icmp ugt", bool_)

    def __ge__(self, other: Term) -> Value:
        return self._binary(other, "fcmp oge,icmp sge,icmp uge", bool_)

    def __eq__(self, other: Term) -> Value:  # type: ignore[override]
        return self._binary(other, "fcmp oeq,icmp eq", bool_)

    def __ne__(self, other: Term) -> Value:  # type: ignore[override]
        return self._binary(other, "fcmp une,icmp ne", bool_)

    def __radd__(self, other: float) -> Value:
        return self + other

    def __rmul__(self, other: float) -> Value:
        return self * other

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return self.builder.emit(f"fneg {self}", self.dtype, self.lanes) if self.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ (1 if self.dtype == bool_ else -1)

    def __abs__(self) -> Value:
        if self.is_float:
            return intrinsic("fabs", self)
        return select(self < 0, -self, self) if self.is_signed else self


def aligned(*terms: Term, lanes: int = 0) -> list[Value]:
    """The terms as values of one dtype and one number of lanes."""
    values = [term for term in terms if isinstance(term, Value)]
    first = values[0]
    assert all(value.dtype == first.dtype for value in values), [value.dtype for value in values]
    lanes = max(lanes, *(value.lanes for value in values))
    return [(term if isinstance(term, Value) else first.like(term)).splat(lanes) for term in terms]


def select(condition: Value, chosen: Term, otherwise: Term) -> Value:
    yes, no = aligned(chosen, otherwise, lanes=condition.lanes)
    return condition.builder.emit(f"select {condition}, {yes}, {no}", yes.dtype, yes.lanes)


def intrinsic(name: str, *terms: Term) -> Value:
    """An LLVM intrinsic whose arguments and result share a type: sqrt, fma, floor, roundeven, copysign..."""
    values = aligned(*terms)
    first = values[0]
    text = f"call {first.type} @llvm.{name}({', '.join(map(str, values))})"
    return first.builder.emit(text, first.dtype, first.lanes)


def fma(a: Term, b: Term, c: Term) -> Value:
    return intrinsic("fma", a, b, c)


def minimum(a: Value, b: Term) -> Value:
    """NaN propagates and -0 is below +0, here and in `maximum`, so the operands' order never shows."""
    if a.is_float and a.builder.target.x86:
        one, other = _picked_both_ways(Value.__lt__, a, b)
        return (one | other).view(a.dtype)
    return intrinsic("minimum" if a.is_float else "smin" if a.is_signed else "umin", a, b)


def maximum(a: Value, b: Term) -> Value:
    if a.is_float and a.builder.target.x86:
        one, other = _picked_both_ways(Value.__gt__, a, b)
        return (one & other | (one | other) & (1 << 8 * a.dtype.itemsize - 1) - 1).view(a.dtype)
    return intrinsic("maximum" if a.is_float else "smax" if a.is_signed else "umax", a, b)


def _picked_both_ways(wins: Callable[[Value, Value], Value], *terms: Term) -> tuple[Value, Value]:
    """The bits of x86's own min or max, in both orders. They differ only for NaN and for unlike zeros.

    Merging them takes one instruction more. LLVM's way to the same result takes twice as many in all.
    """
    a, b = aligned(*terms)
    bits = unsigned(a.dtype)
    return select(wins(a, b), a, b).view(bits), select(wins(b, a), b, a).view(bits)


def is_nan(x: Value) -> Value:
    return x != x


def any_lane(condition: Value) -> Value:
    if not condition.lanes:
        return condition
    return condition.builder.emit(f"call i1 @llvm.vector.reduce.or({condition})", bool_)
