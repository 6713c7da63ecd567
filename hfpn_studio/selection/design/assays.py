"""How each entity would be measured: in what units, against what, and with how much noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.selection.design.candidates import Candidates
from hfpn_studio.selection.design.forecasts import ALL, Forecaster
from hfpn_studio.selection.design.records import Assay, DesignOptions

_FAINTEST = 0.01  # of an entity's usual level, below which even noise that is in proportion stops shrinking
_SURVEY = 33  # times over the span of the data


class Gauge(NamedTuple):
    """A reading y has the noise √(`floor`² + (`share` y)²) up to `top`, and beyond that noise in proportion to y."""

    floor: float
    share: float = 0.0
    top: float = math.inf

    def noise(self, reading: float) -> float:
        return math.hypot(self.floor, self.share * reading)

    def standardised(self, readings: Floats) -> Floats:
        """On the scale where the noise is 1."""
        within = np.clip(readings, -self.top, self.top)
        found = np.arcsinh(within * self.share / self.floor) / self.share if self.share else within / self.floor
        if math.isinf(self.top):
            return found
        beyond = np.log(np.maximum(np.abs(readings) / self.top, 1))
        return found + np.sign(readings) * beyond * self.top / self.noise(self.top)


class _Shown(NamedTuple):
    """What the data showed of one series."""

    gauge: Gauge
    level: float
    logged: bool

    @property
    def variation(self) -> float:
        return self.gauge.noise(self.level) / self.level


def _shown(forecaster: Forecaster, series: int) -> _Shown:
    likelihood, score = forecaster.problem.free_run.likelihood, forecaster.score
    cells = likelihood.data.series_of == series
    sizes, noise = np.abs(likelihood.data.means[cells]), np.median(score.noise[:, cells], axis=0)
    level, typical = float(sizes.mean() or noise.mean()), float(noise.mean())
    if likelihood.logged[series]:
        return _Shown(Gauge(typical * min(_FAINTEST * level, sizes.min() / 10), typical), level, True)
    floor, share = typical, 0.0
    if np.ptp(noise) > 1e-9 * typical:  # a formula
        fitted = np.median(score.fitted[:, cells], axis=0) / level
        terms = np.column_stack([np.ones(len(noise)), fitted**2]) * (typical / noise[:, None]) ** 2
        floor, share = typical * np.sqrt(nnls(terms, np.ones(len(noise)))[0]) / [1, level]
    return _Shown(Gauge(max(floor, _FAINTEST * typical), share, float(sizes.max()) or math.inf), level, False)


class Assays:
    """`records` and `gauges` have one for each entity. Of rivals, the one that leaves the least noise says how much."""

    def __init__(self, forecasters: Sequence[Forecaster], candidates: Candidates, options: DesignOptions) -> None:
        self._forecasters, self._options, first = forecasters, options, forecasters[0].problem
        self._measured = [None not in series for series in zip(*(own.series for own in forecasters), strict=True)]
        self._relative = any(own.problem.settings.relative for own in forecasters)
        each = [[_shown(own, at) for at in range(len(own.problem.observe))] for own in forecasters]
        self._variation = min(float(np.median([shown.variation for shown in own])) for own in each)
        self._level = float(np.median([shown.level for shown in each[0]]))
        self._logged = 2 * sum(shown.logged for shown in each[0]) > len(each[0])
        for named in options.noise if isinstance(options.noise, dict) else ():
            if named not in (known := [*first.net.entities, *first.observe]):
                hint = did_you_mean(named, known) or " Name an entity, or a series of the data."
                raise HfpnError(f"noise= names {named!r}, which cannot be measured.{hint}")

        start = max(own.problem.settings.origin for own in forecasters)
        survey = start + np.linspace(0, first.free_run.data.span, _SURVEY)
        times = np.union1d(survey, candidates.times)
        courses = [np.nan_to_num(np.abs(own.courses(None, times, self._measured)), posinf=0) for own in forecasters]
        levels = [own[:, :, np.isin(times, survey)].mean(axis=2) for own in courses]
        self._divisors = [np.ones(own.shape) for own in levels]
        allowed = np.isin(times, candidates.times if len(candidates.times) > 1 else times)
        self.records: list[Assay] = []
        self.gauges: list[Gauge] = []
        for at, entity in enumerate(candidates.entities):
            own = [course[:, at] for course in courses]
            name: str | None = None
            reference: float | None = None
            if self._measured[at]:
                series = [own.series[at] or 0 for own in forecasters]
                name = first.free_run.data.series[series[0]]
                shown = min((each[net][index] for net, index in enumerate(series)), key=lambda s: s.variation)
                gauge, level = self._of_series(shown, self._stated(entity, name), own), shown.level
            elif self._relative:
                gauge, moment = self._of_ratio(at, self._stated(entity), own, [own[:, at] for own in levels], allowed)
                level, reference = 1.0, float(times[moment])
            else:
                level = self._usual([own[:, at] for own in levels])
                gauge = self._of_amount(level, self._stated(entity), own)
            self.records.append(Assay(entity, gauge.noise(level), name, reference))
            self.gauges.append(gauge)

    def _stated(self, entity: str, series: str | None = None) -> float | None:
        noise = self._options.noise
        return noise.get(entity, noise.get(series or "")) if isinstance(noise, dict) else noise

    def _usual(self, levels: Sequence[Floats]) -> float:
        """The level in the net that has most of it. An entity that all lack is measured as the data were."""
        return max(float(np.median(own)) for own in levels) or self._level

    def _of_series(self, shown: _Shown, stated: float | None, courses: Sequence[Floats]) -> Gauge:
        gauge = shown.gauge
        if stated is not None:
            return Gauge(gauge.floor * stated / gauge.share, stated) if shown.logged else Gauge(stated)
        return gauge._replace(top=max(gauge.top, *(float(np.median(own, axis=0).max()) for own in courses)))

    def _of_amount(self, level: float, stated: float | None, courses: Sequence[Floats]) -> Gauge:
        if self._logged:
            return Gauge((stated or self._variation) * _FAINTEST * level, stated or self._variation)
        if stated is not None:
            return Gauge(stated)
        top = max(level, *(float(np.median(own, axis=0).max()) for own in courses))
        return Gauge(self._variation * level, top=top)

    def _of_ratio(
        self, at: int, stated: float | None, courses: Sequence[Floats], levels: Sequence[Floats], allowed: Mask
    ) -> tuple[Gauge, int]:
        """The reference is where the entity is surest to be high in every net. Both measurements bring their noise."""
        variation = self._variation if stated is None else stated / (1.0 if self._logged else self._level)
        levels = [np.where(own > 0, own, self._usual(levels)) for own in levels]
        shapes = [course / level[:, None] for course, level in zip(courses, levels, strict=True)]
        heights = np.mean([np.log(np.maximum(own, variation)).mean(axis=0) for own in shapes], axis=0)
        moment = int(np.where(allowed, heights.round(6), -np.inf).argmax())
        for divisors, shape, level in zip(self._divisors, shapes, levels, strict=True):
            divisors[:, at] = level * np.maximum(shape[:, moment], min(variation, 0.5))
        if self._logged:
            return Gauge(math.sqrt(2) * variation * _FAINTEST, math.sqrt(2) * variation), moment
        noise = variation / math.exp(heights[moment])
        return Gauge(noise, noise), moment

    def readings(self, knockout: str | None, times: Floats, entities: slice = ALL) -> list[Floats]:
        """What each net's draws would show without noise (draw, entity, time). NaN where a run fails."""
        pairs = zip(self._forecasters, self._divisors, strict=True)
        return [own.courses(knockout, times, self._measured, entities) / by[:, entities, None] for own, by in pairs]

    def standardised(self, readings: Floats, entities: Ints) -> Floats:
        """(entity, time, draw) of these entities, on the scale where the mean of the replicates has the noise 1."""
        each = [self.gauges[at].standardised(readings[:, at].T) for at in entities.tolist()]
        return np.stack(each) * math.sqrt(self._options.replicates)
