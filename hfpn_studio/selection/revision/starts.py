"""The points from which the search's attempts start: first from the screens, and later from the leaders."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from msgspec.structs import replace

from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.runner import Runner
from hfpn_studio.selection.criteria import coordinates_of
from hfpn_studio.selection.revision.beliefs import Beliefs
from hfpn_studio.selection.revision.leads import (
    Lead,
    explained_shares,
    free_sighting,
    leads_from,
    sighting_at,
    smoothed_sightings,
)
from hfpn_studio.selection.revision.race import Race, point_of_run
from hfpn_studio.selection.revision.records import Form, Revision, SuggestOptions
from hfpn_studio.selection.revision.revisions import KINDS, siblings_of
from hfpn_studio.selection.revision.switchboard import Choice, Point, Switchboard

_WANDER = 0.5  # of a fresh start from the priors' medians, as a share of a draw's
_SHAKE = 0.1  # in z


class Starts:
    """Making one screens the unrevised net, and sets up the `race` on a `board` for the processes that this picks.

    `given` is the fit's own point, and `residuals` are the screen's `explained_shares`.
    """

    def __init__(self, fit: Fit, beliefs: Beliefs, options: SuggestOptions, runner: Runner) -> None:
        self._beliefs, self._options, self._runner = beliefs, options, runner
        self._problem = problem = fit.problem.for_smoothing()
        self._courses = {name: np.concatenate([run[name] for run in fit.trajectories]) for name in beliefs.regulators}
        self._z = z = coordinates_of(fit)
        free_run = problem.free_run
        self._pace = pace = Pace(problem.search_step(z, 0.002), runner.flag, TRIAL_STEPS)

        self._plain: Groundwork | None = None  # of the unrevised net, if its paths can be smoothed
        if Groundwork.suits(free_run, pace):
            self._plain = self._groundwork(free_run).knowing_the_noise(z, pace)
            screen = partial(smoothed_sightings, self._plain, beliefs=beliefs, pace=pace, seed=options.seed)
            self._sightings = [own for found in runner.spread(screen, (z, None)) for own in found]
            leads = leads_from(self._sightings, beliefs, 3 * options.shortlist // 2)
            self._set_up(sorted({own.revision.process for own in leads}))
        else:
            self._set_up(beliefs.processes)
            self._sightings = runner.map(
                partial(free_sighting, free_run, self.board, z, beliefs, self._courses), [pace]
            )
        self.residuals = explained_shares(problem.net, self._sightings, beliefs)
        self.given = self.board.started(None, None, point_of_run(self._plain, z, pace))
        self.race.anchor_at(self.given)

    def _groundwork(self, free_run: FreeRun) -> Groundwork:
        return Groundwork(free_run, free_run.data.cells, self._problem.model_step or 0.0, self._pace)

    def _set_up(self, processes: list[str]) -> None:
        beliefs, groundwork, self._processes = self._beliefs, None, processes
        levels = {name: float(np.abs(own).mean()) or 1.0 for name, own in self._courses.items()}
        self.board = Switchboard(self._problem, processes, beliefs.regulators, beliefs.steps, beliefs.removals, levels)
        self._runner.report("screening", 0.08)  # a chance to stop between two compilations
        self.board.settle_no_longer_than(self._problem.free_run, self._z, self._pace)
        if self._plain is not None:
            groundwork = self._groundwork(self.board.free_run)
            groundwork.precision = self._plain.precision
            groundwork.levels[self.board.hidden] = groundwork.units[self.board.hidden] = 1.0
        self.race = Race(self.board, groundwork, self._pace, self._options.seed)

    def take_the_noise_from(self, point: Point) -> None:
        """A noise level that follows from the residuals was overstated by the unrevised net's misfit."""
        if self._plain is not None and self.race.groundwork is not None:
            chosen = self.race.groundwork.by_lane({})
            chosen.free_run = self.board.choosing([point.choice])
            known = chosen.knowing_the_noise(point.z[: len(self.board.names)], self._pace)
            self.race.groundwork.precision = self._plain.precision = known.precision

    def shortlist(self) -> list[Point]:
        """The unrevised net where each smoothing of it ended, every removal, and the screens' leads.

        Removals are few, and cannot be screened: the other values have been fitted around the very arc that is wrong.
        """
        count = self._options.shortlist
        unrevised = [self.board.started(None, None, own.point) for own in self._sightings[2::3]] or [self.given]
        removals = [unrevised[0]._replace(choice=own) for own in self._beliefs.removals]
        form: Form = "gate" if self._problem.free_run.has_switches else "graded"
        leads = leads_from(self._sightings, self._beliefs, count - len(unrevised) - min(len(removals), count // 4))
        return [*unrevised, *removals, *(self._started(lead, form) for lead in leads)]

    def _in_form(self, revision: Revision, form: Form) -> Revision:
        return replace(revision, form=form) if self._beliefs.forms(revision) else revision

    def _started(self, lead: Lead, form: Form) -> Point:
        return self.board.started(self._in_form(lead.revision, form), lead.threshold, lead.point)

    def rivals(self, leaders: Sequence[Point], count: int) -> list[Point]:
        """The regulations that could do what the leaders do, each starting from a leader's point."""
        if not leaders or (first := leaders[0].choice) is None:
            return []
        points, beliefs = list(map(self.board.unrevised, leaders)), self._beliefs
        if self._plain is not None:
            screen = partial(sighting_at, self._plain, beliefs=beliefs, processes=self._processes)
            leads = leads_from(self._runner.spread(screen, points), beliefs, count)
            return [self._started(lead, first.form) for lead in leads]
        others = (replace(first, entity=name, kind=kind) for name, kind in product(self._courses, KINDS))
        return [
            self.board.started(own, float(np.median(self._courses[own.entity])), points[0])
            for own in others
            if own.change != "removal" and beliefs.allows(own)
        ][:count]

    def siblings(self, leaders: Sequence[Point]) -> list[Point]:
        """Each leader's regulator, where it would have a like effect on another process."""
        found: dict[Revision, Point] = {}
        for point in leaders:
            if (own := point.choice) is not None and own.change != "removal":
                for process, opposite in siblings_of(self._problem.net, own.process).items():
                    sibling = Revision("addition", KINDS[KINDS.index(own.kind) ^ opposite], own.entity, process)
                    if process in self._processes and self._beliefs.allows(sibling):
                        sibling = self._in_form(sibling, own.form)
                        found.setdefault(sibling, point._replace(choice=sibling))
        tried = {own.choice for own in leaders}
        return [point for sibling, point in found.items() if sibling not in tried]

    def other_forms(self, leaders: Sequence[Point]) -> list[Point]:
        return [
            point._replace(choice=replace(own, form=form))
            for point in leaders
            if (own := point.choice) is not None
            for form in self._beliefs.forms(own)
            if form != own.form
        ]

    def unrevised(self, point: Point) -> Point:
        """The same values without the revision, which may have led them to a better place."""
        return self.board.started(None, None, self.board.unrevised(point))

    def afresh(self, choices: Sequence[Choice]) -> list[Point]:
        """Near the priors' medians, since the misfit may have drawn the given values far from the truth."""
        unknowns = self.board.free_run.unknowns
        draws = unknowns.starts(self._options.seed, range(len(choices)))
        return list(map(Point, choices, unknowns.middle + _WANDER * (draws - unknowns.middle)))

    def hopped(self, points: Sequence[Point], key: int) -> list[Point]:
        """With a few thresholds moved far."""
        if (groundwork := self.race.groundwork) is None:
            return self.shaken(points, key)
        count, generator = len(self.board.names), np.random.default_rng([self._options.seed, key])
        return [own._replace(z=np.append(groundwork.hopped(own.z[:count], generator), own.z[count:])) for own in points]

    def shaken(self, points: Sequence[Point], key: int) -> list[Point]:
        count, clip = len(self.board.names), self.board.free_run.unknowns.clip
        moves = np.random.default_rng([self._options.seed, key]).normal(0, _SHAKE, (len(points), count))
        return [
            own._replace(z=np.append(clip(own.z[:count] + move), own.z[count:]))
            for own, move in zip(points, moves, strict=True)
        ]
