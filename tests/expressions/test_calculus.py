"""Derivatives against finite differences, and signs against values."""

from itertools import product
from random import Random

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.expressions import evaluate, gradient, symbol
from hfpn_studio.expressions.signs import Sign, sign_of
from hfpn_studio.expressions.tree import ZERO, postorder
from hfpn_studio.model import Scope
from tests.oracle.formulas import Formulas, named

NAMES = "abc"
VARIABLES = {symbol(name) for name in NAMES}


def tree_of(text):
    net = hs.Net()
    for name in NAMES:
        net.add_parameter(name, 1)
    return Scope(net).resolve(text, "test")


def slopes(text, point):
    partials = gradient(tree_of(text), VARIABLES)
    return [float(evaluate(partials.get(symbol(name), ZERO), point.get)) for name in NAMES]


def test_gradients_of_random_formulas():
    random = Random(0)
    formulas = Formulas(random, map(named, NAMES))
    for _ in range(300):
        twin, point = formulas.real(4), {name: random.uniform(-2, 2) for name in NAMES}
        ends = [[twin((point | {name: point[name] + h}).get) for h in (1e-6, -1e-6)] for name in NAMES]
        expected = [(high - low) / 2e-6 for high, low in ends]
        assert slopes(twin.text, point) == pytest.approx(expected, rel=1e-5, abs=1e-6), twin.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if(a > 0, b * sqrt(a), 0) + a", [1, 0, 0]),
        ("if(a > 0, b * log(a), c) + if(a > 1, log(a), 0)", [0, 0, 1]),
        ("if(a == 0, b, sin(a * b) / a)", [0, 1, 0]),
        ("max(sqrt(a), b)", [0, 1, 0]),
        ("a^b", [0, 0, 0]),
        ("hill(a, c, b)", [0, 0, 0]),
        ("hill(a, c, 1)", [0.25, 0, 0]),
    ],
)
def test_slopes_at_zero_are_finite_where_the_formula_is_smooth(text, expected):
    assert slopes(text, {"a": 0.0, "b": 2.0, "c": 4.0}) == expected


def test_a_gradient_is_about_as_large_as_its_formula():
    tree = tree_of("max(b, sin(" * 90 + "a" + " * c))" * 90)
    size = sum(1 for _ in postorder(*gradient(tree, VARIABLES).values()))
    assert size < 8 * sum(1 for _ in postorder(tree))


SAMPLES = {Sign.ZERO: [0], Sign.PLUS: [0, 0.3, 4], Sign.MINUS: [0, -0.3, -4], Sign.ANY: [-2.5, 0, 0.6]}


def test_no_value_has_a_sign_that_was_ruled_out():
    random = Random(1)
    formulas = Formulas(random, map(named, NAMES))
    plain = ["a / b", "a * b - c", "min(a, b)", "max(a, b)", "a^3", "a^0.5", "floor(a)", "ceil(a)", "sqrt(a) * b"]
    for text in plain * 40 + [formulas.real(2).text for _ in range(600)]:
        signs = {name: random.choice(list(SAMPLES)) for name in NAMES}
        points = dict(zip(NAMES, np.transpose(list(product(*(SAMPLES[signs[n]] for n in NAMES)))), strict=True))
        tree = tree_of(text)
        values = np.atleast_1d(evaluate(tree, points.get))
        values = values[np.isfinite(values)]
        possible = sign_of(tree, lambda leaf, signs=signs: signs[leaf.value])
        assert Sign.PLUS in possible or not (values > 0).any(), (text, signs)
        assert Sign.MINUS in possible or not (values < 0).any(), (text, signs)


@pytest.mark.parametrize("text", ["b * a", "a / (b + a)", "hill(a, b, c)", "sqrt(a)", "if(b > c, a^2, 0)", "min(a, b)"])
def test_the_usual_laws_are_known_to_be_positive_and_to_vanish_with_their_substrate(text):
    assert sign_of(tree_of(text), lambda leaf: Sign.PLUS) is Sign.PLUS
    assert sign_of(tree_of(text), lambda leaf: Sign.ZERO if leaf.value == "a" else Sign.PLUS) is Sign.ZERO
