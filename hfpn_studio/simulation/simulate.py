"""`simulate`: from a user's arguments to a trajectory."""

import math
import random
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from threading import Event
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.equations import Equations
from hfpn_studio.compiler.native import LANES, native
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.model import Net
from hfpn_studio.model.knockouts import without
from hfpn_studio.model.reactions import with_jumps
from hfpn_studio.records import as_finite, positive
from hfpn_studio.runner import Client, Progress, Runner, Stopped, thread_count
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.grid import fill_grid_times
from hfpn_studio.simulation.ssa import reports as ssa
from hfpn_studio.simulation.trajectory import Trajectory

MAX_STEPS = 10**10
MAX_RESULT_BYTES = 16 * 2**30
DEFAULT_INTERVALS = 1000  # between the outputs of a run with `until` and no step
_FINEST = 1e-14  # the rtol below which rounding takes over

_NO_ROWS, _NO_COLUMNS = np.zeros(0, np.int64), np.zeros((0, 1))
_engines: WeakKeyDictionary[Net, tuple[int, int, Engine]] = WeakKeyDictionary()


def simulate(
    net: Net,
    *,
    until: float | None = None,
    times: ArrayLike | None = None,
    step: float | None = None,
    values: Mapping[str, ArrayLike] | None = None,
    stop: Sequence[str] = (),
    runs: int | None = None,
    seed: int | None = None,
    method: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    record: Sequence[str] | None = None,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    warn: bool = True,
) -> Trajectory:
    """Run a net from time 0, `until` a time or with outputs at `times`.

    With a `step`, given here or stored in the net, this runs the difference equations. With none, or with
    `method="ode"`, error control finds their limit for a vanishing step, to `rtol` and `atol`. `values` replaces
    parameters and initial values; arrays there make an ensemble with one member for each element, as does `runs` for
    a random net. `stop` names processes to leave out, and `record` the only entities to keep. Without
    `warn`, warnings are left in the result and not issued. An ensemble runs on the Dask cluster of any `client`.
    """
    if not isinstance(net, Net):
        raise HfpnError(f"simulate needs a Net, not a {type(net).__name__}. For a project, pass project.net.")
    net = without(net, stop) if isinstance(stop, np.ndarray) or stop else net
    engine = engine_for(with_jumps(net) if method in ssa.METHODS else net)
    step = chosen_step(net, step, method)
    outputs = _output_times(until, times, step)
    rows, columns, is_ensemble = members_of(engine, values, runs)
    recorded = engine.every_state if record is None else _recorded(engine, record)
    members = columns.shape[1]
    _require_room(members * len(outputs) * len(recorded))

    batch = Batch(outputs, step, rows, columns, recorded, checked_seed(seed))
    if rtol is not None or atol is not None:
        batch = batch if method == "leap" else with_tolerances(batch, rtol, atol)
    batch = ssa.as_asked(engine, batch, str(method), rtol) if method in ssa.METHODS else batch
    if workers is not None:
        thread_count(workers)
    lanes = LANES if members > 1 else 1
    outcome = engine.run_if_brief(batch, lanes) if progress is None and cancel is None and client is None else None
    if outcome is None:
        with Runner(workers, progress, cancel, client=client) as runner, suppress(Stopped):
            outcome = engine.run(batch, runner, lanes=lanes)
        if outcome is None or runner.stopped:
            raise HfpnError("The simulation was cancelled.")
    trajectory = Trajectory(engine, batch, outcome, is_ensemble)
    if not outcome.clean or engine.equations.constraints:
        if (batch.asked or not is_ensemble) and outcome.faults.all():
            raise HfpnError(trajectory.failure(0))
        for message in trajectory.warnings if warn else ():
            warnings.warn(message, HfpnWarning, stacklevel=2)
    return trajectory


def engine_for(net: Net) -> Engine:
    """The engine of the net as it is now. Counters tell what changed: comparing costs more than a run."""
    known = _engines.get(net)
    if known is not None and known[0] == net.revision:
        return known[2]
    same_structure = known is not None and known[1] == net.structure_revision
    engine = Engine(known[2].equations.with_values_of(net) if known and same_structure else Equations(net))
    _engines[net] = net.revision, net.structure_revision, engine
    return engine


def checked_seed(seed: int | None) -> int:
    if seed is None:
        return _seeds.getrandbits(31)
    if not (type(seed) is int or isinstance(seed, Integral)) or not 0 <= seed < 2**63:
        raise HfpnError(f"seed={seed!r} is not allowed. Give a whole number from 0 to 2⁶³ − 1.")
    return int(seed)


_seeds = random.Random()


def with_tolerances(batch: Batch, rtol: float | None, atol: float | None) -> Batch:
    if batch.step is not None:
        raise HfpnError("rtol= and atol= are for error control, and this run has a step. Add method='ode'.")
    if rtol is not None and (rtol := positive("rtol", rtol)) >= 1:
        raise HfpnError(f"rtol={rtol!r} is not allowed. Give a share below 1, such as 1e-6.")
    if atol is not None:
        atol = 0.0 if as_finite(atol) == 0 else positive("atol", atol)
    return batch._replace(rtol=rtol and max(rtol, _FINEST), atol=atol or None)


def chosen_step(net: Net, step: float | None, method: str | None) -> float | None:
    if method in ("ode", "adaptive", *ssa.METHODS):
        if step is not None:
            raise HfpnError(f"method={method!r} chooses its own steps. Leave out step= or method=.")
        return None
    if method is not None and method != "difference":
        raise HfpnError(f"There is no simulation method {method!r}. Use 'difference', 'ode', 'ssa' or 'leap'.")
    step = net.step if step is None else step
    return None if step is None else positive("step", step)


def _output_times(until: float | None, times: ArrayLike | None, step: float | None) -> Floats:
    if (until is None) == (times is None):
        raise HfpnError("Say how long to run: give either until= or times=, and not both.")
    if times is None:
        end = positive("until", until)
        if step is None:
            return np.linspace(0, end, DEFAULT_INTERVALS + 1)
        require_few_steps(end, step)
        count = max(1, math.ceil(end / step * (1 - 1e-12))) + 1
        _require_room(8 * count)
        outputs = np.empty(count)
        fill_grid_times(outputs, step, end)
        return outputs
    outputs = output_times(times)
    if step is not None:
        require_few_steps(outputs.item(-1), step)
    return outputs


def output_times(times: ArrayLike, origin: float = 0.0) -> Floats:
    """A user's times, counted from the origin."""
    try:
        outputs = np.array(times, np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        raise HfpnError(f"times={times!r:.60} is not allowed. Give a list of numbers.") from None
    if origin:
        outputs -= origin
    if outputs.ndim != 1 or not _is_rising(outputs):
        raise HfpnError(
            f"times= must be a list of one or more finite times from {origin:g} on, in rising order. Sort them."
        )
    return outputs


@native
def _is_rising(times: Floats) -> bool:
    rising = len(times) > 0 and times[0] >= 0 and times[-1] < math.inf
    for index in range(1, len(times)):
        rising &= times[index] >= times[index - 1]
    return rising


def require_few_steps(end: float, step: float) -> None:
    if end / step > MAX_STEPS:
        raise HfpnError(
            f"A run to {end:g} with step {step:g} is over the limit of {MAX_STEPS:.0e} steps. "
            "Use a larger step or a shorter run."
        )


def _require_room(numbers: int) -> None:
    if 8 * numbers > MAX_RESULT_BYTES:
        raise HfpnError(
            f"The result would take {8 * numbers / 2**30:,.0f} GB, and the limit is "
            f"{MAX_RESULT_BYTES // 2**30}. "
            "Ask for fewer outputs with times=, fewer entities with record=, or fewer members."
        )


def members_of(engine: Engine, values: Mapping[str, ArrayLike] | None, runs: int | None) -> tuple[Ints, Floats, bool]:
    """The inputs that `values` replaces, their values (input, member), and whether that is an ensemble."""
    if values is None and runs is None:
        return _NO_ROWS, _NO_COLUMNS, False
    if runs is not None and (not isinstance(runs, Integral) or runs < 1):
        raise HfpnError(f"runs={runs!r} is not allowed. Give a whole number from 1.")
    if not isinstance(values, Mapping | None):
        raise HfpnError("Give values= as a dictionary, such as {'k': 2.0}.")
    equations = engine.equations
    given: dict[int, Floats] = {}
    members, sized_by = runs, "runs"
    for name, value in (values or {}).items():
        if name not in equations.input_index:
            if isinstance(name, str) and name not in equations.net and name.rpartition("@")[0] in equations.net:
                continue  # a fit's estimate of one experiment's own start
            if isinstance(name, str) and name not in equations.net and name.strip("[]") in equations.net:
                raise HfpnError(f"{name} is a concentration. Set the amount {name.strip('[]')}: that times its volume.")
            name = equations.net.quantity(name).name
        try:
            array = np.asarray(value, np.float64)
        except (TypeError, ValueError, OverflowError):
            array = np.zeros(0)
        if array.ndim > 1 or array.size == 0:
            raise HfpnError(
                f"The value of {name!r} is {value!r:.60}. Give a number, or a list with one for each member."
            )
        if array.ndim == 1:
            if members not in (None, len(array)):
                raise HfpnError(
                    f"{name!r} has {len(array)} values but {sized_by} has {members}. Give them equally many."
                )
            members, sized_by = len(array), repr(name)
        given[equations.input_index[name]] = array
    _require_room((len(given) + 1) * (members or 1))
    columns = np.empty((len(given), members or 1))
    for column, array in zip(columns, given.values(), strict=True):
        column[:] = array
    return np.array(list(given), np.int64), columns, members is not None


def _recorded(engine: Engine, names: Sequence[str]) -> Ints:
    equations = engine.equations
    several = isinstance(names, Iterable) and not isinstance(names, str)
    elements = [equations.net[name] for name in (names if several else [str(names)])]
    for element in elements:
        if element.name not in equations.state_index:
            raise HfpnError(f"{element.title} is worked out when it is read. In record=, name the entities it uses.")
    return np.array([equations.state_index[element.name] for element in elements], np.int64)
