"""CUDA: CuPy holds the memory and the streams, and launches the PTX that we generate."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from xplace import dtypes as dt
from xplace.devices.base import Device, Executable, HostArray, Storage
from xplace.dtypes import DType
from xplace.errors import DeviceUnavailableError
from xplace.kernels.ir import cuda_entry
from xplace.kernels.ir.builder import raise_failure
from xplace.kernels.ir.target import Target, cuda_target
from xplace.kernels.loops.program import FIRST_OPERAND, RESULT, WORKSPACE, Kernel, Layout, Program

if TYPE_CHECKING:
    from xplace.core.array import Array

OLDEST_CAPABILITY = 70
_NO_DRIVER, _STUB_DRIVER, _NO_CARD = 35, 34, 100  # cudaErrorInsufficientDriver, StubLibrary and NoDevice


class CudaDevice(Device):
    """Ops run on CuPy's current stream of the array's own GPU, whichever GPU is current."""

    kind = "cuda"
    restricted: ClassVar[dict[str, frozenset[DType]]] = {
        "linspace": dt.FLOAT | {dt.int32, dt.int64},
        "divide_raw": dt.COMPUTABLE - {dt.uint16, dt.uint32, dt.uint64},
    }

    def __init__(self, index: int) -> None:
        super().__init__(f"cuda:{index}")
        self.index = index
        self._functions: dict[Kernel, Any] = {}

    @property
    def description(self) -> str:
        card = self.module.cuda.runtime.getDeviceProperties(self.index)
        return f"{card['name'].decode()}, {card['totalGlobalMem'] / 2**30:.0f} GiB"

    @property
    def module(self) -> ModuleType:
        return _cupy()

    def library(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = self.module.cuda.Device(self.index)
        return context

    @cached_property
    def target(self) -> Target:
        return cuda_target(int(self.module.cuda.Device(self.index).compute_capability))

    def load(self, program: Program, operands: int) -> Executable:
        cupy, index, fallible = self.module, self.index, program.fallible
        allocate, current = cupy.cuda.alloc, cupy.cuda.runtime.getDevice
        launches = [(self._function(x.kernel), *cuda_entry.launch_plan(x)) for x in program.launches]
        scalars = [program.scalars.get(FIRST_OPERAND + number) for number in range(operands)]
        converters = [None if dtype is None else dtype.type for dtype in scalars]
        spec, workspace, block = (
            program.result and self.spec(program.result),
            program.workspace,
            cuda_entry.BLOCK,
        )
        dtype, shape, strides, _ = program.result or (dt.bool_, (), (), True)
        nbytes = math.prod(shape) * dtype.itemsize

        def run(*given: Any) -> Array:
            if current() != index:
                with self.library():
                    return run(*given)
            arguments: list[Any] = [
                None,
                None,
                *[x._data if to is None else to(x) for x, to in zip(given, converters, strict=True)],
                None,
            ]
            result: Array = given[0] if spec is None else object.__new__(Storage._public)
            if spec is not None:
                # With memory of our own, CuPy accepts any dtype, float8 too.
                arguments[RESULT] = result._data = cupy.ndarray(shape, dtype, allocate(nbytes), strides)
                result._spec = spec
            if workspace:
                arguments[WORKSPACE] = allocate(workspace)  # the pool reuses it only later in this stream
            if fallible:
                arguments[cuda_entry.STATUS] = cupy.zeros(1, dt.int64)
            for function, grid, slots, words in launches:
                function(grid, block, (*[arguments[slot] for slot in slots], words))
            if fallible and (status := int(arguments[cuda_entry.STATUS].get()[0])):
                raise_failure(status)
            return result

        return run

    def _function(self, kernel: Kernel) -> Any:
        if kernel not in self._functions:
            from xplace.kernels.ir.compiler import assembly

            with self.library():
                module = self.module.cuda.function.Module()
                module.load(assembly(cuda_entry.entry_text(kernel), kernel.target).encode())
                self._functions[kernel] = module.get_function(cuda_entry.NAME)
        return self._functions[kernel]

    def wrap(self, data: Any) -> Array:
        array = object.__new__(Storage._public)
        array._data = data
        array._spec = self.spec(Layout(data.dtype, data.shape, data.strides, data.data.ptr % 16 == 0))
        return array

    def address(self, data: Any) -> int:
        return int(data.data.ptr)

    def is_writeable(self, data: Any) -> bool:
        return True

    def synchronize(self) -> None:
        with self.library():
            self.module.cuda.get_current_stream().synchronize()

    def upload(self, source: HostArray) -> Array:
        """A copy of an array without gaps, in the same layout."""
        cupy = self.module
        with self.library():
            memory = cupy.cuda.alloc(source.nbytes)
            if source.size:
                cupy.ndarray((source.nbytes,), dt.uint8, memory).set(_bytes_of(source))
                self.synchronize()  # a copy from pinned memory would still be reading the source
            return self.wrap(cupy.ndarray(source.shape, source.dtype, memory, source.strides))

    def download(self, source: Any, destination: HostArray) -> None:
        """Copy between two arrays without gaps that have one layout."""
        if source.size:
            with self.library():
                self.module.ndarray((source.nbytes,), dt.uint8, source.data).get(out=_bytes_of(destination))


def _bytes_of(dense: HostArray) -> HostArray:
    return np.ravel(dense, order="K").view(dt.uint8)


@cache
def _cupy() -> ModuleType:
    try:
        import cupy
    except ImportError as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        problem = "CuPy is not installed" if missing else f"CuPy does not load ({str(error).strip()})"
        raise DeviceUnavailableError(
            f"CUDA is not available: {problem}. "
            "Install xplace[cuda12] or xplace[cuda13], to match the driver."
        ) from error
    module: ModuleType = cupy
    return module


def card_count() -> int:
    """One or more; otherwise it raises, and says whether CuPy, the driver or the card is missing."""
    runtime = _cupy().cuda.runtime
    try:
        return int(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        if error.status in (_NO_DRIVER, _STUB_DRIVER):
            problem = "the NVIDIA driver is missing, or is older than this CuPy needs"
        elif error.status == _NO_CARD:
            problem = "the driver finds no card. Check nvidia-smi and CUDA_VISIBLE_DEVICES"
        else:
            problem = "the driver does not start"
        raise DeviceUnavailableError(
            f"CUDA is not available: CuPy is installed, but {problem} ({error})."
        ) from error


@cache
def card(index: int) -> CudaDevice:
    count = card_count()
    if index >= count:
        choices = ", ".join(f"cuda:{number}" for number in range(count))
        raise DeviceUnavailableError(f"There is no card cuda:{index}. This machine has {choices}.")
    capability = int(_cupy().cuda.Device(index).compute_capability)
    if capability < OLDEST_CAPABILITY:
        raise DeviceUnavailableError(
            f"The card cuda:{index} has compute capability {capability / 10}. "
            f"xplace needs {OLDEST_CAPABILITY / 10}."
        )
    return CudaDevice(index)
