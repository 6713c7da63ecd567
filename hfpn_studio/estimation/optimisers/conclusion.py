"""How every search ends: the last descent, the test of convergence, and the reason if nothing was found."""

from typing import NoReturn

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.polish import Polisher, posterior
from hfpn_studio.estimation.fits.search import indifference
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.smoothness.starts import Starts
from hfpn_studio.runner import Runner

_NEAR_ENOUGH = 0.25  # in the objective, which is half a standard error from the optimum
_TRIAL_ITERATIONS = 6


def true_pace(problem: Problem, runner: Runner) -> Pace:
    return Pace(problem.model_step, runner.flag, TRIAL_STEPS)


def in_the_limit(problem: Problem, options: FitOptions, runner: Runner, candidates: Floats) -> Floats:
    """Descend under error control from the best candidate. On the grid one may hide that it is too stiff."""
    free_run, pace = problem.free_run, true_pace(problem, runner)
    final = Starts(free_run, replace(options, starts=1), pace, None, "limit")
    objectives = posterior(free_run, pace, candidates)[0]
    final.z[0] = candidates[0 if runner.stopped else np.argmin(objectives)]
    runner.run_errands(final.further(np.arange(1), 10), "refining under error control", (0.95, 0.99))
    return final.z[0]


def has_converged(problem: Problem, z: Floats, runner: Runner) -> bool:
    """Whether a brief descent from z gains too little to matter. It trusts no method's own rule for stopping."""
    if runner.stopped:
        return False
    free_run, pace = problem.free_run, true_pace(problem, runner)
    polisher = Polisher(free_run, pace, z[None], [[0]])
    before = float(polisher.objective[0])
    runner.run([polisher.steps(_TRIAL_ITERATIONS)], "checking convergence", (0.99, 1.0))
    rough = free_run.has_jumps or free_run.has_switches  # where a luckier stair is always to be found
    return before - float(polisher.objective[0]) < (indifference(len(z)) if rough else _NEAR_ENOUGH)


def notes_on(problem: Problem, options: FitOptions, z: Floats) -> list[str]:
    """Where the priors are not in the objective, it is news that one has decided an estimate."""
    unknowns = problem.free_run.unknowns
    gaps = np.minimum(z - unknowns.lower, unknowns.upper - z)
    held = [name for name, gap in zip(unknowns.names, gaps, strict=True) if gap < 1e-6]
    if options.objective == "map" or not held:
        return []
    return [f"At the edge of what the priors allow, so the optimum may lie beyond: {', '.join(held)}."]


def give_up(problem: Problem, pace: Pace, runner: Runner) -> NoReturn:
    """Say why no start has a finite objective."""
    if runner.stopped:
        raise HfpnError("The fit was stopped before it had an estimate. Give it more time.")
    middle = problem.free_run.unknowns.middle
    try:
        problem.assess(problem.free_run.unknowns.named(middle))
    except HfpnError as error:
        raise HfpnError(f"The run failed from every start. At the priors' medians: {error}") from None
    if own := problem.free_run.own:
        raise HfpnError(f"The likelihood {own.name} was zero from every start. Check it, and widen the priors.")
    data, prediction = problem.free_run.data, problem.free_run.predict(problem.free_run.values_at(middle[None]), pace)
    impossible = (prediction.values[0] <= 0) & problem.free_run.likelihood.logged[data.series_of]
    if prediction.noise is not None:
        impossible |= ~(prediction.noise[0] > 0)
    cell = int(impossible.argmax())
    raise HfpnError(
        f"Series {data.series[data.series_of[cell]]!r} has zero likelihood at time "
        f"{data.time[cell] + problem.settings.origin:g} from every start. Log-normal noise needs a prediction "
        "above 0, and a noise formula must be above 0. Change the noise, or the initial values."
    )
