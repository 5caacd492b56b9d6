"""The devices that an audit judges against."""

from collections.abc import Iterable
from typing import NamedTuple

from xplace.devices.base import Device
from xplace.devices.naming import DeviceLike, device
from xplace.devices.tables import DEFAULT_TABLE, ChipTable
from xplace.devices.xpu import XpuDevice

DEFAULT_DEVICES = ("xpu:kl2", "xpu:kl3")


class Target(NamedTuple):
    name: str  # with a table only if the user named one
    chip: ChipTable


def resolve_targets(devices: Iterable[DeviceLike], table: str = DEFAULT_TABLE) -> list[Target]:
    """Each device once. A name without a table gets `table`."""
    targets = {}
    for spec in list(devices) or DEFAULT_DEVICES:
        head, at, named = str(spec).partition("@")
        # Checked by name, so that asking for CUDA does not start it.
        if not head.strip().lower().startswith("xpu"):
            raise ValueError(f"An audit needs an XPU device, such as xpu:kl2 or xpu:kl3@2.6.2, not {spec!r}.")
        found = device(spec if at or isinstance(spec, Device) else f"{head}@{table}")
        assert isinstance(found, XpuDevice)
        name = f"xpu:{found.table.name}{at}{named.strip()}"
        targets[name] = Target(name, found.table)
    return list(targets.values())
