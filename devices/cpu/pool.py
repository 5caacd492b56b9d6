"""Memory for large results.

Fresh memory costs a page fault for each page, which takes longer than most ops do. So a result's buffer is
kept when its last view goes, for the next result of about that size.
"""

import mmap
import sys
import weakref
from contextlib import suppress
from typing import Any

import numpy as np

from xplace.dtypes import DType
from xplace.shapes import Shape, as_int

SMALLEST = 1 << 17  # malloc serves smaller results from memory that it already has


class MemoryPool:
    """Idle buffers for the results of ops on the host. They take at most `limit` bytes, 1 GiB by default.

    It takes no lock, as a buffer can return in the middle of any other call, from the garbage collector.
    Each step is one atomic operation on a list or a dict.
    """

    def __init__(self) -> None:
        self._limit = 1 << 30
        self._idle: dict[int, list[mmap.mmap]] = {}  # by size, the size that has waited longest first
        self._idle_bytes = 0
        self._lent: dict[int, tuple[weakref.ref[Any], mmap.mmap]] = {}

    @property
    def idle_bytes(self) -> int:
        return self._idle_bytes

    @property
    def limit(self) -> int:
        return self._limit

    @limit.setter
    def limit(self, nbytes: int) -> None:
        if as_int(nbytes, "The pool's limit") < 0:
            raise ValueError(f"The pool's limit is a number of bytes, 0 or more, not {nbytes}.")
        self._limit = nbytes
        self._shrink(nbytes)

    def empty(self) -> None:
        """Give every idle buffer back to the system."""
        self._shrink(0)

    def allocate(self, size: int, shape: Shape, dtype: DType, strides: Shape) -> np.ndarray[Any, Any]:
        """An array in a buffer of `size` bytes, which `size_class` gave."""
        try:
            buffer = self._idle[size].pop()
            self._idle_bytes -= size
        except LookupError:
            buffer = self._map(size, shape, dtype)
        array = np.ndarray(shape, dtype, buffer, 0, strides)
        # Every view has this array as its base, and a DLPack capsule holds one of them.
        watch = weakref.ref(array, self._take_back)
        self._lent[id(watch)] = watch, buffer
        return array

    def _map(self, size: int, shape: Shape, dtype: DType) -> mmap.mmap:
        for _ in range(2):
            with suppress(OSError, OverflowError):
                buffer = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
                break
            self.empty()
        else:
            raise MemoryError(f"Cannot allocate {size / 2**30:,.2f} GiB for {dtype} of shape {shape}.")
        if sys.platform == "linux":
            with suppress(OSError):  # a kernel without huge pages
                buffer.madvise(mmap.MADV_HUGEPAGE)
        return buffer

    def _take_back(self, watch: weakref.ref[Any]) -> None:
        buffer = self._lent.pop(id(watch))[1]
        size = len(buffer)
        if size <= self._limit:
            self._idle.setdefault(size, []).append(buffer)
            self._idle_bytes += size
            if self._idle_bytes > self._limit:
                self._idle[size] = self._idle.pop(size, [])
                self._shrink(self._limit)

    def _shrink(self, nbytes: int) -> None:
        for size, buffers in list(self._idle.items()):
            with suppress(IndexError):
                while self._idle_bytes > nbytes:
                    buffers.pop(0)
                    self._idle_bytes -= size


def size_class(nbytes: int) -> int:
    """Eight sizes to each doubling, so that results of nearly one size share buffers."""
    step = 1 << (nbytes.bit_length() - 4)
    return -(-nbytes // step) * step


memory_pool = MemoryPool()
