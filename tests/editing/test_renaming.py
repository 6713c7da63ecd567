import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing.names import rename
from hfpn_studio.formats import hfpn
from hfpn_studio.model import Note
from tests.formats.test_hfpn import drawn_project


def test_renaming_every_element_changes_no_run_and_renaming_back_restores_the_file():
    project = drawn_project()
    saved, before = hfpn.write(project), hs.simulate(project.net, until=12, seed=1)
    names = {element.name: f"new/{number}" for number, element in enumerate(project.net)}
    for old, new in names.items():
        rename(project, old, new)
    after = hs.simulate(project.net, until=12, seed=1)
    for name in before:
        assert np.array_equal(before[name], after[names[name]])
    assert project.settings.observe == {"Per2": names["sum"]}
    assert project.experiments[1].conditions.stop == (names["make"],)
    assert project.layout.aliases == {"alias #1": names["tokens"]}
    for old, new in names.items():
        rename(project, new, old)
    assert hfpn.write(project) == saved


def test_only_whole_names_change_and_the_rest_stays_as_typed():
    net = hs.Net()
    net.add_parameter("e", 1)
    net.add_parameter("exp", 1)
    net.add_function("f", ["e"], "e*exp")
    net.add_derived("d", "1e3*e  +exp( exp )+f(e)+ee")
    net.put(Note("note", "e"))
    net.rename({"e": "a b", "exp": "e2"})
    assert (net["d"].formula, net["f"].formula) == ("1e3*a_b  +exp( e2 )+f(a_b)+ee", "e*e2")
    assert net["note"].text == "e"


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ({"k": "x"}, "argument named x"),
        ({"k": "pi"}, "built-in pi"),
        ({"f": "sin"}, "built-in sin"),
        ({"k": "a b"}, "already has"),
        ({"k": "a-b"}, "formulas spell it a_b"),
        ({"k": "time"}, "cannot be blank"),
        ({"kk": "j"}, "nothing named"),
    ],
)
def test_a_name_that_would_change_a_meaning_is_refused_and_nothing_changes(names, reason):
    net = hs.Net()
    net.add_parameter("k", 1)
    net.add_function("f", ["x"], "k * x")
    net.add_derived("a b", "f(pi) + sin(k)")
    before = net.copy()
    with pytest.raises(hs.HfpnError, match=reason):
        net.rename(names)
    assert net.same_as(before)


def test_two_names_can_be_swapped():
    net = hs.Net()
    net.add_parameter("a", 1)
    net.add_parameter("b", "2 * a")
    net.rename({"a": "b", "b": "a"})
    assert net["a"].value == "2 * b"


@pytest.mark.parametrize(("example", "entity"), [("repressilator", "LacI"), ("clock", "per"), ("clock", "PER")])
def test_an_entity_keeps_its_data_under_a_new_name(example, entity):
    project = hs.load(examples()[example])
    before = project.problem().log_likelihood()
    rename(project, entity, "something else")
    assert project.problem().log_likelihood() == before


def test_what_the_data_name_is_renamed_in_rival_nets_too_and_nothing_else_is():
    project = hs.load(examples()["clock"])
    project.nets.append(project.net.copy("rival"))
    project.settings = project.settings.updated(observe={"Per2": "per + 0 * cry"})
    rename(project, "cry", "Cry mRNA")
    rename(project, "k1", "speed")
    assert project.settings.observe == {"Per2": "per + 0 * Cry_mRNA"}
    assert "Cry mRNA" in project.nets[1] and "speed" not in project.nets[1]


def test_a_new_name_reaches_the_rest_before_an_experiment_and_its_single_samples():
    net = hs.Net()
    for name in ("k", "dose", "load"):
        net.add_parameter(name, 1.0, prior=hs.LogNormal(1.0) if name == "k" else None)
    net.add_entity("x", 1.0)
    net.add_process("turnover", rate="dose - k * x", outputs={"x": 1})
    table = hs.Table.from_arrays([0, 1, 2], {"y": [1.0, 2.0, 2.5]})
    experiment = hs.Experiment(table, {"dose": "3 * k"}, before={"dose": "k"}, per_sample={"load": [(1, 1, "2 * k")]})
    project = hs.Project.of(hs.Problem(net, experiment, {"y": "load * x"}, noise=1.0, guess={"k": 2.0}))
    before = project.problem().log_likelihood()
    for name in ("k", "dose", "load"):
        rename(project, name, f"{name}_new")
    assert (project.problem().log_likelihood(), project.settings.guess) == (before, {"k_new": 2.0})
