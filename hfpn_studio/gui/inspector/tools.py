"""Rate-law templates for a process, and the smooth form of a switch."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from hfpn_studio.editing.process_fields import smooth
from hfpn_studio.editing.rate_laws import LAWS, apply_law, candidates
from hfpn_studio.editing.sweeping import sweeping_once
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.inspector.editors import Combo
from hfpn_studio.gui.inspector.lines import Caption, captioned
from hfpn_studio.gui.tables.storing import attempt
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.gui.theme import theme
from hfpn_studio.model import Process
from hfpn_studio.model.references import arcs_of_process
from hfpn_studio.project import Project


class ToolLine(QWidget):
    """`editor` is the main control, and `controls` are all of them in the order of Tab."""

    acting = Signal()  # it is about to edit the net
    editor: QWidget

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.targets: tuple[Any, ...] = ()
        self.captions: list[Caption] = []
        self.controls: list[QWidget] = []
        self._document = document
        self._down = QVBoxLayout(self)
        self._down.setContentsMargins(0, 0, 0, 0)
        self._down.setSpacing(4)

    def _add(self, title: str, *widgets: QWidget) -> QWidget:
        self.captions.append(Caption(title))
        self.controls += [widget for widget in widgets if widget.focusPolicy() != Qt.FocusPolicy.NoFocus]
        captioned(line := QWidget(), self.captions[-1], *widgets)
        self._down.addWidget(line)
        return line

    def aim(self, targets: tuple[Any, ...]) -> None:
        self.targets = targets


class LawChooser(ToolLine):
    """A law with no roles is applied at once. Any other first asks who fills them."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(document, parent)
        self.editor = self.laws = Combo()
        self.fillers = [Combo() for _ in range(max(len(law.roles) for law in LAWS.values()))]
        self.summary, self.apply = plain_label(style="muted"), QPushButton("Apply")
        self.summary.setMinimumWidth(1)
        self.laws.setPlaceholderText("Use a template…")
        self.setToolTip(tooltip("Rate law", "Writes the rate for you, with a parameter for each constant."))
        self._add("Rate law", self.laws)
        self._roles = [self._add("", filler) for filler in self.fillers]
        self._ending = self._add("", self.summary, self.apply)
        self.laws.activated.connect(self._chosen)
        self.apply.clicked.connect(self._apply)

    def aim(self, targets: tuple[Any, ...]) -> None:
        if targets != self.targets:
            self.laws.clear()
            for key, law in LAWS.items():
                if len(targets) == 1 or not law.roles:
                    self.laws.addItem(law.title, key)
                    tip = tooltip(law.title, law.summary)
                    self.laws.setItemData(self.laws.count() - 1, tip, Qt.ItemDataRole.ToolTipRole)
            self._close()
        super().aim(targets)

    def _close(self) -> None:
        if any(control.hasFocus() for control in self.controls):
            self.laws.setFocus()
        self.laws.setCurrentIndex(-1)
        for line in (*self._roles, self._ending):
            line.hide()

    def _chosen(self) -> None:
        law, net = LAWS[self.laws.currentData()], self._document.project.net
        if not law.roles:
            self._apply()
            return
        process = net[self.targets[0]]
        assert isinstance(process, Process)
        names = candidates(net, process)
        inputs = {arc.entity for arc in process.arcs if arc.kind == "input"}
        linked = [arc.entity for arc in arcs_of_process(net, process) if arc.kind != "output"]
        likely = [name for name in linked if (name in inputs) == (law.roles[0] == "Substrate")] + names
        for number, (line, filler) in enumerate(zip(self._roles, self.fillers, strict=True)):
            line.setVisible(number < len(law.roles))
            if number < len(law.roles):
                self.captions[number + 1].setText(law.roles[number])
                filler.clear()
                filler.addItems(names)
                filler.setCurrentText([*dict.fromkeys(likely), "", ""][number])
        self._say(law.summary)

    def _say(self, text: str, style: str = "muted") -> None:
        self.summary.setObjectName(style)
        self.summary.style().polish(self.summary)
        self.summary.setText(text)
        self._ending.show()

    def _apply(self) -> None:
        key = self.laws.currentData()
        fillers = [filler.currentText() for filler in self.fillers[: len(LAWS[key].roles)] if filler.count()]
        self.acting.emit()

        def change(project: Project) -> object:
            with sweeping_once(project):
                for name in self.targets:
                    apply_law(project, name, key, fillers)
            return self._document.selection

        if refusal := attempt(self._document, "change of rate law", change):
            self._say(refusal, "fault")
        else:
            self._close()


class Smoother(ToolLine):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(document, parent)
        self.editor = button = QPushButton("Make it a smooth Hill curve")
        theme.decorate(button, "chart-bell-curve-cumulative")
        self.setToolTip(
            tooltip(
                "Hill form", "The switch becomes a gradual factor of the rate, with half its effect at the threshold."
            )
        )
        self._add("Response", button)
        button.clicked.connect(self._smooth)

    def _smooth(self) -> None:
        self.acting.emit()
        keys = self.targets
        self._document.edit("change to the Hill form", lambda p: [smooth(p, key) for key in keys], select=True)


TOOLS: dict[str, type[ToolLine]] = {"law": LawChooser, "smooth": Smoother}
