"""A described plot, drawn by pyqtgraph."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from hfpn_studio.figures import Key, Line, Panel, Plot
from hfpn_studio.figures.description import BAND_OPACITY
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme

_MARKS = {"line": "━", "point": "●", "hollow": "○", "band": "░"}
_MOST_TURNS = 200
_LEAST_SIZE = QSize(100, 92)  # of a panel's axes; with more panels than fit, the page scrolls


class PlotView(QWidget):
    """The panels, legend and caption of `plot`. Its title is left to the banner."""

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.panels: list[pg.PlotWidget] = []
        self._page = QScrollArea(widgetResizable=True)
        self._page.setFrameShape(QFrame.Shape.NoFrame)
        self._time = plain_label(style="muted")
        self._legend = _legend_label()
        self._caption = plain_label(style="muted")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addWidget(self._page, 1)
        for label in (self._time, self._legend, self._caption):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            column.addWidget(label)

    def show_plot(self, plot: Plot | None) -> None:
        for old in self.panels:
            old.close()
        self.plot, self.panels = plot, []
        sheet = QWidget()
        if plot is not None:
            self._fill(sheet, plot)
            self._time.setText(plot.time_label)
            self._legend.setText(_legend_text(plot.legend))
            self._legend.setVisible(bool(plot.legend))
            self._caption.setText(plot.caption)
        self._page.setWidget(sheet)

    def _fill(self, sheet: QWidget, plot: Plot) -> None:
        grid = QGridLayout(sheet)
        grid.setContentsMargins(0, 8, 4, 0)
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(0)
        _, columns = plot.grid(most_columns=2 if any(panel.legend for panel in plot.panels) else 3)
        times = [line.times for panel in plot.panels for line in panel.lines]
        span = min(own[0] for own in times), max(own[-1] for own in times)
        for index, panel in enumerate(plot.panels):
            row, column = divmod(index, columns)
            heading = plain_label(panel.title, "strong")
            if panel.legend:
                heading = _legend_label(_legend_text(panel.legend))
            heading.setIndent(12)
            heading.setAlignment(Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft)
            self.panels.append(_axes(panel, span))
            grid.addWidget(heading, 2 * row, column)
            grid.addWidget(self.panels[-1], 2 * row + 1, column)
            grid.setRowStretch(2 * row + 1, 1)
            grid.setColumnStretch(column, 1)


class _Axes(pg.PlotWidget):
    def sizeHint(self) -> QSize:
        """A scroll area makes room for this much, and pyqtgraph asks for a whole page."""
        return _LEAST_SIZE

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the page scrolls


def _legend_label(text: str = "") -> QLabel:
    return QLabel(text, textFormat=Qt.TextFormat.RichText, wordWrap=True)


def _legend_text(keys: tuple[Key, ...]) -> str:
    return " &nbsp; &nbsp; ".join(
        f"<nobr><span style='color:{key.colour}'>{_MARKS[key.mark]}</span> {html.escape(key.label)}</nobr>"
        for key in keys
    )


def _axes(panel: Panel, span: tuple[float, float]) -> pg.PlotWidget:
    widget = _Axes(background=theme.colours.paper, enableMenu=False)
    widget.setMinimumSize(_LEAST_SIZE)
    widget.setAntialiasing(True)
    item = widget.getPlotItem()
    item.layout.setContentsMargins(1, 5, 10, 1)
    item.hideButtons()
    item.setMouseEnabled(x=False, y=False)
    for side in ("left", "bottom"):
        axis = item.getAxis(side)
        axis.setPen(theme.colours.faint)
        axis.setTextPen(theme.colours.muted)
        axis.setStyle(maxTickLevel=0, tickLength=3, tickTextOffset=3, tickTextWidth=26, autoReduceTextSpace=False)
        axis.enableAutoSIPrefix(False)
    left, (low, high) = item.getAxis("left"), panel.value_range()
    if panel.value_label:
        left.setLabel(html.escape(panel.value_label))
    if panel.counts and high - low < 5:
        left.setTickSpacing(levels=[(1, 0)])
    item.setYRange(low, high, padding=0)
    bottom = item.getAxis("bottom")
    bottom.setTickDensity(1.4)
    bottom.setStyle(hideOverlappingLabels=False)  # or the last time, which juts into the margin, is dropped
    item.setXRange(*span, padding=0.03)
    for line in panel.lines:
        _add_line(item, line)
    for points in panel.points:
        brush = pg.mkBrush(theme.colours.paper if points.hollow else points.colour)
        item.addItem(
            pg.ScatterPlotItem(points.times, points.values, size=6, pen=points.colour, brush=brush, antialias=True)
        )
    return widget


def _add_line(item: pg.PlotItem, line: Line) -> None:
    if line.band is not None:
        shade = QColor(line.colour)
        shade.setAlphaF(BAND_OPACITY)
        edges = [pg.PlotCurveItem(*line.outline(edge)) for edge in line.band]
        item.addItem(pg.FillBetweenItem(*edges, brush=shade))
    curve = item.plot(*line.outline(line.values), pen=pg.mkPen(line.colour, width=1.8), antialias=True)
    curve.setDownsampling(auto=True, method="peak")
    # Qt takes seconds to stroke a jagged path with a wide pen. Separate segments are quick, but less smooth.
    curve.curve.setSegmentedLineMode("on" if line.turns > _MOST_TURNS else "off")
