"""Nets and synthetic data whose comparison has a known answer."""

import numpy as np

import hfpn_studio as hs
from hfpn_studio.estimation.fits.search import Estimate, Search
from hfpn_studio.estimation.options import FitOptions

TIMES = np.arange(0.0, 11.0)
WIDE = hs.LogNormal(1.0, 1.5)


def fit_at(problem, **values):
    """A fit with a chosen estimate: the net's own values, or these."""
    own = {name: values.get(name, problem.net[name].value) for name in problem.unknowns}
    estimates = {name: Estimate(float(value), 0.0) for name, value in own.items()}
    return hs.Fit(problem.snapshot(), Search(FitOptions(starts=8), estimates, (0.0,), 0.0))


def decay(step=0.05, d=0.2):
    net = hs.Net("decay", step=step)
    net.add_parameter("d", d, prior=WIDE)
    net.add_entity("x", 5.0)
    net.add_process("decay", rate="d * x", inputs={"x": 1})
    return net


def gene(name="gene", step=0.05, k=3.0, d=0.4, start=0.5):
    net = hs.Net(name, step=step)
    net.add_parameter("k", k, prior=WIDE)
    net.add_parameter("d", d, prior=WIDE)
    net.add_entity("x", start)
    net.add_process("make", rate="k", outputs={"x": 1})
    net.add_process("decay", rate="d * x", inputs={"x": 1})
    return net


def repressed(step=0.05):
    """`gene` with delayed feedback, which it is the limit of as `r` → 0."""
    net = gene("repressed", step)
    net.add_parameter("r", 0.5, prior=WIDE)
    net.add_entity("P", 0.0)
    net.add_process("translate", rate="0.3 * x", outputs={"P": 1})
    net.add_process("clear", rate="0.3 * P", inputs={"P": 1})
    net.edit("make", rate="k / (1 + r * P)")
    return net


def measured(net, noise=0.1, seed=0, times=TIMES, replicates=2, **values):
    run = hs.simulate(net, times=times, values=values)["x"]
    noisy = run[:, None] + noise * np.random.default_rng(seed).standard_normal((len(times), replicates))
    return hs.Table.from_arrays(times, {"x": noisy}, synthetic=True)


def picks_the_truth(seed, starts=None, runs=None):
    """Whether the true one of two nested nets comes first. It is the simple one for an even seed."""
    generator, nets = np.random.default_rng([7, seed]), [gene(), repressed()]
    truth = nets[seed % 2]
    values = {"k": generator.uniform(2, 5), "d": generator.uniform(0.3, 0.8)}
    values |= {"r": generator.uniform(0.3, 1.0)} if seed % 2 else {}
    data = measured(truth, 0.1, seed, np.linspace(0, 12, 25), **values)
    fits = [hs.fit(hs.Problem(net, data), starts=starts, seed=seed) for net in nets]
    return hs.compare(fits, seed=seed, runs=runs)[0].name == truth.name
