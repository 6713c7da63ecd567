"""Opening, saving and exporting, with every question that keeps work from being lost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication

import hfpn_studio as hs
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import PLOT_FORMATS
from hfpn_studio.files import ChangedMeanwhile, Stamp, stamp_on_disk, write_atomically
from hfpn_studio.formats import FORMATS, OWN, READ, Format
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.dialogs import Button
from hfpn_studio.gui.document import is_example
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.importing import DataDialog
from hfpn_studio.gui.safekeeping import Autosave, FileWatch, Recovery
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.gui.window import Window

_KINDS = {"Projects and models": READ, **{own.title: own.suffixes for own in FORMATS if own.is_read}}
_PROJECTS = ";;".join(f"{title} (*{' *'.join(suffixes)})" for title, suffixes in _KINDS.items())
_TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.xls *.ods *.gz);;All files (*)"
_PICTURES = {suffix: f"{suffix[1:].upper()} picture" for suffix in PLOT_FORMATS}


def _placed(project: Project) -> Project:
    complete_layouts(project)
    return project


class Filing:
    def __init__(self, window: Window) -> None:
        self._window, self._document, self._jobs = window, window.document, window.jobs
        self.watch = FileWatch(window.document)
        self.autosave = Autosave(window.document, window.jobs, self.watch)
        self._folder = Path.cwd()  # where file dialogs start

    def _replace(self, project: Project, path: Path | None, modified: bool = False) -> None:
        self._jobs.drop("layout", "table", "rival")
        if path is not None and not is_example(path):
            self._folder = path.parent
        self._document.reset(project, path, modified)

    def new(self) -> None:
        self._jobs.drop("open")
        if self.may_discard():
            self._replace(_placed(Project(hs.Net("Untitled net"))), None)

    def choose_project(self) -> None:
        if path := dialogs.path_to_open(self._window, "Open a project", self._folder, _PROJECTS):
            self.open(path)

    def choose_rival(self) -> Path | None:
        return dialogs.path_to_open(self._window, "Add the nets of a project", self._folder, _PROJECTS)

    def open(self, path: Path, then: Callable[[], object] | None = None) -> None:
        """The project in view gives way only once the new one has been read."""

        def read(_: object) -> tuple[Project, Stamp]:
            project, stamp = FileWatch.read(path)
            return _placed(project), stamp

        def opened(found: tuple[Project, Stamp]) -> None:
            before = self.watch.stamp
            if not self.may_discard():
                return
            if self.watch.stamp != before:  # the user has just saved, perhaps to this very file
                self.open(path, then)
                return
            self._replace(found[0], path.absolute())
            self.watch.expect(found[1])
            if then is not None:
                then()

        self._jobs.start("open", read, opened)

    def recover(self, recovery: Recovery) -> None:
        def opened(project: Project) -> None:
            if self.may_discard():
                self._replace(project, recovery.path, modified=True)
                self.autosave.adopt(recovery)

        self._jobs.start("open", lambda _: _placed(recovery.load()), opened)

    def may_discard(self) -> bool:
        """Whether the user is content to lose an unfinished run and whatever is not saved."""
        window = self._window
        window.steps.commit_pending()
        if (order := window.running.order) is not None:
            answers = {Button.Cancel: "Go on with it", Button.Discard: "Abandon it"}
            if dialogs.ask(window, f"The {order.noun} has not ended. Abandon it?", answers) != Button.Discard:
                return False
        if self._document.modified and not self._saved_or_discarded():
            return False
        window.running.abandon()
        return True

    def _saved_or_discarded(self) -> bool:
        answers = {Button.Save: "Save", Button.Discard: "Discard", Button.Cancel: "Cancel"}
        answer = dialogs.ask(self._window, f"{self._document.name} has changes that are not saved. Save them?", answers)
        return self.save() if answer == Button.Save else answer == Button.Discard

    def save(self) -> bool:
        path = self._document.path
        if path is None or is_example(path) or path.suffix.lower() not in OWN.suffixes:  # an import is never replaced
            return self.save_as()
        return self._save_to(path, self.watch.stamp)

    def save_as(self) -> bool:
        path = self._destination("Save the project", {".hfpn": "Project"})
        if path is None:
            return False
        # Whoever agrees to replace the open file takes it to hold what they opened.
        is_open = self._document.path is not None and path.resolve() == self._document.path.resolve()
        return self._save_to(path, self.watch.stamp if is_open else None)

    def _save_to(self, path: Path, replacing: Stamp | None = None) -> bool:
        self._window.steps.commit_pending()
        try:
            self._document.save(path, replacing)
        except ChangedMeanwhile:
            return self._settle_conflict(path)
        except HfpnError as error:
            self._window.report(error)
            return False
        self._window.say(f"Saved {path}.")
        return True

    def _settle_conflict(self, path: Path) -> bool:
        """Consent is to the loss of the version that was there when the question was put, and of no later one."""
        theirs = stamp_on_disk(path)
        question = f"{path.name} was changed by another program or window since you opened it. Replace that version?"
        answers = {Button.Save: "Save under another name…", Button.Yes: "Replace it", Button.Cancel: "Cancel"}
        if (answer := dialogs.ask(self._window, question, answers)) == Button.Yes:
            return self._save_to(path, theirs or None)
        return answer == Button.Save and self.save_as()

    def _destination(self, title: str, kinds: dict[str, str], ending: str = "") -> Path | None:
        stem = self._document.path.stem if self._document.path else "project"
        path = dialogs.path_to_save(self._window, title, self._folder / f"{stem}{ending}{next(iter(kinds))}", kinds)
        self._folder = path.parent if path else self._folder
        return path

    def _export(self, title: str, kinds: dict[str, str], write: Callable[[Path], object], ending: str = "") -> None:
        if path := self._destination(title, kinds, ending):
            self._window.say(f"Writing {path.name}…")
            self._jobs.start(f"export {path}", lambda _: write(path), lambda _: self._window.say(f"Saved {path}."))

    def _settled(self) -> Project:
        self._window.steps.commit_pending()
        return self._document.project

    def export_net(self) -> None:
        project = self._settled()
        self._export("Export the net", _PICTURES, lambda path: hs.plot(project, path), "-net")

    def export_plot(self) -> None:
        if (plot := self._window.plot) is None:
            return
        if not self._window.commands.captions.isChecked():
            plot = replace(plot, title="", caption="")
        self._export("Export the plot", _PICTURES, lambda path: hs.plot(plot, path), "-plot")

    def export_values(self) -> None:
        if values := self._window.workspace.live.values_csv():
            self.export_table("Export the values", values)

    def export_table(self, title: str, content: Callable[[], bytes], ending: str = "") -> None:
        self._export(title, {".csv": "Table"}, lambda path: write_atomically(path, content()), ending)

    def export_text(self, title: str, kinds: dict[str, str]) -> None:
        project = self._settled()

        def write(path: Path) -> None:
            load_engine()  # a format may check the problem
            hs.save(project, path)

        self._export(title, kinds, write)

    def export_model(self, kind: Format) -> None:
        if kind.module == "petab" and not self._document.project.experiments:
            self._window.report(HfpnError("PEtab describes a net with its data. Load some first, or export SBML."))
            return
        self.export_text(f"Export as {kind.title}", dict.fromkeys(kind.suffixes, kind.title))

    def export_report(self) -> None:
        project = self._settled()

        def write(path: Path) -> None:
            load_engine("formats.report.contents")
            hs.report(project, path)

        self._export("Save a report", {".html": "Web page"}, write, "-report")

    def paste_table(self) -> None:
        content = QGuiApplication.clipboard().mimeData()
        if files := [url.toLocalFile() for url in content.urls() if url.isLocalFile()]:
            self.load_table(Path(files[0]))
        elif content.text().strip():
            self.load_table(content.text())
        else:
            self._window.report(HfpnError("The clipboard holds no table. Copy its cells, with their headings."))

    def choose_table(self) -> None:
        if path := dialogs.path_to_open(self._window, "Load data", self._folder, _TABLES):
            self.load_table(path)

    def load_table(self, source: Path | str) -> None:
        """A file, or cells as text."""
        if isinstance(source, Path):
            self._folder = source.resolve().parent
        self._settled()
        DataDialog(self._window, self._document, self._jobs, source).open()
