"""The way from Python into a program: one generated `METH_FASTCALL` function, steered by a record.

It reads the operands, allocates the result, runs the launches and builds the `Array`, all without returning
to the interpreter. Doing any one of those from Python would take longer than a small op does in all.
"""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np

from xplace.devices.base import Executable, Spec, Storage
from xplace.devices.cpu import pool, threads
from xplace.devices.cpu.native import field, python_function, set_field, symbol
from xplace.dtypes import float64, int64
from xplace.kernels.ir.builder import Builder, Variable, raise_failure
from xplace.kernels.ir.compiler import host_target, load
from xplace.kernels.ir.memory import read, write
from xplace.kernels.ir.value import Value, select
from xplace.kernels.loops.program import FIRST_OPERAND, MAX_OPERANDS, RESULT, WORKSPACE, Kernel, Program

_LONG_WORK = 1 << 18  # from here on, other Python threads may run meanwhile

# A record has these fields, then the addresses of its lists.
_OPERANDS, _LAUNCHES, _WORKSPACE, _SPEC, _ALLOCATE, _DTYPE, _NDIM, _SHARED, _IS_LONG = range(9)
_KINDS_AT, _SHAPE_AT, _STRIDES_AT, _LAUNCHES_AT = range(9, 13)
_BODY, _ITEMS, _THREADS, _WORDS, _LAUNCH_FIELDS = range(5)
_ARRAY, _FLOAT, _INTEGER = range(3)

_METH_FASTCALL = 0x80
_NEW_FROM_DESCR = 94  # PyArray_NewFromDescr's place in NumPy's C API, which is fixed for all versions
_DATA_AT = object.__basicsize__  # an ndarray's first field is the address of its data
_TYPE_AT = object.__basicsize__ - 8  # the last field of every object's header
_NOT_AN_ARRAY = "An operand wraps an xplace array, but is not one. Pass the array itself."

_new_function = python_function(
    "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)


def executable(program: Program, operands: int, spec: Spec | None) -> Executable:
    kept: list[Any] = []  # all that the record points to

    def keep(item: object) -> int:
        kept.append(item)
        return 0 if item is None else id(item)

    def listed(numbers: Any) -> int:
        kept.append((ctypes.c_int64 * len(numbers))(*numbers))
        return ctypes.addressof(kept[-1])

    launches: list[int] = []
    for launch in program.launches:
        count = threads.threads_for(launch.items, launch.work)
        launches += [_body(launch.kernel), launch.items, count, listed(launch.words)]
    shared = (
        threads.shared_launch(program.target) if max(launches[_THREADS::_LAUNCH_FIELDS], default=1) > 1 else 0
    )
    scalars = [program.scalars.get(FIRST_OPERAND + number) for number in range(operands)]
    kinds = [_ARRAY if dtype is None else _FLOAT if dtype == float64 else _INTEGER for dtype in scalars]
    dtype, shape, strides, _ = program.result or (int64, (), (), True)
    allocate = None
    if spec is not None and (nbytes := spec.size * dtype.itemsize) >= pool.SMALLEST:
        allocate = partial(pool.memory_pool.allocate, pool.size_class(nbytes), shape, dtype, strides)
    is_long = sum([launch.work for launch in program.launches]) >= _LONG_WORK
    fields = operands, len(program.launches), program.workspace, keep(spec), keep(allocate), keep(dtype)
    lists = map(listed, (kinds, shape, strides, launches))
    record = np.array([*fields, len(shape), shared, is_long, *lists], int64)
    function: Executable = _new_function(_method(), (record, kept), None)
    return function


@cache
def _body(kernel: Kernel) -> int:
    return load(kernel.text, kernel.target, "body")[0]


@cache
def _method() -> int:
    """The address of a `PyMethodDef`. It is never freed, as functions may use it until the process ends."""
    (entry,) = load(_entry(Builder(host_target())), host_target(), "entry")
    name = b"kernel\0"
    start = python_function("PyMem_RawMalloc", ctypes.c_void_p, ctypes.c_size_t)(32 + len(name))
    content = np.array([start + 32, entry, _METH_FASTCALL, 0], int64).tobytes() + name
    ctypes.memmove(start, content, len(content))
    return int(start)


def _numpy_function(index: int) -> int:
    get_pointer = python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    table = get_pointer(np._core._multiarray_umath._ARRAY_API, None)  # type: ignore[attr-defined]
    return ctypes.c_int64.from_address(table + 8 * index).value


def _slot_offset(name: str) -> int:
    """Where a slot of `Storage` lies, found by filling it in a sample."""
    sample, marker = Storage(), object()
    setattr(sample, name, marker)
    words = (ctypes.c_int64 * (Storage.__basicsize__ // 8)).from_address(id(sample))
    return 8 * list(words).index(id(marker))


def _entry(builder: Builder) -> str:
    def python(name: str, *args: Value) -> Value:
        return builder.call(symbol(name), *args)

    def give_up_if(condition: Value, *owned: Value) -> None:
        with builder.when(condition):
            for item in owned:
                python("Py_DecRef", item)
            builder.leave(null)

    def owned(item: Value) -> Value:
        python("Py_IncRef", item)
        return item

    null, args = builder.constant(0), builder.parameter("args")
    data_at, spec_at = _slot_offset("_data"), _slot_offset("_spec")
    record = read(python("PyTuple_GetItem", builder.parameter("self"), null) + _DATA_AT, int64)
    arguments = builder.stack(8 * (FIRST_OPERAND + MAX_OPERANDS))

    with builder.loop(0, field(record, _OPERANDS)) as number:
        kind, operand = field(field(record, _KINDS_AT), number), field(args, number)
        slot = number + FIRST_OPERAND
        with builder.when(kind == _ARRAY):
            # A proxy that forwards attributes to an array finds the array's plan, but has no slots to read.
            foreign = read(operand + _TYPE_AT, int64) != id(Storage._public)
            with builder.when(foreign):
                python("PyErr_SetObject", null.like(id(TypeError)), null.like(id(_NOT_AN_ARRAY)))
            give_up_if(foreign)
            set_field(arguments, slot, read(read(operand + data_at, int64) + _DATA_AT, int64))
        with builder.when(kind == _INTEGER):
            set_field(arguments, slot, python("PyLong_AsUnsignedLongLongMask", operand))
        with builder.when(kind == _FLOAT):
            set_field(arguments, slot, builder.call(symbol("PyFloat_AsDouble"), operand, result=float64))
            give_up_if(python("PyErr_Occurred") != 0)

    spec, allocate, result = field(record, _SPEC), field(record, _ALLOCATE), Variable(null)
    with builder.when(spec == 0):
        result.set(owned(field(args, 0)))
    with builder.when(spec != 0):
        data = Variable(null)
        with builder.when(allocate != 0):
            data.set(python("PyObject_CallNoArgs", allocate))
        with builder.when(allocate == 0):
            layout = [field(record, index) for index in (_NDIM, _SHAPE_AT, _STRIDES_AT)]
            ndarray, dtype = null.like(id(np.ndarray)), owned(field(record, _DTYPE))
            data.set(
                builder.call(_numpy_function(_NEW_FROM_DESCR), ndarray, dtype, *layout, null, null, null)
            )
        give_up_if(data.get() == 0)
        result.set(python("PyType_GenericAlloc", null.like(id(Storage._public)), null))
        give_up_if(result.get() == 0, data.get())
        write(result.get() + data_at, data.get())
        write(result.get() + spec_at, owned(spec))
        set_field(arguments, RESULT, read(data.get() + _DATA_AT, int64))

    workspace = Variable(null)
    with builder.when(field(record, _WORKSPACE) != 0):
        workspace.set(python("PyMem_RawMalloc", field(record, _WORKSPACE) + 64))
        with builder.when(workspace.get() == 0):
            python("PyErr_NoMemory")
        give_up_if(workspace.get() == 0, result.get())
        set_field(arguments, WORKSPACE, (workspace.get() + 63) & ~63)

    interpreter = Variable(null)
    with builder.when(field(record, _IS_LONG) != 0):
        interpreter.set(python("PyEval_SaveThread"))
    status = _run_launches(builder, record, arguments)
    with builder.when(interpreter.get() != 0):
        python("PyEval_RestoreThread", interpreter.get())
    with builder.when(workspace.get() != 0):
        python("PyMem_RawFree", workspace.get())

    with builder.when(status != 0):
        code = python("PyLong_FromSsize_t", status)
        python("PyObject_CallOneArg", null.like(id(raise_failure)), code)
        python("Py_DecRef", code)
    give_up_if(status != 0, result.get())
    return builder.finish("i64 @entry(i64 %self, i64 %args, i64 %count)", result.get())


def _run_launches(builder: Builder, record: Value, arguments: Value) -> Value:
    status = Variable(builder.constant(0))
    with builder.loop(0, field(record, _LAUNCHES)) as number:
        launch = field(record, _LAUNCHES_AT) + number * (8 * _LAUNCH_FIELDS)
        body, items, count, words = (field(launch, index) for index in (_BODY, _ITEMS, _THREADS, _WORDS))
        wanted = select(status.get() == 0, count, 0)  # after a failure, what follows could read garbage
        with builder.when(wanted == 1):
            status.set(builder.call(body, arguments, words, items.like(0), items))
        with builder.when(wanted > 1):
            status.set(builder.call(field(record, _SHARED), body, arguments, words, items, count))
    return status.get()
