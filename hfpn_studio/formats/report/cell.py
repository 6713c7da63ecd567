"""A net or a result as the output of a notebook's cell: its verdict, its first figure and its main table."""

from collections.abc import Iterator
from dataclasses import replace
from secrets import token_hex
from typing import Any

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.quality import summary
from hfpn_studio.estimation.sampling import verdicts as posterior_verdicts
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.figures import describe, views_of
from hfpn_studio.figures.palettes import LIGHT
from hfpn_studio.formats.listings import estimates_of, scores_of
from hfpn_studio.formats.report.blocks import Block, Figure, Folded, Omission, Paragraph, Verdict, points_of, rows_of
from hfpn_studio.formats.report.contents import MOST_PLOTTED
from hfpn_studio.formats.report.nets import definition_of, drawings_of
from hfpn_studio.formats.report.selection import Subject
from hfpn_studio.formats.report.svg import plot_svg
from hfpn_studio.formats.report.templating import TEMPLATES, legible
from hfpn_studio.listing import Listing
from hfpn_studio.model import Net
from hfpn_studio.project import Project
from hfpn_studio.selection import verdicts as ranking_verdicts
from hfpn_studio.selection.ranking import Ranking

_MOST_UNFOLDED = 12  # rows


def html_of(thing: Any) -> str:
    """Its styles reach nothing else in the notebook, and it has no script."""
    return legible(TEMPLATES.get_template("cell.html").render(blocks=list(_blocks(thing)), palette=LIGHT))


def _blocks(thing: Any) -> Iterator[Block]:
    if isinstance(thing, Net | Project):
        project = Project.of(thing).copy()  # drawing places the nodes
        yield Paragraph(repr(project.net)[1:-1])
        yield from drawings_of(project, Subject(project.net, None, None))
        if definition := list(definition_of(project.net, ())):
            yield Folded("Equations and values", definition)
    elif isinstance(thing, Fit):
        yield Verdict(f"Fit of {thing.problem.net.name}", thing.verdict, thing.quality or "")
        yield from _result(thing, {"Estimates": estimates_of(thing)}, summary.remarks(thing))
    elif isinstance(thing, Posterior):
        yield Verdict(f"Posterior of {thing.problem.net.name}", thing.verdict, "" if thing.reliable else "poor")
        yield from _result(thing, {"Unknowns": estimates_of(thing)}, posterior_verdicts.remarks(thing))
    elif isinstance(thing, Ranking):
        yield Verdict("Ranking", thing.verdict)
        yield from _result(thing, {"Scores": scores_of(thing)}, ranking_verdicts.remarks(thing))
    elif isinstance(thing, Analysis):
        yield Verdict(thing.net.name, thing.verdict, "fair" * thing.stopped)
        yield from _result(thing, thing.listings(), thing.remarks)
    else:
        yield Paragraph(repr(thing)[1:-1])
        yield _figure(thing)


def _result(result: Any, listings: dict[str, Listing], remarks: list[str]) -> Iterator[Block]:
    if views_of(result):
        yield _figure(result, said=result.verdict)
    for place, (title, listing) in enumerate(own for own in listings.items() if own[1].rows):
        rows = rows_of(listing, "rows")
        yield from [Folded(title, rows)] if place or len(listing.rows) > _MOST_UNFOLDED else rows
    yield from points_of(remarks, "remarks")


def _figure(thing: Any, said: str = "") -> Block:
    try:
        plot = describe(thing)
    except HfpnError as error:
        return Omission(f"The figure is left out. {error}")
    # All cells share one page, and so one set of ids.
    svg = plot_svg(replace(plot, title="") if said.startswith(plot.title) else plot, plot.title, f"f{token_hex(4)}-")
    if len(svg) > MOST_PLOTTED:
        return Omission("The figure is left out, since it has too many points for a page. Use hs.plot.")
    return Figure("", "", svg)
