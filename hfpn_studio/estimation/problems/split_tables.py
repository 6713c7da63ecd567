"""A table of several conditions as experiments."""

from collections.abc import Collection
from itertools import count
from os import PathLike
from typing import Any

from hfpn_studio.data.reading import Reading
from hfpn_studio.estimation.problems.experiment import Experiment


def read_experiments(path: str | PathLike[str], **options: Any) -> list[Experiment]:
    """An experiment for each genotype or treatment in a table, named after it, in the table's order.

    `options` are those of `read_table`. A table that names no condition gives one experiment, named after its file.
    What a condition does to the net is not in the table: give that with `Experiment(found.data, stop=...)`.
    """
    reading = Reading.of(path, options)
    tables = reading.tables()
    reading.warn()
    return [Experiment(table, name=name) for name, table in tables.items()]


def unused_name(name: str, taken: Collection[str]) -> str:
    return next(own for number in count(1) if (own := f"{name} {number}" if number > 1 else name) not in taken)
