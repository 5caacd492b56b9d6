"""Checking one case in every library, and then timing it."""

import math
import re
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cases import Case, make_input
from benchmarks.libraries import Library

Batch = Callable[[int], Any]  # runs a case so many times, waits for the device and gives the last result

BATCH_SECONDS, ROUND_SECONDS = 0.001, 0.006
ROUNDS = {"small": 4, "medium": 5, "large": 3, "huge": 3}
SETTLE_SECONDS = 0.01  # OpenMP threads spin after an op, and would slow the next library down
SLOW_SECONDS = 0.02  # one call a round is enough from here on: the caches no longer matter
SAMPLE = 50_000
# Loose, to admit any honest method: this finds wrong work, and the test suite finds wrong rounding.
TOLERANCES = {"bfloat16": 0.05, "float16": 0.01}


class Row(NamedTuple):
    family: str
    code: str
    dtype: str
    group: str
    elements: int
    nbytes: int  # read and written, at the least
    seconds: dict[str, float]  # by entrant: "xplace", "torch", "torch out=", "torch compiled"
    differing: list[str]  # peers whose values are off, as NumPy's half-precision sums are


class Entrant(NamedTuple):
    label: str
    library: Library
    code: str
    compiled: bool = False


def measure(case: Case, dtype: str, group: str, size: tuple[int, int], libraries: Sequence[Library]) -> Row:
    """`libraries` starts with xplace. A peer that lacks the case, or gives other values, has no time."""
    used = dict.fromkeys(re.findall(r"[a-z]+", case.code))
    inputs = {name: data for name in used if (data := make_input(name, size, dtype)) is not None}
    batches, differing = {}, []
    for entrant in _entrants(case, libraries):
        try:
            batch = _prepared(entrant, inputs, dtype, size, case)
            result = batch(1) if "download" in used else entrant.library.download(batch(1))
        except Exception:
            if entrant.label == "xplace":
                raise
            continue
        if entrant.label == "xplace":
            ours, nbytes = _sample(result), result.nbytes + sum(data.nbytes for data in inputs.values())
        if not case.exact or _agree(_sample(result), ours, dtype):
            batches[entrant.label] = batch
        else:
            differing.append(entrant.label)
        del result
    if differing and all(label.startswith("xplace") for label in batches):
        raise AssertionError(f"No peer agrees with xplace on {case.code} in {dtype} at {size}.")
    # Taking turns, all entrants see the same changes in the machine's speed.
    rounds = [{label: _best_time(batch) for label, batch in batches.items()} for _ in range(ROUNDS[group])]
    seconds = {label: min(times[label] for times in rounds) for label in batches}
    return Row(case.family, case.code, dtype, group, math.prod(size), nbytes, seconds, differing)


def _entrants(case: Case, libraries: Sequence[Library]) -> Iterator[Entrant]:
    ours, *peers = libraries
    fused = case.family == "fused"
    yield Entrant("xplace", ours, case.code, fused)
    for peer in peers:
        if (code := case.spelled.get(peer.name, case.code)) is None:
            continue
        simulated = peer.name.startswith("xplace")
        yield Entrant(peer.name, peer, code, fused and simulated)
        if fused and peer.compile and not simulated:
            yield Entrant(f"{peer.name} compiled", peer, code, True)
        if case.into and peer.name in ("numpy", "cupy", "torch"):
            yield Entrant(f"{peer.name} out=", peer, case.into)


def _prepared(
    entrant: Entrant, inputs: dict[str, np.ndarray], dtype: str, size: tuple[int, int], case: Case
) -> Batch:
    library, code = entrant.library, entrant.code
    names = {name: data if name == "host" else library.upload(data) for name, data in inputs.items()}
    names |= library.names | {"n": math.prod(size), "dtype": library.dtype(dtype), "wait": library.wait}
    names |= {"upload": library.upload, "download": library.download}
    if code == case.into:
        names["out"] = eval(case.spelled.get(library.name) or case.code, names)
    if entrant.compiled and library.compile:
        names["function"] = library.compile(eval(f"lambda {', '.join(inputs)}: {code}", names))
        code = f"function({', '.join(inputs)})"
    # The last result goes before the next is made, so that an allocator may use its memory again.
    statement = f"r = x; {code.replace('x', 'r', 1)}" if "+=" in code else f"r = None; r = {code}"
    exec(f"def batch(count):\n for _ in range(count):\n  {statement}\n wait(r)\n return r", names)
    return names.pop("batch")


def _sample(result: np.ndarray) -> tuple[tuple[int, ...], np.ndarray]:
    places = np.random.default_rng(0).integers(result.size, size=min(result.size, SAMPLE))
    return result.shape, result.flat[places].astype(np.complex128)


def _agree(theirs: Any, ours: Any, dtype: str) -> bool:
    tolerance = TOLERANCES.get(dtype, 1e-3)
    floor = max(
        tolerance * np.abs(ours[1]).mean(), "int" in dtype
    )  # libraries round integer ramps differently
    return theirs[0] == ours[0] and np.allclose(theirs[1], ours[1], tolerance, floor)


def _best_time(batch: Batch) -> float:
    def seconds(count: int) -> float:
        return timeit.timeit(lambda: batch(count), number=1) / count

    time.sleep(SETTLE_SECONDS)
    once = seconds(1)
    if once < SLOW_SECONDS:
        once = min(once, seconds(1), seconds(1))
    count = max(1, int(BATCH_SECONDS / once))
    return min([once, *(seconds(count) for _ in range(int(ROUND_SECONDS / (once * count))))])
