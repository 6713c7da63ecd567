"""What a result says of each unknown, beside what its prior said."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.figures.description import (
    NEUTRAL,
    Area,
    Bars,
    Key,
    Line,
    Panel,
    Plot,
    Points,
    Range,
    Scale,
    SideBySide,
    colour,
    range_of,
    shortened,
)

MOST_UNKNOWNS = 48
_MOST_ROWS = 24  # in one column of estimates
_EDGE = float(ndtri(0.95))
_BINS = 200
_WIDEST = 12  # an axis, in widths of the posterior on it


class Choice(NamedTuple):
    """Positions among a problem's unknowns, and a sentence for the caption if some are left out."""

    positions: list[int]
    remark: str


def positions_of(problem: Problem, chosen: Sequence[str]) -> list[int]:
    known, found = {name: at for at, name in enumerate(problem.unknowns)}, []
    for name in chosen:
        own = getattr(problem.net.find(name), "name", name) if isinstance(name, str) else None
        if own not in known:
            hint = did_you_mean(str(name), list(known)) or " Only a value with a prior is one."
            raise HfpnError(f"There is no unknown named {name!r}.{hint}")
        found.append(known[own])
    return list(dict.fromkeys(found))


def choose(problem: Problem, chosen: Sequence[str], order: Floats, room: int, which: str) -> Choice:
    """Those `chosen`, or else as many as there is `room` for of those that are lowest in `order`."""
    if own := positions_of(problem, chosen):
        left_out = f" Showing the first {MOST_UNKNOWNS} of the {len(own):,} chosen."
        return Choice(own[:MOST_UNKNOWNS], left_out * (len(own) > MOST_UNKNOWNS))
    own = sorted(np.argsort(order, kind="stable")[:room].tolist())
    return Choice(own, f" Showing the {room} of {len(order):,} unknowns {which}." * (len(order) > room))


def _prior_edges(problem: Problem, deviations: float) -> Floats:
    """(2, unknown): the values as far out as so many standard deviations of a normal distribution."""
    coordinates = Coordinates(problem.free_run.unknowns)
    return coordinates.values(np.outer([-deviations, deviations], np.ones(len(coordinates)))).columns.T


def describe_estimates(fit: Fit, chosen: Sequence[str] = ()) -> Plot:
    problem, unknowns = fit.problem, fit.problem.free_run.unknowns
    values, errors, determined = np.array(
        [(own.value, own.error, own.determined) for own in map(fit.estimates.__getitem__, unknowns.names)]
    ).T
    # The errors are those of the logarithms, times the values.
    z, priors, spreads = unknowns.z_of(values), _prior_edges(problem, _EDGE), errors / unknowns.slopes(values)
    low, high = unknowns.theta(unknowns.clip(z + np.outer([-_EDGE, _EDGE], np.nan_to_num(spreads, nan=np.inf))))
    shown, remark = choose(problem, chosen, spreads, MOST_UNKNOWNS, "with the least relative error")
    core = np.concatenate([values[shown], priors[:, shown].ravel()])
    log, ends = not unknowns.signed[shown].any(), np.append(low[shown], high[shown])
    ends = np.clip(ends, core.min() / 3 if log else core.min() - np.ptp(core), np.abs(core).max() * 3)
    scale = Scale("value", range_of(np.concatenate([core, ends])[:, None], log, 0.03), log=log)
    columns = math.ceil(len(shown) / _MOST_ROWS)
    height, panels = math.ceil(len(shown) / columns), []
    for first in range(0, len(shown), height):
        own = np.array(shown[first : first + height])
        rows, kinds = np.arange(float(len(own))), [determined[own] > 0, determined[own] == 0]
        looks = list(zip(kinds, (colour(0), colour(1)), (False, True), strict=True))
        bars = [Bars(rows, priors[0, own], priors[1, own], NEUTRAL, "90% of the prior", broad=True)]
        bars += [Bars(rows[at], low[own[at]], high[own[at]], ink, "90% interval") for at, ink, _ in looks]
        points = tuple(Points(values[own[at]], rows[at], ink, hollow, label="estimate") for at, ink, hollow in looks)
        names = (*(shortened(unknowns.names[at]) for at in own), *[""] * (height - len(own)))
        panels.append(Panel("", points=points, name=f"from {first}", bars=tuple(bars), across=scale, categories=names))
    keys = (
        *[Key("determined by the data", colour(0), "point")] * bool(determined[shown].any()),
        *[Key("not determined", colour(1), "hollow")] * (not determined[shown].all()),
        Key("90% interval", colour(0) if determined[shown].all() else NEUTRAL),
        Key("90% of the prior", NEUTRAL, "band"),
    )
    caption = (
        f"The data determine {int(determined.sum()):,} of {len(values):,} unknown{'s' * (len(values) > 1)}. Each "
        "interval is 1.64 standard errors of the logarithm either way, from the curvature at the estimate."
    )
    return SideBySide(fit.verdict, caption + remark, "Value", tuple(panels), keys, columns=columns)


class Margin:
    """The draws of one unknown along y, which is θ or log θ, whichever its prior is stated in."""

    def __init__(self, posterior: Posterior, position: int) -> None:
        unknowns, self.name = posterior.problem.free_run.unknowns, posterior.names[position]
        self._penalty, self.draws = unknowns.priors[position].penalty(), posterior.draws[:, position]
        self.log = self._penalty.on_log_scale
        ends = unknowns.theta(np.array([unknowns.lower, unknowns.upper]))[:, position]
        self.y, self.bounds = self.along(np.clip(self.draws, *ends)), self.along(ends)
        size = min(len(self.y), posterior.sample.marginals[self.name].effective_size or math.inf)
        self._width = _bandwidth(self.y, max(size, 100)) or 1e-4 * (1.0 if self.log else abs(self.y[0]))
        low, high = np.quantile(self.y, [0.001, 0.999])
        self.reach: Range = max(low - 3 * self._width, self.bounds[0]), min(high + 3 * self._width, self.bounds[1])

    def along(self, values: Floats) -> Floats:
        return np.log(values) if self.log else values

    def values(self, y: Floats) -> Floats:
        return np.exp(y) if self.log else y

    def scale(self, reach: Range) -> Scale:
        limits = range_of(self.values(np.array(reach))[:, None], self.log, 0.02)
        return Scale(self.name, limits, self.log, shortened(self.name, 20))

    def posterior(self) -> Line:
        """A kernel estimate with a peak of 1. It is folded back at the ends, so that it does not sag at a bound."""
        counts, edges = np.histogram(self.y, _BINS, self.reach)
        density = gaussian_filter1d(counts.astype(float), self._width / (edges[1] - edges[0]), mode="reflect")
        y = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
        return self._curve(y, np.pad(density, 1, "edge") / (density.max() or 1.0), colour(0), "posterior")

    def prior(self, reach: Range) -> Line:
        """With a peak of 1, which may lie out of reach."""
        y, (_, centre, width, *_) = np.linspace(*reach, _BINS), self._penalty
        squares = np.square((np.append(y, np.clip(centre, *self.bounds)) - centre) / width)
        squares = 2 * np.sqrt(squares) if self._penalty.sharp else squares
        return self._curve(y, np.exp((squares[-1] - squares[:-1]) / 2), NEUTRAL, "prior", fine=True)

    def _curve(self, y: Floats, heights: Floats, ink: str, label: str, fine: bool = False) -> Line:
        return Line(self.values(y), heights, ink, label=label, fine=fine)


def _bandwidth(y: Floats, size: float) -> float:
    """Silverman's rule. The narrowest quarter of the draws limits it, so that separate modes are not smeared."""
    ordered, quarter = np.sort(y), max(1, len(y) // 4)
    narrowest = (ordered[quarter:] - ordered[:-quarter]).min(initial=math.inf) / 0.637
    return float(max(min(y.std(), 1.5 * narrowest) * size**-0.2, np.ptp(y) / _BINS))


def density_panel(title: str, name: str, scale: Scale, curves: Sequence[Line]) -> Panel:
    areas = tuple(Area(own.times, 0 * own.values, own.values, own.colour, opacity=_opacity(own)) for own in curves)
    return Panel(title, tuple(curves), name=name, limits=(0.0, 1.06), areas=areas, across=scale, bare=True)


def _opacity(curve: Line) -> float:
    return 0.15 if curve.fine else 0.35


def describe_marginals(posterior: Posterior, chosen: Sequence[str] = ()) -> Plot:
    problem = posterior.problem
    spreads = Coordinates(problem.free_run.unknowns).of(posterior.draws).std(axis=0)
    shown, remark = choose(problem, chosen, spreads, MOST_UNKNOWNS, "that the data narrow most")
    edges, panels, cropped = _prior_edges(problem, 2.8), [], False
    for position in shown:
        own = Margin(posterior, position)
        (low, high), (first, last) = own.reach, own.along(edges[:, position])
        room = (_WIDEST - 1) * (high - low) / 2
        cropped |= bool(first < low - room or last > high + room)
        reach = float(np.clip(first, low - room, low)), float(np.clip(last, high, high + room))
        panels.append(
            density_panel(shortened(own.name), own.name, own.scale(reach), [own.prior(reach), own.posterior()])
        )
    caption = "Each density is scaled to its own peak. A prior on the logarithm has a log axis."
    caption += " An axis shows only part of a prior that is far wider than its posterior." * cropped
    keys = Key("prior", NEUTRAL, "band", opacity=0.15), Key("posterior", colour(0), "band", opacity=0.35)
    return Plot(posterior.verdict, caption + remark, "Value", tuple(panels), keys)
