"""What a program asks of its device, before any table is consulted."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from xplace.devices.tables import DEFAULT_TABLE, DTYPES, ChipTable, Verdict

UNKNOWN_DTYPE = "unknown"
_VARIANT = re.compile(r"^legacy_|_(raw|infer|v1)$")


class Call(NamedTuple):
    """One kernel in one dtype, and the rule by which Paddle looks it up."""

    kernel: str
    dtype: str
    saved: bool = False  # in a saved or compiled program: one row of the list, and no view kernels
    row: str = ""  # that row, where it is not the kernel's legacy name
    variant: str = ""  # the kernel that really runs, where it is `kernel` with a suffix
    pinned: bool = False  # the program itself puts it on the CPU, so it never falls back
    op: str = ""  # the xplace op that needs it

    def verdict(self, chip: ChipTable) -> Verdict:
        if self.pinned:
            return Verdict.NATIVE
        table = chip.table
        kernel = table.resolve(self.variant) or table.resolve(self.kernel)
        if kernel is None or self.dtype not in DTYPES:
            return Verdict.UNKNOWN
        return chip.verdict(
            kernel, self.dtype, row=(self.row or table.row_of(kernel)) if self.saved else None
        )


def plain_name(kernel: str) -> str:
    """The name by which users know a kernel's variants: `assign` for `assign_raw`."""
    return _VARIANT.sub("", kernel)


def saved_call(kernel: str, dtype: str, row: str = "", pinned: bool = False) -> Call:
    return Call(plain_name(kernel), dtype, saved=True, row=row, variant=kernel, pinned=pinned)


def nearest_table(major: int, minor: int) -> str:
    """By date: Paddle 3.0 and 3.1 came out in the first half of 2025, and 3.2 in its second."""
    return "2.6.2" if major < 3 else "2025-01" if (major, minor) < (3, 2) else "2026-04"


@dataclass
class Usage:
    """Every call of a program, counted by place."""

    target: str
    kind: str
    blind_spots: list[str]
    table: str = DEFAULT_TABLE  # the shipped table that is nearest to the program's version
    version: str = ""
    notes: list[str] = field(default_factory=list)
    calls: defaultdict[Call, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    exit_status: int | None = None  # a script's own

    def add(self, call: Call, place: str, count: int = 1) -> None:
        self.calls[call][place] += count
