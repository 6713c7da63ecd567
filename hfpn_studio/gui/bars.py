"""The toolbar, and the bar that tells of trouble with the file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QWidget,
)

from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import set_tone

if TYPE_CHECKING:
    from hfpn_studio.gui.commands import Commands


class Toolbar(QToolBar):
    def __init__(self, commands: Commands, finder: QWidget) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(20, 20))
        self.toggleViewAction().setVisible(False)
        groups = (
            [commands.new, commands.open, commands.save],
            [commands.undo, commands.redo],
            [commands.zoom_out, commands.zoom_in, commands.whole_net, commands.canvas.lay_out],
        )
        for group in groups:
            self.addActions(group)
            self.addSeparator()
        self.addWidget(finder)
        self.nets = QComboBox(minimumContentsLength=12)
        self.nets.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.nets.setMaximumWidth(320)
        self.nets.setAccessibleName("Net")
        self.nets.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._net_choice = [self.addSeparator(), self.addWidget(self.nets)]
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(spacer)
        for name, action in {"data": commands.load_data, "fit": commands.fit}.items():
            self.addAction(action)
            button = self.widgetForAction(action)
            assert isinstance(button, QToolButton)
            button.setObjectName(name)
            if name == "data":
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def show_nets(self, names: list[str], current: int) -> None:
        if names != [self.nets.itemText(index) for index in range(self.nets.count())]:
            self.nets.clear()
            self.nets.addItems(names)
        self.nets.setCurrentIndex(current)
        for part in self._net_choice:
            part.setVisible(len(names) > 1)


class FileBar(QWidget):
    def __init__(self) -> None:
        super().__init__(visible=False)
        self.message = plain_label()
        self.reload_button, self.dismiss_button = QPushButton("Reload it"), QPushButton("Dismiss")
        row = QHBoxLayout(self)
        row.setContentsMargins(16, 6, 10, 6)
        row.addWidget(self.message, 1)
        row.addWidget(self.reload_button)
        row.addWidget(self.dismiss_button)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        set_tone(self, "fair")
        self.dismiss_button.clicked.connect(self.hide)

    def tell(self, message: str, reloadable: bool = False) -> None:
        self.message.setText(message)
        self.reload_button.setVisible(reloadable)
        self.show()
