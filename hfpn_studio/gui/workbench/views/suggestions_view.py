"""Suggestions as ghost arcs on the net and as a list, beside the before-and-after plot of the chosen one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QFrame, QSplitter, QTreeWidget, QTreeWidgetItem

from hfpn_studio.editing.fields import yes_or_no
from hfpn_studio.figures import Plot
from hfpn_studio.figures.net.ghosts import Ghost, ghost_key, ghost_symbols, ghosts_of, tags_of
from hfpn_studio.figures.net.marks import union
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.gui.canvas.painting import Layer, measure, pixmap_of
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.text import tooltip
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.workbench.page import column, holding
from hfpn_studio.gui.workbench.views.net_view import KEY_ROOM, NetView, tidy_picture
from hfpn_studio.gui.workbench.views.plot_view import PlotView
from hfpn_studio.layout import Box
from hfpn_studio.project import Layout

if TYPE_CHECKING:
    from hfpn_studio.selection.revision.result import Candidate, Suggestions

_REACH = 7  # pixels from a ghost, within which a click picks it
_ROWS_IN_VIEW = 4
_HEADER = ("Rank", "Revision", "Gain", "R²", "Recommended")


class GhostView(NetView):
    picked = Signal(int)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs, "ghosts")
        self.ghosts: list[Ghost] = []
        self._best: list[Ghost] = []
        self._suggestions: Suggestions | None = None
        self._chosen, self._layer, self._pressed = 0, Layer(), QPointF()
        self.setAccessibleName("The net with the suggestions")
        self.setMouseTracking(True)

    def show_suggestions(self, suggestions: Suggestions, layout: Layout) -> None:
        def draw(_: object) -> tuple[Picture, list[Ghost]]:
            picture = tidy_picture(suggestions.net, layout)
            return picture, ghosts_of(picture, suggestions)

        def show(drawn: tuple[Picture, list[Ghost]]) -> None:
            self._best = drawn[1]
            self._show((drawn[0], None))
            self.choose(self._chosen)

        self._jobs.drop("one more ghost")
        self._suggestions, self.picture, self._best, self.shows_all = suggestions, None, [], True
        self._jobs.start(self._name, draw, show)
        self.update()

    def choose(self, place: int) -> None:
        """One from further down the list is drawn for as long as it is chosen."""
        self._chosen, picture, suggestions = place, self.picture, self._suggestions
        self._jobs.drop("one more ghost")
        self._lay(self._best)
        if place >= len(self._best) and picture is not None and suggestions is not None:
            self._jobs.start("one more ghost", lambda _: ghosts_of(picture, suggestions, place), self._lay)

    def _lay(self, ghosts: list[Ghost]) -> None:
        self.ghosts = ghosts
        self._layer.show(ghost_symbols(ghosts, measure, self._chosen))
        self.show_all() if self.shows_all else self.update()

    def bounds(self) -> Box | None:
        if self.picture is None or not self.picture.nodes:
            return None
        box = union([self.picture.bounds, *(symbol.box for symbol in self._layer.symbols.all)])
        return box._replace(top=box.top - KEY_ROOM)

    def _paint_over(self, painter: QPainter, picture: Picture) -> None:
        self._layer.paint(painter, self.view())
        if key := ghost_key(self.ghosts, measure):
            box = union(symbol.box for symbol in key).grown(1)
            size = QSize(min(round(box.right - box.left), self.width() - 20), KEY_ROOM)
            painter.fillRect(10, 4, size.width(), size.height(), QColor(theme.colours.paper))
            painter.drawPixmap(10, 4, pixmap_of(key, size, self.devicePixelRatioF()))

    def _ghost_at(self, point: complex) -> Ghost | None:
        nearest = min(self.ghosts, key=lambda ghost: ghost.distance(point), default=None)
        return nearest if nearest and nearest.distance(point) * self.magnification <= _REACH else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        over = self._ghost_at(self.to_page(event.position()))
        self.setCursor(Qt.CursorShape.PointingHandCursor if over else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged = (event.position() - self._pressed).manhattanLength() > QApplication.startDragDistance()
        if not dragged and (ghost := self._ghost_at(self.to_page(event.position()))):
            self.picked.emit(ghost.place)

    def _tip(self, picture: Picture, point: complex) -> str:
        if (ghost := self._ghost_at(point)) is None or self._suggestions is None:
            return super()._tip(picture, point)
        candidate = self._suggestions[ghost.place]
        return tooltip(candidate.text, f"Gain {candidate.gain:z,.1f}{', recommended' * candidate.recommended}")


class SuggestionsView(QSplitter):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._suggestions: Suggestions | None = None
        self.net, self.view = GhostView(jobs), PlotView(jobs, "before and after", headline=False)
        self.candidates = QTreeWidget()
        self.candidates.setRootIsDecorated(False)
        self.candidates.setHeaderLabels(_HEADER)
        self.candidates.setAccessibleName("Suggestions")
        self.candidates.setFrameShape(QFrame.Shape.NoFrame)
        header = self.candidates.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(header.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, header.ResizeMode.Stretch)
        left = column(self.net, self.candidates, gap=0)
        left.setStretch(0, 1)
        self.addWidget(holding(left))
        self.addWidget(self.view)
        self.setSizes([650, 450])
        self.candidates.currentItemChanged.connect(self._choose)
        self.net.picked.connect(self._pick)

    @property
    def place(self) -> int:
        return self.candidates.currentIndex().row()

    @property
    def chosen(self) -> Candidate | None:
        return self._suggestions[self.place] if self._suggestions is not None and self.place >= 0 else None

    def show_suggestions(self, suggestions: Suggestions, layout: Layout) -> None:
        """Those that are on show already keep their choice."""
        if suggestions is self._suggestions:
            return
        self._suggestions = None
        self.candidates.clear()
        for tag, own in zip(tags_of(suggestions), suggestions, strict=True):
            fit = "" if own.trial.refit.r_squared is None else f"{own.r_squared:z.3f}"
            item = QTreeWidgetItem(
                self.candidates, [tag, own.text, f"{own.gain:z,.1f}", fit, yes_or_no(own.recommended)]
            )
            item.setToolTip(1, tooltip(own.text))
            (font := self.font()).setBold(own.recommended)
            for place in range(len(_HEADER)):
                item.setFont(place, font)
            for place in (2, 3):
                item.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        rows = self.candidates.sizeHintForRow(0) * min(len(suggestions), _ROWS_IN_VIEW + 0.5)
        self.candidates.setFixedHeight(self.candidates.header().sizeHint().height() + round(rows))
        self._suggestions = suggestions
        self.net.show_suggestions(suggestions, layout)
        self._pick(0)

    def _pick(self, place: int) -> None:
        self.candidates.setCurrentIndex(self.candidates.model().index(place, 0))

    def _choose(self) -> None:
        suggestions, candidate = self._suggestions, self.chosen
        if suggestions is None or candidate is None:
            self.view.clear("")
            return
        self.net.choose(self.place)
        self.view.describe(lambda: _before_and_after(suggestions, candidate))


def _before_and_after(suggestions: Suggestions, candidate: Candidate) -> Plot:
    from hfpn_studio.figures.analyses.suggestions import describe_candidate

    return describe_candidate(suggestions, candidate)
