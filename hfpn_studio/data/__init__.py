"""Measurements: tables, and the matching of their series to entities."""

from hfpn_studio.data.matching import find_series, match_series
from hfpn_studio.data.reading import read_table
from hfpn_studio.data.table import Series, Table
from hfpn_studio.data.writing import write_csv

__all__ = ["Series", "Table", "find_series", "match_series", "read_table", "write_csv"]
