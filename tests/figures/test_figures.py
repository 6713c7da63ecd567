import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

import hfpn_studio as hs
from hfpn_studio.expressions import identifier
from hfpn_studio.figures import describe, render, require_plot_format
from hfpn_studio.figures.views import Pin, View, phase_plane, time_course


def decays(starts, name="decays"):
    net = hs.Net(name, time_unit="h")
    net.add_parameter("k", 0.5, prior=hs.LogNormal(0.5))
    for entity, start in starts.items():
        net.add_entity(entity, start)
    for number, entity in enumerate(starts):
        net.add_process(f"decay{number}", rate=f"k * {identifier(entity)}", inputs={entity: 1})
    return net


def table(scale=1.0, **fields):
    times = np.arange(4.0)
    exact = scale * np.exp(-0.5 * times)
    return hs.Table.from_arrays(times, {"x": np.column_stack([0.9 * exact, 1.1 * exact])}, **fields)


def labels(panel):
    return [key.label for key in panel.legend] or [panel.title]


def test_curves_of_like_size_share_a_panel_and_follow_the_closed_form():
    (axes,) = hs.plot(hs.simulate(decays({"a": 1, "b": 3}), until=4)).axes
    assert axes.get_xlabel() == "Time (h)"
    for line, start in zip(axes.lines, (1, 3), strict=True):
        assert line.get_ydata() == pytest.approx(start * np.exp(-0.5 * line.get_xdata()), rel=1e-4)


def test_a_small_curve_is_not_flattened_by_a_large_one():
    panels = describe(hs.simulate(decays({"a": 1e-9, "b": 1e6}), until=4)).panels
    assert [panel.title for panel in panels] == ["a", "b"]
    assert panels[0].value_range() == pytest.approx((-0.05e-9, 1.05e-9), abs=1e-15)


def test_many_entities_share_panels_only_with_their_like():
    starts = {f"x{index}": 100.0 ** (index % 4) for index in range(60)}
    panels = describe(hs.simulate(decays(starts), until=1)).panels
    assert len(panels) <= 24
    assert sorted(label for panel in panels for label in labels(panel)) == sorted(starts)
    assert all(len({starts[label] for label in labels(panel)}) == 1 for panel in panels)


def test_of_too_many_entities_those_that_move_are_shown_and_the_caption_says_so():
    net = hs.Net()
    for index in range(200):
        net.add_entity(f"x{index}", 1)
    net.add_process("decay", rate="x199", inputs={"x199": 1})
    plot = describe(hs.simulate(net, until=1))
    assert "x199" in [label for panel in plot.panels for label in labels(panel)]
    assert "144 of 200" in plot.caption


def test_an_ensemble_of_counts_is_drawn_as_steps_through_the_poisson_quantiles():
    net = hs.Net(step=0.1)
    net.add_entity("n", 0, kind="discrete")
    net.add_process("birth", kind="stochastic", rate=3, outputs={"n": 1})
    run = hs.simulate(net, times=[0, 2, 4], runs=20_000, seed=1)
    (line,) = describe(run).panels[0].lines
    assert [line.band[0][-1], line.values[-1], line.band[1][-1]] == list(poisson.ppf([0.05, 0.5, 0.95], 12))
    drawn = hs.plot(run).axes[0].lines[0].get_xydata()
    assert drawn.tolist() == [[0, 0], [2, 0], [2, 6], [4, 6], [4, 12]]


def test_a_problem_shows_each_replicate_and_the_repeated_day_hollow():
    plot = describe(hs.Problem(decays({"x": 1}), table(synthetic=True), period=4))
    measured, repeated = plot.panels[0].points
    assert (measured.hollow, repeated.hollow) == (False, True)
    assert measured.times.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert repeated.times.tolist() == (measured.times + 4).tolist()
    assert "synthetic data" in plot.caption


def test_experiments_are_overlaid_in_their_own_colours():
    experiments = [hs.Experiment(table(), name="WT"), hs.Experiment(table(2), values={"x": 2}, name="KO")]
    plot = describe(hs.Problem(decays({"x": 1}), experiments))
    (panel,) = plot.panels
    colours = {key.label: key.colour for key in plot.legend}
    assert panel.title == "x, R² = 1.000"
    assert {line.colour: line.values[0] for line in panel.lines} == {colours["WT"]: 1, colours["KO"]: 2}
    assert "synthetic" not in plot.caption


def test_names_stay_text():
    broken_maths = r"$\frac{$"
    run = hs.simulate(decays({broken_maths: 1, "_hidden": 2}, name=broken_maths), until=1)
    legend = hs.plot(run).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [broken_maths, "_hidden"]
    assert render(run, ".png").startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_suffix_picks_the_format(tmp_path, name, start):
    hs.plot(hs.simulate(decays({"x": 1}), until=1), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_bad_requests_are_refused_and_write_nothing(tmp_path):
    with pytest.raises(hs.HfpnError, match=r"'\.bmp'.*\.png, \.svg, \.pdf"):
        require_plot_format(tmp_path / "a.bmp")
    with pytest.raises(hs.HfpnError, match="A list cannot be plotted"):
        hs.plot([1, 2], tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_importing_figures_loads_no_heavy_library():
    code = "import sys, hfpn_studio.figures; print({'matplotlib', 'numba', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_phase_plane_is_drawn_on_log_axes_with_its_pinned_run():
    net = decays({"a": 1, "b": 3})
    pin = Pin(1, hs.simulate(net, until=4), net.entities)
    net.set_values({"b": 5})
    run = hs.simulate(net, until=4)
    plot = replace(phase_plane(run, View().settled(run), [pin]), log_times=True, log_values=True, span=(0.2, 0.9))
    (axes,) = hs.plot(plot).axes
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_xscale(), axes.get_yscale()) == ("a", "b", "log", "log")
    assert axes.get_xlim() == pytest.approx((0.2, 0.9))
    for line, ratio in zip(axes.lines, (3, 5), strict=True):
        assert line.get_ydata() == pytest.approx(ratio * line.get_xdata())
    assert [line.is_dashed() for line in axes.lines] == [True, False]


@pytest.mark.parametrize("start", [0, 1e-200, 2, 1e200])
def test_a_level_curve_can_be_drawn_on_every_kind_of_axis(start):
    net = hs.Net()
    net.add_entity("x", start)
    run = hs.simulate(net, until=1)
    for plot in (draw(run, View().settled(run)) for draw in (time_course, phase_plane)):
        for log in (False, True):
            low, high = plot.panels[0].value_range(log)
            assert low < start < high or (log and not start and 0 < low < high)
        assert hs.plot(replace(plot, log_times=True, log_values=True)).axes[0].get_ylim() == (low, high)


def test_overlaid_curves_all_look_different():
    run = hs.simulate(decays({f"x{index}": 1 for index in range(24)}), until=1)
    (panel,) = time_course(run, View(multiples=False).settled(run)).panels
    assert len({(line.colour, line.dash) for line in panel.lines}) == 24
