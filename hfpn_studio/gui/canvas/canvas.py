"""The canvas: it paints the scene, and turns the mouse and the keys into gestures and edits."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip

from hfpn_studio.editing import arrangement
from hfpn_studio.editing.elements import room_near
from hfpn_studio.editing.parts import element_at
from hfpn_studio.editing.titles import retitle, title_of
from hfpn_studio.figures.moments import Moment
from hfpn_studio.figures.net.marks import Disc, Pen, Symbol, box_about, union
from hfpn_studio.figures.net.playback import overlay
from hfpn_studio.gui.canvas import gestures
from hfpn_studio.gui.canvas.gestures import Gesture, Snapper, point_of
from hfpn_studio.gui.canvas.overlays import InlineEditor, Minimap, Notice
from hfpn_studio.gui.canvas.painting import Layer, paint_symbols
from hfpn_studio.gui.canvas.scene import RING, Hit, Scene
from hfpn_studio.gui.canvas.tools import TOOLS, sample_of
from hfpn_studio.gui.canvas.tooltips import tip_of
from hfpn_studio.gui.canvas.viewport import Viewport
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Box
from hfpn_studio.layout.placement import GRID
from hfpn_studio.model import ArcKey, Entity, Note, Process
from hfpn_studio.project import Project

TOOL_TYPE = "application/x-hfpn-tool"  # of a drag from the palette

Button, Modifier, Cursor = Qt.MouseButton, Qt.KeyboardModifier, Qt.CursorShape
_ADDING = Modifier.ShiftModifier | Modifier.ControlModifier
_NUDGES = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: -1j, Qt.Key.Key_Down: 1j}
_LEGIBLE = 0.7
_EMPTY = (
    "Pick a motif on the left, such as Gene, and click here.\n"
    "Or double-click to add an entity.\n\n"
    "Drag one node onto another to connect them.\nThe net runs as you draw."
)


class Canvas(Viewport):
    tool_changed = Signal(str)
    menu_wanted = Signal(QPoint)
    details_wanted = Signal()  # the selection was double-clicked

    def __init__(self, document: Document, jobs: Jobs, checks: Checks) -> None:
        super().__init__()
        self.document, self._checks = document, checks
        self.scene = Scene(document, jobs, checks)
        self.drawing, self.highlights = Layer(), Layer()
        self.notice, self.editor, self.minimap = Notice(self), InlineEditor(self), Minimap(self)
        self.tool = "select"
        self.snaps = True
        self.pointer: complex | None = None  # on the page
        self._moment: Moment | None = None
        self._gesture: Gesture | None = None
        self._press: tuple[Qt.MouseButton, QPointF, Hit | None] | None = None  # until it becomes a click or a gesture
        self._position, self._modifiers, self._space = QPointF(), Modifier.NoModifier, False
        self._hover: Hit | None = None
        self._ghost: tuple[str, complex] | None = None
        self._net_shown = -1
        self._scroller = QTimer(self, interval=16)
        self._scroller.timeout.connect(self._scroll_past_edge)
        self.setAccessibleName("Net")
        self.setMinimumSize(260, 160)
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.scene.changed.connect(self._redraw)
        document.opened.connect(self._forget)
        document.changed.connect(self._follow_edit)
        document.selected.connect(self._highlight)
        document.revealed.connect(self.reveal)
        document.refused.connect(self.notice.flash)
        document.remarked.connect(lambda remark: self.notice.flash(remark, "plain"))
        theme.changed.connect(self.update)

    # Showing the document

    def bounds(self) -> Box | None:
        return self.scene.picture.bounds if self.scene.picture.nodes else None

    @property
    def snapping(self) -> bool:
        return self.snaps and not self._modifiers & Modifier.AltModifier

    def _forget(self) -> None:
        self._net_shown = -1
        self.editor.cancel()
        self.notice.hide()
        self.set_tool("select")

    def _follow_edit(self) -> None:
        self._end_gesture()
        if self._net_shown != self.document.project.current:
            self._net_shown = self.document.project.current
            self.show_all()

    def _redraw(self) -> None:
        self._hover = None
        if self._gesture is None:
            self.drawing.show(self.scene.picture.symbols)
            self._highlight()
            if self.shows_all:
                self.show_all()

    def _highlight(self) -> None:
        self.highlights.show(self.scene.halos(self.document.selection))
        self.update()

    def reveal(self, legible: float = _LEGIBLE) -> None:
        if shown := self.scene.shown_for(self.document.selection):
            self.bring_into_view(union(self.scene.symbol_of(part).box for part in shown).grown(24), legible)

    def show_moment(self, moment: Moment | None) -> None:
        self._moment = moment
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        view, gesture, picture = self.view(), self._gesture, self.scene.picture
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.paper))
            if not picture.nodes and self._ghost is None:
                painter.setPen(QColor(theme.colours.muted))
                painter.drawText(QRectF(self.rect()), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, _EMPTY)
            self.drawing.paint(painter, view)
            if self._moment is not None:
                shown = set(self.drawing.symbols.touching(view.page_box()))
                self._paint_on_page(painter, overlay(picture, self._moment, shown, view.detailed), view.detailed)
            self.highlights.paint(painter, view)
            if gesture is not None:
                gesture.paint(painter)
                self._paint_on_page(painter, gesture.sketch)
            elif self._ghost is not None:
                sample, at = sample_of(self._ghost[0]), self._ghost[1]
                painter.setOpacity(0.45)
                symbols = (*sample.arcs.values(), *sample.nodes.values())
                self._paint_on_page(painter, [Symbol(own.marks, own.box, own.at + at) for own in symbols])
            else:
                self._paint_on_page(painter, self._hover_marks())

    def _paint_on_page(self, painter: QPainter, symbols: list[Symbol], detailed: bool = True) -> None:
        painter.save()
        painter.setTransform(self.page_transform())
        paint_symbols(painter, symbols, detailed)
        painter.restore()

    def _hover_marks(self) -> list[Symbol]:
        """Handles round a node, from which arcs are drawn."""
        hover, picture = self._hover, self.scene.picture
        if hover is None or hover.what not in ("node", "ring") or hover.part not in picture.diagram.nodes:
            return []
        centre, look = picture.ends[str(hover.part)]
        radius, fill = look.half.real + RING * 0.6, "accent" if hover.what == "ring" else "paper"
        handles = [Disc(centre + radius * 1j**turn, 3.5, Pen("accent"), fill) for turn in range(4)]
        label = picture.labels[str(hover.part)].box
        return [Symbol.of(*(own for own in handles if not label.grown(2).holds(box_about(own.centre, 0j))))]

    # Tools and edits

    def set_tool(self, key: str) -> None:
        self.tool = key
        self._look_under_pointer()
        self.tool_changed.emit(key)

    def _landing(self, key: str, point: complex) -> tuple[complex, str | None]:
        """Where a tool would draw, and the entity there that a motif would build on."""
        spot = self.scene.node_at(point, RING)
        if TOOLS[key].group == "Motifs" and isinstance(self.scene.picture.diagram.nodes.get(spot or ""), Entity):
            return self.scene.picture.ends[spot or ""].centre, spot
        return Snapper(self)(point) if spot is None else complex(
            *room_near(self.document.project, point_of(point))
        ), None

    def place(self, key: str, point: complex, again: bool = False) -> None:
        """Draw with a tool. Unless it is to be used `again`, the name can then be typed at once."""
        tool, (at, onto) = TOOLS[key], self._landing(key, point)
        self.shows_all = False
        self.setFocus()
        drawn: list[str] = []

        def draw(project: Project) -> list[str]:
            drawn.extend(tool.place(project, point_of(at), onto) if tool.place else ())
            return drawn[:1]

        if self.document.edit(f"new {tool.noun}", draw, select=True):
            if not again:
                self.set_tool("select")
            self.bring_into_view(
                union(
                    [self.scene.picture.bounds]
                    if len(drawn) > 1 and self._is_small()
                    else [self.scene.symbol_of(spot).box for spot in drawn]
                )
            )
            if not again and onto is None:
                self.rename()

    def _is_small(self) -> bool:
        """Whether the whole net could be shown at a legible size."""
        return self._fitting(self.bounds()) >= _LEGIBLE

    def rename(self) -> None:
        """Edit the text that is drawn for the one selected node or subnet."""
        picture, project = self.scene.picture, self.document.project
        match self.document.selection:
            case [str(spot)] if spot in picture.nodes or spot in picture.frames:
                self.reveal(legible=0.0)
                lines = 5 if isinstance(element_at(project, spot), Note) else 1

                def accept(text: str) -> bool:
                    follow = self.document.selection == (spot,)
                    what, merge = ("renaming", None) if lines == 1 else ("typing", ("note", spot))
                    return self.document.edit(
                        what, lambda draft: retitle(draft, spot, text), select=follow, merge=merge
                    )

                self.editor.open(title_of(project, spot), spot, lines, accept)
            case [_]:
                self.details_wanted.emit()

    def fold(self, *keys: str) -> None:
        """Collapse these subnets, or expand them if they all are collapsed."""
        collapsed = not all(self.document.project.layout.subnets[key].collapsed for key in keys)

        def change(project: Project) -> tuple[str, ...]:
            for key in keys:
                arrangement.update_subnet(project, key, collapsed=collapsed)
            return keys

        self.document.edit("collapsing" if collapsed else "expanding", change, select=True)

    # The mouse

    def _track(self, event: QMouseEvent) -> complex:
        self._position, self._modifiers = event.position(), event.modifiers()
        self.pointer = self.to_page(self._position)
        return self.pointer

    def _look_under_pointer(self) -> None:
        before, tool = (self._hover, self._ghost), TOOLS[self.tool]
        self._hover = self._ghost = None
        if self.pointer is not None and tool.place is not None:
            self._ghost = self.tool, self._landing(self.tool, self.pointer)[0]
        elif self.pointer is not None:
            self._hover = self._hit(self.pointer)
        crossed = tool.place is not None or (self._hover is not None and self._hover.what == "ring")
        self.setCursor(Cursor.OpenHandCursor if self._space else Cursor.CrossCursor if crossed else Cursor.ArrowCursor)
        if before != (self._hover, self._ghost):
            self.update()

    def _hit(self, point: complex) -> Hit | None:
        """With a tool for arcs, the whole of a node draws one."""
        hit = self.scene.hit(point, self.magnification)
        joins = (
            hit
            and hit.what in ("node", "label")
            and TOOLS[self.tool].group == "Arcs"
            and hit.part in self.scene.picture.diagram.nodes
        )
        return hit._replace(what="ring") if hit and joins else hit

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.editor.confirm()
        point = self._track(event)
        if self._gesture is not None or self._press is not None:  # a second button cancels
            self._end_gesture()
            return
        self.notice.hide()
        self._press = event.button(), event.position(), self._hit(point)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._track(event)
        if (
            self._press
            and (event.position() - self._press[1]).manhattanLength() >= QApplication.startDragDistance() / 2
        ):
            self._begin(*self._press)
        if self._gesture is not None:
            self._gesture.move(point)
            self.update()
        elif self._press is None:
            self._look_under_pointer()

    def _begin(self, button: Qt.MouseButton, position: QPointF, hit: Hit | None) -> None:
        start, adding = self.to_page(position), bool(self._modifiers & _ADDING)
        if button != Button.LeftButton or self._space:
            self._gesture = gestures.Pan(self, start)
        elif TOOLS[self.tool].place is not None:
            return
        elif hit is None:
            self._gesture = gestures.RubberBand(self, start, adding)
        elif isinstance(hit.part, ArcKey):
            self.document.select([hit.part])
            self._gesture = gestures.Bend(self, start, hit.part, hit.bend if hit.what == "bend" else None)
        elif hit.what == "ring":
            self._gesture = gestures.Connect(self, start, hit.part, TOOLS[self.tool].connection)
        elif hit.what == "label":
            self._gesture = gestures.MoveLabel(self, start, hit.part)
        else:
            if hit.part not in self.document.selection:
                self.document.select([*self.document.selection * adding, hit.part])
            self._gesture = gestures.Move(self, start, hit.part)
        self._press, self.shows_all = None, False
        self.setCursor(self._gesture.cursor)
        if self._gesture.scrolls:
            self._scroller.start()

    def _scroll_past_edge(self) -> None:
        x, y = self._position.x(), self._position.y()
        beyond = complex(x - min(max(x, 0), self.width()), y - min(max(y, 0), self.height()))
        if beyond and self._gesture is not None:
            self.pan(-beyond * min(0.3, 24 / abs(beyond)))
            self._gesture.move(self.to_page(self._position))

    def _end_gesture(self) -> None:
        gesture, self._gesture, self._press = self._gesture, None, None
        self._scroller.stop()
        if gesture is not None:
            self.notice.hide()
            if isinstance(gesture, gestures.Pan) and self.drawing.symbols.all == self.scene.picture.symbols:
                self.update()
            else:
                self._redraw()
            self._look_under_pointer()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point, gesture, press = self._track(event), self._gesture, self._press
        self._end_gesture()
        if gesture is not None:
            gesture.finish(point)
        elif press is not None and press[0] == Button.RightButton:
            if press[2] is None or press[2].part not in self.document.selection:
                self.document.select([press[2].part] if press[2] else [])
            self.set_tool("select")
            self.menu_wanted.emit(event.globalPosition().toPoint())
        elif press is not None and press[0] == Button.LeftButton and not self._space:
            self._click(point, press[2])

    def _click(self, point: complex, hit: Hit | None) -> None:
        selection, adding = self.document.selection, bool(self._modifiers & _ADDING)
        if TOOLS[self.tool].place is not None:
            self.place(self.tool, point, again=adding)
        elif hit is None:
            self.document.select(selection * adding)
        elif hit.what == "fold":
            self.fold(str(hit.part))
        elif adding and hit.part in selection:
            self.document.select(part for part in selection if part != hit.part)
        else:
            self.document.select([*selection * adding, hit.part])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point, picture = self._track(event), self.scene.picture
        if event.button() != Button.LeftButton or TOOLS[self.tool].place or self._modifiers & _ADDING or self._space:
            self.mousePressEvent(event)
            return
        if self.editor.isVisible():  # the first click drew something
            return
        hit = self._hit(point)
        if hit is None:
            self.place("entity", point)
        elif isinstance(key := hit.part, ArcKey) and hit.what == "bend":
            bends = tuple(point_of(bend) for index, bend in enumerate(picture.drawn[key].bends) if index != hit.bend)
            self.document.edit("bend", lambda project: arrangement.reroute(project, key, bends=bends))
        elif hit.what == "node" and hit.part in picture.layout.subnets:
            self.fold(str(hit.part))
        elif hit.what != "fold":
            self.document.select([hit.part])
            is_process = hit.what != "label" and isinstance(element_at(self.document.project, hit.part), Process)
            self.details_wanted.emit() if is_process else self.rename()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """A right drag pans, so the mouse asks for its menu on release."""
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self.menu_wanted.emit(event.globalPos())

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        if self._gesture is None:
            self._look_under_pointer()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            hit = self.scene.hit(self.to_page(QPointF(event.pos())), self.magnification)
            tip = tip_of(self.document.project, self.scene.picture, hit.part, self._checks) if hit else ""
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().event(event)

    # The keyboard

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, selection = Qt.Key(event.key()), self.document.selection
        if key == Qt.Key.Key_Escape:
            if self._gesture is None and self.tool == "select":
                self.document.select(())
            self._end_gesture()
            self.set_tool("select")
        elif key == Qt.Key.Key_Space:
            self._hold_space(True)
        elif key in _NUDGES and selection:
            by = point_of(_NUDGES[key] * (1 if event.modifiers() & Modifier.ShiftModifier else GRID))
            self.shows_all = False
            self.document.edit(
                "move", lambda project: arrangement.move(project, selection, by), merge=("nudge", selection)
            )
        elif key in _NUDGES:
            self.pan(-60 * _NUDGES[key])
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._hold_space(False)

    def _hold_space(self, held: bool) -> None:
        self._space = held
        if self._gesture is None:
            self._look_under_pointer()

    # Drags from the palette. Files go on to the window.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(TOOL_TYPE))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        key = _dragged_tool(event)
        self._ghost = key, self._landing(key, self.to_page(event.position()))[0]
        self.update()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._look_under_pointer()

    def dropEvent(self, event: QDropEvent) -> None:
        self._ghost = None
        self.place(_dragged_tool(event), self.to_page(event.position()))


def _dragged_tool(event: QDropEvent) -> str:
    return bytes(event.mimeData().data(TOOL_TYPE).data()).decode()
