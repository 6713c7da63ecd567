import hfpn_studio as hs
from hfpn_studio.model import ArcKey, Entity, Process
from hfpn_studio.model.differences import differences
from tests.selection.cases import gene, repressed


def texts(base, variant):
    return [difference.text for difference in differences(base, variant)]


def test_added_changed_and_removed_parts():
    found = {(kind, part) for kind, part, _ in differences(gene(), repressed())}
    new = ["r", "P", "translate", "clear", ArcKey("translate", "output", "P"), ArcKey("clear", "input", "P")]
    assert found == {("changed", "make"), *(("added", part) for part in new)}
    back = {(kind, part) for kind, part, _ in differences(repressed(), gene())}
    assert back == {("changed", "make"), *(("removed", part) for part in new)}
    assert {"r is new", "the rate of make is k / (1 + r * P), not k"} <= set(texts(gene(), repressed()))


def test_what_no_fit_depends_on_is_no_difference():
    variant = gene("other", k=7.0)
    variant.edit("x", label="mRNA", unit="nM", value="0.50")
    variant.edit("decay", rate="(d)*x")
    variant.add_note("note", "An idea")
    assert differences(gene(), variant) == []


def test_priors_and_fixed_values():
    variant = gene(start=2.0)
    variant.edit("k", prior=hs.Uniform(0, 10))
    variant.edit("d", prior=None, value=0.25)
    assert texts(gene(), variant) == [
        "the prior of k is uniform (lower 0, upper 10), not log-normal (median 1, sigma 1.5)",
        "d is fixed at 0.25, not estimated",
        "the initial value of x is 2, not 0.5",
    ]
    assert "d is estimated, not fixed at 0.25" in texts(variant, gene())


def test_arcs_events_signals_types_and_faults():
    def net(threshold, share, light):
        made = gene()
        made.add_signal("light", hs.LightDark(light))
        made.add_process("gated", rate=1, outputs={"x": 1}, inhibitors={"x": threshold})
        made.add_process("divide", kind="generic", condition="x > 2", assignments={"x": f"x / {share}"})
        return made

    variant = net("k", 3, 8)
    variant.put(Entity("d", 1.0))
    variant.put(Process("make", rate="k *", arcs=variant["make"].arcs))
    assert texts(net(1, 2, 12), variant) == [
        "the type of d is entity, not parameter",
        "the rate of make is k *, not k",
        "the waveform of light is light-dark (light 8, period 24, dawn 0), "
        "not light-dark (light 12, period 24, dawn 0)",
        "the value that divide gives x is x / 3, not x / 2",
        "the threshold of the inhibitor arc from x to gated is k, not 1",
    ]
