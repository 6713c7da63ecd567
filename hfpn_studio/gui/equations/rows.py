"""A net's equations as rows of Qt's rich text. Nothing here touches Qt, so a job can do it."""

import html
from collections.abc import Iterator
from typing import NamedTuple

from hfpn_studio.analysis.equations import equations_of
from hfpn_studio.expressions.notation import FenceSize, Notation, break_lines, markup_of, text_width, width_of
from hfpn_studio.expressions.symbols import Symbol
from hfpn_studio.expressions.tree import COMPARISONS
from hfpn_studio.expressions.typesetting import Typesetter
from hfpn_studio.model import Net

_LONGEST_ROW = 8_000.0  # points; a row is laid out whole, so a sum of thousands of terms is several

# A line may wrap before an operator, and not after it.
_OPERATORS = {"-": "−", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "<": "&lt;", ">": "&gt;", "*": "·"}
_MARKS = {
    "beside": "\u202f",
    "×": "\u202f×\u202f",
    "neg": "−",
    "not": "not&nbsp;",
    "^": "^",
    "∅": "∅",
    ",": ",",
    " ": " ",
}
_FENCES = {"round": "()", "square": "[]", "truth": "⟦⟧", "abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉"}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Row(NamedTuple):
    """`left` ends at the column where `right` starts. With None for it, the row is prose across the page."""

    left: str | None
    right: str
    about: tuple[str, ...] = ()
    left_width: float = 0.0  # estimates, in points at a type size of 10
    right_width: float = 0.0
    section: str = ""


class RichText(Notation):
    def sign(self, name: str) -> str:
        before = "&nbsp;" if name in COMPARISONS else " "
        return _MARKS.get(name) or f"{before}{_OPERATORS.get(name, name)}&nbsp;"

    def words(self, text: str) -> str:
        return html.escape(text)

    def fault(self, text: str) -> str:
        return f"<span class=fault>{html.escape(text)}</span>"

    def symbol(self, symbol: Symbol, raised: bool) -> str:
        markup = f"<i>{symbol.base}</i>" if symbol.is_letter else html.escape(symbol.base).replace(" ", "&nbsp;")
        if subscript := html.escape(symbol.subscript):
            # Qt has one level of scripts, so a subscript in an exponent would drop below the line.
            flat = subscript.translate(_LOWERED) if subscript.isdigit() else "_" + subscript
            markup += flat if raised else f"<sub>{subscript}</sub>"
        kind = "entity" if symbol.is_entity else "other"
        return f'<a class={kind} href="{symbol.link}">{markup}</a>' if symbol.link else markup

    def superscript(self, markup: str) -> str:
        return f"<sup>{markup}</sup>"

    def fence(self, kind: str, size: FenceSize) -> tuple[str, str]:
        return _FENCES[kind][0], _FENCES[kind][1]


def _prose(style: str, text: str, section: str) -> Row:
    return Row(None, f"<span class={style}>{html.escape(text)}</span>", right_width=text_width(text), section=section)


def rows_of(net: Net) -> Iterator[Row]:
    described = equations_of(net)
    setter = Typesetter(RichText(), described.symbols)
    if described.faults:
        yield _prose("warning", "The net has faults, so these equations are not complete.", "faults")
    for index, (title, remark, equations) in enumerate(described.sections):
        if index or equations[0].words is not None:  # the panel is short, and opens on equations
            yield _prose("heading", title, title)
        for equation in equations:
            left = setter.value(equation.left) if equation.left else []
            start = markup_of(left) + ("&nbsp;=&nbsp;" if equation.words is None else ":&nbsp;" if left else "")
            right = setter.clause(equation.words, equation.right, equation.is_condition)
            for line in break_lines(right, _LONGEST_ROW):
                yield Row(start, markup_of(line), equation.about, width_of(left), width_of(line), title)
                start = ""
        if remark:
            yield _prose("remark", remark, title)
    if described.values:
        yield _prose("heading", "Values", "Values")
    for name, symbol, value, unit, remark in described.values:
        left, number = setter.value(symbol), "computed" if value is None else markup_of(setter.value(value))
        text = f"{number} {html.escape(unit)}<span class=remark>&nbsp;&nbsp;&nbsp;{html.escape(remark)}</span>"
        yield Row(markup_of(left) + "&nbsp;=&nbsp;", text, (name,), width_of(left), section="Values")
    if not described.sections and not described.values:
        yield _prose("remark", "The net's equations appear here as you draw it.", "")
