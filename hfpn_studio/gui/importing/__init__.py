"""The dialog that gives the project a table of the user's own."""

from hfpn_studio.gui.importing.dialog import DataDialog

__all__ = ["DataDialog"]
