"""Users' text on screen. Qt reads anything that looks like HTML as HTML, unless it is told not to."""

import html
import textwrap

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QKeySequence
from PySide6.QtWidgets import QLabel


def plain_label(text: str = "", style: str = "", wrap: bool = True) -> QLabel:
    """`style` is the name of a kind of label in the theme."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setObjectName(style)
    label.setWordWrap(wrap)
    return label


def fixed_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    return font


def keys_named(keys: str | QKeySequence) -> str:
    """As on this system's keyboard: Qt's Ctrl+C is ⌘C on a Mac."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


def window_title(text: str) -> str:
    """Qt takes a single [*] for the place of the mark of unsaved changes."""
    return text.replace("[*]", "[*][*]")


def tooltip(heading: str, *lines: str) -> str:
    """A tooltip has no plain mode, so its text is escaped."""
    body = [html.escape(textwrap.fill(line, 80, max_lines=8)) for line in lines if line]
    return "<p style='white-space:pre'>" + "\n".join([f"<b>{html.escape(heading)}</b>", *body]) + "</p>"
