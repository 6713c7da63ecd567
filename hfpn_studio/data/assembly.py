"""From a block of cells to a table: series are picked and replicates numbered."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from hfpn_studio.arrays import Ints
from hfpn_studio.data.cells import check_size
from hfpn_studio.data.keys import Block, Keys
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.data.messages import Ask, TableError, option
from hfpn_studio.data.options import Options
from hfpn_studio.data.table import Table, occurrences
from hfpn_studio.data.values import read_values
from hfpn_studio.errors import HfpnError

Sample = tuple[float, int, str]  # time, how often the rest has come before, and replicate label


def assemble(block: Block, options: Options) -> Table:
    grid = block.grid
    in_rows = bool(block.rows.series)
    named, other = (block.rows, block.columns) if in_rows else (block.columns, block.rows)
    named, names = _picked(named if options.pool else _told_apart(named), options, grid.title)
    rows, columns = (named, other) if in_rows else (other, named)
    if block.levels is None:
        values = read_values(grid, rows.positions, columns.positions, block.decimal_mark, options.log)
    else:
        values = block.levels[np.ix_(rows.slots, columns.slots)]

    (own, own_index), (further, further_index) = (_samples(keys, options, grid.title) for keys in (named, other))
    check_size(grid.title, len(names), len(own) * len(further))
    samples = [(a[0] + b[0], a[1] + b[1], f"{a[2]} {b[2]}".strip()) for a, b in itertools.product(own, further)]
    position = {name: index for index, name in enumerate(names)}
    series = np.array([position[name] for name in named.series])
    table = np.full((len(names), len(samples)), np.nan)
    table[series[:, None], own_index[:, None] * len(further) + further_index] = values if in_rows else values.T

    measured = ~np.isnan(table)
    has_values = measured.any(axis=1)
    if not has_values.any() or (options.series and not has_values.all()):
        name = names[has_values.argmin()]
        raise HfpnError(f"{grid.title} has only gaps for {name!r}. Fill in values, or choose other series.")
    times, replicates = np.array([sample[0] for sample in samples]), _replicate_numbers(samples)
    order = np.lexsort((replicates, times))
    order = order[measured.any(axis=0)[order]]
    kept = tuple(itertools.compress(names, has_values))
    return Table(kept, times[order], replicates[order], table[np.ix_(has_values, order)], block.time_unit, grid.source)


def _told_apart(keys: Keys) -> Keys:
    """A gene that heads two rows may be two probes, so each becomes a series, named with its place."""
    if keys.times:
        return keys
    labels = keys.replicates or [""] * len(keys.series)
    counts = Counter(name for name, label in zip(keys.series, labels, strict=True) if not label)
    series = [f"{name} ({keys.place(index)})" if counts[name] > 1 else name for index, name in enumerate(keys.series)]
    return replace(keys, series=series)


def _picked(keys: Keys, options: Options, title: str) -> tuple[Keys, list[str]]:
    aliases = dict(zip(keys.series, keys.aliases or keys.series, strict=True))
    names = list(aliases)
    if not options.series:
        return keys, names
    names = [names[index] for index in NameIndex(names, title, list(aliases.values())).find_all(options.series)]
    wanted = set(names)
    return keys.take([index for index, name in enumerate(keys.series) if name in wanted]), names


def _samples(keys: Keys, options: Options, title: str) -> tuple[list[Sample], Ints]:
    """The distinct samples along one axis, and which of them each row or column is."""
    count = len(keys.positions)
    times, labels = keys.times or [0.0] * count, keys.replicates or [""] * count
    full = list(zip(keys.series or [""] * count, times, labels, strict=True))
    repeats = occurrences(full)
    for index, repeat in enumerate(repeats):
        if repeat and labels[index] and not options.pool:
            what = f" of {keys.series[index]!r}" if keys.series else ""
            when = f" at time {times[index]:g}" if keys.times else ""
            raise TableError(
                f"{title}: {keys.place(full.index(full[index]))} and {keys.place(index)} both hold replicate "
                f"{labels[index]}{what}{when}. Correct one, or name them in a column 'gene' or 'condition'.",
                Ask("pool", f"To count both as replicates, use {option('pool', True)}."),
            )
    distinct: dict[Sample, int] = {}
    indices = [distinct.setdefault(sample, len(distinct)) for sample in zip(times, repeats, labels, strict=True)]
    return list(distinct), np.array(indices)


def _replicate_numbers(samples: list[Sample]) -> Ints:
    """The numbers as written if they can stand, and otherwise 1, 2, 3 at each time."""
    written = [re.fullmatch(r"\D*0*([1-9]\d{0,8})(?:[.,]0+)?", label) for _, _, label in samples]
    numbers = [int(found[1]) for found in written if found]
    times = [time for time, _, _ in samples]
    if len(numbers) == len(samples) and not any(occurrences(zip(times, numbers, strict=True))):
        return np.array(numbers)

    def rank(index: int) -> tuple[int, str]:
        _, repeat, label = samples[index]
        return repeat, re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())

    order = sorted(range(len(samples)), key=rank)
    counted = np.empty(len(samples), dtype=np.int64)
    counted[order] = occurrences(times[index] for index in order)
    return counted + 1
