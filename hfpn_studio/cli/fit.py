"""`hfpn fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.cli import arguments
from hfpn_studio.cli.output import Destinations, json_text, progress_line, say
from hfpn_studio.estimation.experiment import NoiseModel, Settings
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.summary import remarks
from hfpn_studio.formats import format_of

if TYPE_CHECKING:
    from hfpn_studio.estimation.result import Fit


def _number_or_formula(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@click.command("fit")
@arguments.project_file
@click.option("--data", type=arguments.PATH, metavar="TABLE", help="Fit this table, and not the project's data.")
@click.option(
    "--observe",
    type=arguments.Pair(click.STRING),
    multiple=True,
    metavar="SERIES=ENTITY",
    help="What a series measures. Repeatable. Default: series are matched by gene name.",
)
@click.option("--relative/--absolute", default=None, help="Whether each series is in arbitrary units.")
@click.option("--origin", type=float, metavar="T", help="The table's time at which the simulation starts.")
@click.option("--period", type=float, metavar="T", help="The table is one cycle of a rhythm with this period.")
@click.option("--noise", type=_number_or_formula, metavar="SD", help="A number or formula. Default: estimated.")
@click.option("--noise-model", type=click.Choice(get_args(NoiseModel)), help="The distribution of the noise.")
@click.option("--step", type=float, metavar="DT", help="The step. Default: the net's, else error control.")
@arguments.options_of(FitOptions)
@click.option("--time-limit", type=float, metavar="SECONDS", help="Stop then, and keep the best so far.")
@arguments.workers
@click.option("-o", "--output", type=arguments.PATH, metavar="OUT.hfpn", help="Save the project with data and fit.")
@arguments.plot
@arguments.as_json
@arguments.table_options
def command(
    file: Path,
    net: str | None,
    data: Path | None,
    time_limit: float | None,
    workers: int | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate the values that have priors, and print a summary.

    The options from --log on describe the table given with --data.
    """
    reading = arguments.given(options)
    settings, chosen = (
        {name: reading.pop(name) for name in record.__struct_fields__ if name in reading}
        for record in (Settings, FitOptions)
    )
    if "observe" in settings:
        settings["observe"] = arguments.as_mapping(settings["observe"], "--observe")
    if reading and data is None:
        raise click.UsageError(f"--{next(iter(reading)).replace('_', '-')} describes a table. Give --data TABLE too.")
    project = arguments.open_project(file, net)
    writer = None if output is None else format_of(output)
    destinations = Destinations(output, plot, is_project=True)

    problem = project.problem(None if data is None else hs.read_table(data, **reading), **settings)
    pairs = [f"{series}={target}" for series, target in problem.observe.items()]
    say(f"Fitting {len(problem.unknowns)} unknowns to {', '.join(pairs[:20])}{', …' * (len(pairs) > 20)}")
    with progress_line() as progress:
        how = asdict(project.fit_options) | chosen
        fit = hs.fit(problem, **how, workers=workers, time_limit=time_limit, progress=progress)
    project.keep(fit)
    printed = json_text(_report(fit)) if as_json else (fit.summary() + "\n").encode()
    destinations.deliver(b"" if writer is None else writer.write(project), fit, printed)


def _report(fit: Fit) -> dict[str, Any]:
    figures = ("verdict", "r_squared", "r_squared_by_series", "log_likelihood", "period", "values", "estimates")
    search = ("noise", "scales", "agreed", "stopped", "options")
    about = {"observe": fit.problem.observe, "remarks": remarks(fit)}
    return {name: getattr(fit, name) for name in (*figures, *search)} | about
