"""The palette of tools. Click one and then the canvas, or drag it there."""

from itertools import groupby

from PySide6.QtCore import QMimeData, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QDrag, QIcon, QMouseEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from hfpn_studio.figures.net.arcs import End, Style, arc_symbol
from hfpn_studio.figures.net.nodes import Look
from hfpn_studio.gui.canvas.canvas import Canvas
from hfpn_studio.gui.canvas.controls import TOOL_TYPE
from hfpn_studio.gui.canvas.painting import measure, pixmap_of
from hfpn_studio.gui.canvas.tools import TOOLS, sample_of
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.gui.theme import theme

_ICON = QSize(26, 20)
_ICONS = {
    "select": "cursor-default-outline",
    "gene": "dna",
    "binding": "set-center",
    "enzyme": "content-cut",
    "phosphorylation": "alpha-p-circle-outline",
    "transport": "swap-horizontal",
    "note": "note-text-outline",
}


def _icon(key: str) -> QIcon:
    """Nodes and arcs look as they do on the canvas."""
    tool = TOOLS[key]
    if key in _ICONS:
        return theme.icon(_ICONS[key])
    if tool.place is not None:
        symbols = list(sample_of(key).nodes.values())
    else:
        kind, point = "input" if tool.connection == "flow" else tool.connection, Look((), 0j, True)
        symbols = [arc_symbol(Style(kind, kind == "inhibitor"), End(0j, point), End(29 + 0j, point), measure)]
    icon = QIcon()
    for ratio in (1, 1.5, 2, 3):
        icon.addPixmap(pixmap_of(symbols, _ICON, ratio, 0.9 if tool.place is None else 0.6))
    return icon


class _ToolButton(QToolButton):
    def __init__(self, key: str, action: QAction) -> None:
        super().__init__()
        self.setObjectName("tool")
        self.setIconSize(_ICON)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setDefaultAction(action)
        self._key = key

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (
            event.buttons()
            and TOOLS[self._key].place is not None
            and not self.rect().contains(event.position().toPoint())
        ):
            self.setDown(False)
            content, drag = QMimeData(), QDrag(self)
            content.setData(TOOL_TYPE, self._key.encode())
            drag.setMimeData(content)
            drag.exec(Qt.DropAction.CopyAction)
        else:
            super().mouseMoveEvent(event)


class Palette(QScrollArea):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._canvas, self._group = canvas, QActionGroup(self)
        self.tools = {key: self._action(key) for key in TOOLS}
        self.buttons = {key: _ToolButton(key, action) for key, action in self.tools.items()}
        sheet = QWidget()
        sheet.setObjectName("palette")
        column = QVBoxLayout(sheet)
        column.setContentsMargins(5, 5, 5, 5)
        column.setSpacing(0)
        for group, keys in groupby(TOOLS, lambda key: TOOLS[key].group):
            if group:
                column.addWidget(plain_label(group, "group", wrap=False))
            for key in keys:
                column.addWidget(self.buttons[key])
        column.addStretch()
        self.setWidget(sheet)
        self._draw_icons()
        self.setFixedWidth(sheet.sizeHint().width())
        self.tools[canvas.tool].setChecked(True)
        canvas.tool_changed.connect(lambda key: self.tools[key].setChecked(True))
        theme.changed.connect(self._draw_icons)

    def _action(self, key: str) -> QAction:
        tool, canvas = TOOLS[key], self._canvas
        action = QAction(tool.noun.capitalize(), self._group, checkable=True, iconText=tool.title, statusTip=tool.hint)
        action.setShortcut(tool.key)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setToolTip(tooltip(action.text() + f" ({tool.key})" * bool(tool.key), tool.hint))
        action.triggered.connect(lambda: canvas.set_tool(key))
        action.triggered.connect(lambda: canvas.setFocus())
        canvas.addAction(action)
        return action

    def _draw_icons(self) -> None:
        for key, action in self.tools.items():
            action.setIcon(_icon(key))
