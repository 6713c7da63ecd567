"""`next_experiment`: which measurement would tell most."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats
from hfpn_studio.data.units import known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.jobs import running
from hfpn_studio.listing import joined
from hfpn_studio.records import digest
from hfpn_studio.runner import Client, Progress, Runner, Stopped
from hfpn_studio.selection.design.assays import Assays
from hfpn_studio.selection.design.candidates import Candidates, Names, candidates_of
from hfpn_studio.selection.design.forecasts import Forecaster, control_of
from hfpn_studio.selection.design.judging import Judged, forecast, judge, proposals_of
from hfpn_studio.selection.design.records import Designing, DesignOptions, Forecast, checked_design_options
from hfpn_studio.selection.design.result import Design
from hfpn_studio.selection.design.spread import plausible_values
from hfpn_studio.selection.ranking import Ranking
from hfpn_studio.selection.same_data import require_same_data

Subject = Fit | Posterior

_MOST_NUMBERS = 10**8  # in the runs under one knockout
_PLOTTED = 6
_BATCH = 16  # knockouts between two chances to keep what is done
_REFITTING = 0.7  # of the whole job


def next_experiment(
    subject: Subject | Ranking | Sequence[Subject],
    *,
    entities: Names = None,
    times: ArrayLike | None = None,
    knockouts: Names = None,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Design:
    """Rank single measurements by the information that they are expected to give.

    That is about which rival is true, for several fits or posteriors or a ranking, and otherwise about the unknowns.
    The candidates are each of the `entities` at each of the `times`, unperturbed and under each of the `knockouts`,
    which name a process to stop or an entity that is no longer made. Left out, they are all the entities and processes
    that the nets share. `options` are the fields of `DesignOptions`, and the controls are those of `fit`.
    """
    subjects, chosen, begin = _subjects(subject), checked_design_options(options), time.perf_counter()
    problems = [own.problem for own in subjects]
    require_comparable(problems)
    candidates = candidates_of(problems, entities, times, knockouts)
    if len(problems) * chosen.draws * len(candidates.entities) * len(candidates.times) > _MOST_NUMBERS:
        raise HfpnError("That many entities, times and draws would not fit in memory. Ask for fewer of one of them.")

    def job() -> object:
        values = [own.values if isinstance(own, Fit) else digest(own.sample.draws) for own in subjects]
        return [list(map(in_order, problems)), values, chosen, [list(map(str, own)) for own in candidates]]

    with running(job, workers, progress, cancel, time_limit, checkpoint, client=client) as runner:
        work = _Work(subjects, candidates, chosen, runner)
        with suppress(Stopped):
            work.run()
    return Design(problems, work.record(round(time.perf_counter() - begin, 2)))


def _subjects(given: Any) -> list[Subject]:
    given = given.fits if isinstance(given, Ranking) else given
    found = list(given) if isinstance(given, list | tuple) else [given]
    for own in found or [given]:
        if not isinstance(own, Fit | Posterior):
            raise HfpnError(
                "next_experiment needs a fit, a posterior, a ranking or a list of fits, not "
                f"{'a' if found else 'an empty'} {type(own).__name__}. Pass the result of fit, sample or compare."
            )
    return found


def require_comparable(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if problem.free_run.own:
            problem.free_run.own.refuse("next_experiment")
    require_same_data(problems)
    if len(units := {known_unit(problem.free_run.data.time_unit) for problem in problems} - {"", None}) > 1:
        raise HfpnError(f"The nets count time in {joined(sorted(map(str, units)))}. Give them all one unit of time.")


class _Work:
    def __init__(self, subjects: list[Subject], candidates: Candidates, options: DesignOptions, runner: Runner) -> None:
        self._subjects, self._candidates, self._options, self._runner = subjects, candidates, options, runner
        self._assays: Assays | None = None
        self._judged: dict[str | None, Judged] = {}
        self._forecasts: list[Forecast | None] = []
        self._doubtful: list[str] = []

    def _values(self, number: int) -> Floats:
        runner, subject, key = self._runner, self._subjects[number], f"values {number}"
        name, share = subject.problem.net.name, _REFITTING / len(self._subjects)
        if not (kept := runner.checkpoint.get(key)):
            stage = f"finding how unsure {name} is"
            runner.report(stage, share * number)
            with Runner(runner.workers, lambda now: runner.report(stage, share * (number + now.fraction))) as inner:
                inner.flag = runner.flag
                theta, trusted = plausible_values(subject, self._options, inner)
            runner.report(stage, share * (number + 1))
            runner.checkpoint.put(key, kept := {"theta": theta, "trusted": np.array(trusted)})
        self._doubtful += [repr(name)] * (not kept["trusted"])
        return kept["theta"]

    def run(self) -> None:
        """May raise `Stopped`."""
        candidates, runner = self._candidates, self._runner
        forecasters = [
            Forecaster(own.problem, self._values(number), candidates, runner)
            for number, own in enumerate(self._subjects)
        ]
        assays = Assays(forecasters, candidates, self._options)
        knockouts, (plain,) = candidates.knockouts, runner.map(partial(judge, assays, candidates.times, None), [None])
        for first in range(0, len(knockouts), _BATCH):
            runner.report("judging experiments", _REFITTING + (1 - _REFITTING) * first / len(knockouts))
            own, key = knockouts[first : first + _BATCH], f"judged {first}"
            if not (kept := runner.checkpoint.get(key)):
                parts = zip(*runner.spread(partial(judge, assays, candidates.times, plain), own), strict=True)
                runner.checkpoint.put(key, kept := dict(zip(Judged._fields, map(np.array, parts), strict=True)))
            self._judged |= zip(own, map(Judged, *(kept[field] for field in Judged._fields)), strict=True)
            self._assays = assays
        if not (proposals := proposals_of(candidates, assays, self._judged)):
            raise HfpnError(f"The runs fail before time {candidates.times[-1]:g}. Give earlier times=.")
        shown = list(dict.fromkeys((own.entity, own.knockout) for own in proposals))[:_PLOTTED]
        start = max(own.problem.settings.origin for own in self._subjects)
        self._forecasts = runner.map(partial(forecast, assays, candidates, start), shown)

    def _notes(self) -> list[str]:
        notes = []
        if self._doubtful:
            notes.append(
                f"The spread of {joined(self._doubtful)} is rough, and may be too narrow. So trust the order of the "
                "experiments more than their bits."
            )
        if failed := [name or "no knockout" for name, own in self._judged.items() if (own.bits < 0).all()]:
            notes.append(f"Left out, because too many runs fail: {joined(failed)}.")
        return notes

    def record(self, seconds: float) -> Designing:
        candidates, assays, first = self._candidates, self._assays, self._subjects[0].problem
        records = () if assays is None else tuple(assays.records)
        bits = np.full((len(candidates.knockouts), len(records), len(candidates.times)), -1, "<f4")
        for at, own in enumerate(self._judged.values()):
            bits[at] = own.bits
        starts = tuple(own.search for own in self._subjects if isinstance(own, Fit))
        return Designing(
            self._options,
            "rivals" if len(self._subjects) > 1 else "unknowns",
            len(self._subjects),
            records,
            tuple(candidates.times.tolist()),
            tuple(candidates.knockouts),
            bits.tobytes(),
            () if assays is None else tuple(proposals_of(candidates, assays, self._judged)),
            seconds,
            forecasts=tuple(filter(None, self._forecasts)),
            starts=starts if len(starts) == len(self._subjects) else (),
            experiment=first.free_run.experiments[control_of(first)].name,
            notes=tuple(self._notes()),
            stopped=self._runner.halted,
        )
