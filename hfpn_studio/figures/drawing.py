"""A described plot as a Matplotlib figure."""

import math
import textwrap
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hfpn_studio.figures.description import BAND_OPACITY, DASHES, NEUTRAL, PIN_OPACITY, Key, Line, Panel, Plot

_LETTERS_PER_INCH = 11  # of the title; the caption is smaller


def draw(plot: Plot) -> Figure:
    rows, columns = plot.grid(most_columns=4)
    crowded = columns > 1 and any(panel.legend for panel in plot.panels)
    width = max(8.0, (3.9 if crowded else 3.0) * columns)
    title = textwrap.fill(plot.title, int(width * _LETTERS_PER_INCH * 0.95), max_lines=4)
    caption = textwrap.fill(plot.caption, int(width * _LETTERS_PER_INCH * 1.25), max_lines=3)
    title_height, caption_height = 0.21 * (title.count("\n") + 1), 0.17 * (caption.count("\n") + 1)
    head = 0.22 + title_height + caption_height if title or caption else 0.0
    foot = 0.6 + 0.2 * max(0, math.ceil(len(plot.legend) / 4) - 2)
    height = head + foot + max(3.8, rows * (2.3 if rows <= 3 else 1.7))

    figure = Figure(figsize=(width, height), dpi=150, facecolor="white")
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - head / height), h_pad=0.08, w_pad=0.1)
    left, top = 0.12 / width, 1 - 0.12 / height
    figure.text(left, top, title, va="top", size=11, weight="bold", parse_math=False)
    below = top - (title_height + 0.03) / height
    figure.text(left, below, caption, va="top", size=9, color=NEUTRAL, parse_math=False)

    grid, span = figure.add_gridspec(rows, columns), plot.time_range()
    for index, panel in enumerate(plot.panels):
        axes = figure.add_subplot(grid[index], sharex=figure.axes[0] if index else None)
        axes.set_xlim(span)
        axes.set_xscale("log" if plot.log_times else "linear")
        _draw_panel(axes, panel, plot.log_values)
        if index + columns >= len(plot.panels):
            axes.set_xlabel(plot.time_label, size=9, parse_math=False)
    if plot.legend:
        across = math.ceil(len(plot.legend) / math.ceil(len(plot.legend) / 4))
        handles = [_handle(key) for key in plot.legend]
        _label(figure.legend(handles=handles, loc="outside lower center", ncols=across, fontsize=9), plot.legend)
    return figure


def _draw_panel(axes: Axes, panel: Panel, log: bool) -> None:
    for line in panel.lines:
        if line.band is not None:
            (times, low), (_, high) = map(line.outline, line.band)
            axes.fill_between(times, low, high, color=line.colour, alpha=BAND_OPACITY, linewidth=0)
        axes.plot(*line.outline(line.values), **_stroke(line))
    for points in panel.points:
        face, marker = "white" if points.hollow else points.colour, "x" if points.crossed else "o"
        axes.plot(points.times, points.values, marker, color=points.colour, markerfacecolor=face, markersize=4)
    axes.set_title(panel.title, loc="left", size=10, parse_math=False)
    axes.set_ylabel(panel.value_label, size=9, parse_math=False)
    axes.set_ylim(panel.value_range(log))
    if log:
        axes.set_yscale("log")
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=panel.counts))
    axes.tick_params(which="both", labelsize=8, color=NEUTRAL)
    axes.yaxis.get_offset_text().set_horizontalalignment("right")
    axes.yaxis.get_offset_text().set_fontsize(8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(NEUTRAL)
    axes.grid(color="#EBEBEB", linewidth=0.6)
    axes.set_axisbelow(True)
    if panel.legend:
        handles = [_handle(key) for key in panel.legend]
        legend = axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handlelength=1.2)
        _label(legend, panel.legend)


def _stroke(line: Line | Key) -> dict[str, Any]:
    look = {"linewidth": 1.0, "alpha": PIN_OPACITY} if line.pinned else {"linewidth": 1.6}
    return look | {"color": line.colour, "linestyle": (0, DASHES[line.dash]) if line.dash else "-"}


def _handle(key: Key) -> Artist:
    if key.mark == "band":
        return Patch(color=key.colour, alpha=BAND_OPACITY, linewidth=0, label="key")
    if key.mark == "line":
        return Line2D([], [], **_stroke(key), label="key")
    face = "white" if key.mark == "hollow" else key.colour
    return Line2D(
        [],
        [],
        linestyle="",
        marker="x" if key.mark == "cross" else "o",
        color=key.colour,
        mfc=face,
        markersize=4,
        label="key",
    )


def _label(legend: Legend, keys: tuple[Key, ...]) -> None:
    """Labels go in afterwards, since Matplotlib reads a dollar sign or a leading underscore as an order."""
    legend.set_frame_on(False)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key.label, parse_math=False)
