"""Templates for rates."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hfpn_studio.editing.factors import entities_in, factors_of, inputs_of, order_of, subject_of
from hfpn_studio.editing.names import free_name
from hfpn_studio.editing.parts import is_arc
from hfpn_studio.editing.sweeping import sweeping
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import identifier, parse
from hfpn_studio.model import Arc, ArcKey, Element, Entity, Formula, Net, Parameter, Process, Signal
from hfpn_studio.model.elements import ArcKind
from hfpn_studio.model.references import arcs_of_process, mentioned_by, named_in
from hfpn_studio.project import Project

RATE_CONSTANT = 0.1  # a level of 1 then changes visibly within the default 100 time units
THRESHOLD = 0.5


class Law(NamedTuple):
    """In `factor`, {0} and {1} are the entities that fill the `roles`.

    Its other fields are new parameters, with the values in `constants`. A law with a `gate` adds such an arc instead.
    """

    title: str
    summary: str
    roles: tuple[str, ...] = ()
    factor: str = ""
    constants: tuple[tuple[str, float], ...] = ()
    gate: ArcKind | None = None


_KINETICS = ("constant", "mass-action", "michaelis-menten")
_HILL = (("K", THRESHOLD), ("n", 4.0))
LAWS = {
    "constant": Law("Constant", "k"),
    "mass-action": Law("Mass action", "k · A, or k · A · B: the product of all that the process uses"),
    "michaelis-menten": Law(
        "Michaelis-Menten", "k · S / (K + S)", ("Substrate",), "michaelis_menten({0}, {K})", (("K", THRESHOLD),)
    ),
    "hill": Law("Hill activation", "k · Aⁿ / (Kⁿ + Aⁿ)", ("Activator",), "hill({0}, {K}, {n})", _HILL),
    "hill-repression": Law(
        "Hill repression", "k · Kⁿ / (Kⁿ + Rⁿ)", ("Repressor",), "hill_repression({0}, {K}, {n})", _HILL
    ),
    "goldbeter-koshland": Law(
        "Goldbeter-Koshland",
        "k · the active share of a protein that two saturated enzymes turn on and off",
        ("Activator", "Inactivator"),
        "goldbeter_koshland({0}, {1}, {J1}, {J2})",
        (("J1", 0.05), ("J2", 0.05)),
    ),
    "switch-on": Law("Switch on", "runs only while A is above a threshold", ("Activator",), gate="activator"),
    "switch-off": Law("Switch off", "stops while R is above a threshold", ("Repressor",), gate="inhibitor"),
}


def new_parameter(project: Project, prefix: str, owner: str, value: float) -> str:
    """Add a parameter that is named after its process, and return its name."""
    return project.net.add_parameter(free_name(project, f"{prefix}_{identifier(owner)}"), value).name


def new_threshold(project: Project, process: str, tested: str) -> Formula:
    element = project.net[tested]
    if isinstance(element, Entity) and element.kind != "continuous":
        return 0.0
    return new_parameter(project, f"s_{identifier(tested)}", process, THRESHOLD)


def candidates(net: Net, process: Process) -> list[str]:
    """The entities and signals that could fill a law's roles: those linked to the process first, outputs apart."""
    linked = [arc.entity for arc in arcs_of_process(net, process) if arc.kind != "output"]
    return list(dict.fromkeys([*linked, *(element.name for element in net if isinstance(element, Entity | Signal))]))


def apply_law(project: Project, name: str, key: str, fillers: Sequence[str] = ()) -> None:
    """Give a process the rate law, with `fillers` in its roles.

    The laws of kinetics replace how the rate depends on the inputs, and keep its regulators. The laws of
    regulation keep the rate, and replace only what it said of their own entities.
    """
    net, law = project.net, LAWS[key]
    process = net[name]
    if not isinstance(process, Process) or process.kind not in ("continuous", "stochastic"):
        raise HfpnError(f"{process.title} has no rate. Choose a continuous or stochastic process.")
    chosen = [net[filler].name for filler in fillers]
    if len(set(chosen)) != len(law.roles):
        raise HfpnError(f"{law.title} needs: {', '.join(law.roles).lower() or 'no entity'}. Choose one for each.")
    with sweeping(project, [process]):
        old, inputs = factors_of(process.rate), {arc.entity: arc for arc in inputs_of(net, process)}
        replaced = set(chosen) - inputs.keys() if law.gate else set(chosen)
        if key in _KINETICS or not old:
            constant = next((text for text in old if isinstance(net.find(text), Parameter)), None)
            factors = [constant or new_parameter(project, "k", name, _number_in(old))]
            if key != "constant":
                factors += [order_of(process, arc) for entity, arc in inputs.items() if entity not in replaced]
                factors += [text for text in old if (read := entities_in(net, text)) and not read & {*chosen, *inputs}]
        else:
            same = law.factor.format(*chosen, **dict(law.constants)).partition(",")[0] + ","
            factors = [own for own in old if subject_of(net, own) not in replaced and not own.startswith(same)] or ["1"]
        arcs = [arc for arc in process.arcs if arc.kind in ("input", "output") or arc.entity not in chosen]
        if law.gate:
            arcs.append(Arc(law.gate, chosen[0], new_threshold(project, name, chosen[0])))
        elif law.factor:
            constants = {symbol: new_parameter(project, symbol, name, value) for symbol, value in law.constants}
            factors.append(law.factor.format(*map(identifier, chosen), **constants))
        net.put(replace(process, rate=process.rate if factors == old else " * ".join(factors), arcs=tuple(arcs)))


def with_hill_form(project: Project, process: Process, key: ArcKey) -> Process:
    """The process, with a Hill factor in place of an activator or inhibitor arc. The threshold becomes its K."""
    net, factors = project.net, factors_of(process.rate)
    arc = next((arc for arc in process.arcs if is_arc(net, arc, key)), None)
    if arc is None or arc.kind not in ("activator", "inhibitor") or not factors:
        raise HfpnError(f"{process.title} needs a switch and a sound rate for this. Mend its rate first.")
    half = arc.value
    if isinstance(half, float):
        half = new_parameter(project, "K", process.name, half if half > 0 else THRESHOLD)
    law = LAWS["hill" if arc.kind == "activator" else "hill-repression"]
    steepness = new_parameter(project, "n", process.name, dict(law.constants)["n"])
    rate = " * ".join([*factors, law.factor.format(identifier(key.entity), K=half, n=steepness)])
    return replace(process, rate=rate, arcs=tuple(other for other in process.arcs if other is not arc))


def _number_in(factors: list[str]) -> float:
    number = next((parse(text) for text in factors if parse(text).op == "number"), None)
    return RATE_CONSTANT if number is None else number.value


def parameters_of(net: Net, process: Element) -> list[Parameter]:
    """Those that the element's own formulas name."""
    return list({e.name: e for e in named_in(net, mentioned_by(process)) if isinstance(e, Parameter)}.values())
