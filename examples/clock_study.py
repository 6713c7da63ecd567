"""The study of Yoshida et al. (2008) on a table of your own: fit Models 0, 1 and 2, rank them, and try the filter.

    python -m examples.clock_study TABLE [--as-published] [-o FOLDER]

The models and the formulas are reconstructions from the paper's prose, and do not reproduce its numbers.
"""

import sys
import warnings
from pathlib import Path

import click
import numpy as np

if not __package__:  # it was started by its path
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import hfpn_studio as hs
from examples.clock_nets import clock, with_published_priors
from hfpn_studio.estimation.variances import PUBLISHED
from hfpn_studio.listing import aligned

DAY = 24.0
PUBLISHED_GENES = ("per", "cry", "rev", "bmal")


def timing(table):
    """The run starts at the first sample, and a table of one day repeats."""
    return {"origin": float(table.times.min()), "period": DAY if np.ptp(table.times) <= DAY else None}


def prepared(table):
    """Those of the paper's four genes that the table has, as replicate means that are scaled to mean 2."""
    data = hs.Problem(clock(), table, **timing(table)).free_run.data
    times, values, observe = np.unique(table.times), {}, {}
    for name, entity in data.observe.items():
        if entity in PUBLISHED_GENES:
            series = table[data.columns[0][name]]
            replicates = (series.values[series.times == time] for time in times)
            means = np.array([own.mean() if own.size else np.nan for own in replicates])
            values[name], observe[name] = 2 * means / np.nanmean(means), entity
    if not values:
        raise hs.HfpnError("The table has none of Per2, Cry1, Nr1d1 and Arntl, which the published procedure fits.")
    return hs.Table.from_arrays(times, values, time_unit="h", source=table.source, synthetic=table.synthetic), observe


def problems(table, as_published):
    table = table.in_time_unit("h")
    nets = [clock(model).copy(f"Model {model}") for model in range(3)]
    if not as_published:
        return [hs.Problem(net, table, relative=True, **timing(table)) for net in nets]
    means, observe = prepared(table)
    noise = PUBLISHED.observation**0.5
    return [hs.Problem(with_published_priors(net), means, observe, noise=noise, **timing(table)) for net in nets]


def filters(fits, counts, seed, system_noise):
    rows = [["Net", "Particles", "Effective size", "Ancestors", "Log-evidence", "Verdict"]]
    for fit in fits:
        for count in counts:
            with warnings.catch_warnings(action="ignore", category=hs.HfpnWarning):  # the last column says so
                own = hs.sample(
                    fit.problem, method="particle-filter", particles=count, system_noise=system_noise, seed=seed
                )
            figures = f"{count:,}", f"{own.effective_size:.1f}", f"{own.ancestors:,}", f"{own.log_evidence:.1f}"
            rows.append([fit.problem.net.name, *figures, "reliable" if own.reliable else "not to be trusted"])
    return aligned(rows)


def study(table, as_published, seed, starts, particles, folder):
    fits = []
    for problem in problems(table, as_published):
        click.echo(f"Fitting {problem.net.name}", err=True)
        fits.append((hs.fit_as_published if as_published else hs.fit)(problem, starts=starts, seed=seed))
    ranking = hs.compare(fits, seed=seed, as_published=as_published)
    hs.save(ranking, folder / "study.hfpn")
    hs.plot(ranking, folder / "perturbed_paths.png")
    for model, fit in enumerate(fits):
        hs.plot(fit, folder / f"model{model}.png")
    click.echo("Filtering", err=True)
    return "\n\n".join(
        [
            "The models and the formulas are reconstructions from the prose of Yoshida et al. (2008).",
            "\n".join(f"{fit.problem.net.name}: {fit.verdict}" for fit in fits),
            ranking.summary(),
            "The particle filter, from the priors:",
            filters(fits, particles, seed, PUBLISHED.system**0.5 if as_published else None),
        ]
    )


@click.command(help=__doc__)
@click.argument("table", type=Path)
@click.option("--as-published", is_flag=True, help="Follow the paper's procedure, and not the program's defaults.")
@click.option("--log", type=click.Choice(["2", "10", "e"]), help="The values are logarithms to this base.")
@click.option("--seed", default=1, show_default=True)
@click.option("--starts", default=50, show_default=True, help="Of each fit.")
@click.option("--particles", multiple=True, default=(10_000, 50_000), show_default=True, help="Repeatable.")
@click.option("-o", "--output", type=Path, help="The folder for the report, the plots and the project.")
def main(table, as_published, log, seed, starts, particles, output):
    folder = output or Path(f"{table.stem}_study{'_as_published' * as_published}")
    try:
        data = hs.read_table(table, log=log)
        folder.mkdir(parents=True, exist_ok=True)
        report = study(data, as_published, seed, starts, particles, folder)
        (folder / "report.txt").write_text(report + "\n", "utf-8")
    except (hs.HfpnError, OSError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(report)
    click.echo(f"Wrote the report, the plots and the project to {folder}", err=True)


if __name__ == "__main__":
    main()
