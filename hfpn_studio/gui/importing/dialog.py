"""The dialog itself: it reads in a job, again after each change of how, and commits on Load."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QRadioButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from hfpn_studio.data import Table
from hfpn_studio.data.cells import PASTED
from hfpn_studio.data.messages import TableError
from hfpn_studio.data.options import Options
from hfpn_studio.editing.table_loading import check_timing, is_replaceable, load_tables, time_unit_of
from hfpn_studio.editing.table_proposals import Timing, propose_timing
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.dialogs import show_error
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.importing.attempt import Attempt, attempt
from hfpn_studio.gui.importing.cells import CellPreview
from hfpn_studio.gui.importing.form import Form
from hfpn_studio.gui.importing.plots import describe_series, legend
from hfpn_studio.gui.importing.series_choice import SeriesChoice
from hfpn_studio.gui.jobs import Job, Jobs
from hfpn_studio.gui.live.chart import Chart
from hfpn_studio.gui.text import plain_label, window_title
from hfpn_studio.gui.theme import set_tone
from hfpn_studio.listing import counted, quoted
from hfpn_studio.project import Project

_SHARED = "Shared with the project's other experiments."


class DataDialog(QDialog):
    """`source` is a file, or text that was copied from a spreadsheet."""

    def __init__(self, parent: QWidget, document: Document, jobs: Jobs, source: Path | str) -> None:
        super().__init__(parent)
        title = source.name if isinstance(source, Path) else PASTED
        self.setWindowTitle(window_title(f"Load data: {shortened(title, 60)}"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document, self._jobs, self._source = document, jobs, source
        self._found: Attempt | None = None
        self._read_with: tuple[Options, bool] | None = None
        self._is_read = self._chose_where = False
        project = document.project

        self.message, self.form = plain_label(), Form()
        self.cells, self.series, self.chart = CellPreview(), SeriesChoice(project), Chart()
        self._legend = QLabel(textFormat=Qt.TextFormat.RichText)
        self.name = QLineEdit(maxLength=60)
        self._name_label = plain_label("Name", wrap=False)
        synthetic = all(experiment.data.synthetic for experiment in project.experiments)
        self.replace = QRadioButton("Replace the synthetic data" if synthetic else "Replace the project's data")
        self.add = QRadioButton("Add as further experiments")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.load_button = buttons.addButton("Load", QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(buttons)
        self.load_button.setDefault(True)
        (self.replace if synthetic else self.add).setChecked(True)
        for choice in (self.replace, self.add):
            choice.setVisible(bool(project.experiments))
            choice.clicked.connect(self._choose_where)

        self.form.reread.connect(self._reread)
        for signal in (self.form.changed, self.series.changed):
            signal.connect(self._refresh)
        buttons.accepted.connect(self._load)
        buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: jobs.drop("table"))
        document.opened.connect(self.reject)
        self.form.setEnabled(False)
        self._reread()

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        self._side = QScrollArea(widgetResizable=True)
        self._side.setFrameShape(QFrame.Shape.NoFrame)
        self._side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._side.setWidget(self.form)
        letter = self.fontMetrics().averageCharWidth()
        self._side.setFixedWidth(58 * letter)
        self.series.setFixedWidth(40 * letter)
        self.name.setFixedWidth(34 * letter)
        self.message.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 16)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.chart.setFrameShape(QFrame.Shape.StyledPanel)
        body = QGridLayout()
        body.setVerticalSpacing(4)
        body.addWidget(self._side, 0, 0, 4, 1)
        body.addWidget(plain_label("HOW THE CELLS WERE READ", "group"), 0, 1, 1, 3)
        body.addWidget(self.cells, 1, 1, 1, 3)
        body.addWidget(plain_label("WHAT EACH SERIES MEASURES", "group", wrap=False), 2, 1)
        body.addWidget(plain_label("AS IT WILL BE LOADED", "group", wrap=False), 2, 2)
        body.addWidget(self._legend, 2, 3, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom)
        body.addWidget(self.series, 3, 1)
        body.addWidget(self.chart, 3, 2, 1, 2)
        body.setRowStretch(1, 2)
        body.setRowStretch(3, 3)
        body.setColumnStretch(3, 1)
        foot = QHBoxLayout()
        foot.setSpacing(12)
        for widget in (self.replace, self.add, self._name_label, self.name):
            foot.addWidget(widget)
        foot.addWidget(buttons, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(14, 12, 14, 12)
        column.setSpacing(8)
        column.addWidget(self.message)
        column.addLayout(body, 1)
        column.addLayout(foot)
        self.resize(1260, 680)

    def _say(self, text: str, tone: str = "plain", ready: bool = False) -> None:
        self.message.setText(text)
        set_tone(self.message, tone)
        self.load_button.setEnabled(ready)

    def _refuse(self, error: Exception) -> None:
        text, control = self.form.point_at(error)
        if isinstance(error, TableError) and error.ask and error.ask.option == "add":
            text += f" Choose “{self.replace.text()}”, or cancel."
        self._say(text, "poor")
        if control is not None:
            self._side.ensureWidgetVisible(control)
        if not isinstance(error, HfpnError):
            show_error(self, error)

    # Reading

    def _reread(self) -> None:
        wanted = self.form.options, self.form.pooled
        if wanted == self._read_with:
            return
        source, project = self._found.grids if self._found else self._source, self._document.project
        self._read_with, self._is_read = wanted, False
        self._say("Reading…")
        self.chart.grey()
        self._jobs.start("table", lambda _: attempt(source, *wanted, project), self._show_attempt, self._refuse)

    def _show_attempt(self, found: Attempt) -> None:
        first, self._found, self._is_read = self._found is None, found, True
        self.form.setEnabled(True)
        self.form.show_attempt(found, self._document.project.net.time_unit)
        self.cells.show_outline(found.outline, found.error.cell if isinstance(found.error, TableError) else None)
        self.series.setEnabled(found.matches is not None)
        if found.matches:
            self.series.show_matches(found.matches, found.searchable)
        self._refresh()
        if first and found.tables:
            self.load_button.setFocus()
        self._reread()  # if a choice is no longer on offer

    @property
    def tables(self) -> dict[str, Table]:
        """What Load would load, by the experiments' names."""
        tables = self._found.tables if self._found else {}
        if (only := self.form.conditions.currentData()) in tables:
            tables = {only: tables[only]}
        unit = time_unit_of(self._document.project, self.add.isChecked())
        return {name: table.in_time_unit(unit) for name, table in tables.items()}

    def _choose_where(self) -> None:
        self._chose_where = True
        self._refresh()

    def _refresh(self) -> None:
        if not self._is_read or (found := self._found) is None:
            return
        self._jobs.drop("table")  # a loading with the choices of a moment ago
        if not self._chose_where:
            (self.replace if is_replaceable(self._document.project, self.tables) else self.add).setChecked(True)
        tables, pairs = self.tables, self.series.pairs
        self._show_settings(found, tables)
        self._legend.setText(legend(tables))
        for widget in (self._name_label, self.name):
            widget.setVisible(len(tables) == 1)
        if found.error:
            self.chart.show_plot(None)
            self._refuse(found.error)
            return
        if not self.name.isModified():
            self.name.setText(next(iter(tables)))
            self.name.setCursorPosition(0)
        titles = {series: f"{shortened(series, 18)} → {shortened(str(own), 12)}" for series, own in pairs.items()}
        others = self.series.sought[-2:] if pairs else [*self.series.sought[::-1], *self.series.boxes][:6]
        self.chart.show_plot(describe_series(tables, {series: shortened(series) for series in others} | titles))
        try:
            check_timing(tables.values(), self.form.origin.value(), self.form.settings["period"])
        except TableError as error:
            self._refuse(error)
            return
        self.form.point_at(None)
        self._say(*self._account(found, tables), ready=True)

    def _show_settings(self, found: Attempt, tables: dict[str, Table]) -> None:
        project, add = self._document.project, self.add.isChecked()
        own, unit = project.settings, time_unit_of(project, add) or next((t.time_unit for t in tables.values()), "")
        if add:
            self.form.show_settings(Timing(own.origin, own.period, "", _SHARED), own.relative, unit)
        else:
            timing = propose_timing(found.reading, tables.values(), project.net) if tables else Timing()
            self.form.show_settings(timing, own.relative or not project.experiments or bool(found.reading.kind), unit)

    def _account(self, found: Attempt, tables: dict[str, Table]) -> tuple[str, str]:
        times = sorted({time for table in tables.values() for time in table.times.tolist()})
        unit, pairs = self.form.origin.suffix(), self.series.pairs
        samples = counted(sum(len(table.times) for table in tables.values()), "sample")
        said = [f"{len(found.searchable):,} series in {samples}, from {times[0]:g} to {times[-1]:g}{unit}."]
        if len(tables) > 1:
            said.append(f"They make the experiments {quoted(tables)}; say on the Data page how these differ.")
        proposed = [f"the values are base-{found.scale.log} logarithms"] * bool(found.scale.log)
        if not self.add.isChecked():
            settings = {name: own for name, own in self.form.settings.items() if name not in self.form.own_settings}
            proposed += ["the table is one day that repeats"] * bool(settings.get("period"))
            proposed += [f"the simulation starts at {self.form.origin.value():g}{unit}"] * bool(settings.get("origin"))
        if proposed:
            said.append(f"Proposed: {'; '.join(proposed)}.")
        doubt = found.scale.reason * (not found.scale.log)
        real = [own for own in self._document.project.experiments if not own.data.synthetic]
        if real and not self._chose_where and self.replace.isChecked():
            doubt = "The project's data came from a file of this name, and will be replaced unless you add."
        if not pairs:
            doubt = "Choose below what at least one series measures."
        elif found.matches and not found.matches.certain:
            doubt = "Names alone do not settle what each series measures: check the list."
        lines = " ".join([*said, doubt]), " ".join(found.reading.notes)
        return "\n".join(line.strip() for line in lines if line), "fair" if doubt else "good"

    # Loading

    def _load(self) -> None:
        if not self._is_read or not (tables := self.tables):
            return
        if not (pairs := self.series.pairs):
            self._say("Choose what at least one series measures.", "poor", ready=True)
            return
        if len(tables) == 1 and (name := self.name.text().strip()):
            tables = {name: next(iter(tables.values()))}
        project, add = self._document.project, self.add.isChecked()
        settings = self.form.own_settings if add else self.form.settings

        def load(_: Job) -> Project:
            draft = project.copy()
            load_tables(draft, tables, pairs, add=add, **settings)
            return draft

        def commit(draft: Project) -> None:
            if self._document.project is not project:  # a fit has ended meanwhile
                self._load()
                return
            self._document.commit("loading of data", draft)
            self.accept()

        self._say("Loading…")
        self._jobs.start("table", load, commit, self._refuse)
