"""Random numbers for native loops: one SplitMix64 stream a lane, keyed by the seed and the member's index."""

import math

import numpy as np

from hfpn_studio.compiler.native import inlined, inner

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))  # each round's shift and factor
_SHIFTS, _FACTORS = (tuple(map(np.uint64, column)) for column in zip(*MIXING, strict=True))


@inlined
def mix(z: np.uint64) -> np.uint64:
    for index in range(len(_SHIFTS)):
        z = (z ^ (z >> _SHIFTS[index])) * _FACTORS[index]
    return z


@inlined
def seed_lane(streams: np.ndarray, lane: int, seed: int, member: int) -> None:
    streams[lane] = mix(mix(np.uint64(seed) + GOLDEN) + GOLDEN * np.uint64(member))


@inlined
def uniform(streams: np.ndarray, lane: int) -> float:
    """Strictly between 0 and 1."""
    streams[lane] += GOLDEN
    return (np.int64(mix(streams[lane]) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def exponential(streams: np.ndarray, lane: int) -> float:
    return -math.log(uniform(streams, lane))


@inner
def poisson(streams: np.ndarray, lane: int, mean: float) -> float:
    """By inversion for small means, and otherwise by Hörmann's (1993) transformed rejection with squeeze."""
    if mean < 10:
        count, chance, left = 0.0, math.exp(-mean), uniform(streams, lane)
        while left > chance > 0:
            left -= chance
            count += 1
            chance *= mean / count
        return count
    if mean > 1e10:  # the test below would be lost in rounding, and the distribution is normal
        normal = math.sqrt(2 * exponential(streams, lane)) * math.cos(2 * math.pi * uniform(streams, lane))
        return np.floor(mean + math.sqrt(mean) * normal + 0.5)
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = uniform(streams, lane) - 0.5, uniform(streams, lane)
        edge = 0.5 - abs(u)
        count = np.floor((2 * a / edge + b) * u + mean + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (edge >= 0.013 or v <= edge):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b)
            if math.log(height) <= count * math.log(mean) - mean - math.lgamma(count + 1):
                return count
