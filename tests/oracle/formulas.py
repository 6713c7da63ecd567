"""Random formulas, each made twice: as text for the product, and as a Python function for the oracle."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple


class Twin(NamedTuple):
    text: str | float
    value: Callable

    def __call__(self, look):
        return self.value(look)


def constant(value):
    return Twin(float(value), lambda look: float(value))


def named(name):
    return Twin(name, lambda look: look(name))


def combined(template, function, *parts):
    text = template.format(*(f"({part.text})" for part in parts))
    return Twin(text, lambda look: float(function(*(part(look) for part in parts))))


def _goldbeter_koshland(v1, v2, j1=0.3, j2=0.2):
    """The root in (0, 1) of v1 (1 − y) / (j1 + 1 − y) = v2 y / (j2 + y), by bisection."""
    low, high = 0.0, 1.0
    for _ in range(55):
        y = (low + high) / 2
        low, high = (y, high) if v1 * (1 - y) / (j1 + 1 - y) > v2 * y / (j2 + y) else (low, y)
    return low


# Each is finite for any finite arguments, and none grows faster than they do.
SMOOTH = [
    ("{} + {}", operator.add),
    ("{} - {}", operator.sub),
    ("{} * tanh({})", lambda a, b: a * math.tanh(b)),
    ("-{}", operator.neg),
    ("{} / (1 + {}^2)", lambda a, b: a / (1 + b * b)),
    ("exp(-abs({}))", lambda a: math.exp(-abs(a))),
    ("log(1.5 + abs({}))", lambda a: math.log(1.5 + abs(a))),
    ("log2(2 + {}^2)", lambda a: math.log2(2 + a * a)),
    ("log10(0.5 + abs({}))", lambda a: math.log10(0.5 + abs(a))),
    ("sqrt(0.2 + abs({}))", lambda a: math.sqrt(0.2 + abs(a))),
    ("(0.5 + abs({}))^sin({})", lambda a, b: (0.5 + abs(a)) ** math.sin(b)),
    ("pow(1 + abs({}), -1.5)", lambda a: (1 + abs(a)) ** -1.5),
    ("cos({})^3", lambda a: math.cos(a) ** 3),
    ("tan(atan({}) / 2)", lambda a: math.tan(math.atan(a) / 2)),
    ("asin(0.9 * sin({}))", lambda a: math.asin(0.9 * math.sin(a))),
    ("acos(0.8 * cos({}))", lambda a: math.acos(0.8 * math.cos(a))),
    ("sinh(tanh({})) / cosh(sin({}))", lambda a, b: math.sinh(math.tanh(a)) / math.cosh(math.sin(b))),
    ("min({}, {})", min),
    ("max({}, {}, 0.1)", lambda a, b: max(a, b, 0.1)),
    ("michaelis_menten(abs({}), 0.7)", lambda a: abs(a) / (0.7 + abs(a))),
    ("hill(abs({}), 1.2, 2.5)", lambda a: abs(a) ** 2.5 / (1.2**2.5 + abs(a) ** 2.5)),
    ("hill_repression({}, 0.8, 4)", lambda a: 1 / (1 + (a / 0.8) ** 4)),
    ("goldbeter_koshland(1.1 + sin({}), 1, 0.3, 0.2)", lambda a: _goldbeter_koshland(1.1 + math.sin(a), 1)),
]
# The odd offsets keep whole numbers, zeros and equal arguments away from the steps, where rounding decides.
STEPPED = [
    ("floor({} + 0.3137)", lambda a: math.floor(a + 0.3137)),
    ("ceil({} + 0.2719)", lambda a: math.ceil(a + 0.2719)),
    ("round({} + 0.0173)", lambda a: round(a + 0.0173)),
    ("sign({} - 0.4177)", lambda a: math.copysign(1, a - 0.4177)),
    ("mod({} + 0.0531, 1.37)", lambda a: (a + 0.0531) % 1.37),
]
CHOICES = [
    ("if({}, {}, {})", lambda c, a, b: a if c else b),
    ("{} ? {} : {}", lambda c, a, b: a if c else b),
    ("{1} if {0} else {2}", lambda c, a, b: a if c else b),
    ("piecewise({1}, {0}, {2})", lambda c, a, b: a if c else b),
    ("{} * {} + {}", lambda c, a, b: c * a + b),
]
COMPARISONS = [(">", operator.gt), (">=", operator.ge), ("<", operator.lt), ("<=", operator.le)]
LOGIC = [
    ("{} and {}", lambda a, b: a and b),
    ("{} || {}", lambda a, b: a or b),
    ("not {}", operator.not_),
    ("xor({}, {})", lambda a, b: bool(a) != bool(b)),
    ("{} == {}", operator.eq),
    ("{} != {}", operator.ne),
]


def _applied(rule, make_part):
    template, function = rule
    return combined(template, function, *(make_part() for _ in range(template.count("{"))))


class Formulas:
    """Draws formulas of the twins in `leaves`, and of the user functions in `calls`."""

    def __init__(self, random, leaves, switches=True):
        self.random, self.leaves, self.switches = random, list(leaves), switches
        self.calls = []

    def number(self, low, high):
        return constant(round(self.random.uniform(low, high), 7))

    def leaf(self):
        return self.random.choice(self.leaves) if self.random.random() < 0.85 else self.number(-1, 2)

    def real(self, depth=2):
        random = self.random
        if depth == 0 or random.random() < 0.15:
            return self.leaf()
        if self.switches and random.random() < 0.15:
            return combined(*random.choice(CHOICES), self.truth(1), self.real(depth - 1), self.real(depth - 1))
        rules = SMOOTH + SMOOTH[:3] * 3 + self.calls * 3 + (STEPPED if self.switches else [])
        return _applied(random.choice(rules), lambda: self.real(depth - 1))

    def truth(self, depth=1):
        if depth and self.random.random() < 0.4:
            return _applied(self.random.choice(LOGIC), lambda: self.truth(depth - 1))
        text, compare = self.random.choice(COMPARISONS)
        return combined("{} " + text + " {}", compare, self.real(depth), self.number(0.1, 2))

    def between(self, low, high):
        """A number or a formula that stays between two bounds."""
        if self.random.random() < 0.5:
            return self.number(low, high)
        middle, reach = (self.number(0.6 * low + 0.4 * high, 0.4 * low + 0.6 * high), constant(0.3917 * (high - low)))
        return combined("{} + {} * sin({})", lambda m, r, a: m + r * math.sin(a), middle, reach, self.real(1))
