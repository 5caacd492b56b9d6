"""The support gate: the only place where a device's table accepts or refuses a call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

from xplace.core.hook import SHORTCUTS, Call, add_shortcut, watches
from xplace.devices.base import Device, Storage
from xplace.devices.tables import Verdict, worst
from xplace.dtypes import DType
from xplace.errors import UnsupportedError
from xplace.kernels.ops.op import Op

P = ParamSpec("P")
R = TypeVar("R")
Key: TypeAlias = Callable[
    ..., tuple[Any, ...]
]  # a function's arguments -> (device, dtype, further dtypes...)

_fallback = ContextVar("xplace.cpu_fallback", default=False)
_inside = ContextVar("xplace.inside_an_op", default=False)


@contextmanager
def cpu_fallback(enabled: bool = True) -> Iterator[None]:
    """Inside this block, in this thread or task, a simulated XPU does as Paddle does.

    An op that the chip lacks runs if Paddle has a CPU kernel for it, and its result stays on the XPU.
    """
    token = _fallback.set(enabled)
    try:
        yield
    finally:
        _fallback.reset(token)


@lru_cache(maxsize=8192)
def verdict(op: Op, device: Device, dtypes: tuple[DType, ...]) -> Verdict:
    return worst(device.verdict(op, dtype) for dtype in dtypes)


def admit(op: Op, device: Device, dtypes: tuple[DType, ...], lenient: bool = False) -> None:
    """Raise unless the device accepts the op. No leniency lets through a dtype that makes no sense."""
    allowed = (Verdict.NATIVE, Verdict.FALLBACK) if _fallback.get() else (Verdict.NATIVE,)
    for dtype in dtypes:
        if dtype not in op.dtypes or not (lenient or verdict(op, device, (dtype,)) in allowed):
            raise UnsupportedError(device.rejection(op, dtype), op.name, dtype, device)


def through_gate(call: Call) -> Any:
    """Check a call, show it to the observers and carry it out."""
    observers = [] if _inside.get() else [watch for watch in watches() if call.op.kernels or watch.primitives]
    if _inside.get() or not (call.op.kernels or observers):
        admit(call.op, call.device, call.dtypes, lenient=True)
        return call.function(*call.args, **call.kwargs)
    admit(call.op, call.device, call.dtypes, not call.op.kernels or any(watch.lenient for watch in observers))
    proceed = partial(call.function, *call.args, **call.kwargs)
    for watch in reversed(observers):
        proceed = partial(watch.observer, call, proceed)
    token = _inside.set(True)
    try:
        return proceed()
    finally:
        _inside.reset(token)


def not_an_array(op: Op, x: object) -> TypeError:
    kind = f"{type(x).__module__}.{type(x).__qualname__}".removeprefix("builtins.")
    return TypeError(f"{op.name} takes xplace arrays, not {kind}. Convert it with xplace.asarray.")


def gated(op: Op, key: Key | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function the public op `op`, when it is built on a library or on other ops.

    `key`, given the function's arguments, returns the device and the dtypes to check. Without it they are
    those of the first argument, which must be positional.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def public(*args: P.args, **kwargs: P.kwargs) -> R:
            subject: tuple[Any, ...]
            if key is not None:
                subject = (op, *key(*args, **kwargs))
            elif not args:
                return function(*args, **kwargs)  # for Python's own message
            elif isinstance(x := args[0], Storage):
                subject = (op, x._spec.device, x._spec.dtype)
            else:
                raise not_an_array(op, x)
            simulated = SHORTCUTS.get(subject)
            if simulated is None:
                writes = op.name.startswith("__setitem__")
                call = Call(op, subject[2:], subject[1], function, args, kwargs, writes)
                if verdict(op, call.device, call.dtypes) == Verdict.NATIVE:
                    add_shortcut(subject, call.device.kind == "xpu")
                result: R = through_gate(call)
                return result
            if not simulated:  # a real device runs whatever this op uses inside
                return function(*args, **kwargs)
            token = _inside.set(True)
            try:
                return function(*args, **kwargs)
            finally:
                _inside.reset(token)

        return public

    return decorate
