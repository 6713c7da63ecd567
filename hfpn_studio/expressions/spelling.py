"""The names in a formula's text. These work on any text, so that a broken formula follows a renaming too."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from hfpn_studio.expressions.parser import KEYWORDS, TOKEN

_OPENING = re.compile(r"\s*\(")


class Mention(NamedTuple):
    name: str
    called: bool


def _found(text: str) -> Iterator[tuple[Mention, int, int]]:
    for match in TOKEN.finditer(text):
        if match.lastgroup == "name" and match[0] not in KEYWORDS:
            yield Mention(match[0], bool(_OPENING.match(text, match.end()))), *match.span()


@lru_cache(maxsize=1 << 16)
def mentions(text: str) -> tuple[Mention, ...]:
    """Each once, in order of first use."""
    return tuple(dict.fromkeys(mention for mention, _, _ in _found(text)))


def respelled(text: str, spell: Callable[[Mention], str]) -> str:
    """The text with other names, and all else as it was written."""
    if all(spell(mention) == mention.name for mention in mentions(text)):
        return text
    pieces, done = [], 0
    for mention, start, end in _found(text):
        pieces += [text[done:start], spell(mention)]
        done = end
    return "".join(pieces) + text[done:]
