"""Reaching C functions and records of 64-bit fields from generated code."""

import ctypes
from typing import Any

from xplace.dtypes import DType, int64
from xplace.kernels.ir import memory
from xplace.kernels.ir.value import Value


def symbol(name: str) -> int:
    """The address of a function or variable of Python's or of the C library's."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def python_function(name: str, result: Any, *parameters: Any) -> Any:
    """A prototype of our own, as `ctypes.pythonapi` shares its prototypes with every other library."""
    return ctypes.PYFUNCTYPE(result, *parameters)(symbol(name))


def field(record: Value, index: Value | int, dtype: DType = int64) -> Value:
    return memory.read(record + index * 8, dtype, align=8)


def set_field(record: Value, index: Value | int, value: Value) -> None:
    memory.write(record + index * 8, value, align=8)
