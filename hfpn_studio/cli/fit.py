"""`hfpn fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, progress_line, say
from hfpn_studio.cli.problem_flags import ProblemFlags, in_brief, problem_options
from hfpn_studio.estimation.options import FitOptions, carried_over
from hfpn_studio.estimation.quality.summary import remarks
from hfpn_studio.formats import project_format

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit


@click.command("fit")
@arguments.project_file
@problem_options
@arguments.options_of(FitOptions)
@arguments.long_job
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.hfpn", help="Save the project with data and fit.")
@arguments.plot
@arguments.as_json
@arguments.table_options
def command(file: Path, net: str | None, output: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Estimate the values that have priors, and print a summary.

    The options from --log on describe the table given with --data.
    """
    job, chosen = arguments.job_options(options), arguments.taken(FitOptions, options)
    flags = ProblemFlags.of(options)
    writer = None if output is None else project_format(output)
    destinations = Destinations(output, plot, is_project=True)
    project = arguments.open_project(file, net)

    problem = flags.problem(project)
    say(f"Fitting {in_brief(problem)}")
    with progress_line() as progress:
        fit = hs.fit(problem, **carried_over(project.fit_options, chosen), **job, progress=progress)
    project.keep(fit)
    printed = json_text(_report(fit)) if as_json else (fit.summary() + "\n").encode()
    destinations.deliver(b"" if writer is None else writer.write(project), fit, printed)


def _report(fit: Fit) -> dict[str, Any]:
    figures = ("verdict", "r_squared", "r_squared_by_series", "log_likelihood", "period", "values", "estimates")
    search = ("noise", "scales", "agreed", "converged", "stopped", "options")
    about = {"observe": fit.problem.observe, "remarks": remarks(fit)}
    return {name: getattr(fit, name) for name in (*figures, *search)} | about
