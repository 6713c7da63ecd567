"""The light and the dark theme. Read `theme.colours` when painting, and connect to `theme.changed`."""

from functools import lru_cache
from weakref import WeakKeyDictionary

import qtawesome
import shiboken6
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from hfpn_studio.bundled import resource
from hfpn_studio.figures.palettes import DARK, LIGHT, Palette

# On dark paper, the darkest of the colour-blind-safe curves are lightened.
_CURVES_ON_DARK = {"#0072B2": "#3D9BD9", "#56B4E9": "#A5DBF7", "#000000": "#F0F0F0", "#555555": "#B0B0B0"}

_STYLE = """
QMenuBar, QStatusBar {{ background: {chrome}; }}
QStatusBar {{ border-top: 1px solid {rule}; color: {muted}; }}
QStatusBar::item {{ border: none; }}
QToolBar {{ background: {chrome}; border: none; padding: 3px 8px 0; spacing: 2px; }}
QToolBar::separator {{ background: {rule}; width: 1px; margin: 5px 5px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 3px 5px; }}
QToolButton:hover {{ background: {hover}; }}
QToolButton:checked {{ background: {selected}; }}
QToolButton#fit {{ background: {accent}; color: {paper}; font-weight: bold; padding: 4px 26px; }}
QToolButton#fit:disabled {{ background: {rule}; color: {faint}; }}
QPushButton#main {{ background: {accent}; color: {paper}; font-weight: bold; border-radius: 4px; padding: 5px 18px; }}
QPushButton#main:disabled {{ background: {rule}; color: {faint}; }}
#steps-bar {{ background: {chrome}; border-bottom: 1px solid {rule}; }}
#steps-bar QPushButton {{ padding: 2px 10px; }}
QTabBar#steps::tab {{ padding: 6px 14px; font-weight: bold; }}
QListWidget#side {{ background: {chrome}; outline: none; }}
QListWidget#side::item {{ padding: 3px 10px; }}
QListWidget#side::item:selected {{ background: {selected}; color: {ink}; }}
QListWidget#side::item:disabled {{ color: {faint}; padding-top: 12px; }}
QProgressBar {{ background: {rule}; border: none; border-radius: 4px; max-height: 8px; margin: 0 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 4px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QSplitter::handle {{ background: {rule}; }}
QMainWindow::separator {{ background: {rule}; width: 1px; height: 1px; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {rule}; top: -1px; }}
QTabBar {{ qproperty-drawBase: 0; }}
QTabBar::tab {{ color: {muted}; border-bottom: 2px solid transparent; padding: 5px 10px; }}
QTabBar::tab:selected {{ color: {ink}; border-bottom-color: {accent}; }}
QHeaderView::section {{ background: {chrome}; color: {muted}; padding: 3px 6px; border: none; }}
QHeaderView::section {{ border-bottom: 1px solid {rule}; border-right: 1px solid {rule}; }}
QListWidget {{ selection-background-color: {selected}; selection-color: {ink}; }}
QTableView {{ gridline-color: {rule}; selection-background-color: {selected}; selection-color: {ink}; }}
QLabel#heading {{ font-size: 15px; font-weight: bold; }}
QLabel#title {{ font-size: 26px; font-weight: bold; }}
QLabel#muted {{ color: {muted}; }}
QLabel#help {{ color: {muted}; font-size: 11px; padding-bottom: 5px; }}
QLabel#strong {{ font-weight: bold; }}
QLabel#group {{ color: {muted}; font-size: 11px; font-weight: bold; padding: 7px 0 2px 2px; }}
#palette, #bar {{ background: {chrome}; }}
QToolButton#tool {{ padding: 1px 8px 1px 2px; }}
QStatusBar QToolButton, #bar QToolButton {{ padding: 1px 6px; }}
QPlainTextEdit#inline {{ background: {paper}; border: 2px solid {accent}; border-radius: 4px; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {faint}; border-radius: 2px; }}
QAbstractItemView::indicator:unchecked {{ border: 1px solid {faint}; border-radius: 2px; }}
QRadioButton::indicator:unchecked {{ border: 1px solid {faint}; border-radius: 7px; width: 12px; height: 12px; }}
QLabel#fault {{ color: {poor}; }}
*[tone] {{ background: {chrome}; border-left: 4px solid {faint}; padding: 6px 8px; }}
*[tone="good"] {{ background: {good_tint}; border-left-color: {good}; }}
*[tone="fair"] {{ background: {fair_tint}; border-left-color: {fair}; }}
*[tone="poor"] {{ background: {poor_tint}; border-left-color: {poor}; }}
QPushButton#card {{ background: {paper}; border: 1px solid {rule}; border-radius: 6px; }}
QPushButton#card:hover, QPushButton#card:focus {{ border-color: {accent}; background: {chrome}; }}
QToolTip {{ background: {paper}; color: {ink}; border: 1px solid {faint}; padding: 4px; }}
"""


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours: Palette = LIGHT
        self._decorated: WeakKeyDictionary[QAction | QAbstractButton, str] = WeakKeyDictionary()

    def apply(self, application: QApplication, choice: str = "system") -> None:
        """`choice` is "light", "dark" or "system"."""
        system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.colours = DARK if choice == "dark" or (choice == "system" and system_is_dark) else LIGHT
        if not application.styleSheet():
            application.setStyle("Fusion")
            application.setWindowIcon(QIcon(str(resource("icon.svg"))))
        application.setPalette(self._palette())
        application.setStyleSheet(_STYLE.format(**self.colours._asdict()))
        for target, name in list(self._decorated.items()):
            if shiboken6.isValid(target):
                target.setIcon(self.icon(name))
        self.changed.emit()

    def _palette(self) -> QPalette:
        own, role = self.colours, QPalette.ColorRole
        palette = QPalette(QColor(own.chrome), QColor(own.paper))
        for text in (role.WindowText, role.Text, role.ButtonText, role.ToolTipText):
            palette.setColor(text, QColor(own.ink))
            palette.setColor(QPalette.ColorGroup.Disabled, text, QColor(own.faint))
        others = {
            role.Base: own.paper if own is LIGHT else own.chrome,
            role.Button: own.chrome if own is LIGHT else own.hover,
            role.AlternateBase: own.chrome,
            role.PlaceholderText: own.faint,
            role.Highlight: own.accent,
            role.HighlightedText: own.paper,
            role.Link: own.accent,
        }
        for part, colour in others.items():
            palette.setColor(part, QColor(colour))
        return palette

    def curve(self, colour: str) -> str:
        """A colour of a described plot, as it is drawn in this theme."""
        return _CURVES_ON_DARK.get(colour, colour) if self.colours is DARK else colour

    def icon(self, name: str, colour: str = "") -> QIcon:
        """A Material Design icon."""
        return _icon(name, colour or self.colours.flow, self.colours.faint)

    def decorate(self, target: QAction | QAbstractButton, name: str) -> None:
        """Give it an icon that follows the theme."""
        self._decorated[target] = name
        target.setIcon(self.icon(name))


theme = Theme()


@lru_cache(maxsize=256)
def _icon(name: str, colour: str, disabled: str) -> QIcon:
    """It is drawn once, since qtawesome would paint it in Python at every repaint."""
    icon = QIcon()
    for mode, shade in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled)):
        drawn = qtawesome.icon(f"mdi6.{name}", color=shade)
        for side in (16, 20, 32, 40, 60):
            icon.addPixmap(drawn.pixmap(QSize(side, side), 1.0), mode)
    return icon


def set_tone(banner: QWidget, tone: str) -> None:
    """Style a label as a verdict: "plain", "good", "fair" or "poor"."""
    if banner.property("tone") != tone:
        banner.setProperty("tone", tone)
        banner.style().unpolish(banner)
        banner.style().polish(banner)
