"""Marking values as unknown, with priors that suit them, and putting estimates into a net."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import identifier, parse
from hfpn_studio.expressions.tree import names_in, postorder
from hfpn_studio.model import Entity, Net, Quantity
from hfpn_studio.model.net import formulas_of
from hfpn_studio.priors import BoundedNormal, LogNormal, PositiveNormal, Prior, Uniform
from hfpn_studio.project import Project


def why_fixed(quantity: Quantity) -> str:
    """Why it cannot be estimated, if it cannot."""
    if isinstance(quantity, Entity) and quantity.kind == "discrete":
        return "It holds whole tokens, so it cannot be estimated."
    if isinstance(quantity.value, str):
        return "Its value follows from a formula. Estimate the values in that."
    return ""


def set_unknown(net: Net, names: Iterable[str], unknown: bool) -> None:
    """What has a prior already keeps it, and what cannot be estimated is passed over."""
    priors = _Priors(net)
    for quantity in map(net.quantity, names):
        if not unknown:
            net.put(replace(quantity, prior=None))
        elif quantity.prior is None and not why_fixed(quantity):
            net.put(replace(quantity, prior=priors.default(quantity)))


def guessed(base: Net, variant: Net) -> list[str]:
    """The values that a variant adds and leaves fixed, of the kinds that its base estimates."""
    kinds = {type(own) for own in base.quantities.values() if own.prior is not None}
    new = (own for name, own in variant.quantities.items() if name not in base and type(own) in kinds)
    return [own.name for own in new if own.prior is None and not why_fixed(own)]


class _Priors:
    def __init__(self, net: Net) -> None:
        self._exponents = _exponents(net)
        self._typical = {
            is_entity: _middle(own.value for own in net.quantities.values() if isinstance(own, Entity) == is_entity)
            for is_entity in (False, True)
        }

    def default(self, quantity: Quantity) -> Prior:
        """Within a factor of five of the value, nine times in ten. A value of 0 borrows the size of its kin."""
        value, is_entity = _rounded(float(quantity.value)), isinstance(quantity, Entity)
        if isinstance(quantity, Entity) and quantity.maximum is not None and quantity.minimum is not None:
            return Uniform(quantity.minimum, quantity.maximum)
        if value < 0:
            return BoundedNormal(value, -value, _rounded(10 * value), _rounded(-10 * value))
        if not value:
            return PositiveNormal(0.0, self._typical[is_entity])
        return LogNormal(value, 0.5 if identifier(quantity.name) in self._exponents else 1.0)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _middle(values: Iterable[object]) -> float:
    positive = sorted(value for value in values if isinstance(value, float) and value > 0)
    return _rounded(positive[len(positive) // 2]) if positive else 1.0


def _exponents(net: Net) -> set[str]:
    """A power or a Hill coefficient acts far more steeply than a rate."""
    found: set[str] = set()
    for _, formula in (pair for element in net for pair in formulas_of(element)):
        with suppress(HfpnError):
            for term in postorder(parse(formula)) if isinstance(formula, str) else ():
                if term.op == "^" or (term.op == "call" and term.value in ("hill", "hill_repression", "pow")):
                    found.update(names_in(*term.args[-1:]))
    return found


def apply_estimates(project: Project, estimates: Mapping[str, Mapping[str, float]]) -> list[str]:
    """By net. A value is set only where it is still unknown, so that none which was fixed since is overwritten.

    Returns the unknowns that were not set.
    """
    count, missed = 0, []
    for net in project.nets:
        own = {n: v for n, v in estimates.get(net.name, {}).items() if getattr(net.find(n), "prior", None) is not None}
        net.set_values(own)
        count += len(own)
        missed += [name for name in estimates.get(net.name, ()) if name not in own and "@" not in name]
    if not count:
        raise HfpnError("The project no longer has the net or any of the unknowns of this run, so nothing was set.")
    return missed
