"""Values and calls as Python source. Users' text enters a script only through `literal`."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import msgspec

from hfpn_studio.records import record_fields

WIDTH = 120
_INDENT = "    "


class Code(str):
    """Source that is written as it is."""


def call(function: str, given: Iterable[Any], options: Mapping[str, Any]) -> Code:
    arguments = [*map(literal, given), *(f"{name}={literal(value)}" for name, value in options.items())]
    return Code(_bracketed(f"{function}(", arguments, ")", WIDTH - 1))


def literal(value: Any) -> str:
    match value:
        case Code():
            return value
        case str():
            text = repr(str(value))
            return text if '"' in value else f'"{text[1:-1]}"'
        case bool() | None:
            return repr(value)
        case Integral():
            return str(int(value))
        case dict():
            return _bracketed("{", [f"{literal(key)}: {literal(member)}" for key, member in value.items()], "}")
        case tuple() | list():
            opening, closing = "[]" if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
            numeric = all(isinstance(member, int | float | None) for member in value)
            return _bracketed(opening, list(map(literal, value)), closing, filled=numeric)
        case msgspec.Struct():
            name = type(value).__name__
            if name == "Arc":
                given, options = fields_of(value)
                return call(name, [*given, *options.values()], {})
            if name == "Annotation":
                return call(name, *fields_of(value))
            named = msgspec.structs.asdict(value)
            return call(f"hs.{name}", [], {field: own for field, own in named.items() if own is not None})
    return repr(float(value)) if math.isfinite(value) else f'float("{float(value)}")'


def fields_of(record: msgspec.Struct) -> tuple[list[Any], dict[str, Any]]:
    """The values that it must be given, and the others that are not at their defaults."""
    given, options = [], {}
    for field in record_fields(type(record)):
        value = getattr(record, field.name)
        if field.required:
            given.append(value)
        elif value != field.default and value != {}:
            options[field.name] = value
    return given, options


def _bracketed(opening: str, items: list[str], closing: str, room: int = WIDTH - 30, filled: bool = False) -> str:
    """On one line if it has room, and otherwise an item to a line, or with each line `filled` with numbers."""
    line = opening + ", ".join(items) + closing
    if len(line) <= room and "\n" not in line:
        return line
    if filled:
        lines = textwrap.wrap(", ".join(items) + ",", WIDTH - 3 * len(_INDENT), break_on_hyphens=False)
    else:
        lines = [own for item in items for own in f"{item},".split("\n")]
    return "\n".join([opening, *(_INDENT + own for own in lines), closing.lstrip(",")])
