"""What reductions and scans are made of, apart from the order in which a loop applies them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xplace.dtypes import DType
from xplace.kernels.ir.builder import Builder, Variable
from xplace.kernels.ir.complex import Number, constant, joined, parts
from xplace.kernels.loops.formula import Formula


class Reducer(NamedTuple):
    """An associative and commutative way to merge two states. A state is one number or several."""

    combine: Callable[..., Any]  # (*a, *b) -> state
    identity: Callable[..., Sequence[float]]  # (*dtypes) -> the state of no elements

    def merge(self, a: Sequence[Number], b: Sequence[Number]) -> list[Number]:
        return Formula(self.combine).results(*a, *b)

    def empty(self, builder: Builder, dtypes: Sequence[DType]) -> list[Number]:
        return [constant(builder, *pair) for pair in zip(self.identity(*dtypes), dtypes, strict=True)]


class Reduction(NamedTuple):
    term: Formula  # (*inputs, *results of earlier stages) -> state
    reducer: Reducer
    finish: Formula  # (*state, *constants) -> one result


class Accumulator:
    """A state in each lane, which starts empty."""

    def __init__(self, builder: Builder, reducer: Reducer, dtypes: Sequence[DType], lanes: int) -> None:
        self._reducer = reducer
        self._variables = [
            [Variable(part.splat(lanes)) for part in parts(number)]
            for number in reducer.empty(builder, dtypes)
        ]

    def get(self) -> list[Number]:
        return [joined([variable.get() for variable in group]) for group in self._variables]

    def add(self, state: Sequence[Number]) -> None:
        for group, number in zip(self._variables, self._reducer.merge(self.get(), state), strict=True):
            for variable, part in zip(group, parts(number), strict=True):
                variable.set(part)
