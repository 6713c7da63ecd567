"""The views of a result: every way in which a fit, a posterior, a ranking or a problem can be plotted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import fits, posteriors, rankings
from hfpn_studio.figures.description import Plot

if TYPE_CHECKING:
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking


@dataclass(frozen=True, eq=False)
class View:
    """`title` is a short label, and `about` says how to read it. One that is `choosable` takes a choice of unknowns."""

    title: str
    about: str
    _describe: Callable[..., Plot]
    choosable: bool = False

    def describe(self, unknowns: Sequence[str] = ()) -> Plot:
        """It may simulate. With no `unknowns`, it picks the most telling."""
        return self._describe(unknowns) if self.choosable else self._describe()


def views_of(result: Fit | Posterior | Ranking | Problem) -> dict[str, View]:
    """Those that this result has, in reading order. Nothing is simulated until a view is described."""
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit

    if isinstance(result, Fit):
        return {"data": View("Data", "The free run against the data.", partial(fits.describe_fit, result))}
    if isinstance(result, Problem):
        about = "The net at its current values against the data."
        return {"data": View("Current values", about, partial(fits.describe_problem, result))}
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

    if isinstance(result, Posterior):
        return {"data": View("Data", "The bands against the data.", partial(posteriors.describe_posterior, result))}
    if isinstance(result, Ranking):
        about = "Runs with small noise against the data, a column for each net."
        return {"paths": View("Perturbed paths", about, partial(rankings.describe_ranking, result))}
    raise HfpnError(f"A {type(result).__name__} has no views. Give the result of fit, sample or compare, or a Problem.")
