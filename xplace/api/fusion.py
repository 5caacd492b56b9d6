"""Several ops as one kernel."""

from collections.abc import Callable
from functools import wraps
from inspect import iscoroutinefunction, isgeneratorfunction
from typing import Any, ParamSpec, TypeVar, cast

from xplace.core.array import Array
from xplace.core.dispatch import UNREAD
from xplace.core.hook import OBSERVERS, watches
from xplace.core.tracing import StandIn, Trace

__all__ = ["fuse"]

P = ParamSpec("P")
R = TypeVar("R")


def fuse(function: Callable[P, R], /) -> Callable[P, R]:
    """Run a function's elementwise ops, and a reduction that closes them, as one kernel with the same bits.

    The function's Python runs on every call, so numbers, globals and branches on them are never stale.
    Only the ops are put off. What cannot be fused, such as a branch on an array's values, is a `FuseError`.
    """
    if not callable(function) or iscoroutinefunction(function) or isgeneratorfunction(function):
        raise TypeError(f"fuse takes a plain function that returns arrays, not {function!r}.")

    @wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        # An observer is shown each op's own result, so it gets the ops one by one.
        if UNREAD.get() is not None or (OBSERVERS and watches()):
            return function(*args, **kwargs)
        trace = Trace()
        token = UNREAD.set(trace.operands)
        try:
            given: Any = [trace.load(x, True) if type(x) is Array else x for x in args]
            for name, x in kwargs.items():
                if type(x) is Array:
                    kwargs[name] = trace.load(x, True)
            return _computed(trace, function(*given, **kwargs))
        finally:
            UNREAD.reset(token)
            trace.close()

    return cast("Callable[P, R]", fused)


def _computed(trace: Trace, result: Any) -> Any:
    kind = type(result)
    if kind is StandIn:
        return trace.compute(result)
    if kind is dict:
        return {key: _computed(trace, item) for key, item in result.items()}
    if kind in (tuple, list) or hasattr(kind, "_make"):  # a named tuple has `_make`
        return getattr(kind, "_make", kind)([_computed(trace, item) for item in result])
    return result
