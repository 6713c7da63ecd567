"""The options of `compare`, and what a project saves of its result."""

from typing import Annotated, Any

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import Seed, about, checked_options
from hfpn_studio.estimation.variances import PUBLISHED
from hfpn_studio.records import Record

PUBLISHED_VARIANCE, PUBLISHED_RUNS = 1e-5 * PUBLISHED.observation, 100
_RUNS = (32, 10**7)
_FOLDS = 5  # for cross_validation=True


class CompareOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    seed: Seed = 0
    perturbation: Annotated[float, about("The relative size ε of the perturbations.", ge=0, le=0.5)] = 0.02
    runs: Annotated[int | None, about("The most perturbed runs in one estimate; as published, M.")] = None
    as_published: Annotated[bool, about("Score with the paper's variances, and 100 runs.")] = False
    observation_variance: Annotated[float, about("As published, σ′².", ge=1e-100, le=1e100)] = PUBLISHED_VARIANCE
    evidence: Annotated[bool, about("Sample each net's posterior, for its evidence.")] = False
    cross_validation: Annotated[int, about("Cross-validate in this many folds.", ge=0, le=1000)] = 0

    @property
    def idle(self) -> str:
        """The option that only the other way of scoring uses."""
        return "perturbation" if self.as_published else "observation_variance"


def checked_compare_options(options: dict[str, Any]) -> CompareOptions:
    if isinstance(folds := options.get("cross_validation"), bool):
        options = options | {"cross_validation": _FOLDS * folds}
    chosen, default = checked_options(CompareOptions, "compare", options), CompareOptions()
    if chosen.runs is not None and not _RUNS[0] <= chosen.runs <= _RUNS[1]:
        raise HfpnError(f"compare: runs={chosen.runs} is not allowed. Give a number from {_RUNS[0]} to {_RUNS[1]:,}.")
    idle = chosen.idle
    if getattr(chosen, idle) != getattr(default, idle):
        raise HfpnError(f"compare: {idle} has no meaning with as_published={chosen.as_published}. Leave it out.")
    return chosen


class Integral(Record, frozen=True):
    """The logarithm of the mean likelihood of perturbed runs. It is None if no run could explain the data."""

    log_mean: float | None
    error: float
    effective_size: float
    runs: int
    filtered: bool = False


class Evidence(Record, frozen=True):
    log_evidence: float
    error: float | None
    reliable: bool


class Scores(Record, frozen=True):
    """Of one fit. `gentler` is at ε/3, and `harsher` at 3ε.

    `held_out` has the log-likelihood of each fold, and None for one that the refit could not explain.
    """

    main: Integral
    gentler: Integral | None = None
    harsher: Integral | None = None
    evidence: Evidence | None = None
    held_out: tuple[float | None, ...] = ()


class Comparison(Record, frozen=True):
    """All other figures of a ranking follow from this and its fits. `scores` are in the order of those."""

    options: CompareOptions
    scores: tuple[Scores, ...]
    seconds: float
    stopped: bool = False
