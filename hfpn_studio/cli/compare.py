"""`hfpn compare`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, progress_line, say
from hfpn_studio.cli.problem_flags import ProblemFlags, in_brief, problem_options
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import carried_over
from hfpn_studio.formats import format_of, load
from hfpn_studio.project import Project
from hfpn_studio.selection.records import CompareOptions, checked_compare_options

if TYPE_CHECKING:
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking, Row

_FIGURES = (
    *("name", "monte_carlo_bic", "error", "effective_size", "runs", "filtered", "reliable", "gentler", "harsher"),
    *("weight", "bic", "bic_weight", "aic", "aic_weight", "aicc", "aicc_weight", "cross_validation"),
    *("log_evidence", "log_evidence_error", "evidence_weight", "log_likelihood", "estimated", "measurements"),
)


@click.command("compare")
@click.argument("files", metavar="FILE...", type=arguments.PATH, nargs=-1, required=True)
@problem_options
@arguments.options_of(CompareOptions, stored=False)
@click.option("--refit", is_flag=True, help="Fit every net, even if it has a saved fit that is still current.")
@click.option("--starts", type=int, help="For each net that is fitted. Default: that of its project.")
@arguments.long_job
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.hfpn", help="Save the nets, fits and ranking.")
@arguments.plot
@arguments.as_json
@arguments.table_options
def command(
    files: tuple[Path, ...], refit: bool, output: Path | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Rank all nets of one project, or the current nets of several, and print a summary.

    A net is fitted first unless it has a saved fit that is still current. The options from --log on describe
    the table given with --data.
    """
    from hfpn_studio.selection.cross_validation import require_folds
    from hfpn_studio.selection.same_data import require_same_data

    job, chosen = _Job(**arguments.job_options(options)), arguments.taken(CompareOptions, options)
    fitting = arguments.given({"seed": chosen.get("seed"), "starts": options.pop("starts")})
    flags, folds = ProblemFlags.of(options), checked_compare_options(chosen).cross_validation
    whole, rivals = _opened(files)
    writer = None if output is None else format_of(output)
    destinations = Destinations(output, plot, is_project=True)

    problems = [_problem(file, project, flags) for file, project in rivals]
    require_same_data(problems)
    require_folds(problems[0], folds)
    fits: list[Fit] = []
    posteriors: list[Posterior] = []
    for number, ((_, project), problem) in enumerate(zip(rivals, problems, strict=True), 1):
        project.use(problem)
        posteriors += filter(None, [project.last_posterior()])
        if not refit and (saved := project.last_fit()) and not saved.stopped:
            say(f"Using the saved fit of {project.net.name!r}")
            fits.append(saved)
        else:
            fits.append(job.fit(problem, carried_over(project.fit_options, fitting), number, len(rivals)))
    controls = job.controls()
    if any(fit.stopped for fit in fits):  # these will change when they resume, and so will their scores
        controls["checkpoint"] = None
    with progress_line() as progress:
        ranking = hs.compare(fits, posteriors=posteriors, **chosen, **controls, progress=progress)
    whole.keep(ranking)
    printed = json_text(_report(ranking)) if as_json else (ranking.summary() + "\n").encode()
    destinations.deliver(b"" if writer is None else writer.write(whole), ranking, printed)


def _opened(files: tuple[Path, ...]) -> tuple[Project, list[tuple[Path, Project]]]:
    """The first project with the current nets of the others added, and a project for each net to be ranked."""
    from hfpn_studio.selection.same_data import distinct_names

    projects = [load(file) for file in files]
    whole = projects[0].copy()
    if len(files) == 1:
        if len(whole.nets) == 1:
            raise HfpnError(f"{files[0]} has only one net, so there is nothing to compare. Name another project too.")
        projects = [whole.copy() for _ in whole.nets]
        for index, project in enumerate(projects):
            project.current = index
        return whole, [(files[0], project) for project in projects]
    for project in projects[1:]:
        project.net.name = distinct_names([project.net.name], [net.name for net in whole.nets])[0]
        whole.nets.append(net := project.net.copy())
        whole.layouts |= {net: project.layout} if project.net in project.layouts else {}
        if not project.experiments:
            project.experiments, project.settings = whole.experiments, whole.settings
    return whole, list(zip(files, projects, strict=True))


def _problem(file: Path, project: Project, flags: ProblemFlags) -> Problem:
    try:
        return flags.problem(project)
    except HfpnError as error:
        raise HfpnError(f"{file}, net {project.net.name!r}: {error}") from None


class _Job:
    """The fits and the comparison share one time limit. Each fit has a checkpoint beside the one named."""

    def __init__(self, time_limit: float | None, checkpoint: Path | None, workers: int | None) -> None:
        self._limit, self._checkpoint, self._workers, self._begin = time_limit, checkpoint, workers, time.monotonic()

    def controls(self, suffix: str = "", parts: int = 1) -> dict[str, Any]:
        """For the next of so many remaining `parts`."""
        left = self._limit
        if left is not None and left > 0:  # any other is refused as it was given
            left = max(1e-9, left - (time.monotonic() - self._begin)) / parts
        checkpoint = None if self._checkpoint is None else f"{self._checkpoint}{suffix}"
        return {"time_limit": left, "checkpoint": checkpoint, "workers": self._workers}

    def fit(self, problem: Problem, options: dict[str, Any], number: int, nets: int) -> Fit:
        say(f"Fitting {problem.net.name!r}: {in_brief(problem)}")
        with progress_line() as progress:
            return hs.fit(problem, **options, **self.controls(f".fit{number}", nets - number + 2), progress=progress)


def _row(row: Row) -> dict[str, Any]:
    found = {name: getattr(row, name) for name in _FIGURES}
    found |= {"r_squared": row.fit.r_squared, "values": row.fit.values, "period_test": None}
    if test := row.period_test:
        intervals = {name: own.tolist() for name, own in test.intervals.items()}
        found["period_test"] = test._asdict() | {"intervals": intervals, "period": test.period}
    return found


def _report(ranking: Ranking) -> dict[str, Any]:
    from hfpn_studio.selection.verdicts import remarks

    about = {"verdict": ranking.verdict, "holds": ranking.holds, "tied": [row.name for row in ranking.tied]}
    rest = {"remarks": remarks(ranking), "stopped": ranking.stopped, "options": asdict(ranking.options)}
    return about | {"rows": list(map(_row, ranking))} | rest
