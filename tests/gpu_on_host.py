"""A test aid, never a device for users: it runs the GPU kernels' own IR on the host, thread by thread.

The grid, the entry point and the packed arguments are those of a real launch, so faults in indexing, tails,
alignment and arguments show. `ptx_of` gives the same kernels as PTX.
"""

import ctypes
import dataclasses
import re
from functools import cache, partial

import numpy as np

from xplace.devices.cpu import HostDevice
from xplace.kernels.ir import compiler, cuda_entry
from xplace.kernels.ir.builder import raise_failure
from xplace.kernels.ir.target import cuda_target
from xplace.kernels.loops.program import FIRST_OPERAND, RESULT, WORKSPACE, Layout

_EXCHANGES = 512  # the most that one thread makes

# Threads run one after another, so an exchange reads what its partner offered in the previous round.
# A block runs again until no offer changes.
_DRIVER = f"""
@block = internal global i32 0
@thread = internal global i32 0
@turn = internal global i32 0
@changed = internal global i1 false
@offers = internal global [256 x [{_EXCHANGES} x i32]] zeroinitializer

define internal i32 @exchange(i32 %members, i32 %bits, i32 %distance) noinline {{
  %me = load i32, ptr @thread
  %turn = load i32, ptr @turn
  %next = add i32 %turn, 1
  store i32 %next, ptr @turn
  %mine = getelementptr [{_EXCHANGES} x i32], ptr @offers, i32 %me, i32 %turn
  %before = load i32, ptr %mine
  store i32 %bits, ptr %mine
  %differs = icmp ne i32 %before, %bits
  %was = load i1, ptr @changed
  %now = or i1 %was, %differs
  store i1 %now, ptr @changed
  %partner = xor i32 %me, %distance
  %theirs = getelementptr [{_EXCHANGES} x i32], ptr @offers, i32 %partner, i32 %turn
  %value = load i32, ptr %theirs
  %lane = and i32 %partner, 31
  %shifted = lshr i32 %members, %lane
  %member = trunc i32 %shifted to i1
  %result = select i1 %member, i32 %value, i32 -1
  ret i32 %result
}}

define void @grid(i32 %blocks, PARAMETERS) {{
entry:
  br label %round
round:
  %b = phi i32 [0, %entry], [%b, %ended], [%b.next, %settled]
  store i32 %b, ptr @block
  store i1 false, ptr @changed
  br label %run
run:
  %t = phi i32 [0, %round], [%t.next, %run]
  store i32 %t, ptr @thread
  store i32 0, ptr @turn
  call void @{cuda_entry.NAME}(PARAMETERS)
  %t.next = add i32 %t, 1
  %more = icmp slt i32 %t.next, {cuda_entry.BLOCK[0]}
  br i1 %more, label %run, label %ended
ended:
  %again = load i1, ptr @changed
  br i1 %again, label %round, label %settled
settled:
  %b.next = add i32 %b, 1
  %last = icmp eq i32 %b.next, %blocks
  br i1 %last, label %done, label %round
done:
  ret void
}}
"""


@cache
def _grid_function(kernel):
    text = cuda_entry.entry_text(kernel).replace(cuda_entry.EXCHANGE, "")
    text = text.replace("ptx_kernel", "internal").replace(" addrspace(1)", "")
    text = re.sub(r"byval\(.*?\) align 8 ", "", text)
    text = text.replace("call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()", "load i32, ptr @block")
    text = text.replace("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()", "load i32, ptr @thread")
    parameters = re.search(rf"@{cuda_entry.NAME}\((.*?)\)", text)[1]
    address = compiler.load(text + _DRIVER.replace("PARAMETERS", parameters), kernel.target, "grid")
    return ctypes.PYFUNCTYPE(None, ctypes.c_int32, *[ctypes.c_uint64] * (parameters.count(",") + 1))(address)


class GpuOnHost(HostDevice):
    kind = "cpu"
    description = "GPU kernels, run on the host"

    @property
    def target(self):
        return dataclasses.replace(compiler.host_target(), gpu=True)

    def wrap(self, data):
        array = super().wrap(data)
        data = array._data
        array._spec = self.spec(Layout(data.dtype, data.shape, data.strides, data.ctypes.data % 16 == 0))
        return array

    def load(self, program, operands):
        return partial(self._run, program)

    def _run(self, program, *operands):
        workspace, status = np.empty(program.workspace, np.uint8), np.zeros(1, np.int64)
        slots = {WORKSPACE: workspace.ctypes.data, cuda_entry.STATUS: status.ctypes.data}
        result = operands[0] if operands else None
        if program.result:
            dtype, shape, strides, _ = program.result
            memory = np.full(max(16, int(np.prod(shape)) * dtype.itemsize), 0xA5, np.uint8)
            result = self.wrap(np.ndarray(shape, dtype, memory, 0, strides))
            slots[RESULT] = memory.ctypes.data
        for slot, x in enumerate(operands, FIRST_OPERAND):
            dtype = program.scalars.get(slot)
            slots[slot] = x._data.ctypes.data if dtype is None else int(dtype.type(x).view(np.uint64))
        for launch in program.launches:
            (blocks,), wanted, words = cuda_entry.launch_plan(launch)
            _grid_function(launch.kernel)(blocks, *[slots[slot] for slot in wanted], words.ctypes.data)
        if status[0]:
            raise_failure(int(status[0]))
        return result


class PtxCollector(GpuOnHost):
    """Plans for a real card and keeps the kernels. Nothing runs, so results hold no values."""

    target = cuda_target(80)

    def __init__(self):
        super().__init__("ptx-collector")
        self.kernels = {}

    def _run(self, program, *operands):
        self.kernels |= dict.fromkeys(launch.kernel for launch in program.launches)
        if not program.result:
            return operands[0]
        dtype, shape, strides, _ = program.result
        memory = np.zeros(max(16, int(np.prod(shape)) * dtype.itemsize), np.uint8)
        return self.wrap(np.ndarray(shape, dtype, memory, 0, strides))


def ptx_of(function):
    """The PTX of each kernel that `function(device)` launches."""
    collector = PtxCollector()
    function(collector)
    return [compiler.assembly(cuda_entry.entry_text(kernel), kernel.target) for kernel in collector.kernels]


GPU_ON_HOST = GpuOnHost("gpu-on-host")
