"""A search for revisions, in words and tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hfpn_studio.estimation.fits.search import KEEPS_THE_RHYTHM
from hfpn_studio.listing import Listing
from hfpn_studio.selection.revision.records import Refit, Revision

if TYPE_CHECKING:
    from hfpn_studio.selection.revision.result import Suggestions

_VERBS = {"activator": "activates", "inhibitor": "inhibits"}
_OVERDISPERSED = 1.5
_MUCH_CLOSER = 10.0  # in −2 log posterior
_FORMS = {"gate": "on or off", "partial": "in part", "graded": "Hill law"}


def in_words(revision: Revision) -> str:
    verb = "no longer " * (revision.change == "removal") + _VERBS[revision.kind]
    way = ("", " through a hidden entity", " through two hidden entities")[revision.steps]
    return f"{revision.entity} {verb} {revision.process}{way}"


def on_a_closer_fit(given: Refit, baseline: Refit) -> list[str]:
    """A note, if the search fitted the unrevised net much better than the fit that it was given."""
    closer = given.bic - baseline.bic
    gap = closer + given.strain - baseline.strain
    if min(closer, gap) / max(1.0, baseline.excess) < _MUCH_CLOSER:
        return []
    note = f"The search also fitted the unrevised net better than your fit did, by {gap:,.0f} in −2 log posterior."
    if given.r_squared is not None and baseline.r_squared is not None:
        note += f" Its R² is {baseline.r_squared:z.3f}, against {given.r_squared:z.3f}."
    if any(KEEPS_THE_RHYTHM in own for own in given.search.notes):
        return [f"{note} Gains count from that baseline, which may have lost the rhythm that yours was chosen to keep."]
    return [f"{note} Gains count from that baseline. Use it in place of yours, or fit again with more starts."]


def verdict(found: Suggestions) -> str:
    among = f"{found.tried:,} revision{'s' * (found.tried != 1)}"
    if found.stopped:
        lead = f" The best so far: {found[0].text}." if found else ""
        return f"The search was stopped early, so nothing is recommended.{lead}"
    if not found.tried:
        return "There is no revision to try."
    if not (best := found.recommended):
        if found and found[0].gain > 0:
            return f"None of {among} is a clear gain. There is some support for this one: {found[0].text}."
        return f"None of {among} gains enough to be worth making."
    before, after = found.record.baseline.r_squared, best[0].trial.refit.r_squared
    closer = "" if before is None or after is None else f" R² goes from {before:z.3f} to {after:z.3f}."
    lead = f"Recommended, of {among}: {best[0].text}, with a gain of {best[0].gain:,.1f}.{closer}"
    if rivals := [own.text for own in found.groups[0] if own is not best[0]]:
        return f"{lead} The data cannot tell it from: {'; '.join(rivals[:4])}{'; and more' * (len(rivals) > 4)}."
    return lead


def remarks(found: Suggestions) -> list[str]:
    record, said = found.record, list(found.record.notes)
    if found.recommended and (strained := next(iter(record.residuals), None)):
        said.append(
            f"The residuals of the unrevised net point to the equation of {strained}, where to first order one "
            f"regulation removes {record.residuals[strained]:.0%} of them."
        )
    if found.recommended and len(found.groups[0]) > 1:
        said.append("To separate the first group, give their fits to next_experiment.")
    if record.listed:
        use = "Only those were added." if record.options.only_known else "Those were favoured."
        said.append(f"Of {record.listed:,} known interactions, {len(record.known):,} join parts of the net. {use}")
    if found and found.problem.free_run.averaged:
        allowance = f" Gaps in likelihood were divided by {record.dispersion:.3g}, to allow for their scatter."
        said.append(f"Stochastic processes ran at their mean rates.{allowance * (record.dispersion > 1.05)}")
    elif found and record.dispersion > _OVERDISPERSED:
        said.append(
            f"Even the closest fit has {record.dispersion:,.1f} times the squared residuals that the noise would give, "
            "so gaps in likelihood were divided by that. More revisions may be needed, or the noise is understated."
        )
    if found:
        said.append(
            "A gain is the fall in Monte Carlo BIC, less any added strain on the priors and the price of having tried "
            "so many. It is clear if it is over 6 beyond doubt, and by plain BIC too. A recommendation is a "
            "hypothesis to test."
        )
    return said


def listings(found: Suggestions) -> dict[str, Listing]:
    if not found:
        return {}
    refits: list[Refit] = [*(own.trial.refit for own in found), found.record.baseline]
    columns = {
        "Revision": [*(own.text for own in found), "None"],
        "Form": [*("" if own.change == "removal" else _FORMS[own.form] for own in found), ""],
        "Recommended": [*("yes" if own.recommended else "no" for own in found), ""],
        "Group": [*(str(own.group) for own in found), ""],
        "Gain": [*(f"{own.gain:,.1f}" for own in found), "0"],
        "Monte Carlo BIC": [f"{own.monte_carlo_bic:,.1f} ± {own.error:,.1f}" for own in refits],
        "R²": ["" if own.r_squared is None else f"{own.r_squared:z.3f}" for own in refits],
        "Known": [*("yes" * own.known for own in found), ""],
    }
    return {"Revisions, best first": Listing.of(columns)}
