"""The dialog's job: one reading of the table, with all that is shown of it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from hfpn_studio.data import Table
from hfpn_studio.data.cells import Grid, pasted_grid, read_grids
from hfpn_studio.data.options import Options
from hfpn_studio.data.outline import Outline, outline_of
from hfpn_studio.data.reading import Reading
from hfpn_studio.editing.table_proposals import Matches, Scale, propose_matches, propose_scale
from hfpn_studio.errors import HfpnError
from hfpn_studio.project import Project


@dataclass
class Attempt:
    """There are `tables` and `matches`, or else an `error`."""

    grids: list[Grid]
    reading: Reading
    tables: dict[str, Table] = field(default_factory=dict)
    error: HfpnError | None = None
    scale: Scale = field(default_factory=Scale)
    matches: Matches | None = None
    outline: Outline | None = None
    searchable: dict[str, str] = field(default_factory=dict)  # each series' name in lower case


def attempt(source: Path | str | list[Grid], options: Options, pooled: bool, project: Project) -> Attempt:
    """The values are taken to be on the proposed scale unless the options state one."""
    grids = (
        source
        if isinstance(source, list)
        else read_grids(source, None)
        if isinstance(source, Path)
        else [pasted_grid(source)]
    )
    chosen = [grid for grid in grids if options.sheet in (None, grid.sheet)]
    found, whole = Attempt(grids, Reading(chosen, options)), [*project.net.entities, *(project.settings.observe or ())]
    try:
        tables = found.reading.tables(whole, pooled)
        if options.qpcr is None:
            found.scale = propose_scale(found.reading, tables.values())
        if found.scale.log:
            found.reading = Reading(chosen, replace(options, log=found.scale.log))
            tables = found.reading.tables(whole, pooled)
        found.tables, found.matches = tables, propose_matches(tables.values(), project)
        found.searchable = {name: name.casefold() for table in tables.values() for name in table.names}
    except HfpnError as error:
        found.error = error
    found.outline = outline_of(found.reading)
    return found
