"""The cases of the ops that rearrange or pick elements."""

import operator
from typing import Any

import numpy as np

from xplace.testing.checking.case import Case, Form, call
from xplace.testing.checking.draws import Draw


def _each(*options: dict[str, Any]) -> Any:
    return lambda d: [call(d.wild(), **chosen) for chosen in options]


def _given(*args: Any) -> Any:
    return lambda d: [call(d.wild(), arg) for arg in args]


def _indices(d: Draw, size: int, *shape: int) -> Any:
    return d.below(2 * size, shape) - size


def _joins(d: Draw) -> list[Form]:
    return [call(d.pair()), call([*d.pair(), d.wild()], axis=1)]


def _repeats(d: Draw) -> list[Form]:
    return [call(d.wild(), 2, axis=1), call(d.wild(), d.below(3, (d.rows,)), axis=0)]


def _takes(d: Draw) -> list[Form]:
    return [call(d.wild(), _indices(d, size, size + 3), axis=axis) for axis, size in enumerate(d.shape)]


def _takes_along(d: Draw) -> list[Form]:
    return [call(d.wild(), _indices(d, d.shape[axis], *d.shape), axis=axis) for axis in (1, 0)]


def _picks(d: Draw) -> list[Form]:
    rows, columns = _indices(d, d.rows, d.columns), _indices(d, d.columns, d.columns)
    return [call(d.wild(), (rows, columns)), call(d.wild(), (slice(1, None), columns))]


def _assignments(d: Draw) -> list[Form]:
    return [call(d.wild(), np.s_[1:, ::-1], d.wild()[1:]), call(d.wild(), np.s_[::2, 3], d.number())]


def _scatters(d: Draw) -> list[Form]:
    """The indices repeat, and the last must win."""
    return [call(d.wild(), _indices(d, d.rows, d.rows), d.wild()), call(d.wild(), d.mask(), d.number())]


def _assigned(x: Any, key: Any, value: Any) -> Any:
    x[key] = value
    return x


def _assigned_copy(x: Any, key: Any, value: Any) -> Any:
    return _assigned(x.copy(), key, value)


def _meshgrids(d: Draw) -> list[Form]:
    vectors = [d.wild((size,)) for size in d.shape]
    return [call(*vectors), call(*vectors, indexing="ij")]


_PLAIN, _TRIANGLES = _each({}), _each({"k": 2}, {"k": -3})

# NumPy's function of the same name is the reference.
_AS_IN_NUMPY = {
    "reshape": lambda d: [call(d.wild(), (-1, d.rows))],
    "expand_dims": _each({"axis": 1}),
    "squeeze": lambda d: [call(d.wild()[:, None], axis=1)],
    "permute_dims": lambda d: [call(d.wild()[None], (2, 0, 1))],
    "moveaxis": lambda d: [call(d.wild()[None], 0, -1)],
    "matrix_transpose": _PLAIN,
    "broadcast_to": lambda d: [call(d.wild(), (2, *d.shape))],
    "broadcast_arrays": lambda d: [call(d.wild((d.rows, 1)), d.wild((d.columns,)))],
    "flip": _each({"axis": 1}, {}),
    "unstack": _PLAIN,
    "concat": _joins,
    "stack": _joins,
    "tile": _given((2, 2)),
    "repeat": _repeats,
    "roll": _each({"shift": (3, -7), "axis": (0, 1)}, {"shift": 11}),
    "tril": _TRIANGLES,
    "triu": _TRIANGLES,
    "meshgrid": _meshgrids,
    "take": _takes,
    "take_along_axis": _takes_along,
    "diff": _each({}, {"axis": 0}),
}

CASES = {
    **{name: Case(forms, getattr(np, name)) for name, forms in _AS_IN_NUMPY.items()},
    "T": Case(_PLAIN, np.transpose, operator.attrgetter("T")),
    "diagonal": Case(_each({"offset": 2}), np.linalg.diagonal),
    "fftshift": Case(_each({}, {"axes": 1}), np.fft.fftshift),
    "ifftshift": Case(_each({}, {"axes": 1}), np.fft.ifftshift),
    "embedding": Case(lambda d: [call(d.below(d.rows, (7, 9)), d.wild())], lambda ids, table: table[ids]),
    "__getitem__": Case(_given(np.s_[1:, None, ::-3], np.s_[2, -1]), operator.getitem, operator.getitem),
    "__getitem__[array]": Case(_picks, operator.getitem, operator.getitem),
    "__getitem__[mask]": Case(
        lambda d: [call(d.wild(), d.mask(shape)) for shape in (d.shape, (d.rows,))],
        operator.getitem,
        operator.getitem,
    ),
    "__setitem__": Case(_assignments, _assigned_copy, _assigned),
    "__setitem__[array]": Case(_scatters, _assigned_copy, _assigned),
}
