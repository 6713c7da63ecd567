"""A likelihood that the user writes: `Problem(..., likelihood=function)`.

It has no noise level, residuals or R². Whatever asks for those is refused, so nothing falls back on normal noise.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.data import Table, find_series
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.function_identity import identity_of, name_of
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood, Prediction, Score
from hfpn_studio.estimation.problems.experiment import OwnSettings
from hfpn_studio.expressions import Expr, evaluate, identifier
from hfpn_studio.simulation.engine import Batch
from hfpn_studio.simulation.trajectory import look_up

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.free_run import FreeRun

MOST_UNKNOWNS = 100  # the runs that a curvature takes grow with their square
_NUMBERS = 2**20  # in the markings of the members that are run together
_RUNAWAY = 1e100  # a run that passes this has failed, though it may not have overflowed yet
_MOST_NAMED = 8


class Judged(Prediction):
    """A prediction, with what the function made of the same runs."""

    log_likelihood: Floats  # (member,)

    @classmethod
    def of(cls, values: Floats, log_likelihood: Floats) -> Judged:
        judged = cls(values, None)
        judged.log_likelihood = log_likelihood
        return judged


class Samples(Mapping[str, Floats]):
    """The function's `data`: the samples of one experiment in which some observed series was measured.

    Any column of the table is an array (sample,), with NaN for a gap. `times` are the table's, in the net's unit.
    """

    def __init__(self, table: Table, observed: Mapping[str, str], experiment: str) -> None:
        self._table, self._observed, self.experiment = table, observed, experiment
        rows = [table.names.index(column) for column in observed.values()]
        order = np.lexsort((table.replicates, table.times))
        self._kept = order[np.isfinite(table.values[rows][:, order]).any(axis=0)]
        self.times, self.replicates = _frozen(table.times[self._kept]), _frozen(table.replicates[self._kept])
        self.read: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        if name not in self.read:
            column = self._observed.get(name) or find_series(self._table, name)
            self.read[name] = _frozen(self._table.values[self._table.names.index(column), self._kept])
        return self.read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._observed or name in self._table.names

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.names)

    def __len__(self) -> int:
        return len(self._table.names)


class Runs:
    """The function's `run`. An observed series, or any name or formula of the net, is an array (member, sample)."""

    def __init__(self, read: Callable[[str], Floats]) -> None:
        self._read = read

    def __getitem__(self, name: str) -> Floats:
        if not isinstance(name, str):
            raise HfpnError(f"A run is indexed by one name, as in run['mRNA'], and not by {name!r:.60}.")
        return self._read(name)


class OwnLikelihood(Likelihood):
    """The function is called for each experiment, and its results are added. `mark` tells it from other functions."""

    def __init__(self, free_run: FreeRun, settings: OwnSettings) -> None:
        self.function, self._free_run = settings.likelihood, free_run
        self.name, self.mark = name_of(self.function), identity_of(self.function)
        self.data = data = free_run.data
        self.relative, self.means = False, data.means
        self.models, self.model = [], "own"
        self.estimated = self.from_residuals = self.by_formula = self.logged = np.zeros(len(data.series), bool)
        if len(free_run.unknowns) > MOST_UNKNOWNS:
            raise HfpnError(
                f"The net has {len(free_run.unknowns):,} unknowns, and likelihood= takes up to {MOST_UNKNOWNS}. "
                "Remove the priors of some."
            )
        each = zip(data.tables, data.columns, free_run.experiments, strict=True)
        self.samples = [Samples(table, columns, conditions.name) for table, columns, conditions in each]
        pairs = zip(self.samples, data.times, strict=True)
        self._times = [_nearest(times, own.times - settings.origin) for own, times in pairs]
        width = max(len(own.times) for own in self.samples) * max(1, len(free_run.equations.state_names))
        self.most_members = max(64, _NUMBERS // width)
        self._trees: dict[str, Expr] = dict(zip(data.series, free_run.observed, strict=True))
        self._checked: set[int] = set()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            """Reached for all that describes a model of noise, since none of that is set."""
            if name.startswith("__") or "function" not in vars(self):
                raise AttributeError(name)
            self.refuse("This")

    def refuse(self, what: str, instead: str = "") -> NoReturn:
        raise HfpnError(
            f"{what} needs one of the built-in models of noise, and the problem has a likelihood of its own, "
            f"{self.name}. {instead or 'Use noise= and noise_model= in place of likelihood='}."
        )

    def score(self, prediction: Prediction) -> Score:
        if not isinstance(prediction, Judged):
            self.refuse("This")
        noise = np.broadcast_to(np.nan, prediction.values.shape)
        return Score(prediction.log_likelihood, prediction.values, noise, np.ones((len(noise), len(self.data.series))))

    def r_squared(self, score: Score, member: int) -> tuple[float, Floats]:
        return np.nan, np.full(len(self.data.series), np.nan)

    def of_runs(
        self, experiment: int, batch: Batch, markings: Floats, faults: Ints | None = None, perturbed: bool = False
    ) -> Floats:
        """The log-likelihood (member,) of one experiment. The function never sees a run that failed, which has −∞.

        A `perturbed` run may be where the net itself cannot go, so NaN is then no fault of the function.
        """
        usable = np.abs(markings).max(axis=(1, 2), initial=0) < _RUNAWAY
        members = np.flatnonzero(usable if faults is None else usable & (faults == 0))
        found = np.full(len(markings), -np.inf)
        for first in range(0, len(members), self.most_members):
            own = members[first : first + self.most_members]
            found[own] = self._totals(experiment, batch, markings, own, perturbed)
        if experiment not in self._checked and len(np.unique(found[members[: self.most_members]])) > 1:
            ends = members[: self.most_members][[0, -1]]
            alone = [self._totals(experiment, batch, markings, ends[[at]], perturbed)[0] for at in range(2)]
            if not np.allclose(alone, found[ends], rtol=1e-6, atol=1e-6):
                raise HfpnError(
                    f"The likelihood {self.name} gives a run another value alone than among others. Each row of "
                    "run[...] is a separate member: sum or average along axis=1 only, and draw no random numbers."
                )
            self._checked.add(experiment)
        return found

    def _tree(self, name: str) -> Expr:
        if name not in self._trees:
            equations = self._free_run.equations
            formula = identifier(equations.net[name].name) if name in equations.net else name
            self._trees[name] = equations.reader.resolve(formula, f"Reading run[{name!r}]")
        return self._trees[name]

    def _runs(self, experiment: int, batch: Batch, markings: Floats, members: Ints) -> Runs:
        moments = np.searchsorted(batch.times, self._times[experiment])
        whole = len(members) == len(markings)
        batch, markings = (
            (batch, markings) if whole else (batch._replace(columns=batch.columns[:, members]), markings[members])
        )

        def leaf(symbol: str) -> Floats:
            found = np.atleast_2d(look_up(self._free_run.engine, batch, markings, symbol))
            return found if symbol[0] == "u" else found[:, moments]

        return Runs(lambda name: np.broadcast_to(evaluate(self._tree(name), leaf), (len(members), len(moments))))

    def _totals(self, experiment: int, batch: Batch, markings: Floats, members: Ints, perturbed: bool) -> Floats:
        runs, samples = self._runs(experiment, batch, markings, members), self.samples[experiment]
        place = f"The likelihood {self.name}" + f", in experiment {samples.experiment!r}," * (len(self.samples) > 1)
        with np.errstate(all="ignore"):
            try:
                returned = self.function(runs, samples)
            except Exception as error:
                raise HfpnError(f"{place} failed{_line_of(error, self.function)}: {_told(error)}") from error
            terms = _as_terms(returned, len(members), len(samples.times), place)
            totals = terms.sum(axis=1)
        if (wrong := ~(totals < np.inf)).any() and not perturbed:
            member = int(wrong.argmax())
            raise HfpnError(f"{place} gave {self._fault(terms[member], samples, runs, member)}")
        return np.where(wrong, -np.inf, totals)

    def _fault(self, terms: Floats, samples: Samples, runs: Runs, member: int) -> str:
        at, names = int(np.argmin(terms < np.inf)), self._free_run.unknowns.names
        each = len(terms) == len(samples.times)
        where = f" at time {samples.times[at]:g}" if each else ""
        shown = [name for name in names if name in self._free_run.equations.net.parameters][:_MOST_NAMED]
        shown += list(self.data.series[:_MOST_NAMED]) * each
        values = ", ".join(f"{name} = {runs[name][member, at * each]:.4g}" for name in shown)
        where += f", where the net has {values}" * bool(values)
        if not np.isnan(terms[at]):
            return f"+∞{where}. Keep each spread above 0, by a prior with a lower bound."
        if gaps := [name for name, own in samples.read.items() if np.isnan(own[at] if each else own).any()]:
            return f"NaN{where}. Column {gaps[0]!r} has a gap, which is NaN: give it a term of 0 with numpy.where."
        return (
            f"NaN{where}. Look for the logarithm of a negative number, or for 0 × log 0, which scipy.special.xlogy "
            "avoids. Return -numpy.inf for what is impossible."
        )


def _as_terms(returned: Any, members: int, samples: int, place: str) -> Floats:
    """(member, term)"""
    wanted = (
        f"Return log-likelihoods of shape (member, sample) or (member,), here {(members, samples)} or {(members,)}."
    )
    terms = np.asarray(returned if isinstance(returned, np.ndarray | np.generic | float | int) else None)
    if terms.dtype.kind not in "fiu":
        what = f"an array of {terms.dtype}" if isinstance(returned, np.ndarray) else f"{returned!r:.40}"
        raise HfpnError(f"{place} returned {what}, and not an array of real numbers. {wanted}")
    if terms.ndim not in (1, 2) or len(terms) != members:
        what = f"shape {terms.shape}" if terms.ndim else "one number"
        raise HfpnError(f"{place} returned {what}. {wanted} A sum takes axis=1.")
    if np.ma.isMaskedArray(returned):  # whose arithmetic hides the logarithm of 0 or less
        raise HfpnError(f"{place} returned a masked array. Say what the masked terms are worth, with .filled(0).")
    return terms.reshape(members, -1).astype(float, copy=False)


def _told(error: Exception) -> str:
    return str(error) if isinstance(error, HfpnError) else f"{type(error).__name__}: {error}"


def _line_of(error: Exception, function: object) -> str:
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f" in line {lines[-1]}" if lines else ""


def _nearest(known: Floats, times: Floats) -> Floats:
    """`Measurements` has merged the times that differ only by rounding."""
    return known[np.searchsorted((known[1:] + known[:-1]) / 2, times)]


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def added(parts: Sequence[Floats]) -> Floats:
    """Of the experiments' log-likelihoods. A sum of vast ones may overflow to −∞, which is what it means."""
    with np.errstate(over="ignore"):
        return np.sum(parts, axis=0)
