"""The options of fitting and of sampling, from which the command line's flags derive."""

from typing import Annotated, Any, Literal, TypeVar, get_args

from msgspec import Meta
from msgspec.structs import asdict, replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.records import Record, build, record_fields

Method = Literal[
    "smoothness-prior",
    "gradient",
    "simplex",
    "annealing",
    "genetic",
    "differential-evolution",
    "cma-es",
    "grid",
    "random",
    "importance",
]
Objective = Literal["map", "maximum-likelihood", "least-squares"]
Solver = Literal["gauss-newton", "coordinate-descent", "single-coordinate"]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1, description="The same seed gives the same result.")]

POPULATIONS = ("genetic", "differential-evolution", "cma-es", "importance")
SCANS = ("grid", "random")
_ITERATIVE = ("gradient", "simplex", "annealing", *POPULATIONS)

MAX_POINTS = 10**9
# (least, most) of each number that may be None
_LIMITS = {"iterations": (1, 10**7), "population": (8, 10**5), "points": (1, MAX_POINTS), "levels": (2, 10**6)}


def about(description: str, *methods: str, **bounds: Any) -> Meta:
    """Describes an option. If `methods` are named, it is theirs alone."""
    return Meta(description=description, extra={"methods": methods}, **bounds)


class FitOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    method: Annotated[Method, about("The method of estimation.")] = "smoothness-prior"
    solver: Annotated[Solver, about("What minimises the smoothness-prior objective.", "smoothness-prior")] = (
        "gauss-newton"
    )
    starts: Annotated[
        int, about("How many independent searches; a method with a population makes 8.", ge=1, le=100_000)
    ] = 50
    seed: Seed = 0
    objective: Annotated[Objective, about("What is minimised.")] = "map"
    refine: Annotated[bool, about("Whether to end with a local descent.", *_ITERATIVE, *SCANS)] = True
    iterations: Annotated[int | None, about("The most steps or generations of each search.", *_ITERATIVE)] = None
    population: Annotated[int | None, about("How many points make a generation.", *POPULATIONS)] = None
    points: Annotated[int | None, about("How many draws from the priors to try.", "random")] = None
    levels: Annotated[int | None, about("How many values of each unknown to try.", "grid")] = None


class EveryStart(FitOptions, frozen=True, omit_defaults=False):
    """Options whose `starts` were asked for, so that the search may not end early. They are never saved as such."""


R = TypeVar("R", bound=Record)


def methods_of(record: type[Record], option: str) -> tuple[str, ...]:
    """The methods that have this option; none if all have."""
    kind = next(field.type for field in record_fields(record) if field.name == option)
    return next((meta.extra["methods"] for meta in get_args(kind)[1:] if meta.extra), ())


def idle_options(options: object) -> tuple[str, ...]:
    """Those that the others leave without effect."""
    idle = getattr(options, "idle", ())
    return (idle,) if isinstance(idle, str) else tuple(idle)


def checked_options(record: type[R], place: str, options: dict[str, Any]) -> R:
    """None stands for the default. An option that the method would ignore is refused, unless it is at its default."""
    chosen = build(record, place, **{name: value for name, value in options.items() if value is not None})
    method = getattr(chosen, "method", None)
    for field in record_fields(record):
        owners = methods_of(record, field.name)
        if owners and method not in owners and getattr(chosen, field.name) != field.default:
            others = " or ".join(map(repr, owners))
            raise HfpnError(f"{place}: method {method!r} has no option {field.name!r}. Leave it out, or use {others}.")
    return chosen


def _usual_starts(method: str) -> int:
    return 8 if method in POPULATIONS else FitOptions().starts


def checked_fit_options(options: dict[str, Any]) -> FitOptions:
    counts = {name: int(n) for name in _LIMITS if isinstance(n := options.get(name), float) and n.is_integer()}  # 1e6
    chosen = checked_options(FitOptions, "fit", options | counts)
    for name, (least, most) in _LIMITS.items():
        if (value := getattr(chosen, name)) is not None and not least <= value <= most:
            raise HfpnError(f"fit: {name}={value!r:.60} is not allowed. Give a number from {least:,} to {most:,}.")
    return replace(chosen, starts=_usual_starts(chosen.method)) if options.get("starts") is None else chosen


def asks_for_starts(options: dict[str, Any]) -> bool:
    """A whole record of options, as from a file or a form, states `starts` whether or not anyone chose it."""
    return options.get("starts") is not None and not options.keys() >= set(FitOptions.__struct_fields__)


def carried_over(stored: FitOptions, given: dict[str, Any]) -> dict[str, Any]:
    """The `given` options and the `stored` ones, less those that were meant for another method."""
    kept = {name: value for name, value in asdict(stored).items() if value is not None}
    if stored.starts == _usual_starts(stored.method):
        del kept["starts"]
    if given.get("method", stored.method) != stored.method:
        kept = {name: value for name, value in kept.items() if not methods_of(FitOptions, name)}
    return kept | given
