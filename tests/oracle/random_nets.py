"""Seeded random nets, each built twice: as an `hs.Net`, and as the oracle's `Model`."""

import math
import operator
from random import Random

import numpy as np

import hfpn_studio as hs
from tests.oracle.formulas import Formulas, Twin, combined, constant, named
from tests.oracle.interpreter import Model, Process, Variable


def _texts(value):
    if isinstance(value, dict):
        return {name: twin.text for name, twin in value.items()}
    return value.text if isinstance(value, Twin) else value


class RandomNet:
    """`size` continuous entities with twice as many flows; with `jumps`, tokens, delays and events too."""

    def __init__(self, seed, size=4, jumps=False):
        self.random = Random(seed)
        self.net, self.model = hs.Net(f"random {seed}"), Model()
        self.formulas = Formulas(self.random, [named("time")])
        self.ranges = {}  # what an ensemble may vary
        self.amounts, self.tokens, self.settings = [], [], []
        self.add_constants()
        for index in range(size):
            self.add_amount(f"x{index}")
        if jumps:
            self.add_tokens_and_settings()
        self.add_definitions()
        for index in range(2 * size):
            self.add_flow(f"flow{index}")
        if jumps:
            priorities = self.random.sample(range(-4, 12), 9)
            for index in range(5):
                self.add_discrete(f"fire{index}", priorities.pop())
            for index in range(4):
                self.add_event(f"event{index}", priorities.pop())

    def chance(self, probability):
        return self.random.random() < probability

    def variable(self, add, name, start, **fields):
        add(name, start.text, **{key: _texts(value) for key, value in fields.items()})
        fields.pop("compartment", None)
        self.model.variables[name] = Variable(start, **{k: v for k, v in fields.items() if v is not None})
        self.formulas.leaves.append(named(name))

    def process(self, name, kind, **fields):
        self.net.add_process(name, kind=kind, **{key: _texts(value) for key, value in fields.items()})
        self.model.processes[name] = Process(kind, **fields)

    def define(self, name, value):
        self.model.definitions[name] = value
        self.formulas.leaves.append(named(name))

    def add_constants(self):
        net, number = self.net, self.formulas.number
        for name, bounds in {"k0": (0.1, 3), "k1": (0.1, 6), "signed": (-2, 2)}.items():
            self.variable(net.add_parameter, name, number(*bounds))
            self.ranges[name] = bounds
        self.variable(net.add_parameter, "computed", self.formulas.real())
        drift = combined("0.3 * cos({})", lambda a: 0.3 * math.cos(a), self.formulas.leaf())
        self.variable(net.add_parameter, "drifting", number(-1, 1), rate=drift if self.chance(0.5) else None)
        self.variable(net.add_compartment, "cell", number(0.5, 2), rate=number(0, 0.2) if self.chance(0.5) else None)
        self.ranges["cell"] = (0.5, 2)

    def add_amount(self, name):
        minimum = self.random.choice([0.0, 0.0, 0.0, 0.25, -0.5, None])
        maximum = self.random.choice([None, None, 2.0, 2.5])
        start = self.formulas.between(0.3, 2)
        if isinstance(start.text, float) and len(self.ranges) < 8:
            self.ranges[name] = (0.3, 2)
        fields = {"boundary": self.chance(0.12), "compartment": "cell" if self.chance(0.4) else None}
        if self.chance(0.15):
            fields["rate"] = combined("sin({} + time)", math.sin, named(name))._replace(
                value=lambda look: math.sin(look(name) + look("time"))
            )
        self.variable(self.net.add_entity, name, start, minimum=minimum, maximum=maximum, **fields)
        if fields["compartment"]:
            self.formulas.leaves.append(Twin(f"[{name}]", lambda look: look(name) / look("cell")))
        self.amounts.append(name)

    def add_tokens_and_settings(self):
        for name in ("n0", "n1", "n2"):
            bounds = {"minimum": self.random.choice([0.0, 0.0, 1.0]), "maximum": self.random.choice([None, 6.0])}
            self.variable(self.net.add_entity, name, constant(self.random.randint(1, 6)), kind="discrete", **bounds)
            self.tokens.append(name)
        self.variable(self.net.add_entity, "mode", constant(self.random.randint(0, 1)), kind="generic")
        self.settings = ["mode", "k0", "signed", "cell"]

    def add_definitions(self):
        net, uniform = self.net, self.random.uniform
        body = Formulas(self.random, [named("u"), named("k0"), named("k1")]).real()
        # The second argument hides the parameter of its name.
        net.add_function("law", ["u", "k0", "k1"], body.text)
        self.formulas.calls.append(("law({}, {}, {})", lambda u, k0, k1: body({"u": u, "k0": k0, "k1": k1}.get)))

        start, duration, period = uniform(0, 2), uniform(0.2, 0.8), self.random.choice([None, uniform(1, 2)])
        net.add_signal("pulse", hs.Pulse(start, duration, height="k1", baseline=0.2, period=period))
        self.define(
            "pulse",
            lambda look: (
                look("k1") if look("time") >= start and (look("time") - start) % (period or 1e9) < duration else 0.2
            ),
        )
        light, day, dawn = uniform(0.3, 0.9), uniform(1, 2), uniform(0, 1)
        net.add_signal("light", hs.LightDark(light, day, dawn))
        self.define("light", lambda look: float((look("time") - dawn) % day < light))
        times, values = sorted(uniform(0, 4) for _ in range(4)), [uniform(0, 2) for _ in range(4)]
        if self.chance(0.5):
            net.add_signal("dose", hs.Tabulated(times, values))
            self.define("dose", lambda look: float(np.interp(look("time"), times, values)))
        else:
            net.add_signal("dose", hs.Tabulated(times, values, "step"))
            self.define("dose", lambda look: values[max(sum(t <= look("time") for t in times) - 1, 0)])
        for name in ("d0", "d1"):
            formula = self.formulas.real()
            net.add_derived(name, formula.text)
            self.define(name, formula)

    def arcs(self, names, counts, value):
        return {name: value() for name in self.random.sample(names, self.random.choice(counts))}

    def gates(self):
        tested = self.amounts + self.tokens
        return {
            "activators": self.arcs(tested, [0, 0, 0, 1, 2], lambda: self.formulas.between(0.05, 1.2)),
            "inhibitors": self.arcs(tested, [0, 0, 1], lambda: self.formulas.between(0.8, 3.5)),
        }

    def weight(self):
        if self.chance(0.08):
            return named("signed")
        return constant(self.random.choice([1, 1, 2])) if self.chance(0.7) else self.formulas.between(0.2, 2)

    def add_flow(self, name):
        inputs = self.arcs(self.amounts, [0, 1, 1, 1, 2], self.weight)
        outputs = self.arcs(self.amounts, [0, 1, 1, 2], self.weight)
        rate = named(self.random.choice(["k0", "k1", "signed"]))
        match self.random.choice(["constant", "mass action", "reversible", "any", "any"]):
            case "mass action" | "reversible" as law if inputs:
                first = named(next(iter(inputs)))
                rate = combined("abs({}) * min({}, 4)", lambda k, x: abs(k) * min(x, 4), rate, first)
                if law == "reversible" and outputs:
                    rate = combined("{} - tanh({})", lambda v, y: v - math.tanh(y), rate, named(next(iter(outputs))))
            case "any":
                rate = combined("{} * atan({})", lambda k, a: k * math.atan(a), rate, self.formulas.real())
        self.process(name, "continuous", rate=rate, inputs=inputs, outputs=outputs, **self.gates())
        if name == "flow0":
            self.formulas.leaves.append(named(name))

    def add_discrete(self, name, priority):
        def whole():
            return constant(self.random.choice([1, 1, 2]))

        inputs, outputs = (self.arcs(self.tokens, [0, 1, 1, 2], whole), self.arcs(self.tokens, [1, 1, 2], whole))
        delay = self.random.choice([constant(0.3), constant(0.5), self.formulas.between(0.05, 0.9)])
        if self.chance(0.2):  # at once, but each firing uses up a token that only a delayed one returns
            inputs, outputs, delay = {self.random.choice(self.tokens): whole()}, {}, constant(0)
        for arcs in (inputs, outputs):
            arcs |= self.arcs(self.amounts, [0, 0, 1], lambda: self.formulas.between(0.1, 0.8))
        self.process(
            name, "discrete", inputs=inputs, outputs=outputs, delay=delay, priority=self.rank(priority), **self.gates()
        )

    def rank(self, priority):
        if self.chance(0.6):
            return constant(priority)
        return combined("{} + 3 * sin({})", lambda p, a: p + 3 * math.sin(a), constant(priority), named("x0"))

    def add_event(self, name, priority):
        wave = combined(
            "sin({} * {})", lambda w, t: math.sin(w * t), constant(self.random.choice([5, 9])), named("time")
        )
        rhythm = combined("{} > {}", operator.gt, wave, constant(-0.2113))
        assignments = self.arcs(self.settings + self.amounts, [1, 2], lambda: self.formulas.between(0.5, 2))
        if self.chance(0.3):
            assignments[self.random.choice(self.tokens)] = constant(self.random.randint(1, 6))
        # Only a condition on time alone may fire at once: one on the marking could set itself off for ever.
        timed = self.chance(0.5)
        delays = [constant(0.2), self.formulas.between(0.1, 1.8), *[constant(0)] * (2 * timed)]
        self.process(
            name,
            "generic",
            condition=rhythm if timed else self.formulas.truth(),
            assignments=assignments,
            delay=self.random.choice(delays),
            priority=self.rank(priority),
            true_before_start=self.chance(0.3),
            persistent=self.chance(0.6),
            evaluate_at=self.random.choice(["trigger", "firing"]),
            **({} if timed else self.gates()),
        )

    def members(self, count):
        """Values for an ensemble, by name."""
        return {name: [self.random.uniform(*bounds) for _ in range(count)] for name, bounds in self.ranges.items()}
