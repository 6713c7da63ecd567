"""Running a fit of the document."""

from collections.abc import Callable

from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Job, Jobs
from hfpn_studio.project import Project

_BUSY = "A fit is running, so only the drawing can be changed. Wait for it, or cancel it."


class Fitting:
    def __init__(
        self, document: Document, jobs: Jobs, say: Callable[[str], object], report: Callable[[Exception], object]
    ) -> None:
        self._document, self._jobs, self._say, self._report = document, jobs, say, report

    def start(self) -> None:
        document, draft = self._document, self._document.project.copy()

        def work(job: Job) -> Project:
            load_engine()
            draft.keep(hs.fit(draft.problem(), **asdict(draft.fit_options), progress=job.report, cancel=job.cancel))
            return draft

        def done(fitted: Project) -> None:
            document.busy, now = "", document.project
            fitted.layouts = {new: now.layouts[old] for new, old in zip(fitted.nets, now.nets, strict=True)}
            document.commit("fit", fitted)

        def failed(error: Exception) -> None:
            document.busy = ""
            if started is not None and started.cancel.is_set() and isinstance(error, HfpnError):
                self._say("The fit was cancelled before it had found anything. Nothing was changed.")
            else:
                self._report(error)

        document.busy = _BUSY
        self._jobs.start("fit", work, done, failed)
        started = self._jobs.get("fit")

    def cancel(self) -> None:
        """Stop, and keep the best so far."""
        if job := self._jobs.get("fit"):
            job.cancel.set()

    def abandon(self) -> None:
        self._jobs.drop("fit")
        self._document.busy = ""
