"""The whole smoothness-prior search, from the draws to the estimate.

1. Each start minimises J through the stages, and then descends on the free run.
2. The best few descend further.
3. If the data have a rhythm that the best fit loses after they end, one that keeps it is sought.
4. Otherwise, with no step in the model, the estimate descends once more under error control.
"""

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.measurements import Cells
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.polish import posterior
from hfpn_studio.estimation.problem import Problem, accurate_step
from hfpn_studio.estimation.search import Findings
from hfpn_studio.estimation.smoothness.continuation import BOLD, CAUTIOUS
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.rhythm_search import RhythmSearch
from hfpn_studio.estimation.smoothness.starts import FINALISTS, Starts
from hfpn_studio.estimation.standard_errors import FINE_GRID, estimates_at
from hfpn_studio.runner import Runner

_ROOM_FOR_DRIFT = 12  # fewer unknowns than this cannot hide a drift behind a good fit


def search(problem: Problem, options: FitOptions, runner: Runner) -> Findings:
    return _Method(problem, options, runner).run()


class _Method:
    def __init__(self, problem: Problem, options: FitOptions, runner: Runner) -> None:
        self.problem, self.options, self.runner = problem, options, runner
        self.free_run = problem.free_run
        self.literal = options.solver == "single-coordinate"
        self.notes: list[str] = []
        self.pace = self._pace(self.free_run.unknowns.middle, tolerance=0.02)

    def _pace(self, z: Floats, tolerance: float) -> Pace:
        return Pace(self.problem.model_step or accurate_step(self.free_run, z, tolerance, FINE_GRID), self.runner.flag)

    def _groundwork(self, cells: Cells) -> Groundwork | None:
        if self.free_run.has_jumps or not self.free_run.equations.structure.flows:
            return None
        return Groundwork(self.free_run, cells, self.problem.model_step or 0.0, self.pace, soft=not self.literal)

    def run(self) -> Findings:
        runner, unknowns, groundwork = self.runner, self.free_run.unknowns, self._groundwork(self.free_run.data.cells)
        if groundwork is None:
            self.notes.append("The net's paths are not smooth, so the search used the free run alone.")
        starts = Starts(
            self.free_run, self.options, self.pace, unknowns.tether if unknowns.tether_slopes.any() else None
        )
        runner.run(starts.from_priors(groundwork, (BOLD, CAUTIOUS)), "searching from each start", (0.0, 0.5))
        if not starts.ranked().size:
            self._give_up()
        tethered, on_grid = starts.z[starts.ranked()[:FINALISTS]], self.problem.model_step is not None
        if (starts.extra or not on_grid) and not runner.stopped:
            self.pace = self._pace(tethered[0], tolerance=0.002)
            starts.pace, starts.extra = self.pace, None
            iterations = 2 if self.free_run.has_switches else 12
            runner.run(starts.further(starts.ranked(), iterations), "refining each start", (0.5, 0.53))
        runner.run(starts.further(starts.ranked()[:FINALISTS], 40), "refining the best", (0.53, 0.6))
        rivals, objectives = starts.z[starts.ranked()], starts.objective[starts.ranked()]

        z = None if runner.stopped or self.literal else self._lasting_instead(starts)
        if z is None:
            z = (
                rivals[0]
                if on_grid or runner.stopped
                else self._in_the_limit(np.vstack([rivals[:FINALISTS], tethered]))
            )
        estimates = estimates_at(self.free_run, self.pace.step, z, rivals, objectives - objectives[0])
        return Findings(estimates, tuple(objectives.round(4).tolist()), tuple(self.notes))

    def _in_the_limit(self, candidates: Floats) -> Floats:
        """Descend under error control from the best candidate. On the grid one may hide that it is too stiff."""
        final = Starts(
            self.free_run, replace(self.options, starts=1), Pace(None, self.runner.flag, most_steps=TRIAL_STEPS)
        )
        objectives = posterior(self.free_run, final.pace, candidates)[0]
        final.z[0] = candidates[0 if self.runner.stopped else np.argmin(objectives)]
        self.runner.run(final.further(np.arange(1), 10), "refining under error control", (0.95, 1.0))
        return final.z[0]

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
            f"The closest fit (R² = {seeker.closest_r_squared:.3f}) had extra peaks, or lost the data's rhythm after "
            f"they end. This one keeps the rhythm, at a cost of {found.cost:+.1f} in −2 log posterior."
        )
        return found.z

    def _give_up(self) -> None:
        if self.runner.stopped:
            raise HfpnError("The fit was stopped before it had an estimate. Give it more time.")
        names, middle = self.free_run.unknowns.names, self.free_run.unknowns.middle
        try:
            self.problem.assess(dict(zip(names, np.exp(middle).tolist(), strict=True)))
        except HfpnError as error:
            raise HfpnError(f"The run failed from every start. At the priors' medians: {error}") from None
        data, prediction = self.free_run.data, self.free_run.predict(self.free_run.values_at(middle[None]), self.pace)
        impossible = (prediction.values[0] <= 0) & (self.free_run.likelihood.model == "lognormal")
        if prediction.noise is not None:
            impossible |= ~(prediction.noise[0] > 0)
        cell = int(impossible.argmax())
        raise HfpnError(
            f"Series {data.series[data.series_of[cell]]!r} has zero likelihood at time "
            f"{data.time[cell] + self.problem.settings.origin:g} from every start. Log-normal noise needs a prediction "
            "above 0, and a noise formula must be above 0. Change the noise, or the initial values."
        )
