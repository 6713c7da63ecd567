"""The objective under error control, with its gradient and its Gauss-Newton curvature."""

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.likelihoods.likelihood import Prediction, Score
from hfpn_studio.estimation.optimisers.objectives import LeastSquares
from hfpn_studio.estimation.optimisers.trust_region import Local
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.problems.measurements import summing


class Expansion:
    """An unknown that only multiplies some predictions, or some noise levels, is put at its best value in passing.

    A search then judges the dynamics alone, and not how lucky its draws of those factors were. They are told by their
    slopes at the `witnesses`.
    """

    def __init__(self, free_run: FreeRun, witnesses: Floats, pace: Pace) -> None:
        self._free_run, self._sensitivities = free_run, Sensitivities(free_run)
        self._unknowns, self._likelihood = free_run.unknowns, free_run.likelihood
        self._logged = self._likelihood.logged[free_run.data.series_of]
        self._sharp = self._likelihood.laplace[free_run.data.series_of]
        self._scales = self._levels = np.zeros((len(self._logged), len(self._unknowns)))  # (cell, unknown)
        if not (self._likelihood.relative or isinstance(self._likelihood, LeastSquares)):
            self._find_factors(witnesses, pace)

    def _find_factors(self, z: Floats, pace: Pace) -> None:
        (values, noise), slopes, noise_slopes = self._sensitivities.linearise(z, pace)
        if noise is None or noise_slopes is None:
            noise, noise_slopes = np.ones(values.shape), np.zeros(slopes.shape)
        usable = np.isfinite(values + noise).all(axis=1) & np.isfinite(slopes + noise_slopes).all(axis=(1, 2))
        flat = ~self._unknowns.signed & ~self._unknowns.residuals(z[0])[1].astype(bool) & (usable.sum() > 1)

        def factors(values: Floats, slopes: Floats, others: Floats, allowed: Mask) -> Floats:
            moved = np.abs(slopes[usable]).sum(axis=0) > 0
            whole = np.isclose(slopes[usable], values[usable, :, None], rtol=1e-9, atol=0).all(axis=0)
            found = (~moved | (whole & allowed[:, None])).all(axis=0) & ~others[usable].any(axis=(0, 1)) & flat
            taken, table = np.zeros(len(moved), bool), np.zeros(moved.shape)
            for index in np.flatnonzero(found):
                own = moved[:, index]
                if not (taken & own).any() and len({*zip(self._logged[own], self._sharp[own], strict=True)}) == 1:
                    table[:, index], taken = own, taken | own
            return table

        self._scales = factors(values, slopes, noise_slopes, ~self._sharp)
        self._levels = factors(noise, noise_slopes, slopes, self._likelihood.by_formula[self._free_run.data.series_of])

    def _at_best(self, z: Floats, prediction: Prediction) -> tuple[Floats, Prediction, Floats]:
        """With the factors at their best, and what that multiplies each prediction by."""
        likelihood, (values, noise), gain = self._likelihood, prediction, np.ones(prediction.values.shape)

        def moved(z: Floats, ratios: Floats, table: Floats) -> tuple[Floats, Floats]:
            shift = np.nan_to_num(np.log(np.maximum(ratios, 1e-30)), posinf=0) * table.any(axis=0)
            return (best := self._unknowns.clip(z + shift)), np.exp((best - z) @ table.T)

        if self._scales.any():
            score, table = likelihood.score(prediction), self._scales
            weights, fitted = likelihood.information(score), np.where(table.any(axis=1), score.fitted, 0.0)
            in_logs = np.exp((weights * (likelihood.means - fitted)) @ table / (weights @ table))
            plain = (weights * fitted * likelihood.means) @ table / ((weights * fitted**2) @ table)
            z, gain = moved(z, np.where(self._logged @ table > 0, in_logs, plain), table)
            values = values * gain
        if self._levels.any() and noise is not None:
            score, table = likelihood.score(Prediction(values, noise)), self._levels
            excess = likelihood.weights - likelihood.noise_pulls(score)[0]
            ratios = excess @ table / (likelihood.weights @ table)
            z, factor = moved(z, np.where(~self._sharp @ table > 0, np.sqrt(ratios), ratios), table)
            noise = noise * factor
        return z, Prediction(values, noise), gain

    def _objective(self, z: Floats, score: Score) -> Floats:
        return self._unknowns.penalty(z) - 2 * score.log_likelihood

    def values(self, z: Floats, pace: Pace) -> Floats:
        """The objective alone."""
        with np.errstate(all="ignore"):
            z, prediction, _ = self._at_best(z, self._free_run.predict(self._free_run.values_at(z), pace))
            return self._objective(z, self._likelihood.score(prediction))

    def __call__(self, z: Floats, pace: Pace) -> Local:
        likelihood, series = self._likelihood, self._free_run.data.series_of
        with np.errstate(all="ignore"):
            raw, slopes, noise_slopes = self._sensitivities.linearise(z, pace)
            z, prediction, gain = self._at_best(z, raw)
            score = likelihood.score(prediction)
            slopes = slopes * np.where(self._logged, 1 / raw.values, gain * score.scales[:, series])[:, :, None]
            pulls, weights = likelihood.pulls(score)
            gradient = (pulls[:, None] @ slopes)[:, 0]
            slopes *= np.sqrt(weights)[:, :, None]
            if likelihood.relative:
                slopes = self._beyond_scales(slopes, np.where(self._logged, 1.0, score.fitted) * np.sqrt(weights))
            curvature = slopes.transpose(0, 2, 1) @ slopes
            if raw.noise is not None and noise_slopes is not None:
                (pulls, weights), noise_slopes = likelihood.noise_pulls(score), noise_slopes / raw.noise[:, :, None]
                gradient += (pulls[:, None] @ noise_slopes)[:, 0]
                curvature += (noise_slopes * weights[:, :, None]).transpose(0, 2, 1) @ noise_slopes
            residuals, prior_slopes = self._unknowns.residuals(z)
            gradient += residuals * prior_slopes
            curvature[:, range(z.shape[1]), range(z.shape[1])] += np.square(prior_slopes)
            objective = self._objective(z, score)
            failed = ~(np.abs(objective + gradient.sum(axis=1) + curvature.sum(axis=(1, 2))) < 1e150)
        objective[failed], gradient[failed], curvature[failed] = np.inf, 0.0, 0.0
        return Local(z, objective, 2 * gradient, 2 * curvature)

    def _beyond_scales(self, slopes: Floats, by_scale: Floats) -> Floats:
        """The slopes (member, cell, unknown), less what each series' own scale would make up for."""
        data, left = self._free_run.data, np.empty_like(slopes)
        for member, (own, by) in enumerate(zip(slopes, by_scale, strict=True)):
            matrix = summing(data.series_of, len(data.series), by)
            left[member] = own - matrix.T @ (matrix @ own / (matrix @ by + 1e-300)[:, None])
        return left
