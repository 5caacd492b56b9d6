"""Paddle's rule for choosing a kernel on an XPU (`kernel_factory.cc`), applied to a table's facts."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from enum import StrEnum
from functools import cache, cached_property

from xplace.devices.tables.facts import (
    ALIAS_OR_KERNEL_NAME,
    DTYPES,
    NONE,
    ChipFacts,
    DTypeSet,
    Facts,
    dtype_name,
)
from xplace.dtypes import DTypeLike


class Verdict(StrEnum):
    """What Paddle does with a kernel in a dtype, from best to worst."""

    NATIVE = "native"
    FALLBACK = "fallback"
    FAILS = "fails"
    UNKNOWN = "unknown"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of an op that needs all of these kernels. One that needs none is native."""
    return max(verdicts, key=_SEVERITY.__getitem__, default=Verdict.NATIVE)


@cache
def blacklist() -> frozenset[str]:
    """The rows named in XPU_BLACK_LIST. As in Paddle, it is read once and spaces are not trimmed."""
    return frozenset(os.environ.get("XPU_BLACK_LIST", "").split(",")) - {""}


class Table:
    """The op lists of one or more chips, with the kernels and names that they share."""

    def __init__(self, name: str, title: str, facts: Facts) -> None:
        self.name = name
        self.title = title
        self.note = facts.note
        self.facts = facts
        self.chips: Mapping[str, ChipTable] = {
            chip: ChipTable(chip, self, chip_facts) for chip, chip_facts in facts.chips.items()
        }

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def notes(self) -> list[str]:
        """What to tell whoever is shown this table's verdicts."""
        notes = [f"{self.title}: {self.note}"] if self.note else []
        if blacklist():
            notes.append(f"XPU_BLACK_LIST takes out the rows {', '.join(sorted(blacklist()))}.")
        return notes

    @cached_property
    def kernels(self) -> frozenset[str]:
        """The name of every kernel that has a verdict."""
        facts = self.facts
        rows = {row for chip in facts.chips.values() for row in chip.added}
        if facts.lists_only:
            rows.update(row for chip in facts.chips.values() for row in chip.rows)
        legacy = {row for kernel, row in facts.aliases.items() if kernel in facts.kernels}
        by_row = {row: kernel for kernel, row in facts.aliases.items()}
        return frozenset(facts.kernels) | {by_row.get(row, row) for row in rows - legacy - set(facts.kernels)}

    @cached_property
    def _by_name(self) -> dict[str, str]:
        # Where kernels share a legacy name, the shortest is the dense one: `embedding_grad`, `flatten`.
        longest_first = sorted(self.kernels, key=lambda kernel: (len(kernel), kernel), reverse=True)
        return {self.row_of(kernel): kernel for kernel in longest_first} | {k: k for k in self.kernels}

    def resolve(self, name: str) -> str | None:
        """The kernel of this name, else the one with this legacy name."""
        return self._by_name.get(name)

    def suggest(self, name: str) -> str:
        """A sentence that names the nearest kernel, with a leading space, or nothing."""
        close = get_close_matches(name[:100].strip().lower(), self.kernels, 1)
        return f" Did you mean {close[0]}?" if close else ""

    def row_of(self, kernel: str) -> str:
        """The kernel's row in the op lists: its legacy name if it has one."""
        return self.facts.aliases.get(kernel, kernel)

    def rows_of(self, kernel: str) -> tuple[str, ...]:
        """Every row that eager mode reads for the kernel."""
        row = self.row_of(kernel)
        return (row, kernel) if self.facts.lookup == ALIAS_OR_KERNEL_NAME and row != kernel else (row,)

    def registered(self, kernel: str, backend: str) -> DTypeSet:
        return self.facts.kernels.get(kernel, {}).get(backend, NONE)

    def chip(self, name: str) -> "ChipTable":
        try:
            return self.chips[name.strip().lower()]
        except KeyError:
            raise ValueError(f"{self.title} has no chip {name!r}. It has {', '.join(self.chips)}.") from None


class ChipTable:
    """One chip's column of a table."""

    def __init__(self, name: str, table: Table, facts: ChipFacts) -> None:
        self.name = name
        self.table = table
        self.facts = facts

    def __repr__(self) -> str:
        return f"<{self.name} in {self.table.title}>"

    def verdict(self, kernel: str, dtype: DTypeLike, *, row: str | None = None) -> Verdict:
        """What Paddle does with a kernel, given by its name or else its legacy name.

        By default this is eager mode's rule. With `row` it is that of saved programs and legacy
        operators, which read one row of the list and have no view kernels.
        """
        name = dtype_name(dtype)
        found = self.table.resolve(kernel)
        if found is None:
            return Verdict.UNKNOWN
        if name in self._native(found, row):
            return Verdict.NATIVE
        return Verdict.FALLBACK if name in self.table.registered(found, "cpu") else Verdict.FAILS

    def dtypes(self, kernel: str, verdict: Verdict = Verdict.NATIVE, *, row: str | None = None) -> list[str]:
        """The names of the dtypes in which the kernel gets this verdict."""
        return [name for name in DTYPES if self.verdict(kernel, name, row=row) == verdict]

    def listed(self, rows: Iterable[str]) -> DTypeSet:
        return NONE.union(*(self.facts.rows.get(row, NONE) for row in rows if row not in blacklist()))

    def build_flag(self, row: str, dtype: str) -> str | None:
        """The macro that a Paddle build needs for this entry of the list to exist, if any."""
        guards = self.facts.conditional.items()
        return next((macro for macro, rows in guards if dtype in rows.get(row, NONE)), None)

    def _native(self, kernel: str, row: str | None) -> DTypeSet:
        table = self.table
        rows = table.rows_of(kernel) if row is None else (row,)
        native = self.listed(rows)
        if not table.facts.lists_only:
            native &= table.registered(kernel, "xpu")
        if row is None:
            native |= table.registered(kernel, "xpu_strided")
        if rows[0] not in blacklist():
            native |= self.facts.added.get(rows[0], NONE)
        return native - self.facts.removed.get(rows[0], NONE)
