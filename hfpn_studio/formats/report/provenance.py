"""How the results came about: options, past runs, scripts and versions."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from msgspec.structs import asdict

from hfpn_studio.estimation.options import idle_options, methods_of
from hfpn_studio.formats.report.blocks import (
    MOST_ROWS,
    Block,
    Facts,
    Folded,
    Omission,
    Paragraph,
    Rows,
    Script,
)
from hfpn_studio.formats.report.selection import Selection
from hfpn_studio.formats.script import script_of
from hfpn_studio.listing import Listing
from hfpn_studio.project.history import Run
from hfpn_studio.project.records import SavedAnalysis, SavedFit, SavedPosterior
from hfpn_studio.records import Record
from hfpn_studio.version import __version__

_MOST_SOURCE = 1_500_000  # characters, in all scripts
_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "Numba": "numba", "llvmlite": "llvmlite", "CMA-ES": "cma"}
_LIBRARIES |= {"ArviZ statistics": "arviz-stats", "Matplotlib": "matplotlib"}


def origin_of(run: Run, options: Record) -> Paragraph:
    """With the options that its method has."""
    method = getattr(options, "method", None)
    idle = idle_options(options)
    stated = (
        f"{name}={value}"
        for name, value in asdict(options).items()
        if value not in (None, "") and name not in idle and method in (methods_of(type(options), name) or [method])
    )
    start = " It started from a fit." * (run.kind == "posterior" and run.start is not None)
    return Paragraph(f"Run {run.number}, made by HFPN Studio {run.version} with {', '.join(stated)}.{start}")


def history_of(selection: Selection) -> Iterator[Block]:
    runs, reported = selection.runs[::-1][:MOST_ROWS], set(selection.reported.values())
    seeds, seconds, outcomes = zip(*map(_figures, runs), strict=True)

    def state(run: Run) -> str:
        own = f"Stale. {run.stale}" if run.stale else "Reported above." if run in reported else "Current."
        return own + " Stopped early." * run.stopped

    listing = Listing.of(
        {
            "Run": [str(run.number) for run in runs],
            "What": [run.title for run in runs],
            "Net": ["" if run.kind == "comparison" else run.net for run in runs],
            "Result": outcomes,
            "State": [state(run) for run in runs],
            "Seed": [str(seed) for seed in seeds],
            "Seconds": [f"{own:.1f}" for own in seconds],
            "Version": [run.version for run in runs],
        }
    )
    yield Paragraph("Newest first. A run is stale if its net, data or settings have changed since.")
    yield Rows(listing, frozenset(at for at, run in enumerate(runs) if run.stale))
    if len(runs) < len(selection.runs):
        yield Omission(f"Only the latest {len(runs):,} of {len(selection.runs):,} runs are shown.")


def _figures(run: Run) -> tuple[int, float, str]:
    """Its seed, its duration and its outcome, from the record alone."""
    match saved := run.saved:
        case SavedFit(search=search, r_squared=r_squared):
            return search.options.seed, search.seconds, "" if r_squared is None else f"R² = {r_squared:z.3f}"
        case SavedPosterior(sample=sample):
            return sample.options.seed, sample.seconds, f"{sample.count:,} draws kept"
        case SavedAnalysis(record=record):
            return record.options.seed, record.seconds, ""
    return saved.comparison.options.seed, saved.comparison.seconds, ""


def scripts_of(selection: Selection) -> Iterator[Block]:
    yield Paragraph(
        "Each script holds its nets, data, settings and seed. Save it as a .py file and run it with the version of "
        "HFPN Studio that made the run, to get the same numbers. One click selects all of it."
    )
    room = _MOST_SOURCE
    for result, run in selection.reported.items():
        source = script_of(result, run.start) if room > 0 else ""
        if (room := room - len(source)) >= 0 and source:
            subject = "" if run.kind == "comparison" else f", of {run.net}"
            yield Folded(f"Run {run.number}: {run.title}{subject}", [Script(source)])
        else:
            yield Omission(f"The script of run {run.number} is left out for its size. Use Copy as Python.")


def versions() -> Iterator[Block]:
    yield Paragraph("These made the page and simulated its figures. Each run names the version that made it.")
    own = {"HFPN Studio": __version__, "Python": platform.python_version()}
    libraries = {name: version(package) for name, package in _LIBRARIES.items()}
    yield Facts(own | libraries | {"System": f"{platform.system()} on {platform.machine()}"})
