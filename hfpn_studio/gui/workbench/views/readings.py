"""What the Results page shows of a project's runs. All of this runs in a job."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.data.writing import csv_text
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import listings
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.project import Project, SavedFit

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.figures.gallery import View
    from hfpn_studio.project.history import Result, Run


class Line(NamedTuple):
    """A run in the list."""

    run: Run
    heading: str
    detail: str
    stale: str


class Reading(NamedTuple):
    """`estimates` are by net, and are missing if they should not be applied."""

    result: Result
    verdict: str
    tone: str
    views: dict[str, View]
    unknowns: list[str]
    estimates: dict[str, dict[str, float]]


def lines_of(project: Project) -> list[Line]:
    """Newest first."""
    load_engine("project.history", "figures.gallery")
    return [Line(run, f"{run.number}. {run.title}", _detail(run), run.stale) for run in project.runs()[::-1]]


def _detail(run: Run) -> str:
    saved = run.saved
    score = f"R² = {saved.r_squared:z.3f}" if isinstance(saved, SavedFit) and saved.r_squared is not None else ""
    return " · ".join(filter(None, ("stale" * bool(run.stale), "stopped early" * run.stopped, score, run.net)))


def read(run: Run) -> Reading:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.figures.gallery import views_of
    from hfpn_studio.selection.ranking import Ranking

    result = run.result
    if result is None:
        raise HfpnError(f"Version {run.version} did not save the net and data of a run, so this one cannot be shown.")
    estimates: dict[str, dict[str, float]]
    if isinstance(result, Analysis):
        tone, unknowns, estimates = "fair" if result.stopped else "plain", list(getattr(result, "names", ())), {}
    elif isinstance(result, Ranking):
        tone, unknowns = "fair" if result.stopped or result.tied or result.holds is False else "plain", []
        estimates = {fit.problem.net.name: _estimates(fit) for fit in result.fits}
    elif isinstance(result, Fit):
        tone, unknowns, estimates = result.quality or "plain", list(result.estimates), {run.net: _estimates(result)}
    else:
        tone, unknowns = "good" if result.reliable else "poor", result.names
        estimates = {run.net: result.central} if result.reliable and unknowns else {}
    return Reading(result, result.verdict, tone, views_of(result), unknowns, estimates)


def _estimates(fit: Fit) -> dict[str, float]:
    return {name: own.value for name, own in fit.estimates.items()}


def csv_of(analysis: Analysis) -> bytes:
    columns = analysis.columns()
    return csv_text(columns, zip(*columns.values(), strict=True))


def tables_of(result: Result) -> dict[str, listings.Listing]:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.selection.ranking import Ranking

    if isinstance(result, Analysis):
        return result.listings()
    if isinstance(result, Ranking):
        return {"Ranking, best first": listings.scores_of(result), "How firm it is": listings.checks_of(result)}
    series = {"Series": listings.series_of(result)} if isinstance(result, Fit) else {}
    return series | {"Unknowns": listings.estimates_of(result)}
