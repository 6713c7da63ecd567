"""Messages, questions and the choice of a file."""

import traceback
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from hfpn_studio.errors import HfpnError

Button = QMessageBox.StandardButton


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str, buttons: QMessageBox.StandardButton) -> QMessageBox:
    box = QMessageBox(icon, "HFPN Studio", "", buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget, error: BaseException) -> None:
    """An `HfpnError` speaks for itself. Anything else is a fault in the program, and comes with details."""
    expected = isinstance(error, HfpnError)
    text = str(error)
    if not expected:
        traceback.print_exception(error)
        text = f"HFPN Studio met an error of its own. Your project is still open.\n\n{error!r:.300}"
    # An error in drawing comes again with every repaint, and one box is enough.
    if any(box.isVisible() and box.text() == text for box in parent.findChildren(QMessageBox)):
        return
    box = _box(parent, QMessageBox.Icon.Warning if expected else QMessageBox.Icon.Critical, text, Button.Ok)
    if not expected:
        box.setDetailedText("".join(traceback.format_exception(error)))
    box.open()


def tell(parent: QWidget, text: str) -> None:
    _box(parent, QMessageBox.Icon.NoIcon, text, Button.Ok).open()


def ask(parent: QWidget, question: str, answers: dict[QMessageBox.StandardButton, str]) -> int:
    """The button that was chosen, of `answers` with their labels. The first is the default."""
    box = _box(parent, QMessageBox.Icon.Question, question, Button.NoButton)
    for button, label in answers.items():
        box.addButton(button).setText(label)
    box.setDefaultButton(next(iter(answers)))
    return box.exec()


def path_to_open(parent: QWidget, title: str, folder: Path, filters: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(folder), filters)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _chosen(dialog)


def path_to_save(parent: QWidget, title: str, suggestion: Path, suffixes: dict[str, str]) -> Path | None:
    """`suffixes` names each kind of file. The dialog adds the suffix, so it can ask before replacing."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in suffixes.items()}
    dialog = QFileDialog(parent, title, str(suggestion.parent), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(suggestion.name)
    path = _chosen(dialog)
    if path is None or path.suffix.lower() in suffixes:
        return path
    # The dialog takes whatever follows a dot for the suffix, as in "model v1.2", so it asked about another file.
    whole = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
    answers = {Button.Cancel: "Cancel", Button.Yes: "Replace it"}
    return (
        whole
        if not whole.exists() or ask(parent, f"{whole.name} already exists. Replace it?", answers) == Button.Yes
        else None
    )


def _chosen(dialog: QFileDialog) -> Path | None:
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path
