"""Simulated tables for ABC, and their distances from the data.

A table is a row of the problem's points, on the scale where the noise adds: logarithms for log-normal noise.
"""

from __future__ import annotations

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.likelihood import Prediction
from hfpn_studio.estimation.likelihoods.target import Key, Target, seed_of
from hfpn_studio.estimation.sampling.preparation import calibrated_target, dynamics_of
from hfpn_studio.estimation.sampling.records import Request


class Tables:
    def __init__(self, request: Request) -> None:
        self._dynamics, self._function, self._kind = dynamics_of(request), request.distance, request.options.distance
        self.random = self._dynamics.random
        self.target = Target(request.problem, request.runner) if self.random else calibrated_target(request)
        if self.random:
            self.target.step, self.target.in_the_limit = self._dynamics.step, False
        self._likelihood = likelihood = request.problem.free_run.likelihood
        self._data, self.observed = likelihood.data, likelihood.points
        self._spread = likelihood.spread[self._data.series_of]
        self._series = self._data.series_of[self._data.cell]  # of each point

    def _predict(self, u: Floats, key: Key) -> tuple[Floats, Floats | None]:
        """As `Target.predict`, but of the net as it is, with whatever is random in it."""
        values, free_run = self.target.coordinates.values(u), self._dynamics.free_run
        if not self.random:
            return self.target.predict(values)
        moves = [self._dynamics.run(e, values, times, seed_of(*key, e)) for e, times in enumerate(self._data.times)]
        pairs = list(zip(free_run.cells, moves, strict=True))
        found = [
            np.concatenate([free_run.at_cells(cells, trees, move.batch, move.markings) for cells, move in pairs])
            for trees in (free_run.observed, free_run.noise)
            if trees
        ]
        return found[0], found[1] if len(found) > 1 else None

    def simulate(self, u: Floats, key: Key) -> Floats:
        """(member, point), with NaN for a run that failed. Estimated scales and noise are each run's most likely."""
        likelihood, data, (predicted, formulas) = self._likelihood, self._data, self._predict(u, key)
        values, noise = predicted[data.cell].T, likelihood.fixed_noise[self._series]
        with np.errstate(all="ignore"):
            if likelihood.relative or np.isnan(noise).any():
                score = likelihood.score(Prediction(predicted.T, None if formulas is None else formulas.T))
                values, noise = values * score.scales[:, self._series], score.noise[:, data.cell]
                values[~np.isfinite(score.log_likelihood)] = np.nan
            # A repeated day appears twice, so each copy is to hold half the information.
            noise = noise / data.weight ** np.where(likelihood.laplace[self._series], 1, 0.5)
            tables = likelihood.measured(values, noise, self._series, np.random.default_rng([*key, len(u)]))
            return likelihood.on_noise_scale(tables, self._series)

    def scaled(self, tables: Floats) -> Floats:
        """The replicate means (member, cell), in units of the spread of each series in the data."""
        replicates = self._data.replicates
        if len(replicates) < tables.shape[1]:
            tables = self._data.sum_by_cell(tables)
        return tables / (replicates * self._spread)

    def between(self, tables: Floats, others: Floats) -> Floats:
        """The built-in distance, which is infinite for a run that failed."""
        with np.errstate(all="ignore"):
            gaps = self.scaled(tables - others)
            if self._kind == "euclidean":
                distances = np.sqrt(np.einsum("mc,mc->m", gaps, gaps) / gaps.shape[1])
            else:
                distances = np.abs(gaps).max(axis=1) if self._kind == "maximum" else np.abs(gaps).mean(axis=1)
        return np.where(np.isnan(distances), np.inf, distances)

    def distances(self, tables: Floats) -> Floats:
        """From the data. The user's function sees no run that failed, and a NaN from it rejects a run."""
        if self._function is None:
            return self.between(tables, self.observed)
        usable, distances = np.isfinite(tables).all(axis=1), np.full(len(tables), np.inf)
        simulated, observed = self._by_series(tables[usable]), self._by_series(self.observed)
        if getattr(self._function, "vectorized", False):
            found = self._function(simulated, observed)
        else:
            rows = zip(*simulated.values(), strict=True)
            found = [self._function(dict(zip(simulated, row, strict=True)), observed) for row in rows]
        distances[usable] = _checked(found, int(usable.sum()))
        return np.where(np.isnan(distances), np.inf, distances)

    def _by_series(self, tables: Floats) -> dict[str, Floats]:
        values = self._likelihood.on_own_scale(tables, self._series)
        return {name: values[..., self._series == index] for index, name in enumerate(self._data.series)}


def _checked(found: object, count: int) -> Floats:
    distances = np.asarray(found, object if isinstance(found, list) and count and np.ndim(found[0]) else None)
    if distances.shape != (count,) or distances.dtype.kind not in "biuf" or (distances < 0).any():
        raise HfpnError(
            f"sample: the function given as distance= returned {found[0] if isinstance(found, list) else found!r:.60}"
            ". It must return one number, 0 or more, for each simulated table."
        )
    return distances
