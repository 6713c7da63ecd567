import threading

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.errors import HfpnWarning
from hfpn_studio.estimation.sampling import bootstrap
from tests.estimation import exact
from tests.estimation.cases import gene, relaxation

TIMES = np.linspace(0.5, 10, 20)
NOISE = np.random.default_rng(0).normal(size=len(TIMES))


def table(y, times=TIMES):
    return hs.Table.from_arrays(times, {"x": y}, synthetic=True)


def resample(problem, **options):
    return hs.sample(problem, method="bootstrap", start=hs.fit(problem, starts=8), **options)


def test_it_is_exact_for_a_linear_net():
    linear = exact.linear(0).exact
    posterior = hs.sample(linear.problem, method="bootstrap", draws=4000)
    exact.assert_matches(posterior, linear)
    assert "0 failed" in posterior.summary()


@pytest.mark.parametrize("step", [exact.STEP, None])
def test_it_is_near_a_curved_posterior(step):
    curved = exact.curved(step)
    exact.assert_matches(resample(curved.problem, draws=2000), curved, bias=0.1)


def test_what_the_data_do_not_determine_follows_its_prior():
    net = gene(step=0.1)
    net.add_parameter("flat", 1.0, prior=hs.Uniform(1, 5))
    net.add_parameter("twin", 1.0, prior=hs.LogNormal(1.0, 1.5))
    net.edit("make", rate="k * twin")
    posterior = resample(hs.Problem(net, table(relaxation(TIMES) + 0.05 * NOISE), noise=0.05))
    assert (posterior.mean("flat"), posterior.std("flat")) == pytest.approx((3, 4 / 12**0.5), rel=0.06)
    assert np.log(posterior["twin"]).std() == pytest.approx(1.5 / 2**0.5, rel=0.08)
    assert np.log(posterior["twin"] * posterior["k"]).std() < 0.05


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("noise_model", ["normal", "lognormal", "laplace"])
def test_the_spread_is_that_of_the_curvature(noise_model, relative):
    net, data = gene(step=0.1), table(relaxation(TIMES) + 0.02 * NOISE)
    # With so few points, Laplace noise gives about the errors that normal noise does.
    smooth, draws, within = ("normal", 100, 0.3) if noise_model == "laplace" else (noise_model, 500, 0.12)
    fit = hs.fit(hs.Problem(net, data, noise_model=smooth, relative=relative), starts=8)
    posterior = resample(hs.Problem(net, data, noise_model=noise_model, relative=relative), draws=draws)
    assert posterior.std("d") == pytest.approx(fit.errors["d"], rel=within)


@pytest.mark.parametrize(("event", "step"), [(False, 0.05), (False, 0.25), (True, 0.05), (True, 0.25)])
def test_refits_do_not_stick_on_stairs(event, step):
    """A hidden ramp turns x on at time s / r. The data cannot see r · s, whose logarithm has the prior variance 2."""
    net = hs.Net("switch", step=step)
    for name, value in {"r": 1.0, "s": 2.2, "k": 1.0}.items():
        net.add_parameter(name, value, prior=hs.LogNormal(1.0, 1.0))
    net.add_parameter("on", float(not event))
    net.add_entity("ramp", 0.0)
    net.add_entity("x", 0.0)
    net.add_process("rise", rate="r", outputs={"ramp": 1})
    net.add_process("make", rate="k * on", outputs={"x": 1}, activators={} if event else {"ramp": "s"})
    if event:
        net.add_process("start", kind="generic", condition="ramp >= s", assignments={"on": 1})
    posterior = resample(hs.Problem(net, table(np.maximum(TIMES - 2.25, 0)), noise=0.1), draws=500)
    assert np.log(posterior["r"] * posterior["s"]).std() == pytest.approx(2**0.5, rel=0.08)
    if step < 0.1:
        late = TIMES[TIMES > 2.25]
        assert posterior.std("k") == pytest.approx(0.1 / np.square(late - late.mean()).sum() ** 0.5, rel=0.12)


def test_the_units_of_a_protein_of_the_clock_follow_their_priors():
    """Four values with priors of σ = 1 can be raised together unseen, so the mean of their logarithms has σ = 1/2."""
    problem = hs.load("examples/clock.hfpn").problem()
    posterior = hs.sample(problem, method="bootstrap", start=hs.fit(problem, seed=1), draws=48, warn=False)
    together = np.log([posterior[name] for name in ("t3", "s5", "s8", "REV")]).mean(axis=0)
    assert together.std() == pytest.approx(0.5, rel=0.3) and len(together) >= 45


def test_a_repeated_day_is_counted_once():
    net = hs.Net("level", step=1.0)
    net.add_entity("x", 1.0, prior=hs.Uniform(0, 10))
    posterior = resample(hs.Problem(net, table(5 + 0.2 * NOISE), noise=0.2, period=10))
    assert posterior.std("x") == pytest.approx(0.2 / len(TIMES) ** 0.5, rel=0.08)


def test_a_second_optimum_is_a_trouble():
    net = gene(step=0.1)
    net.edit("k", prior=hs.Uniform(0, 10))
    net.edit("make", rate="(k - 5)^2")
    with pytest.warns(HfpnWarning, match="near one optimum.* k"):
        hs.sample(hs.Problem(net, table(relaxation(TIMES) + 0.05 * NOISE)), method="bootstrap", draws=200)


def test_refits_that_stall_are_a_trouble(monkeypatch):
    monkeypatch.setattr(bootstrap, "_ITERATIONS", 1)
    with pytest.warns(HfpnWarning, match=r"Of 200 refits, \d+ failed and \d+ had not settled"):
        resample(exact.curved().problem, draws=200)


def test_a_resumed_bootstrap_equals_an_uninterrupted_one(tmp_path, monkeypatch):
    problem, cancel, put = exact.curved().problem, threading.Event(), Checkpoint.put
    options = {"method": "bootstrap", "draws": 600, "checkpoint": tmp_path / "bootstrap.checkpoint"}
    whole = hs.sample(problem, workers=2, **options)
    monkeypatch.setattr(Checkpoint, "put", lambda *given: (put(*given), "refits" in given[1] and cancel.set()))
    with pytest.warns(HfpnWarning, match="stopped early"):
        assert len(hs.sample(problem, workers=1, cancel=cancel, **options).draws) == 128
    assert (hs.sample(problem, workers=1, **options).draws == whole.draws).all()


def test_the_fit_of_another_problem_is_refused():
    with pytest.raises(hs.HfpnError, match="no estimate of 'd'"):
        hs.sample(exact.curved().problem, method="bootstrap", start=hs.fit(exact.linear(0).exact.problem, starts=1))
