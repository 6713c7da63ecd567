"""The form itself. Its widgets live on from one edit to the next, so focus and cursor stay where they are."""

from itertools import pairwise
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QScrollArea, QToolButton, QWidget

from hfpn_studio.editing.fields import Change
from hfpn_studio.editing.parts import elements_at
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.formula_field import Entry, FormulaField
from hfpn_studio.gui.inspector.editors import Lines
from hfpn_studio.gui.inspector.forms import Row, Section, Tool, form_for
from hfpn_studio.gui.inspector.lines import GAP, Caption, Line
from hfpn_studio.gui.inspector.tools import TOOLS, ToolLine
from hfpn_studio.gui.layouts import emptied
from hfpn_studio.gui.tables.storing import store
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import set_tone, theme
from hfpn_studio.model import ArcKey

_MAIN_FIELDS = ("value", "rate", "condition", "delay", "formula", "text", "threshold", "weight", "title", "name")
_TWO_COLUMNS = 400  # pixels
_MARGIN, _GUTTER = 10, 14
_MOST_FAULTS = 3


class Inspector(QScrollArea):
    """`fields` holds the editor of each field on the form, folded away or not."""

    def __init__(self, document: Document, checks: Checks) -> None:
        super().__init__(widgetResizable=True)
        self.fields: dict[str, Any] = {}
        self._document, self._checks = document, checks
        self._form: list[Section] = []
        self._lines: dict[str, Line] = {}
        # Qt never frees all of a combo box, so those that are out of use wait for their next.
        self._spare_choices: list[Line] = []
        self._spare_tools: dict[str, ToolLine] = {}
        self._tools: dict[str, ToolLine] = {}
        self._headings: list[Caption] = []
        self._shown: tuple[Any, ...] = (None, None, None)
        self._arrangement: object = None
        self._storing = False
        self._page = QWidget()
        self._grid = QGridLayout(self._page)
        self._grid.setContentsMargins(_MARGIN, 6, _MARGIN, 6)
        self._grid.setHorizontalSpacing(_GUTTER)
        self._grid.setVerticalSpacing(4)
        self.faults = plain_label()
        self.faults.setParent(self._page)
        self.faults.setMinimumWidth(1)
        set_tone(self.faults, "poor")
        self.more = QToolButton(self._page)
        self.more.setCheckable(True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.setStyleSheet("QToolButton { padding: 1px 0; } QToolButton:checked { background: transparent; }")
        self.setWidget(self._page)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(260)
        self.more.toggled.connect(self._fold)
        document.opened.connect(self._drop_pending)
        document.selected.connect(self._refresh)  # which comes after every change, too
        checks.changed.connect(self._show_faults)
        self._fold()
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(480, 270)

    def commit_pending(self) -> None:
        for line in list(self._lines.values()):
            if line.editor.pending:
                line.commit_pending()

    def focus_main_field(self) -> None:
        keys = [key for main in _MAIN_FIELDS for key in self._lines if key == main]
        line = next((self._lines[key] for key in (*keys, *self._lines) if not self._lines[key].isHidden()), None)
        if line is not None:
            line.editor.setFocus()
            if isinstance(line.editor, Entry | Lines):
                line.editor.selectAll()
            self.ensureWidgetVisible(line, 0, 0)

    def _drop_pending(self) -> None:
        for line in self._lines.values():
            line.drop_pending()

    def _store(self, line: Line) -> None:
        if self._storing:
            return
        editor, row = line.editor, line.row
        changes = [Change(target, row.field, editor.text()) for target in row.targets]
        new_parameters, merge = getattr(editor, "new_parameters", ()), getattr(editor, "visit", None)
        self._storing = True
        try:
            refusal = store(self._document, line.net, changes, new_parameters, merge and (merge, row.targets))
        finally:
            self._storing = False
        if refusal:
            line.refuse(refusal)
            return
        if isinstance(editor, Entry):
            editor.stored = editor.text()
        elif isinstance(editor, Lines):
            editor.show_stored(editor.text())
        editor.revert()
        self._shown = (None, None, self._shown[2])
        self._refresh()

    def _refresh(self) -> None:
        project, selection = self._document.project, self._document.selection
        net, subnets, before = self._shown
        if self._storing or (net is project.net and subnets == project.layout.subnets and before == selection):
            return
        form = form_for(project, selection)
        rows = {row.key: row for section in form for row in section.rows}
        for key, line in list(self._lines.items()):
            stays = key in rows and (rows[key].targets, project.net.name) == (line.row.targets, line.net)
            if line.editor.pending and not stays:
                line.commit_pending()
                line.drop_pending()
                self._refresh()
                return
        self._shown, self._form = (project.net, project.layout.subnets, selection), form
        self._fill(rows)
        if before != selection and not self.isAncestorOf(self.window().focusWidget()):
            self.verticalScrollBar().setValue(0)
        folded = [self._lines[item.key].editor for section in form if section.folded for item in section.items]
        if any(isinstance(editor, FormulaField) and editor.problem for editor in folded):
            self.more.setChecked(True)
        self._arrange()
        self._show_faults()

    def _fill(self, rows: dict[str, Row]) -> None:
        tools = {item.key: item for section in self._form for item in section.items if isinstance(item, Tool)}
        for key, line in list(self._lines.items()):
            if key not in rows or rows[key].field.style != line.row.field.style:
                self._release(self._lines.pop(key))
                self._put_away(line)
                self._arrangement = None
        for key in self._tools.keys() - tools.keys():
            self._spare_tools[key] = tool = self._tools.pop(key)
            self._release(tool)
            tool.hide()
            tool.targets = ()
        for key, row in rows.items():
            if key not in self._lines and row.field.style == "choice" and self._spare_choices:
                self._lines[key] = self._spare_choices.pop()
            elif key not in self._lines:
                self._lines[key] = Line(self._document, row, self._page)
                self._lines[key].confirmed.connect(self._store)
            self._lines[key].show_row(row)
        for key, wanted in tools.items():
            if key in self._spare_tools:
                self._tools[key] = self._spare_tools.pop(key)
            elif key not in self._tools:
                self._tools[key] = TOOLS[key](self._document, self._page)
                self._tools[key].acting.connect(self.commit_pending)
            self._tools[key].aim(wanted.targets)
        self.fields = {key: own.editor for key, own in (self._lines | self._tools).items()}

    def _put_away(self, line: Line) -> None:
        if line.row.field.style == "choice":
            line.set_shown(False, narrow=False)
            self._spare_choices.append(line)
        else:
            line.discard()

    def _release(self, widget: QWidget) -> None:
        """Qt would hand the focus of a vanishing field to the next one, where stray typing could land."""
        if widget.isAncestorOf(self.window().focusWidget()):
            self.setFocus()

    def _fold(self) -> None:
        theme.decorate(self.more, "chevron-down" if self.more.isChecked() else "chevron-right")
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _arrange(self) -> None:
        columns, opened = 2 if self.width() >= _TWO_COLUMNS else 1, self.more.isChecked()
        plan = [(own.title, [(row.key, row.title, row.wide) for row in own.rows]) for own in self._form]
        if (arrangement := (plan, list(self._tools), self.width(), opened)) == self._arrangement:
            return
        self._arrangement, grid = arrangement, self._grid
        emptied(grid)
        for row in range(grid.rowCount()):
            grid.setRowStretch(row, 0)
        self._headings += [Caption(style="strong") for _ in self._form[len(self._headings) :]]
        for heading in self._headings[sum(not section.folded for section in self._form) :]:
            heading.hide()
        self.more.setVisible(any(section.folded for section in self._form))
        grid.addWidget(self.faults, 0, 0, 1, 2)
        row, order = 1, list[QWidget]()
        for heading, section in zip(self._headings, self._form, strict=False):
            if section.folded:
                grid.addWidget(self.more, row, 0, 1, 2, Qt.AlignmentFlag.AlignLeft)
                self.more.setText(section.title)
                order.append(self.more)
            else:
                heading.setText(section.title)
                heading.setContentsMargins(0, 4 if row > 1 else 0, 0, 0)
                grid.addWidget(heading, row, 0, 1, 2)
                heading.show()
            row = self._place(section, row + 1, columns, opened or not section.folded, order)
        if not any(map(grid.rowStretch, range(row))):
            grid.setRowStretch(row, 1)
        for column in (0, 1):
            grid.setColumnStretch(column, 1)
        for first, second in pairwise(order):
            QWidget.setTabOrder(first, second)

    def _place(self, section: Section, row: int, columns: int, shown: bool, order: list[QWidget]) -> int:
        """Put the section's lines on the grid from `row` on, and return the next free row."""
        measure, room = self.fontMetrics().horizontalAdvance, self.width() - 2 * _MARGIN - 16
        usual = measure("Compartment") + 2
        # The sections between the first and the folded one are captioned by names, and line up with each other.
        named = [own for own in self._form[1:] if not own.folded]
        alike = named if any(own is section for own in named) else [section]
        widest = max([usual, *(measure(row.title) + 2 for own in alike for row in own.rows)])
        if widest > (room - _GUTTER) // 2 - GAP - 60:
            columns = 1
        width, column = min(widest, int(0.6 * room)), 0
        for item in section.items:
            span = 2 if columns == 1 or isinstance(item, Tool) or item.wide else 1
            if column + span > 2:
                row, column = row + 3, 0
            if isinstance(item, Tool):
                tool = self._tools[item.key]
                self._grid.addWidget(tool, row, 0, 1, 2)
                captions, controls = tool.captions, tool.controls
                tool.show()
            else:
                line = self._lines[item.key]
                self._grid.addWidget(line, row, column, 1, span)
                self._grid.addWidget(line.remark, row + 1 + column, 0, 1, 2)
                self._grid.setRowStretch(row, int(line.tall and shown))
                captions, controls = [line.caption, line.indent], [line.editor]
                line.set_shown(shown, self.width() < _TWO_COLUMNS)
            for caption in captions:
                caption.setFixedWidth(width)
            order += controls
            column += span
        return row + 3

    def _show_faults(self) -> None:
        """Those of formulas are left out where they show under their own fields."""
        project, selection = self._document.project, self._document.selection
        elements = elements_at(project, selection)
        names: set[str | None] = {element.name for element in elements} if selection else {None}
        arcs = {part.process: repr(part.entity) for part in selection if isinstance(part, ArcKey)}
        in_fields = f"{elements[0].title}, " if len(selection) == len(elements) == 1 else "\0"
        messages = []
        for name, message in self._checks.faults:
            of_arc = name in arcs and arcs[name] in message and not message.startswith(f"Process {name!r}, ")
            if (name in names or of_arc) and not message.startswith(in_fields):
                own = message.removeprefix(f"{in_fields[:-2]}: ")
                messages.append(own[0].upper() + own[1:])
        more = [f"And {len(messages) - _MOST_FAULTS} more."] if len(messages) > _MOST_FAULTS else []
        self.faults.setText("\n".join(messages[:_MOST_FAULTS] + more))
        self.faults.setVisible(bool(messages))
