"""Discrete Fourier transforms.

Half precision and integers are transformed as float32. `n` and `s` pad with zeros or trim, and `norm` says
which direction divides by the length: "backward", "forward", or with "ortho" each by its square root.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from xplace import dtypes as dt
from xplace.api.manipulation import roll
from xplace.core.array import Array
from xplace.core.dispatch import converted, run, unary
from xplace.core.gate import gated
from xplace.core.keys import as_complex, as_inexact
from xplace.devices import naming
from xplace.devices.cpu.threads import side_by_side, thread_count
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DTypeLike
from xplace.kernels.ops import fourier as ops
from xplace.kernels.ops.conversion import CONVERT
from xplace.kernels.ops.creation import ALLOCATE, FILL, Creation
from xplace.kernels.ops.numbers import CONJ
from xplace.shapes import Shape, as_int, as_ints, checked_nbytes, normalize_axes, normalize_axis

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
Ints: TypeAlias = Sequence[int] | None
_POINTS_PER_THREAD = 1 << 16  # starting a thread takes as long as transforming a third of these
_OPPOSITE: dict[object, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _checked(norm: Norm | None) -> Norm:
    if norm is not None and not (isinstance(norm, str) and norm in _OPPOSITE):
        raise ValueError(f'norm is "backward", "ortho" or "forward", not {norm!r}.')
    return norm or "backward"  # None is NumPy's and SciPy's name for the default


def _along_one(name: str, x: Array, n: int | None, axis: int, norm: Norm) -> Array:
    lengths = None if n is None else (as_int(n, "n"),)
    return _transform(name, x, lengths, (normalize_axis(axis, x.ndim),), norm)


def _along_many(name: str, x: Array, s: Ints, axes: Ints, norm: Norm) -> Array:
    lengths = None if s is None else as_ints(s, "Each length in s")
    if axes is None and lengths is not None:
        axes = tuple(range(-len(lengths), 0))
    chosen = normalize_axes(None if axes is None else as_ints(axes, "An axis"), x.ndim)
    if lengths is not None:
        if len(lengths) != len(chosen):
            raise ValueError(f"s has {len(lengths)} lengths for {len(chosen)} axes.")
        lengths = tuple([x.shape[axis] if n == -1 else n for n, axis in zip(lengths, chosen, strict=True)])
    return _transform(name, x, lengths, chosen, norm)


def _transform(name: str, x: Array, lengths: Shape | None, axes: Shape, norm: Norm) -> Array:
    """`name` is the library's function of n dimensions, and `lengths` are those of the signal."""
    device, norm, spectrum = x.device, _checked(norm), dt.complex_of(x.dtype)
    from_real, to_real = name == "rfftn", name == "irfftn"
    if not axes:
        if from_real or to_real:
            raise ValueError(f"{name} needs at least one axis.")
        return unary(CONVERT, x, spectrum)
    if lengths is None:
        last = x.shape[axes[-1]]
        lengths = (*[x.shape[axis] for axis in axes[:-1]], 2 * (last - 1) if to_real else last)
    if min(lengths) < 1:
        raise ValueError(
            f"A transform needs at least 1 point along each axis, but its lengths are {lengths}."
        )
    sizes = dict(enumerate(x.shape)) | dict(zip(axes, lengths, strict=True))
    sizes[axes[-1]] = lengths[-1] // 2 + 1 if from_real else lengths[-1]
    shape = tuple(sizes.values())
    checked_nbytes(shape, spectrum.itemsize)
    dtype = dt.real_of(spectrum) if to_real else spectrum
    if not x.size:
        return run(FILL, (0,), shape, dtype, device=device)
    data = converted(x, dt.real_of(spectrum) if from_real else spectrum, device)._data
    library = device.module.fft
    with device.library():
        if to_real and device.target.gpu:
            # cuFFT's result is undefined unless the terms that must be real are. NumPy ignores what is not.
            data = library.ifftn(data, lengths[:-1], axes[:-1], norm) if axes[1:] else data.copy()
            terms = data.imag.swapaxes(0, axes[-1])
            terms[:1] = terms[(lengths[-1] + 1) // 2 :] = 0
            lengths, axes = lengths[-1:], axes[-1:]
        if len(axes) > 1:
            return device.wrap(getattr(library, name)(data, lengths, axes, norm))
        transform = partial(getattr(library, name[:-1]), n=lengths[0], axis=axes[0], norm=norm)
        batch = int(axes[0] == 0)
        if device.target.gpu or x.ndim == 1 or (threads := _threads(x.size, shape[batch])) < 2:
            return device.wrap(transform(data))
        result = run(ALLOCATE, (), shape, dtype, device=device)
        parts = zip(*(np.array_split(whole, threads, batch) for whole in (data, result._data)), strict=True)
        side_by_side(*[partial(transform, part, out=out) for part, out in parts])
        return result


def _threads(points: int, batch: int) -> int:
    return min(thread_count(), batch, points // _POINTS_PER_THREAD)


@gated(ops.FFT, as_inexact(ops.FFT))
def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform along one axis."""
    return _along_one("fftn", x, n, axis, norm)


@gated(ops.IFFT, as_inexact(ops.IFFT))
def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _along_one("ifftn", x, n, axis, norm)


@gated(ops.FFTN, as_inexact(ops.FFTN))
def fftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """The transform along several axes: by default all, or the last `len(s)`. -1 in `s` keeps a length."""
    return _along_many("fftn", x, s, axes, norm)


@gated(ops.IFFTN, as_inexact(ops.IFFTN))
def ifftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """The inverse of `fftn`."""
    return _along_many("ifftn", x, s, axes, norm)


@gated(ops.RFFT, as_inexact(ops.RFFT))
def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The first `n // 2 + 1` terms of a real signal's transform. The others mirror them."""
    return _along_one("rfftn", x, n, axis, norm)


@gated(ops.IRFFT, as_complex(ops.IRFFT))
def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`. `n` is the result's length, which is even by default."""
    return _along_one("irfftn", x, n, axis, norm)


@gated(ops.RFFTN, as_inexact(ops.RFFTN))
def rfftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """`rfft` along the last of the axes, and `fft` along the others."""
    return _along_many("rfftn", x, s, axes, norm)


@gated(ops.IRFFTN, as_complex(ops.IRFFTN))
def irfftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """The inverse of `rfftn`. `s` has the result's lengths, of which the last is even by default."""
    return _along_many("irfftn", x, s, axes, norm)


@gated(ops.HFFT, as_complex(ops.HFFT))
def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The real transform of a Hermitian signal, given its first half. `n` is the result's length."""
    signal = converted(x, dt.complex_of(x.dtype), x.device)
    return _along_one("irfftn", unary(CONJ, signal), n, axis, _OPPOSITE[_checked(norm)])


@gated(ops.IHFFT, as_inexact(ops.IHFFT))
def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return unary(CONJ, _along_one("rfftn", x, n, axis, _OPPOSITE[_checked(norm)]))


def _frequencies(op: Creation, n: int, d: float, dtype: DTypeLike | None, device: DeviceLike | None) -> Array:
    n, d = as_int(n, "n"), float(d)
    if n < 1 or d == 0:
        raise ValueError(f"{op.name} needs n of 1 or more and a spacing d other than 0, not {n} and {d}.")
    count, positive = (n, (n + 1) // 2) if op is ops.FFTFREQ else (n // 2 + 1, n)
    dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
    return run(op, (float(positive), float(n), d), (count,), dtype, device=naming.device(device))


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """The frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _frequencies(ops.FFTFREQ, n, d, dtype, device)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """The frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(ops.RFFTFREQ, n, d, dtype, device)


def _rolled_by_half(x: Array, axes: int | Ints, sign: int) -> Array:
    chosen = normalize_axes(None if axes is None else as_ints(axes, "An axis"), x.ndim)
    if not chosen:
        return unary(CONVERT, x, x.dtype)
    return roll(x, tuple([sign * (x.shape[axis] // 2) for axis in chosen]), axis=chosen)


@gated(ops.FFTSHIFT)
def fftshift(x: Array, /, *, axes: int | Ints = None) -> Array:
    """Move the term of frequency 0 to the middle."""
    return _rolled_by_half(x, axes, 1)


@gated(ops.IFFTSHIFT)
def ifftshift(x: Array, /, *, axes: int | Ints = None) -> Array:
    """The inverse of `fftshift`."""
    return _rolled_by_half(x, axes, -1)
