"""The options of `profile`, and what a project saves of its result."""

from typing import Annotated, Literal

from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.options import Seed, about
from hfpn_studio.records import Record

Ending = Literal["crossed", "held", "bound", "reach", "failed", "unfinished"]
Form = Literal["product", "sum"]


class ProfileOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    level: Annotated[float, about("The confidence level of the intervals.", ge=0.5, le=0.9999)] = 0.95
    priors: Annotated[bool, about("Count the priors too, and so profile the posterior.")] = False
    reach: Annotated[float, about("By what factor to follow a value before its end counts as open.", ge=2, le=1e9)] = (
        100.0
    )
    seed: Seed = 0


class End(Record, frozen=True):
    """How a profile ends on one side, and at what `value`.

    It has "crossed" the threshold, or did so only because it was "held" `by` the bounds of other unknowns. Or it was
    still below it at the unknown's own "bound", at the end of its "reach", where the run "failed", or when it was
    left "unfinished".
    """

    kind: Ending
    value: float
    by: tuple[str, ...] = ()


class Curve(Record, frozen=True):
    """The profile of one unknown. `rises` are those of −2 log likelihood above the best, at ascending `values`.

    `followers` has the values there of the few other unknowns that move most. It is `flat` if some stretch of it
    does not rise at all.
    """

    name: str
    values: tuple[float, ...]
    rises: tuple[float, ...]
    lower: End
    upper: End
    flat: bool = False
    followers: dict[str, tuple[float, ...]] = {}  # noqa: RUF012 (msgspec copies an empty default)

    def __post_init__(self) -> None:
        if not self.values or any(len(own) != len(self.values) for own in (self.rises, *self.followers.values())):
            raise ValueError("the lists of a profile differ in length, or are empty")


class Combination(Record, frozen=True):
    """A product of unknowns to the powers in `terms`, or their sum with those weights.

    `error` is its standard error, and None if the data do not fix even this.
    """

    form: Form
    terms: dict[str, float]
    value: float
    error: float | None = None


class Move(Record, frozen=True):
    """A change that the data do not see: each unknown times any c to its power in `terms`, or plus c times that."""

    form: Form
    terms: dict[str, float]


class Group(Record, frozen=True):
    """Unknowns that make up for each other in so many independent `directions`, wholly if that is `exact`.

    `moves` are those of the directions that are simple to say, and `fixed` is all that is left, if that is too.
    """

    names: tuple[str, ...]
    directions: int
    exact: bool
    moves: tuple[Move, ...] = ()
    fixed: tuple[Combination, ...] = ()

    def __post_init__(self) -> None:
        parts: tuple[Move | Combination, ...] = (*self.moves, *self.fixed)
        if not self.names or not all(own.terms and own.terms.keys() <= set(self.names) for own in parts):
            raise ValueError("a combination is not of its group's unknowns")


class Profiling(Record, frozen=True, tag="profiles"):
    """All other figures of the profiles follow from this and the problem.

    `best` has the values at the optimum. `climb` is how far −2 log likelihood fell from the fit to the optimum
    nearest to it, and `gain` how much further to one that the profiles came upon. It is `rough` if switches or events
    make it a staircase.
    """

    options: ProfileOptions
    start: Search  # of the fit
    best: dict[str, float]
    log_likelihood: float
    curves: tuple[Curve, ...]
    seconds: float
    groups: tuple[Group, ...] = ()
    climb: float = 0.0
    gain: float = 0.0
    rough: bool = False
    stopped: bool = False

    def __post_init__(self) -> None:
        named = {own.name for own in self.curves} | {name for own in self.groups for name in own.names}
        if not named <= self.best.keys() <= self.start.estimates.keys():
            raise ValueError("a profile is not of one of the unknowns")
