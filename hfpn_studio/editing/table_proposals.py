"""What the window proposes for a new table. Each proposal is shown with its reason; scripts get none."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hfpn_studio.data import Table, find_series, match_series, may_have
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.data.qpcr.plates import HOUSEKEEPING
from hfpn_studio.data.qpcr.recognition import like_cycles
from hfpn_studio.data.reading import Reading
from hfpn_studio.data.units import SECONDS, known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.measurements import MANY_SERIES, names_to_match
from hfpn_studio.model import Formula, LightDark, Net
from hfpn_studio.model.elements import Signal
from hfpn_studio.model.references import mentioned_by
from hfpn_studio.project import Project

_MOST_LISTED = 40  # of a larger table, only the series named after an entity are listed at first
_LOGARITHM = re.compile(
    r"(?<![a-z])(?:log[ _]?(?P<base>2|10)(?!\d)|(?P<natural>(?-i:ln))(?![a-z])|(?:r?log|vst|rma)(?![a-z]))", re.I
)
_LARGEST_LOG = 25  # to base 2; no count or intensity is larger
_CLOCK_GENES = re.compile(
    r"per[123]?|cry[12]?|arntl|bmal1?|nr1d[12]|clock|clk|tim|cyc|frq|wc-?1|kai[abc]|cca1|lhy|toc1|prr[579]", re.I
)


class Names:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.names, self.name_index = names, NameIndex(names)


class Matches(NamedTuple):
    """`pairs` has the series to list, each with what it measures or None. It is `certain` if names alone decide."""

    pairs: dict[str, Formula | None]
    certain: bool


class Scale(NamedTuple):
    log: int | str | None = None
    reason: str = ""


class Timing(NamedTuple):
    origin: float = 0.0
    period: float | None = None
    origin_reason: str = ""
    period_reason: str = ""


def propose_matches(tables: Collection[Table], project: Project) -> Matches:
    """The matches that leave no doubt. A series that is in doubt is listed, and left to the user."""
    every = Names(tuple(dict.fromkeys(name for table in tables for name in table.names)))
    found, certain = _by_name(every, max(tables, key=lambda table: len(table.names)), project.net)
    if observe := project.settings.observe:  # what the user chose for earlier tables, and chose to leave out
        chosen = {}
        for series, target in observe.items():
            with suppress(HfpnError):
                chosen[find_series(every, series)] = target
        for series, entity in found.items():
            known = any(may_have(experiment.data, series) for experiment in project.experiments)
            found[series] = None if chosen and (known or entity in chosen.values()) else entity
        found, certain = found | chosen, certain or bool(chosen)
    others = every.names if len(every.names) <= _MOST_LISTED else ()
    return Matches({series: found.get(series) for series in (*found, *others)}, certain)


def _by_name(every: Names, table: Table, net: Net) -> tuple[dict[str, Formula | None], bool]:
    genes, names = names_to_match(net, table)
    with suppress(HfpnError):
        return dict(match_series(every, genes, names)), True
    index, claims = every.name_index, dict[str, list[str]]()
    for entity in names:
        for alias in filter(None, (*genes[entity], *names[entity])):
            for position, _ in index.candidates(alias):
                claims.setdefault(every.names[position], []).append(entity)
    found: dict[str, str] = {}
    for series, rivals in claims.items():
        with suppress(HfpnError):
            found |= match_series(Names((series,)), {e: genes[e] for e in rivals}, {e: names[e] for e in rivals})
    uses = Counter(found.values())
    return {series: found[series] if uses[found.get(series, "")] == 1 else None for series in claims}, False


def propose_scale(reading: Reading, tables: Collection[Table]) -> Scale:
    """`tables` were read as levels."""
    grid, layout, block = reading.grid, reading.layout, reading.block
    if reading.kind or not (grid and layout and block):
        return Scale()
    names = next(iter(tables)).names[:MANY_SERIES]
    if (
        like_cycles(block)
        and min(np.nanmedian(own.values) for own in tables) > 15
        and any(map(HOUSEKEEPING.fullmatch, names))
    ):
        return Scale(None, "The values lie where qPCR cycles do. Are they cycles?")
    least, most = min(np.nanmin(own.values) for own in tables), max(np.nanmax(own.values) for own in tables)
    if most > _LARGEST_LOG:
        return Scale()
    headers = [layout.header[column] for column in block.columns.positions]
    places = {
        "The header": headers[:1] if all(map(_LOGARITHM.search, headers)) else [],
        "A title": [cell for row in layout.above[-3:] for cell in grid.row(row)],
        "The sheet's name": [grid.sheet],
        "The file's name": [grid.source],
    }
    for place, written in places.items():
        if found := next(filter(None, map(_LOGARITHM.search, written)), None):
            log = "e" if found["natural"] else int(found["base"] or 2)
            assumed = ", and 2 is the usual base" * (found[0].casefold() == "log")
            return Scale(log, f"{place} says “{found[0]}”{assumed}.")
    if max(len(table.names) for table in tables) > 5 * MANY_SERIES and min(np.nanmedian(t.values) for t in tables) > 2:
        return Scale(2, f"No gene exceeds {most:.3g}, as on a log scale.")
    return Scale(None, "Some values are negative. Are they logarithms?" * bool(least < 0))


def propose_timing(reading: Reading, tables: Collection[Table], net: Net) -> Timing:
    """A rhythm has no natural beginning, so its run may start at the first sample. A response to a stimulus has one."""
    times = np.unique(np.concatenate([table.times for table in tables]))
    first, unit = float(times[0]), known_unit(next(iter(tables)).time_unit or net.time_unit)
    sign = _sign_of_a_daily_rhythm(reading, net)
    timing = Timing()
    if sign and unit and len(times) >= 4:
        day, span = SECONDS["d"] / SECONDS[unit], float(np.ptp(times))
        if span <= day and span + np.diff(times).max() >= 0.9 * day:
            timing = Timing(period=day, period_reason=f"The samples cover one day, and {sign}.")
    if first < 0 and not (timing.period and _keeps_time(net)):
        return timing._replace(origin=first, origin_reason="The first sample is before time 0.")
    free_start = any(entity.prior for entity in net.entities.values())
    if first > 0 and sign and free_start and not _keeps_time(net):
        return timing._replace(origin=first, origin_reason="The first sample, since the initial values are estimated.")
    return timing


def _sign_of_a_daily_rhythm(reading: Reading, net: Net) -> str:
    header, cells = reading.block.descriptions[reading.block.timed_in] if reading.block else ("", [""])
    if found := re.search(r"(?i)(?<![a-z])(zt|ct)(?![a-z])|zeitgeber|circadian", f"{header} {cells[0]}"):
        return f"the times are {found[1].upper() if found[1] else 'circadian'}"
    if any(isinstance(signal.waveform, LightDark) for signal in net.all(Signal).values()):
        return "the net has a light cycle"
    genes = {name.casefold() for entity in net.entities.values() for name in (entity.name, *entity.genes)}
    return "the net has clock genes" * (sum(bool(_CLOCK_GENES.fullmatch(name)) for name in genes) > 2)


def _keeps_time(net: Net) -> bool:
    """Whether time 0 means something to the net, as dawn or the start of a pulse does."""
    return bool(net.all(Signal)) or any(m.name == "time" for element in net for m in mentioned_by(element))
