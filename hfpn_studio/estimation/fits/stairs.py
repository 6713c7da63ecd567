"""Crossing the stairs that hard switches make of an objective on a grid.

Each stair is a small pit, so the weak pull of a prior or of a long valley moves no descent off it. With the switches
softened there are none. The descent goes as far as it can there, while the switches harden, and the caller ends it
on the net as it is.
"""

from collections.abc import Callable, Generator
from copy import copy

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace

_STAGES = ((0.04, 30), (0.015, 12), (0.006, 10))  # the width of the switches, and the iterations at it


def crossing(
    free_run: FreeRun, posed: Callable[[FreeRun], FreeRun], pace: Pace, z: Floats, share: float = 1.0
) -> Generator[float, None, Floats]:
    """Yields its progress up to `share`, and returns where each z (member, unknown) ends.

    `posed` gives a softened net the priors, data and bounds of the descent.
    """
    done, work = 0, sum(iterations for _, iterations in _STAGES)
    for width, iterations in _STAGES:
        soft = copy(Sensitivities(free_run, width).free_run)
        soft.has_switches = False
        polisher = Polisher(posed(soft), pace, z, [[member] for member in range(len(z))])
        yield from (share * (done + part * iterations) / work for part in polisher.steps(iterations))
        z, done = polisher.z, done + iterations
    return z
