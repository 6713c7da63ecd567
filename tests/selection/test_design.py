"""The next experiment against closed forms, on synthetic data."""

import math
import threading

import msgspec
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import entr, ndtri
from scipy.stats import norm

import hfpn_studio as hs
from hfpn_studio.figures import views_of
from hfpn_studio.selection.design import entry
from hfpn_studio.selection.design.information import information
from hfpn_studio.selection.design.records import Designing
from hfpn_studio.selection.design.result import Design

TIMES = np.array([0.5, 1, 2, 3, 5, 8])
DATA = hs.Table.from_arrays(TIMES, {"x": 5 * np.exp(-0.5 * TIMES)}, synthetic=True)
NORMAL = ndtri((np.arange(256) + 0.5) / 256)[None]


def between_normals(gap):
    """The information about which of two equally likely unit normals gave a draw, in bits."""
    mixed = quad(lambda y: entr((norm.pdf(y) + norm.pdf(y - gap)) / 2), -10, gap + 10, limit=200)[0]
    return (mixed - norm.entropy()) / math.log(2)


def decay(name="decay"):
    net = hs.Net(name, step=0.01)
    net.add_parameter("k", 1.0, prior=hs.LogNormal(0.5, 1.0))
    net.add_entity("x", 5.0)
    net.add_process("lose", rate="k * x", inputs={"x": 1})
    return net


def with_hidden(name, start, prior=None, rate="0"):
    net = decay(name)
    net.add_entity("h", start, prior=prior)
    net.add_process("fade", rate=f"{rate} * h", inputs={"h": 1})
    return net


def fitted(net, **settings):
    return hs.fit(hs.Problem(net, DATA, **{"noise": 0.1} | settings), starts=2)


@pytest.fixture(scope="module")
def fit():
    return fitted(decay())


@pytest.mark.parametrize("spread", [0, 0.5, 3, 100])
def test_information_has_its_closed_forms(spread):
    draws = spread * NORMAL
    assert information([draws])[0] == pytest.approx(
        math.log2(1 + spread**2) / 2, abs=0.002 + 0.03 * (spread > 1) + 0.001 * spread
    )
    for gap in (0, 1, 2, 4, 30):
        found = information([draws, draws + gap * math.hypot(1, spread)])[0]
        assert found == pytest.approx(between_normals(gap), abs=0.025 if spread > 1 else 0.002)


def test_vague_nets_that_agree_do_not_seem_to_differ():
    """Half of each net's draws are at 0, and the rest lie far apart."""
    generator = np.random.default_rng(0)
    draws = [np.maximum(generator.normal(0, 1e4, (50, 256)), 0) for _ in range(2)]
    assert information(draws).max() < 0.04


@pytest.mark.parametrize("sampled", [False, True])
def test_a_decay_is_best_measured_at_one_over_its_rate(fit, sampled):
    subject = hs.sample(fit.problem, method="smc", particles=2000, seed=1) if sampled else fit
    design = hs.next_experiment(subject, knockouts=[], draws=2000, replicates=4, seed=1)
    assert (len(design), design[0].entity, design[0].knockout) == (1, "x", None)
    assert design[0].time == pytest.approx(2.0, abs=0.01)
    slope = lambda t: 5 * t * np.exp(-0.5 * t)  # noqa: E731
    expected = np.log2(1 + 4 * slope(design.times) ** 2 / np.square(slope(TIMES)).sum()) / 2
    assert design.information("x") == pytest.approx(expected, abs=0.04)


def test_two_known_levels_are_two_normals():
    fits = [fitted(with_hidden("low", 1.0)), fitted(with_hidden("high", 1.2))]
    design = hs.next_experiment(fits, noise=0.2, replicates=4, knockouts=[])
    assert design[0].entity == "h"
    assert design[0].bits == pytest.approx(between_normals(2), abs=1e-3)
    assert design.information("x").max() < 0.01
    # The data's noise is 0.1 at a mean level of 1.72, and so would be 0.07 at 1.2.
    noise = 1.2 * 0.1 / DATA["x"].values.mean()
    assert hs.next_experiment(fits, entities="h")[0].bits == pytest.approx(between_normals(0.2 / noise), abs=1e-3)


def test_a_level_that_the_data_do_not_fix_separates_nothing():
    fits = [fitted(with_hidden(str(level), level, hs.LogNormal(level, 2.0))) for level in (1.0, 1.5)]
    design = hs.next_experiment(fits)
    assert design[0].bits < 0.05
    assert not design.worthwhile
    assert design.verdict.startswith("None of the experiments considered would separate '1.0' and '1.5'.")


def test_in_arbitrary_units_only_a_change_separates():
    low, high = fitted(with_hidden("low", 1.0), relative=True), fitted(with_hidden("high", 10.0), relative=True)
    assert not hs.next_experiment([low, high]).worthwhile
    design = hs.next_experiment([low, fitted(with_hidden("fading", 1.0, rate="0.3"), relative=True)])
    assert (design[0].entity, design.assays["h"].reference) == ("h", 0)
    assert design[0].bits > 0.95
    assert design[0].expected[1][1] == pytest.approx(math.exp(-0.3 * design[0].time), rel=0.01)


def test_a_knockout_separates_nets_that_otherwise_agree():
    """Both lose x at one rate, but only one of them through an enzyme."""
    fits = []
    for name, rate in (("direct", "k * x"), ("through e", "k * e * x")):
        net = decay(name)
        net.add_entity("e", 1.0)
        net.add_process("make", rate="3", outputs={"e": 1})
        net.add_process("turn_over", rate="3 * e", inputs={"e": 1})
        net.edit("lose", rate=rate)
        if name == "direct":
            net.add_entity("only_here", 1.0)
        fits.append(fitted(net))
    design = hs.next_experiment(fits)
    assert list(design.assays) == ["x", "e"]
    assert {row.knockout for row in design if row.bits > 0.9} == {"make", "turn_over"}
    assert design.information("x").max() < 0.02
    assert len([row for row in design if (row.entity, row.knockout) == ("x", "make")]) == 1
    gene = hs.next_experiment(fits, knockouts="e", times=[8, 4])
    assert (gene[0].knockout, gene[0].bits) == ("e", pytest.approx(1, abs=0.01))
    assert gene[0].expected[1][1] == pytest.approx(5 * math.exp(-0.5 / 3), rel=0.02)
    with pytest.raises(hs.HfpnError, match="'through e' has no entity named 'only_here'"):
        hs.next_experiment(fits, entities=["only_here"])


def test_a_rival_that_the_data_have_beaten_is_named():
    fits, data = [], hs.Table.from_arrays([1, 2, 3, 4], {"x": [2.0, 4.0, 6.0, 8.0]}, synthetic=True)
    for name, rate in {"steady": "k", "also steady": "2 * k", "rising": "k * time"}.items():
        net = hs.Net(name, step=0.1)
        net.add_parameter("k", 1.0, prior=hs.LogNormal(1.0, 1.0))
        net.add_entity("x", 0.0)
        net.add_process("make", rate=rate, outputs={"x": 1})
        fits.append(hs.fit(hs.Problem(net, data, noise=0.1), starts=2))
    assert hs.next_experiment(fits, draws=64).verdict.endswith("already speak strongly against 'rising'.")
    assert "already speak" not in hs.next_experiment(fits[:2], draws=64).verdict


def test_the_clock_models_are_told_apart_by_a_knockout():
    fits = [hs.fit(hs.load(f"examples/clock_model{number}.hfpn").problem(), seed=1) for number in (1, 2)]
    design = hs.next_experiment(fits, draws=64, seed=1)
    assert "hypo" not in design.assays
    assert [row.bits for row in design] == sorted((row.bits for row in design), reverse=True)
    assert design[0].knockout is not None
    assert design[0].bits > 0.8
    # Both fit the same day of Arntl, so more of that tells little.
    assert design.information("bmal")[design.times <= 44].mean() < 0.1
    (low, _, high), (other_low, _, other_high) = design[0].expected
    assert high < other_low or other_high < low
    assert len(views_of(design)["predictions"].describe().panels) == 6


def test_stopping_and_saving(fit, tmp_path):
    whole, cancel = hs.next_experiment(fit, workers=1), threading.Event()
    cancel.set()
    stopped = hs.next_experiment(fit, cancel=cancel, checkpoint=tmp_path / "kept")
    assert (stopped.stopped, len(stopped)) == (True, 0)
    assert hs.next_experiment(fit, workers=2, checkpoint=tmp_path / "kept").rows == whole.rows
    for own in (whole, stopped):
        saved = msgspec.json.decode(msgspec.json.encode(own.record), type=Designing)
        assert Design([fit.problem], saved).summary() == own.summary()
        hs.plot(own, tmp_path / "design.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entities": []}, "is empty"),
        ({"knockouts": ["loose"]}, "Did you mean 'lose'"),
        ({"times": [-1, 2]}, "from 0 on"),
        ({"times": "soon"}, "list of numbers"),
        ({"noise": 0}, "above 0"),
        ({"noise": {"y": 1}}, "names 'y'"),
        ({"replicates": 0}, "replicates=0"),
    ],
)
def test_bad_options(fit, options, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.next_experiment(fit, **options)


def test_an_entity_that_a_knockout_does_not_reach_keeps_its_bits(monkeypatch):
    fit = fitted(with_hidden("hidden", 2.0, hs.LogNormal(2.0, 1.0), rate="0.3"))
    spared, judge = hs.next_experiment(fit), entry.judge
    monkeypatch.setattr(entry, "judge", lambda assays, times, _, knockout: judge(assays, times, None, knockout))
    found, expected = (
        np.frombuffer(own.record.bits, "<f4").reshape(3, -1) for own in (spared, hs.next_experiment(fit))
    )
    assert found == pytest.approx(expected, abs=2e-4)
    assert (np.abs(expected[1:] - expected[0]).max(axis=1) > 0.1).all()
