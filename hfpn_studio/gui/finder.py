"""Finding an element by its name, its label or its genes."""

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from hfpn_studio.gui.document import Document
from hfpn_studio.model import Note


class Finder(QLineEdit):
    done = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(placeholderText="Find by name", clearButtonEnabled=True)
        self.setFixedWidth(180)
        self.setAccessibleName("Find by name")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._document, self._names = document, QStringListModel(self)
        self._spots: dict[str, str] = {}  # by the line that is listed
        completer = QCompleter(self._names, self, filterMode=Qt.MatchFlag.MatchContains, maxVisibleItems=14)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(self._find)
        self.setCompleter(completer)
        if (popup := completer.popup()) is not None:
            popup.setMinimumWidth(320)
        self.returnPressed.connect(lambda: self._find(self.text()) if self.hasFocus() else None)

    def start(self) -> None:
        self.setFocus()
        self.selectAll()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.PopupFocusReason:
            return
        project = self._document.project
        self._spots = {f"{subnet.title} (subnet)": key for key, subnet in project.layout.subnets.items()}
        for element in project.net:
            others = [element.text[:60]] if isinstance(element, Note) else [getattr(element, "label", "")]
            also = " ".join(", ".join(filter(None, [*others, *getattr(element, "genes", ())])).split())
            self._spots[f"{element.name} ({also})" if also else element.name] = element.name
        self._names.setStringList(sorted(self._spots, key=lambda line: (len(self._spots[line]), line.casefold())))

    def _find(self, text: str) -> None:
        """The one that is named so, or else all that contain the text."""
        text = text.strip()
        exact = self._spots.get(text) or getattr(self._document.project.net.find(text), "name", None)
        found = [exact] if exact else [spot for line, spot in self._spots.items() if text.casefold() in line.casefold()]
        if text and found:
            self._document.select(found, reveal=True)
            self.done.emit()
        elif text:
            self._document.refused.emit(f"Nothing in the net is named {text!r}.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.done.emit()
        else:
            super().keyPressEvent(event)
