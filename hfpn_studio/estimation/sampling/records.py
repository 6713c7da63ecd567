"""What a sampler is given and hands back, and what a project saves of that."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta

from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.estimation.search import Search
from hfpn_studio.records import Record

if TYPE_CHECKING:
    from hfpn_studio.arrays import Floats
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.runner import Runner


class Request(NamedTuple):
    problem: Problem
    options: SampleOptions
    runner: Runner
    start: Fit | Posterior | None = None
    distance: Callable[..., Any] | None = None  # the user's own, for ABC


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


class Marginal(Record, frozen=True):
    """Of one unknown, from all the draws."""

    mean: float
    std: float
    effective_size: float | None = None
    r_hat: float | None = None


class Sample(Record, frozen=True):
    """All other figures of a posterior follow from this and its problem.

    `draws` holds equally likely values (draw, unknown), as little-endian doubles.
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

    def __post_init__(self) -> None:
        if len(self.draws) != 8 * self.count * len(self.marginals):
            raise ValueError("the draws are not as many as the count says")
