"""The ops of `xplace.fft`. The transforms are NumPy's and CuPy's."""

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Value, select
from xplace.kernels.ops.creation import Creation
from xplace.kernels.ops.op import Accuracy, Op

_BY_LIBRARY = Accuracy(4, "norm", same_bits=frozenset())


def _of_any(name: str) -> Op:
    return Op(name, dt.COMPUTABLE, ("fft_r2c",), complex_kernels=("fft_c2c",), accuracy=_BY_LIBRARY)


def _of_real(name: str) -> Op:
    return Op(name, dt.ORDERED, ("fft_r2c",), accuracy=_BY_LIBRARY)


def _to_real(name: str) -> Op:
    return Op(name, dt.COMPUTABLE, ("fft_c2r",), accuracy=_BY_LIBRARY)


def _frequency(dtype: DType, index: Value, positive: Value, length: Value, spacing: Value) -> Value:
    """The first `positive` terms count cycles up from 0, and the others up to -1."""
    cycles = index.to(dt.float64)
    return cast_real(select(cycles < positive, cycles, cycles - length) / (length * spacing), dtype)


FFT, IFFT, FFTN, IFFTN = map(_of_any, ["fft", "ifft", "fftn", "ifftn"])
RFFT, RFFTN, IHFFT = map(_of_real, ["rfft", "rfftn", "ihfft"])
IRFFT, IRFFTN, HFFT = map(_to_real, ["irfft", "irfftn", "hfft"])
FFTFREQ = Creation("fftfreq", dt.FLOAT, ("arange_tensor", "roll", "scale"), _frequency, accuracy=Accuracy(2))
RFFTFREQ = Creation("rfftfreq", dt.FLOAT, ("arange_tensor", "scale"), _frequency, accuracy=Accuracy(2))
FFTSHIFT = Op("fftshift", dt.ALL, ("roll",))
IFFTSHIFT = Op("ifftshift", dt.ALL, ("roll",))
