"""Choosing names, and renaming throughout a project."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import TypeVar

from msgspec.structs import asdict, replace

from hfpn_studio.data import match_series
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Experiment, names_used, signals_of
from hfpn_studio.estimation.problems.measurements import names_to_match
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Entity, Formula, Net, Parameter, Process
from hfpn_studio.model.references import Renaming
from hfpn_studio.project import Layout, Project

T = TypeVar("T")

# What the editor calls things until the user names them. Names made from one follow when it is replaced.
_PLACEHOLDER = re.compile(r"(?:X|Gene|S|P|E|process|signal)\d+")


def is_taken(project: Project, name: str) -> bool:
    layout = project.layout
    return identifier(name) in project.net or name in layout.aliases or name in layout.subnets or name == "time"


def free_names(project: Project, stem: str) -> Iterator[str]:
    """Those of stem1, stem2… that are free."""
    return (name for number in count(1) if not is_taken(project, name := f"{stem}{number}"))


def numbered(project: Project, stem: str) -> str:
    return next(free_names(project, stem))


def free_name(project: Project, wanted: str) -> str:
    return numbered(project, f"{wanted}_") if is_taken(project, wanted) else wanted


def names_in_data(project: Project) -> set[str]:
    """The identifiers that the experiments and the settings refer to."""
    return names_used(project.settings, [experiment.conditions for experiment in project.experiments])


def rename(project: Project, old: str, new: str) -> str:
    """Rename an element in formulas, arcs, the layout and the settings, and return its new name.

    Rival nets share the data's settings, so an element that those name is renamed in all of them.
    """
    net, new = project.net, " ".join(new.split())
    old = net[old].name
    if new == old:
        return old
    if new in project.layout.aliases or new in project.layout.subnets:
        raise HfpnError(f"The drawing uses the name {new!r}. Choose another name.")
    if isinstance(net[old], Entity) and new in net.entities:
        raise HfpnError(f"The net already has an entity named {new!r}. If the two are the same, use Edit > Merge.")
    names, series = {old: new} | _followers(project, old, new), _series_by_name(project)
    in_data = names_in_data(project)
    shared = {name: own for name, own in names.items() if identifier(name) in in_data}
    _rename_in_data(project, Renaming(net, shared), net)
    for other in project.nets:
        if own := names if other is net else {name: own for name, own in shared.items() if name in other}:
            renaming = other.rename(own)
            if other in project.layouts:
                project.layouts[other] = renamed_layout(project.layouts[other], renaming.names)
    matched = _series_by_name(project)
    for name, lost in series.items():
        entity = net[names.get(name, name)]
        if name in names and isinstance(entity, Entity) and entity.name not in matched:
            net.put(replace(entity, genes=(*entity.genes, lost)))
    return new


def _followers(project: Project, old: str, new: str) -> dict[str, str]:
    """Other elements that were named after this one, such as k_decay_X1 after X1."""
    net = project.net
    if _PLACEHOLDER.fullmatch(old):
        pattern = re.compile(rf"(?<![^\W_]){old}(?![^\W_])")
        kin = re.compile(rf"(?:.+:)?{old}(?: mRNA| kinase| nuclear|-P|:.+)*")
        named = [
            e for e in net if (kin.fullmatch(e.name) if isinstance(e, Entity) else isinstance(e, Process | Parameter))
        ]
    elif isinstance(net[old], Process):
        pattern = re.compile(rf"(?<=_){re.escape(identifier(old))}$")
        named = list(net.parameters.values())
    else:
        return {}
    found: dict[str, str] = {}
    spelled = {identifier(new)}
    for element in named:
        name = pattern.sub(lambda _: identifier(new) if element.name.isidentifier() else new, element.name)  # noqa: B023
        if element.name != old and not is_taken(project, name) and identifier(name) not in spelled:
            found[element.name] = name
            spelled.add(identifier(name))
    return found


def _series_by_name(project: Project) -> dict[str, str]:
    """Entity -> series, where the data are matched by name."""
    found: dict[str, str] = {}
    for experiment in project.experiments if project.settings.observe is None else ():
        with suppress(HfpnError):
            pairs = match_series(experiment.data, *names_to_match(project.net, experiment.data))
            found |= {entity: series for series, entity in pairs.items()}
    return found


def _rename_in_data(project: Project, renaming: Renaming, net: Net) -> None:
    def target(formula: Formula) -> Formula:
        return renaming.name(formula) if isinstance(formula, str) and formula in net else renaming.formula(formula)

    def keyed(members: Mapping[str, T]) -> dict[str, T]:
        return {renaming.name(name): member for name, member in members.items()}

    def changes(values: Mapping[str, Formula]) -> dict[str, Formula]:
        return keyed({name: renaming.formula(value) for name, value in values.items()})

    if not renaming.names:
        return
    observe, noise = project.settings.observe, project.settings.noise
    if isinstance(noise, dict):
        noise = {series: renaming.formula(level) for series, level in noise.items()}
    elif noise is not None:
        noise = renaming.formula(noise)
    observe = observe and {series: target(formula) for series, formula in observe.items()}
    project.settings = replace(
        project.settings,
        observe=observe,
        noise=noise,
        guess=keyed(project.settings.guess),
        start_priors=keyed(project.settings.start_priors),
    )
    for index, experiment in enumerate(project.experiments):
        own = experiment.conditions
        inputs = own.inputs | {signal.name: renaming.element(signal).waveform for signal in signals_of(own)}
        samples = {
            name: tuple((time, replicate, renaming.formula(value)) for time, replicate, value in given)
            for name, given in own.per_sample.items()
        }
        own = replace(
            own,
            values=changes(own.values),
            stop=tuple(map(renaming.name, own.stop)),
            inputs=keyed(inputs),
            before=tuple(map(changes, own.before)),
            per_sample=keyed(samples),
        )
        project.experiments[index] = Experiment(experiment.data, **asdict(own))


def renamed_layout(layout: Layout, names: Mapping[str, str]) -> Layout:
    """`names` may rename the keys of aliases and subnets too."""

    def new(name: str) -> str:
        return names.get(name, name)

    return Layout(
        positions={new(spot): point for spot, point in layout.positions.items()},
        labels={new(spot): offset for spot, offset in layout.labels.items()},
        colours={new(spot): colour for spot, colour in layout.colours.items()},
        aliases={new(key): new(name) for key, name in layout.aliases.items()},
        subnets={new(key): replace(s, members=tuple(map(new, s.members))) for key, s in layout.subnets.items()},
        routes=tuple(
            replace(route, process=new(route.process), entity=new(route.entity), alias=route.alias and new(route.alias))
            if route.process in names or route.entity in names or route.alias in names
            else route
            for route in layout.routes
        ),
    )
