"""The options of fitting and of sampling, from which the command line's flags derive."""

from typing import Annotated, Any, Literal, TypeVar, get_args

from msgspec import Meta

from hfpn_studio.errors import HfpnError
from hfpn_studio.records import Record, build, record_fields

Solver = Literal["gauss-newton", "coordinate-descent", "single-coordinate"]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1, description="The same seed gives the same result.")]


def about(description: str, *methods: str, **bounds: Any) -> Meta:
    """Describes an option. If `methods` are named, it is theirs alone."""
    return Meta(description=description, extra={"methods": methods}, **bounds)


class FitOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    method: Annotated[Literal["smoothness-prior"], about("The method of estimation.")] = "smoothness-prior"
    solver: Annotated[Solver, about("What minimises the smoothness-prior objective.", "smoothness-prior")] = (
        "gauss-newton"
    )
    starts: Annotated[int, about("How many starts to draw from the priors.", ge=1, le=100_000)] = 50
    seed: Seed = 0


R = TypeVar("R", bound=Record)


def methods_of(record: type[Record], option: str) -> tuple[str, ...]:
    """The methods that have this option; none if all have."""
    kind = next(field.type for field in record_fields(record) if field.name == option)
    return next((meta.extra["methods"] for meta in get_args(kind)[1:] if meta.extra), ())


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


def carried_over(stored: Record, given: dict[str, Any]) -> dict[str, Any]:
    """The `given` options, and those of the `stored` ones that the method has."""
    method = given.get("method", getattr(stored, "method", None))
    owners = {name: methods_of(type(stored), name) for name in stored.__struct_fields__}
    return {name: getattr(stored, name) for name, own in owners.items() if not own or method in own} | given
