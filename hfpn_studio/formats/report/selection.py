"""Which of a project's runs a report presents."""

from collections.abc import Iterable
from typing import NamedTuple

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.experiment import OwnSettings
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.model import Net
from hfpn_studio.project import Project, SavedAnalysis
from hfpn_studio.project.history import Result, Run
from hfpn_studio.selection.ranking import Ranking

MOST_NETS, MOST_ANALYSES = 12, 24


class Subject(NamedTuple):
    """A net, with the results that the report gives for it."""

    net: Net
    fit: Fit | None
    posterior: Posterior | None


class Selection:
    """The latest runs that are not stale. One that was stopped early counts only if none has finished.

    `subjects` has the ranked nets first, in their order, or else the current net. `analyses` has every
    current one, oldest first, but for the `surplus`. `reported` has the run of each result, and `failures` says why
    any run could not be restored.
    """

    def __init__(self, project: Project) -> None:
        self.project, self.runs = project, project.runs()
        self.reported: dict[Result, Run] = {}
        self.failures: list[str] = []
        ranking = self._latest(run for run in self.runs if run.kind == "comparison")
        self.ranking = ranking if isinstance(ranking, Ranking) else None
        self._ranked = {row.fit.problem.net.name: row.fit for row in self.ranking or ()}
        places = {name: place for place, name in enumerate(self._ranked)}
        nets = sorted(project.nets, key=lambda net: (places.get(net.name, len(places)), net is not project.net))
        self.subjects = [self._subject(net) for net in nets[:MOST_NETS]]
        current = [run for run in self.runs if isinstance(run.saved, SavedAnalysis) and not run.stale]
        restored = (self._latest([run]) for run in current[-MOST_ANALYSES:])
        self.analyses = [own for own in restored if isinstance(own, Analysis)]
        self.surplus = max(len(current) - MOST_ANALYSES, 0)

    def _subject(self, net: Net) -> Subject:
        fit, posterior = (
            self._latest(run for run in self.runs if run.kind == kind and run.net == net.name)
            for kind in ("fit", "posterior")
        )
        # A rival that was fitted with settings of its own has a current fit only in the ranking.
        fit = fit if isinstance(fit, Fit) else self._ranked.get(net.name)
        return Subject(net, fit, posterior if isinstance(posterior, Posterior) else None)

    def _latest(self, runs: Iterable[Run]) -> Result | None:
        for run in sorted(runs, key=lambda run: (run.stopped, -run.number)):
            try:
                if not run.stale and run.result is not None:
                    self.reported[run.result] = run
                    return run.result
            except HfpnError as error:
                self.failures.append(f"Run {run.number} is left out. {error}")
        return None

    @property
    def needs_code(self) -> bool:
        """Whether some run had a likelihood of the user's own, which no script of ours can repeat."""
        return any(isinstance(own.settings, OwnSettings) for own in self.project.snapshots.values())

    def outranked(self, fit: Fit) -> bool:
        """Whether the ranking scored another fit of this net."""
        ranked = self._ranked.get(fit.problem.net.name)
        return ranked is not None and ranked.search != fit.search
