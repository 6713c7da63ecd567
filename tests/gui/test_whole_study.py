"""From a spreadsheet to a report, with the mouse and the keyboard alone."""

import contextlib
import html
import io

from PySide6.QtGui import QGuiApplication

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.gui.importing import DataDialog
from hfpn_studio.model import ArcKey

GENES = {"Per2": "per", "Cry1": "cry", "Nr1d1": "rev", "Arntl": "bmal", "Clock": "clock"}


def test_the_window_does_a_whole_study_and_gets_the_numbers_of_a_script(user, window, circadian, tmp_path):
    steps, table = window.steps, circadian / "menet2012_genes_in_rows.tsv"
    user.open("clock")

    user.actions = 0
    user.will_answer(table)
    user.press("load_data")
    user.actions += 2  # the file's name, and Open
    user.wait()
    dialog = user.dialog(DataDialog)
    assert dialog.series.pairs == GENES
    user.click(dialog.load_button)
    user.wait()
    user.refocus()
    user.press("fit")
    assert window.running.state == "running" and user.actions <= 10
    user.wait()

    user.turn_to("Run")
    user.click_item(steps.run.methods, steps.run.methods.row(steps.run.items["metropolis"]))
    for option, text in {"chains": "8", "draws": "100", "warmup": "100"}.items():
        user.fill(steps.run.form.editors[option], text)
    user.click(steps.run.start_button)
    user.wait()
    assert steps.title == "Results" and steps.results.verdict.text().startswith("Do not trust")
    for key, title in zip(steps.results.result.keys, tab_titles(steps), strict=True):
        user.turn_to(title, steps.results.result.tabs)
        user.wait()
        assert (steps.results.plot is not None) == (key in steps.results.reading.views)

    # The rival: REV-ERB represses Clock, which Model 0 holds constant.
    user.turn_to("Hypotheses")
    user.click(steps.hypotheses.duplicate_button)
    user.click(window.workspace.tools.buttons["inhibitor"])
    user.drag("REV", "basal_clock")
    user.wait()
    assert ArcKey("basal_clock", "inhibitor", "REV") in user.canvas.colours.colouring.colours
    user.turn_to("Hypotheses")
    user.will_answer("Estimate them")
    user.click(steps.hypotheses.compare_button)
    user.wait()
    assert steps.title == "Results"

    user.refocus()
    user.will_answer(tmp_path / "study.hfpn")
    user.key("Ctrl+S")
    user.open("hybrid")
    user.open(tmp_path / "study.hfpn")
    user.turn_to("Results")
    user.wait()
    user.will_answer(tmp_path / "study.html")
    user.click(steps.results.report_button)
    user.wait()

    problem = hs.Problem(hs.load(examples()["clock"]).net, hs.read_table(table), relative=True, origin=2, period=24)
    fit = hs.fit(problem)
    posterior = hs.sample(problem, method="metropolis", chains=8, draws=100, warmup=100, start=fit, warn=False)
    drawn = user.document.project.nets[1]
    (threshold,) = drawn.parameters.keys() - problem.net.parameters.keys()
    rival = problem.net.copy(drawn.name)
    rival.add_parameter(threshold, 1.0, prior=drawn[threshold].prior)
    rival.edit("basal_clock", arcs=drawn["basal_clock"].arcs)
    rival_fit = hs.fit(hs.Problem(rival, problem.experiments, relative=True, origin=2, period=24))
    ranking = hs.compare([fit, rival_fit])

    runs = [line.run for line in steps.results.lines[::-1]]
    assert [run.stale for run in runs] == [""] * 4
    assert (runs[0].result.estimates, runs[2].result.estimates) == (fit.estimates, rival_fit.estimates)
    assert runs[1].result.draws.tolist() == posterior.draws.tolist()
    assert scores(runs[3].result) == scores(ranking) and ranking[0].name == drawn.name
    assert steps.results.verdict.text() == ranking.verdict
    assert ranking.verdict in html.unescape((tmp_path / "study.html").read_text("utf-8"))

    user.refocus()
    user.click_item(steps.results.runs, 3)
    user.wait()
    user.click(steps.results.copy_button)
    user.wait()
    with contextlib.redirect_stdout(io.StringIO()):
        exec(QGuiApplication.clipboard().text(), copied := {})
    assert copied["fit"].estimates == fit.estimates


def tab_titles(steps):
    return [steps.results.result.tabs.tabText(at) for at in range(steps.results.result.tabs.count())]


def scores(ranking):
    return [(row.name, row.monte_carlo_bic, row.error, row.bic) for row in ranking]
