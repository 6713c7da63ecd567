"""The dialog that gives the project a table of the user's own."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from hfpn_studio.data import Table, read_table
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.dialogs import show_error
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Job, Jobs
from hfpn_studio.gui.series_choice import Proposal, SeriesChoice, propose
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import set_tone
from hfpn_studio.project import Project

_SCALES = {"linear": None, "base-2 logarithms": 2, "base-10 logarithms": 10, "natural logarithms": "e"}
# The keywords of read_table that its errors may ask for: a list of choices, or None for free text.
_READING: dict[str, dict[str, Any] | None] = {
    "sheet": None,
    "genes_in": {"rows": "rows", "columns": "columns"},
    "condition": None,
    "pool": {"yes": True, "no": False},
    "time_column": None,
    "time_unit": {unit: unit for unit in ("s", "min", "h", "d")},
    "name_column": None,
    "decimal": {"point": ".", "comma": ","},
    "value_column": None,
    "ignore": None,
}


class DataDialog(QDialog):
    """Reads the table in a job, again after each change of how it is read, and commits it on Load."""

    def __init__(self, parent: QWidget, document: Document, jobs: Jobs, path: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Load data")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document, self._jobs, self._path = document, jobs, path
        self._read: tuple[Table, Proposal] | None = None
        self._read_with: dict[str, Any] | None = None
        project = document.project

        self.message = plain_label()
        self.scale = self._choice(_SCALES)
        self.relative = QCheckBox("Arbitrary units: estimate a scale for each series")
        self.relative.setChecked(project.settings.relative or not project.experiments)
        self.origin = _time_box(project.net.time_unit, -1e9, 0)
        self.repeats = QCheckBox("The table is one cycle of")
        self.period = _time_box(project.net.time_unit, 0.001, {"min": 1440, "d": 1}.get(project.net.time_unit, 24))
        self.period.setEnabled(False)
        self.repeats.toggled.connect(self.period.setEnabled)
        self.repeats.setMinimumHeight(self.period.sizeHint().height())
        form = QFormLayout()
        form.addRow("The values are", self.scale)
        form.addRow("", self.relative)
        form.addRow("The simulation starts at", self.origin)
        form.addRow(self.repeats, self.period)

        self.series = SeriesChoice(project.net)
        self.more = QCheckBox("Correct how the table is read")
        self.reading: dict[str, QComboBox | QLineEdit] = {}
        layout_options = self._layout_options()
        self.more.toggled.connect(layout_options.setVisible)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.load_button = buttons.addButton("Load", QDialogButtonBox.ButtonRole.AcceptRole)
        self.load_button.setDefault(True)
        buttons.accepted.connect(self._load)
        buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: jobs.drop("table"))

        column = QVBoxLayout(self)
        column.setContentsMargins(16, 14, 16, 14)
        column.setSpacing(10)
        column.addWidget(plain_label(path.name, "heading"))
        column.addWidget(self.message)
        column.addLayout(form)
        column.addWidget(self.series, 1)
        for widget in (self.more, layout_options, buttons):
            column.addWidget(widget)
        self.resize(560, 580)
        self._reread()

    def _choice(self, choices: dict[str, Any]) -> QComboBox:
        box = QComboBox()
        for text, value in choices.items():
            box.addItem(text, value)
        box.currentIndexChanged.connect(self._reread)
        return box

    def _layout_options(self) -> QWidget:
        sheet = QWidget(self, visible=False)
        grid = QGridLayout(sheet)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, (name, choices) in enumerate(_READING.items()):
            field: QComboBox | QLineEdit
            if choices is None:
                field = QLineEdit(placeholderText="columns, with commas" if name == "ignore" else "automatic")
                field.editingFinished.connect(self._reread)
            else:
                field = self._choice({"automatic": None, **choices})
            self.reading[name] = field
            row, side = divmod(index, 2)
            grid.addWidget(plain_label(name.replace("_", " ").capitalize(), wrap=False), row, 2 * side)
            grid.addWidget(field, row, 2 * side + 1)
            grid.setColumnStretch(2 * side + 1, 1)
        return sheet

    def _say(self, text: str, tone: str = "plain") -> None:
        self.message.setText(text)
        set_tone(self.message, tone)

    def _reread(self) -> None:
        options: dict[str, Any] = {"log": self.scale.currentData()}
        for name, field in self.reading.items():
            options[name] = field.currentData() if isinstance(field, QComboBox) else field.text().strip() or None
        options["ignore"] = [column.strip() for column in (options["ignore"] or "").split(",") if column.strip()]
        if options == self._read_with:
            return
        path, net = self._path, self._document.project.net

        def read(_: Job) -> tuple[Table, Proposal]:
            table = read_table(path, **options).in_time_unit(net.time_unit)
            return table, propose(table, net)

        self._read, self._read_with = None, options
        self._say("Reading…")
        self.load_button.setEnabled(False)
        self._jobs.start("table", read, self._show_table, self._refuse)

    def _show_table(self, read: tuple[Table, Proposal]) -> None:
        table, proposal = self._read = read
        self.series.show_proposal(table, proposal)
        self.load_button.setEnabled(True)
        times = sorted(set(table.times.tolist()))
        span = f"{times[0]:g} to {times[-1]:g} {table.time_unit}".rstrip()
        samples = f"{len(table.times):,} samples at {len(times):,} times"
        found = f"{len(table.names):,} series, in {samples} from {span}."
        if proposal.certain:
            self._say(found)
        else:
            self._say(f"{found} Their names do not settle what each one measures: choose below.", "fair")

    def _refuse(self, error: Exception) -> None:
        self._say(str(error), "poor")
        self.load_button.setEnabled(self._read is not None)
        if not isinstance(error, HfpnError):
            show_error(self, error)
        elif self._read is None:
            self.more.setChecked(True)

    def _load(self) -> None:
        if self._read is None:
            return
        (table, proposal), pairs, draft = self._read, self.series.pairs, self._document.project.copy()
        if not pairs:
            self._say("Choose what at least one series measures.", "poor")
            return
        # Matches made by name are not written down, so that they serve the project's other nets too.
        by_name = proposal.certain and pairs == {series: e for series, e in proposal.pairs.items() if e}
        settings = {
            "observe": None if by_name else pairs,
            "relative": self.relative.isChecked(),
            "origin": self.origin.value(),
            "period": self.period.value() if self.repeats.isChecked() else None,
        }

        def attach(_: Job) -> Project:
            load_engine()
            draft.use(draft.problem(table, **settings))
            return draft

        self._say("Checking the data against the net…")
        self.load_button.setEnabled(False)
        self._jobs.start("table", attach, self._commit, self._refuse)

    def _commit(self, draft: Project) -> None:
        self._document.commit("loading of data", draft)
        self.accept()


class _TimeBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").removesuffix(self.locale().decimalPoint())


def _time_box(unit: str, least: float, value: float) -> QDoubleSpinBox:
    return _TimeBox(decimals=4, minimum=least, maximum=1e9, value=value, suffix=f" {unit}".rstrip())
