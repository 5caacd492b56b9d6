"""Conversions between all the dtypes, by the same rules on every device."""

import math
from typing import Any

import ml_dtypes
import numpy as np

from xplace import dtypes as dt
from xplace.dtypes import DType, float32, float64, int32, uint32
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ir.value import Value, is_nan, minimum, select

_finfo: Any = ml_dtypes.finfo  # NumPy's knows neither bfloat16 nor float8


def cast(x: Number, dtype: DType) -> Number:
    """`x` as `dtype`, rounded once. Floats saturate into integers, and NaN gives 0."""
    if isinstance(x, Complex):
        if dtype == dt.bool_:
            return (x.real != 0) | (x.imag != 0)
        assert dtype in dt.COMPLEX, "the imaginary part would be lost"
        return Complex(x.real.to(dt.real_of(dtype)), x.imag.to(dt.real_of(dtype)))
    if dtype in dt.COMPLEX:
        real = cast_real(x, dt.real_of(dtype))
        return Complex(real, real.like(0))
    return cast_real(x, dtype)


def cast_real(x: Value, dtype: DType) -> Value:
    if x.dtype == dtype:
        return x
    if x.dtype != dt.compute_dtype(x.dtype):
        x = _widen(x)
    if dtype != dt.compute_dtype(dtype):
        return _narrow(_to_odd_float32(x, dtype), dtype)
    return _saturate(x, dtype) if x.is_float and dtype in dt.INTEGER else x.to(dtype)


def _saturate(x: Value, dtype: DType) -> Value:
    limits = np.iinfo(dtype)
    low, beyond = float(limits.min), float(limits.max + 1)  # powers of two, so exact
    raised = select(x > low, x, low)
    converted = (raised.to(int32) if dtype.itemsize < 4 else raised).to(dtype)  # poison only where not chosen
    return select(x >= beyond, limits.max, select(is_nan(x), 0, converted))


def _to_odd_float32(x: Value, goal: DType) -> Value:
    """A float32 that rounds to `goal` as `x` would: an inexact one gets an odd last bit, so is no tie."""
    if x.dtype != float64:
        # Past 2**24, where integers stop being exact in float32, all but bfloat16 have overflowed.
        if x.is_float or x.dtype.itemsize < 4 or goal != dt.bfloat16:
            return x.to(float32)
        if x.dtype.itemsize == 8:
            sticky = (x | ((x & 0x7FF) + 0x7FF)) & ~0x7FF
            x = select(abs(x.to(float64)) >= 2.0**53, sticky, x)
        x = x.to(float64)
    nearest = x.to(float32)
    back = nearest.to(float64)
    truncated = nearest.view(uint32) - (abs(back) > abs(x)).to(uint32)
    return (truncated | (back != x).to(uint32)).view(float32)


def _widen(x: Value) -> Value:
    builder = x.builder
    if x.dtype == dt.float16 and builder.target.converts_float16:
        half, single = (f"<{x.lanes} x {name}>" if x.lanes else name for name in ("half", "float"))
        bits = builder.local(f"bitcast {x} to {half}")
        return builder.emit(f"fpext {half} {bits} to {single}", float32, x.lanes)
    wide = x.to(uint32)
    if x.dtype == dt.bfloat16:
        return (wide << 16).view(float32)
    info, sign_bit = _finfo(x.dtype), 8 * x.dtype.itemsize - 1
    magnitude = wide & ((1 << sign_bit) - 1)
    normal = ((magnitude << (23 - info.nmant)) + ((126 + info.minexp) << 23)).view(float32)
    subnormal = magnitude.view(int32).to(float32) * float(info.smallest_subnormal)
    result = select(magnitude < (1 << info.nmant), subnormal, normal)
    overflow, nan = _special_codes(x.dtype)
    result = select(magnitude >= overflow, math.nan, result)
    if overflow != nan:
        result = select(magnitude == overflow, math.inf, result)
    return (result.view(uint32) | (wide >> sign_bit << 31)).view(float32)


def _narrow(x: Value, dtype: DType) -> Value:
    builder = x.builder
    if dtype == dt.float16 and builder.target.converts_float16:
        half, bits = (f"<{x.lanes} x {name}>" if x.lanes else name for name in ("half", "i16"))
        rounded = builder.local(f"fptrunc {x} to {half}")
        return builder.emit(f"bitcast {half} {rounded} to {bits}", dtype, x.lanes)
    overflow, nan = _special_codes(dtype)
    if dtype == dt.bfloat16:
        return select(is_nan(x), nan, _round_off(x.view(uint32), 16)).to(dtype)
    info, magnitude = _finfo(dtype), abs(x)
    normal = _round_off(magnitude.view(uint32) - ((126 + info.minexp) << 23), 23 - info.nmant)
    # Adding a number whose last place is the smallest subnormal leaves the rounded code in the low bits.
    shifter = x.like(float(info.smallest_subnormal) * 2.0**23)
    subnormal = (magnitude + shifter).view(uint32) - shifter.view(uint32)
    code = select(magnitude < float(info.smallest_normal), subnormal, minimum(normal, overflow))
    sign = x.view(uint32) >> 31 << (8 * dtype.itemsize - 1)
    return (select(is_nan(x), nan, code) | sign).to(dtype)


def _round_off(bits: Value, count: int) -> Value:
    """Drop the low `count` bits, to nearest with ties to even."""
    return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count


def _special_codes(dtype: DType) -> tuple[int, int]:
    """The bits of an overflow and of NaN. They are equal for float8_e4m3fn, which has no infinity."""
    overflow, nan = np.array([math.inf, math.nan], np.float32).astype(dtype).view(f"u{dtype.itemsize}")
    return int(overflow), int(nan)
