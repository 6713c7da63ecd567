"""Analyses in a project, whose nets, data and settings they refer to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Settings
from hfpn_studio.estimation.problems.fingerprint import fingerprint, net_fingerprint
from hfpn_studio.model import Net
from hfpn_studio.project.kinds import KINDS, Kind
from hfpn_studio.project.records import Analysed, SavedAnalysis, SavedExperiment, Snapshot
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.project.project import Project


def mark_of(net: Net, record: Any) -> str:
    """The fingerprint of a net that was analysed without data. Only a global analysis draws from the priors."""
    return net_fingerprint(net, with_priors=getattr(record.options, "scope", None) == "global")


def _kind(analysis: Analysis) -> Kind:
    if (kind := KINDS.get(type(getattr(analysis, "record", None)))) is None:  # type: ignore[arg-type]
        raise HfpnError(
            f"A {type(analysis).__name__} is worked out when it is wanted, and is not kept. Give its net instead."
        )
    return kind


def nets_of(analysis: Analysis) -> list[Net]:
    """Copies, named apart. An analysis that is not kept has one too."""
    from hfpn_studio.selection.same_data import distinct_names

    nets = [problem.net for problem in getattr(analysis, "problems", ())] or [analysis.net]
    return [net.copy(name) for net, name in zip(nets, distinct_names([net.name for net in nets]), strict=True)]


def recorded(
    project: Project, analysis: Analysis, names: Sequence[str] = ()
) -> tuple[SavedAnalysis, dict[str, Snapshot]]:
    """The arguments of `add_run`. `names` are those of its nets in the project, unless they are their own."""
    kind, record = _kind(analysis), analysis.record
    parts, snapshots = [], {}
    for at, subject in enumerate(kind.subjects(analysis)):
        if isinstance(subject, Net):
            net = subject.copy(names[at] if names else None)
            mark, snapshot = mark_of(net, record), Snapshot(net, (), Settings())
        else:
            mark, snapshot = fingerprint(subject), project.snapshot_of(subject, names[at] if names else None)
        parts.append(Analysed(snapshot.net.name, mark))
        snapshots[mark] = snapshot
    return SavedAnalysis(__version__, tuple(parts), record), snapshots


def keep_analysis(project: Project, analysis: Analysis) -> None:
    if (kind := _kind(analysis)).subject != "net":
        _keep_with_data(project, analysis, kind)
        return
    from hfpn_studio.project.comparisons import adopted

    mark = mark_of(analysis.net, analysis.record)
    nets = sorted(project.nets, key=lambda net: (net.name != analysis.net.name, net is not project.net))
    net = next((own for own in nets if mark_of(own, analysis.record) == mark), None)
    net = net or adopted(project, analysis.net, analysis.net.name)
    project.add_run(*recorded(project, analysis, [net.name]))


def _keep_with_data(project: Project, analysis: Analysis, kind: Kind) -> None:
    """The project is left with the data and settings of its current net's problem, or else of the first."""
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.project.comparisons import homes_of

    problems, current = kind.subjects(analysis), project.current
    for problem in problems:
        project.admit(problem)
    nets = homes_of(project, problems, [problem.net.name for problem in problems])
    for net, problem, search in zip(nets, problems, kind.searches(analysis.record), strict=False):
        mark = fingerprint(problem)
        if not any((own.net, own.fingerprint, own.search) == (net.name, mark, search) for own in project.fits):
            project.current = project.nets.index(net)
            project.keep(Fit(problem, search))
    project.current = current
    project.use(problems[nets.index(project.net) if project.net in nets else 0])

    saved, snapshots = recorded(project, analysis, [net.name for net in nets])
    shared = project.settings, list(map(SavedExperiment.of, project.experiments))
    given = (snapshots[part.fingerprint] for part in saved.parts)
    differ = ((own.settings, list(map(SavedExperiment.of, own.experiments))) != shared for own in given)
    parts = tuple(replace(part, own_data=own) for part, own in zip(saved.parts, differ, strict=True))
    project.add_run(replace(saved, parts=parts), snapshots)
