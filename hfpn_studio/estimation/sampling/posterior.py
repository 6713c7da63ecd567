"""The result of `sample`."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError, HfpnWarning, did_you_mean
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling import paths, verdicts
from hfpn_studio.estimation.sampling.bands import Band, Predictive, tails
from hfpn_studio.estimation.sampling.conversion import for_arviz
from hfpn_studio.estimation.sampling.records import Sample
from hfpn_studio.extras import extra
from hfpn_studio.notebook import Displayed


class Posterior(Displayed):
    """Index it by the name of an unknown for equally likely draws. `problem` is a snapshot of what was sampled."""

    def __init__(self, problem: Problem, sample: Sample, memory: Any = None) -> None:
        self.problem, self.sample, self.memory = problem, sample, memory
        self.options, self.stopped, self.ancestors = sample.options, sample.stopped, sample.ancestors
        self.log_evidence, self.log_evidence_error = sample.log_evidence, sample.log_evidence_error
        self.names = problem.unknowns  # the net may have them in another order by now
        saved = {name: column for column, name in enumerate(sample.marginals)}
        if saved.keys() != set(self.names):
            raise HfpnError("A saved posterior is not of the net's unknowns. Sample again.")
        draws = np.frombuffer(sample.draws, "<f8").reshape(sample.count, len(saved))
        self._columns = [saved[name] for name in self.names]
        self.draws: Floats = draws[:, self._columns]

    def known(self, name: str) -> str:
        """The unknown's own name."""
        element = self.problem.net.find(name)
        own = name if element is None else element.name
        if isinstance(own, str) and own in self.sample.marginals:
            return own
        if element is not None:
            raise HfpnError(f"{element.title} was not sampled, because it has no prior. Give it one, and sample again.")
        raise HfpnError(
            f"There is no unknown named {name!r}.{did_you_mean(name, self.names) or ' Check the spelling.'}"
        )

    def _caution(self) -> None:
        if not self.reliable:
            warnings.warn(self.verdict, HfpnWarning, stacklevel=3)

    def __getitem__(self, name: str) -> Floats:
        return self.draws[:, self.names.index(self.known(name))]

    def mean(self, name: str) -> float:
        """From all the particles, and not only the kept draws."""
        return self.sample.marginals[self.known(name)].mean

    def median(self, name: str) -> float:
        """Of the kept draws."""
        return float(np.median(self[name]))

    def std(self, name: str) -> float:
        """The standard deviation, from all the particles."""
        self._caution()
        return self.sample.marginals[self.known(name)].std

    def error(self, name: str) -> float:
        """The Monte Carlo error of the mean."""
        self._caution()
        own = self.sample.marginals[self.known(name)]
        return own.std / math.sqrt(own.effective_size) if own.effective_size else 0.0

    def interval(self, name: str, level: float = 0.9) -> tuple[float, float]:
        """The central one that holds this share of the posterior."""
        self._caution()
        low, high = np.quantile(self[name], tails(level)).tolist()
        return low, high

    def correlation(self, first: str, second: str) -> float:
        """Pearson's, of two unknowns."""
        return float(self.correlations[tuple(self.names.index(self.known(name)) for name in (first, second))])

    @property
    def central(self) -> dict[str, float]:
        """The draw nearest to the medians, which themselves may lie off a curved ridge."""
        ranks = self.draws.argsort(axis=0).argsort(axis=0)
        draw = self.draws[np.square(ranks - len(ranks) / 2).sum(axis=1).argmin()]
        return dict(zip(self.names, draw.tolist(), strict=True))

    @cached_property
    def correlations(self) -> Floats:
        """(unknown, unknown), in the order of `names`. It is 0 for an unknown whose draws are all the same."""
        centred = np.where(np.ptp(self.draws, axis=0) > 0, self.draws / self.draws.mean(axis=0) - 1, 0)
        centred /= np.linalg.norm(centred, axis=0) + 1e-300
        return np.where(np.eye(len(self.names)), 1.0, centred.T @ centred)

    @property
    def effective_size(self) -> float | None:
        """How many independent draws the sample is worth, for the unknown that has fewest."""
        return min(
            (m.effective_size for m in self.sample.marginals.values() if m.effective_size is not None), default=None
        )

    @property
    def r_hat(self) -> float | None:
        """The largest of any unknown. It is near 1 if independent chains or runs agree."""
        return max((m.r_hat for m in self.sample.marginals.values() if m.r_hat is not None), default=None)

    @cached_property
    def traces(self) -> Floats | None:
        """(draw, chain, unknown) of the chains that `sample.traces` names, or None if it has none."""
        if (saved := self.sample.traces) is None:
            return None
        logarithms = np.frombuffer(saved.logarithms, "<f4").reshape(saved.length, len(saved.chains), -1)
        return self.problem.free_run.unknowns.theta(logarithms[:, :, self._columns].astype(float))

    @cached_property
    def reliable(self) -> bool:
        """Whether it passed every check of its method."""
        return not verdicts.troubles(self)

    @cached_property
    def verdict(self) -> str:
        """Whether to trust it, and why not."""
        return verdicts.verdict(self)

    def summary(self) -> str:
        """The verdict and the figures of each unknown as text."""
        return verdicts.summarise(self)

    __str__ = summary

    @cached_property
    def predictive(self) -> Predictive:
        return Predictive(self.problem, self.options, self.draws)

    def band(
        self,
        what: str,
        level: float = 0.9,
        *,
        times: ArrayLike | None = None,
        noise: bool = False,
        experiment: int | str = 0,
    ) -> Band:
        """Where new runs at the posterior's draws lie. `what` is a series, or any formula of the net.

        A series is in the table's units, and with `noise` its band is that of a new measurement.
        """
        self._caution()
        return self.predictive.band(what, level, times, noise, experiment)

    def filtered(self, formula: str, level: float = 0.9, *, experiment: int | str = 0) -> Band:
        """At each measured time, given the measurements up to then."""
        self._caution()
        return paths.path_of(self, formula, level, experiment, smoothed=False)

    def smoothed(self, formula: str, level: float = 0.9, *, experiment: int | str = 0) -> Band:
        """At each measured time, given all the measurements."""
        self._caution()
        return paths.path_of(self, formula, level, experiment, smoothed=True)

    @property
    def by_chain(self) -> Floats:
        """The draws as (chain, draw, unknown). A method without chains gives one."""
        chains = self.sample.chains
        return self.draws.reshape(len(self.draws) // chains, chains, len(self.names)).swapaxes(0, 1)

    def to_pandas(self) -> Any:
        """A data frame of equally likely draws, with a column for each unknown, indexed by chain and draw."""
        pandas, draws = extra("pandas"), self.by_chain
        self._caution()
        index = pandas.MultiIndex.from_product(list(map(range, draws.shape[:2])), names=["chain", "draw"])
        return pandas.DataFrame(np.concatenate(draws), index, self.names)

    def to_arviz(self) -> Any:
        """The draws as ArviZ's `DataTree` or, before ArviZ 1, its `InferenceData`.

        Chains keep their order. Weighted particles have been resampled, and make one chain.
        """
        self._caution()
        return for_arviz(self)

    def __repr__(self) -> str:
        return f"<Posterior of {self.problem.net.name!r} by {self.options.method}: {self.verdict}>"
