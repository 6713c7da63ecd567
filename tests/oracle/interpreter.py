"""The difference equations, one Python statement for each rule.

A formula is a function of `look`, which gives the value of any name. Random firing is left out, and so are
ties in priority: both are tested against their distributions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Variable:
    """An entity, a parameter or a compartment."""

    start: Callable
    kind: str = "continuous"
    minimum: float = -math.inf
    maximum: float = math.inf
    boundary: bool = False
    rate: Callable | None = None


@dataclass
class Process:
    kind: str
    rate: Callable | None = None
    inputs: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    activators: dict = field(default_factory=dict)
    inhibitors: dict = field(default_factory=dict)
    delay: Callable = lambda look: 0.0
    priority: Callable = lambda look: 0.0
    condition: Callable | None = None
    assignments: dict = field(default_factory=dict)
    true_before_start: bool = False
    persistent: bool = True
    evaluate_at: str = "trigger"


@dataclass
class Model:
    variables: dict = field(default_factory=dict)  # each after those that its start reads
    definitions: dict = field(default_factory=dict)  # derived quantities and signals
    processes: dict = field(default_factory=dict)

    def of_kind(self, kind):
        return {name: process for name, process in self.processes.items() if process.kind == kind}


class Interpreter:
    def __init__(self, model, step, values=None):
        self.model, self.step = model, step
        self.n = 0
        self.marking = {}
        for name, variable in model.variables.items():
            self.marking[name] = values[name] if name in (values or {}) else variable.start(self.look)
        self.was_true = {name: event.true_before_start for name, event in model.of_kind("generic").items()}
        self.pending = []  # (grid index, event, values or None)
        self.due = {}  # enabled discrete process -> grid index
        self.seen = set()  # the rules that came into play, so that tests can tell what they covered

    def look(self, name):
        if name == "time":
            return self.n * self.step
        if name in self.marking:
            return self.marking[name]
        if name in self.model.definitions:
            return self.model.definitions[name](self.look)
        process = self.model.processes[name]
        return process.rate(self.look) if self.permitted(process) else 0.0

    def permitted(self, process):
        def exceeds(arcs):
            return [self.look(name) > threshold(self.look) for name, threshold in arcs.items()]

        return all(exceeds(process.activators)) and not any(exceeds(process.inhibitors))

    def changes(self, process):
        """Output less input weight, for each entity that arcs can move."""
        net = {name: weight(self.look) for name, weight in process.outputs.items()}
        for name, weight in process.inputs.items():
            net[name] = net.get(name, 0.0) - weight(self.look)
        return {name: change for name, change in net.items() if not self.model.variables[name].boundary}

    def after(self, process):
        """The grid index at which a delay that starts now is over."""
        return self.n + math.ceil(process.delay(self.look) / self.step - 1e-9)

    def assigned(self, event):
        return {name: formula(self.look) for name, formula in event.assignments.items()}

    def watch_conditions(self):
        for name, event in self.model.of_kind("generic").items():
            true = self.permitted(event) and (event.condition is None or bool(event.condition(self.look)))
            if true and not self.was_true[name]:
                early = self.assigned(event) if event.evaluate_at == "trigger" else None
                if any(waiting is event for _, waiting, _ in self.pending):
                    self.seen.add("event pending twice")
                self.pending.append((self.after(event), event, early))
            if not true and not event.persistent and any(entry[1] is event for entry in self.pending):
                self.pending = [entry for entry in self.pending if entry[1] is not event]
                self.seen.add("event withdrawn")
            self.was_true[name] = true

    def fire_events(self):
        self.watch_conditions()
        while ready := [entry for entry in self.pending if entry[0] <= self.n]:
            first = max(ready, key=lambda entry: entry[1].priority(self.look))
            self.pending = [entry for entry in self.pending if entry is not first]
            _, event, early = first
            self.marking.update(self.assigned(event) if early is None else early)
            self.seen.add("event conflict" if len(ready) > 1 else "event")
            self.watch_conditions()

    def enabled(self, process):
        variables = self.model.variables
        held = all(
            self.marking[name] - weight(self.look) >= variables[name].minimum for name, weight in process.inputs.items()
        )
        fits = all(
            self.marking[name] + change <= variables[name].maximum for name, change in self.changes(process).items()
        )
        return held and fits and self.permitted(process)

    def watch_clocks(self):
        for name, process in self.model.of_kind("discrete").items():
            if not self.enabled(process):
                if self.due.pop(name, None) is not None:
                    self.seen.add("clock reset")
            elif name not in self.due:
                self.due[name] = self.after(process)

    def fire_discrete(self):
        self.watch_clocks()
        while ready := [name for name, n in self.due.items() if n <= self.n]:
            first = max(ready, key=lambda name: self.model.processes[name].priority(self.look))
            for name, change in self.changes(self.model.processes[first]).items():
                self.marking[name] += change
            del self.due[first]
            self.seen.add("discrete conflict" if len(ready) > 1 else "discrete")
            self.watch_clocks()

    def flow(self):
        variables = self.model.variables
        moves = [{name: self.step * v.rate(self.look)} for name, v in variables.items() if v.rate]
        for process in self.model.of_kind("continuous").values():
            if self.permitted(process):
                amount = self.step * process.rate(self.look)
                moves.append({name: amount * change for name, change in self.changes(process).items()})
                self.seen.add("reversed" if amount < 0 else "forward")
        demand, supply = dict.fromkeys(variables, 0.0), dict.fromkeys(variables, 0.0)
        for move in moves:
            for name, amount in move.items():
                (supply if amount > 0 else demand)[name] += abs(amount)

        def factor(name, amount):
            x, variable = self.marking[name], variables[name]
            if amount == 0:
                return 1.0
            share = (x - variable.minimum) / demand[name] if amount < 0 else (variable.maximum - x) / supply[name]
            if share < 1:
                self.seen.add("minimum" if amount < 0 else "maximum")
            return min(1.0, max(share, 0.0))

        scales = [min((factor(*part) for part in move.items()), default=1.0) for move in moves]
        for move, scale in zip(moves, scales, strict=True):
            for name, amount in move.items():
                self.marking[name] += scale * amount
        for name, variable in variables.items():
            # Only rounding can have taken a value past its bound.
            inside = min(max(self.marking[name], variable.minimum), variable.maximum)
            assert abs(inside - self.marking[name]) < 1e-9
            self.marking[name] = inside
        self.n += 1

    def run(self, times):
        """The value of every variable at each of the rising `times`."""
        recorded, arrived = [], []
        for _ in range(math.floor(times[-1] / self.step + 1e-9) + 1):
            self.fire_events()
            self.fire_discrete()
            recorded.append(dict(self.marking))
            self.flow()
            arrived.append(dict(self.marking))
        rows = {name: [] for name in self.marking}
        for time in times:
            n = math.floor(time / self.step + 1e-9)
            part = max(time / self.step - n, 0.0)
            for name, row in rows.items():
                row.append(recorded[n][name] + part * (arrived[n][name] - recorded[n][name]))
        return rows
