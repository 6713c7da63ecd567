"""From wells to samples: which wells are technical replicates, and their mean cycle."""

import itertools
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.data.cells import texts
from hfpn_studio.data.conditions import terms_of
from hfpn_studio.data.headers import Role, role_of, words
from hfpn_studio.data.keys import Block, Keys, unmerged
from hfpn_studio.data.labels import time_labels
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.numerals import is_gap
from hfpn_studio.data.options import LAST_CYCLE, Options
from hfpn_studio.data.qpcr.plates import Plate
from hfpn_studio.data.qpcr.recognition import UNDETERMINED
from hfpn_studio.data.table import occurrences
from hfpn_studio.data.values import read_values

_NO_CYCLE = (0, -1, 999)  # as some instruments write it


@dataclass(frozen=True)
class Samples:
    genes: Keys
    keys: Keys
    labels: list[str]  # all that the table says of each sample
    cycles: Floats  # (gene, sample), the mean over the wells that amplified
    undetected: Mask  # (gene, sample), where there were wells and none amplified
    wells: int
    undetermined: int
    most_wells: int  # of one gene in one sample


def samples_of(block: Block, plate: Plate, kind: str, options: Options) -> Samples:
    cycles, undetermined = _cycles(block, kind)
    timed, other = _spelt_alike(block.rows), _spelt_alike(block.columns)
    if not timed.times:
        timed, other, cycles, undetermined = other, timed, cycles.T, undetermined.T
    named = timed if timed.series else other
    identities, marked = _identities(block, timed)
    places = list(zip(timed.times, _each(timed, timed.conditions), identities, strict=True))
    identified = marked or plate.technical or _tells_apart(timed, identities)
    # Rows of the long form cannot be paired with their reference unless they are wells of one sample.
    averaged = identified or plate.exported or (kind == "ct" and bool(timed.series))
    repeats = [0] * len(places) if averaged else occurrences(zip(_each(timed, timed.series), places, strict=True))
    further = _each(other, [] if identified else other.replicates)

    lines = list(itertools.product(range(len(timed.positions)), range(len(other.positions))))
    own, beside = _each(timed, timed.series), _each(other, other.series)
    genes = [beside[j] or own[i] for i, j in lines]
    conditions = _each(other, other.conditions)
    courses = [(timed.times[i], f"{places[i][1]} {conditions[j]}".strip()) for i, j in lines]
    samples: list[Hashable] = list(courses)
    if not options.technical:
        samples = [
            (course, identities[i], repeats[i], further[j]) for course, (i, j) in zip(courses, lines, strict=True)
        ]
    if options.technical is False:
        samples = list(zip(samples, occurrences(zip(genes, samples, strict=True)), strict=True))

    (gene_of, gene_firsts), (sample_of, firsts) = _numbered(genes), _numbered(samples)
    amplified, shape = ~np.isnan(cycles.ravel()), (len(gene_firsts), len(firsts))
    sums, counts, failures = (np.zeros(shape) for _ in range(3))
    for total, terms in ((sums, np.nan_to_num(cycles)), (counts, amplified), (failures, undetermined)):
        np.add.at(total, (gene_of, sample_of), terms.ravel())

    heads, written = [lines[first] for first in firsts], _each(timed, timed.replicates)
    replicates = [f"{written[i]} {further[j]}".strip() for i, j in heads]
    if options.technical or any(occurrences(zip((courses[first] for first in firsts), replicates, strict=True))):
        replicates = []
    keys = Keys(
        timed.axis,
        [timed.positions[i] for i, _ in heads],
        times=[courses[first][0] for first in firsts],
        replicates=replicates,
        conditions=[courses[first][1] for first in firsts],
        slots=list(range(shape[1])),
    )
    positions = [named.positions[lines[first][named is other]] for first in gene_firsts]
    return Samples(
        Keys(named.axis, positions, [genes[first] for first in gene_firsts], slots=list(range(shape[0]))),
        keys,
        [f"{courses[first][1]} {identities[lines[first][0]]} {further[lines[first][1]]}" for first in firsts],
        np.divide(sums, counts, out=np.full(shape, np.nan), where=counts > 0),
        (counts == 0) & (failures > 0),
        int(counts.sum() + failures.sum()),
        int(failures.sum()),
        int((counts + failures).max()),
    )


def _spelt_alike(keys: Keys) -> Keys:
    """Or a well of wt would miss its reference in WT."""
    firsts = {terms_of(label): label for label in reversed(keys.conditions)}
    return replace(keys, conditions=[firsts[terms_of(label)] for label in keys.conditions])


def _each(keys: Keys, labels: list[str]) -> list[str]:
    return labels or [""] * len(keys.positions)


def _numbered(items: list[str] | list[Hashable]) -> tuple[list[int], list[int]]:
    """The number of each item's kind, and where each kind comes first."""
    firsts: dict[Hashable, int] = {}
    for index, item in enumerate(items):
        firsts.setdefault(item, index)
    numbers = {item: number for number, item in enumerate(firsts)}
    return [numbers[item] for item in items], list(firsts.values())


def _cycles(block: Block, kind: str) -> tuple[Floats, Mask]:
    """Shape (row, column), with NaN for gaps, and which of those are wells that did not amplify."""
    grid, rows, columns = block.grid, block.rows.positions, block.columns.positions
    place, cells = np.ix_(rows, columns), grid.cells.copy()
    written = texts(cells[place].ravel())
    failed = np.array([bool(cell and (is_gap(cell) or UNDETERMINED.fullmatch(cell))) for cell in written])
    failed = failed.reshape(len(rows), len(columns))
    cells[place] = np.where(failed, "", cells[place])
    cycles = read_values(replace(grid, cells=cells), rows, columns, block.decimal_mark, None)
    if kind == "ct":
        failed |= np.isin(cycles, _NO_CYCLE)
        cycles[failed] = np.nan
    if (wrong := (cycles > LAST_CYCLE) | (cycles < (0 if kind == "ct" else -LAST_CYCLE))).any():
        row, column = np.argwhere(wrong)[0]
        ask = Ask("qpcr", f"If the values are levels, use {option('qpcr', 'no')}.")
        raise grid.error(rows[row], columns[column], f"{cycles[row, column]:g} cannot be a number of cycles.", ask)
    return cycles, failed


def _identities(block: Block, timed: Keys) -> tuple[list[str], bool]:
    """What tells each row's or column's biological sample from others, and whether replicates are numbered.

    A plain `replicate` is biological, unless the names of samples or animals tell those apart already.
    """
    found: dict[str, list[list[str]]] = {"technical": [], "plain": [], "biological": [], "sample": []}
    for position, (header, cells) in block.descriptions.items():
        role, text = role_of(header), "".join(words(header))
        if position == block.timed_in:
            labels = time_labels(cells)
            found["sample"].append([label.rest if (label := labels[cell]) else "" for cell in cells])
        elif role is Role.REPLICATE:
            found["technical" if text[:4] == "tech" else "plain" if text[:3] == "rep" else "biological"].append(
                unmerged(cells)
            )
        elif role in (Role.SAMPLE, Role.NAME) and not re.match("well|plate|run", text):
            found["biological" if re.match("exp|batch", text) else "sample"].append(unmerged(cells))
        elif not header and not all(map(str.isdigit, cells)):
            found["sample"].append(unmerged(cells))

    def joined(*kinds: str) -> list[str]:
        fields = [cells for kind in kinds for cells in found[kind]]
        return [
            " ".join(word for cells in fields for word in words(cells[index])) for index in range(len(timed.positions))
        ]

    if found["technical"] and (found["plain"] or found["biological"]):
        return joined("biological", "plain"), True
    names = joined("biological", "sample")
    numbered = bool(found["technical"] or found["biological"] or found["plain"])
    return names if _tells_apart(timed, names) else joined("biological", "sample", "plain"), numbered


def _tells_apart(timed: Keys, identities: list[str]) -> bool:
    """Whether some time has several samples in one condition."""
    courses = list(zip(timed.times, _each(timed, timed.conditions), strict=True))
    return len(set(zip(courses, identities, strict=True))) > len(set(courses))
