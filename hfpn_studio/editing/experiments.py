"""Edits of the experiments, and of how their series relate to the net."""

from typing import Any, cast

from msgspec.structs import asdict

from hfpn_studio.editing.fields import Field, set_field
from hfpn_studio.editing.notation import list_from, typed_formula, written
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Experiment
from hfpn_studio.estimation.problems.measurements import observations
from hfpn_studio.expressions import parse
from hfpn_studio.model import Formula, Net, Signal
from hfpn_studio.model.waveforms import Waveform
from hfpn_studio.project import Project


def name_of(project: Project, index: int) -> str:
    return project.experiments[index].conditions.name or str(index + 1)


def set_conditions(project: Project, index: int, **changes: Any) -> None:
    old = project.experiments[index]
    others = (name_of(project, at) for at in range(len(project.experiments)) if at != index)
    if "name" in changes and (changes["name"] or str(index + 1)) in others:
        raise HfpnError(f"Another experiment is named {changes['name']!r}. Choose another name.")
    own = old.conditions
    if own.start == "initial" and not (own.values or own.stop or own.inputs or own.before):
        changes.setdefault("start", None)  # its first knockout gets the start that a script's would
    if own.before and changes.get("start") in ("estimated", "settled"):
        raise HfpnError(
            "This experiment starts from a rest. To start it otherwise, remove what is under At rest before."
        )
    project.experiments[index] = Experiment(old.data, **asdict(own) | changes)


def set_member(project: Project, index: int, part: str, name: str, value: object) -> None:
    """Of the `values` or the `inputs`. None removes it."""
    members = getattr(project.experiments[index].conditions, part) | {name: value}
    set_conditions(project, index, **{part: {key: own for key, own in members.items() if own is not None}})


def reshaped(waveform: Waveform, field: Field, text: str) -> Waveform:
    """With one of the fields of a signal set."""
    scratch = Project(Net())
    scratch.net.put(Signal("input", waveform))
    set_field(scratch, "input", field, text)
    return cast(Signal, scratch.net["input"]).waveform


def remove_experiment(project: Project, index: int) -> None:
    """The series that it alone had are no longer observed."""
    kept = [own for at, own in enumerate(project.experiments) if at != index]
    if (observe := project.settings.observe) is not None:
        columns = _columns(project)
        observe = {s: own for s, own in observe.items() if any(s in c for at, c in enumerate(columns) if at != index)}
        project.settings = project.settings.updated(observe=observe or None)
    project.experiments = kept


def toggle_point(project: Project, index: int, series: str, sample: int) -> bool:
    """Exclude a measurement, or bring it back. Returns whether it is now excluded."""
    old = project.experiments[index]
    point = series, old.data.times.item(sample), old.data.replicates.item(sample)
    was = any(own[:3] == point for own in old.data.excluded)
    table = old.data.including(*point) if was else old.data.excluding(*point)
    project.experiments[index] = Experiment(table, **asdict(old.conditions))
    return not was


def _matched(project: Project) -> tuple[dict[str, Formula], list[dict[str, str]]]:
    try:
        return observations(project.net, [own.data for own in project.experiments], project.settings.observe)
    except HfpnError:  # which the problem reports
        return dict(project.settings.observe or {}), [{} for _ in project.experiments]


def _columns(project: Project) -> list[dict[str, str]]:
    return _matched(project)[1]


def observed(project: Project) -> dict[str, Formula | None]:
    """Every series with what it measures, or None if it is not used. Those in use come first."""
    found, columns = _matched(project)
    pairs = zip(project.experiments, (set(own.values()) for own in columns), strict=True)
    spare = (name for experiment, used in pairs for name in experiment.data.names if name not in used)
    return {**found, **{name: None for name in spare if name not in found}}


def observe(project: Project, series: str, text: str) -> None:
    """An entity or a formula; or nothing, to leave the series out."""
    target = text.strip()
    if target and target not in project.net:
        parse(target)
    pairs = {name: own for name, own in (observed(project) | {series: target}).items() if own}
    if not pairs:
        raise HfpnError("At least one series must be in use. Choose another first.")
    noise = project.settings.noise
    if isinstance(noise, dict):
        noise = {name: level for name, level in noise.items() if name != series or target} or None
    project.settings = project.settings.updated(observe=pairs, noise=noise)


def noise_text(noise: Formula | dict[str, Formula] | None) -> str:
    if isinstance(noise, dict):
        return "; ".join(f"{series}: {written(level)}" for series, level in noise.items())
    return written(noise)


def noise_from(text: str) -> Formula | dict[str, Formula] | None:
    """One level for all series, or `series: level; …`."""
    if ":" not in text:
        return typed_formula(text) if text.strip() else None
    pairs = (item.rpartition(":") for item in list_from(text + ";"))
    return {series.strip(): typed_formula(level) for series, _, level in pairs}
