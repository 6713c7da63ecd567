"""`hs.analyze` and `hs.invariants`."""

import time
import warnings
from threading import Event
from typing import TYPE_CHECKING, Any

from hfpn_studio.analysis.structure.budget import Budget
from hfpn_studio.analysis.structure.invariants import Invariants, invariants_of
from hfpn_studio.analysis.structure.movers import Movers
from hfpn_studio.analysis.structure.records import StructureOptions, StructureRecord
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.model import Net
from hfpn_studio.records import build
from hfpn_studio.runner import Runner

if TYPE_CHECKING:
    from hfpn_studio.analysis.structure.result import Structure


def invariants(net: Net, *, effort: float = 1.0) -> Invariants:
    """The minimal semi-positive invariants, as `entities` and `processes`, each a dictionary of names and weights.

    If they are too many for the limit on work, which `effort` multiplies, it gives a basis and warns.
    """
    options = build(StructureOptions, "invariants", effort=effort)
    found = invariants_of(Movers(_checked(net, "invariants")), Budget(options.effort))
    if found.message:
        warnings.warn(found.message, HfpnWarning, stacklevel=2)
    return found


def analyze(net: Net, *, cancel: Event | None = None, time_limit: float | None = None, **options: Any) -> "Structure":
    """A net's invariants, its feedback loops, and the parts of it that can never act.

    The options are those of `StructureOptions`: `loops`, `conversions` and `effort`.
    """
    from hfpn_studio.analysis.structure.result import Structure  # loads NetworkX

    chosen, runner = build(StructureOptions, "analyze", **options), Runner(1, None, cancel, time_limit)
    start = time.perf_counter()
    found = Structure(
        _checked(net, "analyze"), StructureRecord(chosen, 0.0), Budget(chosen.effort, lambda: runner.stopped)
    )
    found.record = StructureRecord(chosen, time.perf_counter() - start, runner.halted)
    return found


def _checked(net: Net, verb: str) -> Net:
    if not isinstance(net, Net):
        raise HfpnError(f"{verb} takes a Net, not a {type(net).__name__}. For a project, give project.net.")
    return net
