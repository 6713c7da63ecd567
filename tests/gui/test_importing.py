"""The import dialog. The tables are synthetic, except those of the `circadian` fixture."""

import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QWidget

import hfpn_studio as hs
from hfpn_studio.gui.importing import DataDialog

DOWN, LEFT = Qt.Key.Key_Down, Qt.MouseButton.LeftButton
DAY = "gene,ZT2,ZT8,ZT14,ZT20\nPer2,3,2,1,2\n"


def decay():
    net = hs.Net("decay", time_unit="h")
    net.add_parameter("k", 2.0, prior=hs.LogNormal(1.0))
    net.add_entity("x", 8.0, genes=["Per2"], prior=hs.LogNormal(8.0))
    net.add_entity("y", 1.0, genes=["Cry1"])
    net.add_process("loss", rate="k * x", inputs={"x": 1})
    return net


def with_data(observe=None, **settings):
    table = hs.Table.from_arrays([0, 4], {"Per2": [8, 4], "Cry1": [1, 1]}, time_unit="h", source="old.csv")
    project = hs.Project(decay())
    project.experiments = [hs.Experiment(table, stop=["loss"], name="own")]
    project.settings = project.settings.updated(observe=observe, **settings)
    return project


class Importer:
    def __init__(self, bench, folder):
        self.bench, self.folder, self.parent = bench, folder, QWidget()
        bench.open(decay())

    def open(self, source):
        self.dialog = DataDialog(self.parent, self.bench.document, self.bench.jobs, source)
        self.dialog.open()
        self.bench.wait()
        return self.dialog

    def file(self, text, name="own.csv"):
        (self.folder / name).write_text(text, "utf-8")
        return self.open(self.folder / name)

    def choose(self, box, text):
        assert box.isVisible() and box.findText(text) >= 0
        box.setCurrentText(text)
        self.bench.wait()

    def tick(self, ticks, text):
        next(action for action in ticks.entries.actions() if action.text() == text).trigger()
        self.bench.wait()

    def load(self):
        self.bench.qtbot.mouseClick(self.dialog.load_button, LEFT)
        self.bench.wait()
        return self.bench.document.project


@pytest.fixture
def importer(bench, tmp_path):
    importer = Importer(bench, tmp_path)
    yield importer
    bench.jobs.join()
    importer.parent.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def values(project):
    return {own.conditions.name: own.data.values.tolist() for own in project.experiments}


def test_the_liver_needs_only_load(importer, bench, circadian):
    bench.open("clock")
    path = circadian / "menet2012_genes_in_rows.tsv"
    script = bench.document.project.problem(hs.read_table(path), origin=2, period=24)
    dialog = importer.open(path)
    assert "one day that repeats" in dialog.message.text() and len(dialog.chart.plot.panels) == 5
    assert dialog.width() <= 1366 and dialog.height() <= 700
    project = importer.load()
    assert (project.settings, [own.data for own in project.experiments]) == (script.settings, [hs.read_table(path)])
    bench.document.undo()
    assert bench.document.project.experiments[0].data.synthetic


def test_a_wild_type_and_its_knockout_come_in_one_after_the_other(importer, bench, circadian):
    bench.open("clock")
    paths = [circadian / f"gse34018_liver_{name}_log2.csv" for name in ("wt", "reverb_dko")]
    for path in paths:
        assert "proposed" in importer.open(path).form.scale.currentText()
        project = importer.load()
    assert [own.conditions.name for own in project.experiments] == ["liver wt", "liver reverb dko"]
    assert [own.data for own in project.experiments] == [hs.read_table(path, log=2) for path in paths]
    assert (project.settings.period, project.settings.relative, project.settings.observe) == (24, True, None)


def test_a_table_of_logarithms_is_loaded_with_its_origin_and_period(importer, qtbot):
    dialog = importer.file("gene,1h,3h,4h\nper2,3,2,1\nActb,9,9,9\n")
    assert dialog.series.pairs == {"per2": "x"} and dialog.form.settings["origin"] == 0
    dialog.form.origin.selectAll()
    qtbot.keyClicks(dialog.form.origin, "2")
    assert "Lower “Simulate from”" in dialog.message.text() and not dialog.load_button.isEnabled()
    qtbot.keyClick(dialog.form.repeats, Qt.Key.Key_Space)
    importer.choose(dialog.form.scale, "Base-2 logs")
    assert dialog.chart.plot.panels[0].points[0].values.tolist() == [8, 4, 2]
    project = importer.load()
    assert (project.settings.origin, project.settings.period, project.settings.observe) == (2, 24, None)
    assert project.experiments[0].data["Per2"].values.tolist() == [8, 4, 2]


@pytest.mark.parametrize(
    ("text", "lit", "timing"),
    [
        (DAY, False, (2, 24)),
        (DAY, True, (0, 24)),
        ("gene,CT18,CT30,CT42,CT54\nPer2,3,2,1,2\n", False, (18, None)),
        ("time_h,Per2\n2,1\n8,2\n14,3\n20,4\n", False, (0, None)),
        ("time (min),Per2\n-30,1\n0,2\n60,3\n", False, (-0.5, None)),
    ],
)
def test_origin_and_period_are_proposed_from_the_table_and_the_net(importer, bench, text, lit, timing):
    net = decay()
    if lit:
        net.add_signal("light", hs.LightDark())
    bench.open(net)
    importer.file(text)
    settings = importer.load().settings
    assert (settings.origin, settings.period) == timing


def test_a_proposed_scale_can_be_refused(importer):
    dialog = importer.file(DAY, "liver_log10.csv")
    assert dialog.tables["liver"].values.tolist() == [[1000, 100, 10, 100]]
    importer.choose(dialog.form.scale, "Levels")
    assert values(importer.load()) == {"liver": [[3, 2, 1, 2]]}


def test_pasted_cells_are_marked_by_their_part(importer):
    dialog = importer.open("Liver\t\t\t\ntime\tmouse\tPer2\tnotes\n0\t1\t1,5\tok, fine\n4\t1\t2,5\t\n")
    parts = [[dialog.cells.outline.part(row, column) for column in range(4)] for row in (1, 2)]
    assert parts == [["time", "replicate", "series", ""], ["time", "replicate", "values", ""]]
    assert not dialog.grab().isNull()
    assert values(importer.load()) == {"pasted": [[1.5, 2.5]]}


def test_an_ambiguous_match_is_left_to_the_user(importer, qtbot):
    dialog = importer.file("time,Per2_1417602_at,Per2_1417603_at\n0,1,4\n1,2,5\n2,3,6\n")
    assert not importer.load().experiments and "Choose" in dialog.message.text()
    qtbot.keyClick(dialog.series.boxes["Per2_1417603_at"], DOWN)
    assert importer.load().settings.observe == {"Per2_1417603_at": "x"}


def test_a_gene_of_a_genome_is_found_by_typing(importer, qtbot):
    dialog = importer.file("gene,0h,1h,2h\n" + "".join(f"Gene{n}a,{n},1,2\n" for n in range(50_000)))
    qtbot.keyClicks(dialog.series.search, "ne271")
    for key in (DOWN, Qt.Key.Key_Return):
        qtbot.keyClick(dialog.series.search.completer().popup(), key)
    qtbot.waitUntil(lambda: "Gene271a" in dialog.series.boxes)
    qtbot.keyClick(dialog.series.boxes["Gene271a"], DOWN)
    qtbot.keyClicks(dialog.series.search, "gene49999")
    qtbot.keyClick(dialog.series.search, Qt.Key.Key_Return)
    assert list(dialog.series.boxes) == ["Gene271a", "Gene49999a"] and importer.bench.jobs.idle
    assert values(importer.load()) == {"own": [[271, 1, 2]]}


@pytest.mark.parametrize(
    ("choice", "loaded"),
    [
        ("An experiment for each", {"WT": [[1, 2]], "mutant": [[3, 4]]}),
        ("Only mutant", {"mutant": [[3, 4]]}),
        ("Pool them as replicates", {"own": [[1, 3, 2, 4]]}),
    ],
)
def test_conditions(importer, choice, loaded):
    dialog = importer.file("time,genotype,Per2\n0,WT,1\n4,WT,2\n0,mutant,3\n4,mutant,4\n")
    importer.choose(dialog.form.conditions, choice)
    assert values(importer.load()) == loaded


def test_cycles_wait_for_a_reference(importer):
    cycles = {"WT_0h": (25, 20), "WT_4h": (23, 20), "KO_0h": (28, 21), "KO_4h": (27, 21)}
    rows = "".join(f"{sample},Per2,{own}\n{sample},Actb,{other}\n" for sample, (own, other) in cycles.items())
    dialog = importer.file(f"Sample,Target,Cq\n{rows}KO_4h,Per2,Undetermined\n")
    assert "“Reference genes”" in dialog.message.text() and not dialog.load_button.isEnabled()
    importer.tick(dialog.form.reference, "Actb (likely)")
    importer.choose(dialog.form.calibrator, "WT at 0 h")
    assert "1 of 9 wells was undetermined" in dialog.message.text()
    assert values(importer.load()) == {"WT": [[1, 4]], "KO": [[1 / 4, 1 / 2]]}


@pytest.mark.parametrize(
    ("text", "control", "choice", "loaded"),
    [
        ("time\tPer2\n0\t1,234\n4\t7", "decimal", "Comma", [1.234, 7]),
        ("stage,Per2\n1,5\n2,6", "time_column", "A: stage", [5, 6]),
        ("gene,time,a,b\nPer2,0,1,2\nPer2,4,3,4", "value_column", "D: b", [2, 4]),
        ("gene,control,1h,2h\nPer2,1,2,3", "ignore", "B: control", [2, 3]),
        ("time,rep,Per2\n0,1,5\n0,1,6", "replicates", "All that share a gene and time", [5, 6]),
        ("gene,10,30min,1h\nPer2,1,2,3", "time_unit", "Minutes", [1, 2, 3]),
        ("By the ΔΔCt method\ntime,Per2\n0,1\n4,3", "scale", "qPCR ΔΔCt", [1 / 2, 1 / 8]),
    ],
)
def test_a_refusal_points_at_the_control_that_settles_it(importer, text, control, choice, loaded):
    dialog = importer.file(text)
    widget, message = getattr(dialog.form, control), dialog.message.text()
    assert f"“{widget.accessibleName()}”" in message and "=" not in message and "--" not in message
    assert not dialog.load_button.isEnabled()
    (importer.tick if control == "ignore" else importer.choose)(widget, choice)
    assert values(importer.load()) == {"own": [loaded]}


def test_a_sheet_is_chosen_from_a_list(importer, tmp_path):
    book = openpyxl.Workbook()
    for name, level in (("liver", 1), ("heart", 5)):
        sheet = book.create_sheet(name)
        for row in (["time", "Per2"], [0, level], [4, 2]):
            sheet.append(row)
    book.save(tmp_path / "own.xlsx")
    dialog = importer.open(tmp_path / "own.xlsx")
    assert "“Sheet”" in dialog.message.text()
    importer.choose(dialog.form.sheet, "heart")
    assert values(importer.load()) == {"own heart": [[5, 2]]}


@pytest.mark.parametrize("source", ["", "some words", "a\tb\n"])
def test_what_is_no_table_is_refused(importer, source):
    dialog = importer.open(source)
    assert "The pasted table" in dialog.message.text() and not dialog.load_button.isEnabled()


def test_adding_keeps_the_other_experiments_and_the_settings(importer, bench, qtbot):
    bench.open(before := with_data({"Per2": "2 * x"}, noise=0.3, origin=-1.0))
    dialog = importer.file("time,mPer,Per2,Cry1\n0,5,9,1\n4,6,9,1\n")
    assert dialog.add.isChecked() and dialog.series.pairs == {"Per2": "2 * x"}
    importer.choose(dialog.series.boxes["Per2"], "not used")
    importer.choose(dialog.series.boxes["mPer"], "2 * x")
    project = importer.load()
    assert project.experiments[0] is before.experiments[0] and project.settings == before.settings
    added = project.experiments[1]
    assert (added.conditions.name, added.conditions.stop, added.data["Per2"].values.tolist()) == ("own 2", (), [5, 6])


def test_a_table_is_not_counted_twice_and_a_corrected_one_keeps_its_conditions(importer, bench, qtbot):
    bench.open(with_data())
    dialog = importer.file("time,Per2,Cry1\n0,8,1\n4,4,1\n")
    assert dialog.replace.isChecked() and "will be replaced" in dialog.message.text()
    qtbot.keyClick(dialog.add, Qt.Key.Key_Space)
    assert len(importer.load().experiments) == 1 and "count them twice" in dialog.message.text()
    qtbot.keyClick(dialog.replace, Qt.Key.Key_Space)
    importer.load()
    assert importer.file("time,Per2\n0,8\n4,5\n").replace.isChecked()
    assert "will be replaced" in importer.dialog.message.text()
    (experiment,) = importer.load().experiments
    assert (experiment.conditions.stop, experiment.data.values.tolist()) == (("loss",), [[8, 5]])


def test_what_changes_the_project_meanwhile_is_kept(importer, bench, qtbot):
    dialog = importer.file(DAY)
    qtbot.mouseClick(dialog.load_button, LEFT)
    bench.document.edit("fit", lambda project: project.net.set_values({"k": 0.7}))
    bench.wait()
    project = bench.document.project
    assert project.net["k"].value == 0.7 and np.array_equal(project.experiments[0].data.values, [[3, 2, 1, 2]])
    assert bench.document.history.count() == 2
