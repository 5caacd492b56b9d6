"""What the namespace says about itself."""

from typing import Any

from xplace import dtypes as dt
from xplace.api.data_types import Kind, isdtype
from xplace.devices import naming
from xplace.devices.base import Device
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType
from xplace.kernels.ops.creation import EMPTY
from xplace.shapes import MAX_DIMENSIONS

__all__ = ["__array_namespace_info__"]

_STANDARD = dt.COMPUTABLE - dt.HALF


class Info:
    """The Array API's inspection functions. Where one takes a device, None means the default one."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_DIMENSIONS}

    def default_device(self) -> Device:
        return naming.device()

    def devices(self) -> tuple[Device, ...]:
        """The available devices, and the default one if it has a table of its own."""
        return tuple(dict.fromkeys([*naming.available_devices(), naming.device()]))

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        naming.device(device)  # the answer is the same for all, but a wrong name is still wrong
        floats = {"real floating": dt.float32, "complex floating": dt.complex64}
        return floats | {"integral": dt.int64, "indexing": dt.int64}

    def dtypes(self, *, device: DeviceLike | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's dtypes in which the device can make arrays.

        An XPU leaves out float64, in which it computes next to nothing, so that libraries choose float32.
        """
        place = naming.device(device)
        listed = _STANDARD - {dt.float64} if place.kind == "xpu" else _STANDARD
        usable = [dtype for dtype in place.native_dtypes(EMPTY) if dtype in listed]
        return {dtype.name: dtype for dtype in usable if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    """The devices, dtypes and capabilities, as the Array API asks for them."""
    return Info()
