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
    """The base and the subscript. An entity keeps its digits and its words: p53 and rho are a protein and a gene."""
    if (match := re.fullmatch(r"([^\W\d_][^\W_]*)_([^\W_]+)", name)) or (not is_entity and (match := re.fullmatch(rf"([^\W\d_]|{'|'.join(GREEK)})([0-9]+)", name))):
        base, subscript = match.groups()
    else:
        base, subscript = name, ""
    return (base, subscript) if is_entity else (GREEK.get(base, base), GREEK.get(subscript, subscript))
