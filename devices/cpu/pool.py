"""Memory for large results.

Fresh memory costs a page fault for each page, which takes longer than most ops do. So the pool holds on to
the newest buffers. A result and all its views refer to their buffer, and one that only the pool still refers
to is free for the next result of about that size. No code runs when a result dies.
"""

import mmap
import sys
from collections import deque
from contextlib import suppress

import numpy as np

from xplace.devices.base import HostArray
from xplace.shapes import as_int

SMALLEST = 1 << 17  # malloc serves smaller results from memory that it already has


class MemoryPool:
    """Buffers for the results of ops on the host. It holds at most `limit` bytes, 1 GiB by default."""

    def __init__(self) -> None:
        self._limit = 1 << 30
        self._shelves: dict[int, list[HostArray]] = {}
        self._sizes: deque[int] = deque()  # of the buffers held, oldest first
        self._nbytes = 0

    @property
    def nbytes(self) -> int:
        """The size of the buffers held, whether or not a result still uses them."""
        return self._nbytes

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
        """Let go of every buffer. One that a result uses returns to the system when the result does."""
        self._shrink(0)

    def _shelf(self, size: int) -> list[HostArray]:
        """The buffers of one size, oldest first. Generated code searches this list for a free one."""
        return self._shelves.setdefault(size, [])

    def _add(self, size: int, purpose: str) -> HostArray:
        held = size <= self._limit
        if held:
            self._shrink(self._limit - size)
        buffer = np.frombuffer(self._map(size, purpose), np.uint8)
        if held:
            self._shelf(size).append(buffer)
            self._nbytes += size
            self._sizes.append(size)
        return buffer

    def _map(self, size: int, purpose: str) -> mmap.mmap:
        for _ in range(2):
            with suppress(OSError, OverflowError):
                memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
                break
            self.empty()
        else:
            raise MemoryError(f"Cannot allocate {purpose}.")
        if sys.platform == "linux":
            with suppress(OSError):  # a kernel without huge pages
                memory.madvise(mmap.MADV_HUGEPAGE)
        return memory

    def _shrink(self, nbytes: int) -> None:
        with suppress(IndexError):  # another thread took the last one
            while self._nbytes > nbytes:
                size = self._sizes.popleft()
                self._nbytes -= size
                del self._shelves[size][0]


def size_class(nbytes: int) -> int:
    """Eight sizes to each doubling, so that results of nearly one size share buffers."""
    step = 1 << (nbytes.bit_length() - 4)
    return -(-nbytes // step) * step


memory_pool = MemoryPool()
