"""Problems whose posteriors are known, from quadrature and from Kalman's equations written out here.

All the data are synthetic. A net with a step has the closed form of its difference equation.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import stats

import hfpn_studio as hs

STEP = 0.1


class Exact(NamedTuple):
    problem: hs.Problem
    means: dict
    stds: dict
    log_evidence: float
    options: dict = {}  # noqa: RUF012


def moments(grids, log_density):
    """`log_density` is of the likelihood times the prior's mass at each point."""
    weights = np.exp(log_density - log_density.max())
    evidence, weights = np.log(weights.sum()) + log_density.max(), weights / weights.sum()
    means = {name: float((weights * grid).sum()) for name, grid in grids.items()}
    stds = {name: float(np.sqrt((weights * (grid - means[name]) ** 2).sum())) for name, grid in grids.items()}
    return means, stds, float(evidence)


def gene(step=STEP, k=None, d=None):
    """x' = k − d x from x = 0.5"""
    net = hs.Net("gene", step=step)
    net.add_parameter("k", 2.0, prior=k or hs.LogNormal(1.5, 0.5))
    net.add_parameter("d", 0.5, prior=d or hs.Uniform(0.1, 1.2))
    net.add_entity("x", 0.5)
    net.add_process("make", rate="k", outputs={"x": 1})
    net.add_process("lose", rate="d * x", inputs={"x": 1})
    return net


def relaxation(times, k, d, step=STEP):
    decay = np.exp(-d * times) if step is None else (1 - d * step) ** np.rint(times / step)
    return k / d + (0.5 - k / d) * decay


@cache
def curved(step=STEP, noise=0.3):
    """Two correlated unknowns with a log-normal and a uniform prior, and no system noise."""
    times = np.arange(1.0, 9.0)
    measured = relaxation(times, 2.0, 0.5, step) + noise * np.random.default_rng(1).normal(size=len(times))
    problem = hs.Problem(gene(step), hs.Table.from_arrays(times, {"x": measured}, synthetic=True), noise=noise)
    shares = (np.arange(1200) + 0.5) / 1200
    k, d = np.meshgrid(stats.lognorm(0.5, scale=1.5).ppf(shares), 0.1 + 1.1 * shares)
    log_likelihood = sum(
        stats.norm.logpdf(y, relaxation(t, k, d, step), noise) for t, y in zip(times, measured, strict=True)
    )
    return Exact(problem, *moments({"k": k, "d": d}, log_likelihood - np.log(k.size)))


class Linear(NamedTuple):
    exact: Exact
    times: np.ndarray
    filtered: dict  # name -> (means, standard deviations)
    smoothed: dict


@cache
def linear(system_noise=0.4, count=10):
    """An mRNA is hidden and its protein measured. The rate k has a normal prior, and all stays far above 0.

    The state (m, p, k) is then linear and normal, so conditioning its joint distribution is exact.
    """
    net = hs.Net("linear", step=STEP)
    net.add_parameter("k", 10.0, prior=hs.PositiveNormal(10.0, 1.0))
    net.add_entity("m", 15.0)
    net.add_entity("p", 20.0)
    net.add_process("transcribe", rate="k", outputs={"m": 1})
    net.add_process("translate", rate="0.6 * m", outputs={"p": 1})
    net.add_process("lose_m", rate="0.5 * m", inputs={"m": 1})
    net.add_process("lose_p", rate="0.4 * p", inputs={"p": 1})
    step = np.eye(3) + STEP * np.array([[-0.5, 0, 1], [0.6, -0.4, 0], [0, 0, 0]])
    mean, loading, means, loadings = np.array([15.0, 20, 10]), np.array([[0.0], [0], [1]]), [], []
    for number in range(1, 101):  # each state as its mean plus a loading on independent standard normals
        mean, loading = step @ mean, np.hstack([step @ loading, np.eye(3, 2) * system_noise * STEP**0.5])
        if number % 10 == 0:
            means.append(mean)
            loadings.append(np.pad(loading, ((0, 0), (0, 201 - loading.shape[1]))))
    generator, noise = np.random.default_rng(2), 0.5
    measured = (np.array(means) + np.array(loadings) @ generator.normal(size=201))[:, 1] + noise * generator.normal(
        size=10
    )
    means, loadings, measured, times = (
        np.array(means[:count]),
        np.array(loadings[:count]),
        measured[:count],
        np.arange(1.0, count + 1),
    )

    def given(seen):
        covariance = loadings[:seen, 1] @ loadings[:seen, 1].T + noise**2 * np.eye(seen)
        cross = loadings @ loadings[:seen, 1].T
        gain = cross @ np.linalg.inv(covariance)
        variance = np.square(loadings).sum(axis=2) - (gain * cross).sum(axis=2)
        evidence = stats.multivariate_normal(means[:seen, 1], covariance).logpdf(measured[:seen])
        return means + gain @ (measured[:seen] - means[:seen, 1]), np.sqrt(variance), float(evidence)

    mean, std, evidence = given(count)
    problem = hs.Problem(net, hs.Table.from_arrays(times, {"p": measured}, synthetic=True), noise=noise)
    exact = Exact(problem, {"k": mean[0, 2]}, {"k": std[0, 2]}, evidence, {"system_noise": system_noise or None})
    filtered = np.array([[own[at] for own in given(at + 1)[:2]] for at in range(count)])
    return Linear(
        exact,
        times,
        {name: (filtered[:, 0, at], filtered[:, 1, at]) for at, name in enumerate("mpk")},
        {name: (mean[:, at], std[:, at]) for at, name in enumerate("mpk")},
    )


@cache
def counted():
    """Molecules arrive at random at the rate k, and are counted with noise. The forward algorithm is exact."""
    net = hs.Net("arrivals", step=0.25)
    net.add_parameter("k", 2.0, prior=hs.LogNormal(2.0, 0.6))
    net.add_entity("n", 0, kind="discrete")
    net.add_process("arrive", kind="stochastic", rate="k", outputs={"n": 1})
    times, measured, counts = np.arange(1.0, 7.0), np.array([3.4, 4.1, 9.6, 11.2, 12.9, 18.3]), np.arange(60)
    k = stats.lognorm(0.6, scale=2.0).ppf((np.arange(400) + 0.5) / 400)
    jumps = stats.poisson.pmf(counts - counts[:, None], k[:, None, None])
    belief = np.tile(counts == 0, (len(k), 1)).astype(float)
    for y in measured:
        belief = np.einsum("ki,kij->kj", belief, jumps) * stats.norm.pdf(y, counts, 1.0)
    problem = hs.Problem(net, hs.Table.from_arrays(times, {"n": measured}, synthetic=True), noise=1.0)
    return Exact(problem, *moments({"k": k}, np.log(belief.sum(axis=1) / len(k))))


def assert_matches(posterior, exact, bias=0.0):
    """Within four Monte Carlo errors, which must be small, and a `bias` in standard deviations for an approximation."""
    assert posterior.reliable, posterior.verdict
    for name, mean in exact.means.items():
        std, size = exact.stds[name], posterior.sample.marginals[name].effective_size or np.inf
        assert size > 300
        assert abs(posterior.mean(name) - mean) < std * (4 / size**0.5 + bias + 1e-3), name
        assert abs(posterior.std(name) / std - 1) < 4 / size**0.5 + bias + 1e-3, name
    if posterior.log_evidence is not None:
        error = posterior.log_evidence_error or 0.0
        assert error < 0.15 and abs(posterior.log_evidence - exact.log_evidence) < 4 * error + 2 * bias + 2e-3
