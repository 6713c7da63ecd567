"""HFPN Studio: draw, simulate and fit hybrid functional Petri nets.

Each public name loads its module on first use, so importing the package loads neither Numba nor Qt.
"""

from importlib import import_module
from typing import Any

from hfpn_studio.version import __version__

_HOMES = {
    "errors": ("HfpnError", "HfpnWarning"),
    "priors": (
        *("LogNormal", "LogUniform", "PositiveNormal", "Uniform"),
        *("BoundedLaplace", "BoundedLogLaplace", "BoundedLogNormal", "BoundedNormal"),
    ),
    "model": ("LightDark", "Net", "Pulse", "Tabulated"),
    "data": ("Table", "read_table"),
    "simulation.simulate": ("simulate",),
    "simulation.steady": ("steady_state",),
    "simulation.trajectory": ("Trajectory",),
    "analysis.rhythms": ("settled_period",),
    "analysis.scans.entry": ("scan", "sensitivities", "knockout_screen"),
    "analysis.structure.entry": ("analyze", "invariants"),
    "estimation.problems.experiment": ("Experiment",),
    "estimation.problems.split_tables": ("read_experiments",),
    "estimation.problems.problem": ("Problem",),
    "estimation.fits.entry": ("fit",),
    "estimation.fits.result": ("Fit",),
    "estimation.smoothness.published": ("fit_as_published",),
    "estimation.sampling.entry": ("sample",),
    "estimation.sampling.posterior": ("Posterior",),
    "estimation.profiles.entry": ("profile",),
    "selection.revision.entry": ("suggest",),
    "selection.design.entry": ("next_experiment",),
    "selection.comparing": ("compare",),
    "selection.ranking": ("Ranking",),
    "project": ("Project",),
    "formats": ("load", "save"),
    "formats.report": ("report",),
    "figures": ("plot",),
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}

__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
