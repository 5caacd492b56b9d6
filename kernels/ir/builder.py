"""One LLVM function under construction: its text, control flow, variables and errors.

The text is written directly, not through `llvmlite.ir`, which cannot spell vector splats or attributes on
masked accesses and would add its import and its formatting to every first call.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NoReturn

from xplace.dtypes import DType, int64
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, any_lane, literal, llvm_type, select

FAILURES: list[tuple[type[Exception], str]] = []  # a kernel's status is 0, or 1 + an index into this


def raise_failure(status: int) -> NoReturn:
    error, message = FAILURES[status - 1]
    raise error(message)


class Builder:
    """Addresses are plain int64 values, in parameters and in calls too."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.words: dict[tuple[Hashable, ...], Value] = {}
        self.arguments: dict[int, Value] = {}
        self.fallible = False
        self.active: Value | None = None  # the lanes that hold data, inside a partial vector
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._numbers = count()
        self.status = Variable(self.constant(0, int64))

    @property
    def size(self) -> int:
        return len(self._lines)

    def statement(self, text: str) -> None:
        self._lines.append(text)

    def local(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def emit(self, instruction: str, dtype: DType, lanes: int = 0) -> Value:
        return Value(self, self.local(instruction), dtype, lanes)

    def parameter(self, name: str) -> Value:
        return Value(self, f"%{name}", int64)

    def constant(self, number: float, dtype: DType = int64) -> Value:
        return Value(self, literal(number, dtype), dtype)

    def iota(self, lanes: int, dtype: DType = int64) -> Value:
        elements = ", ".join(str(self.constant(lane, dtype)) for lane in range(lanes))
        return Value(self, f"<{elements}>", dtype, lanes)

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """Write straight-line code that runs once, before everything else."""
        body, self._lines = self._lines, self._entry
        yield
        self._lines = body

    def stack(self, nbytes: int) -> Value:
        with self.at_entry():
            pointer = self.local(f"alloca [{nbytes} x i8], align 64")
            return self.emit(f"ptrtoint ptr {pointer} to i64", int64)

    def word(self, *name: Hashable) -> Value:
        """A size, stride or other number given at launch, so that changing it never recompiles."""
        if name not in self.words:
            self.words[name] = self._element("words", len(self.words))
        return self.words[name]

    def argument(self, slot: int) -> Value:
        """What differs from call to call: an array's address, or a scalar's bits."""
        if slot not in self.arguments:
            self.arguments[slot] = self._element("arguments", slot)
        return self.arguments[slot]

    def _element(self, parameter: str, index: int) -> Value:
        with self.at_entry():
            pointer = self.local(f"getelementptr i64, ptr %{parameter}, i64 {index}")
            return self.emit(f"load i64, ptr {pointer}", int64)

    def call(self, function: Value | int, *args: Value, result: DType = int64) -> Value:
        """Call the C function at an address. A void function's result must go unused."""
        address = function if isinstance(function, Value) else self.constant(function)
        pointer = self.local(f"inttoptr {address} to ptr")
        return self.emit(f"call {llvm_type(result)} {pointer}({', '.join(map(str, args))})", result)

    def _label(self) -> str:
        return f"b{next(self._numbers)}"

    def _enter(self, label: str) -> None:
        self._lines += [f"br label %{label}", f"{label}:"]

    def _branch(self, condition: Value, otherwise: str) -> None:
        label = self._label()
        self._lines += [f"br {condition}, label %{label}, label %{otherwise}", f"{label}:"]

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        done = self._label()
        self._branch(condition, done)
        yield
        self._enter(done)

    @contextmanager
    def while_(self, condition: Callable[[], Value]) -> Iterator[None]:
        head, done = self._label(), self._label()
        self._enter(head)
        self._branch(condition(), done)
        yield
        self._lines += [f"br label %{head}", f"{done}:"]

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        counter = Variable(start if isinstance(start, Value) else self.constant(start))
        with self.while_(lambda: counter.get() < stop):
            current = counter.get()
            yield current
            counter.set(current + step)

    def leave(self, result: Value | None = None) -> None:
        self._lines += ["ret void" if result is None else f"ret {result}", f"{self._label()}:"]

    def finish(self, header: str, result: Value | None = None) -> str:
        self.statement("ret void" if result is None else f"ret {result}")
        return "\n".join([f"define {header} {{", *self._entry, *self._lines, "}", ""])

    def any_active(self, condition: Value) -> Value:
        return any_lane(condition if self.active is None else condition & self.active)

    def fail(self, condition: Value, error: type[Exception], message: str) -> None:
        """Have the launch raise if `condition` holds for an element. The code after it still runs."""
        if (error, message) not in FAILURES:
            FAILURES.append((error, message))
        self.fallible = True
        code = FAILURES.index((error, message)) + 1
        self.status.set(select(self.any_active(condition), code, self.status.get()))


class Variable:
    """A value that loops and branches can change. LLVM turns it back into registers."""

    def __init__(self, initial: Value) -> None:
        self._builder, self._dtype, self._lanes = initial.builder, initial.dtype, initial.lanes
        with self._builder.at_entry():
            self._pointer = self._builder.local(f"alloca {initial.type}")
        self.set(initial)

    def get(self) -> Value:
        text = f"load {llvm_type(self._dtype, self._lanes)}, ptr {self._pointer}"
        return self._builder.emit(text, self._dtype, self._lanes)

    def set(self, value: Value) -> None:
        assert value.dtype == self._dtype, (value.dtype, self._dtype)
        self._builder.statement(f"store {value.splat(self._lanes)}, ptr {self._pointer}")


def rarely(condition: Value, slow: Callable[[], Sequence[Value]], usual: Sequence[Value]) -> list[Value]:
    """`select(condition, slow(), usual)`, where `slow` runs only for a vector with a lane that needs it."""
    builder = condition.builder
    results = [Variable(value.splat(max(value.lanes, condition.lanes))) for value in usual]
    with builder.when(builder.any_active(condition)):
        for result, special, value in zip(results, slow(), usual, strict=True):
            result.set(select(condition, special, value))
    return [result.get() for result in results]
