import pytest

import hfpn_studio as hs
from hfpn_studio.layout.wiring import Wiring

EDITS = {
    "a derived quantity reads another entity": (lambda net: net.edit("total", formula="b"), {"b"}),
    "an unknown name is added": (lambda net: net.add_entity("late/comer"), {"a", "late/comer"}),
    "an entity goes": (lambda net: net.remove("a"), set()),
    "an entity becomes a parameter": (lambda net: (net.remove("a"), net.add_parameter("a", 1)), set()),
    "the rate that it reads changes": (lambda net: net.edit("other", rate="b"), {"a", "b"}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_links_follow_all_that_a_process_reads_through(edit):
    net, wiring, (change, expected) = hs.Net(), Wiring(), EDITS[edit]
    for name in "abc":
        net.add_entity(name)
    net.add_derived("total", "a")
    net.add_process("other", rate=1)
    net.add_process("reads", rate="total * late_comer * other")
    net.add_process("apart", rate="c")
    apart = wiring.links(net, {})[-1]
    change(net)
    links = wiring.links(net, {})
    assert {link.spot for link in links if link.process == "reads"} == expected
    assert links[-1] is apart
    assert wiring.links(net, {("apart", "modifier", "c"): "alias"})[-1].spot == "alias"
