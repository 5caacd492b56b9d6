"""Devices by name, and the default device."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeAlias

from xplace.devices import cuda
from xplace.devices.base import Device
from xplace.devices.cpu import CPU
from xplace.devices.tables import DEFAULT_TABLE, SHIPPED_TABLES, load_table
from xplace.devices.xpu import simulated
from xplace.errors import DeviceUnavailableError

DeviceLike: TypeAlias = Device | str

_default: ContextVar[Device | None] = ContextVar("xplace.default_device", default=None)


def device(name: DeviceLike | None = None) -> Device:
    """The device of this name, or with no name the default device.

    The names are "cpu", "cuda", "cuda:1" (or "gpu:1"), "xpu:kl2" and "xpu:kl3", in any letter case. An XPU
    may name its support table: a shipped one as in "xpu:kl3@2.6.2", or a file as in "xpu:kl3@my/table.json".
    """
    if name is None:
        return _default.get() or _process_default()
    if name is CPU or (type(name) is str and name == "cpu"):  # parsing would double a small call's time
        return CPU
    if isinstance(name, Device):
        return name
    if not isinstance(name, str):
        raise TypeError(f"A device is a name such as 'cpu', 'cuda:0' or 'xpu:kl2', not {name!r}.")
    head, at, table = name.partition("@")
    kind, colon, detail = (part.strip() for part in head.lower().partition(":"))
    if kind == "cpu" and not colon and not at:
        return CPU
    if kind in ("cuda", "gpu") and not at and (not colon or re.fullmatch("[0-9]{1,6}", detail)):
        return cuda.card(int(detail or 0))
    if kind == "xpu" and detail:
        return simulated(load_table(table if at else DEFAULT_TABLE).chip(detail))
    raise ValueError(
        f"There is no device {name!r}. The choices are cpu, cuda, cuda:N, xpu:kl2 and xpu:kl3. "
        f"An XPU may add @ and a table: {', '.join(SHIPPED_TABLES)} or a file."
    )


@cache
def _process_default() -> Device:
    try:
        return device(os.environ.get("XPLACE_DEVICE", "").strip() or CPU)
    except (ValueError, DeviceUnavailableError) as error:
        raise type(error)(f"XPLACE_DEVICE cannot be used. {error}") from None


@contextmanager
def default_device(name: DeviceLike) -> Iterator[Device]:
    """Inside this block, in this thread or task, new arrays go to the device unless they name another."""
    chosen = device(name)
    token = _default.set(chosen)
    try:
        yield chosen
    finally:
        _default.reset(token)


def available_devices() -> list[Device]:
    """The devices that work on this machine. `device("cuda")` says why CUDA is not among them."""
    found: list[Device] = [CPU]
    with suppress(DeviceUnavailableError):
        for index in range(cuda.card_count()):
            with suppress(DeviceUnavailableError):
                found.append(cuda.card(index))
    return found + [simulated(chip) for chip in load_table(DEFAULT_TABLE).chips.values()]
