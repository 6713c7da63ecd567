"""Why a member failed, in the user's terms. The member is run again, slowly, to see the moment."""

import math
from collections.abc import Callable

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.expressions import Expr, evaluate
from hfpn_studio.model import Entity
from hfpn_studio.model.validation import range_rule
from hfpn_studio.simulation import workspace as ws
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.jumps import MAX_PENDING_EVENTS
from hfpn_studio.simulation.ssa import reports


def explain(engine: Engine, batch: Batch, member: int) -> str:
    wreck = _Wreck(engine, batch, member)
    return reports.failure(engine.equations, batch, wreck.w, wreck.places) or wreck.message()


class _Wreck:
    def __init__(self, engine: Engine, batch: Batch, member: int) -> None:
        self.equations, self.step = engine.equations, batch.step
        self.net, self.structure = self.equations.net, self.equations.structure
        self.batch, self.member = batch, member
        members = batch.columns.shape[1]
        counts = np.zeros(members, np.int64), np.zeros(len(self.structure.flows), np.int64)
        unrecorded = batch._replace(recorded=batch.recorded[:0])
        out = np.empty((len(batch.times), 0, members))
        for choose in (engine.solver, engine.compiled):
            compiled = choose(batch, 1)
            w = engine.workspace(compiled)
            engine.call(compiled, w, unrecorded, (member, member + 1), out, *counts, careful=True)
            if counts[0][member] >= 0 and choose(batch, 1) is compiled:  # or else other kernels took over
                break
        self.w, self.places = w[:, 0], compiled.places
        self.time = self.w[ws.NOW] * (self.step or 1)
        self.culprit = int(self.w[ws.CULPRIT])

    def block(self, name: str, count: int) -> Floats:
        return self.w[self.places[name] :][:count]

    def title(self, name: str) -> str:
        return self.net[name].title

    def reader(self, marking: str, time: float) -> Callable[[Expr], float]:
        """Evaluates trees on the marking in the rows `x` or `before`."""

        def lookup(name: str) -> float:
            first = ws.INPUTS if name[0] == "u" else self.places[marking]
            return time if name == "time" else self.w[first + int(name[1:])]

        return lambda tree: float(evaluate(tree, lookup))

    def message(self) -> str:
        jumps, at = self.equations.jump_names, f"at time {self.time:.6g}"
        match int(self.w[ws.FAULT]):
            case ws.BAD_INPUT:
                given = self.batch.columns[:, self.member]
                index = int(np.argmin(np.isfinite(given)))
                row = self.batch.rows[index] - len(self.equations.defaults)
                names = [*self.equations.input_index]
                name = names[self.batch.rows[index]] if row < 0 else self.equations.state_names[row]
                return f"{self.title(name)}: {given[index]} is not a finite number. Give one."
            case ws.BAD_START:
                return self.bad_start()
            case ws.ENDLESS_LOOP:
                late = self.block("count", len(jumps) - len(self.structure.random)) > 0.75 * self.culprit
                looping = ", ".join(repr(name) for name, fired in zip(jumps, late, strict=False) if fired)
                return (
                    f"There is no end to the firing of {looping} {at}. "
                    "Give a process in this loop a delay, or an input that runs out."
                )
            case ws.BAD_JUMP:
                return self.bad_jump()
            case ws.SPLIT_TOKEN:
                named = zip(jumps, self.structure.jumps, strict=True)
                name, change = [(name, c) for name, jump in named for c in jump.changes][self.culprit]
                entity = self.equations.state_names[change.state]
                return (
                    f"{self.title(name)} would leave a part of a token in {entity!r} {at}. "
                    "Round the weight or assignment, or make the entity continuous."
                )
            case ws.QUEUE_FULL:
                return (
                    f"{self.title(jumps[self.culprit])}: over {MAX_PENDING_EVENTS:,} events are pending "
                    f"{at}. Shorten its delay, or make its condition rise less often."
                )
            case ws.TOO_MANY_STEPS:
                return (
                    f"Net {self.net.name!r} needs too many steps for an accurate run, and stopped {at}: "
                    "some processes are far faster than the run is long. Shorten the run, slow them, or "
                    "give a step."
                )
        return self.not_finite()

    def bad_start(self) -> str:
        for name, value in zip(self.equations.state_names, self.block("x", len(self.structure.states)), strict=True):
            element = self.net[name]
            if not math.isfinite(value):
                return f"{element.title}: its initial value comes to {value}. Check its formula."
            if isinstance(element, Entity) and (rule := range_rule(element, value)):
                return f"{element.title}: {rule}"
        raise AssertionError("the kernel refused a marking that is allowed")

    def bad_jump(self) -> str:
        jump, title = self.structure.jumps[self.culprit], self.title(self.equations.jump_names[self.culprit])
        delay = self.block("delay", self.culprit + 1)[-1]
        if not delay >= 0:
            return f"{title}: its delay is {delay:g} at time {self.time:.6g}. Make it 0 or more."
        entities = ", ".join(repr(self.equations.state_names[change.state]) for change in jump.changes)
        return (
            f"{title} would change {entities or 'the marking'} by an amount that is not finite, or is too "
            f"large to count, at time {self.time:.6g}. Check its formulas for a division by zero or "
            "unbounded growth."
        )

    def not_finite(self) -> str:
        """Blame the flow whose rate was not finite on the last good marking or, failing that, the fastest."""
        if self.step is None:
            time, readers = self.time, [self.reader("x", self.time + lead) for lead in (0, 1e-11 * self.time)]
        else:
            time, readers = self.time - self.step, [self.reader("before", self.time - self.step)]
        names, states = self.equations.flow_names + self.equations.jump_names, self.equations.state_names
        laws = [*self.structure.flows, *((jump.active, jump.changes) for jump in self.structure.jumps)]
        gains = [
            (read(rate * (change.give - change.take)), name, states[change.state])
            for read in readers
            for name, (rate, changes) in zip(names, laws, strict=True)
            for change in changes
        ]
        gain, name, entity = max(gains, key=lambda found: abs(found[0]) if math.isfinite(found[0]) else math.inf)
        if math.isnan(gain) and (blank := [q for q in self.equations.net.quantities.values() if q.value == "nan"]):
            cause = f"its rate is undefined. {blank[0].title} has no value: give it one."
        elif math.isnan(gain):
            cause = "its rate is undefined. Look for 0/0, or the logarithm or root of a negative number."
        else:
            smaller = ", or use a smaller step" if self.step else ""
            cause = f"its rate reached {abs(gain):.3g}. Look for a division by zero or unbounded growth{smaller}."
        return f"{self.title(name)} makes {entity!r} non-finite at time {time:.6g}: {cause}"
