"""Settings of the C allocator for a process that allocates large arrays batch after batch."""

import ctypes
import sys

# glibc's options, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_SETTINGS = (
    (_M_ARENA_MAX, 1),  # The heaps of other arenas have at most 64 MB.
    (_M_TRIM_THRESHOLD, 256 * 2**20),
    (_M_MMAP_THRESHOLD, 32 * 2**20),
    (_M_MMAP_THRESHOLD, 128 * 2**20),  # Before version 2.35, glibc ignores this value.
)


def enable_memory_reuse() -> None:
    """Make glibc keep freed arrays for the next batch, which otherwise faults every page again.

    This affects the whole process, so only an application or a worker may call it.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, value in _MALLOC_SETTINGS:
            mallopt(option, value)
