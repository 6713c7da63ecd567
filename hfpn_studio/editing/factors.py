"""A rate as a product, and its upkeep when its process gains or loses an arc.

Only factors of the shapes that the editor writes are ever added or dropped. Any other is the user's own.
"""

from collections.abc import Callable

from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, parse, to_text
from hfpn_studio.model import Arc, Formula, Net, Process
from hfpn_studio.model.references import arcs_of_process

_TEMPLATES = ("michaelis_menten", "hill", "hill_repression")


def order_of(process: Process, arc: Arc) -> str:
    """An input's factor under mass action. Random firings count the ways to pick their molecules."""
    spelled, weight = identifier(arc.entity), arc.value
    if not isinstance(weight, float) or weight % 1 or not 1 < weight <= 8:
        return spelled
    if process.kind == "stochastic":
        return " * ".join([spelled, *(f"({spelled} - {taken})" for taken in range(1, int(weight)))])
    return f"{spelled}^{weight:g}"


def factors_of(rate: Formula | None) -> list[str]:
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


def entities_in(net: Net, factor: str) -> set[str]:
    """The entities and signals that it reads, through other formulas too."""
    return {arc.entity for arc in arcs_of_process(net, Process("", rate=factor))}


def subject_of(net: Net, factor: str) -> str | None:
    """The entity A, if the factor is A, a power of it, (A - 1) or the like, or a template of A alone."""
    tree, read = parse(factor), entities_in(net, factor)
    shaped = tree.op == "^" or tree.value in _TEMPLATES or (tree.op == "-" and tree.args[1].op == "number")
    base = tree.args[0] if shaped and tree.args else tree
    element = net.find(base.value) if base.op in ("symbol", "concentration") else None
    return element.name if element is not None and read == {element.name} else None


def inputs_of(net: Net, process: Process) -> list[Arc]:
    return [arc for arc in arcs_of_process(net, process) if arc.kind == "input"]


def with_factor(net: Net, process: Process, arc: Arc) -> Process:
    """The process, with the entity of a new modifier arc in its rate, unless that reads it already."""
    factors = factors_of(process.rate)
    if not factors or arc.entity in entities_in(net, str(process.rate)):
        return process
    return replace(process, rate=" * ".join([*factors, order_of(process, arc)]))


def without_factor(net: Net, process: Process, entity: str) -> Process:
    """The process, without the entity's own factors, if no other part of its rate reads it."""
    factors = factors_of(process.rate)
    kept = [text for text in factors if subject_of(net, text) != entity]
    if not kept or kept == factors or any(entity in entities_in(net, text) for text in kept):
        return process
    return replace(process, rate=" * ".join(kept))


def follows_mass_action(net: Net, process: Process) -> bool:
    """Whether the rate is a product of constants, of each input in its order, and of regulators' own factors."""
    factors, inputs = factors_of(process.rate), inputs_of(net, process)
    subjects = {text: subject_of(net, text) for text in factors}
    if not isinstance(process.rate, str) or not all(
        subject or (parse(text).op in ("symbol", "number") and not entities_in(net, text))
        for text, subject in subjects.items()
    ):
        return False
    own = [text for text in factors if subjects[text] in {arc.entity for arc in inputs}]
    return bool(factors) and sorted(own) == sorted(
        text for arc in inputs for text in factors_of(order_of(process, arc))
    )


def keeping_mass_action(net: Net, process: Process, change: Callable[[Process], Process]) -> Process:
    """The changed process. If it followed mass action, it does so for its new inputs, weights and kind."""
    changed = change(process)
    if changed.rate is None or not follows_mass_action(net, process) or follows_mass_action(net, changed):
        return changed
    used = {arc.entity for arc in inputs_of(net, process)}
    kept = [text for text in factors_of(process.rate) if subject_of(net, text) not in used] or ["1"]
    read = {subject_of(net, text) for text in kept}
    orders = (order_of(changed, arc) for arc in inputs_of(net, changed) if arc.entity not in read)
    return replace(changed, rate=" * ".join([*kept, *orders]))
