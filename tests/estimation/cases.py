"""Small identifiable nets, with synthetic data integrated by SciPy from equations written out here."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

import hfpn_studio as hs


class Case(NamedTuple):
    net: hs.Net
    truth: dict
    times: np.ndarray
    exact: dict

    def table(self, noise, seed=0, replicates=1):
        rng = np.random.default_rng(seed)
        shape = len(self.times), replicates
        noisy = {name: y[:, None] + noise * rng.normal(size=shape) for name, y in self.exact.items()}
        return hs.Table.from_arrays(self.times, noisy, synthetic=True)


def _unknowns(net, truth, prior):
    for index, (name, value) in enumerate(truth.items()):
        guess = value * (3.0 if index % 2 else 1 / 3)
        net.add_parameter(name, guess, prior=prior(guess))


def _solve(slope, start, times):
    return solve_ivp(slope, (0, times[-1]), start, "LSODA", t_eval=times, rtol=1e-10, atol=1e-12).y


def log_normal(guess):
    return hs.LogNormal(guess, 1.5)


def mass_action(prior=log_normal):
    truth, net, times = {"on": 0.4, "off": 0.15, "cat": 0.3}, hs.Net("binding"), np.linspace(0, 20, 21)
    _unknowns(net, truth, prior)
    for name, value in {"A": 4.0, "B": 2.5, "C": 0.0, "D": 0.0}.items():
        net.add_entity(name, value)
    net.add_process("bind", rate="on * A * B - off * C", inputs={"A": 1, "B": 1}, outputs={"C": 1})
    net.add_process("convert", rate="cat * C", inputs={"C": 1}, outputs={"D": 1, "B": 1})

    def slope(_, y):
        binding, converting = 0.4 * y[0] * y[1] - 0.15 * y[2], 0.3 * y[2]
        return [-binding, converting - binding, binding - converting, converting]

    y = _solve(slope, [4, 2.5, 0, 0], times)
    return Case(net, truth, times, {"A": y[0], "D": y[3]})


def michaelis_menten(prior=log_normal):
    truth, net, times = {"V": 1.2, "K": 2.0, "d": 0.2}, hs.Net("enzyme"), np.linspace(0, 20, 21)
    _unknowns(net, truth, prior)
    net.add_entity("S", 3.0, prior=prior(3.0))
    net.add_entity("P", 0.0)
    net.add_process("convert", rate="V * S / (K + S)", inputs={"S": 1}, outputs={"P": 1})
    net.add_process("decay", rate="d * P", inputs={"P": 1})
    y = _solve(lambda _, y: [-(v := 1.2 * y[0] / (2 + y[0])), v - 0.2 * y[1]], [8, 0], times)
    return Case(net, truth | {"S": 8.0}, times, {"S": y[0], "P": y[1]})


def hill(prior=log_normal):
    truth, net, times = {"a": 5.0, "K": 1.5, "n": 3.0, "d": 0.5}, hs.Net("ring"), np.linspace(0, 40, 41)
    _unknowns(net, truth, prior)
    for name, value, repressor in (("x", 4.0, "z"), ("y", 0.5, "x"), ("z", 1.0, "y")):
        net.add_entity(name, value)
        net.add_process(f"make_{name}", rate=f"a * K^n / (K^n + {repressor}^n)", outputs={name: 1})
        net.add_process(f"lose_{name}", rate=f"d * {name}", inputs={name: 1})
    y = _solve(lambda _, y: 5 / (1 + (np.roll(y, 1) / 1.5) ** 3) - 0.5 * y, [4, 0.5, 1], times)
    return Case(net, truth, times, {"x": y[0], "y": y[1]})


def gene(k=2.0, d=0.5, start=0.5, step=None):
    """x' = k − d x, whose solution is `relaxation`."""
    net = hs.Net("gene", step=step)
    net.add_parameter("k", k, prior=hs.LogNormal(1.0, 1.5))
    net.add_parameter("d", d, prior=hs.LogNormal(1.0, 1.5))
    net.add_entity("x", start)
    net.add_process("make", rate="k", outputs={"x": 1})
    net.add_process("lose", rate="d * x", inputs={"x": 1})
    return net


def relaxation(t, k=2.0, d=0.5, start=0.5):
    return k / d + (start - k / d) * np.exp(-d * np.asarray(t))


def assert_recovered(fit, truth, within=0.25):
    """Each true value is within four standard errors, and the errors are small enough for that to mean something."""
    for name, value in truth.items():
        assert abs(fit.values[name] - value) < 4 * fit.errors[name] < 4 * within * value, (name, fit.estimates[name])
