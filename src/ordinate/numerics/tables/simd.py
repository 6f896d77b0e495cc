"""Vector registers and prefetching, which numba does not arrange by itself.

In the two sparse PCAs of docs/performance.md, plain loops in place of the lanes take about 15%
(100,000 x 2,000) and 40% (20,000 x 15,000) longer. Without prefetching the first takes 20% longer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Callable[[Any], Any] = extending.intrinsic  # calls leave out the first argument

WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("OrdinateLanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@intrinsic
def zeros(typing: Any) -> Any:
    return _LANES(), lambda *_: ir.Constant(_VECTOR, [0.0] * WIDTH)


@intrinsic
def load(typing: Any, panel: Any, row: Any) -> Any:
    """A row of a C-ordered float64 array of ``WIDTH`` columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(panel, row), generate


@intrinsic
def store(typing: Any, panel: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(panel, row, lanes), generate


@intrinsic
def add_multiple(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """``total + factor * lanes``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, lanes = arguments
        factors = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(WIDTH):
            factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
        fused = ["contract"]
        return builder.fadd(total, builder.fmul(factors, lanes, flags=fused), flags=fused)

    return _LANES(total, types.float64, lanes), generate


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
