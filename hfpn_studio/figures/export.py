"""From a result to a figure or a picture file."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import Plot
from hfpn_studio.figures.fits import describe_fit, describe_problem
from hfpn_studio.figures.gallery import views_of
from hfpn_studio.figures.runs import describe_run
from hfpn_studio.figures.tables import describe_table
from hfpn_studio.files import write_atomically
from hfpn_studio.model import Net
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking
    from hfpn_studio.simulation.trajectory import Trajectory

    Plottable = Trajectory | Fit | Posterior | Ranking | Analysis | Problem | Table | Plot | Net | Project

PLOT_FORMATS = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 300
_MOST_PIXELS, _MOST_ACROSS = 50e6, 30_000


def describe(thing: Plottable, view: str | None = None, unknowns: Sequence[str] = ()) -> Plot:
    if view is not None or len(unknowns):
        return _describe_view(thing, view, unknowns)
    if isinstance(thing, Plot):
        return thing
    if isinstance(thing, Table):
        return describe_table(thing)
    if isinstance(thing, Analysis) and (views := views_of(thing)):
        return next(iter(views.values())).describe()
    from hfpn_studio.simulation.trajectory import Trajectory

    if isinstance(thing, Trajectory):
        return describe_run(thing)
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem

    if isinstance(thing, Fit):
        return describe_fit(thing, band=True)
    if isinstance(thing, Problem):
        return describe_problem(thing)
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

    if isinstance(thing, Posterior | Ranking):
        return views_of(thing)["paths" if isinstance(thing, Ranking) else "data"].describe()
    raise HfpnError(
        f"A {type(thing).__name__} cannot be plotted. Give the result of simulate, fit, sample or compare, a Problem, "
        "a Table or a Net."
    )


def _describe_view(result: Any, view: str | None, unknowns: Sequence[str]) -> Plot:
    views = views_of(result)
    if view is not None and (not isinstance(view, str) or view not in views):
        raise HfpnError(f"This {type(result).__name__} has no view {view!r}. Use {', '.join(map(repr, views))}.")
    if len(unknowns) and not (view and views[view].choosable):
        choosable = ", ".join(repr(name) for name, own in views.items() if own.choosable)
        raise HfpnError(f"unknowns= is for the views {choosable}." if choosable else "Leave out unknowns=.")
    return views[str(view)].describe([unknowns] if isinstance(unknowns, str) else list(unknowns))


def plot(
    thing: Plottable,
    path: str | os.PathLike[str] | None = None,
    *,
    view: str | None = None,
    unknowns: Sequence[str] = (),
) -> Figure:
    """Plot a simulation, a table, or a result or problem against its data; or draw a net, or that of a project.

    A `path` gets it as PNG, SVG or PDF. `view` picks another plot of a result or problem, such as "residuals",
    and some views take a choice of `unknowns`.
    """
    if path is not None:
        require_plot_format(path)
    if isinstance(thing, Net | Project) and view is None and not len(unknowns):
        from hfpn_studio.figures.net.drawing import draw_net

        figure = draw_net(Project.of(thing))
    else:
        from hfpn_studio.figures.drawing import draw

        figure = draw(describe(thing, view, unknowns))
    if path is not None:
        write_atomically(Path(path), _encoded(figure, Path(path).suffix))
    return figure


def render(thing: Plottable, suffix: str) -> bytes:
    """The content of a picture file with this suffix, such as ".png"."""
    _require_suffix(suffix, "A plot")
    return _encoded(plot(thing), suffix)


def require_plot_format(path: str | os.PathLike[str]) -> None:
    _require_suffix(Path(path).suffix, f"{path}: a plot")


def _require_suffix(suffix: str, subject: str) -> None:
    if suffix.lower() not in PLOT_FORMATS:
        given = f"as {suffix!r}" if suffix else "without a suffix"
        raise HfpnError(f"{subject} cannot be saved {given}. Use {', '.join(PLOT_FORMATS)}.")


def _encoded(figure: Figure, suffix: str) -> bytes:
    from matplotlib import rc_context

    content, (width, height) = io.BytesIO(), figure.get_size_inches()
    dots = min(_DOTS_PER_INCH, math.sqrt(_MOST_PIXELS / (width * height)), _MOST_ACROSS / max(width, height))
    # Journals ask for text that stays text, and many refuse Matplotlib's own Type 3 fonts.
    with rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}):
        figure.savefig(content, format=suffix.lower().removeprefix("."), dpi=dots)
    return content.getvalue()
