"""The result of `compare`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, overload

from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.extras import extra
from hfpn_studio.notebook import Displayed
from hfpn_studio.selection import verdicts
from hfpn_studio.selection.criteria import estimated_count, omitted_constant, weights_of
from hfpn_studio.selection.monte_carlo import FEWEST, score_of
from hfpn_studio.selection.period_test import PeriodTest, period_test
from hfpn_studio.selection.perturbation import Perturbed, PerturbedPaths
from hfpn_studio.selection.records import CompareOptions, Comparison, Scores
from hfpn_studio.selection.same_data import distinct_names
from hfpn_studio.selection.stopping import are_apart

_FIGURES = (
    *("name", "monte_carlo_bic", "error", "effective_size", "runs", "filtered", "reliable", "gentler", "harsher"),
    *("weight", "bic", "bic_weight", "aic", "aic_weight", "aicc", "aicc_weight", "cross_validation"),
    *("log_evidence", "log_evidence_error", "evidence_weight", "log_likelihood", "estimated", "measurements"),
)


class Row:
    """One fit's scores. Lower is better in all but `log_evidence`. The weights of a ranking sum to 1."""

    weight: float
    bic_weight: float
    aic_weight: float
    aicc_weight: float | None = None
    evidence_weight: float | None = None

    def __init__(self, name: str, fit: Fit, scores: Scores, options: CompareOptions) -> None:
        self.name, self.fit, self.scores, self._options = name, fit, scores, options
        m, n = self.estimated, self.measurements = estimated_count(fit), fit.problem.free_run.data.count
        self.penalty = m * math.log(n)
        self.log_likelihood = fit.log_likelihood
        self.bic, self.aic = self.penalty - 2 * fit.log_likelihood, 2 * m - 2 * fit.log_likelihood
        self.aicc = self.aic + 2 * m * (m + 1) / (n - m - 1) if n > m + 1 else None

        main = scores.main
        self.monte_carlo_bic, self.error = score_of(main, self.penalty), 2 * main.error
        self.effective_size, self.runs, self.filtered = main.effective_size, main.runs, main.filtered
        self.reliable = main.effective_size >= FEWEST
        self.gentler, self.harsher = (
            score_of(own, self.penalty) if own else None for own in (scores.gentler, scores.harsher)
        )
        self.log_evidence = scores.evidence.log_evidence if scores.evidence else None
        self.log_evidence_error = scores.evidence.error if scores.evidence else None
        folds = [-math.inf if own is None else own for own in scores.held_out]
        self.cross_validation = -2 * sum(folds) if folds else None

    @cached_property
    def paths(self) -> list[PerturbedPaths]:
        """A hundred perturbed runs of each series in each experiment."""
        return Perturbed(self.fit, self._options).paths(self._options.seed)

    @cached_property
    def period_test(self) -> PeriodTest | None:
        return period_test(self.fit)

    def figures(self) -> dict[str, Any]:
        """Its name, scores, weights and counts."""
        return {name: getattr(self, name) for name in _FIGURES}

    def is_tied_with(self, other: Row) -> bool:
        return not are_apart(self.scores.main, other.scores.main, self.monte_carlo_bic - other.monte_carlo_bic)

    def __repr__(self) -> str:
        return f"<Row {self.name!r}: Monte Carlo BIC {self.monte_carlo_bic:.2f} ± {self.error:.2g}, BIC {self.bic:.2f}>"


class Ranking(Displayed, Sequence[Row]):
    """Rows, with the lowest Monte Carlo BIC first. `fits` are in the order in which they were given."""

    def __init__(self, fits: Sequence[Fit], comparison: Comparison) -> None:
        self.fits, self.comparison = list(fits), comparison
        self.options, self.stopped = comparison.options, comparison.stopped
        names = distinct_names([fit.problem.net.name for fit in fits])
        rows = [Row(*own, self.options) for own in zip(names, fits, comparison.scores, strict=True)]
        self._rows = rows = sorted(rows, key=lambda row: (row.monte_carlo_bic, row.bic))
        self.evidences_compare = len({omitted_constant(row.fit) for row in rows}) == 1
        trusted = self.evidences_compare and all(row.scores.evidence and row.scores.evidence.reliable for row in rows)
        criteria = {
            "weight": [row.monte_carlo_bic for row in rows],
            "bic_weight": [row.bic for row in rows],
            "aic_weight": [row.aic for row in rows],
            "aicc_weight": [row.aicc for row in rows if row.aicc is not None],
            "evidence_weight": [-2 * row.log_evidence for row in rows if trusted and row.log_evidence is not None],
        }
        for name, scores in criteria.items():
            for row, weight in zip(rows, weights_of(scores).tolist() if len(scores) == len(rows) else (), strict=False):
                setattr(row, name, weight)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    @property
    def tied(self) -> list[Row]:
        """The rows that the Monte Carlo error cannot tell from the first."""
        return [row for row in self[1:] if row.is_tied_with(self[0])]

    def reversals(self, size: str) -> list[tuple[Row, Row]] | None:
        """The pairs whose order is clearly the other way at the "gentler" or "harsher" size, if that was tried."""
        if any(getattr(row.scores, size) is None for row in self):
            return None
        return [
            (better, worse)
            for better, worse in combinations(self, 2)
            if (gap := getattr(better, size) - getattr(worse, size)) > 0
            and are_apart(getattr(better.scores, size), getattr(worse.scores, size), gap)
        ]

    @property
    def holds(self) -> bool | None:
        """Whether no two rows change places at ε/3 or at 3ε. None if those were not tried."""
        found = [self.reversals(size) for size in ("gentler", "harsher")]
        return None if None in found else not any(found)

    @cached_property
    def verdict(self) -> str:
        """Which net is favoured, and how firmly."""
        return verdicts.verdict(self)

    def summary(self) -> str:
        """The verdict and the scores as text."""
        return verdicts.summarise(self)

    __str__ = summary

    def to_pandas(self) -> Any:
        """A data frame of the rows' figures, best first, indexed by name. A score that a row lacks is NaN."""
        rows = [{key: math.nan if own is None else own for key, own in row.figures().items()} for row in self]
        return extra("pandas").DataFrame(rows).set_index("name")

    def __repr__(self) -> str:
        return f"<Ranking of {len(self)}: {self.verdict}>"
