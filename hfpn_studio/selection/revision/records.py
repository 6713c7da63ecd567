"""The options of `suggest`, and what a project saves of its result."""

from typing import Annotated, Literal

from hfpn_studio.data.interactions import Interaction, Kind
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.options import Seed, about
from hfpn_studio.model import Entity, Net, Parameter, Process
from hfpn_studio.records import Record

Change = Literal["addition", "removal", "intermediate"]
Form = Literal["gate", "partial", "graded"]


class SuggestOptions(Record, frozen=True, omit_defaults=False):
    """Saved in full, so that a file says how its result was made."""

    seed: Seed = 0
    finalists: Annotated[int, about("How many candidates are refitted in full and ranked.", ge=1, le=200)] = 8
    shortlist: Annotated[int, about("How many pass the first screen, and are fitted roughly.", ge=8, le=10_000)] = 64
    removals: Annotated[bool, about("Try removing each regulation too.")] = True
    intermediates: Annotated[bool, about("Try regulation by way of a hidden entity too.")] = True
    only_known: Annotated[bool, about("Add only the known interactions, and not merely favour them.")] = False


class Revision(Record, frozen=True):
    """`entity` regulates `process`, or no longer does. An intermediate has one hidden entity for each of `steps`."""

    change: Change
    kind: Kind
    entity: str
    process: str
    form: Form = "gate"
    steps: int = 0


class Patch(Record, frozen=True):
    """The elements that a revision adds or replaces, and the names of those that it removes."""

    parameters: tuple[Parameter, ...] = ()
    entities: tuple[Entity, ...] = ()
    processes: tuple[Process, ...] = ()
    removed: tuple[str, ...] = ()

    def applied(self, net: Net, name: str | None = None) -> Net:
        revised = net.copy(name)
        for element in (*self.parameters, *self.entities, *self.processes):
            revised.put(element)
        for gone in self.removed:
            revised.remove(gone)
        return revised


class Refit(Record, frozen=True):
    """A fit with its scores. `penalty` is BIC's m log n, and `strain` is −2 log prior up to a constant.

    `excess` is how many times its squared residuals exceed what the noise would give. For a stochastic net, it
    also counts how many of them in a row are worth one.
    """

    search: Search
    monte_carlo_bic: float
    error: float
    bic: float
    penalty: float
    strain: float
    excess: float
    r_squared: float | None


class Trial(Record, frozen=True):
    """`price` is −2 log of the revision's share of the prior belief in all that were tried."""

    revision: Revision
    patch: Patch
    refit: Refit
    price: float
    known: bool = False


class Suggested(Record, frozen=True, tag="suggestions"):
    """`given` is the fit that the search began from, and `baseline` the unrevised net's after the same effort.

    `residuals` has, by entity, the share of the squared residuals that one regulation in its equation would remove.
    `known` has the interactions that name parts of the net, and `listed` counts all that were given.
    """

    options: SuggestOptions
    given: Search
    baseline: Refit
    trials: tuple[Trial, ...]
    tried: int
    seconds: float
    stopped: bool = False
    residuals: dict[str, float] = {}  # noqa: RUF012 (msgspec copies an empty default)
    known: tuple[Interaction, ...] = ()
    listed: int = 0
    notes: tuple[str, ...] = ()

    @property
    def dispersion(self) -> float:
        """Where even the closest fit misses by more than the noise, gaps in likelihood count so many times less."""
        return max(1.0, min(own.excess for own in (self.baseline, *(trial.refit for trial in self.trials))))
