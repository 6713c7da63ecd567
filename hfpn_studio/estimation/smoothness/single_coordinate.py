"""The solver of Yoshida et al. (2008): J is minimised in one value at a time, on the hard switches.

It is here for comparison. A switching time can move only one grid step a sweep, so it stalls on nets
such as the clock, where the block solvers do not.
"""

from collections.abc import Iterator

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import Vector, if_less, load, maximum, minimum, store
from hfpn_studio.compiler.native import LANES, inner, native
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.objective import Chain, enter, run_link
from hfpn_studio.estimation.smoothness.paths import Paths, Stage

_STAGE = Stage(width=0.0, noise=0.1, intervals=1024)
_SWEEPS = 1000
_SETTLED = 1e-3  # the share of J that a sweep must gain
_SCAN = 0.5 ** np.arange(7)  # distances in z, one for each sweep in turn: J is level between a threshold's stairs


class SingleCoordinate(Paths):
    """Each path starts as a simulation. J never rises."""

    def __init__(self, groundwork: Groundwork, starts: Floats, pace: Pace) -> None:
        super().__init__(groundwork, starts, _STAGE, hidden=1.0)
        simulated = groundwork.simulated(self.grids, starts, pace)
        np.copyto(self.path, simulated, where=np.isfinite(simulated).all(axis=(0, 1)))
        self.objective = self.judge(self.z)

    def __iter__(self) -> Iterator[float]:
        groundwork = self.groundwork
        for sweep in range(_SWEEPS):
            before = self.objective
            _sweep_states(
                self.chain,
                self.w,
                self.path,
                np.exp(self.z, order="C"),
                groundwork.kernels.thresholds,
                groundwork.levels,
            )
            self.objective = self.judge(self.z)
            for unknown in range(len(self.z)):
                with np.errstate(all="ignore"):
                    self._move_unknown(unknown, _SCAN[sweep % len(_SCAN)])
                yield (sweep + unknown / len(self.z)) / _SWEEPS
            if sweep >= len(_SCAN) and not (before - self.objective > _SETTLED * before).any():
                return

    def _move_unknown(self, unknown: int, distance: float) -> None:
        """Try both neighbours, and the lowest point of the parabola in θ, which is exact for bilinear rates."""
        z, theta, values = self.z, [np.ones(LANES)], [self.objective]
        own = np.arange(len(z))[:, None] == unknown
        for shift in (-distance, distance):
            trial = self.groundwork.clip(z + own * shift)
            theta.append(np.exp(trial - z)[unknown])
            values.append(self.move(trial))
        slopes = [(values[side] - values[0]) / (theta[side] - 1) for side in (1, 2)]
        bend = (slopes[1] - slopes[0]) / (theta[2] - theta[1])
        lowest = np.where(bend > 0, (1 + theta[1] - slopes[0] / bend) / 2, 1.0)
        self.move(self.groundwork.clip(z + own * np.log(np.clip(lowest, 0.1, 10))))


@native
def _sweep_states(chain: Chain, w: Floats, path: Floats, theta: Floats, thresholds: Ints, levels: Floats) -> None:
    """J is piecewise quadratic in a state, so compare its own piece with the far side of each threshold."""
    for experiment in range(len(chain.inputs)):
        enter(chain, w, theta, experiment)
        ends = chain.first_node[experiment], chain.first_node[experiment + 1]
        for node in range(*ends):
            for state in range(path.shape[1]):
                here, gap = load(path, node, state), 1e-5 * levels[state]
                best, lowest = _best_from(chain, w, path, node, state, ends, here, here * 0.0 + gap)
                for index in range(len(thresholds)):
                    if thresholds[index, 0] == state:
                        threshold = load(w, thresholds[index, 1])
                        beyond = if_less(here, threshold, gap, -gap)
                        point, value = _best_from(chain, w, path, node, state, ends, threshold + beyond, beyond)
                        best, lowest = if_less(value, lowest, point, best), minimum(value, lowest)
                store(best, path, node, state)


@inner
def _best_from(
    chain: Chain, w: Floats, path: Floats, node: int, state: int, ends: tuple[int, int], start: Vector, gap: Vector
) -> tuple[Vector, Vector]:
    """The better of `start` and the lowest point of the parabola there, with its part of J."""
    start, at_start = _local(chain, w, path, node, state, ends, start)
    near = _local(chain, w, path, node, state, ends, start + gap)[1]
    far = _local(chain, w, path, node, state, ends, start + 2.0 * gap)[1]
    lowest = start + gap * (0.5 - (near - at_start) / (far - 2.0 * near + at_start))
    lowest, at_lowest = _local(chain, w, path, node, state, ends, lowest)
    return if_less(at_lowest, at_start, lowest, start), minimum(at_lowest, at_start)


@inner
def _local(
    chain: Chain, w: Floats, path: Floats, node: int, state: int, ends: tuple[int, int], value: Vector
) -> tuple[Vector, Vector]:
    """Put `value`, clipped to its bounds, in the path. Returns it, and the part of J that it affects."""
    value = minimum(chain.bounds[state, 1], maximum(chain.bounds[state, 0], value))
    store(value, path, node, state)
    squares = run_link(chain, w, path, node, ends[0], chain.plans[0].values)
    if node + 1 < ends[1]:
        squares += run_link(chain, w, path, node + 1, ends[0], chain.plans[0].values)
    return value, squares
