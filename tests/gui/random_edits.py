"""Seeded edits of every kind, made as the window makes them."""

from hfpn_studio.editing import arrangement, clipboard, connections, elements, rate_laws
from hfpn_studio.editing.merging import merge
from hfpn_studio.editing.motifs import MOTIFS, add_motif
from hfpn_studio.editing.removal import delete, erase
from hfpn_studio.editing.titles import retitle

_NAMES = ["PER/CRY", "Rev-erbα", "a b", "a_b", "time", "pi", "exp", "", "<b>", "=1+1", "14-3-3", "if", "X1", "alias #1"]
_KINDS = ["continuous"] * 3 + ["discrete"]


def random_edit(random, picture):
    """A function that changes a project. It may refuse."""
    pick, spots, arcs = random.choice, list(picture.nodes), list(picture.arcs)
    at = (20.0 * random.randint(-30, 30), 20.0 * random.randint(-30, 30))
    edits = [
        lambda p: elements.add_entity(p, at, pick(_KINDS)),
        lambda p: elements.add_process(p, at, pick([*_KINDS, "stochastic", "generic"])),
        lambda p: pick([elements.add_signal, elements.add_note])(p, at),
        lambda p: add_motif(p, pick(list(MOTIFS)), at, pick([None, *spots])),
    ]
    if not spots:
        return pick(edits)
    spot, other, some = pick(spots), pick(spots), random.sample(spots + arcs, min(len(spots), 3))
    kind = pick(["flow", "flow", "activator", "inhibitor", "modifier"])

    def set_value(p):
        if quantities := list(p.net.quantities):
            elements.update(p, pick(quantities), value=pick([0.0, 1.0, 2.0]))

    def set_law(p):
        key, entities = pick(list(rate_laws.LAWS)), list(p.net.entities)
        if p.net.processes and entities:
            fillers = [pick(entities) for _ in rate_laws.LAWS[key].roles]
            rate_laws.apply_law(p, pick(list(p.net.processes)), key, fillers)

    if len(spots) > 40:
        edits = [lambda p: delete(p, random.sample(spots, 6))] * 3
    edits += [
        *[lambda p: connections.connect(p, spot, other, kind)] * 4,
        lambda p: connections.extend(p, spot, at, kind),
        lambda p: retitle(p, spot, pick(_NAMES)),
        lambda p: delete(p, some),
        lambda p: clipboard.paste(p, clipboard.copy(p, some), pick([at, None])),
        lambda p: arrangement.move(p, some, at),
        lambda p: arrangement.align(p, some, pick(["left", "middle"])),
        lambda p: arrangement.paint(p, some, pick(["#0072B2", None])),
        lambda p: arrangement.move_label(p, spot, (10.0, -30.0)),
        lambda p: arrangement.add_aliases(p, [spot]),
        lambda p: merge(p, [spot, other]),
        lambda p: erase(p, some),
        lambda p: arrangement.group(p, some),
        set_value,
        set_law,
    ]
    if arcs:
        arc = pick(arcs)
        edits += [
            lambda p: connections.change_arc_kind(
                p, arc, pick(["input", "output", "activator", "inhibitor", "modifier"])
            ),
            lambda p: connections.set_arc_value(p, arc, pick([1.0, 2.0])),
            lambda p: arrangement.reroute(p, arc, bends=(at,)),
            lambda p: arrangement.add_aliases(p, [arc]),
        ]
    if subnets := list(picture.layout.subnets):
        edits += [
            lambda p: arrangement.update_subnet(p, pick(subnets), collapsed=random.random() < 0.5),
            lambda p: arrangement.ungroup(p, pick(subnets)),
        ]
    return pick(edits)
