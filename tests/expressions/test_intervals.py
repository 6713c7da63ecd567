import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.expressions import evaluate, symbol
from hfpn_studio.expressions.intervals import Interval, interval_of
from hfpn_studio.model import Scope

FORMULAS = [
    "x * y - x / y", "x^2 + y^3", "abs(x)^y", "x^-2", "hill(abs(x), 1, 2.5)", "min(x, y) - max(x, 1)",
    "sqrt(x) + log(y)",
    "if(x > y, x, -y)", "(x <= y) + (x == y) + (x != 0 and not y)", "mod(x, 2) * sin(y)", "exp(x) / (x * x)",
]  # fmt: skip


def resolved(formula):
    net = hs.Net()
    for name in "xy":
        net.add_parameter(name, 0.0)
    return Scope(net).resolve(formula, "Test")


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_interval_holds_every_finite_value(formula):
    tree, random = resolved(formula), np.random.default_rng(1)
    for _ in range(50):
        ends = {name: sorted(random.integers(-3, 4, 2).astype(float)) for name in "xy"}
        grid = dict(zip("xy", np.meshgrid(*(np.linspace(*own, 13) for own in ends.values())), strict=True))
        values = evaluate(tree, grid.get)
        low, high = interval_of(tree, {symbol(name): Interval(*own) for name, own in ends.items()}.get)
        values = values[np.isfinite(values)]
        assert ((low - 1e-12 <= values) & (values <= high + 1e-12)).all(), ends


@pytest.mark.parametrize("formula", ["y * x / (1 + x)", "hill(x, 2, 4) * y", "if(x > 0.5, y, 0)"])
def test_a_rate_is_seen_to_vanish_with_its_input(formula):
    ranges = {symbol("x"): Interval(0.0, 0.0), symbol("y"): Interval(0.0, np.inf)}
    assert interval_of(resolved(formula), ranges.get) == (0, 0)
