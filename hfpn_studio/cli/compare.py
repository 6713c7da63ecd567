"""`hfpn compare`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.fits import Job, fit_options, fits_of, open_rivals, problems_of
from hfpn_studio.cli.output import Destinations, json_text, progress_line
from hfpn_studio.cli.problem_flags import ProblemFlags, problem_options
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import project_format
from hfpn_studio.selection.records import CompareOptions, checked_compare_options

if TYPE_CHECKING:
    from hfpn_studio.selection.ranking import Ranking, Row


@click.command("compare")
@click.argument("files", metavar="FILE...", type=arguments.PATH, nargs=-1, required=True)
@problem_options
@arguments.options_of(CompareOptions, stored=False)
@fit_options
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.hfpn", help="Save the nets, fits and ranking.")
@arguments.plot
@arguments.as_json
@arguments.table_options
def command(files: tuple[Path, ...], output: Path | None, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Rank all nets of one project, or the current nets of several, and print a summary.

    A net is fitted first unless it has a saved fit that is still current. The options from --log on describe
    the table given with --data.
    """
    from hfpn_studio.selection.cross_validation import require_folds

    job, chosen = Job(options), arguments.taken(CompareOptions, options)
    flags, folds = ProblemFlags.of(options), checked_compare_options(chosen).cross_validation
    writer = None if output is None else project_format(output)
    destinations = Destinations(output, plot, is_project=True)
    whole, rivals = open_rivals(files)
    if len(rivals) == 1:
        raise HfpnError(f"{files[0]} has only one net, so there is nothing to compare. Name another project too.")

    problems = problems_of(rivals, flags)
    require_folds(problems[0], folds)
    fits = fits_of(rivals, problems, job)
    posteriors = list(filter(None, (project.last_posterior() for _, project in rivals)))
    with progress_line() as progress:
        ranking = hs.compare(fits, posteriors=posteriors, **chosen, **job.controls(), progress=progress)
    whole.keep(ranking)
    printed = json_text(_report(ranking)) if as_json else (ranking.summary() + "\n").encode()
    destinations.deliver(b"" if writer is None else writer.write(whole), ranking, printed)


def _row(row: Row) -> dict[str, Any]:
    found = row.figures()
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
