"""The published procedure minimises the J that it states."""

import numpy as np
import pytest

import hfpn_studio as hs


def source():
    net = hs.Net("source", step=0.5)
    net.add_parameter("k", 1.0, prior=hs.PositiveNormal(1.0, 5**0.5))
    net.add_entity("x", 1.0, prior=hs.PositiveNormal(2.0, 10**0.5))
    net.add_process("make", rate="k", outputs={"x": 1})
    return net


TIMES, VALUES = np.arange(5.0), np.array([3.0, 5.5, 6.4, 9.3, 10.8])
TABLE = hs.Table.from_arrays(TIMES, {"x": VALUES}, synthetic=True)


def test_its_minimum_is_that_of_linear_least_squares():
    """The columns are k, the initial value, and the nine nodes of the path."""
    unit, spread = np.eye(11), (0.7 * 0.5) ** 0.5
    rows = [(unit[0] / 5**0.5, 1 / 5**0.5), (unit[1] / 10**0.5, 2 / 10**0.5), ((unit[2] - unit[1]) / spread, 0)]
    rows += [((unit[3 + n] - unit[2 + n] - 0.5 * unit[0]) / spread, 0) for n in range(8)]
    rows += [(unit[2 + 2 * n] / 0.4, y / 0.4) for n, y in enumerate(VALUES)]
    solution, (lowest,), *_ = np.linalg.lstsq(*map(np.array, zip(*rows, strict=True)))

    problem = hs.Problem(source(), TABLE, noise=0.4)
    fit = hs.fit_as_published(problem, system_variance=0.7, starts=11)
    assert fit.search.objectives == pytest.approx([lowest] * 11, rel=2e-3)
    assert [fit.values["k"], fit.values["x"]] == pytest.approx(solution[:2], rel=0.01)
    assert hs.fit_as_published(problem, system_variance=0.7, starts=11, workers=1).values == fit.values


@pytest.mark.parametrize("settings", [{}, {"noise": 1.0, "relative": True}, {"noise": 1.0, "noise_model": "laplace"}])
def test_it_needs_stated_normal_noise(settings):
    with pytest.raises(hs.HfpnError, match="normal noise of a stated size"):
        hs.fit_as_published(hs.Problem(source(), TABLE, **settings))
