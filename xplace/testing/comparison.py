"""What a comparison found, and when that counts as a divergence."""

import math
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xplace.dtypes import DType
from xplace.kernels.ops.op import OPS
from xplace.shapes import Shape
from xplace.testing.distance import Difference, epsilon
from xplace.testing.values import is_inexact

AVAILABILITY_ONLY = (
    "A simulated XPU computes with the CPU's kernels, so comparing it with cpu checks availability only: "
    "it says nothing about a real card's numbers."
)
NOT_FOLLOWED = "the reference cannot follow the program past this op"


class Step(NamedTuple):
    """One array that an op gave. Errors are the largest gap over the reference's largest magnitude.

    For integers and truth values they are the share of elements that differ.
    """

    number: int
    op: str
    dtype: DType
    shape: Shape
    where: str  # the user's file and line
    error: float  # against the reference, in all
    same_bits: bool
    detail: str
    tolerance: float
    made: float | None = None  # by this op, on the inputs that it got; None if files cannot tell
    inherited: float | None = None  # what the reference's own op makes of those inputs
    fault: str = ""  # why the op diverges, whatever the tolerance

    @classmethod
    def of(cls, number: int, op: str, x: Any, where: str, found: Difference, tolerance: float) -> "Step":
        return cls(number, op, x.dtype, x.shape, where, found.error, found.same_bits, found.detail, tolerance)

    @property
    def too_far(self) -> bool:
        return self.error > self.tolerance

    @property
    def broke_promise(self) -> bool:
        return bool(self.fault) and self.fault != NOT_FOLLOWED

    @property
    def origin(self) -> str:
        """Where most of the error comes from: "made here", "inherited", "unknown", or "" with no error."""
        if not self.error and not self.fault:
            return ""
        if self.made is None or self.inherited is None:
            return "unknown"
        return "made here" if self.made > self.inherited or self.broke_promise else "inherited"

    def __str__(self) -> str:
        title = f"#{self.number} {self.op}" if self.number else self.op
        lines = [f"{title}, {self.dtype}{list(self.shape)}" + f", at {self.where}" * bool(self.where)]
        lines.append(f"error {self.error:.2g} (tolerance {self.tolerance:.2g})")
        if self.made is not None and self.inherited is not None:
            lines[-1] += f": {self.made:.2g} made here, {self.inherited:.2g} inherited"
        elif self.number and self.where:
            lines[-1] += ": its inputs already differ"
        return "\n    ".join(filter(None, [*lines, self.fault, self.detail]))


def broken_promise(op: str, dtype: DType, made: Difference) -> str:
    """Why an op may not differ between two devices that were given the same inputs."""
    # The other ops' bounds depend on the inputs' conditioning, so only the tolerance judges them.
    broken = not made.same_bits and op in OPS and dtype in OPS[op].accuracy.same_bits
    return f"{op} promises the same bits on every device" * broken


@dataclass
class Run:
    """One device, precision or file against its reference."""

    subject: str
    reference: str
    tolerance: float | None = None
    steps: list[Step] = field(default_factory=list)
    results: list[Step] = field(default_factory=list)  # what the function returned
    problems: list[str] = field(default_factory=list)  # failures that are no single step's
    _epsilon: float = 0.0

    def __post_init__(self) -> None:
        if self.tolerance is not None and not self.tolerance >= 0:
            raise ValueError(f"The tolerance must be 0 or more, not {self.tolerance}.")

    def allowance(self, *dtypes: DType) -> float:
        """By default, half of the digits of the coarsest float so far: later ops inherit its rounding."""
        self._epsilon = max(self._epsilon, *map(epsilon, dtypes))
        if not any(map(is_inexact, dtypes)):
            return 0.0
        return math.sqrt(self._epsilon) if self.tolerance is None else self.tolerance

    @property
    def first(self) -> Step | None:
        """The first op that diverges. An error that the returned values do not keep is no divergence."""
        wrong = [result for result in self.results if result.too_far]
        matters = bool(wrong) or not self.results
        return next(iter([s for s in self.steps if s.fault or (matters and s.too_far)] + wrong), None)

    @property
    def ok(self) -> bool:
        return not self.problems and self.first is None

    def __str__(self) -> str:
        first, steps = self.first, self.steps
        verdict = "agrees with" if self.ok else "diverges from" if first else "cannot be confirmed against"
        same = sum(step.same_bits for step in steps)
        counted = f"{len(steps)} array{'s' * (len(steps) != 1)} compared"
        counted += f", {same} with the same bits" * bool(same)
        lines = [f"{self.subject} {verdict} {self.reference}: {counted}.", *self.problems]
        if first:
            lines.append(f"First divergence: {first}")
        before = [step for step in steps if not first or not first.number or step.number < first.number]
        source = max(before, key=lambda step: step.made or 0, default=None)
        if source and source.made and (not first or first.origin != "made here"):
            lines.append(f"Most error made{' before it' * bool(first)}: {source}")
        worst = max(self.results, key=lambda result: (result.too_far, result.error), default=None)
        if worst and worst.error and worst is not first:
            lines.append(f"Furthest returned value: {worst}")
        return "\n  ".join(lines)


@dataclass
class Comparison:
    """The outcome of `compare` or `compare_files`. Print it for the report."""

    runs: list[Run]
    notes: list[str]

    @property
    def ok(self) -> bool:
        """Whether something was compared, and nothing diverged."""
        return bool(self.runs) and all(run.ok for run in self.runs)

    @property
    def first(self) -> Step | None:
        """The first op that diverges, in the first run that has one."""
        return next(filter(None, (run.first for run in self.runs)), None)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the error along the program, as .png, .svg or .pdf. It needs xplace[plot]."""
        from xplace.testing.plot import plot

        plot(self.runs, path)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join([*map(str, self.runs), *self.notes])
