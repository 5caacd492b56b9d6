"""Comparing two recordings, or two dumps."""

import os
import zipfile
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PureWindowsPath

from xplace import dtypes as dt
from xplace.devices.base import HostArray
from xplace.testing import precision
from xplace.testing.comparison import AVAILABILITY_ONLY, Comparison, Run, Step, broken_promise
from xplace.testing.distance import difference
from xplace.testing.dumps import read_npz, read_safetensors
from xplace.testing.recording import INDEX, Contents, Entry, read_recording
from xplace.testing.values import is_inexact, on_host


def compare_files(
    reference: str | os.PathLike[str],
    subject: str | os.PathLike[str],
    /,
    *,
    tolerance: float | None = None,
    bfloat16_bits: bool = False,
) -> Comparison:
    """Compare two recordings op by op, or two .npz or .safetensors files name by name.

    `tolerance` is as in `compare`. With `bfloat16_bits`, uint16 arrays hold bfloat16, as Paddle saves it.
    """
    paths = Path(reference), Path(subject)
    run = Run(str(subject), str(reference), tolerance)
    with ExitStack() as stack:
        first, second = [_opened(path, stack) for path in paths]
        if first.recorded != second.recorded:
            raise ValueError("A recording lists ops and a dump lists names, so give two of the same kind.")
        left, right = _keyed(first, second)
        for key in [key for key in left if key in right]:
            entries = left[key], right[key]
            expected, actual = [_read(*side, bfloat16_bits) for side in zip(paths, entries, strict=True)]
            _add_step(run, *entries, expected, actual)
    for path, own, other in (paths[0], left, right), (paths[1], right, left):
        # A conversion to the dtype that an array already has is no op, so precisions differ in those.
        alone = [entry for key, entry in own.items() if key not in other and entry.op != "astype"]
        if alone:
            name = alone[0].op + f" at {alone[0].where}" * bool(alone[0].where)
            run.problems.append(
                f"Only {path} has {name}" + f" and {len(alone) - 1} more" * (len(alone) > 1) + "."
            )
    if not run.steps:
        run.problems.append("Nothing was compared: the files have no array in common.")
    notes = []
    if first.modelled or second.modelled:
        notes.append(precision.ESTIMATE)
    elif any(entry.device.startswith("xpu") for entry in (*first.entries, *second.entries)):
        notes.append(AVAILABILITY_ONLY)
    if paths[0].samefile(paths[1]):
        run.problems.append("Nothing was compared: both names lead to one file.")
    return Comparison([run], notes)


@contextmanager
def _reading(what: object) -> Iterator[None]:
    """The zip, NumPy and safetensors readers raise a dozen kinds of error on a damaged file."""
    try:
        yield
    except Exception as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        raise ValueError(f"Cannot read {what}: {reason.rstrip('.') or type(error).__name__}.") from error


def _opened(path: Path, stack: ExitStack) -> Contents:
    with _reading(path):
        if path.exists() and not path.is_file():
            raise ValueError("it is not a file")
        if path.suffix.lower() == ".safetensors":
            return read_safetensors(path)
        size = path.stat().st_size
        if not zipfile.is_zipfile(path):
            raise ValueError("it is cut short, or is not a recording, an .npz or a .safetensors file")
        archive = stack.enter_context(zipfile.ZipFile(path))
        return read_recording(archive, size) if INDEX in archive.namelist() else read_npz(archive)


def _read(path: Path, entry: Entry, bfloat16_bits: bool) -> HostArray:
    with _reading(f"{entry.op} in {path}"):
        array = on_host(entry.read())
    return array.view(dt.bfloat16) if bfloat16_bits and array.dtype == dt.uint16 else array


def _keyed(first: Contents, second: Contents) -> list[dict[Hashable, Entry]]:
    """Runs of the same ops pair up in order. Others pair the nth call of an op on a line with the nth."""
    sides = first.entries, second.entries
    in_order = [entry.op for entry in sides[0]] == [entry.op for entry in sides[1]]
    keyed: list[dict[Hashable, Entry]] = [{}, {}]
    for entries, found in zip(sides, keyed, strict=True):
        calls: Counter[Hashable] = Counter()
        for entry in entries:
            site = entry.op, entry.part, "" if in_order else PureWindowsPath(entry.where).name
            calls[site] += 1
            found[site, calls[site]] = entry
    return keyed


def _add_step(run: Run, reference: Entry, entry: Entry, expected: HostArray, actual: HostArray) -> None:
    found = difference(actual, expected)
    tolerance = run.allowance(actual.dtype, expected.dtype)
    step = Step.of(len(run.steps) + 1, entry.op + entry.part, actual, entry.where, found, tolerance)
    if entry.inputs and entry.inputs == reference.inputs:
        fault = broken_promise(entry.op, dt.BY_NAME[entry.key], found) * (actual.dtype == expected.dtype)
        step = step._replace(made=found.error, inherited=0.0, fault=fault)
    if dt.uint16 in (actual.dtype, expected.dtype) and (
        is_inexact(actual.dtype) or is_inexact(expected.dtype)
    ):
        step = step._replace(detail=f"{found.detail}. If the uint16 is bfloat16's bits, give --bfloat16-bits")
    run.steps.append(step)
