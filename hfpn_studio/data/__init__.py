"""Measurements: tables, and the matching of their series to entities."""

from hfpn_studio.data.matching import find_series, match_series, may_have
from hfpn_studio.data.reading import read_table
from hfpn_studio.data.table import Series, Table

__all__ = ["Series", "Table", "find_series", "match_series", "may_have", "read_table"]
