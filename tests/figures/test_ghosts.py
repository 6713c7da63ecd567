from itertools import pairwise
from types import SimpleNamespace

import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing.arrangement import add_aliases, group, update_subnet
from hfpn_studio.figures.net.arcs import line_of
from hfpn_studio.figures.net.drawing import picture_of
from hfpn_studio.figures.net.ghosts import ghost_symbols, ghosts_of, haunted, tags_of
from hfpn_studio.figures.net.marks import Disc, Path, box_about, distance_to, outline_of
from hfpn_studio.layout import NODE_RADIUS
from hfpn_studio.model import ArcKey


def candidate(change, kind, entity, process, group=1):
    return SimpleNamespace(change=change, kind=kind, entity=entity, process=process, group=group, recommended=False)


CANDIDATES = [
    candidate("addition", "inhibitor", "REV", "basal_clock"),
    candidate("addition", "activator", "REV", "basal_clock"),
    candidate("removal", "inhibitor", "REV", "transcribe_cry", 2),
    candidate("intermediate", "activator", "PC", "transcribe_bmal", 3),
    *(candidate("addition", "activator", name, "decay_per", 4) for name in ("per", "cry", "rev", "bmal")),
]


@pytest.fixture
def project():
    return hs.load(examples()["clock"])


def test_only_groups_of_several_get_a_letter():
    assert tags_of(CANDIDATES[:6]) == ["1 A", "2 A", "3", "4", "5 B", "6 B"]


def test_each_ghost_joins_its_own_nodes_and_is_picked_at_its_tag(project):
    picture = picture_of(project)
    ghosts = ghosts_of(picture, CANDIDATES, chosen=7)
    assert [ghost.place for ghost in ghosts] == [*range(6), 7]
    assert ghosts[:6] == ghosts_of(picture, CANDIDATES)
    for ghost in ghosts:
        own = CANDIDATES[ghost.place]
        assert abs(ghost.lines[0][0] - picture.ends[own.entity].centre) < NODE_RADIUS + 2
        assert abs(ghost.lines[-1][-1] - picture.ends[own.process].centre) < 25
        assert min(ghosts, key=lambda other: other.distance(ghost.at)) is ghost
    assert max(distance_to(point, ghosts[1].lines[0]) for point in ghosts[0].lines[0]) > 12
    assert ghosts[2].lines == (line_of(picture.arcs[ArcKey("transcribe_cry", "inhibitor", "REV")]).points,)
    (node,) = (mark for mark in ghosts[3].shapes if isinstance(mark, Disc))
    assert min(abs(node.centre - end.centre) for end in picture.ends.values()) > 2 * NODE_RADIUS


def test_a_ghost_starts_at_the_nearest_alias_and_ends_on_a_collapsed_subnet(project):
    (alias,) = add_aliases(project, [ArcKey("transcribe_cry", "inhibitor", "REV")])
    update_subnet(project, key := group(project, ["clock", "basal_clock"]), collapsed=True)
    picture = picture_of(project)
    (line,) = ghosts_of(picture, CANDIDATES)[0].lines
    assert abs(line[0] - picture.ends[alias].centre) < NODE_RADIUS + 2 and abs(line[-1] - picture.ends[key].centre) < 40

    update_subnet(project, group(project, list(project.layout.positions)), collapsed=True)
    picture = picture_of(project)
    assert len(haunted(picture, ghosts_of(picture, CANDIDATES))) > len(picture.symbols) + 2 * 6


def test_a_label_that_a_ghost_cannot_avoid_is_painted_over_it_on_paper(project):
    picture = picture_of(project)
    ghosts = ghosts_of(picture, CANDIDATES)
    marks = [mark for symbol in ghost_symbols(ghosts, picture.measure) for mark in symbol.marks]
    last_line = max(at for at, mark in enumerate(marks) if isinstance(mark, Path) and mark.pen and mark.pen.dashes)
    pieces = [ends for ghost in ghosts for line in ghost.lines for ends in pairwise(line)]
    spots = [box_about(start + share / 50 * (end - start), 0j) for start, end in pieces for share in range(51)]
    crossed = [label for label in picture.labels.values() if any(map(label.box.holds, spots))]
    assert crossed
    for label in crossed:
        at = marks.index(label.marks[0])
        assert at > last_line and marks[at - 1] == Path(outline_of(label.box), None, "paper")
