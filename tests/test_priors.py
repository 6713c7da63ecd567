import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs

each_prior = pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (hs.LogNormal(3, 0.7), stats.lognorm(0.7, scale=3)),
        (hs.PositiveNormal(1, 2), stats.truncnorm(-0.5, np.inf, 1, 2)),
        (hs.PositiveNormal(-4, 1), stats.truncnorm(4, np.inf, -4, 1)),
        (hs.PositiveNormal(50, 1), stats.truncnorm(-50, np.inf, 50, 1)),
        (hs.Uniform(2, 5), stats.uniform(2, 3)),
        (hs.LogUniform(0.01, 100), stats.loguniform(0.01, 100)),
    ],
)
CHANCES = np.array([1e-4, 0.05, 0.3, 0.5, 0.9, 1 - 1e-4])


@each_prior
def test_quantiles(prior, reference):
    np.testing.assert_allclose(prior.quantile(CHANCES), reference.ppf(CHANCES), rtol=1e-6)


@each_prior
def test_the_ends_are_finite_and_in_the_support(prior, reference):
    low, high = prior.quantile(np.array([0.0, 1.0]))
    assert reference.support()[0] <= low < high <= reference.support()[1] * (1 + 1e-15)
    assert np.isfinite(high)


@each_prior
def test_the_penalty_is_twice_the_negative_log_density_on_its_own_scale(prior, reference):
    penalty, values = prior.penalty(), reference.ppf(CHANCES)
    scaled = np.log(values) if penalty.on_log_scale else values
    log_density = reference.logpdf(values) + (scaled if penalty.on_log_scale else 0)
    assert np.ptp(((scaled - penalty.centre) / penalty.width) ** 2 + 2 * log_density) < 1e-9
    assert (penalty.lower, penalty.upper) == pytest.approx(reference.support())


@pytest.mark.parametrize(
    ("kind", "arguments", "rule"),
    [
        (hs.LogNormal, (0, 1), "must be above 0"),
        (hs.LogNormal, ("1", 1), "median must be a finite number"),
        (hs.PositiveNormal, (1, np.nan), "sigma must be a finite number"),
        (hs.PositiveNormal, (-6, 1), "5 sigma"),
        (hs.Uniform, (2, 1), "lower < upper"),
        (hs.LogUniform, (0, 1), "0 < lower"),
    ],
)
def test_an_impossible_prior_is_refused(kind, arguments, rule):
    with pytest.raises(hs.HfpnError, match=f"{kind.__name__}.* is not a valid prior: .*{rule}"):
        kind(*arguments)
