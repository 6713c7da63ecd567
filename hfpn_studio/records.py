"""The base of every record that is saved in a project file, and the check of its fields' types."""

from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np

from hfpn_studio.errors import HfpnError, did_you_mean


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Immutable. Defaults are left out of the file, and an unknown field is refused rather than lost."""


R = TypeVar("R", bound=msgspec.Struct)

_fields_of = cache(msgspec.structs.fields)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be used here")


def build(kind: type[R], place: str, /, **fields: Any) -> R:
    """A record from a user's arguments, which are checked against the types of its fields."""
    for name in fields:
        if name not in kind.__struct_fields__:
            hint = did_you_mean(name, kind.__struct_fields__) or f" Use {', '.join(kind.__struct_fields__)}."
            raise HfpnError(f"{place}: there is no option {name!r}.{hint}")
    checked = {}
    for field in _fields_of(kind):
        if field.name not in fields:
            continue
        value = fields[field.name]
        try:
            checked[field.name] = msgspec.convert(msgspec.to_builtins(value, enc_hook=_plain), field.type)
        except (msgspec.ValidationError, TypeError) as error:
            choices = getattr(field.type, "__args__", ())
            listed = choices and all(isinstance(choice, str) for choice in choices)
            reason = f"Choose from {', '.join(map(repr, choices))}" if listed else str(error)
            raise HfpnError(f"{place}: {field.name}={value!r:.80} is not allowed. {reason}.") from None
    return kind(**checked)
