"""What could be measured, when, and under which knockouts: only what all the nets have."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.model import Net
from hfpn_studio.simulation.simulate import require_few_steps

Names = str | Iterable[str | None] | None

MOST_CANDIDATES = 5_000_000
_MOST_TIMES = 50  # by default


class Candidates(NamedTuple):
    """`times` are the table's. The first of the `knockouts` is None."""

    entities: list[str]
    times: Floats
    knockouts: list[str | None]


def candidates_of(
    problems: Sequence[Problem], entities: Names = None, times: ArrayLike | None = None, knockouts: Names = None
) -> Candidates:
    nets = [problem.net for problem in problems]
    if entities is None:
        measurable = [[name for name, own in net.entities.items() if not own.boundary] for net in nets]
    else:
        measurable = [[*own.net.entities, *own.free_run.data.series] for own in problems]
    if not (chosen := _shared(nets, measurable, entities, "entity")):
        fault = "The nets have no entity in common." if entities is None else "entities= is empty."
        raise HfpnError(f"{fault} Name the entities, or the series of the data, that could be measured.")
    genes = [[] if knockouts is None else [name for name in net.entities if stopped_by(net, name)] for net in nets]
    stoppable = [[*net.processes, *own] for net, own in zip(nets, genes, strict=True)]
    found = Candidates(chosen, _times(problems, times), [None, *_shared(nets, stoppable, knockouts, "process")])
    if (count := len(chosen) * len(found.times) * len(found.knockouts)) > MOST_CANDIDATES:
        raise HfpnError(
            f"That makes {count:,} candidates, and next_experiment takes up to {MOST_CANDIDATES:,}. "
            "Name fewer with entities=, times= or knockouts=."
        )
    return found


def stopped_by(net: Net, knockout: str) -> list[str]:
    """The process of this name, or all that make the entity of this name."""
    if knockout in net.processes:
        return [knockout]
    return _makers(net, net.revision).get(knockout, [])


@lru_cache(maxsize=1)
def _makers(net: Net, revision: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, process in net.processes.items():
        given, taken = ({net[a.entity].name for a in process.arcs if a.kind == way} for way in ("output", "input"))
        for entity in given - taken:
            found.setdefault(entity, []).append(name)
    return found


def _shared(nets: Sequence[Net], known: Sequence[list[str]], given: Names, kind: str) -> list[str]:
    if given is None:
        return [name for name in known[0] if all(name in own for own in known)]
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found = []
    for name in (name for name in names if name is not None):
        own = name if name in known[0] or not isinstance(name, str) else getattr(nets[0].find(name), "name", name)
        for net, has in zip(nets, known, strict=True):
            if own not in has:
                hint = did_you_mean(str(name), has) or f" Name one that {'every net' if nets[1:] else 'it'} has."
                raise HfpnError(f"Net {net.name!r} has no {kind} named {name!r}.{hint}")
        found.append(own)
    return list(dict.fromkeys(found))


def _times(problems: Sequence[Problem], given: ArrayLike | None) -> Floats:
    origin = max(problem.settings.origin for problem in problems)
    if given is None:
        return _usual_times(problems[0], origin)
    try:
        times = np.unique(np.array(given, np.float64))
    except (TypeError, ValueError, OverflowError):
        raise HfpnError(f"times={given!r:.60} is not allowed. Give a list of numbers.") from None
    if not (times.size and np.isfinite(times).all() and times[0] >= origin):
        raise HfpnError(f"times= must be one or more finite times from {origin:g} on, where the simulation starts.")
    for problem in problems:
        if problem.model_step is not None:
            require_few_steps(times[-1] - problem.settings.origin, problem.model_step)
    return times


def _usual_times(problem: Problem, origin: float) -> Floats:
    """Round ones up to half as long again as the data, and the data's own where those are closer together."""
    data = problem.free_run.data
    length = data.span * (1.5 if problem.settings.period is None else 1.0)
    power = 10.0 ** math.floor(math.log10(length / _MOST_TIMES))
    step = next(digit * power for digit in (1, 2, 5, 10, 20) if length / (digit * power) <= _MOST_TIMES)
    early = np.unique(data.time[data.time < 2 * step]) + problem.settings.origin
    early = early[early >= origin][:: 1 + len(early) // 10]
    even = origin + step * np.arange(math.floor(length / step + 1e-9) + 1)
    return np.unique([max(origin, float(f"{time:.12g}")) for time in (*early, *even)])
