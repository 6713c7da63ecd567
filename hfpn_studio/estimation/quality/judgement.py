"""How good a fit is, given what its data could show. docs/method.md states the rules."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.polish import AT_ONCE
from hfpn_studio.estimation.likelihoods.likelihood import Score, noise_of_each
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.quality.assessment import Assessment
from hfpn_studio.estimation.quality.signal_and_noise import CHANCE, Analysis, Means, analyse, p_explained, significant

GOOD, FAIR, POOR_SERIES = 0.85, 0.6, 0.5  # shares of the variation
_GOOD_ADJUSTED = 0.75  # the least R², once adjusted for the effective parameters, where the noise is not known
_LEAST_SIGNAL = 1 / 3  # of a series' variation; with less, a flat line would pass for a fit
_SATURATED = 0.75  # effective parameters for each mean, above which a search can match noise as closely as it likes
_MUCH_WORSE = 3  # times the squares that the other experiments leave
_SHIFT = 0.03  # in z: wide enough to span the stairs that switches make

Finding = Literal[
    "good", "weak data", "flattered", "fair", "poor in part", "poor", "unexplained", "no signal", "too few data"
]
QUALITY: dict[Finding, str | None] = {
    "good": "good",
    "weak data": "fair",
    "flattered": "fair",
    "fair": "fair",
    "poor in part": "fair",
    "poor": "poor",
    "unexplained": "poor",
    "no signal": None,
    "too few data": None,
}


class Judgement:
    """`finding` is that of the whole fit, and `series` has each series' analysis of variance.

    `clear` names the series that carry a signal, and `misfitted` those that the net misses by more than noise.
    Without `priors`, as in maximum likelihood, nothing holds an unknown back from following the noise.
    """

    def __init__(self, problem: Problem, estimated: Mapping[str, float], assessment: Assessment, priors: bool) -> None:
        free_run, score, self._assessment = problem.free_run, assessment.score, assessment
        likelihood, names = free_run.likelihood, free_run.data.series
        self._means = means = Means(likelihood, problem.settings.period)
        z = free_run.unknowns.z_of(np.array([estimated[name] for name in free_run.unknowns.names]))
        self._used = _leverages(free_run, Pace(problem.model_step, most_steps=TRIAL_STEPS), z, score, means, priors)
        with np.errstate(invalid="ignore"):
            cells = np.nan_to_num(score.fitted[0], nan=-1e30, neginf=-1e30)  # the logarithm of a prediction of 0
        self._left = means.total(np.square(cells - means.values[means.of_cell]))
        fitted = means.total(cells) / means.counts
        stated = [own if isinstance(own, float) else None for own in noise_of_each(names, problem.settings.noise)]
        self.series = {
            name: analyse(means, means.series == index, fitted, self._left, self._used, stated[index])
            for index, name in enumerate(names)
        }
        each = self.series.values()
        self.misfitted = [n for n, held in zip(names, significant([s.p_misfit for s in each]), strict=True) if held]
        self.means, self.used = len(means.values), float(self._used.sum())
        self.clear = _with_signal(self.series, saturated=len(z) >= self.means and self.used > _SATURATED * self.means)

        centres = np.bincount(means.series, means.values) / np.bincount(means.series)
        rescaled = likelihood.relative and likelihood.model != "lognormal"
        self._weights = 1 / np.where((centres != 0) & rescaled, centres, 1.0) ** 2  # as in R²
        self._variation, noise, missed = self._weights @ [(s.variation, s.noise, s.missed) for s in each]
        self.noise_share = float(noise / self._variation) if self._variation else 0.0
        self.captured = _captured(self._variation, noise, missed)
        self._firm = _is_firm(list(each), self._weights)
        self.quality_by_series = {name: self._quality(name, analysis) for name, analysis in self.series.items()}
        worst = self._worst_experiment()
        self.worst_experiment = None if worst is None else free_run.experiments[worst].name
        self.finding = self._finding()

    def _is_excused(self, name: str) -> bool:
        """Whether what the net leaves of a series is known to be no more than noise."""
        return name not in self.misfitted and self.series[name].variance is not None

    def _quality(self, name: str, own: Analysis) -> str | None:
        missed = _captured(own.variation, own.noise, own.missed) < POOR_SERIES if own.variation else own.independent
        if missed and (name in self.misfitted or (name in self.clear and not self._is_excused(name))):
            return "poor"
        if missed or name not in self.clear:
            return None
        close = self._assessment.r_squared_by_series[name] >= GOOD
        return "good" if close and (self._firm or _is_firm([own], np.ones(1))) else "fair"

    def _finding(self) -> Finding:
        qualities, excused = self.quality_by_series.values(), all(map(self._is_excused, self.series))
        r_squared = self._assessment.r_squared
        if (self.captured < FAIR and not excused) or (r_squared < FAIR and "poor" in qualities):
            return "poor" if self.misfitted else "unexplained"
        if "poor" in qualities:
            return "poor in part"
        if not self.clear or self.captured < FAIR:
            return "no signal" if excused else "too few data"
        if self.worst_experiment is not None:
            return "fair"
        if r_squared >= GOOD and self._firm:
            return "good"
        if excused or (self.noise_share > 1 - GOOD and self.captured >= GOOD):
            return "weak data"
        return "flattered" if r_squared >= GOOD else "fair"

    def _worst_experiment(self) -> int | None:
        """One that is missed by much more than the others, and by more than its noise or a good fit would be."""
        means, weights = self._means, self._weights[self._means.series]
        variances = np.array([own.variance or 0.0 for own in self.series.values()])[means.series]
        counts, spare = np.bincount(means.experiment), np.maximum(np.bincount(means.experiment, 1 - self._used), 1)
        left = np.bincount(means.experiment, weights * self._left)
        missed = np.maximum(0, left - np.bincount(means.experiment, weights * variances * (1 - self._used))) / counts
        worst = int(missed.argmax())
        others = np.arange(len(counts)) != worst
        if not others.any() or missed[worst] <= (1 - GOOD) * self._variation / counts.sum():
            return None
        ratio = left[worst] / spare[worst] / max(left[others].sum() / spare[others].sum(), 1e-100 * left[worst])
        beyond_chance = fdtrc(spare[worst], spare[others].sum(), ratio) < CHANCE / len(counts)
        return worst if ratio >= _MUCH_WORSE and beyond_chance else None


def _with_signal(series: dict[str, Analysis], saturated: bool) -> list[str]:
    """Short series without replicates may each be too short to tell, and yet be fitted too well together for chance."""
    held = dict(zip(series, significant([own.p_signal for own in series.values()]), strict=True))
    short = {name: own for name, own in series.items() if own.variance is None and own.variation}
    left = sum(own.left / own.variation for own in short.values())
    used, spare = sum(own.used - 1 for own in short.values()), sum(own.spare for own in short.values())
    if saturated:
        held |= dict.fromkeys(short, False)
    elif p_explained(len(short), left, used, spare) < CHANCE:
        held |= {name: True for name, own in short.items() if own.left <= (1 - GOOD) * own.variation}
    return [name for name, own in series.items() if held[name] and own.noise <= (1 - _LEAST_SIGNAL) * own.variation]


def _is_firm(series: list[Analysis], weights: Floats) -> bool:
    """Whether a high R² of these series could not be largely fitted noise."""
    variation, noise = weights @ [(own.variation, own.noise * own.independent) for own in series]
    unknown = [own for own in series if not own.independent]
    left = weights @ [own.left * (not own.independent) for own in series]
    inflation = sum(own.means - 1 for own in unknown) / max(1e-9, sum(own.spare for own in unknown))
    return bool(noise <= (1 - GOOD) * variation and left * inflation <= (1 - _GOOD_ADJUSTED) * variation)


def _captured(variation: float, noise: float, missed: float) -> float:
    """The share of the signal that the fit explains. Where noise outweighs the signal, it is the yardstick."""
    return 1 - missed / max(variation - noise, noise) if variation else math.nan


def _leverages(free_run: FreeRun, pace: Pace, z: Floats, score: Score, means: Means, priors: bool) -> Floats:
    """How far the fit would follow a change in each mean, from 0 to 1. They sum to its effective parameters."""
    likelihood, unknowns = free_run.likelihood, free_run.unknowns
    shifts = np.where(z + _SHIFT <= unknowns.upper, _SHIFT, -_SHIFT)
    probes = z + np.eye(len(z) + 1, len(z), -1) * shifts
    parts = np.array_split(probes, min(len(probes), 1 + len(probes) * len(free_run.data.means) // AT_ONCE))
    fitted = np.vstack([likelihood.score(free_run.predict(free_run.values_at(own), pace)).fitted for own in parts])
    with np.errstate(all="ignore"):
        spread = np.sqrt(unknowns.variance(z)) if priors else np.full(len(z), 100.0)
        centre, slopes = fitted[0], fitted[1:]
        slopes -= centre
        slopes *= (spread / shifts)[:, None]
        if likelihood.relative:  # a scale has no prior
            own = free_run.data.series_of == np.arange(len(free_run.data.series))[:, None]
            slopes = np.vstack([slopes, 100 * own * (1.0 if likelihood.model == "lognormal" else centre)])
        slopes /= score.noise[0]
    slopes[~np.isfinite(slopes)] = 0
    root, size = np.eye(len(slopes)), max(4 * len(slopes), AT_ONCE // (1 + len(slopes)))  # of the posterior's precision
    for own in (slice(first, first + size) for first in range(0, slopes.shape[1], size)):
        rows = (slopes[:, own] * np.sqrt(likelihood.weights[own])).T
        root = np.asarray(np.linalg.qr(np.vstack([root, rows]), mode="r"))
    pulls = np.linalg.inv(root).T @ means.total(slopes)
    return np.minimum(1.0, np.einsum("um,um->m", pulls, pulls) / means.counts)
