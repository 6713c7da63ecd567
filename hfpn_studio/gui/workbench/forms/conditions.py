"""The rows of the Data page: an experiment's conditions, and how the series relate to the net."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from hfpn_studio.editing import experiments as edits
from hfpn_studio.editing import signal_fields
from hfpn_studio.editing.notation import number_from, typed_formula, written
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import parse
from hfpn_studio.gui.workbench.forms.form import Row
from hfpn_studio.listing import quoted
from hfpn_studio.model import Derived, Formula, Signal
from hfpn_studio.project import Project

Change = Callable[[str, Callable[[Project], object]], None]

_STARTS = {
    "auto": "what suits its conditions",
    "initial": "the net's initial values",
    "estimated": "values of its own, estimated",
    "settled": "settled",
}
_START_HELP = (
    "What suits a time course is the net's initial values, with the change made at time 0. What suits a cycle that "
    "repeats is values of its own, as in an animal that has long been so. Settled means the steady state or the "
    "lasting rhythm that the net reaches under these conditions."
)
_NOISES = {
    "normal": "normal",
    "lognormal": "in proportion (log-normal)",
    "laplace": "with outliers (Laplace)",
    "log-laplace": "in proportion, with outliers",
}
_ENGINES = {None: "as the net is defined", "ode": "ODEs, with no step", "ssa": "reactions at random (SSA)"}
_SHAPES = {"constant": "constant", **{shape: shape for shape in signal_fields.WAVEFORMS}}
_WAVEFORM = (*signal_fields.WAVEFORM_NUMBERS, signal_fields.POINTS, signal_fields.INTERPOLATION)


class ExperimentRows:
    def __init__(self, project: Project, index: int, change: Change) -> None:
        self._net, self._index, self._change = project.net, index, change
        self._own = project.experiments[index].conditions
        labels = ((own.name, getattr(own, "label", "")) for own in self._net)
        self._words = {name: f"{name} ({label})" for name, label in labels if label and label != name}

    def _set(self, description: str, **changes: Any) -> None:
        self._change(description, lambda project: edits.set_conditions(project, self._index, **changes))

    def _set_member(self, part: str, name: str, value: object) -> None:
        self._change("change of conditions", lambda project: edits.set_member(project, self._index, part, name, value))

    def __iter__(self) -> Iterator[Row]:
        own = self._own
        yield Row("name", "Name", own.name, lambda text: self._set("renaming", name=text), blank=str(self._index + 1))
        yield Row(
            "start", "Starts from", own.start, lambda start: self._set("change of start", start=start), _START_HELP,
            choices=_STARTS,
        )  # fmt: skip
        yield from self._knockouts()
        yield from self._values()
        yield from self._inputs()
        yield from self._before()
        if own.per_sample:
            yield Row("per_sample", "In single samples", f"other values of {quoted(own.per_sample, 3)}")

    def _adding(self, key: str, title: str, help: str, blank: str, names: list[str], add: Callable) -> Iterator[Row]:
        if names:
            yield Row(key, title, None, add, help, blank, {name: self._words.get(name, name) for name in names})

    def _knockouts(self) -> Iterator[Row]:
        stop = self._own.stop
        yield from self._adding(
            "stop", "Knockouts", "A stopped process never runs. To lose a protein, stop its translation.",
            "Stop a process…", [name for name in self._net.processes if name not in stop],
            lambda name: self._set("knockout", stop=(*stop, name)),
        )  # fmt: skip
        for name in stop:
            others = [own for own in stop if own != name]
            yield Row(f"stop {name}", "", f"{name} is stopped", remove=partial(self._set, "knockout", stop=others))

    def _values(self) -> Iterator[Row]:
        values, quantities = self._own.values, self._net.quantities

        def add(name: str) -> None:
            self._set_member("values", name, 0.0 if isinstance(own := quantities[name].value, str) else own)

        def write(name: str, text: str) -> None:
            self._set_member("values", name, _formula(text))

        help = "A parameter or an initial value that is different in this experiment: a number, or a formula."
        free = [name for name in quantities if name not in values]
        yield from self._adding("values", "Other values", help, "Change a value…", free, add)
        for name, value in values.items():
            remove = partial(self._set_member, "values", name, None)
            yield Row(f"value {name}", f"{name} =", written(value), partial(write, name), remove=remove)

    def _before(self) -> Iterator[Row]:
        """The last of the rests, where an imported experiment has several."""
        *earlier, values = self._own.before or ({},)

        def put(name: str, value: Formula | None) -> None:
            last = {key: own for key, own in (values | {name: value}).items() if own is not None}
            self._set("change of conditions", before=(*earlier, *[last] * bool(last)), start="initial")

        help = "The net first comes to rest with these values, and the experiment starts from that steady state."
        free = [name for name in self._net.quantities if name not in values]
        yield from self._adding("before", "At rest before", help, "With a value…", free, lambda name: put(name, 0.0))
        if self._own.before and not values:
            yield Row(
                "rest", "", "at the net's own values", remove=partial(self._set, "change of start", before=earlier)
            )
        for name, value in values.items():
            write = partial(lambda name, text: put(name, _formula(text)), name)
            yield Row(f"before {name}", f"{name} was", written(value), write, remove=partial(put, name, None))

    def _inputs(self) -> Iterator[Row]:
        inputs, signals = self._own.inputs, self._net.all(Signal)
        yield from self._adding(
            "inputs", "Other inputs", "A signal of the net, such as light or a drug, that is different here.",
            "Change a signal…", [name for name in signals if name not in inputs],
            lambda name: self._set_member("inputs", name, signals[name].waveform),
        )  # fmt: skip
        for name, given in inputs.items():
            yield from self._input(name, given)

    def _input(self, name: str, given: Any) -> Iterator[Row]:
        put, constant = partial(self._set_member, "inputs", name), isinstance(given, float)
        shape = "constant" if constant else signal_fields.SHAPE.show(Signal(name, given))
        yield Row(
            f"input {name}", f"{name} is", shape,
            lambda new: put(given if new == shape else signal_fields.WAVEFORMS.get(new, 0.0)),
            choices=_SHAPES, remove=partial(put, None),
        )  # fmt: skip
        if constant:
            yield Row(f"input {name} level", "    Level", written(given), lambda text: put(number_from(text)))
            return
        for field in (own for own in _WAVEFORM if own.applies(Signal(name, given))):
            yield Row(
                f"input {name} {field.key}", f"    {field.title}", field.show(Signal(name, given)),
                partial(lambda field, text: put(edits.reshaped(given, field, text)), field), field.help,
                field.blank or "", {own: own for own in field.offers(self._net)} or None,
            )  # fmt: skip


def series_rows(project: Project, observed: Mapping[str, Formula | None], change: Change) -> Iterator[Row]:
    def write(series: str, text: str) -> None:
        change("matching", lambda draft: edits.observe(draft, series, text))

    def offers() -> list[str]:
        return [*project.net.entities, *project.net.all(Derived)]

    help = "The entity that this series measures, or a formula such as PER + PC. Leave it empty not to use the series."
    for series, target in observed.items():
        yield Row(series, series, written(target), partial(write, series), help, "not used", offers=offers)


def setting_rows(project: Project, change: Change) -> Iterator[Row]:
    def setter(name: str, read: Callable[[Any], object] = lambda value: value) -> Callable[[Any], None]:
        return lambda given: update(**{name: read(given)})

    def update(**changes: object) -> None:
        change("change of setting", lambda draft: setattr(draft, "settings", draft.settings.updated(**changes)))

    own, unit = project.settings, f" ({project.net.time_unit})" * bool(project.net.time_unit)
    yield Row(
        "relative", "Arbitrary units: estimate a scale for each series", own.relative, setter("relative"),
        "All experiments share each series' scale, so a level that differs between them is the net's to explain.",
    )  # fmt: skip
    yield Row(
        "origin", f"Time 0 is at{unit}", written(own.origin), setter("origin", lambda text: number_from(text or "0")),
        "The table's time at which the simulation starts.",
    )  # fmt: skip
    yield Row(
        "period", f"One cycle of{unit}", written(own.period), setter("period", _positive),
        "For a table that holds one cycle of a rhythm, such as a day. It is fitted over two, and counted once.",
        "does not repeat",
    )  # fmt: skip
    yield Row(
        "noise_model", "Errors are", "" if isinstance(own.noise_model, dict) else own.noise_model,
        setter("noise_model"), blank="as each series has them", choices=_NOISES,
    )  # fmt: skip
    yield Row(
        "noise", "Their size", edits.noise_text(own.noise), setter("noise", edits.noise_from),
        "A standard deviation: one number or formula, or one for each series, as in Per2: 0.3; Cry1: 0.1.", "estimated",
    )  # fmt: skip
    yield Row(
        "method", "Engine", own.method,
        lambda method: update(method=method, step=None),
        "Samplers follow random reactions. A fit uses their mean rates.", choices=_ENGINES,
    )  # fmt: skip
    if own.step is not None:
        help = "These data are fitted with this step, whatever the net's own is."
        yield Row("step", "Time step", written(own.step), setter("step", _positive), help, "the net's")


def _formula(text: str) -> Formula:
    if isinstance(value := typed_formula(text), str):
        parse(value)
    return value


def _positive(text: str) -> float | None:
    if text and number_from(text) <= 0:
        raise HfpnError(f"{text} is not above 0. Give a positive number, or leave it empty.")
    return number_from(text) if text else None
