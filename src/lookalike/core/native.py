"""The machine code of kernels, in two cached stages: portable LLVM IR, then code for this CPU.

Numba's own cache needs half a second of imports in every process. llvmlite links the same code
in a tenth of that.
"""

import ctypes
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from lookalike.core.cache import compute_digest, compute_file_digest, load_cached_array
from lookalike.core.kernel_abi import ENTRY_POINT, OBJECT_HEADER_BYTES, Signature


def link_kernel(function: Callable[..., int], signature: Signature) -> Callable[..., int]:
    """Return the machine code of `function` for `signature`. A call releases the GIL.

    Only one thread at a time may call this.
    """
    files = inspect.getfile(function), Path(__file__).with_name("kernel_compiler.py")
    constants = [v for v in function.__globals__.values() if type(v) in (int, float)]
    source = function.__code__.co_firstlineno, *map(compute_file_digest, files), constants
    key = source, signature, OBJECT_HEADER_BYTES, llvm.llvm_version_info[0]
    name, symbol = function.__name__.strip("_<>"), f"kernel_{compute_digest(repr(key).encode())}"
    machine, engine, description = _create_engine()

    def build_bitcode() -> np.ndarray:
        from lookalike.core.kernel_compiler import compile_kernel

        return np.frombuffer(compile_kernel(function, signature), np.uint8)

    def build_object() -> np.ndarray:
        bitcode = load_cached_array(f"bitcode-{name}", key, build_bitcode)
        return np.frombuffer(emit_object(bitcode.tobytes(), symbol, machine), np.uint8)

    code = load_cached_array(f"object-{name}", (symbol, description), build_object)
    if not engine.get_function_address(symbol):
        engine.add_object_file(llvm.ObjectFileRef.from_data(code.tobytes()))
        engine.finalize_object()
    parameter_types = [ctypes.py_object if array else ctypes.c_int64 for array in signature]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *parameter_types)(engine.get_function_address(symbol))


def emit_object(bitcode: bytes, symbol: str, machine: llvm.TargetMachine) -> bytes:
    """Return the object file of a kernel for `machine`, with its entry point named `symbol`."""
    module = llvm.parse_bitcode(bitcode)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.get_function(ENTRY_POINT).name = symbol
    return machine.emit_object(module)


@cache
def _create_engine() -> tuple[llvm.TargetMachine, llvm.ExecutionEngine, str]:
    """Return this CPU's code generator, the linker of all kernels, and a cache key for both."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    machine = llvm.Target.from_default_triple().create_target_machine(**cpu, jit=True, opt=3)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    return machine, engine, f"{machine.triple} {cpu} {llvmlite.__version__}"
