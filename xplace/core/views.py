"""From a call of a view op to its result. Like a plan, the result's spec is worked out once for each key."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from xplace.core.dispatch import unary
from xplace.core.gate import not_an_array, through_gate, verdict
from xplace.core.hook import SHORTCUTS, Call, add_shortcut
from xplace.devices.base import Storage
from xplace.devices.tables import Verdict
from xplace.kernels.ops.conversion import ROW_MAJOR
from xplace.kernels.ops.views import RESHAPE, View
from xplace.shapes import Shape

if TYPE_CHECKING:
    from xplace.core.array import Array

_find: Any = SHORTCUTS.get
_new = object.__new__


def view(op: View, x: Array, *options: Any) -> Array:
    known = _find((op, getattr(x, "_spec", None), options))
    if known is None:
        if not isinstance(x, Storage):
            raise not_an_array(op, x)
        first: Array = through_gate(Call(op, (x.dtype,), x.device, partial(_make, op), (x, *options), {}))
        return first
    make, copies, spec, public = known
    result: Array = _new(public)
    result._data = make((unary(ROW_MAJOR, x) if copies else x)._data)
    result._spec = spec
    return result


def _make(op: View, x: Array, *options: Any) -> Array:
    device = x.device
    make, copies = op.rule(device.module, x._spec.layout, *options)
    result = device.wrap(make((unary(ROW_MAJOR, x) if copies else x)._data))
    if verdict(op, device, (x.dtype,)) == Verdict.NATIVE:
        add_shortcut((op, x._spec, options), (make, copies, result._spec, type(result)))
    return result


def reshaped(x: Array, shape: Shape = (-1,)) -> Array:
    """For use inside another op: a view if the strides allow one, else a copy."""
    return view(RESHAPE, x, shape, None)
