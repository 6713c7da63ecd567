"""What a project keeps beside its nets and tables."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict

from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.experiment import Conditions, Experiment, Settings
from hfpn_studio.estimation.sampling.records import Sample
from hfpn_studio.estimation.search import Search
from hfpn_studio.model.elements import ArcKey, ArcKind
from hfpn_studio.records import Record
from hfpn_studio.selection.records import Comparison

Point = tuple[float, float]  # in pixels at 100% zoom, with y growing downwards
Colour = Annotated[str, Meta(pattern=r"^#[0-9A-Fa-f]{6}\Z")]


class Route(Record, frozen=True):
    """How one arc is drawn: at an `alias` of its entity, and through `bends` in the arc's direction."""

    process: str
    kind: ArcKind
    entity: str
    alias: str | None = None
    bends: tuple[Point, ...] = ()
    colour: Colour | None = None

    @property
    def key(self) -> ArcKey:
        return ArcKey(self.process, self.kind, self.entity)


class Subnet(Record, frozen=True):
    """A group in the drawing, which means nothing to a simulation. Its members may be subnets too."""

    title: str
    members: tuple[str, ...]
    collapsed: bool = False


class Layout(Record, frozen=True):
    """How a net is drawn. Each alias and subnet has a key, which no element of the net has as its name.

    `positions` holds the centres of entities, processes, signals, notes and aliases. `labels` holds the
    centre of each label that was moved, counted from that of its node. `aliases` gives each alias's entity.
    """

    # msgspec copies an empty default.
    positions: dict[str, Point] = {}  # noqa: RUF012
    labels: dict[str, Point] = {}  # noqa: RUF012
    colours: dict[str, Colour] = {}  # noqa: RUF012
    aliases: dict[str, str] = {}  # noqa: RUF012
    subnets: dict[str, Subnet] = {}  # noqa: RUF012
    routes: tuple[Route, ...] = ()


class SavedPosterior(Record, frozen=True):
    """A posterior of the named net. `fingerprint` is as in `SavedFit`."""

    net: str
    fingerprint: str
    version: str
    sample: Sample


class SavedFit(Record, frozen=True):
    """A fit of the named net. `fingerprint` tells whether the net, data and settings are still the ones fitted."""

    net: str
    fingerprint: str
    version: str
    r_squared: float | None
    log_likelihood: float
    search: Search


class SavedTable(Record, frozen=True, kw_only=True):
    source: str = ""
    synthetic: bool = False
    time_unit: str = ""
    times: list[float]
    replicates: list[int]
    series: dict[str, list[float | None]]


class SavedExperiment(Record, frozen=True, kw_only=True):
    conditions: Conditions | None = None
    data: SavedTable

    @classmethod
    def of(cls, experiment: Experiment) -> SavedExperiment:
        table, conditions = experiment.data, experiment.conditions
        rows = ([None if math.isnan(value) else value for value in row] for row in table.values.tolist())
        data = SavedTable(
            source=table.source,
            synthetic=table.synthetic,
            time_unit=table.time_unit,
            times=table.times.tolist(),
            replicates=table.replicates.tolist(),
            series=dict(zip(table.names, rows, strict=True)),
        )
        return cls(conditions=None if conditions == Conditions() else conditions, data=data)

    def restored(self) -> Experiment:
        data = self.data
        for name, row in data.series.items():
            if len(row) != len(data.times):
                raise HfpnError(
                    f"series {name!r} has {len(row)} values for {len(data.times)} times. Mark a gap with null."
                )
        values = np.array(list(data.series.values()), float)
        times, replicates = np.array(data.times), np.array(data.replicates)
        table = Table(tuple(data.series), times, replicates, values, data.time_unit, data.source, data.synthetic)
        return Experiment(table, **asdict(self.conditions or Conditions()))


class Rival(Record, frozen=True):
    """One fit in a comparison. It has `settings` and `experiments` only where they are not the project's."""

    net: str
    fingerprint: str
    search: Search
    settings: Settings | None = None
    experiments: tuple[SavedExperiment, ...] = ()


class SavedComparison(Record, frozen=True):
    """`rivals` are in the order of the comparison's scores."""

    version: str
    rivals: Annotated[tuple[Rival, ...], Meta(min_length=1)]
    comparison: Comparison

    def __post_init__(self) -> None:
        if len(self.rivals) != len(self.comparison.scores):
            raise ValueError("a comparison needs as many scores as rivals")
