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
from xplace.dtypes import float64, int32, int64
from xplace.kernels.ir.builder import Builder, Variable, raise_failure
from xplace.kernels.ir.compiler import host_target, load
from xplace.kernels.ir.memory import read, write
from xplace.kernels.ir.value import Value, select
from xplace.kernels.loops.program import FIRST_OPERAND, MAX_OPERANDS, RESULT, WORKSPACE, Kernel, Program

_LONG_WORK = 1 << 18  # from here on, other Python threads may run meanwhile

# A record has these fields, then the addresses of its lists.
_OPERANDS, _LAUNCHES, _WORKSPACE, _SPEC, _SHELF, _ADD_BUFFER, _DTYPE, _NDIM, _SHARED, _IS_LONG = range(10)
_KINDS_AT, _SHAPE_AT, _STRIDES_AT, _LAUNCHES_AT = range(10, 14)
_BODY, _ITEMS, _THREADS, _WORDS, _LAUNCH_FIELDS = range(5)
_ARRAY, _FLOAT, _INTEGER = range(3)

_METH_FASTCALL = 0x80
_NEW_FROM_DESCR, _SET_BASE_OBJECT = 94, 282  # places in NumPy's C API, which are fixed for all versions
_WRITEABLE = 0x400
_DATA_AT = object.__basicsize__  # an ndarray's first field is the address of its data
_TYPE_AT = object.__basicsize__ - 8  # the last field of every object's header
_NO_WORKSPACE = "Cannot allocate the memory for the partial results of an op."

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
    shelf = add_buffer = None
    if spec is not None and (nbytes := spec.size * dtype.itemsize) >= pool.SMALLEST:
        size = pool.size_class(nbytes)
        shelf = pool.memory_pool._shelf(size)
        add_buffer = partial(
            pool.memory_pool._add, size, f"{nbytes / 2**30:,.2f} GiB for {dtype} of shape {shape}"
        )
    is_long = sum([launch.work for launch in program.launches]) >= _LONG_WORK
    fields = operands, len(program.launches), program.workspace, *map(keep, (spec, shelf, add_buffer, dtype))
    lists = map(listed, (kinds, shape, strides, launches))
    record = np.array([*fields, len(shape), shared, is_long, *lists], int64)
    function: Executable = _new_function(_method(), (record, kept), None)
    return function


@cache
def _body(kernel: Kernel) -> int:
    return load(kernel.text, kernel.target, "body")


@cache
def _method() -> int:
    """The address of a `PyMethodDef`. It is never freed, as functions may use it until the process ends."""
    entry = load(_entry(Builder(host_target())), host_target(), "entry", glue=True)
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
    null, args = builder.constant(0), builder.parameter("args")
    record = _data(_python("PyTuple_GetItem", builder.parameter("self"), null))
    arguments = builder.stack(8 * (FIRST_OPERAND + MAX_OPERANDS))
    _read_operands(record, args, arguments)

    spec, result = field(record, _SPEC), Variable(null)
    with builder.when(spec == 0):
        result.set(_owned(field(args, 0)))
    with builder.when(spec != 0):
        ndarray = _new_ndarray(record)
        result.set(_python("PyType_GenericAlloc", null.like(id(Storage._public)), null))
        _give_up_if(result.get() == 0, ndarray)
        write(result.get() + _slot_offset("_data"), ndarray)
        write(result.get() + _slot_offset("_spec"), _owned(spec))
        set_field(arguments, RESULT, _data(ndarray))

    workspace = Variable(null)
    with builder.when(field(record, _WORKSPACE) != 0):
        workspace.set(_python("PyMem_RawMalloc", field(record, _WORKSPACE) + 64))
        with builder.when(workspace.get() == 0):
            _python("PyErr_SetObject", null.like(id(MemoryError)), null.like(id(_NO_WORKSPACE)))
        _give_up_if(workspace.get() == 0, result.get())
        set_field(arguments, WORKSPACE, (workspace.get() + 63) & ~63)

    interpreter = Variable(null)
    with builder.when(field(record, _IS_LONG) != 0):
        interpreter.set(builder.call(symbol("PyEval_SaveThread")))
    status = _run_launches(builder, record, arguments)
    with builder.when(interpreter.get() != 0):
        _python("PyEval_RestoreThread", interpreter.get())
    with builder.when(workspace.get() != 0):
        _python("PyMem_RawFree", workspace.get())

    with builder.when(status != 0):
        code = _python("PyLong_FromSsize_t", status)
        _python("PyObject_CallOneArg", null.like(id(raise_failure)), code)
        _python("Py_DecRef", code)
    _give_up_if(status != 0, result.get())
    return builder.finish("i64 @entry(i64 %self, i64 %args, i64 %count)", result.get())


def _python(name: str, *args: Value) -> Value:
    return args[0].builder.call(symbol(name), *args)


def _owned(item: Value) -> Value:
    _python("Py_IncRef", item)
    return item


def _data(ndarray: Value) -> Value:
    return read(ndarray + _DATA_AT, int64)


def _give_up_if(condition: Value, *owned: Value) -> None:
    """Return to Python, which finds an exception set."""
    with condition.builder.when(condition):
        for item in owned:
            _python("Py_DecRef", item)
        condition.builder.leave(condition.builder.constant(0))


def _refuse(operand: Any) -> None:
    getattr(operand, "_data", None)  # a stand-in for an array raises its own reason
    raise TypeError("An operand wraps an xplace array, but is not one. Pass the array itself.")


def _read_operands(record: Value, args: Value, arguments: Value) -> None:
    builder = record.builder
    with builder.loop(0, field(record, _OPERANDS)) as number:
        kind, operand = field(field(record, _KINDS_AT), number), field(args, number)
        slot = number + FIRST_OPERAND
        with builder.when(kind == _ARRAY):
            # A proxy that forwards attributes to an array finds the array's plan, but has no slots to read.
            foreign = read(operand + _TYPE_AT, int64) != id(Storage._public)
            with builder.when(foreign):
                _python("PyObject_CallOneArg", record.like(id(_refuse)), operand)
            _give_up_if(foreign)
            set_field(arguments, slot, _data(read(operand + _slot_offset("_data"), int64)))
        with builder.when(kind == _INTEGER):
            set_field(arguments, slot, _python("PyLong_AsUnsignedLongLongMask", operand))
        with builder.when(kind == _FLOAT):
            set_field(arguments, slot, builder.call(symbol("PyFloat_AsDouble"), operand, result=float64))
            _give_up_if(builder.call(symbol("PyErr_Occurred")) != 0)


def _new_ndarray(record: Value) -> Value:
    """The result's ndarray, over memory of its own or over a buffer of the pool."""
    builder, null, shelf = record.builder, record.like(0), field(record, _SHELF)
    buffer, address, flags = Variable(null), Variable(null), Variable(null)
    with builder.when(shelf != 0):
        left = Variable(_python("PyList_Size", shelf))
        with builder.while_(lambda: (left.get() > 0) & (buffer.get() == 0)):
            left.set(left.get() - 1)
            candidate = _python("PyList_GetItem", shelf, left.get())
            with builder.when(read(candidate, int32) == 1):  # its reference count: the shelf's alone
                buffer.set(_owned(candidate))
        with builder.when(buffer.get() == 0):
            buffer.set(_python("PyObject_CallNoArgs", field(record, _ADD_BUFFER)))
        _give_up_if(buffer.get() == 0)
        address.set(_data(buffer.get()))
        flags.set(null.like(_WRITEABLE))
    kind = null.like(id(np.ndarray)), _owned(field(record, _DTYPE))
    layout = [field(record, index) for index in (_NDIM, _SHAPE_AT, _STRIDES_AT)]
    ndarray = builder.call(_numpy_function(_NEW_FROM_DESCR), *kind, *layout, address.get(), flags.get(), null)
    _give_up_if(ndarray == 0, buffer.get())
    with builder.when(buffer.get() != 0):
        builder.call(_numpy_function(_SET_BASE_OBJECT), ndarray, buffer.get())  # it takes our reference
    return ndarray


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
