"""A project: all that one `.hfpn` file holds."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict, replace

from hfpn_studio.data import Table, may_have
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.experiment import Experiment, Settings, experiments_of
from hfpn_studio.estimation.measurements import MANY_SERIES
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.model import Net, Note
from hfpn_studio.project.records import Layout, SavedFit
from hfpn_studio.records import record_fields
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit


class Project:
    """Rival nets, of which `net` is the current one, with the data and settings that they share.

    `layouts` is keyed by net. `until` is how long a plain simulation runs. `fits` is oldest first.
    """

    def __init__(self, *nets: Net) -> None:
        self.nets = list(nets) or [Net()]
        self.current = 0
        self.layouts: dict[Net, Layout] = {}
        self.until: float | None = None
        self.experiments: list[Experiment] = []
        self.settings = Settings()
        self.fit_options = FitOptions()
        self.fits: list[SavedFit] = []

    @classmethod
    def of(cls, thing: Project | Net | Problem | Fit) -> Project:
        """The project that holds a net, a problem or a fit."""
        if isinstance(thing, Project | Net):
            return thing if isinstance(thing, Project) else cls(thing)
        from hfpn_studio.estimation.problem import Problem
        from hfpn_studio.estimation.result import Fit

        if isinstance(thing, Fit):
            project = cls(thing.problem.net.copy())
            project.keep(thing)
        elif isinstance(thing, Problem):
            project = cls(thing.net)
            project.use(thing)
        else:
            raise HfpnError(f"A {type(thing).__name__} cannot be saved. Give a Project, Net, Problem or Fit.")
        return project

    @property
    def net(self) -> Net:
        return self.nets[self.current]

    @property
    def layout(self) -> Layout:
        """The current net's layout, which may lack some or all of its elements."""
        return self.layouts.get(self.net, Layout())

    @layout.setter
    def layout(self, layout: Layout) -> None:
        self.layouts[self.net] = layout

    def copy(self) -> Project:
        """A project to change freely. Elements, tables and records are immutable, so it shares them."""
        twin = copy(self)
        twin.nets, twin.experiments, twin.fits = [net.copy() for net in self.nets], [*self.experiments], [*self.fits]
        pairs = zip(self.nets, twin.nets, strict=True)
        twin.layouts = {new: self.layouts[old] for old, new in pairs if old in self.layouts}
        return twin

    def choose(self, name: str) -> None:
        """Make the named net the current one."""
        names = [net.name for net in self.nets]
        if name not in names:
            hint = did_you_mean(name, names) or f" It has {', '.join(map(repr, names))}."
            raise HfpnError(f"The project has no net named {name!r}.{hint}")
        self.current = names.index(name)

    def problem(self, data: Table | Sequence[Experiment] | None = None, **settings: Any) -> Problem:
        """The current net with the project's data and settings. `settings` are options of `Problem`.

        Other `data` keep the project's step, noise model and `relative`, and its `observe` if they have all
        of those series. Its noise, origin and period described its own table, and are dropped.
        """
        from hfpn_studio.estimation.problem import Problem

        base = self.settings
        if data is not None:
            tables = [experiment.data for experiment in experiments_of(data)]
            fits = all(any(may_have(table, name) for table in tables) for name in base.observe or ())
            base = replace(base, observe=base.observe if fits else None, noise=None, origin=0.0, period=None)
        elif not self.experiments:
            raise HfpnError(
                "The project has no data. Give a table: --data TABLE, or project.problem(hs.read_table(...))."
            )
        return Problem(self.net, self.experiments if data is None else data, **asdict(base.updated(**settings)))

    def use(self, problem: Problem) -> None:
        """Take over a problem's data and settings. Of a genome, keep what is fitted or is named after an entity."""
        self.settings = problem.settings
        self.experiments = []
        for experiment, columns in zip(problem.experiments, problem.free_run.data.columns, strict=True):
            table = experiment.data
            if len(table.names) > MANY_SERIES:
                genes = (gene for net in self.nets for e in net.entities.values() for gene in (e.name, *e.genes))
                index = NameIndex(table.names)
                others = (table.names[at] for gene in genes for at, _ in index.candidates(gene))
                table = table.select([*columns.values(), *others])
            self.experiments.append(Experiment(table, **asdict(experiment.conditions)))

    def keep(self, fit: Fit) -> None:
        """Record a fit of the current net: take over its data, settings and step, and set the values with priors."""
        self.net.set_values({name: fit.values[name] for name in _marked_unknowns(fit.problem)})
        self.net.step = fit.problem.model_step
        self.use(fit.problem)
        self.fit_options = fit.options
        r_squared = None if math.isnan(fit.r_squared) else fit.r_squared
        fingerprint = _fingerprint(fit.problem)
        self.fits.append(SavedFit(self.net.name, fingerprint, __version__, r_squared, fit.log_likelihood, fit.search))

    def last_fit(self) -> Fit | None:
        """The latest fit of the current net, unless the net, the data or the settings have changed since."""
        if not self.fits or not self.experiments:
            return None
        from hfpn_studio.estimation.result import Fit

        problem = self.copy().problem()
        fingerprint = _fingerprint(problem)
        return next((Fit(problem, fit.search) for fit in self.fits[::-1] if fit.fingerprint == fingerprint), None)

    def __repr__(self) -> str:
        return f"<Project: {self.net!r}, {len(self.experiments)} experiment(s), {len(self.fits)} fit(s)>"


def _marked_unknowns(problem: Problem) -> list[str]:
    """The unknowns that are the net's own. A start that has no prior belongs to its experiment."""
    return [name for name in problem.unknowns if getattr(problem.net.find(name), "prior", None) is not None]


def _fingerprint(problem: Problem) -> str:
    """Covers all that a fit depends on, which is neither the labels nor the current values of its unknowns."""
    data, unknown, elements = problem.free_run.data, set(_marked_unknowns(problem)), {}
    for element in problem.net:
        ignored = {"label", "unit", "role", "genes"} | ({"value"} if element.name in unknown else set())
        if not isinstance(element, Note):
            elements[element.name] = {f: value for f, value in _canonical(element).items() if f not in ignored}
    conditions = [experiment.conditions for experiment in problem.experiments]
    numbers = [array.tolist() for array in (data.values, data.cell, data.experiment, data.series_of, data.time)]
    parts = [elements, float(problem.model_step or 0), problem.settings, data.observe, conditions, numbers]
    return hashlib.sha256(msgspec.json.encode(_canonical(parts), order="sorted")).hexdigest()[:16]


def _canonical(value: Any) -> Any:
    """Records as their fields that differ from the default, so that a field added later changes no fingerprint."""
    if isinstance(value, msgspec.Struct):
        pairs = ((field, getattr(value, field.name)) for field in record_fields(type(value)))
        kept = {field.name: _canonical(own) for field, own in pairs if own != field.default and own != {}}
        return kept | {"type": type(value).__name__}
    return [_canonical(member) for member in value] if isinstance(value, list | tuple) else value
