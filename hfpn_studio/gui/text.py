"""Users' text on screen. Qt reads anything that looks like HTML as HTML, unless it is told not to."""

import html
import textwrap

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel


def plain_label(text: str = "", style: str = "", wrap: bool = True) -> QLabel:
    """`style` is the name of a kind of label in the theme."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setObjectName(style)
    label.setWordWrap(wrap)
    return label


def tooltip(heading: str, *lines: str) -> str:
    """A tooltip has no plain mode, so its text is escaped."""
    body = [html.escape(textwrap.fill(line, 80, max_lines=8)) for line in lines if line]
    return "<p style='white-space:pre'>" + "\n".join([f"<b>{html.escape(heading)}</b>", *body]) + "</p>"
