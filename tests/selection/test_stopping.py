"""Runs go where they could change a ranking."""

import math

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.runner import Runner
from hfpn_studio.selection.monte_carlo import Estimator
from hfpn_studio.selection.perturbation import Perturbed
from hfpn_studio.selection.records import CompareOptions, Integral
from hfpn_studio.selection.stopping import settle
from tests.selection.cases import fit_at, gene, measured


def fits(*rates, noise=0.05):
    data = measured(gene(), noise)
    return [fit_at(hs.Problem(gene(f"k {k}"), data, noise=noise), k=k) for k in rates]


def test_a_hopeless_net_is_not_drawn_to_the_end_unless_runs_are_asked_for():
    ranking = hs.compare(fits(3.0, 6.0))
    best, worst = ranking
    assert (best.name, best.reliable, worst.reliable, ranking.holds) == ("k 3.0", True, False, True)
    assert best.error <= 0.25
    assert max(own.runs for own in (worst.scores.main, worst.scores.gentler, worst.scores.harsher)) <= 32_768
    assert hs.compare(fits(3.0, 6.0), runs=131_072)[1].runs == 131_072


def test_like_nets_tie_as_soon_as_each_is_precise():
    pair = fits(3.0, 3.00001, noise=0.1)
    ranking = hs.compare(pair)
    assert ranking.tied
    assert ranking[0].runs == hs.compare(pair[:1])[0].runs


def test_the_error_of_a_difference_is_its_spread_over_seeds():
    pair, gaps, errors, apart = fits(3.0, 3.003, noise=0.15), [], [], []
    for seed in range(100):
        options = CompareOptions(seed=seed)
        first, second = (Estimator(Perturbed(fit, options), options, Runner(1), "") for fit in pair)
        first.refine(), second.refine()
        gaps.append(first.latest.log_mean - second.latest.log_mean)
        errors.append(first.error_against(second))
        apart.append(math.hypot(first.latest.error, second.latest.error))
    assert np.mean(errors) == pytest.approx(np.std(gaps), rel=0.3)
    assert np.mean(errors) < np.mean(apart) / 5


class Scripted:
    """An estimator whose rounds give these scores, errors and effective sizes."""

    next_is_cheap = False

    def __init__(self, *rounds):
        self.rounds = list(rounds)

    @property
    def rounds_left(self):
        return len(self.rounds)

    def refine(self):
        score, error, size = self.rounds.pop(0)
        self.latest = Integral(-score / 2, error / 2, size, 1)
        self.groups = -score / 2 + error * np.array([-1.0, 1.0] * 8)

    def error_against(self, other):
        return math.hypot(self.latest.error, other.latest.error)


@pytest.mark.parametrize("checked", [None, [0.0, 5.0]])
def test_a_score_that_is_still_falling_gets_the_runs_to_overtake(checked):
    steady = Scripted(*[(0.0, 0.05, 1000)] * 5)
    falling = Scripted((60, 8, 1), (35, 7, 1), (12, 4, 2), (-3, 0.8, 20), (-4, 0.2, 90))
    list(settle([steady, falling], [0.0, 0.0], checked))
    assert falling.latest.log_mean > 0
    assert steady.rounds_left == 4
