"""The free-running simulation of every experiment, for whole ensembles of values at once."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.compiler.equations import Equations
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood, Prediction, noise_of_each
from hfpn_studio.estimation.likelihoods.own_likelihood import Judged, OwnLikelihood, added
from hfpn_studio.estimation.problems.conditions import PerSample, place_of, with_formulas
from hfpn_studio.estimation.problems.experiment import Conditions, OwnSettings, Settings
from hfpn_studio.estimation.problems.measurements import Measurements, summing
from hfpn_studio.estimation.problems.settling import Settler
from hfpn_studio.estimation.problems.trial_runs import TrialRuns
from hfpn_studio.estimation.problems.unknowns import Unknowns
from hfpn_studio.expressions import Expr, evaluate, names_in
from hfpn_studio.expressions.tree import INEQUALITIES, dependents
from hfpn_studio.model import Net
from hfpn_studio.model.inputs import with_inputs
from hfpn_studio.model.knockouts import switch_of, with_switches
from hfpn_studio.model.reactions import with_jumps
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine, Outcome
from hfpn_studio.simulation.steady import steady_markings
from hfpn_studio.simulation.trajectory import look_up

TRIAL_STEPS = 10**6  # after which a search gives up on a run under error control

Rests = dict[str, Floats]  # markings (member, state), by the conditions that lead to them


class Values(NamedTuple):
    """Named values for an ensemble."""

    names: Sequence[str]
    columns: Floats  # (name, member)


class Pace(NamedTuple):
    """How runs are made: on a grid, or with no `step` by error control; and until `stop` is set."""

    step: float | None
    stop: Ints = GO_ON
    most_steps: int = 0
    rtol: float | None = None


def mean_field(net: Net) -> Net:
    """The net with each stochastic process as a flow at its mean rate, and what those move as amounts."""
    smooth = net.copy()
    for process in net.processes.values():
        if process.kind == "stochastic":
            smooth.put(replace(process, kind="continuous"))
            for arc in process.arcs:
                if arc.kind in ("input", "output"):
                    smooth.edit(arc.entity, kind="continuous")
    return smooth


def _state_of(tree: Expr) -> int:
    """The number of the state that the tree is, or −1."""
    return int(tree.value[1:]) if tree.op == "symbol" and tree.value[0] == "x" else -1


class FreeRun:
    """A snapshot of a problem, compiled. `observed` and `noise` are each series' trees.

    Stochastic processes run at their mean rates, unless it is to be `random`. `own` is the likelihood if it is the
    user's own, and otherwise None.
    """

    sent_once = True  # to a cluster, for a whole job

    def __init__(
        self,
        net: Net,
        data: Measurements,
        experiments: Sequence[Conditions],
        settings: Settings,
        random: bool = False,
        pooled: bool = True,
    ) -> None:
        self.data, self.experiments = data, experiments
        net = with_switches(net, [name for conditions in experiments for name in conditions.stop])
        net = with_jumps(net) if settings.method == "ssa" else net
        self.stochastic = {name for name, process in net.processes.items() if process.kind == "stochastic"}
        self.averaged = not random and bool(self.stochastic)

        observed = {f"What series {name!r} observes": f for name, f in zip(data.series, data.formulas, strict=True)}
        noise = {
            f"The noise of series {name!r}": level if isinstance(level, str) else 1.0
            for name, level in zip(data.series, noise_of_each(data.series, settings.noise), strict=True)
        }
        driven, inputs = with_inputs(net if random else mean_field(net), [own.inputs for own in experiments])
        driven, numbers = with_formulas(driven, [stage for own in experiments for stage in (*own.before, own.values)])
        each = iter(numbers)
        # For each experiment, the numbers that hold in each rest before it, and then in the experiment itself.
        self.stages = [
            [*(next(each) for _ in own.before), next(each) | signals | dict.fromkeys(map(switch_of, own.stop), 0.0)]
            for own, signals in zip(experiments, inputs, strict=True)
        ]
        of_samples = {place_of(f): f for own in data.variants for f in own.values() if isinstance(f, str)}
        self.equations = Equations(driven, observed | noise | of_samples)
        self.per_sample = PerSample(self.equations, data, [name for own in experiments for name in own.per_sample])
        self.engine = Engine(self.equations)
        trials = TrialRuns(self.engine, settings.step_of(net))
        data.span = data.span or trials.time_scale()
        levels = {}
        if any(conditions.start == "estimated" for conditions in experiments):
            levels = trials.levels(data.span, 0.0 if settings.relative else float(np.abs(data.means).max()))
        self.unknowns = Unknowns(net, experiments, levels)
        self.observed = [self.equations.extras[place] for place in observed]
        self.own = OwnLikelihood(self, settings) if isinstance(settings, OwnSettings) else None
        self.likelihood = self.own or Likelihood(data, settings, len(self.unknowns), pooled)
        self.most_members = self.own.most_members if self.own else 2**31  # that should be run together
        self.noise = [self.equations.extras[place] for place in noise] if self.likelihood.by_formula.any() else None
        read = names_in(*self.equations.extras.values())
        self._recorded = np.array([int(name[1:]) for name in read if name[0] == "x"], np.int64)
        if self.own:  # which may read anything
            self._recorded = self.engine.every_state
        self.cells = [np.flatnonzero(data.experiment == index) for index in range(len(experiments))]
        self.settler = Settler(self.engine, data.span)
        self.settles = any(conditions.start == "settled" for conditions in experiments)
        self.has_jumps = bool(self.equations.structure.jumps)
        self.has_switches = self._has_switches()

    def _has_switches(self) -> bool:
        """Whether some rate or observable changes in steps as a state or an unknown changes."""
        structure, index = self.equations.structure, self.equations.input_index
        varying = {state.symbol for state in structure.states}
        varying |= {structure.inputs[index[name]] for name in self.unknowns.names if name in index}
        trees = [*(flow.rate for flow in structure.flows), *self.observed]
        return any(part.op in (*INEQUALITIES, "floor", "ceil") for part in dependents(trees, varying))

    def values_at(self, z: Floats) -> Values:
        """The unknowns' values for z (member, unknown)."""
        return Values(self.unknowns.names, self.unknowns.theta(z).T)

    def fixed_in(self, experiment: int) -> dict[str, float]:
        """NaN stands for a value that follows a formula."""
        return self.stages[experiment][-1]

    def sources(self, experiment: int, names: Sequence[str], stage: int = -1) -> dict[str, int]:
        """For each quantity that takes one of the named values in this experiment, that name's position."""
        fixed, aliases = self.stages[experiment][stage], self.unknowns.aliases[experiment]
        position = {name: index for index, name in enumerate(names)}
        own = {quantity: position[alias] for quantity, alias in aliases.items() if alias in position}
        shared = {name: at for name, at in position.items() if name in self.equations.input_index and name not in fixed}
        return shared | own

    def stage_batch(self, experiment: int, stage: int, values: Values, pace: Pace) -> Batch:
        """From the initial values. Its first rows are those of `sources`."""
        sources = self.sources(experiment, values.names, stage)
        fixed = {name: value for name, value in self.stages[experiment][stage].items() if not math.isnan(value)}
        columns = np.empty((len(sources) + len(fixed), values.columns.shape[1]))
        columns[: len(sources)] = values.columns[list(sources.values())]
        columns[len(sources) :] = np.array(list(fixed.values()))[:, None]
        rows = np.array([self.equations.input_index[name] for name in (*sources, *fixed)], np.int64)
        times = self.data.times[experiment]
        return Batch(times, pace.step, rows, columns, self._recorded, most_steps=pace.most_steps, rtol=pace.rtol)

    def carried_into(self, experiment: int, stage: int) -> Mask:
        """The states that a stage takes over from the rest before it."""
        return np.array([name not in self.stages[experiment][stage] for name in self.equations.state_names], bool)

    def _after_rest(self, experiment: int, values: Values, pace: Pace, rests: Rests) -> Batch:
        batch, stages = self.stage_batch(experiment, 0, values, pace), self.stages[experiment]
        for stage in range(1, len(stages)):
            if (key := repr(stages[:stage])) not in rests:
                rests[key] = steady_markings(self.engine, batch, pace.stop).markings[:, 0]
            batch, marking = self.stage_batch(experiment, stage, values, pace), rests[key].copy()
            for state in np.flatnonzero(~self.carried_into(experiment, stage)).tolist():
                start = self.equations.structure.states[state].start
                marking[:, state, None] = evaluate(start, partial(look_up, self.engine, batch, marking))
            marking[np.isnan(rests[key]).any(axis=1)] = np.nan
            batch = self.settler.started(batch, marking)
        return batch

    def batches(self, values: Values, pace: Pace) -> list[Batch]:
        """Of all experiments, which share the rests that they have in common."""
        rests: Rests = {}
        return [self.batch(index, values, pace, rests=rests) for index in range(len(self.experiments))]

    def batch(
        self, experiment: int, values: Values, pace: Pace, *, settle: bool = True, rests: Rests | None = None
    ) -> Batch:
        """The runs of one experiment, with outputs at its measured times."""
        if settle and self.experiments[experiment].before:
            return self._after_rest(experiment, values, pace, {} if rests is None else rests)
        batch = self.stage_batch(experiment, -1, values, pace)
        if settle and self.experiments[experiment].start == "settled":
            return self.settler.settled(batch, pace.stop, lambda trial: self._mismatch(experiment, trial, pace))
        return batch

    def run(self, batch: Batch, pace: Pace) -> Outcome:
        return self.engine.run(batch, lanes=LANES, stop=pace.stop)

    def read(self, trees: Sequence[Expr], batch: Batch, outcome: Outcome) -> Floats:
        """(member, tree, time); NaN throughout for a member that failed."""
        values = np.empty((len(outcome.faults), len(trees), len(batch.times)))
        for index, tree in enumerate(trees):
            values[:, index] = evaluate(tree, lambda name: look_up(self.engine, batch, outcome.markings, name))
        values[outcome.faults != 0] = np.nan
        return values

    def sample(
        self, experiment: int, z: Floats, pace: Pace, times: Floats, *, settle: bool = True
    ) -> tuple[Floats, Floats]:
        """The markings (member, time, state) and the series (member, series, time) at any times."""
        batch = self.batch(experiment, self.values_at(z), pace, settle=settle)
        batch = batch._replace(times=times, recorded=self.engine.every_state)
        outcome = self.run(batch, pace)
        return outcome.markings, self.read(self.observed, batch, outcome)

    def at_cells(self, cells: Ints, trees: Sequence[Expr], batch: Batch, markings: Floats) -> Floats:
        """(cell, member), for cells whose times are among the batch's. `trees` has one for each series."""
        series, moments = self.data.series_of[cells], np.searchsorted(batch.times, self.data.time[cells])
        # Most series are states as they are, and those are all read at once.
        column_of = dict(zip(batch.recorded.tolist(), range(len(batch.recorded)), strict=True))
        columns = np.array([column_of.get(_state_of(tree), -1) for tree in trees], np.int64)[series]
        if (direct := columns >= 0).all():
            return markings.transpose(1, 2, 0)[moments, columns]
        values = np.empty((len(cells), len(markings)))
        values[direct] = markings.transpose(1, 2, 0)[moments[direct], columns[direct]]

        def look_up_at(own: Mask, name: str) -> Floats:
            if name in self.per_sample.columns:
                return self.per_sample.columns[name][None, cells[own]]
            found = np.atleast_2d(look_up(self.engine, batch, markings, name))
            return found if name[0] == "u" else found[:, moments[own]]

        for index in np.unique(series[~direct]).tolist():
            own = series == index
            tree = self.per_sample.applied(trees[index])
            values[own] = evaluate(tree, partial(look_up_at, own)).T
        return values

    def _at_cells(self, experiment: int, trees: Sequence[Expr], batch: Batch, outcome: Outcome) -> Floats:
        values = self.at_cells(self.cells[experiment], trees, batch, outcome.markings)
        values[:, outcome.faults != 0] = np.nan
        return values.T

    def predict(self, values: Values, pace: Pace) -> Prediction:
        return self.predict_from(self.batches(values, pace), pace)

    def log_likelihood(self, values: Values, pace: Pace) -> Floats:
        return self.likelihood.score(self.predict(values, pace)).log_likelihood

    def predict_from(self, batches: Sequence[Batch], pace: Pace) -> Prediction:
        return self.prediction_of(batches, (self.run(batch, pace) for batch in batches))

    def prediction_of(self, batches: Sequence[Batch], outcomes: Iterable[Outcome]) -> Prediction:
        predicted = np.empty((batches[0].columns.shape[1], len(self.data.means)))
        noise, judged = None if self.noise is None else np.empty_like(predicted), []
        for experiment, (batch, outcome, cells) in enumerate(zip(batches, outcomes, self.cells, strict=True)):
            predicted[:, cells] = self._at_cells(experiment, self.observed, batch, outcome)
            if noise is not None and self.noise is not None:
                noise[:, cells] = self._at_cells(experiment, self.noise, batch, outcome)
            if self.own:
                judged.append(self.own.of_runs(experiment, batch, outcome.markings, outcome.faults))
        return Judged.of(predicted, added(judged)) if self.own else Prediction(predicted, noise)

    def _mismatch(self, experiment: int, batch: Batch, pace: Pace) -> Floats:
        """How badly each member matches this experiment alone, in squares relative to each series' spread."""
        if self.own:
            outcome = self.run(batch, pace)
            return np.minimum(-self.own.of_runs(experiment, batch, outcome.markings, outcome.faults), 1e300)
        cells, likelihood = self.cells[experiment], self.likelihood
        predicted = self._at_cells(experiment, self.observed, batch, self.run(batch, pace))
        series, means = self.data.series_of[cells], likelihood.means[cells]
        matrix = summing(series, len(self.data.series))

        def in_series(terms: Floats) -> Floats:
            return (terms @ matrix.T)[..., series]

        with np.errstate(all="ignore"):
            if likelihood.logged.any():
                gaps = likelihood.on_noise_scale(predicted, series) - means
                gaps -= likelihood.relative * in_series(gaps) / np.bincount(series)[series]
            else:
                if likelihood.relative:
                    predicted = predicted * in_series(predicted * means) / (in_series(predicted**2) + 1e-300)
                gaps = predicted - means
            noise = np.where(np.isnan(likelihood.fixed_noise), likelihood.spread, likelihood.fixed_noise)
            return np.nan_to_num(np.square(gaps / noise[series]) @ likelihood.weights[cells], nan=1e300, posinf=1e300)
