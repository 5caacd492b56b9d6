"""The threads that share a launch, written as generated code so that none of them ever needs the GIL.

A launch is cut into one part for each thread, and a part into chunks. A thread works through its own part,
whose memory its cache may still hold, and then takes chunks from the others. The caller is one of the
threads, so a launch never waits for a worker that is slow to wake.
"""

import ctypes
import os
from collections.abc import Callable
from contextvars import copy_context
from functools import cache

from xplace.devices.cpu.native import field, python_function, set_field, symbol
from xplace.dtypes import bool_, int64
from xplace.kernels.ir.builder import Builder, Variable
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value

MAX_THREADS = 1024
WORK_PER_THREAD = 1 << 18  # in bytes moved; with less, handing work over takes longer than doing it
CHUNKS = 16  # in a part
SPINS = 400  # some 0.1 ms of yielding before a worker sleeps, which bridges the gap between two ops

# The shared state is a record for the launch, then one for each thread, each on its own cache lines.
_RECORD_BYTES = 128
_BUSY, _WORKERS, _BODY, _ARGUMENTS, _WORDS, _ITEMS, _THREADS, _STATUS = range(8)
_STATE, _LOCK, _NEXT_CHUNK = range(3)
_IDLE, _ASLEEP, _CALLED, _RUNNING = range(4)


@cache
def thread_count() -> int:
    setting = os.environ.get("XPLACE_NUM_THREADS", "").strip()
    if not setting:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(usable or 1, MAX_THREADS)
    if not (setting.isdecimal() and 1 <= int(setting) <= MAX_THREADS):
        raise ValueError(
            f"XPLACE_NUM_THREADS must be a whole number from 1 to {MAX_THREADS}, not {setting!r}."
        )
    return int(setting)


def threads_for(items: int, work: int) -> int:
    return max(1, min(thread_count(), items, work // WORK_PER_THREAD))


def side_by_side(first: Callable[[], object], *others: Callable[[], object]) -> None:
    """Python threads, for long NumPy calls: each runs in one thread, but lets go of the GIL."""
    from concurrent.futures import ThreadPoolExecutor  # it loads `logging`, which would slow the import

    with ThreadPoolExecutor(len(others)) as helpers:
        started = [helpers.submit(copy_context().run, task) for task in others]
        first()
        for task in started:
            task.result()


@cache
def shared_launch(target: Target) -> int:
    """The address of `status(body, arguments, words, items, threads)`."""
    from xplace.kernels.ir.compiler import load

    nbytes = _RECORD_BYTES * (MAX_THREADS + 2)
    # Never freed, as workers outlive the interpreter.
    start = python_function("PyMem_RawCalloc", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(1, nbytes)
    os.register_at_fork(after_in_child=lambda: ctypes.memset(start, 0, nbytes))  # a child has no workers
    shared = start + -start % _RECORD_BYTES
    text = "".join(write(Builder(target), shared) for write in (_drain, _worker, _launch))
    return load(text, target, "launch", glue=True)


def _pointer(record: Value, index: int) -> str:
    return "ptr " + record.builder.local(f"inttoptr {record + index * 8} to ptr")


def _observe(record: Value, index: int) -> Value:
    return record.builder.emit(f"load atomic i64, {_pointer(record, index)} acquire, align 8", int64)


def _update(operation: str, record: Value, index: int, value: Value | int) -> Value:
    operand = value if isinstance(value, Value) else record.like(value)
    return record.builder.emit(f"atomicrmw {operation} {_pointer(record, index)}, {operand} seq_cst", int64)


def _change(record: Value, index: int, old: int, new: int) -> Value:
    pair = record.builder.local(f"cmpxchg {_pointer(record, index)}, i64 {old}, i64 {new} seq_cst seq_cst")
    return record.builder.emit(f"extractvalue {{i64, i1}} {pair}, 1", bool_)


def _record(job: Value, thread: Value) -> Value:
    return job + (thread + 1) * _RECORD_BYTES


def _drain(builder: Builder, shared: int) -> str:
    job, me = builder.constant(shared), builder.parameter("me")
    threads, items = field(job, _THREADS), field(job, _ITEMS)
    with builder.loop(me, me + threads) as turn:
        part, chunk = turn - turn / threads * threads, Variable(me)

        def claim() -> Value:
            chunk.set(_update("add", _record(job, part), _NEXT_CHUNK, 1))
            return chunk.get() < CHUNKS

        with builder.while_(claim):
            begin, end = (items * (part * CHUNKS + chunk.get() + n) / (threads * CHUNKS) for n in (0, 1))
            status = builder.call(field(job, _BODY), field(job, _ARGUMENTS), field(job, _WORDS), begin, end)
            with builder.when(status != 0):
                _update("max", job, _STATUS, status)
    return builder.finish("internal void @drain(i64 %me) noinline")


def _worker(builder: Builder, shared: int) -> str:
    me = builder.parameter("me")
    record, spins = _record(builder.constant(shared), me), Variable(builder.constant(0))
    with builder.while_(lambda: builder.constant(1, bool_)):
        with (
            builder.when(_observe(record, _STATE) == _CALLED),
            builder.when(_change(record, _STATE, _CALLED, _RUNNING)),
        ):
            builder.statement(f"call void @drain({me})")
            _update("xchg", record, _STATE, _IDLE)
            spins.set(me.like(0))
        builder.call(symbol("sched_yield"))
        spins.set(spins.get() + 1)
        with builder.when(spins.get() > SPINS), builder.when(_change(record, _STATE, _IDLE, _ASLEEP)):
            builder.call(symbol("PyThread_acquire_lock"), field(record, _LOCK), me.like(1))
            spins.set(me.like(0))
    return builder.finish("internal void @worker(i64 %me)")


def _launch(builder: Builder, shared: int) -> str:
    job, zero = builder.constant(shared), builder.constant(0)
    names = ("body", "arguments", "words", "items", "threads")
    body, arguments, words, items, threads = given = [builder.parameter(name) for name in names]
    with builder.when(~_change(job, _BUSY, 0, 1)):  # another Python thread has the workers
        builder.leave(builder.call(body, arguments, words, zero, items))
    for index, value in zip(
        (_BODY, _ARGUMENTS, _WORDS, _ITEMS, _THREADS, _STATUS), (*given, zero), strict=True
    ):
        set_field(job, index, value)
    with builder.loop(0, threads) as thread:
        set_field(_record(job, thread), _NEXT_CHUNK, zero)
    with builder.loop(1, threads) as thread:
        record = _record(job, thread)
        with builder.when(thread > field(job, _WORKERS)):
            # If the system refuses the thread, its part is left for the others to take.
            set_field(job, _WORKERS, thread)
            lock = builder.call(symbol("PyThread_allocate_lock"))
            set_field(record, _LOCK, lock)
            with builder.when(lock != 0):
                builder.call(symbol("PyThread_acquire_lock"), lock, zero.like(1))
                worker = builder.emit("ptrtoint ptr @worker to i64", int64)
                builder.call(symbol("PyThread_start_new_thread"), worker, thread)
        with builder.when(_update("xchg", record, _STATE, _CALLED) == _ASLEEP):
            builder.call(symbol("PyThread_release_lock"), field(record, _LOCK))
    builder.statement("call void @drain(i64 0)")
    with builder.loop(1, threads) as thread:
        record = _record(job, thread)
        _change(record, _STATE, _CALLED, _IDLE)
        with builder.while_(lambda: _observe(record, _STATE) == _RUNNING):
            builder.call(symbol("sched_yield"))
    status = field(job, _STATUS)
    _update("xchg", job, _BUSY, 0)
    return builder.finish(f"i64 @launch({', '.join(map(str, given))})", status)
