"""`hfpn sample`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, progress_line, say
from hfpn_studio.cli.problem_flags import ProblemFlags, in_brief, problem_options
from hfpn_studio.data.writing import csv_of_columns
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.sampling.options import FROM_A_FIT, SampleOptions
from hfpn_studio.formats import project_format

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior


@click.command("sample")
@arguments.project_file
@problem_options
@arguments.options_of(SampleOptions, stored=False)
@click.option("--from-fit", is_flag=True, help="Start chains, Kalman filters or the bootstrap at the project's fit.")
@arguments.long_job
@click.option(
    "-o",
    "--output",
    type=arguments.PATH,
    metavar="OUT",
    help="Save the project with the posterior, or as .csv its draws.",
)
@arguments.plot
@arguments.as_json
@arguments.table_options
def command(
    file: Path, net: str | None, from_fit: bool, output: Path | None, plot: Path | None, as_json: bool, **options: Any
) -> None:
    """Sample the posterior of the values that have priors, and print a summary.

    The options from --log on describe the table given with --data.
    """
    job, chosen = arguments.job_options(options), arguments.taken(SampleOptions, options)
    flags = ProblemFlags.of(options)
    writer = None if output is None or output.suffix.lower() == ".csv" else project_format(output)
    destinations = Destinations(output, plot, is_project=writer is not None)
    project = arguments.open_project(file, net)

    problem, start = flags.problem(project), project.last_fit() if from_fit else None
    if from_fit and start is None:
        raise HfpnError(f"{file} has no fit of its net and data as they are now. Run: hfpn fit FILE -o FILE")
    if from_fit and chosen.get("method") not in FROM_A_FIT:
        raise HfpnError(
            "--from-fit is for chains, Kalman filters and the bootstrap. Add one, as in --method metropolis."
        )
    say(f"Sampling {in_brief(problem)}")
    with progress_line() as progress:
        posterior = hs.sample(problem, start=start, **chosen, **job, progress=progress)
    project.keep(posterior)
    content = writer.write(project) if writer else csv_of_columns({name: posterior[name] for name in posterior.names})
    printed = json_text(_report(posterior)) if as_json else (posterior.summary() + "\n").encode()
    destinations.deliver(content, posterior, printed)


def _report(posterior: Posterior) -> dict[str, Any]:
    from hfpn_studio.estimation.sampling.verdicts import remarks

    figures = ("verdict", "reliable", "log_evidence", "log_evidence_error", "effective_size", "r_hat", "ancestors")
    unknowns = {
        name: {
            "mean": own.mean,
            "median": posterior.median(name),
            "effective_size": own.effective_size,
            "r_hat": own.r_hat,
        }
        | (
            {"std": own.std, "interval": posterior.interval(name)}
            if posterior.reliable
            else {"std": None, "interval": None}
        )
        for name, own in posterior.sample.marginals.items()
    }
    about = {"unknowns": unknowns, "observe": posterior.problem.observe, "remarks": remarks(posterior)}
    return {name: getattr(posterior, name) for name in (*figures, "stopped", "options")} | about
