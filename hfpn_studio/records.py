"""The base of every record that is saved in a project file, the check of its fields' types, and its digest."""

import hashlib
import math
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import numpy as np

from hfpn_studio.errors import HfpnError, did_you_mean


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Immutable. Defaults are left out of the file, and an unknown field is refused rather than lost."""


R = TypeVar("R", bound=msgspec.Struct)

record_fields = cache(msgspec.structs.fields)


def as_finite(value: object) -> float | None:
    """A user's argument as a float, or None if it is not a finite number."""
    if not isinstance(value, (float, int, Real)):  # the first two are found much sooner
        return None
    try:
        return float(value) if math.isfinite(value) else None
    except OverflowError:
        return None


def positive(name: str, value: object) -> float:
    """A user's argument as a finite number above 0."""
    if (number := as_finite(value)) is not None and number > 0:
        return number
    raise HfpnError(f"{name}={value!r} is not allowed. Give a finite number above 0.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be used here")


_WORDS = {float: "a number", int: "a whole number", str: "text", bool: "True or False", NoneType: "None"}


def _in_words(kind: Any) -> str | None:
    """What a field of this type takes, if that is simple to say."""
    if get_origin(kind) is Annotated:
        inner = get_args(kind)[0]  # a number may have bounds, which msgspec's own message gives
        return None if inner in (int, float) else _in_words(inner)
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    if get_origin(kind) is dict and get_origin(get_args(kind)[1]) is Literal:
        return "a dictionary of those"
    if get_origin(kind) in (Union, UnionType):
        words = [_in_words(choice) for choice in get_args(kind)]
        return " or ".join(filter(None, words)) if all(words) else None
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return f"a {kind.__name__}"
    return _WORDS.get(kind)


def build(kind: type[R], place: str, /, **fields: Any) -> R:
    """A record from a user's arguments, which are checked against the types of its fields."""
    for name in fields:
        if name not in kind.__struct_fields__:
            hint = did_you_mean(name, kind.__struct_fields__) or f" Use {', '.join(kind.__struct_fields__)}."
            raise HfpnError(f"{place}: there is no option {name!r}.{hint}")
    checked = {}
    for field in record_fields(kind):
        if field.name not in fields:
            continue
        value = fields[field.name]
        try:
            checked[field.name] = msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), field.type)
        except (msgspec.ValidationError, TypeError) as error:
            # A fault inside a list or a record is best told by the path that msgspec gives.
            words = None if " - at `$" in str(error) else _in_words(field.type)
            reason = f"Give {words}" if words else str(error)
            raise HfpnError(f"{place}: {field.name}={value!r:.80} is not allowed. {reason}.") from None
    return kind(**checked)


def digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(canonical(value), order="sorted")).hexdigest()[:16]


def canonical(value: Any) -> Any:
    """Records as their fields that differ from the default, so that a field added later changes no fingerprint."""
    if isinstance(value, msgspec.Struct):
        pairs = ((field, getattr(value, field.name)) for field in record_fields(type(value)))
        kept = {field.name: canonical(own) for field, own in pairs if own != field.default and own != {}}
        return kept | {"type": type(value).__name__}
    return [canonical(member) for member in value] if isinstance(value, list | tuple) else value
