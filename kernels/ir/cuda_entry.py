"""The CUDA entry point around a kernel's body: thread indices in, status out."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from xplace.kernels.loops.program import Kernel, Launch

NAME = "xplace"
BLOCK = (256,)  # a multiple of the warp size, so that no team straddles two warps
STATUS = -1  # the slot of the status word's address, after all the others

EXCHANGE = """
define internal i32 @exchange(i32 %members, i32 %bits, i32 %distance) alwaysinline convergent {
%other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %members, i32 %bits, i32 %distance, i32 31)
ret i32 %other
}
"""


def launch_plan(launch: "Launch") -> tuple[tuple[int], tuple[int, ...], np.ndarray[Any, Any]]:
    """The grid, the slots to pass, and the last argument: the words and the item count, as one value."""
    kernel, words = launch.kernel, np.array([*launch.words, launch.items], np.int64)
    grid = (-(-launch.items // BLOCK[0]),)
    return grid, kernel.slots + (STATUS,) * kernel.fallible, words.view(f"V{words.nbytes}")


def entry_text(kernel: "Kernel") -> str:
    """A module whose entry point takes the arguments that `launch_plan` lists."""
    words = len(kernel.words)
    parameters = [f"i64 %a{slot}" for slot in kernel.slots] + ["ptr addrspace(1) %status"] * kernel.fallible
    parameters.append(f"ptr byval([{words + 1} x i64]) align 8 %words")
    lines = [f"%arguments = alloca [{max(kernel.slots) + 1} x i64]"]
    for slot in kernel.slots:
        lines += [f"%p{slot} = getelementptr i64, ptr %arguments, i64 {slot}"]
        lines += [f"store i64 %a{slot}, ptr %p{slot}"]
    for register in "ctaid", "tid":
        lines += [f"%{register} = call i32 @llvm.nvvm.read.ptx.sreg.{register}.x()"]
        lines += [f"%{register}.wide = zext i32 %{register} to i64"]
    lines += [
        f"%first = mul i64 %ctaid.wide, {BLOCK[0]}",
        "%item = add i64 %first, %tid.wide",
        f"%last.word = getelementptr i64, ptr %words, i64 {words}",
        "%items = load i64, ptr %last.word",
        "%exists = icmp slt i64 %item, %items",
        "br i1 %exists, label %run, label %done",
        "run:",
        "%next = add nsw i64 %item, 1",
        "%code = call i64 @body(ptr %arguments, ptr %words, i64 %item, i64 %next)",
    ]
    if kernel.fallible:
        lines += ["%failed = icmp ne i64 %code, 0", "br i1 %failed, label %report, label %done", "report:"]
        lines += ["store i64 %code, ptr addrspace(1) %status"]
    lines += ["br label %done", "done:", "ret void", "}"]
    header = f"define ptx_kernel void @{NAME}({', '.join(parameters)}) convergent {{"
    body = kernel.text.replace("define i64 @body", "define internal i64 @body")
    return "\n".join([body.replace(" nounwind {", " nounwind convergent {"), EXCHANGE, header, *lines])
