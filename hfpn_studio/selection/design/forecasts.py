"""What a net predicts of experiments that have not been made, over all the values that the data allow it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Conditions, changes_the_net
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.bands import tree_of
from hfpn_studio.expressions import names_in
from hfpn_studio.model.knockouts import switch_of, with_switches
from hfpn_studio.runner import Runner
from hfpn_studio.selection.design.candidates import Candidates, stopped_by

ALL = slice(None)
_RTOL = 1e-6


def control_of(problem: Problem) -> int:
    """The experiment that is nearest to the net as drawn."""

    def departure(own: Conditions) -> tuple[bool, ...]:
        return bool(own.stop), changes_the_net(problem.net, own), bool(own.values)

    experiments = problem.free_run.experiments
    return min(range(len(experiments)), key=lambda index: departure(experiments[index]))


class Forecaster:
    """For each entity, `series` has the position of the one that measures it, if any. `score` is of the draws.

    Safe to share among threads.
    """

    def __init__(self, problem: Problem, theta: Floats, candidates: Candidates, runner: Runner) -> None:
        self.problem, control, own = problem, control_of(problem), problem.free_run
        self._pace = Pace(problem.model_step, runner.flag, TRIAL_STEPS, None if problem.model_step else _RTOL)
        score = own.likelihood.score(own.predict(Values(problem.unknowns, np.ascontiguousarray(theta.T)), self._pace))
        runner.report("predicting", 0.0)
        if not (usable := np.isfinite(score.log_likelihood)).any():
            raise HfpnError(f"Net {problem.net.name!r} fails to run at the values that its data allow. Fit it again.")
        self.score = type(score)(*(field[usable] for field in score))
        self._stops = {name: stopped_by(problem.net, name) for name in candidates.knockouts if name is not None}
        net = with_switches(problem.net, [process for stops in self._stops.values() for process in stops])
        unstopped = [replace(conditions, stop=()) for conditions in own.experiments]
        self._free_run = free_run = FreeRun(net, own.data, unstopped, problem.settings)
        values = Values(problem.unknowns, np.ascontiguousarray(theta[usable].T))
        self._batch = free_run.batch(control, values, self._pace)

        names, observed = own.data.series, free_run.observed
        self._trees = [
            tree_of(free_run, name) if name in net.entities else observed[names.index(name)]
            for name in candidates.entities
        ]
        self.series = [observed.index(tree) if tree in observed else None for tree in self._trees]
        ones = np.ones(usable.sum())
        self._scales = np.stack([ones if at is None else self.score.scales[:, at] for at in self.series], axis=1)

    def courses(self, knockout: str | None, times: Floats, scaled: Sequence[bool], entities: slice = ALL) -> Floats:
        """(draw, entity, time), in the table's units for the entities that are `scaled`. NaN where a run fails."""
        free_run, batch, trees = self._free_run, self._batch, self._trees[entities]
        stops = [] if knockout is None else self._stops[knockout]
        rows = np.array([free_run.equations.input_index[switch_of(name)] for name in stops], np.int64)
        batch = batch._replace(
            times=times - self.problem.settings.origin,
            recorded=np.array([int(name[1:]) for name in names_in(*trees) if name[0] == "x"], np.int64),
            rows=np.append(rows, batch.rows),
            columns=np.vstack([np.zeros((len(rows), batch.columns.shape[1])), batch.columns]),
        )
        found = free_run.read(trees, batch, free_run.run(batch, self._pace))
        found *= np.where(scaled, self._scales, 1.0)[:, entities, None]
        return found
