"""A posterior in plain words."""

from __future__ import annotations

import math
from itertools import combinations
from typing import TYPE_CHECKING

from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.sampling.diagnostics import FEWEST_DRAWS, LARGEST_R_HAT
from hfpn_studio.estimation.sampling.options import CHAINS
from hfpn_studio.listing import Columns, as_text, figure

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior

_APPROXIMATIONS = {
    "merging-particle-filter": "is approximate, since merging rounds off its shape",
    "abc": "is approximate, since it rests on tables that are only near the data",
    "ekf": "is a normal approximation",
    "ukf": "is a normal approximation",
    "bootstrap": "is approximated by refits to resampled data",
}
_NARROWED = 0.5  # of the prior's spread
_ENTANGLED = 0.9
_COVERED = 0.7  # of the measurements, by 90% bands


def troubles(posterior: Posterior) -> list[str]:
    """Why it is not to be trusted, if it is not."""
    sample, found = posterior.sample, list(posterior.sample.troubles)
    if sample.stopped:
        found.insert(0, "The sampling was stopped early.")
    if (r_hat := posterior.r_hat) is not None and r_hat > LARGEST_R_HAT:
        apart = [name for name, own in sample.marginals.items() if (own.r_hat or 0) > LARGEST_R_HAT]
        worst = max(apart, key=lambda name: sample.marginals[name].r_hat or 0)
        parts = "chains have not mixed: they" if sample.options.method in CHAINS else "runs"
        found.append(
            f"The {parts} disagree on {len(apart)} of the {len(sample.marginals)} unknowns "
            f"(R-hat is {r_hat:.3g} for {worst}, and should be under {LARGEST_R_HAT})."
        )
    if not found and (size := posterior.effective_size) is not None and size < FEWEST_DRAWS:
        found.append(f"Its draws are worth only {size:.3g} independent ones. Ask for more.")
    return found


def narrowed(posterior: Posterior) -> list[str]:
    """The unknowns whose spread the data have at least halved."""
    spread = Coordinates(posterior.problem.free_run.unknowns).of(posterior.draws).std(axis=0)
    return [name for name, own in zip(posterior.names, spread, strict=True) if own < _NARROWED]


def verdict(posterior: Posterior) -> str:
    if found := troubles(posterior):
        return " ".join(["Do not trust this posterior, nor its spread.", *found])
    if not posterior.names:
        return "The filter followed the states. The net has no unknowns."
    size, count = posterior.effective_size, len(posterior.names)
    quality = _APPROXIMATIONS.get(posterior.options.method, "is reliable")
    worth = "" if size is None else f", and is worth {size:,.0f} independent draws"
    narrowing = f"The data narrow {len(narrowed(posterior))} of the {count} unknown{'s' * (count > 1)}."
    return f"The posterior {quality}{worth}. {narrowing}"


def remarks(posterior: Posterior) -> list[str]:
    sample, problem, found = posterior.sample, posterior.problem, []
    if posterior.reliable:
        if not (problem.free_run.own or posterior.predictive.dynamics.random):
            share, count = posterior.predictive.coverage, problem.free_run.data.count
            poor = share < min(_COVERED + 0.1, 0.9 - 3 * math.sqrt(0.09 / count))
            found.append(
                f"The 90% bands hold {share:.0%} of the measurements."
                + " The net or the noise does not explain the data, so the intervals are too narrow." * poor
            )
        pairs = [
            (abs(r), a, b, r)
            for a, b in combinations(posterior.names[:200], 2)
            if abs(r := posterior.correlation(a, b)) > _ENTANGLED
        ]
        if pairs:
            listed = ", ".join(f"{a} and {b} ({r:+.2f})" for _, a, b, r in sorted(pairs, reverse=True)[:5])
            found.append(f"Strongly correlated, so known better together than apart: {listed}.")
    if sample.log_evidence is not None:
        error = "" if sample.log_evidence_error is None else f" ± {sample.log_evidence_error:.2g}"
        found.append(
            f"Log-evidence {sample.log_evidence:.2f}{error}"
            + ("." if posterior.reliable else ", and no more to be trusted.")
        )
    if any(experiment.data.synthetic for experiment in problem.experiments):
        found.append("The data are synthetic.")
    return [
        *found,
        *sample.notes,
        f"Method {sample.options.method}, seed {sample.options.seed}, {sample.seconds:.1f} s.",
    ]


def marginal_columns(posterior: Posterior, names: list[str]) -> tuple[Columns, Columns, Columns]:
    """Cells for each unknown: its mean, its spread and its checks. A spread that is not to be trusted is "?"."""
    marginals = [posterior.sample.marginals[name] for name in names]
    spread = {title: ["?"] * len(names) for title in ("SD", "5%", "95%")}
    if posterior.reliable:
        intervals = [posterior.interval(name, 0.9) for name in names]
        spread = {
            "SD": [f"{own.std:.2g}" for own in marginals],
            "5%": [f"{low:.4g}" for low, _ in intervals],
            "95%": [f"{high:.4g}" for _, high in intervals],
        }
    checks = {
        "Effective size": [figure(own.effective_size, ",.0f") for own in marginals],
        "R-hat": [figure(own.r_hat, ".3f") for own in marginals],
    }
    return {"Unknown": names, "Mean": [f"{own.mean:.4g}" for own in marginals]}, spread, checks


def summarise(posterior: Posterior) -> str:
    means, spread, checks = marginal_columns(posterior, list(posterior.sample.marginals))
    tables = [as_text(means | spread | checks)] * bool(posterior.names)
    return "\n\n".join([posterior.verdict, "\n".join(remarks(posterior)), *tables])
