"""The integral in the Monte Carlo BIC, log[(1/M) Σ p(y | x⁽ᵏ⁾)], in rounds of more and more runs."""

from __future__ import annotations

import math

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.polish import AT_ONCE
from hfpn_studio.estimation.likelihoods.own_likelihood import added
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.likelihoods.target import Key, seed_of
from hfpn_studio.estimation.particles.dynamics import Stage
from hfpn_studio.estimation.particles.filtering import Filter, fresh_cloud
from hfpn_studio.estimation.particles.weights import effective_size, mean_evidence, normalised
from hfpn_studio.runner import Runner
from hfpn_studio.selection.perturbation import Perturbed
from hfpn_studio.selection.records import PUBLISHED_RUNS, CompareOptions, Integral

FEWEST = 50  # effective runs, below which the particle filter takes over
GROWTH = 4  # of the runs, from one round to the next
_GROUPS = 16  # independent filters, whose spread gives the error
_TASK = 2_048  # runs, which is also the first round
_TASK_WORK, _FEWEST_IN_A_TASK = 2e8, 64  # on a large problem, fewer runs bound the memory and share out the work
_MOST_RUNS, _MOST_WORK = 2**19, 1e10  # in the last round; the second in entities times steps
_LITTLE_WORK = 1e8
_RESAMPLES = 200


def score_of(integral: Integral, penalty: float) -> float:
    """−2B, for the penalty m log n."""
    return math.inf if integral.log_mean is None else penalty - 2 * integral.log_mean


def log_mean(logs: Floats) -> tuple[Floats, float | None, float]:
    """Of independent estimates: each one's share, the logarithm of their mean, and its standard error.

    Where a few outweigh the rest, the usual error can never exceed 1. Resampling has no such ceiling.
    """
    shares, mean, error = mean_evidence(logs)
    if not math.isfinite(mean):
        return shares, None, 0.0
    if effective_size(shares) < FEWEST:
        finite = np.maximum(logs, logs[np.isfinite(logs)].min())
        generator = np.random.default_rng(0)
        means = [normalised(generator.choice(finite, len(logs)))[1] for _ in range(_RESAMPLES)]
        error = max(error, float(np.std(means)))
    return shares, mean, error


class Estimator:
    """For one fit at one size of perturbation. Each round has four times the runs of the last, and replaces it.

    All fits use the same random numbers, so no estimate depends on the order in which they were given.
    `groups` has the logarithms of the independent estimates that the `latest` is the mean of.
    """

    def __init__(self, dynamics: Perturbed, options: CompareOptions, runner: Runner, name: str) -> None:
        self._dynamics, self._options, self._runner, self._name = dynamics, options, runner, name
        smooth, self._work = dynamics.problem.free_run, dynamics.work()
        self._whole = smooth.own is not None  # a likelihood of the user's own takes whole runs, and so has no filter
        self._task = min(_TASK, smooth.most_members, max(_FEWEST_IN_A_TASK, int(_TASK_WORK / self._work) // 8 * 8))
        if not self._whole:
            self._tally = Tally(smooth.likelihood, np.arange(len(smooth.data.means)), dynamics.calibration)
            self._filter = Filter(dynamics, dynamics.calibration)
        if options.as_published:
            self._rounds = [options.runs or PUBLISHED_RUNS]
        else:
            most = options.runs or int(np.clip(_MOST_WORK / self._work, 4 * _TASK, _MOST_RUNS))
            self._rounds = [runs for power in range(12) if (runs := _TASK * GROWTH**power) <= most] or [most]
        self.latest: Integral | None = None
        self.groups = np.zeros(0)

    @property
    def rounds_left(self) -> int:
        return len(self._rounds)

    @property
    def next_is_cheap(self) -> bool:
        return bool(self._rounds) and self._rounds[0] * self._work <= _LITTLE_WORK

    def error_against(self, other: Estimator) -> float:
        """The standard error of the difference of two logarithms. What their random numbers share cancels in it."""
        shares = normalised(np.array([self.groups, other.groups]))[0]
        return float(np.std(shares[0] - shares[1], ddof=1) * math.sqrt(_GROUPS))

    def refine(self) -> None:
        runs = self._rounds.pop(0)
        name, key = f"{self._name}-{runs}-runs", (self._options.seed, runs)
        if saved := self._runner.checkpoint.get(name):
            mean, error, size, count, filtered = saved["integral"].tolist()
            found = Integral(None if math.isnan(mean) else mean, error, size, int(count), bool(filtered))
            groups = saved["groups"]
        else:
            found, groups = self._drawn(runs, key)
            figures = found.log_mean, found.error, found.effective_size, found.runs, found.filtered
            self._runner.checkpoint.put(name, {"integral": np.array(figures, float), "groups": groups})
        self.latest, self.groups = found, groups

    def _drawn(self, runs: int, key: Key) -> tuple[Integral, Floats]:
        if not (self.latest and self.latest.filtered):
            found, groups = self._averaged(runs, key)
            if found.effective_size >= FEWEST or not self._dynamics.random or self._options.as_published or self._whole:
                return found, groups
        return self._filtered(runs, key)

    def _averaged(self, runs: int, key: Key) -> tuple[Integral, Floats]:
        dynamics, free_run = self._dynamics, self._dynamics.free_run
        each = enumerate(zip(free_run.cells, free_run.data.times, strict=True))
        stages = [Stage(index, cells, times, 0.0, True, dynamics.measured) for index, (cells, times) in each]

        size = min(self._task, max(_FEWEST_IN_A_TASK, AT_ONCE // len(free_run.data.means) // 8 * 8))

        def log_likelihoods(first: int) -> Floats:
            values = dynamics.members(min(size, runs - first))
            moves = [dynamics.advance(stage, values, None, seed_of(*key, first, stage.experiment)) for stage in stages]
            if self._whole:
                return added([dynamics.judged(*own) for own in enumerate(moves)])
            noises = [move.noise for move in moves if move.noise is not None]
            predicted = np.concatenate([move.predicted for move in moves])
            return self._tally.log_likelihood(self._tally.sums(predicted, np.concatenate(noises) if noises else None))

        logs = np.concatenate(self._runner.spread(log_likelihoods, range(0, runs, size)))
        shares, mean, error = log_mean(logs)
        groups = np.array([normalised(own)[1] - math.log(len(own)) for own in np.array_split(logs, _GROUPS)])
        return Integral(mean, error, 0.0 if mean is None else float(effective_size(shares)), runs), groups

    def _filtered(self, runs: int, key: Key) -> tuple[Integral, Floats]:
        particles, unknowns = max(2, runs // _GROUPS), len(self._dynamics.estimate.names)
        together = int(np.clip(self._task // particles, 1, _GROUPS))

        def groups(first: int) -> Floats:
            count = min(together, _GROUPS - first)
            cloud = fresh_cloud(np.zeros((count, unknowns)), count, particles)
            for filtered in self._filter.stages(cloud, (*key, first)):
                cloud = filtered.cloud
                if self._runner.halted:
                    break
            return np.array([cloud.log_evidence, cloud.fewest])

        logs, fewest = np.hstack(self._runner.spread(groups, range(0, _GROUPS, together)))
        shares, mean, error = log_mean(logs)
        size = 0.0 if mean is None else float(1 / (np.square(shares) / fewest).sum())
        return Integral(mean, error, size, particles * _GROUPS, filtered=True), logs
