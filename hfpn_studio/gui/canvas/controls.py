"""The mouse and the keys on the canvas, turned into gestures and edits."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
)
from PySide6.QtWidgets import QApplication

from hfpn_studio.editing import arrangement
from hfpn_studio.editing.parts import element_at
from hfpn_studio.figures.net.marks import Disc, Pen, Symbol, box_about
from hfpn_studio.gui.canvas import gestures
from hfpn_studio.gui.canvas.gestures import Gesture, point_of
from hfpn_studio.gui.canvas.scene import RING, Hit
from hfpn_studio.gui.canvas.tools import TOOLS
from hfpn_studio.layout.placement import GRID
from hfpn_studio.model import ArcKey, Process

if TYPE_CHECKING:
    from hfpn_studio.gui.canvas.canvas import Canvas

TOOL_TYPE = "application/x-hfpn-tool"  # of a drag from the palette

Button, Modifier, Cursor = Qt.MouseButton, Qt.KeyboardModifier, Qt.CursorShape
_ADDING = Modifier.ShiftModifier | Modifier.ControlModifier
_NUDGES = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: -1j, Qt.Key.Key_Down: 1j}


class Controls(QObject):
    """`ghost` is a tool and where it would draw. `pointer` is on the page."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._document = canvas, canvas.document
        self.pointer: complex | None = None
        self.gesture: Gesture | None = None
        self.ghost: tuple[str, complex] | None = None
        self._press: tuple[Qt.MouseButton, QPointF, Hit | None] | None = None  # until it becomes a click or a gesture
        self._position, self._modifiers, self._space = QPointF(), Modifier.NoModifier, False
        self._hover: Hit | None = None
        self._scroller = QTimer(self, interval=16)
        self._scroller.timeout.connect(self._scroll_past_edge)
        kind = QEvent.Type
        self._handlers: dict[QEvent.Type, Callable[[Any], None]] = {
            kind.MouseButtonPress: self._pressed,
            kind.MouseMove: self._moved,
            kind.MouseButtonRelease: self._released,
            kind.MouseButtonDblClick: self._double_clicked,
            kind.ContextMenu: self._menu_key,
            kind.Leave: self._left,
            kind.KeyPress: self._key_pressed,
            kind.KeyRelease: self._key_released,
            kind.FocusOut: self._focus_lost,
            kind.DragEnter: self._drag_entered,
            kind.DragMove: self._drag_moved,
            kind.DragLeave: self._drag_left,
            kind.Drop: self._dropped,
        }
        canvas.scene.changed.connect(lambda: setattr(self, "_hover", None))

    def handle(self, event: QEvent) -> bool:
        """Whether the event was one of these, and has been dealt with."""
        if (handler := self._handlers.get(event.type())) is None:
            return False
        handler(event)
        return event.isAccepted()

    @property
    def suspends_snapping(self) -> bool:
        return bool(self._modifiers & Modifier.AltModifier)

    def handles(self) -> list[Symbol]:
        """Handles round a node, from which arcs are drawn."""
        hover, picture = self._hover, self._canvas.scene.picture
        if hover is None or hover.what not in ("node", "ring") or hover.part not in picture.diagram.nodes:
            return []
        centre, look = picture.ends[str(hover.part)]
        radius, fill = look.half.real + RING * 0.6, "accent" if hover.what == "ring" else "paper"
        handles = [Disc(centre + radius * 1j**turn, 3.5, Pen("accent"), fill) for turn in range(4)]
        label = picture.labels[str(hover.part)].box
        return [Symbol.of(*(own for own in handles if not label.grown(2).holds(box_about(own.centre, 0j))))]

    # The mouse

    def _track(self, event: QMouseEvent) -> complex:
        self._position, self._modifiers = event.position(), event.modifiers()
        self.pointer = self._canvas.to_page(self._position)
        return self.pointer

    def look_under_pointer(self) -> None:
        before, tool = (self._hover, self.ghost), TOOLS[self._canvas.tool]
        self._hover = self.ghost = None
        if self.pointer is not None and tool.place is not None:
            self.ghost = self._canvas.tool, self._canvas.landing(self._canvas.tool, self.pointer)[0]
        elif self.pointer is not None:
            self._hover = self._hit(self.pointer)
        crossed = tool.place is not None or (self._hover is not None and self._hover.what == "ring")
        self._canvas.setCursor(
            Cursor.OpenHandCursor if self._space else Cursor.CrossCursor if crossed else Cursor.ArrowCursor
        )
        if before != (self._hover, self.ghost):
            self._canvas.update()

    def _hit(self, point: complex) -> Hit | None:
        """With a tool for arcs, the whole of a node draws one."""
        hit = self._canvas.scene.hit(point, self._canvas.magnification)
        if hit is None or hit.what not in ("node", "label") or TOOLS[self._canvas.tool].group != "Arcs":
            return hit
        return hit._replace(what="ring") if hit.part in self._canvas.scene.picture.diagram.nodes else hit

    def _pressed(self, event: QMouseEvent) -> None:
        self._canvas.editor.confirm()
        point = self._track(event)
        if self.gesture is not None or self._press is not None:  # a second button cancels
            self.end_gesture()
            return
        self._canvas.notice.hide()
        self._press = event.button(), event.position(), self._hit(point)

    def _moved(self, event: QMouseEvent) -> None:
        point = self._track(event)
        if (
            self._press
            and (event.position() - self._press[1]).manhattanLength() >= QApplication.startDragDistance() / 2
        ):
            self._begin(*self._press)
        if self.gesture is not None:
            self.gesture.move(point)
            self._canvas.update()
        elif self._press is None:
            self.look_under_pointer()

    def _begin(self, button: Qt.MouseButton, position: QPointF, hit: Hit | None) -> None:
        start, adding = self._canvas.to_page(position), bool(self._modifiers & _ADDING)
        if button != Button.LeftButton or self._space:
            self.gesture = gestures.Pan(self._canvas, start)
        elif TOOLS[self._canvas.tool].place is not None:
            return
        elif hit is None:
            self.gesture = gestures.RubberBand(self._canvas, start, adding)
        elif isinstance(hit.part, ArcKey):
            self._document.select([hit.part])
            self.gesture = gestures.Bend(self._canvas, start, hit.part, hit.bend if hit.what == "bend" else None)
        elif hit.what == "ring":
            self.gesture = gestures.Connect(self._canvas, start, hit.part, TOOLS[self._canvas.tool].connection)
        elif hit.what == "label":
            self.gesture = gestures.MoveLabel(self._canvas, start, hit.part)
        else:
            if hit.part not in self._document.selection:
                self._document.select([*self._document.selection * adding, hit.part])
            self.gesture = gestures.Move(self._canvas, start, hit.part)
        self._press, self._canvas.shows_all = None, False
        self._canvas.setCursor(self.gesture.cursor)
        if self.gesture.scrolls:
            self._scroller.start()

    def _scroll_past_edge(self) -> None:
        x, y = self._position.x(), self._position.y()
        beyond = complex(x - min(max(x, 0), self._canvas.width()), y - min(max(y, 0), self._canvas.height()))
        if beyond and self.gesture is not None:
            self._canvas.pan(-beyond * min(0.3, 24 / abs(beyond)))
            self.gesture.move(self._canvas.to_page(self._position))

    def end_gesture(self) -> None:
        gesture, self.gesture, self._press = self.gesture, None, None
        self._scroller.stop()
        if gesture is not None:
            self._canvas.notice.hide()
            if (
                isinstance(gesture, gestures.Pan)
                and self._canvas.drawing.symbols.all == self._canvas.scene.picture.symbols
            ):
                self._canvas.update()
            else:
                self._canvas.redraw()
            self.look_under_pointer()

    def _released(self, event: QMouseEvent) -> None:
        point, gesture, press = self._track(event), self.gesture, self._press
        self.end_gesture()
        if gesture is not None:
            gesture.finish(point)
        elif press is not None and press[0] == Button.RightButton:
            if press[2] is None or press[2].part not in self._document.selection:
                self._document.select([press[2].part] if press[2] else [])
            self._canvas.set_tool("select")
            self._canvas.menu_wanted.emit(event.globalPosition().toPoint())
        elif press is not None and press[0] == Button.LeftButton and not self._space:
            self._click(point, press[2])

    def _click(self, point: complex, hit: Hit | None) -> None:
        selection, adding = self._document.selection, bool(self._modifiers & _ADDING)
        if TOOLS[self._canvas.tool].place is not None:
            self._canvas.place(self._canvas.tool, point, again=adding)
        elif hit is None:
            self._document.select(selection * adding)
        elif hit.what == "fold":
            self._canvas.fold(str(hit.part))
        elif adding and hit.part in selection:
            self._document.select(part for part in selection if part != hit.part)
        else:
            self._document.select([*selection * adding, hit.part])

    def _double_clicked(self, event: QMouseEvent) -> None:
        point, picture = self._track(event), self._canvas.scene.picture
        if (
            event.button() != Button.LeftButton
            or TOOLS[self._canvas.tool].place
            or self._modifiers & _ADDING
            or self._space
        ):
            self._pressed(event)
            return
        if self._canvas.editor.isVisible():  # the first click drew something
            return
        hit = self._hit(point)
        if hit is None:
            self._canvas.place("entity", point)
        elif isinstance(key := hit.part, ArcKey) and hit.what == "bend":
            bends = tuple(point_of(bend) for index, bend in enumerate(picture.drawn[key].bends) if index != hit.bend)
            self._document.edit("bend", lambda project: arrangement.reroute(project, key, bends=bends))
        elif hit.what == "node" and hit.part in picture.layout.subnets:
            self._canvas.fold(str(hit.part))
        elif hit.what != "fold":
            self._document.select([hit.part])
            is_process = hit.what != "label" and isinstance(element_at(self._document.project, hit.part), Process)
            self._canvas.details_wanted.emit() if is_process else self._canvas.rename()

    def _menu_key(self, event: QContextMenuEvent) -> None:
        """A right drag pans, so the mouse asks for its menu on release."""
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            self._canvas.menu_wanted.emit(event.globalPos())

    def _left(self, event: QEvent) -> None:
        self.pointer = None
        if self.gesture is None:
            self.look_under_pointer()

    # The keyboard

    def _key_pressed(self, event: QKeyEvent) -> None:
        key, selection = Qt.Key(event.key()), self._document.selection
        if key == Qt.Key.Key_Escape:
            if self.gesture is None and self._canvas.tool == "select":
                self._document.select(())
            self.end_gesture()
            self._canvas.set_tool("select")
        elif key == Qt.Key.Key_Space:
            self._hold_space(True)
        elif key in _NUDGES and selection:
            by = point_of(_NUDGES[key] * (1 if event.modifiers() & Modifier.ShiftModifier else GRID))
            self._canvas.shows_all = False
            self._document.edit(
                "move", lambda project: arrangement.move(project, selection, by), merge=("nudge", selection)
            )
        elif key in _NUDGES:
            self._canvas.pan(-60 * _NUDGES[key])
        else:
            event.ignore()

    def _key_released(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def _focus_lost(self, event: QFocusEvent) -> None:
        self._hold_space(False)

    def _hold_space(self, held: bool) -> None:
        self._space = held
        if self.gesture is None:
            self.look_under_pointer()

    # Drags from the palette. Files go on to the window.

    def _drag_entered(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(TOOL_TYPE))

    def _drag_moved(self, event: QDragMoveEvent) -> None:
        key = _dragged_tool(event)
        self.ghost = key, self._canvas.landing(key, self._canvas.to_page(event.position()))[0]
        self._canvas.update()

    def _drag_left(self, event: QDragLeaveEvent) -> None:
        self.look_under_pointer()

    def _dropped(self, event: QDropEvent) -> None:
        self.ghost = None
        self._canvas.place(_dragged_tool(event), self._canvas.to_page(event.position()))


def _dragged_tool(event: QDropEvent) -> str:
    return bytes(event.mimeData().data(TOOL_TYPE).data()).decode()
