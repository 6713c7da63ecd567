"""Python scripts: the `.py` export, which rebuilds the current net, and those that repeat a run."""

from __future__ import annotations

import dataclasses
import math
import re
import textwrap
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.data import Table
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import Settings
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.formats.python_notation import WIDTH, Code, call, fields_of, literal
from hfpn_studio.model import Element, Entity, Net, Process
from hfpn_studio.project import Project
from hfpn_studio.project.kinds import KINDS, kind_of
from hfpn_studio.records import Record
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

_DEFAULT_UNTIL = 100.0
_MOST_PARAGRAPHS = 12
_ARC_KINDS = ("input", "output", "activator", "inhibitor")
_ALWAYS_STATED = ("method", "starts", "perturbation", "seed")
_AS_PUBLISHED = re.compile(r"As published: .* with system variance ([\d.e+-]+),")

_SIMULATION = """\
if __name__ == "__main__":
    run = hs.simulate(net, until={until}, seed=1)
    print(f"At time {{run.times[-1]:g}}:")
    for name in run.names:
        print(f"  {{name}} = {{run[name][-1]:g}}")
    # hs.plot(run, "run.png") draws the time course, and hs.save(net, "net.hfpn") writes a file for the window."""
_DISTANCE = """\
def distance(*tables):
    raise NotImplementedError("Put the distance that the run used here.")"""


def write(project: Project) -> bytes:
    script = _Script()
    script.net(project.net)
    times = [float(experiment.data.times.max()) - project.settings.origin for experiment in project.experiments]
    until = project.until or max((time for time in times if time > 0), default=_DEFAULT_UNTIL)
    script.paragraphs.append(_SIMULATION.format(until=literal(until)))
    return script.text("A net from HFPN Studio. Run this file to simulate it, or import `net` from it.").encode()


def script_of(result: Fit | Posterior | Ranking | Analysis, start: Fit | Posterior | None = None) -> str:
    """A script that needs no other file, repeats the run and prints its summary.

    `start` is what a posterior started from, or the posterior that was analysed. Where the numbers cannot be the
    same, the script says why.
    """
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

    script = _Script()
    if isinstance(result, Fit):
        kind, name = "fit", script.fit(result, "The fit")
    elif isinstance(result, Posterior):
        kind, name = "sampling", script.posterior(result, start)
    elif isinstance(result, Ranking):
        kind, name = "comparison", script.ranking(result)
    elif type(getattr(result, "record", None)) in KINDS:
        kind, name = f"run of hs.{kind_of(result.record).verb}", script.analysis(result, start)
    else:
        raise HfpnError(f"A {type(result).__name__} is not a run. Give a result that a project can keep.")
    script.paragraphs.append(
        f"print({name}.summary())\n"
        f'# hs.plot({name}, "{name}.png") draws it, and hs.save({name}, "{name}.hfpn") writes a file for the window.'
    )
    return script.text(f"Repeats a {kind}, and prints its summary. Written by HFPN Studio {__version__}.")


class _Script:
    """Each method adds what its argument needs, and returns the variable that holds it."""

    def __init__(self) -> None:
        self.paragraphs: list[str] = []
        self._cautions: list[str] = []
        self._classes: set[str] = set()
        self._variables: dict[str, Code] = {}
        self._counts = Counter[str]()

    def text(self, about: str) -> str:
        notes = [textwrap.fill(note, WIDTH - 3) for note in (about, *dict.fromkeys(self._cautions))]
        docstring = '"""' + "\n\n".join(notes) + "\n" * (len(notes) > 1) + '"""'
        imports = ["import hfpn_studio as hs"]
        imports += [f"from hfpn_studio.model import {', '.join(sorted(self._classes))}"] * bool(self._classes)
        return "\n\n".join([docstring, "\n".join(imports), *self.paragraphs]) + "\n"

    def _define(self, stem: str, source: Callable[[str], str]) -> Code:
        """`source` gives the statements for a variable's name. What has been defined already is used again."""
        first = source(stem)
        if first not in self._variables:
            self._counts[stem] += 1
            name = self._variables[first] = Code(f"{stem}_{self._counts[stem]}" if self._counts[stem] > 1 else stem)
            self.paragraphs.append(first if name == stem else source(name))
        return self._variables[first]

    def _assign(self, stem: str, function: str, given: list[Any], options: dict[str, Any]) -> Code:
        return self._define(stem, lambda name: call(f"{name} = {function}", given, options))

    def net(self, net: Net) -> Code:
        fields = ("step", "time_unit", "description", "annotation")
        about = {field: value for field in fields if (value := getattr(net, field)) not in (None, "")}
        if any(getattr(own, "annotation", None) for own in (net, *net)):
            self._classes.add("Annotation")

        def source(name: str) -> str:
            runs = ["\n".join(self._statement(name, element) for element in run) for _, run in groupby(net, type)]
            between = "\n\n" if len(runs) <= _MOST_PARAGRAPHS else "\n"
            return "\n\n".join(filter(None, [call(f"{name} = hs.Net", [net.name], about), between.join(runs)]))

        return self._define("net", source)

    def _statement(self, net: str, element: Element) -> str:
        """A call of `add_…` if that gives this very element, and otherwise `put`, whose classes are noted."""
        method, (given, options) = f"add_{type(element).__name__.lower()}", fields_of(element)
        if isinstance(element, Entity) and element.kind == "generic":
            options.pop("minimum", None)
            options |= {} if element.minimum is None else {"minimum": element.minimum}
        if isinstance(element, Process):
            options.pop("arcs", None)
            sides = {f"{kind}s": {a.entity: a.value for a in element.arcs if a.kind == kind} for kind in _ARC_KINDS}
            options |= {side: arcs for side, arcs in sides.items() if arcs}
        with suppress(HfpnError):  # it has a formula that cannot be read
            if getattr(Net(), method)(*given, **options) == element:
                return call(f"{net}.{method}", given, options)
        self._classes.update(type(record).__name__ for record in (element, *getattr(element, "arcs", ())))
        return call(f"{net}.put({type(element).__name__}", *fields_of(element)) + ")"

    def problem(self, problem: Problem) -> Code:
        net, (tables, settings), data = self.net(problem.net), _what_is_fitted(problem), []
        for table, experiment in zip(tables, problem.experiments, strict=True):
            name, conditions = self._define("data", partial(_table, table)), fields_of(experiment.conditions)[1]
            start = {"start": experiment.conditions.start}  # whose default depends on the other conditions
            data.append(call("hs.Experiment", [name], conditions | start) if conditions else name)
        return self._assign("problem", "hs.Problem", [net, data if len(data) > 1 else data[0]], fields_of(settings)[1])

    def fit(self, fit: Fit, subject: str) -> Code:
        self._note_stop(fit, subject)
        problem = self.problem(fit.problem)
        if published := next(filter(None, map(_AS_PUBLISHED.match, fit.search.notes)), None):
            options = {"system_variance": float(published[1]), "starts": fit.options.starts, "seed": fit.options.seed}
            return self._assign("fit", "hs.fit_as_published", [problem], options)
        stated = _stated(fit.options)
        if fit.search.ended_early:  # which it would not, if the starts were asked for
            del stated["starts"]
        return self._assign("fit", "hs.fit", [problem], stated)

    def posterior(self, posterior: Posterior, start: Fit | Posterior | None) -> Code:
        from hfpn_studio.estimation.fits.result import Fit

        self._note_stop(posterior, "The sampling")
        problem, options = self.problem(posterior.problem), _stated(posterior.options)
        if start is None and posterior.sample.start is not None:
            start = Fit(posterior.problem, posterior.sample.start)
        if isinstance(start, Fit):
            options["start"] = self.fit(start, "The fit that it started from")
        elif start is not None:
            options["start"] = self.posterior(start, None)
        if posterior.options.distance == "custom":
            self._cautions.append("The run used a function of your own as its distance. Put it in below.")
            self.paragraphs.append(f"\n{_DISTANCE}\n")
            options["distance"] = Code("distance")
        return self._assign("posterior", "hs.sample", [problem], options)

    def ranking(self, ranking: Ranking) -> Code:
        self._note_stop(ranking, "The comparison")
        if not ranking.options.evidence and any(row.scores.evidence for row in ranking):
            self._cautions.append(
                "The comparison took its evidences from posteriors that were sampled apart. This script leaves "
                "them out, which changes no other score. Add evidence=True to sample for new ones."
            )
        fits = [self.fit(fit, "One of the fits") for fit in ranking.fits]
        return self._assign("ranking", "hs.compare", [fits], _stated(ranking.options))

    def analysis(self, analysis: Analysis, start: Fit | Posterior | None) -> Code:
        from hfpn_studio.estimation.fits.result import Fit

        record, kind = analysis.record, kind_of(analysis.record)
        self._note_stop(analysis, "The analysis")
        subjects = kind.subjects(analysis)
        if kind.subject == "net":
            given = [self.net(analysis.net)]
        elif searches := kind.searches(record):
            fits = map(Fit, subjects, searches)
            given = [self.fit(fit, "A fit that it began from") for fit in fits]
        else:
            given = [self._analysed_posterior(problem, start if len(subjects) == 1 else None) for problem in subjects]
        options = {name: value for name, value in _stated(record.options).items() if value is not None}
        subject = given if len(given) > 1 else given[0]
        return self._assign(analysis.kind, f"hs.{kind.verb}", [subject], kind.asked(record) | options)

    def _analysed_posterior(self, problem: Problem, last: Fit | Posterior | None) -> Code:
        from hfpn_studio.estimation.sampling.posterior import Posterior

        if isinstance(last, Posterior):
            self._cautions.append("It takes the analysis to be of the last posterior that the project kept before it.")
            return self.posterior(last, None)
        self._cautions.append("The posterior that was analysed was not kept. This samples anew, so the numbers differ.")
        return self._assign("posterior", "hs.sample", [self.problem(problem)], {})

    def _note_stop(self, result: Fit | Posterior | Ranking | Analysis, subject: str) -> None:
        if result.stopped:
            self._cautions.append(
                f"{subject} was stopped early, so the numbers cannot be reproduced exactly. Here it runs to its end."
            )


def _stated(options: Record) -> dict[str, Any]:
    changed = fields_of(options)[1]
    return {name: value for name, value in asdict(options).items() if name in changed or name in _ALWAYS_STATED}


def _what_is_fitted(problem: Problem) -> tuple[list[Table], Settings]:
    """Only the observed series, and with `observe` spelled out, as far as that leaves every match as it is."""
    data, settings = problem.free_run.data, problem.settings
    whole = [experiment.data for experiment in problem.experiments]
    tables = [table.select(dict.fromkeys(own.values())) for table, own in zip(whole, data.columns, strict=True)]
    for tried in (replace(settings, observe=problem.observe), settings):
        with suppress(HfpnError):
            found = Measurements(problem.net, tables, tried)
            if (list(found.observe.items()), found.columns) == (list(data.observe.items()), data.columns):
                return tables, tried
    return whole, settings


def _table(table: Table, name: str) -> str:
    rows = ([None if math.isnan(value) else value for value in row] for row in table.values.tolist())
    options = {
        "names": Code("tuple(series)"),
        "times": table.times.tolist(),
        "replicates": table.replicates.tolist(),
        "values": Code("list(series.values())"),
    }
    others = (field.name for field in dataclasses.fields(table) if field.name not in options)
    options |= {field: value for field in others if (value := getattr(table, field))}
    series = literal(dict(zip(table.names, rows, strict=True)))
    return f"series = {series}\n{call(f'{name} = hs.Table', [], options)}"
