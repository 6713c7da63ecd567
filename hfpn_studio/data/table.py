"""Time-course measurements."""

from dataclasses import dataclass

from hfpn_studio.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Table:
    """Series measured on shared samples, each sample being one replicate at one time."""

    names: tuple[str, ...]
    times: Floats  # (sample,)
    replicates: Ints  # (sample,), counted from 1
    values: Floats  # (series, sample), on a linear scale; NaN marks a gap
    time_unit: str = ""
    source: str = ""
    synthetic: bool = False
