"""Whether a search from every start would be long, and whether a few starts have already settled the matter.

Costs are counted from the size of the problem and never timed, so that a seed gives one result everywhere.
Their constants make them about seconds of one core.
"""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import ENDED_EARLY, indifference
from hfpn_studio.estimation.options import EveryStart, FitOptions
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.quality.judgement import Judgement

SETTLED = f"The search {ENDED_EARLY}: descents on the free run agreed, and fitted the data."
_LONG = 3.0  # of a whole search
_DEAR = 0.03  # of one iteration of one descent
_ITERATIONS = 400  # of all the descents of a search
_MOST = 0.75  # of the starts


def goes_by_rounds(options: FitOptions) -> bool:
    """Only the default search does, if it is long."""
    usual = FitOptions()
    return (options.method, options.solver, options.starts) == (usual.method, usual.solver, usual.starts)


def may_end_early(options: FitOptions) -> bool:
    """Whoever asked for the usual number of starts gets the same rounds, but all of them.

    So `starts=50` repeats any default search that made them all.
    """
    return not isinstance(options, EveryStart)


def _iteration(free_run: FreeRun, pace: Pace) -> float:
    """The cost of an iteration of one descent: a run for each unknown and trial, and the normal equations."""
    nothing, unknowns = Values([], np.zeros((0, 1))), len(free_run.unknowns)
    batches = (free_run.batch(index, nothing, pace, settle=False) for index in range(len(free_run.experiments)))
    run = 3e-10 * sum(map(free_run.engine.work, batches)) + len(free_run.data.means) * (2e-8 + 5e-11 * unknowns)
    return (unknowns + 9) * run


def is_long(free_run: FreeRun, pace: Pace) -> bool:
    if pace.step is None:
        return _ITERATIONS * _iteration(free_run, pace) > _LONG
    states = len(free_run.equations.state_names)
    columns = 2 * states + len(free_run.sources(0, free_run.unknowns.names))
    smoothing = 4e-6 * len(free_run.experiments) * states * columns**2
    return smoothing + _ITERATIONS * _iteration(free_run, pace) > _LONG


def few_starts(free_run: FreeRun, pace: Pace) -> int:
    """How many to try first."""
    return 4 if _iteration(free_run, pace) > _DEAR else 8


def most_agree(objectives: Floats, unknowns: int) -> bool:
    """Whether most of these starts ended as well as the best of them."""
    close = np.isfinite(objectives) & (objectives <= objectives.min() + indifference(unknowns))
    return bool(close.mean() >= _MOST)


def is_settled(problem: Problem, options: FitOptions, z: Floats, objectives: Floats) -> bool:
    """Whether most agree, and the verdict on the best would find no fault in any series or experiment."""
    if not most_agree(objectives, z.shape[1]):
        return False
    best = problem.free_run.unknowns.named(z[objectives.argmin()])
    try:
        judgement = Judgement(problem, best, problem.assess(best), priors=options.objective == "map")
    except HfpnError:  # its run fails under error control
        return False
    return judgement.finding in ("good", "weak data")
