"""`method="ekf"` and `method="ukf"`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.kalman import checks
from hfpn_studio.estimation.kalman.course import Course
from hfpn_studio.estimation.kalman.iteration import MOST_SWEEPS, Estimate, Iteration, first_iteration, iterate
from hfpn_studio.estimation.kalman.linearising import Extended, Unscented
from hfpn_studio.estimation.kalman.normal import Normal, innovations, root_of, standard_draws, update
from hfpn_studio.estimation.kalman.sweeps import Smoother
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.particles.dynamics import Move
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.bands import Band, band_of, read, tree_of
from hfpn_studio.estimation.sampling.diagnostics import rounded, thinned
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.estimation.sampling.preparation import pilot, spread_over
from hfpn_studio.estimation.sampling.records import Draws, Innovations, Request
from hfpn_studio.runner import Runner, Stopped

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior

DRAWS = 4_000
_UNSETTLED = 5.0  # what an estimate that has not settled forfeits in log-evidence, against one from another start


def sample(request: Request) -> Draws:
    problem, options, runner = request.problem, request.options, request.runner
    smoother, target = _smoother(problem, options, runner), Target(problem, runner)
    estimates: dict[int, Estimate] = {}
    troubles: tuple[str, ...] = ("Its checks were not finished.",)
    with suppress(Stopped):
        explored = np.zeros((0, len(target)))
        for number, (u, seen) in enumerate(_starts(request, target, estimates)):
            explored = explored if seen is None else seen
            for estimate in _estimates(smoother, runner, u, number):
                estimates[number] = estimate
        if not estimates:
            raise _cannot_start(problem)
        troubles = _troubles(smoother, _best(estimates), target, explored, options.seed)
    if not estimates:
        raise Stopped
    estimate = _best(estimates)
    mean, root = _of_unknowns(smoother, estimate)
    u = mean + standard_draws(DRAWS, len(mean), options.seed) @ root.T
    notes = ("Stochastic processes were taken in the linear-noise approximation.",) * problem.free_run.averaged
    draws = Draws(u, None, None, log_evidence=estimate.log_evidence, troubles=troubles, notes=notes, memory=estimate)
    return draws._replace(innovations=tuple(_innovations(smoother, estimate)))


def _innovations(smoother: Smoother, estimate: Estimate) -> Iterator[Innovations]:
    """In order of time, and at one time in order of the series."""
    data = smoother.course.free_run.data
    values = np.zeros(len(data.time))
    for _, rows, predicted, _ in estimate.sweep.visits:
        order = np.argsort(data.time[rows.cells[rows.real]], kind="stable")
        values[rows.cells[order]] = innovations(predicted, rows.slopes[order], rows.targets[order])
    for experiment, series in np.unique([data.experiment, data.series_of], axis=1).T.tolist():
        cells = np.flatnonzero((data.experiment == experiment) & (data.series_of == series))
        cells = cells[thinned(len(cells))]
        yield Innovations(data.series[series], experiment, tuple(data.time[cells].tolist()), rounded(values[cells]))


def _smoother(problem: Problem, options: SampleOptions, runner: Runner) -> Smoother:
    course = Course(problem, options, runner.flag)
    return Smoother(course, Extended(course) if options.method == "ekf" else Unscented(course))


def _starts(request: Request, target: Target, found: dict[int, Estimate]) -> Iterator[tuple[Floats, Floats | None]]:
    """Each u to linearise about at first, with any draws that it was picked from.

    A sweep finds only the nearest mode, so a rough run of SMC on the free-running net looks for the best.
    """
    runner, names = request.runner, target.coordinates.names
    if isinstance(request.start, Fit):
        if missing := [name for name in names if name not in request.start.values]:
            raise HfpnError(f"start= is a fit with no value for {missing[0]!r}. Give a fit of this problem.")
        yield target.coordinates.of(np.array([[request.start.values[name] for name in names]]))[0], None
    if names:
        # A posterior that is far from normal fails the checks, however well it is explored.
        saved = runner.checkpoint.get("explored") or {"u": pilot(target, request.options.seed, least_worth=0.0)}
        runner.checkpoint.put("explored", saved)
        yield saved["u"][np.argmax(target.log_density(saved["u"]))], saved["u"]
    if not any(estimate.settled for estimate in found.values()):
        yield np.zeros(len(names)), None


def _estimates(smoother: Smoother, runner: Runner, u: Floats, number: int) -> Iterator[Estimate]:
    """From one start. Sweeps run on a worker, so that the caller's thread can stop one that is under way."""
    saved = runner.checkpoint.get(key := f"start {number}")
    first = Iteration.restored(saved) if saved else runner.map(lambda own: first_iteration(smoother, own), [u])[0]
    sweeps = iter(()) if first is None else iterate(smoother, first)
    while found := runner.map(lambda own: next(own, None), [sweeps])[0]:
        state, estimate = found
        runner.checkpoint.put(key, state.saved())
        yield estimate
        runner.report("filtering", 1 - 0.5 ** (number + state.sweeps / MOST_SWEEPS))


def _best(estimates: dict[int, Estimate]) -> Estimate:
    return max(estimates.values(), key=lambda own: own.log_evidence - _UNSETTLED * (not own.settled))


def _cannot_start(problem: Problem) -> HfpnError:
    reason = "Log-normal noise needs predictions above 0, and a noise formula must be above 0."
    try:
        problem.assess()
    except HfpnError as error:
        reason = str(error)
    return HfpnError(f"The Kalman filter found no values at which the net's predictions are finite. {reason}")


def _of_unknowns(smoother: Smoother, estimate: Estimate) -> Normal:
    (mean, root), count = estimate.sweep.smoothed[0], smoother.course.unknowns
    return Normal(mean[:count], root_of(root[:count] @ root[:count].T))


def _troubles(smoother: Smoother, estimate: Estimate, target: Target, explored: Floats, seed: int) -> tuple[str, ...]:
    found, posterior = list(checks.innovations(estimate)), _of_unknowns(smoother, estimate)
    if smoother.course.random:
        found += checks.bounds(smoother, estimate)
        if len(target):
            found += target.runner.map(list, [checks.profiles(smoother, estimate, posterior, explored)])[0]
    elif len(target):
        target.calibrate(spread_over(posterior.mean + standard_draws(64, len(target), seed) @ posterior.root.T))
        found += checks.importance(target, posterior, explored, seed)
    return tuple(found)


def path_of(posterior: Posterior, formula: str, level: float, experiment: int, smoothed: bool) -> Band:
    """The formula over draws of the unknowns and the states, which are kept within their bounds."""
    problem, free_run = posterior.problem, posterior.problem.free_run
    tree, smoother = tree_of(free_run, formula), _smoother(problem, posterior.options, Runner())
    course, data, sweep = smoother.course, free_run.data, _remembered(posterior, smoother).sweep
    standard, found = standard_draws(DRAWS, smoother.size, posterior.options.seed), []
    for link, (affine, rows, predicted, _), belief in zip(course.links, sweep.visits, sweep.smoothed, strict=True):
        for time in np.unique(data.time[link.cells]) if link.experiment == experiment else ():
            seen = data.time[rows.cells] <= time
            own = belief if smoothed else predicted.given(update(predicted, rows.slopes[seen], rows.targets[seen]).own)
            points, moment = (own.mean + standard @ own.root.T)[:, : smoother.point], np.searchsorted(link.times, time)
            x = (
                affine.values[: course.states, moment]
                + (points - affine.centre) @ affine.slopes[: course.states, moment].T
            )
            values = course.coordinates.values(points[:, : course.unknowns])
            batch = free_run.batch(experiment, values, course.pace, settle=False)
            batch = batch._replace(times=np.array([time]), recorded=free_run.engine.every_state)
            markings = np.clip(x, course.lower, course.upper)[:, None]
            found.append(read(free_run, tree, Move(x, None, x, batch, markings)))
    return band_of(data.times[experiment] + problem.settings.origin, np.hstack(found), level)


def _remembered(posterior: Posterior, smoother: Smoother) -> Estimate:
    """A file holds the draws alone, so for a loaded posterior the filter runs again from their centre."""
    if posterior.memory is None:
        first = first_iteration(smoother, smoother.course.coordinates.of(posterior.draws).mean(axis=0))
        for _, estimate in () if first is None else iterate(smoother, first):
            posterior.memory = estimate
    if not isinstance(posterior.memory, Estimate):
        raise _cannot_start(posterior.problem)
    return posterior.memory
