"""How much of a whole-genome table a project keeps."""

from collections.abc import Collection, Iterable

from hfpn_studio.data import Table
from hfpn_studio.estimation.problems.measurements import MANY_SERIES, names_to_match
from hfpn_studio.model import Net


def without_the_genome(table: Table, chosen: Collection[str], nets: Iterable[Net]) -> Table:
    """Of a genome, what was chosen, and what any of the nets would match by name."""
    if len(table.names) <= MANY_SERIES:
        return table
    index, kept = table.name_index, [series for series in chosen if series in table]
    aliases = (alias for net in nets for known in names_to_match(net, table) for own in known.values() for alias in own)
    kept += [table.names[at] for alias in dict.fromkeys(filter(None, aliases)) for at, _ in index.candidates(alias)]
    return table.select(kept) if kept else table
