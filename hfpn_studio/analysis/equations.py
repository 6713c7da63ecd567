"""A net's equations, described once for LaTeX and for the window. A net with faults gives what it can.

Trees are as the user wrote them: nothing that has a name is spelled out, and a comparison counts as 1 or 0.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, number, parse, symbol, symbol_of
from hfpn_studio.expressions.symbols import Symbol, split_name
from hfpn_studio.expressions.tree import (
    COMPARISONS,
    LOGICAL,
    ONE,
    TIME,
    ZERO,
    all_of,
    node,
    postorder,
    substitute,
    total,
)
from hfpn_studio.model import (
    Compartment,
    Derived,
    Element,
    Entity,
    Formula,
    Function,
    LightDark,
    Net,
    Note,
    Process,
    Pulse,
    Quantity,
    Signal,
    find_faults,
)

_MOST_FAULTS = 5


class Equation(NamedTuple):
    """`left = right`; or, with `words`, a clause such as "when `right`", which a `left` names the subject of.

    `about` names the element that it belongs to, and then the others whose doing it shows.
    """

    about: tuple[str, ...]
    left: Expr | None
    right: Expr | None
    words: str | None = None
    is_condition: bool = False


class Section(NamedTuple):
    title: str
    remark: str
    equations: list[Equation]


class Value(NamedTuple):
    """A row of the table of values. `value` is None where a formula gives it."""

    name: str
    left: Expr
    value: Expr | None
    unit: str
    remark: str


class NetEquations(NamedTuple):
    name: str
    sections: list[Section]
    values: list[Value]
    symbols: dict[str, Symbol]
    faults: list[str]  # the first few


def equations_of(net: Net) -> NetEquations:
    processes = list(net.processes.values())
    states = _states(net)
    changing = {equation.about[0] for equation in states}
    changing |= {element.name for p in processes for target in p.assignments if (element := net.find(target))}
    quantities = sorted(net.quantities.values(), key=lambda quantity: isinstance(quantity, Entity))
    values = [_value(quantity, quantity.name in changing) for quantity in quantities]
    starts = [
        Equation((row.name,), row.left, _tree(net.quantity(row.name).value)) for row in values if row.value is None
    ]
    derived = [Equation((d.name,), symbol_of(d.name), _tree(d.formula)) for d in net.all(Derived).values()]
    functions = list(map(_function, net.all(Function).values()))
    signals = list(map(_signal, net.all(Signal).values()))
    discrete, stochastic, events = (
        [line for process in processes if process.kind == kind for line in _firing(net, process)]
        for kind in ("discrete", "stochastic", "generic")
    )
    written = [*states, *starts, *derived, *functions, *signals, *discrete, *stochastic, *events]
    rates = _rates(processes, written, shown={name for equation in states for name in equation.about})
    derived += _concentrations(net, written + rates)
    needs = "A process fires only if its inputs suffice and its outputs have room."
    sections = [
        Section("Rates of change", _method(net, states), states),
        Section("Rates of processes", "", rates),
        Section("Discrete processes", needs, discrete),
        Section("Stochastic processes", needs, stochastic),
        Section("Events", "An event fires each time that its condition turns true.", events),
        Section("Derived quantities", "", derived),
        Section("Functions", "", functions),
        Section("Signals", "", signals),
        Section("Computed values", "These are evaluated once, at time 0.", starts),
    ]
    faults = [fault.message for fault in find_faults(net, _MOST_FAULTS)]
    return NetEquations(net.name, [s for s in sections if s.equations], values, _symbols(net), faults)


def _tree(formula: Formula | None) -> Expr:
    if isinstance(formula, str):
        try:
            return parse(formula)
        except HfpnError:
            return node("fault", value=formula)
    return number(formula) if formula is not None and math.isfinite(formula) else node("fault", value="?")


def _parts(equations: Iterable[Equation]) -> Iterator[Expr]:
    return postorder(*(equation.right for equation in equations if equation.right is not None))


# Continuous change


def _gates(process: Process) -> list[Expr]:
    tests = {"activator": ">", "inhibitor": "<="}
    return [node(tests[arc.kind], symbol_of(arc.entity), _tree(arc.value)) for arc in process.arcs if arc.kind in tests]


def _gated_rate(process: Process) -> Expr:
    rate = _tree(process.rate)
    for gate in _gates(process):
        rate *= gate
    return rate


def _net_weights(net: Net, process: Process) -> dict[str, Expr]:
    """Output less input weight, for each entity that the process moves."""
    sides: dict[str, dict[str, Expr]] = {}
    for arc in process.arcs:
        entity = net.find(arc.entity)
        if arc.kind in ("input", "output") and isinstance(entity, Entity) and not entity.boundary:
            sides.setdefault(entity.name, {})[arc.kind] = _tree(arc.value)
    weights = {}
    for name, side in sides.items():
        give, take = side.get("output", ZERO), side.get("input", ZERO)
        if give.op == take.op == "number":
            change = float(f"{give.value - take.value:.15g}")
            weights[name] = number(change) if change >= 0 else -number(-change)
        else:
            weights[name] = give - take
    return {name: weight for name, weight in weights.items() if weight is not ZERO}


def _states(net: Net) -> list[Equation]:
    terms: dict[str, dict[str, Expr]] = defaultdict(dict)
    for process in net.processes.values():
        if process.kind == "continuous":
            rate = _gated_rate(process)
            for name, weight in _net_weights(net, process).items():
                terms[name][process.name] = weight * rate
    equations = []
    for name, quantity in sorted(net.quantities.items(), key=lambda item: not isinstance(item[1], Entity)):
        rule = [] if quantity.rate is None else [_tree(quantity.rate)]
        if rule or name in terms or (isinstance(quantity, Entity) and quantity.kind == "continuous"):
            gains_first = sorted([*terms[name].values(), *rule], key=lambda term: term.op == "neg")
            equations.append(Equation((name, *terms[name]), node("derivative", symbol_of(name)), total(gains_first)))
    return equations


def _method(net: Net, states: list[Equation]) -> str:
    sentences = []
    if net.step is not None:
        step = f"{net.step:.12g} {net.time_unit}".strip()
        sentences.append(
            f"The net has a step, Δt = {step}, so these are difference equations: "
            "each step adds Δt times the right-hand side."
        )
    elif net.time_unit:
        sentences.append(f"The unit of time is {net.time_unit}.")
    if any(process.kind != "continuous" for process in net.processes.values()):
        sentences.append("The equations hold between firings.")
    if any(part.op in COMPARISONS | LOGICAL for part in _parts(states)):
        sentences.append("A condition in double brackets is 1 while it holds, and otherwise 0.")
    if any(entity.minimum is not None or entity.maximum is not None for entity in net.entities.values()):
        sentences.append("A process is slowed where it would take an entity past its minimum or maximum.")
    return " ".join(sentences)


def _rates(processes: list[Process], written: list[Equation], shown: set[str]) -> list[Equation]:
    """Of the processes that a formula names, and of the continuous ones that move nothing."""
    rated = (process for process in processes if process.kind in ("continuous", "stochastic"))
    rates = [Equation((process.name,), symbol_of(process.name), _gated_rate(process)) for process in rated]
    named = {part for part in _parts(written + rates) if part.op == "symbol"}
    idle = {process.name for process in processes if process.kind == "continuous"} - shown
    return [rate for rate in rates if rate.left in named or rate.about[0] in idle]


# Firings


def _side(process: Process, kind: str) -> Expr:
    terms = [_tree(arc.value) * symbol_of(arc.entity) for arc in process.arcs if arc.kind == kind]
    return total(terms) if terms else node("nothing")


def _firing(net: Net, process: Process) -> Iterator[Equation]:
    touched = [*(arc.entity for arc in process.arcs if arc.kind in ("input", "output")), *process.assignments]
    about = (process.name, *(element.name for element in map(net.find, touched) if element))
    subject, gates = symbol(identifier(process.name) + ":"), _gates(process)

    def clause(words: str, right: Expr | None = None, is_condition: bool = False) -> Equation:
        return Equation((process.name,), None, right, words, is_condition)

    if process.kind == "generic":
        conditions = gates if process.condition is None else [_tree(process.condition), *gates]
        yield Equation(about, subject, all_of(conditions or [_tree(None)]), "when", is_condition=True)
    else:
        yield Equation(about, subject, node("→", _side(process, "input"), _side(process, "output")), "")
        if process.kind == "stochastic":
            yield clause("with propensity", _tree(process.rate))
        if gates:
            yield clause("while", all_of(gates), is_condition=True)
    if process.delay != 0:
        yield clause("after a delay of", _tree(process.delay))
    if process.priority != 0:
        yield clause("with priority", _tree(process.priority))
    for target, formula in process.assignments.items():
        yield clause("sets", node("←", symbol_of(target), _tree(formula)))
    if process.kind == "generic":
        if process.evaluate_at == "firing":
            yield clause("with values computed as it fires")
        if not process.persistent:
            yield clause("unless the condition falls before it fires")
        if process.true_before_start:
            yield clause("but not if the condition already holds at time 0")


# Definitions


def _function(function: Function) -> Equation:
    own = {symbol(argument): symbol("#" + argument) for argument in function.arguments}
    left = node("call", *own.values(), value=identifier(function.name))
    return Equation((function.name,), left, substitute(_tree(function.formula), own))


def _signal(signal: Signal) -> Equation:
    about, left, shape = (signal.name,), symbol_of(signal.name), signal.waveform
    if isinstance(shape, Pulse):
        start, duration = _tree(shape.start), _tree(shape.duration)
        if shape.period is None:
            not_over = node("<", TIME, start + duration)
        else:
            not_over = node("mod", TIME - start, _tree(shape.period)) < duration
        return Equation(
            about, left, node("if", node(">=", TIME, start) & not_over, _tree(shape.height), _tree(shape.baseline))
        )
    if isinstance(shape, LightDark):
        is_day = node("mod", TIME - _tree(shape.dawn), _tree(shape.period)) < _tree(shape.light)
        return Equation(about, left, node("if", is_day, ONE, ZERO))
    points = (node("pair", *map(_tree, point)) for point in zip(shape.times, shape.values, strict=False))
    how = "is linear between" if shape.interpolation == "linear" else "steps at"
    return Equation(about, left, node("list", *points), f"{how} the points")


def _concentrations(net: Net, written: list[Equation]) -> Iterator[Equation]:
    for name in dict.fromkeys(part.value for part in _parts(written) if part.op == "concentration"):
        if isinstance(element := net.find(name), Entity | Derived):
            amount = symbol(name) / (symbol_of(element.compartment) if element.compartment else ONE)
            yield Equation((element.name,), node("concentration", value=name), amount)


def _value(quantity: Quantity, changes: bool) -> Value:
    remarks = [quantity.label] if quantity.label not in ("", quantity.name) else []
    if isinstance(quantity, Entity):
        changes, lowest = True, quantity.minimum
        remarks += [quantity.kind] * (quantity.kind != "continuous") + ["not moved by arcs"] * quantity.boundary
        if lowest != (None if quantity.kind == "generic" else 0):
            remarks.append("no minimum" if lowest is None else f"at least {lowest:g}".replace("-", "−"))
        if quantity.maximum is not None:
            remarks.append(f"at most {quantity.maximum:g}".replace("-", "−"))
        if quantity.compartment:
            remarks.append(f"in {quantity.compartment}")
    remarks += ["compartment"] * isinstance(quantity, Compartment) + ["estimated in fits"] * (
        quantity.prior is not None
    )
    left = node("initial", symbol_of(quantity.name)) if changes else symbol_of(quantity.name)
    value = None if isinstance(quantity.value, str) else _tree(float(f"{quantity.value:.6g}"))
    return Value(quantity.name, left, value, quantity.unit, ", ".join(remarks))


# Symbols


def _symbols(net: Net) -> dict[str, Symbol]:
    """Names that would look alike, such as k1 and k_1, or t and the time, are left as they were written."""
    names = {name: name for name in ("time", "pi", "inf", "nan")}
    symbols = {"time": Symbol("t"), "pi": Symbol("π"), "inf": Symbol("∞"), "nan": Symbol("NaN")}
    for element in net:
        if not isinstance(element, Note):
            key = identifier(element.name) + "(" * isinstance(element, Function)
            names[key], symbols[key] = element.name, _symbol(element)
        for argument in element.arguments if isinstance(element, Function) else ():
            names["#" + argument], symbols["#" + argument] = argument, Symbol(*split_name(argument))
    looks = Counter(look for look, _ in {(symbol[:2], names[key]) for key, symbol in symbols.items()})
    for key, found in symbols.items():
        if looks[found[:2]] > 1:
            symbols[key] = found._replace(base=names[key], subscript="")
    return symbols | {identifier(name) + ":": Symbol(name, link=identifier(name)) for name in net.processes}


def _symbol(element: Element) -> Symbol:
    is_entity = isinstance(element, Entity)
    base, subscript = ("v", element.name) if isinstance(element, Process) else split_name(element.name, is_entity)
    return Symbol(base, subscript, identifier(element.name), is_entity)
