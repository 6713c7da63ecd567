"""What was done, what was measured, and how the measurements relate to the net."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec.structs import asdict, replace

from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import Method
from hfpn_studio.expressions import identifier
from hfpn_studio.expressions.spelling import mentions
from hfpn_studio.model import Formula, Net, Signal
from hfpn_studio.model.inputs import Input
from hfpn_studio.model.knockouts import lost_entities
from hfpn_studio.model.references import mentioned_by
from hfpn_studio.model.waveforms import Waveform
from hfpn_studio.priors import Prior
from hfpn_studio.records import Record, as_finite, build

Start = Literal["initial", "estimated", "settled", "auto"]
SimulationMethod = Literal["ode", "ssa"]
NoiseModel = Literal["normal", "lognormal", "laplace", "log-laplace"]
OfSample = tuple[float, int, Formula]  # a table's time and replicate, and a value

LOGGED, LAPLACE = ("lognormal", "log-laplace"), ("laplace", "log-laplace")


class Conditions(Record, frozen=True):
    """How an experiment departs from the net as drawn."""

    name: str = ""
    values: dict[str, Formula] = {}  # noqa: RUF012 (msgspec copies an empty default)
    stop: tuple[str, ...] = ()
    start: Start = "initial"
    inputs: dict[str, Input] = {}  # noqa: RUF012
    before: tuple[dict[str, Formula], ...] = ()
    per_sample: dict[str, tuple[OfSample, ...]] = {}  # noqa: RUF012


class Experiment:
    """A table, and the conditions under which it was measured.

    `values` replaces parameters and initial values, by numbers or by formulas of the others at time 0.
    `stop` names the processes that a knockout removes.
    `inputs` gives signals of the net another waveform, or a constant level, in this experiment alone.
    The run starts from the net's `"initial"` values, from `"estimated"` values of its own, or `"settled"`:
    from the steady state, or from the limit cycle at the phase that fits best. An experiment that departs from
    the net has the start `"auto"` unless told otherwise, which `with_start_chosen` describes.

    With `before`, the net first comes to rest under those values, or under each of a list of them in turn. The
    experiment starts there, but for the entities in `values`. `per_sample` gives a parameter of the observations,
    such as an error bar or the loading of a lane, other values in single samples: `[(time, replicate, value)]`.
    """

    def __init__(
        self,
        data: Table,
        values: Mapping[str, Formula] | None = None,
        stop: Sequence[str] = (),
        start: Start | None = None,
        name: str = "",
        inputs: Mapping[str, Input] | None = None,
        before: Mapping[str, Formula] | Sequence[Mapping[str, Formula]] = (),
        per_sample: Mapping[str, Sequence[OfSample]] | None = None,
    ) -> None:
        if not isinstance(data, Table):
            raise HfpnError(
                f"The data must be a Table, not a {type(data).__name__}. "
                "Use hs.read_table(path), or hs.Table.from_arrays(times, {series: values})."
            )
        stop = [stop] if isinstance(stop, str) else stop
        before = [before] if isinstance(before, Mapping) else before
        start = ("auto" if (values or stop or inputs) and not before else "initial") if start is None else start
        if before and start not in ("initial", "auto"):
            raise HfpnError(f"Experiment: before= says where it starts, and so does start={start!r}. Leave out one.")
        changes = {"values": values or {}, "inputs": inputs or {}, "per_sample": per_sample or {}}
        self.data = data
        self.conditions = build(Conditions, "Experiment", name=name, stop=stop, start=start, before=before, **changes)

    @property
    def name(self) -> str:
        """As it was given, or as `read_experiments` found it."""
        return self.conditions.name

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
    if period is None or conditions.before or not changes_the_net(net, conditions):
        return replace(conditions, start="initial")
    numbers = {name: -1.0 if isinstance(own, str) else own for name, own in conditions.values.items()}  # of any sign
    lost = dict.fromkeys(lost_entities(net, conditions.stop, numbers), 0.0)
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
    noise_model: NoiseModel | dict[str, NoiseModel] = "normal"
    origin: float = 0.0
    period: float | None = None
    method: SimulationMethod | None = None
    fit_method: Method | None = None
    guess: dict[str, float] = {}  # noqa: RUF012
    start_priors: dict[str, Prior] = {}  # noqa: RUF012

    def noise_model_of(self, series: str) -> NoiseModel:
        return self.noise_model.get(series, "normal") if isinstance(self.noise_model, dict) else self.noise_model

    def step_of(self, net: Net) -> float | None:
        return None if self.method else self.step or net.step

    def updated(self, **changes: Any) -> "Settings":
        fields = {name: getattr(self, name) for name in self.__struct_fields__} | changes
        function, size = fields.pop("likelihood", None), fields.pop("sample_size", None)
        plain = build(Settings, "Problem", **fields)
        if function is None and size is not None:
            raise HfpnError("sample_size= is for a likelihood of your own. Give likelihood=, or leave it out.")
        return plain if function is None else _with_likelihood(plain, function, size)

    def require_savable(self) -> None:
        """A project holds only what its file can."""


class OwnSettings(Settings, frozen=True):
    """With a likelihood of the user's own. Every copy of a problem takes it along, and no file can hold it."""

    likelihood: Any = None
    sample_size: int | None = None

    def require_savable(self) -> None:
        raise HfpnError(
            "A problem with a likelihood of its own cannot go into a project or its exports: opening a file never "
            "runs code, and without the function it would be another problem. Keep your script. The net alone can be "
            "saved: net.set_values(fit.values), and then hs.save(net, path)."
        )


def _with_likelihood(plain: Settings, function: Any, size: Any) -> OwnSettings:
    if not callable(function):
        raise HfpnError(
            f"likelihood={function!r:.60} is not allowed. Give a function of (run, data), or name a built-in one "
            "with noise_model=."
        )
    if size is not None and not ((count := as_finite(size)) and count >= 1 and count.is_integer()):
        raise HfpnError(f"sample_size={size!r:.60} is not allowed. Give a whole number from 1.")
    for name in ("noise", "noise_model", "relative", "period"):
        if getattr(plain, name) != (default := getattr(Settings(), name)):
            raise HfpnError(
                f"{name}= is for the built-in likelihoods, and likelihood= takes their place. Leave it at "
                f"{default!r}. A noise level or a scale can be a parameter of the net, which the function reads."
            )
    return OwnSettings(**asdict(plain), likelihood=function, sample_size=None if size is None else int(size))


def changed_by(conditions: Conditions) -> list[str]:
    earlier = (name for values in conditions.before for name in values)
    return [*conditions.values, *conditions.stop, *conditions.inputs, *conditions.per_sample, *earlier]


def signals_of(conditions: Conditions) -> list[Signal]:
    """The inputs that have a waveform, whose formulas may name the net's elements."""
    return [Signal(name, given) for name, given in conditions.inputs.items() if isinstance(given, Waveform)]


def names_used(settings: Settings, conditions: Sequence[Conditions]) -> set[str]:
    """The identifiers that the settings and the experiments refer to."""
    noise = settings.noise.values() if isinstance(settings.noise, dict) else [settings.noise]
    changes = [value for own in conditions for values in (own.values, *own.before) for value in values.values()]
    changes += [sample[2] for own in conditions for samples in own.per_sample.values() for sample in samples]
    formulas = [text for text in (*(settings.observe or {}).values(), *noise, *changes) if isinstance(text, str)]
    names = [*formulas, *settings.guess, *settings.start_priors]  # a formula may be a name that is no identifier
    names += [name for own in conditions for name in changed_by(own)]
    found = [mention for text in formulas for mention in mentions(text)]
    found += [mention for own in conditions for signal in signals_of(own) for mention in mentioned_by(signal)]
    return {*map(identifier, names), *(mention.name for mention in found)}
