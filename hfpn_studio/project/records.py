"""What a project keeps beside its nets and tables."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict

from hfpn_studio.data import Table
from hfpn_studio.data.table import Excluded
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.problems.experiment import Conditions, Experiment, Settings
from hfpn_studio.estimation.sampling.records import Sample
from hfpn_studio.model import Compartment, Derived, Element, Entity, Function, Net, Note, Parameter, Process, Signal
from hfpn_studio.model.elements import Annotation, ArcKey, ArcKind
from hfpn_studio.project.kinds import AnalysisRecord, kind_of
from hfpn_studio.records import Record
from hfpn_studio.selection.records import Comparison

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem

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


SECTIONS: dict[str, type[Element]] = {
    "compartments": Compartment,
    "parameters": Parameter,
    "entities": Entity,
    "signals": Signal,
    "functions": Function,
    "derived": Derived,
    "processes": Process,
    "notes": Note,
}


class SavedNet(Record, frozen=True):
    name: str
    description: str = ""
    time_unit: str = ""
    step: float | None = None
    compartments: tuple[Compartment, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    entities: tuple[Entity, ...] = ()
    signals: tuple[Signal, ...] = ()
    functions: tuple[Function, ...] = ()
    derived: tuple[Derived, ...] = ()
    processes: tuple[Process, ...] = ()
    notes: tuple[Note, ...] = ()
    layout: Layout | None = None
    annotation: Annotation | None = None

    @classmethod
    def of(cls, net: Net, layout: Layout | None = None) -> SavedNet:
        sections: dict[str, Any] = {name: tuple(net.all(kind).values()) for name, kind in SECTIONS.items()}
        step = None if net.step is None else float(net.step)
        return cls(net.name, net.description, net.time_unit, step, **sections, layout=layout, annotation=net.annotation)

    @property
    def elements(self) -> list[Element]:
        return [element for section in SECTIONS for element in getattr(self, section)]

    def restored(self) -> Net:
        net = Net(self.name, step=self.step, time_unit=self.time_unit, description=self.description)
        net.annotation = self.annotation
        for element in self.elements:
            net.put(element)
        return net


class Snapshot(NamedTuple):
    """A problem as it was at a run or, with no `experiments`, a net alone. Nothing changes its net."""

    net: Net
    experiments: tuple[Experiment, ...]
    settings: Settings

    def problem(self) -> Problem:
        from hfpn_studio.estimation.problems.problem import Problem

        return Problem(self.net.copy(), self.experiments, **asdict(self.settings))


class SavedPosterior(Record, frozen=True):
    """A posterior of the named net. `fingerprint` is as in `SavedFit`."""

    net: str
    fingerprint: str
    version: str
    sample: Sample
    number: int = 0


class SavedFit(Record, frozen=True):
    """A fit of the named net. `fingerprint` tells whether the net, data and settings are still the ones fitted.

    Runs of all kinds are numbered together, in the order in which they were kept.
    """

    net: str
    fingerprint: str
    version: str
    r_squared: float | None
    log_likelihood: float
    search: Search
    number: int = 0


class SavedTable(Record, frozen=True, kw_only=True):
    source: str = ""
    synthetic: bool = False
    time_unit: str = ""
    times: list[float]
    replicates: list[int]
    series: dict[str, list[float | None]]
    excluded: tuple[Excluded, ...] = ()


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
            excluded=table.excluded,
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
        about = data.time_unit, data.source, data.synthetic, data.excluded
        table = Table(tuple(data.series), times, replicates, values, *about)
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
    number: int = 0

    def __post_init__(self) -> None:
        if len(self.rivals) != len(self.comparison.scores):
            raise ValueError("a comparison needs as many scores as rivals")


class Analysed(Record, frozen=True):
    """One net of an analysis. `fingerprint` is that of its problem or, if the analysis needs no data, of the net.

    With `own_data`, its data or settings are those of its snapshot, and were never the project's.
    """

    net: str
    fingerprint: str
    own_data: bool = False


class SavedAnalysis(Record, frozen=True):
    version: str
    parts: Annotated[tuple[Analysed, ...], Meta(min_length=1)]
    record: AnalysisRecord
    number: int = 0

    def __post_init__(self) -> None:
        if len(self.parts) > 1 and kind_of(self.record).subject != "problems":
            raise ValueError("this kind of analysis is of one net")


SavedRun = SavedFit | SavedPosterior | SavedComparison | SavedAnalysis
SavedPart = SavedFit | SavedPosterior | Rival | Analysed


def parts_of(run: SavedRun) -> tuple[SavedPart, ...]:
    """One for each of its nets."""
    if isinstance(run, SavedAnalysis):
        return run.parts
    return run.rivals if isinstance(run, SavedComparison) else (run,)
