"""Write array code once: run it on the CPU or CUDA, and learn what a Kunlun XPU would refuse."""

import importlib as _importlib
import typing as _typing

from xplace import fft as fft, linalg as linalg, nn as nn, random as random
from xplace.api.constants import *

# A star import takes the names in that module's `__all__`, which type checkers and editors follow too.
from xplace.api.conversion import *
from xplace.api.creation import *
from xplace.api.data_types import *
from xplace.api.differences import *
from xplace.api.elementwise import *
from xplace.api.fusion import *
from xplace.api.indexing import *
from xplace.api.inspection import *
from xplace.api.linear_algebra import *
from xplace.api.manipulation import *
from xplace.api.searching import *
from xplace.api.sets import *
from xplace.api.sorting import *
from xplace.api.statistics import *
from xplace.core.array import Array as Array
from xplace.core.gate import cpu_fallback as cpu_fallback
from xplace.devices.base import Device as Device
from xplace.devices.cpu.pool import memory_pool as memory_pool
from xplace.devices.naming import (
    available_devices as available_devices,
    default_device as default_device,
    device as device,
)
from xplace.dtypes import (
    bfloat16 as bfloat16,
    bool_ as _bool,
    complex64 as complex64,
    complex128 as complex128,
    float8_e4m3fn as float8_e4m3fn,
    float8_e5m2 as float8_e5m2,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from xplace.errors import (
    DeviceUnavailableError as DeviceUnavailableError,
    FuseError as FuseError,
    UnsupportedError as UnsupportedError,
)

bool = _bool
__version__ = "0.1.0"
__array_api_version__ = "2025.12"

# The tools are imported on first use, so that `import xplace` stays light.
if _typing.TYPE_CHECKING:
    from xplace import testing as testing
    from xplace.auditing.live import audit as audit
else:

    def __getattr__(name):
        if name == "testing":
            return _importlib.import_module("xplace.testing")
        if name == "audit":
            return _importlib.import_module("xplace.auditing.live").audit
        raise AttributeError(f"module 'xplace' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), "audit"})
