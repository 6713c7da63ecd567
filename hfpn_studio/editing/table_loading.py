"""Giving a project new tables, in place of its experiments or beside them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import asdict

from hfpn_studio.data import Table, match_series
from hfpn_studio.data.cells import PASTED
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.data.messages import Ask, TableError
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import LOGGED, Conditions, Experiment
from hfpn_studio.estimation.problems.measurements import Measurements, names_to_match
from hfpn_studio.estimation.problems.split_tables import unused_name
from hfpn_studio.model import Formula, Net
from hfpn_studio.project import Project
from hfpn_studio.project.genomes import without_the_genome


def is_replaceable(project: Project, tables: Mapping[str, Table]) -> bool:
    """Whether the project's data are all made up, or all earlier versions of these tables."""

    def outdated(experiment: Experiment) -> bool:
        new = tables.get(experiment.conditions.name)
        same_file = new is not None and new.source == experiment.data.source != PASTED
        return same_file or any(_is_version_of(table, experiment.data) for table in tables.values())

    return all(experiment.data.synthetic or outdated(experiment) for experiment in project.experiments)


def _is_version_of(new: Table, old: Table) -> bool:
    """Whether four in five of their measurements are the same, as after a correction."""
    if not (shared := set(old.names).intersection(new.names)):
        return False
    first, second = ({(name, time, value) for name, time, _, value in own.select(shared).rows()} for own in (new, old))
    return len(first & second) >= 0.8 * max(len(first), len(second)) and 2 * len(shared) > len(old.names)


def _with_exclusions_of(old: Table, new: Table) -> Table:
    """Those of the points that the new table has too, with the same value."""
    for point in old.excluded:
        if point.series in new.names:
            same = (new.times == point.time) & (new.values[new.names.index(point.series)] == point.value)
            if same.any():
                new = new.excluding(point.series, point.time, int(new.replicates[same][0]))
    return new


def time_unit_of(project: Project, add: bool) -> str:
    """That of the origin and the period. Empty if the new table sets it."""
    units = (experiment.data.time_unit for experiment in project.experiments if add)
    return project.net.time_unit or next(filter(None, units), "")


def check_timing(tables: Iterable[Table], origin: float, period: float | None) -> None:
    for table in tables:
        first, span, unit = table.times.min(), np.ptp(table.times), f" {table.time_unit}".rstrip()
        if period is not None and span > period * (1 + 1e-9):
            fault = f"{table.source or 'A table'} spans {span:g}{unit}, which is more than one cycle of {period:g}."
            raise TableError(fault, Ask("period", "Leave period out."))
        if period is None and first < origin - 1e-5 * min(abs(origin), span):
            fault = f"{table.source or 'A table'} has a sample at {first:g}{unit}, before the simulation starts."
            raise TableError(fault, Ask("origin", f"Set origin={first:g}."))


def load_tables(
    project: Project, tables: Mapping[str, Table], pairs: Mapping[str, Formula], *, add: bool, **settings: Any
) -> None:
    """Make an experiment of each table, by name. `pairs` says what the series measure.

    With `add`, the other experiments stay, and so do the settings that are not given. Without it, an experiment
    takes over the conditions and exclusions of the one whose name it has, or of which it is a new version.
    """
    net, kept = project.net, project.experiments if add else []
    base = project.settings if add else project.settings.updated(observe=None, noise=None, origin=0.0, period=None)
    if not add and isinstance(base.noise_model, dict):  # it was for the series that are replaced
        base = base.updated(noise_model="normal")
    tables = {name: without_the_genome(table, pairs, project.nets) for name, table in tables.items()}
    for table in tables.values():
        if any(_is_version_of(table, experiment.data) for experiment in kept):
            fault = f"The project has the measurements of {table.source} already, and would count them twice."
            raise TableError(fault, Ask("add", "Replace the project's data, or first remove that experiment."))
    # Matches made by name are not written down, so that they serve the project's other nets too.
    named = all(_by_name(own, net) == {s: e for s, e in pairs.items() if s in own.names} for own in tables.values())
    if base.observe is not None or not named:
        known = base.observe or {series: e for own in kept for series, e in _by_name(own.data, net).items()}
        names = _shared_names(pairs, known)
        base = base.updated(observe=known | {names[series]: target for series, target in pairs.items()})
        tables = {name: _renamed(table, names, base.observe or {}) for name, table in tables.items()}
    experiments = list(kept)
    before = [] if add else [own for own in project.experiments if not own.data.synthetic]
    for name, table in tables.items():
        taken = [own.conditions.name or str(number) for number, own in enumerate(experiments, 1)]
        earlier = [own for own in before if own.conditions.name == name]
        old = next(iter(earlier or [own for own in before if _is_version_of(table, own.data)]), None)
        conditions: dict[str, Any] = asdict(old.conditions if old else Conditions()) | {
            "name": unused_name(name, taken)
        }
        experiments.append(Experiment(_with_exclusions_of(old.data, table) if old else table, **conditions))
    chosen, every = base.updated(**settings), [own.data for own in experiments]
    unit = net.time_unit or next(filter(None, (table.time_unit for table in every)), "")
    check_timing((table.in_time_unit(unit) for table in every), chosen.origin, chosen.period)
    if chosen.noise_model in LOGGED:
        _check_positive(tables.values(), chosen.observe or pairs)
    Measurements(net, every, chosen)  # refuses whatever else a fit would
    project.experiments, project.settings = experiments, chosen


def _check_positive(tables: Iterable[Table], observed: Collection[str]) -> None:
    for table in tables:
        for name, values in zip(table.names, table.values, strict=True):
            if name in observed and (values <= 0).any():
                raise HfpnError(
                    f"{name!r} falls to {np.nanmin(values):g}, and the project's log-normal noise needs values above "
                    "0. Leave the series out, or first change the project's noise to normal."
                )


def _by_name(table: Table, net: Net) -> dict[str, Formula]:
    with suppress(HfpnError):
        return dict(match_series(table, *names_to_match(net, table)))
    return {}


def _shared_names(pairs: Mapping[str, Formula], known: Mapping[str, Formula]) -> dict[str, str]:
    """A series takes the name of the earlier one that measures the same, so that the two share a scale."""
    uses, earlier = Counter(pairs.values()), {target: series for series, target in reversed(list(known.items()))}
    names = {}
    for series, target in pairs.items():
        if known.get(series) == target:
            names[series] = series
        elif uses[target] == 1 and target in earlier:
            names[series] = earlier[target]
        else:
            names[series] = unused_name(series, [*known, *pairs]) if series in known else series
    return names


def _renamed(table: Table, names: Mapping[str, str], observed: Collection[str]) -> Table:
    """And without the series that were not chosen, but that the name of an observed one would find."""
    index, own = NameIndex(table.names), {names[series] for series in table.names if series in names}
    found = {table.names[at] for name in observed if name not in own for at, _ in index.candidates(name)}
    table = table.select([name for name in table.names if name in names or name not in found | own] or table.names)
    return replace(table, names=tuple(names.get(name, name) for name in table.names))
