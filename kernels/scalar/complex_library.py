"""Complex functions that NumPy and CuPy compute inaccurately, or unlike the standard for special values.

`module` is either library.
"""

import math
from typing import Any


def _joined(module: Any, like: Any, real: Any, imag: Any) -> Any:
    result = module.empty_like(like)
    result.real, result.imag = real, imag  # real + 1j * imag would turn an infinity into NaN
    return result


def expm1(module: Any, z: Any) -> Any:
    x, y, power = z.real, z.imag, module.exp(z)
    near = module.expm1(x) * module.cos(y) - 2 * module.sin(y / 2) ** 2
    return _joined(module, z, module.where(abs(x) < 1, near + 0, power.real - 1), power.imag)


def log1p(module: Any, z: Any) -> Any:
    x, y = z.real, z.imag
    size = module.log(_joined(module, z, x + 1, y)).real
    near = module.log1p(x * (x + 2) + y * y) / 2
    return _joined(module, z, module.where(abs(z) < 0.5, near, size), module.arctan2(y, x + 1))


def _rebased(module: Any, z: Any, log_e: float) -> Any:
    natural = module.log(z)
    return _joined(module, z, natural.real * log_e, natural.imag * log_e)


def log2(module: Any, z: Any) -> Any:
    return _rebased(module, z, math.log2(math.e))


def log10(module: Any, z: Any) -> Any:
    return _rebased(module, z, math.log10(math.e))


def tanh(module: Any, z: Any) -> Any:
    """The standard gives the zero at infinity the sign of the imaginary part, and C that of its sine."""
    result = module.tanh(z)
    imag = module.where(module.isinf(z.real), module.copysign(0, z.imag), result.imag)
    return _joined(module, z, result.real, imag)
