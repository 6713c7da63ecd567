"""The values that a problem estimates, in the coordinates that searches use: z = log θ."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.experiment import Conditions
from hfpn_studio.model import Compartment, Entity, Net, Quantity
from hfpn_studio.priors import LogNormal, PositiveNormal, Prior, Uniform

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
            {*conditions.values, *aliases} for conditions, aliases in zip(experiments, self.aliases, strict=True)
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
        middle = self.quantiles(np.full((1, len(found)), 0.5))[0]
        bounds = np.array([_bounds(*pair, z) for pair, z in zip(found.values(), middle, strict=True)]).reshape(-1, 2)
        self.lower, self.upper = bounds.T
        self.middle = self.clip(middle)
        slides = np.array([not isinstance(prior, LogNormal) for prior in self.priors], bool)
        self.tether_slopes = slides / _TETHER
        tails = self.quantiles(np.array([[0.16], [0.84]]).repeat(len(found), axis=1))
        tails = np.where(self._on_log_scale, tails, np.exp(tails))
        self._spread = (tails[1] - tails[0]) / 2  # of log θ or θ, whichever the prior is in

    def __len__(self) -> int:
        return len(self.names)

    def quantiles(self, probabilities: Floats) -> Floats:
        columns = [prior.quantile(column) for prior, column in zip(self.priors, probabilities.T, strict=True)]
        return np.log(np.array(columns).reshape(len(self), len(probabilities)).T)

    def clip(self, z: Floats) -> Floats:
        return np.clip(z, self.lower, self.upper)

    def starts(self, seed: int, members: Sequence[int]) -> Floats:
        """z (member, unknown) drawn from the priors. A member's draw depends on the seed and its index alone."""
        uniforms = np.array([np.random.default_rng([seed, m]).uniform(1e-9, 1 - 1e-9, len(self)) for m in members])
        return self.widened(self.quantiles(uniforms), uniforms, np.array(members) % 2 == 1)

    def widened(self, z: Floats, uniforms: Floats, members: Mask) -> Floats:
        """Nine in ten draws from a wide uniform prior are in its top decade, so these members spread over three."""
        spread = self.upper - uniforms * np.minimum(self.upper - self.lower, math.log(1000))
        uniform = np.array([isinstance(prior, Uniform) for prior in self.priors], bool)
        return self.clip(np.where(members[:, None] & uniform, spread, z))

    def residuals(self, z: Floats) -> tuple[Floats, Floats]:
        """The terms whose squares sum to −2 log prior, up to a constant, and their slopes in z."""
        theta = np.exp(z)
        value, slope = np.where(self._on_log_scale, z, theta), np.where(self._on_log_scale, 1.0, theta)
        return (value - self._centre) / self._width, slope / self._width

    def tether(self, z: Floats) -> Floats:
        """Weak residuals for the early search, for each prior that lets z slide far at no cost.

        Near θ = 0 nothing has a slope in z, so a value that slid there could not come back.
        """
        return (z - self.middle) * self.tether_slopes

    def variance(self, z: Floats) -> Floats:
        """The variance of each prior, carried over to z at this point."""
        return np.square(self._spread / np.where(self._on_log_scale, 1.0, np.exp(z)))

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


def _bounds(quantity: Quantity, prior: Prior, middle: float) -> tuple[float, float]:
    penalty = prior.penalty()
    lower, upper = penalty.lower, penalty.upper
    if isinstance(quantity, Entity):
        if quantity.kind == "discrete":
            raise HfpnError(
                f"{quantity.title} holds whole tokens, so its initial value cannot be estimated. "
                "Remove its prior, or make it continuous."
            )
        lower = max(lower, quantity.minimum or 0.0)
        upper = upper if quantity.maximum is None else min(upper, quantity.maximum)
        if lower >= upper:
            raise HfpnError(f"{quantity.title}: its prior lies outside its minimum and maximum. Change one of them.")
    # A hair inside, so that exp(log(bound)) cannot round to the wrong side.
    top = math.log(upper) - 1e-13 if upper < math.inf else max(middle, math.log(lower or 1e-300)) + _REACH
    return math.log(lower) + 1e-13 if lower > 0 else min(middle, top) - _REACH, top
