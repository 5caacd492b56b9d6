"""An estimate of the precision that a Kunlun card's matmul loses.

Paddle 3.3.1 asks the vendor library for int16 arithmetic on KL2, in float32 and float16, and for tf32 on KL3
in float32. How that library quantises is not public. This model rounds the operands and nothing else.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.core.hook import Call, observe, watches
from xplace.devices.base import HostArray
from xplace.devices.xpu import XpuDevice
from xplace.testing.distance import magnitudes, spacing
from xplace.testing.values import mapped, on_host

ESTIMATE = (
    "The simulated XPU's matmul was modelled as int16 on KL2 and tf32 on KL3. "
    "That is an estimate, which no card has confirmed."
)
_INT16_MAX = 32767
_TF32_DROPPED_BITS = 13
_MODELLED = frozenset({"matmul", "tensordot"})


def _through_int16(x: HostArray) -> HostArray:
    """One scale for the whole operand, from its largest finite magnitude."""
    step = magnitudes(x).max(initial=0) / _INT16_MAX
    return np.rint(x / step) * step if step else x


def _through_tf32(x: HostArray) -> HostArray:
    step = spacing(magnitudes(x), dt.float32) * 2**_TF32_DROPPED_BITS
    rounded: HostArray = np.rint(x / step) * step
    return rounded


_ROUNDINGS = {
    ("kl2", dt.float32): _through_int16,
    ("kl2", dt.float16): _through_int16,
    ("kl3", dt.float32): _through_tf32,
}


@contextmanager
def xpu_precision() -> Iterator[None]:
    """Inside this block, in this thread or task, a simulated XPU's matmul rounds as a card's might.

    KL2 takes float32 and float16 through int16, and KL3 takes float32 through tf32. It is an estimate, which
    no card has confirmed.
    """
    with observe(_modelled, innermost=True):
        yield


def enabled() -> bool:
    return any(watch.observer is _modelled for watch in watches())


def _modelled(call: Call, proceed: Callable[[], Any]) -> Any:
    device = call.device
    rounding = _ROUNDINGS.get((device.table.name, call.dtype)) if isinstance(device, XpuDevice) else None
    # An op that the chip lacks runs on the CPU, at full precision.
    if rounding is None or call.op.name not in _MODELLED or not device.supports(call.op.name, call.dtype):
        return proceed()

    def rounded(x: Any) -> Any:
        if not isinstance(x, Array):
            return x
        with device.library():
            return device.wrap(rounding(on_host(x).astype(dt.float64)).astype(dt.float32))

    return converted(call.function(*mapped(rounded, call.args), **call.kwargs), call.dtype, device)
