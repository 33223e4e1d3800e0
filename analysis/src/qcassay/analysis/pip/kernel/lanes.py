"""A vector of `LANES` doubles for Numba kernels. LLVM maps it onto whatever registers the CPU has.

Numba's own vectoriser leaves loops with indirect addresses scalar; these few operations make them explicit.
Addresses count whole vectors from the start of a flat array, and are not checked.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from qcassay.analysis.potential.distances import Floats

LANES = 16

# Callers do not pass an intrinsic's first argument, which a type checker cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def aligned_empty(size: int) -> Floats:
    """Starts on a cache line, so that no vector straddles two."""
    padded = np.empty(size + 8)
    return padded[-padded.ctypes.data // 8 % 8 :][:size]


def aligned_vectors(*counts: int) -> tuple[Floats, ...]:
    """Room for each of these numbers of vectors."""
    room, ends = aligned_empty(LANES * sum(counts)), accumulate(counts, initial=0)
    return tuple(room[LANES * start : LANES * end] for start, end in pairwise(ends))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _lanes(types.float64), generate


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the CPU has one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), generate


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f64")
        return builder.call(reduce, [_VECTOR.element(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float64(_lanes), generate
