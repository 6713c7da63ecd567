"""The result of `next_experiment`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import indifference
from hfpn_studio.listing import Listing, counted, joined, quoted
from hfpn_studio.selection.design.records import Designing, Proposal

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem

WORTHWHILE = 0.1  # bits, which tell two rivals apart about 65 times in 100
_DECISIVE = 0.8  # of all that there is to learn; for two rivals, about 95 times in 100
_BEATEN = 10.0  # the gap in BIC that is very strong evidence, on top of what luck in fitting explains


class Design(Analysis):
    """A sequence of `Proposal`s, best first. `names` are those of the nets, in the order of the `problems`."""

    kind = "design"
    record: Designing

    def __init__(self, problems: Sequence[Problem], record: Designing) -> None:
        from hfpn_studio.selection.same_data import distinct_names

        if len(problems) != record.nets:
            raise HfpnError(f"A saved design is of {counted(record.nets, 'net')}, not {len(problems)}. Make it again.")
        self.problems, self.net, self.record, self.options = list(problems), problems[0].net, record, record.options
        self.names = distinct_names([problem.net.name for problem in problems])
        self.rows, self.times = list(record.proposals), np.array(record.times)
        self.assays = {assay.entity: assay for assay in record.assays}

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Proposal]:
        return iter(self.rows)

    @overload
    def __getitem__(self, index: int) -> Proposal: ...
    @overload
    def __getitem__(self, index: slice) -> list[Proposal]: ...
    def __getitem__(self, index: int | slice) -> Proposal | list[Proposal]:
        return self.rows[index]

    def information(self, entity: str, knockout: str | None = None) -> Floats:
        """In bits, at each of the `times`; NaN where the runs failed or were not made."""
        entities, knockouts = list(self.assays), list(self.record.knockouts)
        for name, known in ((entity, entities), (knockout, knockouts)):
            if name not in known:
                raise HfpnError(f"{name!r} was not among the candidates. Use {quoted(known)}.")
        table = np.frombuffer(self.record.bits, "<f4").reshape(len(knockouts), len(entities), -1)
        own = table[knockouts.index(knockout), entities.index(entity)].astype(float)
        return np.where(own < 0, np.nan, own)

    @property
    def worthwhile(self) -> bool:
        """Whether the best experiment would tell anything to speak of."""
        return bool(self.rows) and self.rows[0].bits >= WORTHWHILE

    def _moment(self, time: float) -> str:
        unit = self.problems[0].free_run.data.time_unit
        return f"{time:.4g} {unit}" if unit else f"time {time:.4g}"

    def condition(self, knockout: str | None) -> str:
        """Such as "with decay stopped"."""
        if knockout is None:
            return "unperturbed"
        return f"with {knockout} {'knocked out' if knockout in self.net.entities else 'stopped'}"

    def _in_words(self, row: Proposal) -> str:
        text = f"{row.entity} at {self._moment(row.time)}, {self.condition(row.knockout)}"
        reference = self.assays[row.entity].reference
        return text if reference is None else f"{text}, against its unperturbed level at {self._moment(reference)}"

    @property
    def headline(self) -> str:
        """The first sentence of the verdict."""
        rivals = joined(map(repr, self.names)) * (self.record.about == "rivals")
        if not self.rows:
            return "It was stopped before any experiment had been judged."
        if not self.worthwhile:
            aim = f"separate {rivals}" if rivals else "add much to what the data say already"
            return f"None of the experiments {'judged so far' if self.stopped else 'considered'} would {aim}."
        return f"{f'To separate {rivals}, measure' if rivals else 'Measure'} {self._in_words(self.rows[0])}."

    @cached_property
    def _beaten(self) -> list[str]:
        """The rivals whose fits to the present data are far worse than the best, by BIC."""
        from hfpn_studio.estimation.fits.result import Fit

        if len(self.record.starts) < 2:
            return []
        fits, count = list(map(Fit, self.problems, self.record.starts)), self.problems[0].free_run.data.count
        scores = np.array([len(fit.estimates) * math.log(count) - 2 * fit.log_likelihood for fit in fits])
        highest = scores.min() + _BEATEN + 3 * indifference(max(len(fit.estimates) for fit in fits))
        return [name for name, score in zip(self.names, scores, strict=True) if score > highest]

    @property
    def verdict(self) -> str:
        beaten = self._beaten and f" The present data already speak strongly against {joined(map(repr, self._beaten))}."
        return self._outlook() + (beaten or "")

    def _outlook(self) -> str:
        if not self.rows:
            return f"{self.headline} Give it more time."
        bits, most = self.rows[0].bits, math.log2(len(self.names))
        if not self.worthwhile:
            covered = (
                "Their own uncertainty and the noise cover their differences" if most else "The noise is too large"
            )
            return f"{self.headline} {covered}, and the best gives {bits:.2f} bits."
        if not most:
            return (
                f"{self.headline} Expect {bits:.2f} bits about the unknowns, which is as much as making one interval "
                f"{2**bits:,.{int(bits < 3)}f} times narrower."
            )
        outlook = "should settle it" if bits >= _DECISIVE * most else "will help, but may not settle it alone"
        return (
            f"{self.headline} Expect {bits:.2f} of the {most:.3g} bit{'s' * (most > 1)} that would tell which is "
            f"true, so it {outlook}."
        )

    @property
    def remarks(self) -> list[str]:
        record, found = self.record, list(self.record.notes)
        plain = next((row for row in self.rows if row.knockout is None), None)
        if self.worthwhile and plain is not None and plain is not self.rows[0]:
            best = f"the best is {self._in_words(plain)}, with" if plain.bits >= WORTHWHILE else "none gives over"
            found.append(f"Of the experiments with no knockout, {best} {plain.bits:.2f} bits.")
        if any(assay.reference is not None for assay in record.assays):
            found.append(
                "The data are in arbitrary units, so an entity that they lack is compared with itself: measure it in "
                "the unperturbed net too, at the time under Against. Its predictions are ratios to that."
            )
        if len(record.knockouts) > 1:
            found.append(
                f"A knockout begins at {self._moment(self.problems[0].settings.origin)}, and is listed only where it "
                "tells more than the same measurement without it."
            )
        if len(self.problems[0].experiments) > 1:
            found.append(f"All else is as in experiment {record.experiment!r}.")
        if any(problem.free_run.averaged for problem in self.problems):
            found.append("Stochastic processes ran as flows at their mean rates, as in a sample of many cells.")
        if self.stopped:
            found.append("It was stopped before the end.")
        if any(experiment.data.synthetic for experiment in self.problems[0].experiments):
            found.append("The data are synthetic.")
        count = len(record.bits) // 4
        return [
            *found,
            f"{counted(count, 'candidate')}, each judged alone with {counted(self.options.replicates, 'replicate')}"
            f"{', taking the nets to be equally likely' * (record.about == 'rivals')}. Predictions are medians with "
            f"90% ranges. Seed {self.options.seed}, {record.seconds:.1f} s.",
        ]

    def listings(self) -> dict[str, Listing]:
        rows, references = self.rows, [self.assays[row.entity].reference for row in self.rows]
        columns = {
            "Measure": [row.entity for row in rows],
            "Time": [f"{row.time:.4g}" for row in rows],
            "Knockout": [row.knockout or "none" for row in rows],
            "Against": ["" if own is None else f"{own:.4g}" for own in references],
            "Bits": [f"{row.bits:.2f}" for row in rows],
            "Nearly as good": [f"{r.earliest:.4g} to {r.latest:.4g}" * (r.latest > r.earliest) for r in rows],
        }
        for at, name in enumerate(self.names):
            title = f"{name} predicts" if len(self.names) > 1 else "Prediction"
            columns[title] = ["{1:.3g} ({0:.3g} to {2:.3g})".format(*row.expected[at]) for row in rows]
        return {"Experiments, best first": Listing.of(columns)}

    def columns(self) -> dict[str, Sequence[Any]]:
        names = ("entity", "time", "knockout", "bits", "earliest", "latest")
        found: dict[str, Sequence[Any]] = {name: [getattr(row, name) for row in self.rows] for name in names}
        return found | {"reference": [self.assays[row.entity].reference for row in self.rows]}
