"""The weights of immediate transitions.

A tie between processes is drawn with equal chances, so the net draws by weight for itself: two processes toss a fair
coin for each binary digit of a random number, and a third turns that number into the ticket of one transition.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from hfpn_studio.expressions import Expr, as_tree, names_in, symbol_of
from hfpn_studio.expressions.tree import ZERO, all_of, number, select, total
from hfpn_studio.formats.petri.dialect import Dialect, written
from hfpn_studio.formats.petri.transitions import Translated
from hfpn_studio.model import Arc, Entity, Net, Process

DIGITS = 30


def add_lottery(dialect: Dialect, transitions: Iterable[Translated]) -> list[str]:
    """Returns the nodes that it added, which are none where rivals have equal weights."""
    net, levels = dialect.net, defaultdict[float, list[tuple[Process, Expr]]](list)
    for process, _, weight in transitions:
        if weight is not None:
            levels[float(process.priority)].append((process, weight))
    unequal = {level: rivals for level, rivals in levels.items() if _matter(net, {own for _, own in rivals})}
    if not unequal:
        return []
    draw = net.add_entity(dialect.claim("random number")).name
    tosses = net.add_entity(dialect.claim("tosses"), DIGITS, kind="discrete").name
    added, inputs = [draw, tosses], {tosses: 1.0, draw: written(symbol_of(draw) / 2)}
    for side, outputs in (("heads", {draw: 0.5}), ("tails", {})):
        added.append(dialect.claim(side))
        net.add_process(added[-1], kind="discrete", priority=max(levels) + 1, inputs=inputs, outputs=outputs)
    for level, rivals in unequal.items():
        added += _add_draw(dialect, level, rivals, draw, tosses)
    return added


def _matter(net: Net, weights: set[Expr]) -> bool:
    """Equal weights matter too if they can be 0, which keeps a transition from firing."""
    first = next(iter(weights))
    return len(weights) > 1 or first is ZERO or any(isinstance(net.find(name), Entity) for name in names_in(first))


def _add_draw(dialect: Dialect, level: float, rivals: list[tuple[Process, Expr]], draw: str, tosses: str) -> list[str]:
    net, sums = dialect.net, [ZERO]
    ticket = net.add_entity(dialect.claim("ticket"), kind="discrete").name
    for count, (process, weight) in enumerate(rivals, 1):
        name = dialect.claim(f"weights up to {process.name}")
        net.add_derived(name, written(sums[-1] + select(_enabled(net, process), weight, 0)))
        sums.append(symbol_of(name))
        # Of those that the ticket can pay for, the dearest goes first.
        arcs = (*process.arcs, Arc("input", ticket, float(count)))
        net.put(replace(process, arcs=arcs, priority=level + count / (len(rivals) + 1)))
    winner = 1 + total(part <= symbol_of(draw) * sums[-1] for part in sums[1:-1])
    chooser = net.add_process(
        dialect.claim("draw by weight"),
        kind="discrete",
        priority=level,
        outputs={ticket: written(winner), tosses: DIGITS},
        activators={name: 0},
        inhibitors={ticket: 0},
    )
    return [ticket, chooser.name]


def _enabled(net: Net, process: Process) -> Expr:
    tests, taken = [], {arc.entity: as_tree(arc.value) for arc in process.arcs if arc.kind == "input"}
    for arc in process.arcs:
        entity, amount, value = net[arc.entity], symbol_of(arc.entity), as_tree(arc.value)
        if arc.kind == "output" and isinstance(entity, Entity) and entity.maximum is not None:
            tests.append(amount + value - taken.get(arc.entity, ZERO) <= number(entity.maximum))
        elif arc.kind in ("input", "activator", "inhibitor"):
            tests.append({"input": amount >= value, "activator": amount > value}.get(arc.kind) or amount <= value)
    return all_of(tests)
