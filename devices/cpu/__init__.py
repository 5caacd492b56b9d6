"""The CPU: NumPy holds the memory, and generated kernels run on a pool of native threads."""

from __future__ import annotations

from contextlib import AbstractContextManager
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from xplace import dtypes as dt
from xplace.devices.base import Device, Executable, Storage
from xplace.devices.cpu.threads import thread_count
from xplace.dtypes import DType
from xplace.kernels.ir.target import Target
from xplace.kernels.loops.program import Layout, Program

if TYPE_CHECKING:
    from xplace.core.array import Array

_new = object.__new__
_PADDLE_REALS = frozenset({dt.int32, dt.int64, dt.float32, dt.float64})


class HostDevice(Device):
    """A device that computes in this process's own memory."""

    @property
    def module(self) -> ModuleType:
        return np

    def library(self) -> AbstractContextManager[object]:
        return np.errstate(all="ignore")

    @property
    def target(self) -> Target:
        from xplace.kernels.ir.compiler import host_target

        return host_target()

    def load(self, program: Program, operands: int) -> Executable:
        from xplace.devices.cpu.entry import executable

        return executable(program, operands, program.result and self.spec(program.result))

    def wrap(self, data: Any) -> Array:
        if type(data) is not np.ndarray:
            data = np.asarray(data)  # NumPy gives a scalar where the standard has a 0-d array
        array = _new(Storage._public)
        array._data = data
        layout = (data.dtype, data.shape, data.strides, True)
        array._spec = self._specs.get(layout) or self.spec(Layout(*layout))
        return array

    def address(self, data: Any) -> int:
        return int(data.ctypes.data)

    def is_writeable(self, data: Any) -> bool:
        return bool(data.flags.writeable)

    def synchronize(self) -> None:
        """Ops have run by the time that they return."""


class CpuDevice(HostDevice):
    kind = "cpu"
    restricted: ClassVar[dict[str, frozenset[DType]]] = {
        "linspace": _PADDLE_REALS,
        "divide_raw": _PADDLE_REALS | dt.BOOL | dt.COMPLEX,
    }

    @property
    def description(self) -> str:
        return f"{self.target.processor}, {thread_count()} threads"


CPU = CpuDevice("cpu")
