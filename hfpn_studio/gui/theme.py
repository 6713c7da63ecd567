"""Colours and the style sheet."""

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from hfpn_studio.bundled import resource

PAPER = "#FFFFFF"
CHROME = "#F4F5F7"
RULE = "#D9DDE3"
INK = "#1F2933"
MUTED = "#5C6773"
FAINT = "#9AA3AD"
ACCENT = "#0B6BA8"
FAULT = "#C2410C"

ARC_COLOURS = {
    "input": "#3E4C59",
    "output": "#3E4C59",
    "activator": "#00805C",
    "inhibitor": "#C85200",
    "modifier": "#6B7785",
}
ROLE_COLOURS = {"mrna": "#D5E9F7", "protein": "#FCE9C4", "complex": "#EBD9EE"}

# (edge, background) of the banner
TONES = {
    "plain": (FAINT, CHROME),
    "good": ("#00805C", "#E6F5EF"),
    "fair": ("#C98A00", "#FDF4DD"),
    "poor": (FAULT, "#FCEBE3"),
}

_STYLE = f"""
QMenuBar, QStatusBar {{ background: {CHROME}; }}
QStatusBar {{ border-top: 1px solid {RULE}; color: {MUTED}; }}
QToolBar {{ background: {CHROME}; border: none; border-bottom: 1px solid {RULE}; }}
QToolBar {{ padding: 4px 8px; spacing: 4px; }}
QToolBar::separator {{ background: {RULE}; width: 1px; margin: 5px 4px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 4px 7px; }}
QToolButton:hover {{ background: #E4E8ED; }}
QToolButton#cancel {{ background: {PAPER}; border-color: {FAINT}; padding: 4px 12px; }}
QToolButton#fit {{ background: {ACCENT}; color: white; font-weight: bold; padding: 4px 26px; }}
QToolButton#fit:hover {{ background: #095A8E; }}
QToolButton#fit:disabled {{ background: {RULE}; color: {FAINT}; }}
QProgressBar {{ background: {RULE}; border: none; border-radius: 4px; max-height: 8px; margin: 0 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 4px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QSplitter::handle {{ background: {RULE}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {RULE}; top: -1px; }}
QTabBar::tab {{ color: {MUTED}; border-bottom: 2px solid transparent; padding: 7px 14px; }}
QTabBar::tab:selected {{ color: {INK}; border-bottom-color: {ACCENT}; }}
QLabel#heading {{ font-size: 15px; font-weight: bold; }}
QLabel#title {{ font-size: 26px; font-weight: bold; }}
QLabel#muted {{ color: {MUTED}; }}
QLabel#strong {{ font-weight: bold; }}
QPushButton#card {{ background: {PAPER}; border: 1px solid {RULE}; border-radius: 6px; }}
QPushButton#card:hover, QPushButton#card:focus {{ border-color: {ACCENT}; background: #F3F9FD; }}
QToolTip {{ background: {PAPER}; color: {INK}; border: 1px solid {FAINT}; padding: 4px; }}
"""


def banner_style(tone: str) -> str:
    edge, background = TONES[tone]
    return f"QLabel {{ background: {background}; border-left: 4px solid {edge}; padding: 9px 8px; }}"


def apply(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette, role = QPalette(QColor(CHROME), QColor(PAPER)), QPalette.ColorRole
    for text in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(text, QColor(INK))
        palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(FAINT))
    palette.setColor(role.PlaceholderText, QColor(FAINT))
    palette.setColor(role.Highlight, QColor(ACCENT))
    palette.setColor(role.HighlightedText, QColor(PAPER))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
    application.setWindowIcon(QIcon(str(resource("icon.svg"))))
