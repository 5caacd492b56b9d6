"""Auditing xplace code while it runs."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from xplace.auditing.probe import user_place
from xplace.auditing.report import Report
from xplace.auditing.targets import resolve_targets
from xplace.auditing.usage import Call, Usage
from xplace.core import hook
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike
from xplace.kernels.ops.op import Op

BLIND_SPOTS = [
    "Only the ops that ran were seen: not branches that were skipped, nor other dtypes of input.",
    "An xplace op is judged by the Paddle kernels that carry its data. Copies are not judged.",
]


@contextmanager
def audit(
    *devices: DeviceLike, as_dtype: DTypeLike | None = None, all_threads: bool = False
) -> Iterator[Report]:
    """Judge every op of the block against XPU devices: by default "xpu:kl2" and "xpu:kl3".

    The block runs where its arrays are, and no table rejects an op meanwhile. The report lists what the
    devices would do, with file and line. `as_dtype` estimates the verdicts had all floats been of that dtype.
    The ops of this thread or task are seen, or with `all_threads` those of the whole process.
    """
    threads = [] if all_threads else ["Ops in other threads were not seen; all_threads=True includes them."]
    usage = Usage(user_place(sys._getframe()), "xplace code", BLIND_SPOTS + threads)
    report = Report(usage, resolve_targets(devices), as_dtype)
    lock = threading.Lock()

    def add(call: Call, place: str) -> None:
        with lock:
            usage.add(call, place)

    with recording(add, all_threads):
        yield report


def recording(add: Callable[[Call, str], None], all_threads: bool) -> AbstractContextManager[None]:
    """Inside this block, `add` gets each Paddle kernel that an op stands for, and the user's line."""

    def observer(call: hook.Call, proceed: Callable[[], Any]) -> Any:
        place = user_place(sys._getframe())
        for dtype in dict.fromkeys(call.dtypes):
            for kernel_call in calls_of(call.op, dtype):
                add(kernel_call, place)
        return proceed()

    return hook.observe(observer, lenient=True, everywhere=all_threads)


@cache
def calls_of(op: Op, dtype: DType) -> list[Call]:
    return [
        Call(name, dtype.name, saved=bool(op.row), row=op.row or "", op=op.name)
        for name in op.kernels_for(dtype)
    ]
