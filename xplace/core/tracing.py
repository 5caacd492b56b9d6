"""Stand-ins for arrays, which record the ops that they are given to and run them as one kernel.

Recording is a plan like any other, so it has the same gate, checks and shortcuts as computing has.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NoReturn

from xplace.core.array import Array
from xplace.core.dispatch import Deferred, converted, describe_kind, run
from xplace.core.hook import MAX_SHORTCUTS
from xplace.devices.base import Executable, Spec
from xplace.dtypes import DType
from xplace.errors import FuseError
from xplace.kernels.loops.dimensions import memory_order
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.program import FIRST_OPERAND, MAX_OPERANDS, Layout, Program
from xplace.kernels.ops.chain import Chain, Link
from xplace.kernels.ops.elementwise import Elementwise, result_dtype
from xplace.kernels.ops.op import PlannedOp, loop_operand
from xplace.kernels.ops.reduction import Reduce
from xplace.shapes import dense_strides

MAX_STEPS = 512
_WHAT_FUSES = "fuse takes elementwise ops and reductions. Do the rest outside the fused function."
_new = object.__new__


class Trace:
    """One call of a fused function.

    The tape is flat, so that it is quick to build and to hash. An array that is read as it is leaves its
    spec there. An op leaves its step, and then the place on the tape of each operand that is a stand-in.
    """

    __slots__ = ("operands", "tape")

    def __init__(self) -> None:
        self.tape: list[Any] = []
        self.operands: list[Any] = []  # the real arrays and numbers, in the order of the tape

    def load(self, array: Array, given: bool = False) -> StandIn:
        x = _new(StandIn)
        x._spec, x._trace, x._place = _symbol(array._spec), self, len(self.tape)
        x._array, x._given = array, given
        self.tape.append(array._spec)
        self.operands.append(array)
        return x

    def compute(self, x: StandIn, *reduction: Any) -> Array:
        """The values of x, or with a reduction (the op, then its options) its result."""
        if x._trace is not self or not self.tape:
            _refuse_stray()
        if x._array is not None:
            return run(reduction[0], (x._array,), *reduction[1:]) if reduction else x._array
        return _executable(tuple(self.tape), x._place, reduction)(*self.operands)

    def close(self) -> None:
        self.tape.clear()
        self.operands.clear()


class StandIn(Array):
    """What a fused function gets in place of an array. It has a shape, dtype and device, but no values."""

    __slots__ = ("_array", "_given", "_place", "_trace")
    _trace: Trace
    _place: int
    _array: Array | None  # the real array, if there is one
    _given: bool  # that array is the caller's

    @property
    def _data(self) -> NoReturn:
        if not self._trace.tape:
            _refuse_stray()
        raise FuseError(
            "This needs an array's values, which a fused function does not have yet. For a branch on "
            f"values, use where. Otherwise: {_WHAT_FUSES}"
        )

    def __getitem__(self, key: Any, /) -> Array:
        if self._array is None or not self._given:
            raise FuseError(f"Only the arguments of a fused function can be indexed. {_WHAT_FUSES}")
        return self._trace.load(self._array[key], given=True)

    def __repr__(self) -> str:
        return f"Array(<being fused>, shape={self.shape}, dtype={self.dtype}, device='{self.device}')"


class _Step:
    """An op on operands of known kinds: None for a stand-in, an array's layout, or a number's dtype."""

    __slots__ = ("formula", "kinds", "spec")

    def __init__(self, formula: Formula, kinds: Sequence[Layout | DType | None], spec: Spec) -> None:
        self.formula, self.kinds, self.spec = formula, kinds, spec


class _Symbol(Deferred):
    __slots__ = ()

    def plan(
        self,
        program: Program,
        op: PlannedOp,
        writes: bool,
        kinds: Sequence[Spec | type],
        options: tuple[Any, ...],
    ) -> Executable:
        if type(op) is Reduce:
            return lambda x: x._trace.load(x._trace.compute(x, op, *options))
        if not isinstance(op, Elementwise):
            raise FuseError(f"{op.name} cannot be fused. {_WHAT_FUSES}")
        step = self._step(program, op, kinds, options)
        record = partial(_computed_now, op, options) if step is None else _recorder(step)
        return partial(_overwrite, op, record) if writes else record

    def _step(
        self, program: Program, op: Elementwise, kinds: Sequence[Spec | type], options: tuple[Any, ...]
    ) -> _Step | None:
        """None for an op that only a library computes, or that broadcasts in a way of its own."""
        operands = [describe_kind(kind) for kind in kinds]
        (dtype,) = op.keys(operands, *options)
        formula, shape, inputs = op.bind(program, operands, *options)
        usual = [loop_operand(program, n, operand, len(shape), dtype) for n, operand in enumerate(operands)]
        if dtype not in op.generated or inputs != usual:
            return None
        dtype = result_dtype(formula, inputs)
        layout = Layout(dtype, shape, dense_strides(shape, dtype.itemsize, memory_order(shape, inputs)))
        real = [
            None
            if isinstance(kind, _Symbol)
            else kind.layout
            if isinstance(kind, Spec)
            else program.scalars[slot]
            for slot, kind in enumerate(kinds, FIRST_OPERAND)
        ]
        return _Step(formula, real, self.device.spec(layout))


@lru_cache(maxsize=MAX_SHORTCUTS)
def _symbol(spec: Spec) -> _Symbol:
    return _Symbol(spec.device, spec.layout)


def _recorder(step: _Step) -> Executable:
    symbol, first = _symbol(step.spec), [kind is None for kind in step.kinds].index(True)

    def record(*operands: Any) -> Array:
        trace = operands[first]._trace
        tape = trace.tape
        result = _new(StandIn)
        result._spec, result._trace, result._place, result._array = symbol, trace, len(tape), None
        if not tape:
            _refuse_stray()
        tape.append(step)
        for x in operands:
            if type(x) is not StandIn:
                trace.operands.append(x)
            elif x._trace is trace:
                tape.append(x._place)
            else:
                del tape[result._place :]
                _refuse_stray()
        return result

    return record


def _computed_now(op: Elementwise, options: tuple[Any, ...], *operands: Any) -> Array:
    trace: Trace = next(x._trace for x in operands if type(x) is StandIn)
    return trace.load(run(op, [trace.compute(x) if type(x) is StandIn else x for x in operands], *options))


def _overwrite(op: Elementwise, record: Executable, x: Any, y: Any) -> Array:
    """In place, on a value that the function made itself: every name for it now means the new one."""
    if type(x) is not StandIn or (x._array is not None and x._given):
        raise FuseError(
            "A fused function cannot write to an array that was made outside it. Return the new values, "
            "as in `return x + y` for `x += y`."
        )
    result: Any = record(x, y)
    op.check_in_place(x._spec.layout, result.dtype, result.shape)
    result = converted(result, x.dtype, x.device)
    x._place, x._array, x._given = result._place, result._array, False
    return x


def _refuse_stray() -> NoReturn:
    raise FuseError(
        "This array belongs to a call of a fused function that has ended, or to another call. "
        "Return it from that function, by itself or in a tuple, list or dict."
    )


@lru_cache(maxsize=MAX_SHORTCUTS)
def _executable(tape: tuple[Any, ...], place: int, reduction: tuple[Any, ...]) -> Callable[..., Array]:
    spec, chain = tape[place].spec, _chain(tape, place)
    program = Program(spec.device.target)
    if not reduction:
        chain.plan(program)
    elif not chain.plan_reduced(program, *reduction):
        store = _executable(tape, place, ())
        return lambda *operands: run(reduction[0], (store(*operands),), *reduction[1:])
    executable: Executable = spec.device.load(program, len(chain.operands))
    return executable


def _chain(tape: tuple[Any, ...], end: int) -> Chain:
    """The links up to the step at `end`, with all of the tape's operands."""
    operands: list[Layout | DType] = []
    links: list[Link] = []
    sources: dict[int, int] = {}

    def operand(kind: Layout | DType) -> int:
        operands.append(kind)
        return -len(operands)

    entries = enumerate(tape)
    for place, entry in entries:
        if isinstance(entry, Spec):
            sources[place] = operand(entry.layout)
        else:
            found = [sources[next(entries)[1]] if kind is None else operand(kind) for kind in entry.kinds]
            sources[place] = len(links)
            links.append(Link(entry.formula, tuple(found)))
    if len(links) > MAX_STEPS or len(operands) > MAX_OPERANDS:
        raise FuseError(
            f"A fused function takes at most {MAX_STEPS} ops, on {MAX_OPERANDS} arrays and numbers in all. "
            f"This one has {len(links)} on {len(operands)}. Fuse a part of it, such as a loop's body."
        )
    return Chain(operands, links[: sources[end] + 1], tape[end].spec.layout)
