"""Rankings in a project, whose nets, data and settings they refer to."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.experiment import Experiment, Settings
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.model import Net
from hfpn_studio.project.records import Rival, SavedComparison, SavedExperiment, Snapshot
from hfpn_studio.selection.ranking import Ranking
from hfpn_studio.selection.same_data import distinct_names
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.project.project import Project


def _find(
    nets: Sequence[Net], name: str, mark: str, experiments: Sequence[Experiment], settings: Settings
) -> tuple[Net, Problem] | None:
    """The net whose problem has this fingerprint, and a snapshot of that problem. It may have been renamed."""
    for net in sorted(nets, key=lambda net: net.name != name):
        with suppress(HfpnError):  # a net with faults is not the one
            if fingerprint(problem := Problem(net.copy(), experiments, **asdict(settings))) == mark:
                return net, problem
    return None


def adopted(project: Project, net: Net, name: str) -> Net:
    """A copy that the project now has, under the name or one like it."""
    project.nets.append(own := net.copy(distinct_names([name], [other.name for other in project.nets])[0]))
    return own


def homes_of(project: Project, problems: Sequence[Problem], names: Sequence[str]) -> list[Net]:
    """For each problem a net of the project, which adopts those that it lacks."""
    free, homes = list(project.nets), []
    for problem, name in zip(problems, names, strict=True):
        if found := _find(free, name, fingerprint(problem), problem.experiments, problem.settings):
            free.remove(found[0])
        homes.append(found[0] if found else adopted(project, problem.net, name))
    return homes


def keep_ranking(project: Project, ranking: Ranking) -> None:
    """The project is left with the data and settings of its current net's fit, or else of the best."""
    current, kept = project.current, {}
    homes = homes_of(project, [row.fit.problem for row in ranking], [row.name for row in ranking])
    for row, net in zip(ranking, homes, strict=True):
        project.current = project.nets.index(net)
        project.keep(row.fit)
        kept[row] = net, fingerprint(row.fit.problem), tuple(map(SavedExperiment.of, project.experiments))
    project.current = current
    chief = next((row for row, (net, _, _) in kept.items() if net is project.net), ranking[0])
    project.use(chief.fit.problem)
    project.fit_options = chief.fit.options

    rivals, rows = [], list(ranking)
    for fit in ranking.fits:
        rows.remove(row := next(row for row in rows if row.fit is fit))
        (net, mark, experiments), settings = kept[row], fit.problem.settings
        own = None if settings == project.settings else settings, () if experiments == kept[chief][2] else experiments
        rivals.append(Rival(net.name, mark, fit.search, *own))
    project.add_run(SavedComparison(__version__, tuple(rivals), ranking.comparison), {})


def recorded(project: Project, ranking: Ranking) -> tuple[SavedComparison, dict[str, Snapshot]]:
    """The arguments of `add_run` for a ranking of the project's own nets, on its own data."""
    rivals, snapshots = [], dict[str, Snapshot]()
    for fit in ranking.fits:
        saved, own = project.recorded(fit, fit.problem.net.name)
        rivals.append(Rival(saved.net, saved.fingerprint, fit.search))
        snapshots |= own
    return SavedComparison(__version__, tuple(rivals), ranking.comparison), snapshots


def restored(project: Project, saved: SavedComparison) -> Ranking | None:
    fits = []
    for rival in saved.rivals:
        experiments = [own.restored() for own in rival.experiments] or project.experiments
        found = _find(project.nets, rival.net, rival.fingerprint, experiments, rival.settings or project.settings)
        if found is None:
            return None
        fits.append(Fit(found[1], rival.search))
    return Ranking(fits, saved.comparison)
