"""The fields of a signal's waveform."""

from collections.abc import Iterable
from typing import Any, cast

from msgspec.structs import replace

from hfpn_studio.editing.fields import Field
from hfpn_studio.editing.notation import choice_from, number_from, typed_formula, written
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import LightDark, Pulse, Signal, Tabulated
from hfpn_studio.model.waveforms import MAX_POINTS, Waveform
from hfpn_studio.project import Project

WAVEFORMS: dict[str, Waveform] = {
    "pulse": Pulse(10.0, 20.0),
    "light-dark": LightDark(),
    "table": Tabulated((0.0, 10.0), (0.0, 1.0)),
}
_JOINS = {"linear": "straight lines", "step": "steps"}


def _reshape(project: Project, name: str, **changes: Any) -> None:
    signal = cast(Signal, project.net[name])
    project.net.put(replace(signal, waveform=replace(signal.waveform, **changes)))


def _set_shape(project: Project, name: str, text: str) -> None:
    signal, waveform = cast(Signal, project.net[name]), WAVEFORMS[choice_from(text, {w: w for w in WAVEFORMS})]
    if type(waveform) is not type(signal.waveform):
        project.net.put(replace(signal, waveform=waveform))


def _number(key: str, title: str, help: str, blank: str | None = None) -> Field:
    def write(project: Project, name: str, text: str) -> None:
        if not text and isinstance(cast(Signal, project.net[name]).waveform, LightDark):
            raise HfpnError("A light-dark cycle needs a period, such as 24.")
        _reshape(project, name, **{key: typed_formula(text) if text else None})

    return Field(
        key, title, help, "formula", lambda signal: written(getattr(signal.waveform, key)), write, blank,
        applies=lambda signal: hasattr(signal.waveform, key),
    )  # fmt: skip


def points_text(points: Iterable[Iterable[str]]) -> str:
    return "; ".join(": ".join(point) for point in points)


def points_in(text: str) -> list[tuple[str, str]]:
    pairs = (item.partition(":") for item in text.split(";") if item.strip())
    return [(time.strip(), value.strip()) for time, _, value in pairs]


def _set_points(project: Project, name: str, text: str) -> None:
    points: dict[float, float] = {}
    for time, value in points_in(text):
        if not value:
            raise HfpnError(f"The point at {time!r:.40} has no value. Give a time and a value for each point.")
        if number_from(time) in points:
            raise HfpnError(f"The time {time} is there twice. Give one value for each time.")
        points[number_from(time)] = number_from(value)
    if not 0 < len(points) <= MAX_POINTS:
        raise HfpnError(f"A signal needs 1 to {MAX_POINTS:,} points, and this would have {len(points):,}.")
    times = tuple(sorted(points))
    _reshape(project, name, times=times, values=tuple(points[time] for time in times))


def _is_table(signal: Signal) -> bool:
    return isinstance(signal.waveform, Tabulated)


SHAPE = Field(
    "waveform", "Shape", "A pulse that may repeat, a cycle of light (1) and dark (0), or a table of points.", "choice",
    lambda signal: signal.waveform.__struct_config__.tag, _set_shape, offers=lambda _: WAVEFORMS,
)  # fmt: skip
WAVEFORM_NUMBERS = (
    _number("start", "Start", "The time at which the pulse begins."),
    _number("duration", "Duration", "How long the pulse lasts."),
    _number("height", "Height", "The level during the pulse."),
    _number("baseline", "Baseline", "The level outside the pulse."),
    _number("light", "Light", "How long the light stays on in each cycle."),
    _number("dawn", "Dawn", "A time at which the light comes on."),
    _number("period", "Period", "The time after which it repeats.", blank="only once"),
)
INTERPOLATION = Field(
    "interpolation", "Joined by", "Whether the level slides from point to point, or holds until the next.", "choice",
    lambda signal: _JOINS[signal.waveform.interpolation],
    lambda project, name, text: _reshape(project, name, interpolation=choice_from(text, _JOINS)),
    offers=lambda _: _JOINS.values(), applies=_is_table,
)  # fmt: skip
POINTS = Field(
    "points", "Points", "The level at each time, as in: 0: 1; 12: 0.5", "points",
    lambda s: points_text(map(written, point) for point in zip(s.waveform.times, s.waveform.values, strict=False)),
    _set_points, applies=_is_table,
)  # fmt: skip
