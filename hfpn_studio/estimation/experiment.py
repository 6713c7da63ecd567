"""What was done, what was measured, and how the measurements relate to the net."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Formula, Net
from hfpn_studio.model.inputs import Input
from hfpn_studio.model.knockouts import lost_entities
from hfpn_studio.records import Record, build

Start = Literal["initial", "estimated", "settled", "auto"]
SimulationMethod = Literal["ode", "ssa"]
NoiseModel = Literal["normal", "lognormal", "laplace"]


class Conditions(Record, frozen=True):
    """How an experiment departs from the net as drawn."""

    name: str = ""
    values: dict[str, float] = {}  # noqa: RUF012 (msgspec copies an empty default)
    stop: tuple[str, ...] = ()
    start: Start = "initial"
    inputs: dict[str, Input] = {}  # noqa: RUF012


class Experiment:
    """A table, and the conditions under which it was measured.

    `values` replaces parameters and initial values, and `stop` names the processes that a knockout removes.
    `inputs` gives signals of the net another waveform, or a constant level, in this experiment alone.
    The run starts from the net's `"initial"` values, from `"estimated"` values of its own, or `"settled"`:
    from the steady state, or from the limit cycle at the phase that fits best. An experiment that departs from
    the net has the start `"auto"` unless told otherwise, which `with_start_chosen` describes.
    """

    def __init__(
        self,
        data: Table,
        values: Mapping[str, float] | None = None,
        stop: Sequence[str] = (),
        start: Start | None = None,
        name: str = "",
        inputs: Mapping[str, Input] | None = None,
    ) -> None:
        if not isinstance(data, Table):
            raise HfpnError(
                f"The data must be a Table, not a {type(data).__name__}. "
                "Use hs.read_table(path), or hs.Table.from_arrays(times, {series: values})."
            )
        stop = [stop] if isinstance(stop, str) else stop
        start = ("auto" if values or stop or inputs else "initial") if start is None else start
        self.data = data
        self.conditions = build(
            Conditions, "Experiment", name=name, values=values or {}, stop=stop, start=start, inputs=inputs or {}
        )

    def __repr__(self) -> str:
        return f"<Experiment {self.data!r} under {self.conditions!r}>"


def changes_the_net(net: Net, conditions: Conditions) -> bool:
    """Whether the conditions go on acting after time 0, which initial values do not."""
    moving = {name for name, entity in net.entities.items() if not entity.boundary}
    return bool(conditions.stop or conditions.inputs or conditions.values.keys() - moving)


def with_start_chosen(net: Net, conditions: Conditions, period: float | None) -> Conditions:
    """Settle what `"auto"` means. In a time course, a change is made at time 0, to the net's initial values.

    Data that repeat show a change made long ago. The run then has a start of its own, without what it cannot make.
    """
    if conditions.start != "auto":
        return conditions
    if period is None or not changes_the_net(net, conditions):
        return replace(conditions, start="initial")
    lost = dict.fromkeys(lost_entities(net, conditions.stop, conditions.values), 0.0)
    return replace(conditions, start="estimated", values=lost | conditions.values)


def experiments_of(data: Table | Experiment | Sequence[Table | Experiment]) -> list[Experiment]:
    given: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not given:
        raise HfpnError("A Problem needs data. Give it a table, or a list of experiments.")
    return [item if isinstance(item, Experiment) else Experiment(item) for item in given]


class Settings(Record, frozen=True):
    """The options of a `Problem`, which documents them."""

    observe: dict[str, Formula] | None = None
    step: float | None = None
    noise: Formula | dict[str, Formula] | None = None
    relative: bool = False
    noise_model: NoiseModel = "normal"
    origin: float = 0.0
    period: float | None = None
    method: SimulationMethod | None = None

    def step_of(self, net: Net) -> float | None:
        return None if self.method else self.step or net.step

    def updated(self, **changes: Any) -> "Settings":
        return build(Settings, "Problem", **{name: getattr(self, name) for name in self.__struct_fields__} | changes)
