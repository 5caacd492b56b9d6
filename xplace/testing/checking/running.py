"""Checking one op in one dtype on one device."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from xplace.devices.base import Device
from xplace.devices.cpu import CPU
from xplace.devices.tables import Verdict
from xplace.dtypes import DType
from xplace.errors import UnsupportedError
from xplace.testing.checking import digests
from xplace.testing.checking.trial import Results, Trial
from xplace.testing.distance import difference


class Outcome(NamedTuple):
    """An op counts as rejected only if the device's table says that it must be."""

    op: str
    dtype: DType
    device: Device
    status: Literal["passed", "rejected", "failed"]
    problem: str = ""


def check(trials: Sequence[Trial], device: Device) -> Outcome:
    """Trials of one op in one dtype. A simulated device has the CPU's kernels, so it gets the first only."""
    op, dtype = trials[0].op, trials[0].dtype
    admitted = device.verdict(op, trials[0].key) == Verdict.NATIVE
    for trial in trials if admitted and device.kind != "xpu" else trials[:1]:
        if problem := _problem(trial, device, admitted):
            return Outcome(op.name, dtype, device, "failed", f"on the {trial.round.name} inputs, {problem}")
    return Outcome(op.name, dtype, device, "passed" if admitted else "rejected")


def _problem(trial: Trial, device: Device, admitted: bool) -> str:
    try:
        results = trial.run(device)
    except Exception as error:  # one broken op must not hide the state of the others
        refused = isinstance(error, UnsupportedError) and error.op == trial.op.name
        return "" if refused and not admitted else f"it raises {type(error).__name__}: {error}".rstrip(".")
    if not admitted:
        return "it runs, although the device's table refuses it"
    return trial.problem(results) or _other_bits(trial, device, results)


def _other_bits(trial: Trial, device: Device, results: Results) -> str:
    key = digests.key_of(trial)
    if key and digests.committed().get(key) == trial.digest(results):
        return ""
    if trial.same_bits and device is not CPU:
        for form, arrays, on_cpu in zip(trial.forms, results, trial.run_ungated(), strict=True):
            if detail := next(filter(None, (found.detail for found in map(difference, arrays, on_cpu))), ""):
                return f"{trial.spelled(form)} has other bits than on cpu: {detail}"
    return "it is accurate, but its bits are not those of the committed digest" if key else ""
