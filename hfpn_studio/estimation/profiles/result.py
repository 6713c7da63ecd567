"""The result of `profile`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.profiles.records import Combination, Curve, End, Group, Profiling
from hfpn_studio.estimation.profiles.words import formula, sentence
from hfpn_studio.listing import Listing, counted, joined

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem

Finding = Literal["determined", "bounded above", "bounded below", "wide", "flat", "unfinished"]

_SHOWN = {"wide": "free: too wide", "flat": "free: flat"}
_FEW = 12  # unknowns, which are listed in their own order
_MOST_TOLD = 3  # groups in the verdict


def threshold_of(level: float) -> float:
    """The quantile of χ² with one degree of freedom."""
    return NormalDist().inv_cdf((1 + level) / 2) ** 2


class Profile:
    """Of one unknown. `rises` are those of −2 log likelihood above the best, at each of the `values`.

    `lower` and `upper` are the ends of its interval, and None where the data set none.
    """

    def __init__(self, curve: Curve, best: float) -> None:
        self.curve, self.name, self.best = curve, curve.name, best
        self.values, self.rises = np.array(curve.values), np.array(curve.rises)
        self.lower, self.upper = (end.value if end.kind == "crossed" else None for end in (curve.lower, curve.upper))

    @property
    def interval(self) -> tuple[float, float]:
        """With an infinity for an open end."""
        return -math.inf if self.lower is None else self.lower, math.inf if self.upper is None else self.upper

    @property
    def finding(self) -> Finding:
        """More of the same data would narrow one that is "wide", and do nothing for one that is "flat"."""
        if self.curve.flat:
            return "flat"
        if "unfinished" in (self.curve.lower.kind, self.curve.upper.kind):
            return "unfinished"
        if self.lower is None:
            return "wide" if self.upper is None else "bounded above"
        return "bounded below" if self.upper is None else "determined"

    @property
    def determined(self) -> bool:
        return self.finding == "determined"

    def __repr__(self) -> str:
        return f"<Profile of {self.name!r}: {self.finding}, {_end(self.curve.lower)} to {_end(self.curve.upper)}>"


def _end(end: End) -> str:
    if end.kind == "crossed":
        return f"{end.value:.4g}"
    why = {
        "held": f"a bound on {joined(end.by) if 0 < len(end.by) < 3 else 'others'} stops it at",
        "bound": "to its bound",
        "reach": "followed to",
        "failed": "the run fails past",
        "unfinished": "got as far as",
    }
    return f"{'unknown' if end.kind == 'unfinished' else 'open'} ({why[end.kind]} {end.value:.3g})"


class Profiles(Analysis):
    """Index it by the name of an unknown, or iterate over it, for each `Profile`.

    `best` has the values at the optimum, and `groups` the unknowns that make up for each other. An interval holds
    the values whose profile is below `threshold`.
    """

    kind = "profiles"
    record: Profiling

    def __init__(self, problem: Problem, record: Profiling) -> None:
        self.problem, self.net, self.record, self.options = problem, problem.net, record, record.options
        self.best, self.log_likelihood, self.groups = record.best, record.log_likelihood, record.groups
        self.threshold = threshold_of(record.options.level)
        self._profiles = {curve.name: Profile(curve, record.best[curve.name]) for curve in record.curves}
        self.names = list(self._profiles)

    @cached_property
    def fit(self) -> Fit:
        """The fit that the profiles began from."""
        from hfpn_studio.estimation.fits.result import Fit

        return Fit(self.problem, self.record.start)

    def __getitem__(self, name: str) -> Profile:
        own = getattr(self.net.find(name), "name", name) if isinstance(name, str) else None
        if own not in self._profiles:
            hint = did_you_mean(str(name), self.names) or f" There are those of {joined(self.names)}."
            raise HfpnError(f"There is no profile of {name!r}.{hint}")
        return self._profiles[own]

    def __iter__(self) -> Iterator[Profile]:
        return iter(self._profiles.values())

    def __len__(self) -> int:
        return len(self._profiles)

    def interval(self, name: str) -> tuple[float, float]:
        """Of one unknown. An open end is infinite."""
        return self[name].interval

    @property
    def undetermined(self) -> list[str]:
        """The unknowns whose finding is not "determined"."""
        return [own.name for own in self if not own.determined]

    @property
    def by_finding(self) -> list[Profile]:
        """Those that the data say most of come first."""
        return sorted(self, key=lambda own: get_args(Finding).index(own.finding))

    @property
    def combinations(self) -> dict[str, Combination]:
        """What the data fix in place of single unknowns, by its formula."""
        return {formula(own): own for group in self.groups for own in group.fixed if own.error is not None}

    def _with(self, finding: Finding) -> list[str]:
        return [own.name for own in self if own.finding == finding]

    @property
    def headline(self) -> str:
        """The first sentence of the verdict."""
        source, count = "The data and the priors" if self.options.priors else "The data", len(self._with("determined"))
        if len(self._with("unfinished")) == len(self):
            return "No profile was finished, so nothing can be concluded."
        if len(self) == 1:
            return f"{source} {'determine' if count else 'do not determine'} {self.names[0]}."
        whole, none = ("both", "neither") if len(self) == 2 else (f"all {count}", "none")
        share = whole if count == len(self) else f"{count or none} of the {len(self)}"
        return f"{source} determine {share} unknowns{' profiled' * (len(self) < len(self.best))}."

    @property
    def verdict(self) -> str:
        found = [self.headline]
        found += [sentence(group) for group in self._told]
        grouped = {name for group in self._told if group.exact for name in group.names}
        phrases: dict[Finding, str] = {
            "bounded above": "They set only an upper limit on {}.",
            "bounded below": "They set only a lower limit on {}.",
            "wide": "They say too little of {} to set any limit.",
            "flat": "They leave {} free, and more of the same data would not help.",
            "unfinished": "There is no finished profile of {}.",
        }
        for finding, phrase in phrases.items():
            if names := [name for name in self._with(finding) if name not in grouped]:
                found.append(phrase.format(joined(names)))
        if self.record.rough and len(self.best) > _FEW and any(own.lower or own.upper for own in self):
            found.append(
                "With switches or events and this many unknowns, a limit is only as far as the search came: the true "
                "one may lie several times further out, or be missing."
            )
        if self.record.gain:
            found.append(f"The profiles found a better optimum, by {self.record.gain / 2:.3g} in log-{self._of}.")
        return " ".join(found)

    @property
    def _of(self) -> str:
        return "posterior" if self.options.priors else "likelihood"

    @property
    def _told(self) -> list[Group]:
        """The groups that are brief enough for the verdict."""
        return [group for group in self.groups if group.fixed or len(group.names) <= 4][:_MOST_TOLD]

    @property
    def remarks(self) -> list[str]:
        record, data = self.record, self.problem.free_run.data
        found = [sentence(group) for group in self.groups if group not in self._told]
        if record.gain:
            found.append("The intervals are about the better optimum, in the column Best. Fit again with more starts.")
        if record.climb > 1:
            why = "Without the priors" if record.start.options.objective == "map" and not self.options.priors else ""
            found.append(
                f"{why or 'On a further descent'}, the log-{self._of} rises by {record.climb / 2:.3g} from that of "
                "the fit, so the best values differ from its estimates."
            )
        if record.rough:
            found.append(
                f"Switches or events make the {self._of} a staircase, on which a search can stick. So the curves are "
                "jagged, and a limit may lie further out than it was found."
            )
        if record.rough and self.problem.model_step is None and not self.problem.free_run.has_jumps:
            found.append("With this many unknowns, the profiles were walked on a grid in place of error control.")
        if self.options.priors:
            found.append("A prior alone gives an interval. Profile without the priors to see what the data say.")
        if self.stopped:
            found.append("It was stopped before the end.")
        if any(experiment.data.synthetic for experiment in self.problem.experiments):
            found.append("The data are synthetic.")
        return [
            *found,
            f"An interval holds the values at which −2 log {self._of} is within {self.threshold:.3g} of its least, "
            f"with all else fitted again to the {counted(data.count, 'measurement')}. {record.seconds:.1f} s.",
        ]

    def listings(self) -> dict[str, Listing]:
        rows = self.by_finding if len(self) > _FEW else list(self)
        columns = {
            "Unknown": [own.name for own in rows],
            "Fit": [f"{self.record.start.estimates[own.name].value:.4g}" for own in rows],
            "Best": [f"{own.best:.4g}" for own in rows],
            "From": [_end(own.curve.lower) for own in rows],
            "To": [_end(own.curve.upper) for own in rows],
            "Finding": [_SHOWN.get(own.finding, own.finding) for own in rows],
        }
        return {f"{100 * self.options.level:g}% intervals": Listing.of(columns)}

    def columns(self) -> dict[str, Sequence[Any]]:
        figures = {name: [getattr(own, name) for own in self] for name in ("best", "lower", "upper", "finding")}
        return {"unknown": self.names, **figures}
