"""What a sampler is given and hands back, and what a project saves of that."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta

from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.records import Record

if TYPE_CHECKING:
    from hfpn_studio.arrays import Floats
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.runner import Runner


class Request(NamedTuple):
    problem: Problem
    options: SampleOptions
    runner: Runner
    start: Fit | Posterior | None = None
    distance: Callable[..., Any] | None = None  # the user's own, for ABC


class Walks(NamedTuple):
    """Where the chains were at every `stride`-th step."""

    u: Floats  # (draw, chain, unknown)
    stride: int
    warming_up: bool = False


class Traces(Record, frozen=True):
    """The paths of a few of `all_chains`, at every `stride`-th step. `chains` has their numbers, from 1.

    `logarithms` holds those of the values (draw, chain, unknown), as little-endian singles.
    """

    chains: Annotated[tuple[int, ...], Meta(min_length=1)]
    all_chains: int
    stride: Annotated[int, Meta(ge=1)]
    length: Annotated[int, Meta(ge=1)]
    logarithms: bytes
    warming_up: bool = False


class Health(Record, frozen=True):
    """How so many `particles` fared at each of some temperatures, or else at measured times of the experiments.

    `ancestors` counts the first particles that had descendants. What a method lacks is empty.
    """

    particles: Annotated[int, Meta(ge=1)]
    effective_sizes: tuple[float, ...]
    ancestors: tuple[int, ...] = ()
    acceptance: tuple[float, ...] = ()
    temperatures: tuple[float, ...] = ()
    experiments: tuple[int, ...] = ()
    times: tuple[float, ...] = ()  # the net's

    def __post_init__(self) -> None:
        count = len(self.effective_sizes)
        places = (self.temperatures,) if self.temperatures else (self.experiments, self.times)
        if any(len(own) != count for own in (*places, *filter(None, (self.ancestors, self.acceptance)))):
            raise ValueError("the lists of the filter's health differ in length")


class Innovations(Record, frozen=True):
    """How far a series' replicate means lay from a Kalman filter's predictions, in standard deviations."""

    series: str
    experiment: int
    times: tuple[float, ...]  # the net's
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.times) != len(self.values):
            raise ValueError("the innovations are not as many as their times")


class Draws(NamedTuple):
    """A method that was stopped returns what it has. `troubles` are sentences, each of which means distrust."""

    u: Floats  # (draw, unknown), in the problem's `Coordinates`
    weights: Floats | None  # they sum to 1; None if they are equal
    effective_size: Floats | None  # (unknown,); None if the method has no Monte Carlo error
    r_hat: Floats | None = None  # (unknown,), over chains or independent runs
    ancestors: int | None = None  # how many of the first particles have descendants
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    troubles: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    memory: Any = None  # what a filter needs in order to go on with new measurements; it is not saved
    walks: Walks | None = None
    health: Health | None = None
    innovations: tuple[Innovations, ...] = ()


class Marginal(Record, frozen=True):
    """Of one unknown, from all the draws."""

    mean: float
    std: float
    effective_size: float | None = None
    r_hat: float | None = None


class Sample(Record, frozen=True):
    """All other figures of a posterior follow from this and its problem.

    `draws` holds equally likely values (draw, unknown), as little-endian doubles. Those of several `chains` are in
    their order, with a draw of each chain for one step and then for the next.
    """

    options: SampleOptions
    marginals: dict[str, Marginal]
    count: Annotated[int, Meta(ge=1)]
    draws: bytes
    seconds: float
    ancestors: int | None = None
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    stopped: bool = False
    troubles: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    start: Search | None = None  # of the fit that it started from
    traces: Traces | None = None
    health: Health | None = None
    innovations: tuple[Innovations, ...] = ()
    chains: Annotated[int, Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        if self.count % self.chains:
            raise ValueError("the chains are not equally long")
        if len(self.draws) != 8 * self.count * len(self.marginals):
            raise ValueError("the draws are not as many as the count says")
        if (own := self.traces) and len(own.logarithms) != 4 * own.length * len(own.chains) * len(self.marginals):
            raise ValueError("the traces are not as long as their length says")
