import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from hfpn_studio.figures.description import Area, Bars, Key, Line, Panel, Plot, Points, Scale, SideBySide
from hfpn_studio.gui.live.chart import Chart
from hfpn_studio.gui.live.legend import Legend

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
RED = "#FF0000"
TIMES = np.arange(5.0)


@pytest.fixture
def chart(application, qtbot):
    chart = Chart()
    qtbot.addWidget(chart)
    chart.resize(600, 400)
    chart.show()
    return chart


def plot_of(*panels, **fields):
    return (SideBySide if fields else Plot)("", "", "Time", panels, **fields)


def pixel(chart, across, up, panel=0):
    frame = chart.frames[panel]
    return QPoint(round(float(frame.x(across))), round(float(frame.y(up))))


def colour_at(chart, *place):
    return chart.viewport().grab().toImage().pixelColor(pixel(chart, *place)).getRgb()[:3]


def move(chart, point, buttons=Qt.MouseButton.NoButton):
    event = QMouseEvent(QEvent.Type.MouseMove, point, point, Qt.MouseButton.NoButton, buttons, PLAIN)
    QApplication.sendEvent(chart.viewport(), event)


def wheel(chart, point):
    held, phase = Qt.KeyboardModifier.ControlModifier, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(
        QPointF(point), QPointF(point), QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, held, phase, False
    )
    QApplication.sendEvent(chart.viewport(), event)


def test_a_click_picks_the_nearest_point_and_a_drag_picks_none(chart):
    kept, crossed = Points(TIMES, TIMES, RED), Points(np.array([2.0]), np.array([2.1]), RED, crossed=True)
    chart.show_plot(plot_of(panel := Panel("x", points=(kept, crossed))))
    clicks, chart.picks_points = [], True
    chart.point_clicked.connect(lambda *click: clicks.append(click))
    for place in ((3, 3), (2, 2.1), (1, 3)):
        QTest.mouseClick(chart.viewport(), LEFT, PLAIN, pixel(chart, *place) + QPoint(2, 0))
    assert clicks == [(panel, kept, 3), (panel, crossed, 0)]
    assert chart.viewport().cursor().shape() == Qt.CursorShape.ArrowCursor
    move(chart, start := pixel(chart, 1, 1))
    assert chart.viewport().cursor().shape() == Qt.CursorShape.PointingHandCursor
    QTest.mousePress(chart.viewport(), LEFT, PLAIN, start)
    move(chart, start + QPoint(30, 0), LEFT)
    QTest.mouseRelease(chart.viewport(), LEFT, PLAIN, start + QPoint(30, 0))
    assert (len(clicks), chart.is_zoomed) == (2, True)


def test_a_band_is_painted_with_its_gaps_and_read_out(chart):
    high = np.array([3, 3, 3, np.nan, 3])
    chart.show_plot(
        plot_of(Panel("", (Line(TIMES, 0 * TIMES, RED),), areas=(Area(TIMES, 0 * high + 1, high, RED, "90%"),)))
    )
    assert colour_at(chart, 1.3, 2.2) == pytest.approx((255, 204, 204), abs=1)
    assert colour_at(chart, 2.8, 2.2) == colour_at(chart, 1.3, 0.7) == (255, 255, 255)
    move(chart, pixel(chart, 1.3, 2.2))
    assert (chart.readout.readings[-1].label, chart.readout.readings[-1].text) == ("90%", "1 to 3")


def test_the_legend_shows_a_band_as_a_patch(application, qtbot):
    legend = Legend()
    qtbot.addWidget(legend)
    legend.show_keys((Key("90%", RED, "band", opacity=0.4),))
    image, (_, box) = legend.grab().toImage(), legend.boxes[0]
    assert image.pixelColor(int(box.left()) + 2, int(box.center().y()) + 3) == QColor(255, 153, 153)


def test_categories_run_down_and_only_the_values_zoom(chart):
    bars = Bars(np.array([0.0, 1.0]), np.array([1.0, 20.0]), np.array([10.0, 200.0]), RED, "interval")
    panel = Panel("", bars=(bars,), across=Scale("value", (0.1, 1000), log=True), categories=("first", "second"))
    chart.show_plot(plot_of(panel, columns=1))
    assert pixel(chart, 10, 0).x() == pytest.approx(chart.frames[0].area.center().x(), abs=1)
    assert pixel(chart, 10, 0).y() < pixel(chart, 10, 1).y()
    assert colour_at(chart, 50, 1)[1] < 128 < colour_at(chart, 50, 0)[1]
    move(chart, pixel(chart, 3, 0.8))
    assert (chart.readout.time, chart.readout.readings[0].text) == (1, "20 to 200")
    wheel(chart, pixel(chart, 10, 0))
    (zoomed,) = chart.plot.panels
    assert (zoomed.across.limits, zoomed.limits) == (pytest.approx((10**-0.6, 10**2.6), rel=0.02), None)


def test_an_unknown_zooms_as_one_wherever_it_is_an_axis(chart):
    a, b, cloud = Scale("a", (0, 4)), Scale("b", (0, 4)), (Points(TIMES, TIMES, RED, cloud=True),)
    panels = (
        Panel("a", name="a", across=a, bare=True, limits=(0, 1)),
        Panel("", name="blank", blank=True),
        Panel("", points=cloud, name="b by a", across=a, shares="b", limits=(0, 4)),
        Panel("b", name="b", across=b, bare=True, limits=(0, 1)),
    )
    chart.show_plot(plot_of(*panels, columns=2))
    wheel(chart, pixel(chart, 2, 2, 2))
    top, _, pair, last = chart.plot.panels
    assert top.across.limits == pair.across.limits == pytest.approx((0.4, 3.6), abs=0.02)
    assert last.across.limits == pair.limits == pytest.approx((0.4, 3.6), abs=0.02)
    assert last.limits == (0, 1)


def test_a_fixed_grid_keeps_its_columns_and_scrolls_both_ways(chart):
    panels = [Panel(str(at), (Line(TIMES, TIMES, RED),), name=str(at)) for at in range(100)]
    chart.show_plot(plot_of(*panels, columns=10))
    QApplication.processEvents()
    assert (
        len({frame.area.top() for frame in chart.frames[:10]}) == len({f.area.left() for f in chart.frames[::10]}) == 1
    )
    for bar in (chart.horizontalScrollBar(), chart.verticalScrollBar()):
        assert bar.maximum() > 0
        bar.setValue(bar.maximum())
    assert chart.viewport().rect().contains(chart.frames[-1].area.toRect())
    assert colour_at(chart, 2, 2, 99)[1] < 200
    chart.show_plot(plot_of(*panels[:3], columns=3))
    QApplication.processEvents()
    assert chart.horizontalScrollBar().maximum() == chart.verticalScrollBar().maximum() == 0
    assert chart.frames[2].area.right() == pytest.approx(chart.width() - 12, abs=2)


def test_a_line_that_only_joins_its_values_is_read_at_the_nearest(chart):
    chart.show_plot(plot_of(Panel("", (Line(TIMES, TIMES**2, RED, label="count", joins=True),))))
    move(chart, pixel(chart, 2.7, 5))
    assert (chart.readout.time, chart.readout.readings[0].value) == (3, 9)
