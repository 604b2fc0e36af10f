"""Kernels for loops that no library call performs fast enough."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from lookalike.core.kernel_abi import FAILURE, Signature


class JitKernel:
    """Decorator for a function of arrays and integers that runs as machine code.

    The function must not allocate, and must mask products that overflow. It may call plain
    functions of its own module, which are inlined, and `prefetch_row`. Machine code has no bounds
    checks, so tests also run `function` in the interpreter.
    """

    _compile_lock = threading.Lock()

    def __init__(self, function: Callable[..., int]) -> None:
        self.function = function
        self._compiled: dict[Signature, Callable[..., int]] = {}

    def __call__(self, *arguments: Any) -> int:
        """Call the function's machine code, which releases the GIL."""
        signature = tuple(
            [
                (a.dtype, a.ndim, (flags := a.flags).c_contiguous, flags.aligned)
                if isinstance(a, np.ndarray)
                else None
                for a in arguments
            ]
        )
        if not (compiled := self._compiled.get(signature)):
            from lookalike.core.native import link_kernel

            with self._compile_lock:
                if signature not in self._compiled:
                    self._compiled[signature] = link_kernel(self.function, signature)
            compiled = self._compiled[signature]
        if (result := compiled(*arguments)) == FAILURE:
            raise RuntimeError(f"the kernel {self.function.__name__} raised an exception")
        return result


def view_as_unsigned(indices: np.ndarray) -> np.ndarray:
    """Return an unsigned view of `indices`, so that Numba omits its negative-index checks."""
    return indices.view(f"u{indices.itemsize}")
