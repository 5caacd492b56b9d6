"""The cases of products, linear algebra and Fourier transforms. No reference calls BLAS, LAPACK or an FFT."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.testing.checking.case import Case, Form, call, summing
from xplace.testing.checking.draws import Draw
from xplace.testing.checking.elementwise import PI
from xplace.testing.values import is_inexact

_ORDER = 5
_STACK = (3, _ORDER, _ORDER)
_EYE = np.broadcast_to(np.eye(_ORDER), _STACK)

_product = partial(np.einsum, "...ik,...kj->...ij")


def _adjoint(x: Any) -> Any:
    return x.conj().mT


def _gram(x: Any) -> Any:
    return _product(_adjoint(x), x)


def _products(d: Draw) -> list[Form]:
    x = d.factors()
    return [
        call(x, d.factors((d.columns, 19))),
        call(x[:1], d.factors((d.columns, 19))),
        call(d.factors((3, 1, 8, 9)), d.factors((2, 9, 7))),
    ]


def _cross_terms(x: Any, y: Any) -> Any:
    return sum(abs(np.roll(x, shift, -1) * np.roll(y, -shift, -1)) for shift in (1, -1))


def _dominant(d: Draw, hermitian: bool = False) -> Any:
    """Well-conditioned matrices, as the declared bounds assume: each diagonal outweighs all the rest."""
    x = d.tame(_STACK).astype(np.complex128 if d.dtype in dt.COMPLEX else np.float64)
    if d.dtype == dt.bool_:
        x = np.tril(x) * (not hermitian)
    if hermitian:
        x = np.tril(x, -1) + _adjoint(np.tril(x, -1)) + _EYE * x.real
    return d.cast(x / 16 + 4 * _EYE if is_inexact(d.dtype) else x + 50 * _EYE)


def _square(d: Draw) -> list[Form]:
    return [call(_dominant(d))]


def _hermitian(d: Draw) -> list[Form]:
    return [call(_dominant(d, hermitian=True))]


def _swapped(d: Draw) -> list[Form]:
    """Elimination must exchange rows, and the determinant changes its sign."""
    return [call(_dominant(d)[:, [1, 0, *range(2, _ORDER)]])]


def _eliminated(a: Any, b: Any) -> tuple[Any, Any]:
    """Gauss and Jordan's method, for each matrix of a stack: the solutions and the determinants."""
    order, rows = a.shape[-1], np.concatenate([a, b.astype(a.dtype)], -1)
    determinants = np.ones(len(a), a.dtype)
    for number, matrix in enumerate(rows):
        for k in range(order):
            pivot = k + np.argmax(abs(matrix[k:, k]))
            matrix[[k, pivot]] = matrix[[pivot, k]]
            determinants[number] *= matrix[k, k] if pivot == k else -matrix[k, k]
            row = matrix[k] / matrix[k, k]
            matrix -= matrix[:, k, None] * row
            matrix[k] = row
    return rows[..., order:], determinants


def _slogdet(x: Any) -> Any:
    determinants = _eliminated(x, _EYE)[1]
    return np.sign(determinants), np.log(abs(determinants))


def _power(x: Any, n: int) -> Any:
    return reduce(_product, [x] * n)


def _moments(values: Any) -> Any:
    """The sums of the first n powers of n numbers fix those numbers, in whatever order they come."""
    return np.stack([np.sum(values**k, -1) ** (1 / np.longdouble(k)) for k in range(1, _ORDER + 1)])


def _spectrum(x: Any) -> Any:
    """The `_moments` of the eigenvalues."""
    traces = [np.trace(_power(x, k), axis1=-2, axis2=-1) for k in range(1, _ORDER + 1)]
    return np.stack([trace ** (1 / np.longdouble(k)) for k, trace in enumerate(traces, 1)])


def _disorder(values: Any) -> Any:
    """Zeros, if the values rise."""
    return values - np.sort(values)


def _of_eig(values: Any, vectors: Any, x: Any) -> Any:
    residue = _product(x, vectors) - vectors * values[:, None]
    return x + residue, np.sum(abs(vectors) ** 2, -2), _moments(values)


def _of_eigh(values: Any, vectors: Any, _x: Any) -> Any:
    return _product(vectors * values[:, None], _adjoint(vectors)), _gram(vectors), _disorder(values)


def _of_svd(u: Any, values: Any, vh: Any, _x: Any) -> Any:
    return _product(u * abs(values)[:, None], vh), _gram(u), _gram(vh), _disorder(-values)


def _of_cholesky(factor: Any, _x: Any) -> Any:
    """The second is zero if the factor is triangular, with a positive diagonal."""
    return _gram(_adjoint(factor)), np.triu(factor) - _EYE * abs(factor)


def _vector_norm(x: Any, axis: Any = None, ord: float = 2) -> Any:
    return abs(x).max(axis) if ord == math.inf else np.sum(abs(x) ** ord, axis) ** (1 / np.longdouble(ord))


def _matrix_norm(x: Any, ord: float | None = None) -> Any:
    return _vector_norm(x) if ord is None else abs(x).sum(0 if ord == 1 else 1).max()


def _vector_norms(d: Draw) -> list[Form]:
    return [
        call(d.tame(), axis=axis, ord=ord) for axis, ord in [(1, 2), (None, 2), (0, 1), (1, 3), (1, math.inf)]
    ]


def _floats(forms: Callable[[Draw], list[Form]], reference: Any, invariants: Any = None) -> Case:
    return Case(forms, reference, key=dt.inexact, invariants=invariants)


def _dft(x: Any, axis: int, n: int, sign: int) -> Any:
    """The defining sum, over as many terms as `x` has or `n` allows."""
    terms = np.moveaxis(x, axis, -1)[..., :n]
    turns = np.outer(np.arange(terms.shape[-1]), np.arange(n)) % n
    return np.moveaxis(np.einsum("...k,kj->...j", terms, np.exp(sign * 2j * PI / n * turns)), -1, axis)


def _transform(sign: int, real: str, x: Any, lengths: Any, axes: Any, norm: str) -> Any:
    """`real` names the side that is real, "input" or "output", if any. The other side has half the terms."""
    *others, last = axes
    count = x.shape[last]
    lengths = lengths or [*[x.shape[axis] for axis in others], 2 * count - 2 if real == "output" else count]
    if real == "output":
        twice = 2 * np.arange(count)
        weights = (twice <= lengths[-1]) + 1 * ((twice > 0) & (twice < lengths[-1]))
        x = np.moveaxis(np.moveaxis(x, last, -1) * weights, -1, last)
    for axis, n in zip(axes, lengths, strict=True):
        x = _dft(x, axis, n, sign)
    size = np.longdouble(math.prod(lengths))
    x = x / (np.sqrt(size) if norm == "ortho" else size if (norm == "backward") == (sign > 0) else 1)
    return x.real if real == "output" else x.take(range(lengths[-1] // 2 + 1), last) if real else x


def _fourier(sign: int, real: str = "", many: bool = False) -> Case:
    def forms(d: Draw) -> list[Form]:
        x = d.tame((3, 7, 24))
        return [
            call(x),
            call(x, norm="ortho", **({"s": (20, 9), "axes": (2, 1)} if many else {"n": 9, "axis": 1})),
        ]

    def along_one(x: Any, n: int | None = None, axis: int = -1, norm: str = "backward") -> Any:
        return _transform(sign, real, x, n and [n], [axis], norm)

    def along_many(x: Any, s: Any = None, axes: Any = (0, 1, 2), norm: str = "backward") -> Any:
        return _transform(sign, real, x, s, axes, norm)

    key = _spectrum_dtype if real == "output" else dt.inexact
    return Case(forms, along_many if many else along_one, key=key)


def _spectrum_dtype(dtype: dt.DType) -> dt.DType:
    return dtype if dtype in dt.FLOAT8 else dt.complex_of(dtype)


_ZEROS = np.zeros(_STACK[:2])

CASES = {
    "matmul": Case(_products, _product),
    "tensordot": Case(
        lambda d: [call(d.factors((6, 7, 8)), d.factors((8, 5, 6)), axes=((0, 2), (2, 0)))],
        lambda x, y, axes: np.einsum("aib,bja->ij", x, y),
    ),
    "vecdot": summing(
        lambda d: [call(d.factors(), d.factors(), axis=axis) for axis in (-1, -2)],
        lambda x, y, axis: np.sum(x.conj() * y, axis, x.dtype),
    ),
    "outer": Case(lambda d: [call(*[d.factors((size,)) for size in d.shape])], np.outer, bounded=dt.COMPLEX),
    "cross": Case(lambda d: [call(*[d.factors((d.columns, 3)) for _ in "xy"])], np.cross, terms=_cross_terms),
    "trace": summing(lambda d: [call(d.factors(), offset=1)], np.trace),
    "matrix_power": Case(lambda d: [call(d.factors(_STACK), 3)], _power),
    "vector_norm": _floats(_vector_norms, _vector_norm),
    "matrix_norm": _floats(
        lambda d: [call(d.tame()), *[call(d.tame(), ord=ord) for ord in (1, math.inf)]], _matrix_norm
    ),
    "det": _floats(_swapped, lambda x: _eliminated(x, _EYE)[1]),
    "slogdet": _floats(_swapped, _slogdet),
    "inv": _floats(_swapped, lambda x: _eliminated(x, _EYE)[0]),
    "solve": _floats(
        lambda d: [call(_dominant(d), d.tame((3, _ORDER, 2)))], lambda a, b: _eliminated(a, b)[0]
    ),
    "pinv": _floats(lambda d: [call(_dominant(d)[..., :3])], lambda x: _eliminated(_gram(x), _adjoint(x))[0]),
    "matrix_rank": _floats(
        lambda d: [call(_dominant(d)[0, d.below(_ORDER, (7,))])], lambda x: len({str(row) for row in x})
    ),
    "cholesky": _floats(_hermitian, lambda x: (x, 0 * x), _of_cholesky),
    "qr": _floats(
        _square, lambda x: (x, _EYE, 0 * x), lambda q, r, _: (_product(q, r), _gram(q), np.tril(r, -1))
    ),
    "svd": _floats(_square, lambda x: (x, _EYE, _EYE, _ZEROS), _of_svd),
    "svdvals": _floats(
        _square,
        lambda x: (np.sqrt(_spectrum(_gram(x))), _ZEROS),
        lambda values, _: (np.sqrt(_moments(values**2)), _disorder(-values)),
    ),
    "eig": _floats(_square, lambda x: (x, _ZEROS + 1, _spectrum(x)), _of_eig),
    "eigvals": _floats(_square, _spectrum, lambda values, _: _moments(values)),
    "eigh": _floats(_hermitian, lambda x: (x, _EYE, _ZEROS), _of_eigh),
    "eigvalsh": _floats(
        _hermitian, lambda x: (_spectrum(x), _ZEROS), lambda values, _: (_moments(values), _disorder(values))
    ),
    "fft": _fourier(-1),
    "ifft": _fourier(1),
    "rfft": _fourier(-1, "input"),
    "irfft": _fourier(1, "output"),
    "hfft": _fourier(-1, "output"),
    "ihfft": _fourier(1, "input"),
    "fftn": _fourier(-1, many=True),
    "ifftn": _fourier(1, many=True),
    "rfftn": _fourier(-1, "input", many=True),
    "irfftn": _fourier(1, "output", many=True),
}
