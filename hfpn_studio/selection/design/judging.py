"""The information of every candidate, and the few of them that are worth telling apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from hfpn_studio.arrays import Floats
from hfpn_studio.selection.design.assays import Assays
from hfpn_studio.selection.design.candidates import Candidates
from hfpn_studio.selection.design.information import information
from hfpn_studio.selection.design.records import Forecast, Proposal

MOST_PROPOSALS = 200
_SHARES = (0.05, 0.5, 0.95)
_RUNNING = 0.8  # the share of a net's draws that must run, for a knockout to be judged
_WORTH_IT = 0.02  # bits that a knockout must add
_NEARLY, _DIP = 0.9, 0.5  # shares of a peak's information
_POINTS = 120  # of a plotted course


class Judged(NamedTuple):
    """Under one knockout. `bits` is −1 if too many runs fail."""

    bits: Floats  # (entity, time)
    quantiles: Floats  # (net, 3, entity, time)
    sums: Floats  # (net, entity, time): over the draws, to tell whether a knockout changes them


def _running(readings: list[Floats]) -> list[Floats] | None:
    kept = [own[(np.abs(own) < 1e30).all(axis=(1, 2))] for own in readings]
    return kept if all(len(own) >= _RUNNING * len(every) for own, every in zip(kept, readings, strict=True)) else None


def judge(assays: Assays, times: Floats, plain: Judged | None, knockout: str | None) -> Judged:
    """An entity that the knockout does not reach keeps its figures from the `plain` experiment."""
    every = assays.readings(knockout, times)
    shape = every[0].shape[1:]
    bits, quantiles = np.full(shape, -1.0), np.zeros((len(every), len(_SHARES), *shape))
    if (readings := _running(every)) is None:
        return Judged(bits, quantiles, np.full((len(every), *shape), np.nan))
    sums, reached = np.array([own.sum(axis=0) for own in readings]), np.arange(shape[0])
    if plain is not None:
        bits, quantiles = plain.bits.copy(), plain.quantiles.copy()
        reached = np.flatnonzero((sums != plain.sums).any(axis=(0, 2)))
    if reached.size:
        found = information([assays.standardised(own, reached).reshape(-1, len(own)) for own in readings])
        bits[reached] = found.reshape(len(reached), -1).round(4)
        quantiles[:, :, reached] = [np.quantile(own[:, reached], _SHARES, axis=0) for own in readings]
    return Judged(bits, quantiles, sums)


def _peaks(bits: Floats) -> Iterator[tuple[int, int, int]]:
    """The best time of each hill, with the first and the last beside it that are nearly as good."""
    padded = np.pad(bits, 1, constant_values=-1)
    peaks = find_peaks(padded)[0] - 1
    found: list[int] = []
    for peak in sorted(peaks.tolist(), key=lambda at: -bits[at]):
        valleys = [bits[min(peak, other) : max(peak, other)].min() for other in found]
        if not found or (bits[peak] > _WORTH_IT and max(valleys) < _DIP * bits[peak]):
            found.append(peak)
            poorer = np.flatnonzero(padded < _NEARLY * bits[peak]) - 1
            yield peak, int(poorer[poorer < peak].max()) + 1, int(poorer[poorer > peak].min()) - 1


def proposals_of(candidates: Candidates, assays: Assays, judged: dict[str | None, Judged]) -> list[Proposal]:
    """Best first and, among equals, the simpler first. A knockout counts only where it adds something."""
    found, times = [], candidates.times.tolist()
    for knockout, (bits, quantiles, _) in judged.items():
        if knockout is not None:
            bits = np.where(bits > judged[None].bits + _WORTH_IT, bits, -1.0)
        for at, entity in enumerate(candidates.entities):
            for best, first, last in _peaks(bits[at]):
                expected = tuple((low, mid, high) for low, mid, high in quantiles[:, :, at, best].tolist())
                figures = float(bits[at, best]), times[first], times[last]
                found.append(Proposal(entity, times[best], knockout, *figures, expected))
    new = {own.entity: own.series is None for own in assays.records}
    found.sort(key=lambda own: (-own.bits, own.knockout is not None, new[own.entity]))
    plain = next((at for at, own in enumerate(found) if own.knockout is None), 0)
    return [own for at, own in enumerate(found) if at < MOST_PROPOSALS or at == plain]


def forecast(assays: Assays, candidates: Candidates, start: float, choice: tuple[str, str | None]) -> Forecast | None:
    """Of an entity under a knockout, from the `start` to the last of the candidates' times."""
    times, (entity, knockout) = np.unique(np.linspace(start, candidates.times[-1], _POINTS)), choice
    at = candidates.entities.index(entity)
    if (readings := _running(assays.readings(knockout, times, slice(at, at + 1)))) is None:
        return None
    quantiles = [np.quantile(own[:, 0], _SHARES, axis=0) for own in readings]
    return Forecast(entity, knockout, tuple(times.tolist()), np.array(quantiles, "<f4").tobytes())
