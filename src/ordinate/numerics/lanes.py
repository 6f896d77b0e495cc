"""Four float64 values in one vector register, which numba does not arrange by itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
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
