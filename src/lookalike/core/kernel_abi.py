"""The interface between Python and the machine code of a kernel."""

import numpy as np

# What machine code depends on. For each argument, None if it is an integer, or an array's dtype,
# dimension count, contiguity and alignment.
Signature = tuple[tuple[np.dtype, int, bool, bool] | None, ...]

# The exported function. It takes array objects and int64 values, and returns an int64.
ENTRY_POINT = "call_kernel"
# The result of a kernel that raised an exception.
FAILURE = -(2**63)
OBJECT_HEADER_BYTES = object.__basicsize__


def prefetch_row(array: np.ndarray, index: int) -> None:
    """In machine code, start loading `array[index]` into the CPU cache. Any index is allowed."""
