"""The report's account of the data."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from hfpn_studio.data import Table
from hfpn_studio.estimation.likelihoods.function_identity import name_of
from hfpn_studio.estimation.problems.experiment import Conditions, OwnSettings, Settings
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.formats.report.blocks import Block, Facts, Folded, Heading, Paragraph, only_first, rows_of
from hfpn_studio.listing import Listing
from hfpn_studio.model.differences import in_words
from hfpn_studio.project import Project

_MOST_TABLES, _MOST_SERIES, _MOST_SAMPLES, _MOST_NAMED = 12, 24, 300, 48
_STARTS = {"initial": "the net's initial values", "auto": "automatic"}


def experiment_names(project: Project) -> list[str]:
    return [own.conditions.name or str(number) for number, own in enumerate(project.experiments, 1)]


def experiments_of(project: Project, problem: Problem | None) -> list[Block]:
    """With the conditions as the problem applies them, if there is one."""
    tables = [experiment.data for experiment in project.experiments]
    conditions = problem.free_run.experiments if problem else [own.conditions for own in project.experiments]
    listing = Listing.of(
        {
            "Experiment": experiment_names(project),
            "Source": [_source(table) for table in tables],
            "Series": [f"{len(table.names):,}" for table in tables],
            "Measurements": [f"{np.count_nonzero(~np.isnan(table.values)):,}" for table in tables],
            "Times": [f"{own.times.min():g} to {own.times.max():g} {own.time_unit}".rstrip() for own in tables],
            "Conditions": [_departures(own) for own in conditions],
            "Start": [_STARTS.get(own.start, own.start) for own in conditions],
        }
    )
    return rows_of(listing, "experiments")


def _source(table: Table) -> str:
    if table.synthetic and "synthetic" not in table.source.casefold():
        return f"Synthetic: {table.source}" if table.source else "Synthetic"
    return table.source or "not recorded"


def _departures(conditions: Conditions) -> str:
    found = [f"{name} is knocked out" for name in conditions.stop]
    found += [f"{name} = {in_words(value)}" for name, value in (conditions.values | conditions.inputs).items()]
    found += [f"{name} differs between samples" for name in conditions.per_sample]
    for values in conditions.before[::-1]:
        changes = ", ".join(f"{name} = {in_words(value)}" for name, value in values.items())
        found.insert(0, f"first at rest with {changes}" if changes else "first at rest as drawn")
    return _joined(found) or "as drawn"


def _joined(items: Sequence[str]) -> str:
    return "; ".join(items[:_MOST_NAMED]) + f"; and {len(items) - _MOST_NAMED:,} more" * (len(items) > _MOST_NAMED)


def settings_of(settings: Settings, problem: Problem | None) -> Facts:
    observe, noise = problem.observe if problem else settings.observe, settings.noise
    model = settings.noise_model
    if isinstance(noise, dict):
        size = _joined([f"{name}: {in_words(own)}" for name, own in noise.items()]) + "; any other is estimated"
    else:
        size = "estimated for each series" if noise is None else in_words(noise)
    pairs = {
        "Observed": _joined([f"{name} → {in_words(own)}" for name, own in (observe or {}).items()]) or "by name",
        "Noise model": model if isinstance(model, str) else _joined([f"{name}: {own}" for name, own in model.items()]),
        "Noise level": size,
        "Units": "arbitrary, with a scale estimated for each series" if settings.relative else "those of the net",
        "Simulation starts at": f"time {settings.origin:g} of the tables",
    }
    if isinstance(settings, OwnSettings):
        pairs = {name: text for name, text in pairs.items() if not name.startswith("Noise")}
        pairs["Likelihood"] = f"the function {name_of(settings.likelihood)}, which this page does not hold"
    if settings.period is not None:
        pairs["Period"] = f"{settings.period:g}: each table is one cycle of a rhythm, and is fitted over two"
    if settings.step is not None:
        pairs["Step"] = f"{settings.step:.6g}"
    if settings.method is not None:
        pairs["Engine"] = "differential equations" if settings.method == "ode" else "exact stochastic simulation"
    return Facts(pairs)


def excluded_points(project: Project) -> Iterator[Block]:
    rows = [
        [name, point.series, f"{point.time:g}", str(point.replicate), f"{point.value:.6g}"]
        for name, experiment in zip(experiment_names(project), project.experiments, strict=True)
        for point in experiment.data.excluded
    ]
    yield Heading("Excluded points")
    yield Paragraph("These were set aside, and count in no current result." if rows else "No point was excluded.")
    yield from rows_of(Listing(["Experiment", "Series", "Time", "Replicate", "Value"], rows), "excluded points")


def measurements_of(project: Project, problem: Problem | None) -> Iterator[Block]:
    """The observed series come first."""
    yield Heading("Measurements")
    for at, name in enumerate(experiment_names(project)[:_MOST_TABLES]):
        table = project.experiments[at].data
        observed = problem.free_run.data.columns[at].values() if problem else ()
        names = list(dict.fromkeys([*observed, *table.names[:_MOST_SERIES]]))[:_MOST_SERIES]
        order = np.lexsort((table.replicates, table.times))[:_MOST_SAMPLES]
        values = table.values[[table.names.index(own) for own in names]][:, order].T.tolist()
        rows = [
            [f"{time:g}", str(replicate), *("" if math.isnan(value) else f"{value:.6g}" for value in row)]
            for time, replicate, row in zip(table.times[order], table.replicates[order], values, strict=True)
        ]
        header = [f"Time ({table.time_unit})" if table.time_unit else "Time", "Replicate", *names]
        blocks = rows_of(Listing(header, rows), "samples") + only_first(len(rows), len(table.times), "samples")
        blocks += only_first(len(names), len(table.names), "series")
        yield Folded(f"The {'synthetic ' * table.synthetic}values of experiment {name}", blocks)
    yield from only_first(_MOST_TABLES, len(project.experiments), "tables")
