"""Formulas: their tree, parser, printer, values, signs and derivatives."""

from hfpn_studio.expressions.derivatives import gradient
from hfpn_studio.expressions.evaluation import evaluate
from hfpn_studio.expressions.parser import as_tree, identifier, parse, symbol_of
from hfpn_studio.expressions.printer import to_text
from hfpn_studio.expressions.tree import Expr, names_in, number, symbol

__all__ = [
    "Expr",
    "as_tree",
    "evaluate",
    "gradient",
    "identifier",
    "names_in",
    "number",
    "parse",
    "symbol",
    "symbol_of",
    "to_text",
]
