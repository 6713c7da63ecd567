from typing import Annotated, Literal

import numpy as np
import pytest
from msgspec import Meta

import hfpn_studio as hs
from hfpn_studio.model import Arc, Parameter, Process, arcs_of, find_faults, require_valid
from hfpn_studio.records import Record, build


@pytest.fixture
def net():
    net = hs.Net("test")
    net.add_parameter("k", 1)
    net.add_entity("mRNA", 1)
    net.add_entity("n", 1, kind="discrete")
    net.add_entity("mode", True, kind="generic")
    return net


def process(**fields):
    return lambda net: net.add_process("p", **fields)


def signal(waveform):
    return lambda net: net.add_signal("s", waveform)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda net: net.add_entity("k"), "Entity 'k': the net already has Parameter 'k'"),
        (lambda net: net.add_entity("time"), "cannot be blank or 'time'"),
        (lambda net: net.add_entity(" "), "cannot be blank"),
        (lambda net: net.add_entity("x", np.inf), "Entity 'x', value: inf is not a finite number"),
        (lambda net: net.add_entity("x", None), "value=None is not allowed. Give a number or text"),
        (lambda net: net.add_entity("x", kind="real"), "kind='real' is not allowed. Give 'continuous' or"),
        (lambda net: net.add_entity("x", prior=0.5), "prior=0.5 is not allowed. Give a LogNormal"),
        (lambda net: net.add_entity("x", maximun=1), "no option 'maximun'. Did you mean 'maximum'"),
        (signal(3), "Signal 's': waveform=3 is not allowed. Give a Pulse"),
        (process(rate="k *"), "Process 'p', rate: cannot read the formula"),
        (process(rate=lambda: 1), "Process 'p': rate=.* Give a number or text"),
        (process(rate=1, inputs=["mRNA"]), "Process 'p': give inputs as a dictionary"),
        (process(rate=1, arcs=[]), "Process 'p': give its arcs as inputs="),
        (lambda net: net.edit("k", name="q"), "Parameter 'k': edit cannot rename"),
        (lambda net: net.edit("k", value="1 +"), "Parameter 'k', value: cannot read"),
        (lambda net: net.remove("mrna"), "nothing named 'mrna'. Did you mean 'mRNA'"),
        (lambda net: net.set_values({"k": 2, "mRNA": np.nan}), "Entity 'mRNA': nan is not a finite number"),
        (lambda net: net.set_values({"k": 2, "q": 1}), "nothing named 'q'"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(net, edit, message):
    before = list(net)
    with pytest.raises(hs.HfpnError, match=message):
        edit(net)
    assert list(net) == before


@pytest.mark.parametrize(
    ("edit", "element", "message"),
    [
        (process(rate="k * mrna"), "p", "Process 'p', rate: unknown name 'mrna'. Did you mean 'mRNA'"),
        (process(rate="t"), "p", "Time is called 'time'"),
        (process(rate="sine(k)"), "p", "unknown function 'sine'. Did you mean 'sin'"),
        (process(rate="k(2)"), "p", r"To multiply, write k \*"),
        (process(rate="hill(k)"), "p", r"Write hill\(x, K, n\)"),
        (process(rate="[k]"), "p", "only an entity has a concentration"),
        (process(rate="2 * p"), "p", r"defined by itself \(p → p\)"),
        (process(), "p", "needs a rate"),
        (process(rate=1, delay=1), "p", "has no delay or priority"),
        (process(rate=1, condition="k"), "p", "only a generic process has a condition"),
        (process(kind="discrete", rate=1), "p", "Give it a delay instead"),
        (process(kind="discrete", delay=-1), "p", "its delay is -1"),
        (process(rate=1, inputs={"RNA": 1}), "p", "input arc names 'RNA', which is not an entity. Did you"),
        (process(rate=1, outputs={"k": 1}), "p", "'k', which is not an entity"),
        (process(rate=1, inputs={"n": 1}), "p", "cannot move the discrete entity 'n'"),
        (process(rate=1, inputs={"mode": 1}), "p", "'mode' is generic"),
        (process(rate=1, inputs={"mRNA": -1}), "p", "has weight -1"),
        (process(rate=1, inhibitors={"mRNA": "s"}), "p", "inhibitor arc of 'mRNA': unknown name 's'"),
        (process(kind="stochastic", rate=1, inputs={"n": 0.5}), "p", "cannot have weight 0.5"),
        (process(kind="generic"), "p", "an event needs a condition"),
        (process(kind="generic", condition=1, assignments={"q": 1}), "p", "it assigns to 'q'"),
        (process(kind="generic", condition=1, inputs={"n": 1}), "p", "an event cannot have an input arc"),
        (lambda net: net.put(Process("p", rate=1.0, arcs=(Arc("input", "mRNA"),) * 2)), "p", "2 input arcs"),
        (lambda net: net.put(Parameter("k", "1 +")), "k", "Parameter 'k', value: cannot read"),
        (lambda net: net.edit("mRNA", value=-1), "mRNA", "below its minimum 0"),
        (lambda net: net.edit("mRNA", minimum=3, maximum=2), "mRNA", "in that order"),
        (lambda net: net.edit("mRNA", compartment="cell"), "mRNA", "there is no compartment 'cell'"),
        (lambda net: net.edit("n", value=1.5), "n", "cannot hold 1.5 tokens"),
        (lambda net: net.edit("n", rate=1), "n", "cannot have a rate rule"),
        (lambda net: net.edit("k", value="2 * k"), "k", "defined by itself"),
        (lambda net: net.add_compartment("cell", 0), "cell", "its size is 0"),
        (lambda net: net.add_function("f", ["x", "x"], 1), "f", "two arguments have the same name"),
        (lambda net: net.add_function("f", ["K m"], 1), "f", "cannot spell the argument 'K m'"),
        (lambda net: net.add_function("f", ["x"], "f(x)"), "f", "defined by itself"),
        (signal(hs.Pulse(1, -1)), "s", "its duration is -1"),
        (signal(hs.LightDark(period=0)), "s", "its period is 0"),
        (signal(hs.Pulse("onset", 1)), "s", "unknown name 'onset'"),
        (signal(hs.Tabulated([1, 0], [0, 0])), "s", "rising order"),
        (signal(hs.Tabulated([0, 1], [0])), "s", "one value for each time"),
        (signal(hs.Tabulated(range(2001), range(2001))), "s", "1 to 2,000"),
        (lambda net: setattr(net, "step", 0), None, "the step is 0"),
    ],
)
def test_a_fault_names_its_element(net, edit, element, message):
    assert find_faults(net) == []
    edit(net)
    assert [fault.element for fault in find_faults(net)] == [element]
    with pytest.raises(hs.HfpnError, match=message):
        require_valid(net)


def test_a_circle_is_spelled_out_once(net):
    for name, formula in {"a": "b", "b": "c + k", "c": "a", "reader": "a"}.items():
        net.add_derived(name, formula)
    (fault,) = find_faults(net)
    assert any(circle in fault.message for circle in ("a → b → c → a", "b → c → a → b", "c → a → b → c"))


def test_functions_that_double_at_each_level_are_refused(net):
    net.add_function("f0", ["x"], "sin(x)")
    for level in range(1, 60):
        net.add_function(f"f{level}", ["x"], f"f{level - 1}(f{level - 1}(x))")
    with pytest.raises(hs.HfpnError, match=r"Function 'f\d+'.* over 20,000 terms"):
        require_valid(net)


def test_many_faults_are_cut_short(net):
    for index in range(500):
        net.add_derived(f"d{index}", "missing")
    with pytest.raises(hs.HfpnError, match="more faults") as refusal:
        require_valid(net)
    assert len(str(refusal.value).splitlines()) == 11


@pytest.mark.parametrize(
    ("name", "spelled"),
    [("PER/CRY", "PER_CRY"), ("Rev-erbα", "Rev_erbα"), ("14-3-3", "_14_3_3"), ("not", "not_"), ("exp", "exp"),
     ("pi", "pi"), ("x0", "x0"), ("u1", "u1"), ("dt", "dt"), ('%"a\n}', "__a__"), ("[S]", "_S_")],
)  # fmt: skip
def test_names_are_free_text(name, spelled):
    net = hs.Net()
    net.add_entity(name, 1)
    net.add_process(f"loss of {name}", rate=f"exp(0) * {spelled}", inputs={name: 1}, activators={name: 0})
    run = hs.simulate(net, times=[0.5], step=0.5, values={name: 4})
    assert (run[name][0], run[spelled][0], run[f"[{name}]"][0], run[f"loss of {name}"][0]) == (2, 2, 2, 2)


def test_two_names_with_one_spelling_are_refused(net):
    net.add_entity("a/b")
    with pytest.raises(hs.HfpnError, match="formulas spell it a_b, as they do Entity 'a/b'"):
        net.add_entity("a-b")


def test_numpy_numbers_are_taken_as_plain_ones(net):
    values = [np.float32(0.5), np.int64(2), np.array(3.0), np.True_]
    assert [net.add_entity(f"x{i}", value).value for i, value in enumerate(values)] == [0.5, 2, 3, 1]


def test_an_entity_read_through_a_derived_quantity_gets_a_modifier_arc(net):
    net.add_derived("drive", "k * n")
    net.add_process("p", rate="drive * mRNA", inputs={"mRNA": 1})
    assert arcs_of(net) == {"p": [Arc("input", "mRNA"), Arc("modifier", "n")]}


def test_an_annotated_option_still_tells_its_choices_or_bounds():
    class Options(Record, frozen=True):
        solver: Annotated[Literal["a", "b"], Meta(description="Which.")] = "a"
        starts: Annotated[int, Meta(ge=1)] = 1

    with pytest.raises(hs.HfpnError, match="Give 'a' or 'b'"):
        build(Options, "fit", solver="c")
    with pytest.raises(hs.HfpnError, match=">= 1"):
        build(Options, "fit", starts=0)
