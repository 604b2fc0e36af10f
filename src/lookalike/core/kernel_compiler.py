"""Translation of a kernel to portable LLVM IR, which runs without Numba.

This relies on the calling convention of `numba.core.callconv.CPUCallConv`, and on the layout of
NumPy's `PyArrayObject`, which is part of its stable ABI.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from lookalike.core.kernel_abi import (
    ENTRY_POINT,
    FAILURE,
    OBJECT_HEADER_BYTES,
    Signature,
    prefetch_row,
)

# The offsets of an array's data, shape and strides pointers after the object header.
_ARRAY_FIELD_OFFSETS = (0, 16, 24)
_HELPER_OPTIONS: Any = {"_nrt": False, "forceinline": True}


@intrinsic
def _emit_prefetch(_: Any, array: Any, index: Any) -> Any:
    """Return the signature and the code generator of `prefetch_row`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        fields = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(fields.strides, 0))
        address = cgutils.pointer_add(builder, fields.data, offset, cgutils.voidptr_t)
        # A read of data, with the highest temporal locality.
        operands = [address, *map(cgutils.int32_t, (0, 3, 1))]
        prototype = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, operands)

    return numba.void(array, numba.int64), generate_code


@overload(prefetch_row, _HELPER_OPTIONS)
def _implement_prefetch(array: Any, index: Any) -> Callable[..., None]:
    """Return Numba's implementation of `prefetch_row`."""
    emit_prefetch: Any = _emit_prefetch

    def call_intrinsic(array: Any, index: Any) -> None:
        emit_prefetch(array, index)

    return call_intrinsic


def compile_kernel(function: Callable[..., int], signature: Signature) -> bytes:
    """Return optimized bitcode whose only export, ENTRY_POINT, calls `function`."""

    def convert_type(dtype: np.dtype, ndim: int, is_contiguous: bool, is_aligned: bool) -> Any:
        layout: Any = "C" if is_contiguous else "A"
        return numba.types.Array(numba.from_dtype(dtype), ndim, layout, aligned=is_aligned)

    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if inspect.isfunction(helper) and helper is not prefetch_row:
            register_jitable(**_HELPER_OPTIONS)(helper)
    types = tuple(convert_type(*array) if array else numba.int64 for array in signature)
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher: Any = numba.njit(numba.int64(*types), error_model="numpy", **options)(function)
    module = llvm.parse_assembly(dispatcher.inspect_llvm(types))
    callee = dispatcher.overloads[types].fndesc.mangled_name
    module.link_in(llvm.parse_assembly(_format_entry_point(callee, signature)))
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name != ENTRY_POINT and not symbol.is_declaration:
            symbol.linkage = "internal"  # All kernels share one namespace.
    module.verify()
    return module.as_bitcode()


def _format_entry_point(callee: str, signature: Signature) -> str:
    """Return the IR of a function of array objects and integers that calls Numba's `callee`.

    Reading the arrays' fields here is several times as fast as passing them from Python.
    """
    lines: list[str] = []
    parameters, arguments = [], ["ptr %result", "ptr %exception"]

    def add_instruction(instruction: str) -> str:
        lines.append(f"%v{len(lines)} = {instruction}")
        return f"%v{len(lines) - 1}"

    def add_load(kind: str, pointer: str, offset: int) -> str:
        address = add_instruction(f"getelementptr i8, {pointer}, i64 {offset}")
        return f"{kind} {add_instruction(f'load {kind}, ptr {address}')}"

    for index, array in enumerate(signature):
        parameters.append(parameter := f"{'ptr' if array else 'i64'} %argument{index}")
        if not array:
            arguments.append(parameter)
            continue
        dtype, ndim, _, _ = array
        data, *vectors = (
            add_load("ptr", parameter, OBJECT_HEADER_BYTES + offset)
            for offset in _ARRAY_FIELD_OFFSETS
        )
        extents = [add_load("i64", vector, 8 * axis) for vector in vectors for axis in range(ndim)]
        size = "1"
        for length in extents[:ndim]:
            size = add_instruction(f"mul {length}, {size}")
        # The null pointers are the array's memory manager and its parent.
        arguments += ["ptr null"] * 2 + [f"i64 {size}", f"i64 {dtype.itemsize}", data, *extents]
    body = "\n".join(lines)
    return f"""
        declare i32 @"{callee}"({", ".join(argument.split()[0] for argument in arguments)})
        define i64 @{ENTRY_POINT}({", ".join(parameters)}) {{
            %result = alloca i64
            %exception = alloca ptr
            {body}
            %status = call i32 @"{callee}"({", ".join(arguments)})
            %has_failed = icmp ne i32 %status, 0
            %value = load i64, ptr %result
            %returned = select i1 %has_failed, i64 {FAILURE}, i64 %value
            ret i64 %returned
        }}
    """
