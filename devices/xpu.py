"""A simulated accelerator: it accepts what a support table lists, and computes with the CPU's kernels."""

from functools import cache

from xplace import dtypes as dt
from xplace.devices.cpu import HostDevice
from xplace.devices.tables import DEFAULT_TABLE, ChipTable, Verdict
from xplace.dtypes import DType
from xplace.kernels.ops.op import Op


class XpuDevice(HostDevice):
    """It shows what a card would refuse. It gives neither the card's bits nor its speed."""

    kind = "xpu"

    def __init__(self, table: ChipTable) -> None:
        version = table.table.name
        super().__init__(f"xpu:{table.name}" + ("" if version == DEFAULT_TABLE else f"@{version}"))
        self.table = table

    @property
    def description(self) -> str:
        return f"simulated from the {self.table.table.title}"

    def verdicts(self, op: Op, dtype: DType) -> dict[str, Verdict]:
        return {kernel: self.table.verdict(kernel, dtype, row=op.row) for kernel in op.kernels_for(dtype)}

    def rejection(self, op: Op, dtype: DType) -> str:
        table, native = self.table.table, self.native_dtypes(op)
        text = f"{op.name} does not support {dtype} on xpu:{self.table.name} ({table.title}). "
        text += f"It supports {', '.join(map(str, sorted(native, key=_floats_first))) or 'no dtype'} there"
        others = [simulated(chip) for chip in table.chips.values() if chip is not self.table]
        able = [str(other) for other in others if other.verdict(op, dtype) == Verdict.NATIVE]
        text += f"; {' and '.join(able)} support{'s' * (len(able) == 1)} {dtype}." if able else "."
        lacking = [
            kernel for kernel, verdict in self.verdicts(op, dtype).items() if verdict != Verdict.NATIVE
        ]
        if len(op.kernels) > 1 and lacking:
            text += f" Of the Paddle kernels that it needs, the table lacks {', '.join(lacking)}."
        if self.verdict(op, dtype) == Verdict.FALLBACK:
            text += " Paddle would run it on the CPU, as xplace does inside `with xplace.cpu_fallback()`."
        return text


def _floats_first(dtype: DType) -> bool:
    return dtype not in dt.INEXACT


@cache
def simulated(table: ChipTable) -> XpuDevice:
    return XpuDevice(table)
