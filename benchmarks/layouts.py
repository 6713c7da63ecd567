"""The automatic layout of nets without coordinates: python -m benchmarks.layouts

Crossings and obstructions are those of straight arcs. The window curves an arc round a node that is in its way.
"""

import random
import time
from collections.abc import Iterator

import numpy as np

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.layout import diagram_of, obstructions
from hfpn_studio.layout.geometry import cross
from hfpn_studio.project import Project

BIOMODELS = (35, 73, 176, 56, 152, 88, 175, 293)


def synthetic(species: int) -> hs.Net:
    """Conversions between near species, of which a third use one of five cofactors."""
    net, choose = hs.Net(f"synthetic {species}"), random.Random(1)
    for index in range(species):
        net.add_entity(f"x{index}", 1)
    for index in range(3 * species // 2):
        source = choose.randrange(5, species)
        target = 5 + (source + choose.randrange(12)) % (species - 5)
        cofactor = {f"x{choose.randrange(5)}": 1} if index % 3 == 0 else {}
        net.add_process(f"r{index}", rate=1, inputs={f"x{source}": 1} | cofactor, outputs={f"x{target}": 1})
    return net


def nets() -> Iterator[hs.Net]:
    paths = sorted(REFERENCE_DATA.glob("nets/pnml/*-PT-*"))
    paths += [path for number in BIOMODELS for path in REFERENCE_DATA.glob(f"biomodels/BIOMD{number:010}.xml")]
    yield from (hs.load(path).net.copy(path.stem) for path in paths)
    yield from map(synthetic, (500, 2_000))


def main() -> None:
    complete_layouts(Project(synthetic(60)))
    print(
        "| Net | Nodes | Arcs | Aliases | Crossings | Arcs through nodes | Mean arc (px) | Width / height | CPU (s) |"
    )
    print("|---" * 9 + "|")
    for net in nets():
        project, start = Project(net), time.process_time()
        complete_layouts(project)
        seconds, at, aliases = time.process_time() - start, project.layout.positions, len(project.layout.aliases)
        arcs = sorted({(min(link.ends), max(link.ends)) for link in diagram_of(net, project.layout).links})
        starts, ends = np.array([(complex(*at[a]), complex(*at[b])) for a, b in arcs]).T
        crossings = sum(int(cross(a, b, starts, ends).sum()) for a, b in zip(starts, ends, strict=True)) // 2
        width, height = np.ptp(list(at.values()), axis=0)
        through = len(obstructions(at, arcs))
        print(
            f"| {net.name} | {len(at) - aliases} | {len(arcs)} | {aliases} | {crossings} "
            f"| {through} | {abs(ends - starts).mean():.0f} | {width / height:.1f} | {seconds:.2f} |"
        )


if __name__ == "__main__":
    main()
