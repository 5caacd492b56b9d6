"""Complex numbers as pairs of real values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xplace.dtypes import COMPLEX, DType, complex_of, real_of
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.value import Value


@dataclass(frozen=True, eq=False)
class Complex:
    real: Value
    imag: Value

    @property
    def dtype(self) -> DType:
        return complex_of(self.real.dtype)

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Complex) -> Complex:
        real = self.real * other.real - self.imag * other.imag
        return Complex(real, self.real * other.imag + self.imag * other.real)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __eq__(self, other: Complex) -> Value:  # type: ignore[override]
        return (self.real == other.real) & (self.imag == other.imag)

    def __ne__(self, other: Complex) -> Value:  # type: ignore[override]
        return ~(self == other)


Number: TypeAlias = Value | Complex


def parts(number: Number) -> tuple[Value, ...]:
    return (number.real, number.imag) if isinstance(number, Complex) else (number,)


def joined(values: Sequence[Value]) -> Number:
    return Complex(*values) if len(values) == 2 else values[0]


def by_part(function: Callable[..., Value], *numbers: Number) -> Number:
    """Apply `function` to the real parts, and to the imaginary parts if there are any."""
    return joined([function(*group) for group in zip(*map(parts, numbers), strict=True)])


def constant(builder: Builder, number: float, dtype: DType) -> Number:
    real = builder.constant(number, real_of(dtype))
    return Complex(real, real.like(0)) if dtype in COMPLEX else real
