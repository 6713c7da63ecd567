"""From a result to a figure or a picture file."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import Plot
from hfpn_studio.figures.fits import describe_fit, describe_problem
from hfpn_studio.figures.runs import describe_run
from hfpn_studio.figures.tables import describe_table
from hfpn_studio.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit
    from hfpn_studio.simulation.trajectory import Trajectory

    Plottable = Trajectory | Fit | Problem | Table | Plot

PLOT_FORMATS = (".png", ".svg", ".pdf")


def describe(thing: Plottable) -> Plot:
    if isinstance(thing, Plot):
        return thing
    if isinstance(thing, Table):
        return describe_table(thing)
    from hfpn_studio.simulation.trajectory import Trajectory

    if isinstance(thing, Trajectory):
        return describe_run(thing)
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit

    if isinstance(thing, Fit):
        return describe_fit(thing)
    if isinstance(thing, Problem):
        return describe_problem(thing)
    raise HfpnError(
        f"A {type(thing).__name__} cannot be plotted. Give the result of simulate or fit, a Problem or a Table."
    )


def plot(thing: Plottable, path: str | os.PathLike[str] | None = None) -> Figure:
    """Plot a simulation, a table, or a fit or problem against its data. A `path` gets it as PNG, SVG or PDF."""
    if path is not None:
        require_plot_format(path)
    from hfpn_studio.figures.drawing import draw

    figure = draw(describe(thing))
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
    content = io.BytesIO()
    figure.savefig(content, format=suffix.lower().removeprefix("."))
    return content.getvalue()
