"""What a report says, in its order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.quality import summary
from hfpn_studio.estimation.sampling import verdicts as posterior_verdicts
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.figures import Plot
from hfpn_studio.figures.gallery import views_of
from hfpn_studio.figures.tables import describe_experiments
from hfpn_studio.formats.listings import checks_of, estimates_of, scores_of, series_of
from hfpn_studio.formats.report import data, nets, provenance
from hfpn_studio.formats.report.blocks import (
    Block,
    Figure,
    Folded,
    Heading,
    Omission,
    Paragraph,
    Section,
    Verdict,
    only_first,
    points_of,
    rows_of,
)
from hfpn_studio.formats.report.selection import MOST_ANALYSES, Selection, Subject
from hfpn_studio.formats.report.structure import structure_of
from hfpn_studio.formats.report.svg import plot_svg
from hfpn_studio.model import find_faults
from hfpn_studio.project import Layout, Project
from hfpn_studio.project.history import Result
from hfpn_studio.runner import Runner
from hfpn_studio.selection import verdicts as ranking_verdicts
from hfpn_studio.selection.ranking import Ranking
from hfpn_studio.selection.revision.result import Suggestions

_MOST_PANELS = 200  # after which a result gets only its first figure, and after twice as many none
MOST_PLOTTED = 4_000_000  # characters, in one plot
_MOST_FAULTS = 3
_MOST_UNFOLDED = 40  # rows in a table of an analysis
_PERIODS = (
    " A period is that of the net when it runs on after the data end. It was imposed by the settings, sought to match "
    "the data's, or learnt from the data alone."
)


class Contents:
    def __init__(self, project: Project, runner: Runner) -> None:
        runner.report("restoring the runs", 0.0)
        self._project, self._runner, self._selection = project, runner, Selection(project)
        self._figures, self._panels = count(1), 0
        self._problem, self._mismatch = None, ""
        try:
            self._problem = project.problem() if project.experiments else None
        except HfpnError as error:
            self._mismatch = str(error)

    def sections(self) -> list[Section]:
        selection = self._selection
        plan: list[tuple[str, Iterator[Block]]] = [("Verdict", self._verdicts())]
        if selection.ranking:
            plan.append(("Ranking", self._ranking(selection.ranking)))
        plan += [(subject.net.name, self._net(subject)) for subject in selection.subjects]
        plan += [(self._title(analysis), self._analysis(analysis)) for analysis in selection.analyses]
        if self._project.experiments:
            plan.append(("Data", self._data()))
        if selection.runs:
            plan.append(("All runs", provenance.history_of(selection)))
        if selection.reported and not selection.needs_code:
            plan.append(("Scripts", provenance.scripts_of(selection)))
        plan.append(("Versions", provenance.versions()))

        sections = []
        for done, (title, blocks) in enumerate(plan):
            sections.append(section := Section(title, []))
            for block in blocks:
                section.blocks.append(block)
                self._runner.report("writing the report", (done + 1 - 0.93 ** len(section.blocks)) / len(plan))
        return sections

    def _verdicts(self) -> Iterator[Block]:
        selection, project = self._selection, self._project
        if ranking := selection.ranking:
            yield Verdict("Ranking", ranking.verdict)
        for net, fit, posterior in selection.subjects:
            if fit:
                yield Verdict(f"Fit of {net.name}", fit.verdict, fit.quality or "")
            if posterior:
                yield Verdict(f"Posterior of {net.name}", posterior.verdict, "" if posterior.reliable else "poor")
            if faults := [fault.message for fault in find_faults(net, _MOST_FAULTS)]:
                yield Verdict(net.name, " ".join(["The net has faults, and cannot run.", *faults]), "poor")
            elif not fit and not posterior:
                yield Verdict(net.name, self._why_no_result(net.name, net is project.net))
        yield from (Verdict(self._title(own), own.verdict, "fair" * own.stopped) for own in selection.analyses)
        comparisons = [run for run in selection.runs if run.kind == "comparison"]
        if comparisons and not ranking:
            yield Verdict("Ranking", f"The last comparison is stale, and is not reported. {comparisons[-1].stale}")
        synthetic = [experiment.data.synthetic for experiment in project.experiments]
        if any(synthetic):
            yield Verdict("Data", f"{'The' if all(synthetic) else 'Some of the'} data are synthetic.", "fair")
        yield from map(Omission, selection.failures)
        yield from only_first(len(selection.subjects), len(project.nets), "nets")
        if selection.surplus:
            yield Omission(
                f"Only the latest {MOST_ANALYSES} of {MOST_ANALYSES + selection.surplus:,} analyses are shown."
            )

    def _why_no_result(self, name: str, is_current: bool) -> str:
        if not self._project.experiments:
            return "The project has no data, so the net has not been fitted."
        if is_current and self._mismatch:
            return f"The net cannot be fitted to the data. {self._mismatch}"
        estimations = (run for run in self._selection.runs if run.kind in ("fit", "posterior", "comparison"))
        if stale := [run.stale for run in estimations if run.net == name and run.stale]:
            return f"Its runs are stale, and are not reported. {stale[-1]} Fit it again."
        return "The net has not been fitted yet."

    def _ranking(self, ranking: Ranking) -> Iterator[Block]:
        yield Paragraph(
            "The Monte Carlo BIC scores fit, simplicity and robustness to small perturbations together. Lower is "
            "better, and ± gives its Monte Carlo error. The weights share out the support among these nets."
            + _PERIODS
            * any(row.period_test for row in ranking)
        )
        yield from rows_of(scores_of(ranking), "nets")
        yield from points_of(ranking_verdicts.remarks(ranking), "remarks")
        yield from self._views(ranking, every=True)
        yield Heading("How firm the ranking is")
        yield Paragraph(
            "The scores under gentler and harsher perturbations, how many of the perturbed runs count, and the "
            "intervals of any rhythm after the data end."
        )
        yield from rows_of(checks_of(ranking), "nets")
        yield provenance.origin_of(self._selection.reported[ranking], ranking.options)

    def _net(self, subject: Subject) -> Iterator[Block]:
        net, fit, posterior = subject
        unknowns = sum(quantity.prior is not None for quantity in net.quantities.values())
        if net.description:
            yield Paragraph(net.description)
        yield Paragraph(
            f"Entities: {len(net.entities):,}. Processes: {len(net.processes):,}. Values with priors: {unknowns:,}."
        )
        yield from nets.drawings_of(self._project, subject)
        if fit:
            yield from self._fit(fit)
        if posterior:
            yield from self._posterior(posterior)
        if not fit and not posterior and self._problem and net is self._project.net:
            yield from self._views(self._problem, every=False, quiet=True)
        yield from structure_of(net, self._project.layouts.get(net, Layout()))
        yield from nets.definition_of(net, fit.estimates if fit else posterior.names if posterior else ())

    def _fit(self, fit: Fit) -> Iterator[Block]:
        yield Heading("Fit")
        yield Verdict("", fit.verdict, fit.quality or "")
        other = ["The ranking scored another fit of this net."] * self._selection.outranked(fit)
        yield from points_of([*other, *summary.remarks(fit)], "remarks")
        yield from rows_of(series_of(fit), "series")
        yield from self._views(fit, every=fit is next(own.fit for own in self._selection.subjects if own.fit))
        yield Heading("Estimates")
        yield from rows_of(estimates_of(fit), "estimates")
        if run := self._selection.reported.get(fit):
            yield provenance.origin_of(run, fit.options)
        else:
            yield Paragraph("This is the fit in the ranking, whose data or settings are not the project's.")
            yield data.settings_of(fit.problem.settings, fit.problem)

    def _posterior(self, posterior: Posterior) -> Iterator[Block]:
        yield Heading("Posterior")
        yield Verdict("", posterior.verdict, "" if posterior.reliable else "poor")
        yield from points_of(posterior_verdicts.remarks(posterior), "remarks")
        first = next(own.posterior for own in self._selection.subjects if own.posterior)
        yield from self._views(posterior, every=posterior is first)
        yield from rows_of(estimates_of(posterior), "unknowns")
        yield provenance.origin_of(self._selection.reported[posterior], posterior.options)

    def _title(self, analysis: Analysis) -> str:
        """With as much as tells it from the others."""
        run, others = self._selection.reported[analysis], map(self._selection.reported.get, self._selection.analyses)
        twins = sum(own is not None and (own.title, own.net) == (run.title, run.net) for own in others)
        return run.title + f", of {run.net}" * (len(self._project.nets) > 1) + f" (run {run.number})" * (twins > 1)

    def _analysis(self, analysis: Analysis) -> Iterator[Block]:
        yield Verdict("", analysis.verdict, "fair" * analysis.stopped)
        if isinstance(analysis, Suggestions):
            yield from nets.suggested_arcs(self._project, analysis)
        yield from self._views(analysis, every=True)
        for title, listing in analysis.listings().items():
            if rows := rows_of(listing, "rows"):
                yield from [Folded(title, rows)] if len(listing.rows) > _MOST_UNFOLDED else [Heading(title), *rows]
        yield from points_of(analysis.remarks, "remarks")
        yield provenance.origin_of(self._selection.reported[analysis], analysis.record.options)

    def _data(self) -> Iterator[Block]:
        project = self._project
        yield from data.experiments_of(project, self._problem)
        yield self._figure("The measurements", "", partial(describe_experiments, project))
        yield Heading("Settings")
        yield data.settings_of(project.settings, self._problem)
        yield from data.excluded_points(project)
        yield from data.measurements_of(project, self._problem)

    def _views(self, result: Result | Problem, every: bool, quiet: bool = False) -> Iterator[Block]:
        """All of them, or only the first."""
        skipped = []
        for place, view in enumerate(views_of(result).values()):
            if self._panels < (_MOST_PANELS * every if place else 2 * _MOST_PANELS):
                yield self._figure(view.title, view.about, view.describe, said=getattr(result, "verdict", ""))
            else:
                skipped.append(view.title)
        if skipped and not quiet:
            yield Omission(f"To keep the page short, these figures are left out: {', '.join(skipped)}.")

    def _figure(self, title: str, about: str, describe: Callable[[], Plot], said: str = "") -> Block:
        """The plot does not repeat what was `said` above it."""
        try:
            plot = describe()
        except HfpnError as error:
            return Omission(f"The figure {title!r} is left out. {error}")
        self._panels += len(plot.panels)
        svg = plot_svg(
            replace(plot, title="") if said.startswith(plot.title) else plot, title, f"figure{next(self._figures)}-"
        )
        if len(svg) > MOST_PLOTTED:
            return Omission(f"The figure {title!r} is left out, since it has too many points for a page.")
        return Figure(title, about, svg)
