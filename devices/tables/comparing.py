"""Differences between two chips' verdicts, and between one chip's list and its registrations."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from xplace.devices.tables.facts import DTYPES, NONE, in_order
from xplace.devices.tables.table import ChipTable, Verdict

_ABSENT = {Verdict.FAILS, Verdict.UNKNOWN}


class Change(NamedTuple):
    kernel: str
    dtypes: list[str]
    before: Verdict
    after: Verdict


class Problem(StrEnum):
    UNREGISTERED = "listed but not registered"
    UNLISTED = "registered but not listed"
    UNREAD = "listed in a row that no kernel reads"


class Mismatch(NamedTuple):
    problem: Problem
    kernel: str  # empty for a row that belongs to no kernel
    row: str
    dtypes: list[str]


def diff(old: ChipTable, new: ChipTable) -> Iterator[Change]:
    """Every verdict that differs. A kernel that only one table has shows in the dtypes in which it runs."""
    for kernel in sorted(old.table.kernels | new.table.kernels):
        changed = defaultdict(list)
        for dtype in DTYPES:
            before, after = (_own_verdict(chip, kernel, dtype) for chip in (old, new))
            if before != after and {before, after} != _ABSENT:
                changed[before, after].append(dtype)
        yield from (Change(kernel, dtypes, *verdicts) for verdicts, dtypes in changed.items())


def _own_verdict(chip: ChipTable, kernel: str, dtype: str) -> Verdict:
    """Without the look-up by legacy name, which would compare a removed kernel with another one."""
    return chip.verdict(kernel, dtype) if kernel in chip.table.kernels else Verdict.UNKNOWN


def lint(chip: ChipTable) -> list[Mismatch]:
    """A dtype is native only if it is both listed and registered. These have one of the two."""
    table, rows = chip.table, chip.facts.rows
    if table.facts.lists_only:
        raise ValueError(
            f"{table.title} has lists only, so there are no registrations to check them against."
        )
    found = []
    unread = set(rows)
    for kernel in table.kernels:
        unread -= set(table.rows_of(kernel))
        views = table.registered(kernel, "xpu_strided")  # these run whatever the list says
        registered = table.registered(kernel, "xpu") - views
        listed = NONE.union(*(rows.get(row, NONE) for row in table.rows_of(kernel))) - views
        sides = {Problem.UNREGISTERED: listed - registered, Problem.UNLISTED: registered - listed}
        found += [
            Mismatch(problem, kernel, table.row_of(kernel), in_order(dtypes))
            for problem, dtypes in sides.items()
            if dtypes
        ]
    found += [Mismatch(Problem.UNREAD, table.resolve(row) or "", row, in_order(rows[row])) for row in unread]
    return sorted(found, key=lambda item: (list(Problem).index(item.problem), item.kernel, item.row))
