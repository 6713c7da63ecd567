"""The offer to recover what a killed process had not saved."""

from datetime import date

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget

from hfpn_studio.gui import dialogs
from hfpn_studio.gui.dialogs import Button
from hfpn_studio.gui.safekeeping.recovery import Recovery, offers, recoverable
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.gui.theme import set_tone, theme

_NAME_PIXELS = 280


class RecoveryBar(QWidget):
    """Hides itself while there is nothing to recover. With several projects, `choice` picks one."""

    recover = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._offered: list[Recovery] = []
        self.message, self.choice = plain_label(), QComboBox()
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.choice.setAccessibleName("Unsaved work")
        self.recover_button, self.discard_button = QPushButton("Recover"), QPushButton("Discard…")
        theme.decorate(self.recover_button, "backup-restore")
        row = QHBoxLayout(self)
        row.setContentsMargins(16, 8, 10, 8)
        row.addWidget(self.message, 1)
        for control in (self.choice, self.recover_button, self.discard_button):
            row.addWidget(control)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        set_tone(self, "fair")

        self.recover_button.clicked.connect(self._recover)
        self.discard_button.clicked.connect(self._discard)
        offers.changed.connect(self.refresh)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self.refresh)  # the user may come from another window
        self.refresh()

    def refresh(self) -> None:
        """Look again for work to recover."""
        chosen = self.choice.currentData()
        self._offered = recoverable()
        self.choice.clear()
        for index, recovery in enumerate(self._offered):
            self.choice.addItem(self._describe(recovery), recovery.folder.name)
            hint = tooltip(recovery.name, str(recovery.path or "It was never saved."))
            self.choice.setItemData(index, hint, Qt.ItemDataRole.ToolTipRole)
        self.choice.setCurrentIndex(max(self.choice.findData(chosen), 0))
        count = len(self._offered)
        self.choice.setVisible(count > 1)
        work = f"{count} projects" if count > 1 else self.choice.currentText()
        self.message.setText(f"HFPN Studio did not close properly. It kept your unsaved work on {work}.")
        if not count or self.parentWidget() is not None:  # with no parent yet, showing would open a window
            self.setVisible(count > 0)

    def _describe(self, recovery: Recovery) -> str:
        name = self.fontMetrics().elidedText(recovery.name, Qt.TextElideMode.ElideMiddle, _NAME_PIXELS)
        moment = recovery.saved_at
        day = "today" if moment.date() == date.today() else f"{moment.day} {moment:%b %Y}"
        return f"{name} ({day}, {moment:%H:%M})"

    def _recover(self) -> None:
        chosen = self.choice.currentData()
        self.refresh()
        if self._offered and self.choice.currentData() == chosen:
            self.recover.emit(self._offered[self.choice.currentIndex()])

    def _discard(self) -> None:
        recovery = self._offered[self.choice.currentIndex()]
        question = f"Discard the unsaved work on {self._describe(recovery)}? This cannot be undone."
        if (
            dialogs.ask(self.window(), question, {Button.Cancel: "Keep it", Button.Discard: "Discard"})
            == Button.Discard
        ):
            recovery.discard()
