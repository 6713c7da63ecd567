"""What a project keeps beside its nets and tables."""

from typing import Annotated

from msgspec import Meta

from hfpn_studio.estimation.sampling.records import Sample
from hfpn_studio.estimation.search import Search
from hfpn_studio.model.elements import ArcKey, ArcKind
from hfpn_studio.records import Record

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
