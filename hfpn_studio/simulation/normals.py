"""Normal random numbers that are a function of a key and a counter, so that any of them can be made again.

This is the Box-Muller transform of a SplitMix64 hash, in single precision and with polynomials for the
logarithm and the sine. It is written as vector code, which runs three times as fast as the loop that LLVM
would vectorise. The tails reach 6.6.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import inlined, native
from hfpn_studio.simulation.randomness import GOLDEN, MIXING, mix

WIDTH = 16  # counters at once, each of which gives two numbers
_ROOT_HALF = 0x3F3504F3  # the bits of √½
_IN_ORDER = np.arange(WIDTH)

_LONGS, _INTS = (ir.VectorType(ir.IntType(bits), WIDTH) for bits in (64, 32))
_SINGLES, _DOUBLES = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)


def _all(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _box_muller(b: Any, counted: Any) -> tuple[Any, Any]:
    def called(name: str, *args: Any) -> Any:
        kind = ir.FunctionType(_SINGLES, [_SINGLES] * len(args))
        return b.call(cgutils.get_or_insert_function(b.module, kind, f"llvm.{name}.v{WIDTH}f32"), args)

    def polynomial(x: Any, *coefficients: float) -> Any:
        value = _all(_SINGLES, coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = called("fmuladd", value, x, _all(_SINGLES, coefficient))
        return value

    bits = counted
    for shift, factor in MIXING:
        bits = b.xor(bits, b.lshr(bits, _all(_LONGS, shift)))
        bits = bits if factor == 1 else b.mul(bits, _all(_LONGS, factor))
    high, low = b.trunc(b.lshr(bits, _all(_LONGS, 33)), _INTS), b.trunc(bits, _INTS)

    chance = polynomial(b.sitofp(high, _SINGLES), 2.0**-32, 2.0**-31)
    shifted = b.sub(b.bitcast(chance, _INTS), _all(_INTS, _ROOT_HALF))
    mantissa = b.bitcast(b.add(b.and_(shifted, _all(_INTS, 0x7FFFFF)), _all(_INTS, _ROOT_HALF)), _SINGLES)  # √½ to √2
    s = b.fdiv(b.fsub(mantissa, _all(_SINGLES, 1)), b.fadd(mantissa, _all(_SINGLES, 1)))
    exponent = b.fmul(b.sitofp(b.ashr(shifted, _all(_INTS, 23)), _SINGLES), _all(_SINGLES, -2 * math.log(2)))
    radius = called("sqrt", called("fmuladd", s, polynomial(b.fmul(s, s), -4, -4 / 3, -4 / 5, -4 / 7), exponent))

    # An angle within 45° of an axis, and two bits to choose the axis.
    radius = b.bitcast(b.xor(b.bitcast(radius, _INTS), b.shl(low, _all(_INTS, 31))), _SINGLES)
    angle = b.fmul(b.sitofp(low, _SINGLES), _all(_SINGLES, math.pi / 2**33))
    square, swap = b.fmul(angle, angle), b.icmp_signed("!=", b.and_(low, _all(_INTS, 2)), _all(_INTS, 0))
    sine = b.fmul(angle, polynomial(square, 1, -1 / 6, 1 / 120, -1 / 5040))
    cosine = polynomial(square, 1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320)
    return b.fmul(radius, b.select(swap, cosine, sine)), b.fmul(radius, b.select(swap, sine, cosine))


@intrinsic
def _draw(typing: Any, stream: Any, counters: Any, at: Any, out: Any, first: Any, second: Any) -> Any:
    """From the `WIDTH` counters from `at`, into the flat positions of `out` from `first` and from `second`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def pointer(kind: Any, array: Any, position: Any, vector: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())

        spread = builder.insert_element(_all(_LONGS, 0), args[0], ir.IntType(32)(0))
        spread = builder.shuffle_vector(spread, spread, _all(_INTS, 0))
        numbers = builder.load(pointer(counters, args[1], args[2], _LONGS), align=8)
        counted = builder.add(spread, builder.mul(numbers, _all(_LONGS, int(GOLDEN))))
        for value, position in zip(_box_muller(builder, counted), args[4:], strict=True):
            builder.store(builder.fpext(value, _DOUBLES), pointer(out, args[3], position, _DOUBLES), align=8)

    return types.void(types.uint64, counters, types.int64, out, types.int64, types.int64), generate


@inlined
def stream_of(key: int, number: int) -> np.uint64:
    return mix(mix(np.uint64(key) + GOLDEN) ^ (GOLDEN * np.uint64(number + 1)))


@inlined
def fill_normals(out: Floats, count: int, stream: np.uint64, first: int) -> int:
    """At least the first `count` numbers of `out`, from the counter `first` on. Returns the next counter."""
    for position in range(0, count, 2 * WIDTH):
        _draw(stream + GOLDEN * np.uint64(first), _IN_ORDER, 0, out, position, position + WIDTH)
        first += WIDTH
    return first


@native
def _fill_columns(out: Floats, key: int, members: Ints) -> None:
    for row in range(0, len(out), 2):
        stream, first = stream_of(key, row), row * len(members)
        for at in range(0, len(members), WIDTH):
            _draw(stream, members, at, out, first + at, first + len(members) + at)


def normals_of(key: int, members: Ints, count: int) -> Floats:
    """(member, count). A member's numbers depend on the key and its own index alone."""
    padded = np.append(members, np.zeros(-len(members) % WIDTH, np.int64))
    out = np.empty((count + count % 2, len(padded)))
    _fill_columns(out, key, padded)
    return out[:count, : len(members)].T
