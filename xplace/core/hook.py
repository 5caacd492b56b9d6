"""The one hook through which tools see public ops. It costs nothing while nobody observes."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from xplace.devices.base import Device
from xplace.dtypes import DType
from xplace.kernels.ops.op import Op

MAX_SHORTCUTS = 8192


class Call(NamedTuple):
    """One call of a public op. The ops that it uses inside are neither gated nor shown.

    `function(*args, **kwargs)` computes it, and may be given other arrays, dtypes and devices in their place.
    """

    op: Op
    dtypes: tuple[DType, ...]  # those that the gate checks: the operands', then any other `dtype=`
    device: Device
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    in_place: bool = False  # it writes into `args[0]`

    @property
    def dtype(self) -> DType:
        return self.dtypes[0]


# Given the call and a function that carries it out, an observer returns the result that the program gets.
Observer: TypeAlias = Callable[[Call, Callable[[], Any]], Any]


class Watch(NamedTuple):
    observer: Observer
    lenient: bool
    innermost: bool
    primitives: bool


# What callers may do without passing the gate: native plans, while nobody observes.
SHORTCUTS: dict[tuple[Any, ...], Any] = {}

_local: ContextVar[tuple[Watch, ...]] = ContextVar("xplace.observers", default=())
_everywhere: list[Watch] = []
OBSERVERS: list[Watch] = []  # of all threads and tasks
_LOCK = threading.RLock()
os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


@contextmanager
def observe(
    observer: Observer,
    *,
    lenient: bool = False,
    everywhere: bool = False,
    innermost: bool = False,
    primitives: bool = False,
) -> Iterator[None]:
    """Show the observer each public op of this thread or task, or with `everywhere` of the whole process.

    With `lenient`, no device's table rejects an op meanwhile. Ops that the observer calls are not shown.
    An observer that computes ops in its own way is `innermost`, so that all others see its results.
    With `primitives`, it is also shown those that run outside any public op, such as a copy.
    """
    watch = Watch(observer, lenient, innermost, primitives)
    with _LOCK:
        OBSERVERS.append(watch)
        SHORTCUTS.clear()
        _everywhere.extend([watch] * everywhere)
    token = _local.set(_local.get() + (watch,) * (not everywhere))
    try:
        yield
    finally:
        _local.reset(token)
        with _LOCK:
            OBSERVERS.remove(watch)
            if everywhere:
                _everywhere.remove(watch)


def watches() -> list[Watch]:
    """The outermost first. A task started inside a block that has since ended still lists its observer."""
    active = [watch for watch in (*_everywhere, *_local.get()) if watch in OBSERVERS]
    return sorted(active, key=lambda watch: watch.innermost)


def add_shortcut(key: tuple[Any, ...], shortcut: Any) -> None:
    with _LOCK:
        if len(SHORTCUTS) >= MAX_SHORTCUTS:
            SHORTCUTS.clear()
        if not OBSERVERS:
            SHORTCUTS[key] = shortcut
