"""The solvers of J, against J written out in NumPy and minimised by SciPy."""

from itertools import islice

import numpy as np
import pytest
from scipy.optimize import least_squares

import hfpn_studio as hs
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.smoothness.continuation import Continuation, Schedule
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.paths import Stage
from hfpn_studio.estimation.smoothness.single_coordinate import SingleCoordinate
from tests.estimation import cases

STEP, NODES, LANE = 0.5, 41, 3


@pytest.fixture(scope="module")
def groundwork():
    case = cases.michaelis_menten()
    other = case.table(0.2, seed=1)
    experiments = [hs.Experiment(case.table(0.2)), hs.Experiment(other, values={"K": 1.0})]
    free_run = hs.Problem(case.net, experiments, step=STEP, noise=0.2).free_run
    return Groundwork(free_run, free_run.data.cells, STEP, Pace(STEP))


def residuals(paths, unknowns):
    """J is the sum of their squares. The weights are the solver's own choice, and are read from it."""
    kernels, data = paths.groundwork.kernels, paths.groundwork.free_run.data
    z, path = unknowns[:4], unknowns[4:].reshape(2, NODES, 2)
    weights = paths.w[kernels.weight_row :, LANE][:2] * np.sqrt(20 / STEP)
    certainty = paths.chain.links[0, -2:] * paths.w[kernels.trust_row, LANE]
    v, k, d, start = np.exp(z)
    found = [(z - np.log([0.4, 6.0, 0.2 / 3, 3.0])) / 1.5]
    for experiment, (x, half) in enumerate(zip(path, (k, 1.0), strict=True)):
        flow = v * x[:-1, 0] / (half + x[:-1, 0])
        stepped = x[:-1] + STEP * np.transpose([-flow, flow - d * x[:-1, 1]])
        measured = data.means[data.experiment == experiment].reshape(2, -1).T
        found += [(x - np.vstack([[start, 0], stepped])) * weights, (x[::2] - measured) * certainty]
    return np.concatenate([part.ravel() for part in found])


def point(paths):
    return np.concatenate([paths.z[:, LANE], paths.path[:, :, LANE].ravel()])


def descend(paths, steps):
    """Iterate, checking that J is as written out and never rises."""
    before = paths.objective
    for _ in steps:
        assert (paths.objective <= before * (1 + 1e-12)).all()
        before = paths.objective
    assert paths.objective[LANE] == pytest.approx(np.sum(residuals(paths, point(paths)) ** 2))


@pytest.mark.parametrize("solver", ["gauss-newton", "coordinate-descent"])
def test_block_solvers_reach_the_minimum(groundwork, solver):
    schedule = Schedule(1.0, (Stage(0.1, 0.01, 400),))
    paths = Continuation(groundwork, groundwork.free_run.unknowns.starts(0, range(8)), solver, schedule)
    for _ in range(3):
        descend(paths, paths.minimise())
    bounds = np.where(np.arange(4 + 4 * NODES) < 4, -np.inf, 0), np.inf
    best = least_squares(lambda unknowns: residuals(paths, unknowns), point(paths), bounds=bounds)
    assert paths.objective[LANE] == pytest.approx(2 * best.cost, rel=0.01)


def test_single_coordinates_come_close_to_the_minimum_without_switches(groundwork):
    paths = SingleCoordinate(groundwork, groundwork.free_run.unknowns.starts(0, range(8)), Pace(STEP))
    start = paths.objective[LANE]
    descend(paths, paths)
    bounds = np.where(np.arange(4 + 4 * NODES) < 4, -np.inf, 0), np.inf
    best = least_squares(lambda unknowns: residuals(paths, unknowns), point(paths), bounds=bounds)
    assert paths.objective[LANE] - 2 * best.cost < 0.01 * (start - 2 * best.cost)


def test_single_coordinates_never_raise_j_with_scales():
    case = cases.michaelis_menten()
    free_run = hs.Problem(case.net, case.table(0.2), step=STEP, relative=True).free_run
    groundwork = Groundwork(free_run, free_run.data.cells, STEP, Pace(STEP), soft=False)
    paths = SingleCoordinate(groundwork, free_run.unknowns.starts(0, range(8)), Pace(STEP))
    history = np.array([paths.objective, *(paths.objective for _ in islice(paths, 200))])
    assert (history[1:] <= history[:-1] * (1 + 1e-12)).all()
    assert (history[-1] < history[0] / 2).all()
