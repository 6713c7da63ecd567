"""What all starts of a smoothness-prior search share: the grid, the scales and the first guess at the paths.

Every constant here is relative to the data's span and the entities' levels, so units do not matter.
"""

from collections.abc import Mapping
from copy import copy

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.problems.measurements import Cells
from hfpn_studio.estimation.smoothness.link import LINK_FIELDS, compile_links
from hfpn_studio.estimation.smoothness.objective import Chain
from hfpn_studio.expressions import number
from hfpn_studio.expressions.tree import INEQUALITIES, postorder

_PRIOR_DRAWS = 64
_HOP, _HOPPING = 0.7, 2.5  # the spread in z of a threshold's hop, and how many hop at once
_SHARPEST = 30.0  # the most precision that a path can use, given its grid and its softened switches
_SCALE_SPREAD = 0.3  # of the logarithm of a scale, about its first guess


class Groundwork:
    """The unknowns here are the problem's, and then the logarithm of each scale if there are any.

    `step` is the model's own step, or 0 for its limit; `pace` is for trial runs. Unless `soft`,
    switches stay hard.
    """

    @staticmethod
    def suits(free_run: FreeRun, pace: Pace) -> bool:
        """The paths are explicit steps of flows in θ = exp(z), and a series is one formula along all of them."""
        usual = not (free_run.has_jumps or free_run.unknowns.signed.any())
        usual &= all(free_run.per_sample.applied(tree) is tree for tree in free_run.observed)
        return usual and bool(free_run.equations.structure.flows) and pace.step is not None

    def __init__(self, free_run: FreeRun, cells: Cells, step: float, pace: Pace, soft: bool = True) -> None:
        self.free_run, self.cells, self.step = free_run, cells, step
        equations, data, unknowns = free_run.equations, free_run.data, free_run.unknowns
        experiments, series = range(len(free_run.experiments)), len(data.series)
        relative = free_run.likelihood.relative
        self.count = len(unknowns) + series * relative

        filled = [
            {equations.input_index[name]: at for name, at in free_run.sources(index, unknowns.names).items()}
            | {len(equations.defaults) + s: len(unknowns) + s for s in range(series * relative)}
            for index in experiments
        ]
        self._slots = sorted({slot for own in filled for slot in own})
        self._sources = np.array([[own.get(slot, -1) for slot in self._slots] for own in filled], np.int64)
        self._inputs = np.tile(np.append(equations.defaults, np.ones(series))[:, None], (len(filled), 1, LANES))
        for index in experiments:
            for name, value in free_run.fixed_in(index).items():
                self._inputs[index, equations.input_index[name]] = value
        self.kernels = compile_links(equations.structure, tuple(free_run.observed), tuple(self._slots), soft)

        states = equations.structure.states
        bounds = [(state.lower or number(-np.inf), state.upper or number(np.inf)) for state in states]
        self._bounds = np.array([[equations.value_of(bound) for bound in pair] for pair in bounds])
        place = {state.symbol: index for index, state in enumerate(states)}
        self._direct = {s: place[tree] for s, tree in enumerate(free_run.observed) if tree in place}
        self._sizes = np.bincount(cells.series_of, np.abs(cells.means)) / np.bincount(cells.series_of)  # of each series
        self._sizes[self._sizes == 0] = 1.0
        self._scales, self.levels = self._typical_values(pace)

        self.units = self.levels.copy()  # what each state's system residual is relative to
        self.units[list(self._direct.values())] = self._sizes[list(self._direct)]
        read = set(postorder(*free_run.observed))
        tests = (
            part for part in postorder(*(flow.rate for flow in equations.structure.flows)) if part.op in INEQUALITIES
        )
        tested = set(postorder(*tests))
        inputs = {
            equations.structure.inputs[slot]: at for own in filled for slot, at in own.items() if at < len(unknowns)
        }
        self.thresholds = np.isin(np.arange(len(unknowns)), [at for tree, at in inputs.items() if tree in tested])
        self.precision = np.ones(len(cells.means))  # of each cell, as a multiple of that which steers the search
        self.measured = np.array([state.symbol in read for state in states])

    def by_lane(self, values: Mapping[str, Floats]) -> "Groundwork":
        """The same, where each lane has its own values of some known quantities."""
        other = copy(self)
        other._inputs = self._inputs.copy()
        for name, column in values.items():
            other._inputs[:, self.free_run.equations.input_index[name]] = column
        return other

    def knowing_the_noise(self, z: Floats, pace: Pace) -> "Groundwork":
        """The same, where sharp stages trust the data as much as the likelihood does at z. The cells are the data's."""
        other, free_run = copy(self), self.free_run
        likelihood, score = free_run.likelihood, posterior(free_run, pace, z[None])[1]
        noise = score.noise[0] * np.where(likelihood.logged[self.cells.series_of], self.cells.means, 1.0)
        with np.errstate(all="ignore"):
            ratio = np.sqrt(likelihood.weights) / noise / self._certainty()
        other.precision = np.clip(np.nan_to_num(ratio), 1.0, _SHARPEST)
        return other

    def _typical_values(self, pace: Pace) -> tuple[Floats, Floats]:
        """Each series' scale and each state's level, from the data and from runs at draws from the priors."""
        free_run, found = self.free_run, []
        z, times = free_run.unknowns.starts(0, range(_PRIOR_DRAWS)), np.linspace(0, free_run.data.span, 17)
        for index in range(len(free_run.experiments)):
            markings, series = free_run.sample(index, z, pace, times, settle=False)
            means = np.hstack([np.abs(markings).mean(axis=1), np.abs(series).mean(axis=2)])
            means = means[np.isfinite(means).all(axis=1)]
            found.append(np.median(means, axis=0) if len(means) else np.zeros(means.shape[1]))
        levels, observed = np.split(np.max(found, axis=0), [len(self._bounds)])
        scales = np.ones(len(observed))
        if free_run.likelihood.relative:
            scales = self._sizes / np.where(observed > 0, observed, self._sizes)
        levels[list(self._direct.values())] = (self._sizes / scales)[list(self._direct)]
        present = levels > 1e-30 * levels.max()
        return scales, np.where(present, levels, np.median(levels[present]) if present.any() else 1.0)

    def nodes(self, intervals: float) -> list[Floats]:
        """Each experiment's grid: the measured times, with the gaps cut into about `intervals` parts in all."""
        grids = []
        for index, measured in enumerate(self.free_run.data.times):
            times = np.union1d(0.0, self.cells.time[self.cells.experiment == index])
            gaps = np.diff(times)
            parts = np.ceil(intervals * np.maximum(gaps / (measured[-1] or 1), 0.5 / (len(measured) + 1)) - 0.01)
            if self.step:
                parts = np.minimum(parts, np.round(gaps / self.step))
            counts = np.maximum(1, parts.astype(np.int64))
            within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            grids.append(
                np.append(within * np.repeat(gaps / counts, counts) + np.repeat(times[:-1], counts), times[-1])
            )
        return grids

    def chain(self, grids: list[Floats], sharpness: float = 0.0) -> Chain:
        free_run, cells, span = self.free_run, self.cells, self.free_run.data.span
        series, blocks, certainty = len(self._sizes), [], self._certainty() * self.precision**sharpness
        for index, grid in enumerate(grids):
            dt = np.diff(grid, prepend=0.0)
            length = np.where(dt > 0, dt, dt[1] if len(dt) > 1 else span / 100)
            alpha = np.minimum(1.0, 0.5 + self.step / (2 * length))
            stiffness = np.sqrt(span / np.maximum(length, 1e-4 * span))  # or two close times would lock the path
            if free_run.experiments[index].start == "settled" or free_run.experiments[index].before:
                stiffness[0] *= 1e-3  # its start is free here, and the free run settles it afterwards
            block = np.zeros((len(grid), len(LINK_FIELDS) + 2 * series))
            block[:, : len(LINK_FIELDS)] = np.transpose([dt, alpha, grid - alpha * dt, grid, dt == 0, stiffness])
            own = np.flatnonzero(cells.experiment == index)
            nodes, columns = np.searchsorted(grid, cells.time[own]), len(LINK_FIELDS) + cells.series_of[own]
            block[nodes, columns], block[nodes, columns + series] = cells.means[own], certainty[own]
            blocks.append(block)
        links = np.concatenate(blocks)
        first_node = np.cumsum([0, *map(len, grids)])
        slot_of = np.full((len(grids), self.count + 1), -1)
        np.put_along_axis(slot_of, self._sources, np.arange(len(self._slots)), axis=1)
        damping = np.concatenate([np.full(len(grid), 1 / len(grid)) for grid in grids])[:, None] / self.levels**2
        kernels, slots = self.kernels, np.array(self._slots, np.int64)
        return Chain(
            *(kernels.plan, kernels.entries, kernels.first_entry, links, first_node),
            *(self._inputs, slots, self._sources, slot_of, self._bounds, damping),
        )

    def _certainty(self) -> Floats:
        """1/σ of each cell. This σ only steers the search, and is that of a rough fit, whatever the noise is."""
        cells = self.cells
        counts = np.bincount(cells.series_of)
        centres = np.bincount(cells.series_of, cells.means) / counts
        spread = np.sqrt(np.bincount(cells.series_of, np.square(cells.means - centres[cells.series_of])) / counts)
        noise = np.maximum(0.4 * spread, 0.02 * self._sizes)
        return (np.sqrt(12 * len(self._inputs) / np.bincount(self.free_run.data.series_of)) / noise)[cells.series_of]

    def first_guess(self, grids: list[Floats], z: Floats) -> tuple[Floats, Floats]:
        """The paths, with measured states on their data and hidden ones flat, and `z` with the scales added."""
        cells, paths = self.cells, []
        for index, grid in enumerate(grids):
            path = np.tile(self.levels, (len(grid), 1))
            for series, state in self._direct.items():
                own = (cells.experiment == index) & (cells.series_of == series)
                if own.any():
                    measured = np.interp(grid, cells.time[own], cells.means[own]) / self._scales[series]
                    path[:, state] = np.maximum(measured, self._bounds[state, 0] + 0.01 * self.levels[state])
            paths.append(np.clip(path, *self._bounds.T))
        scales = np.log(self._scales[: self.count - len(z)])
        return np.concatenate(paths)[:, :, None].repeat(LANES, 2), np.vstack([z, scales[:, None].repeat(LANES, 1)])

    def simulated(self, grids: list[Floats], z: Floats, pace: Pace) -> Floats:
        """The paths of the free run at z (lane, unknown)."""
        runs = (self.free_run.sample(index, z, pace, grid)[0] for index, grid in enumerate(grids))
        return np.concatenate([markings.transpose(1, 2, 0) for markings in runs])

    def hopped(self, z: Floats, generator: np.random.Generator) -> Floats:
        """z (member, unknown) with a few thresholds moved far. A gate that is always open has no slope to close it."""
        share = min(0.5, _HOPPING / max(1, self.thresholds.sum()))
        chosen = self.thresholds & (generator.uniform(size=z.shape) < share)
        return self.free_run.unknowns.clip(z + chosen * generator.normal(0, _HOP, z.shape))

    def clip(self, z: Floats) -> Floats:
        own = len(self.free_run.unknowns)
        return np.vstack([self.free_run.unknowns.clip(z[:own].T).T, z[own:]])

    def prior_terms(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """The priors' part of J for z (unknown, lane), with half its slope and half its curvature by each z."""
        unknowns = self.free_run.unknowns
        own = z[: len(unknowns)].T
        (residuals, slopes), tether, pull = unknowns.residuals(own), unknowns.tether(own), unknowns.tether_slopes
        scales = (z[len(unknowns) :].T - np.log(self._scales[: len(z) - len(unknowns)])) / _SCALE_SPREAD
        value = np.square(np.hstack([residuals, tether, scales])).sum(axis=1)
        slope = np.hstack([residuals * slopes + tether * pull, scales / _SCALE_SPREAD])
        return value, slope.T, np.hstack([slopes**2 + pull**2, np.full(scales.shape, _SCALE_SPREAD**-2)]).T
