"""The CUDA entry point around a kernel's body: thread indices in, status out."""

from collections.abc import Sequence

THREADS_PER_BLOCK = 256  # a multiple of the warp size, so that no team straddles two warps

_EXCHANGE = """
define internal i32 @exchange(i32 %members, i32 %bits, i32 %distance) alwaysinline convergent {
%other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %members, i32 %bits, i32 %distance, i32 31)
ret i32 %other
}
"""


def entry_text(body: str, slots: Sequence[int], words: int, fallible: bool) -> str:
    """`xplace(one argument for each slot, [the status's address,] words)`. The last word is the item count."""
    parameters = [f"i64 %a{slot}" for slot in slots] + ["ptr addrspace(1) %status"] * fallible
    parameters.append(f"ptr byval([{words + 1} x i64]) align 8 %words")
    lines = [f"%arguments = alloca [{max(slots) + 1} x i64]"]
    for slot in slots:
        lines += [f"%p{slot} = getelementptr i64, ptr %arguments, i64 {slot}", f"store i64 %a{slot}, ptr %p{slot}"]
    for register in "ctaid", "tid":
        lines += [f"%{register} = call i32 @llvm.nvvm.read.ptx.sreg.{register}.x()"]
        lines += [f"%{register}.wide = zext i32 %{register} to i64"]
    lines += [
        f"%first = mul i64 %ctaid.wide, {THREADS_PER_BLOCK}",
        "%item = add i64 %first, %tid.wide",
        f"%last.word = getelementptr i64, ptr %words, i64 {words}",
        "%items = load i64, ptr %last.word",
        "%exists = icmp slt i64 %item, %items",
        "br i1 %exists, label %run, label %done",
        "run:",
        "%next = add nsw i64 %item, 1",
        "%code = call i64 @body(ptr %arguments, ptr %words, i64 %item, i64 %next)",
    ]
    if fallible:
        lines += ["%failed = icmp ne i64 %code, 0", "br i1 %failed, label %report, label %done", "report:"]
        lines += ["store i64 %code, ptr addrspace(1) %status"]
    lines += ["br label %done", "done:", "ret void"]
    entry = "\n".join([f"define ptx_kernel void @xplace({', '.join(parameters)}) convergent {{", *lines, "}"])
    return body.replace("define i64 @body", "define internal i64 @body").replace(" nounwind {", " nounwind convergent {") + _EXCHANGE + entry
