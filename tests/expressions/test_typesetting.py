import math
from random import Random

import pytest

from hfpn_studio.expressions import evaluate, parse
from hfpn_studio.expressions.functions import BUILTINS
from hfpn_studio.expressions.notation import Notation, break_lines, markup_of, width_of
from hfpn_studio.expressions.symbols import Symbol
from hfpn_studio.expressions.tree import fold, rebuild
from hfpn_studio.expressions.typesetting import Typesetter

VALUES = {"x": 0.7, "y": 1.9, "rate": 1.3}
SYMBOLS = {name: Symbol(name) for name in VALUES}


class Readable(Notation):
    """Can be parsed again. It groups only where a reader's eye would: in a stack, a script or brackets."""

    def __init__(self, room, nests_scripts):
        self.room, self.nests_scripts = room, nests_scripts

    def sign(self, name):
        return {"beside": "*", "neg": "-", " ": " "}.get(name, f" {name} ")

    def words(self, text):
        return text.replace("√", "sqrt")

    def fault(self, text):
        return text

    def symbol(self, symbol, raised):
        return symbol.base

    def superscript(self, markup):
        return f"^({markup})"

    def fence(self, kind, size):
        return ("(" if kind in ("round", "truth") else f"{kind}("), ")"

    def fraction(self, above, below):
        return f"(({above})/({below}))"

    def root(self, markup):
        return f"sqrt({markup})"


def random_formula(random, depth):
    if depth == 0:
        return random.choice([*VALUES, "2", "0.5", "3e-7", "4000000"])
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} / {}"] * 3 + ["-{}", "-{} * {}", "abs({})^atan2", "sqrt(abs({}))"]
    forms += ["{}^2", "x^(y^tanh({}))", "{} < {}", "not {}", "{} and {}", "{} or {}", "min({}, {})", "pow({}, -1)"]
    forms += ["hill(abs({}), y, 2)", "hill_repression(x, abs({}), rate)", "michaelis_menten({}, {})"]
    form = random.choice(forms).replace("atan2", "cos({})")
    return form.format(*(f"({random_formula(random, random.randrange(depth))})" for _ in range(2)))


def value_of(text):
    tree = fold(parse(text), lambda p, args: BUILTINS[p.value].build(*args) if p.op == "call" else rebuild(p, args))
    return float(evaluate(tree, VALUES.get))


@pytest.mark.parametrize(("room", "nests_scripts"), [(0, False), (60, True), (math.inf, True)])
def test_what_is_set_reads_back_to_the_same_value(room, nests_scripts):
    random, setter, compared = Random(1), Typesetter(Readable(room, nests_scripts), SYMBOLS), 0
    for _ in range(400):
        text = random_formula(random, 5)
        if math.isfinite(expected := value_of(text)):
            written = markup_of(setter.value(parse(text)))
            assert value_of(written) == pytest.approx(expected, rel=1e-6, abs=1e-9), (text, written)
            compared += 1
    assert compared > 300


def test_lines_break_at_the_loosest_operator_and_lose_nothing():
    pieces = Typesetter(Readable(60, True), SYMBOLS).value(parse(" + ".join(["rate * (x - y)"] * 5_000)))
    lines = break_lines(pieces, 200)
    assert "".join(map(markup_of, lines)) == markup_of(pieces)
    assert max(map(width_of, lines)) <= 200
    assert all(markup_of(line).startswith(" + rate") for line in lines[1:])


def test_the_deepest_formulas_can_be_set():
    setter = Typesetter(Readable(100, True), SYMBOLS)
    deep = "(" * 150 + "x" + " * 0.5 + y) / 2" * 150
    assert value_of(markup_of(setter.value(parse(deep)))) == pytest.approx(value_of(deep))
    nested = "hill(" * 150 + "x" + ", y, 2)" * 150
    assert len(markup_of(setter.value(parse(nested)))) < 2 * len(nested)
