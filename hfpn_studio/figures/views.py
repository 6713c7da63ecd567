"""A run as the user chooses to see it: some of its curves over time, or two against each other, with pinned runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from hfpn_studio.figures.description import (
    COLOURS,
    DASHES,
    NEUTRAL,
    Key,
    Line,
    Panel,
    Plot,
    colour,
    shortened,
    time_label,
)
from hfpn_studio.figures.runs import Course, course_of, liveliest, share_an_axis
from hfpn_studio.model import Derived, Element, Entity, Net, Process, Signal

if TYPE_CHECKING:
    from hfpn_studio.simulation.trajectory import Trajectory

MOST_CURVES = 48
MOST_PINS = len(DASHES) - 1
_MOST_UNASKED = 24  # entities and signals, up to which all are shown unless the user hides them
_SAMPLE = 12  # of a larger net
_STYLES = range(len(COLOURS) * 4)

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    """The fields up to `multiples` are the user's wishes. `settled` works out the rest for a run.

    The `usual` and the `selected` curves are shown unless `chosen` says otherwise.
    A style numbers a colour and a dash. `styles` remembers each curve's, so that edits do not change it.
    """

    chosen: Mapping[str, bool] = field(default_factory=dict)
    chosen_axes: tuple[str, str] = ("", "")
    selected: tuple[str, ...] = ()
    multiples: bool | None = None
    usual: tuple[str, ...] = ()
    offered: Mapping[str, Element] = field(default_factory=dict)
    shown: tuple[str, ...] = ()
    axes: tuple[str, str] = ("", "")
    styles: Mapping[str, int] = field(default_factory=dict)

    def settled(self, run: Trajectory) -> View:
        net = run.net
        offered = _plottable(net, run)
        usual = [name for name, element in offered.items() if isinstance(element, Entity | Signal)]
        if len(usual) > _MOST_UNASKED:
            known = [name for name in self.usual if name in offered]
            usual = known if len(known) >= _SAMPLE else liveliest(run, usual, _SAMPLE)
        unasked = {*usual, *self.selected}
        shown = tuple(name for name in offered if self.chosen.get(name, name in unasked))[:MOST_CURVES]
        across, up = (name if name in offered else "" for name in self.chosen_axes)
        candidates = [*(name for name in shown if name not in self.selected), *offered]
        across = across or next((name for name in candidates if name != up), up)
        up = up or next((name for name in candidates if name != across), across)
        multiples = self.multiples
        if multiples is None:
            multiples = not share_an_axis([course_of(run, net[name]) for name in shown])
        styles, axes = _styles(self.styles, shown), (across, up)
        return replace(
            self, multiples=multiples, usual=tuple(usual), offered=offered, shown=shown, axes=axes, styles=styles
        )

    def renamed(self, names: Mapping[str, str]) -> View:
        across, up = (names.get(name, name) for name in self.chosen_axes)
        chosen, styles = _rekeyed(self.chosen, names), _rekeyed(self.styles, names)
        usual = tuple(names.get(name, name) for name in self.usual)
        return replace(self, chosen=chosen, chosen_axes=(across, up), usual=usual, styles=styles)


@dataclass(frozen=True, eq=False)
class Pin:
    """An earlier run, with its plot against the data. `elements` are those of its net, by their present names."""

    number: int
    run: Trajectory
    elements: Mapping[str, Element]
    against_data: Plot | None = None

    def renamed(self, names: Mapping[str, str]) -> Pin:
        return replace(self, elements=_rekeyed(self.elements, names))

    def key(self, net: Net, trial: Mapping[str, float]) -> Key:
        """It names the values that were different then."""
        differences = [
            f"{shortened(name, 20)} = {then:.4g}"
            for name, quantity in net.quantities.items()
            if isinstance(then := getattr(self.elements.get(name), "value", None), float)
            and then != trial.get(name, quantity.value)
        ]
        listed = ", ".join(differences[:2] + ["…"] * (len(differences) > 2))
        return Key(self.label + (f": {listed}" if listed else ""), NEUTRAL, dash=self._dash, pinned=True)

    @property
    def label(self) -> str:
        return f"pin {self.number}"

    @property
    def _dash(self) -> int:
        return 1 + self.number % MOST_PINS  # the first is dotted, unlike any of the first 14 curves

    def faded(self, line: Line) -> Line:
        return replace(line, label=f"{line.label}, {self.label}", dash=self._dash, pinned=True)

    def line(self, name: str) -> Line | None:
        element = self.elements.get(name)
        return None if element is None or not _has_values(element) else course_of(self.run, element).line


def time_course(run: Trajectory, view: View, pins: Sequence[Pin] = ()) -> Plot | None:
    """The curves of a settled view, overlaid or in a panel each. None if it has none."""
    if not view.shown:
        return None
    net = run.net
    courses = [course_of(run, net[name]) for name in view.shown]
    if view.multiples:
        panels = tuple(_panel([course], view, pins, course.label) for course in courses)
    else:
        panels = (_panel(courses, view, pins),)
    lines = () if view.multiples else panels[0].lines
    legend = tuple(Key(line.label, line.colour, name=line.name, dash=line.dash) for line in lines if not line.pinned)
    return Plot(net.name, _caption(run, net, view), time_label(net.time_unit), panels, legend)


def _panel(courses: list[Course], view: View, pins: Sequence[Pin], title: str = "") -> Panel:
    styles = [divmod(view.styles[course.line.name], len(COLOURS)) for course in courses]
    lines = [
        replace(course.line, colour=colour(hue), dash=0 if title else dash)
        for course, (dash, hue) in zip(courses, styles, strict=True)
    ]

    def earlier(pin: Pin) -> Iterator[Line]:
        for line in lines:
            if then := pin.line(line.name):
                yield pin.faded(replace(then, name=line.name, label=line.label, colour=line.colour))

    units = {course.unit for course in courses}
    return Panel(
        title,
        (*(line for pin in pins for line in earlier(pin)), *lines),
        value_label=shortened(units.pop()) if len(units) == 1 and any(units) else "Level",
        counts=all(course.counts for course in courses),
        name=lines[0].name if title else "",
    )


def phase_plane(run: Trajectory, view: View, pins: Sequence[Pin] = ()) -> Plot:
    net = run.net
    across, up = (course_of(run, net[name]) for name in view.axes)

    def orbit(x: Line, y: Line) -> Line:
        return Line(x.values, y.values, colour(0), label=up.label, clock=x.times)

    earlier = [(pin, pin.line(view.axes[0]), pin.line(view.axes[1])) for pin in pins]
    lines = (*(pin.faded(orbit(x, y)) for pin, x, y in earlier if x and y), orbit(across.line, up.line))
    panel = Panel("", lines, value_label=_axis_label(up), counts=up.counts, name=" ".join(view.axes))
    return Plot(net.name, _caption(run, net), _axis_label(across), (panel,))


def with_pinned_curves(against_data: Plot, pins: Sequence[Pin]) -> Plot:
    earlier: dict[str, list[Line]] = {}
    for pin in pins:
        for panel in pin.against_data.panels if pin.against_data else ():
            earlier.setdefault(panel.name, []).extend(pin.faded(line) for line in panel.lines if not line.pinned)
    panels = (replace(panel, lines=(*earlier.get(panel.name, ()), *panel.lines)) for panel in against_data.panels)
    return replace(against_data, panels=tuple(panels))


def is_random(net: Net) -> bool:
    """Whether the seed can matter. It settles conflicts as well as random firings."""
    kinds = Counter(process.kind for process in net.processes.values())
    return kinds["stochastic"] > 0 or kinds["discrete"] > 1 or kinds["generic"] > 1


def _caption(run: Trajectory, net: Net, view: View | None = None) -> str:
    caption = f"Simulated by {run.method}" + (f", seed {run.seed}." if is_random(net) else ".")
    return caption if view is None else f"{caption} {left_out(view)}".rstrip()


def left_out(view: View) -> str:
    """A sentence on the entities that are not shown, if there are any."""
    entities = [name for name, element in view.offered.items() if isinstance(element, Entity)]
    shown = len(set(view.shown).intersection(entities))
    return f"Showing {shown} of {len(entities):,} entities." if shown < len(entities) else ""


def _axis_label(course: Course) -> str:
    return course.label + (f" ({shortened(course.unit)})" if course.unit else "")


def _has_values(element: Element) -> bool:
    return element.rate is not None if isinstance(element, Process) else hasattr(element, "unit")


def _plottable(net: Net, run: Trajectory) -> dict[str, Element]:
    """Entities, signals, derived quantities, whatever else changes, and then the rates of processes."""
    changing = {name: net[name] for name in run.names}
    rates = {name: process for name, process in net.processes.items() if _has_values(process)}
    return {**net.entities, **net.all(Signal), **net.all(Derived), **changing, **rates}


def _styles(known: Mapping[str, int], shown: Sequence[str]) -> dict[str, int]:
    """A new curve gets the style that is least in use, and of those one that no absent curve may come back to."""
    styles = dict(known)
    in_use, remembered = Counter(styles[name] for name in shown if name in styles), set(styles.values())
    for name in shown:
        if name not in styles:
            styles[name] = min(_STYLES, key=lambda style: (in_use[style], style // len(COLOURS), style in remembered))
            in_use[styles[name]] += 1
    return styles


def _rekeyed(by_name: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    moved = {new: by_name[old] for old, new in names.items() if old in by_name}
    return {name: value for name, value in by_name.items() if name not in names} | moved
