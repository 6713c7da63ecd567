"""`compare`: ranks fits of the same data."""

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from threading import Event
from types import SimpleNamespace
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.entry import fit as fit_problem
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.fingerprint import fingerprint, in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.entry import sample
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.jobs import running
from hfpn_studio.runner import Client, Progress, Runner, Stopped
from hfpn_studio.selection.criteria import penalty_of
from hfpn_studio.selection.cross_validation import held_out, require_folds
from hfpn_studio.selection.monte_carlo import Estimator, score_of
from hfpn_studio.selection.perturbation import Perturbed
from hfpn_studio.selection.ranking import Ranking
from hfpn_studio.selection.records import CompareOptions, Comparison, Evidence, Scores, checked_compare_options
from hfpn_studio.selection.same_data import require_same_data
from hfpn_studio.selection.stopping import settle

R = TypeVar("R")

MOST_FITS = 1_000


def compare(
    fits: Iterable[Fit | Posterior],
    *,
    posteriors: Iterable[Posterior] = (),
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Ranking:
    """Rank fits of the same data by their Monte Carlo BIC, which scores fit and robustness together.

    `options` are the fields of `CompareOptions`. A posterior, among the `fits` or in `posteriors`, lends its
    evidence to the fit of the same problem. A comparison that is stopped returns the scores so far.
    """
    chosen, begin = checked_compare_options(options), time.perf_counter()
    own, evidences = _entrants(fits, posteriors)
    require_same_data([fit.problem for fit in own])
    require_folds(next((fit for fit in own if fit.problem.free_run.own), own[0]).problem, chosen.cross_validation)

    def job() -> object:
        return [[[in_order(fit.problem), fit.estimates, fit.options] for fit in own], chosen]

    with running(job, workers, progress, cancel, time_limit, checkpoint, client=client) as runner:
        scoring = _Scoring(own, chosen, runner, evidences)
        with suppress(Stopped):
            scoring.run()
    if len(scoring.scores) < len(own):
        raise HfpnError("The comparison was stopped before every net had a score. Give it more time.")
    seconds = round(time.perf_counter() - begin, 2)
    return Ranking(own, Comparison(chosen, tuple(scoring.scores), seconds, runner.halted))


def _entrants(results: object, posteriors: object) -> tuple[list[Fit], list[Evidence | None]]:
    given: list[Any] = []
    for group in (results, posteriors):
        given += list(group) if isinstance(group, Iterable) and not isinstance(group, str) else [group]
    for result in given:
        if not isinstance(result, Fit | Posterior):
            raise HfpnError(f"compare needs a list of fits, not a {type(result).__name__}. Pass what hs.fit returns.")
    fits = [result for result in given if isinstance(result, Fit)]
    if not 1 <= len(fits) <= MOST_FITS:
        raise HfpnError(
            f"compare takes from 1 to {MOST_FITS:,} fits, and was given {len(fits):,}. Pass a fit of each net."
        )
    marks, found = [fingerprint(fit.problem) for fit in fits], dict[str, Evidence]()
    for posterior in (result for result in given if isinstance(result, Posterior)):
        if (mark := fingerprint(posterior.problem)) not in marks:
            raise HfpnError(
                f"The posterior of {posterior.problem.net.name!r} is not of the net, data and settings of any fit. "
                "Sample fit.problem."
            )
        if posterior.options.system_noise:
            raise HfpnError(
                f"The posterior of {posterior.problem.net.name!r} has system noise, so its evidence is that of another "
                "model than the fit's. Sample without it."
            )
        if (evidence := _evidence_of(posterior)) and not (mark in found and found[mark].reliable):
            found[mark] = evidence
    return fits, [found.get(mark) for mark in marks]


def _evidence_of(posterior: Posterior) -> Evidence | None:
    value, error = posterior.log_evidence, posterior.log_evidence_error
    if value is None or not math.isfinite(value):
        return None
    return Evidence(value, error if error is not None and math.isfinite(error) else None, posterior.reliable)


class _Scoring:
    """`scores` always holds what is finished, so the work can stop at any time."""

    def __init__(
        self, fits: list[Fit], options: CompareOptions, runner: Runner, evidences: list[Evidence | None]
    ) -> None:
        self._fits, self._options, self._runner, self._evidences = fits, options, runner, evidences
        self._penalties = list(map(penalty_of, fits))
        self.scores: list[Scores] = []
        self._done, self._steps = 0, 1

    def run(self) -> None:
        options, places = self._options, range(len(self._fits))
        steps: list[Callable[[], None]] = [self._main]
        if not options.as_published:
            steps += [partial(self._other_size, "gentler", 1 / 3), partial(self._other_size, "harsher", 3.0)]
        steps += [partial(self._evidence, at) for at in places if options.evidence and self._evidences[at] is None]
        steps += [partial(self._cross_validate, at) for at in places if options.cross_validation]
        self._steps = len(steps)
        for step in steps:
            step()
            self._done += 1

    def _report(self, stage: str, fraction: float) -> None:
        self._runner.report(stage, (self._done + fraction) / self._steps)

    def _estimators(self, name: str, factor: float) -> list[Estimator]:
        options, runner = self._options, self._runner
        return [
            Estimator(Perturbed(fit, options, factor, runner.flag), options, runner, f"{name}{at}")
            for at, fit in enumerate(self._fits)
        ]

    def _main(self) -> None:
        self._report("perturbing each net", 0.0)
        estimators = self._estimators("main", 1.0)
        try:
            for fraction in settle(estimators, self._penalties, thorough=self._options.runs is not None):
                self._report("perturbing each net", fraction)
        finally:
            pairs = zip(estimators, self._evidences, strict=True)
            self.scores = [Scores(own.latest, evidence=evidence) for own, evidence in pairs if own.latest]

    def _other_size(self, field: str, factor: float) -> None:
        estimators = self._estimators(field, factor)
        checked = [score_of(own.main, penalty) for own, penalty in zip(self.scores, self._penalties, strict=True)]
        for fraction in settle(estimators, self._penalties, checked):
            self._report(f"trying a {field} perturbation", fraction)
        self.scores = [replace(old, **{field: own.latest}) for old, own in zip(self.scores, estimators, strict=True)]

    def _inner(self, verb: Callable[..., R], problem: Problem, stage: str, share: range, **options: Any) -> R:
        """A fit or a sampling as a part of this job: number `share.start` of `share.stop` in this step."""
        runner = self._runner

        def progress(own: Progress) -> None:
            with suppress(Stopped):
                self._report(stage, (share.start + own.fraction) / share.stop)

        cancel = SimpleNamespace(is_set=lambda: runner.stopped)
        try:
            return verb(
                problem, **options, workers=runner.workers, client=runner.cluster, progress=progress, cancel=cancel
            )
        finally:
            if runner.halted:
                raise Stopped

    def _evidence(self, at: int) -> None:
        checkpoint, name = self._runner.checkpoint, f"evidence{at}"
        if saved := checkpoint.get(name):
            error = float(saved["error"])
            evidence = Evidence(float(saved["value"]), None if math.isnan(error) else error, bool(saved["reliable"]))
        else:
            problem, seed = self._fits[at].problem, self._options.seed
            if not (
                found := _evidence_of(
                    self._inner(sample, problem, "sampling for the evidence", range(1), seed=seed, warn=False)
                )
            ):
                return
            evidence, error = found, math.nan if found.error is None else found.error
            checkpoint.put(name, {"value": found.log_evidence, "error": error, "reliable": found.reliable})
        self.scores[at] = replace(self.scores[at], evidence=evidence)

    def _cross_validate(self, at: int) -> None:
        fit, folds, checkpoint, found = self._fits[at], self._options.cross_validation, self._runner.checkpoint, []
        for fold in range(folds):
            if saved := checkpoint.get(name := f"fold{at}-{fold}"):
                value = float(saved["value"])
            else:
                how: dict[str, Any] = {"stage": "cross-validating", "share": range(fold, folds)} | asdict(fit.options)
                value = held_out(fit.problem, fold, folds, partial(self._inner, fit_problem, **how))
                checkpoint.put(name, {"value": value})
            found.append(value if math.isfinite(value) else None)
        self.scores[at] = replace(self.scores[at], held_out=tuple(found))
