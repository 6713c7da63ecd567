"""The elements of the net as spreadsheets."""

from hfpn_studio.gui.tables.panel import Tables

__all__ = ["Tables"]
