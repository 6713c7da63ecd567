"""Normal random numbers that are a function of a key and a counter, so that any of them can be made again.

This is the Box-Muller transform of a SplitMix64 hash, in single precision and with polynomials for the
logarithm and the sine, which lets a loop over counters run in vector registers. The tails reach 6.6.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import inlined, native, unsigned
from hfpn_studio.simulation.randomness import GOLDEN, mix

single = np.float32
_ROOT_HALF = 0x3F3504F3  # the bits of √½


@inlined
def stream_of(key: int, number: int) -> np.uint64:
    return mix(mix(np.uint64(key) + GOLDEN) ^ (GOLDEN * np.uint64(number + 1)))


@inlined
def normal_pair(stream: np.uint64, counter: int) -> tuple[np.float32, np.float32]:
    bits = mix(stream + GOLDEN * np.uint64(counter))
    chance = (single(np.int32(bits >> np.uint64(33))) + single(0.5)) * single(2.0**-31)
    shifted = np.int32(single(chance).view(np.int32) - np.int32(_ROOT_HALF))
    mantissa = np.int32((shifted & np.int32(0x7FFFFF)) + np.int32(_ROOT_HALF)).view(single)  # from √½ to √2
    s = (mantissa - single(1)) / (mantissa + single(1))
    s2 = s * s
    series = s * (single(2) + s2 * (single(2 / 3) + s2 * (single(2 / 5) + s2 * single(2 / 7))))
    radius = np.sqrt(single(-2) * (single(np.int32(shifted >> np.int32(23))) * single(math.log(2)) + series))
    # An angle within 45° of an axis, and two bits to choose the axis.
    angle = single(np.int32(bits)) * single(math.pi / 2**33)
    a2 = angle * angle
    sine = angle * (single(1) + a2 * (single(-1 / 6) + a2 * (single(1 / 120) + a2 * single(-1 / 5040))))
    cosine = single(1) + a2 * (
        single(-1 / 2) + a2 * (single(1 / 24) + a2 * (single(-1 / 720) + a2 * single(1 / 40320)))
    )
    radius = -radius if np.int32(bits) & np.int32(1) else radius
    swap = np.int32(bits) & np.int32(2)
    return radius * (cosine if swap else sine), radius * (sine if swap else cosine)


@inlined
def fill_normals(out: Floats | np.flatiter, count: int, stream: np.uint64, first: int) -> None:
    """The first 2 · `count` of `out`, from the counters that start at `first`."""
    for index in range(count):
        a, b = normal_pair(stream, first + index)
        out[unsigned(index)], out[unsigned(count + index)] = a, b


@native
def _fill_columns(out: Floats, key: int, members: Ints) -> None:
    for row in range(0, len(out), 2):
        stream, first, second = stream_of(key, row), out[row], out[row + 1]
        for index in range(len(members)):
            first[index], second[index] = normal_pair(stream, members[index])


def normals_of(key: int, members: Ints, count: int) -> Floats:
    """(member, count). A member's numbers depend on the key and its own index alone."""
    out = np.empty((count + count % 2, len(members)))
    _fill_columns(out, key, members)
    return out[:count].T
