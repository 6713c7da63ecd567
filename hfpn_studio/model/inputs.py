"""Nets whose signals can each be switched to other waveforms."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, number
from hfpn_studio.expressions.tree import node, select
from hfpn_studio.model.elements import Derived, Quantity, Signal
from hfpn_studio.model.net import Net
from hfpn_studio.model.validation import require_valid
from hfpn_studio.model.waveforms import Reader, Waveform
from hfpn_studio.records import Record

Input = Waveform | float  # what takes the place of a signal's waveform


def checked_inputs(net: Net, inputs: Mapping[str, Input]) -> dict[str, Input]:
    """The inputs under the net's own names, if each is for a signal and would leave the net valid."""
    for name in inputs:
        if not isinstance(element := net[name], Signal):
            remedy = "Set it with values=" if isinstance(element, Quantity) else "Name a signal of the net"
            raise HfpnError(f"{element.title} is not a signal, so it takes no input. {remedy}.")
    named = {net[name].name: given for name, given in inputs.items()}
    if named:
        trial = net.copy()
        for name, given in named.items():
            trial.put(Signal(name, given) if isinstance(given, Waveform) else Derived(name, given))
        require_valid(trial)
    return named


class _Choice(Record, frozen=True):
    """The waveform whose position is the value of `choice`, or else the value of `level`."""

    waveforms: tuple[Waveform, ...]
    choice: str
    level: str

    def expression(self, read: Reader) -> Expr:
        result = read(self.level)
        for position, waveform in enumerate(self.waveforms):
            result = select(node("==", read(self.choice), number(position)), waveform.expression(read), result)
        return result


def with_inputs(net: Net, inputs: Sequence[Mapping[str, Input]]) -> tuple[Net, list[dict[str, float]]]:
    """One net for all these sets of inputs, so that they share their kernels, and the values that select each set.

    A constant is one such value, so a series of doses adds no terms.
    """
    switched, selections = net.copy(), [dict[str, float]() for _ in inputs]
    for name, signal in net.all(Signal).items():
        given = {index: own[name] for index, own in enumerate(inputs) if name in own}
        if not given:
            continue
        choice = switched.add_parameter(f"{name} (choice of input)", 0.0).name
        level = switched.add_parameter(f"{name} (constant input)", 0.0).name
        waveforms = tuple(dict.fromkeys(own for own in (signal.waveform, *given.values()) if isinstance(own, Waveform)))
        switched.put(replace(signal, waveform=_Choice(waveforms, identifier(choice), identifier(level))))
        for index, own in given.items():
            if isinstance(own, Waveform):
                selections[index][choice] = waveforms.index(own)
            else:
                selections[index] |= {choice: -1, level: own}
    return switched, selections
