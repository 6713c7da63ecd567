"""The result of `suggest`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, overload

from msgspec.structs import asdict

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.listing import Listing
from hfpn_studio.model import Net
from hfpn_studio.selection.revision import verdicts
from hfpn_studio.selection.revision.records import Suggested, Trial
from hfpn_studio.selection.stopping import APART

CLEAR = 6.0  # a gap in score that is strong evidence


class Candidate:
    """One revision, refitted. `kind` is "activator" or "inhibitor", which is what `entity` is to `process`.

    `change` says whether that regulation is an "addition", a "removal", or acts through an "intermediate".
    `gain` is how far its score lies below the unrevised net's, after the `price` of having tried so many.
    Candidates of one `group`, which counts from 1, are those that the data cannot tell apart.
    """

    def __init__(self, problem: Problem, trial: Trial, record: Suggested) -> None:
        self._problem, self.trial, baseline = problem, trial, record.baseline
        revision, refit = trial.revision, trial.refit
        self.entity, self.process, self.kind = revision.entity, revision.process, revision.kind
        self.change, self.form, self.known, self.price = revision.change, revision.form, trial.known, trial.price
        self.hidden = [entity.name for entity in trial.patch.entities]  # in order, from `entity` to `process`
        self.text = verdicts.in_words(revision)
        self.monte_carlo_bic, self.error, self.bic = refit.monte_carlo_bic, refit.error, refit.bic
        self.r_squared = math.nan if refit.r_squared is None else refit.r_squared
        dispersion, added = record.dispersion, refit.penalty - baseline.penalty
        costs = added + refit.strain - baseline.strain + trial.price
        self.gain = (baseline.monte_carlo_bic - refit.monte_carlo_bic + added) / dispersion - costs
        # Robustness alone would favour any regulation that steadies the net, whether or not the data show it.
        plain_gain = (baseline.bic - refit.bic + added) / dispersion - costs
        doubt = APART * math.hypot(refit.error, baseline.error) / dispersion
        self.is_clear = min(self.gain - doubt, plain_gain) - _shortfall(record) / dispersion > CLEAR
        self.group, self.recommended = 1, False

    @property
    def net(self) -> Net:
        """A new copy of the revised net, with the refitted values."""
        net = self.trial.patch.applied(self._problem.net, f"{self._problem.net.name}: {self.text}")
        net.set_values({name: own.value for name, own in self.trial.refit.search.estimates.items() if name in net})
        return net

    @cached_property
    def fit(self) -> Fit:
        problem = Problem(self.net, self._problem.experiments, **asdict(self._problem.settings))
        return Fit(problem, self.trial.refit.search)

    def __repr__(self) -> str:
        return f"<Candidate: {self.text}, gain {self.gain:.1f}{', recommended' * self.recommended}>"


def _shortfall(record: Suggested) -> float:
    """How far the baseline lies above the closest fit that was ever found, which a fit may give up for its rhythm."""
    closest = record.given.objectives[:1] if record.given.options.objective == "map" else ()
    return record.baseline.search.objectives[0] - min([record.baseline.search.objectives[0], *closest])


class Suggestions(Analysis, Sequence[Candidate]):
    """The candidates, best first. `baseline` is the fit of the unrevised net that they are judged against."""

    kind = "suggestions"
    record: Suggested

    def __init__(self, problem: Problem, record: Suggested) -> None:
        self.problem, self.net, self.record = problem, problem.net, record
        self.options, self.tried, self.residuals = record.options, record.tried, record.residuals
        candidates = (Candidate(problem, trial, record) for trial in record.trials)
        self._candidates = sorted(candidates, key=lambda own: -own.gain)
        self.groups: list[list[Candidate]] = []
        for own in self._candidates:
            first = self.groups[-1][0] if self.groups else None
            if (
                first is None
                or first.gain - own.gain > CLEAR + APART * math.hypot(first.error, own.error) / record.dispersion
            ):
                self.groups.append([])
            self.groups[-1].append(own)
            own.group = len(self.groups)
            own.recommended = own.is_clear and own.group == 1 and not record.stopped

    @cached_property
    def baseline(self) -> Fit:
        """The best fit of the unrevised net."""
        return Fit(self.problem, self.record.baseline.search)

    @property
    def recommended(self) -> list[Candidate]:
        """The candidates that are a clear gain, and in the first group."""
        return [own for own in self if own.recommended]

    @overload
    def __getitem__(self, index: int) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> list[Candidate]: ...
    def __getitem__(self, index: int | slice) -> Candidate | list[Candidate]:
        return self._candidates[index]

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self._candidates)

    def __len__(self) -> int:
        return len(self._candidates)

    @property
    def verdict(self) -> str:
        return verdicts.verdict(self)

    @property
    def remarks(self) -> list[str]:
        return verdicts.remarks(self)

    def listings(self) -> dict[str, Listing]:
        return verdicts.listings(self)

    def columns(self) -> dict[str, Sequence[Any]]:
        names = (
            *("change", "kind", "entity", "process", "form", "recommended", "group", "gain"),
            *("monte_carlo_bic", "error", "bic", "price", "r_squared", "known", "text"),
        )
        return {name: [getattr(own, name) for own in self] for name in names}
