"""How names are set in mathematics: `k1` as k₁, `k_on` with a subscript, and `alpha` as α."""

import re
import unicodedata
from typing import NamedTuple

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega"  # not Pi, which is phosphate
)
GREEK = {
    name: unicodedata.lookup(f"greek {'small' if name.islower() else 'capital'} letter {name.replace('mbd', 'md')}")
    for name in _GREEK_NAMES.split()
}
_LETTER = rf"([^\W\d_]|{'|'.join(GREEK)})"
_UNDERSCORED, _NUMBERED = re.compile(_LETTER + r"_([^\W_]+)"), re.compile(_LETTER + "([0-9]+)")


class Symbol(NamedTuple):
    """`link` is how formulas spell the element that it stands for, if it stands for one."""

    base: str
    subscript: str = ""
    link: str = ""
    is_entity: bool = False

    @property
    def is_letter(self) -> bool:
        return len(self.base) == 1 and self.base.isalpha()

    @property
    def is_word(self) -> bool:
        """Whether no part of it could be taken for an operator."""
        return re.fullmatch(r"\w+", self.base) is not None


def split_name(name: str, is_entity: bool = False) -> tuple[str, str]:
    """The base and the subscript. An entity keeps its digits and its words: G1 is a phase, and rho a gene."""
    match = _UNDERSCORED.fullmatch(name) or (None if is_entity else _NUMBERED.fullmatch(name))
    base, subscript = match.groups() if match else (name, "")
    return (base, subscript) if is_entity else (GREEK.get(base, base), GREEK.get(subscript, subscript))
