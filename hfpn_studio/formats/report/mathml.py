"""Equations as MathML Core, which browsers set without a script."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from hfpn_studio.analysis.equations import Equation, NetEquations
from hfpn_studio.expressions.notation import FenceSize, Notation, Piece, break_lines, markup_of
from hfpn_studio.expressions.symbols import Symbol
from hfpn_studio.expressions.typesetting import Typesetter
from hfpn_studio.formats.report.templating import legible

# In points at a type size of 10. Browsers never break a formula, so it is cut into runs that fit on a phone.
_RUN, _WIDEST_STACK = 140.0, 200.0
_OPERATORS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "-": "−", "*": "⋅", "→": "⟶"}
_SIGNS = {
    **{word: f'<mo form="infix" lspace="0.3em" rspace="0.3em">{word}</mo>' for word in ("or", "and", "mod")},
    "not": '<mo lspace="0" rspace="0.3em">not</mo>',
    "neg": '<mo form="prefix">−</mo>',
    "beside": '<mspace width="0.17em"/>',
    " ": '<mspace width="0.33em"/>',
    ",": '<mo lspace="0" rspace="0">,</mo>',
    "∅": '<mi mathvariant="normal">∅</mi>',
}
_FENCES = {"round": "()", "square": "[]", "truth": "⟦⟧", "abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉"}
_TOKENS = {"mi", "mn", "mo", "mtext"}


class MathML(Notation):
    """Numerals come bare, and an exponent comes without its base. `_grouped` puts both right."""

    room = _WIDEST_STACK
    nests_scripts = True

    def sign(self, name: str) -> str:
        return _SIGNS.get(name) or f'<mo form="infix" stretchy="false">{escape(_OPERATORS.get(name, name))}</mo>'

    def words(self, text: str) -> str:
        return f"<mtext>{escape(text)}</mtext>"

    def fault(self, text: str) -> str:
        return f'<mtext class="fault">{escape(text)}</mtext>'

    def symbol(self, symbol: Symbol, raised: bool) -> str:
        base, subscript = (f"<mi>{escape(text)}</mi>" if not text.isdigit() else text for text in symbol[:2])
        return f"<msub>{base}{subscript}</msub>" if symbol.subscript else base

    def superscript(self, markup: str) -> str:
        return f"<msup><mrow>{markup}</mrow></msup>"

    def fence(self, kind: str, size: FenceSize) -> tuple[str, str]:
        how = f'fence="true" stretchy="{"false" if size == "plain" else "true"}"'
        opening, closing = _FENCES[kind][0], _FENCES[kind][1]
        return f'<mo form="prefix" {how}>{opening}</mo>', f'<mo form="postfix" {how}>{closing}</mo>'

    def fraction(self, above: str, below: str) -> str:
        return f"<mfrac><mrow>{above}</mrow><mrow>{below}</mrow></mfrac>"

    def root(self, markup: str) -> str:
        return f"<msqrt>{markup}</msqrt>"

    def cases(self, rows: list[tuple[str, str]]) -> str:
        table = "".join(f"<mtr><mtd>{value}</mtd><mtd>{when}</mtd></mtr>" for value, when in rows)
        return f"<mrow><mo>{{</mo><mtable>{table}</mtable></mrow>"


class SetEquation(NamedTuple):
    left: Markup
    relation: str
    right: Markup


def set_equations(described: NetEquations) -> Iterator[tuple[int, SetEquation]]:
    """Each with the number of its section. They are set as they are asked for."""
    setter = Typesetter(MathML(), described.symbols)
    for number, section in enumerate(described.sections):
        yield from ((number, _set(setter, equation)) for equation in section.equations)


def _set(setter: Typesetter, equation: Equation) -> SetEquation:
    left = setter.value(equation.left) if equation.left else []
    right = setter.clause(equation.words, equation.right, equation.is_condition)
    return SetEquation(_runs(left), "=" if equation.words is None else ":" * bool(left), _runs(right))


def _runs(pieces: list[Piece]) -> Markup:
    runs = (f'<math displaystyle="true">{markup_of(run)}</math>' for run in break_lines(pieces, _RUN) if run)
    trees = (_grouped(ElementTree.fromstring(legible(run))) for run in runs)
    return Markup("<wbr>".join(ElementTree.tostring(tree, "unicode", short_empty_elements=False) for tree in trees))


def _grouped(parent: Element) -> Element:
    """With numerals marked, each pair of brackets in a row of its own, and each exponent on what it follows."""
    if parent.tag in _TOKENS:
        return parent
    children, parent.text = _numeral(parent.text), None
    for child in parent:
        children += [_grouped(child), *_numeral(child.tail)]
        child.tail = None
    row: list[Element] = []
    opened: list[int] = []
    for child in children:
        if child.tag == "msup":
            child.insert(0, row.pop() if row else Element("mrow"))
        row.append(child)
        if child.get("fence") and child.get("form") == "prefix":
            opened.append(len(row) - 1)
        elif child.get("fence") and opened:
            group, start = Element("mrow"), opened.pop()
            group[:], row[start:] = row[start:], [group]
    parent[:] = row
    return parent


def _numeral(text: str | None) -> list[Element]:
    numeral = Element("mn")
    numeral.text = text
    return [numeral] if text else []
