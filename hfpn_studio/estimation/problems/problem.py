"""`Problem`: a net, its experiments and the observation model, which every method of estimation consumes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import starmap
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from hfpn_studio.arrays import Floats
from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import Method
from hfpn_studio.estimation.problems.experiment import (
    Conditions,
    Experiment,
    NoiseModel,
    OfSample,
    Settings,
    SimulationMethod,
    experiments_of,
    with_start_chosen,
)
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.estimation.quality.assessment import Assessment
from hfpn_studio.expressions import identifier, names_in
from hfpn_studio.model import Formula, Net, Parameter, Scope, require_valid
from hfpn_studio.model.inputs import checked_inputs
from hfpn_studio.notebook import Displayed
from hfpn_studio.priors import Prior
from hfpn_studio.records import positive
from hfpn_studio.simulation.simulate import require_few_steps

FINE_GRID = 2**13  # steps over the data's span
_GRID_SIZES = [2**power for power in range(8, 18)]


class Problem(Displayed):
    """What is to be estimated, and from what. A prior on a value in the net marks it as unknown.

    `data` is a table, or a list of `Experiment`s that are fitted jointly. `observe` maps series to entities
    or formulas; left out, series are matched to entities by gene name. `noise` is a standard deviation: a
    number, a formula, or a dictionary of those by series; it is estimated where left out. With `relative`,
    each series is in arbitrary units and gets a scale. The table's time `origin` is the simulation's time 0.
    With `period`, the table is one cycle of a rhythm, fitted over two with each measurement counted once.
    `method="ode"` ignores the net's step, and `"ssa"` also makes its reactions jump: samplers then treat the
    net as random, while fits use its mean rates.

    `fit_method` is the method that `fit` takes unless told otherwise. The method "gradient" under error control
    descends once from the values in `guess`, and draws its other starts from any `start_priors` in place of the priors.

    `likelihood` is a function `(run, data)` that takes the place of the noise. `run[name]` is any series, name or
    formula of the net, of shape (member, sample), and `data[name]` any column of the table, of shape (sample,). It
    returns log-likelihoods (member, sample), or their sums (member,). `sample_size` is then the n of BIC, if that is
    not the number of measurements in the observed series. docs/own-likelihood.md has the rest.

    The problem follows later edits of `net`. A fit keeps a snapshot.
    """

    sent_once = True  # to a cluster, for a whole job

    def __init__(
        self,
        net: Net,
        data: Table | Experiment | Sequence[Table | Experiment],
        observe: Mapping[str, Formula] | None = None,
        *,
        step: float | None = None,
        noise: Formula | Mapping[str, Formula] | None = None,
        relative: bool = False,
        noise_model: NoiseModel | Mapping[str, NoiseModel] = "normal",
        origin: float = 0.0,
        period: float | None = None,
        method: SimulationMethod | None = None,
        fit_method: Method | None = None,
        guess: Mapping[str, float] | None = None,
        start_priors: Mapping[str, Prior] | None = None,
        likelihood: Callable[[Any, Any], Floats] | None = None,
        sample_size: int | None = None,
    ) -> None:
        if not isinstance(net, Net):
            raise HfpnError(
                f"A Problem needs a Net, not a {type(net).__name__}. For a project, call project.problem()."
            )
        self.net, self.experiments = net, experiments_of(data)
        self.settings = Settings().updated(
            observe=observe,
            step=None if step is None else positive("step", step),
            noise=noise,
            relative=relative,
            noise_model=noise_model,
            origin=origin,
            period=None if period is None else positive("period", period),
            method=method,
            fit_method=fit_method,
            guess=guess or {},
            start_priors=start_priors or {},
            likelihood=likelihood,
            sample_size=sample_size,
        )
        if likelihood is not None and any(own.conditions.per_sample for own in self.experiments):
            raise HfpnError(
                "per_sample= is for the built-in likelihoods. Put those values in a column of the table, which the "
                "function reads from its data."
            )
        if method is not None and step is not None:
            raise HfpnError(f"method={method!r} chooses its own steps. Leave out step= or method=.")
        if not math.isfinite(self.settings.origin):
            raise HfpnError(f"origin={origin} is not allowed. Give the table's time at which the simulation starts.")
        self._pooled, self._on_a_grid = True, False
        self._compiled: tuple[object, FreeRun] | None = None
        self._grid: tuple[FreeRun, float] | None = None
        self.free_run  # noqa: B018 (bad input is refused now, and not at first use)

    @property
    def free_run(self) -> FreeRun:
        """The problem as compiled for the net as it is now."""
        net = self.net
        state = net, net.revision, net.time_unit, net.step
        if self._compiled is None or self._compiled[0] != state:
            require_valid(net)
            conditions = self._conditions()
            data = Measurements(net, [experiment.data for experiment in self.experiments], self.settings, conditions)
            if self.model_step is not None:
                require_few_steps(data.span, self.model_step)
            self._compiled = state, FreeRun(net, data, conditions, self.settings, pooled=self._pooled)
        return self._compiled[1]

    def _conditions(self) -> list[Conditions]:
        """Each experiment's conditions, with a name of its own and the net's own names for its elements."""
        resolved: dict[str, Conditions] = {}
        for number, experiment in enumerate(self.experiments, 1):
            conditions = experiment.conditions
            name = conditions.name or str(number)
            if name in resolved:
                raise HfpnError(f"Two experiments are named {name!r}. Give each its own name.")
            try:
                *before, values = map(self._settable, (*conditions.before, conditions.values))
                stop = tuple(self.net[process].name for process in conditions.stop)
                per_sample = dict(starmap(self._of_samples, conditions.per_sample.items()))
                inputs = checked_inputs(self.net, conditions.inputs)
            except HfpnError as error:
                raise HfpnError(f"Experiment {name!r}: {error}") from None
            conditions = replace(conditions, name=name, values=values, stop=stop, inputs=inputs)
            conditions = replace(conditions, before=tuple(before), per_sample=per_sample)
            resolved[name] = with_start_chosen(self.net, conditions, self.settings.period)
        return list(resolved.values())

    def _settable(self, values: Mapping[str, Formula]) -> dict[str, Formula]:
        return {self.net.quantity(name).name: self._formula(name, value) for name, value in values.items()}

    def _formula(self, name: str, value: Formula) -> Formula:
        if not isinstance(value, str):
            return self._checked({name: value}).popitem()[1]
        formula = identifier(self.net[value].name) if value in self.net else value
        if self.net[name].name in names_in(Scope(self.net).resolve(formula, f"The value of {name!r}")):
            raise HfpnError(f"The value of {name!r} is given in terms of itself. Multiply it by a parameter instead.")
        return formula

    def _of_samples(self, name: str, values: Sequence[OfSample]) -> tuple[str, tuple[OfSample, ...]]:
        if not isinstance(element := self.net[name], Parameter):
            raise HfpnError(f"{element.title} cannot differ from sample to sample. Name a parameter in per_sample=.")
        return element.name, tuple((time, replicate, self._formula(name, own)) for time, replicate, own in values)

    def _checked(self, values: Mapping[str, float], own_starts: Sequence[str] = ()) -> dict[str, float]:
        if not isinstance(values, Mapping):
            raise HfpnError("Give the values as a dictionary, such as {'k': 2.0}.")
        for name, value in values.items():
            if not isinstance(value, Real) or not math.isfinite(value):
                raise HfpnError(f"The value of {name!r} is {value!r:.60}. Give one finite number.")
        return {n if n in own_starts else self.net.quantity(n).name: float(value) for n, value in values.items()}

    @property
    def observe(self) -> dict[str, Formula]:
        """What each series observes, as given or as matched by name."""
        return dict(self.free_run.data.observe)

    @property
    def unknowns(self) -> list[str]:
        """The names of what is estimated. `x@name` is the initial value of `x` in one experiment alone."""
        return list(self.free_run.unknowns.names)

    @property
    def model_step(self) -> float | None:
        """The step that is part of the model, if the problem or the net has one."""
        return self.settings.step_of(self.net)

    @property
    def step(self) -> float:
        """The model's step or, if it has none, a grid accurate enough to search on.

        With no step of its own the model is the limit of a vanishing step, and every figure that is
        reported comes from error control and not from this grid.
        """
        if self.model_step is not None:
            return self.model_step
        free_run = self.free_run
        if self._grid is None or self._grid[0] is not free_run:
            self._grid = free_run, accurate_step(free_run, free_run.unknowns.middle)
        return self._grid[1]

    def search_step(self, z: Floats, tolerance: float) -> float | None:
        """The model's step, or a grid within `tolerance` at z. None stands for error control, which stiff nets need."""
        if self.model_step is not None or (self.settings.method == "ode" and not self._on_a_grid):
            return self.model_step
        step = accurate_step(self.free_run, z, tolerance, FINE_GRID, only_so_far=not self.free_run.has_jumps)
        return step if step >= self.free_run.data.span / FINE_GRID or self.free_run.has_jumps else None

    @property
    def needs_error_control(self) -> bool:
        """Whether no grid will do to search on: the problem asks for the ODE engine, or its net is stiff."""
        return self.search_step(self.free_run.unknowns.middle, 0.02) is None

    def assess(self, values: Mapping[str, float] | None = None) -> Assessment:
        """Simulate at the net's current values, with any of `values` in their place, and compare with the data."""
        free_run = self.free_run
        checked = self._checked({} if values is None else values, free_run.unknowns.names)
        return Assessment(free_run, checked, self.model_step, self.settings.origin)

    def log_likelihood(self, values: Mapping[str, float] | None = None) -> float:
        """At the net's current values, with any of `values` in their place. Scales and noise are estimated."""
        return self.assess(values).log_likelihood

    def snapshot(self) -> Problem:
        """The same problem on a copy of the net, which later edits do not reach."""
        return Problem(self.net.copy(), self.experiments, **asdict(self.settings))

    def for_smoothing(self) -> Problem:
        """The same problem, which searches on a grid unless it is stiff, since smooth paths need one."""
        problem = copy(self)
        problem._on_a_grid = True
        return problem

    def for_sampling(self) -> Problem:
        """The same problem, with unknown noise levels that follow from all the residuals and so are integrated out.

        A level that is fixed by a few replicates would make the posterior too narrow.
        """
        problem = copy(self)
        problem._pooled, problem._compiled = False, None
        return problem

    def __repr__(self) -> str:
        data = self.free_run.data
        grid = "error control"
        if self.settings.method is None:
            grid = f"step {self.step:g}" + " (chosen for accuracy)" * (self.model_step is None)
        grid += f", likelihood {self.free_run.own.name}" if self.free_run.own else ""
        return (
            f"<Problem {self.net.name!r}: {len(self.unknowns)} unknowns, {data.count} measurements of "
            f"{len(data.series)} series in {len(self.experiments)} experiment(s), {grid}>"
        )


def accurate_step(
    free_run: FreeRun, z: Floats, tolerance: float = 2e-3, most_steps: int = 2**17, only_so_far: bool = False
) -> float:
    """The coarsest grid on which the predictions at `z` agree with those of error control.

    `tolerance` is a share of each series' largest value. The grid is finer than `most_steps` only where
    the difference equations would otherwise be unstable. With `only_so_far`, how much finer is not sought.
    """
    values, data = free_run.values_at(z[None]), free_run.data
    exact = free_run.predict(values, Pace(None, most_steps=TRIAL_STEPS)).values[0]
    if not np.isfinite(exact).all():
        return data.span / most_steps
    largest = np.zeros(len(data.series))
    np.maximum.at(largest, data.series_of, np.abs(exact))
    for size in _GRID_SIZES:
        if only_so_far and size > most_steps:
            break
        pace = Pace(data.span / size)
        batches = [free_run.batch(index, values, pace) for index in range(len(free_run.experiments))]
        outcomes = [free_run.run(batch, pace) for batch in batches]
        errors = np.abs(free_run.prediction_of(batches, outcomes).values[0] - exact)
        if (errors <= tolerance * largest[data.series_of]).all():
            break
        if size >= most_steps and all(outcome.clean for outcome in outcomes):
            break
    return data.span / size
