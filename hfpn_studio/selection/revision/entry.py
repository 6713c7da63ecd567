"""`suggest`: proposes revisions of a fitted net."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from hfpn_studio.data.interactions import Interaction, interactions_of, read_interactions
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.options import checked_options
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.jobs import running
from hfpn_studio.listing import quoted
from hfpn_studio.runner import Client, Progress, Runner, Stopped
from hfpn_studio.selection.revision.beliefs import Beliefs
from hfpn_studio.selection.revision.finalists import refit_of, refitted, scored
from hfpn_studio.selection.revision.known import Known
from hfpn_studio.selection.revision.records import Refit, Suggested, SuggestOptions, Trial
from hfpn_studio.selection.revision.result import Suggestions
from hfpn_studio.selection.revision.revisions import regulators_of, targets_of
from hfpn_studio.selection.revision.search import RevisionSearch
from hfpn_studio.selection.revision.verdicts import in_words, on_a_closer_fit

MOST_REGULATORS, MOST_PROCESSES = 120, 1_000

Source = str | os.PathLike[str] | Iterable[Sequence[object] | Interaction]


def suggest(
    fit: Fit,
    *,
    known: Source | None = None,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Suggestions:
    """Search for the one change of regulation that would most improve a fit. The candidates come best first.

    `known` is a file of interactions, or rows of (regulator, target, sign). They are favoured, or with
    `only_known=True` the only ones added. `options` are the fields of `SuggestOptions`.
    A search that is stopped names its leaders so far, and recommends nothing.
    """
    if not isinstance(fit, Fit):
        raise HfpnError(f"suggest needs a fit, not a {type(fit).__name__}. Pass what hs.fit returns.")
    begin = time.perf_counter()
    chosen, listed, matched = prepared(fit.problem, known, options)
    beliefs = Beliefs(fit.problem.net, chosen, matched, _constant_in(fit))

    def job() -> object:
        return [in_order(fit.problem), fit.estimates, chosen, matched.matched]

    with running(job, workers, progress, cancel, time_limit, checkpoint, client=client) as runner:
        search, given = RevisionSearch(fit, beliefs, chosen, runner), refit_of(fit)
        baseline, trials = given, list[Trial]()
        with suppress(Stopped):
            if beliefs.count:
                search.run()
                baseline, trials = _finals(fit, search, beliefs, chosen, runner)
    stopped, notes = runner.halted, on_a_closer_fit(given, baseline)
    if stopped and (leaders := search.descended.leaders(3) or search.sifted.leaders(3)):
        leading = "; ".join(in_words(own.choice) for own in leaders if own.choice)
        notes.append(f"In the lead when it stopped: {leading}.")
    record = Suggested(
        options=chosen,
        given=fit.search,
        baseline=baseline,
        trials=tuple(trials),
        tried=beliefs.count,
        seconds=round(time.perf_counter() - begin, 2),
        stopped=stopped,
        residuals=search.residuals,
        known=tuple(matched.matched),
        listed=len(listed),
        notes=tuple(notes),
    )
    return Suggestions(fit.problem, record)


def _constant_in(fit: Fit) -> set[str]:
    """The regulators that nothing could move, and that are the same in every experiment. They can explain nothing."""
    net = fit.problem.net
    arcs = (arc for process in net.processes.values() for arc in process.arcs)
    moved = {net[arc.entity].name for arc in arcs if arc.kind in ("input", "output")}
    unmoved = (name for name in regulators_of(net) if name not in moved)
    return {name for name in unmoved if not np.ptp(np.concatenate([run[name] for run in fit.trajectories]))}


def prepared(
    problem: Problem, known: Source | None, options: dict[str, Any]
) -> tuple[SuggestOptions, list[Interaction], Known]:
    """Refuses all that can be refused without a fit."""
    chosen = checked_options(SuggestOptions, "suggest", options)
    _require_searchable(problem)
    listed = _interactions(known)
    return chosen, listed, _matched(problem, listed, chosen)


def _require_searchable(problem: Problem) -> None:
    if own := problem.free_run.own:
        own.refuse("suggest", "Draw the rival nets yourself, and compare them")
    net = problem.net
    if len(regulators_of(net)) > MOST_REGULATORS or len(targets_of(net)) > MOST_PROCESSES:
        raise HfpnError(
            f"Net {net.name!r} has {len(regulators_of(net)):,} entities and signals, and {len(targets_of(net)):,} "
            f"processes. suggest takes up to {MOST_REGULATORS} and {MOST_PROCESSES:,}. Search a part of the net."
        )


def _interactions(known: Source | None) -> list[Interaction]:
    if isinstance(known, str | os.PathLike):
        return read_interactions(Path(known))
    if not isinstance(known, Iterable | None):
        raise HfpnError(f"known={known!r:.60} is not allowed. Give a file, or rows of (regulator, target, sign).")
    return [] if known is None else interactions_of(known)


def _matched(problem: Problem, listed: list[Interaction], options: SuggestOptions) -> Known:
    net = problem.net
    known = Known(net, listed, problem.observe)
    if listed and not known.matched:
        names = dict.fromkeys(name for own in listed[:100] for name in (own.regulator, own.target))
        raise HfpnError(
            f"None of the {len(listed):,} known interactions joins two parts of the net. They name {quoted(names)}; "
            f"the net has {quoted(regulators_of(net))}. Give its entities their gene names."
        )
    if options.only_known and not listed:
        raise HfpnError("only_known needs known interactions. Give them with known= (--known FILE).")
    return known


def _finals(
    fit: Fit, search: RevisionSearch, beliefs: Beliefs, options: SuggestOptions, runner: Runner
) -> tuple[Refit, list[Trial]]:
    points = [search.descended[None], *search.descended.leaders(options.finalists)]
    race = search.starts.race
    runner.report("refitting the finalists", 0.7)
    refits = runner.spread(partial(refitted, fit, race.board, race.pace, seed=options.seed), points)
    finalists = [(point.choice, own) for point, own in zip(points, refits, strict=True) if own is not None]
    runner.report("perturbing each net", 0.9)
    scores = scored([own.fit for _, own in finalists], options.seed, runner)
    if refits[0] is None or scores[0] is None:
        raise HfpnError(f"Net {fit.problem.net.name!r} fails when its fit is slightly perturbed. Check its rates.")
    return scores[0], [
        Trial(revision, own.patch, refit, beliefs.price(revision), beliefs.is_known(revision))
        for (revision, own), refit in zip(finalists, scores, strict=True)
        if revision is not None and refit is not None
    ]
