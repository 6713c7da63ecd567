"""Units as labels, such as "nmol/(L·min)", in both directions. No value is ever converted."""

import math
import re
from typing import NamedTuple

import libsbml

from hfpn_studio.data.units import SECONDS, known_unit

_SYMBOLS = {"mole": "mol", "litre": "L", "second": "s", "gram": "g", "metre": "m", "volt": "V", "ampere": "A"}
_SYMBOLS |= {"kelvin": "K", "joule": "J", "farad": "F", "siemens": "S", "coulomb": "C", "item": "item"}
_ALIASES = {"liter": "litre", "meter": "metre"}
_PREFIXES = {"": 0, "k": 3, "d": -1, "c": -2, "m": -3, "µ": -6, "n": -9, "p": -12, "f": -15, "a": -18}
_BUILT_IN = {"substance": "mol", "volume": "L", "area": "m^2", "length": "m", "time": "s"}  # before Level 3
_EXTENTS = {3: "volume", 2: "area", 1: "length"}
_FACTOR = re.compile(r"(\w+?)(?:\^(-?\d{1,2}))?")


class Factor(NamedTuple):
    kind: str
    size: float
    exponent: float = 1.0


_NAMED = {
    **{p + symbol: Factor(kind, 10.0**power) for kind, symbol in _SYMBOLS.items() for p, power in _PREFIXES.items()},
    **{unit: Factor("second", seconds) for unit, seconds in SECONDS.items()},
}


class UnitLabels:
    """Only what the file states: Level 2 would put in moles and seconds, which most of its models do not mean."""

    def __init__(self, model: libsbml.Model) -> None:
        self._model = model
        self._labels = {own.getId(): _label(own) for own in model.getListOfUnitDefinitions()}
        self.time = self._default("time")

    def _named(self, sid: str) -> str:
        if sid in self._labels:
            return self._labels[sid]
        return "" if sid == "dimensionless" else _BUILT_IN.get(sid) or _SYMBOLS.get(_ALIASES.get(sid, sid), sid)

    def _default(self, quantity: str) -> str:
        if self._model.getLevel() < 3:
            return self._labels.get(quantity, "")
        return self._named(getattr(self._model, f"get{quantity.title()}Units")())

    def of(self, part: libsbml.SBase) -> str:
        match part:
            case libsbml.Species():
                return self._named(sid) if (sid := part.getSubstanceUnits()) else self._default("substance")
            case libsbml.Compartment() if not part.getUnits():
                return self._default(extent) if (extent := _EXTENTS.get(part.getSpatialDimensionsAsDouble())) else ""
            case libsbml.Compartment() | libsbml.Parameter():
                return self._named(part.getUnits())
        return ""


def _label(definition: libsbml.UnitDefinition) -> str:
    above, below = list[str](), list[str]()
    for unit in definition.getListOfUnits():
        kind, exponent = libsbml.UnitKind_toString(unit.getKind()), unit.getExponentAsDouble()
        kind, size = _ALIASES.get(kind, kind), unit.getMultiplier() * float(f"1e{unit.getScale()}")
        if exponent == 0 or (kind == "dimensionless" and size == 1):
            continue
        names = (name for name, own in _NAMED.items() if own.kind == kind and math.isclose(own.size, size))
        symbol = _SYMBOLS.get(kind, kind)
        name = next(names, None) or (symbol if size == 1 else f"({size:g} {symbol})")
        (above if exponent > 0 else below).append(name if abs(exponent) == 1 else f"{name}^{abs(exponent):g}")
    if not below:
        return "·".join(above)
    return f"{'·'.join(above) or 1}/" + (f"({'·'.join(below)})" if below[1:] else below[0])


def factors_of(label: str) -> list[Factor]:
    """Empty unless the whole label is understood."""
    above, *below = label.replace("μ", "µ").split("/")
    factors = []
    for side, sign in ((above, 1), *((own, -1) for own in below)):
        for word in re.split(r"[·* ]+", side.strip(" ()")):
            if word == "1" and sign > 0:
                continue
            if not (match := _FACTOR.fullmatch(word)):
                return []
            name, exponent = re.sub("^u", "µ", match[1]), sign * float(match[2] or 1)
            if name.endswith("M") and name[:-1] in _PREFIXES:
                factors += [_NAMED[f"{name[:-1]}mol"]._replace(exponent=exponent), Factor("litre", 1, -exponent)]
            elif factor := _NAMED.get(name) or _NAMED.get(known_unit(name)):
                factors.append(factor._replace(exponent=exponent))
            else:
                return []
    return factors


def define(model: libsbml.Model, label: str) -> str:
    """The id of a definition for the label, which is added if it is new. Empty if the label is not understood."""
    if not (factors := factors_of(label)):
        return ""
    words = label.replace("µ", "u").replace("μ", "u").replace("/", " per ").replace("-", " minus ")
    sid = "_".join(["unit", *re.findall("[A-Za-z0-9]+", words)])
    if model.getUnitDefinition(sid) is None:
        definition = model.createUnitDefinition()
        definition.setId(sid)
        for kind, size, exponent in factors:
            unit, scale = definition.createUnit(), round(math.log10(size))
            is_decimal = math.isclose(size, 10.0**scale)
            unit.setKind(libsbml.UnitKind_forName(kind))
            unit.setExponent(float(exponent))
            unit.setScale(scale * is_decimal)
            unit.setMultiplier(1.0 if is_decimal else float(size))
    return sid
