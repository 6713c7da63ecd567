"""The procedure of Yoshida et al. (2008), as reconstructed from its prose, to set beside the default fit.

J has stated variances, is minimised one value at a time from simulated paths, and ranks the starts itself.
Nothing is softened, and nothing is polished on the free run.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from threading import Event

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.compiler.native import LANES
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.options import FitOptions, checked_options
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.snapshot import snapshot_of
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.paths import Stage
from hfpn_studio.estimation.smoothness.single_coordinate import SingleCoordinate
from hfpn_studio.estimation.variances import PUBLISHED
from hfpn_studio.jobs import running
from hfpn_studio.records import positive
from hfpn_studio.runner import Client, Errand, Progress, Runner

_MOST_STEPS = 100_000


class StatedGroundwork(Groundwork):
    """σ is the problem's own noise, q is `system_variance` for every state, and the priors are just the net's."""

    def __init__(self, free_run: FreeRun, step: float, pace: Pace, system_variance: float) -> None:
        super().__init__(free_run, free_run.data.cells, step, pace, soft=False)
        self.units = np.ones(len(self.units))
        self.stage = Stage(0.0, system_variance * free_run.data.span, _MOST_STEPS)

    def _certainty(self) -> Floats:
        """A repeated day counts twice, as the paper's two days did."""
        data = self.free_run.data
        return np.sqrt(data.replicates) / self.free_run.likelihood.fixed_noise[data.series_of]

    def prior_terms(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        residuals, slopes = self.free_run.unknowns.residuals(z.T)
        return np.square(residuals).sum(axis=1), (residuals * slopes).T, np.square(slopes).T


class StatedDescent(SingleCoordinate):
    groundwork: StatedGroundwork

    def enter(self, stage: Stage) -> None:
        """All lanes have the same J, or it could not rank them."""
        super().enter(self.groundwork.stage)
        self.w[self.groundwork.kernels.trust_row] = 1.0
        self.objective = self.judge(self.z)


def fit_as_published(
    problem: Problem,
    *,
    system_variance: float = PUBLISHED.system,
    starts: int = 50,
    seed: int = 0,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Fit:
    """The estimate with the lowest J of `starts` draws from the priors. Its free run may well miss the data.

    The problem states the observation noise, and the net its priors. `system_variance` is q, for a unit of time.
    """
    options = checked_options(FitOptions, "fit", {"solver": "single-coordinate", "starts": starts, "seed": seed})
    problem, begin = snapshot_of(problem, "fit"), time.perf_counter()
    variance, step = positive("system_variance", system_variance), _checked_step(problem)
    free_run, controls = problem.free_run, (workers, progress, cancel, time_limit, checkpoint)
    with running(lambda: [in_order(problem), options, variance], *controls, client=client) as runner:
        z, objective = _descend(StatedGroundwork(free_run, step, Pace(step, runner.flag), variance), options, runner)
    order = np.argsort(objective, kind="stable")
    order = order[np.isfinite(objective + posterior(free_run, Pace(step), z)[0])[order]]
    if not order.size:
        raise HfpnError(
            "The fit was stopped before it had an estimate. Give it more time."
            if runner.halted
            else "The run failed from every start. Narrow the priors, or shorten the step."
        )
    z, objective = z[order], objective[order]
    estimates = estimates_at(free_run, step, z[0], z, objective - objective[0])
    note = f"As published: the lowest J ({objective[0]:.4g}) with system variance {variance:g}, and no polish."
    seconds, ends = round(time.perf_counter() - begin, 2), tuple(objective.round(4).tolist())
    return Fit(problem, Search(options, estimates, ends, seconds, runner.halted, (note,)))


def _checked_step(problem: Problem) -> float:
    free_run, step = problem.free_run, problem.model_step
    likelihood = free_run.likelihood
    if step is None or free_run.data.span / step > _MOST_STEPS:
        need = f"difference equations of up to {_MOST_STEPS:,} steps. Give the problem such a step"
    elif free_run.has_jumps or free_run.settles or not free_run.equations.structure.flows:
        need = "continuous processes alone, and no settled start"
    elif free_run.unknowns.signed.any() or any(own.before or own.per_sample for own in free_run.experiments):
        need = "unknowns that cannot be negative, and experiments without before= or per_sample="
    elif likelihood.relative or likelihood.model != "normal" or np.isnan(likelihood.fixed_noise).any():
        need = "normal noise of a stated size, and data in the net's units. Give noise=, and not relative=True"
    else:
        return step
    raise HfpnError(f"The published procedure needs {need}. hs.fit has no such limit.")


def _descend(groundwork: StatedGroundwork, options: FitOptions, runner: Runner) -> tuple[Floats, Floats]:
    """Each start's z and J, as far as it got."""
    blocks = -(-options.starts // LANES)
    z = groundwork.free_run.unknowns.starts(options.seed, range(blocks * LANES)).reshape(blocks, LANES, -1)
    objective = np.full((blocks, LANES), np.inf)

    def task(block: int) -> Iterator[float]:
        descent = StatedDescent(groundwork, z[block].copy(), Pace(groundwork.step, runner.flag))
        for done in descent:
            z[block], objective[block] = descent.estimates, descent.objective
            yield done

    def state(block: int) -> State:
        return {"z": z[block], "objective": objective[block]}

    def restore(block: int, kept: State) -> None:
        z[block], objective[block] = kept["z"], kept["objective"]

    errands = [
        Errand(f"block{at}", partial(task, at), partial(state, at), partial(restore, at)) for at in range(blocks)
    ]
    runner.run_errands(errands, "descending from each start")
    return z.reshape(blocks * LANES, -1)[: options.starts], objective.ravel()[: options.starts]
