"""Many bounded trust-region descents at once, each with one evaluation of value and slopes in an iteration.

The model of the curvature is Gauss and Newton's. Where residuals stay large that model is poor, so a symmetric
rank-one secant keeps what it misses, and is used whenever it would have predicted the last step better
(Dennis, Gay and Welsch 1981).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.checkpoints import State

FIRST_RADIUS, LARGEST_RADIUS = 1.0, 4.0
_SMALLEST_RADIUS = 1e-6
_FAR = 20.0  # a gain after which the secant describes a place that has been left
_FADING = 0.6
_PASSES = 3  # in which unknowns that a step would take out of bounds are put on them


class Local(NamedTuple):
    """The objective near each member's point. It is infinite where a run fails."""

    z: Floats  # (member, unknown), which may have been improved in passing
    objective: Floats
    gradient: Floats
    curvature: Floats  # (member, unknown, unknown)


Expand = Callable[[Floats], Local]


def opened(local: Local) -> State:
    """The state of new descents."""
    count = len(local.z)
    return local._asdict() | {
        "secant": np.zeros(local.curvature.shape),
        "corrected": np.zeros(count, bool),
        "radius": np.full(count, FIRST_RADIUS),
        "gaining": np.full(count, 1e3),  # the latest gains, each fading with every iteration since
    }


def has_settled(state: State, level: Floats) -> Mask:
    return (state["gaining"] < level) | (state["radius"] < _SMALLEST_RADIUS) | ~np.isfinite(state["objective"])


def _along(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[:, :, None])[:, :, 0]


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=1)


def within_radius(gradient: Floats, hessian: Floats, radius: Floats) -> Floats:
    """The lowest point of each quadratic in a ball, by Newton's method on the secular equation."""
    strengths, axes = np.linalg.eigh(hessian)
    pulls = (gradient[:, None] @ axes)[:, 0]
    floor = 1e-14 * np.abs(strengths).max(axis=1, keepdims=True) + 1e-12
    strengths = strengths + np.maximum(floor - strengths[:, :1], 0)
    radius = radius[:, None]
    damping = np.maximum(np.abs(pulls) / radius - strengths, 0).max(axis=1, keepdims=True)  # a lower bound
    for _ in range(5):
        squares = np.square(pulls / (shifted := strengths + damping))
        length = squares.sum(axis=1, keepdims=True)
        slope = (squares / shifted).sum(axis=1, keepdims=True) + 1e-300
        damping = damping + np.maximum(np.sqrt(length) / radius - 1, 0) * length / slope
    return _along(axes, -pulls / (strengths + damping))


def within_box(gradient: Floats, hessian: Floats, radius: Floats, low: Floats, high: Floats) -> Floats:
    """A step from `low` to `high`, and in the ball but for the unknowns that it puts on a bound."""
    held = np.where(gradient > 0, low, -high) > -1e-9
    best, lowest, fixed = np.zeros(low.shape), np.zeros(len(low)), np.zeros(low.shape)
    going = np.arange(len(low))
    for _ in range(_PASSES):
        g, h, free = gradient[going], hessian[going], ~held[going]
        pull = (g + _along(h, fixed[going])) * free
        step = within_radius(pull, h * (free[:, None] & free[:, :, None]), radius[going]) * free + fixed[going]
        inside = np.clip(step, low[going], high[going])
        value = _dot(inside, g + _along(h, inside) / 2)
        better = value < lowest[going]
        best[going[better]], lowest[going[better]] = inside[better], value[better]
        held[going] |= (crossed := inside != step)
        fixed[going] = np.where(crossed, inside, fixed[going])
        if not (going := going[crossed.any(axis=1)]).size:
            break
    return best


def stepped(state: State, expand: Expand, lower: Floats, upper: Floats) -> State:
    """After one more iteration."""
    z, objective, gradient, curvature = (state[name] for name in Local._fields)
    secant, radius = state["secant"], state["radius"]
    hessian = curvature + secant * state["corrected"][:, None, None]
    step = within_box(gradient, hessian, radius, lower - z, upper - z)
    trial = expand(np.clip(z + step, lower, upper))
    with np.errstate(all="ignore"):
        gain, length = objective - trial.objective, np.sqrt(_dot(step, step))
        plain = -_dot(step, gradient + _along(curvature, step) / 2)
        corrected = plain - _dot(step, _along(secant, step)) / 2
        expected = np.where(state["corrected"], corrected, plain)
        ratio, taken = np.where(expected > 0, gain / expected, -1.0), gain > 0
        shrunk = np.where(length > 0, np.minimum(length, radius), radius) * np.where(taken, 0.5, 0.25)
        grown = np.clip(2 * length, radius, LARGEST_RADIUS)
        radius = np.where(ratio > 0.75, grown, np.where(ratio > 0.25, radius, shrunk))

        moved = trial.z - z
        missed = trial.gradient - gradient - _along((curvature + trial.curvature) / 2 + secant, moved)
        overlap = _dot(missed, moved)
        usable = taken & (np.abs(overlap) > 1e-4 * np.sqrt(_dot(missed, missed) * _dot(moved, moved)))
        change = missed[:, :, None] * (missed / overlap[:, None])[:, None]
        secant = np.where(usable[:, None, None], secant + change, secant)
        secant[(gain > _FAR) | ~np.isfinite(secant.sum(axis=(1, 2)))] = 0
        promise = np.where(taken, gain, np.minimum(np.nan_to_num(expected), state["gaining"] * (1 - _FADING) * 0.8))
        closer = np.abs(corrected - gain) < np.abs(plain - gain)
    kept = {
        name: np.where(taken.reshape(-1, *[1] * (new.ndim - 1)), new, state[name])
        for name, new in trial._asdict().items()
    }
    return kept | {
        "secant": secant,
        "corrected": closer,
        "radius": radius,
        "gaining": np.minimum(state["gaining"] * _FADING, 100 * promise) + promise,
    }
