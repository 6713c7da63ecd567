"""libSBML's trees of MathML as our own."""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Protocol

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, number, symbol
from hfpn_studio.expressions.tree import ONE, TIME, ZERO, balanced, call, node

AVOGADRO = 6.02214179e23  # the value that SBML Level 3 fixes
_LONGEST_CHAIN = 64

# Our functions and comparisons that MathML has too, with the names of its elements.
ELEMENTS = {
    **{name: name for name in ("abs", "exp", "floor", "ln", "factorial", "quotient", "rem")},
    **{name + ending: name + ending for name in ("sin", "cos", "tan") for ending in ("", "h")},
    **{f"a{name}{ending}": f"arc{name}{ending}" for name in ("sin", "cos", "tan") for ending in ("", "h")},
    "ceil": "ceiling",
}
RELATIONS = {"==": "eq", "!=": "neq", ">": "gt", ">=": "geq", "<": "lt", "<=": "leq"}


class Names(Protocol):
    """What the identifiers in one formula stand for."""

    def value(self, sid: str) -> Expr: ...

    def rate(self, sid: str) -> Expr: ...

    def call(self, sid: str, arguments: list[Expr]) -> Expr: ...

    def constant(self, name: str) -> Expr: ...


def _chained(op: str, empty: Expr, *args: Expr) -> Expr:
    join = partial(node, op)
    return reduce(join, args) if 0 < len(args) <= _LONGEST_CHAIN else balanced(join, args, empty)


def _related(op: str, *args: Expr) -> Expr:
    return _chained("and", ONE, *(node(op, a, b) for a, b in pairwise(args)))


def _root(*args: Expr) -> Expr:
    degree, x = (number(2), *args)[-2:]
    if degree is number(2):
        return call("sqrt", x)
    if degree.op == "number" and degree.value % 2 == 1:  # an odd root of a negative number is real
        return call("sign", x) * node("^", call("abs", x), 1 / degree)
    return node("^", x, 1 / degree)


def _logarithm(*args: Expr) -> Expr:
    base, x = (number(10), *args)[-2:]
    if base in (number(2), number(10)):
        return call(f"log{base.value:g}", x)
    return node("/", call("ln", x), call("ln", base))


def _of_inverse(name: str, x: Expr) -> Expr:
    return call(name, 1 / x)


def _inverse_of(name: str, x: Expr) -> Expr:
    return 1 / call(name, x)


_RECIPROCALS = {"SEC": "cos", "CSC": "sin", "COT": "tan", "SECH": "cosh", "CSCH": "sinh", "COTH": "tanh"}
_ANY = range(2**31)
# For each operator, how many arguments it takes and how it is built.
_OPERATORS: dict[int, tuple[range | tuple[int, ...], Callable[..., Expr]]] = {
    **{
        getattr(libsbml, f"AST_FUNCTION_{own.upper()}"): ((1 + (name in ("quotient", "rem")),), partial(call, name))
        for name, own in ELEMENTS.items()
    },
    **{
        getattr(libsbml, f"AST_RELATIONAL_{own.upper()}"): ((2,) if op == "!=" else _ANY, partial(_related, op))
        for op, own in RELATIONS.items()
    },
    **{getattr(libsbml, f"AST_FUNCTION_{own}"): ((1,), partial(_inverse_of, f)) for own, f in _RECIPROCALS.items()},
    **{
        getattr(libsbml, f"AST_FUNCTION_ARC{own}"): ((1,), partial(_of_inverse, f"a{name}"))
        for own, name in _RECIPROCALS.items()
    },
    libsbml.AST_PLUS: (_ANY, partial(_chained, "+", ZERO)),
    libsbml.AST_TIMES: (_ANY, partial(_chained, "*", ONE)),
    libsbml.AST_MINUS: ((1, 2), lambda *args: node("-" if args[1:] else "neg", *args)),
    libsbml.AST_DIVIDE: ((2,), partial(node, "/")),
    libsbml.AST_POWER: ((2,), partial(node, "^")),
    libsbml.AST_FUNCTION_POWER: ((2,), partial(node, "^")),
    libsbml.AST_FUNCTION_ROOT: ((1, 2), _root),
    libsbml.AST_FUNCTION_LOG: ((1, 2), _logarithm),
    libsbml.AST_FUNCTION_MIN: (_ANY[1:], partial(call, "min")),
    libsbml.AST_FUNCTION_MAX: (_ANY[1:], partial(call, "max")),
    libsbml.AST_LOGICAL_AND: (_ANY, lambda *args: _chained("and", ONE, *args, *[ONE] * (len(args) == 1))),
    libsbml.AST_LOGICAL_OR: (_ANY, lambda *args: _chained("or", ZERO, *args, *[ZERO] * (len(args) == 1))),
    libsbml.AST_LOGICAL_XOR: (_ANY, lambda *args: reduce(partial(call, "xor"), (*args, *[ZERO] * (2 - len(args))))),
    libsbml.AST_LOGICAL_NOT: ((1,), partial(node, "not")),
    libsbml.AST_LOGICAL_IMPLIES: ((2,), lambda a, b: ~a | b),
    libsbml.AST_CONSTANT_TRUE: ((0,), lambda: symbol("true")),
    libsbml.AST_CONSTANT_FALSE: ((0,), lambda: symbol("false")),
    libsbml.AST_CONSTANT_E: ((0,), lambda: call("exp", 1)),
    libsbml.AST_NAME_TIME: ((0,), lambda: TIME),
    libsbml.AST_NAME_AVOGADRO: ((0,), lambda: number(AVOGADRO)),
}


def literal(value: float, names: Names) -> Expr:
    if math.isfinite(value):
        return number(value)
    return -names.constant("inf") if value < 0 else names.constant(str(value))


def tree_of(root: libsbml.ASTNode, names: Names) -> Expr:
    """With a stack of our own, since libSBML holds a long sum as a deep tree."""
    done: list[Expr] = []
    stack: list[tuple[libsbml.ASTNode, int | None]] = [(root, None)]
    while stack:
        part, count = stack.pop()
        if count is None and (count := len(children := _operands(part))):
            stack += [(part, count), *((child, None) for child in reversed(children))]
        else:
            first = len(done) - count
            done[first:] = [_built(part, done[first:], names)]
    return done[0]


def _operands(part: libsbml.ASTNode) -> list[libsbml.ASTNode]:
    children = list(map(part.getChild, range(part.getNumChildren())))
    kind = part.getType() if children else None
    if kind == libsbml.AST_FUNCTION_RATE_OF:
        return []
    later: list[libsbml.ASTNode] = []
    while kind in (libsbml.AST_PLUS, libsbml.AST_TIMES) and children[0].getType() == kind:
        if not (inner := list(map(children[0].getChild, range(children[0].getNumChildren())))):
            break
        later += children[:0:-1]
        children = inner
    return children + later[::-1]


def _built(part: libsbml.ASTNode, args: list[Expr], names: Names) -> Expr:
    kind = part.getType()
    if kind == libsbml.AST_NAME:
        return names.value(part.getName() or "")
    if kind in _OPERATORS:
        counts, build = _OPERATORS[kind]
        if len(args) not in counts:
            name = part.getName() or part.getOperatorName()
            raise HfpnError(f"{name!r} cannot take {len(args)} argument(s). Correct the MathML.")
        return build(*args)
    match kind:
        case libsbml.AST_REAL_E if math.isfinite(part.getMantissa()):  # multiplying it out would round twice
            mantissa, _, exponent = repr(part.getMantissa()).partition("e")
            return literal(float(f"{mantissa}e{int(exponent or 0) + part.getExponent()}"), names)
        case libsbml.AST_RATIONAL:
            return node("/", part.getNumerator(), part.getDenominator())
        case libsbml.AST_INTEGER | libsbml.AST_REAL | libsbml.AST_REAL_E:
            return literal(part.getValue(), names)
        case libsbml.AST_CONSTANT_PI:
            return names.constant("pi")
        case libsbml.AST_FUNCTION:
            return names.call(part.getName() or "", args)
        case libsbml.AST_FUNCTION_PIECEWISE:
            return _piecewise(args if len(args) % 2 else [*args, names.constant("nan")])
        case libsbml.AST_FUNCTION_RATE_OF:
            if part.getNumChildren() != 1 or part.getChild(0).getType() != libsbml.AST_NAME:
                raise HfpnError("rateOf takes one identifier. Correct the MathML.")
            return names.rate(part.getChild(0).getName() or "")
        case libsbml.AST_FUNCTION_DELAY:
            raise HfpnError(
                "it uses delay(), and delay differential equations cannot be run here. "
                "Replace the delay by a chain of steps, or by an event with a delay."
            )
    name = part.getName() or libsbml.formulaToL3String(part)
    if "/distrib/" in part.getDefinitionURLString():
        raise HfpnError(f"it draws from the distribution {name!r} of the package 'distrib'. Give a value instead.")
    raise HfpnError(f"{name!r:.60} is not MathML that SBML allows here. Correct it.")


def _piecewise(args: list[Expr]) -> Expr:
    if args[-1].op == "call" and args[-1].value == "piecewise":
        args = [*args[:-1], *args[-1].args]
    return call("piecewise", *args) if args[1:] else args[0]
