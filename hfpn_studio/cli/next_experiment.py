"""`hfpn next-experiment`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.analyses import Outputs, outputs
from hfpn_studio.cli.fits import Job, fit_options, fits_of, open_rivals, problems_of
from hfpn_studio.cli.output import progress_line, say
from hfpn_studio.cli.problem_flags import ProblemFlags, problem_options
from hfpn_studio.listing import quoted
from hfpn_studio.project import Project
from hfpn_studio.selection.design.records import DesignOptions, checked_design_options

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior


@click.command("next-experiment")
@click.argument("files", metavar="FILE...", type=arguments.PATH, nargs=-1, required=True)
@click.option("--net", metavar="NAME", help="Ask about the unknowns of this net of the project alone.")
@click.option("--entity", "entities", multiple=True, metavar="NAME", help="One that could be measured. Repeatable.")
@click.option("--time", "times", type=float, multiple=True, metavar="T", help="When it could be. Repeatable.")
@click.option("--knockout", "knockouts", multiple=True, metavar="NAME", help="A process or entity. Repeatable.")
@click.option("--no-knockouts", is_flag=True, help="Consider the unperturbed net alone.")
@arguments.options_of(DesignOptions, stored=False, noise="new-noise")
@problem_options
@fit_options
@outputs
@arguments.table_options
def command(files: tuple[Path, ...], net: str | None, no_knockouts: bool, **options: Any) -> None:
    """Rank what to measure next: which entity, when, and under which knockout.

    The aim is to separate all nets of one project, or the current nets of several. For a single net it is to narrow
    its unknowns. A saved comparison, posterior or fit that is still current is used; other nets are fitted first.
    The options from --log on describe the table given with --data.
    """
    wanted = arguments.given({name: options.pop(name) for name in ("entities", "times", "knockouts")})
    if no_knockouts and wanted.setdefault("knockouts", ()):
        raise click.UsageError("--knockout and --no-knockouts contradict each other. Give one.")
    if net is not None and len(files) > 1:
        raise click.UsageError("--net chooses a net of one project. Give one file, or leave it out.")
    job, delivery = Job(options), Outputs(options)
    # --noise is that of the data, as in every other command.
    of_data, options["noise"] = options["noise"], options.pop("new_noise")
    chosen = arguments.taken(DesignOptions, options)
    flags = ProblemFlags.of(options | {"noise": of_data})
    checked_design_options(chosen)

    whole, rivals = open_rivals(files)
    if net is not None or len(rivals) == 1:
        whole = arguments.open_project(files[0], net)
        rivals = [(files[0], whole)]
    if len(files) == 1 < len(rivals) and not (job.refit or any(flags)) and (ranking := whole.last_comparison()):
        say(f"Using the saved comparison of {quoted(row.name for row in ranking)}")
        subjects: Sequence[Fit | Posterior] = ranking.fits
    else:
        subjects = _subjects(rivals, flags, job, wanted)
    with progress_line() as progress:
        design = hs.next_experiment(subjects, **wanted, **chosen, **job.controls(), progress=progress)
    delivery.deliver(whole, design, nets=design.names, worthwhile=design.worthwhile)


def _subjects(
    rivals: list[tuple[Path, Project]], flags: ProblemFlags, job: Job, wanted: dict[str, Any]
) -> Sequence[Fit | Posterior]:
    """Posteriors if every net has one that can be trusted, and otherwise fits."""
    from hfpn_studio.selection.design.candidates import candidates_of
    from hfpn_studio.selection.design.entry import require_comparable

    problems = problems_of(rivals, flags)
    require_comparable(problems)  # these two refuse now what would be refused after the fits
    candidates_of(problems, **wanted)
    posteriors = []
    for (_, project), problem in zip(rivals, problems, strict=True):
        project.use(problem)
        if not job.refit and (own := project.last_posterior()) and own.reliable:
            posteriors.append(own)
    if len(posteriors) < len(rivals):
        return fits_of(rivals, problems, job)
    say(f"Using the saved posterior{'s' * (len(posteriors) > 1)}")
    return posteriors
