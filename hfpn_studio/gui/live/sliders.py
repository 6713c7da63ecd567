"""A slider and a typed value for each number of the net. Only the rows in view have widgets."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QHBoxLayout, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from hfpn_studio.editing.elements import update
from hfpn_studio.editing.parts import elements_at
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.live.controls import NumberField, ShortLabel, Track, action, number_from
from hfpn_studio.gui.live.scales import Scale, scale_for
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.gui.theme import theme
from hfpn_studio.model import ArcKey, Compartment, Entity, Net, Parameter, Quantity
from hfpn_studio.model.references import mentioned_by, named_in
from hfpn_studio.model.validation import range_rule
from hfpn_studio.project import Project

_KINDS = {Parameter: "", Compartment: "size", Entity: "at start"}  # in the order of the list
_MOST_SELECTED = 50  # nodes whose values go first


class Row(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.name, self.value, self.scale = "", 0.0, Scale(0.0, 1.0)
        self.label, self.slider, self.field = ShortLabel(), Track(), NumberField(digits=9)
        self.label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        line = QHBoxLayout(self)
        line.setContentsMargins(10, 1, 8, 1)
        line.setSpacing(8)
        line.addWidget(self.label)
        line.addWidget(self.slider, 1)
        line.addWidget(self.field)

    def show_value(self, quantity: Quantity, scale: Scale, selected: bool) -> None:
        assert isinstance(quantity.value, float)
        self.name, self.value, self.scale = quantity.name, quantity.value, scale
        text = _caption(quantity)
        self.label.setText(text)
        reach = f"The slider goes from {scale.low:g} to {scale.high:g}. Type a value to go further."
        self.setToolTip(tooltip(text, quantity.label, reach))
        font = self.font()
        font.setBold(selected)
        self.label.setFont(font)
        self.slider.place(scale.position(self.value), scale.last)
        self.slider.setSingleStep(max(1, scale.last // 100))
        self.slider.setPageStep(max(1, scale.last // 10))
        self.slider.setAccessibleName(text)
        self.field.setAccessibleName(text)
        self.field.show_number(self.value)


class _List(QAbstractScrollArea):
    """Its scroll bar counts rows."""

    moved = Signal()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.moved.emit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.moved.emit()


class Sliders(QWidget):
    tried = Signal(str, float)  # a slider is held at this value, and the document is as it was
    released = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._net: Net | None = None
        self._values: list[Quantity] = []
        self._listed: list[Quantity] = []
        self._first: dict[str, None] = {}
        self._scales: dict[str, Scale] = {}
        self._typical = 1.0
        self._longest: list[str] = []  # of the captions
        self._trial: tuple[str, float] | None = None
        self._gesture = 0  # steps by key are undone together until the user does something else
        self._rows: list[Row] = []

        self.filter = QLineEdit(placeholderText="Filter values by name", clearButtonEnabled=True)
        self.list = _List()
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.viewport().setAutoFillBackground(False)
        self._notice = plain_label(style="muted")
        self._notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QVBoxLayout(self.list.viewport()).addWidget(self._notice)
        self.find_action = action(self, "Find a &value's slider", self._find, "tune-variant")
        head = QHBoxLayout()
        head.setContentsMargins(8, 6, 8, 4)
        head.addWidget(self.filter)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 2)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(self.list, 1)

        self.filter.textChanged.connect(self._list_from_top)
        self.list.moved.connect(self._fill)
        document.opened.connect(self._forget)
        document.changed.connect(self._read_net)
        document.selected.connect(self._read_selection)
        theme.changed.connect(self._fill)
        self._read_net()

    def sizeHint(self) -> QSize:
        return QSize(480, 270)

    @property
    def rows(self) -> list[Row]:
        """Those in view, from the top."""
        return [row for row in self._rows if not row.isHidden()]

    def _find(self) -> None:
        if dock := self.parentWidget():
            dock.show()
            dock.raise_()
        self.filter.setFocus()
        self.filter.selectAll()

    def _forget(self) -> None:
        for row in self._rows:
            row.field.discard()
        self._scales.clear()
        self.filter.clear()

    def _read_net(self) -> None:
        if (net := self._document.project.net) is self._net:
            return
        self._net = net
        self._cancel()
        numeric = [element for element in net if isinstance(element, Quantity) and isinstance(element.value, float)]
        self._values = [quantity for kind in _KINDS for quantity in numeric if type(quantity) is kind]
        self._typical = max((abs(float(e.value)) for e in numeric if type(e) is Entity), default=0.0) or 1.0
        self._longest = sorted(map(_caption, numeric), key=len)[-5:]
        self.filter.setVisible(bool(numeric))
        self._list()

    def _read_selection(self) -> None:
        if list(first := _values_of_selection(self._document)) != list(self._first):
            self._first = first
            self._list_from_top()

    def _list_from_top(self) -> None:
        self.list.verticalScrollBar().setValue(0)
        self._list()

    def _list(self) -> None:
        listed, rank = self._values, {name: index for index, name in enumerate(self._first)}
        for word in self.filter.text().casefold().split():
            listed = [q for q in listed if word in f"{q.name} {q.label} {_KINDS[type(q)]}".casefold()]
        self._listed = sorted(listed, key=lambda quantity: rank.get(quantity.name, len(rank))) if rank else listed
        empty = "No value has such a name." if self._values else "Each parameter and initial value gets a slider here."
        self._notice.setText(empty)
        self._notice.setVisible(not listed)
        self._fill()

    def _fill(self) -> None:
        if any(row.slider.held for row in self._rows):
            return
        area, bar, height = self.list.viewport(), self.list.verticalScrollBar(), self.filter.sizeHint().height() + 3
        whole_rows = max(1, area.height() // height)
        bar.setPageStep(whole_rows)
        bar.setRange(0, max(0, len(self._listed) - whole_rows))
        shown = self._listed[bar.value() :][: whole_rows + 1]
        bold = self.font()
        bold.setBold(True)
        widest = max(map(QFontMetrics(bold).horizontalAdvance, self._longest), default=0) + 4
        while len(self._rows) < len(shown):
            self._rows.append(self._new_row())
        for index, row in enumerate(self._rows):
            quantity = shown[index] if index < len(shown) else None
            if row.field.isModified():
                if quantity is not None and quantity.name == row.name:
                    continue
                row.field.finish()  # what was typed belongs to the value that is about to leave this row
                self._fill()
                return
            if quantity is not None:
                scale = scale_for(quantity, float(quantity.value), self._typical, self._scales.get(quantity.name))
                self._scales[quantity.name] = scale
                if quantity.name != row.name and (row.slider.hasFocus() or row.field.hasFocus()):
                    self.list.setFocus()  # or the next key would change another value
                row.show_value(quantity, scale, quantity.name in self._first)
                row.label.setFixedWidth(min(widest, area.width() * 2 // 5))
                row.setGeometry(0, index * height, area.width(), height)
            row.setVisible(quantity is not None)

    def _new_row(self) -> Row:
        row = Row(self.list.viewport())
        row.slider.dragged.connect(lambda position: self._try(row, position))
        row.slider.dropped.connect(self._keep)
        row.slider.cancelled.connect(self._cancel)
        row.slider.stepped.connect(lambda position: self._step(row, position))
        row.slider.installEventFilter(self)
        row.field.entered.connect(lambda text: self._set(row.name, text))
        return row

    def eventFilter(self, watched: object, event: QEvent) -> bool:
        self._gesture += event.type() == QEvent.Type.FocusOut
        return False

    def _try(self, row: Row, position: int) -> None:
        trial = row.name, row.value if position == row.scale.position(row.value) else row.scale.value(position)
        if trial != self._trial:
            self._trial = trial
            self.tried.emit(*trial)
            row.field.show_number(trial[1])

    def _keep(self) -> None:
        trial, self._trial = self._trial, None
        if trial is not None:
            self._set(*trial)
            self.released.emit()

    def _cancel(self) -> None:
        for row in self._rows:
            row.slider.let_go()
        if self._trial is not None:
            self._trial = None
            self._fill()
            self.released.emit()

    def _step(self, row: Row, position: int) -> None:
        self._set(row.name, row.scale.value(position), merge=("slider", row.name, self._gesture))

    def _set(self, name: str, given: float | str, merge: tuple[object, ...] | None = None) -> None:
        self._document.edit(f"change {name}", lambda project: _set_value(project, name, given), merge=merge)
        self._fill()


def _caption(quantity: Quantity) -> str:
    return f"{quantity.name} {_KINDS[type(quantity)]}".rstrip() + (f" ({quantity.unit})" if quantity.unit else "")


def _set_value(project: Project, name: str, given: float | str) -> None:
    quantity = project.net.quantity(name)
    value = number_from(given, quantity.title) if isinstance(given, str) else given
    if isinstance(quantity, Entity) and (rule := range_rule(quantity, value)):
        raise HfpnError(f"{quantity.title}: {rule}")
    if isinstance(quantity, Compartment) and value <= 0:
        raise HfpnError(f"{quantity.title}: a size of {value:g} is not possible. Give more than 0.")
    update(project, name, value=value)


def _values_of_selection(document: Document) -> dict[str, None]:
    """The names of what is selected, and of the parameters that it and the processes which move it use."""
    project, parts = document.project, document.selection[:_MOST_SELECTED]
    net = project.net
    elements = elements_at(project, [part.process if isinstance(part, ArcKey) else part for part in parts])
    moved = {element.name for element in elements if isinstance(element, Entity)}
    movers = [
        process
        for process in (net.processes.values() if moved else ())
        if any(arc.entity in moved and arc.kind in ("input", "output") for arc in process.arcs)
    ]
    used = [other for element in (*elements, *movers) for other in named_in(net, mentioned_by(element))]
    own = [element for element in elements if isinstance(element, Quantity)]
    return dict.fromkeys(
        e.name for e in (*own, *(other for other in used if isinstance(other, Parameter | Compartment)))
    )
