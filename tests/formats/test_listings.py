import math

import pytest
from msgspec.structs import replace

import hfpn_studio as hs
from hfpn_studio.formats.listings import checks_of, estimates_of, scores_of, series_of
from tests.selection.cases import fit_at, gene, measured, repressed


def cells(listing, name):
    return dict(zip(listing.header, next(row for row in listing.rows if row[0] == name), strict=True))


def test_a_fit_at_the_truth_of_exact_data():
    fit = fit_at(hs.Problem(gene(), measured(gene(), noise=0), noise=0.1))
    assert series_of(fit) == (["Series", "Observes", "R²", "Fit", "Noise"], [["x", "x", "1.000", "good", "0.1"]])
    assert estimates_of(fit).rows[0] == ["k", "3", "0", "no", "make", "log-normal (median 1, sigma 1.5)"]


def test_a_posterior_that_is_not_to_be_trusted_has_no_spread():
    posterior = hs.sample(hs.Problem(gene(), measured(gene()), noise=0.1), seed=1)
    row = cells(estimates_of(posterior), "k")
    assert float(row["5%"]) < float(row["Mean"]) < float(row["95%"])
    assert (float(row["Mean"]), row["Determined"]) == (pytest.approx(3, rel=0.05), "yes")
    stopped = hs.Posterior(posterior.problem, replace(posterior.sample, stopped=True))
    assert not {"SD", "5%", "Determined"} & set(estimates_of(stopped).header)


def test_scores_are_best_first_and_agree_with_the_summary():
    data = measured(gene(), noise=0)
    ranking = hs.compare([fit_at(hs.Problem(net, data, noise=0.1)) for net in (repressed(), gene())], runs=64)
    scores = scores_of(ranking)
    assert [row[0] for row in scores.rows] == ["gene", "repressed"]
    bic = 2 * math.log(22) + 22 * math.log(2 * math.pi * 0.1**2)
    assert cells(scores, "gene")["BIC"] == f"{bic:.1f}"
    assert all(cell in ranking.summary() for row in scores.rows + checks_of(ranking).rows for cell in row)
