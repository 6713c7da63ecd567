"""Other tools' own files, which are not part of this repository."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA

FILES = sorted((REFERENCE_DATA / "nets").glob("*/*"))
pytestmark = pytest.mark.skipif(not FILES, reason="no reference data: set HFPN_REFERENCE_DATA")


def load(start):
    path = next((path for path in FILES if path.name.startswith(start)), None)
    return hs.load(path) if path else pytest.skip(f"the reference data lack {start}")


def incidence(net):
    rows = {name: row for row, name in enumerate(net.entities)}
    matrix = np.zeros((len(rows), len(net.processes)))
    for column, process in enumerate(net.processes.values()):
        for arc in process.arcs:
            matrix[rows[arc.entity], column] += {"input": -1, "output": 1}[arc.kind] * arc.value
    return matrix


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_each_net_runs_unless_it_is_coloured(path):
    if b"symmetricnet" in path.read_bytes():
        with pytest.raises(hs.HfpnError, match="coloured"):
            hs.load(path)
        return
    net = hs.load(path).net
    run = hs.simulate(net, until=5)
    assert all((run[name] >= 0).all() for name in net.entities)


@pytest.mark.parametrize(
    ("start", "dimensions"),  # as the Tina analyser gives them
    [
        ("ERK", (5, 5)),
        ("MAPK-", (7, 15)),
        ("MAPKbis", (57, 124)),
        ("Angiogenesis", (8, 33)),
        ("CircadianClock", (7, 9)),
        ("GPPP", (13, 2)),
        ("Philosophers-PT-000005.pnml", (10, 10)),
        ("Philosophers-PT-000005.andl", (10, 10)),
    ],
)
def test_the_invariant_spaces_have_their_published_dimensions(start, dimensions):
    matrix = incidence(load(start).net)
    assert tuple(np.subtract(matrix.shape, np.linalg.matrix_rank(matrix))) == dimensions


def test_one_net_in_two_formats():
    a, b = (load(f"NMDAR_baseline.{suffix}").net for suffix in ("spn", "andl"))
    assert a.entities == b.entities and np.array_equal(incidence(a), incidence(b))
    state = dict(zip(a.entities, range(2, 99), strict=False))
    rates = [[hs.simulate(net, times=[0], values=state)[name][0] for name in a.processes] for net in (a, b)]
    assert rates[0] == pytest.approx(rates[1]) and min(rates[0]) > 0


def epidemic(_, state):
    s, i, _ = state
    return -0.1 * s * i, 0.1 * s * i - 0.5 * i, 0.5 * i


def feedback(_, state):
    m, p = state
    return 0.05 / (1 + p**4) - 0.05 * m, m - 0.05 * p - p / (0.1 + p + 2 * p**2)


@pytest.mark.parametrize(
    ("start", "equations", "initial"),
    [("fig3", epidemic, {"S": 50, "I": 2, "R": 0}), ("fig6", feedback, {"mRNA": 0.15, "Protein": 2.7})],
)
def test_snoopys_continuous_nets_follow_their_equations(start, equations, initial):
    project = load(start)
    run = hs.simulate(project.net, until=project.until)
    exact = solve_ivp(equations, (0, project.until), [*initial.values()], "DOP853", run.times, rtol=1e-11, atol=1e-13)
    assert np.array([run[name] for name in initial]) == pytest.approx(exact.y, rel=1e-4, abs=1e-6)
