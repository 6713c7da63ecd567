"""Every choice about a table, each showing what was detected or proposed."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLabel, QWidget

from hfpn_studio.data.cells import column_letters
from hfpn_studio.data.conditions import terms_of
from hfpn_studio.data.messages import TableError
from hfpn_studio.data.options import CYCLES, Options
from hfpn_studio.data.qpcr.levels import NO_REFERENCE, likely_references
from hfpn_studio.data.qpcr.wells import Samples
from hfpn_studio.data.units import SECONDS
from hfpn_studio.editing.table_proposals import Timing
from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.importing.advice import ADVICE
from hfpn_studio.gui.importing.attempt import Attempt
from hfpn_studio.gui.importing.fields import Choice, NumberBox, Ticks
from hfpn_studio.gui.text import plain_label

_LAYOUTS = {"Genes in rows": "rows", "Times in a column": "columns"}
_UNITS = {"Milliseconds": "ms", "Seconds": "s", "Minutes": "min", "Hours": "h", "Days": "d", "Weeks": "wk"}
_MARKS = {"Point": ".", "Comma": ","}
_LOGS = {"Base-2 logs": "2", "Base-10 logs": "10", "Natural logs": "e"}
_SCALES = {"Levels": "no", **_LOGS, **{f"qPCR {name}": kind for kind, name in CYCLES.items()}}
_POOL = 0  # among the conditions, whose other values are names
_MOST_ENTRIES = 400


def _text(choices: dict[str, str], value: object) -> str:
    return next((text for text, own in choices.items() if own == str(value)), "")


class Form(QWidget):
    reread = Signal()  # a choice changed that needs the table read again
    changed = Signal()  # any other did

    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 12, 0)
        self._rows.setVerticalSpacing(4)
        self._reasons: dict[QWidget, QLabel] = {}
        self._kind = ""  # of cycles, as last read
        self._touched: set[str] = set()  # the settings that the user has set, and that proposals leave alone

        self.sheet, self.orientation = Choice(), Choice(_LAYOUTS)
        self.time_column, self.name_column, self.value_column = Choice(), Choice(), Choice()
        self.time_unit, self.decimal, self.ignore = Choice(_UNITS), Choice(_MARKS), Ticks("No column")
        self.replicates = Choice({"All that share a gene and time": True, "Suffixes are not replicates": False})
        self.conditions, self.scale = Choice(usual="An experiment for each"), Choice(_SCALES)
        self.reference, self.calibrator = Ticks("Choose…"), Choice(usual="None")
        self.efficiency = NumberBox(50, 130, 100, " %")
        self.undetermined = Choice({f"Cycle {n}": n for n in (35, 38, 40, 45, 50)}, "A gap")
        self.wells = Choice({"One sample at each time": True, "Each well is a sample": False})
        self.origin, self.period = NumberBox(-1e9, 1e9, 0), NumberBox(1e-6, 1e9, 24)
        self.repeats, self.relative = (
            QCheckBox("One cycle of"),
            QCheckBox("Arbitrary units: fit a scale to each series"),
        )
        self._lay_out()

        self.sheet.currentIndexChanged.connect(self._turn_sheet)
        self.orientation.currentIndexChanged.connect(self._turn_table)
        for choice in self.findChildren(Choice):
            choice.currentIndexChanged.connect(self.reread)
        self.conditions.currentIndexChanged.connect(self.changed)
        for signal in (self.reference.changed, self.ignore.changed, self.efficiency.valueChanged):
            signal.connect(self.reread)
        self.origin.valueChanged.connect(lambda: self._touch("origin", self.origin))
        self.period.valueChanged.connect(lambda: self._touch("period", self.period))
        self.repeats.toggled.connect(lambda: self._touch("period", self.period))
        self.relative.toggled.connect(lambda: self._touch("relative", self.relative))

    def _lay_out(self) -> None:
        table = {
            "Sheet": self.sheet, "Layout": self.orientation, "Times in": self.time_column, "Names in": self.name_column,
            "Values in": self.value_column, "Time unit": self.time_unit, "Replicates": self.replicates,
            "Conditions": self.conditions, "Decimal mark": self.decimal, "Leave out": self.ignore,
        }  # fmt: skip
        values = {
            "Values are": self.scale, "Reference genes": self.reference, "Calibrator": self.calibrator,
            "Efficiency": self.efficiency, "Undetermined": self.undetermined, "Wells": self.wells,
        }  # fmt: skip
        for title, controls in (("TABLE", table), ("VALUES", values), ("FIT", {"Simulate from": self.origin})):
            self._rows.addRow(plain_label(title, "group"))
            for label, control in controls.items():
                control.setAccessibleName(label)
                self._rows.addRow(plain_label(label, wrap=False), control)
                if control in (self.scale, self.origin):
                    self._add_reason(control)
        self.period.setAccessibleName("Length of the cycle")
        self.repeats.setMinimumHeight(self.period.sizeHint().height())
        self._rows.addRow(self.repeats, self.period)
        self._add_reason(self.period)
        self._rows.addRow(self.relative)
        for control in (self.sheet, self.value_column, self.conditions, *list(values.values())[1:]):
            self._rows.setRowVisible(control, False)

    def _add_reason(self, control: QWidget) -> None:
        label = self._reasons[control] = plain_label(style="muted")
        label.setAlignment(Qt.AlignmentFlag.AlignTop)
        label.setStyleSheet("font-size: 11px;")
        self._rows.addRow(label)
        self._explain(control, "")

    def _explain(self, control: QWidget, reason: str) -> None:
        if label := self._reasons.get(control):
            label.setText(reason)
            self._rows.setRowVisible(label, bool(reason))

    def _touch(self, setting: str, control: QWidget) -> None:
        self._touched.add(setting)
        self._explain(control, "")
        self.changed.emit()

    def _turn_sheet(self) -> None:
        self._kind = ""
        for ticks in (self.reference, self.ignore):
            ticks.offer({})
        self._turn_table()

    def _turn_table(self) -> None:
        for choice in (self.time_column, self.name_column, self.value_column, self.calibrator):
            choice.offer({})

    # What is chosen

    @property
    def _cycles(self) -> str:
        scale = self.scale.currentData()
        return self._kind if scale is None else scale if scale in CYCLES else ""

    @property
    def options(self) -> Options:
        scale, kind = self.scale.currentData(), self._cycles
        is_log, efficiency = scale in _LOGS.values(), self.efficiency.value()
        return Options(
            log=scale if is_log else None,
            sheet=self.sheet.currentData(),
            pool=self.replicates.currentData(),
            genes_in=self.orientation.currentData(),
            decimal=self.decimal.currentData(),
            time_unit=self.time_unit.currentData(),
            time_column=self.time_column.currentData(),
            name_column=self.name_column.currentData(),
            value_column=self.value_column.currentData(),
            ignore=self.ignore.chosen,
            qpcr="no" if is_log else scale,
            reference=self.reference.chosen if kind == "ct" else (),
            calibrator=self.calibrator.currentData() if kind else None,
            efficiency=efficiency if kind and efficiency != 100 else None,
            undetermined=self.undetermined.currentData() if kind == "ct" else None,
            technical=self.wells.currentData() if kind else None,
        )

    @property
    def pooled(self) -> bool:
        return bool(self.conditions.currentData() == _POOL)

    @property
    def settings(self) -> dict[str, float | bool | None]:
        period = self.period.value() if self.repeats.isChecked() else None
        return {"origin": self.origin.value(), "period": period, "relative": self.relative.isChecked()}

    @property
    def own_settings(self) -> dict[str, float | bool | None]:
        """Those that the user has set."""
        return {name: value for name, value in self.settings.items() if name in self._touched}

    # What is shown

    def show_attempt(self, found: Attempt, net_unit: str) -> None:
        reading, shown = found.reading, self._rows.setRowVisible
        layout, block = reading.layout, reading.block
        self.sheet.offer({shortened(grid.sheet): grid.sheet for grid in found.grids if grid.sheet})
        self.sheet.found(shortened(reading.grid.sheet, 16) if layout and reading.grid else "")
        shown(self.sheet, len(found.grids) > 1)
        self.orientation.found(_text(_LAYOUTS, layout and layout.genes_in))
        self._show_columns(found)
        stated, unit = block and _text(_UNITS, block.time_unit), _text(_UNITS, net_unit)
        self.time_unit.found(stated or (unit if block else ""), "detected" if stated else "as in the net")
        self.decimal.found(_text(_MARKS, block and block.decimal_mark))
        most = max((np.unique(own.times, return_counts=True)[1].max() for own in found.tables.values()), default=0)
        self.replicates.found(f"Up to {most}" if most > 1 else "None" if most else "")
        if found.tables and not self.pooled:
            each = {f"Only {shortened(name, 24)}": name for name in found.tables}
            self.conditions.offer(each | {"Pool them as replicates": _POOL} if len(each) > 1 else {})
            shown(self.conditions, len(each) > 1)

        self._kind = reading.kind if block else self._kind
        scale = _text(_SCALES, found.scale.log or reading.kind or ("no" if found.tables else ""))
        self.scale.found(scale, "proposed" if found.scale.log else "detected")
        self._explain(self.scale, found.scale.reason)
        for control in (self.calibrator, self.efficiency, self.wells):
            shown(control, bool(self._cycles))
        shown(self.reference, self._cycles == "ct")
        shown(self.undetermined, self._cycles == "ct" and bool(reading.samples and reading.samples.undetermined))
        if reading.samples and block:
            self._show_samples(reading.samples, block.time_unit)

    def _show_columns(self, found: Attempt) -> None:
        reading, shown = found.reading, self._rows.setRowVisible
        grid, layout, block = reading.grid, reading.layout, reading.block
        if grid is None:
            return
        top = layout.row if layout else max(range(min(24, len(grid.cells))), key=lambda r: sum(map(bool, grid.row(r))))
        header = grid.row(top)[:_MOST_ENTRIES]
        # A header names a column unless it is empty or comes twice.
        columns = {
            f"{column_letters(index)}: {shortened(name, 22)}".rstrip(": "): name
            if name and header.count(name) == 1
            else column_letters(index)
            for index, name in enumerate(header)
        }
        self.ignore.offer(columns)
        in_rows, long = (
            bool(layout and layout.genes_in == "rows"),
            bool(block and block.rows.times and block.rows.series),
        )
        places = {
            self.time_column: block.timed_in if block and not in_rows else None,
            self.name_column: block.rows.named_in if block else None,
            self.value_column: block.columns.positions[0] if block and long else None,
        }
        for choice, place in places.items():
            choice.offer(columns)
            choice.found("" if place is None else shortened(grid.row(top)[place], 14) or column_letters(place))
        if block and not block.rows.series:
            self.name_column.found("The header")
        shown(self.time_column, not in_rows)
        shown(self.value_column, long or self.value_column.currentIndex() > 0)

    def _show_samples(self, samples: Samples, unit: str) -> None:
        likely = likely_references(samples)
        genes = {f"{gene} (likely)" if gene in likely else gene: gene for gene in (*likely, *samples.genes.series)}
        self.reference.offer(dict(list(genes.items())[:_MOST_ENTRIES]) | {"No reference": NO_REFERENCE})
        keys = samples.keys
        names = {terms_of(label): label for label in reversed(keys.conditions)}
        places = sorted({(time, names[terms_of(own)]) for time, own in zip(keys.times, keys.conditions, strict=True)})
        self.calibrator.offer(
            {
                f"{shortened(own, 18)} at {time:g} {unit}".strip() if len(names) > 1 else f"{time:g} {unit}".strip(): (
                    f"{own if len(names) > 1 else ''} t={time:.12g}".strip()
                )
                for time, own in places[:_MOST_ENTRIES]
            }
        )
        self.wells.found(f"Up to {samples.most_wells} a sample" if samples.most_wells > 1 else "One a sample")

    def show_settings(self, timing: Timing, relative: bool, unit: str) -> None:
        """Except those that the user has set."""
        with QSignalBlocker(self.origin), QSignalBlocker(self.period), QSignalBlocker(self.repeats):
            for box in (self.origin, self.period):
                box.set_unit(unit)
            if "origin" not in self._touched:
                self.origin.setValue(timing.origin)
                self._explain(self.origin, timing.origin_reason)
            if "period" not in self._touched:
                self.repeats.setChecked(timing.period is not None)
                self.period.setValue(timing.period or SECONDS["d"] / SECONDS.get(unit, SECONDS["h"]))
                self._explain(self.period, timing.period_reason)
        self.period.setEnabled(self.repeats.isChecked())
        if "relative" not in self._touched:
            with QSignalBlocker(self.relative):
                self.relative.setChecked(relative)

    def point_at(self, error: Exception | None) -> tuple[str, QWidget | None]:
        """Marks the control that settles an error, and words the error for the window."""
        ask = error.ask if isinstance(error, TableError) else None
        name, advice = ADVICE.get(ask.option if ask else "", ("", ""))
        control, words = getattr(self, name, None), ""
        for row in range(self._rows.rowCount()):
            label, field = (
                self._rows.itemAt(row, role)
                for role in (QFormLayout.ItemRole.LabelRole, QFormLayout.ItemRole.FieldRole)
            )
            if label and field and isinstance(widget := label.widget(), QLabel | QCheckBox):
                meant = control in (widget, field.widget())
                widget.setObjectName("fault" * meant)
                widget.setStyleSheet("font-weight: bold;" * meant)
                if meant:
                    words = widget.text()
                    self._rows.setRowVisible(row, True)
        return f"{error.fault} {advice.format(words)}".strip() if isinstance(error, TableError) else str(error), control
