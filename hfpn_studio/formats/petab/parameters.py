"""Between a row of the parameter table and a prior.

A flat prior costs a fit nothing, so bounds alone become the prior that is flat on the parameter's scale.
"""

import math
from typing import NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats.petab.tables import Row
from hfpn_studio.model import Formula
from hfpn_studio.priors import (
    BoundedLaplace,
    BoundedLogLaplace,
    BoundedLogNormal,
    BoundedNormal,
    LogUniform,
    Prior,
    Uniform,
)

_SCALES = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}  # log θ for each unit of the scale
_TYPES = (
    *("parameterScaleUniform", "parameterScaleNormal", "parameterScaleLaplace"),
    *("uniform", "normal", "laplace", "logNormal", "logLaplace"),
)
_FAR = 1e6  # times the nominal value: what stands for a bound that is not finite


class Estimated(NamedTuple):
    prior: Prior
    start_prior: Prior
    bounds_added: bool


def estimated(row: Row, nominal: float | None) -> Estimated:
    scale = _SCALES[row.choice("parameterScale", tuple(_SCALES))]
    lower, upper = given = [row.number(column, finite=False) for column in ("lowerBound", "upperBound")]
    if not lower < upper or (scale and lower < 0):
        need = "0 < lowerBound" if scale else "lowerBound"
        raise row.error(f"its bounds are {lower:g} and {upper:g}. An estimated parameter needs {need} < upperBound.")
    sizes = [abs(own) for own in (nominal or 1.0, lower, upper) if 0 < abs(own) < math.inf]
    if lower == (0 if scale else -math.inf):
        lower = min(sizes) / _FAR if scale else -max(sizes) * _FAR
    upper = max(sizes) * _FAR if upper == math.inf else upper
    priors = (_prior(row, use, scale, lower, upper) for use in ("objective", "initialization"))
    return Estimated(next(priors), next(priors), [lower, upper] != given)


def _prior(row: Row, use: str, scale: float, lower: float, upper: float) -> Prior:
    kind, column = row.choice(f"{use}PriorType", _TYPES), f"{use}PriorParameters"
    numbers = [row.number(column, item) for item in row.items(column)]
    if not numbers and kind in ("parameterScaleUniform", "uniform"):
        return LogUniform(lower, upper) if scale and kind != "uniform" else Uniform(lower, upper)
    if len(numbers) != 2:
        raise row.error(f"a prior of the type {kind} needs two numbers in {column}, as in 0;1.")
    own_scale = kind.startswith("parameterScale")
    unit = scale if own_scale else float(kind.startswith("log"))
    (first, second), shape = numbers, kind.lower()
    try:
        if shape.endswith("uniform"):
            first, second = (math.exp(min(own * unit, 700)) if unit else own for own in numbers)
            return (LogUniform if unit else Uniform)(max(first, lower), min(second, upper))
        if not unit:
            return (BoundedNormal if shape.endswith("normal") else BoundedLaplace)(first, second, lower, upper)
        logged = BoundedLogNormal if shape.endswith("normal") else BoundedLogLaplace
        least = lower if lower > 0 else min(math.exp(first), upper) / _FAR**3
        return logged(math.exp(first * unit), second * unit, least, upper, float(not own_scale))
    except (HfpnError, OverflowError) as error:
        raise row.error(f"its {use} prior cannot be used within its bounds. {error}") from None


def columns_of(prior: Prior, start_prior: Prior, lower: float, upper: float) -> dict[str, Formula]:
    """The cells that say how a parameter is estimated. `lower` and `upper` are its bounds in a search."""
    own, start = prior.penalty(), start_prior.penalty()
    lower, upper = (
        stated if math.isclose(stated, used, rel_tol=1e-9) or (stated == 0 and not own.on_log_scale) else used
        for stated, used in ((own.lower, lower), (own.upper, upper))
    )
    logged = own.on_log_scale or (start.on_log_scale and lower > 0)
    cells: dict[str, Formula] = {
        "parameterScale": "log10" if logged else "lin",
        "lowerBound": lower,
        "upperBound": upper,
    }
    if math.isfinite(own.width):
        cells |= _prior_cells("objective", prior, logged)
    if start_prior != (LogUniform if logged else Uniform)(lower, upper):
        cells |= _prior_cells("initialization", start_prior, logged)
    return cells


def _prior_cells(use: str, prior: Prior, logged: bool) -> dict[str, Formula]:
    own = prior.penalty()
    shape, numbers = "Laplace" if own.sharp else "Normal", (own.centre, own.width)
    if math.isinf(own.width):
        shape = "Uniform"
        numbers = (math.log(own.lower), math.log(own.upper)) if own.on_log_scale else (own.lower, own.upper)
    if not own.on_log_scale:
        kind = shape.lower()
    elif logged and not own.jacobian:
        kind, numbers = f"parameterScale{shape}", (numbers[0] / _SCALES["log10"], numbers[1] / _SCALES["log10"])
    elif shape != "Uniform":
        kind = f"log{shape}"
    else:
        raise HfpnError("a log-uniform start prior needs a lower bound above 0 in PEtab. Give the prior one.")
    return {f"{use}PriorType": kind, f"{use}PriorParameters": f"{numbers[0]!r};{numbers[1]!r}"}
