"""What every device offers, and what it knows of an array."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from xplace import dtypes as dt
from xplace.devices.tables import Verdict, worst
from xplace.dtypes import DType, DTypeLike
from xplace.kernels.ir.target import Target
from xplace.kernels.loops.program import Layout, Program
from xplace.kernels.ops.op import Op, find_op

if TYPE_CHECKING:
    from xplace.core.array import Array

Executable: TypeAlias = Callable[..., "Array"]  # takes a call's arrays and Python numbers
HostArray: TypeAlias = np.ndarray[Any, Any]
MAX_SPECS = 8192  # per device; a program whose shapes keep changing must not grow without end


class Spec:
    """A device and a layout. Equal ones are one object, so that a plan is found by identity alone."""

    __slots__ = ("device", "dtype", "layout", "shape", "size")

    def __init__(self, device: Device, layout: Layout) -> None:
        self.device = device
        self.layout = layout
        self.dtype = layout.dtype
        self.shape = layout.shape
        self.size = math.prod(layout.shape)


class Storage:
    """An array's state: its NumPy or CuPy array, and its spec. `Array` adds the behaviour."""

    __slots__ = ("__weakref__", "_data", "_spec")
    _data: Any
    _spec: Spec
    _public: ClassVar[type[Array]]  # what devices make their results as


class Device(ABC):
    """A place where arrays live and ops run. Get one from `xplace.device`."""

    kind: ClassVar[str]
    # Ops that Paddle's kernels for this kind of device have in fewer dtypes than make sense.
    restricted: ClassVar[dict[str, frozenset[DType]]] = {}

    def __init__(self, name: str) -> None:
        self.name = name
        self._specs: dict[tuple[Any, ...], Spec] = {}

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"device({self.name!r})"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and self.name == other)

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        from xplace.devices.naming import device

        return device, (self.name,)

    def supports(self, op: str, dtype: DTypeLike) -> bool:
        """Whether the op of this name runs here natively in `dtype`."""
        return self.verdict(find_op(op), dt.as_dtype(dtype)) == Verdict.NATIVE

    def verdict(self, op: Op, dtype: DType) -> Verdict:
        return worst(self.verdicts(op, dtype).values()) if dtype in op.dtypes else Verdict.FAILS

    def verdicts(self, op: Op, dtype: DType) -> dict[str, Verdict]:
        """The verdict of each Paddle kernel that the op stands for."""
        native = dtype in self.restricted.get(op.name, op.dtypes)
        return dict.fromkeys(op.kernels_for(dtype), Verdict.NATIVE if native else Verdict.FAILS)

    def native_dtypes(self, op: Op) -> list[DType]:
        return [dtype for dtype in dt.ordered(op.dtypes) if self.verdict(op, dtype) == Verdict.NATIVE]

    def rejection(self, op: Op, dtype: DType) -> str:
        """Why the op does not run here in `dtype`, and what would."""
        native = dt.names(self.native_dtypes(op))
        return f"{op.name} does not support {dtype} on {self}. It supports {native} there."

    def spec(self, layout: Layout) -> Spec:
        spec = self._specs.get(layout)
        if spec is None:
            if len(self._specs) >= MAX_SPECS:
                self._specs.clear()
            spec = self._specs[layout] = Spec(self, layout._replace(dtype=dt.as_dtype(layout.dtype)))
        return spec

    @property
    @abstractmethod
    def description(self) -> str:
        """One line on what this device is."""

    @property
    @abstractmethod
    def module(self) -> ModuleType:
        """NumPy or CuPy: the library that holds this device's memory."""

    @abstractmethod
    def library(self) -> AbstractContextManager[object]:
        """Calls to `module` that compute belong in here: on this GPU, and silent on floating-point events."""

    @property
    @abstractmethod
    def target(self) -> Target:
        """What to generate kernels for."""

    @abstractmethod
    def load(self, program: Program, operands: int) -> Executable:
        """Compile a program. The executable returns its result, or with none the first operand."""

    @abstractmethod
    def wrap(self, data: Any) -> Array:
        """An array over a `module` array that nothing else will reshape."""

    @abstractmethod
    def address(self, data: Any) -> int:
        """Where the first element is."""

    @abstractmethod
    def is_writeable(self, data: Any) -> bool: ...

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until the ops issued so far have run."""
