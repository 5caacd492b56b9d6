"""Ways out of a verdict that is not native."""

from collections import defaultdict
from collections.abc import Iterator

from xplace.auditing.usage import Call
from xplace.devices.tables import DTYPES, SHIPPED_TABLES, ChipTable, Verdict, load_table
from xplace.devices.tables.table import blacklist

_ALWAYS_ON_CPU = {"array_length"}  # `GetKernelKey` sends it there on every device


def ways_out(call: Call, chip: ChipTable) -> list[str]:
    """At least one thing to change, or to know."""
    if call.dtype not in DTYPES:
        return ["the file does not give a dtype that xplace knows: check this op by hand"]
    if call.kernel in _ALWAYS_ON_CPU:
        return ["none needed: Paddle always runs it on the CPU, and it copies no tensor"]
    ways = [*_blocked(call, chip), *_dtypes(call, chip), *_chips(call, chip), *_versions(call, chip)]
    verdict = call.verdict(chip)
    if verdict == Verdict.UNKNOWN:
        return [*ways, _unknown(call, chip)]
    if ways:
        return ways
    if verdict == Verdict.FAILS and (slow := _with_verdict(call, chip, Verdict.FALLBACK)):
        ways.append(f"cast to {_either(slow)}, which falls back to the CPU")
    return [*ways, *_two_changes(call, chip)] or ["replace the op, or keep it out of the hot path"]


def build_flag(call: Call, chip: ChipTable) -> str | None:
    """The macro that a Paddle build needs for this call to be native, if any."""
    return chip.build_flag(_row(call, chip), call.dtype)


def _row(call: Call, chip: ChipTable) -> str:
    return call.row or chip.table.row_of(chip.table.resolve(call.kernel) or call.kernel)


def _unknown(call: Call, chip: ChipTable) -> str:
    """Paddle 2's old-style operators have no kernel in any table, but may have a row in the chip's list."""
    if call.dtype in chip.listed([_row(call, chip)]):
        return "on the chip's list, so probably native: to confirm it, add the kernel in a table file"
    if call.row:
        return "not on the chip's list, so expect the CPU at best; a kernel of your own goes in a table file"
    return "not in this table: import your Paddle's own, or add the kernel in a table file"


def _blocked(call: Call, chip: ChipTable) -> Iterator[str]:
    if (row := _row(call, chip)) in blacklist():
        yield f"take {row} out of XPU_BLACK_LIST"


def _dtypes(call: Call, chip: ChipTable) -> Iterator[str]:
    if native := _with_verdict(call, chip, Verdict.NATIVE):
        yield f"{'cast to' if _kind(native[0]) == _kind(call.dtype) else 'native only in'} {_either(native)}"


def _with_verdict(call: Call, chip: ChipTable, verdict: Verdict) -> list[str]:
    """Those of the call's own kind if there are any, since nobody casts floats to bool for speed."""
    found = [name for name in DTYPES if call._replace(dtype=name).verdict(chip) == verdict]
    return [name for name in found if _kind(name) == _kind(call.dtype)] or found


def _kind(dtype: str) -> str:
    return next((kind for kind in ("float8", "float", "complex") if kind in dtype), "int")


def _chips(call: Call, chip: ChipTable) -> Iterator[str]:
    for other in chip.table.chips.values():
        if call.verdict(other) == Verdict.NATIVE:
            yield f"use xpu:{other.name}"


def _versions(call: Call, chip: ChipTable) -> Iterator[str]:
    """The first later table that has it. Failing that, the latest earlier one."""
    current = chip.table.name
    start = SHIPPED_TABLES.index(current) if current in SHIPPED_TABLES else 0
    columns = [load_table(name).chips.get(chip.name) for name in SHIPPED_TABLES]
    for wording, candidates in (("from", columns[start:]), ("in the older", columns[:start][::-1])):
        for column in candidates:
            if column and call.verdict(column) == Verdict.NATIVE:
                yield f"native {wording} table {column.table.name}"
                return


def _two_changes(call: Call, chip: ChipTable) -> Iterator[str]:
    """Another dtype of the same kind, together with the other chip or else another table."""
    casts = [call._replace(dtype=name) for name in DTYPES if _kind(name) == _kind(call.dtype)]
    for change in (_chips, _versions):
        dtypes = defaultdict(list)
        for cast in casts:
            for way in change(cast, chip):
                dtypes[way].append(cast.dtype)
        yield from (f"{way}, with a cast to {_either(names)}" for way, names in dtypes.items())
        if dtypes:
            return


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))
