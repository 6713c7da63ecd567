"""Text and formulas in LaTeX that needs only amsmath. All of it is ASCII, so no font or encoding can lack it."""

import unicodedata
from functools import lru_cache

from hfpn_studio.expressions.notation import FenceSize, Notation
from hfpn_studio.expressions.symbols import GREEK, Symbol

_MATH = {letter: "\\" + name for name, letter in GREEK.items()} | {
    "Π": r"\Pi", "Υ": r"\Upsilon", "ε": r"\varepsilon", "ς": r"\varsigma", "−": "-", "±": r"\pm", "×": r"\times",
    "·": r"\cdot", "°": r"^\circ", "′": "'", "→": r"\to", "←": r"\gets", "↔": r"\leftrightarrow", "≤": r"\le",
    "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "∞": r"\infty", "∅": r"\emptyset", "√": r"\surd", "∆": r"\Delta",
}  # fmt: skip
_TEXT = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]*-'`"},  # which would join a command or a ligature
    **{letter: rf"\ensuremath{{{command}}}" for letter, command in _MATH.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "–": "{--}", "—": "{---}", "‐": "{-}",
    "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}",
    "Æ": r"\AE{}", "œ": r"\oe{}", "ł": r"\l{}", "Ł": r"\L{}", "†": r"\dag{}", "⁄": "/",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
_SIGNS = {
    "<=": r" \le ", ">=": r" \ge ", "==": " = ", "!=": r" \ne ", "→": r" \longrightarrow ", "←": r" \gets ",
    "or": r" \text{ or } ", "and": r" \text{ and } ", "not": r"\text{not }", "mod": r" \bmod ", "*": r" \cdot ",
    "beside": r"\,", "×": r" \times ", "neg": "-", "^": r"\text{\textasciicircum}", "∅": r"\emptyset ", ",": "{,}",
    " ": r"\ ",
}  # fmt: skip
_FENCES = {
    "round": ("(", ")"), "square": ("[", "]"), "abs": (r"\lvert ", r"\rvert "),
    "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil "),
}  # fmt: skip
_SIZES = {"plain": ("", ""), "fitted": (r"\left", r"\right"), "large": (r"\biggl", r"\biggr")}


def escape(text: str) -> str:
    """A character that LaTeX's own fonts lack is given by its code point."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


@lru_cache(maxsize=4096)
def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    kind, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKD", character)
    if kind.startswith(("<sub>", "<super>")):
        return rf"\text{'sub' if kind.startswith('<sub>') else 'super'}script{{{escape(plain)}}}"
    if len(plain) == 2 and plain[0].isascii() and plain[1] in _ACCENTS:
        return rf"\{_ACCENTS[plain[1]]}{{{_character(plain[0])}}}"
    if (compatible := unicodedata.normalize("NFKC", character)) != character:
        return escape(compatible)
    return f"{{[U+{ord(character):04X}]}}"


class Latex(Notation):
    nests_scripts = True

    def __init__(self, room: float) -> None:
        self.room = room

    def sign(self, name: str) -> str:
        return _SIGNS.get(name, f" {name} ")

    def words(self, text: str) -> str:
        return rf"\mathrm{{{text}}}" if text.isascii() and text.isalnum() else rf"\textnormal{{{escape(text)}}}"

    def fault(self, text: str) -> str:
        return rf"\texttt{{{escape(text)}}}"

    def symbol(self, symbol: Symbol, raised: bool) -> str:
        base = self._letters(symbol.base)
        return f"{base}_{{{self._letters(symbol.subscript)}}}" if symbol.subscript else base

    def _letters(self, text: str) -> str:
        """One letter is italic, and a word is upright."""
        if text.isascii() and (text.isdigit() or (len(text) == 1 and text.isalpha())):
            return text
        return _MATH[text] + " " if text in _MATH and text.isalpha() else self.words(text)

    def superscript(self, markup: str) -> str:
        return f"^{{{markup}}}"

    def fence(self, kind: str, size: FenceSize) -> tuple[str, str]:
        left, right = _SIZES[size]
        if kind == "truth":
            closer = r"\!" if size == "plain" else r"\!\!"
            return f"{left}[{closer}{left}[", f"{right}]{closer}{right}]"
        return left + _FENCES[kind][0], right + _FENCES[kind][1]

    def fraction(self, above: str, below: str) -> str:
        return rf"\frac{{{above}}}{{{below}}}"

    def root(self, markup: str) -> str:
        return rf"\sqrt{{{markup}}}"

    def cases(self, rows: list[tuple[str, str]]) -> str:
        return r"\begin{cases} " + r" \\ ".join(f"{{{value}}} & {when}" for value, when in rows) + r" \end{cases}"
