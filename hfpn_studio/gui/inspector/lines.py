"""One field on the form: its caption, its editor, and what is said under it."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from hfpn_studio.editing.notation import brief
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.formula_field import Entry, FormulaField
from hfpn_studio.gui.inspector.editors import Choice, Lines, Tick
from hfpn_studio.gui.inspector.forms import Row
from hfpn_studio.gui.inspector.points import Points
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.model import Element

Editor = Entry | Choice | Tick | Lines | Points
GAP = 6


class Caption(QLabel):
    """Plain text that gives up its middle when it has no room."""

    def __init__(self, text: str = "", style: str = "muted") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setText(text)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.contentsRect(), self.alignment(), text)


def captioned(owner: QWidget, caption: Caption, *widgets: QWidget) -> QBoxLayout:
    across = QHBoxLayout(owner)
    across.setContentsMargins(0, 0, 0, 0)
    across.setSpacing(GAP)
    across.addWidget(caption)
    for number, widget in enumerate(widgets):
        across.addWidget(widget, 0 if number else 1)
    return across


def _editor(document: Document, style: str) -> Editor:
    if style == "formula":
        return FormulaField(document)
    kinds: dict[str, type[Editor]] = {"choice": Choice, "flag": Tick, "lines": Lines, "points": Points}
    return kinds.get(style, Entry)()


class Line(QWidget):
    """`row` and `net` say where its text belongs, and change only when nothing is pending."""

    confirmed = Signal(QWidget)

    def __init__(self, document: Document, row: Row, parent: QWidget) -> None:
        super().__init__(parent)
        self.row, self.net, self._document = row, "", document
        self.caption, self.editor = Caption(), _editor(document, row.field.style)
        captioned(self, self.caption, self.editor)
        self.tall = isinstance(self.editor, Lines | Points)
        if self.tall:
            self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
            self.caption.setContentsMargins(0, 4, 0, 0)
        self.remark, self.message, self.creating = QWidget(parent), plain_label(style="fault"), QPushButton()
        self.message.setMinimumWidth(1)
        self.indent = Caption()
        self._remark_layout = captioned(self.remark, self.indent, self.message, self.creating)
        self.creating.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.creating.setFocusProxy(self.editor)  # or the click would confirm the formula first, as a step of its own
        self._say("")
        self.editor.confirmed.connect(self._confirmed)
        if isinstance(self.editor, Entry):
            self.editor.judged.connect(self._judged)
        if isinstance(self.editor, FormulaField):
            self.creating.clicked.connect(self.editor.create_parameters)
        if isinstance(self.editor, Points):
            self.editor.refused.connect(self.refuse)

    def _confirmed(self) -> None:
        self.confirmed.emit(self)

    def show_row(self, row: Row) -> None:
        net, field, editor = self._document.project.net, row.field, self.editor
        if (row.targets, net.name) != (self.row.targets, self.net):
            self.drop_pending()
        self.row, self.net = row, net.name
        first = field.show(row.subjects[0])
        text = first if all(field.show(other) == first for other in row.subjects[1:]) else None
        self.caption.setText(row.title)
        self.setToolTip(
            tooltip(row.title, field.help, f"Exactly {first}" if field.numeric and brief(first) != first else "")
        )
        editor.setAccessibleName(row.title)
        if isinstance(editor, Entry | Lines | Choice):
            editor.setPlaceholderText("various" if text is None else field.blank or "")
        if isinstance(editor, FormulaField):
            editor.owner = row.subjects[0] if isinstance(row.subjects[0], Element) else None
        if isinstance(editor, Choice):
            editor.offer(list(field.offers(net)), field.blank, text)
        elif isinstance(editor, Tick):
            editor.show_stored(text)
        else:
            editor.show_stored(brief(text or "") if field.numeric else text or "")
        if isinstance(editor, Entry):
            editor.offers = partial(field.offers, net)
        else:
            self._say("")

    def drop_pending(self) -> None:
        if isinstance(self.editor, Points):
            self.editor.close_entry()
        elif self.editor.pending:
            self.editor.revert()

    def commit_pending(self) -> None:
        if isinstance(self.editor, Entry | Lines | Points):
            self.editor.confirm()

    def refuse(self, reason: str) -> None:
        """Typed text stays, to be corrected. A choice goes back."""
        if isinstance(self.editor, Entry):
            self.editor.refuse(reason)
            return
        if isinstance(self.editor, Choice | Tick):
            self.editor.revert()
        self._say(reason)

    def _judged(self) -> None:
        editor = self.editor
        assert isinstance(editor, Entry)
        self._say(editor.hint or editor.problem, "muted" if editor.hint else "fault")
        if isinstance(editor, FormulaField) and editor.verdict.unknown and not editor.refusal:
            self.creating.setText(editor.creating.text())
            self.creating.setToolTip(editor.creating.toolTip())
            self.creating.show()

    def _say(self, text: str, style: str = "fault") -> None:
        if style != self.message.objectName():
            self.message.setObjectName(style)
            self.message.style().polish(self.message)
        self.message.setText(text)
        self.creating.hide()
        self.remark.setVisible(bool(text) and not self.isHidden())

    def set_shown(self, shown: bool, narrow: bool) -> None:
        self.indent.setVisible(not narrow)
        direction = QBoxLayout.Direction
        self._remark_layout.setDirection(direction.TopToBottom if narrow else direction.LeftToRight)
        self.setVisible(shown)
        self.remark.setVisible(shown and bool(self.message.text()))

    def discard(self) -> None:
        self.editor.blockSignals(True)
        for widget in (self, self.remark):
            widget.hide()
            widget.deleteLater()
