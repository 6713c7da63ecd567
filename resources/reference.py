"""Writes docs/api.md from the signatures and docstrings of the public names: `make docs`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from msgspec import Meta, Struct
from msgspec.structs import fields

import hfpn_studio as hs
from hfpn_studio.analysis.result import Analysis
from hfpn_studio.analysis.scans.records import RunOptions, SensitivityOptions
from hfpn_studio.analysis.scans.result import KnockoutScreen, Scan, Sensitivity
from hfpn_studio.analysis.structure.invariants import Invariants
from hfpn_studio.analysis.structure.records import StructureOptions
from hfpn_studio.analysis.structure.result import Structure
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.profiles.records import ProfileOptions
from hfpn_studio.estimation.profiles.result import Profiles
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.selection.design.records import DesignOptions
from hfpn_studio.selection.design.result import Design
from hfpn_studio.selection.records import CompareOptions
from hfpn_studio.selection.revision.records import SuggestOptions
from hfpn_studio.selection.revision.result import Suggestions

PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.md"
_OPENING = """\
# API reference

<!-- Written by `make docs` from the docstrings. Edit those, and not this page. -->

Every name of `import hfpn_studio as hs`, and the results that have no name there. Long jobs share
[the same controls](scripting.md#long-jobs)."""
# By the package that a name comes from
_SECTIONS = {
    "Nets": ("model",),
    "Priors": ("priors",),
    "Tables": ("data",),
    "Simulating": ("simulation",),
    "Estimating": ("estimation",),
    "Choosing between nets": ("selection",),
    "Analysing a net": ("analysis",),
    "Projects, files and plots": ("project", "formats", "figures"),
    "Errors": ("errors",),
}
_RESULTS = (Profiles, Suggestions, Design, Analysis, Scan, Sensitivity, KnockoutScreen, Structure, Invariants)
_OPTIONS: dict[str, type[Struct]] = {
    "fit": FitOptions,
    "sample": SampleOptions,
    "compare": CompareOptions,
    "profile": ProfileOptions,
    "suggest": SuggestOptions,
    "next_experiment": DesignOptions,
    "scan": RunOptions,
    "sensitivities": SensitivityOptions,
    "analyze": StructureOptions,
}
_MADE_BY_A_VERB = ("Trajectory", "Fit", "Posterior", "Ranking")
# What serves the program's other parts. A member that the page shows must keep working in later releases.
_INTERNAL = {
    "": "expression penalty quantile",
    "Net": "all called_time quantity",
    "Table": "name_index",
    "Trajectory": "readiness",
    "Problem": "for_sampling for_smoothing free_run model_step needs_error_control search_step",
    "Fit": "curves judgement",
    "Posterior": "known predictive traces",
    "Ranking": "reversals",
    "Profiles": "by_finding headline",
    "Design": "condition headline",
    "Scan": "index label place unit written",
    "Sensitivity": "index label order unit written",
    "KnockoutScreen": "change_text changes deed index label lost order unit written",
    "Structure": "accounts counts findings parts_of",
    "Project": "add_run admit layout recorded saved_runs set_runs snapshot_of use",
}


def page() -> str:
    things = {f"hs.{name}": getattr(hs, name) for name in hs.__all__ if name != "__version__"}
    things |= {own.__name__: own for own in _RESULTS}
    section_of = {package: title for title, packages in _SECTIONS.items() for package in packages}
    sections: dict[str, list[str]] = {title: [] for title in _SECTIONS}
    for name, thing in things.items():
        sections[section_of[thing.__module__.split(".")[1]]] += _entry(name, thing)
    contents = " · ".join(f"[{title}](#{title.lower().replace(',', '').replace(' ', '-')})" for title in sections)
    parts = (own for title, entries in sections.items() for own in (f"## {title}", *entries))
    return "\n\n".join([_OPENING, contents, *parts]) + "\n"


def _entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### `{name}`"
    is_class = inspect.isclass(thing)
    if not is_class or not (thing in _RESULTS or thing.__name__ in _MADE_BY_A_VERB or issubclass(thing, Exception)):
        yield f"`{name}{_signature(thing)}`"
    if thing.__doc__:
        yield re.sub(r"(?<=\.\n)(\n?)(?=\w+(, \w+)*: )", r"\1- ", inspect.cleandoc(thing.__doc__))  # a line an option
    if is_class and issubclass(thing, Analysis) and thing is not Analysis:
        yield "It is an [`Analysis`](#analysis)."
    if rows := list(_members(thing) if is_class else _options(thing)):
        header = ["| Member | |", "|---|---|"] if is_class else ["| Option | Default | |", "|---|---|---|"]
        yield "\n".join(header + ["| " + " | ".join(own.replace("|", r"\|") for own in row) + " |" for row in rows])


def _signature(function: Any) -> str:
    """With the type of the result alone, since those of the parameters would hide their names."""
    whole = inspect.signature(function)
    plain = [own.replace(annotation=own.empty) for name, own in whole.parameters.items() if name != "self"]
    result = whole.return_annotation
    result = re.sub(r"(\w+\.)+", "", result if isinstance(result, str) else inspect.formatannotation(result))
    is_told = (
        not inspect.isclass(function) and re.fullmatch(r"[\w\[\], |']+", result) and not re.search("Any|Floats", result)
    )
    return f"{inspect.Signature(plain)}" + f" -> {result}".replace("'", "") * bool(is_told and result != "None")


def _members(kind: type) -> Iterator[list[str]]:
    hidden = f"{_INTERNAL['']} {_INTERNAL.get(kind.__name__, '')}".split()
    hidden += vars(Analysis) if Analysis in kind.__mro__[1:] else ()
    for name in dict.fromkeys(name for base in kind.__mro__ if "hfpn" in base.__module__ for name in vars(base)):
        if name.startswith("_") or name in hidden:
            continue
        member = getattr(kind, name)
        if inspect.isroutine(member) and not isinstance(member, cached_property):
            yield [f"`{name}{_signature(member)}`", " ".join((member.__doc__ or "").split())]
        elif isinstance(member, property | cached_property):
            yield [f"`{name}`", " ".join((member.__doc__ or "").split())]


def _options(verb: Any) -> Iterator[list[str]]:
    record = _OPTIONS.get(verb.__name__)
    shared = RunOptions.__struct_fields__ if record is SensitivityOptions else ()
    for field in fields(record) if record else ():
        if field.name in inspect.signature(verb).parameters or field.name in shared:
            continue
        kind, *notes = get_args(field.type) or [field.type]
        about = next((own for own in notes if isinstance(own, Meta)), Meta())
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        methods = (about.extra or {}).get("methods", ())
        lists = [
            f"{word} {', '.join(f'`{own}`' for own in names)}."
            for word, names in (("One of", choices), ("For", methods))
            if names
        ]
        yield [f"`{field.name}`", f"`{field.default!r}`", " ".join([about.description or "", *lists]).strip()]


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
