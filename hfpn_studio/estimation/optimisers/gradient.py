"""Multi-start L-BFGS-B from SciPy, with exact derivatives of the simulation. Stiff nets have their own."""

from functools import partial

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.fits.search import Findings
from hfpn_studio.estimation.optimisers import multistart
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.lockstep import Ask, in_lockstep
from hfpn_studio.estimation.optimisers.newton import Newton
from hfpn_studio.estimation.optimisers.optimiser import LEVEL, Optimiser
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.runner import Runner

_WIDTHS = (0.3, 0.1, 0.03, 0.01)  # of the softened switches, leg by leg
_SHARE = 16  # starts on one thread


class Gradient(Optimiser):
    """A hard threshold has no slope, so the legs descend on ever harder switches. The true model judges their ends."""

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations, self.stride = options.iterations or 300 + 10 * self.size, 30 + self.size
        self._widths = _WIDTHS if landscape.free_run.has_switches else (0.0,)
        self._sensitivities: dict[float, Sensitivities] = {}

    def begin(self, count: int, generator: np.random.Generator) -> State:
        return self.starting_points(count, generator)

    def _slopes(self, sensitivities: Sensitivities, z: Floats) -> Floats:
        """The objective and then its gradient, in a row for each member."""
        landscape, pace = self.landscape, self.landscape.pace

        def of_likelihood(own: Floats) -> Floats:
            with np.errstate(all="ignore"):
                found = np.column_stack(sensitivities.gradient(own, pace))
                if landscape.in_the_limit and pace.step:
                    found = 2 * np.column_stack(sensitivities.gradient(own, pace._replace(step=pace.step / 2))) - found
            return found

        brief = landscape.work() * self.size < 1e5
        parts = landscape.runner.spread(
            of_likelihood, np.split(z, range(_SHARE, len(z), _SHARE)) if not brief else [z], brief
        )
        residuals, slopes = self.unknowns.residuals(z)
        return np.column_stack([self.unknowns.penalty(z), 2 * residuals * slopes]) - 2 * np.concatenate(parts)

    def _descend(self, start: Floats, iterations: int, ask: Ask) -> tuple[Floats, float]:
        """Where the descent ends, and what it gains."""
        first = ask(start[None])[0]
        if not np.isfinite(first).all():
            return start, 0.0
        scale, reached = max(1.0, float(np.linalg.norm(first[1:]))), [0.0]  # its first step is as long as the gradient

        def scaled(z: Floats) -> tuple[float, Floats]:
            row = first if (z == start).all() else ask(z[None])[0]
            usable = np.isfinite(row).all() and np.abs(row).max() < 1e100
            return ((row[0] - first[0]) / scale, row[1:] / scale) if usable else (1.0, np.zeros(len(z)))

        def watch(intermediate_result: OptimizeResult) -> None:
            reached.append(intermediate_result.fun * scale)
            if len(reached) > 3 and reached[-4] - reached[-1] < LEVEL / 100:
                raise StopIteration

        bounds, how = (
            Bounds(self.unknowns.lower, self.unknowns.upper),
            {"maxiter": iterations, "ftol": 0, "gtol": 1e-14, "maxls": 10},
        )
        result = minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, callback=watch, options=how)
        return self.unknowns.clip(result.x), -reached[-1]

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        width = self._widths[min(steps.start // self.stride, len(self._widths) - 1)]
        if width not in self._sensitivities:
            self._sensitivities[width] = Sensitivities(self.landscape.free_run, width)
        slopes = partial(self._slopes, self._sensitivities[width])
        ends = in_lockstep(
            lambda index, ask: self._descend(state["z"][index], len(steps), ask), len(state["z"]), slopes
        )
        z, gains = map(np.array, zip(*ends, strict=True))
        return {"z": z, "objective": self.landscape(z), "settled": (gains < 10 * LEVEL) & (width == self._widths[-1])}


def search(problem: Problem, options: FitOptions, runner: Runner) -> Findings:
    if problem.free_run.own:
        return Newton.search(problem, options, runner)
    return (multistart.search if problem.needs_error_control else Gradient.search)(problem, options, runner)
