"""Events, timed processes and the edges of signals, as SBML events."""

import math
from collections.abc import Callable

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, as_tree, number, symbol_of
from hfpn_studio.expressions.intervals import hull
from hfpn_studio.expressions.tree import ONE, TIME, ZERO, node, select
from hfpn_studio.formats.sbml.bounds import Bounds, gain, moves_of
from hfpn_studio.formats.sbml.drafts import Draft
from hfpn_studio.formats.sbml.notation import gate_of
from hfpn_studio.model import LightDark, Process, Pulse, Signal


def write_firings(draft: Draft, bounds: Bounds) -> None:
    processes = draft.net.processes.values()
    events, timed = ([own for own in processes if own.kind == kind] for kind in ("generic", "discrete"))
    is_ranked = len(events) + len(timed) > 1
    for process in events:
        condition = gate_of(process) & (ONE if process.condition is None else as_tree(process.condition))
        values = {target: bounds.clamped(target, formula) for target, formula in process.assignments.items()}
        event = _event(
            draft, condition, _by_id(draft, values), process, as_tree(process.priority) if is_ranked else None
        )
        draft.present(event, process)
    shift = _shift(bounds, events, timed)
    for process in timed:
        _write_timed(draft, bounds, process, as_tree(process.priority) - shift if is_ranked else None)
    for signal in draft.net.all(Signal).values():
        _write_edges(draft, signal)


def _by_id(draft: Draft, values: dict[str, Expr]) -> dict[str, Expr]:
    named = {draft.net[target].name: value for target, value in values.items()}
    return {draft.ids[name]: draft.as_symbol(name, value) for name, value in named.items()}


def _event(
    draft: Draft, condition: Expr, values: dict[str, Expr], like: Process, priority: Expr | None = None
) -> libsbml.Event:
    event, math_of = draft.model.createEvent(), draft.notation.math
    event.setUseValuesFromTriggerTime(like.evaluate_at == "trigger")
    trigger = event.createTrigger()
    trigger.setMath(math_of(condition, is_truth=True))
    trigger.setInitialValue(like.true_before_start)
    trigger.setPersistent(like.persistent)
    if like.delay != 0:
        event.createDelay().setMath(math_of(as_tree(like.delay)))
    if priority is not None:
        event.createPriority().setMath(math_of(priority))
    for sid, value in values.items():
        assignment = event.createEventAssignment()
        assignment.setVariable(sid)
        assignment.setMath(math_of(value))
    return event


def _shift(bounds: Bounds, events: list[Process], timed: list[Process]) -> float:
    """By how much to lower the priorities of timed processes, since events go first."""
    if not events or not timed:
        return 0.0
    ranges = {own.name: bounds.range_of(own.priority) for own in (*events, *timed)}
    last, first = min(events, key=lambda e: ranges[e.name].low), max(timed, key=lambda t: ranges[t.name].high)
    low, high = ranges[last.name].low, ranges[first.name].high
    if low == -math.inf or high == math.inf:
        raise HfpnError(
            f"{(first if high == math.inf else last).title}: its priority has no bound, so SBML cannot make events "
            "go before timed processes. Make the priority a number."
        )
    return hull([0.0, high - low + 1]).high


def _write_timed(draft: Draft, bounds: Bounds, process: Process, priority: Expr | None) -> None:
    """A trigger must fall before it can rise again, so two events take turns, and each starts the other's delay."""
    enabled = gate_of(process) & bounds.possible(process)
    gains = {name: gain(*map(as_tree, weights)) for name, weights in moves_of(draft.net, process).items()}
    values = _by_id(draft, {name: symbol_of(name) + change for name, change in gains.items() if change is not ZERO})
    turn = draft.variable(draft.extra(process.name, "turn"), ZERO)
    like = Process("", delay=process.delay, persistent=False, evaluate_at="firing")
    first, second = (
        _event(draft, enabled & node("==", turn, own), values | {turn.value: number(1 - own)}, like, priority)
        for own in (0, 1)
    )
    draft.present(first, process)
    second.setId(draft.extra(process.name, "again"))


def _write_edges(draft: Draft, signal: Signal) -> None:
    """A solver stops at an event, where it might step over a short pulse in a rule."""

    def stop_at(purpose: str, first: Expr, following: Callable[[Expr], Expr] | None = None) -> None:
        due = draft.variable(draft.extra(signal.name, f"next_{purpose}"), first)
        condition = due <= TIME
        event = _event(draft, condition, {due.value: following(due) if following else _NEVER}, _ON_RISING)
        event.setId(draft.extra(signal.name, purpose))

    waveform = signal.waveform
    if not isinstance(waveform, Pulse | LightDark):

        def after(time: Expr) -> Expr:
            later = _NEVER
            for point in reversed(waveform.times):
                later = select(time < point, point, later)
            return later

        stop_at("point", number(next((point for point in waveform.times if point > 0), _NEVER.value)), after)
        return
    is_pulse = isinstance(waveform, Pulse)
    start, length = (
        (waveform.start, waveform.duration) if isinstance(waveform, Pulse) else (waveform.dawn, waveform.light)
    )
    for purpose, edge in (("rise", as_tree(start)), ("fall", as_tree(start) + as_tree(length))):
        if waveform.period is None:
            stop_at(purpose, select(edge > 0, edge, _NEVER))
            continue
        period = as_tree(waveform.period)
        first = edge + period * (node("floor", -edge / period) + 1)
        stop_at(purpose, select(edge > 0, edge, first) if is_pulse else first, period.__add__)


_NEVER = number(1e300)
_ON_RISING = Process("")
