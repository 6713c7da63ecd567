"""Forward sensitivities against closed forms and central differences. All the data are synthetic."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.problems.free_run import Pace
from tests.estimation import cases

TIMES = np.array([0.0, 0.55, 1.3, 2.0, 3.1, 4.7, 6.0])
PRIOR = hs.LogNormal(1.0, 1.0)


def table(*names, replicates=1):
    values = np.random.default_rng(0).uniform(1, 3, (len(names), len(TIMES), replicates))
    return hs.Table.from_arrays(TIMES, dict(zip(names, values, strict=True)), synthetic=True)


def at(problem, **values):
    return np.log([[values[name] for name in problem.unknowns]])


def differences(function, z, shift=1e-6):
    moves = shift * np.eye(z.shape[1])
    return np.stack([(function(z + move) - function(z - move)) / (2 * shift) for move in moves], axis=-1)


def assert_slopes(problem, z, step, width=0.0, exact=True):
    sensitivities, pace = Sensitivities(problem.free_run, width), Pace(step)
    prediction, slopes, _ = sensitivities.linearise(z, pace)
    free_run, (shift, within) = sensitivities.free_run, (1e-6, 1e-6) if step else (5e-4, 1e-3)

    def predict(z):
        return free_run.predict(free_run.values_at(z), pace).values

    assert sensitivities.exact == exact
    assert np.isfinite(slopes).all() and np.abs(slopes).max(axis=(0, 1)).min() > 1e-3
    np.testing.assert_allclose(prediction.values, predict(z), rtol=1e-12 if step else 1e-5, atol=1e-9)
    np.testing.assert_allclose(slopes, differences(predict, z, shift), atol=within * np.abs(slopes).max())


@pytest.mark.parametrize("step", [0.05, None])
def test_slopes_of_a_relaxation_have_their_closed_form(step):
    problem = hs.Problem(cases.gene(), table("x"))
    slopes = Sensitivities(problem.free_run).linearise(at(problem, k=2, d=0.5), Pace(step))[1][0]
    decay = np.exp(-0.5 * TIMES) if step is None else (1 - 0.5 * step) ** np.rint(TIMES / step)
    by_d = -4 * (1 - decay) + 3.5 * 0.5 * TIMES * decay / (1 - 0.5 * (step or 0))
    np.testing.assert_allclose(slopes, np.column_stack([4 * (1 - decay), by_d]), atol=1e-11 if step else 1e-5)


@pytest.mark.parametrize("step", [0.02, None])
@pytest.mark.parametrize("case", [cases.mass_action, cases.michaelis_menten, cases.hill])
def test_slopes_match_differences_for_an_ensemble(case, step):
    own = case()
    problem = hs.Problem(own.net, own.table(0.05))
    z = at(problem, **own.truth) + 0.1 * np.random.default_rng(0).normal(size=(5, len(own.truth)))
    assert_slopes(problem, z, step)


def test_formulas_weights_and_several_experiments():
    net = cases.gene()
    net.add_parameter("w", 1.5, prior=PRIOR)
    net.add_parameter("half", "d / 2")
    net.add_entity("y", "sqrt(k) + w")
    net.add_entity("root", 0.0)
    net.add_process("turn", rate="half * x", inputs={"x": 1}, outputs={"y": "w^2", "root": 1})
    net.add_process("drip", rate="0.1 * sqrt(root)", outputs={"y": 1})
    experiments = [
        hs.Experiment(table("x", "y"), name="wild"),
        hs.Experiment(table("y"), name="knockout", stop=["lose"], values={"k": 0.7}),
        hs.Experiment(table("x", "y"), name="own", start="estimated", values={"root": 0.0}),
    ]
    problem = hs.Problem(net, experiments, {"x": "x", "y": "w * y + log(x)"})
    assert "x@own" in problem.unknowns
    assert_slopes(problem, np.random.default_rng(0).normal(0, 0.2, (3, len(problem.unknowns))), 0.02)


def limited():
    """Two processes empty s, which a trickle then feeds, and p fills up to its maximum."""
    net = hs.Net("limited")
    for name in ("a", "b", "c"):
        net.add_parameter(name, 1.0, prior=PRIOR)
    net.add_entity("s", 3.0, prior=PRIOR)
    net.add_entity("p", 0.0, maximum=2.2)
    net.add_entity("q", 0.0)
    net.add_process("first", rate="a", inputs={"s": 1}, outputs={"p": 1})
    net.add_process("second", rate="b", inputs={"s": 1}, outputs={"q": 2})
    net.add_process("trickle", rate="c", outputs={"s": 1})
    return hs.Problem(net, table("s", "p", "q"))


@pytest.mark.parametrize("step", [0.07, None])
def test_slopes_pass_through_the_limiter(step):
    problem = limited()
    z = np.vstack([at(problem, a=1.1, b=0.9, c=0.3, s=3.0), at(problem, a=0.2, b=0.1, c=0.4, s=3.0)])
    assert_slopes(problem, z, step, exact=step is not None)  # the ODE engine takes differences along a bound


@pytest.mark.parametrize("step", [0.001, None])
def test_a_stiff_reversible_flow_at_rest(step):
    net = hs.Net("rest")
    net.add_parameter("k", 1.0, prior=PRIOR)
    net.add_entity("x", 1.0)
    net.add_process("both", rate="900 * (k - x)", outputs={"x": 1})
    slopes = Sensitivities(hs.Problem(net, table("x")).free_run).linearise(np.zeros((1, 1)), Pace(step))[1]
    np.testing.assert_allclose(slopes.ravel(), TIMES > 0, atol=1e-4)


@pytest.mark.parametrize("step", [0.05, None])
def test_a_settled_start_moves_with_the_steady_state(step):
    problem = hs.Problem(cases.gene(), hs.Experiment(table("x"), start="settled"))
    sensitivities = Sensitivities(problem.free_run)
    slopes = sensitivities.linearise(np.log([[2, 0.5], [1, 0.01]]), Pace(step))[1]
    assert sensitivities.exact
    np.testing.assert_allclose(slopes, np.array([[[4, -4]], [[100, -100]]]).repeat(len(TIMES), axis=1), rtol=1e-4)


def switched():
    """x = k t passes the threshold at t = level / k, and y counts the time since."""
    net = hs.Net("switched")
    net.add_parameter("k", 1.0, prior=PRIOR)
    net.add_parameter("level", 1.0, prior=PRIOR)
    net.add_entity("x", 0.0)
    net.add_entity("y", 0.0)
    net.add_process("rise", rate="k", outputs={"x": 1})
    return net


@pytest.mark.parametrize("width, step, within", [(0.02, 0.005, 0.01), (0.02, None, 0.01), (0.0, None, 0.02)])
def test_a_threshold_has_the_slope_of_its_switching_time(width, step, within):
    net = switched()
    net.add_process("count", rate="if(x > level, 1, 0)", outputs={"y": 1})
    problem = hs.Problem(net, table("y"))
    sensitivities, z = Sensitivities(problem.free_run, width), at(problem, k=1.0, level=1.6)
    slopes = sensitivities.linearise(z, Pace(step))[1][0]
    np.testing.assert_allclose(slopes, np.outer(TIMES > 1.6, [1.6, -1.6]), atol=within)
    assert sensitivities.exact
    if width:
        assert_slopes(problem, z, step, 0.3)


def test_events_get_differences():
    net = switched()
    net.add_process("mark", kind="generic", condition="x > level", assignments={"y": "time"})
    problem = hs.Problem(net, table("y"))
    sensitivities = Sensitivities(problem.free_run)
    assert not sensitivities.exact
    slopes = sensitivities.linearise(at(problem, k=1.0, level=1.6), Pace(None))[1][0]
    np.testing.assert_allclose(slopes, np.outer(TIMES > 1.6, [-1.6, 1.6]), atol=1e-4)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("noise", [None, 0.3, "0.1 * d + 0.2 * x"])
@pytest.mark.parametrize("model", ["normal", "lognormal", "laplace"])
@pytest.mark.parametrize("replicates, period", [(1, None), (3, 7.0)])
def test_gradient_of_each_observation_model(model, noise, relative, replicates, period):
    if relative and model == "laplace" and isinstance(noise, str):
        noise = {"x": 0.3}
    settings = {"noise": noise, "noise_model": model, "relative": relative, "period": period}
    data = table("x", "square", replicates=replicates)
    assert_gradient(hs.Problem(cases.gene(), data, {"x": "x", "square": "x^2"}, **settings), [[2, 0.5], [0.7, 0.9]])


def assert_gradient(problem, theta):
    free_run, pace, z = problem.free_run, Pace(0.05), np.log(theta)

    def log_likelihood(z):
        return free_run.likelihood.score(free_run.predict(free_run.values_at(z), pace)).log_likelihood

    value, gradient = Sensitivities(free_run).gradient(z, pace)
    np.testing.assert_allclose(value, log_likelihood(z), rtol=1e-9)
    np.testing.assert_allclose(gradient, differences(log_likelihood, z), rtol=1e-5, atol=1e-6)


def test_gradient_where_the_noise_is_at_its_floor():
    measured = 4 - 3.5 * 0.975 ** np.rint(TIMES / 0.05)
    assert_gradient(hs.Problem(cases.gene(), hs.Table.from_arrays(TIMES, {"x": measured})), [[2.001, 0.5]])


def test_a_failed_run_has_no_gradient_and_spoils_no_other_on_any_thread():
    net = cases.gene()
    net.add_process("explode", rate="k * x^3 / 1000", outputs={"x": 1})
    sensitivities, z = Sensitivities(hs.Problem(net, table("x")).free_run), np.log([[1, 0.5], [500, 0.01]])
    with ThreadPoolExecutor(2) as pool:
        (value, gradient), alone = pool.map(lambda own: sensitivities.gradient(own, Pace(0.05)), [z, z[:1]])
    assert value[1] == -np.inf and not gradient[1].any() and gradient[0].all()
    np.testing.assert_allclose(gradient[:1], alone[1], rtol=1e-12)


def test_a_start_on_a_limit_cycle_gets_differences():
    """The rhythm's time scale is 1 / k, so the slope by log k is t x′, up to a shift of phase."""
    net = hs.Net("cycle")
    net.add_parameter("k", 2.0, prior=PRIOR)
    net.add_entity("x", 0.5, minimum=None)
    net.add_entity("y", 0.0, minimum=None)
    net.add_process("move_x", rate="k * (x * (1 - x^2 - y^2) - y)", outputs={"x": 1})
    net.add_process("move_y", rate="k * (y * (1 - x^2 - y^2) + x)", outputs={"y": 1})
    data = hs.Table.from_arrays(TIMES, {"x": np.cos(2 * TIMES)}, synthetic=True)
    sensitivities = Sensitivities(hs.Problem(net, hs.Experiment(data, start="settled")).free_run)
    slopes, speeds = sensitivities.linearise(np.log([[2.0]]), Pace(None))[1].ravel(), -2 * np.sin(2 * TIMES)
    assert not sensitivities.exact
    np.testing.assert_allclose(slopes, (TIMES - speeds**2 @ TIMES / (speeds @ speeds)) * speeds, atol=0.05)
