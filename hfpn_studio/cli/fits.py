"""The fits that a command works from: those that are saved and still current, or else new ones."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import progress_line, say
from hfpn_studio.cli.problem_flags import ProblemFlags, in_brief
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import carried_over
from hfpn_studio.formats import load
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem

fit_options = arguments.together(
    click.option("--refit", is_flag=True, help="Fit again, even if there is a saved fit that is still current."),
    click.option("--starts", type=int, help="For each net that is fitted. Default: that of its project."),
    arguments.long_job,
)


class Job:
    """Takes the flags of `fit_options` out of a command's options. Any `seed` among those is the fits' too.

    The fits of so many `nets` and the work that follows share one time limit. Each fit has a checkpoint beside the
    one named.
    """

    def __init__(self, options: dict[str, Any]) -> None:
        self.refit, self.nets = options.pop("refit"), 1
        self._fitting = arguments.given({"seed": options.get("seed"), "starts": options.pop("starts")})
        self._controls, self._begin = arguments.job_options(options), time.monotonic()
        self._fits: list[Fit] = []

    def _share(self, suffix: str, parts: int) -> dict[str, Any]:
        """For the next of so many remaining `parts`."""
        left, checkpoint = self._controls["time_limit"], self._controls["checkpoint"]
        if left is not None and left > 0:  # any other is refused as it was given
            left = max(1e-9, left - (time.monotonic() - self._begin)) / parts
        return self._controls | {"time_limit": left, "checkpoint": checkpoint and f"{checkpoint}{suffix}"}

    def controls(self) -> dict[str, Any]:
        """For the work that follows. A stopped fit will change when it resumes, so what follows keeps no checkpoint."""
        return self._share("", 1) | ({"checkpoint": None} if any(fit.stopped for fit in self._fits) else {})

    def fit(self, project: Project, problem: Problem, keep: bool) -> Fit:
        number = len(self._fits) + 1
        project.use(problem)
        if not self.refit and (fit := project.last_fit()) and not fit.stopped:
            say(f"Using the saved fit of {project.net.name!r}")
        else:
            say(f"Fitting {problem.net.name!r}: {in_brief(problem)}")
            options = carried_over(project.fit_options, self._fitting)
            controls = self._share(f".fit{number}", self.nets - number + 2)
            with progress_line() as progress:
                fit = hs.fit(problem, **options, **controls, progress=progress)
            if keep:
                project.keep(fit)
        self._fits.append(fit)
        return fit


def fit_of(project: Project, problem: Problem, job: Job) -> Fit:
    """The project's saved fit of the problem, or else a new one. The project keeps the problem and the fit."""
    return job.fit(project, problem, keep=True)


def open_rivals(files: tuple[Path, ...]) -> tuple[Project, list[tuple[Path, Project]]]:
    """The first project with the current nets of the others added, and a project for each rival.

    The rivals are all nets of one file, or the current nets of several.
    """
    from hfpn_studio.selection.same_data import distinct_names

    projects = [load(file) for file in files]
    whole = projects[0].copy()
    if len(files) == 1:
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


def problems_of(rivals: list[tuple[Path, Project]], flags: ProblemFlags) -> list[Problem]:
    """Those of rivals, which must be of the same data."""
    from hfpn_studio.selection.same_data import require_same_data

    problems = []
    for file, project in rivals:
        try:
            problems.append(flags.problem(project))
        except HfpnError as error:
            raise HfpnError(f"{file}, net {project.net.name!r}: {error}") from None
    require_same_data(problems)
    return problems


def fits_of(rivals: list[tuple[Path, Project]], problems: list[Problem], job: Job) -> list[Fit]:
    job.nets = len(rivals)
    return [job.fit(project, problem, keep=False) for (_, project), problem in zip(rivals, problems, strict=True)]
