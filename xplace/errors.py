"""The exceptions that xplace adds to Python's."""

from typing import Any


class UnsupportedError(TypeError):
    """A device's table lacks this op in this dtype."""

    def __init__(self, message: str, op: str, dtype: Any, device: Any) -> None:
        super().__init__(message, op, dtype, device)  # all four in `args`, so that it pickles
        self.op = op
        self.dtype = dtype
        self.device = device

    def __str__(self) -> str:
        return str(self.args[0])


class FuseError(TypeError):
    """A fused function does something that cannot be part of a kernel."""


class DeviceUnavailableError(RuntimeError):
    """The device's name is valid, but this machine cannot run it."""
