"""One of our own exports, opened again. Another tool may have edited the net and kept our block."""

from collections import Counter

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import hfpn
from hfpn_studio.formats.petri.source import Source
from hfpn_studio.formats.pnml.skeleton import skeleton_of
from hfpn_studio.project import Project


def restored(block: str, seen: Source) -> Project:
    """The net in the block, with any markings that were changed outside it. A changed structure is refused."""
    try:
        project = hfpn.read(block.encode())
    except HfpnError as error:
        raise HfpnError(f"in its toolspecific block, {error}") from None
    skeleton = skeleton_of(project.net)
    names = {key: name for name, key in skeleton.ids.items()}
    arcs = [(edge, (edge.place, edge.transition)[:: -1 if edge.kind == "output" else 1]) for edge in seen.edges]
    weights = Counter(
        (*ends, edge.weight or "1" if edge.kind in ("input", "output") else edge.kind) for edge, ends in arcs
    )
    weights.subtract((*ends, str(weight)) for ends, weight in skeleton.weights.items())
    changed = [
        *(f"node {key!r:.60}" for key in sorted(names.keys() ^ {*seen.places, *seen.transitions})),
        *(f"the arc from {a!r:.60} to {b!r:.60}" for (a, b, _), surplus in weights.items() if surplus),
        *(f"place {key!r:.60}" for key, own in seen.places.items() if not str(own.marking or "0").isdecimal()),
    ]
    if changed:
        raise HfpnError(
            f"{changed[0]} was changed after the export, so the rates in its toolspecific block may no longer fit. "
            "Make the change in HFPN Studio, or delete that block to open the net without them."
        )
    markings = {key: float(str(place.marking or "0")) for key, place in seen.places.items()}
    project.net.set_values({names[key]: own for key, own in markings.items() if own != skeleton.markings.get(key)})
    return project
