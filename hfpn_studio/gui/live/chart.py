"""A described plot on screen, with zooming, panning and a read-out."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

from hfpn_studio.figures import Panel, Plot, Points
from hfpn_studio.gui.live.axes import Axis
from hfpn_studio.gui.live.frames import Frame, grid, paint_axes, paint_curves, place, write
from hfpn_studio.gui.live.readout import Readout, paint_readout, paint_time, point_near, read
from hfpn_studio.gui.theme import theme

_NOTCH = 1.25  # the zoom of one notch of the wheel


def small_font(widget: QWidget) -> QFont:
    font = widget.font()
    font.setPointSizeF(0.9 * widget.fontInfo().pointSizeF())
    return font


class Chart(QAbstractScrollArea):
    """It is painted in layers, so that a slider repaints only the curves, and the player only its line."""

    zoomed = Signal()
    painted = Signal()
    point_clicked = Signal(object, object, int)  # the panel, its points, and which of them

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Frame] = []
        self.greyed = False
        self.picks_points = False  # whether the cursor shows that a point can be clicked
        self._dragged = False
        self.highlighted: frozenset[str] = frozenset()
        self.time: float | None = None
        self._plot: Plot | None = None
        self._steady = False
        self._axes: dict[str | None, Axis] = {}  # by the name of a panel, and under None the time axis
        self._zoom: dict[str | None, Axis] = {}
        self._layout: object = None  # all that the frames and the backdrop depend on
        self._backdrop: QPixmap | None = None
        self._picture: QPixmap | None = None
        self._cursor: QPointF | None = None
        self._grip: tuple[QPointF, int, Frame] | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumSize(100, 60)
        self.setAccessibleName("Plot")
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().setSingleStep(20)
        theme.changed.connect(self._arrange)

    @property
    def plot(self) -> Plot | None:
        """With the ranges that the user has zoomed to."""
        plot, limits = self._plot, {name: axis.limits for name, axis in self._zoom.items()}
        if plot is None or not limits:
            return plot
        panels = tuple(replace(panel, limits=limits.get(panel.name)) for panel in plot.panels)
        return replace(plot, panels=panels, span=limits.get(None))

    @property
    def is_zoomed(self) -> bool:
        return bool(self._zoom)

    def show_plot(self, plot: Plot | None, steady: bool = False) -> None:
        """With `steady`, the axes stay as they are unless the curves leave them."""
        before, self._plot, self._steady, self.greyed = self._plot, plot, steady, False
        if self._zoom and (plot is None or before is None or _kind(plot) != _kind(before)):
            self.reset_zoom()
        wanted: dict[str | None, Axis] = {}
        if plot is not None:
            wanted[None] = Axis.over(plot.time_range(), plot.log_times)
            wanted |= {p.name: Axis.over(p.value_range(plot.log_values), plot.log_values) for p in plot.panels}
        held = self._axes if steady else {}
        self._axes = {name: held[name].holding(axis) if name in held else axis for name, axis in wanted.items()}
        self._arrange()

    def grey(self) -> None:
        self.greyed = True
        self.viewport().update()

    def highlight(self, names: frozenset[str]) -> None:
        if names != self.highlighted:
            self.highlighted, self._picture = names, None
            self.viewport().update()

    def show_time(self, time: float | None) -> None:
        self.time = time
        self.viewport().update()

    def zoom(self, factor: float) -> None:
        """Along time, or in a phase plane along both axes."""
        if self._plot is not None:
            names = self._axes if self._plot.is_phase_plane else [None]
            self._zoom_to({name: (self._axes | self._zoom)[name].zoomed(factor) for name in names})

    def reset_zoom(self) -> None:
        self._zoom = {}
        self.zoomed.emit()
        self._arrange()

    def _zoom_to(self, axes: dict[str | None, Axis]) -> None:
        self._zoom |= axes
        self.zoomed.emit()
        self._arrange()

    def _arrange(self) -> None:
        plot, bar, axes = self._plot, self.verticalScrollBar(), self._axes | self._zoom
        self._picture = None
        self.viewport().update()
        if plot is None or any(panel.name not in axes for panel in plot.panels):
            self.frames, self._layout, self._backdrop = [], None, None
            bar.setRange(0, 0)
            return
        metrics = QFontMetrics(small_font(self))
        columns, height = grid(len(plot.panels), self.size(), metrics)
        bar.setPageStep(self.height())
        bar.setRange(0, height - self.height())
        held = self._steady or self.is_zoomed
        page = QRectF(0, -bar.value(), self.viewport().width(), height)
        layout = (
            axes,
            held,
            columns,
            page,
            self.height(),
            theme.colours,
            plot.time_label,
            list(map(_fixed_parts, plot.panels)),
        )
        if layout != self._layout:
            self._layout, self._backdrop = layout, None
            ups = [axes[panel.name] for panel in plot.panels]
            self.frames = place(plot, axes[None], ups, columns, page, metrics, self.frames if held else ())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._arrange()

    # Painting

    def _in_view(self) -> list[tuple[Frame, Panel]]:
        page, panels = QRectF(self.viewport().rect()), self._plot.panels if self._plot else ()
        return [
            (frame, panel) for frame, panel in zip(self.frames, panels, strict=False) if frame.cell.intersects(page)
        ]

    def _painter(self, device: QPixmap | QWidget) -> QPainter:
        painter = QPainter(device)
        painter.setFont(small_font(self))
        return painter

    def _paint_backdrop(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        backdrop = QPixmap(self.viewport().size() * ratio)
        backdrop.setDevicePixelRatio(ratio)
        backdrop.fill(QColor(theme.colours.paper))
        with self._painter(backdrop) as painter:
            for frame, panel in self._in_view():
                paint_axes(painter, frame, panel)
            if self._plot is not None and self.frames:
                left, line = self.frames[0].area.left(), painter.fontMetrics().height()
                box = QRectF(left, self.frames[-1].area.bottom() + line + 5, self.viewport().width() - left - 12, line)
                painter.setPen(QColor(theme.colours.muted))
                write(painter, box, self._plot.time_label, Qt.AlignmentFlag.AlignCenter)
        return backdrop

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._backdrop is None or self._backdrop.devicePixelRatio() != self.devicePixelRatioF():
            self._backdrop, self._picture = self._paint_backdrop(), None
        if self._picture is None:
            self._picture = self._backdrop.copy()
            with self._painter(self._picture) as painter:
                for frame, panel in self._in_view():
                    paint_curves(painter, frame, panel, self.highlighted)
        with self._painter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.greyed:
                veil = QColor(theme.colours.paper)
                veil.setAlphaF(0.7)
                painter.fillRect(self.viewport().rect(), veil)
            elif self._plot is not None:
                self._paint_marks(painter, self._plot)
        self.painted.emit()

    def _paint_marks(self, painter: QPainter, plot: Plot) -> None:
        if self.time is not None:
            for frame, panel in self._in_view():
                paint_time(painter, frame, panel, self.time + plot.origin)
        if self._cursor is not None and (readout := self.readout) and (index := self._frame_at(self._cursor)) >= 0:
            paint_readout(painter, plot, self.frames[index], readout, self._cursor, QRectF(self.viewport().rect()))

    @property
    def readout(self) -> Readout | None:
        if self._plot is None or self._cursor is None or self._grip is not None:
            return None
        index = self._frame_at(self._cursor)
        if index < 0 or not self.frames[index].area.contains(self._cursor):
            return None
        return read(self._plot, self._plot.panels[index], self.frames[index], self._cursor)

    # The mouse

    def _frame_at(self, point: QPointF) -> int:
        """The times under a frame count as its own. −1 if there is none."""
        cells = (frame.cell.adjusted(0, 0, 0, self.fontMetrics().height() * frame.timed) for frame in self.frames)
        return next((index for index, cell in enumerate(cells) if cell.contains(point)), -1)

    def _move_axes(self, index: int, start: tuple[float, float], across: Axis, up: Axis) -> None:
        """A gesture that starts on the labels of one axis leaves the other alone."""
        assert self._plot is not None
        axes: dict[str | None, Axis] = {}
        if start[0] >= 0:
            axes[None] = across
        if start[1] >= 0:
            axes[self._plot.panels[index].name] = up
        self._zoom_to(axes)

    def wheelEvent(self, event: QWheelEvent) -> None:
        index = self._frame_at(event.position())
        scrolls = self.verticalScrollBar().maximum() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if scrolls or index < 0:
            super().wheelEvent(event)
            return
        frame, factor = self.frames[index], _NOTCH ** (event.angleDelta().y() / 120)
        x, y = frame.shares(event.position())
        self._move_axes(index, (x, y), frame.across.zoomed(factor, x), frame.up.zoomed(factor, y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton and (index := self._frame_at(event.position())) >= 0:
            self._grip, self._dragged = (event.position(), index, self.frames[index]), False

    def _point_at(self, cursor: QPointF) -> tuple[Panel, Points, int] | None:
        if self._plot is None or self.greyed or (index := self._frame_at(cursor)) < 0:
            return None
        panel = self._plot.panels[index]
        found = point_near(panel, self.frames[index], cursor)
        return None if found is None else (panel, *found)

    def _show_cursor(self, cursor: QPointF) -> None:
        if self.picks_points and self._point_at(cursor):
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.viewport().unsetCursor()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor = event.position()
        if self._grip is not None and self._grip[1] < len(self.frames):
            start, index, frame = self._grip
            self._dragged = self._dragged or (event.position() - start).manhattanLength() > 3
            if self._dragged:
                (x0, y0), (x, y) = frame.shares(start), frame.shares(event.position())
                self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
                self._move_axes(
                    index, (x0, y0), frame.across.part(x0 - x, 1 + x0 - x), frame.up.part(y0 - y, 1 + y0 - y)
                )
        else:
            self._show_cursor(event.position())
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        grip, self._grip = self._grip, None
        self._show_cursor(event.position())
        clicked = grip is not None and not self._dragged and event.button() == Qt.MouseButton.LeftButton
        if clicked and (found := self._point_at(event.position())):
            self.point_clicked.emit(*found)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        self._cursor = None
        self.viewport().update()


def _kind(plot: Plot) -> tuple[object, ...]:
    """A zoom carries over to the next plot of the same kind."""
    return plot.log_times, plot.log_values, plot.time_label, [panel.name for panel in plot.panels]


def _fixed_parts(panel: Panel) -> tuple[object, ...]:
    data = [(own.times.tobytes(), own.values.tobytes(), own.colour, own.hollow, own.crossed) for own in panel.points]
    return panel.name, bool(panel.title), panel.value_label, panel.counts, data
