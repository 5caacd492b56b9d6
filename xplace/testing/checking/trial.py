"""One op in one dtype on one round's inputs: running it, and judging what it gave."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import xplace as xp
from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.hook import observe
from xplace.devices.base import Device, HostArray
from xplace.devices.cpu import CPU
from xplace.dtypes import DType
from xplace.kernels.ops.op import Op
from xplace.testing.checking import algebra, creation, elementwise, moves, reductions
from xplace.testing.checking.case import Form
from xplace.testing.checking.draws import Draw
from xplace.testing.closeness import outliers
from xplace.testing.distance import difference, epsilon, magnitudes
from xplace.testing.values import digest, is_inexact, leaves, mapped, on_host

CASES = elementwise.CASES | reductions.CASES | creation.CASES | moves.CASES | algebra.CASES
_NAMESPACES = (xp.nn, xp.random, xp.linalg, xp.fft, xp)
_COMPLEX_ULP = 4  # beyond the declared bound: a complex result is several roundings of real ones
_REFERENCE_ULP = 8  # a reference's own error, in its own precision

Results = list[list[HostArray]]  # the arrays that each form gave


class Round(NamedTuple):
    name: str
    shape: tuple[int, int]
    fixed: bool  # the inputs ignore the seed, so there are digests of the results
    forms: int | None = None
    strided: bool = False
    dtypes: frozenset[DType] = dt.ALL


QUICK = Round("quick", (29, 53), fixed=True, forms=1)
# Enough elements for several threads, for a sum's every level, and for many blocks on a GPU.
LARGE = Round("large", (67, 4099), fixed=True, dtypes=frozenset({dt.int32, dt.bfloat16, dt.float32}))
ROUNDS = (
    QUICK,
    Round("random", (29, 53), fixed=False),
    Round("strided", (29, 53), fixed=False, forms=1, strided=True),
    LARGE,
)


class Trial:
    def __init__(self, op: Op, dtype: DType, round: Round = QUICK, seed: int = 0) -> None:
        self.op, self.dtype, self.round = op, dtype, round
        self.seed = 0 if round.fixed else seed
        self.case = CASES[op.name]
        public = (getattr(space, op.name) for space in _NAMESPACES if hasattr(space, op.name))
        self.function = self.case.function or next(public)
        self.key = self.case.key(dtype)
        self.same_bits = self.key in op.accuracy.same_bits

    @cached_property
    def forms(self) -> Sequence[Form]:
        draw = Draw(f"{self.op.name} {self.round.name}", self.dtype, self.round.shape, self.seed)
        with np.errstate(all="ignore"):
            return self.case.forms(draw)[: self.round.forms]

    def run(self, device: Device) -> Results:
        results = []
        with xp.default_device(device):
            for form in self.forms:
                args, kwargs = mapped(self._placed, form)
                results.append([on_host(x) for _, x in leaves(self.function(*args, **kwargs))])
        return results

    def run_ungated(self) -> Results:
        """What the CPU's kernels give, in the dtypes that only other devices' tables allow too."""
        with observe(lambda _call, proceed: proceed(), lenient=True):
            return self.run(CPU)

    def digest(self, results: Results) -> str:
        return digest(x for arrays in results for x in arrays)

    def problem(self, results: Results) -> str:
        """The first way in which the results are wrong, if any."""
        for form, arrays, (expected, scales) in zip(self.forms, results, self._references, strict=True):
            with np.errstate(all="ignore"):
                problem = self._judged(form, arrays, expected, scales)
            if problem:
                return f"{self.spelled(form)}: {problem}"
        return ""

    def spelled(self, form: Form) -> str:
        def shown(x: Any) -> Any:
            return f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) else str(x)

        args, kwargs = mapped(shown, form)
        arguments = [*map(str, args), *[f"{name}={value}" for name, value in kwargs.items()]]
        return f"{self.op.name}({', '.join(arguments)})".replace("'", "")

    def _placed(self, x: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return x
        if not self.round.strided:
            return xp.asarray(x.copy())
        # A transposed view that steps backwards over every other element.
        base: Array = xp.asarray(np.repeat(x.T[..., ::-1], 2, -1).copy())
        return base.device.wrap(base._data[..., ::-2].T)

    @cached_property
    def _is_bounded(self) -> bool:
        declared = dt.INEXACT if self.op.accuracy.ulp > 0.5 else frozenset()
        return dt.inexact(self.key) in (declared if self.case.bounded is None else self.case.bounded)

    def _for_reference(self, x: Any) -> Any:
        if not isinstance(x, np.ndarray) or x.dtype != self.dtype:
            return x
        x = x.astype(self.key)
        if self.case.as_is or not is_inexact(x.dtype):
            return x
        return _wider(x) if self._is_bounded else x.astype(dt.compute_dtype(x.dtype))

    @cached_property
    def _references(self) -> list[tuple[list[HostArray], HostArray | None]]:
        found = []
        with np.errstate(all="ignore"):
            for form in self.forms:
                args, kwargs = mapped(self._for_reference, form)
                expected = [np.asarray(x) for _, x in leaves(self.case.reference(*args, **kwargs))]
                terms = self.case.terms if is_inexact(expected[0].dtype) else None
                found.append((expected, np.asarray(terms(*args, **kwargs)) if terms else None))
        return found

    def _dtype_for(self, reference: HostArray) -> DType:
        if self.case.as_is or not is_inexact(reference.dtype):
            return np.dtype(reference.dtype)
        return dt.complex_of(self.key) if reference.dtype.kind == "c" else dt.real_of(dt.inexact(self.key))

    def _judged(self, form: Form, arrays: list[Any], expected: list[Any], terms: HostArray | None) -> str:
        if self.case.invariants:
            if odd := [x.dtype for x in arrays if x.dtype != self._dtype_for(_wider(x))]:
                return f"it gives {odd[0]}"
            found = self.case.invariants(*map(_wider, arrays), *mapped(self._for_reference, form.args))
            arrays = [x.astype(self._dtype_for(x)) for _, x in leaves(found)]
        if len(arrays) != len(expected):
            return f"it gives {len(arrays)} arrays, not {len(expected)}"
        for actual, reference in zip(arrays, expected, strict=True):
            dtype = self._dtype_for(actual if self.case.invariants else reference)
            if (actual.dtype, actual.shape) != (dtype, reference.shape):
                return f"it gives {actual.dtype}{list(actual.shape)}, not {dtype}{list(reference.shape)}"
            if self._is_bounded and is_inexact(dtype):
                problem = self._beyond_bound(form, actual, reference, terms)
            else:
                problem = difference(actual, reference.astype(dtype)).detail
            if problem:
                return problem
        return ""

    def _beyond_bound(
        self, form: Form, actual: HostArray, expected: HostArray, terms: HostArray | None
    ) -> str:
        accuracy, scale = self.op.accuracy, expected if terms is None else terms
        ulp = accuracy.ulp + _COMPLEX_ULP * (actual.dtype in dt.COMPLEX)
        if accuracy.of == "norm":
            ulp *= max(size for _, x in leaves(form) if isinstance(x, np.ndarray) for size in x.shape)
            scale = np.broadcast_to(magnitudes(expected).max(), expected.shape)
        if actual.dtype in dt.HALF:  # a float32 result, rounded once more; an invariant has several of those
            ulp = ulp * epsilon(dt.float32) / epsilon(actual.dtype) + (4 if self.case.invariants else 0.5)
        ulp += _REFERENCE_ULP * epsilon(expected.dtype) / epsilon(actual.dtype)
        return outliers(actual, expected, scale, ulp)


def trials_of(op: Op, dtype: DType, seed: int = 0) -> list[Trial]:
    """The quick one comes first."""
    return [Trial(op, dtype, round, seed) for round in ROUNDS if dtype in round.dtypes]


def _wider(x: HostArray) -> HostArray:
    wide = np.longdouble if dt.real_of(x.dtype) == dt.float64 else np.float64
    return x.astype(np.result_type(wide, dt.compute_dtype(x.dtype)))
