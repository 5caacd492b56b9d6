"""`compare` and `assert_consistent`: run a function on several devices, or in low precision."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.api.conversion import asarray
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.core.hook import observe
from xplace.devices import naming
from xplace.devices.base import Device
from xplace.devices.cpu import CPU
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike
from xplace.testing import precision
from xplace.testing.comparison import AVAILABILITY_ONLY, Comparison, Run, Step
from xplace.testing.distance import difference
from xplace.testing.shadows import Shadows
from xplace.testing.values import arrays_in, leaves, mapped, on_host


class AvailabilityOnlyWarning(UserWarning):
    """`assert_consistent` had only simulated devices to compare with the CPU."""


def compare(
    function: Callable[..., Any],
    /,
    *args: Any,
    devices: DeviceLike | Iterable[DeviceLike] | None = None,
    dtype: DTypeLike | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """Run `function(*args)` on each device, and compare every op with the CPU's.

    Each run has the device as its default, and copies there of the xplace and NumPy arrays among `args`, in
    tuples, lists and dicts too. `devices` defaults to this machine's GPUs. With `dtype`, the floats among
    `args` are converted to it, the reference is float64, and `devices` defaults to the default device.

    An op diverges if it breaks its promise of the same bits, or if its error is past `tolerance` and so is
    that of a returned value. The default tolerance is half of the digits of the coarsest float in use.
    """
    low = None if dtype is None else dt.as_dtype(dtype)
    if low is not None and low not in dt.FLOAT - {dt.float64}:
        raise ValueError(f"The dtype to compare with float64 is float16, bfloat16 or float32, not {low}.")
    if devices is None:
        devices = naming.device() if low is not None else _gpus()
    named = [devices] if isinstance(devices, Device | str) else devices
    chosen = [device for device in dict.fromkeys(map(naming.device, named)) if low or device is not CPU]
    if not chosen:
        advice = "Name another in `devices`, or give a `dtype` to compare with float64."
        return Comparison([], [f"Nothing was compared: there is no device here but the reference. {advice}"])
    if low is None:
        with naming.default_device(CPU):
            expected = mapped(_kept, function(*_placed(args, CPU)))
        runs = [_against_cpu(function, args, device, tolerance, expected) for device in chosen]
    else:
        runs = [_against_double(function, args, device, tolerance, low) for device in chosen]
    simulated = any(device.kind == "xpu" for device in chosen)
    return Comparison(runs, [precision.ESTIMATE if precision.enabled() else AVAILABILITY_ONLY] * simulated)


def assert_consistent(
    function: Callable[..., Any],
    /,
    *args: Any,
    devices: DeviceLike | Iterable[DeviceLike] | None = None,
    dtype: DTypeLike | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """As `compare`, but raise `AssertionError` if an op diverges or if nothing was compared."""
    __tracebackhide__ = True
    comparison = compare(function, *args, devices=devices, dtype=dtype, tolerance=tolerance)
    if not comparison.ok:
        raise AssertionError(str(comparison))
    only_simulated = all(run.subject.startswith("xpu") for run in comparison.runs)
    if only_simulated and dtype is None and AVAILABILITY_ONLY in comparison.notes:
        warnings.warn(AVAILABILITY_ONLY, AvailabilityOnlyWarning, stacklevel=2)
    return comparison


def _gpus() -> list[Device]:
    return [device for device in naming.available_devices() if device.kind == "cuda"]


def _kept(leaf: Any) -> Any:
    """A later run may write into what this one returned."""
    return on_host(leaf).copy() if hasattr(leaf, "shape") and hasattr(leaf, "dtype") else leaf


def _placed(args: Any, device: Device, prepare: Callable[[Array], Array] = lambda x: x) -> Any:
    """An array that is given twice stays one array."""
    copies: dict[int, Array] = {}

    def place(item: Any) -> Any:
        if isinstance(item, Array | np.ndarray) and id(item) not in copies:
            copies[id(item)] = prepare(asarray(item, device=device, copy=True))
        return copies.get(id(item), item)

    return mapped(place, args)


def _followed(shadows: Shadows, device: Device, function: Callable[..., Any], args: Any) -> Any:
    """A copy is no public op, but it must keep the error of its source."""
    with naming.default_device(device), observe(shadows, primitives=True):
        return function(*args)


def _against_cpu(
    function: Callable[..., Any], args: Any, device: Device, tolerance: float | None, expected: Any
) -> Run:
    """The shadows cannot follow Python numbers, so the results meet those of a real CPU run."""
    run = Run(str(device), str(CPU), tolerance)
    placed = _placed(args, device)
    with closing(Shadows(run, double=False)) as shadows:
        result = _followed(shadows, device, function, placed)
    if all(seen is not device for seen, _ in shadows.seen):
        run.problems.append(f"Nothing was compared: no op computed anything on {device}.")
    actual, wanted = dict(leaves(mapped(_kept, result))), dict(leaves(expected))
    if actual.keys() != wanted.keys():
        odd = min(actual.keys() ^ wanted.keys())
        run.problems.append(f"The results are built differently: only one has result{odd}.")
    exact = all(step.same_bits for step in run.steps) and tolerance is None
    for path in [path for path in actual if path in wanted]:
        a, b = actual[path], wanted[path]
        if isinstance(a, np.ndarray | dt.Scalar) and isinstance(b, np.ndarray | dt.Scalar):
            _add_result(run, path, on_host(a), on_host(b), exact)
            if on_host(a).dtype != on_host(b).dtype:
                run.problems.append(f"result{path} is {on_host(a).dtype} against {on_host(b).dtype}.")
        elif type(a) is not type(b) or (isinstance(a, str | bytes) and a != b):
            run.problems.append(f"result{path} is {a!r} against {b!r}.")
    return run


def _against_double(
    function: Callable[..., Any], args: Any, device: Device, tolerance: float | None, dtype: DType
) -> Run:
    run = Run(f"{device} in {dtype}", "float64", tolerance)
    with closing(Shadows(run, double=True)) as shadows:
        placed = _placed(args, device, partial(_lowered, shadows, dtype))
        result = _followed(shadows, device, function, placed)
        for path, x in arrays_in(result).items():
            _add_result(run, path, on_host(x), on_host(shadows.of(x)), exact=False)
    if any(isinstance(leaf, dt.Scalar | np.ndarray | np.generic) for _, leaf in leaves(result)):
        run.results.clear()  # those have no shadows, so every op must answer for them
    if (device, dtype) not in shadows.seen:
        run.problems.append(f"Nothing was compared: no op computed anything in {dtype} on {device}.")
    return run


def _lowered(shadows: Shadows, dtype: DType, x: Array) -> Array:
    """The shadow keeps the digits that the conversion drops."""
    if x.dtype not in dt.INEXACT:
        return x
    low = converted(x, dtype if x.dtype in dt.FLOAT else dt.complex_of(dtype), x.device)
    shadows.pair(low, shadows.copy(x))
    return low


def _add_result(run: Run, path: str, actual: Any, expected: Any, exact: bool) -> None:
    """`exact`: where every op gave the same bits, any difference comes from the program itself."""
    tolerance = 0.0 if exact else run.allowance(actual.dtype)
    run.results.append(Step.of(0, f"result{path}", actual, "", difference(actual, expected), tolerance))
