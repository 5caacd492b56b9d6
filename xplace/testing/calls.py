"""What the tools read from one call of an op."""

import sys
from typing import Any

from xplace.auditing.probe import user_place
from xplace.core.array import Array
from xplace.core.hook import Call
from xplace.testing.values import arrays_in

UNSET = frozenset({"empty", "empty_like", "allocation"})  # their elements mean nothing


def users_line() -> str:
    return user_place(sys._getframe())


def outputs(call: Call, args: tuple[Any, ...], result: Any) -> dict[str, Array]:
    """The arrays that a call gave or wrote, by their path in its result."""
    return {"": args[0]} if call.in_place else arrays_in(result)


def is_view(call: Call, output: Array) -> bool:
    """A view holds no new values, so there is nothing in it to compare."""
    overlaps = output.device.module.may_share_memory
    return not call.in_place and any(
        x.device is output.device and overlaps(x._data, output._data)
        for x in arrays_in((call.args, call.kwargs)).values()
    )
