"""The whole smoothness-prior search, from the draws to the estimate.

1. Each start minimises J through the stages, and then descends on the free run. On a large problem a few go
   first, and may spare the rest.
2. The best few descend further. If they fit badly and disagree, they search again from points nearby.
   If so, or with precise data, a net with switches is smoothed again with the data's noise, and its thresholds hop.
3. If the data have a rhythm that the best fit loses after they end, one that keeps it is sought.
4. Otherwise, with no step in the model, the estimate descends once more under error control.
"""

from itertools import product

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.economy import (
    SETTLED,
    few_starts,
    goes_by_rounds,
    is_long,
    is_settled,
    may_end_early,
    most_agree,
)
from hfpn_studio.estimation.fits.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.fits.search import ENDED_EARLY, KEEPS_THE_RHYTHM, Findings, indifference
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.optimisers import multistart
from hfpn_studio.estimation.optimisers.conclusion import give_up, has_converged, in_the_limit, notes_on
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.problems.measurements import Cells
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.quality.judgement import GOOD
from hfpn_studio.estimation.smoothness.continuation import BOLD, CAUTIOUS
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.rhythm_search import RhythmSearch
from hfpn_studio.estimation.smoothness.starts import BLOCK, FINALISTS, Starts
from hfpn_studio.runner import Runner

_ROOM_FOR_DRIFT = 12  # fewer unknowns than this cannot hide a drift behind a good fit
_PRECISE = 4.0  # the precision of data, as a multiple of that which steers the search, that calls for sharp stages
_HOPS = 3
_ENCORES = 3  # further descents of a best fit that is still gaining


def search(problem: Problem, options: FitOptions, runner: Runner) -> Findings:
    if not (smoothed := problem.for_smoothing()).needs_error_control:
        return _Method(smoothed, options, runner).run()
    found = multistart.search(problem, options, runner)
    note = "The net is stiff, so the search made trust-region descents on the free run alone."
    return found._replace(notes=(note, *found.notes))


class _Method:
    def __init__(self, problem: Problem, options: FitOptions, runner: Runner) -> None:
        self.problem, self.options, self.runner = problem, options, runner
        self.free_run = problem.free_run
        self.literal = options.solver == "single-coordinate"
        self.notes: list[str] = []
        self.pace = self._pace(self.free_run.unknowns.middle, tolerance=0.02)

    def _pace(self, z: Floats, tolerance: float) -> Pace:
        return Pace(self.problem.search_step(z, tolerance), self.runner.flag, TRIAL_STEPS)

    def _groundwork(self, cells: Cells) -> Groundwork | None:
        if not Groundwork.suits(self.free_run, self.pace):
            return None
        return Groundwork(self.free_run, cells, self.problem.model_step or 0.0, self.pace, soft=not self.literal)

    def _starts(self, count: int, name: str) -> Starts:
        unknowns = self.free_run.unknowns
        tether = unknowns.tether if unknowns.tether_slopes.any() else None
        return Starts(self.free_run, replace(self.options, starts=count), self.pace, tether, name)

    def _from_priors(self) -> tuple[Starts, Groundwork | None]:
        """A search that would be long goes by rounds: a few starts unsmoothed, a few smoothed, and then the rest."""
        runner, stage, count, few = self.runner, "searching from each start", len(self.free_run.unknowns), None
        if goes_by_rounds(self.options) and is_long(self.free_run, self.pace):
            few = self._starts(few_starts(self.free_run, self.pace), "few")
            runner.leader, few.options = few.leader, self.options  # a search for a lasting rhythm has all its starts
            runner.run_errands(few.from_priors(None, (BOLD,), size=2), stage, (0.0, 0.1))
            if runner.stopped:
                return few, None
            if may_end_early(self.options) and is_settled(self.problem, self.options, few.z, few.objective):
                self.notes.append(SETTLED)
                return few, None
        groundwork = self._groundwork(self.free_run.data.cells)
        if groundwork is None:
            self.notes.append("The net's paths are not smooth, so the search used the free run alone.")
        starts = self._starts(self.options.starts, "starts")
        runner.leader = lambda: (few if few is not None and starts.lead_over(few) < 0 else starts).leader()
        errands, done = starts.from_priors(groundwork, (BOLD, CAUTIOUS)), 0.1 * (few is not None)
        if few is not None and groundwork is not None and may_end_early(self.options):
            runner.run_errands(errands[:2], stage, (done, 0.2))
            errands, done = errands[2:], 0.2
            alike = abs(starts.lead_over(few)) <= indifference(count)
            if alike and most_agree(starts.objective[: 2 * BLOCK], count) and not runner.stopped:
                self.notes.append(f"The search {ENDED_EARLY}: its starts agreed, with smoothing and without.")
                errands = []
        runner.run_errands(errands, stage, (done, 0.5))
        if few is not None:
            starts.adopt_if_better(few)
        runner.leader = starts.leader
        return starts, groundwork

    def run(self) -> Findings:
        runner, (starts, groundwork) = self.runner, self._from_priors()
        if not starts.ranked().size:
            give_up(self.problem, self.pace, runner)
        tethered, on_grid = starts.z[starts.ranked()[:FINALISTS]], self.problem.model_step is not None
        if (starts.extra or not on_grid) and not runner.stopped:
            self.pace = self._pace(tethered[0], tolerance=0.002)
            starts.pace, starts.extra = self.pace, None
            iterations = 2 if self.free_run.has_switches else 12
            runner.run_errands(starts.further(starts.ranked(), iterations), "refining each start", (0.5, 0.53))
        iterations = 40 if self.options.objective == "map" else 200  # with no priors, valleys are long
        runner.run_errands(starts.further(starts.ranked()[:FINALISTS], iterations), "refining the best", (0.53, 0.56))
        if lost := self._is_lost(starts):
            for number, (smoothing, schedule) in enumerate(product((groundwork, None), (BOLD, CAUTIOUS))):
                share = 0.56 + number / 100, 0.57 + number / 100
                runner.run_errands(starts.shaken(smoothing, schedule), "searching around the best", share)
        if groundwork is not None and self.free_run.has_switches and not (runner.stopped or self.literal):
            groundwork = groundwork.knowing_the_noise(starts.z[starts.ranked()[0]], self.pace)
            if lost or np.median(groundwork.precision) > _PRECISE:
                runner.run_errands(starts.sharpened(groundwork), "refining the best", (0.6, 0.6))
                if groundwork.thresholds.any() and not runner.stopped:
                    runner.run_errands(starts.sharpened(groundwork, _HOPS), "moving the thresholds", (0.6, 0.6))
        rivals, objectives = starts.z[starts.ranked()], starts.objective[starts.ranked()]

        # Only the posterior says how much worse a fit the data allow. The other objectives want their optimum.
        plain = runner.stopped or self.literal or self.options.objective != "map"
        z, converged = None if plain else self._lasting_instead(starts), True
        if z is None:
            z = rivals[0]
            if not (on_grid or runner.stopped):
                z = in_the_limit(self.problem, self.options, runner, np.vstack([rivals[:FINALISTS], tethered]))
            converged = has_converged(self.problem, z, runner)
            for _ in range(_ENCORES if on_grid else 0):
                if converged or runner.stopped:
                    break
                runner.run_errands(starts.further(starts.ranked()[:1], iterations), "refining the best", (0.99, 1.0))
                rivals, objectives = starts.z[starts.ranked()], starts.objective[starts.ranked()]
                z, converged = rivals[0], has_converged(self.problem, rivals[0], runner)
        estimates = estimates_at(self.free_run, self.pace.step, z, rivals, objectives - objectives[0])
        notes = (*self.notes, *notes_on(self.problem, self.options, z))
        return Findings(estimates, tuple(objectives.round(4).tolist()), notes, converged)

    def _is_lost(self, starts: Starts) -> bool:
        """Whether even the best starts fit badly and disagree, so that a better fit is likely to exist."""
        ranked = starts.ranked()
        if self.runner.stopped or self.literal or len(ranked) < FINALISTS:
            return False
        first, last = starts.objective[ranked[[0, FINALISTS - 1]]]
        score = posterior(self.free_run, self.pace, starts.z[ranked[:1]])[1]
        scattered = last - first > indifference(len(self.free_run.unknowns))
        return bool(scattered and self.free_run.likelihood.r_squared(score, 0)[0] < GOOD)

    def _lasting_instead(self, starts: Starts) -> Floats | None:
        count = len(self.free_run.unknowns)
        rhythms = rhythms_in_data(self.free_run, self.problem.settings.period) if count >= _ROOM_FOR_DRIFT else {}
        if not rhythms:
            return None
        seeker = RhythmSearch(starts, rhythms, self.runner)
        found = seeker.run(self._groundwork)
        if found is None:
            return None
        self.notes.append(
            f"The closest fit (R² = {seeker.closest_r_squared:z.3f}) had extra peaks, or lost the data's rhythm after "
            f"they end. This one {KEEPS_THE_RHYTHM}, at a cost of {found.cost:+.1f} in −2 log posterior."
        )
        return found.z
