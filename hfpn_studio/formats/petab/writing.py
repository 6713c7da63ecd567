"""From a project's problem to PEtab."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import yaml

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.likelihood import noise_of_each
from hfpn_studio.estimation.problems.experiment import LAPLACE, LOGGED, Conditions
from hfpn_studio.estimation.quality.assessment import Assessment
from hfpn_studio.expressions import Expr, identifier, names_in, number, parse, symbol, to_text
from hfpn_studio.expressions.tree import call, node
from hfpn_studio.formats import sbml
from hfpn_studio.formats.petab.formulas import PLACEHOLDER, concentrations_in, to_petab
from hfpn_studio.formats.petab.parameters import columns_of
from hfpn_studio.formats.petab.tables import GAPS, table_of
from hfpn_studio.listing import quoted
from hfpn_studio.model import Derived, Entity, Formula, Parameter, Scope
from hfpn_studio.model.knockouts import switch_of, with_switches
from hfpn_studio.model.references import users
from hfpn_studio.priors import LogUniform, Prior
from hfpn_studio.project import Project

Cells = dict[str, Formula]

_RESERVED = {"time", "t", "inf", "Inf", "INF", "infinity", "Infinity", *GAPS}  # a table would not read them as ids
_RANGE = 1e4  # the factor by which a scale or a noise level may leave its present value


def write_files(project: Project, path: Path) -> dict[Path, bytes]:
    """The list of files at `path`, and the model and the four tables beside it."""
    try:
        writer = _Writer(project, path)
    except HfpnError as error:
        raise HfpnError(f"{path} cannot be written as PEtab: {error}") from None
    tables = {
        "conditions": writer.conditions,
        "observables": writer.observables,
        "measurements": writer.measurements,
        "parameters": list(writer.parameters.values()),
    }
    model, names = f"{path.stem}_model.xml", {kind: f"{path.stem}_{kind}.tsv" for kind in tables}
    problem = {f"{kind[:-1]}_files": [name] for kind, name in names.items() if kind != "parameters"}
    listed = {
        "format_version": 1,
        "parameter_file": names["parameters"],
        "problems": [{"sbml_files": [model]} | problem],
    }
    files = {path.with_name(names[kind]): table_of(rows) for kind, rows in tables.items()}
    return files | {path.with_name(model): writer.model, path: yaml.safe_dump(listed, sort_keys=False).encode()}


class _Writer:
    """`net` is what goes into the model, under names that are ids. `ids` leads to those from the problem's names."""

    def __init__(self, project: Project, path: Path) -> None:
        self.problem = problem = project.problem()
        self.free_run, self.data = problem.free_run, problem.free_run.data
        self._require_expressible()
        self.experiments = self.free_run.experiments
        self.net = with_switches(problem.net, [name for own in self.experiments for name in own.stop])
        plain = {own.name for own in self.net if _as_id(own.name) == own.name} - _RESERVED
        self._taken = plain | _RESERVED
        self.ids = {own.name: own.name if own.name in plain else self._new_id(own.name) for own in self.net}
        self._renaming = self.net.rename({old: new for old, new in self.ids.items() if old != new})
        self.whole = self.net.copy()  # with all that the observables read
        self.parameters: dict[str, Cells] = {}
        varied = {self.ids[name] for own in self.experiments for name in own.per_sample}
        self._placeholders = varied | set(filter(PLACEHOLDER.match, self.net.parameters))
        self._columns = {
            self.ids[name]: None
            for own in self.experiments
            for values in (*own.before, own.values, map(switch_of, own.stop))
            for name in values
            if self.ids[name] not in self._placeholders
        }
        self._strip_the_observation()
        self._unknowns()
        alone = Project(self.net)
        alone.layout = project.layout if not self._renaming.names else alone.layout
        self.model = sbml.write(alone)
        self.concentrations = concentrations_in(self.model, path)
        self.conditions: list[Cells] = []
        self.measurements: list[Cells] = []
        self._series: dict[str, tuple[str, dict[str, list[str]]]] = {}  # each one's id, and what fills its places
        self.observables = [self._observable(index) for index in range(len(self.data.series))]
        for index, conditions in enumerate(self.experiments):
            self._experiment(index, conditions)
        if not self.parameters:
            raise HfpnError("it has nothing to estimate. Mark each unknown value with a prior.")

    def _require_expressible(self) -> None:
        problem = self.problem
        if problem.model_step is not None:
            raise HfpnError(f"its model has a step of {problem.model_step:g}. Remove that, or use method='ode'.")
        if self.free_run.stochastic:
            raise HfpnError(f"{quoted(sorted(self.free_run.stochastic))} fire at random. Make them continuous.")
        if problem.settings.period is not None:
            raise HfpnError("period= counts each measurement half in two cycles. Leave it out.")
        for index, own in enumerate(self.free_run.experiments):
            if own.start != "initial":
                raise HfpnError(f"experiment {own.name!r} has start={own.start!r}. Use the initial values, or before=.")
            if own.inputs:
                raise HfpnError(
                    f"experiment {own.name!r} has other inputs for {quoted(own.inputs)}. "
                    "Build the signal from parameters, and set those with values=."
                )
            if len(own.before) - self._is_at_rest(index) > 1:
                raise HfpnError(
                    f"experiment {own.name!r} comes to rest more than once before it starts. Keep one rest."
                )

    def _is_at_rest(self, index: int) -> bool:
        """Whether the experiment only measures the steady state before it."""
        own, states = self.free_run.experiments[index], self.free_run.equations.state_names
        if not own.before or own.stop or self.data.times[index][-1] > 0:
            return False
        kept = {name: value for name, value in own.values.items() if not PLACEHOLDER.match(name)}
        return kept == {name: value for name, value in own.before[-1].items() if name not in states}

    def _new_id(self, wanted: str) -> str:
        stem = _as_id(wanted)
        name = next(
            own for n in range(len(self._taken) + 1) if (own := stem + f"_{n + 1}" * bool(n)) not in self._taken
        )
        self._taken.add(name)
        return name

    def _strip_the_observation(self) -> None:
        """An observable may not have the id of anything in the model, and a placeholder is no part of it."""
        observed = {self.ids[own] for own in self.data.observe.values() if own in self.problem.net.all(Derived)}
        while True:
            used = users(self.net)
            reading = {user for name in self._placeholders for user in used.get(name, ())}
            loose = [
                name for name in observed | reading | self._placeholders if name in self.net and not used.get(name)
            ]
            observed |= reading
            if not (
                loose := [name for name in loose if isinstance(self.net[name], Derived) or name in self._placeholders]
            ):
                break
            for name in loose:
                self.net.remove(name)
                self._taken.discard(name)
        for name in sorted(self._placeholders):
            if name in self.net:
                raise HfpnError(
                    f"{name!r} differs between samples, and the net itself uses it. Use it in observe= only."
                )

    def _unknowns(self) -> None:
        """Only a parameter that no condition sets can be estimated, so any other unknown is given one."""
        unknowns, starts = self.free_run.unknowns, self.problem.settings.start_priors
        values = self.free_run.equations.starting_values({}, unknowns.names)
        bounds = unknowns.theta(np.array([unknowns.lower, unknowns.upper])).T.tolist()
        for name, prior, (lower, upper) in zip(unknowns.names, unknowns.priors, bounds, strict=True):
            own = holder = self.ids[name]
            quantity = self.whole.quantity(own)
            changes = name in self.free_run.equations.state_index
            if not isinstance(quantity, Parameter) or changes or own in self._columns or own in self._placeholders:
                holder = self._new_id(f"{own}_initial" if changes else f"{own}_value")
                for net in (self.net, self.whole):
                    net.add_parameter(holder, values[name])
                    if own in net:
                        net.edit(own, value=holder, prior=None)
            else:
                self.net.edit(own, value=values[name])
            self._estimate(holder, values[name], columns_of(prior, starts.get(name, prior), lower, upper))

    def _estimate(self, name: str, value: float, cells: Cells) -> None:
        self.parameters[name] = {"parameterId": name, **cells, "nominalValue": value, "estimate": "1"}

    def _nuisance(self, wanted: str, value: float) -> Expr:
        """A scale or a noise level, which a problem works out for itself and PEtab must estimate."""
        if not value > 0:
            raise HfpnError(f"the {wanted.replace('_', ' of ', 1)} is 0 at the net's values. Fit the net first.")
        prior: Prior = LogUniform(value / _RANGE, value * _RANGE)
        name = self.whole.add_parameter(self._new_id(wanted), value).name
        self._estimate(name, value, columns_of(prior, prior, value / _RANGE, value * _RANGE))
        return symbol(name)

    def _observable(self, index: int) -> Cells:
        series, likelihood = self.data.series[index], self.free_run.likelihood
        model, given = likelihood.models[index], noise_of_each(self.data.series, self.problem.settings.noise)[index]
        observed = parse(str(self._renaming.formula(self.data.formulas[index])))
        if isinstance(given, str):
            noise = parse(str(self._renaming.formula(given)))
        elif likelihood.from_residuals[index]:
            noise = self._nuisance(f"noise_{series}", self.assessment.noise[series])
        else:
            noise = number(likelihood.fixed_noise[index])
        if likelihood.relative:
            scale = self._nuisance(f"scale_{series}", self.assessment.scales[series])
            observed = node("*", scale, observed)
            noise = node("*", scale, noise) if isinstance(given, str) and model not in LOGGED else noise
        if model in LAPLACE:
            noise = _without_factor(noise, "sqrt", 2) or node("/", noise, call("sqrt", 2))
        plain = _without_factor(noise, "ln", 10) if model in LOGGED else None
        name = self._new_id(f"observed_{series}" if _as_id(series) in self._taken else series)
        trees, places, meanings = {"observable": observed, "noise": plain or noise}, {}, dict[str, str]()
        cells: Cells = {"observableId": name}
        for kind, tree in trees.items():
            place = f"The {kind} formula of series {series!r}"
            read = names_in(Scope(self.whole).resolve(to_text(tree), place))
            places[kind] = [own for own in read if own in self._placeholders and own not in meanings]
            meanings |= {own: f"{kind}Parameter{n}_{name}" for n, own in enumerate(places[kind], 1)}
            cells[f"{kind}Formula"] = to_petab(tree, self.whole, self.concentrations, meanings, place)
        self._series[series] = name, places
        cells["observableTransformation"] = "log10" if plain else "log" if model in LOGGED else "lin"
        return cells | {"noiseDistribution": "laplace" if model in LAPLACE else "normal"}

    @cached_property
    def assessment(self) -> Assessment:
        return self.problem.assess()

    def _cell(self, value: Formula, place: str) -> Formula:
        """A number, or the id of a parameter, which then must be in the table."""
        if not isinstance(value, str):
            return value
        tree = parse(value)
        if tree.op == "number":
            return float(tree.value)
        element = self.whole.find(tree.value) if tree.op == "symbol" else None
        if element is not None and element.name in self.parameters:
            return element.name
        settled = isinstance(element, Parameter) and isinstance(element.value, float) and element.rate is None
        if element is None or not settled or element.name in {*self._columns, *self._placeholders}:
            raise HfpnError(f"{place} is {value!r:.80}, and PEtab takes a number or a constant parameter. Give one.")
        fixed: Cells = {"parameterScale": "lin", "lowerBound": "", "upperBound": ""}
        value = self.whole.quantity(element.name).value
        self.parameters[element.name] = {"parameterId": element.name, **fixed, "nominalValue": value, "estimate": "0"}
        return element.name

    def _renamed(self, values: Mapping[str, Formula]) -> Cells:
        return {self.ids[name]: self._renaming.formula(value) for name, value in values.items()}

    def _concentration(self, species: str, amount: Formula, place: str) -> Formula:
        home, tree = self.concentrations[species], parse(str(amount))
        if tree.op == "*" and tree.args[1] is symbol(home):
            return to_text(tree.args[0])
        size = getattr(self.whole[home], "value", None)
        steady = isinstance(size, float) and home not in {*self._columns, *self._assigned}
        if amount == 0 or (steady and size == 1):
            return amount
        if steady and isinstance(amount, float) and isinstance(size, float):
            return amount / size
        raise HfpnError(f"{place} is an amount, and PEtab takes a concentration. Write it as 'value * {home}'.")

    def _condition(self, wanted: str, values: Cells, experiment: str, own_row: bool) -> str:
        """The id of a row with these values. Rests that are alike share theirs."""
        cells: Cells = {}
        for name in self._columns:
            quantity, place = self.whole.quantity(name), f"in experiment {experiment!r}, the value of {name!r}"
            if name in values:
                value = self._concentration(name, values[name], place) if name in self.concentrations else values[name]
                cells[name] = self._cell(value, place)
            elif isinstance(quantity, Entity) or quantity.rate is not None or name in self._assigned:
                cells[name] = "NaN"
            else:
                plain = isinstance(quantity.value, float) or quantity.value in self.parameters
                cells[name] = quantity.value if plain else "NaN"
        for row in () if own_row else self.conditions:
            if cells.items() <= row.items():
                return str(row["conditionId"])
        self.conditions.append({"conditionId": (name := self._new_id(wanted)), **cells})
        return name

    @cached_property
    def _assigned(self) -> set[str]:
        return {self.ids[name] for name in self.free_run.equations.state_names}

    def _experiment(self, index: int, conditions: Conditions) -> None:
        data, title, at_rest = self.data, conditions.name, self._is_at_rest(index)
        values = self._renamed(conditions.values | dict.fromkeys(map(switch_of, conditions.stop), 0.0))
        stages = [*map(self._renamed, conditions.before), *[values] * (not at_rest)]
        wanted = title.removesuffix(" at steady state") if at_rest else title
        wanted = wanted if wanted[0].isalpha() else f"condition_{wanted}"
        run: Cells = {"simulationConditionId": self._condition(wanted, stages[-1], title, own_row=not at_rest)}
        if len(stages) > 1:
            run["preequilibrationConditionId"] = self._condition(f"before_{wanted}", stages[0], title, own_row=False)
        for point in np.flatnonzero(data.experiment[data.cell] == index).tolist():
            cell = data.cell[point]
            name, places = self._series[data.series[data.series_of[cell]]]
            given = values | self._renamed(data.variants[data.variant[cell]])
            time = math.inf if at_rest else data.time.item(cell)
            row: Cells = {"observableId": name, **run, "time": time, "measurement": data.values.item(point)}
            for kind, names in places.items():
                filled = (
                    self._cell(given.get(own, self.whole.quantity(own).value), f"a value of {own!r}") for own in names
                )
                row |= {f"{kind}Parameters": ";".join(map(str, filled))} if names else {}
            self.measurements.append(row)


def _as_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", identifier(name))


def _without_factor(tree: Expr, function: str, argument: float) -> Expr | None:
    """What is left of a product whose last factor is this call."""
    last = tree.args[1] if tree.op == "*" else tree
    matches = last is not tree and (last.op, last.value) == ("call", function)
    return tree.args[0] if matches and [own.value for own in last.args] == [argument] else None
