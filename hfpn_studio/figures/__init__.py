"""Plots, described once as plain records. Matplotlib draws them for export, and the window draws its own."""

from hfpn_studio.figures.description import Key, Line, Panel, Plot, Points
from hfpn_studio.figures.export import PLOT_FORMATS, describe, plot, render, require_plot_format
from hfpn_studio.figures.gallery import views_of

__all__ = [
    "PLOT_FORMATS",
    "Key",
    "Line",
    "Panel",
    "Plot",
    "Points",
    "describe",
    "plot",
    "render",
    "require_plot_format",
    "views_of",
]
