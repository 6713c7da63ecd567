"""Templates for rates, and the upkeep of a rate when its process gains or loses an arc."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from msgspec.structs import replace

from hfpn_studio.editing.names import free_name, names_in_data
from hfpn_studio.editing.parts import is_arc
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, names_in, parse, to_text
from hfpn_studio.model import Arc, ArcKey, Element, Entity, Formula, Net, Parameter, Process, Signal
from hfpn_studio.model.references import arcs_of_process, mentioned_by, named_in, references, users
from hfpn_studio.project import Project

RATE_CONSTANT = 0.1  # a level of 1 then changes visibly within the default 100 time units
THRESHOLD = 0.5

_unswept: ContextVar[set[str] | None] = ContextVar("unswept", default=None)


class Law(NamedTuple):
    """`factor` multiplies mass action. In it {0} and {1} are the entities that fill the `roles`.

    Its other fields are new parameters, with the values in `constants`. A law with a `gate` adds such an arc instead.
    """

    title: str
    summary: str
    roles: tuple[str, ...] = ()
    factor: str = ""
    constants: tuple[tuple[str, float], ...] = ()
    gate: str = ""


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
    """Give a process the rate law, with `fillers` in its roles. Other regulators keep their factors and arcs."""
    net, law = project.net, LAWS[key]
    process = net[name]
    if not isinstance(process, Process) or process.kind not in ("continuous", "stochastic"):
        raise HfpnError(f"{process.title} has no rate. Choose a continuous or stochastic process.")
    chosen = [net[filler].name for filler in fillers]
    if len(set(chosen)) != len(law.roles):
        raise HfpnError(f"{law.title} needs: {', '.join(law.roles).lower() or 'no entity'}. Choose one for each.")
    with sweeping(project, [process]):
        old = _factors(process.rate)
        constant = next((text for text in old if isinstance(net.find(text), Parameter)), None)
        factors = [constant or new_parameter(project, "k", name, _number_in(old))]
        arcs = [arc for arc in process.arcs if arc.kind in ("input", "output") or arc.entity not in chosen]
        if key != "constant":
            inputs = {arc.entity: arc for arc in arcs_of_process(net, process) if arc.kind == "input"}
            factors += [_order(process, arc) for arc in inputs.values() if law.gate or arc.entity not in chosen]
            for text in old:
                read = _entities_in(net, text)
                if read and not read & {*chosen, *inputs}:
                    factors += map(identifier, sorted(read)) if key == "mass-action" else [text]
        if law.gate:
            arcs.append(Arc(law.gate, chosen[0], new_threshold(project, name, chosen[0])))  # type: ignore[arg-type]
        elif law.factor:
            constants = {symbol: new_parameter(project, symbol, name, value) for symbol, value in law.constants}
            factors.append(law.factor.format(*map(identifier, chosen), **constants))
        net.put(replace(process, rate=" * ".join(factors), arcs=tuple(arcs)))


def with_hill_form(project: Project, process: Process, key: ArcKey) -> Process:
    """The process, with a Hill factor in place of an activator or inhibitor arc. The threshold becomes its K."""
    net, factors = project.net, _factors(process.rate)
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


def _order(process: Process, arc: Arc) -> str:
    """An input's factor under mass action. Random firings count the ways to pick their molecules."""
    spelled, weight = identifier(arc.entity), arc.value
    if not isinstance(weight, float) or weight % 1 or not 1 < weight <= 8:
        return spelled
    if process.kind == "stochastic":
        return " * ".join([spelled, *(f"({spelled} - {taken})" for taken in range(1, int(weight)))])
    return f"{spelled}^{weight:g}"


def _factors(rate: Formula | None) -> list[str]:
    """The rate as a product, each factor in brackets if it needs them. One that cannot be read has none."""
    try:
        rest, factors = parse(str(rate)), list[Expr]()
    except HfpnError:
        return []
    while rest.op == "*":
        factors.append(rest.args[1])
        rest = rest.args[0]
    bare = ("symbol", "number", "call", "concentration", "^")
    texts = [to_text(tree) if tree.op in bare else f"({to_text(tree)})" for tree in (rest, *reversed(factors))]
    return [] if rate is None else texts


def _entities_in(net: Net, text: str) -> set[str]:
    return {e.name for e in map(net.find, names_in(parse(text))) if isinstance(e, Entity | Signal)}


def with_factor(net: Net, process: Process, arc: Arc) -> Process:
    """The process, with the entity of a new input or modifier arc in its rate, unless that reads it already."""
    factors = _factors(process.rate)
    if not factors or any(arc.entity in _entities_in(net, text) for text in factors):
        return process
    return replace(process, rate=" * ".join([*factors, _order(process, arc)]))


def without_factor(net: Net, process: Process, entity: str) -> Process:
    """The process, without those factors of its rate that read the entity, if they read no other."""
    factors = _factors(process.rate)
    dropped = [text for text in factors if entity in _entities_in(net, text)]
    if not dropped or len(dropped) == len(factors) or any(len(_entities_in(net, text)) > 1 for text in dropped):
        return process
    return replace(process, rate=" * ".join(text for text in factors if text not in dropped))


def follows_mass_action(net: Net, process: Process) -> bool:
    """Whether the rate is a product that has each input in its order, so that a new input belongs in it too."""
    factors = _factors(process.rate)
    inputs = [arc for arc in arcs_of_process(net, process) if arc.kind == "input"]
    own = [text for text in factors if _entities_in(net, text) & {arc.entity for arc in inputs}]
    return bool(factors) and sorted(own) == sorted(text for arc in inputs for text in _factors(_order(process, arc)))


def keeping_mass_action(net: Net, process: Process, change: Callable[[Process], Process]) -> Process:
    """The changed process. If it followed mass action, it does so for its new inputs, weights and kind."""
    changed = change(process)
    if changed.rate is None or not follows_mass_action(net, process) or follows_mass_action(net, changed):
        return changed
    before, after = ([a for a in arcs_of_process(net, own) if a.kind == "input"] for own in (process, changed))
    used = {arc.entity for arc in before}
    kept = [text for text in _factors(process.rate) if not _entities_in(net, text) & used] or ["1"]
    read = {name for text in kept for name in _entities_in(net, text)}
    return replace(changed, rate=" * ".join([*kept, *(_order(changed, a) for a in after if a.entity not in read)]))


@contextmanager
def sweeping(project: Project, elements: Iterable[Process | Entity | Signal]) -> Iterator[None]:
    """On leaving, remove the parameters that these elements used and nothing uses any longer."""
    net = project.net
    used = {other.name for element in elements for other in references(net, element) if isinstance(other, Parameter)}
    yield
    if (later := _unswept.get()) is None:
        _sweep(project, used)
    else:
        later |= used


@contextmanager
def sweeping_once(project: Project) -> Iterator[None]:
    """Put off all sweeping to the end. Each sweep reads the whole net, which is too slow to do for every row."""
    used: set[str] = set()
    token = _unswept.set(used)
    try:
        yield
    finally:
        _unswept.reset(token)
    _sweep(project, used)


def _sweep(project: Project, used: set[str]) -> None:
    if used:
        net, needed, in_data = project.net, users(project.net), names_in_data(project)
        for name in used:
            if name in net and name not in needed and identifier(name) not in in_data:
                net.remove(name)


def parameters_of(net: Net, process: Element) -> list[Parameter]:
    """Those that the element's own formulas name."""
    return list({e.name: e for e in named_in(net, mentioned_by(process)) if isinstance(e, Parameter)}.values())
