"""What a project keeps beside its nets and tables."""

from hfpn_studio.estimation.search import Search
from hfpn_studio.records import Record


class Layout(Record, frozen=True):
    """Where a net is drawn: the centre of each entity, process, signal and note, with y growing downwards."""

    positions: dict[str, tuple[float, float]] = {}  # noqa: RUF012 (msgspec copies an empty default)


class SavedFit(Record, frozen=True):
    """A fit of the named net. `fingerprint` tells whether the net, data and settings are still the ones fitted."""

    net: str
    fingerprint: str
    version: str
    r_squared: float | None
    log_likelihood: float
    search: Search
