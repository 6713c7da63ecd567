"""The options of a fit, from which the command line's flags derive."""

from typing import Annotated, Literal

from msgspec import Meta

from hfpn_studio.records import Record

Solver = Literal["gauss-newton", "coordinate-descent", "single-coordinate"]


class FitOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    method: Annotated[Literal["smoothness-prior"], Meta(description="The method of estimation.")] = "smoothness-prior"
    solver: Annotated[Solver, Meta(description="What minimises the smoothness-prior objective.")] = "gauss-newton"
    starts: Annotated[int, Meta(ge=1, le=100_000, description="How many starts to draw from the priors.")] = 50
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1, description="The same seed gives the same fit.")] = 0
