"""Colours for the parts of a net: by misfit, by how well their values are determined, or by what a variant changes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hfpn_studio.estimation.problems.unknowns import own_start
from hfpn_studio.figures.net.highlights import legend_symbols, overlay
from hfpn_studio.layout import Node, Part
from hfpn_studio.model import ArcKey, Net, arcs_of
from hfpn_studio.model.differences import differences
from hfpn_studio.model.usage import Usage, drawn_in

if TYPE_CHECKING:
    from hfpn_studio.analysis.structure.findings import Finding
    from hfpn_studio.analysis.structure.result import Structure
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior

__all__ = ["Colouring", "by_determination", "by_difference", "by_finding", "by_misfit", "legend_symbols", "overlay"]

_GRADES = ("good", "fair", "poor")
_GRADE_BADGES = dict(zip(_GRADES, ("tick", "wave", "cross"), strict=True))
_MOST_NOTES = 12  # on one part
_FINDINGS = {  # the label, the colour and the badge of each kind. The others are idle
    "entity invariant": ("Conserved sum", "accent", "equals"),
    "process invariant": ("Process invariant", "accent", "equals"),
    "negative loop": ("Negative loop", "poor", "minus"),
    "positive loop": ("Positive loop", "good", "plus"),
    "varying loop": ("Loop of varying sign", "fair", "wave"),
}


@dataclass(frozen=True)
class Colouring:
    """Colours are fields of `Palette`. The `legend` has (label, colour), with what most needs attention last.

    Each colour has one of the `badges` too, for readers who cannot tell colours apart. `remark` says why
    nothing is coloured, if nothing is. One that is `singling` out a few parts has a badge only in its legend, and on
    the canvas the rest of the net fades.
    """

    title: str
    colours: dict[Part, str]
    legend: tuple[tuple[str, str], ...]
    notes: dict[Part, str] = field(default_factory=dict)
    badges: dict[str, str] = field(default_factory=_GRADE_BADGES.copy)
    remark: str = ""
    singling: bool = False


def by_misfit(result: Fit | Posterior) -> Colouring:
    """Each observed entity has the colour of its worst series. A posterior is simulated at a central draw."""
    title, legend = "How well each series is fitted", _graded("well fitted", "fairly fitted", "poorly fitted")
    if remark := _unjudged(result):
        return Colouring(title, {}, legend, remark=remark)
    if result.problem.free_run.own:
        return Colouring(title, {}, legend, remark="With a likelihood of your own, no series has an R² to grade.")
    fit = _as_fit(result)
    net, observe, qualities = fit.problem.net, fit.problem.observe, fit.quality_by_series
    grades: dict[Part, list[str]] = {}
    notes: dict[Part, list[str]] = {}
    for series, r_squared in fit.r_squared_by_series.items():
        quality = qualities[series]
        score = "does not vary, so it has no R²" if math.isnan(r_squared) else f"has R² = {r_squared:z.3f}"
        for name in drawn_in(net, observe[series]):
            notes.setdefault(name, []).append(f"Series {series} {score}" + f": {quality}" * bool(quality))
            if quality:
                grades.setdefault(name, []).append(quality)
    colours = {name: max(own, key=_GRADES.index) for name, own in grades.items()}
    remark = "" if colours else f"No series can be judged. {fit.verdict}"
    return Colouring(title, colours, legend, _joined(notes), remark=remark)


def by_determination(result: Fit | Posterior) -> Colouring:
    """By whether the data determine all, some or none of the unknowns that a part uses."""
    title, legend = "How well the data determine the values", _graded("determined", "partly", "not determined")
    if remark := _unjudged(result):
        return Colouring(title, {}, legend, remark=remark)
    net, usage = result.problem.net, Usage(result.problem.net)
    owners = {own_start(entity, c.name): entity for c in result.problem.free_run.experiments for entity in net.entities}
    found: dict[Part, set[bool]] = {}
    notes: dict[Part, list[str]] = {}
    for name, determined, figure in _unknowns(result):
        for part in [name, *usage.users(name)] if name in net else [owners[name]]:
            found.setdefault(part, set()).add(determined)
            notes.setdefault(part, []).append(f"{name} = {figure}: {'not ' * (not determined)}determined")
    colours = {part: "fair" if len(own) > 1 else "good" if True in own else "poor" for part, own in found.items()}
    return Colouring(title, colours, legend, _joined(notes), remark="" if colours else "The net has no unknowns.")


def by_difference(base: Net, variant: Net) -> Colouring:
    """For the variant's picture. A changed value marks what uses it, and a removal what it was attached to."""
    usage, former_usage = Usage(variant), Usage(base)
    old, new = (
        dict.fromkeys(ArcKey(name, arc.kind, arc.entity) for name, arcs in arcs_of(net).items() for arc in arcs)
        for net in (base, variant)
    )
    marked: list[tuple[Part, str, str]] = []
    for kind, part, text in differences(base, variant):
        if kind == "removed":
            ends = [part.process, part.entity] if isinstance(part, ArcKey) else former_usage.users(part)
            marked += [(end, "poor", text) for end in ends]
            continue
        marked.append((part, "good" if kind == "added" else "fair", text))
        if isinstance(part, str):
            marked += [(user, "fair", text) for user in usage.users(part)]
    # These arcs follow from the formulas, whose changes are marked already.
    for key in (key for key in old | new if key.kind == "modifier" and (key in old) != (key in new)):
        if key in new:
            marked.append((key, "good", f"{key.process} now depends on {key.entity}"))
        else:
            marked += [(end, "poor", f"{key.process} no longer depends on {key.entity}") for end in key[::2]]
    colours: dict[Part, str] = {}
    notes: dict[Part, list[str]] = {}
    for part, colour, text in marked:
        if part in (new if isinstance(part, ArcKey) else variant):
            colours[part] = min(colour, colours.get(part, colour), key=_GRADES.index)
            notes.setdefault(part, []).append(text)
    return Colouring(
        f"Differences from {base.name}",
        colours,
        _graded("new", "changed", "lost a connection"),
        _joined(notes),
        {"good": "plus", "fair": "wave", "poor": "minus"},
        "" if colours else f"Nothing here differs from {base.name}.",
    )


def by_finding(structure: Structure, *findings: Finding) -> Colouring:
    """Singles out invariants, loops or idle parts. A value that is not drawn has no colour."""
    colours: dict[Part, str] = {}
    notes: dict[Part, list[str]] = {}
    legend, badges, net = dict[tuple[str, str], None](), {}, structure.net
    for finding in findings:
        label, colour, badge = _FINDINGS.get(finding.kind, ("Idle, and what keeps it so", "fair", "cross"))
        legend[label, colour], badges[colour] = None, badge
        note = finding.subject if finding.kind in _FINDINGS else f"{finding.subject}. {finding.detail}"
        for part in structure.parts_of(finding):
            if isinstance(part, ArcKey) or isinstance(net[part], Node):
                colours[part] = colour
                notes.setdefault(part, []).append(note)
    title, remark = " · ".join(label for label, _ in legend), "" if colours else "This is not in the drawing."
    return Colouring(title, colours, tuple(legend), _joined(notes), badges, remark, singling=True)


def _graded(*labels: str) -> tuple[tuple[str, str], ...]:
    return tuple(zip(labels, _GRADES, strict=True))


def _joined(notes: dict[Part, list[str]]) -> dict[Part, str]:
    def brief(lines: list[str]) -> list[str]:
        return lines if len(lines) <= _MOST_NOTES else [*lines[:_MOST_NOTES], f"and {len(lines) - _MOST_NOTES:,} more"]

    return {part: "\n".join(brief(list(dict.fromkeys(lines)))) for part, lines in notes.items()}


def _unjudged(result: Fit | Posterior) -> str:
    if result.stopped:
        return "The run was stopped early, so it says little about the net."
    return "" if getattr(result, "reliable", True) else "The posterior is not to be trusted."


def _as_fit(result: Fit | Posterior) -> Fit:
    """Of a posterior, its central draw."""
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.fits.search import Estimate, Search
    from hfpn_studio.estimation.options import FitOptions

    if isinstance(result, Fit):
        return result
    estimates = {name: Estimate(value, 0.0) for name, value in result.central.items()}
    return Fit(result.problem, Search(FitOptions(), estimates, (0.0,), 0.0))


def _unknowns(result: Fit | Posterior) -> Iterator[tuple[str, bool, str]]:
    """Each with whether it is determined, and its value as text."""
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.sampling.verdicts import narrowed

    if isinstance(result, Fit):
        yield from ((name, e.determined, f"{e.value:.4g} ± {e.error:.2g}") for name, e in result.estimates.items())
    elif result.names:
        known = set(narrowed(result))
        yield from ((name, name in known, f"{result.mean(name):.4g} ± {result.std(name):.2g}") for name in result.names)
