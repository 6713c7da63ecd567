"""Derivatives of the free run by z = log θ, from forward sensitivities with one unknown in each lane."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.compiler.equations import Change, Flow
from hfpn_studio.compiler.softening import Softener
from hfpn_studio.compiler.tangents import tangents_of
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.derivatives.ode_slopes import OdeSlopes
from hfpn_studio.estimation.derivatives.readout import Readout, Tangents
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood, Prediction, Score
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.problems.measurements import summing
from hfpn_studio.estimation.problems.settling import Settler
from hfpn_studio.expressions import Expr, names_in
from hfpn_studio.expressions.tree import symbol
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.tangents import TangentEngine

_MOST_NUMBERS = 2**23  # in the outputs of one run of an ensemble
_WINDOW = 1024  # times at which a `Settler` looks at each state
# Half the width of a difference in z. On a grid, what fires or switches moves by whole steps.
_SHIFT, _WIDE_SHIFT = 1e-3, 1e-2


class Sensitivities:
    """With a `width` above 0, values and slopes are those of the net with softened switches, which is `free_run`.

    On a grid, a hard switch has the slope 0 that it has between any two of its leaps. Central differences stand
    in for events and timed processes, and for a start that settles to no steady state.
    `exact` is False for a net that fires, and from the first such use on.

    Safe to share among threads.
    """

    def __init__(self, free_run: FreeRun, width: float = 0.0) -> None:
        if not 0 <= width < np.inf:
            raise HfpnError(f"width={width!r} is not allowed. Give a share of each threshold, or 0 for hard switches.")
        names = free_run.unknowns.names
        self._sources = [free_run.sources(index, names) for index in range(len(free_run.experiments))]
        self._varying = sorted({free_run.equations.input_index[name] for own in self._sources for name in own})
        self._hard = free_run.has_switches and not width
        self.free_run = _softened(free_run, self._varying, width) if free_run.has_switches and width else free_run
        self.exact = not free_run.has_jumps
        self._doubled = copy(self.free_run)  # reads the runs that carry tangents
        self._doubled.engine = engine = TangentEngine(self.free_run.equations, self._varying)
        self._settler = Settler(engine, free_run.data.span)

        @lru_cache(maxsize=8)
        def extended(trees: tuple[Expr, ...]) -> tuple[list[Expr], list[int]]:
            both = [*trees, *tangents_of(trees, engine.tangents)]
            return both, [int(name[1:]) for name in names_in(*both) if name[0] == "x"]

        self._extended = extended

    def linearise(self, z: Floats, pace: Pace) -> tuple[Prediction, Floats, Floats | None]:
        """For z (member, unknown): the prediction, its slopes (member, cell, unknown), and those of noise formulas.

        All are NaN in an experiment whose run fails.
        """
        if pace.step is None and not (self.free_run.settles or self.free_run.has_jumps):
            values, slopes = self._of_the_engine(z, pace)
            self.exact &= self._of_the_engine.exact
        elif self.free_run.per_sample.columns:
            values, slopes = self._by_way_of_states(z, pace)
        else:
            values, slopes = self._along_paths(z, pace)
        if len(values) == 1:
            return Prediction(values[0], None), slopes[0], None
        return Prediction(*values), slopes[0], slopes[1]

    @cached_property
    def _of_the_engine(self) -> OdeSlopes:
        return OdeSlopes(self.free_run)

    @cached_property
    def _readout(self) -> Readout:
        return Readout(self.free_run)

    def _by_way_of_states(self, z: Floats, pace: Pace) -> tuple[Floats, Floats]:
        free_run, runs = self.free_run, []
        states = [free_run.equations.structure.states[state].symbol for state in self._readout.recorded]
        for experiment in range(len(free_run.experiments)):
            markings, slopes = (own.swapaxes(1, 2) for own in self.paths(experiment, z, pace, states))
            runs.append(Tangents(markings, slopes, np.arange(z.shape[1])))
        return self._readout(free_run.unknowns.theta(z), runs)

    def _along_paths(self, z: Floats, pace: Pace) -> tuple[Floats, Floats]:
        free_run, data = self.free_run, self.free_run.data
        trees, kinds = [*free_run.observed, *(free_run.noise or ())], 1 if free_run.noise is None else 2
        values = np.empty((kinds, len(z), len(data.time)))
        slopes = np.empty((*values.shape, z.shape[1]))
        for experiment, cells in enumerate(free_run.cells):
            found = self.paths(experiment, z, pace, trees)
            moments = np.searchsorted(data.times[experiment], data.time[cells])
            for kind in range(kinds):
                rows = data.series_of[cells] + kind * len(data.series)
                values[kind][:, cells], slopes[kind][:, cells] = (own[:, rows, moments] for own in found)
        return values, slopes

    def gradient(self, z: Floats, pace: Pace) -> tuple[Floats, Floats]:
        """The log-likelihood (member,) and its gradient (member, unknown). Where a run fails they are −∞ and 0.

        Scales and unknown noise are at their optimum or at a limit, so their own changes add nothing.
        """
        likelihood = self.free_run.likelihood
        prediction, slopes, noise_slopes = self.linearise(z, pace)
        score = likelihood.score(prediction)
        with np.errstate(all="ignore"):
            series, pulls = likelihood.data.series_of, likelihood.pulls(score)[0]
            if likelihood.laplace.any():
                pulls = np.where(likelihood.laplace[series], _laplace_pulls(likelihood, score), pulls)
            pulls = np.where(likelihood.logged[series], pulls / prediction.values, pulls * score.scales[:, series])
            found = -np.einsum("mc,mcu->mu", pulls, slopes)
            if noise_slopes is not None and prediction.noise is not None:
                found -= np.einsum("mc,mcu->mu", likelihood.noise_pulls(score)[0] / prediction.noise, noise_slopes)
        return score.log_likelihood, np.where(np.isfinite(found) & np.isfinite(score.log_likelihood)[:, None], found, 0)

    def paths(self, experiment: int, z: Floats, pace: Pace, trees: Sequence[Expr]) -> tuple[Floats, Floats]:
        """Any trees (member, tree, time) at one experiment's measured times, and their slopes (…, unknown)."""
        free_run, times = self.free_run, len(self.free_run.data.times[experiment])
        values = np.empty((len(z), len(trees), times))
        slopes = np.zeros((*values.shape, z.shape[1]))
        active = list(self._sources[experiment].values())
        outputs = max(times, _WINDOW * free_run.settles) * 2 * (len(free_run.engine.every_state) + len(trees))
        size = max(1, _MOST_NUMBERS // (outputs * max(1, len(active))))
        by_differences = free_run.has_jumps or (self._hard and pace.step is None)
        by_differences |= bool(free_run.experiments[experiment].before)
        for first in range(0, len(z), size):
            members = np.arange(first, min(first + size, len(z)))
            lost = np.ones(len(members), bool)
            if not by_differences:
                batch = free_run.batch(experiment, free_run.values_at(z[members]), pace, settle=False)
                settles = free_run.experiments[experiment].start == "settled"
                lost = self._is_restless(batch, pace) if settles else ~lost
                batch, own = batch._replace(columns=batch.columns[:, ~lost]), members[~lost]
                if own.size:
                    seeds = np.zeros((len(batch.rows), len(own), len(active)))
                    by_z = free_run.unknowns.slopes(free_run.unknowns.theta(z[own]))
                    seeds[range(len(active)), :, range(len(active))] = by_z[:, active].T
                    values[own], found = self.follow(batch, seeds, pace, trees, settles)
                    slopes[own[:, None], :, :, active] = np.moveaxis(found, -1, 1)
            if lost.any():
                self.exact = False
                values[members[lost]], slopes[members[lost]] = self._differences(
                    experiment, z[members[lost]], pace, trees
                )
        return values, slopes

    def follow(
        self, batch: Batch, seeds: Floats, pace: Pace, trees: Sequence[Expr], settles: bool = False
    ) -> tuple[Floats, Floats]:
        """Trees (member, tree, time) over a batch of `free_run`, and their slopes (…, direction).

        `seeds` (row, member, direction) says how the batch's unknowns and states change along each direction.
        """
        inputs, states = len(self.free_run.equations.defaults), len(self.free_run.engine.every_state)
        members, directions = seeds.shape[1:]
        lanes, is_state = max(1, directions), batch.rows >= inputs
        seeded = is_state | np.isin(batch.rows, self._varying)
        rows = batch.rows + is_state * len(self._varying)
        tangent_rows = np.where(is_state, rows + states, inputs + np.searchsorted(self._varying, batch.rows))
        columns = np.zeros((len(rows) + seeded.sum(), members, lanes))
        columns[: len(rows)], columns[len(rows) :, :, :directions] = batch.columns[:, :, None], seeds[seeded]
        both, recorded = self._extended(tuple(trees))
        batch = batch._replace(
            rows=np.append(rows, tangent_rows[seeded]),
            columns=columns.reshape(len(columns), members * lanes),
            recorded=np.array(recorded, np.int64),
        )
        if settles:
            markings = self._settler.approach(batch, pace.stop)[0][:, -1].T
            state_rows = inputs + len(self._varying) + np.arange(2 * states)
            batch = batch._replace(rows=np.append(batch.rows, state_rows), columns=np.vstack([batch.columns, markings]))
        found = self._doubled.read(both, batch, self._doubled.run(batch, pace))
        found = found.reshape(members, lanes, 2, len(trees), len(batch.times))
        return found[:, 0, 0], np.moveaxis(found[:, :directions, 1], 1, -1)

    def _is_restless(self, batch: Batch, pace: Pace) -> Mask:
        _, periods, unsettled = self.free_run.settler.approach(batch, pace.stop)
        return np.isfinite(periods) | unsettled

    def _differences(self, experiment: int, z: Floats, pace: Pace, trees: Sequence[Expr]) -> tuple[Floats, Floats]:
        """Central ones, or one-sided at a prior's bound and beside a run that fails."""
        free_run, active = self.free_run, list(self._sources[experiment].values())
        active = list(range(z.shape[1])) if free_run.experiments[experiment].before else active
        leaps = pace.step is not None and (free_run.has_jumps or self._hard)
        moves = (_WIDE_SHIFT if leaps else _SHIFT) * np.eye(z.shape[1])[active]
        lower, upper = np.minimum(z, free_run.unknowns.lower), np.maximum(z, free_run.unknowns.upper)
        points = np.clip(z + np.vstack([np.zeros(z.shape[1]), moves, -moves])[:, None], lower, upper)
        batch = free_run.batch(experiment, free_run.values_at(np.concatenate(points)), pace)
        batch = batch._replace(recorded=free_run.engine.every_state)
        found = free_run.read(trees, batch, free_run.run(batch, pace)).reshape(len(points), len(z), len(trees), -1)
        usable = np.isfinite(found[1:])
        rises = np.where(usable, found[1:], found[0]).reshape(2, len(active), *found.shape[1:])
        runs = (usable * np.abs(points[1:] - z).sum(axis=2)[:, :, None, None]).reshape(rises.shape).sum(axis=0)
        slopes = np.zeros((*found.shape[1:], z.shape[1]))
        with np.errstate(invalid="ignore"):
            slopes[..., active] = np.moveaxis((rises[0] - rises[1]) / np.where(runs > 0, runs, 1), 0, -1)
        return found[0], slopes


def _softened(free_run: FreeRun, varying: Sequence[int], width: float) -> FreeRun:
    """The width is one more input, so all widths share their kernels."""
    soft, equations, structure = copy(free_run), copy(free_run.equations), free_run.equations.structure
    slot = symbol(f"u{len(structure.inputs)}")
    variables = {*(state.symbol for state in structure.states), *(structure.inputs[index] for index in varying)}
    soften = Softener(variables, slot).at({})
    flows = tuple(
        Flow(soften(rate), tuple(Change(state, soften(take), soften(give)) for state, take, give in changes))
        for rate, changes in structure.flows
    )
    equations.structure = structure._replace(inputs=(*structure.inputs, slot), flows=flows)
    equations.defaults = np.append(equations.defaults, width)
    soft.equations, soft.engine = equations, Engine(equations)
    soft.settler = Settler(soft.engine, free_run.data.span)
    soft.observed = list(map(soften, free_run.observed))
    soft.noise = free_run.noise and list(map(soften, free_run.noise))
    return soft


def _laplace_pulls(likelihood: Likelihood, score: Score) -> Floats:
    """The slope of −log-likelihood by each fitted cell.

    A scale is a weighted median, which stays on one point. That point's pull is what balances all the others.
    """
    data, fitted = likelihood.data, score.fitted[:, likelihood.data.cell]
    gaps = fitted - likelihood.points
    met = np.abs(gaps) <= 1e-12 * np.abs(likelihood.points)
    signs = np.where(met, 0.0, np.sign(gaps))
    if likelihood.relative:
        series = data.series_of[data.cell]
        own = summing(series, len(data.series)).T
        balance = -((signs * fitted) @ own) / ((met * np.abs(fitted)) @ own + 1e-300)
        signs = np.where(met, balance[:, series] * np.sign(fitted), signs)
    return np.sqrt(2) * data.weight * data.sum_by_cell(signs) / score.noise
