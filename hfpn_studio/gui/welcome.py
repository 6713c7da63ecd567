"""The page that shows while no project is open."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHBoxLayout, QLabel, QLayout, QPushButton, QVBoxLayout, QWidget

from hfpn_studio.bundled import examples, resource
from hfpn_studio.formats import load
from hfpn_studio.gui.text import plain_label


class Example(NamedTuple):
    path: Path
    name: str
    description: str


def read_examples() -> list[Example]:
    nets = {path: load(path).net for path in examples().values()}
    return [Example(path, net.name, net.description.partition(". ")[0] + ".") for path, net in nets.items()]


class WelcomePage(QWidget):
    chosen = Signal(Path)

    def __init__(self, listed: list[Example]) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(64, 64))
        names = QVBoxLayout()
        names.setSpacing(2)
        names.addWidget(plain_label("HFPN Studio", "title"))
        names.addWidget(plain_label("Simulate a pathway, and fit it to time-course data.", "muted"))
        masthead = QHBoxLayout()
        masthead.setSpacing(14)
        masthead.addWidget(icon)
        masthead.addLayout(names, 1)

        sheet = QWidget()
        sheet.setFixedWidth(620)
        column = QVBoxLayout(sheet)
        column.setSpacing(8)
        column.addLayout(masthead)
        column.addSpacing(18)
        column.addWidget(plain_label("Start from an example", "heading"))
        self.cards = {example.path.stem: self._card(example) for example in listed}
        for card in self.cards.values():
            column.addWidget(card)
        column.addSpacing(14)
        self.open_button = QPushButton("Open a project…")
        own = QHBoxLayout()
        own.addWidget(self.open_button)
        own.addWidget(plain_label("or drop a .hfpn file on this window.", "muted"), 1)
        column.addLayout(own)
        QVBoxLayout(self).addWidget(sheet, alignment=Qt.AlignmentFlag.AlignCenter)

    def _card(self, example: Example) -> QPushButton:
        card = QPushButton()
        card.setObjectName("card")
        card.setAccessibleName(example.name)
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.clicked.connect(lambda: self.chosen.emit(example.path))
        lines = QVBoxLayout(card)
        lines.setContentsMargins(14, 10, 14, 10)
        lines.setSpacing(3)
        lines.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        lines.addWidget(plain_label(example.name, "strong", wrap=False))
        lines.addWidget(plain_label(example.description, "muted", wrap=False))
        return card
