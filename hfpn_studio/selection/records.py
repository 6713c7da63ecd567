"""The options of `compare`, and what a project saves of its result."""

from typing import Annotated

from hfpn_studio.estimation.options import Seed, about
from hfpn_studio.estimation.variances import PUBLISHED
from hfpn_studio.records import Record

PUBLISHED_VARIANCE, PUBLISHED_RUNS = 1e-5 * PUBLISHED.observation, 100


class CompareOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    seed: Seed = 0
    perturbation: Annotated[float, about("The relative size ε of the perturbations.", ge=0, le=0.5)] = 0.02
    runs: Annotated[int | None, about("The most perturbed runs in one estimate; as published, M.")] = None
    as_published: Annotated[bool, about("Score with the paper's variances, and 100 runs.")] = False
    observation_variance: Annotated[float, about("As published, σ′².", ge=1e-100, le=1e100)] = PUBLISHED_VARIANCE
    evidence: Annotated[bool, about("Sample each net's posterior, for its evidence.")] = False
    cross_validation: Annotated[int, about("Cross-validate in this many folds.", ge=0, le=1000)] = 0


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
