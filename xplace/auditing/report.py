"""Judging a program's calls against devices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from xplace import dtypes
from xplace.auditing import advice
from xplace.auditing.targets import Target
from xplace.auditing.usage import Call, Usage
from xplace.devices.tables import Verdict
from xplace.dtypes import DTypeLike

FORMAT_VERSION = 1
_NO_CARD = (
    "Verdicts come from Paddle's source, not from a Kunlun card. They say nothing of speed or accuracy."
)


@dataclass(frozen=True)
class Finding:
    """One kernel in one dtype on one device."""

    kernel: str
    dtype: str
    device: str
    verdict: Verdict
    count: int
    where: list[str]  # the busiest first
    ways_out: list[str]  # empty if native
    ops: list[str]  # the xplace ops that need the kernel; empty for Paddle's programs


class Report:
    """The findings of an audit, with what the reader must know to trust them."""

    def __init__(self, usage: Usage, targets: Iterable[Target], as_dtype: DTypeLike | None = None) -> None:
        self.usage = usage
        self.targets = list(targets)
        self._recast = recasting(as_dtype)
        self.as_dtype = self._recast.get("float32")

    @property
    def findings(self) -> list[Finding]:
        """Every kernel x dtype x device, the worst and then the most frequent first."""
        found = [finding for target in self.targets for finding in self._judge(target)]
        return sorted(found, key=lambda f: (-f.verdict.severity, -f.count, f.kernel, f.dtype))

    def passes(self, fail_on: str = "fails") -> bool:
        """Whether every verdict is better than `fail_on`. An unknown kernel never passes."""
        if fail_on not in (Verdict.FAILS, Verdict.FALLBACK):
            raise ValueError(f"fail_on is 'fails' or 'fallback', not {fail_on!r}.")
        limit = Verdict(fail_on).severity
        return all(call.verdict(t.chip).severity < limit for t in self.targets for call, _ in self._calls())

    @property
    def notes(self) -> list[str]:
        notes = list(self.usage.notes)
        if self.as_dtype:
            notes.append(
                f"Estimate: every floating-point kernel is judged as if it ran in {self.as_dtype}. "
                "A real cast adds cast kernels, and mixed precision keeps some ops in float32."
            )
        if not self.usage.calls:
            notes.append("No kernel was found, so this report shows nothing about the devices.")
        for target in self.targets:
            table = target.chip.table
            if self.usage.version and "@" not in target.name:
                notes.append(
                    f"No table was named, so {table.name} is used: the nearest to {self.usage.version}."
                )
            notes += table.notes
            notes += self._build_notes(target)
        return list(dict.fromkeys(notes))

    @property
    def blind_spots(self) -> list[str]:
        return [*self.usage.blind_spots, _NO_CARD]

    def to_dict(self) -> dict[str, Any]:
        """The report as `--format json` writes it."""
        findings = self.findings
        counts = Counter((finding.device, finding.verdict) for finding in findings)
        return {
            "xplace_audit": FORMAT_VERSION,
            "target": self.usage.target,
            "kind": self.usage.kind,
            "estimate": self.as_dtype is not None,
            "as_dtype": self.as_dtype,
            "exit_status": self.usage.exit_status,
            "devices": [
                {
                    "device": target.name,
                    "table": target.chip.table.name,
                    "verdicts": {verdict.value: counts[target.name, verdict] for verdict in Verdict},
                }
                for target in self.targets
            ],
            "findings": [vars(finding) | {"verdict": finding.verdict.value} for finding in findings],
            "notes": self.notes,
            "blind_spots": self.blind_spots,
        }

    def __str__(self) -> str:
        findings = self.findings
        lines = [
            f"{f.verdict}: {f.kernel} in {f.dtype} on {f.device}, {f.count}x at {f.where[0]}; "
            + "; ".join(f.ways_out)
            for f in findings
            if f.verdict != Verdict.NATIVE
        ]
        return "\n".join([*lines, f"{len(findings) - len(lines)} of {len(findings)} findings are native."])

    def _calls(self) -> Iterator[tuple[Call, Counter[str]]]:
        for call, places in list(self.usage.calls.items()):
            yield call._replace(dtype=self._recast.get(call.dtype, call.dtype)), places

    def _judge(self, target: Target) -> Iterator[Finding]:
        groups: dict[tuple[str, str, Verdict], Counter[str]] = defaultdict(Counter)
        calls = defaultdict(list)
        for call, places in self._calls():
            key = call.kernel, call.dtype, call.verdict(target.chip)
            groups[key].update(places)
            calls[key].append(call)
        for (kernel, dtype, verdict), places in groups.items():
            call, *_ = alike = calls[kernel, dtype, verdict]
            ways = [] if verdict == Verdict.NATIVE else advice.ways_out(call, target.chip)
            where = [place for place, _ in places.most_common()]
            ops = sorted({call.op for call in alike if call.op})
            yield Finding(kernel, dtype, target.name, verdict, places.total(), where, ways, ops)

    def _build_notes(self, target: Target) -> Iterator[str]:
        needs = defaultdict(set)
        for call, _ in self._calls():
            if call.verdict(target.chip) == Verdict.NATIVE and (flag := advice.build_flag(call, target.chip)):
                needs[flag].add(f"{call.kernel} ({call.dtype})")
        for flag, calls in needs.items():
            yield f"Native on {target.name} only if Paddle was built with {flag}: {', '.join(sorted(calls))}."


def recasting(as_dtype: DTypeLike | None) -> Mapping[str, str]:
    """What each dtype becomes when a model is cast. Complex values follow their parts."""
    if as_dtype is None:
        return {}
    real = dtypes.as_dtype(as_dtype)
    if real not in dtypes.FLOAT:
        raise ValueError(f"A model cannot be cast to {real}. Choose from {dtypes.names(dtypes.FLOAT)}.")
    floats = {dtype.name: real.name for dtype in dtypes.FLOAT}
    return floats | {dtype.name: dtypes.complex_of(real).name for dtype in dtypes.COMPLEX}
