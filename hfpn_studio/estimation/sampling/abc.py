"""`method="abc"`: approximate Bayesian computation by sequential Monte Carlo (Toni et al. 2009).

Each generation keeps the draws whose simulated tables lie within a tolerance of the data. The nearest of them
set the next tolerance, and local kernels fitted to those make the next proposals.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.chains.kernel import seconds_of
from hfpn_studio.estimation.chains.mixture import Mixture
from hfpn_studio.estimation.particles.weights import normalised, systematic
from hfpn_studio.estimation.sampling.abc_adjustment import Estimate, adjusted
from hfpn_studio.estimation.sampling.abc_tables import Tables
from hfpn_studio.estimation.sampling.records import Draws, Request
from hfpn_studio.runner import Stopped

PARTICLES, GENERATIONS = 2_000, 40
_WANTED_DRAWS, _LAST_GROWTH = 1_500, (4, 25)  # effective ones, for which the last population grows by so many times
_LAST_SECONDS = 5.0  # of one core, that its runs of the net may take
_SURVIVING = 0.25  # the share of a generation within the next tolerance
_BROAD = 0.5  # proposals as narrow as the posterior would give its tails weights without bound
_LEAST_ACCEPTANCE = 0.005  # which the next generation must promise, if no tolerance was asked for
_MOST_TRIES = 10_000  # for each particle of a generation that is to reach a tolerance
_MOST_NUMBERS, _BATCH_NUMBERS = 10**8, 2**21  # in a generation, and in the tables simulated at once
_UNEXPLAINED = 1.25  # times the distance between two runs at the same values
_TRIMMED = 0.02  # the most weight that a cap may remove
_SHIFT = 0.2  # in standard deviations


class Generation(NamedTuple):
    u: Floats  # (particle, unknown)
    weights: Floats
    tables: Floats  # (particle, point)
    distances: Floats
    tolerance: Floats  # this and the rest have no axes
    number: Floats  # from 1
    acceptance: Floats
    runs: Floats  # in all generations


class Sampler:
    def __init__(self, request: Request) -> None:
        self._options, self._runner = request.options, request.runner
        self._unknowns, points = len(request.problem.unknowns), len(request.problem.free_run.data.values)
        self._most = _MOST_NUMBERS // (points + self._unknowns)
        if (self._options.particles or 0) > self._most:
            raise HfpnError(f"ABC holds up to {self._most:,} particles of this problem. Use fewer.")
        self._particles = self._options.particles or min(PARTICLES, self._most)
        self.adjusts = request.distance is None if self._options.adjust is None else self._options.adjust
        self._custom, self._batch = request.distance is not None, max(64, _BATCH_NUMBERS // (points + self._unknowns))
        self.tables = Tables(request)
        self._chunk = min(self.tables.target.chunks(1)[0].stop, self._batch)

    def _try(self, proposal: Mixture | None, count: int, tolerance: float, key: tuple[int, ...]) -> list[Floats]:
        """Of so many runs, those within the tolerance: u, tables and distances."""

        def within(u: Floats, tables: Floats) -> list[Floats]:
            distances = self.tables.distances(tables)
            near = np.isfinite(distances) & (distances <= tolerance)
            return [u[near], tables[near], distances[near]]

        def run(first: int) -> list[Floats]:
            generator, size = np.random.default_rng([*key, first]), min(self._chunk, count - first)
            u = proposal.draw(size, generator) if proposal else generator.standard_normal((size, self._unknowns))
            tables = self.tables.simulate(u, (*key, first, 1))
            return [u, tables] if self._custom else within(u, tables)

        found = self._runner.spread(run, range(0, count, self._chunk), count <= self._chunk)
        if self._custom:  # on this thread, since the user's function need not be safe on several
            found = [self._runner.map(lambda own: within(*own), [own], True)[0] for own in found]
        return [np.concatenate(parts) for parts in zip(*found, strict=True)]

    def generation(self, last: Generation | None, tolerance: float = math.inf, particles: int = 0) -> Generation | None:
        """None if too few runs come within the tolerance."""
        particles, number, proposal, acceptance = particles or self._particles, 1, None, 1.0
        if last is not None:
            near, number = last.distances <= tolerance, int(last.number) + 1
            generator = np.random.default_rng([self._options.seed, number])
            survivors = last.u[near][systematic(last.weights[near] + 1e-300, generator)]
            few = len(np.unique(survivors[:, 0])) < self._unknowns + 3
            widening = 1 + 1 / math.sqrt(self._unknowns)
            proposal = Mixture.fitted(last.u if few else generator.permutation(survivors), widening, _BROAD)
            acceptance = float(last.acceptance) / 2
        most = _MOST_TRIES if self._options.tolerance is not None and last else 4 / _LEAST_ACCEPTANCE
        parts, kept, tried = [], 0, 0
        while kept < particles:
            if tried > most * (kept + 5):
                return None
            count = min(math.ceil(1.05 * (particles - kept) / acceptance) + 31, self._batch)
            parts.append(self._try(proposal, count, tolerance, (self._options.seed, number, tried)))
            kept, tried = kept + len(parts[-1][0]), tried + count
            acceptance = (kept + 1) / (tried + 1)
            self._runner.report(f"generation {number}", self._share_done(number, kept, particles))
        u, tables, distances = (np.concatenate(own)[:particles] for own in zip(*parts, strict=True))
        log_weights = np.zeros(len(u)) if proposal is None else proposal.log_weights(u)
        figures = tolerance if last else distances.max(), number, acceptance, tried + (last.runs if last else 0)
        return Generation(u, _trimmed(normalised(log_weights)[0]), tables, distances, *map(np.array, figures))

    def _share_done(self, number: int, kept: int, particles: int) -> float:
        share = min(1.0, kept / particles)
        if self._options.generations:
            return (number - 1 + share) / self._options.generations
        return 0.5 + share / 2 if particles > self._particles else 0.5 - 3 / (5 + number + share)

    def following(self, last: Generation) -> Generation | None:
        """None if there is no more to do. By default the last tolerance is run again, with more particles."""
        if len(last.u) > self._particles:
            return None
        if (tolerance := self._next_tolerance(last)) is not None:
            return self.generation(last, tolerance)
        if self._options.particles or self._options.generations or last.acceptance < _LEAST_ACCEPTANCE / 4:
            return None
        size = self.estimate(last).size
        if size > _WANTED_DRAWS / 2 and self._custom:  # a function in Python makes each run dear
            return None
        growth = np.clip(_WANTED_DRAWS / size, *_LAST_GROWTH)
        affordable = _LAST_SECONDS * self._chunk / seconds_of(self.tables.target, self._chunk) * last.acceptance
        particles = int(min(growth * self._particles, affordable, self._most))
        return self.generation(last, float(last.tolerance), particles) if particles > self._particles else None

    def estimate(self, generation: Generation, tolerance: float = math.inf) -> Estimate:
        """From the runs within a tolerance."""
        near = generation.distances <= tolerance
        plain = Estimate.plain(generation.u[near], generation.weights[near] + 1e-300)
        return adjusted(plain, generation.tables[near], self.tables) if self.adjusts else plain

    def _next_tolerance(self, last: Generation) -> float | None:
        """None if it is to fall no further."""
        goal, nearer = self._options.tolerance, last.distances < last.tolerance
        if last.number >= (self._options.generations or GENERATIONS) or last.tolerance <= (goal or 0):
            return None
        if not nearer.any():
            return None
        tolerance = min(_quantile(last, _SURVIVING), float(last.distances[nearer].max()))
        if goal is not None:  # one longer stride saves a generation
            return goal if _quantile(last, 0.6 * _SURVIVING) <= goal else max(goal, tolerance)
        if self._options.generations is None and last.acceptance * _SURVIVING < _LEAST_ACCEPTANCE:
            return None
        return tolerance


def _trimmed(weights: Floats) -> Floats:
    """A stray draw far out in a tail can outweigh hundreds, so weights are capped (Ionides 2008).

    If that would take much away they are left, and their effective size shows that the proposals were poor.
    """
    capped = np.minimum(weights, len(weights) ** (-2 / 3))
    return capped / capped.sum() if capped.sum() > 1 - _TRIMMED else weights


def _quantile(generation: Generation, share: float) -> float:
    return float(np.quantile(generation.distances, share, method="lower"))


def sample(request: Request) -> Draws:
    sampler, runner = Sampler(request), request.runner
    saved = runner.checkpoint.get("abc")
    last = Generation(**saved) if saved else sampler.generation(None)
    if last is None:
        raise HfpnError(
            "Next to no run at draws from the priors had a finite distance from the data. "
            "Check that the net runs at the priors' medians, and any function given as distance=."
        )
    with suppress(Stopped):
        while True:
            runner.checkpoint.put("abc", last._asdict())
            if (following := sampler.following(last)) is None:
                break
            last = following
    return _draws(request, sampler, last)


def _draws(request: Request, sampler: Sampler, last: Generation) -> Draws:
    options, tolerance = request.options, float(last.tolerance)
    whole, troubles = sampler.estimate(last), []
    if options.tolerance is not None and tolerance > options.tolerance:
        troubles.append(f"It reached a tolerance of {tolerance:.3g}, and not the {options.tolerance:.3g} asked for.")
    elif (
        request.distance is None
        and not request.runner.halted
        and tolerance > _UNEXPLAINED * (floor := _chance_distance(sampler.tables, last, options.seed))
    ):
        troubles.append(
            f"It is far from converged: its runs lie up to {tolerance:.3g} from the data, and two runs at the same "
            f"values only {floor:.3g} apart. Either the net does not explain the data, or ABC has not found where."
        )
    elif (moved := _moved(whole, sampler.estimate(last, _quantile(last, _SURVIVING)))) is not None:
        troubles.append(
            f"It is far from converged: {request.problem.unknowns[moved]} still changes as the tolerance falls "
            f"below {tolerance:.3g}. Set a lower tolerance=, or use 'smc'."
        )
    notes = [
        f"ABC reached a tolerance of {tolerance:.3g} ({options.distance} distance) in {int(last.number)} generations "
        f"and {int(last.runs):,} runs; the last accepted {float(last.acceptance):.2%}."
    ]
    notes += ["Regression adjusted the draws to a tolerance of 0."] * (not np.array_equal(whole.u, last.u))
    sizes = np.full(last.u.shape[1], whole.size)
    return Draws(whole.u, whole.weights, sizes, troubles=tuple(troubles), notes=tuple(notes))


def _chance_distance(tables: Tables, last: Generation, seed: int) -> float:
    """How far apart two runs at the same values can be. Were the net true, the data would be one of them."""
    distances = tables.between(*(tables.simulate(last.u[:512], (seed, 0, copy)) for copy in (1, 2)))
    return float(np.quantile(distances, 0.75, method="lower"))


def _moved(whole: Estimate, nearest: Estimate) -> int | None:
    """The unknown whose mean or spread differs most in the nearest runs, if that is by more than chance."""
    (mean, spread), (near_mean, near_spread) = whole.moments(), nearest.moments()
    change = np.maximum(np.abs(near_mean - mean) / spread, np.abs(np.log(near_spread / spread)))
    return int(change.argmax()) if change.max() > _SHIFT + 3 / math.sqrt(nearest.size) else None
