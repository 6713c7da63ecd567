"""Regression adjustment, which carries ABC's draws from their tolerance to that of 0.

Among the accepted runs, the unknowns are regressed on the simulated tables. Each draw is then moved to where
it would be had its table been the data (Beaumont, Zhang and Balding 2002), and its spread is corrected in
the same way (Blum and François 2010).
"""

from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.particles.weights import effective_size
from hfpn_studio.estimation.sampling.abc_tables import Tables

_DRAWS_PER_TERM = 20
_FLATTENING = 0.68  # E[χ² / (χ² + 0.1)]: by how much a floor under squared residuals flattens their logarithm


class Estimate(NamedTuple):
    u: Floats
    weights: Floats
    size: float  # effective

    @classmethod
    def plain(cls, u: Floats, weights: Floats) -> "Estimate":
        return cls(u, weights / weights.sum(), float(effective_size(weights / weights.sum())))

    def moments(self) -> tuple[Floats, Floats]:
        mean = self.weights @ self.u
        return mean, np.sqrt(self.weights @ np.square(self.u - mean) + 1e-300)


def _regress(terms: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The last row of `terms` is the data's. Returns the fitted y of all rows, the others' leverages,
    and their influence on the fit at the data, which is large if the data lie outside the runs.
    """
    centred = terms - weights @ terms[:-1]
    strengths, axes = np.linalg.eigh((centred[:-1].T * weights) @ centred[:-1])
    usable = strengths > 1e-10 * strengths[-1] + 1e-24
    basis = np.column_stack([np.ones(len(terms)), centred @ (axes[:, usable] / np.sqrt(strengths[usable]))])
    solver = basis[:-1].T * weights
    leverages = np.minimum(weights * np.square(basis[:-1]).sum(axis=1), 0.9)
    return basis @ (solver @ y), leverages, basis[-1] @ solver


def _binned(terms: Floats, most: int) -> Floats:
    """With more terms than the draws can bear, neighbours are summed."""
    if terms.shape[1] <= most:
        return terms
    return np.add.reduceat(terms, np.arange(most) * terms.shape[1] // most, axis=1)


def adjusted(plain: Estimate, simulated: Floats, tables: Tables) -> Estimate:
    """`simulated` (draw, point) has the table of each draw."""
    (u, weights, size), rows = plain, np.vstack([simulated, tables.observed])
    if (most := int(size) // _DRAWS_PER_TERM) < 3:
        return plain
    terms = _binned(tables.scaled(rows), most)
    fitted = _regress(terms, u, weights)[0]
    # The first fit sums up a table in one number for each unknown, and the second bends along those.
    summaries = (fitted - weights @ fitted[:-1]) / plain.moments()[1]
    first, second = np.triu_indices(u.shape[1]) if u.shape[1] ** 2 < most else np.diag_indices(u.shape[1])
    if terms.shape[1] + len(first) < 2 * most:
        terms = np.hstack([terms, summaries[:, first] * summaries[:, second]])
    fitted, leverages, influence = _regress(terms, u, weights)
    residuals = (u - fitted[:-1]) / np.sqrt(1 - leverages)[:, None]
    error = np.square(influence) @ np.square(residuals) + 1e-300  # the sandwich estimate of the mean's variance
    if u.shape[1] < most:
        squares = np.square(residuals)
        logs = np.log(squares + 0.1 * (weights @ squares) + 1e-300)  # the floor steadies the fit
        spread = _regress(summaries, logs, weights)[0] / 2 / _FLATTENING
        residuals *= np.exp(np.clip(spread[-1] - spread[:-1], -1, 1))
    worth = min(float(effective_size(influence)), float((weights @ np.square(residuals) / error).min()))
    return Estimate(fitted[-1] + residuals - weights @ residuals, weights, min(size, worth))
