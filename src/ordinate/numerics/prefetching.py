"""Asking for memory before a kernel needs it, which numba has no function for."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ordinate.numerics.lanes import intrinsic

_ELEMENTS, _LINE_BYTES = 32, 64
_BYTES, _INTEGER = ir.IntType(8).as_pointer(), ir.IntType(32)
_READ_AND_KEEP_DATA = [_INTEGER(0), _INTEGER(3), _INTEGER(1)]


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Begin to cache 32 elements of a contiguous array. Any beyond its end do no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        position = context.cast(builder, arguments[1], start, types.intp)
        first = builder.bitcast(builder.gep(data, [position]), _BYTES)
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, *[_INTEGER] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, _ELEMENTS * array.dtype.bitwidth // 8, _LINE_BYTES):
            builder.call(fetch, [builder.gep(first, [_INTEGER(offset)]), *_READ_AND_KEEP_DATA])

    return types.void(array, start), generate
