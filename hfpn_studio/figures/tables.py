"""The plot of a table alone."""

from hfpn_studio.data import Table
from hfpn_studio.figures.description import Panel, Plot, Points, colour, shortened, time_label
from hfpn_studio.figures.fits import MOST_SERIES


def describe_table(table: Table) -> Plot:
    shown = [table.series(name) for name in table.names[:MOST_SERIES]]
    panels = tuple(Panel(shortened(s.name), points=(Points(s.times, s.values, colour(0)),)) for s in shown)
    caption = "Synthetic data." if table.synthetic else "Each point is one replicate."
    if len(shown) < len(table.names):
        caption += f" Showing the first {len(shown)} of {len(table.names):,} series."
    return Plot(table.source or "Data", caption, time_label(table.time_unit), panels)
