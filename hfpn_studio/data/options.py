"""The choices that a user can make in reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from hfpn_studio.data.messages import listing
from hfpn_studio.data.units import SECONDS, known_unit
from hfpn_studio.errors import HfpnError


@dataclass(frozen=True)
class Options:
    """The keywords of `read_table`, which documents them."""

    log: float | str | None = None
    series: Sequence[str] | None = None
    sheet: str | int | None = None
    condition: str | None = None
    pool: bool | None = None
    genes_in: str | None = None
    decimal: str | None = None
    time_unit: str | None = None
    time_column: str | None = None
    name_column: str | None = None
    value_column: str | None = None
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, allowed in (("log", (2, 10, "e")), ("genes_in", ("rows", "columns")), ("decimal", (".", ","))):
            if (given := getattr(self, name)) not in (None, *allowed, *map(str, allowed)):
                raise HfpnError(f"{name} cannot be {given!r}. Use one of {listing(allowed)}.")
        if self.time_unit and not known_unit(self.time_unit):
            raise HfpnError(f"time_unit cannot be {self.time_unit!r}. Use one of {listing(SECONDS)}.")
