"""The values that a problem estimates, in the coordinates that searches use: z = log θ.

For a value that may be negative, z is θ in units that suit its prior.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Conditions
from hfpn_studio.model import Compartment, Entity, Net, Quantity
from hfpn_studio.priors import BoundedLogNormal, LogNormal, PositiveNormal, Prior, Uniform

_TETHER = 4.0  # a distance in z that the early search pays one unit for
_VAGUE = 100.0  # the error of a value that nothing determines, in multiples of itself
_REACH = 25.0  # how far z may go from the prior's median where nothing else bounds it


def own_start(entity: str, experiment: str) -> str:
    return f"{entity}@{experiment}"


class Unknowns:
    """Each quantity with a prior, and the initial values of the experiments that estimate their own.

    `aliases[e]` maps a quantity to the name under which experiment `e` takes its value, where that differs.
    `levels` has a typical amount of each entity, for an own initial value that has no prior.
    """

    def __init__(self, net: Net, experiments: Sequence[Conditions], levels: Mapping[str, float]) -> None:
        own: dict[str, tuple[Quantity, Prior]] = {}
        self.aliases: list[dict[str, str]] = [{} for _ in experiments]
        shared = any(conditions.start != "estimated" for conditions in experiments)
        for conditions, aliases in zip(experiments, self.aliases, strict=True):
            if conditions.start != "estimated":
                continue
            for name, entity in net.entities.items():
                if entity.kind == "continuous" and not entity.boundary and name not in conditions.values:
                    if shared:
                        aliases[name] = own_start(name, conditions.name)
                    own[aliases.get(name, name)] = entity, entity.prior or PositiveNormal(0.0, 3 * levels[name])
            shared = True  # the first to estimate its start had the plain names, if they were free

        # In the order of a saved file, so that a seed gives the same draws after saving.
        replaced = [
            {*values, *aliases}
            for conditions, aliases in zip(experiments, self.aliases, strict=True)
            for values in (*conditions.before, conditions.values)
        ]
        found: dict[str, tuple[Quantity, Prior]] = {
            name: (quantity, quantity.prior)
            for name, quantity in (net.all(Compartment) | net.parameters | net.entities).items()
            if quantity.prior is not None and not all(name in names for names in replaced)
        }
        found |= own
        self.names = list(found)
        self.priors = [prior for _, prior in found.values()]
        penalties = [prior.penalty() for prior in self.priors]
        self._on_log_scale = np.array([penalty.on_log_scale for penalty in penalties], bool)
        self._centre = np.array([penalty.centre for penalty in penalties])
        self._width = np.array([penalty.width for penalty in penalties])
        self._sharp = np.array([penalty.sharp for penalty in penalties], bool)
        self._jacobian = np.array([penalty.jacobian for penalty in penalties])
        self._all_log_normal = self._on_log_scale.all() and not (self._sharp.any() or self._jacobian.any())
        ranges = [_range(*pair) for pair in found.values()]
        self.signed = np.array([lower < 0 for lower, _ in ranges], bool)
        spans = [np.ptp(prior.quantile(np.array([0.16, 0.84]))) for prior in self.priors]
        self._unit = np.where(self.signed, np.array(spans) / 4, 1.0)
        middle = self.quantiles(np.full((1, len(found)), 0.5))[0]
        bounds = np.array([_bounds(*own) for own in zip(ranges, middle, self._unit, strict=True)]).reshape(-1, 2)
        self.lower, self.upper = bounds.T
        self.middle = self.clip(middle)
        slides = np.array([not isinstance(prior, LogNormal | BoundedLogNormal) for prior in self.priors], bool)
        self.tether_slopes = slides / _TETHER
        tails = self.quantiles(np.array([[0.16], [0.84]]).repeat(len(found), axis=1))
        tails = np.where(self._on_log_scale, tails, self.theta(tails))
        self._spread = (tails[1] - tails[0]) / 2  # of log θ or θ, whichever the prior is in

    def __len__(self) -> int:
        return len(self.names)

    def theta(self, z: Floats) -> Floats:
        """The values for z (…, unknown)."""
        if not self.signed.any():
            return np.exp(z)
        return np.where(self.signed, z * self._unit, np.exp(z * ~self.signed))

    def z_of(self, theta: Floats) -> Floats:
        return np.where(self.signed, theta / self._unit, np.log(np.maximum(theta, 1e-300)))

    def slopes(self, theta: Floats) -> Floats:
        """dθ / dz"""
        return np.where(self.signed, self._unit, theta)

    def named(self, z: Floats) -> dict[str, float]:
        return dict(zip(self.names, self.theta(z).tolist(), strict=True))

    def quantiles(self, probabilities: Floats) -> Floats:
        columns = [prior.quantile(column) for prior, column in zip(self.priors, probabilities.T, strict=True)]
        return self.z_of(np.array(columns).reshape(len(self), len(probabilities)).T)

    def clip(self, z: Floats) -> Floats:
        return np.minimum(np.maximum(z, self.lower), self.upper)

    def starts(self, seed: int, members: Sequence[int]) -> Floats:
        """z (member, unknown) drawn from the priors. A member's draw depends on the seed and its index alone."""
        uniforms = np.array([np.random.default_rng([seed, m]).uniform(1e-9, 1 - 1e-9, len(self)) for m in members])
        return self.widened(self.quantiles(uniforms), uniforms, np.array(members) % 2 == 1)

    def widened(self, z: Floats, uniforms: Floats, members: Mask) -> Floats:
        """Nine in ten draws from a wide uniform prior are in its top decade, so these members spread over three."""
        spread = self.upper - uniforms * np.minimum(self.upper - self.lower, math.log(1000))
        uniform = np.array([isinstance(prior, Uniform) for prior in self.priors], bool)
        return self.clip(np.where(members[:, None] & uniform & ~self.signed, spread, z))

    def residuals(self, z: Floats) -> tuple[Floats, Floats]:
        """The terms whose squares sum to −2 log prior, up to a constant, and their slopes in z."""
        if self._all_log_normal:
            return (z - self._centre) / self._width, np.ones(z.shape) / self._width
        theta = self.theta(z)
        value, slope = np.where(self._on_log_scale, z, theta), np.where(self._on_log_scale, 1.0, self.slopes(theta))
        t, slope = (value - self._centre) / self._width, slope / self._width
        if not (self._sharp.any() or self._jacobian.any()):
            return t, slope
        tilt = self._jacobian * np.isfinite(self._width)
        root = np.sqrt(2 * np.abs(t) + 2 * tilt * np.maximum(z - self.lower, 0))
        sharp_slope = (np.sign(t) * slope + tilt) / np.maximum(root, 1e-3)
        shifted = t + np.where(tilt > 0, self._width, 0.0)  # t² + 2 z, with the square completed
        return np.where(self._sharp, root, shifted), np.where(self._sharp, sharp_slope, slope)

    def tether(self, z: Floats) -> Floats:
        """Weak residuals for the early search, for each prior that lets z slide far at no cost.

        Near θ = 0 nothing has a slope in z, so a value that slid there could not come back.
        """
        return (z - self.middle) * self.tether_slopes

    def variance(self, z: Floats) -> Floats:
        """The variance of each prior, carried over to z at this point."""
        return np.square(self._spread / np.where(self._on_log_scale, 1.0, self.slopes(self.theta(z))))

    def penalty(self, z: Floats) -> Floats:
        return np.square(self.residuals(z)[0]).sum(axis=-1)


class Unweighted(Unknowns):
    """The same unknowns, whose priors bound them and seed the starts but cost nothing."""

    def __init__(self, unknowns: Unknowns) -> None:
        vars(self).update(vars(unknowns))
        self._width = np.full(len(self), math.inf)
        self.tether_slopes = np.full(len(self), 1 / _TETHER)

    def variance(self, z: Floats) -> Floats:
        """So wide that it only keeps the error finite where the data say nothing."""
        return _VAGUE**2 * np.maximum(super().variance(z), np.exp(2 * np.maximum(self.middle - z, 0)))


def _range(quantity: Quantity, prior: Prior) -> tuple[float, float]:
    penalty = prior.penalty()
    lower, upper = penalty.lower, penalty.upper
    if isinstance(quantity, Entity):
        if quantity.kind == "discrete":
            raise HfpnError(
                f"{quantity.title} holds whole tokens, so its initial value cannot be estimated. "
                "Remove its prior, or make it continuous."
            )
        lower = lower if quantity.minimum is None else max(lower, quantity.minimum)
        upper = upper if quantity.maximum is None else min(upper, quantity.maximum)
        if lower >= upper:
            raise HfpnError(f"{quantity.title}: its prior lies outside its minimum and maximum. Change one of them.")
    return lower, upper


def _bounds(of_theta: tuple[float, float], middle: float, unit: float) -> tuple[float, float]:
    lower, upper = of_theta
    if lower < 0:
        return lower / unit * (1 - 1e-15), upper / unit - abs(upper / unit) * 1e-15
    # A hair inside, so that exp(log(bound)) cannot round to the wrong side.
    top = math.log(upper) - 1e-13 if upper < math.inf else max(middle, math.log(lower or 1e-300)) + _REACH
    return math.log(lower) + 1e-13 if lower > 0 else min(middle, top) - _REACH, top
