"""From a PEtab problem to a project.

Each observable is one series, and each condition, with what goes before it, one experiment. A placeholder that
every measurement fills alike is written into its formula. Any other is a parameter that the experiments set.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hfpn_studio.data.table import Table, occurrences
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.experiment import Experiment, NoiseModel, OfSample, Settings
from hfpn_studio.expressions import Expr, names_in, number, parse, symbol, to_text
from hfpn_studio.expressions.tree import call, node
from hfpn_studio.files import read_bytes
from hfpn_studio.formats import sbml
from hfpn_studio.formats.markup import root_of
from hfpn_studio.formats.petab.formulas import PLACEHOLDER, concentrations_in, from_petab
from hfpn_studio.formats.petab.parameters import estimated
from hfpn_studio.formats.petab.tables import Files, Row, files_of
from hfpn_studio.listing import quoted
from hfpn_studio.model import Compartment, Entity, Formula, Parameter, Quantity, Scope
from hfpn_studio.priors import Prior
from hfpn_studio.project import Project

_MODELS: dict[tuple[bool, str], NoiseModel] = {
    (False, "normal"): "normal",
    (True, "normal"): "lognormal",
    (False, "laplace"): "laplace",
    (True, "laplace"): "log-laplace",
}


class _Run(NamedTuple):
    before: str  # a condition, or nothing
    condition: str
    at_rest: bool


class _Point(NamedTuple):
    run: _Run
    observable: str
    time: float
    value: float
    overrides: dict[str, Formula]  # by placeholder


def read(content: bytes, path: Path) -> Project:
    files = files_of(content, path)
    model = read_bytes(files.model)
    try:
        if root_of(model) != "sbml":
            raise HfpnError("it is not an SBML model. Name one under sbml_files.")
        project = sbml.read(model, files.model)
    except HfpnError as error:
        raise HfpnError(f"{files.model.name}: {error}") from None
    return _Reader(project, files, concentrations_in(model, files.model), path.name).finished()


@contextmanager
def _at(row: Row) -> Iterator[None]:
    try:
        yield
    except HfpnError as error:
        raise row.error(str(error)) from None


class _Reader:
    def __init__(self, project: Project, files: Files, concentrations: dict[str, str], source: str) -> None:
        self.project, self.net, self.files = project, project.net, files
        self.concentrations, self.source = concentrations, source
        self.notes: list[str] = []
        self.guess: dict[str, float] = {}
        self.start_priors: dict[str, Prior] = {}
        self.observe: dict[str, Formula] = {}
        self.noise: dict[str, Formula] = {}
        self.models: dict[str, NoiseModel] = {}
        self._placeholders: dict[str, dict[str, list[str]]] = {}
        self._reads: dict[str, set[str]] = {}  # the quantities that each observable and its noise depend on
        self._valueless: set[str] = set()  # parameters that only the conditions give a value

    def finished(self) -> Project:
        self._parameters()
        self._condition_columns()
        points = [self._point(row) for row in self.files.measurements if "measurement" in row.cells]
        if not points:
            raise HfpnError("its measurement tables have no values. Give at least one.")
        by_observable, by_run = defaultdict(list), defaultdict(list)
        for point in points:
            by_observable[point.observable].append(point)
            by_run[point.run].append(point)
        for name, row in self.files.observables.items():
            if name in by_observable:
                self._observable(name, row, by_observable[name])
        if unused := [name for name in self.files.observables if name not in by_observable]:
            self.notes.append(f"These observables have no measurements, and are left out: {quoted(unused)}.")
        befores = Counter(condition for _, condition in {run[:2] for run in by_run})
        project, models = self.project, set(self.models.values())
        project.experiments = [self._experiment(run, own, befores[run.condition] > 1) for run, own in by_run.items()]
        project.settings = Settings(
            observe=self.observe,
            noise=self.noise,
            noise_model=models.pop() if len(models) == 1 else self.models,
            method="ode",
            fit_method="gradient",
            guess=self.guess,
            start_priors=self.start_priors,
        )
        project.fit_options = FitOptions(method="gradient")
        project.until = max(point.time for point in points) or project.until
        self.net.description = "\n\n".join(filter(None, [self.net.description, *self.notes]))
        return project

    def _parameters(self) -> None:
        widened = []
        for name in [name for name, own in self.net.quantities.items() if own.prior]:
            self.net.edit(name, prior=None)  # a model of ours keeps its priors, and the table alone decides
        for name, row in self.files.parameters.items():
            prior, nominal = None, row.number("nominalValue") if "nominalValue" in row.cells else None
            if row.number("estimate") not in (0, 1):
                raise row.error(f"estimate is {row.text('estimate')}. Give 1 to estimate {name}, or 0 to fix it.")
            if not row.number("estimate"):
                nominal = row.number("nominalValue")
            elif (lower := row.number("lowerBound", finite=False)) == row.number("upperBound", finite=False):
                nominal = row.number("lowerBound") if nominal is None else nominal
                if nominal != lower:
                    raise row.error(f"both bounds are {lower:g}, and nominalValue is not. Change one of them.")
            else:
                prior, start_prior, bounds_added = estimated(row, nominal)
                widened += [name] * bounds_added
                self.start_priors |= {name: start_prior} if start_prior != prior else {}
                self.guess |= {} if nominal is None else {name: nominal}
                nominal = float(prior.quantile(np.array([0.5]))[0]) if nominal is None else nominal
            with _at(row):
                if name not in self.net:
                    self.net.add_parameter(name, 0.0)
                if not isinstance(element := self.net[name], Parameter | Compartment):
                    raise HfpnError(f"{element.title} is not a constant of the model. Set a species in a condition.")
                self.net.edit(name, value=nominal, prior=prior)
        if widened:
            self.notes.append(f"A bound of 0 or infinity is a far, finite one here, for {quoted(widened)}.")

    def _condition_columns(self) -> None:
        """A column may be a parameter of the observables alone, which the model lacks."""
        mentioned = {name for row in self.files.observables.values() for name in self._names_in(row)}
        for row in self.files.conditions.values():
            for column, text in _settings(row):
                if column not in self.net and column in mentioned:
                    self.net.add_parameter(column, self._value(row, column, text))
                    self._valueless.add(column)
                with _at(row):
                    self.net.quantity(column)
        self.set_somewhere = {column for row in self.files.conditions.values() for column, _ in _settings(row)}
        for name in self.set_somewhere & self.files.parameters.keys():
            raise self.files.parameters[name].error(f"the condition table sets {name} too. Keep it in one of the two.")

    def _names_in(self, row: Row) -> list[str]:
        texts = row.text("observableFormula"), row.text("noiseFormula")
        with _at(row):
            return names_in(*map(parse, texts))

    def _value(self, row: Row, column: str, text: str) -> Formula:
        value = row.value(column, text)
        if isinstance(value, str) and not isinstance(self.net.find(value), Parameter | Compartment):
            hint = did_you_mean(value, self.net.parameters) or " Add it to the parameter table."
            raise row.error(f"{column} is {value!r:.60}, which is not a parameter.{hint}")
        return value

    def _point(self, row: Row) -> _Point:
        before = row.cells.get("preequilibrationConditionId", "")
        for column, known in (
            ("observableId", self.files.observables),
            ("simulationConditionId", self.files.conditions),
            *[("preequilibrationConditionId", self.files.conditions)] * bool(before),
        ):
            if (name := row.text(column)) not in known:
                raise row.error(f"no table defines the {column} {name!r:.60}.{did_you_mean(name, known)}")
        observable, time = row.text("observableId"), row.number("time", finite=False)
        if time < 0:
            raise row.error(f"time is {time:g}, and a simulation starts at 0. Shift the times.")
        overrides: dict[str, Formula] = {}
        for column, names in self._placeholders_of(observable).items():
            if len(items := row.items(column)) != len(names):
                raise row.error(f"{column} has {len(items)} values, and {observable} has {len(names)} places for them.")
            overrides |= {name: self._value(row, column, item) for name, item in zip(names, items, strict=True)}
        run = _Run(before, row.text("simulationConditionId"), math.isinf(time))
        return _Point(run, observable, 0.0 if run.at_rest else time, row.number("measurement"), overrides)

    def _placeholders_of(self, observable: str) -> dict[str, list[str]]:
        if observable not in self._placeholders:
            found = filter(None, map(PLACEHOLDER.match, self._names_in(self.files.observables[observable])))
            own = [(match[1], int(match[2])) for match in found if match[3] == observable]
            counts = {kind: max((n for k, n in own if k == kind), default=0) for kind in ("observable", "noise")}
            self._placeholders[observable] = {
                f"{kind}Parameters": [f"{kind}Parameter{n + 1}_{observable}" for n in range(count)]
                for kind, count in counts.items()
            }
        return self._placeholders[observable]

    def _observable(self, name: str, row: Row, points: Sequence[_Point]) -> None:
        net, meanings = self.net, dict[str, Expr]()
        transformation = row.choice("observableTransformation", ("lin", "log", "log10"))
        distribution = row.choice("noiseDistribution", ("normal", "laplace"))
        self.models[name] = _MODELS[transformation != "lin", distribution]
        with _at(row):
            for placeholder in list(points[0].overrides):
                (usual, count), *_ = Counter(point.overrides[placeholder] for point in points).most_common(1)
                if count < len(points):
                    net.add_parameter(placeholder, usual)
                    continue
                meanings[placeholder] = symbol(usual) if isinstance(usual, str) else number(usual)
                for point in points:
                    del point.overrides[placeholder]
            observed = from_petab(row.text("observableFormula"), net, self.concentrations, meanings)
            if name in net:
                meanings[name] = observed
            else:
                label = row.cells.get("observableName", name)
                observed = symbol(net.add_derived(name, to_text(observed), label=label * (label != name)).name)
            noise = from_petab(row.text("noiseFormula"), net, self.concentrations, meanings)
            # Our noise is a standard deviation, of the natural logarithm if of any.
            noise = node("*", noise, call("ln", 10)) if transformation == "log10" else noise
            noise = node("*", noise, call("sqrt", 2)) if distribution == "laplace" else noise
            self.observe[name], self.noise[name] = (
                to_text(observed),
                noise.value if noise.op == "number" else to_text(noise),
            )
            if noise.op == "number" and noise.value <= 0:
                raise HfpnError(f"the noise of {name} is {noise.value:g}. Give a number above 0.")
            scope = Scope(net)
            self._reads[name] = set(names_in(*(scope.resolve(own[name], name) for own in (self.observe, self.noise))))

    def _values(self, condition: str) -> dict[str, Formula]:
        row, values = self.files.conditions[condition], dict[str, Formula]()
        for column, text in _settings(row):
            values[column] = value = self._value(row, column, text)
            if (compartment := self.concentrations.get(column)) and value != 0 and not self._is_one(compartment):
                values[column] = f"{value} * {compartment}"
        return values

    def _is_one(self, compartment: str) -> bool:
        own = self.net[compartment]
        return (
            isinstance(own, Quantity) and (own.value, own.prior) == (1, None) and compartment not in self.set_somewhere
        )

    def _experiment(self, run: _Run, points: Sequence[_Point], has_namesakes: bool) -> Experiment:
        values, before = self._values(run.condition), [self._values(run.before)] if run.before else []
        name = run.condition + f" after {run.before}" * (has_namesakes and bool(run.before))
        names = list(dict.fromkeys(point.observable for point in points))
        self._require_runnable(run, values, before, {read for own in names for read in self._reads[own]})
        if run.at_rest:
            name, before = f"{name} at steady state", [*before, values]
            moving = {n for n, own in self.net.quantities.items() if isinstance(own, Entity) or own.rate is not None}
            values = {quantity: value for quantity, value in values.items() if quantity not in moving}

        replicates = occurrences((point.observable, point.time) for point in points)
        keys = [(point.time, replicate + 1) for point, replicate in zip(points, replicates, strict=True)]
        samples = {key: position for position, key in enumerate(sorted(set(keys)))}
        measured, given = np.full((len(names), len(samples)), np.nan), defaultdict[str, list[OfSample]](list)
        rows = {name: position for position, name in enumerate(names)}
        for point, key in zip(points, keys, strict=True):
            measured[rows[point.observable], samples[key]] = point.value
            for placeholder, value in point.overrides.items():
                given[placeholder].append((*key, value))
        per_sample: dict[str, list[OfSample]] = {}
        for placeholder, own in given.items():
            usual, count = Counter(value for *_, value in own).most_common(1)[0]
            values |= {placeholder: usual} if usual != self.net.quantity(placeholder).value else {}
            per_sample |= {placeholder: own} if count < len(own) else {}
        times, numbers = np.array(list(samples)).T
        table = Table(tuple(names), times, numbers, measured, source=self.source)
        return Experiment(table, values, start="initial", name=name, before=before, per_sample=per_sample)

    @cached_property
    def _read_by_the_model(self) -> set[str]:
        scope, net = Scope(self.net), self.net
        rates = [scope.field(own, "rate", own.rate) for own in net.quantities.values() if own.rate is not None]
        formulas = [(own, *pair) for own in net.processes.values() for pair in own.formulas()]
        return set(names_in(*rates, *starmap(scope.field, formulas)))

    def _require_runnable(
        self, run: _Run, values: dict[str, Formula], before: list[dict[str, Formula]], read: set[str]
    ) -> None:
        row = self.files.conditions[run.condition]
        for name in sorted(read & self._valueless - values.keys()):
            raise row.error(f"{name} is empty, and its observable has no other value for it. Fill it in.")
        if run.at_rest and "time" in read | self._read_by_the_model:
            raise row.error("it is measured at steady state, and the model depends on time. Give a finite time.")
        for name, own in self.net.all(Compartment).items() if before else ():
            kept = [species for species, home in self.concentrations.items() if home == name and species not in values]
            if kept and values.get(name, own.value) != before[0].get(name, own.value):
                raise row.error(
                    f"compartment {name} changes its size after {run.before}, and PEtab does not say whether "
                    f"{quoted(kept)} keep their amounts or their concentrations. Give it one size in both."
                )


def _settings(row: Row) -> list[tuple[str, str]]:
    return [(column, text) for column, text in row.cells.items() if column not in ("conditionId", "conditionName")]
