import math
from random import Random

import pytest

import hfpn_studio as hs
from hfpn_studio.expressions import evaluate, identifier, names_in, number, parse, symbol, to_text
from hfpn_studio.expressions.tree import fold
from hfpn_studio.model import Scope
from tests.oracle.formulas import Formulas, named

VALUES = {"a": 2.0, "b": 3.0, "c": -0.5}


def value_of(text, values=VALUES):
    net = hs.Net()
    for name, value in values.items():
        net.add_parameter(name, value)
    return float(evaluate(Scope(net).resolve(text, "test"), values.get))


def shape(tree):
    return fold(tree, lambda part, args: (part.op, part.value, *args))


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1 + a * b": 7, "a - b - 1": -2, "12 / a / b": 2, "-a^2": -4, "a^b^2": 512,
        "a^-1 * b": 1.5, "a ** b": 8,
        "--a": 2, "+a": 2, "a * -b": -6, ".5e1 + 2.": 7, "a · b − 1 × 2": 4, " a\n+\tb ": 5,
        "1 < a < b": 1, "b > a > 1.5": 1, "(b > a) > 1.5": 0, "a ≤ 2": 1, "a ≥ b": 0, "a ≠ b": 1, "a == 2": 1,
        "not a > b": 1, "!a": 0, "1 or 0 and 0": 1, "a && c": 1, "0 || 0": 0,
        "true + false": 1, "not 0 and 0": 0,
        "a > b ? 1 : c < 0 ? 2 : 3": 2, "1 if a > b else 2 if c > 0 else 3": 3, "if(c, a, b)": 2,
        "piecewise(1, a > b, 2, b > a, 3)": 2, "piecewise(1, a > b)": 0, "min(b, a, 7)": 2, "max(c)": -0.5,
        "mod(-1, b)": 2, "round(2.5)": 3, "sign(c)": -1, "sign(0)": 0, "ln(exp(a))": 2, "cos(pi)": -1,
        "hill(0, 1, 2.5)": 0, "hill(3e-30, 3e-30, 40)": 0.5, "hill(9, 1, 1000)": 1,
        "hill_repression(0, 1e30, 40)": 1,
    }.items(),
)  # fmt: skip
def test_the_value_of_a_formula(text, value):
    assert value_of(text) == pytest.approx(value)


def test_random_formulas_have_the_values_of_their_twins_and_survive_printing():
    formulas = Formulas(Random(0), map(named, VALUES))
    for _ in range(400):
        twin = formulas.real(4)
        text = str(twin.text)
        assert value_of(text) == pytest.approx(twin(VALUES.get), abs=1e-9), text
        assert shape(parse(to_text(parse(text)))) == shape(parse(text))


@pytest.mark.parametrize(
    "text",
    ["a - (b - c)", "a / (b * c)", "(a^b)^c", "(-a)^2", "-a^-b * c", "not (a or b)", "(a < b) < c", "[a] + 1e-30"],
)
def test_the_printer_keeps_just_the_brackets_that_matter(text):
    assert to_text(parse(f"(({text}))")) == text


def test_a_negative_number_is_bracketed_under_a_power():
    assert to_text(number(-2) ** symbol("a")) == "(-2)^a"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at its end: a number, a name"),
        ("a +", "at its end"),
        ("2 a", r"character 3: put an operator such as '\*' before 'a'"),
        ("(a", r"add the missing '\)'"),
        ("a)", "closes nothing"),
        ("a = 1", "write '=='"),
        ("0,5", "decimals with a point"),
        ("a % b", "'%' is not an operator"),
        ("a ? b", "missing ':'"),
        ("a if b", "missing 'else'"),
        ("[2]", "entity's name between"),
        ("1e999", "too large"),
        ("__import__('os')", "character 12"),
        ("a.real", "'.' is not an operator"),
        pytest.param("(" * 5000 + "a" + ")" * 5000, "nested more than 200 deep", id="brackets"),
        pytest.param("-" * 5000 + "a", "nested more than 200 deep", id="signs"),
        pytest.param("a^" * 5000 + "a", "nested more than 200 deep", id="powers"),
        pytest.param("sin(" * 5000, "nested more than 200 deep", id="calls"),
        pytest.param("a+" * 500_001, "over 1,000,000 characters", id="length"),
    ],
)
def test_a_broken_formula_is_refused_with_the_place_and_a_remedy(text, message):
    with pytest.raises(hs.HfpnError, match=message) as refusal:
        parse(text)
    assert len(str(refusal.value)) < 250


def test_any_soup_of_tokens_is_read_or_refused():
    random, read = Random(1), 0
    pieces = [*"a1()[],+-*/^<=!?:. é\0", "if", " else ", " not ", " and ", "min(", "1e"]
    for _ in range(5000):
        try:
            tree = parse("".join(random.choices(pieces, k=random.randint(1, 7))))
        except hs.HfpnError:
            continue
        read += 1
        assert shape(parse(to_text(tree))) == shape(tree)
    assert read > 100


def test_long_and_deep_formulas_within_the_limits():
    assert value_of(" + ".join(["a"] * 20_000)) == 40_000
    assert value_of("abs(" * 190 + "c" + ")" * 190) == 0.5


@pytest.mark.parametrize(
    ("name", "spelled"),
    [("PER/CRY", "PER_CRY"), ("Rev-erbα", "Rev_erbα"), ("14-3-3", "_14_3_3"), ("if", "if_"), ("Ca²⁺", "Ca²_")],
)
def test_every_name_has_a_spelling_that_parses(name, spelled):
    assert identifier(name) == spelled
    assert names_in(parse(spelled)) == [spelled]


def test_undefined_values_are_nan_and_raise_nothing():
    assert math.isnan(value_of("sqrt(c)"))
    assert value_of("a / 0") == math.inf
