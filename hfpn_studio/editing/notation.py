"""The values of fields as text, and back. What is written here is read back exactly."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import get_args

from msgspec.structs import astuple

from hfpn_studio.editing.elements import formula_from
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Formula
from hfpn_studio.model.elements import Annotation
from hfpn_studio.priors import BoundedLaplace, BoundedNormal, LogNormal, LogUniform, PositiveNormal, Prior, Uniform

PRIORS: dict[str, type[Prior]] = {str(kind.__struct_config__.tag): kind for kind in get_args(Prior)}
_YES = {"yes", "y", "true", "1", "x", "on", "✓", "✔", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar"}
_NO = {"no", "n", "false", "0", "", "off", "falsch", "nein", "faux", "non", "falso", "onwaar"}
_UNBOUNDED = {"", "none", "unbounded", "inf", "infinity", "∞"}
_CALL = re.compile(r"([^()]*)(?:\((.*)\))?")


def written(formula: Formula | None) -> str:
    if isinstance(formula, str) or formula is None:
        return formula or ""
    return repr(float(formula)).removesuffix(".0")


def brief(text: str) -> str:
    """A number of many digits, as a fit gives, is rounded to fit its field. Other text stays as it is."""
    return f"{number:.6g}" if len(text) > 10 and isinstance(number := formula_from(text), float) else text


def letters(text: str) -> str:
    """For comparing words however they are spaced, hyphenated or capitalised."""
    return re.sub(r"[\W_]", "", text).casefold()


def typed_formula(text: str) -> Formula:
    """The leading = that a spreadsheet asks for is dropped."""
    return formula_from(text.strip().removeprefix("="))


def number_from(text: str) -> float:
    number = formula_from(text)
    if isinstance(number, str):
        raise HfpnError(f"{text!r:.60} is not a number. Write one such as 0.5 or 2e-3.")
    return number


def bound_from(text: str) -> float | None:
    return None if text.casefold().lstrip("+-−") in _UNBOUNDED and text != "-" else number_from(text)


def flag_from(text: str) -> bool:
    if text.casefold() not in _YES | _NO:
        raise HfpnError(f"{text!r:.60} is neither yes nor no. Write one of the two.")
    return text.casefold() in _YES


def choice_from(text: str, choices: Mapping[str, str]) -> str:
    """The key of a choice that is given by its key, its word, or enough of its word's first letters."""
    typed = letters(text)
    exact = [key for key, word in choices.items() if typed in (letters(key), letters(word))]
    found = exact or [key for key, word in choices.items() if typed and letters(word).startswith(typed)]
    if len(found) != 1:
        raise HfpnError(f"{text!r:.60} is not one of the choices. Write one of: {', '.join(choices.values())}.")
    return found[0]


def list_from(text: str) -> tuple[str, ...]:
    """Semicolons part the items if there are any, so that an item may hold a comma."""
    return tuple(filter(None, map(str.strip, text.split(";" if ";" in text else ","))))


def list_text(items: tuple[str, ...]) -> str:
    return "; ".join(items) + ";" * (len(items) == 1) if any("," in item for item in items) else ", ".join(items)


def annotation_text(annotation: Annotation | None) -> str:
    own = annotation or Annotation()
    terms = (f"{qualifier} {' '.join(addresses)}" for qualifier, addresses in own.terms)
    return "\n".join(filter(None, (own.sbo, *terms, own.notes)))


def annotation_from(text: str) -> Annotation | None:
    sbo, terms, notes = "", [], []
    for line in text.split("\n"):
        first, *addresses = line.split() or [""]
        if re.fullmatch(r"SBO:\d{7}", line.strip()):
            sbo = first
        elif addresses and re.fullmatch(r"bq(biol|model):\w+", first):
            terms.append((first, tuple(addresses)))
        else:
            notes.append(line)
    return Annotation(sbo, tuple(terms), "\n".join(notes)) if text.strip() else None


def prior_text(prior: Prior | None) -> str:
    return "" if prior is None else f"{prior.__struct_config__.tag}({', '.join(map(written, astuple(prior)))})"


def prior_from(text: str, value: Formula) -> Prior | None:
    """Such as log-normal(0.5, 1). A shape with no numbers gives a wide prior around `value`."""
    if letters(text) in ("", "none", "known", "fixed", "no"):
        return None
    if not (call := _CALL.fullmatch(text)):
        raise HfpnError(f"{text!r:.60} is not a prior. Write one such as log-normal(0.5, 1) or uniform(0, 10).")
    kind = PRIORS[choice_from(call[1], {word: word for word in PRIORS})]
    if not call[2]:
        return _around(kind, value if isinstance(value, float) and value else 1.0)
    fields, numbers = kind.__struct_fields__, {}
    for position, item in zip(fields, items := list_from(call[2]), strict=False):
        name, _, number = item.rpartition("=")
        numbers[name.strip() or position] = number_from(number.strip())
    if len(items) == len(numbers):
        with suppress(TypeError):
            return kind(**numbers)
    raise HfpnError(f"{text!r:.60} has the wrong numbers. Write {kind.__struct_config__.tag}({', '.join(fields)}).")


def _around(kind: type[Prior], value: float) -> Prior:
    """Only the priors that allow a negative value keep its sign."""
    size = abs(value)
    tenth, tenfold = (float(f"{size * factor:.3g}") for factor in (0.1, 10))
    ends = (0, tenfold) if value > 0 else (-tenfold, tenfold)
    numbers = {
        LogNormal: (size, 1),
        PositiveNormal: (size, size),
        Uniform: ends,
        LogUniform: (tenth, tenfold),
        BoundedNormal: (value, size, *ends),
        BoundedLaplace: (value, size, *ends),
    }
    return kind(*numbers.get(kind, (size, 1, tenth, tenfold)))
