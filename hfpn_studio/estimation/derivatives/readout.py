"""The series in all cells of all experiments, and their slopes, from the runs' markings and tangents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.problems.free_run import FreeRun
from hfpn_studio.expressions import Expr, evaluate, gradient, names_in


class Tangents(NamedTuple):
    """Of one experiment, at its measured times, for the states that are `recorded`."""

    markings: Floats  # (member, time, state)
    slopes: Floats  # (member, time, state, direction)
    unknowns: Ints  # (direction,): the one along whose z each slope is


class _Series(NamedTuple):
    cells: Ints
    kind: int  # 0 for what is observed, and 1 for its noise
    trees: list[Expr]  # the formula, and then its partial derivatives
    variables: list[str]
    names: list[str]  # of all the symbols


class Readout:
    """Each formula is evaluated once, for all experiments together."""

    def __init__(self, free_run: FreeRun) -> None:
        self._free_run, data, equations = free_run, free_run.data, free_run.equations
        count, names = len(free_run.experiments), free_run.unknowns.names
        self._fixed = np.tile(equations.defaults[:, None], count)  # (input, experiment)
        self._source = np.full(self._fixed.shape, -1)  # the unknown that an input is, if any
        for index in range(count):
            for name, value in free_run.fixed_in(index).items():
                self._fixed[equations.input_index[name], index] = value
            for name, position in free_run.sources(index, names).items():
                self._source[equations.input_index[name], index] = position
        variables = {state.symbol for state in equations.structure.states}
        variables |= {equations.structure.inputs[slot] for slot in np.flatnonzero((self._source >= 0).any(axis=1))}
        self._series = []
        for kind, trees in enumerate((free_run.observed, free_run.noise or ())):
            alike: dict[Expr, list[int]] = {}
            for index, tree in enumerate(trees):
                alike.setdefault(free_run.per_sample.applied(tree), []).append(index)
            for tree, indices in alike.items():
                partials, cells = gradient(tree, variables), np.flatnonzero(np.isin(data.series_of, indices))
                self._series.append(
                    _Series(cells, kind, [tree, *partials.values()], [own.value for own in partials], names_in(tree))
                )
        read = names_in(*(own.trees[0] for own in self._series))
        self.recorded = np.array([int(name[1:]) for name in read if name[0] == "x"], np.int64)
        self._column = {f"x{state}": column for column, state in enumerate(self.recorded)}
        pairs = zip(data.times, free_run.cells, strict=True)
        self._moments = [np.searchsorted(times, data.time[cells]) for times, cells in pairs]

    def __call__(self, theta: Floats, runs: Sequence[Tangents]) -> tuple[Floats, Floats]:
        """The values (kind, member, cell) and their slopes by z (…, unknown), for θ (member, unknown)."""
        free_run, data, kinds = self._free_run, self._free_run.data, 1 + (self._free_run.noise is not None)
        markings = np.hstack([run.markings[:, at] for run, at in zip(runs, self._moments, strict=True)])
        values = np.empty((kinds, *markings.shape[:2]))
        slopes, by_state = np.zeros((*values.shape, theta.shape[1])), np.zeros((kinds, *markings.shape))
        by_z, moving = free_run.unknowns.slopes(theta), set()
        for cells, kind, trees, variables, names in self._series:
            experiments = data.experiment[cells]

            def look_up(name: str, cells: Ints = cells, experiments: Ints = experiments) -> Floats:
                if name[0] == "x":
                    return markings[:, cells, self._column[name]]
                if name[0] != "u":
                    return data.time[cells] if name == "time" else free_run.per_sample.columns[name][cells]
                source, fixed = self._source[int(name[1:]), experiments], self._fixed[int(name[1:]), experiments]
                return np.where(source < 0, fixed, theta[:, source]) if source.max() >= 0 else fixed

            leaves = {name: look_up(name) for name in names}
            values[kind][:, cells], *partials = (evaluate(tree, leaves.__getitem__) for tree in trees)
            for name, partial in zip(variables, partials, strict=True):
                if name[0] == "x":
                    by_state[kind][:, cells, self._column[name]] = partial
                    moving.add(kind)
                else:
                    source = self._source[int(name[1:]), experiments]
                    slopes[kind][:, cells, source] += np.where(source < 0, 0.0, partial * by_z[:, source])
        by_state[~np.isfinite(by_state)] = 0  # as for a root at 0, where the state does not move either
        for run, cells, at in zip(runs, free_run.cells, self._moments, strict=True):
            own = slice(cells[0], cells[-1] + 1)
            for kind in moving:
                slopes[kind][:, own, run.unknowns] += (by_state[kind][:, own, None] @ run.slopes[:, at])[:, :, 0]
        return values, slopes
