"""The options of `next_experiment`, and what a project saves of its result."""

import math
from typing import Annotated, Any, Literal

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.options import Seed, about, checked_options
from hfpn_studio.records import Record


class DesignOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    noise: Annotated[
        float | dict[str, float] | None,
        about("The standard deviation of a new measurement. Default: in proportion to what the data showed."),
    ] = None
    replicates: Annotated[int, about("How many replicates will be measured.", ge=1, le=10_000)] = 1
    draws: Annotated[int, about("How many plausible sets of values stand for each net.", ge=64, le=20_000)] = 256
    seed: Seed = 0


def checked_design_options(options: dict[str, Any]) -> DesignOptions:
    chosen = checked_options(DesignOptions, "next_experiment", options)
    for level in chosen.noise.values() if isinstance(chosen.noise, dict) else [chosen.noise]:
        if level is not None and not 0 < level < math.inf:
            raise HfpnError(f"noise={level:g} is not allowed. Give a standard deviation above 0, or leave it out.")
    return chosen


class Assay(Record, frozen=True):
    """How an entity would be measured: as the `series` that the data have of it, if any.

    One in arbitrary units that has no series is divided by its level in the unperturbed net at the time `reference`.
    `noise` is the standard deviation of one measurement at a typical level.
    """

    entity: str
    noise: float
    series: str | None = None
    reference: float | None = None


class Proposal(Record, frozen=True):
    """One experiment. `knockout` is None for the unperturbed net, and `bits` is the information to be expected.

    Any time from `earliest` to `latest` gives nine tenths of that. For each net, `expected` has the 5%, 50% and 95%
    quantiles of what it predicts.
    """

    entity: str
    time: float
    knockout: str | None
    bits: float
    earliest: float
    latest: float
    expected: tuple[tuple[float, float, float], ...]


class Forecast(Record, frozen=True):
    """The course of an entity under a knockout, for a plot.

    `quantiles` holds those of `Proposal.expected` (net, 3, time), as little-endian singles.
    """

    entity: str
    knockout: str | None
    times: tuple[float, ...]
    quantiles: bytes


class Designing(Record, frozen=True, tag="design"):
    """All other figures of a design follow from this and its problems.

    The information is `about` which of the "rivals" is true, or about the "unknowns" of one net. `starts` are the
    searches of the fits, in the order of the problems; a posterior has none. The candidates were each of the `assays`
    at each of the `times`, which are the table's, under each of the `knockouts`, in the `experiment` of that name.
    `bits` holds their information (knockout, assay, time) as little-endian singles, with −1 where it is not known.
    """

    options: DesignOptions
    about: Literal["rivals", "unknowns"]
    nets: int
    assays: tuple[Assay, ...]
    times: tuple[float, ...]
    knockouts: tuple[str | None, ...]
    bits: bytes
    proposals: tuple[Proposal, ...]
    seconds: float
    forecasts: tuple[Forecast, ...] = ()
    starts: tuple[Search, ...] = ()
    experiment: str = ""
    notes: tuple[str, ...] = ()
    stopped: bool = False

    def __post_init__(self) -> None:
        if len(self.bits) != 4 * len(self.knockouts) * len(self.assays) * len(self.times):
            raise ValueError("the information is not of as many candidates as there are")
        counts = {len(own.expected) for own in self.proposals} | {len(self.starts) or self.nets}
        if counts != {self.nets} or any(
            len(own.quantiles) != 12 * self.nets * len(own.times) for own in self.forecasts
        ):
            raise ValueError("the predictions are not of as many nets as there are")
        entities, parts = {own.entity for own in self.assays}, (*self.proposals, *self.forecasts)
        if not all(own.entity in entities and own.knockout in self.knockouts for own in parts):  # type: ignore[attr-defined]
            raise ValueError("a proposed experiment is not among the candidates")
        proposed = {(own.entity, own.knockout) for own in self.proposals}
        if not all((own.entity, own.knockout) in proposed for own in self.forecasts):
            raise ValueError("a forecast is of no proposed experiment")
